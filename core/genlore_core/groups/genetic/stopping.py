"""The memetic algorithm's default stopping rule."""

from dataclasses import dataclass

import numpy as np

from genlore_core.groups.genetic.formula_annealing import FormulaAnnealing
from genlore_core.groups.genetic.portfolio import OperatorPortfolio
from genlore_core.results.run import StopReason
from genlore_core.search.interface import ImprovementThreshold
from genlore_core.search.stopping import NoImprovement, SearchState


@dataclass(frozen=True)
class StallParams:
    """The default stopping rule. The fitness range is the estimated improvement over a random solution.

    Attributes:
        stall_moves: The stall limit is this divided by the full budget, so cheap generations get more.
        min_generations: The lower bound on that limit.
        large_problem_generations: The limit for a large problem.
        infeasible_factor: Multiplies the limit while no solution is feasible.
        range_deltas_per_item: The range of an unbounded fitness, in typical deltas per item-round.
        base_threshold: The improvement that resets the stall count, as a fraction of a bounded range, is
            this plus `threshold_per_item` per item-round, up to `max_threshold`.
        unbounded_threshold: The same fraction of an unbounded range.
        relative_threshold: The required fraction of the distance to the upper bound.
        expensive_moves: Below this full budget, the last two thresholds decrease in proportion.
        stall_work_per_pair: With several operators, the work since the last improvement of any size must
            also reach this times the squared number of items, up to `max_stall_work`.
        max_total_work: That condition lapses after this much work in total. Both limits are scaled by
            the square of `OperatorPortfolio.structured_share`.
    """

    stall_moves: int = 1_000_000
    min_generations: int = 4
    large_problem_generations: int = 2
    infeasible_factor: int = 3
    range_deltas_per_item: float = 0.25
    base_threshold: float = 2e-5
    threshold_per_item: float = 2.5e-8
    max_threshold: float = 2.5e-3
    unbounded_threshold: float = 1e-3
    relative_threshold: float = 0.03
    expensive_moves: int = 1_500_000
    stall_work_per_pair: int = 3000
    max_stall_work: int = 200_000_000
    max_total_work: int = 350_000_000


_STALL = StallParams()


@dataclass(frozen=True)
class PortfolioStall:
    """Stop when `criterion` does, once the operators have had enough work without an improvement.

    Their generations differ in length, so a count of generations alone would stop some too early. They get
    no such extension to catch up with a solution from the exact search.
    """

    criterion: NoImprovement
    portfolio: OperatorPortfolio
    item_count: int

    def get_stop_reason(self, state: SearchState) -> StopReason | None:
        portfolio = self.portfolio
        scale = portfolio.structured_share**2 * (1 if state.best.is_feasible else _STALL.infeasible_factor)
        stall_limit = scale * min(_STALL.stall_work_per_pair * self.item_count**2, _STALL.max_stall_work)
        total_limit = min(scale, 1) * _STALL.max_total_work
        is_exhausted = portfolio.stall_work >= stall_limit or portfolio.total_work >= total_limit
        return self.criterion.get_stop_reason(state) if is_exhausted or portfolio.is_outperformed else None


def build_stall_criterion(annealing: FormulaAnnealing) -> NoImprovement:
    if annealing.is_large_problem:
        return NoImprovement(_STALL.large_problem_generations, infeasible_factor=_STALL.infeasible_factor)
    generations = min(_STALL.stall_moves // annealing.budget.full_moves, annealing.item_round_count)
    return NoImprovement(
        max(generations, _STALL.min_generations),
        warm_up_generations=annealing.budget.warm_up_generations,
        infeasible_factor=_STALL.infeasible_factor,
    )


def build_improvement_threshold(annealing: FormulaAnnealing) -> ImprovementThreshold:
    """Require a larger improvement where a generation is more expensive. One section's gain can suffice."""
    section_count = len(annealing.operators.structure.sections)
    relative_cost = min(annealing.budget.full_moves / _STALL.expensive_moves, 1) / section_count
    fitness_range = annealing.objective.total_weight
    if annealing.objective.fitness_upper_bound < np.inf:
        fraction = _STALL.base_threshold + _STALL.threshold_per_item * annealing.item_round_count
        return ImprovementThreshold(
            absolute=fitness_range * min(fraction, _STALL.max_threshold),
            relative=_STALL.relative_threshold * relative_cost,
        )
    fitness_range += (
        annealing.scales.typical_delta * annealing.item_round_count * _STALL.range_deltas_per_item
    )
    return ImprovementThreshold(absolute=fitness_range * (_STALL.unbounded_threshold * relative_cost))
