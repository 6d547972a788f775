"""The improvement operator that suits every spec: group-preserving crossover, then the formula annealer.

The annealing budget starts small and grows, so that the search has a good solution whenever it is stopped.
The number of offspring then grows, so that a longer search uses more cores.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.groups.annealing.annealer import AnnealingParams, AnnealingResult, anneal_assignment
from genlore_core.groups.annealing.parameter_control import ParameterController
from genlore_core.groups.annealing.thresholds import ObjectiveScales
from genlore_core.groups.genetic.operators import GroupOperators, select_by_tournament
from genlore_core.kernels.arrays import Floats
from genlore_core.search.interface import MatingPlan, OffspringBatch
from genlore_core.search.population import Population


@dataclass(frozen=True)
class FormulaAnnealingParams:
    """Variation, and the number of offspring.

    Attributes:
        crossover_probability: Applies after the warm-up, to offspring without a threshold target.
        toggle_probability: Of `toggle_optional_group`, for offspring whose annealing does not relax sizes.
        exploration_period: One offspring in this many is annealed with exploring parameters.
        warm_up_offspring: The offspring of each warm-up generation.
        base_offspring: The offspring of each generation just after the warm-up.
        doubling_generations: That number has doubled k times after k² times this many generations.
        max_doublings: The limit on k.
        moves_per_generation: Limits the offspring of a generation by their total annealing budget.
        generation_budget_period: That limit grows by its initial value in this many generations.
        large_problem_size: With more item-rounds, even the first generation takes seconds. The search is
            then one long improvement, with no crossover.
    """

    crossover_probability: float = 0.3
    toggle_probability: float = 0.7
    exploration_period: int = 4
    warm_up_offspring: int = 2
    base_offspring: int = 4
    doubling_generations: int = 16
    max_doublings: int = 4
    moves_per_generation: int = 14_000_000
    generation_budget_period: int = 8
    large_problem_size: int = 20_000


@dataclass(frozen=True)
class MoveBudgetParams:
    """The number of moves for which one offspring is annealed. n is the number of item-rounds.

    Attributes:
        min_moves: The lower bound on the initial and the full budget.
        max_moves: The upper bound on the full budget.
        moves_per_pair: The full budget is at most this times n².
        base_moves: It is also at most this plus `moves_per_item` times n.
        repair_base_moves: In a repair, which changes little, also this plus `repair_moves_per_item` times n.
        initial_moves_per_item: The initial budget is this times n, up to `max_initial_moves`.
        warm_up_growth: The factor per generation from the initial to the full budget.
        stall_growth: A further factor for each stalled generation after the first `stall_delay`, applied at
            most `max_stall_steps` times.
        growth_period: After the warm-up, the budget grows by the full budget in this many generations.
    """

    min_moves: int = 2000
    max_moves: int = 8_000_000
    moves_per_pair: int = 60
    base_moves: int = 1_200_000
    moves_per_item: int = 1500
    repair_base_moves: int = 20_000
    repair_moves_per_item: int = 400
    initial_moves_per_item: int = 100
    max_initial_moves: int = 2_000_000
    warm_up_growth: float = 1.6
    stall_growth: float = 1.1
    stall_delay: int = 4
    max_stall_steps: int = 12
    growth_period: int = 100


_PARAMS = FormulaAnnealingParams()
_BUDGET = MoveBudgetParams()


class MoveBudget:
    """The schedule of the annealing budget over the generations."""

    def __init__(self, item_round_count: int, is_repair: bool) -> None:
        self.full_moves = min(
            max(_BUDGET.moves_per_pair * item_round_count**2, _BUDGET.min_moves),
            _BUDGET.base_moves + _BUDGET.moves_per_item * item_round_count,
            _BUDGET.max_moves,
        )
        if is_repair:
            repair_moves = _BUDGET.repair_base_moves + _BUDGET.repair_moves_per_item * item_round_count
            self.full_moves = min(self.full_moves, repair_moves)
        initial_moves = max(_BUDGET.initial_moves_per_item * item_round_count, _BUDGET.min_moves)
        self.initial_moves = min(initial_moves, self.full_moves, _BUDGET.max_initial_moves)
        self.warm_up_generations = math.ceil(
            math.log(self.full_moves / self.initial_moves, _BUDGET.warm_up_growth)
        )

    def count_generations_after_warm_up(self, generation: int) -> int:
        return max(generation - self.warm_up_generations, 0)

    def compute_move_count(self, generation: int, stall_count: int) -> int:
        warm_up_factor = _BUDGET.warm_up_growth ** min(generation, self.warm_up_generations)
        move_count = min(self.initial_moves * warm_up_factor, self.full_moves)
        stall_steps = min(max(stall_count - _BUDGET.stall_delay, 0), _BUDGET.max_stall_steps)
        age_factor = 1 + self.count_generations_after_warm_up(generation) / _BUDGET.growth_period
        return int(move_count * (_BUDGET.stall_growth**stall_steps * age_factor))


class OffspringParams(NamedTuple):
    """The `Params` of `FormulaAnnealing`. One entry for each offspring."""

    crossover: Floats
    mutation: Floats
    annealing: Sequence[AnnealingParams]
    annealing_results: dict[int, AnnealingResult]
    """By offspring index. `create_offspring` fills it, for the parameter controller."""


class FormulaAnnealing:
    """An `ImprovementOperator`. It counts only its own generations."""

    def __init__(self, operators: GroupOperators, scales: ObjectiveScales) -> None:
        self.operators = operators
        self.objective = operators.local_search.objective
        self.scales = scales
        self.prior_share = 1.0
        self.item_round_count = operators.structure.round_count * operators.structure.item_count
        self.is_large_problem = self.item_round_count > _PARAMS.large_problem_size
        self.controller = ParameterController(self.objective, scales)
        is_repair = operators.problem.builder.problem.run_inputs.is_repair
        self.budget = MoveBudget(self.item_round_count, is_repair)
        self.generation = 0
        self.stall_count = 0

    def get_prior_share(self, population: Population) -> float:
        return self.prior_share

    def plan_generation(
        self, population: Population, rng: np.random.Generator
    ) -> MatingPlan[OffspringParams]:
        """Select by binary tournament, and sample each offspring's annealing parameters.

        The best solution is the first parent of every second offspring, and of any with a threshold target.
        """
        indices = np.arange(self._compute_offspring_count())
        move_count = self.budget.compute_move_count(self.generation, self.stall_count)
        is_feasible = self.generation == 0 or population.violation[0] == 0
        annealing = [
            self.controller.sample_params(move_count, is_exploring, is_feasible, rng)
            for is_exploring in indices % _PARAMS.exploration_period == 1
        ]
        parents = select_by_tournament(len(population), len(indices), rng)
        has_target = np.array([params.threshold_target is not None for params in annealing])
        parents[(indices % 2 == 0) | has_target, 0] = 0

        is_warmed_up = self.generation > self.budget.warm_up_generations
        can_cross = is_warmed_up and not self.objective.model.cross_round_totals and not self.is_large_problem
        crossover = np.where(~has_target & can_cross, _PARAMS.crossover_probability, 0.0)
        mutation = np.array(
            [0.0 if params.relax_sizes else _PARAMS.toggle_probability for params in annealing]
        )
        return MatingPlan(parents, OffspringParams(crossover, mutation, annealing, {}))

    def _compute_offspring_count(self) -> int:
        age = self.budget.count_generations_after_warm_up(self.generation)
        if self.generation < self.budget.warm_up_generations:
            count = _PARAMS.warm_up_offspring
        else:
            doublings = min(int(math.sqrt(age / _PARAMS.doubling_generations)), _PARAMS.max_doublings)
            count = _PARAMS.base_offspring << doublings
        generation_moves = _PARAMS.moves_per_generation * (1 + age / _PARAMS.generation_budget_period)
        max_pair_count = max(int(generation_moves / self.budget.full_moves / 2), 1)
        return min(count, 2 * max_pair_count)

    def create_offspring(self, batch: OffspringBatch[OffspringParams], index: int) -> None:
        self.operators.cross_groups(batch, index, index + 1)
        self.operators.toggle_optional_group(batch, index, index + 1)
        assignment, params = batch.offspring.genomes[index], batch.params.annealing[index]
        local_search, rng_state = self.operators.local_search, batch.rng_states[index]
        result = anneal_assignment(
            local_search, assignment, params, self.scales, rng_state, batch.raise_if_stopped
        )
        assignment[:] = result.assignment
        batch.evaluations[index] = result.evaluations
        batch.params.annealing_results[index] = result

    def update_from_batch(self, batch: OffspringBatch[OffspringParams], has_improved: bool) -> None:
        self.generation += 1
        self.stall_count = 0 if has_improved else self.stall_count + 1
        best_index = batch.offspring.find_best_row()
        for index, result in sorted(batch.params.annealing_results.items()):
            is_new_best = has_improved and index == best_index
            self.controller.update_from_result(batch.params.annealing[index], result, is_new_best)
