"""Store, query and redact audit records. A record has ids and fixed terms, and no text from a request."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlite_utils import Database

from genlore_kb.sql import build_collection_filter, insert_row, to_json

Action = Literal["read", "export", "change", "delete", "erase"]

_REDACTED_DATASET = "[erased]"


class AuditEvent(NamedTuple):
    """What one call did in one collection; the schema explains each field."""

    caller: str
    method: str
    action: Action
    outcome: str
    collection: str = ""
    runs: tuple[int, ...] = ()
    datasets: tuple[str, ...] = ()
    rules: tuple[int, ...] = ()


class AuditRecord(NamedTuple):
    id: int
    created_at: str
    call_count: int
    event: AuditEvent


@dataclass(frozen=True, kw_only=True)
class AuditFilter:
    """Every field that is set must match. `collections=None` also matches the records of no collection."""

    collections: Sequence[str] | None = None
    caller: str = ""
    method: str = ""
    action: str = ""
    outcome: str = ""
    run: int | None = None
    dataset: str = ""
    rule: int | None = None
    start_time: str = ""
    end_time: str = ""


_FILTER_CONDITIONS = {
    "caller": "caller = ?",
    "method": "method = ?",
    "action": "action = ?",
    "outcome": "outcome = ?",
    "run": "? IN (SELECT value FROM json_each(runs))",
    "dataset": "? IN (SELECT value FROM json_each(datasets))",
    "rule": "? IN (SELECT value FROM json_each(rules))",
    "start_time": "created_at >= ?",
    "end_time": "created_at < ?",
}


def insert_record(db: Database, event: AuditEvent, created_at: str, call_count: int = 1) -> None:
    """Append a record. An unknown collection's name is omitted, because it is arbitrary text."""
    sql = """
        SELECT EXISTS (SELECT 1 FROM collections WHERE name = ?1)
            OR EXISTS (SELECT 1 FROM audit_log WHERE collection = ?1)"""
    [is_known] = db.execute(sql, [event.collection]).fetchone()
    row = event._asdict() | {name: to_json(getattr(event, name)) for name in ("runs", "datasets", "rules")}
    row |= {"collection": event.collection if is_known else ""}
    insert_row(db, "audit_log", row | {"created_at": created_at, "call_count": call_count})


def list_records(
    db: Database, filter: AuditFilter, before: tuple[str, int] | None, size: int
) -> list[AuditRecord]:
    """Return up to `size` records, newest first, whose time and id precede `before`."""
    where, values = build_collection_filter("collection", filter.collections)
    for name, condition in _FILTER_CONDITIONS.items():
        if (value := getattr(filter, name)) not in (None, ""):
            where, values = f"{where} AND {condition}", [*values, value]
    if before:
        where, values = f"{where} AND (created_at, id) < (?, ?)", [*values, *before]
    sql = f"""
        SELECT id, created_at, call_count, {", ".join(AuditEvent._fields)} FROM audit_log
        WHERE {where} ORDER BY created_at DESC, id DESC LIMIT ?"""
    return [*map(_decode_record, db.execute(sql, [*values, size]))]


def _decode_record(row: Sequence[Any]) -> AuditRecord:
    record_id, created_at, call_count, *fields = row
    id_lists = (tuple(json.loads(ids)) for ids in fields[-3:])
    return AuditRecord(record_id, created_at, call_count, AuditEvent._make([*fields[:-3], *id_lists]))


def delete_records(db: Database, collections: Sequence[str] | None, end_time: str, max_count: int) -> int:
    """Delete up to `max_count` records that precede `end_time`, and return their number."""
    where, values = build_collection_filter("collection", collections)
    sql = f"""
        DELETE FROM audit_log
        WHERE id IN (SELECT id FROM audit_log WHERE {where} AND created_at < ? LIMIT ?)"""
    return db.execute(sql, [*values, end_time, max_count]).rowcount


def count_records(db: Database, collections: Sequence[str] | None, end_time: str) -> int:
    where, values = build_collection_filter("collection", collections)
    sql = f"SELECT count(*) FROM audit_log WHERE {where} AND created_at < ?"
    return int(db.execute(sql, [*values, end_time]).fetchone()[0])


def redact_names(db: Database, collection: str, scrub_label: Callable[[str], str]) -> None:
    """Redact the collection's callers, and prepare the name that `redact_collection` gives it."""
    sql = "SELECT DISTINCT caller FROM audit_log WHERE collection = ?"
    for (caller,) in db.execute(sql, [collection]).fetchall():
        if (redacted_caller := scrub_label(caller)) != caller:
            sql = "UPDATE audit_log SET caller = ? WHERE collection = ? AND caller = ?"
            db.execute(sql, [redacted_caller, collection, caller])
    sql = "SELECT coalesce(redacted_name, name) FROM collections WHERE name = ?"
    [name] = db.execute(sql, [collection]).fetchone()
    sql = "UPDATE collections SET redacted_name = nullif(?, name) WHERE name = ?"
    db.execute(sql, [scrub_label(name), collection])


def redact_collection(db: Database, collection: str) -> None:
    """Rename a collection that is about to be deleted, if its name mentions an erased person."""
    sql = "SELECT redacted_name FROM collections WHERE name = ? AND redacted_name IS NOT NULL"
    for (name,) in db.execute(sql, [collection]).fetchall():
        db.execute("UPDATE audit_log SET collection = ? WHERE collection = ?", [name, collection])


def redact_datasets(db: Database, collection: str, dataset_ids: Iterable[str]) -> None:
    """Remove `dataset_ids`. They are content hashes, which could confirm a guess at an erased row."""
    sql = """
        UPDATE audit_log SET datasets = replace(datasets, ?1, ?2)
        WHERE collection = ?3 AND instr(datasets, ?1)"""
    db.conn.executemany(sql, ((dataset_id, _REDACTED_DATASET, collection) for dataset_id in dataset_ids))
