"""Backups of the database, and the record of them that erasure consults."""

import glob
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database
from sqlite_utils.db import quote_identifier

from genlore_kb.admin import integrity
from genlore_kb.errors import CorruptValueError
from genlore_kb.runs.runs import list_collection_names
from genlore_kb.sql import get_timestamp, insert_row, to_json

MIGRATION_CALLER = "migration"


class Backup(NamedTuple):
    location: str
    created_at: str
    caller: str
    is_here: bool
    """False if a remote caller downloaded it. Its location is then unverified, and is never opened."""


def find_unused_path(database_path: Path, tag: str) -> Path:
    """Return the first unused path of `NAME.TAG.bak`, `NAME.TAG-2.bak` and so on, beside the database."""
    suffixes = chain([""], (f"-{number}" for number in count(2)))
    paths = (database_path.with_name(f"{database_path.name}.{tag}{suffix}.bak") for suffix in suffixes)
    return next(path for path in paths if not path.exists())


def write_backup(db: Database, path: Path) -> None:
    """Check the database's integrity, and write a consistent, owner-only copy without blocking writers.

    `db` must be outside any transaction.
    """
    if problems := integrity.find_problems(db):
        raise CorruptValueError(problems[0])
    write_unverified_backup(db, path)


def write_unverified_backup(db: Database, path: Path) -> None:
    path.touch(0o600, exist_ok=False)
    try:
        db.conn.execute("VACUUM INTO ?", [str(path)])
    except BaseException:
        path.unlink()
        raise


def record_backup(db: Database, location: str, caller: str, is_here: bool) -> None:
    collections = to_json(list_collection_names(db))
    row = {
        "location": location,
        "created_at": get_timestamp(),
        "caller": caller,
        "is_here": is_here,
        "collections": collections,
    }
    insert_row(db, "backups", row)


def list_backups(db: Database, collection: str) -> list[Backup]:
    """Return the latest backup at each location that contains, or may contain, `collection`."""
    sql = """
        SELECT location, max(created_at), caller, is_here FROM backups
        WHERE ? IN (SELECT value FROM json_each(collections)) GROUP BY location, caller ORDER BY 2"""
    recorded = [*map(Backup._make, db.execute(sql, [collection]))]
    [file] = db.execute("SELECT file FROM pragma_database_list WHERE name = 'main'").fetchone()
    return recorded + _find_unrecorded_copies(Path(file), _list_recorded(db))


def list_locations(path: Path) -> list[str]:
    """Return the backup locations of a damaged file, newest first, as far as its record is readable."""
    recorded = []
    with suppress(sqlite3.Error, ValueError), closing(_connect_read_only(path)) as db:
        db.execute("PRAGMA writable_schema = ON")  # SQLite then reads what remains of a truncated file
        recorded = [backup for backup in _list_recorded(db) if isinstance(backup.location, str)]
    all_backups = recorded + _find_unrecorded_copies(path, recorded)
    all_backups.sort(key=lambda backup: str(backup.created_at), reverse=True)
    available = (b.location for b in all_backups if not b.is_here or os.path.exists(b.location))  # noqa: PTH110
    return list(dict.fromkeys(available))


def _list_recorded(db: Database) -> list[Backup]:
    return [*map(Backup._make, db.execute("SELECT location, created_at, caller, is_here FROM backups"))]


def _find_unrecorded_copies(path: Path, recorded: list[Backup]) -> list[Backup]:
    """Find pre-migration copies at locations that are not in `recorded`.

    The directory may have moved, a migration may have been killed, or a backup may itself have been migrated.
    """
    local = [backup for backup in recorded if backup.is_here]
    candidates = {path.parent / Path(b.location).name for b in local if b.caller == MIGRATION_CALLER}
    for original in (path, *(Path(backup.location) for backup in local)):
        with suppress(OSError, ValueError):
            candidates.update(original.parent.glob(f"{glob.escape(original.name)}.before-*.bak"))
    copies = []
    for copy in sorted(candidates - {Path(backup.location) for backup in local}):
        with suppress(OSError, ValueError):
            modified_at = datetime.fromtimestamp(copy.stat().st_mtime, UTC).isoformat()
            copies.append(Backup(str(copy), modified_at, MIGRATION_CALLER, True))
    return copies


def may_contain(backup: Backup, names: Iterable[str]) -> bool:
    """Return False only if the backup no longer exists, or none of its texts contains one of `names`."""
    if not backup.is_here:
        return True
    spellings = {spelling.casefold() for name in names for spelling in (name, to_json(name)[1:-1])}
    path = Path(backup.location)
    # A search of the file's bytes would miss a name that spans two pages.
    try:
        with closing(_connect_read_only(path)) as db:
            texts = map(str.casefold, _iterate_texts(db))
            return any(spelling in text for text in texts for spelling in spellings or {""})
    except sqlite3.Error:
        return path.exists()


def _connect_read_only(path: Path) -> Database:
    # `immutable` creates no side files, but would ignore an existing write-ahead log.
    query = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    uri = f"{path.absolute().as_uri()}?{query}"
    return Database(sqlite3.connect(uri, uri=True), execute_plugins=False)


def _iterate_texts(db: Database) -> Iterator[str]:
    for table in db.table_names():
        for row in db.execute(f"SELECT * FROM {quote_identifier(table)}"):
            yield "\n".join(value for value in row if isinstance(value, str))
