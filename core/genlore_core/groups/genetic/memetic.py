"""The default algorithm: a memetic algorithm (Moscato, 1989) that improves every offspring by local search.

The population is small and is kept diverse by a minimum distance. Each generation is made by one improvement
operator. `operator_choice.py` decides which operators apply, and `portfolio.py` schedules them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_core.groups.annealing.thresholds import ObjectiveScales
from genlore_core.groups.genetic.formula_annealing import FormulaAnnealing
from genlore_core.groups.genetic.operator_choice import build_portfolio
from genlore_core.groups.genetic.operators import GroupOperators, for_each_offspring
from genlore_core.groups.genetic.portfolio import ImprovementOperator
from genlore_core.groups.genetic.replacement import DistanceSchedule, select_distant_rows
from genlore_core.groups.genetic.section_crossover import inherit_better_sections
from genlore_core.groups.genetic.stopping import (
    PortfolioStall,
    build_improvement_threshold,
    build_stall_criterion,
)
from genlore_core.groups.rounds.transversal_design import apply_transversal_design
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.results.run import StopReason
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import Population
from genlore_core.search.stopping import StoppingCriterion


@dataclass(frozen=True)
class MemeticParams:
    """Selection, and the final local search.

    Attributes:
        population_size: The default limit. Without epochs, it grows from 1 in every second generation.
        min_distance: Without epochs, a solution closer than this to a better one does not survive.
        initial_offspring: The size of generation 0.
        max_verified_swaps: The largest swap neighbourhood that the final local search scans.
        min_epoch_share: If the other operators have a smaller share, the formula annealer's few and long
            generations set the pace, and `min_distance` replaces the `DistanceSchedule`.
    """

    population_size: int = 12
    min_distance: float = 0.1
    initial_offspring: int = 2
    max_verified_swaps: int = 2_000_000
    min_epoch_share: float = 0.3


_PARAMS = MemeticParams()


class MemeticAlgorithm:
    """The algorithm's configuration, and its `SelectionStrategy`."""

    def __init__(
        self, operators: GroupOperators, scales: ObjectiveScales, population_size: int | None
    ) -> None:
        self.operators = operators
        self.local_search = operators.local_search
        self.objective = self.local_search.objective
        self.scales = scales
        self.population_size = population_size or _PARAMS.population_size
        self.formula_annealing = FormulaAnnealing(operators, scales)
        self.portfolio = build_portfolio(self.formula_annealing)
        self.distances = DistanceSchedule()
        self.improvement: ImprovementOperator = self.formula_annealing
        """The operator of the current generation."""

    def build_config(self) -> GeneticAlgorithmConfig[Any]:
        operators, annealing = self.operators, self.formula_annealing
        item_count = operators.structure.item_count
        swap_count = annealing.item_round_count * item_count / 2
        can_verify_optimum = (
            swap_count <= _PARAMS.max_verified_swaps and self.objective.exact.has_exact_deltas
        )
        stall_criterion = build_stall_criterion(annealing)
        criterion: StoppingCriterion = stall_criterion
        if len(self.portfolio.operators) > 1:
            criterion = PortfolioStall(stall_criterion, self.portfolio, item_count)
        return GeneticAlgorithmConfig(
            genome_dtype=operators.genome_dtype,
            initial_plan=plan_without_parents(_PARAMS.initial_offspring, None),
            initializers=(operators.create_assignment, self.apply_design, operators.evaluate_offspring),
            operators=(self.create_offspring, operators.evaluate_offspring),
            strategy=self,
            fitness_upper_bound=self.objective.fitness_upper_bound,
            final_local_search=self.run_final_local_search if can_verify_optimum else None,
            stall_reason=StopReason.STALLED if can_verify_optimum else StopReason.SETTLED,
            reported_parameters={"population": self.population_size},
            default_stopping=[criterion],
            improvement_threshold=build_improvement_threshold(annealing),
        )

    @for_each_offspring
    def apply_design(self, batch: OffspringBatch[Any], index: int) -> None:
        """Start the first solution from a transversal design, if the objective counts co-occurrences."""
        if index == 0 and self.objective.model.cooccurrences and self.operators.has_interchangeable_groups:
            rng = create_generator(batch.rng_states[0])
            apply_transversal_design(self.operators.structure, batch.offspring.genomes[0], rng)

    @for_each_offspring
    def create_offspring(self, batch: OffspringBatch[Any], index: int) -> None:
        self.improvement.create_offspring(batch, index)
        if self.operators.structure.is_split:
            parent = batch.population.genomes[batch.parents[index, 0]]
            rng = create_generator(batch.rng_states[index])
            batch.evaluations[index] += inherit_better_sections(
                self.local_search, batch.offspring.genomes[index], parent, rng, batch.raise_if_stopped
            )

    def run_final_local_search(self, batch: OffspringBatch[None], start: int, stop: int) -> None:
        """Descend from the incumbent to a verified local optimum."""
        self.local_search.evaluations = 0
        batch.offspring.genomes[0] = self.local_search.find_local_optimum(
            batch.population.genomes[0], batch.rng_states[0], self.scales.tolerance, batch.raise_if_stopped
        )
        batch.evaluations[0] = self.local_search.evaluations
        self.operators.evaluate_offspring(batch, start, stop)

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[Any]:
        self.improvement = self.portfolio.select_operator(population)
        return self.improvement.plan_generation(population, rng)

    def select_survivors(self, batch: OffspringBatch[Any], rng: np.random.Generator) -> Survivors:
        """Select in rank order, skipping any solution within `min_distance` of a selected one."""
        if batch.generation:
            self._update_operators(batch)
        # Offspring come first and so win ties, which lets the search cross plateaus.
        candidates = batch.offspring + batch.population
        candidates = candidates[candidates.rank_rows()]
        genomes, has_epochs = candidates.genomes, self.portfolio.structured_share >= _PARAMS.min_epoch_share
        limit, min_distance = min(self.population_size, 1 + batch.generation // 2), _PARAMS.min_distance
        if has_epochs:
            limit = self.population_size
            min_distance = self.distances.compute_next_distance(self._compute_distances(genomes[0], genomes))
        rows = select_distant_rows(genomes, limit, min_distance, self._compute_distances, has_epochs)
        return Survivors(candidates[rows])

    def _update_operators(self, batch: OffspringBatch[Any]) -> None:
        best_row = batch.offspring.find_best_row()
        best_key = batch.offspring.get_rank_key(best_row)
        old_key = batch.population.get_rank_key(batch.population.find_best_row())
        is_exact = best_row == batch.exact_row
        self.improvement.update_from_batch(batch, best_key > old_key and not is_exact)
        has_improved = best_key > old_key._replace(fitness=old_key.fitness + self.scales.tolerance)
        self.portfolio.record_generation(int(batch.evaluations.sum()), has_improved and not is_exact)
        self.portfolio.is_outperformed |= has_improved and is_exact

    def _compute_distances(self, assignment: Ints, other_assignments: Ints) -> Floats:
        """Return the fraction of items whose first-round group differs, for each of `other_assignments`.

        With interchangeable groups, it is the fraction of consecutive group members that are separated.
        """
        groups, other_groups = assignment[0], other_assignments[:, 0]
        if self.operators.has_interchangeable_groups:
            order = np.argsort(groups, kind="stable")
            is_same_group = groups[order[1:]] == groups[order[:-1]]
            differs = other_groups[:, order[1:][is_same_group]] != other_groups[:, order[:-1][is_same_group]]
        else:
            differs = other_groups != groups
        # All good repairs are similar, so their distance is a count, and only duplicates are excluded.
        is_repair = self.operators.problem.initial_assignment is not None
        return np.asarray(differs.sum(axis=1) / (1 if is_repair else max(differs.shape[1], 1)))
