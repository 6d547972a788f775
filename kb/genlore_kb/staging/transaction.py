"""The staged write: an exclusive write to one collection that holds the file's write lock only briefly.

A write that ends within one stage is an ordinary transaction. One that is split first commits a row of
`staged_writes`, which makes other staged writes to the collection wait, and readers ignore its rows. If it
fails, it deletes those rows. If its process dies, the collection's next staged write does.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlite_utils import Database

from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import CorruptDatabaseError, DatabaseLockedError, DiskFullError
from genlore_kb.runs.owner_lock import OwnerLock, is_owner_alive
from genlore_kb.staging import cleanup
from genlore_kb.staging.stages import keep_write_lock, open_writes, stage_result

STAGE_SECONDS = 0.05
_GAP_SECONDS = 0.002
"""The pause between stages, in which a writer in another process can take the lock."""
_POLL_SECONDS = 0.01


@contextmanager
def open_staged_write(
    kb: KnowledgeBase, collection: str, validate: Callable[[Database], None] = lambda db: None
) -> Iterator[Database]:
    """Wait for the collection's other staged writes, and then commit the block's writes atomically.

    Every write that changes or deletes stored rules, or erases or deletes a collection's data, must use it.

    Args:
        validate: Called at the start of each transaction, to raise if the write must not go on.
    """
    with kb.acquire_connection() as db:
        write = _StagedWrite(kb, db, collection)
        open_writes[db] = write
        try:
            write.acquire_collection()
            validate(db)
            write.validate = validate
            yield db
            write.commit()
        finally:
            try:
                write.close()
            finally:
                del open_writes[db]


class _StagedWrite:
    """Implements `SplittableWrite`."""

    def __init__(self, kb: KnowledgeBase, db: Database, collection: str) -> None:
        self.db = db
        self.validate: Callable[[Database], None] = lambda db: None
        self._kb, self._collection = kb, collection
        self._transaction = ExitStack()
        self._stage_deadline = 0.0
        self._owner_lock: OwnerLock | None = None
        """Held once the write has been split."""
        self.run, self.creates_run = 0, False

    def acquire_collection(self) -> None:
        """Begin a transaction in which the collection has no staged rows."""
        sql = "SELECT owner, run, creates_run FROM staged_writes WHERE collection = ?"
        while True:
            self.begin_stage()
            if (other := self.db.execute(sql, [self._collection]).fetchone()) is None:
                return
            if not is_owner_alive(self._kb.path, other[0]):
                cleanup.delete_staged_rows(self.db, self._collection, *other[1:])
                return
            self._transaction.close()
            while is_owner_alive(self._kb.path, other[0]):
                time.sleep(_POLL_SECONDS)

    def is_stage_over(self) -> bool:
        return time.monotonic() > self._stage_deadline

    def end_stage(self) -> None:
        self._owner_lock = self._owner_lock or OwnerLock(self._kb.path)
        self._save_marker(self._owner_lock.owner)
        self._transaction.close()
        time.sleep(_GAP_SECONDS)

    def begin_stage(self, synced: bool = True) -> None:
        self._transaction.enter_context(self._kb.hold_write_lock(self.db, synced))
        self._stage_deadline = time.monotonic() + STAGE_SECONDS
        self.validate(self.db)

    def commit(self) -> None:
        """Make the staged rows visible."""
        if self._owner_lock:
            stage_result(self.db, 0)
            self._save_marker(self._owner_lock.owner)
        else:
            with keep_write_lock(self.db):
                cleanup.delete_hidden_rows(self.db, self._collection)
        self._transaction.close()

    def close(self) -> None:
        """Delete what is uncommitted or replaced. If that fails, the next staged write does it."""
        self.db.conn.rollback()
        self._transaction.close()
        if not self._owner_lock:
            return
        self.validate = lambda db: None
        sql = "SELECT run, creates_run FROM staged_writes WHERE collection = ? AND owner = ?"
        try:
            with (
                suppress(DiskFullError, DatabaseLockedError, CorruptDatabaseError),
                self._kb.translate_errors(),
                self._transaction,
            ):
                self.begin_stage(synced=False)
                if marker := self.db.execute(sql, [self._collection, self._owner_lock.owner]).fetchone():
                    cleanup.delete_staged_rows(self.db, self._collection, *marker)
        finally:
            self._owner_lock.close()

    def _save_marker(self, owner: str) -> None:
        sql = "REPLACE INTO staged_writes (collection, owner, run, creates_run) VALUES (?, ?, ?, ?)"
        self.db.execute(sql, [self._collection, owner, self.run, self.creates_run])
