"""Solving a `LinearProgram` by column generation, and then core problems for integer solutions.

A core problem frees the cells whose reduced costs are nearest to 0. A solution that differs in another cell
costs at least the bound plus that cell's reduced cost, so a core problem can prove optimality too.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from genlore_core.exact.model import MipOutcome
from genlore_core.exact.subsolver import SECOND, solve_within_budget
from genlore_core.groups.flow.linear_program import DualSolution, LinearProgram
from genlore_core.groups.flow.polytope import select_cheapest_cells
from genlore_core.groups.flow.transportation import FlowSolution, FlowSolver
from genlore_core.kernels.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class ColumnGenerationParams:
    """The sizes of the restricted models, and their limits. Work is in evaluations.

    Attributes:
        initial_extra_cells: The first model has this many cells for each item, beyond its memberships.
        added_extra_cells: The same number for the cells that each iteration adds.
        max_iterations: The limit on the linear programs.
        max_cells: A linear program with more cells is not solved.
        relaxation_work: The limit on one linear program.
        penalty_factor: A slack costs this multiple of the greatest cost. It is multiplied by the same factor
            whenever the optimum uses a slack.
        max_fractional_cells: With more, no core problem is solved, since its root node alone is too slow.
        core_sizes: The free cells of each core problem, beyond the fractional ones.
        core_work: The limit on one core problem.
        work_per_cell: The work of pricing one cell.
    """

    initial_extra_cells: int = 3
    added_extra_cells: int = 1
    max_iterations: int = 30
    max_cells: int = 300_000
    relaxation_work: float = 10 * SECOND
    penalty_factor: float = 30.0
    max_fractional_cells: int = 400
    core_sizes: tuple[int, ...] = (1000, 4000, 16_000)
    core_work: float = 2 * SECOND
    work_per_cell: float = 1e-7 * SECOND


_PARAMS = ColumnGenerationParams()
_INTEGRALITY_TOLERANCE = 1e-6
_CONVERGENCE_TOLERANCE = 1e-9
_INFEASIBILITY_MARGIN = 1e-6


class Progress(NamedTuple):
    """The outcome of one solve.

    Attributes:
        bound: A lower bound on the objective, which is infinite if the program is infeasible.
        groups: A solution by round, item and copy, which may violate side rows.
    """

    work: float
    bound: float = -math.inf
    groups: Ints | None = None


class ColumnGeneration:
    """Solves one program, starting from the optimum of its flow relaxation."""

    def __init__(
        self, program: LinearProgram, start: FlowSolution, raise_if_stopped: Callable[[], None]
    ) -> None:
        self._program, self._polytope, self._raise_if_stopped = program, program.polytope, raise_if_stopped
        self._rng = np.random.default_rng(0)
        objective = program.objective
        scales = [abs(objective.costs).max(), *(w * abs(lanes.loads).max() for w, lanes in objective.maxima)]
        self._penalty = _PARAMS.penalty_factor * (float(max(scales)) or 1.0)
        self._counts = self._polytope.count_memberships(start.groups)
        self._dual = DualSolution(-math.inf, start.pricing)

    def generate_progress(self) -> Iterator[Progress]:
        """Yield after each solve. The caller stops iterating when a solution reaches the bound."""
        yield from self._solve_relaxation()
        if not math.isfinite(self._dual.bound):
            return
        yield self._round_relaxation()
        if self._find_fractional_cells().sum() <= _PARAMS.max_fractional_cells:
            yield from map(self._solve_core, _PARAMS.core_sizes)

    def _find_fractional_cells(self) -> Bools:
        return np.asarray(abs(self._counts - np.rint(self._counts)) > _INTEGRALITY_TOLERANCE)

    def _select_cells(self, reduced_costs: Floats, extra_count: int) -> Bools:
        count, (_, item_count, group_count) = self._polytope.copy_count + extra_count, self._polytope.shape
        return select_cheapest_cells(reduced_costs, count, -(-count * item_count // group_count), self._rng)

    def _solve_relaxation(self) -> Iterator[Progress]:
        program, is_required = self._program, self._polytope.is_required
        is_active = self._select_cells(self._dual.pricing.reduced_costs, _PARAMS.initial_extra_cells)
        is_active |= self._counts > 0
        for _ in range(_PARAMS.max_iterations):
            if len(cells := np.flatnonzero(is_active & ~is_required)) > _PARAMS.max_cells:
                return
            outcome, counts, work = self._solve_model(
                cells, is_required.astype(np.float64), is_relaxation=True
            )
            if outcome.row_duals is None or outcome.solution is None:
                return
            dual, self._counts = program.compute_dual_solution(outcome.row_duals), counts
            self._dual = dual if dual.bound > self._dual.bound else self._dual
            uses_slack = program.uses_slack(outcome.solution)
            if uses_slack and self._proves_infeasibility(outcome.row_duals):
                yield Progress(work, math.inf)
                return
            is_integral = not self._find_fractional_cells().any()
            yield Progress(work, dual.bound, self._polytope.list_groups(counts) if is_integral else None)
            margin = _CONVERGENCE_TOLERANCE * (abs(outcome.bound) + abs(program.objective.offset))
            is_new = self._select_cells(dual.pricing.reduced_costs, _PARAMS.added_extra_cells) & ~is_active
            if program.objective.round_bound(self._dual.bound) >= outcome.bound - margin or not is_new.any():
                if not uses_slack:
                    return
                self._penalty *= _PARAMS.penalty_factor
            is_active |= is_new

    def _proves_infeasibility(self, row_duals: Floats) -> bool:
        dual = self._program.compute_dual_solution(row_duals, has_objective=False)
        return dual.bound > _INFEASIBILITY_MARGIN * (
            self._penalty + float(abs(dual.pricing.item_costs).sum())
        )

    def _round_relaxation(self) -> Progress:
        """Round the sizes, and find the flow that agrees most with the relaxation."""
        sizes = np.array(list(map(_apportion_sizes, self._counts.sum(axis=1), self._polytope.min_sizes)))
        regrets = self._dual.pricing.reduced_costs.clip(0, self._penalty) / self._penalty
        solver = FlowSolver(self._raise_if_stopped)
        solution = solver.minimize_cost(
            replace(self._polytope, min_sizes=sizes, max_sizes=sizes), regrets - self._counts
        )
        return Progress(solver.work, groups=solution.groups if solution else None)

    def _solve_core(self, size: int) -> Progress:
        """Fix all other cells as in the relaxation."""
        reduced_costs, rounded = self._dual.pricing.reduced_costs, np.rint(self._counts)
        # The least increase of the bound in a solution that differs from `rounded` in each cell.
        regrets = np.maximum(np.where(rounded > 0, -reduced_costs, reduced_costs), 0)
        is_fractional = self._find_fractional_cells()
        # Ties go to the items and the lanes that have a fractional cell.
        distances = 1.0 * ~is_fractional.any(axis=2, keepdims=True) + ~is_fractional.any(
            axis=1, keepdims=True
        )
        noise = 1e-9 * self._penalty * (distances + self._rng.random(regrets.shape))
        keys = np.where(is_fractional, -1, regrets + noise).ravel()
        count = min(size + int(is_fractional.sum()), len(keys))
        is_free = np.zeros(regrets.shape, np.bool_)
        is_free.ravel()[np.argpartition(keys, count - 1)[:count]] = True
        is_free = (is_free | (rounded > 0) & is_free.any(axis=2, keepdims=True)) & np.isfinite(reduced_costs)
        outcome, counts, work = self._solve_model(np.flatnonzero(is_free), rounded * ~is_free, False)
        bound = min(outcome.bound, self._dual.bound + regrets.min(where=~is_free, initial=math.inf))
        bound -= self._program.objective.compute_tolerance(bound) / 2  # the solver's own rounding
        groups = None if outcome.solution is None else self._polytope.list_groups(counts)
        return Progress(work, bound if math.isfinite(bound) else -math.inf, groups)

    def _solve_model(
        self, cells: Ints, fixed_counts: Floats, is_relaxation: bool
    ) -> tuple[MipOutcome, Floats, float]:
        """Return the outcome, the copies in each cell, and the work."""
        model = self._program.build_model(cells, fixed_counts, self._penalty)
        max_work = _PARAMS.relaxation_work if is_relaxation else _PARAMS.core_work
        outcome, work = solve_within_budget(
            model, max_work, self._raise_if_stopped, is_relaxation=is_relaxation, is_interior_point=True
        )
        if outcome.solution is not None:
            fixed_counts.ravel()[cells] = outcome.solution[: len(cells)]
        return outcome, fixed_counts, work + _PARAMS.work_per_cell * fixed_counts.size


def _apportion_sizes(sizes: Floats, min_sizes: Ints) -> Ints:
    """Round up, and restore the sum by lowering the sizes that lose the least fraction (Adams's method)."""
    rounded = np.ceil(sizes - _INTEGRALITY_TOLERANCE).astype(np.int64)
    for _ in range(rounded.sum() - round(sizes.sum())):
        ratios = np.where(rounded > min_sizes, (rounded - 1) / np.maximum(sizes, _INTEGRALITY_TOLERANCE), -1)
        rounded[ratios.argmax()] -= 1
    return rounded
