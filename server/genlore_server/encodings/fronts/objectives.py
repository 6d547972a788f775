"""The figure by which a front's solutions are compared in each term."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Floats
from genlore_core.results.run import TermResult
from genlore_kb.solutions.fronts import FrontSolution

_COST_UNIT = "% of a random solution's cost"
_RELATIVE_TOLERANCE = 1e-10


class ObjectiveColumn(NamedTuple):
    label: str
    unit: str
    values: Sequence[float]
    """One for each solution."""
    lower_is_better: bool | None
    """None if the front does not show it."""


def list_objective_columns(solutions: Sequence[FrontSolution]) -> list[ObjectiveColumn]:
    """Return a column for each term with a weight."""
    rows = [[term for term in solution.terms if term.weight] for solution in solutions]
    return [_build_column(terms) for terms in zip(*rows, strict=True)]


def _build_column(terms: Sequence[TermResult]) -> ObjectiveColumn:
    """Use the term's value, unless that orders the solutions differently from its cost.

    For example, `balance` reports the range of the groups' means, and its cost is their variance.
    """
    first, values = terms[0], [term.value for term in terms]
    if first.scaled is None:
        return ObjectiveColumn(first.label, first.unit, values, first.term_type == "minimize")
    costs = [100 * (1 - (term.scaled or 0)) for term in terms]
    order = np.argsort(costs)
    cost_steps, value_steps = (_compute_step_signs(np.array(numbers)[order]) for numbers in (costs, values))
    is_rising, is_falling = np.array_equal(cost_steps, value_steps), np.array_equal(cost_steps, -value_steps)
    if is_rising or is_falling:
        return ObjectiveColumn(first.label, first.unit, values, is_rising if cost_steps.any() else None)
    return ObjectiveColumn(first.label, _COST_UNIT, costs, True)


def _compute_step_signs(numbers: Floats) -> Floats:
    steps = np.diff(numbers)
    return np.asarray(np.sign(steps) * (np.abs(steps) > _RELATIVE_TOLERANCE * np.abs(numbers).max()))
