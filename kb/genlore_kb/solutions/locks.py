"""Store and load the items and groups that a run had to keep."""

import json
from collections.abc import Sequence

from sqlite_utils import Database

from genlore_kb.sql import insert_row, to_json


def save_locks(db: Database, run: int, items: Sequence[str], groups: Sequence[str]) -> None:
    insert_row(db, "locks", {"run": run, "items": to_json(items), "groups": to_json(groups)})


def load_locks(db: Database, run: int) -> tuple[list[str], list[str]]:
    """Return the locked item ids and group names."""
    items, groups = db.execute("SELECT items, groups FROM locks WHERE run = ?", [run]).fetchone()
    return json.loads(items), json.loads(groups)
