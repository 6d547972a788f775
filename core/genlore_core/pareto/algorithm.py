"""The multi-objective search as a configuration of the GA loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Array, Floats, Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.pareto.archive import Archive
from genlore_core.pareto.interface import Mating, ParetoProblem, Subproblem
from genlore_core.pareto.progress import FrontMonitor
from genlore_core.pareto.schedule import Enumeration, Schedule, Step, Variation
from genlore_core.results.run import StopReason
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import Population

_MAX_OBJECTIVE_MAGNITUDE = 1e290
"""A solution with a larger objective counts as undefined, so that no range or weighted sum overflows."""


@dataclass(frozen=True)
class MatingParams:
    """The front is sorted by its first objective, so close rows are similar solutions.

    Attributes:
        neighbor_probability: The probability that a mate is a close row, and not any row.
        neighbor_radius: The largest difference between close rows.
    """

    neighbor_probability: float = 0.6
    neighbor_radius: int = 5


_PARAMS = MatingParams()


class StepParams(NamedTuple):
    step: Step
    objectives: Floats
    """One row for each offspring, which its evaluation writes."""


class ParetoAlgorithm:
    """The selection strategy and its operators. `Population.fitness` is the spec's weighted sum."""

    def __init__(
        self, problem: ParetoProblem, weights: Floats, capacity: int, context: SearchContext
    ) -> None:
        self._problem, self._weights, self._context = problem, weights, context
        params = problem.params
        self.archive = Archive(
            Population.allocate(0, problem.genome_dtype),
            len(weights),
            capacity,
            capacity if params.keeps_dominated else 0,
        )
        self.schedule = Schedule(problem, self.archive, weights, np.random.default_rng([context.seed, 1]))
        self._monitor = FrontMonitor(len(weights), counts_every_point=not params.is_continuous)
        self._steps = self.schedule.generate_steps()
        self._next_step: Step = Variation()

    def build_config(self) -> GeneticAlgorithmConfig[StepParams]:
        params = self._problem.params
        size = min(params.offspring_count, params.offspring_per_task, self.archive.capacity)
        return GeneticAlgorithmConfig(
            genome_dtype=self._problem.genome_dtype,
            initial_plan=plan_without_parents(size, self._allocate_params(size)),
            initializers=(self._initialize_offspring, self._evaluate_offspring),
            operators=(self._create_offspring, self._evaluate_offspring),
            strategy=self,
            default_stopping=[self.schedule],
            offspring_per_task=params.offspring_per_task,
            needs_full_initial_population=True,
        )

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[StepParams]:
        step = self._next_step
        if isinstance(step, Variation):
            parents = _sample_parents(len(population), self._problem.params.offspring_count, rng)
            return MatingPlan(parents, self._allocate_params(len(parents)))
        size = len(step.genomes) if isinstance(step, Enumeration) else 1
        return plan_without_parents(size, self._allocate_params(size))

    def select_survivors(self, batch: OffspringBatch[StepParams], rng: np.random.Generator) -> Survivors:
        self.archive.add_solutions(batch.offspring, batch.params.objectives)
        has_improved = self.schedule.has_improved = self._monitor.record_archive(self.archive)
        self._next_step = next(self._steps)
        return Survivors(
            self.archive.population,
            has_improved=has_improved or isinstance(batch.params.step, Enumeration),
            stop_reason=self._get_proven_stop_reason(),
        )

    def _get_proven_stop_reason(self) -> StopReason | None:
        if not self.schedule.is_exhausted:
            return None
        return StopReason.OPTIMAL if self.archive.is_feasible else StopReason.IMPOSSIBLE

    def _allocate_params(self, size: int) -> StepParams:
        return StepParams(self._next_step, np.zeros((size, len(self._weights))))

    def _initialize_offspring(self, batch: OffspringBatch[StepParams], start: int, stop: int) -> None:
        rng = create_generator(batch.rng_states[start])
        batch.offspring.genomes[start:stop] = self._problem.create_genomes(stop - start, rng)

    def _create_offspring(self, batch: OffspringBatch[StepParams], start: int, stop: int) -> None:
        step, genomes = batch.params.step, batch.offspring.genomes
        if isinstance(step, Enumeration):
            genomes[start:stop] = step.genomes[start:stop]
        elif isinstance(step, Variation):
            population, rng = batch.population.genomes, create_generator(batch.rng_states[start])
            parents, mates = population[batch.parents[start:stop].T]
            genomes[start:stop] = self._problem.vary_genomes(
                Mating(parents, mates, population, step.is_exploring), rng
            )
        else:
            genomes[start], batch.evaluations[start] = self._solve_subproblem(step, batch)

    def _solve_subproblem(
        self, subproblem: Subproblem, batch: OffspringBatch[StepParams]
    ) -> tuple[Array, int]:
        seed = int(batch.rng_states[0, 0] >> np.uint64(1))
        context = _NestedContext(seed, self._context, batch.raise_if_stopped)
        outcome = self._problem.solve_subproblem(subproblem, context)
        batch.raise_if_stopped()  # an interrupted search returns normally, and would not replay
        return outcome

    def _evaluate_offspring(self, batch: OffspringBatch[StepParams], start: int, stop: int) -> None:
        offspring = batch.offspring[start:stop]
        objectives, violation, offspring.priority_cost[:] = self._problem.evaluate_genomes(offspring.genomes)
        is_defined = np.abs(objectives).max(axis=1) <= _MAX_OBJECTIVE_MAGNITUDE
        batch.params.objectives[start:stop] = objectives = np.where(is_defined[:, None], objectives, 0.0)
        offspring.violation[:] = np.where(is_defined, violation, np.inf)
        offspring.fitness[:] = (objectives * self._weights).sum(axis=1)
        batch.evaluations[start:stop] += 1


class _NestedContext(SearchContext):
    """The context of a subproblem. It reports no progress, and stops when the outer search does."""

    def __init__(self, seed: int, outer: SearchContext, raise_if_stopped: Callable[[], None]) -> None:
        super().__init__(seed, outer.threads)
        self.timer, self._raise_if_stopped = outer.timer, raise_if_stopped

    def raise_if_stopped(self) -> None:
        self._raise_if_stopped()


def _sample_parents(size: int, offspring_count: int, rng: np.random.Generator) -> Ints:
    """Return a uniformly random parent and a mate for each offspring."""
    parents = rng.integers(size, size=(offspring_count, 2))
    offsets = rng.integers(-_PARAMS.neighbor_radius, _PARAMS.neighbor_radius, offspring_count)
    neighbors = np.clip(parents[:, 0] + offsets + (offsets >= 0), 0, size - 1)
    is_close = rng.random(offspring_count) < _PARAMS.neighbor_probability
    parents[:, 1] = np.where(is_close, neighbors, parents[:, 1])
    return parents
