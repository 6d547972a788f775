"""Choosing the improvement operators from the structure of the compiled problem."""

from dataclasses import dataclass

from genlore_core.groups.genetic.formula_annealing import FormulaAnnealing
from genlore_core.groups.genetic.portfolio import ImprovementOperator, OperatorPortfolio
from genlore_core.groups.linear.model import build_linear_model
from genlore_core.groups.packing.packing_operator import create_packing_operators
from genlore_core.groups.rounds.operators import create_rounds_operators
from genlore_core.groups.rounds.rotation import create_rotation_operators
from genlore_core.search.context import pause_search_timer


@dataclass(frozen=True)
class OperatorChoiceParams:
    """When the operators for linear structure apply.

    Attributes:
        min_linear_items: Smaller problems do without them, which spares them a compilation.
        priority_weight: In a linear model, the weight of a priority cost, in typical deltas.
        head_start_per_item: The formula annealer's first generations gain the most for their work, so it
            does this much alone, up to `max_head_start`.
    """

    min_linear_items: int = 50
    priority_weight: float = 20
    head_start_per_item: int = 15_000
    max_head_start: int = 5_000_000


_PARAMS = OperatorChoiceParams()


def build_portfolio(annealing: FormulaAnnealing) -> OperatorPortfolio:
    """Return the operators that apply. `annealing` is the last, and gets no share if others supersede it."""
    operators = [
        *_create_model_operators(annealing),
        *create_rounds_operators(annealing),
        *create_rotation_operators(annealing),
        annealing,
    ]
    head_start = _PARAMS.head_start_per_item * annealing.operators.structure.item_count
    return OperatorPortfolio(operators, min(head_start, _PARAMS.max_head_start))


def _create_model_operators(annealing: FormulaAnnealing) -> list[ImprovementOperator]:
    operators, objective, typical_delta = (
        annealing.operators,
        annealing.objective,
        annealing.scales.typical_delta,
    )
    if operators.structure.item_count < _PARAMS.min_linear_items:
        return []
    model = build_linear_model(objective.evaluator, _PARAMS.priority_weight * typical_delta)
    if model is None:
        return []
    packing_operators = create_packing_operators(model, operators)
    if not model.has_linear_terms:
        return [*packing_operators]
    with pause_search_timer():
        from genlore_core.groups.linear.operators import create_linear_operators

    # Only the packing search and the formula annealer's surrogates cross a step, such as a group count.
    if not model.has_remainder and (packing_operators or not objective.smoother.step_count):
        annealing.prior_share = 0.0
    return [*packing_operators, *create_linear_operators(model, operators, typical_delta)]
