"""Parent and survivor selection for the top-k search. Niching retains a non-redundant elite."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.rules.index.bitmap_index import BitmapIndex
from genlore_core.rules.index.genes import FEATURE
from genlore_core.rules.top_k.redundancy import (
    RedundancyCriteria,
    adjust_fitness_in_place,
)
from genlore_core.search.interface import MatingPlan, OffspringBatch, Survivors, VariationRates
from genlore_core.search.population import Population


@dataclass(frozen=True)
class NichingParams:
    crossover_rate: float = 0.4
    elite_parent_probability: float = 0.6
    """The probability that a parent is drawn from the elite rather than the whole population."""
    rank_exponent: float = 1.5
    """A parent's relative rank is a uniform draw to this power, so higher values favour better rules."""
    best_fitness_tolerance: float = 1e-4
    total_fitness_tolerance: float = 3e-3
    """The relative increases in the elite's best and total fitness that count as an improvement."""


_PARAMS = NichingParams()


class NichingStrategy:
    """Orders the population as the elite (non-redundant rules, best first), then the best other rules."""

    def __init__(
        self,
        index: BitmapIndex,
        criteria: RedundancyCriteria,
        keep: int,
        population_size: int,
        offspring_count: int,
        select_elite: Callable[[Ints], Ints],
    ) -> None:
        """`select_elite` returns the indices of the non-redundant genomes, among ranked feasible ones."""
        self.select_elite = select_elite
        self.index, self.criteria, self.keep = index, criteria, keep
        self.population_size, self.offspring_count = population_size, offspring_count
        self.elite_count = 0
        self._rule_bitsets = np.zeros((3, len(index.all_rows)), np.uint64)
        self._best_statistics = np.full(3, -np.inf)

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[VariationRates]:
        count = self.offspring_count
        is_elite = rng.random((count, 2)) < _PARAMS.elite_parent_probability
        pool_sizes = np.where(is_elite, max(self.elite_count, 1), len(population))
        parents = (pool_sizes * rng.random((count, 2)) ** _PARAMS.rank_exponent).astype(np.int64)
        return MatingPlan(parents, VariationRates(np.full(count, _PARAMS.crossover_rate), np.zeros(count)))

    def select_survivors(self, batch: OffspringBatch[VariationRates], rng: np.random.Generator) -> Survivors:
        ranked = self._rank_distinct(batch.population + batch.offspring)
        elite = self.select_elite(ranked.genomes[ranked.violation == 0])
        self.elite_count = len(elite)
        order = np.append(elite, np.delete(np.arange(len(ranked)), elite))
        has_improved = self._update_best_statistics(ranked.fitness[elite])
        return Survivors(ranked[order[: self.population_size]], has_improved=has_improved)

    def _rank_distinct(self, candidates: Population) -> Population:
        """Drop duplicates, and sort by violation, fitness and length."""
        flat = candidates.genomes.reshape(len(candidates), -1)
        distinct = np.unique(flat.view(f"V{flat[0].nbytes}").ravel(), return_index=True)[1]
        lengths = (candidates.genomes[distinct, :, FEATURE] >= 0).sum(axis=1)
        order = np.lexsort((lengths, -candidates.fitness[distinct], candidates.violation[distinct]))
        ranked = candidates[distinct[order]]
        feasible_count = np.count_nonzero(ranked.violation == 0)
        if not self.criteria.use_adjusted_fitness or feasible_count <= 2:
            return ranked
        # The best rule stays first, and the other feasible rules are sorted by adjusted fitness.
        adjusted = ranked.fitness[1:feasible_count].copy()
        adjust_fitness_in_place(self.index, ranked.genomes[1:feasible_count], adjusted, self._rule_bitsets)
        return ranked[np.r_[0, 1 + np.argsort(-adjusted, kind="stable"), feasible_count : len(ranked)]]

    def _update_best_statistics(self, elite_fitness: Floats) -> bool:
        """Return whether the rule count, best fitness or total fitness reached a new maximum.

        The elite also changes without improving, so a change alone does not count.
        """
        fitness = np.sort(elite_fitness)[-self.keep :]
        statistics = np.array([len(fitness), fitness.max(initial=-np.inf), fitness.sum()])
        tolerances = np.array([0, _PARAMS.best_fitness_tolerance, _PARAMS.total_fitness_tolerance])
        has_improved = statistics - tolerances * np.abs(np.nan_to_num(statistics)) > self._best_statistics
        self._best_statistics[has_improved] = statistics[has_improved]
        return bool(has_improved.any())
