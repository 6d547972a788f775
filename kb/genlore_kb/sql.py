"""Helpers for building SQL statements and for converting stored values."""

import json
import math
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database

MAX_ROW_ID = 2**63 - 1


def get_timestamp() -> str:
    return format_timestamp(datetime.now(UTC))


def format_timestamp(utc_time: datetime) -> str:
    return utc_time.isoformat(timespec="milliseconds")


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def decode_float(stored: float | None) -> float:
    """Convert NULL back to NaN, which SQLite stores as NULL."""
    return math.nan if stored is None else stored


def insert_row(db: Database, table: str, values: Mapping[str, Any]) -> int:
    """Insert one row and return its id. `Table.insert` would inspect the schema on every call."""
    return db.execute(_build_insert(table, values), list(values.values())).lastrowid or 0


def insert_rows(db: Database, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows`, each of which has one value for each name in `columns`."""
    db.conn.executemany(_build_insert(table, columns), rows)


def _build_insert(table: str, columns: Collection[str]) -> str:
    names = ", ".join(f'"{name}"' for name in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"


def select_rows(db: Database, sql: str, parameters: Sequence[Any]) -> Iterator[sqlite3.Row]:
    """Run a query, and return rows that are indexed by column name."""
    cursor = db.conn.cursor()
    cursor.row_factory = sqlite3.Row
    rows: Iterator[sqlite3.Row] = cursor.execute(sql, parameters)
    return rows


def update_run(db: Database, run: int, values: Mapping[str, Any]) -> None:
    changes = ", ".join(f'"{name}" = ?' for name in values)
    db.execute(f"UPDATE runs SET {changes} WHERE id = ?", [*values.values(), run])


def build_collection_filter(column: str, collections: Sequence[str] | None) -> tuple[str, list[Any]]:
    """Return an SQL condition on `column` and its parameters. `collections=None` matches every row."""
    if collections is None:
        return "1", []
    return f"{column} IN ({', '.join('?' * len(collections))})", list(collections)
