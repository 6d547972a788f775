"""A weighted sum of tour lengths is the length of one tour over the weighted sum of their distances."""

from typing import Any

import numpy as np

from genlore_core.formula.expr import Expr, constant, list_inputs, substitute_inputs
from genlore_core.kernels.arrays import Floats
from genlore_core.kernels.jit import kernel
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.vectors.evaluation.operations import ArrayOperation, find_minimized_operation
from genlore_core.vectors.problem import VectorProblem
from genlore_core.vectors.tsp.algorithm import MIN_CITY_COUNT, build_eax_algorithm
from genlore_core.vectors.tsp.distance import Cities, Metric, compute_distance

_MAX_CITY_COUNT = 2000
"""The merged distances are an explicit matrix, which is filled without a check for cancellation."""


@kernel
def _add_distances(cities: Cities, factor: float, matrix: Floats) -> None:
    for a in range(cities.size):
        for b in range(cities.size):
            matrix[a, b] += factor * compute_distance(cities, a, b) if a != b else 0.0


def can_merge_tours(problem: VectorProblem) -> bool:
    """Return whether there is no constraint, and each weighted term minimises one `tour(...)`."""
    scope, objective = problem.scope, problem.objective
    return (
        MIN_CITY_COUNT <= scope.n <= _MAX_CITY_COUNT
        and not objective.constraints
        and all(
            find_minimized_operation(term.value * term.coefficient) in scope.tours
            for term in objective.fitness_terms
            if term.coefficient
        )
    )


def build_weighted_tour_algorithm(problem: VectorProblem) -> GeneticAlgorithmConfig[Any]:
    """Return edge assembly for a problem that satisfies `can_merge_tours`."""
    n, fitness = problem.scope.n, problem.objective.fitness
    matrix = np.zeros((n, n))
    for tour in {array_slice.operation: None for array_slice in list_inputs(fitness)}:
        slope = _evaluate_lengths(fitness, None) - _evaluate_lengths(fitness, tour)
        _add_distances(Cities(tour.metric, n, tour.table), slope, matrix)
    cities = Cities(Metric.EXPLICIT.value, n, matrix.ravel())
    return build_eax_algorithm(None, problem.space, problem.search_plan, cities)


def _evaluate_lengths(fitness: Expr, tour: ArrayOperation | None) -> float:
    """Return the fitness if `tour` has length 1, and every other tour has length 0."""
    [value] = substitute_inputs([fitness], lambda array_slice: constant(float(array_slice.operation is tour)))
    return float(value.value)
