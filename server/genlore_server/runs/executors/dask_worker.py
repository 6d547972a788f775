"""The functions that run on a Dask worker. They never access the knowledge base."""

import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any

from distributed import get_worker, secede

from genlore_core.registry import load_builtin_term_types
from genlore_core.results.run import Progress, Result, StopPoint, StopReason
from genlore_core.search.context import SearchInterrupted
from genlore_core.tables.table import Table
from genlore_core.version import get_engine_version
from genlore_server.errors import RunFailedError
from genlore_server.runs.pausable_context import PausableContext
from genlore_server.runs.task import Task

_HEARTBEAT_TIMEOUT_SECONDS = 60
"""A search stops when the server has not polled it for this long."""
_HEARTBEAT_CHECK_SECONDS = 1
_MAX_STOPPED_KEYS = 1000

# Defining a term type parses its source, and `ast.parse` can fail in Python 3.11 if two threads are in it.
# So a worker's first tasks must not define them concurrently.
load_builtin_term_types()


@dataclass(frozen=True)
class WorkerRequest:
    key: str
    task: Task
    """Without its tables, which are sent separately."""
    seed: int
    threads: int
    replay: StopPoint | None
    engine_version: str


@dataclass
class WorkerStatus:
    progress: Progress | None = None


@dataclass
class _RunningTask:
    context: PausableContext
    status: WorkerStatus
    first_pause: Future[Any] = field(default_factory=Future)
    poll_time: float = field(default_factory=time.monotonic)


_running_tasks: dict[str, _RunningTask] = {}
_stopped_keys: deque[str] = deque(maxlen=_MAX_STOPPED_KEYS)


def execute_request(request: WorkerRequest, tables: Mapping[str, Table]) -> Result[Any]:
    if request.engine_version != get_engine_version():
        versions = f"engine {get_engine_version()}, and the server {request.engine_version}"
        raise RunFailedError(f"a Dask worker has {versions}; install the same genlore on both")
    status = WorkerStatus()
    threads = min(request.threads, get_worker().state.nthreads)

    def record_progress(progress: Progress) -> None:
        status.progress = progress

    context = PausableContext(request.seed, threads, record_progress, request.replay)
    running = _running_tasks[request.key] = _RunningTask(context, status)
    try:
        if request.key in _stopped_keys:
            raise SearchInterrupted(StopReason.CANCELLED)
        return _supervise_search(replace(request.task, tables=tables, cached_problem=None), running)
    finally:
        del _running_tasks[request.key]


def _supervise_search(task: Task, running: _RunningTask) -> Result[Any]:
    """Search in another thread, because only Dask's own thread can give up its slot for a pause."""
    with ThreadPoolExecutor(1, "genlore-run") as pool:
        search = pool.submit(task.execute, running.context)
        pending = {search, running.first_pause}
        while search in pending:
            done, pending = wait(pending, _HEARTBEAT_CHECK_SECONDS, FIRST_COMPLETED)
            if running.first_pause in done:
                secede()
            if time.monotonic() - running.poll_time > _HEARTBEAT_TIMEOUT_SECONDS:
                running.context.interrupt_reason = StopReason.DEADLINE
        return search.result()


def poll_task(key: str, stop_reason: StopReason | None, is_paused: bool) -> WorkerStatus | None:
    """Deliver the arguments, renew the heartbeat and return the status, or None if the task is not here."""
    if stop_reason:
        _stopped_keys.append(key)  # in case the task has not started yet
    if (running := _running_tasks.get(key)) is None:
        return None
    running.poll_time = time.monotonic()
    running.context.interrupt_reason = stop_reason
    running.context.set_paused(is_paused)
    if is_paused and not running.first_pause.done():
        running.first_pause.set_result(None)
    return running.status
