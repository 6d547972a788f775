"""Evaluates one vector term by term, and reports it as a `Result`."""

import numpy as np

from genlore_core.kernels.arrays import Floats
from genlore_core.objective.result_builder import ResultBuilder
from genlore_core.results.run import Result
from genlore_core.results.vectors import Vector
from genlore_core.vectors.evaluation.evaluator import compute_outputs
from genlore_core.vectors.mixed.scope import MixedScope
from genlore_core.vectors.mixed.variables import decode_vector
from genlore_core.vectors.problem import VectorProblem
from genlore_core.vectors.tsp.instance import read_plot_coordinates

_UNDEFINED_DETAIL = (
    "The formula has no value for the best vector: check for a division by zero, a root or logarithm "
    "of a negative number, an overflow, an index out of range, or keys that no row has."
)
_NOISE_NOTE = "The search evaluated noise(); the score and the terms are reported without it."


def build_vector_result(problem: VectorProblem, x: Floats) -> Result[Vector]:
    objective = problem.objective
    outputs = iter(compute_outputs(problem.report_plan, x[None])[0].tolist())
    builder = ResultBuilder(objective.lower_is_better)
    for term in objective.fitness_terms:
        missing_count = max(map(len, problem.scope.list_skipped_rows(term.value)), default=0)
        builder.add_formula(term.term, next(outputs), term.coefficient, _UNDEFINED_DETAIL, missing_count)
    for constraint in objective.constraints:
        violated_count, violation = next(outputs), next(outputs)
        detail = _format_violation(violated_count, constraint.value.element_count, violation)
        builder.add_constraint(constraint.term, not violated_count, detail=detail)
    return builder.build_result(
        _build_solution(problem, x), notes=[_NOISE_NOTE] if objective.is_noisy else []
    )


def _format_violation(violated_count: float, element_count: int | None, violation: float) -> str:
    if not violated_count:
        return ""
    if element_count:
        return f"It fails for {violated_count:,.0f} of {element_count:,} elements, by {violation:.6g} in all."
    return f"It fails, by {violation:.6g}."


def _build_solution(problem: VectorProblem, x: Floats) -> Vector:
    """Attach each position's id and, for a tour, its coordinates, where the table has them."""
    scope = problem.scope
    if isinstance(scope, MixedScope):
        return decode_vector(scope.variables, x)
    rows = x.astype(np.int64) - 1 if problem.space.is_permutation else np.arange(len(x))
    table, row_ids = scope.get_position_table(), scope.list_ids()
    ids = [row_ids[row] for row in rows.tolist()] if row_ids else []
    coordinates = read_plot_coordinates(table) if table and scope.tours else None
    points = [] if coordinates is None else [(a, b) for a, b in coordinates[rows].tolist()]
    values = (x + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0
    return Vector(scope.type, values, ids, points)
