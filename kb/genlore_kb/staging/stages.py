"""What the code that stores rows knows of a staged write: the points at which it may be split.

In an ordinary write transaction, these functions do not split anything.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol

from sqlite_utils import Database

from genlore_kb.sql import insert_rows

STAGE_ROW_COUNT = 4096
"""The number of rows to write between two calls of `yield_write_lock`."""
STAGED_RUNS = "(SELECT run FROM staged_writes)"
"""The runs whose result rows are uncommitted."""


class SplittableWrite(Protocol):
    run: int
    creates_run: bool

    def is_stage_over(self) -> bool:
        """Return whether the current transaction has had its turn."""

    def end_stage(self) -> None:
        """Commit, and release the write lock."""

    def begin_stage(self) -> None:
        """Wait for the write lock, and begin a transaction."""


open_writes: dict[Database, SplittableWrite] = {}
"""The staged write that is using each connection."""


def stage_result(db: Database, run: int, creates_run: bool = False) -> None:
    """Declare that the rows written from here on are the result of `run`, and whether the run is new."""
    if write := open_writes.get(db):
        write.run, write.creates_run = run, creates_run


def yield_write_lock(db: Database) -> None:
    """Let other writers in if they are due. All that `db` has written must be invisible to readers."""
    if (write := open_writes.get(db)) and write.is_stage_over():
        commit_stage(db)


def commit_stage(db: Database) -> None:
    """Commit now, on the terms of `yield_write_lock`."""
    with release_write_lock(db):
        pass


@contextmanager
def release_write_lock(db: Database) -> Iterator[None]:
    """Run a slow block that only reads without the write lock, on the terms of `yield_write_lock`."""
    if write := open_writes.get(db):
        write.end_stage()
    yield
    if write:
        write.begin_stage()


@contextmanager
def keep_write_lock(db: Database) -> Iterator[None]:
    """Keep the block in one transaction, for a write that has made rows visible."""
    write = open_writes.pop(db, None)
    try:
        yield
    finally:
        if write:
            open_writes[db] = write


def iterate_batches(db: Database, row_count: int) -> Iterator[slice]:
    """Split `row_count` rows into batches, and yield the write lock after each."""
    for start in range(0, row_count, STAGE_ROW_COUNT):
        yield slice(start, start + STAGE_ROW_COUNT)
        yield_write_lock(db)


def stage_rows(db: Database, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Insert `rows`, yielding the write lock between batches."""
    iterator = iter(rows)
    while batch := list(islice(iterator, STAGE_ROW_COUNT)):
        insert_rows(db, table, columns, batch)
        yield_write_lock(db)
