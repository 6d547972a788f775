"""Delete runs and collections, and mark the runs that can then no longer be replayed."""

from collections.abc import Iterable

from sqlite_utils import Database

from genlore_core.errors import format_list
from genlore_kb.admin import audit_log
from genlore_kb.errors import InvalidStateError, NotFoundError
from genlore_kb.runs import runs
from genlore_kb.solutions import history
from genlore_kb.sql import to_json

_SELECTED_RUNS = "(SELECT value FROM json_each(:runs))"


def find_dependent_runs(db: Database, run_ids: Iterable[int]) -> set[int]:
    """Return the runs that read one of `run_ids`, as history or as the grouping to start from."""
    sql = f"""
        SELECT run FROM run_history WHERE grouping IN {_SELECTED_RUNS}
        UNION SELECT id FROM runs WHERE parent IN {_SELECTED_RUNS} AND action IN ('repair', 'reoptimize')"""
    return {run for (run,) in db.execute(sql, {"runs": to_json(list(run_ids))})}


def mark_unreplayable(db: Database, run_ids: Iterable[int], reason: str) -> None:
    sql = f"UPDATE runs SET unreplayable = :why WHERE id IN {_SELECTED_RUNS} AND unreplayable = ''"
    db.execute(sql, {"runs": to_json(list(run_ids)), "why": reason})


def delete_runs(db: Database, run_ids: list[int]) -> list[int]:
    """Delete the runs, with the specs and datasets that only they used. Return their dependent runs."""
    parameters = {"runs": to_json(run_ids)}
    dependents = sorted(find_dependent_runs(db, run_ids) - set(run_ids))
    _raise_if_unfinished([run for run in (*run_ids, *dependents) if not runs.get_run(db, run).has_ended])
    mark_unreplayable(db, dependents, "a run that it read has been deleted")
    specs = db.execute(f"SELECT DISTINCT spec FROM runs WHERE id IN {_SELECTED_RUNS}", parameters).fetchall()
    datasets = db.execute(
        f"SELECT DISTINCT dataset FROM run_datasets WHERE run IN {_SELECTED_RUNS}", parameters
    ).fetchall()
    for run in run_ids:
        history.withdraw_grouping(db, run)
    db.execute(f"DELETE FROM runs WHERE id IN {_SELECTED_RUNS}", parameters)
    delete_unused_inputs(db, [spec for (spec,) in specs], [dataset for (dataset,) in datasets])
    return dependents


def delete_unused_inputs(db: Database, specs: list[int], datasets: list[int]) -> None:
    """Delete those of `specs` and `datasets` that no run refers to."""
    for table, referencing_table, column, ids in (
        ("specs", "runs", "spec", specs),
        ("datasets", "run_datasets", "dataset", datasets),
    ):
        sql = f"""
            DELETE FROM {table} WHERE id = :id
            AND NOT EXISTS (SELECT 1 FROM {referencing_table} WHERE {column} = :id)"""
        db.conn.executemany(sql, ({"id": id} for id in ids))


def delete_collection(db: Database, collection: str) -> int:
    """Delete the collection with all its contents, and return the number of runs deleted."""
    require_no_active_runs(db, collection)
    audit_log.redact_collection(db, collection)
    run_count = db.execute("DELETE FROM runs WHERE collection = ?", [collection]).rowcount
    db.execute("DELETE FROM collections WHERE name = ?", [collection])
    return run_count


def require_collection(db: Database, collection: str) -> None:
    if not db.execute("SELECT 1 FROM collections WHERE name = ?", [collection]).fetchone():
        raise NotFoundError(f'no collection "{collection[:200]}"')


def require_no_active_runs(db: Database, collection: str) -> None:
    """Raise if a run is unfinished: it holds its tables in memory, and would store data from them later."""
    require_collection(db, collection)
    _raise_if_unfinished(runs.list_unfinished_runs(db, collection))


def _raise_if_unfinished(unfinished: list[int]) -> None:
    if unfinished:
        raise InvalidStateError(
            f"wait for these runs to end, or cancel them, and then try again: {format_list(unfinished)}"
        )
