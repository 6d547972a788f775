"""The island model that evolves rule lists: one island for all rows, and one for each cross-validation fold.

Island 0 trains on every labelled row, and island i + 1 on the rows outside fold i. There is no migration.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Ints
from genlore_core.results.conditions import Condition
from genlore_core.rules.index.bitmap_index import DEFAULT_LEVEL_COUNT, build_index
from genlore_core.rules.index.genes import FEATURE, SELECTOR
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.rule_list.folds import assign_folds
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import Population
from genlore_core.search.stopping import NoImprovement
from genlore_core.spec.search import Search


@dataclass(frozen=True)
class RuleListParams:
    """Work is counted in operations on bitset words, so that it does not depend on the machine."""

    lists_per_island: int = 2
    """The default island size, and the number of lists per island that generation 0 improves."""
    max_stall_generations: int = 10
    """An island is retired after this many generations without improvement."""
    min_relative_improvement: float = 3e-3
    base_work: float = 2e6
    """For one offspring on a small table: about half a millisecond."""
    base_index_words: int = 2000
    """Above this index size, an offspring's work grows with the square root of the size."""
    max_work: float = 5e7
    max_initial_work: int = 600_000_000
    """For all of generation 0, which cannot be interrupted."""
    level_budget: int = 2_000_000
    """Rows × levels. Small tables get more levels, since a coarse threshold takes extra rules to correct."""
    max_levels: int = 1024
    base_rule_capacity: int = 100
    rule_capacity_per_class: int = 10
    max_rule_capacity: int = 1000


class OffspringParams(NamedTuple):
    """One entry for each offspring."""

    islands: Ints
    """The island, which determines the fold that is held out."""
    population_rows: Ints
    """The row that the offspring replaces."""


class IslandModel(ABC):
    """The selection strategy and its one operator. The population lists the islands in order."""

    def __init__(
        self,
        problem: RulesProblem,
        objective: Objective,
        search: Search,
        context: SearchContext,
        params: RuleListParams,
        strata: Ints,
        class_count: int,
    ) -> None:
        """`strata` has the stratum of each row for `assign_folds`, or -1 for an unlabelled row."""
        self.objective, self.params = objective, params
        self.level_count = min(
            max(params.level_budget // problem.row_count, DEFAULT_LEVEL_COUNT), params.max_levels
        )
        self.indexed_table = build_index(
            problem,
            objective.count_classes,
            context.raise_if_stopped,
            eligible_rows=np.flatnonzero(strata >= 0),
            level_count=self.level_count,
        )
        self.fold_count = fold_count = min(problem.options.folds, len(self.indexed_table.sample))
        self.row_folds = assign_folds(strata, fold_count)
        self.island_size = getattr(search, "population", None) or params.lists_per_island
        self.islands = np.repeat(np.arange(fold_count + 1), self.island_size)
        capacity = params.base_rule_capacity + params.rule_capacity_per_class * class_count
        self.genome_shape = (min(capacity, params.max_rule_capacity), problem.options.max_conditions + 1, 2)

        # With an explicit limit, every island must run until that limit.
        stop = search.stop
        self.retires_stalled_islands = not (
            stop.seconds or stop.generations or stop.evaluations or stop.stall
        )
        self.best_fitness = np.full(fold_count + 1, -np.inf)
        self.stall_counts = np.zeros(fold_count + 1, np.int64)

    def build_config(self) -> GeneticAlgorithmConfig[OffspringParams]:
        size = len(self.islands)
        return GeneticAlgorithmConfig(
            genome_dtype=np.dtype((np.int64, self.genome_shape)),
            initial_plan=plan_without_parents(size, OffspringParams(self.islands, np.arange(size))),
            initializers=[self.initialize_lists],
            operators=[self.improve_parents],
            strategy=self,
            needs_full_initial_population=True,
            reported_parameters={"population": self.island_size, "folds": self.fold_count},
            default_stopping=[NoImprovement(self.params.max_stall_generations)],
        )

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[OffspringParams]:
        """Pair each list of an active island with a random donor from that island."""
        rows = np.arange(len(self.islands))
        if self.retires_stalled_islands:
            rows = rows[self.stall_counts[self.islands] < self.params.max_stall_generations]
        donors = self.islands[rows] * self.island_size + rng.integers(self.island_size, size=len(rows))
        return MatingPlan(np.column_stack([rows, donors]), OffspringParams(self.islands[rows], rows))

    def select_survivors(self, batch: OffspringBatch[OffspringParams], rng: np.random.Generator) -> Survivors:
        """Replace each list with its offspring, which is never worse, and sort each island best first."""
        rows, replaced_rows = np.arange(len(self.islands)), batch.params.population_rows
        rows[replaced_rows] = len(batch.population) + np.arange(len(replaced_rows))
        population = (batch.population + batch.offspring)[rows]
        population = population[np.lexsort((-population.fitness, self.islands))]
        fitness = population.fitness[:: self.island_size]
        has_improved = fitness > self.best_fitness + self.params.min_relative_improvement * np.abs(fitness)
        self.best_fitness[has_improved] = fitness[has_improved]
        self.stall_counts = np.where(has_improved, 0, self.stall_counts + 1)
        # Row 0 is the best list for all the rows; the folds' lists only estimate accuracy.
        return Survivors(population, population.get_rank_key(0), bool(has_improved.any()))

    def count_stalled_generations(self) -> int:
        """Return the number of generations since any island improved."""
        return int(self.stall_counts.min())

    def decode_antecedents(self, genome: Ints) -> list[list[Condition]]:
        """Return the conditions of each rule, up to the default."""
        antecedents, features = [], self.indexed_table.features
        for genes in genome[:, 1:].tolist():
            antecedents.append(
                [features[feature].decode_condition(selector) for feature, selector in genes if feature >= 0]
            )
            if not antecedents[-1]:
                break
        return antecedents

    def initialize_lists(self, batch: OffspringBatch[OffspringParams], start: int, stop: int) -> None:
        improved_count = (self.fold_count + 1) * self.params.lists_per_island
        work_budget = min(self._get_work_budget(), self.params.max_initial_work // improved_count)
        for offspring in range(start, stop):
            island, genome = batch.params.islands[offspring], batch.offspring.genomes[offspring]
            genome[:, 0, FEATURE] = self.indexed_table.index.consequent_features[0]
            genome[:, 1:, FEATURE] = -1
            index_in_island = offspring % self.island_size
            genome[0, 0, SELECTOR] = self._choose_initial_class(island, index_in_island)
            if index_in_island < self.params.lists_per_island:
                self._improve_offspring(batch, offspring, genome, work_budget)
            else:
                # Generation 0 cannot be interrupted, so further lists are first improved in generation 1.
                batch.offspring.fitness[offspring] = -np.inf
                batch.offspring.violation[offspring] = island > 0

    def improve_parents(self, batch: OffspringBatch[OffspringParams], start: int, stop: int) -> None:
        for offspring in range(start, stop):
            parent, donor = batch.population.genomes[batch.parents[offspring]]
            batch.offspring.genomes[offspring] = parent
            self._improve_offspring(batch, offspring, donor, self._get_work_budget())

    def _get_work_budget(self) -> int:
        index, params = self.indexed_table.index, self.params
        if not len(index.antecedent_features):
            return 0
        size_factor = max(index.bits.size / params.base_index_words, 1) ** 0.5
        return int(min(params.base_work * size_factor, params.max_work))

    def _choose_initial_class(self, island: int, index_in_island: int) -> int:
        return 0

    @abstractmethod
    def _improve_offspring(
        self, batch: OffspringBatch[OffspringParams], offspring: int, donor: Ints, work_budget: int
    ) -> None:
        """Improve the offspring's list in place on its island's rows, and set its fitness."""
