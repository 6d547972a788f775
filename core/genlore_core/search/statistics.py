"""The incumbent, the work done, the stall count and the convergence curve of one search."""

import math
from collections.abc import Callable
from typing import Any

from genlore_core.results.run import Progress
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import GeneticAlgorithmConfig, OffspringBatch, Survivors
from genlore_core.search.population import WORST_RANK_KEY, Population, RankKey
from genlore_core.search.stopping import SearchState

_MAX_CURVE_POINTS = 400
_REPORT_INTERVAL_SECONDS = 0.05


class ProgressLog:
    """Keeps the convergence curve within its size limit, and reports progress at intervals."""

    def __init__(self, context: SearchContext, get_bound: Callable[[], float | None] = lambda: None) -> None:
        self.curve: list[Progress] = []
        self._context, self._get_bound = context, get_bound
        self._next_report_seconds = 0.0

    def record_progress(self, get_progress: Callable[[], Progress], is_new_best: bool) -> None:
        if is_new_best:
            if len(self.curve) == _MAX_CURVE_POINTS:
                del self.curve[1::2]
            self.curve.append(get_progress())
        if (seconds := self._context.timer.get_elapsed_seconds()) >= self._next_report_seconds:
            self._next_report_seconds = seconds + _REPORT_INTERVAL_SECONDS
            self._context.on_progress(get_progress()._replace(bound=self._get_bound()))


class SearchStatistics:
    incumbent: Population
    """One row: the best offspring of the generation in which progress last rose."""

    def __init__(
        self,
        config: GeneticAlgorithmConfig[Any],
        context: SearchContext,
        score_sign: int,
        get_fitness_bound: Callable[[RankKey], float | None] = lambda best: None,
    ) -> None:
        self.state = SearchState(0, 0, WORST_RANK_KEY, 0)
        self._config = config
        self._context = context
        self._score_sign = score_sign
        self._key_to_beat = WORST_RANK_KEY
        self._get_fitness_bound = get_fitness_bound
        self._log = ProgressLog(context, self.get_score_bound)

    def record_generation(self, batch: OffspringBatch[Any], survivors: Survivors) -> None:
        best_row = batch.offspring.find_best_row()
        progress = survivors.progress or batch.offspring.get_rank_key(best_row)
        is_new_best = progress > self.state.best or not self._log.curve
        best = progress if is_new_best else self.state.best
        has_improved = (
            self._pass_threshold(best) if survivors.has_improved is None else survivors.has_improved
        )
        self.state = SearchState(
            batch.generation,
            self.state.evaluations + sum(batch.evaluations.tolist()),
            best,
            batch.generation if has_improved else self.state.last_improved_generation,
        )
        if is_new_best:
            self.incumbent = batch.offspring[[best_row]]
        self._log.record_progress(self._get_progress, is_new_best)

    def get_convergence_curve(self) -> tuple[Progress, ...]:
        """Return a point for each new best, and a last one for the present."""
        return (*self._log.curve, self._get_progress())

    def get_score_bound(self) -> float | None:
        bound = self._get_fitness_bound(self.state.best)
        return None if bound is None else self._score_sign * bound + 0.0

    def _pass_threshold(self, best: RankKey) -> bool:
        """Return whether `best` counts as an improvement, and raise the threshold if it does."""
        if best <= self._key_to_beat:
            return False
        threshold, upper_bound = self._config.improvement_threshold, self._config.fitness_upper_bound
        origin = upper_bound if math.isfinite(upper_bound) else 0
        magnitude = abs(best.fitness - origin) if math.isfinite(best.fitness) else 0
        margin = threshold.absolute + threshold.relative * magnitude
        self._key_to_beat = RankKey(best.negated_violation, best.negated_priority_cost, best.fitness + margin)
        return True

    def _get_progress(self) -> Progress:
        generation, evaluations, best, _ = self.state
        seconds = self._context.timer.get_elapsed_seconds()
        return Progress(generation, evaluations, seconds, self._score_sign * best.fitness, best.is_feasible)
