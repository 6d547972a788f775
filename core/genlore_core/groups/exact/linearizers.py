"""The three levels of a grouping's expressions: the whole solution, each pool, and each group."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from genlore_core.exact import reformulations
from genlore_core.exact.affine import Affine, add_forms, blend_forms
from genlore_core.exact.linearizer import Linearizer
from genlore_core.exact.normal_form import split_sum
from genlore_core.exact.reformulations import Polarity
from genlore_core.formula.expr import Expr, Op, constant, list_inputs, substitute_inputs
from genlore_core.groups.exact.accumulator_forms import AccumulatorForms
from genlore_core.groups.exact.assignment_model import AssignmentModel
from genlore_core.groups.exact.stability import lower_blocking_pairs
from genlore_core.groups.matching.market import Market
from genlore_core.groups.model import accumulators
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.expression_builder import EXCLUDED_GROUP_VALUE
from genlore_core.kernels.arrays import Floats, Ints

_GLOBAL_INPUTS = (
    accumulators.SumAggregate,
    accumulators.MaxAggregate,
    accumulators.PoolTotal,
    accumulators.CooccurrenceCost,
    accumulators.RepeatVisitCount,
)


class SolutionLinearizer(Linearizer):
    """Lowers expressions over all groups.

    Args:
        model: The assignment's variables.
        is_active_group: The test with which the expression builder masks each aggregate's operand.
    """

    def __init__(self, model: AssignmentModel, is_active_group: Expr) -> None:
        super().__init__(model.builder, 1)
        self.model = model
        self.is_active_group = is_active_group
        self.groups = GroupLinearizer(self, np.flatnonzero(model.is_real))
        self._pools: dict[accumulators.Pools, PoolLinearizer] = {}

    @cached_property
    def _unassigned(self) -> "GroupLinearizer":
        return GroupLinearizer(self, np.flatnonzero(~self.model.is_real))

    def _get_visited(self, key: accumulators.RepeatVisitCount) -> "GroupLinearizer":
        return self._unassigned if key.is_unassigned else self.groups

    def _get_pools(self, pools: accumulators.Pools) -> "PoolLinearizer":
        if pools not in self._pools:
            self._pools[pools] = PoolLinearizer(self, pools)
        return self._pools[pools]

    def strip_mask(self, group_value: Expr) -> Expr | None:
        """Return an aggregate's operand without its test for active groups, or None if it has none."""
        is_masked = group_value.op is Op.SELECT and group_value.args[0] is self.is_active_group
        return group_value.args[1] if is_masked and group_value.args[2].is_constant else None

    def lower_summands(self, group_value: Expr, polarity: Polarity) -> Affine:
        """Lower the operand of a sum, for each group but that of the unassigned items."""
        if operand := self.strip_mask(group_value):
            return self.groups.lower_if_open(operand, polarity)
        return self.groups.lower_value(self.groups.bind_columns(group_value), polarity)

    def lower_maxima(self, group_value: Expr, targets: Ints, count: int, polarity: Polarity) -> Affine:
        """Lower the maximum of the groups that have each target. A group whose target is -1 has none."""
        groups, tests = self.groups, [self.groups.build_constant(targets >= 0)]
        if operand := self.strip_mask(group_value):
            tests.append(groups.is_open)
        node = operand or group_value
        while node.op is Op.SELECT and node.args[2].equals(EXCLUDED_GROUP_VALUE):
            tests.append(groups.lower_condition(groups.bind_columns(node.args[0]), Polarity.BOTH))
            node = node.args[1]
        is_included, zero = tests[0], groups.build_constant(0)
        for test in tests[1:]:
            is_included = reformulations.select_forms(self.builder, is_included, test, zero, Polarity.BOTH)
        form = groups.lower_value(groups.bind_columns(node), polarity)
        return reformulations.maximize_lanes(self.builder, form, is_included, targets, count, polarity)

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, accumulators.MaxAggregate):
            return self.lower_maxima(key.group_value, np.zeros(self.groups.lane_count, np.int64), 1, polarity)
        if isinstance(key, accumulators.PoolTotal):
            pools = self._get_pools(key.pools)
            return pools.lower_value(pools.bind_columns(key.pool_value), polarity).sum_lanes()
        if isinstance(key, accumulators.CooccurrenceCost):
            return self.groups.accumulators.lower_cooccurrence_cost(key.costs)
        if isinstance(key, Market):
            return lower_blocking_pairs(self.model, key, polarity)
        if isinstance(key, accumulators.RepeatVisitCount):
            return self._get_visited(key).accumulators.lower_repeat_visits(polarity)
        parts = [self.lower_summands(key.group_value, polarity)]
        if self.model.structure.has_unassigned_group and not self.strip_mask(key.group_value):
            parts.append(
                self._unassigned.lower_value(self._unassigned.bind_columns(key.group_value), polarity)
            )
        return add_forms([part.sum_lanes() for part in parts])

    def is_nonnegative_input(self, key: Any) -> bool:
        if isinstance(key, accumulators.PoolTotal):
            return key.pool_value.op is Op.LT
        if isinstance(key, accumulators.RepeatVisitCount):
            return True
        return isinstance(key, accumulators.SumAggregate) and self.groups.is_nonnegative(key.group_value)

    def require_zero_input(self, key: Any, exemption: Affine | None) -> bool:
        if exemption is not None:
            return False
        if isinstance(key, accumulators.PoolTotal):
            self._get_pools(key.pools).require_zero_if_active(key.pool_value)
        elif isinstance(key, accumulators.RepeatVisitCount):
            self.builder.add_rows(self._get_visited(key).accumulators.count_visits(), upper=1)
        elif operand := self.strip_mask(key.group_value):
            self.groups.require_zero_if_open(operand)
        elif self.model.structure.has_unassigned_group:
            return False
        else:
            self.groups.require_zero(self.groups.bind_columns(key.group_value))
        return True


class _LaneLinearizer(Linearizer):
    """A level whose lanes have constant columns, and can be empty."""

    def __init__(self, solution: SolutionLinearizer, lanes: Ints) -> None:
        """`lanes` are the indices into the values of a column."""
        super().__init__(solution.builder, len(lanes))
        self.solution = solution
        self._column_indices = lanes
        self._bound_nodes: dict[Expr, Expr] = {}

    def bind_columns(self, node: Expr) -> Expr:
        """Replace each column by a constant array, so that what depends only on columns is folded."""
        if node not in self._bound_nodes:
            [self._bound_nodes[node]] = substitute_inputs([node], self._get_column)
        return self._bound_nodes[node]

    def _get_column(self, key: Any) -> Expr | None:
        is_column = isinstance(key, accumulators.GroupColumn | accumulators.PoolColumn)
        return constant(key.values[self._column_indices]) if is_column else None

    def evaluate_at(self, node: Expr, value: Floats | float, allowed_inputs: Iterable[Any]) -> Floats:
        """Evaluate `node` with every input equal to `value`. Return NaN if it has other inputs."""
        if not set(list_inputs(node)) <= set(allowed_inputs):
            return np.full(self.lane_count, np.nan)
        return np.asarray(
            substitute_inputs([node], lambda _: constant(value))[0].value + np.zeros(self.lane_count)
        )


class GroupLinearizer(_LaneLinearizer):
    """Lowers expressions that have a value for each group."""

    def __init__(self, solution: SolutionLinearizer, lanes: Ints) -> None:
        super().__init__(solution, solution.model.lane_groups[lanes])
        self.model, self.lanes = solution.model, lanes
        self.accumulators = AccumulatorForms(self.model, lanes)
        self._can_close = self.model.is_optional[lanes] & (self.model.sizes.lower[lanes] == 0)

    def _get_column(self, key: Any) -> Expr | None:
        if isinstance(key, accumulators.RoundNumber):
            return constant(self.lanes // self.model.structure.extended_group_count + 1)
        return super()._get_column(key)

    @property
    def is_open(self) -> Affine:
        return self.model.is_open[self.lanes]

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, _GLOBAL_INPUTS):
            return self.solution.lower_cached_input(key, polarity)
        return self.accumulators.lower_accumulator(key, polarity)

    def is_nonnegative_input(self, key: Any) -> bool:
        if isinstance(key, accumulators.PairSum):
            return bool(key.pairs.weight.min(initial=1) >= 1)
        return isinstance(key, accumulators.SameLabelPairCount)

    def require_zero_input(self, key: Any, exemption: Affine | None) -> bool:
        return exemption is None and self.accumulators.require_zero(key)

    def _evaluate_empty(self, node: Expr) -> Floats:
        """Return the value in each group that can be closed when it is, and 0 for the other groups."""
        inputs = [key for key in list_inputs(node) if not isinstance(key, _GLOBAL_INPUTS)]
        return np.where(self._can_close, self.evaluate_at(node, 0.0, inputs), 0)

    def lower_if_open(self, group_value: Expr, polarity: Polarity) -> Affine:
        """Return `group_value` in the open groups, and 0 in the others."""
        node = self.bind_columns(group_value)
        form, empty_values = self.lower_value(node, polarity), self._evaluate_empty(node)
        if not empty_values.any():
            return form
        is_known, zero = np.isfinite(empty_values), self.build_constant(0)
        shifted = form - (1 - self.is_open) * np.where(is_known, empty_values, 0)
        masked = reformulations.select_forms(self.builder, self.is_open * ~is_known, form, zero, polarity)
        bounds = np.minimum(form.lower, 0), np.maximum(form.upper, 0)
        return blend_forms(is_known, shifted, masked).narrow_bounds(*bounds)

    def require_zero_if_open(self, group_cost: Expr) -> None:
        node = self.bind_columns(group_cost)
        is_exempt = self._evaluate_empty(node) != 0
        self.require_zero(node, (1 - self.is_open) * is_exempt if is_exempt.any() else None)

    def lower_comparison_indicator(self, node: Expr, polarity: Polarity) -> Affine:
        """Use `is_open` for a comparison such as `size > 0`."""
        if self._can_close.any() and list(split_sum(node.args[0] - node.args[1]).factors) == [SIZE]:
            sizes = np.maximum(self.model.min_sizes[self.lanes], 1), self.model.max_sizes[self.lanes]
            if_empty, if_smallest, if_largest = (
                self.evaluate_at(node, size, [SIZE.value]) for size in (0.0, *sizes)
            )
            if (if_smallest == if_largest).all() and (if_smallest == 1 - if_empty).all():
                return self.is_open * (if_smallest - if_empty) + if_empty
        return super().lower_comparison_indicator(node, polarity)


class PoolLinearizer(_LaneLinearizer):
    """Lowers expressions that have a value for each pool of `per`."""

    def __init__(self, solution: SolutionLinearizer, pools: accumulators.Pools) -> None:
        super().__init__(solution, np.arange(pools.count))
        self._codes = pools.codes[solution.groups.lanes]

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, accumulators.PoolMax):
            return self.solution.lower_maxima(key.group_value, self._codes, self.lane_count, polarity)
        is_pooled = self._codes >= 0
        summands = self.solution.lower_summands(key.group_value, polarity)[is_pooled]
        return summands.sum_by(self._codes[is_pooled], self.lane_count)

    def require_zero_if_active(self, pool_cost: Expr) -> None:
        """Require `pool_cost` to be 0. An empty pool is exempted only if it would have a gap."""
        match node := self.bind_columns(pool_cost):
            case Expr(Op.LT, (zero, Expr(Op.SELECT, (open_count, gap, otherwise)))) if zero.equals(
                0
            ) and otherwise.equals(0):
                sums = [key for key in list_inputs(gap) if isinstance(key, accumulators.PoolSum)]
                is_exempt = self.evaluate_at(gap, 0.0, sums) != 0
                exemption = None
                if is_exempt.any():
                    exemption = (1 - self.lower_condition(open_count, Polarity.OVER)) * is_exempt
                self.require_zero(gap > 0, exemption)
            case _:
                self.require_zero(node)
