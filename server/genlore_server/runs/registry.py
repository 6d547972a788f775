"""The state that the queue, its workers and its monitor share."""

import math
import threading
from pathlib import Path

from genlore_kb.runs.owner_lock import OwnerLock
from genlore_server.errors import QueueFullError, QuotaExceededError, ShuttingDownError
from genlore_server.runs.active_run import ActiveRun
from genlore_server.runs.job import Slot, Tenant
from genlore_server.runs.scheduler import RunScheduler

_MAX_OVERFLOW_SHARES = 32
"""For how many collections one token may hold the guaranteed slots, beyond the queue's capacity."""


class RunRegistry:
    """The unfinished runs that this process owns, their queue slots, and the process's owner lock.

    A run holds a slot from before its creation is committed until its outcome is committed, and a
    replay holds one too. A full queue still admits a collection that holds few slots.

    Attributes:
        lock: Guards changes to this object and to `scheduler`. Its holder never starts a transaction.
        active_runs: The runs by id.
        slot_count: The queue's capacity.
        is_accepting: False once shutdown has begun; no slot can then be acquired.
        is_closed: True once no run may be added or started.
    """

    def __init__(self, kb_path: Path, worker_count: int, max_waiting_runs: int) -> None:
        self.lock = threading.RLock()
        self.active_runs: dict[int, ActiveRun] = {}
        self.scheduler = RunScheduler()
        self.slot_count = worker_count + max_waiting_runs
        self.is_accepting = True
        self.is_closed = False
        self._slots: set[Slot] = set()
        self._guaranteed_slot_count = math.ceil(worker_count / 2)  # an equal share beside one collection
        self._kb_path = kb_path
        self._owner_lock: OwnerLock | None = None

    @property
    def owner_lock(self) -> OwnerLock:
        """The owner lock. It is acquired on first use, so that a read-only command creates no lock file."""
        with self.lock:
            if self._owner_lock is None:
                self._owner_lock = OwnerLock(self._kb_path)
            return self._owner_lock

    def peek_owner(self) -> str | None:
        """Return this process's owner id, or None if it has not acquired the owner lock."""
        return self._owner_lock.owner if self._owner_lock else None

    @property
    def used_slot_count(self) -> int:
        return len(self._slots)

    def check_accepting(self) -> None:
        if not self.is_accepting:
            raise ShuttingDownError("the server is stopping; retry after it restarts")

    def acquire_slot(self, tenant: Tenant) -> Slot:
        with self.lock:
            self.check_accepting()
            caller_count = sum(slot.tenant.caller == tenant.caller for slot in self._slots)
            if tenant.quota.max_runs is not None and caller_count >= tenant.quota.max_runs:
                raise QuotaExceededError(tenant.caller, "max_runs", tenant.quota.max_runs)
            collection_count = sum(slot.tenant.collection == tenant.collection for slot in self._slots)
            is_guaranteed = (
                collection_count < self._guaranteed_slot_count
                and caller_count < self.slot_count + _MAX_OVERFLOW_SHARES * self._guaranteed_slot_count
            )
            if len(self._slots) >= self.slot_count and not is_guaranteed:
                raise QueueFullError("the queue is full; try again shortly")
            self._slots.add(slot := Slot(tenant))
            return slot

    def release_slot(self, slot: Slot) -> None:
        """Release `slot`, unless a run has taken it over."""
        with self.lock:
            if not any(active.slot is slot for active in self.active_runs.values()):
                self._slots.discard(slot)

    def add_run(self, active: ActiveRun) -> None:
        """Register a committed run as waiting. Its slot need not be acquired, so a full queue takes it."""
        with self.lock:
            self.active_runs[active.run.id] = active
            self._slots.add(active.slot)
            self.scheduler.waiting.append(active)

    def remove_run(self, active: ActiveRun) -> None:
        """Unregister a run, release its slot and notify its watchers."""
        with self.lock:
            # A retry may already have registered a new attempt under the same id.
            if self.active_runs.get(active.run.id) is active:
                del self.active_runs[active.run.id]
            self._slots.discard(active.slot)
        active.trace.finish()
        active.ended.set_result(None)

    def list_runs(self) -> list[ActiveRun]:
        """Return a snapshot, which is safe to iterate without the lock."""
        return list(self.active_runs.values())
