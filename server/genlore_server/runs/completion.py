"""Stores the outcome of a run: a result, an interruption or a failure."""

import logging
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

from sqlite_utils import Database

from genlore_core.errors import InputError
from genlore_core.results.fronts import Front
from genlore_core.results.run import Result, StopReason
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import CorruptDatabaseError, DatabaseLockedError, DiskFullError, InvalidStateError
from genlore_kb.runs import results, runs
from genlore_kb.runs.runs import State, StoredRun
from genlore_kb.sql import update_run
from genlore_kb.staging.stages import stage_result
from genlore_kb.staging.transaction import open_staged_write
from genlore_server.encodings.base import get_result_handler
from genlore_server.errors import OutOfMemoryError, RunFailedError
from genlore_server.runs.active_run import ActiveRun, Finalizer
from genlore_server.runs.registry import RunRegistry
from genlore_server.telemetry.events import Telemetry
from genlore_server.telemetry.logging import log_event, log_internal_error

# Values of `runs.stop_reason` for failed runs. They are not in `StopReason`, because no search returns them.
REFUSED = "refused"
"""The input was found to be invalid after the search had started."""
DATABASE_CORRUPT = "database_corrupt"
"""The knowledge base is corrupt."""
OUT_OF_MEMORY = "out_of_memory"


class _RunReleasedError(Exception):
    """The run now belongs to the next server."""


class OutcomeWriter:
    """Commits each active run's outcome once, and then removes the run from the registry."""

    def __init__(self, kb: KnowledgeBase, registry: RunRegistry, telemetry: Telemetry) -> None:
        self._kb = kb
        self._registry = registry
        self._telemetry = telemetry
        self._pool = ThreadPoolExecutor(sys.maxsize, "genlore-commit")
        self._background_commits: dict[ActiveRun, Future[None]] = {}
        """The unfinished commits in `_pool`."""

    def finish_run(self, active: ActiveRun, finalizer: Finalizer) -> None:
        """Commit the outcome that `finalizer` writes, unless another thread has already set one."""
        if self._set_finalizer(active, finalizer):
            self._try_commit(active)

    def finish_run_in_background(self, active: ActiveRun, finalizer: Finalizer) -> None:
        """As `finish_run`, without blocking: a commit waits for its collection's other staged writes."""
        if self._set_finalizer(active, finalizer):
            self._submit_commit(active)

    def retry_failed_commits(self) -> None:
        """Start another attempt at each failed commit. This never blocks."""
        for active in self._registry.list_runs():
            if active not in self._background_commits and active.commit_error and not active.ended.done():
                self._submit_commit(active)

    def wait_for_background_commits(self, timeout_seconds: float | None = None) -> None:
        wait(list(self._background_commits.values()), timeout_seconds)

    def _set_finalizer(self, active: ActiveRun, finalizer: Finalizer) -> bool:
        """Return False, and change nothing, if the run already has a finalizer."""
        with self._registry.lock:
            if is_first := active.finalizer is None:
                active.finalizer = finalizer
            return is_first

    def _submit_commit(self, active: ActiveRun) -> None:
        commit = self._background_commits[active] = self._pool.submit(self._try_commit, active)
        commit.add_done_callback(lambda _: self._background_commits.pop(active))

    def _try_commit(self, active: ActiveRun) -> None:
        """Commit the outcome. On an error, such as a full disk, keep it in memory for a retry."""
        try:
            self._commit_outcome_or_failure(active)
        except Exception as error:
            if not active.commit_error:
                log_event(
                    logging.ERROR, "cannot store a run yet", run=active.run.id, cause=type(error).__name__
                )
            active.commit_error = error
        else:
            active.commit_error = None
            active.discard_outcome()
            self._registry.remove_run(active)

    def _commit_outcome_or_failure(self, active: ActiveRun) -> None:
        """Commit the outcome. If that raises a permanent error, commit the run as failed instead."""
        try:
            self._commit_outcome(active)
        except (DiskFullError, DatabaseLockedError):
            raise
        except Exception as error:
            active.finalizer = partial(save_failure, run=active.run, error=diagnose_failure(self._kb, error))
            self._commit_outcome(active)

    def _commit_outcome(self, active: ActiveRun) -> None:
        assert active.finalizer

        def check_ownership(db: Database) -> None:
            if runs.get_run(db, active.run.id).owner != self._registry.owner_lock.owner:
                raise _RunReleasedError

        with suppress(_RunReleasedError):
            with open_staged_write(self._kb, active.run.collection, check_ownership) as db:
                active.finalizer(db)
                finished_run = runs.get_run(db, active.run.id)
            self._telemetry.record_run(finished_run)


def save_search_result(db: Database, run: StoredRun, result: Result[Any]) -> None:
    """Finish a run that was committed before its search."""
    get_result_handler(run.kind).prepare_collection(db, run.collection)
    stage_result(db, run.id)
    save_run_result(db, run, result)


def save_run_result(db: Database, run: StoredRun, result: Result[Any]) -> None:
    """Save the result and its solution, and finish the run."""
    get_result_handler("fronts" if isinstance(result.solution, Front) else run.kind).save_solution(
        db, run, result
    )
    results.save_result(db, run.id, result)
    state: State = "succeeded" if result.feasible else "infeasible"
    if result.search.stop_reason == StopReason.CANCELLED:
        state = "cancelled"
    runs.finish_run(db, run.id, state)


def save_interruption(db: Database, run_id: int, reason: StopReason) -> None:
    """Finish the run as cancelled, without a result."""
    update_run(db, run_id, {"stop_reason": reason.value})
    if reason == StopReason.ABANDONED:
        message = "its caller disconnected; repeating the request restarts it"
    else:
        message = "it was stopped before it had a result"
    runs.finish_run(db, run_id, "cancelled", message)


def save_failure(db: Database, run: StoredRun, error: Exception) -> None:
    """Finish a run that raised `error`. The message of an unexpected exception is not stored."""
    from genlore_core.search.context import SearchInterrupted

    if isinstance(error, SearchInterrupted):
        save_interruption(db, run.id, StopReason(error.reason))
    elif isinstance(error, InputError | InvalidStateError):
        update_run(db, run.id, {"stop_reason": REFUSED})
        runs.finish_run(db, run.id, "failed", str(error))
    elif isinstance(error, CorruptDatabaseError):
        update_run(db, run.id, {"stop_reason": DATABASE_CORRUPT})
        runs.finish_run(db, run.id, "failed", str(error.hide_backups()))
    elif isinstance(error, RunFailedError):
        runs.finish_run(db, run.id, "failed", str(error))
    elif isinstance(error, MemoryError):
        update_run(db, run.id, {"stop_reason": OUT_OF_MEMORY})
        runs.finish_run(
            db,
            run.id,
            "failed",
            str(error) if isinstance(error, OutOfMemoryError) else "it ran out of memory",
        )
    else:
        runs.finish_run(db, run.id, "failed", log_internal_error("a run failed", error, run=run.id))


def diagnose_failure(kb: KnowledgeBase, error: Exception) -> Exception:
    """Return the error to store for a failed run. An unexpected one may be caused by a corrupt database."""
    from genlore_core.search.context import SearchInterrupted

    expected_types = (
        SearchInterrupted,
        InputError,
        InvalidStateError,
        CorruptDatabaseError,
        RunFailedError,
        MemoryError,
    )
    return error if isinstance(error, expected_types) else kb.diagnose_error(error)


def can_restart(run: StoredRun) -> bool:
    """Return whether the run lacks a result only because of a disconnect, a deadline or a dead process."""
    if run.has_result or run.unreplayable:
        return False
    if run.state == "cancelled":
        return run.stop_reason in (StopReason.ABANDONED, StopReason.DEADLINE)
    return run.state == "interrupted"
