"""Choosing single-objective subproblems whose optima lie on the front.

A weighted sum reaches only the front's convex hull. The ε-constraint method (Haimes and others, 1971),
which bounds all objectives but one, also reaches its non-convex parts.
"""

from dataclasses import dataclass

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats
from genlore_core.pareto.archive import Archive, compute_ranges, compute_tolerances
from genlore_core.pareto.interface import Effort, Subproblem


@dataclass(frozen=True)
class SubproblemParams:
    """Weights and distances apply to objectives that are divided by their ranges in the front.

    Attributes:
        candidate_count: Of this many random weights or bounds, the farthest from the earlier ones is used.
        bounded_weight: The weight of a bounded objective, which rules out weakly dominated optima.
        bound_slack: A bound is lowered by this many of its objective's rounding tolerances.
        min_gap_width: A gap in the front gets its own weights from this Manhattan distance.
        max_relaxation: The most by which a discrete problem's bound is lowered toward a known value.
        strict_margin: It stays this far above that value.
    """

    candidate_count: int = 32
    bounded_weight: float = 0.02
    bound_slack: float = 10.0
    min_gap_width: float = 0.3
    max_relaxation: float = 0.1
    strict_margin: float = 1e-5


_PARAMS = SubproblemParams()


class SubproblemSampler:
    """Builds the subproblems of one pass, each from the front as it is at the time."""

    def __init__(self, archive: Archive, is_discrete: bool, rng: np.random.Generator) -> None:
        self._archive, self._is_discrete, self._rng = archive, is_discrete, rng
        self._objective_count = count = archive.objectives.shape[1]
        self._used_weights = np.eye(count)
        self._used_targets = np.zeros((0, count))
        self._used_gaps: set[bytes] = set()

    def build_weighted_sum(self, weights: Floats, effort: Effort) -> Subproblem:
        return self._build_subproblem(weights, np.full(self._objective_count, -np.inf), effort)

    def build_extreme(self, index: int, effort: Effort) -> Subproblem:
        """Optimise one objective alone."""
        return self.build_weighted_sum(np.eye(self._objective_count)[index], effort)

    def build_extreme_refinement(self, index: int, effort: Effort) -> Subproblem:
        """Keep one objective at its best, and optimise the others."""
        is_bounded = np.arange(self._objective_count) == index
        return self._build_bounded(self._archive.front.max(axis=0), is_bounded, effort)

    def sample_weighted_sum(self, effort: Effort) -> Subproblem:
        if (weights := self._take_gap_normal()) is None:
            candidates = self._rng.dirichlet(np.ones(self._objective_count), _PARAMS.candidate_count)
            weights = candidates[_find_farthest_row(candidates, self._used_weights)]
        self._used_weights = np.vstack([self._used_weights, weights])
        return self.build_weighted_sum(self._scale_weights(weights), effort)

    def _take_gap_normal(self) -> Floats | None:
        """For two objectives, return the weights that score both ends of the widest untried gap equally."""
        if self._objective_count > 2:
            return None
        front = self._archive.front
        gaps = np.abs(np.diff(front, axis=0)) / compute_ranges(front)
        widths = gaps.sum(axis=1)
        for row in np.argsort(-widths, kind="stable"):
            if (
                widths[row] >= _PARAMS.min_gap_width
                and (key := front[row : row + 2].tobytes()) not in self._used_gaps
            ):
                self._used_gaps.add(key)
                return np.asarray(gaps[row, ::-1] / widths[row])
        return None

    def sample_bounded(self, effort: Effort) -> Subproblem:
        """Bound all objectives but one at a target between two points of the front."""
        front, rng = self._archive.front, self._rng
        first, second = front[rng.integers(len(front), size=(2, _PARAMS.candidate_count))]
        candidates = first + rng.random((len(first), 1)) * (second - first)
        ranges = compute_ranges(front)
        used_targets = np.vstack([self._used_targets, front[front.argmax(axis=0)]])
        target = candidates[_find_farthest_row(candidates / ranges, used_targets / ranges)]
        self._used_targets = np.vstack([self._used_targets, target])
        is_bounded = np.arange(self._objective_count) != rng.integers(self._objective_count)
        # With three objectives or more, no known solution may reach the target in all the bounded ones.
        closest = front[((front - target) / ranges)[:, is_bounded].min(axis=1).argmax()]
        return self._build_bounded(self._relax_target(np.minimum(target, closest)), is_bounded, effort)

    def _relax_target(self, target: Floats) -> Floats:
        """In a narrow gap, lower each bound to just above the next known value, so as to search all of it."""
        front = self._archive.front
        ranges, next_values = compute_ranges(front), np.where(front < target, front, -np.inf).max(axis=0)
        relaxed = np.minimum(next_values + _PARAMS.strict_margin * ranges, target)
        return np.where(
            self._is_discrete & (target - relaxed < _PARAMS.max_relaxation * ranges), relaxed, target
        )

    def _build_bounded(self, target: Floats, is_bounded: Bools, effort: Effort) -> Subproblem:
        slack = _PARAMS.bound_slack * compute_tolerances(self._archive.front)
        weights = self._scale_weights(np.where(is_bounded, _PARAMS.bounded_weight, 1.0))
        return self._build_subproblem(weights, np.where(is_bounded, target - slack, -np.inf), effort)

    def _scale_weights(self, weights: Floats) -> Floats:
        scaled = weights / compute_ranges(self._archive.front)
        return np.asarray(scaled / scaled.max())

    def _build_subproblem(self, weights: Floats, lower_bounds: Floats, effort: Effort) -> Subproblem:
        front = self._archive.front
        values = np.where((front >= lower_bounds).all(axis=1), (front * weights).sum(axis=1), -np.inf)
        return Subproblem(weights, lower_bounds, self._archive.population.genomes[values.argmax()], effort)


def _find_farthest_row(candidates: Floats, others: Floats) -> int:
    return int(np.square(candidates[:, None] - others).sum(axis=2).min(axis=1).argmax())
