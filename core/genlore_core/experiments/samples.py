"""The trial results of one problem, and each variant's summary statistics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genlore_core.experiments import statistics
from genlore_core.experiments.design import ProblemConfig
from genlore_core.kernels.arrays import Floats
from genlore_core.results.experiments import Band, Cell, Trial
from genlore_core.results.run import Progress, TermResult

_BAND_POINT_COUNT = 30
"""The number of geometrically spaced points at which convergence curves are sampled."""
_SCORE_SIGNIFICANT_DIGITS = 11
"""Scores that agree to this many digits differ only by rounding error."""


class TrialResult(NamedTuple):
    """The stored result of one trial's run."""

    seed: int
    run_id: int
    score: float
    lower_is_better: bool
    feasible: bool
    evaluations: int
    seconds: float
    terms: Sequence[TermResult] = ()
    convergence: Sequence[Progress] = ()


@dataclass(frozen=True)
class Sample:
    """All trial results of one problem."""

    problem: ProblemConfig
    target: float | None
    results: Mapping[str, Sequence[TrialResult]]
    """The trials by variant name, in seed order."""

    @cached_property
    def sign(self) -> int:
        """1 if the score is maximised, and -1 if it is minimised."""
        return -1 if next(iter(self.results.values()))[0].lower_is_better else 1

    @cached_property
    def _priorities(self) -> list[int]:
        terms = (term for trials in self.results.values() for trial in trials for term in trial.terms)
        return sorted({term.priority for term in terms if term.weight}, reverse=True)

    def is_successful(self, trial: TrialResult) -> bool:
        return trial.feasible and self.target is not None and self.sign * (trial.score - self.target) >= 0

    def get_feasible_scores(self, variant: str) -> list[float]:
        return [trial.score for trial in self.results[variant] if trial.feasible]

    def _get_ranking_key(self, trial: TrialResult) -> tuple[float, ...]:
        """Return a key that is greater for a better trial.

        Successful trials rank highest, by evaluation count, followed by feasible trials, by score or,
        with tiers, by each tier's part of it.
        Scores that differ only by rounding error tie, and so do infeasible trials.
        """
        if self.is_successful(trial):
            return 2, -trial.evaluations
        if trial.feasible:
            parts = [trial.score]
            if len(self._priorities) > 1:
                parts = [
                    sum(term.contribution for term in trial.terms if term.priority == priority)
                    for priority in self._priorities
                ]
            return 1, *(self.sign * float(f"{part:.{_SCORE_SIGNIFICANT_DIGITS}g}") for part in parts)
        return 0, 0

    def compute_ranks(self, *variants: str) -> Floats:
        """Return the trials' dense ranks, with one row per variant. A higher rank is better."""
        keys = [[self._get_ranking_key(trial) for trial in self.results[variant]] for variant in variants]
        distinct_keys = sorted({key for row in keys for key in row})
        ranks = {key: rank for rank, key in enumerate(distinct_keys)}
        return np.array([[ranks[key] for key in row] for row in keys], np.float64)

    def build_trial_records(self) -> Iterator[Trial]:
        for variant, trials in self.results.items():
            for trial in trials:
                yield Trial(
                    problem=self.problem.name,
                    variant=variant,
                    seed=trial.seed,
                    run=trial.run_id,
                    score=trial.score,
                    feasible=trial.feasible,
                    succeeded=self.is_successful(trial),
                    evaluations=trial.evaluations,
                    seconds=trial.seconds,
                )

    def summarize_variant(self, variant: str, is_unbeaten: bool, confidence: float) -> Cell:
        """Estimate mean best fitness (MBF), success rate (SR), average evaluations (AES) and effort."""
        trials, scores = self.results[variant], self.get_feasible_scores(variant)
        evaluations = [trial.evaluations for trial in trials if self.is_successful(trial)]
        scores_best_first = sorted(scores, reverse=self.sign > 0)
        mbf = statistics.estimate_mean(scores, confidence)
        success_rate = statistics.Estimate()
        if self.target is not None:
            success_rate = statistics.estimate_success_rate(len(evaluations), len(trials), confidence)
        aes = statistics.estimate_mean(evaluations, confidence, lower_bound=0)
        effort = statistics.estimate_effort(evaluations, len(trials), confidence)
        seconds = statistics.estimate_mean([trial.seconds for trial in trials], confidence, lower_bound=0)
        best_trial = max(trials, key=lambda trial: (trial.feasible, self.sign * trial.score))
        return Cell(
            problem=self.problem.name,
            variant=variant,
            trials=len(trials),
            feasible=len(scores),
            unbeaten=is_unbeaten,
            mbf=mbf.value,
            mbf_low=mbf.low,
            mbf_high=mbf.high,
            deviation=float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
            best=scores_best_first[0] if scores else None,
            worst=scores_best_first[-1] if scores else None,
            sr=success_rate.value,
            sr_low=success_rate.low,
            sr_high=success_rate.high,
            aes=aes.value,
            aes_low=aes.low,
            aes_high=aes.high,
            effort=effort.value,
            effort_low=effort.low,
            effort_high=effort.high,
            seconds=seconds.value,
            seconds_low=seconds.low,
            seconds_high=seconds.high,
            best_run=best_trial.run_id,
        )

    def compute_convergence_bands(self) -> Iterator[Band]:
        """Yield the quartiles of the best score so far, on a grid that is common to all variants."""
        curves = [trial.convergence for trials in self.results.values() for trial in trials]
        endpoints = [point for curve in curves for point in (*curve[:1], *curve[-1:])]
        for axis in ("evaluations", "seconds"):
            coordinates = [getattr(point, axis) for point in endpoints if getattr(point, axis) > 0]
            if not coordinates:
                continue
            grid = np.unique(np.geomspace(min(coordinates), max(coordinates), _BAND_POINT_COUNT))
            for variant, trials in self.results.items():
                best_scores = np.array(
                    [self._resample_curve(trial.convergence, axis, grid) for trial in trials]
                )
                quartiles = np.quantile(best_scores, [0.25, 0.5, 0.75], axis=0, method="nearest")
                for coordinate, scores in zip(grid.tolist(), quartiles.T, strict=True):
                    if np.isfinite(scores).all():
                        low, median, high = scores.tolist()
                        yield Band(self.problem.name, variant, axis, coordinate, low, median, high)

    def _resample_curve(self, curve: Sequence[Progress], axis: str, grid: Floats) -> Floats:
        """Return the best feasible score at each grid point. A finished trial keeps its last score."""
        points = [point for point in curve if point.feasible]
        scores = np.array([-self.sign * np.inf, *(point.score for point in points)])
        return scores[np.searchsorted([getattr(point, axis) for point in points], grid, side="right")]
