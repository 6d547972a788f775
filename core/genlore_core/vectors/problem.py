"""A vector spec, validated against its tables and compiled for evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from genlore_core.formula.expr import Expr, constant
from genlore_core.kernels.arrays import Floats
from genlore_core.objective.terms import CompiledTerm
from genlore_core.objective.tiers import count_tiers
from genlore_core.problem import Problem
from genlore_core.search.genetic_algorithm import check_population_memory
from genlore_core.spec.search import DualPopulation, Memetic
from genlore_core.spec.vectors import Simple, VectorsEncoding
from genlore_core.vectors.evaluation.plan import EvaluationPlan
from genlore_core.vectors.evaluation.scope import VectorScope
from genlore_core.vectors.mixed.scope import MixedScope
from genlore_core.vectors.mixed.variables import compute_position_bounds
from genlore_core.vectors.objective import Objective, build_scalar_constraint, compile_objective
from genlore_core.vectors.search_space import SearchSpace, build_search_space, infer_length
from genlore_core.vectors.simple_ga.algorithm import validate_simple_ga
from genlore_core.vectors.solution_table import read_start


@dataclass(frozen=True)
class VectorProblem:
    scope: VectorScope
    space: SearchSpace
    objective: Objective
    search_plan: EvaluationPlan
    """Its outputs are the fitness and the violation."""
    report_plan: EvaluationPlan
    """Its outputs are each fitness term's value, then each constraint's violated count and violation."""
    start: Floats | None = None
    """The genome of `search.start`."""

    def build_subproblem(
        self, fitness_terms: Sequence[CompiledTerm[Expr]], conditions: Sequence[Expr]
    ) -> "VectorProblem":
        """Return the problem to search for other `fitness_terms`, under further scalar `conditions`."""
        constraints = [CompiledTerm(fitness_terms[0].term, build_scalar_constraint(c)) for c in conditions]
        objective = replace(
            self.objective,
            fitness_terms=fitness_terms,
            constraints=[*self.objective.constraints, *constraints],
        )
        return replace(self, objective=objective, search_plan=_build_search_plan(self.scope, objective))


def select_violation(scope: VectorScope, objective: Objective) -> Expr:
    """The constraints of a design differ in their units by many orders of magnitude."""
    return objective.relative_violation if isinstance(scope, MixedScope) else objective.violation


def _build_search_plan(scope: VectorScope, objective: Objective) -> EvaluationPlan:
    return EvaluationPlan(scope.source, [objective.fitness, select_violation(scope, objective)])


def compile_vector_problem(problem: Problem[VectorsEncoding]) -> VectorProblem:
    search = problem.spec.search
    is_mixed = problem.spec.encoding.type == "mixed"
    scope = MixedScope(problem) if is_mixed else VectorScope(problem, infer_length(problem))
    objective = compile_objective(scope)
    if search.pareto and objective.is_noisy:
        problem.diagnostics.add(
            "search.pareto compares exact values, and a term reads noise(); remove one of them",
            search.get_key_location("pareto"),
        )
    if objective.is_noisy and count_tiers(problem.spec.fitness) > 1:
        problem.diagnostics.add(
            "`priority` compares exact values, and a term reads noise(); remove one of them",
            next(term for term in problem.spec.fitness if term.priority).get_key_location("priority"),
        )
    if isinstance(search, Simple):
        with problem.diagnostics.collect():
            validate_simple_ga(search, scope.type)
    if isinstance(scope, MixedScope):
        space = SearchSpace(*compute_position_bounds(scope.variables), scope.type == "integer", False)
    else:
        space = build_search_space(problem.spec.encoding, scope)
    if isinstance(search, DualPopulation):
        check_population_memory(2 * search.population, space.genome_dtype, search)
    elif isinstance(search, Simple | Memetic) and search.population:
        check_population_memory(search.population, space.genome_dtype, search)

    report_outputs = [term.value for term in objective.fitness_terms]
    for constraint in objective.constraints:
        report_outputs += [constraint.value.violated_count, constraint.value.violation]
    return VectorProblem(
        scope,
        space,
        objective,
        search_plan=_build_search_plan(scope, objective),
        report_plan=EvaluationPlan(scope.source, report_outputs or [constant(0)]),
        start=read_start(scope, space),
    )
