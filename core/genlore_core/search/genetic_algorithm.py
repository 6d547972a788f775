"""The one genetic algorithm loop: select parents, generate offspring, select survivors.

Each offspring has its own RNG state, and a generation counts only once it is complete. So the number of
threads changes only the speed, and a run that the clock stopped replays exactly.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Array
from genlore_core.memory import reserve_memory
from genlore_core.results.run import INITIAL_POPULATION_SIZE, Progress, SearchRecord, StopPoint, StopReason
from genlore_core.search.context import SearchContext, SearchInterrupted
from genlore_core.search.exact_side import ExactSide
from genlore_core.search.interface import GeneticAlgorithmConfig, Survivors
from genlore_core.search.offspring import OffspringGenerator
from genlore_core.search.population import Population
from genlore_core.search.statistics import SearchStatistics
from genlore_core.search.stopping import Replay, StoppingCriterion, build_stopping_criterion
from genlore_core.search.thread_pool import ThreadPool
from genlore_core.spec.search import Search

_POPULATION_COPIES = 5
"""The parents, the offspring, their union and the survivors exist at the same time."""
_INITIALIZATION_GRACE_SECONDS = 0.1
"""A generation 0 that takes no longer than this is always completed."""


class SearchResult(NamedTuple):
    best: Array
    """The incumbent's genome."""
    population: Population
    """The last survivors. If generation 0 was interrupted, the solutions that it had made."""
    record: SearchRecord


class SearchLimits:
    """The spec's time limit and the caller's interruptions. A replay has no time limit."""

    def __init__(self, search: Search, context: SearchContext) -> None:
        self._context = context
        self._max_seconds = math.inf if context.replay else search.stop.seconds or limits.MAX_RUN_SECONDS

    def raise_if_stopped(self) -> None:
        self._context.raise_if_stopped()
        if self._context.timer.get_elapsed_seconds() >= self._max_seconds:
            raise SearchInterrupted(StopReason.SECONDS)

    def raise_if_stopped_after_grace(self) -> None:
        if self._context.timer.get_elapsed_seconds() > _INITIALIZATION_GRACE_SECONDS:
            self.raise_if_stopped()


class GeneticSearch:
    """One search, which its caller advances by one generation at a time.

    Args:
        generator: Makes the offspring of its `config`.
        exact: The exact side, which wraps the stopping criterion.
        statistics: Receives each complete generation.
    """

    survivors: Survivors

    def __init__(
        self, generator: OffspringGenerator[Any], exact: ExactSide, statistics: SearchStatistics
    ) -> None:
        self.config, self.exact, self.statistics = generator.config, exact, statistics
        self._generator, self._rng = generator, np.random.default_rng(generator.seed)

    def initialize_population(
        self, raise_if_stopped: Callable[[], None], replay: StopPoint | None
    ) -> StopReason | None:
        """Make generation 0. If it is interrupted, keep its finished part and return the reason."""
        batch, reason = self._generator.initialize_population(raise_if_stopped, replay)
        strategy = self.config.strategy
        self.survivors = Survivors(batch.offspring) if reason else strategy.select_survivors(batch, self._rng)
        self.statistics.record_generation(batch, self.survivors)
        return reason

    def get_stop_reason(self) -> StopReason | None:
        """Call this once before each `run_generation`, because it also schedules the exact task."""
        return self.survivors.stop_reason or self.exact.get_stop_reason(self.statistics.state)

    def run_generation(self) -> None:
        generator, statistics, population = self._generator, self.statistics, self.survivors.population
        plan = self.config.strategy.select_parents(population, self._rng)
        task = self.exact.create_task(statistics, population, generator.raise_if_stopped)
        batch = generator.generate_offspring(statistics.state.generation + 1, population, plan, task)
        self.exact.insert_solution(batch)
        self.survivors = self.config.strategy.select_survivors(batch, self._rng)
        statistics.record_generation(batch, self.survivors)

    def run_final_local_search(self) -> None:
        """Improve the incumbent after a stall, if the algorithm does so."""
        if local_search := self.config.final_local_search:
            statistics = self.statistics
            generation = statistics.state.generation
            batch = self._generator.improve_incumbent(local_search, generation, statistics.incumbent)
            statistics.record_generation(batch, Survivors(batch.offspring))


def run_genetic_algorithm(
    config: GeneticAlgorithmConfig[Any], search: Search, context: SearchContext, lower_is_better: bool = False
) -> SearchResult:
    """Search until a stopping criterion, the time limit or the caller stops it.

    Args:
        config: The algorithm.
        search: The spec's `search` section, for its `stop` limits and the run's record.
        context: The seed, the threads, cancellation and progress reports.
        lower_is_better: Whether the reported score is the negated fitness.
    """
    check_population_memory(len(config.initial_plan.parents), config.genome_dtype, search)
    score_sign = -1 if lower_is_better else 1
    search_limits = SearchLimits(search, context)
    criterion: StoppingCriterion
    if context.replay:
        criterion = Replay(context.replay)
    else:
        defaults, upper_bound = config.default_stopping, config.fitness_upper_bound
        criterion = build_stopping_criterion(search.stop, defaults, upper_bound, score_sign)
    exact, parameters = ExactSide(config, search, context, criterion), dict(config.reported_parameters)
    statistics = SearchStatistics(config, context, score_sign, exact.get_fitness_bound)
    with ThreadPool(context) as thread_pool:
        generator = OffspringGenerator(config, context.seed, thread_pool, search_limits.raise_if_stopped)
        run = GeneticSearch(generator, exact, statistics)
        if reason := run.initialize_population(search_limits.raise_if_stopped_after_grace, context.replay):
            parameters[INITIAL_POPULATION_SIZE] = len(run.survivors.population)
        try:
            while not (reason := reason or run.get_stop_reason()):
                run.run_generation()
            if reason is StopReason.STALLED:
                reason = config.stall_reason
                run.run_final_local_search()
        except SearchInterrupted as interruption:
            reason = interruption.reason
    record = build_record(search, parameters, statistics.get_convergence_curve(), reason)
    record = replace(record, bound=statistics.get_score_bound())
    return SearchResult(statistics.incumbent.genomes[0], run.survivors.population, record)


def check_population_memory(size: int, genome_dtype: np.dtype[np.generic], search: Search) -> None:
    if (byte_count := size * genome_dtype.itemsize) > limits.MAX_POPULATION_BYTES:
        raise InputError(
            f"search.population is too large: {size:,} solutions need {byte_count / 2**30:.1f} GiB, "
            f"and the limit is {limits.MAX_POPULATION_BYTES / 2**30:g} GiB",
            search.get_key_location("population"),
        )
    reserve_memory(_POPULATION_COPIES * byte_count, "the population")


def build_record(
    search: Search, parameters: Mapping[str, object], curve: Sequence[Progress], reason: StopReason
) -> SearchRecord:
    settings = search.model_dump(
        mode="json", exclude={"algorithm", "seed", "stop", "start"}, exclude_none=True
    )
    return SearchRecord(
        algorithm=search.algorithm,
        parameters={name: str(value) for name, value in (settings | dict(parameters)).items()},
        generations=curve[-1].generation,
        evaluations=curve[-1].evaluations,
        seconds=curve[-1].seconds,
        stop_reason=str(reason),
        convergence=curve,
    )
