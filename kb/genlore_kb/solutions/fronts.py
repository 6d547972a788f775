"""Store and load Pareto fronts.

Each solution is a run of its own, with the action `solution` and the front's run as its parent. So it is
shown, published, repaired and erased like any other result.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlite_utils import Database

from genlore_core.results.run import TermResult
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import results, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.sql import insert_row, update_run

_INHERITED_COLUMNS = """
    collection, name, kind, state, spec, spec_file, overrides, seed, seconds, threads, caller, engine_version,
    created_at, source_manifest"""


class FrontSolution(NamedTuple):
    number: int
    run: StoredRun
    terms: Sequence[TermResult]


def insert_solution_run(db: Database, front: int, number: int) -> StoredRun:
    """Create the run for a front's next solution, with the front's spec, tables and history."""
    sql = f"""
        INSERT INTO runs (action, parent, {_INHERITED_COLUMNS})
        SELECT 'solution', id, {_INHERITED_COLUMNS} FROM runs WHERE id = ?"""
    run = db.execute(sql, [front]).lastrowid or 0
    for table, columns in (("run_datasets", "name, dataset"), ("run_history", "grouping")):
        sql = f"INSERT INTO {table} (run, {columns}) SELECT ?, {columns} FROM {table} WHERE run = ?"
        db.execute(sql, [run, front])
    insert_row(db, "front_solutions", {"run": front, "solution": number, "solution_run": run})
    update_run(db, front, {"front_size": number})
    return runs.get_run(db, run)


def list_solution_runs(db: Database, front: int) -> list[StoredRun]:
    """Return the runs of the front's solutions, in order. Any other run has none."""
    sql = "SELECT solution_run FROM front_solutions WHERE run = ? ORDER BY solution"
    return [runs.get_run(db, run) for (run,) in db.execute(sql, [front]).fetchall()]


def load_front(db: Database, front: int) -> list[FrontSolution]:
    return [
        FrontSolution(number, run, results.load_terms(db, run.id))
        for number, run in enumerate(list_solution_runs(db, front), 1)
    ]


def get_solution_number(db: Database, run: StoredRun) -> int:
    """Return the run's number within its front, or 0 if it is not a front's solution."""
    if run.action != "solution":
        return 0
    [number] = db.execute(
        "SELECT max(solution) FROM front_solutions WHERE solution_run = ?", [run.id]
    ).fetchone()
    return int(number or 0)


def resolve_single_solution(db: Database, run: StoredRun) -> StoredRun:
    """Return the run that holds `run`'s only solution. Raise `InvalidStateError` if it has several."""
    if not run.front_size:
        return run
    solutions = list_solution_runs(db, run.id)
    if len(solutions) > 1:
        raise InvalidStateError(
            f"run {run.id} is a front of {len(solutions):,} solutions, and this needs one of them; choose "
            f"it with --solution N, or give its own run id ({solutions[0].id} to {solutions[-1].id}). "
            f"`genlore show {run.id}` lists them"
        )
    return solutions[0]
