"""A bounded queue of runs, and the worker threads that execute them."""

import math
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from genlore_core.results.run import StopReason
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import CorruptDatabaseError, DatabaseLockedError, DiskFullError
from genlore_kb.runs import owner_lock
from genlore_kb.runs.runs import StoredRun
from genlore_server.errors import SchedulerUnavailableError, ShuttingDownError
from genlore_server.memory.reservation import get_current_reservation
from genlore_server.memory.server_memory import ServerMemory
from genlore_server.runs import recovery
from genlore_server.runs.active_run import ActiveRun, create_search_context
from genlore_server.runs.completion import OutcomeWriter
from genlore_server.runs.execution import execute_run
from genlore_server.runs.executors.threads import Executor
from genlore_server.runs.job import Job, Slot, Tenant
from genlore_server.runs.monitor import RunMonitor
from genlore_server.runs.registry import RunRegistry
from genlore_server.runs.task import Task
from genlore_server.settings import Settings, get_cpu_count
from genlore_server.telemetry.events import Telemetry
from genlore_server.transport.quota import Quota

if TYPE_CHECKING:
    from genlore_server.runs.pausable_context import PausableContext

_STOP_TIMEOUT_SECONDS = 5
"""How long a retry waits for the interrupted attempt of its run to finish."""
_STORE_TIMEOUT_SECONDS = 120
"""How long a shutdown waits for the results that are being stored."""


class RunQueue:
    """Admits, starts, pauses and cancels the runs that this process owns. It is thread-safe."""

    def __init__(
        self,
        kb: KnowledgeBase,
        executor: Executor,
        settings: Settings,
        telemetry: Telemetry,
        get_quota: Callable[[str], Quota],
        memory: ServerMemory,
    ) -> None:
        self.executor = executor
        self.registry = RunRegistry(kb.path, settings.workers, settings.queue)
        self._kb = kb
        self._settings = settings
        self._get_quota = get_quota
        self._cpu_count = math.inf if settings.scheduler else get_cpu_count()
        self._memory = memory
        self._run_pool = ThreadPoolExecutor(sys.maxsize, "genlore-run")  # a paused run keeps its thread
        self._tracer = telemetry.tracer
        self._outcome_writer = OutcomeWriter(kb, self.registry, telemetry)
        self._monitor = RunMonitor(
            kb, self.registry, self._outcome_writer, bool(settings.scheduler), self.assign_workers
        )

    @property
    def owner(self) -> str:
        """This process's value of `runs.owner`. Reading it acquires the owner lock."""
        return self.registry.owner_lock.owner

    @contextmanager
    def reserve_slot(self, collection: str, caller: str) -> Iterator[Slot]:
        """Hold a queue slot while the caller commits a run and passes it to `add_run`."""
        if not self.executor.is_available():
            raise SchedulerUnavailableError
        slot = self.registry.acquire_slot(self._get_tenant(collection, caller))
        try:
            yield slot
        finally:
            self.registry.release_slot(slot)

    def add_run(
        self,
        slot: Slot,
        run: StoredRun,
        task: Task | None,
        deadline: float = math.inf,
        is_waiting: bool = False,
    ) -> None:
        """Queue a committed run. `assign_workers` starts it.

        Args:
            slot: The slot that the run takes over.
            run: The run, which this process must own.
            task: Its task, or None to load it from the knowledge base.
            deadline: The `time.monotonic()` at which its search must stop.
            is_waiting: Whether the call waits for the run. Such a call must call `detach_call` when it ends.
        """
        context = create_search_context(run.seed, run.threads, slot.tenant.quota, deadline)
        reservation = self._memory.create_reservation(self._memory.work, run.collection)
        if task and (submitting_reservation := get_current_reservation()):
            submitting_reservation.transfer_charges(reservation)
        active = ActiveRun(
            run, task, reservation, is_detached=False, slot=slot, context=context, crash_count=run.crashes
        )
        active.attach_call(is_waiting)
        active.trace = self._tracer.trace_run(run)
        with self.registry.lock:
            if self.registry.is_closed:
                return
            self.registry.add_run(active)
            must_wait = self.registry.used_slot_count > (
                slot.tenant.quota.max_running or self._settings.workers
            )
            if must_wait:
                active.unload_task()

    def assign_workers(self) -> None:
        """Start, pause and resume jobs according to their shares. This never blocks."""
        scheduler = self.registry.scheduler
        with self.registry.lock:
            if not self.registry.is_closed:
                capacity = self.executor.get_capacity(scheduler.is_contended())
                for job in scheduler.assign_workers(
                    int(min(self._settings.workers, capacity)), self._cpu_count
                ):
                    if isinstance(job, ActiveRun):
                        self._run_pool.submit(self._execute_and_finish, job)

    @contextmanager
    def release_worker(self, job: Job) -> Iterator[None]:
        """Pause a started job while its own thread waits for another resource.

        The block must poll `get_stop_reason`, because `raise_if_stopped` would wait for the block's end.
        """
        with self.registry.lock:
            job.is_blocked = True
            for other in self.registry.scheduler.waiting:  # it may be unable to start before `job` ends
                if isinstance(other, ActiveRun):
                    other.unload_task()
        self.assign_workers()
        try:
            yield
        finally:
            job.is_blocked = False
            self.assign_workers()

    def attach_call(self, run_id: int, deadline: float, is_waiting: bool) -> bool:
        """Attach a repeated request to its run, and return whether the run is active in this process.

        If the run has been interrupted, wait for it to finish and return False, so that the caller can
        restart it. `deadline` and `is_waiting` are as in `add_run`.
        """
        with self.registry.lock:
            active = self.registry.active_runs.get(run_id)
            if active and not active.context.interrupt_reason:
                active.attach_call(is_waiting)
                if not active.is_detached:
                    active.context.deadline = min(active.context.deadline, deadline)
                return True
        if active and not active.commit_error:
            with suppress(TimeoutError):
                active.ended.result(_STOP_TIMEOUT_SECONDS)
        return False

    def detach_call(self, run_id: int) -> None:
        """Remove a waiter, and stop the run if it was the last one. This never blocks."""
        with self.registry.lock:
            if active := self.registry.active_runs.get(run_id):
                active.waiter_count -= 1
                if active.waiter_count == 0 and not active.is_detached:
                    active.request_stop(
                        StopReason.ABANDONED if active.run.request_id else StopReason.CANCELLED
                    )
                    self._monitor.wake_up()

    def cancel_run(self, run_id: int) -> None:
        """Stop the run if this process owns it. This never blocks."""
        if active := self.registry.active_runs.get(run_id):
            active.request_stop(StopReason.CANCELLED)
            self._monitor.wake_up()

    @contextmanager
    def schedule_replay(self, collection: str, caller: str, context: "PausableContext") -> Iterator[None]:
        """Wait for a worker, and let the calling thread's search take turns with the other jobs."""
        registry, scheduler = self.registry, self.registry.scheduler
        slot = registry.acquire_slot(self._get_tenant(collection, caller))
        job = Job(slot=slot, context=context, is_replay=True)
        context.set_paused(True)
        try:
            with registry.lock:
                scheduler.waiting.append(job)
            self.assign_workers()
            if job in scheduler.waiting and (reservation := get_current_reservation()):
                reservation.clear_charges()  # a started run may need this memory before `job` can start
            context.raise_if_stopped()
            yield
        finally:
            with registry.lock:
                for jobs in (scheduler.waiting, scheduler.started):
                    if job in jobs:
                        jobs.remove(job)
            registry.release_slot(slot)
            self.assign_workers()

    def enable_recovery(self) -> None:
        """Resume the runs of dead processes, now and then periodically.

        The first pass is synchronous, so that no caller sees a run of the previous server as interrupted.
        """
        with suppress(Exception):  # the monitor retries, and logs the error
            self._resume_orphaned_runs()
        self._monitor.resume_orphaned_runs = self._resume_orphaned_runs

    def stop_accepting_runs(self) -> None:
        self._monitor.resume_orphaned_runs = None
        self.registry.is_accepting = False

    def suspend_runs(self) -> None:
        """Abort every search, and leave its run queued in the database for the next server."""
        registry = self.registry
        with registry.lock:
            registry.is_accepting, registry.is_closed = False, True
            registry.scheduler.waiting.clear()
            for active in registry.list_runs():
                if active.finalizer or active.context.interrupt_reason:
                    continue  # its outcome is already determined
                active.request_stop(StopReason.SUSPENDED)
                active.discard_outcome()
                active.commit_error = ShuttingDownError(
                    f"the server is stopping; run {active.run.id} resumes after it restarts"
                )
                registry.remove_run(active)
            storing = [a.ended for a in registry.list_runs() if a.finalizer and not a.commit_error]
        wait(storing, _STORE_TIMEOUT_SECONDS)  # releasing such a run would undo its staged write
        self._monitor.join()
        self._outcome_writer.wait_for_background_commits(_STORE_TIMEOUT_SECONDS)
        self._release_stored_runs()

    def close(self) -> None:
        """Cancel the remaining runs, which store their best solutions, and release all resources."""
        registry = self.registry
        with registry.lock:
            registry.is_accepting, registry.is_closed = False, True
            for active in registry.list_runs():
                active.request_stop(StopReason.CANCELLED)
        self._monitor.join()
        self._monitor.finish_interrupted_runs(self._outcome_writer.finish_run)
        self._run_pool.shutdown()
        self._outcome_writer.wait_for_background_commits()
        self.executor.close()
        self._release_stored_runs()
        if registry.peek_owner():
            registry.owner_lock.close()

    def _execute_and_finish(self, active: ActiveRun) -> None:
        try:
            active.trace.start_phase("search")
            finalizer = execute_run(
                self._kb,
                self.executor,
                active,
                self._settings.max_seconds,
                partial(self.release_worker, active),
            )
            active.trace.start_phase("store")
            self._outcome_writer.finish_run(active, finalizer)
            del finalizer
        finally:
            # Break the reference cycle between the run and its context, to free the tables immediately.
            active.task = None
            active.context.on_progress = lambda progress: None
            active.reservation.collect_garbage()
            active.reservation.close()
            with self.registry.lock:
                self.registry.scheduler.started.remove(active)
            self.assign_workers()

    def _get_tenant(self, collection: str, caller: str) -> Tenant:
        return Tenant(collection, caller, self._get_quota(caller))

    def _resume_orphaned_runs(self) -> None:
        if recovery.has_orphaned_runs(self._kb, self.registry.peek_owner()):
            for run in recovery.claim_orphaned_runs(self._kb, self.owner):
                self.add_run(Slot(self._get_tenant(run.collection, run.caller)), run, None)
            self.assign_workers()

    def _release_stored_runs(self) -> None:
        """Give up ownership of the unfinished runs, so that the shutdown does not count as their crash."""
        if self.registry.peek_owner() and not self._settings.embedded:
            with (
                suppress(DiskFullError, DatabaseLockedError, CorruptDatabaseError),
                self._kb.write_transaction() as db,
            ):
                owner_lock.release_runs(db, self.owner)
