"""The in-memory state of an unfinished run that this process owns."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlite_utils import Database

from genlore_core.results.run import Progress, StopReason
from genlore_kb.runs.runs import StoredRun
from genlore_server.memory.reservation import Reservation
from genlore_server.runs.job import Job
from genlore_server.runs.task import Task, import_numba
from genlore_server.settings import get_cpu_count
from genlore_server.telemetry.tracing import RunTrace
from genlore_server.transport.quota import NO_QUOTA, Quota

if TYPE_CHECKING:
    from genlore_server.runs.pausable_context import PausableContext

Finalizer = Callable[[Database], None]
"""Writes a run's outcome inside a write transaction."""


@dataclass(eq=False)
class ActiveRun(Job):
    run: StoredRun
    task: Task | None
    """None if the task must be loaded from the knowledge base when the run starts."""
    reservation: Reservation
    waiter_count: int = 0
    """The number of calls that are waiting for the run."""
    is_detached: bool = True
    """Whether the run continues without waiters. If not, it is stopped when its last waiter leaves."""
    progress: Progress | None = None
    has_incumbent: bool = False
    stop_request_time: float = math.inf
    """The `time.monotonic()` of the first `request_stop`."""
    finalizer: Finalizer | None = None
    """Set by the first thread that determines the outcome. A later outcome is discarded."""
    commit_error: Exception | None = None
    """Why the outcome has not been committed yet."""
    trace: RunTrace = field(default_factory=RunTrace)
    ended: Future[None] = field(default_factory=Future)
    """Done when the outcome is committed, or the run is released to the next server."""

    def __post_init__(self) -> None:
        # A running future cannot be cancelled, so one watcher cannot cancel it for the others.
        self.ended.set_running_or_notify_cancel()

    def attach_call(self, is_waiting: bool) -> None:
        """Register a call for this run. One that does not wait, such as StartRun, detaches the run."""
        if is_waiting:
            self.waiter_count += 1
        else:
            self.is_detached = True

    def record_progress(self, progress: Progress) -> None:
        self.progress = progress
        if not progress.compiling:
            self.has_incumbent = True

    def request_stop(self, reason: StopReason) -> None:
        """Interrupt the search. Only the first reason is recorded."""
        if not self.context.interrupt_reason:
            self.context.interrupt_reason, self.stop_request_time = reason, time.monotonic()

    def unload_task(self) -> None:
        """Free a task that counts against the memory budget. It is loaded again when the run starts."""
        if self.reservation.granted_bytes:
            self.task = None
            self.reservation.clear_charges()

    def discard_outcome(self) -> None:
        """Free any pending outcome, and prevent another from being committed."""
        self.finalizer = lambda db: None


def create_search_context(
    seed: int, threads: int, quota: Quota = NO_QUOTA, deadline: float = math.inf
) -> "PausableContext":
    """Create a search context. `threads=0` selects one thread per CPU."""
    import_numba()  # deferred, because read-only calls never need it
    from genlore_server.runs.pausable_context import PausableContext

    threads = threads or get_cpu_count()
    return PausableContext(seed, min(threads, quota.max_threads or threads), deadline=deadline)
