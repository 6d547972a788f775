"""Constraints on each group that are not linear, such as a bound on `distinct`, in the exchange search.

The formula evaluator follows the search, and evaluates only the exchanges that the linear rows favour.
Each kernel here is compiled away if its `formulas` is None.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.formula.expr import Expr, constant, list_inputs
from genlore_core.formula.linear import to_linear_form
from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.linear.remainder import Remainder, RemainderFactory, try_remainder_move
from genlore_core.groups.model.accumulators import SumAggregate, get_operand
from genlore_core.kernels.arrays import Index, Ints
from genlore_core.kernels.jit import inline

_WORK_PER_EXCHANGE = 35
"""The work of evaluating the formulas for one exchange."""


class FormulaPenalties(NamedTuple):
    """An evaluator whose fitness is the negated sum of the groups' penalties."""

    remainder: Remainder
    groups: Ints
    """The problem's index of each open group."""


class FormulaPenaltyFactory:
    """Compiles `violations`, which come from `list_group_violations`."""

    def __init__(self, model: LinearModel, violations: list[Expr]) -> None:
        # The search may overfill a group, and `size_values` sets the members that one can store.
        size_values = np.empty((0, model.structure.item_count))
        self._factory = RemainderFactory(
            replace(
                model, remainder_fitness=constant(0), remainder_violations=violations, size_values=size_values
            ),
            1.0,
        )

    def create_penalties(self, groups: Ints, unit_groups: Ints, weight: float) -> FormulaPenalties:
        """Load `unit_groups`, and penalise each unit of violation in the open `groups` by `weight`."""
        remainder = self._factory.create_remainder()
        weights = np.full(len(self._factory.penalty_weights), weight)
        self._factory.load_groups(remainder, unit_groups, weights)
        return FormulaPenalties(remainder, groups)


def list_group_violations(model: LinearModel) -> list[Expr]:
    """List the remainder's violations to which each group adds an amount that depends on it alone."""

    def is_group_sum(node: Expr, factor: float) -> bool:
        is_sum = factor > 0 and isinstance(node.value, SumAggregate)
        return is_sum and not any(map(get_operand, list_inputs(node.value.group_value)))

    forms = map(to_linear_form, model.remainder_violations)
    return [
        violation
        for violation, form in zip(model.remainder_violations, forms, strict=True)
        if not form.offset and all(is_group_sum(*term) for term in form.coefficients.items())
    ]


@inline
def get_formula_penalty(formulas: FormulaPenalties | None, group: Index) -> float:
    if formulas is None:
        return 0.0
    return max(-float(formulas.remainder.evaluator.group_values[formulas.groups[group], 0]), 0.0)


@inline
def exchange_units(
    formulas: FormulaPenalties | None,
    units: tuple[Index, Index],
    others: tuple[Index, Index],
    source: Index,
    target: Index,
) -> None:
    """Move `units` from `source` to `target`, and `others` the other way."""
    if formulas is None:
        return
    remainder, groups = formulas.remainder, formulas.groups
    for position in range(2):
        if min(units[position], others[position]) < len(remainder.unit_items) - 1:
            try_remainder_move(
                remainder, units[position], others[position], groups[source], groups[target], -math.inf
            )


@inline
def compute_exchange_penalty(
    formulas: FormulaPenalties | None,
    units: tuple[Index, Index],
    others: tuple[Index, Index],
    source: Index,
    target: Index,
) -> tuple[float, int]:
    """Return the penalty of the two groups after `exchange_units`, without applying it, and the work done."""
    if formulas is None:
        return 0.0, 0
    exchange_units(formulas, units, others, source, target)
    penalty = get_formula_penalty(formulas, source) + get_formula_penalty(formulas, target)
    exchange_units(formulas, units, others, target, source)
    return penalty, _WORK_PER_EXCHANGE
