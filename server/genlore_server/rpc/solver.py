"""Handlers that validate specs, and that start, watch and cancel runs."""

import json
import math
from collections.abc import AsyncIterator
from functools import partial

from genlore_api.v1.inputs_pb2 import CheckSpecResponse, File, GetSpecSchemaRequest, Mistake, RunRequest
from genlore_api.v1.runs_pb2 import CancelRunRequest, Run, WatchRunRequest, WatchRunResponse
from genlore_core.errors import Diagnostic, InputError
from genlore_core.spec.schema import build_json_schema
from genlore_kb.runs.runs import StoredRun
from genlore_server.runs import recovery, watch
from genlore_server.runs.messages import build_progress_message, build_run_summary
from genlore_server.runs.requests.collection_identity import validate_collection
from genlore_server.runs.requests.inputs import build_task
from genlore_server.runs.requests.outdated_roster import validate_roster
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.submission import submit_run
from genlore_server.transport.request_context import RequestContext, rpc


def start_requested_run(
    call: RequestContext, request: RunRequest, deadline: float = math.inf, required_kind: str = ""
) -> StoredRun:
    """Validate, commit and queue a run. If `required_kind` is set, reject a spec of any other kind."""
    key = compute_request_key(request)
    task = build_task(call.kb, request, partial(call.authorize, write=True))
    spec = task.compiled.problem.spec
    if required_kind and spec.kind != required_kind:
        raise InputError(
            f"this call needs `type: {required_kind}`, got a {spec.kind} spec; send it to Optimize",
            spec.encoding,
        )
    return submit_run(call, task, request, key, deadline=deadline)


@rpc("Optimize")
async def optimize(call: RequestContext, request: RunRequest) -> Run:
    return await watch.wait_for_feasible_result(
        call, await call.run_in_thread(start_requested_run, call, request, call.deadline)
    )


@rpc("StartRun")
def start_run(call: RequestContext, request: RunRequest) -> Run:
    run = start_requested_run(call, request)
    return watch.load_run_message(call, run.id) if run.has_ended else build_run_summary(run)


@rpc("CheckSpec")
def check_spec(call: RequestContext, request: RunRequest) -> CheckSpecResponse:
    try:
        task = build_task(call.kb, request, call.authorize)
        validate_collection(call, task)
        with call.kb.read_transaction() as db:
            validate_roster(db, task)
    except InputError as error:
        return CheckSpecResponse(mistakes=map(_build_diagnostic_message, error.diagnostics))
    compiled = task.compiled
    row_counts = {name: len(table) for name, table in compiled.problem.tables.items()}
    return CheckSpecResponse(notes=compiled.notes, rows=row_counts, impossible=compiled.infeasibility_reason)


def _build_diagnostic_message(diagnostic: Diagnostic) -> Mistake:
    location = diagnostic.location
    return Mistake(file=location.file, line=location.line, column=location.column, message=diagnostic.message)


@rpc("GetSpecSchema")
def get_spec_schema(call: RequestContext, request: GetSpecSchemaRequest) -> File:
    return File(name="spec.schema.json", data=(json.dumps(build_json_schema(), indent=1) + "\n").encode())


@rpc("WatchRun")
async def watch_run(call: RequestContext, request: WatchRunRequest) -> AsyncIterator[WatchRunResponse]:
    def get_run_id() -> int:
        with call.kb.read_transaction() as db:
            return call.get_authorized_run(db, request.run).id

    run_id = await call.run_in_thread(get_run_id)
    async for progress in watch.watch_progress(call, run_id):
        yield WatchRunResponse(progress=build_progress_message(progress))
    yield WatchRunResponse(run=await call.run_in_thread(watch.load_run_message, call, run_id))


@rpc("CancelRun")
async def cancel_run(call: RequestContext, request: CancelRunRequest) -> Run:
    def request_cancel() -> int:
        with call.kb.read_transaction() as db:
            run_id = call.get_authorized_run(db, request.run, write=True).id
        call.state.queue.cancel_run(run_id)
        recovery.cancel_stored_run(call.kb, run_id)
        return run_id

    return await watch.wait_for_run(call, await call.run_in_thread(request_cancel))
