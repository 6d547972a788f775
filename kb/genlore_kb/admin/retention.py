"""Find the drafts and datasets that retention may delete, and delete them.

A draft is a finished, unpublished run of groups or clusters, together with the solutions of its front.
A run only refers to older drafts, so one pass from the newest to the oldest finds all that nothing needs.
"""

from collections.abc import Collection

from sqlite_utils import Database

from genlore_kb.admin import deletion
from genlore_kb.sql import to_json

_SELECTED_RUNS = "(SELECT value FROM json_each(:runs))"
_IS_OLD_DRAFT = """
    runs.kind IN ('groups', 'clusters') AND runs.state IN ('succeeded', 'infeasible', 'cancelled', 'failed')
    AND runs.finished_at < :cutoff AND runs.id NOT IN (SELECT run FROM staged_writes)
    AND NOT EXISTS (SELECT 1 FROM groupings WHERE run = runs.id AND published_at IS NOT NULL)
    AND NOT EXISTS (SELECT 1 FROM runs parent WHERE parent.id = runs.parent AND parent.kind = 'experiments')
    AND NOT EXISTS (SELECT 1 FROM experiment_trials WHERE run = runs.id)"""


class UsageIndex:
    """When each run and dataset of a collection was last named by a successful call since `start_time`."""

    def __init__(self, collection: str, start_time: str) -> None:
        self._parameters = {"collection": collection, "start_time": start_time}
        self._last_record_id = 0
        self._last_use_times: dict[int | str, str] = {}

    def is_used_since(self, db: Database, ids: Collection[int | str], cutoff: str) -> bool:
        """Return whether one of the run or dataset `ids` was used at `cutoff` or later."""
        self._read_new_records(db)
        return any(self._last_use_times.get(id, "") >= cutoff for id in ids)

    def _read_new_records(self, db: Database) -> None:
        # The first read is a range of the collection's index, and later ones are a range of ids.
        source = "audit_log NOT INDEXED" if self._last_record_id else "audit_log"
        for column in ("runs", "datasets"):
            sql = f"""
                SELECT value, max(created_at) FROM {source}, json_each({column})
                WHERE audit_log.id > :id AND collection = :collection AND created_at >= :start_time
                AND outcome = 'OK' GROUP BY value"""
            for id, used_at in db.execute(sql, self._parameters | {"id": self._last_record_id}):
                self._last_use_times[id] = max(used_at, self._last_use_times.get(id, ""))
        [self._last_record_id] = db.execute("SELECT coalesce(max(id), 0) FROM audit_log").fetchone()


def list_old_drafts(db: Database, collection: str, cutoff: str) -> list[int]:
    """Return the drafts that finished before `cutoff`, newest first."""
    sql = f"""
        SELECT id FROM runs WHERE collection = :collection AND action != 'solution' AND {_IS_OLD_DRAFT}
        ORDER BY id DESC"""
    return [run for (run,) in db.execute(sql, {"collection": collection, "cutoff": cutoff})]


def list_unneeded_runs(db: Database, draft: int, cutoff: str, expired_runs: Collection[int]) -> list[int]:
    """Return the draft and its solutions if all are old drafts that only `expired_runs` need, else none."""
    solutions = db.execute("SELECT solution_run FROM front_solutions WHERE run = ?", [draft])
    run_ids = [draft, *(run for (run,) in solutions)]
    parameters = {"runs": to_json(run_ids), "cutoff": cutoff}
    sql = f"SELECT count(*) FROM runs WHERE id IN {_SELECTED_RUNS} AND {_IS_OLD_DRAFT}"
    if db.execute(sql, parameters).fetchone()[0] < len(run_ids):
        return []
    sql = f"""
        SELECT id FROM runs WHERE parent IN {_SELECTED_RUNS} AND id NOT IN {_SELECTED_RUNS}
        UNION ALL SELECT run FROM run_history WHERE grouping IN {_SELECTED_RUNS}"""
    return run_ids if all(run in expired_runs for (run,) in db.execute(sql, parameters).fetchall()) else []


def delete_draft(db: Database, run_ids: list[int]) -> None:
    """Delete the runs and their spec, if it is unused. Their datasets stay: one may be a new upload too."""
    sql = f"DELETE FROM runs WHERE id IN {_SELECTED_RUNS} RETURNING spec"
    specs = {spec for (spec,) in db.execute(sql, {"runs": to_json(run_ids)}).fetchall()}
    deletion.delete_unused_inputs(db, list(specs), [])


def find_unneeded_dataset(
    db: Database, collection: str, dataset_id: str, cutoff: str, expired_runs: Collection[int]
) -> int | None:
    """Return the dataset's row id if it was stored before `cutoff`, and only `expired_runs` read it."""
    sql = "SELECT id FROM datasets WHERE collection = ? AND hash = ? AND created_at < ?"
    if (row := db.execute(sql, [collection, dataset_id, cutoff]).fetchone()) is None:
        return None
    readers = db.execute("SELECT run FROM run_datasets WHERE dataset = ?", row).fetchall()
    return int(row[0]) if all(run in expired_runs for (run,) in readers) else None
