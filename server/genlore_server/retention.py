"""Deletes old drafts, unused uploads and old audit records, each in a short transaction of its own."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from sqlite_utils import Database

from genlore_kb.admin import audit_log, deletion, retention
from genlore_kb.admin.audit_log import AuditEvent
from genlore_kb.admin.retention import UsageIndex
from genlore_kb.runs import datasets, runs
from genlore_kb.sql import format_timestamp, get_timestamp
from genlore_server.settings import RetentionPolicy
from genlore_server.state import ServerState
from genlore_server.telemetry.logging import log_event, log_internal_error

_MIN_DATASET_AGE = timedelta(minutes=10)
"""A client needs some time between an upload and the request that uses it."""
_AUDIT_BATCH_SIZE = 2000
_SWEEP_INTERVAL_SECONDS = 3600
_SWEEP_CALLER = "server:retention"


@dataclass
class PrunedCollection:
    name: str
    runs: set[int] = field(default_factory=set)
    datasets: list[str] = field(default_factory=list)


class Pruner:
    """One application of a retention policy.

    Args:
        caller: The caller of the audit records.
        confirm: If false, nothing is deleted, and the methods return what would be.
        stop: Once it is set, nothing more is deleted.
    """

    def __init__(
        self, state: ServerState, policy: RetentionPolicy, caller: str, confirm: bool, stop: threading.Event
    ) -> None:
        self._state = state
        self._kb = state.kb
        self._caller = caller
        self._confirm = confirm
        self._stop = stop
        self._expires_uploads = policy.upload_days is not None
        dataset_days = policy.upload_days if self._expires_uploads else policy.draft_days
        self._draft_cutoff = _compute_cutoff(policy.draft_days)
        self._dataset_cutoff = _compute_cutoff(dataset_days, _MIN_DATASET_AGE)
        self._audit_cutoff = _compute_cutoff(policy.audit_days)

    def prune_collections(self, collections: Sequence[str] | None) -> list[PrunedCollection]:
        """Prune `collections`, or all for None, and return those in which something expired."""
        if not self._dataset_cutoff:
            return []
        with self._kb.read_transaction() as db:
            names = runs.list_collection_names(db)
        results = (
            self._prune_collection(name) for name in names if collections is None or name in collections
        )
        return [result for result in results if result.runs or result.datasets]

    def prune_audit_log(self, collections: Sequence[str] | None) -> int:
        """Prune the records of `collections`, or all for None, and return the number that expired."""
        with self._kb.read_transaction() as db:
            expired_count = audit_log.count_records(db, collections, self._audit_cutoff)
        if not (self._confirm and expired_count):
            return expired_count
        deleted_count = 0
        for start in range(0, expired_count, _AUDIT_BATCH_SIZE):
            if self._stop.is_set():
                break
            with self._open_write_transaction() as db:
                deleted_count += audit_log.delete_records(
                    db, collections, self._audit_cutoff, _AUDIT_BATCH_SIZE
                )
                for collection in () if start else collections or [""]:
                    self._record_deletion(db, collection)
        return deleted_count

    def _prune_collection(self, collection: str) -> PrunedCollection:
        result = PrunedCollection(collection)
        usage = UsageIndex(collection, min(self._dataset_cutoff, self._draft_cutoff or self._dataset_cutoff))
        with self._kb.read_transaction() as db:
            drafts = retention.list_old_drafts(db, collection, self._draft_cutoff)
            uploads = datasets.list_datasets(db, collection) if self._expires_uploads else []
        dataset_ids = {dataset.hash for dataset in uploads}
        for draft in drafts:
            dataset_ids.update(self._prune_draft(result, usage, draft))
        for dataset_id in sorted(dataset_ids):
            self._prune_dataset(result, usage, dataset_id)
        return result

    def _prune_draft(self, result: PrunedCollection, usage: UsageIndex, draft: int) -> list[str]:
        """Add the draft to `result` and delete it, if it has expired. Return the datasets that it read."""

        def find_expired(db: Database) -> list[int]:
            run_ids = retention.list_unneeded_runs(db, draft, self._draft_cutoff, result.runs)
            return [] if self._is_in_use(db, usage, run_ids, self._draft_cutoff) else run_ids

        with self._lock_if_expired(find_expired) as (db, run_ids):
            if not run_ids:
                return []
            result.runs.update(run_ids)
            dataset_ids = [dataset.hash for dataset in datasets.list_run_datasets(db, draft).values()]
            if self._confirm:
                retention.delete_draft(db, run_ids)
                self._state.memory.problem_cache.clear(result.name)
                self._record_deletion(db, result.name, run_ids=tuple(run_ids))
            return dataset_ids

    def _prune_dataset(self, result: PrunedCollection, usage: UsageIndex, dataset_id: str) -> None:
        """Add the dataset to `result` and delete it, if it has expired."""

        def find_expired(db: Database) -> list[int]:
            cutoff = self._dataset_cutoff
            row_id = retention.find_unneeded_dataset(db, result.name, dataset_id, cutoff, result.runs)
            return [] if row_id is None or self._is_in_use(db, usage, [dataset_id], cutoff) else [row_id]

        with self._lock_if_expired(find_expired) as (db, row_ids):
            if not row_ids:
                return
            result.datasets.append(dataset_id)
            if self._confirm:
                deletion.delete_unused_inputs(db, [], row_ids)
                self._record_deletion(db, result.name, dataset_ids=(dataset_id,))

    def _is_in_use(self, db: Database, usage: UsageIndex, ids: Sequence[int | str], cutoff: str) -> bool:
        unrecorded_ids = self._state.audit.list_unrecorded_ids()
        return usage.is_used_since(db, ids, cutoff) or not unrecorded_ids.isdisjoint(ids)

    @contextmanager
    def _lock_if_expired(
        self, find_expired: Callable[[Database], list[int]]
    ) -> Iterator[tuple[Database, list[int]]]:
        """Yield a transaction and the expired row ids. Before a deletion, check under the write lock."""
        with self._kb.read_transaction() as db:
            row_ids = [] if self._stop.is_set() else find_expired(db)
            if not (row_ids and self._confirm):
                yield db, row_ids
                return
        with self._open_write_transaction() as db:
            yield db, find_expired(db)

    @contextmanager
    def _open_write_transaction(self) -> Iterator[Database]:
        """Yield a write transaction, and then leave the lock to other writers for as long as it was held."""
        with self._kb.write_transaction(synced=False) as db:
            start_time = time.monotonic()
            yield db
        self._stop.wait(time.monotonic() - start_time)

    def _record_deletion(
        self, db: Database, collection: str, run_ids: tuple[int, ...] = (), dataset_ids: tuple[str, ...] = ()
    ) -> None:
        event = AuditEvent(self._caller, "Prune", "delete", "OK", collection, run_ids, dataset_ids)
        audit_log.insert_record(db, event, get_timestamp())


def _compute_cutoff(days: float | None, min_age: timedelta = timedelta()) -> str:
    """Return the timestamp `days` ago. For None, return the empty string, which no timestamp precedes."""
    return "" if days is None else format_timestamp(datetime.now(UTC) - max(timedelta(days), min_age))


@contextmanager
def enable_retention(state: ServerState) -> Iterator[None]:
    """Apply the server's retention policy in a background thread, now and then periodically."""
    stop = threading.Event()

    def sweep_until_stopped() -> None:
        while not stop.is_set():
            _sweep_database(state, stop)
            stop.wait(_SWEEP_INTERVAL_SECONDS)

    if state.settings.retention != RetentionPolicy():
        threading.Thread(target=sweep_until_stopped, name="genlore-retention", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _sweep_database(state: ServerState, stop: threading.Event) -> None:
    try:
        pruner = Pruner(state, state.settings.retention, _SWEEP_CALLER, True, stop)
        results = pruner.prune_collections(None)
        log_event(
            logging.INFO,
            "retention",
            runs=sum(len(result.runs) for result in results),
            datasets=sum(len(result.datasets) for result in results),
            audit_records=pruner.prune_audit_log(None),
        )
    except Exception as error:
        log_internal_error("retention failed, and is retried in an hour", error)
