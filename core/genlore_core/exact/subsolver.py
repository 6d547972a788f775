"""Solving one model within a budget of work, which is counted in evaluations of the ordinary search."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from genlore_core.exact.highs import solve_mip
from genlore_core.exact.lowering import MipObjective
from genlore_core.exact.model import MipModel, MipOutcome, SolveLimits, SolveStatus
from genlore_core.kernels.arrays import Floats

SECOND = 30e6
"""The evaluations that take about one second. Budgets are multiples of it, and never read the clock."""


@dataclass(frozen=True)
class WorkParams:
    """A regression of the time of a solve on its counts.

    An entry is a variable or a matrix entry. It is free unless its variable is fixed. A pair of numbers is a
    fixed amount of work, and a further amount for each free entry.

    Attributes:
        per_entry: The work of building, transferring or loading an entry.
        per_solve: The work of presolve.
        per_iteration: The work of a simplex iteration.
        per_interior_point_entry: The work of an interior point method and its crossover, for each entry.
        per_cut_round: The work of a checkpoint in the root node.
        per_node: The work of a branch-and-bound node, beyond its iterations.
        max_cut_rounds: The expected checkpoints of a whole root node.
        min_checkpoints: Fewer checkpoints do not reach the root's first heuristics.
        checkpoints_per_node: The expected checkpoints of a later node.
        iterations_per_node: Its expected iterations.
        entries_per_iteration: The free entries for each expected iteration of the root node.
        full_effort_factor: Multiplies the work of a solve with all of the solver's heuristics.
        timeout_factor: A solve is abandoned after this multiple of its expected time, plus
            `min_timeout_seconds`.
    """

    per_entry: float = 0.4e-6 * SECOND
    per_solve: tuple[float, float] = (0.004 * SECOND, 2e-6 * SECOND)
    per_iteration: tuple[float, float] = (25e-6 * SECOND, 1.5e-9 * SECOND)
    per_interior_point_entry: float = 6e-6 * SECOND
    per_cut_round: tuple[float, float] = (0.4e-3 * SECOND, 1.6e-6 * SECOND)
    per_node: tuple[float, float] = (0.06e-3 * SECOND, 0.25e-6 * SECOND)
    max_cut_rounds: int = 30
    min_checkpoints: int = 12
    checkpoints_per_node: float = 1.5
    iterations_per_node: int = 8
    entries_per_iteration: int = 8
    full_effort_factor: float = 2.5
    timeout_factor: float = 15
    min_timeout_seconds: float = 3


_WORK = WorkParams()
_MIN_ITERATIONS = 200


def count_entries(model: MipModel) -> int:
    return len(model.coefficients) + len(model.costs)


def _count_free_entries(model: MipModel) -> int:
    is_free = model.lower < model.upper
    return int(is_free[model.column_indices].sum() + is_free.sum())


def estimate_build_work(entry_count: int) -> float:
    return _WORK.per_solve[0] + _WORK.per_entry * entry_count


class WorkEstimator:
    """Converts between the counts of a solve of one model and its work."""

    def __init__(self, model: MipModel) -> None:
        free_count = _count_free_entries(model)
        self._base, self._iteration, self._cut_round, self._node = (
            fixed + per_entry * free_count
            for fixed, per_entry in (
                _WORK.per_solve,
                _WORK.per_iteration,
                _WORK.per_cut_round,
                _WORK.per_node,
            )
        )
        self._base += _WORK.per_entry * count_entries(model)
        self._free_count = free_count

    def estimate_work(self, iterations: int, checkpoints: int = 0, nodes: int = 0) -> float:
        cut_rounds = min(checkpoints, _WORK.max_cut_rounds)
        return self._base + iterations * self._iteration + cut_rounds * self._cut_round + nodes * self._node

    def estimate_root_work(self, iterations: int) -> float:
        """Return the work of a whole root node, given the `iterations` of its first relaxation."""
        return self.estimate_work(iterations, _WORK.max_cut_rounds)

    def estimate_min_work(self) -> float:
        """Return the work of a MIP solve with the lowest limits, which cannot interrupt its first LP."""
        return self.estimate_work(self._free_count // _WORK.entries_per_iteration, _WORK.min_checkpoints)

    def build_limits(self, max_work: float, is_relaxation: bool, is_low_effort: bool) -> SolveLimits:
        """Return limits that amount to about `max_work`."""
        if is_relaxation:
            return SolveLimits(True, max_iterations=max(int(max_work / self._iteration), _MIN_ITERATIONS))
        cut_rounds = min(max(int(max_work / self._cut_round), _WORK.min_checkpoints), _WORK.max_cut_rounds)
        node_work = self._node + _WORK.iterations_per_node * self._iteration
        nodes = max(int((max_work - self._base - cut_rounds * self._cut_round) / node_work), 0)
        checkpoints = cut_rounds + int(nodes * _WORK.checkpoints_per_node)
        return SolveLimits(max_nodes=checkpoints, max_checkpoints=checkpoints, is_low_effort=is_low_effort)


def set_objective(model: MipModel, objective: MipObjective) -> MipModel:
    # With only integer variables in the objective, the solver can round its own bounds.
    is_integer = model.is_integer | ((objective.costs != 0) & objective.is_integral)
    return replace(model, costs=objective.costs, offset=0.0, is_integer=is_integer)


def limit_objective(model: MipModel, objective: MipObjective, max_cost: float) -> MipModel:
    """Return `model` with one more row, which holds `objective` to at most `max_cost`."""
    variables = np.flatnonzero(objective.costs)
    limit = objective.scale_cost(max_cost + objective.compute_tolerance(max_cost))
    return replace(
        model,
        row_starts=np.append(model.row_starts, model.row_starts[-1] + len(variables)),
        column_indices=np.append(model.column_indices, variables),
        coefficients=np.append(model.coefficients, objective.costs[variables]),
        row_lower=np.append(model.row_lower, -math.inf),
        row_upper=np.append(model.row_upper, limit),
    )


def solve_within_budget(
    model: MipModel,
    max_work: float,
    raise_if_stopped: Callable[[], None],
    start: Floats | None = None,
    is_relaxation: bool = False,
    is_low_effort: bool = True,
    is_interior_point: bool = False,
) -> tuple[MipOutcome, float]:
    """Solve `model` with limits that amount to about `max_work`. Return the outcome and the work done."""
    estimator, factor = WorkEstimator(model), 1 if is_low_effort else _WORK.full_effort_factor
    limits = estimator.build_limits(max_work / factor, is_relaxation, is_low_effort)
    expected_work = max(max_work, estimator.estimate_min_work())
    timeout = _WORK.min_timeout_seconds + _WORK.timeout_factor * expected_work / SECOND
    limits = replace(limits, timeout_seconds=timeout, is_interior_point=is_interior_point)
    outcome = solve_mip(model, limits, raise_if_stopped, start)
    if outcome.status is SolveStatus.UNFINISHED and not (outcome.iterations or outcome.checkpoints):
        return outcome, timeout * SECOND  # the worker ended, and reported no counts
    work = factor * estimator.estimate_work(outcome.iterations, outcome.checkpoints, outcome.nodes)
    return outcome, work + is_interior_point * _WORK.per_interior_point_entry * count_entries(model)
