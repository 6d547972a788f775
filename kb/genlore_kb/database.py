"""The database file, its connection pool and its transactions.

Any thread may read or write, and several processes may share the file. A committed write survives a crash or
a power failure. A finished run's result never changes, unless a person is erased from it.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from genlore_kb import migrations
from genlore_kb.admin import backups, integrity
from genlore_kb.errors import (
    CorruptDatabaseError,
    CorruptValueError,
    DatabaseLockedError,
    DiskFullError,
    InvalidStateError,
    ReadOnlyError,
)

T = TypeVar("T")

MIN_SQLITE_VERSION = (3, 35, 0)
"""The first version that supports RETURNING."""

_BUSY_TIMEOUT_SECONDS = 120
_MIN_PAGE_BYTES = 512
_MAX_LISTED_BACKUPS = 5
_DIAGNOSIS_BACKOFF_FACTOR = 10
"""An integrity check that finds nothing suspends further checks for this multiple of its duration."""
_INSTRUCTIONS_PER_CALLBACK = 2000
_MAX_INLINE_CALLBACKS = 10
"""With `_INSTRUCTIONS_PER_CALLBACK`, the budget of `try_read_inline` in SQLite instructions."""
_LOCK_RETRY_SECONDS = 0.001
_PRAGMAS = """
    PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 67108864; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON"""
_DISK_FULL_ERRORS = {"SQLITE_FULL", *(f"SQLITE_IOERR{step}" for step in ("", "_WRITE", "_FSYNC", "_SHMSIZE"))}


def check_sqlite_version(version: tuple[int, ...]) -> None:
    if version < MIN_SQLITE_VERSION:
        required, actual = (".".join(map(str, parts)) for parts in (MIN_SQLITE_VERSION, version))
        raise InvalidStateError(
            f"genlore needs SQLite {required} or later, but this Python uses {actual}; "
            "upgrade the system's SQLite library, or use a Python that bundles a newer one"
        )


class KnowledgeBase:
    """An open knowledge base. The constructor creates or migrates the file at `path` if necessary."""

    def __init__(self, path: Path, schema: Path = migrations.SCHEMA_DIRECTORY) -> None:
        check_sqlite_version(sqlite3.sqlite_version_info)
        self.path = path.resolve()
        self._connection_pool: list[Database] = []
        self._write_lock = threading.Lock()
        self._turnstile = threading.Lock()
        """Held by the next writer while it waits, so that one that has just committed cannot overtake it."""
        self._diagnosis_lock = threading.Lock()
        self._next_diagnosis_time = 0.0
        # SQLite would create the file world-readable. Its -wal and -shm files inherit this mode.
        with suppress(FileExistsError):
            self.path.touch(0o600, exist_ok=False)
        if self.path.is_file() and not self.path.stat().st_size:
            self.path.chmod(0o600)
        try:
            self._check_file_size()
            self._apply_migrations(schema)
        except Exception:
            self.close()
            raise

    @contextmanager
    def read_transaction(self) -> Iterator[Database]:
        """Yield a consistent snapshot. It never waits for a writer."""
        with self.acquire_connection() as db:
            db.conn.execute("BEGIN")
            try:
                yield db
            finally:
                db.conn.rollback()

    def try_read_inline(self, read: Callable[[Database], T]) -> T | None:
        """Return `read(db)`, or None once it exceeds an instruction budget of about a millisecond."""
        with self.read_transaction() as db:
            callback_counter = count(1)
            db.conn.set_progress_handler(
                lambda: next(callback_counter) > _MAX_INLINE_CALLBACKS, _INSTRUCTIONS_PER_CALLBACK
            )
            try:
                return read(db)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_INTERRUPT":
                    raise
                return None
            finally:
                db.conn.set_progress_handler(None, 0)

    @contextmanager
    def write_transaction(self, synced: bool = True) -> Iterator[Database]:
        """Commit the block's writes atomically. With `synced=False`, a power failure may undo them."""
        with self.acquire_connection() as db, self.hold_write_lock(db, synced):
            yield db

    @contextmanager
    def hold_write_lock(self, db: Database, synced: bool) -> Iterator[None]:
        """Run the block as a write transaction of `db`."""
        with self._turnstile:
            self._write_lock.acquire()
        try:
            db.conn.execute(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            _execute_when_unlocked(db, "BEGIN IMMEDIATE")
            yield
            db.conn.commit()
        finally:
            try:
                db.conn.rollback()
            finally:
                self._write_lock.release()

    @contextmanager
    def acquire_connection(self) -> Iterator[Database]:
        """Yield a pooled connection for this thread's exclusive use, outside any transaction."""
        db = None
        try:
            with self.translate_errors():
                db = self._take_connection()
                yield db
        finally:
            if db is not None:
                self._connection_pool.append(db)

    def find_problems(self) -> list[str]:
        """Check the whole file as it is on disk: a pooled connection would read its own page cache."""
        try:
            with self.translate_errors(), closing(self._open_connection()) as db:
                db.conn.execute("BEGIN")
                return integrity.find_problems(db)
        except CorruptDatabaseError as error:
            return [error.problem]

    def diagnose_error(self, error: Exception) -> Exception:
        """Return a `CorruptDatabaseError` if the file is damaged, and otherwise the unexpected `error`.

        A check that finds nothing suspends further checks in proportion to its duration, so that a recurring
        bug cannot make the server scan the file continuously.
        """
        with self._diagnosis_lock, suppress(sqlite3.Error, DiskFullError, DatabaseLockedError, ReadOnlyError):
            if (start_time := time.monotonic()) >= self._next_diagnosis_time:
                if problems := self.find_problems():
                    return self.create_corruption_error(problems[0])
                duration = time.monotonic() - start_time
                self._next_diagnosis_time = start_time + _DIAGNOSIS_BACKOFF_FACTOR * duration
        return error

    def create_corruption_error(self, problem: str) -> CorruptDatabaseError:
        locations = backups.list_locations(self.path)[:_MAX_LISTED_BACKUPS]
        return CorruptDatabaseError(self.path.name, problem, locations)

    def purge_deleted_data(self) -> None:
        """Remove the bytes of deleted rows from the file and its write-ahead log. This blocks writers."""
        with self._write_lock, self.acquire_connection() as db:
            db.conn.executescript("PRAGMA synchronous = FULL; VACUUM")
            if db.conn.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise DatabaseLockedError

    def get_size_bytes(self) -> int:
        """Return the size of the database, including the pages that are still in the write-ahead log."""
        with self.read_transaction() as db:
            return int(
                db.execute(
                    "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                ).fetchone()[0]
            )

    def close(self) -> None:
        while self._connection_pool:
            self._connection_pool.pop().close()

    def _take_connection(self) -> Database:
        with suppress(IndexError):
            return self._connection_pool.pop()
        return self._open_connection()

    def _open_connection(self) -> Database:
        connection = sqlite3.connect(self.path, _BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        try:
            connection.executescript(_PRAGMAS)
        except UnicodeDecodeError:  # SQLite's report of a malformed schema quotes it
            raise CorruptValueError("its schema is malformed") from None
        return Database(connection, execute_plugins=False)

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, CorruptValueError) as error:
            error_name = getattr(error, "sqlite_errorname", "")
            if problem := integrity.describe_corruption(error):
                raise self.create_corruption_error(problem) from None
            if error_name in _DISK_FULL_ERRORS:
                raise DiskFullError from error
            if error_name.startswith("SQLITE_BUSY"):
                raise DatabaseLockedError from error
            if error_name.startswith("SQLITE_READONLY"):
                raise ReadOnlyError from error
            raise

    def _check_file_size(self) -> None:
        """Reject a partial last page, which SQLite would pad with zeros, unless the log may hold it."""
        log = Path(f"{self.path}-wal")
        has_partial_page = self.path.is_file() and self.path.stat().st_size % _MIN_PAGE_BYTES
        if has_partial_page and not (log.exists() and log.stat().st_size):
            raise self.create_corruption_error(
                "it ends in the middle of a page; if it never was a knowledge base, check the path"
            )

    def _apply_migrations(self, schema: Path) -> None:
        with self.read_transaction() as db:
            is_current = not migrations.list_pending_versions(db, schema)
        if not os.access(self.path, os.W_OK):
            if is_current:
                return
            raise InvalidStateError(
                f"it needs an upgrade to format {migrations.list_versions(schema)[-1]}, but {ReadOnlyError()}"
            )
        with self.acquire_connection() as db:
            _execute_when_unlocked(db, "PRAGMA journal_mode = WAL")
        if is_current:
            return
        with ExitStack() as on_failure:
            with self.write_transaction() as db:
                # Checked again under the write lock, because another process may have migrated it.
                if (pending := migrations.list_pending_versions(db, schema)) and db.table_names():
                    # Only pages are checked: one damaged value must not make the whole file unusable.
                    if problems := integrity.find_page_problems(db):
                        raise CorruptValueError(problems[0])
                    copy = backups.find_unused_path(self.path, f"before-{pending[0]}")
                    with self.acquire_connection() as reader:
                        backups.write_unverified_backup(reader, copy)
                    on_failure.callback(copy.unlink)
                    backups.record_backup(db, str(copy), caller=backups.MIGRATION_CALLER, is_here=True)
                migrations.apply_pending_versions(db, schema)
            on_failure.pop_all()


def _execute_when_unlocked(db: Database, statement: str) -> None:
    """Retry `statement` while another process has the lock.

    SQLite's own wait backs off to 100 ms, which would miss the gaps in a staged write, and it does not apply
    to the switch to WAL mode.
    """
    deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
    db.conn.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                db.conn.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
            time.sleep(_LOCK_RETRY_SECONDS)
    finally:
        db.conn.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000:.0f}")
