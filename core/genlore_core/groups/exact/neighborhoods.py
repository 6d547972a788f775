"""Choosing a few related groups of a solution, for large neighbourhood search (Shaw, 1998)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_core.groups.exact.domain import Domain, find_unit_pins, label_units
from genlore_core.groups.model import accumulators
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.objective.pairs import PairSet


@dataclass(frozen=True)
class NeighborhoodParams:
    """How neighbourhoods are sampled.

    Attributes:
        jump_probability: That the next group is random, and not related to those already chosen.
        dense_probability: That every free item may join every free group, although the problem has
            preferences that could limit its candidates.
        min_groups: The lower bound on the free groups, if the problem has as many.
        max_related_pairs: Larger pair sets are too dense to relate groups.
        candidates_per_item: The expected candidates of a free item that has preferences.
    """

    jump_probability: float = 0.05
    dense_probability: float = 0.3
    min_groups: int = 3
    max_related_pairs: int = 100_000
    candidates_per_item: float = 2.5


_PARAMS = NeighborhoodParams()


class NeighborhoodSampler:
    """Samples domains that contain a given solution.

    Args:
        structure: The groups.
        pins: Each item's pinned group, or -1.
        must_links: The pairs to contract.
        inputs: The problem's accumulators and aggregates.
        preferences: The items and the lanes that they list.
        is_wildcard_exact: Whether unlisted members differ only in their number.
    """

    def __init__(
        self,
        structure: GroupStructure,
        pins: Ints,
        must_links: PairSet,
        inputs: Sequence[Any],
        preferences: tuple[Ints, Ints],
        is_wildcard_exact: bool,
    ) -> None:
        self.structure, self.pins, self.must_links = structure, pins, must_links
        self.is_wildcard_exact = is_wildcard_exact
        self.preferences = preferences
        pair_sets = [key.pairs for key in inputs if isinstance(key, accumulators.PairSum)]
        pair_sets += [key.requests for key in inputs if isinstance(key, accumulators.SatisfiedRequestCount)]
        self.pair_sets = [pairs for pairs in pair_sets if len(pairs) <= _PARAMS.max_related_pairs]
        self.pools = [key.pools for key in inputs if isinstance(key, accumulators.PoolTotal)]

    def sample_domain(
        self, assignment: Ints, is_violated: Bools, size: int, rng: np.random.Generator
    ) -> Domain:
        """Free about `size` candidates in one round, starting from a lane that `is_violated`, if any."""
        structure, group_count = self.structure, self.structure.extended_group_count
        item_lanes = (assignment + np.arange(structure.round_count)[:, None] * group_count).ravel()
        is_sparse = 2 * len(np.unique(self.preferences[0])) > len(item_lanes) and (
            self.is_wildcard_exact or rng.random() >= _PARAMS.dense_probability
        )
        mean_size = structure.item_count / len(np.unique(assignment[0]))
        lane_count = (
            size / mean_size / _PARAMS.candidates_per_item if is_sparse else math.sqrt(size / mean_size)
        )
        first_lane = rng.choice(np.flatnonzero(is_violated) if is_violated.any() else item_lanes)
        is_option = self._draw_section_groups(int(first_lane) % group_count, rng)
        lane_count = min(max(round(lane_count), _PARAMS.min_groups), int(is_option.sum()))
        is_free_lane = self._select_lanes(item_lanes, int(first_lane), lane_count, is_option, rng)

        item_units = label_units(structure, self.must_links, assignment)
        unit_lanes = np.zeros(item_units.max() + 1, np.int64)
        unit_lanes[item_units] = item_lanes
        free_units = np.flatnonzero(
            is_free_lane[unit_lanes] & (find_unit_pins(structure, self.pins, item_units) < 0)
        )
        is_free = np.zeros(len(unit_lanes), np.bool_)
        is_free[rng.permutation(free_units)[: max(size if is_sparse else 2 * size // lane_count, 2)]] = True
        return self._build_domain(item_units, unit_lanes, is_free, is_free_lane, is_sparse)

    def _draw_section_groups(self, group: int, rng: np.random.Generator) -> Bools:
        """Return the groups that the items of a section can join. The section is that of `group`, if any."""
        sections = self.structure.group_sections
        is_drawn = sections[group] < 0 and self.structure.is_split
        section = rng.choice(self.structure.item_sections) if is_drawn else max(sections[group], 0)
        return np.asarray((sections == section) | (sections < 0))

    def _build_domain(
        self, item_units: Ints, unit_lanes: Ints, is_free: Bools, is_free_lane: Bools, is_sparse: bool
    ) -> Domain:
        listed_units, listed_lanes = item_units[self.preferences[0]], self.preferences[1]
        has_wildcard = is_free & (is_sparse and self.is_wildcard_exact)
        is_dense = is_free & ~has_wildcard
        if is_sparse:
            is_dense[listed_units] = False
        is_listed = is_free[listed_units] & is_free_lane[listed_lanes]
        dense_units, free_lanes = np.flatnonzero(is_dense), np.flatnonzero(is_free_lane)
        units = [
            np.flatnonzero(~has_wildcard),
            listed_units[is_listed],
            np.repeat(dense_units, len(free_lanes)),
        ]
        lanes = [unit_lanes[~has_wildcard], listed_lanes[is_listed], np.tile(free_lanes, len(dense_units))]
        return Domain.from_candidates(
            item_units, np.concatenate(units), np.concatenate(lanes), has_wildcard, is_free_lane
        )

    def _list_related_lanes(self, item_lanes: Ints, round_index: int) -> tuple[Ints, Ints]:
        """Return the edges between lanes that a preference, a pair or a pool relates, sorted by source."""
        offset = round_index * self.structure.item_count
        edges = [(item_lanes[self.preferences[0]], self.preferences[1])]
        edges += [
            (item_lanes[offset + pairs.first], item_lanes[offset + pairs.second]) for pairs in self.pair_sets
        ]
        for pools in self.pools:
            chains = PairSet.from_code_chains(pools.codes)
            edges += [(chains.first, chains.second)] * 2
        first, second = (np.concatenate(ends) for ends in zip(*edges, strict=True))
        sources, targets = np.append(first, second), np.append(second, first)
        order = np.argsort(sources, kind="stable")
        return sources[order], targets[order]

    def _select_lanes(
        self, item_lanes: Ints, first_lane: int, count: int, is_option: Bools, rng: np.random.Generator
    ) -> Bools:
        """Grow a set of options in one round. Each is drawn in proportion to its squared links to the set."""
        group_count = self.structure.extended_group_count
        round_index = first_lane // group_count
        sources, targets = self._list_related_lanes(item_lanes, round_index)
        sources, targets = (
            sources[is_option[targets % group_count]],
            targets[is_option[targets % group_count]],
        )
        is_selected = np.zeros(self.structure.round_count * group_count, np.bool_)
        starts = np.searchsorted(sources, np.arange(len(is_selected) + 1))
        random_lanes = (round_index * group_count + rng.permutation(np.flatnonzero(is_option))).tolist()
        link_counts: dict[int, int] = {}
        frontier, lane = [], first_lane
        for _ in range(count - 1):
            is_selected[lane] = True
            for target in targets[starts[lane] : starts[lane + 1]][: 4 * count].tolist():
                link_counts[target] = link_counts.get(target, 0) + 1
                frontier += [target] * min(2 * link_counts[target] - 1, 9)
            is_jump = rng.random() < _PARAMS.jump_probability
            while is_selected[lane]:
                if frontier and not is_jump:
                    index = rng.integers(len(frontier))
                    lane, frontier[index] = frontier[index], frontier[-1]
                    frontier.pop()
                else:
                    lane = random_lanes.pop()
        is_selected[lane] = True
        return is_selected
