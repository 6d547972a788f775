"""The groups that each item may join in one model.

Items are indexed by round, as `round * item_count + item`, and so are groups, which are the model's lanes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genlore_core.groups.exact.symmetry import GroupSymmetry
from genlore_core.groups.matching.market import Market
from genlore_core.groups.model.accumulators import PreferenceSum
from genlore_core.groups.model.copies import list_copies
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.objective.pairs import PairSet


@dataclass(frozen=True)
class Domain:
    """The candidate groups of each unit. A unit is a must-link component in one round.

    A unit with the `wildcard` may also join any lane that `accepts_wildcard`. The model counts such members
    in each lane without identifying them, so it needs one variable for the unit instead of one for each lane.

    Attributes:
        item_units: The unit of each item.
        units: With `lanes`, the candidates, sorted and without duplicates.
        symmetry: Set if the candidates admit only canonical solutions.
        count_bounds: With `groups_per_item`, the least and the most copies of the unit in each candidate.
    """

    item_units: Ints
    units: Ints
    lanes: Ints
    has_wildcard: Bools
    accepts_wildcard: Bools
    symmetry: GroupSymmetry | None = None
    count_bounds: tuple[Ints, Ints] | None = None

    @classmethod
    def from_candidates(
        cls, item_units: Ints, units: Ints, lanes: Ints, has_wildcard: Bools, accepts_wildcard: Bools
    ) -> "Domain":
        keys = np.unique(units.astype(np.int64) * len(accepts_wildcard) + lanes)
        return cls(item_units, *np.divmod(keys, len(accepts_wildcard)), has_wildcard, accepts_wildcard)


def label_units(structure: GroupStructure, must_links: PairSet, assignment: Ints | None = None) -> Ints:
    """Number the units by their first item. Given `assignment`, contract only the links that it satisfies."""
    offsets = np.arange(structure.round_count)[:, None] * structure.item_count
    first, second = (offsets + must_links.first).ravel(), (offsets + must_links.second).ravel()
    links = PairSet(structure.round_count * structure.item_count, first, second, np.ones(len(first)))
    if assignment is not None:
        links = links.select_pairs(assignment.ravel()[first] == assignment.ravel()[second])
    if not len(links):
        return np.arange(links.item_count)
    _, first_items, labels = np.unique(links.label_components(), return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first_items))[labels])


def list_preferences(structure: GroupStructure, inputs: Sequence[Any]) -> tuple[Ints, Ints]:
    """Return the item and the lane of every entry of the preferences and markets among `inputs`."""
    tables = [key for key in inputs if isinstance(key, PreferenceSum)]
    tables += [key.list_choices() for key in inputs if isinstance(key, Market)]
    items = np.concatenate([np.zeros(0, np.int64), *(table.item_round_indices for table in tables)])
    groups = np.concatenate([np.zeros(0, np.int64), *(table.group_indices for table in tables)])
    return items, items // structure.item_count * structure.extended_group_count + groups


def list_cells(structure: GroupStructure, is_selected: Bools) -> tuple[Ints, Ints]:
    """Return each copy and lane of a mask by round, row of the items' table and group."""
    rounds, rows, groups = np.nonzero(is_selected)
    items = list_copies(structure, rounds * structure.item_count + rows).ravel()
    return items, np.tile(rounds * structure.extended_group_count + groups, structure.copy_count)


def find_unit_pins(structure: GroupStructure, pins: Ints, item_units: Ints) -> Ints:
    """Return each unit's pinned group; -1 if it has none, and a group that does not exist if it has two."""
    item_pins, unit_pins = np.tile(pins, structure.round_count), np.full(item_units.max() + 1, -1)
    np.maximum.at(unit_pins, item_units, item_pins)
    unit_pins[item_units[(item_pins >= 0) & (item_pins != unit_pins[item_units])]] = (
        structure.extended_group_count
    )
    return unit_pins


def find_unit_sections(structure: GroupStructure, item_units: Ints) -> Ints:
    """Return each unit's section, or -1 if it has items of two and so can only be unassigned."""
    item_sections = np.tile(structure.item_sections, structure.round_count)
    unit_sections = np.empty(item_units.max() + 1, np.int64)
    unit_sections[item_units] = item_sections
    unit_sections[item_units[unit_sections[item_units] != item_sections]] = -1
    return unit_sections


def restrict_to_sections(structure: GroupStructure, domain: Domain) -> Domain:
    """Remove each unit's candidates in other sections."""
    if not structure.is_split:
        return domain
    unit_sections = find_unit_sections(structure, domain.item_units)
    sections = structure.group_sections[domain.lanes % structure.extended_group_count]
    is_kept = (sections < 0) | (sections == unit_sections[domain.units])
    return replace(domain, units=domain.units[is_kept], lanes=domain.lanes[is_kept])


def build_dense_domain(
    structure: GroupStructure, unit_pins: Ints, item_units: Ints, symmetry: GroupSymmetry
) -> Domain:
    """Let each unit join every group, except that a section's k-th unit only joins groups of rank up to k."""
    group_count, round_unit_count = structure.extended_group_count, len(unit_pins) // structure.round_count
    unit_rounds = np.arange(len(unit_pins)) // round_unit_count
    unit_sections = find_unit_sections(structure, item_units)
    keys = unit_sections * structure.round_count + unit_rounds
    order, positions = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    positions[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    is_allowed = (unit_pins[:, None] == np.arange(group_count)) | (unit_pins[:, None] < 0)
    is_allowed &= (unit_sections[:, None] == structure.group_sections) | (structure.group_sections < 0)
    units, groups = np.nonzero(is_allowed & (symmetry.ranks <= positions[:, None]))
    no_units, no_lanes = (
        np.zeros(len(unit_pins), np.bool_),
        np.zeros(structure.round_count * group_count, np.bool_),
    )
    return Domain(item_units, units, unit_rounds[units] * group_count + groups, no_units, no_lanes, symmetry)


def build_sparse_domain(
    structure: GroupStructure, unit_pins: Ints, item_units: Ints, preferences: tuple[Ints, Ints]
) -> Domain:
    """Give each unit its listed groups and the wildcard, or only its pin. The problem must have one round."""
    units, lanes = item_units[preferences[0]], preferences[1]
    is_free = unit_pins < 0
    pinned_units = np.flatnonzero(~is_free & (unit_pins < structure.extended_group_count))
    return Domain.from_candidates(
        item_units,
        np.append(units[is_free[units]], pinned_units),
        np.append(lanes[is_free[units]], unit_pins[pinned_units]),
        is_free,
        np.ones(structure.extended_group_count, np.bool_),
    )
