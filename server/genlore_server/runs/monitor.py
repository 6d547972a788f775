"""The run queue's background thread, which handles cancellation, time slices and periodic maintenance."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from genlore_core.results.run import StopReason
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import CorruptDatabaseError, DatabaseLockedError, DiskFullError
from genlore_kb.runs import runs
from genlore_server.runs.active_run import ActiveRun, Finalizer
from genlore_server.runs.completion import OutcomeWriter, save_interruption
from genlore_server.runs.registry import RunRegistry
from genlore_server.runs.scheduler import TIME_SLICE_SECONDS
from genlore_server.telemetry.logging import log_event, log_internal_error


@dataclass(frozen=True)
class MonitorParams:
    """Timing of the monitor thread.

    Attributes:
        poll_interval_seconds: The time between checks for cancelled runs.
        maintenance_interval_seconds: The time between retries of failed commits, and between checks
            for orphaned runs.
        stop_grace_seconds: How long an interrupted run may take to report its first solution before
            it is finished without a result.
    """

    poll_interval_seconds: float = 0.04
    maintenance_interval_seconds: float = 1.0
    stop_grace_seconds: float = 0.08


class RunMonitor:
    """Polls until the registry is closed. It serves all collections, so it never opens a staged write.

    Attributes:
        resume_orphaned_runs: If set, it is called in every maintenance pass.
    """

    def __init__(
        self,
        kb: KnowledgeBase,
        registry: RunRegistry,
        outcome_writer: OutcomeWriter,
        has_remote_executor: bool,
        assign_workers: Callable[[], None],
    ) -> None:
        self.resume_orphaned_runs: Callable[[], None] | None = None
        self._kb = kb
        self._registry = registry
        self._outcome_writer = outcome_writer
        self._has_remote_executor = has_remote_executor
        self._assign_workers = assign_workers
        self._slice_end_time = 0.0
        self._params = MonitorParams()
        self._has_logged_corruption = False
        self._wake_event = threading.Event()
        self._thread = threading.Thread(target=self._poll_until_closed, daemon=True)
        self._thread.start()

    def wake_up(self) -> None:
        """Start the next poll immediately."""
        self._wake_event.set()

    def join(self) -> None:
        """Wait for the thread to exit. The registry must be closed first."""
        self.wake_up()
        self._thread.join()

    def finish_interrupted_runs(self, finish_run: Callable[[ActiveRun, Finalizer], None]) -> None:
        """Call `finish_run` for each interrupted run that has no result to wait for."""
        scheduler = self._registry.scheduler
        for active in self._registry.list_runs():
            if reason := active.context.interrupt_reason:
                with self._registry.lock:
                    was_waiting = active in scheduler.waiting
                    if was_waiting:
                        scheduler.waiting.remove(active)
                        active.unload_task()
                if was_waiting or self._is_overdue_without_result(active) or active not in scheduler.started:
                    finalizer = partial(save_interruption, run_id=active.run.id, reason=reason)
                    finish_run(active, finalizer)

    def _is_overdue_without_result(self, active: ActiveRun) -> bool:
        """Return whether to stop waiting for the worker, which cannot be interrupted while it compiles."""
        if time.monotonic() - active.stop_request_time <= self._params.stop_grace_seconds:
            return False
        if active.context.interrupt_reason == StopReason.ABANDONED:
            return True
        # A remote worker may have an incumbent that it has not reported yet.
        return not (active.has_incumbent or self._has_remote_executor)

    def _poll_until_closed(self) -> None:
        next_maintenance_time = 0.0
        while not self._registry.is_closed:
            self._wake_event.wait(self._params.poll_interval_seconds)
            self._wake_event.clear()
            try:
                try:
                    self._rotate_workers()
                    self._apply_cancel_requests()
                finally:
                    self.finish_interrupted_runs(self._outcome_writer.finish_run_in_background)
                needs_maintenance = self.resume_orphaned_runs or self._registry.active_runs
                if needs_maintenance and time.monotonic() > next_maintenance_time:
                    next_maintenance_time = time.monotonic() + self._params.maintenance_interval_seconds
                    self._run_maintenance()
            except (DiskFullError, DatabaseLockedError):
                pass  # transient, so the next poll retries
            except Exception as error:
                self._log_poll_error(error)

    def _rotate_workers(self) -> None:
        if time.monotonic() > self._slice_end_time:
            self._slice_end_time = time.monotonic() + TIME_SLICE_SECONDS
            with self._registry.lock:
                self._registry.scheduler.record_usage()
            self._assign_workers()

    def _apply_cancel_requests(self) -> None:
        """Interrupt the runs that another process has asked, through the database, to cancel."""
        if self._registry.active_runs:
            with self._kb.read_transaction() as db:
                for run_id in runs.list_cancel_requests(db, self._registry.owner_lock.owner):
                    if active := self._registry.active_runs.get(run_id):
                        active.request_stop(StopReason.CANCELLED)

    def _run_maintenance(self) -> None:
        self._outcome_writer.retry_failed_commits()
        if resume_orphaned_runs := self.resume_orphaned_runs:
            resume_orphaned_runs()

    def _log_poll_error(self, error: Exception) -> None:
        """Log the error. Corruption is logged only once, because it recurs on every poll."""
        if self._has_logged_corruption:
            return
        cause = self._kb.diagnose_error(error)
        if isinstance(cause, CorruptDatabaseError):
            self._has_logged_corruption = True
            log_event(logging.ERROR, str(cause))
        else:
            log_internal_error("the run monitor failed", error)
