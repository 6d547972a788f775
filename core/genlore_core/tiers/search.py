"""Runs the stages of a search with tiers under the spec's limits, and records the run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Array
from genlore_core.results.run import INITIAL_POPULATION_SIZE, Progress, SearchRecord, StopReason
from genlore_core.search.context import SearchContext, SearchInterrupted
from genlore_core.search.exact_side import ExactSide
from genlore_core.search.genetic_algorithm import (
    GeneticSearch,
    SearchLimits,
    build_record,
    check_population_memory,
)
from genlore_core.search.offspring import OffspringGenerator
from genlore_core.search.population import WORST_RANK_KEY
from genlore_core.search.statistics import ProgressLog, SearchStatistics
from genlore_core.search.stopping import Replay, SearchState, StoppingCriterion, build_stopping_criterion
from genlore_core.search.thread_pool import ThreadPool
from genlore_core.spec.search import Search, Stop
from genlore_core.tiers.interface import Stage, TieredProblem
from genlore_core.tiers.scheduler import StageScheduler


class TieredResult(NamedTuple):
    genomes: Sequence[Array]
    """The best solution of each problem that was started."""
    violations: Sequence[float]
    record: SearchRecord


def run_tiered_search(
    problems: Sequence[TieredProblem], search: Search, context: SearchContext, lower_is_better: bool
) -> TieredResult:
    """Search like `run_genetic_algorithm`. Each generation of each stage counts as a generation of the run.

    Args:
        problems: Independent problems that share the work equally, such as one for each cluster count.
        search: The spec's `search` section. `stop.stall` ends a stage, and the other limits the run.
        context: The seed, the threads, cancellation and progress reports.
        lower_is_better: Whether the reported score is the negated fitness.
    """
    with ThreadPool(context) as thread_pool:
        return _TieredSearch(problems, search, context, thread_pool, -1 if lower_is_better else 1).run_steps()


class _TieredSearch:
    def __init__(
        self,
        problems: Sequence[TieredProblem],
        search: Search,
        context: SearchContext,
        thread_pool: ThreadPool,
        score_sign: int,
    ) -> None:
        self._search, self._context, self._thread_pool = search, context, thread_pool
        self._score_sign = score_sign
        self._limits, self._log = SearchLimits(search, context), ProgressLog(context)
        self._is_limited = bool(search.stop.seconds or search.stop.generations or search.stop.evaluations)
        self._schedulers = [StageScheduler(each, self._start_search, self._is_limited) for each in problems]
        self._generation = -1
        self._parameters: dict[str, object] = {"tiers": len(problems[0].tiers)}
        self._initial_stop_reason: StopReason | None = None

    def run_steps(self) -> TieredResult:
        criterion: StoppingCriterion
        if replay := self._context.replay:
            criterion = Replay(replay)
        else:
            stop = self._search.stop.model_copy(update={"stall": None})
            criterion = build_stopping_criterion(stop, (), np.inf, self._score_sign)
        self._run_step()
        try:
            while not (reason := self._get_stop_reason(criterion)):
                self._limits.raise_if_stopped()
                self._run_step()
        except SearchInterrupted as interruption:
            reason = interruption.reason
        record = build_record(
            self._search, self._parameters, (*self._log.curve, self._get_progress()), reason
        )
        if len(self._schedulers) == 1:
            record = replace(record, tier_slacks=_collect_slacks(self._schedulers[0]))
        started = self._list_started()
        return TieredResult(
            [each.genome for each in started], [each.values.violation for each in started], record
        )

    def _run_step(self) -> None:
        open_schedulers = (each for each in self._schedulers if not each.stop_reason)
        scheduler = min(open_schedulers, key=lambda each: each.evaluations)
        improvement_count = scheduler.improvement_count
        scheduler.run_step()
        self._generation += 1
        self._log.record_progress(self._get_progress, scheduler.improvement_count > improvement_count)

    def _get_stop_reason(self, criterion: StoppingCriterion) -> StopReason | None:
        if self._initial_stop_reason:
            return self._initial_stop_reason
        if all(reasons := [scheduler.stop_reason for scheduler in self._schedulers]):
            return next((reason for reason in reasons if reason is not StopReason.OPTIMAL), reasons[0])
        return criterion.get_stop_reason(
            SearchState(self._generation, self._count_evaluations(), WORST_RANK_KEY, 0)
        )

    def _start_search(self, problem: TieredProblem, stage: Stage) -> GeneticSearch:
        """Only the run's first generation may be kept in part. A later stage's is complete or discarded."""
        config, limits = problem.build_stage(stage), self._limits
        check_population_memory(len(config.initial_plan.parents), config.genome_dtype, self._search)
        context = self._context.create_subcontext()
        context.on_progress = lambda progress: None
        stop = Stop(stall=self._search.stop.stall)
        defaults = () if self._is_limited else config.default_stopping
        criterion = build_stopping_criterion(stop, defaults, config.fitness_upper_bound, 1)
        if self._generation >= 0:
            context.seed = int(np.random.default_rng([context.seed, self._generation]).integers(2**63))
        search = GeneticSearch(
            OffspringGenerator(config, context.seed, self._thread_pool, limits.raise_if_stopped),
            ExactSide(config, self._search, context, criterion),
            SearchStatistics(config, context, 1),
        )
        if self._generation >= 0:
            if reason := search.initialize_population(limits.raise_if_stopped, None):
                raise SearchInterrupted(reason)
            return search
        self._parameters |= config.reported_parameters
        if reason := search.initialize_population(limits.raise_if_stopped_after_grace, self._context.replay):
            self._initial_stop_reason = reason
            self._parameters[INITIAL_POPULATION_SIZE] = len(search.survivors.population)
        return search

    def _list_started(self) -> list[StageScheduler]:
        return [scheduler for scheduler in self._schedulers if scheduler.improvement_count]

    def _count_evaluations(self) -> int:
        return sum(scheduler.evaluations for scheduler in self._schedulers)

    def _get_progress(self) -> Progress:
        """The score is the incumbent's, over all tiers. With several problems, it is their mean."""
        started = self._list_started()
        scales = [tier.scale for tier in started[0].problem.tiers]
        fitness = sum(np.sum(each.values.fitness * scales) for each in started) / len(started)
        return Progress(
            self._generation,
            self._count_evaluations(),
            self._context.timer.get_elapsed_seconds(),
            self._score_sign * float(fitness),
            any(not each.values.violation for each in started),
        )


def _collect_slacks(scheduler: StageScheduler) -> dict[int, float | None]:
    """Return each priority's slack, in units of the score.

    A priority that is divided into several tiers has one only if all but its last are proved.
    """
    slacks: dict[int, float | None] = {}
    for tier, slack in zip(scheduler.problem.tiers, scheduler.list_slacks(), strict=True):
        is_known = slack is not None and slacks.get(tier.priority, 0) == 0
        slacks[tier.priority] = (slack or 0) * tier.scale if is_known else None
    return slacks
