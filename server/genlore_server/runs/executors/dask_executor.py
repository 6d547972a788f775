"""Executes tasks on a Dask cluster. Each table is sent once, and the workers replicate it."""

import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from distributed import Client, KilledWorker

from genlore_core.results.run import Result
from genlore_core.search.context import SearchInterrupted
from genlore_core.tables.table import Table
from genlore_core.version import get_engine_version
from genlore_kb.runs import datasets
from genlore_server.errors import RunFailedError, SchedulerUnavailableError, StartupError
from genlore_server.runs.executors import dask_worker
from genlore_server.runs.pausable_context import PausableContext
from genlore_server.runs.task import Task
from genlore_server.telemetry.logging import log_event

_CONNECT_TIMEOUT_SECONDS = 5
_POLL_INTERVAL_SECONDS = 0.1
_TABLE_TTL_SECONDS = 10
"""How long a table stays on the cluster after its last use."""
_EXPIRY_INTERVAL_SECONDS = 1
_MAX_ATTEMPTS = 4
"""A run fails after the cluster has lost it this many times."""
_RECONNECT_INTERVAL_SECONDS = 0.5
_TASKS_PER_THREAD = 2
"""The second task keeps a thread of the cluster busy while the result of the first is stored."""


@dataclass(eq=False)
class _SubmittedTask:
    context: PausableContext
    worker_address: str | None = None
    has_seceded: bool = False
    """Whether it has ever been paused. From then on, Dask does not count it against its worker's threads."""


class DaskExecutor:
    def __init__(self, address: str) -> None:
        self._address = address
        self._thread_counts: dict[str, int] = {}
        self._submitted_tasks: set[_SubmittedTask] = set()
        try:
            self._connect()
            self._count_threads()
        except (OSError, ValueError, TypeError, SchedulerUnavailableError) as error:
            raise StartupError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._closed = threading.Event()
        self._reconnect_thread = threading.Thread(target=self._reconnect_until_closed, daemon=True)
        self._reconnect_thread.start()

    def is_available(self) -> bool:
        return bool(self.client.status == "running")

    def get_worker_count(self) -> int:
        return max(1, _TASKS_PER_THREAD * self._count_threads())

    def get_capacity(self, is_contended: bool) -> float:
        has_seceded_tasks = any(task.has_seceded for task in list(self._submitted_tasks))
        tasks_per_thread = 1 if is_contended or has_seceded_tasks else _TASKS_PER_THREAD
        return max(1, tasks_per_thread * sum(self._thread_counts.values()))

    def execute_task(self, task: Task, context: PausableContext) -> Result[Any]:
        """Execute the task. If a worker or the scheduler is lost, resubmit it: its seed fixes the result."""
        loss_count = 0
        while loss_count < _MAX_ATTEMPTS:
            self._wait_for_worker(context)
            client = self.client
            try:
                return self._submit_task(task, context)
            except (CancelledError, KilledWorker, OSError):
                # Dask itself reruns a lost task, but not one whose tables were lost with it.
                if client.status == "running":
                    loss_count += 1
            except Exception as error:
                # A disconnected client fails with arbitrary exception types.
                if client.status == "running" or isinstance(error, SearchInterrupted):
                    raise
        raise RunFailedError(f"the Dask cluster lost this run {_MAX_ATTEMPTS} times; see its workers' logs")

    def close(self) -> None:
        self._closed.set()
        self._reconnect_thread.join()
        self._tables.close()
        self.client.close()

    def _connect(self) -> None:
        client = Client(self._address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        self._tables = _TableCache(client)
        self.client = client

    def _reconnect_until_closed(self) -> None:
        """Track the cluster's size, and replace the Dask client when it closes, which is permanent."""
        while not self._closed.wait(_RECONNECT_INTERVAL_SECONDS):
            if self.client.status == "closed":
                self._tables.close()
                with suppress(Exception):  # a scheduler that is starting or stopping fails in many ways
                    self._connect()
                    log_event(logging.INFO, "reconnected to the Dask scheduler")
            with suppress(SchedulerUnavailableError):
                self._count_threads()

    def _count_threads(self) -> int:
        if self.is_available():
            with suppress(OSError, RuntimeError, AttributeError, CancelledError):  # it has just disconnected
                self._thread_counts = self.client.nthreads()
                return sum(self._thread_counts.values())
        raise SchedulerUnavailableError

    def _wait_for_worker(self, context: PausableContext) -> None:
        while True:
            with suppress(SchedulerUnavailableError):
                if self._count_threads():
                    return
            context.raise_if_stopped()
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _submit_task(self, task: Task, context: PausableContext) -> Result[Any]:
        with self._tables.acquire_tables(task.tables) as tables:
            key = f"genlore-{uuid.uuid4().hex}"
            request = dask_worker.WorkerRequest(
                key,
                replace(task, tables={}),
                context.seed,
                context.threads,
                context.replay,
                get_engine_version(),
            )
            self._submitted_tasks.add(submitted := _SubmittedTask(context, self._select_vacated_worker()))
            try:
                future = self.client.submit(
                    dask_worker.execute_request,
                    request,
                    tables,
                    key=key,
                    workers=submitted.worker_address,
                    allow_other_workers=bool(submitted.worker_address),
                )
                return self._wait_for_result(future, submitted)
            finally:
                self._submitted_tasks.remove(submitted)

    def _select_vacated_worker(self) -> str | None:
        """Return the worker with the most free threads if a task is paused, which Dask may not know yet."""
        tasks, thread_counts = list(self._submitted_tasks), self._thread_counts
        if not any(task.context.is_paused for task in tasks):
            return None
        busy_counts = Counter(task.worker_address for task in tasks if not task.context.is_paused)
        return max(
            thread_counts, key=lambda address: thread_counts[address] - busy_counts[address], default=None
        )

    def _wait_for_result(self, future: Any, submitted: _SubmittedTask) -> Result[Any]:
        """Wait for the task while polling its worker, since Dask cannot stop, pause or observe it."""
        context = submitted.context
        worker_addresses: list[str] | None = None
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while True:
            # Dask's own `result(timeout)` races with its timeout, and may raise UnboundLocalError.
            if done.wait(_POLL_INTERVAL_SECONDS) or future.done():
                return future.result()  # type: ignore[no-any-return]
            stop_reason, is_paused = context.get_stop_reason(), context.is_paused
            submitted.has_seceded |= is_paused
            responses = self.client.run(
                dask_worker.poll_task,
                future.key,
                stop_reason,
                is_paused,
                workers=worker_addresses,
                on_error="ignore",
            )
            statuses = {worker: status for worker, status in responses.items() if status is not None}
            for progress in filter(None, (status.progress for status in statuses.values())):
                context.on_progress(progress)
            if stop_reason and not (statuses or worker_addresses or future.done()):
                future.cancel()
                raise SearchInterrupted(stop_reason)
            worker_addresses = list(statuses) or None
            submitted.worker_address = next(iter(statuses), submitted.worker_address)


class _TableCache:
    """The tables on the cluster, by content hash. They hold personal data, so they expire soon after use."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.futures: dict[str, Any] = {}
        self.last_used: dict[str, float] = {}
        self.reference_counts: Counter[str] = Counter()
        self.lock = threading.Lock()
        self.closed = threading.Event()
        threading.Thread(target=self._release_expired_tables, daemon=True).start()

    @contextmanager
    def acquire_tables(self, tables: Mapping[str, Table]) -> Iterator[dict[str, Any]]:
        hashes = {str(name): datasets.serialize_table(table).hash for name, table in tables.items()}
        with self.lock:
            for name, table_hash in hashes.items():
                if table_hash not in self.futures or self.futures[table_hash].status != "finished":
                    self.futures[table_hash] = self.client.scatter([tables[name]], hash=False, direct=False)[
                        0
                    ]
                    self.last_used[table_hash] = time.monotonic()
            self.reference_counts.update(hashes.values())
            futures = {name: self.futures[table_hash] for name, table_hash in hashes.items()}
        try:
            yield futures
        finally:
            with self.lock:
                self.reference_counts -= Counter(hashes.values())
                self.last_used |= dict.fromkeys(hashes.values(), time.monotonic())

    def close(self) -> None:
        self.closed.set()

    def _release_expired_tables(self) -> None:
        while not self.closed.wait(_EXPIRY_INTERVAL_SECONDS):
            with self.lock:
                for table_hash, last_used in list(self.last_used.items()):
                    if (
                        not self.reference_counts[table_hash]
                        and time.monotonic() - last_used > _TABLE_TTL_SECONDS
                    ):
                        del self.last_used[table_hash]
                        self.futures.pop(table_hash).release()
