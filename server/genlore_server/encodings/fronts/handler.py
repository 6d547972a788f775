"""The result handler for a run with `search.pareto`. The handler of its kind stores each solution."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from sqlite_utils import Database

from genlore_api.v1 import runs_pb2
from genlore_core.results.fronts import Front
from genlore_core.results.run import Result
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts, history
from genlore_kb.staging.stages import keep_write_lock
from genlore_server.encodings.base import ResultHandler, get_result_handler
from genlore_server.encodings.fronts.objectives import list_objective_columns
from genlore_server.encodings.result_table import ResultTable
from genlore_server.runs.completion import save_run_result
from genlore_server.runs.messages import build_term_message


class FrontHandler(ResultHandler):
    def save_solution(self, db: Database, run: StoredRun, result: Result[Front]) -> None:
        with keep_write_lock(db):  # each solution is a run, which is visible at once
            for number, member in enumerate(result.solution.members, 1):
                save_run_result(db, fronts.insert_solution_run(db, run.id, number), member)

    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        solutions = fronts.load_front(db, run.id)
        columns = list_objective_columns(solutions)
        message.front_units.extend(column.unit for column in columns)
        for index, solution in enumerate(solutions):
            message.front.add(
                solution=solution.number,
                run=str(solution.run.id),
                score=solution.run.score,
                values=[column.values[index] for column in columns],
                terms=[build_term_message(replace(term, items=(), details=())) for term in solution.terms],
                published=history.is_published(db, solution.run.id),
            )

    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[Any]) -> bool:
        stored, handler = fronts.list_solution_runs(db, run.id), get_result_handler(run.kind)
        members = result.solution.members if isinstance(result.solution, Front) else ()
        return len(members) == len(stored) and all(
            member.score == solution.score and handler.matches_stored_solution(db, solution, member)
            for solution, member in zip(stored, members, strict=True)
        )

    def load_solution(self, db: Database, run: StoredRun) -> Any:
        return get_result_handler(run.kind).load_solution(db, fronts.resolve_single_solution(db, run))

    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        """Return all solutions as one table."""
        solutions = fronts.list_solution_runs(db, run.id)
        tables = get_result_handler(run.kind).build_solution_tables(db, solutions)
        first = next(tables)
        batches = (
            [[number] * len(batch[0]), *batch]
            for number, table in enumerate(chain([first], tables), 1)
            for batch in table.batches
        )
        return replace(
            first,
            header=["solution", *first.header],
            types=["int64", *first.types],
            batches=batches,
            row_count=first.row_count * len(solutions),
        )

    def build_roster_table(
        self, db: Database, run: StoredRun, format: str, options: Mapping[str, str]
    ) -> ResultTable:
        solution = fronts.resolve_single_solution(db, run)
        return get_result_handler(run.kind).build_roster_table(db, solution, format, options)


HANDLER = FrontHandler()
