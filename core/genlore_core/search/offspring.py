"""Applying an algorithm's operators to a generation, in parallel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np

from genlore_core.kernels.rng import create_rng_states
from genlore_core.results.run import StopPoint, StopReason
from genlore_core.search.context import SearchInterrupted
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Operator,
    Params,
    plan_without_parents,
)
from genlore_core.search.population import Population
from genlore_core.search.thread_pool import ThreadPool


@dataclass(frozen=True)
class OffspringGenerator(Generic[Params]):
    """Divides a generation into tasks of `offspring_per_task`, whatever the number of threads."""

    config: GeneticAlgorithmConfig[Params]
    seed: int
    thread_pool: ThreadPool
    raise_if_stopped: Callable[[], None]

    def initialize_population(
        self, raise_if_stopped: Callable[[], None], replay: StopPoint | None
    ) -> tuple[OffspringBatch[Params], StopReason | None]:
        """Make generation 0.

        It has no predecessor to fall back on. If it is interrupted, return the offspring before the first
        unfinished task, and the reason.

        Args:
            raise_if_stopped: Called between tasks.
            replay: Where an earlier run stopped, which may be within generation 0.
        """
        config = self.config
        batch = self._allocate_batch(0, Population.allocate(0, config.genome_dtype), config.initial_plan)
        batch.raise_if_stopped = lambda: None
        size, reason = len(batch.offspring), None
        if replay and replay.initial_population_size:
            size, reason = replay.initial_population_size, StopReason(replay.reason)
        is_finished = np.zeros(self._count_tasks(size), np.bool_)

        def run_task(task_index: int) -> None:
            if task_index and not config.needs_full_initial_population:
                raise_if_stopped()
            is_interruptible = task_index and config.has_interruptible_initializers
            task_batch = replace(batch, raise_if_stopped=raise_if_stopped) if is_interruptible else batch
            self._apply_operators(config.initializers, task_batch, task_index)
            is_finished[task_index] = True

        try:
            self.thread_pool.run_tasks(run_task, len(is_finished))
        except SearchInterrupted as interruption:
            if replay or not is_finished[0]:
                raise
            size, reason = int(is_finished.argmin()) * config.offspring_per_task, interruption.reason
        return replace(batch, offspring=batch.offspring[:size], evaluations=batch.evaluations[:size]), reason

    def generate_offspring(
        self,
        generation: int,
        population: Population,
        plan: MatingPlan[Params],
        side_task: Callable[[], None] | None = None,
    ) -> OffspringBatch[Params]:
        """Make a later generation. `side_task` runs in the thread pool too, and starts first."""
        batch = self._allocate_batch(generation, population, plan)
        return self._fill_batch(batch, self.config.operators, [side_task] if side_task else [])

    def improve_incumbent(
        self, operator: Operator[Any], generation: int, incumbent: Population
    ) -> OffspringBatch[Any]:
        batch = self._allocate_batch(generation, incumbent, plan_without_parents(1, None))
        return self._fill_batch(batch, [operator])

    def _allocate_batch(
        self, generation: int, population: Population, plan: MatingPlan[Any]
    ) -> OffspringBatch[Any]:
        size = len(plan.parents)
        return OffspringBatch(
            generation,
            population,
            plan.parents,
            plan.params,
            Population.allocate(size, self.config.genome_dtype),
            create_rng_states(self.seed, generation, size),
            np.zeros(size, np.int64),
            self.raise_if_stopped,
        )

    def _fill_batch(
        self,
        batch: OffspringBatch[Any],
        operators: Sequence[Operator[Any]],
        side_tasks: Sequence[Callable[[], None]] = (),
    ) -> OffspringBatch[Any]:
        def run_task(task_index: int) -> None:
            self.raise_if_stopped()
            if task_index < len(side_tasks):
                side_tasks[task_index]()
            else:
                self._apply_operators(operators, batch, task_index - len(side_tasks))

        self.thread_pool.run_tasks(run_task, len(side_tasks) + self._count_tasks(len(batch.offspring)))
        return batch

    def _apply_operators(
        self, operators: Sequence[Operator[Any]], batch: OffspringBatch[Any], task_index: int
    ) -> None:
        start = task_index * self.config.offspring_per_task
        stop = min(start + self.config.offspring_per_task, len(batch.offspring))
        for operator in operators:
            operator(batch, start, stop)

    def _count_tasks(self, offspring_count: int) -> int:
        return -(-offspring_count // self.config.offspring_per_task)
