"""The problem that scores an edited version of a stored grouping."""

from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from genlore_core.errors import DiagnosticCollector
from genlore_core.estimates import reserve_compilation
from genlore_core.formula.scope import Definitions
from genlore_core.problem import Problem
from genlore_core.results.groupings import Grouping
from genlore_core.tables.loading import transform_tables
from genlore_core.tables.table_sizes import estimate_table_bytes
from genlore_kb.admin import erasure
from genlore_kb.runs import datasets
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import history
from genlore_server.encodings.groupings.handler import HANDLER
from genlore_server.runs.requests.inputs import load_stored_spec
from genlore_server.runs.task import load_run_spec
from genlore_server.transport.request_context import RequestContext

_BYTES_PER_ROW = 1000
"""The indexes of ids and names that a table builds on demand."""
_BYTES_PER_HISTORY_MEMBER = 300


def load_scoring_problem(call: RequestContext, run: StoredRun, grouping: Grouping) -> Problem[Any]:
    """Return `run`'s problem with `grouping` as the solution to score, as `Score` would build it.

    The transformed tables are cached, because joins and name matching take most of an evaluation's time.
    """
    cache = call.state.memory.problem_cache
    generation = cache.generation
    with call.kb.read_transaction() as db:
        # Another process may erase a person, or delete a grouping of the history.
        erasure_time = erasure.get_last_erasure_time(db, run.collection)
        key = run.id, run.created_at, erasure_time, *history.list_run_history(db, run.id)
        if (problem := cache.get_value(run.collection, key)) is None:
            problem = _load_problem(db, call.get_authorized_run(db, str(run.id)))
            cache.add_value(run.collection, key, problem, _estimate_bytes(problem), generation)
    diagnostics = DiagnosticCollector()
    run_inputs = replace(problem.run_inputs, initial_solution=grouping, is_stored_run=True)
    return Problem(
        problem.spec, problem.tables, Definitions(problem.spec.let, diagnostics), run_inputs, diagnostics
    )


def _load_problem(db: Database, run: StoredRun) -> Problem[Any]:
    spec = load_run_spec(load_stored_spec(db, run), run.seconds)
    parsed, diagnostics = datasets.load_run_datasets(db, run.id), DiagnosticCollector()
    definitions = Definitions(spec.let, diagnostics)
    reserve_compilation(spec, parsed, definitions)
    tables = transform_tables(spec, parsed, definitions)
    diagnostics.raise_if_any()
    return Problem(spec, tables, Definitions({}, diagnostics), HANDLER.load_revision_inputs(db, spec, run))


def _estimate_bytes(problem: Problem[Any]) -> int:
    groups = [group for grouping in problem.run_inputs.history.values() for group in grouping.groups]
    return _BYTES_PER_HISTORY_MEMBER * sum(len(group.members) for group in groups) + sum(
        estimate_table_bytes(table) + _BYTES_PER_ROW * len(table) for table in problem.tables.values()
    )
