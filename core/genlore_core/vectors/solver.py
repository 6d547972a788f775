"""Chooses the algorithm for a vector problem, and runs it. See `VectorSolver.choose_algorithm`."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from genlore_core.errors import InputError
from genlore_core.exact.scheduler import ExactScheduler
from genlore_core.objective.tiers import count_tiers
from genlore_core.problem import Problem
from genlore_core.results.run import Result, StopReason
from genlore_core.results.vectors import Vector
from genlore_core.search.context import SearchContext, pause_search_timer
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.search.warm_start import insert_start
from genlore_core.spec.search import DualPopulation, Memetic
from genlore_core.spec.vectors import Simple, VectorsEncoding
from genlore_core.start import note_infeasible_start
from genlore_core.tables.table import Table
from genlore_core.tiers.search import run_tiered_search
from genlore_core.vectors.annealing.algorithm import build_annealing_algorithm
from genlore_core.vectors.continuous.augmented_lagrangian import make_constrained_local_search
from genlore_core.vectors.continuous.lbfgs import LocalSearch, run_lbfgs
from genlore_core.vectors.continuous.shade import build_shade_algorithm
from genlore_core.vectors.evaluation.delta_evaluation import estimate_move_cost
from genlore_core.vectors.evaluation.operations import find_minimized_operation
from genlore_core.vectors.exact.conflict import find_conflict
from genlore_core.vectors.exact.enumeration import (
    MAX_IMMEDIATE_COUNT,
    EnumerableProblem,
    build_sampling_algorithm,
)
from genlore_core.vectors.exact.scheduler import VectorScheduler
from genlore_core.vectors.mixed.scope import MixedScope
from genlore_core.vectors.mixed.variables import encode_values
from genlore_core.vectors.problem import VectorProblem, compile_vector_problem
from genlore_core.vectors.result_builder import build_vector_result
from genlore_core.vectors.sat.probsat import build_probsat_algorithm
from genlore_core.vectors.simple_ga.algorithm import build_dual_population_ga, build_simple_ga
from genlore_core.vectors.solution_table import read_whole_vector
from genlore_core.vectors.tiers import TieredVectors
from genlore_core.vectors.trivial_bound import find_trivial_bound
from genlore_core.vectors.tsp.algorithm import build_eax_algorithm, can_use_eax
from genlore_core.vectors.tsp.distance import Cities

_MIN_SHADE_WORK_UNITS = 2000
"""A generation's overhead for each of its vectors."""


class Algorithm(NamedTuple):
    config: GeneticAlgorithmConfig[Any]
    exact_problem: EnumerableProblem | None = None
    """The problem of `config.exact_search`."""


def create_solver(problem: Problem[VectorsEncoding]) -> "VectorSolver":
    return build_solver(compile_vector_problem(problem))


def build_solver(problem: VectorProblem) -> "VectorSolver":
    return VectorSolver(problem, _choose_local_search(problem))


@dataclass(frozen=True)
class VectorSolver:
    problem: VectorProblem
    local_search: LocalSearch | None
    """SHADE's local search. It is built with the solver because its plan may exceed the memory limit."""

    def choose_algorithm(self) -> Algorithm:
        """Return the algorithm that the spec names or, for `memetic`, the one that suits the problem."""
        scope, space, plan = self.problem.scope, self.problem.space, self.problem.search_plan
        search = scope.problem.spec.search
        if isinstance(search, Simple):
            return Algorithm(build_simple_ga(search, scope.type, space, plan))
        if isinstance(search, DualPopulation):
            return Algorithm(build_dual_population_ga(search, scope.type, space, plan))

        assert isinstance(search, Memetic)
        if scope.type == "real":
            shade = build_shade_algorithm(search.population, space, plan, self.local_search)
            has_exact_side = isinstance(scope, MixedScope) and not self.problem.objective.is_noisy
            return _add_mixed_integer_program(shade, self.problem) if has_exact_side else Algorithm(shade)
        if self.problem.objective.is_noisy:
            return Algorithm(build_annealing_algorithm(search.population, space, plan))
        if config := _choose_dedicated_algorithm(search.population, self.problem):
            return _add_enumeration(config, self.problem)
        if EnumerableProblem(self.problem).count_solutions() <= MAX_IMMEDIATE_COUNT:
            return _add_enumeration(build_sampling_algorithm(self.problem), self.problem)
        return _choose_structured_algorithm(search.population, self.problem)

    def build_algorithm(self) -> Algorithm:
        """Return `choose_algorithm`'s, with the problem's trivial bound and its start."""
        config, exact_problem = self.choose_algorithm()
        config = replace(config, fitness_upper_bound=_find_fitness_upper_bound(self.problem))
        return Algorithm(insert_start(config, self.problem.start), exact_problem)

    def solve(self, context: SearchContext) -> Result[Vector]:
        problem, spec = self.problem, self.problem.scope.problem.spec
        exact_problem = None
        if count_tiers(spec.fitness) > 1:
            tiered = TieredVectors(problem, lambda stage: build_solver(stage).build_algorithm().config)
            [best], _, record = run_tiered_search([tiered], spec.search, context, spec.lower_is_better)
        else:
            config, exact_problem = self.build_algorithm()
            best, _, record = run_genetic_algorithm(config, spec.search, context, spec.lower_is_better)
        result = build_vector_result(problem, best)
        if problem.start is not None:
            result = note_infeasible_start(result, build_vector_result(problem, problem.start))
        if record.stop_reason == StopReason.IMPOSSIBLE and (
            exact_problem := exact_problem or self.choose_algorithm().exact_problem
        ):
            result = replace(result, conflict=find_conflict(exact_problem, context.raise_if_stopped))
        curve = [point for point in record.convergence if math.isfinite(point.score)]
        return replace(result, search=replace(record, convergence=curve))

    def score(self, context: SearchContext) -> Result[Vector]:
        """Evaluate a stored `Vector`, or a table in the shape that `--out` writes."""
        solution = self.problem.scope.problem.run_inputs.initial_solution
        if isinstance(solution, Table):
            x = read_whole_vector(solution, self.problem.scope, self.problem.space)
            return build_vector_result(self.problem, x)
        if isinstance(solution, Vector):
            x = np.array(solution.values, np.float64)
            if isinstance(scope := self.problem.scope, MixedScope):
                x = encode_values(
                    scope.variables, {name: str(value) for name, value in solution.variables.items()}
                )
            if self.problem.space.is_valid_vector(x):
                return build_vector_result(self.problem, x)
        raise InputError("the solution is not a vector that the spec's `encoding` allows")


def _choose_dedicated_algorithm(
    population_size: int | None, problem: VectorProblem
) -> GeneticAlgorithmConfig[Any] | None:
    """Return probSAT or EAX if `unsatisfied(...)` or `tour(...)` is the whole objective."""
    scope, objective = problem.scope, problem.objective
    cost = None if objective.constraints else find_minimized_operation(objective.fitness)
    if cost in scope.clauses:
        return build_probsat_algorithm(
            population_size, problem.space, problem.search_plan, scope.clauses[cost]
        )
    if cost in scope.tours and can_use_eax(cities := Cities(cost.metric, scope.n, cost.table)):
        return build_eax_algorithm(population_size, problem.space, problem.search_plan, cities)
    return None


def _choose_structured_algorithm(population_size: int | None, problem: VectorProblem) -> Algorithm:
    """Return the local searches for the problem's structure or, if it has too little, plain annealing."""
    with pause_search_timer():  # deferred: they import scipy.sparse, which is slow
        from genlore_core.vectors.exact.problem import VectorExactProblem
        from genlore_core.vectors.local_search.algorithm import build_local_search_algorithm
        from genlore_core.vectors.structure.analysis import analyze_structure

    structure = analyze_structure(problem)
    exact_problem = VectorExactProblem(problem, structure) if structure else EnumerableProblem(problem)
    if structure and (structure.has_interactions or not structure.has_remainder):
        return Algorithm(
            build_local_search_algorithm(population_size, problem, structure, exact_problem), exact_problem
        )
    config = build_annealing_algorithm(population_size, problem.space, problem.search_plan)
    move_cost = estimate_move_cost(problem.search_plan)
    scheduler = VectorScheduler(exact_problem, lambda state: state.evaluations * move_cost)
    return Algorithm(replace(config, exact_search=scheduler), exact_problem)


def _add_mixed_integer_program(config: GeneticAlgorithmConfig[Any], problem: VectorProblem) -> Algorithm:
    with pause_search_timer():
        from genlore_core.vectors.mixed.exact import MixedExactProblem

    exact_problem = MixedExactProblem(problem)
    work_units = max(problem.search_plan.work_units, _MIN_SHADE_WORK_UNITS)
    scheduler = VectorScheduler(
        exact_problem, lambda state: state.evaluations * work_units, needs_heuristics=True
    )
    return Algorithm(replace(config, exact_search=scheduler), exact_problem)


def _add_enumeration(config: GeneticAlgorithmConfig[Any], problem: VectorProblem) -> Algorithm:
    exact_problem = EnumerableProblem(problem)
    if math.isinf(exact_problem.count_solutions()):
        return Algorithm(config)
    return Algorithm(replace(config, exact_search=ExactScheduler(exact_problem)), exact_problem)


def _choose_local_search(problem: VectorProblem) -> LocalSearch | None:
    """Return a gradient-based local search if SHADE will run and the fitness has no noise."""
    scope, objective = problem.scope, problem.objective
    if scope.type != "real" or not isinstance(scope.problem.spec.search, Memetic) or objective.is_noisy:
        return None
    if not objective.constraints:
        return partial(run_lbfgs, problem.search_plan)
    return make_constrained_local_search(
        scope.source, objective.fitness, objective.conditions, scope.equality_residuals
    )


def _find_fitness_upper_bound(problem: VectorProblem) -> float:
    """Return a fitness that no vector exceeds, or infinity. SHADE approaches a bound without reaching it."""
    fitness = problem.objective.fitness
    if fitness.is_constant:
        return float(fitness.value)
    return find_trivial_bound(fitness) if problem.space.is_integer else math.inf
