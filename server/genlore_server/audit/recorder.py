"""Records each call in the audit log.

A change is recorded in its own transaction, by `CallAudit.save_change`. Every other record is buffered and
written by a background thread, so that a read never waits for the write lock.
"""

import asyncio
import getpass
import logging
import queue
import threading
from contextlib import suppress
from functools import cache

from genlore_kb.admin import audit_log
from genlore_kb.admin.audit_log import AuditEvent
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import CorruptDatabaseError, DatabaseLockedError, DiskFullError, ReadOnlyError
from genlore_kb.sql import get_timestamp
from genlore_server.audit.call_audit import CallAudit
from genlore_server.telemetry.logging import log_event, log_internal_error

_FLUSH_INTERVAL_SECONDS = 1
_FLUSH_TIMEOUT_SECONDS = 0.5
_MAX_BUFFERED_EVENTS = 50_000


@cache
def get_local_caller() -> str:
    """Return the caller of an embedded server's records."""
    with suppress(KeyError, OSError):  # a container's user may have no name
        return f"local:{getpass.getuser()}".encode(errors="replace").decode()
    return "local"


class AuditRecorder:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb
        self._lock = threading.Lock()
        self._open_calls: set[CallAudit] = set()
        self._buffer: dict[AuditEvent, tuple[str, int]] = {}
        """Each event's first time, and its number of calls."""
        self._dropped_count = 0
        self._is_closed = False
        self._flush_requests: queue.SimpleQueue[threading.Event] = queue.SimpleQueue()
        threading.Thread(target=self._write_until_closed, name="genlore-audit", daemon=True).start()

    def start_call(self, method: str) -> CallAudit:
        audit = CallAudit(method)
        with self._lock:
            self._open_calls.add(audit)
        return audit

    async def commit_change(self, audit: CallAudit) -> None:
        """Record a change that its handler has not recorded. On failure, `finish_call` buffers it."""

        def save_change() -> None:
            try:
                with self._kb.write_transaction() as db:
                    audit.save_change(db)
            except (DiskFullError, DatabaseLockedError, ReadOnlyError):
                audit.is_saved = False

        if audit.has_unsaved_change:
            await asyncio.to_thread(save_change)

    def finish_call(self, audit: CallAudit, outcome: str) -> None:
        """Buffer the call's events once, unless it succeeded and is recorded. This never blocks."""
        if audit not in self._open_calls:
            return
        # A file that is damaged, or that a local command is checking for damage, must not be written.
        is_local_check = audit.method == "VerifyDatabase" and audit.caller == get_local_caller()
        is_omitted = is_local_check or outcome == "DATA_LOSS" or (audit.is_saved and outcome == "OK")
        events = [] if is_omitted else audit.build_events(outcome)
        with self._lock:
            self._open_calls.discard(audit)
            for event in events:
                self._buffer_event(event, get_timestamp(), 1)

    def list_unrecorded_ids(self) -> set[int | str]:
        """Return the run and dataset ids of the calls that are in progress or buffered."""
        with self._lock:
            events = [*self._buffer, *(e for audit in self._open_calls for e in audit.build_events("OK"))]
        successes = [event for event in events if event.outcome == "OK"]
        return set[int | str]().union(*(e.runs for e in successes), *(e.datasets for e in successes))

    def flush_buffer(self) -> None:
        """Write the buffer now. Return after a short timeout if the write lock is unavailable."""
        is_written = threading.Event()
        self._flush_requests.put(is_written)
        is_written.wait(_FLUSH_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._is_closed = True
        self.flush_buffer()

    def _buffer_event(self, event: AuditEvent, created_at: str, call_count: int) -> None:
        first_time, previous_count = self._buffer.get(event, (created_at, 0))
        if previous_count or len(self._buffer) < _MAX_BUFFERED_EVENTS:
            self._buffer[event] = min(first_time, created_at), previous_count + call_count
        else:
            self._dropped_count += call_count

    def _write_until_closed(self) -> None:
        is_last_pass = False
        while not is_last_pass:
            is_written = threading.Event()
            with suppress(queue.Empty):
                is_written = self._flush_requests.get(timeout=_FLUSH_INTERVAL_SECONDS)
                is_last_pass = self._is_closed and self._flush_requests.empty()
            if self._buffer:
                self._write_buffer()
            is_written.set()

    def _write_buffer(self) -> None:
        batch: dict[AuditEvent, tuple[str, int]] = {}
        try:
            with self._kb.write_transaction(synced=False) as db:
                # Taken under the write lock, so that retention finds each event in the buffer or the table.
                with self._lock:
                    batch, self._buffer = self._buffer, {}
                    dropped_count, self._dropped_count = self._dropped_count, 0
                if dropped_count:
                    log_event(logging.ERROR, "the audit buffer overflowed", dropped_calls=dropped_count)
                for event, (created_at, call_count) in batch.items():
                    audit_log.insert_record(db, event, created_at, call_count)
        except (DiskFullError, DatabaseLockedError):
            with self._lock:
                for event, (created_at, call_count) in batch.items():
                    self._buffer_event(event, created_at, call_count)
        except Exception as error:
            with self._lock:
                self._buffer.clear()
            if not isinstance(error, ReadOnlyError | CorruptDatabaseError):
                log_internal_error("cannot write the audit log", error)
