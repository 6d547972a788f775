"""Publish groupings as a collection's history, and record which of them each run read."""

from collections.abc import Iterable, Sequence

from sqlite_utils import Database

from genlore_kb.errors import InvalidStateError
from genlore_kb.runs.runs import StoredRun
from genlore_kb.sql import build_collection_filter, get_timestamp, insert_rows, to_json

_IS_CURRENT = "published_at IS NOT NULL AND replaced_by IS NULL"
_MAX_RECENT_GROUPINGS = 1000

# A run, the solutions of its front, their repairs and their manual edits are versions of one grouping.
# At most one is current.
_WITH_VERSIONS = """
    WITH RECURSIVE versions(id) AS (
        SELECT :run
        UNION SELECT parent FROM runs JOIN versions USING (id)
            WHERE action IN ('repair', 'reoptimize', 'score', 'solution')
        UNION SELECT runs.id FROM runs JOIN versions ON parent = versions.id
            WHERE action IN ('repair', 'reoptimize', 'score', 'solution')
    )"""


def check_feasibility(run: StoredRun, verb: str, allow_infeasible: bool) -> None:
    """Raise InvalidStateError if the run violates a constraint, unless `allow_infeasible`."""
    if not (run.feasible or allow_infeasible):
        raise InvalidStateError(
            f"run {run.id} breaks constraints; to {verb} it anyway, add --allow-infeasible "
            "(allow_infeasible=True in Python and the API)"
        )


def publish_grouping(db: Database, run: StoredRun, allow_infeasible: bool = False) -> None:
    row = db.execute("SELECT has_ids FROM groupings WHERE run = ?", [run.id]).fetchone()
    if row is None:
        raise InvalidStateError(f"run {run.id} has no grouping to publish")
    if not row[0]:
        raise InvalidStateError(
            f"run {run.id} knows its items only by row number, which means nothing in a later table; "
            "name an `id` column in the spec and run it again"
        )
    check_feasibility(run, "publish", allow_infeasible)
    replace_others = f"UPDATE groupings SET replaced_by = :run WHERE run IN versions AND {_IS_CURRENT}"
    db.execute(f"{_WITH_VERSIONS} {replace_others}", {"run": run.id})
    sql = "UPDATE groupings SET published_at = coalesce(published_at, ?), replaced_by = NULL WHERE run = ?"
    db.execute(sql, [get_timestamp(), run.id])


def withdraw_grouping(db: Database, run: int) -> None:
    """Make the grouping a draft again, and restore the version that it replaced."""
    [successor] = db.execute("SELECT max(replaced_by) FROM groupings WHERE run = ?", [run]).fetchone()
    db.execute("UPDATE groupings SET replaced_by = ? WHERE replaced_by = ?", [successor, run])
    db.execute("UPDATE groupings SET published_at = NULL, replaced_by = NULL WHERE run = ?", [run])


def is_published(db: Database, run: int) -> bool:
    return bool(db.execute(f"SELECT 1 FROM groupings WHERE run = ? AND {_IS_CURRENT}", [run]).fetchone())


def list_published_groupings(db: Database, collection: str) -> list[int]:
    sql = f"SELECT run FROM groupings WHERE collection = ? AND {_IS_CURRENT} ORDER BY run"
    return [run for (run,) in db.execute(sql, [collection])]


def find_published_with_items(
    db: Database, collections: Sequence[str] | None, items: Sequence[str]
) -> list[int]:
    """Return the current groupings, newest first, that have one of `items` in a sample of their members.

    Only each collection's latest grouping and the newest `_MAX_RECENT_GROUPINGS` overall are searched,
    and the sample is read by primary key, so the cost depends little on the size of the file.
    """
    where, values = build_collection_filter("collection", collections)
    sql = f"""
        WITH visible AS NOT MATERIALIZED (
            SELECT run, collection FROM groupings INDEXED BY published_groupings
            WHERE {where} AND published_at IS NOT NULL)
        SELECT run FROM groupings WHERE run IN (
            SELECT max(run) FROM visible GROUP BY collection
            UNION SELECT run FROM (SELECT run FROM visible ORDER BY run DESC LIMIT {_MAX_RECENT_GROUPINGS})
        ) AND {_IS_CURRENT} AND EXISTS (
            SELECT 1 FROM member_blocks CROSS JOIN json_each(items) member
            WHERE member_blocks.run = groupings.run AND group_number IN (1, 2, 3, 4, 6, 8, 12, 16)
            AND position = 0 AND member.key < 3
            AND lower(member.value) IN (SELECT lower(value) FROM json_each(?)))
        ORDER BY run DESC"""
    return [run for (run,) in db.execute(sql, [*values, to_json(list(items))])]


def list_versions(db: Database, run: int) -> list[int]:
    return [version for (version,) in db.execute(f"{_WITH_VERSIONS} SELECT id FROM versions", {"run": run})]


def find_departed_items(db: Database, run: int) -> frozenset[str]:
    """Return the items that were removed from the groups by this run or by the repairs before it."""
    sql = """
        WITH RECURSIVE lineage(id) AS (SELECT ? UNION SELECT parent FROM runs JOIN lineage USING (id))
        SELECT item FROM moves WHERE run IN lineage AND target = ''"""
    return frozenset(item for (item,) in db.execute(sql, [run]))


def save_run_history(db: Database, run: int, groupings: Iterable[int]) -> None:
    insert_rows(db, "run_history", ("run", "grouping"), ((run, grouping) for grouping in groupings))


def list_run_history(db: Database, run: int) -> list[int]:
    sql = "SELECT grouping FROM run_history WHERE run = ? ORDER BY grouping"
    return [grouping for (grouping,) in db.execute(sql, [run])]
