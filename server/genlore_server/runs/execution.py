"""Executes one run on a worker thread."""

from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from genlore_core.results.run import Result, StopReason
from genlore_core.version import get_engine_version
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import DiskFullError
from genlore_kb.runs import runs
from genlore_server.memory.reservation import MemoryPendingError
from genlore_server.runs.active_run import ActiveRun, Finalizer
from genlore_server.runs.completion import (
    diagnose_failure,
    save_failure,
    save_interruption,
    save_search_result,
)
from genlore_server.runs.executors.threads import Executor
from genlore_server.runs.requests.inputs import load_stored_task

_POLL_INTERVAL_SECONDS = 0.04


def execute_run(
    kb: KnowledgeBase,
    executor: Executor,
    active: ActiveRun,
    max_seconds: float,
    release_worker: Callable[[], AbstractContextManager[None]],
) -> Finalizer:
    """Search for at most `max_seconds`, and return the finalizer that stores the result or the error.

    While the run waits for memory, it is inside `release_worker`.
    """
    run, context = active.run, active.context
    context.on_progress = active.record_progress
    context.set_time_limit(min(max_seconds, active.slot.tenant.quota.max_seconds or max_seconds))
    try:
        context.raise_if_stopped()
        # This write only attributes crashes to the run, so it is not synced and may fail.
        with suppress(DiskFullError), kb.write_transaction(synced=False) as db:
            runs.mark_running(db, run, get_engine_version())
        while (result := _try_execute_task(kb, executor, active)) is None:
            with release_worker():
                _wait_for_memory(active)
            context.raise_if_stopped()
    except Exception as error:
        return partial(save_failure, run=run, error=diagnose_failure(kb, error))
    if context.interrupt_reason == StopReason.ABANDONED:
        return partial(save_interruption, run_id=run.id, reason=StopReason.ABANDONED)
    return partial(save_search_result, run=run, result=result)


def _try_execute_task(kb: KnowledgeBase, executor: Executor, active: ActiveRun) -> Result[Any] | None:
    """Return the result, or None if the run must wait for memory and then start again."""

    def execute_task() -> Result[Any]:
        task, active.task = active.task, None  # so that unwinding frees it
        if task is None:
            with kb.read_transaction() as db:
                task = load_stored_task(db, active.run)
        task.compiled.reserve_search()  # a remote executor's result is also stored by this process
        return executor.execute_task(task, active.context)

    with suppress(MemoryPendingError):
        return active.reservation.run(execute_task)
    return None


def _wait_for_memory(active: ActiveRun) -> None:
    active.progress, active.has_incumbent = None, False
    active.reservation.clear_charges()
    granted = active.reservation.wait_for_memory()
    while not (active.context.get_stop_reason() or wait([granted], _POLL_INTERVAL_SECONDS).done):
        pass
