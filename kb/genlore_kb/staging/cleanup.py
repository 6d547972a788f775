"""Delete the rows of a staged write that failed, and the rows that a committed one has replaced."""

from sqlite_utils import Database

from genlore_kb.admin import deletion
from genlore_kb.rules.column_store import IS_HIDDEN_CHUNK
from genlore_kb.runs.datasets import IS_STAGED_DATASET
from genlore_kb.staging.stages import STAGE_ROW_COUNT, stage_result, yield_write_lock

_RESULT_KEYS = {
    "rule_evidence": "run, position",
    "groups": "run, number",
    "vector_values": "run, position",
}
_RESTORE_RULES = f"""
    UPDATE rules SET (verdict, because, run, position) = (u.verdict, u.because, u.run, u.position)
    FROM (
        SELECT * FROM rule_undo_log WHERE staged_run = ? AND rule > ? ORDER BY rule LIMIT {STAGE_ROW_COUNT}
    ) u WHERE id = u.rule RETURNING id"""
_DETACH_EARLIER_DATASETS = """
    DELETE FROM run_datasets WHERE run = ?1
    AND (SELECT created_at FROM datasets WHERE id = dataset) < (SELECT created_at FROM runs WHERE id = ?1)"""
_STAGED_DATASETS = f"SELECT id FROM datasets WHERE collection = ?1 AND {IS_STAGED_DATASET}"
_IS_UNPACKED = "NOT EXISTS (SELECT 1 FROM packed_rule_sets WHERE collection = ?1)"
_BLOCKS_PER_BATCH = 256


def delete_staged_rows(db: Database, collection: str, run: int, creates_run: bool) -> None:
    """Delete the collection's row of `staged_writes`, which has these values, and all that it hides."""
    if run:
        stage_result(db, run, creates_run)
        _undo_result(db, collection, run, creates_run)
    stage_result(db, 0)
    delete_hidden_rows(db, collection)
    db.execute("DELETE FROM staged_writes WHERE collection = ?", [collection])


def _undo_result(db: Database, collection: str, run: int, creates_run: bool) -> None:
    """Restore the rules that the uncommitted result of `run` has changed, and delete its rows."""
    last_rule = 0
    while restored := db.execute(_RESTORE_RULES, [run, last_rule]).fetchall():
        (last_rule,) = max(restored)
        yield_write_lock(db)
    # The rules that still refer to the run are its new ones, which have the highest ids.
    _delete_in_batches(db, "rules", "id", f"collection = ? AND run = {run:d} ORDER BY id DESC", collection)
    for table, key in _RESULT_KEYS.items():
        _delete_in_batches(db, table, key, "run = ?", run)
    _delete_in_batches(db, "member_blocks", "rowid", "run = ?", run, _BLOCKS_PER_BATCH)
    if creates_run:
        delete_hidden_rows(db, collection)
        db.execute(_DETACH_EARLIER_DATASETS, [run])  # so that an upload is not deleted with the run
        deletion.delete_runs(db, [run])


def delete_hidden_rows(db: Database, collection: str) -> None:
    """Delete the staged or replaced rows that belong to no result."""
    for table, key, condition, batch_size in (
        ("dataset_columns", "rowid", f"dataset IN ({_STAGED_DATASETS})", 1),
        ("datasets", "id", f"id IN ({_STAGED_DATASETS})", 1),
        ("rule_chunks", "id", f"collection = ? AND {IS_HIDDEN_CHUNK}", 1),
        ("packed_rules", "rowid", f"collection = ?1 AND {_IS_UNPACKED}", _BLOCKS_PER_BATCH),
        ("rule_undo_log", "rule", "collection = ?", STAGE_ROW_COUNT),
    ):
        _delete_in_batches(db, table, key, condition, collection, batch_size)


def _delete_in_batches(
    db: Database, table: str, key: str, condition: str, value: object, batch_size: int = STAGE_ROW_COUNT
) -> None:
    batch = f"SELECT {key} FROM {table} WHERE {condition} LIMIT {batch_size}"
    while db.execute(f"DELETE FROM {table} WHERE ({key}) IN ({batch})", [value]).rowcount:
        yield_write_lock(db)
