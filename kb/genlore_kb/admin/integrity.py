"""Detect corruption, with SQLite's own checks and with checks of the values that SQLite treats as opaque.

A problem's description names tables, columns and row ids, and never quotes a stored value.
"""

import json
import math
import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import get_args

import numpy as np
from sqlite_utils import Database

from genlore_kb.admin import hashes
from genlore_kb.errors import DECODING_ERRORS, CorruptValueError
from genlore_kb.runs import results
from genlore_kb.runs.datasets import IS_STAGED_DATASET, read_dataset
from genlore_kb.runs.runs import State

MAX_PROBLEM_COUNT = 100

JSON_COLUMNS: dict[str, dict[str, type]] = {
    "audit_log": {"runs": list, "datasets": list, "rules": list},
    "backups": {"collections": list},
    "constraints": {"items": list, "groups": list},
    "dataset_columns": {"facts": dict, "layout": list},
    "datasets": {"facts": dict},
    "experiment_problems": {"settings": dict},
    "groupings": {"lost_out": list},
    "groups": {"figures": dict},
    "member_blocks": {"items": list, "roles": list},
    "packed_rule_sets": {"extra_columns": list},
    "packed_rules": {"records": list},
    "rule_chunks": {"extremes": dict},
    "rule_conditions": {"values": list, "definitions": list},
    "rule_sets": {"verdicts": dict},
    "rules": {"definitions": dict},
    "runs": {"overrides": list, "conflict": dict, "measures": list, "notes": list, "parameters": dict},
    "terms": {"details": list, "items": list},
}
"""The type of each JSON column's top-level value, by table."""

_STORAGE_CLASSES = {
    "TEXT": "'text'",
    "BLOB": "'blob'",
    "INTEGER": "'integer', 'real'",
    "REAL": "'integer', 'real'",
}
# These carry only the generic error code. The last is raised by Python, and goes on to quote the value.
_CORRUPTION_MESSAGES = ("unsupported file format", "malformed JSON", "Could not decode to UTF-8")


def describe_corruption(error: BaseException) -> str | None:
    """Describe the corruption that `error` proves, or return None if it proves none."""
    if isinstance(error, CorruptValueError):
        return str(error)
    if not isinstance(error, sqlite3.DatabaseError):
        return None
    error_name = getattr(error, "sqlite_errorname", "")
    if error_name == "SQLITE_NOTADB":
        return "it has no valid SQLite header; if it never was a knowledge base, check the path"
    if error_name.startswith("SQLITE_CORRUPT"):
        return "a page is malformed or missing"
    if str(error).startswith(_CORRUPTION_MESSAGES):
        return "a stored value cannot be decoded"
    return None


def find_problems(db: Database) -> list[str]:
    """Read the whole file, and return up to `MAX_PROBLEM_COUNT` problems. An intact file has none."""
    return find_page_problems(db) or _collect_problems(_check_content(db))


def find_page_problems(db: Database) -> list[str]:
    """Return the problems in pages and indexes, without checking stored values."""
    return _collect_problems(_check_pages(db))


def _collect_problems(problems: Iterator[str]) -> list[str]:
    collected: list[str] = []
    try:
        collected.extend(islice(problems, MAX_PROBLEM_COUNT))
    except sqlite3.DatabaseError as error:
        if (problem := describe_corruption(error)) is None:
            raise
        collected.append(problem)
    return collected


def _check_pages(db: Database) -> Iterator[str]:
    for (report,) in db.execute(f"PRAGMA integrity_check({MAX_PROBLEM_COUNT})"):
        yield from (line for line in report.splitlines() if line != "ok" and not line.startswith("***"))


def _check_content(db: Database) -> Iterator[str]:
    sql = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    for table, parent, row_count in db.execute(sql).fetchall():
        yield f"{table} refers to a missing row of {parent}, in {row_count} of its rows"
    for table in db.table_names():
        sql = "SELECT name, type FROM pragma_table_info(?)"
        for column, declared_type in db.execute(sql, [table]).fetchall():
            if not _is_column_valid(db, table, column, declared_type):
                yield f"a value of {table}.{column} cannot be decoded"
    for spec, text, expected_hash in db.execute("SELECT id, text, hash FROM specs"):
        yield from _run_check(partial(hashes.check_spec_hash, spec, text, expected_hash), f"spec {spec}")
    for (dataset,) in db.execute(f"SELECT id FROM datasets WHERE NOT {IS_STAGED_DATASET}").fetchall():
        yield from _run_check(partial(read_dataset, db, dataset), f"dataset {dataset}")
    for (run,) in db.execute("SELECT id FROM runs WHERE score IS NOT NULL").fetchall():
        yield from _run_check(partial(results.load_result_summary, db, run), f"the result of run {run}")
    sql = "SELECT chunk, size, name, type, data FROM rule_chunk_fields JOIN rule_chunks ON id = chunk"
    for chunk, *field in db.execute(sql):
        yield from _run_check(partial(_check_rule_field, *field), f"rule chunk {chunk}")


def _run_check(check: Callable[[], object], subject: str) -> Iterator[str]:
    try:
        check()
    except CorruptValueError as error:
        yield str(error)
    except DECODING_ERRORS:
        yield f"{subject} cannot be decoded"


def _is_column_valid(db: Database, table: str, column: str, declared_type: str) -> bool:
    """Return whether each value has the declared storage class and, for text, the column's format."""
    if declared_type not in _STORAGE_CLASSES:
        return True
    source = f'FROM "{table}" WHERE "{column}" IS NOT NULL'
    sql = f'SELECT 1 {source} AND typeof("{column}") NOT IN ({_STORAGE_CLASSES[declared_type]})'
    if db.execute(sql).fetchone():
        return False
    if declared_type != "TEXT":
        return True
    is_valid = _get_text_validator(table, column)
    try:
        values = db.execute(f'SELECT CAST("{column}" AS BLOB) {source}')
        return all(is_valid(value.decode()) for (value,) in values)
    except ValueError:
        return False


def _get_text_validator(table: str, column: str) -> Callable[[str], object]:
    if json_type := JSON_COLUMNS.get(table, {}).get(column):
        return lambda text: isinstance(json.loads(text), json_type)
    if column.endswith("_at"):
        return datetime.fromisoformat
    if (table, column) == ("runs", "state"):
        return lambda text: text in get_args(State)
    return lambda text: True


def _check_rule_field(rule_count: int, name: str, type_code: str, data: bytes) -> None:
    """Check that a field has one entry, or one per rule, and that a bitmap has one bit per rule."""
    expected_lengths = (math.ceil(rule_count / 8),) if name.startswith("uses ") else (1, rule_count)
    if (length := len(np.frombuffer(data, type_code))) not in expected_lengths:
        raise ValueError(f"expected a length in {expected_lengths}, got {length}")
