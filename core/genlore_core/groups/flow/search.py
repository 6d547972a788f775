"""The flow and its linear programs as an `ExactSearch`, which runs ahead of the general one."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genlore_core.exact.subsolver import SECOND
from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.flow.cell_forms import CellForm
from genlore_core.groups.flow.cell_model import CellModel, build_cell_model
from genlore_core.groups.flow.column_generation import ColumnGeneration
from genlore_core.groups.flow.conflicts import explain_conflict, minimize_violation
from genlore_core.groups.flow.linear_program import LinearProgram
from genlore_core.groups.flow.polytope import Polytope, select_cheapest_cells
from genlore_core.groups.flow.transportation import FlowSolution, FlowSolver
from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.model.copies import align_pinned_copies
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.results.run import Conflict
from genlore_core.search.interface import ExactSearch, OffspringBatch, Proof
from genlore_core.search.population import WORST_RANK_KEY, Population, RankKey
from genlore_core.search.stopping import SearchState


@dataclass(frozen=True)
class FlowSearchParams:
    """When the linear programs run.

    Attributes:
        min_exact_cells: The general exact search has a dense model for a problem with fewer cells.
        min_listed_cells: If the `CellModel` leaves something out, that search's sparse model is preferred
            unless the terms list this many cells, or items have copies.
        slice_work: A generation starts no further solve after this work.
        neighborhood_extra_cells: With that many listed cells, the general search's neighbourhoods only have
            each item's cheapest cells: this many beyond its memberships.
    """

    min_exact_cells: int = 20_000
    min_listed_cells: int = 100_000
    slice_work: float = 3 * SECOND
    neighborhood_extra_cells: int = 4


_PARAMS = FlowSearchParams()
_CONTRADICTION_FACTOR = 100


class FlowSearch:
    """Solves the flow in generation 0, then any linear programs, and then defers to `general_search`.

    Attributes:
        conflict: Set once the flow has proved the problem infeasible.
    """

    def __init__(self, problem: GroupingExactProblem, general_search: ExactSearch) -> None:
        self._problem, self._general_search = problem, general_search
        self.conflict: Conflict | None = None
        self._objectives: list[CellForm] = []
        self._bounds: list[float] = []
        """A bound on each objective, for the solutions that reach the bounds before it."""
        self._is_infeasible = False
        self._best_key = WORST_RANK_KEY
        self._steps: Iterator[tuple[float, Ints | None]] | None = None
        self._raise_if_stopped: Callable[[], None] = lambda: None

    def initialize_offspring(self, batch: OffspringBatch[Any], start: int, stop: int) -> None:
        """Replace the last offspring of generation 0 by the flow's solution, without evaluating it."""
        if stop == len(batch.offspring) > 1:
            self._raise_if_stopped = batch.raise_if_stopped
            if (groups := self._solve_flows()) is not None:
                batch.offspring.genomes[stop - 1] = self._decode_groups(groups)

    def _solve_flows(self) -> Ints | None:
        """Minimise the violation of the cell constraints, and then each objective among the optima so far."""
        model = build_cell_model(self._problem.evaluator, self._raise_if_stopped)
        solver = FlowSolver(self._raise_if_stopped)
        polytope = model.polytope
        if model.cell_constraints:
            solution, self._is_infeasible = minimize_violation(solver, polytope, model.cell_constraints)
            if solution is None:
                return None
            if self._is_infeasible:
                self.conflict = explain_conflict(self._problem.problem, model, solver)
            polytope = polytope.restrict_to_optima(solution.pricing, solution.potentials)
        model = _absorb_tight_rows(solver, replace(model, polytope=polytope))
        self._objectives, self._bounds = list(model.objectives), [-math.inf] * len(model.objectives)
        if (solution := self._minimize_objectives(solver, model.polytope)) is None:
            return None
        self._start_linear_programs(model, solution)
        return solution.groups

    def _minimize_objectives(self, solver: FlowSolver, polytope: Polytope) -> FlowSolution | None:
        solution, has_bounds = None, True
        for index, objective in enumerate(self._objectives):
            linear_form, bound = objective.replace_maxima_by_means(), 0.0
            if linear_form.costs.any() or (solution is None and objective is self._objectives[-1]):
                if (optimum := solver.minimize_cost(polytope, linear_form.costs)) is None:
                    break
                solution, bound = optimum, optimum.bound
                polytope = polytope.restrict_to_optima(solution.pricing, solution.potentials)
            has_bounds &= objective.is_complete
            if has_bounds:
                self._bounds[index] = linear_form.offset + bound
        return solution

    def _start_linear_programs(self, model: CellModel, solution: FlowSolution) -> None:
        has_long_lists = self._problem.listed_cell_count >= _PARAMS.min_listed_cells
        if has_long_lists:
            count = model.polytope.copy_count + _PARAMS.neighborhood_extra_cells
            reduced_costs = solution.pricing.reduced_costs
            self._problem.core_cells = select_cheapest_cells(
                reduced_costs, count, 1, np.random.default_rng(0)
            )
        is_large = model.polytope.is_required.size >= _PARAMS.min_exact_cells
        has_sparse_model = not has_long_lists and model.polytope.copy_count == 1
        if (
            not (model.is_flow or self._is_infeasible)
            and is_large
            and (model.is_exact or not has_sparse_model)
        ):
            self._steps = self._solve_linear_programs(model)

    def _solve_linear_programs(self, model: CellModel) -> Iterator[tuple[float, Ints | None]]:
        """Yield the work and the solution of each solve. Each proved minimum becomes a row for the next."""
        rows, solver = list(model.total_rows), FlowSolver(lambda: self._raise_if_stopped())
        for index, objective in enumerate(model.objectives):
            if not (objective.costs.any() or objective.maxima or objective is model.objectives[-1]):
                continue
            if not self._has_reached_bound(self._best_key, index):
                start = solver.minimize_cost(model.polytope, objective.replace_maxima_by_means().costs)
                if start is None:
                    return
                program = LinearProgram(model.polytope, objective, model.lane_rows, rows)
                yield from self._solve_program(index, program, start)
            if not self._has_reached_bound(self._best_key, index):
                return
            limit = self._bounds[index] + objective.compute_tolerance(self._bounds[index])
            rows.append(replace(objective, offset=objective.offset - limit))

    def _solve_program(
        self, index: int, program: LinearProgram, start: FlowSolution
    ) -> Iterator[tuple[float, Ints | None]]:
        objective = program.objective
        for work, bound, groups in ColumnGeneration(
            program, start, lambda: self._raise_if_stopped()
        ).generate_progress():
            if bound == math.inf:
                self._is_infeasible = not self._best_key.is_feasible
            elif objective.is_complete and bound > self._bounds[index]:
                self._raise_bound(index, objective.round_bound(bound))
            yield work, groups
            if self._has_reached_bound(self._best_key, index):
                return

    def _raise_bound(self, index: int, bound: float) -> None:
        """The later bounds only cover solutions at the previous bound, so a real increase discards them."""
        if bound > self._bounds[index] + self._objectives[index].compute_tolerance(bound):
            self._bounds[index:] = [bound] + [-math.inf] * (len(self._bounds) - index - 1)

    def _decode_groups(self, groups: Ints) -> Ints:
        """Return a genome. It differs from `groups` only if an optional group is below its minimum size."""
        structure, pins, rng = self._problem.structure, self._problem.problem.pins, np.random.default_rng(0)
        rounds = align_pinned_copies(structure, groups.transpose(0, 2, 1).reshape(len(groups), -1), pins)
        return np.array([complete_assignment(structure, assignment, pins, rng) for assignment in rounds])

    def _compute_excess(self, key: RankKey, index: int) -> float:
        """Return how far an objective of `key` is above its bound, in tolerances."""
        cost, bound = -key[1 + index], self._bounds[index]
        return (cost - bound) / (self._objectives[index].compute_tolerance(cost) or 1e-300)

    def _has_reached_bound(self, key: RankKey, index: int) -> bool:
        return key.is_feasible and all(self._compute_excess(key, level) <= 1 for level in range(index + 1))

    @property
    def proof(self) -> Proof:
        proof, key = self._general_search.proof, self._best_key
        if self._is_infeasible and not key.is_feasible:
            return Proof(is_infeasible=True)
        if not self._bounds or self._is_infeasible:
            return proof
        min_priority_cost, min_cost = self._bounds
        min_priority_cost += self._objectives[0].compute_tolerance(max(min_priority_cost, 0))
        proof = replace(proof, min_priority_cost=max(proof.min_priority_cost, min_priority_cost))
        if -key.negated_priority_cost > min_priority_cost or -min_cost >= proof.max_fitness:
            return proof
        return replace(
            proof, max_fitness=-min_cost, tolerance=self._objectives[1].compute_tolerance(min_cost)
        )

    @property
    def defers_stall(self) -> bool:
        return self._steps is not None or self._general_search.defers_stall

    def schedule_task(self, state: SearchState, is_stalled: bool) -> bool:
        self._best_key = key = state.best
        for index in range(len(self._bounds) * key.is_feasible):
            if (excess := self._compute_excess(key, index)) < -_CONTRADICTION_FACTOR:
                self._bounds, self._steps = [], None
            if abs(excess) > 1:
                break
        return self._general_search.schedule_task(state, is_stalled) or self._steps is not None

    def run_task(
        self,
        incumbent: Population,
        population: Population,
        rng: np.random.Generator,
        raise_if_stopped: Callable[[], None],
    ) -> tuple[RankKey, Array] | None:
        if self._steps is None:
            return self._general_search.run_task(incumbent, population, rng, raise_if_stopped)
        self._raise_if_stopped, total_work, best = raise_if_stopped, 0.0, None
        for work, groups in self._steps:
            if groups is not None:
                key = self._problem.evaluate_genome(genome := self._decode_groups(groups))
                best = (key, genome) if best is None or key > best[0] else best
                self._best_key = max(self._best_key, key)
            if (total_work := total_work + work) >= _PARAMS.slice_work:
                return best
        self._steps = None
        return best


def _absorb_tight_rows(solver: FlowSolver, model: CellModel) -> CellModel:
    """Replace each row that only its own optima satisfy, such as a higher tier, by the face of those."""
    polytope, other_rows = model.polytope, []
    for row in model.total_rows:
        solution = None if row.maxima else solver.minimize_cost(polytope, row.costs)
        slack = -(row.offset + solution.bound) if solution else math.inf
        tolerance = row.compute_tolerance(0.0)
        if solution and -tolerance <= slack <= max(tolerance, row.step / 2):
            polytope = polytope.restrict_to_optima(solution.pricing, solution.potentials, max(slack, 0.0))
        else:
            other_rows.append(row)
    return replace(model, polytope=polytope, total_rows=other_rows)
