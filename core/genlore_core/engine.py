"""The core's entry point: a spec and its tables in, a result out.

spec = load_spec(SpecText(text))
parsed = parse_tables(spec, {"students": FileSource("students.csv", data)})
result = solve_problem(compile_problem(spec, parsed), SearchContext(seed=1))
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from genlore_core.errors import DiagnosticCollector
from genlore_core.estimates import estimate_search_bytes, reserve_compilation
from genlore_core.formula.scope import Definitions
from genlore_core.memory import reserve_memory
from genlore_core.objective.bounds import attach_bounds
from genlore_core.objective.tiers import count_tiers, validate_tiers
from genlore_core.pareto.validation import validate_pareto_spec
from genlore_core.problem import Problem, RunInputs, Solver
from genlore_core.registry import load_pareto_factory, load_solver_factory
from genlore_core.results.run import Result
from genlore_core.spec.models import Spec
from genlore_core.start import read_start_table
from genlore_core.tables.loading import transform_tables
from genlore_core.tables.table import Table

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext

SEARCH_PURPOSE = "the search and its result"


@dataclass(frozen=True)
class CompiledProblem:
    problem: Problem[Any]
    solver: Solver

    @property
    def infeasibility_reason(self) -> str:
        """Why the constraints cannot be met, where the encoding can prove it without searching."""
        conflict = getattr(self.solver, "impossible", None)
        return str(conflict.reason) if conflict else ""

    @property
    def seeks_front(self) -> bool:
        """Whether `search.pareto` applies. A revision, or a problem that has no solution, has no front."""
        problem = self.problem
        is_revision = problem.run_inputs.initial_solution is not None
        return bool(problem.spec.search.pareto and not (is_revision or self.infeasibility_reason))

    @property
    def notes(self) -> list[str]:
        table_notes = [note for table in self.problem.tables.values() for note in table.notes]
        return list(dict.fromkeys([*table_notes, *self.problem.definitions.notes]))

    @cached_property
    def search_bytes(self) -> int:
        """The estimated memory of the search and its result."""
        return estimate_search_bytes(self.problem, self.solver)

    def reserve_search(self) -> None:
        reserve_memory(self.search_bytes, SEARCH_PURPOSE)


def compile_problem(
    spec: Spec[Any],
    parsed: Mapping[str, Table],
    run_inputs: RunInputs | None = None,
    diagnostics: DiagnosticCollector | None = None,
) -> CompiledProblem:
    """Validate the spec against its tables, and create its encoding's solver. No kernel runs.

    Args:
        spec: A spec from `load_spec`.
        parsed: Its tables, from `parse_tables`.
        run_inputs: What the run reads from the knowledge base.
        diagnostics: Errors found so far, to be raised together with the new ones.
    """
    diagnostics, run_inputs = diagnostics or DiagnosticCollector(), run_inputs or RunInputs()
    definitions = Definitions(spec.let, diagnostics)
    if spec.search.pareto:
        with diagnostics.collect(spec):
            validate_pareto_spec(spec)
    with diagnostics.collect(spec):
        validate_tiers(spec, count_tiers(spec.fitness))
    with diagnostics.collect(spec):
        reserve_compilation(spec, parsed, definitions)
        problem = Problem(
            spec,
            transform_tables(spec, parsed, definitions),
            definitions,
            run_inputs,
            diagnostics,
            read_start_table(spec, parsed) if run_inputs.initial_solution is None else None,
        )
        solver = load_solver_factory(spec.kind)(problem)
    diagnostics.raise_if_any()
    return CompiledProblem(problem, solver)


def solve_problem(compiled: CompiledProblem, context: "SearchContext", search: bool = True) -> Result[Any]:
    """Search for a solution. With `search=False`, only evaluate `run_inputs.initial_solution`."""
    compiled.reserve_search()
    context.timer.restart()
    with context.timer.track_current_thread():
        if not search:
            result = compiled.solver.score(context)
        elif compiled.seeks_front:
            result = _solve_front(compiled, context)
        else:
            result = compiled.solver.solve(context)
    return replace(attach_bounds(result), notes=[*compiled.notes, *result.notes])


def _solve_front(compiled: CompiledProblem, context: "SearchContext") -> Result[Any]:
    from genlore_core.search.context import pause_search_timer

    spec = compiled.problem.spec
    with pause_search_timer():
        from genlore_core.pareto.solver import solve_front

        create_pareto_problem = load_pareto_factory(spec.kind)
    return solve_front(spec, create_pareto_problem(compiled.solver), context)
