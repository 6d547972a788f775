"""Smooth surrogates for the steps in a formula: conditions, open groups, `floor` and `distinct`.

A step is unchanged by nearly every move. Its surrogate is concave in the distance to the better side, so
a move gains by helping the group that is nearer to that side. With a count of groups, that rewards uneven
sizes. Each surrogate equals its step when the run-time parameter `smoothing` is 0.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from genlore_core.formula.expr import (
    Expr,
    Op,
    add_all,
    apply_op,
    build_violation,
    constant,
    equal,
    list_inputs,
    maximum,
    minimum,
    select,
    sort_topologically,
    substitute_inputs,
    variable,
)
from genlore_core.formula.linear import to_linear_form
from genlore_core.groups.model.accumulators import (
    SIZE,
    DistinctLabelCount,
    GroupColumn,
    Labels,
    Parameter,
    SameLabelPairCount,
    SumAggregate,
)

_CONDITION_OPS = (Op.LT, Op.LE, Op.EQ, Op.AND, Op.OR)
_MAX_STEPS = 32
"""Further steps are left as they are, because each surrogate slows the evaluation of a move."""
_MAX_DEPTH = 8
"""So are steps below this many products and selections."""


class StepSmoother:
    """Rewrites the costs of one objective.

    Args:
        measure_gap: Returns the typical positive value of an expression for one group.
    """

    def __init__(self, measure_gap: Callable[[Expr], float]) -> None:
        self.smoothing = Parameter()
        self.step_count = 0
        self.label_tables: list[Labels] = []
        """The labels of which fewer in a group are better."""
        self._measure_gap = measure_gap
        self._weight = variable(self.smoothing)

    def smooth_cost(self, cost: Expr) -> Expr:
        """Smooth the steps in which `cost`, an expression to minimise, is monotonic."""
        return self._smooth_sum(cost, 1, 0)

    def smooth_violation(self, violation: Expr) -> Expr:
        """Smooth each upper bound on `distinct` in `violation`. The result is 0 for the same solutions."""

        def smooth_aggregate(key: Any) -> Expr | None:
            is_aggregate = isinstance(key, SumAggregate)
            return variable(SumAggregate(self._smooth_bounds(key.group_value))) if is_aggregate else None

        old_count = self.step_count
        [smoothed] = substitute_inputs([violation], smooth_aggregate)
        return smoothed if self.step_count > old_count else violation

    def _smooth_bounds(self, root: Expr) -> Expr:
        """Scale the distance that `build_violation` gives to each violated bound on `distinct`."""
        nodes: dict[Expr, Expr] = {}
        for node in sort_topologically([root]):
            nodes[node] = apply_op(node.op, *(nodes[arg] for arg in node.args)) if node.args else node
            if not (node.op is Op.SELECT and node.args[1].equals(0) and node.args[0].op in (Op.LT, Op.LE)):
                continue
            if isinstance(key := node.args[0].args[0].value, DistinctLabelCount):
                self.step_count += 1
                evenness = _estimate_label_count(key) / maximum(variable(key), 1)
                nodes[node] *= 1 + self._weight * (2 * evenness * evenness - 1)
        return nodes[root]

    def _smooth_sum(self, expr: Expr, sign: float, depth: int) -> Expr:
        """Smooth `expr`, of which lower values are better if `sign` is positive, and otherwise higher."""
        if depth > _MAX_DEPTH:
            return expr
        offset, coefficients = to_linear_form(expr)
        old_count = self.step_count
        terms = [
            self._smooth_node(node, sign * factor, depth) * factor for node, factor in coefficients.items()
        ]
        return add_all(terms) + offset if self.step_count > old_count else expr

    def _smooth_node(self, node: Expr, sign: float, depth: int) -> Expr:
        if self.step_count >= _MAX_STEPS or _is_fixed(node):
            return node
        if isinstance(node.value, SumAggregate):
            return variable(SumAggregate(self._smooth_group_value(node.value.group_value, sign, depth)))
        if isinstance(node.value, DistinctLabelCount) and sign > 0:
            self.label_tables.append(node.value.labels)
            return self._blend_surrogate(node, _estimate_label_count(node.value))
        if not depth:  # the node is about all groups, and is not a sum
            return node
        if node.op in _CONDITION_OPS:
            return self._smooth_step(node if sign > 0 else _negate_condition(node)) * (
                1 if sign > 0 else -1
            ) + (sign < 0)
        if node.op is Op.FLOOR:
            fraction = node.args[0] - node
            return self._blend_surrogate(
                node, node + (apply_op(Op.SQRT, fraction) if sign > 0 else fraction * fraction)
            )
        if node.op is Op.MUL:
            for factor, operand in (node.args, node.args[::-1]):
                if factor_sign := _get_fixed_sign(factor):
                    return factor * self._smooth_sum(operand, sign * factor_sign, depth + 1)
        if node.op is Op.SELECT:
            test, if_true, if_false = node.args
            if test.op in _CONDITION_OPS and _get_fixed_sign(if_true - if_false):
                return if_false + self._smooth_node((if_true - if_false) * test, sign, depth)
            return select(
                test, *(self._smooth_sum(branch, sign, depth + 1) for branch in (if_true, if_false))
            )
        return node

    def _smooth_group_value(self, value: Expr, sign: float, depth: int) -> Expr:
        """Smooth a summand. If it is a fixed cost for each group that has members, that is a step too."""
        needs_members = value.op is Op.SELECT and SIZE.value in list_inputs(value.args[0])
        if needs_members and _get_fixed_sign(value.args[1]) * sign > 0:
            return select(value.args[0], value.args[1] * self._smooth_step(SIZE > 0), value.args[2])
        return self._smooth_sum(value, sign, depth + 1)

    def _smooth_step(self, condition: Expr) -> Expr:
        """Return a surrogate for a cost of 1 where `condition` holds. It is 1 at the typical distance."""
        gap = build_violation(_negate_condition(condition))
        return self._blend_surrogate(condition, 2 * gap / (gap + self._measure_gap(gap)))

    def _blend_surrogate(self, step: Expr, surrogate: Expr) -> Expr:
        self.step_count += 1
        return step + self._weight * (surrogate - step)


def _estimate_label_count(key: DistinctLabelCount) -> Expr:
    """Return the inverse Simpson index. It equals the distinct count if the labels are equally frequent."""
    square_sum = SIZE + 2 * variable(SameLabelPairCount(key.labels))
    return minimum(SIZE * SIZE / maximum(square_sum, 1), variable(key))


def _negate_condition(condition: Expr) -> Expr:
    """Negate `condition` such that `build_violation` still sees its comparisons."""
    negated: dict[Expr, Expr] = {}
    for node in sort_topologically([condition]):
        if node.op in (Op.LT, Op.LE):
            negated[node] = apply_op(Op.LE if node.op is Op.LT else Op.LT, *node.args[::-1])
        elif node.op in (Op.AND, Op.OR):
            negated[node] = apply_op(
                Op.OR if node.op is Op.AND else Op.AND, *map(negated.__getitem__, node.args)
            )
        elif node.op is Op.EQ and node.args[1].equals(0) and node.args[0].op in _CONDITION_OPS:
            negated[node] = node.args[0]
        else:
            negated[node] = equal(node, 0)
    return negated[condition]


def _is_fixed(expr: Expr) -> bool:
    return all(isinstance(key, GroupColumn) for key in list_inputs(expr))


def _get_fixed_sign(expr: Expr) -> int:
    """Return 1 or -1 if `expr` is a constant for each group and never has the other sign, and otherwise 0."""
    if not _is_fixed(expr):
        return 0
    values = np.asarray(substitute_inputs([expr], lambda key: constant(key.values))[0].value)
    return int((values >= 0).all()) - int((values <= 0).all())
