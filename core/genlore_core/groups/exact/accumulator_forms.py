"""Lowering each kind of accumulator to affine forms of an `AssignmentModel`'s variables."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from genlore_core.exact import reformulations
from genlore_core.exact.affine import Affine, blend_forms, expand_ranges, needs_rounding
from genlore_core.exact.builder import VariableType
from genlore_core.exact.reformulations import Polarity
from genlore_core.groups.exact.assignment_model import AssignmentModel
from genlore_core.groups.model import accumulators
from genlore_core.kernels.arrays import Array, Floats, Ints
from genlore_core.objective.pairs import PairSet

_MAX_JOIN_SIZE = 500_000
"""The limit on (pair, candidate) combinations that are searched for a common lane."""
_ENTRIES_PER_PRODUCT = 8
_MAX_COOCCURRENCE_PRODUCTS = 5000
_MAX_SECANTS = 32
"""A count of equal labels is bounded from below by at most this many lines."""


class _Join(NamedTuple):
    """The lanes that both items of a pair can join: the pair's index, and each item's membership index."""

    pairs: Ints
    first: Ints
    second: Ints


class AccumulatorForms:
    """The accumulators of some of a model's lanes. One that is too large to lower keeps only its bounds."""

    def __init__(self, model: AssignmentModel, lanes: Ints) -> None:
        self.model, self.builder, self.lanes = model, model.builder, lanes
        self.lane_count = len(lanes)
        positions = np.full(model.lane_count, -1)
        positions[lanes] = np.arange(len(lanes))
        is_selected = positions[model.member_lanes] >= 0
        self._item_rounds, self._lanes = (
            model.member_items[is_selected],
            positions[model.member_lanes[is_selected]],
        )
        self._items = self._item_rounds % model.structure.item_count
        self._memberships = model.memberships[is_selected]
        self._keys = self._item_rounds * self.lane_count + self._lanes
        self._positions = positions
        self._max_sizes = model.sizes.upper[lanes]

    def lower_accumulator(self, key: Any, polarity: Polarity) -> Affine:
        self.builder.count_scanned(len(self._items))
        match key:
            case accumulators.ColumnSum(values):
                return self._lower_column_sum(values)
            case accumulators.PreferenceSum():
                return self._lower_preference_sum(key)
            case accumulators.PairSum(pairs):
                return self._lower_pair_sum(pairs.unordered, polarity)
            case accumulators.SameLabelPairCount(labels):
                return self._lower_same_label_pairs(labels, polarity)
            case accumulators.DistinctLabelCount(labels):
                return self._lower_distinct_labels(labels, polarity)
            case accumulators.SatisfiedRequestCount():
                return self._lower_satisfied_requests(key, polarity)
        assert key == accumulators.SIZE.value, f"no lowering for the accumulator {key!r}"
        return self.model.sizes[self.lanes]

    def require_zero(self, key: Any) -> bool:
        """Require a count of pairs to be 0, without variables for the pairs. Return False for other keys."""
        if isinstance(key, accumulators.SameLabelPairCount):
            self.builder.add_rows(self._count_labels(key.labels)[0], upper=1)
            return True
        if isinstance(key, accumulators.PairSum) and (join := self._join_pairs(key.pairs.unordered, 2)):
            self.builder.add_rows(self._memberships[join.first] + self._memberships[join.second], upper=1)
            return True
        return False

    def _sum_members(self, form: Affine, lanes: Ints) -> Affine:
        return form.sum_by(lanes, self.lane_count)

    def _add_wildcard_change(
        self, form: Affine, least: Array, greatest: Array, is_integral: bool = True
    ) -> Affine:
        """Add what the members with a wildcard contribute, given bounds on each item's contribution."""
        model, builder = self.model, self.builder
        if not model.wildcard_counts.upper.any():
            return form
        wildcards, counts = model.wildcards[model.domain.item_units], model.wildcard_counts
        low, high = least[wildcards.upper > 0].min(), greatest[wildcards.upper > 0].max()
        change = builder.add_variables(
            min(low, 0) * counts.upper,
            max(high, 0) * counts.upper,
            VariableType.IMPLIED_INTEGER if is_integral else VariableType.CONTINUOUS,
        )
        builder.add_rows(change - counts * low, lower=0)
        builder.add_rows(change - counts * high, upper=0)
        builder.add_rows(change.sum_lanes() - (wildcards * least).sum_lanes(), lower=0)
        builder.add_rows(change.sum_lanes() - (wildcards * greatest).sum_lanes(), upper=0)
        model.register_lane_variables(change)
        return form + change[self.lanes]

    def _lower_column_sum(self, values: Floats) -> Affine:
        form = self._sum_members(self._memberships * values[self._items], self._lanes)
        form = self._add_wildcard_change(form, values, values, not (values % 1).any())
        ordered, sizes = np.sort(values), self.model.sizes[self.lanes]
        slack = 1e-12 * abs(ordered).sum() * needs_rounding(values)

        def sum_smallest(ascending: Floats) -> Floats:
            counts = np.clip(np.count_nonzero(ascending < 0), sizes.lower, sizes.upper).astype(np.int64)
            return np.asarray(np.append(0, np.cumsum(ascending))[np.minimum(counts, len(values))] - slack)

        return form.narrow_bounds(sum_smallest(ordered), -sum_smallest(-ordered[::-1]))

    def _find_memberships(self, item_rounds: Ints, lanes: Ints) -> tuple[Ints, Ints]:
        """Return the indices of the (item, lane) pairs that are candidates, and their membership indices."""
        keys = item_rounds * self.lane_count + lanes
        indices = np.searchsorted(self._keys, keys)
        found = np.flatnonzero((np.append(self._keys, -1)[indices] == keys) & (lanes >= 0))
        return found, indices[found]

    def _lower_preference_sum(self, table: accumulators.PreferenceSum) -> Affine:
        structure, items = self.model.structure, table.item_round_indices.astype(np.int64)
        lanes = self._positions[
            items // structure.item_count * structure.extended_group_count + table.group_indices
        ]
        entries, indices = self._find_memberships(items, lanes)
        return self._sum_members(self._memberships[indices] * table.values[entries], self._lanes[indices])

    def _join_pairs(self, pairs: PairSet, entries_per_match: int) -> _Join | None:
        """Find the common lanes of each pair. Return None if there are too many for the model."""
        structure = self.model.structure
        if len(pairs) * structure.round_count > _MAX_JOIN_SIZE:
            return None
        offsets = np.arange(structure.round_count)[:, None] * structure.item_count
        first, second = (offsets + pairs.first).ravel(), (offsets + pairs.second).ravel()
        starts = np.searchsorted(self._item_rounds, np.arange(offsets.size * structure.item_count + 1))
        if (join_size := int(np.diff(starts)[first].sum())) > _MAX_JOIN_SIZE:
            return None
        self.builder.count_scanned(join_size)
        pair_indices, first_indices = expand_ranges(starts[first], starts[first + 1])
        found, second_indices = self._find_memberships(second[pair_indices], self._lanes[first_indices])
        is_variable = self._memberships.is_variable_lane
        match_count = int((is_variable[first_indices[found]] & is_variable[second_indices]).sum())
        if not self.builder.has_capacity(2 * entries_per_match * match_count):
            return None
        return _Join(pair_indices[found] % max(len(pairs), 1), first_indices[found], second_indices)

    def _multiply_memberships(self, join: _Join, polarity_of: Callable[[Polarity], Any]) -> Affine:
        """Return whether both items of each match are members. `polarity_of` selects the matches per side."""
        builder, first, second = self.builder, self._memberships[join.first], self._memberships[join.second]
        is_free = first.is_variable_lane & second.is_variable_lane & (first - second).is_variable_lane
        product = builder.add_variables(is_free * 0.0, is_free * 1.0, VariableType.IMPLIED_INTEGER)
        builder.add_rows((first + second - product)[is_free & polarity_of(Polarity.OVER)], upper=1)
        for factor in (first, second):
            builder.add_rows((product - factor)[is_free & polarity_of(Polarity.UNDER)], upper=0)
        return blend_forms(is_free, product, blend_forms(first.is_variable_lane, first, second))

    def _lower_pair_sum(self, pairs: PairSet, polarity: Polarity) -> Affine:
        least, greatest = (
            np.bincount(pairs.first, weights, pairs.item_count)
            + np.bincount(pairs.second, weights, pairs.item_count)
            for weights in (np.minimum(pairs.weight, 0), np.maximum(pairs.weight, 0))
        )
        pair_counts = self._max_sizes * (self._max_sizes - 1) / 2
        lower = np.maximum(least.sum() / 2, pair_counts * pairs.weight.min(initial=0))
        upper = np.minimum(greatest.sum() / 2, pair_counts * pairs.weight.max(initial=0))
        self.builder.count_scanned(len(pairs) // 10)
        if not (join := self._join_pairs(pairs, _ENTRIES_PER_PRODUCT)):
            return self.builder.add_unknowns(lower, upper)
        weights = pairs.weight[join.pairs]
        products = self._multiply_memberships(
            join, lambda side: np.where(weights > 0, side in polarity, side.flip() in polarity)
        )
        form = self._sum_members(products * weights, self._lanes[join.first])
        if needs_rounding(pairs.weight):
            least, greatest, lower, upper = (bound * (1 + 1e-9) for bound in (least, greatest, lower, upper))
        is_integral = not (pairs.weight % 1).any()
        return self._add_wildcard_change(form, least, greatest, is_integral).narrow_bounds(lower, upper)

    def _count_labels(self, labels: accumulators.Labels) -> tuple[Affine, Ints, Ints, Ints]:
        """Count the members of each (lane, label) cell.

        Returns:
            The counts, each cell's lane, the membership indices that have a label, and their cells.
        """
        indices = np.flatnonzero(labels.codes[self._items] >= 0)
        keys = self._lanes[indices] * labels.count + labels.codes[self._items[indices]]
        keys, cells = np.unique(keys, return_inverse=True)
        counts, lanes = self._memberships[indices].sum_by(cells, len(keys)), keys // labels.count
        return counts.narrow_bounds(0, self._max_sizes[lanes]), lanes, indices, cells

    def count_visits(self) -> Affine:
        """Count the rounds that each item spends in each group for which it is a candidate."""
        structure = self.model.structure
        groups = self.model.lane_groups[self.lanes[self._lanes]]
        keys, cells = np.unique(self._items * structure.extended_group_count + groups, return_inverse=True)
        return self._memberships.sum_by(cells, len(keys))

    def lower_repeat_visits(self, polarity: Polarity) -> Affine:
        """Return one lane. A problem with rounds has no wildcards, so every visit has a variable."""
        self.builder.count_scanned(len(self._items))
        return self._lower_pair_counts(self.count_visits(), polarity).sum_lanes()

    def _lower_pair_counts(self, counts: Affine, polarity: Polarity) -> Affine:
        """Return m(m - 1) / 2 for each of the integer `counts`."""
        builder, pair_counts = self.builder, None
        if Polarity.UNDER in polarity and reformulations.can_expand(builder, counts):
            expansion = reformulations.expand_integer(builder, counts)
            results = _count_pairs(expansion.values)
            pair_counts = reformulations.tabulate_function(expansion, results, len(counts))
        if pair_counts is None:
            bounds = _count_pairs(counts.lower), _count_pairs(counts.upper)
            pair_counts = builder.add_variables(*bounds, VariableType.IMPLIED_INTEGER)
            slopes = np.arange(1, counts.upper[counts.is_variable_lane].max(initial=1))
            builder.is_exact &= Polarity.UNDER not in polarity and len(slopes) <= _MAX_SECANTS
            for slope in slopes[:: -(-len(slopes) // _MAX_SECANTS) or 1] if polarity else ():
                is_needed = (counts.lower <= slope) & (slope < counts.upper)
                builder.add_rows((pair_counts - counts * slope)[is_needed], lower=-slope * (slope + 1) / 2)
        return pair_counts

    def _lower_same_label_pairs(self, labels: accumulators.Labels, polarity: Polarity) -> Affine:
        counts, lanes, _, _ = self._count_labels(labels)
        pair_counts = self._lower_pair_counts(counts, polarity)
        partner_counts = np.bincount(labels.codes + 1)[labels.codes + 1] - 1.0
        greatest = np.minimum(partner_counts, self._max_sizes.max() - 1).clip(0) * (labels.codes >= 0)
        form = self._add_wildcard_change(self._sum_members(pair_counts, lanes), greatest * 0, greatest)
        return form.narrow_bounds(0, _count_pairs(self._max_sizes))

    def _lower_distinct_labels(self, labels: accumulators.Labels, polarity: Polarity) -> Affine:
        builder, (counts, lanes, indices, cells) = self.builder, self._count_labels(labels)
        bounds = np.minimum(counts.lower, 1), np.minimum(counts.upper, 1)
        is_present = builder.add_variables(*bounds, VariableType.INTEGER)
        if Polarity.OVER in polarity:
            builder.add_rows(self._memberships[indices] - is_present[cells], upper=0)
            builder.add_rows(counts - is_present * counts.upper, upper=0)
        if Polarity.UNDER in polarity:
            builder.add_rows(is_present - counts, upper=0)
        has_label = (labels.codes >= 0) * 1.0
        form = self._add_wildcard_change(self._sum_members(is_present, lanes), has_label * 0, has_label)
        return form.narrow_bounds(0, np.minimum(self._max_sizes, labels.count))

    def _lower_satisfied_requests(
        self, key: accumulators.SatisfiedRequestCount, polarity: Polarity
    ) -> Affine:
        builder, memberships, requests = self.builder, self._memberships, key.requests
        max_totals = self._max_sizes * key.weights.max() * (1 + 1e-9 * needs_rounding(key.weights))
        if not (join := self._join_pairs(requests, 2)):
            return builder.add_unknowns(max_totals * 0, max_totals)
        partners, required = (
            memberships[join.second].sum_by(join.first, len(memberships)),
            key.required_count[self._items],
        )
        is_possible = (required > 0) & (partners.upper >= required)
        is_certain = is_possible & (partners.lower >= required)
        is_free = is_possible & ~is_certain
        is_implied = Polarity.OVER not in polarity and required.max(initial=0) <= 1
        variable_type = VariableType.IMPLIED_INTEGER if is_implied else VariableType.INTEGER
        is_satisfied = builder.add_variables(is_free * 0.0, is_free * 1.0, variable_type)
        if Polarity.UNDER in polarity:
            builder.add_rows((is_satisfied - memberships)[is_free], upper=0)
            builder.add_rows(
                (is_satisfied * (required - partners.lower) - partners + partners.lower)[is_free], upper=0
            )
        if Polarity.OVER in polarity:
            builder.add_conditional_rows(
                (partners - required)[is_free], -1, (is_satisfied + (1 - memberships))[is_free]
            )
        weights = key.weights
        form = self._sum_members(
            (is_satisfied + memberships * is_certain) * weights[self._items], self._lanes
        )
        requester_weights = np.bincount(requests.second, weights[requests.first], requests.item_count)
        greatest = requester_weights + weights * (key.required_count > 0)
        form = self._add_wildcard_change(form, greatest * 0, greatest, not (weights % 1).any())
        return form.narrow_bounds(0, max_totals)

    def lower_cooccurrence_cost(self, costs: Floats) -> Affine:
        """Return one lane: the sum over all pairs of `costs[rounds in which they meet]`."""
        builder, item_count = self.builder, self.model.structure.item_count
        pair_count, costs = (
            _count_pairs(np.array([item_count])),
            costs[: self.model.structure.round_count + 1],
        )
        if (
            pair_count[0] * self.lane_count <= _MAX_COOCCURRENCE_PRODUCTS
            and not self.model.wildcards.upper.any()
        ):
            pairs = PairSet.from_equal_codes(np.zeros(item_count, np.int64))
            if join := self._join_pairs(pairs, _ENTRIES_PER_PRODUCT):
                meetings = self._multiply_memberships(join, lambda side: True).sum_by(join.pairs, len(pairs))
                expansion = reformulations.expand_integer(builder, meetings.narrow_bounds(0, len(costs) - 1))
                results = costs[np.minimum(expansion.values, len(costs) - 1).astype(np.int64)]
                if table := reformulations.tabulate_function(expansion, results, len(pairs)):
                    return table.sum_lanes()
        return builder.add_unknowns(pair_count * costs.min(), pair_count * costs.max())


def _count_pairs(counts: Floats) -> Floats:
    return counts * (counts - 1) / 2
