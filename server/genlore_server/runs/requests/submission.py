"""Creates runs. `create_run` is the only function that inserts one."""

import math
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlite_utils import Database

from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_core.engine import SEARCH_PURPOSE
from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.run import Result
from genlore_core.version import get_engine_version
from genlore_kb.runs import datasets, owner_lock, runs
from genlore_kb.runs.runs import NewRun, StoredRun
from genlore_kb.staging.stages import stage_result
from genlore_server.encodings.base import get_result_handler
from genlore_server.memory.reservation import get_current_reservation
from genlore_server.runs.completion import can_restart, save_run_result
from genlore_server.runs.requests.collection_identity import validate_collection
from genlore_server.runs.requests.outdated_roster import validate_roster
from genlore_server.runs.requests.request_key import RequestKey
from genlore_server.runs.task import Task
from genlore_server.transport.request_context import RequestContext

_RANDOM_SEED_LIMIT = 2**31
"""The exclusive upper bound of a seed that the server draws."""


@dataclass(frozen=True)
class Submission:
    """Everything that is committed when a run is created."""

    run: NewRun
    tables: Mapping[str, datasets.SerializedTable] = field(default_factory=dict)
    run_inputs: RunInputs | None = None
    result: Result[Any] | None = None
    """Set for a run that needs no search, which is finished in the transaction that creates it."""
    has_random_seed: bool = False


def create_run(
    call: RequestContext,
    submission: Submission,
    on_created: Callable[[Database, StoredRun], None] | None = None,
    on_repeated: Callable[[Database, StoredRun], None] | None = None,
) -> tuple[StoredRun, bool]:
    """Commit a run, or find the original with its request id. Return the run and whether it is new.

    Args:
        on_created: Called in the transaction with a new run.
        on_repeated: Called in the transaction with the original run, if the request is a retry.
    """
    new_run = submission.run
    if reservation := get_current_reservation():
        reservation.mark_committed()
    with call.open_collection_write(new_run.collection) as db:
        if original := _find_original_run(db, submission):
            run, callback = original, on_repeated
        else:
            run, callback = _insert_submission(db, submission), on_created
        if callback:
            callback(db, run)
            run = runs.get_run(db, run.id)
        dataset_ids = [table.hash for table in submission.tables.values()]
        call.audit.add_resources(run.collection, [run.id], dataset_ids)
        call.audit.save_change(db)
    return run, original is None


def _insert_submission(db: Database, submission: Submission) -> StoredRun:
    new_run = submission.run
    if submission.result is not None:
        get_result_handler(new_run.kind).prepare_collection(db, new_run.collection)
    datasets.stage_datasets(db, new_run.collection, submission.tables.values())
    if new_run.parent is not None:
        runs.get_run(db, new_run.parent)  # it may have been deleted since it was read
    run = runs.get_run(db, runs.insert_run(db, new_run))
    datasets.attach_datasets(db, run.id, new_run.collection, dict(submission.tables))
    if submission.run_inputs is not None:
        get_result_handler(new_run.kind).record_run_inputs(db, run.id, submission.run_inputs)
    if submission.result is None:
        return run
    runs.finish_run(db, run.id, "cancelled")  # so that no server resumes it if this process dies
    stage_result(db, run.id, creates_run=True)
    save_run_result(db, run, submission.result)
    return runs.get_run(db, run.id)


def submit_run(
    call: RequestContext,
    task: Task,
    request: RunRequest,
    key: RequestKey,
    parent: int | None = None,
    deadline: float = math.inf,
) -> StoredRun:
    """Commit the run and queue it. For a retry, return the original run with this request id."""
    queue = call.state.queue
    if reservation := get_current_reservation():
        reservation.validate_charge(task.compiled.search_bytes, SEARCH_PURPOSE)
    submission = _build_submission(call, task, request, key, parent)
    if (run := _validate_unless_repeated(call, task, submission)) is None:
        with queue.reserve_slot(submission.run.collection, call.caller) as slot:
            run, is_new = create_run(
                call, replace(submission, run=replace(submission.run, owner=queue.owner))
            )
            if is_new:
                queue.add_run(slot, run, task, deadline, call.waits_for_runs)
                return _schedule_start(call, run)
    return _join_or_restart_run(call, run, deadline)


def _join_or_restart_run(call: RequestContext, run: StoredRun, deadline: float) -> StoredRun:
    """Attach a retry to its original run, or restart that run if it was interrupted without a result."""
    queue = call.state.queue
    if queue.attach_call(run.id, deadline, call.waits_for_runs):
        return _schedule_start(call, run)
    with call.kb.read_transaction() as db:
        run = runs.get_run(db, run.id)
    if not can_restart(run):
        return run
    with queue.reserve_slot(run.collection, run.caller) as slot:
        with call.kb.write_transaction() as db:
            run = runs.get_run(db, run.id)
            if not can_restart(run):  # a concurrent retry has restarted it
                return run
            owner_lock.requeue_run(db, run, queue.owner)
            run = runs.get_run(db, run.id)
        queue.add_run(slot, run, None, deadline, call.waits_for_runs)
    return _schedule_start(call, run)


def _schedule_start(call: RequestContext, run: StoredRun) -> StoredRun:
    """Start queued runs: now if the call waits, and otherwise after its response is sent."""
    queue = call.state.queue
    if call.waits_for_runs:
        queue.assign_workers()
        call.add_done_callback(partial(queue.detach_call, run.id))
    else:
        call.add_done_callback(queue.assign_workers)  # so that search setup cannot delay the response
    return run


def record_finished_run(
    call: RequestContext,
    task: Task,
    request: RunRequest,
    key: RequestKey,
    result: Result[Any],
    parent: int | None = None,
) -> StoredRun:
    """Commit a run together with a result that has already been computed."""
    submission = replace(_build_submission(call, task, request, key, parent), result=result)
    return _validate_unless_repeated(call, task, submission) or create_run(call, submission)[0]


def _build_submission(
    call: RequestContext, task: Task, request: RunRequest, key: RequestKey, parent: int | None
) -> Submission:
    spec = task.compiled.problem.spec
    seed = request.seed if request.HasField("seed") else spec.search.seed
    new_run = NewRun(
        collection=spec.collection,
        name=spec.name,
        kind=spec.kind,
        action=task.action,
        caller=call.caller,
        engine_version=get_engine_version(),
        spec_text=task.text.text,
        spec_file=task.text.file,
        overrides=task.text.overrides,
        seed=secrets.randbelow(_RANDOM_SEED_LIMIT) if seed is None else seed,
        seconds=task.seconds,
        threads=request.threads,
        max_moves=task.run_inputs.max_moves,
        parent=parent,
        request_id=key.id,
        request_fingerprint=key.fingerprint,
        source_manifest=request.source_manifest if request.HasField("source_manifest") else None,
    )
    tables = {name: datasets.serialize_table(table) for name, table in task.tables.items()}
    return Submission(new_run, tables, task.run_inputs, has_random_seed=seed is None)


def _validate_unless_repeated(call: RequestContext, task: Task, submission: Submission) -> StoredRun | None:
    """Return the original run of a retry without validation. Validate a new run and return None."""
    if submission.run.request_id:
        with call.kb.read_transaction() as db:
            if original := _find_original_run(db, submission):
                call.audit.add_resources(original.collection, runs=[original.id])
                return original
    validate_collection(call, task, submission.tables, is_revision=submission.run.parent is not None)
    with call.kb.read_transaction() as db:
        validate_roster(db, task)
    return None


def _find_original_run(db: Database, submission: Submission) -> StoredRun | None:
    """Return the run that has the request id. Raise InputError if a different request created it."""
    new_run = submission.run
    if (original := runs.find_run_by_request_id(db, new_run.collection, new_run.request_id)) is None:
        return None
    if not runs.is_run_committed(db, original.id):
        return None  # `create_run` waits for it
    if new_run.request_fingerprint is None:  # the server derived the id from the request's content
        is_retry = original.action == new_run.action
    elif original.request_fingerprint is None:
        is_retry = _has_same_inputs(db, original, submission)
    else:
        is_retry = original.request_fingerprint == new_run.request_fingerprint
    if not is_retry:
        raise InputError(
            f'request_id "{new_run.request_id}" was already used in the collection "{new_run.collection}" '
            f"for a different request, which created run {original.id} ({original.action}, {original.kind}); "
            "send a new request_id, or repeat that request unchanged"
        )
    return original


def _has_same_inputs(db: Database, original: StoredRun, submission: Submission) -> bool:
    """Compare a submission with a run that has no fingerprint, using the run's stored inputs."""
    new_run = submission.run
    has_same_options = (
        original.action == new_run.action
        and original.kind == new_run.kind
        and original.name == new_run.name
        and original.seconds == new_run.seconds
        and original.max_moves == new_run.max_moves
        and original.parent == new_run.parent
        and (submission.has_random_seed or original.seed == new_run.seed)
    )
    if not has_same_options:
        return False
    if original.spec is not None:
        stored_hashes = {
            name: dataset.hash for name, dataset in datasets.list_run_datasets(db, original.id).items()
        }
        hashes = {name: table.hash for name, table in submission.tables.items()}
        stored = runs.load_spec_text(db, original.spec), list(original.overrides), stored_hashes
        if stored != (new_run.spec_text, list(new_run.overrides), hashes):
            return False
    return submission.result is None or get_result_handler(original.kind).matches_stored_solution(
        db, original, submission.result
    )
