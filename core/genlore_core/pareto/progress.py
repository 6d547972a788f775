"""Deciding whether the front has improved, for the stall counts."""

from dataclasses import dataclass

import numpy as np

from genlore_core.kernels.arrays import Floats
from genlore_core.pareto.archive import Archive, compute_ranges, rank_by_dominance
from genlore_core.pareto.dominance import compute_r2_indicator


@dataclass(frozen=True)
class ProgressParams:
    """The front is measured by the R2 indicator, which approximates the hypervolume.

    Attributes:
        direction_count: The number of weight vectors.
        reference_offset: The reference point is this fraction of the ranges below the worst values.
        min_gain: The relative rise of the indicator that counts as an improvement.
        violation_ratio: Without a feasible solution, the violation must fall to this fraction.
    """

    direction_count: int = 128
    reference_offset: float = 0.1
    min_gain: float = 3e-4
    violation_ratio: float = 0.99


_PARAMS = ProgressParams()


class FrontMonitor:
    """Compares the front with the one at its last improvement.

    Args:
        objective_count: The number of objectives.
        counts_every_point: Whether any new point is an improvement, until the front is first thinned.
    """

    def __init__(self, objective_count: int, counts_every_point: bool) -> None:
        directions = np.random.default_rng(0).dirichlet(np.ones(objective_count), _PARAMS.direction_count)
        self._weights = np.linalg.norm(directions, axis=1, keepdims=True) / directions
        self._counts_every_point = counts_every_point
        self._front: Floats = np.zeros((0, objective_count))
        self._violation = self._priority_cost = np.inf

    def record_archive(self, archive: Archive) -> bool:
        """Return whether the front has improved."""
        violation, priority_cost = archive.population.violation[0], archive.population.priority_cost[0]
        if violation or self._violation:
            has_improved = violation < _PARAMS.violation_ratio * self._violation
        elif priority_cost != self._priority_cost:
            has_improved = True
        elif self._counts_every_point and not archive.is_thinned:
            ranks = rank_by_dominance(np.concatenate([self._front, archive.front]))
            has_improved = not ranks[len(self._front) :].all()
        else:
            has_improved = self._compute_gain(archive.front) > _PARAMS.min_gain
        if has_improved:
            self._front, self._violation, self._priority_cost = archive.front, violation, priority_cost
        return bool(has_improved)

    def _compute_gain(self, front: Floats) -> float:
        points = np.concatenate([self._front, front])
        points = (points - points.min(axis=0)) / compute_ranges(points) + _PARAMS.reference_offset
        old_value = compute_r2_indicator(points[: len(self._front)], self._weights)
        return compute_r2_indicator(points[len(self._front) :], self._weights) / old_value - 1
