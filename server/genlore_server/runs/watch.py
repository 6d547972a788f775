"""Waits for a run to finish, whichever process owns it."""

import asyncio
from collections.abc import AsyncIterator

from genlore_api.v1 import runs_pb2
from genlore_core.errors import InputError, format_list
from genlore_core.results.run import Progress
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.errors import InfeasibleError, OutOfMemoryError, RunFailedError, SchedulerUnavailableError
from genlore_server.runs import recovery
from genlore_server.runs.completion import DATABASE_CORRUPT, OUT_OF_MEMORY, REFUSED
from genlore_server.runs.messages import build_run_message
from genlore_server.transport.request_context import RequestContext

_POLL_INTERVAL_SECONDS = 0.1
_MAX_ORPHAN_POLLS = 25
"""How many polls an embedded server waits for a standalone server to resume an orphaned run."""


async def update_run_states(call: RequestContext) -> None:
    """Mark the runs of dead processes as interrupted. If there are none, this costs two indexed reads."""
    if recovery.has_stale_states(call.kb, call.state.queue.registry.peek_owner()):
        await call.run_in_thread(recovery.mark_interrupted_runs, call.kb)


async def watch_progress(call: RequestContext, run_id: int) -> AsyncIterator[Progress]:
    """Yield each new progress value until the run finishes, or is interrupted and no server resumes it."""
    queue = call.state.queue
    call.memory.release_work_memory()
    orphan_poll_count = 0
    while True:
        if active := queue.registry.active_runs.get(run_id):
            ended = asyncio.wrap_future(active.ended)
            last_progress = None
            while not (ended.done() or active.commit_error):
                if not (queue.executor.is_available() or active.context.interrupt_reason):
                    raise SchedulerUnavailableError
                if active.progress and active.progress != last_progress:
                    last_progress = active.progress
                    yield last_progress
                await asyncio.wait([ended], timeout=_POLL_INTERVAL_SECONDS)
            if active.commit_error:
                raise active.commit_error.with_traceback(None)
        run = await call.run_in_thread(_load_run, call, run_id)
        if run.stop_reason == DATABASE_CORRUPT:
            raise await call.run_in_thread(
                call.kb.create_corruption_error, f"run {run_id} failed because of it"
            )
        if run.has_ended and run.state != "interrupted":
            return
        if call.state.settings.embedded:
            is_unowned = run.state == "interrupted" or recovery.is_orphan(call.kb, run)
            orphan_poll_count = orphan_poll_count + 1 if is_unowned else 0
            if orphan_poll_count > _MAX_ORPHAN_POLLS:
                await update_run_states(call)
                return
        await asyncio.sleep(_POLL_INTERVAL_SECONDS)


async def wait_for_run(call: RequestContext, run_id: int) -> runs_pb2.Run:
    """Wait for the run to finish, and return it whatever its outcome."""
    async for _ in watch_progress(call, run_id):
        pass
    return await call.run_in_thread(load_run_message, call, run_id)


async def wait_for_feasible_result(call: RequestContext, run: StoredRun) -> runs_pb2.Run:
    """Wait for a run that this call submitted, and raise unless it has a feasible result."""
    message = await wait_for_run(call, run.id)
    if message.stop_reason == REFUSED:
        raise InputError(message.error)
    if message.stop_reason == OUT_OF_MEMORY:
        raise OutOfMemoryError(f"run {run.id} failed: {message.error}")
    if not message.HasField("score"):
        raise RunFailedError(f"run {run.id} has no result: {message.error}")
    if not message.feasible:
        violated = [constraint.label for constraint in message.constraints if not constraint.met]
        raise InfeasibleError(
            run.id, f"run {run.id} did not meet {format_list(violated)}. {message.conflict.reason}".strip()
        )
    return message


def load_run_message(call: RequestContext, run_id: int) -> runs_pb2.Run:
    with call.kb.read_transaction() as db:
        return build_run_message(db, runs.get_run(db, run_id))


def _load_run(call: RequestContext, run_id: int) -> StoredRun:
    with call.kb.read_transaction() as db:
        return runs.get_run(db, run_id)
