"""Handlers for deletion, erasure and backups."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from typing import BinaryIO

from genlore_api.v1 import upkeep_pb2 as pb
from genlore_core.errors import InputError
from genlore_kb.admin import audit_log, backups, deletion, erasure
from genlore_kb.admin.backups import Backup
from genlore_kb.admin.collection_copy import open_collection_copy
from genlore_kb.errors import DatabaseLockedError, DiskFullError, InvalidStateError
from genlore_kb.runs import runs
from genlore_kb.solutions import fronts
from genlore_kb.staging.stages import commit_stage, keep_write_lock
from genlore_kb.staging.transaction import open_staged_write
from genlore_server.encodings.base import get_result_handler
from genlore_server.errors import PermissionDeniedError
from genlore_server.transport.auth import EVERY_COLLECTION
from genlore_server.transport.request_context import RequestContext, rpc

_CHUNK_BYTES = 1 << 20
_MAX_ITEM_LENGTH = 1000
_MAX_LOCATION_LENGTH = 1000


@rpc("DeleteRun")
def delete_run(call: RequestContext, request: pb.DeleteRunRequest) -> pb.DeleteRunResponse:
    with call.kb.read_transaction() as db:
        collection = call.get_authorized_run(db, request.run, write=True).collection
    with open_staged_write(call.kb, collection) as db:
        run = call.get_authorized_run(db, request.run, write=True)
        if run.action == "solution":
            raise InvalidStateError(
                f"run {run.id} is a solution of the front of run {run.parent}, and is deleted only with it"
            )
        target_runs = [
            run,
            *runs.list_trials(db, run.id, unshared=True),
            *fronts.list_solution_runs(db, run.id),
        ]
        for target in target_runs:
            get_result_handler(target.kind).prepare_deletion(db, target)
        deleted_ids = [target.id for target in target_runs]
        dependent_ids = deletion.delete_runs(db, deleted_ids)
        call.audit.add_resources(run.collection, runs=deleted_ids)
        call.audit.save_change(db)
    call.state.memory.problem_cache.clear(collection)
    return pb.DeleteRunResponse(deleted_runs=map(str, deleted_ids), unreplayable_runs=map(str, dependent_ids))


@rpc("DeleteCollection")
def delete_collection(
    call: RequestContext, request: pb.DeleteCollectionRequest
) -> pb.DeleteCollectionResponse:
    call.authorize(request.collection, write=True)
    with open_staged_write(call.kb, request.collection) as db:
        deletion.require_no_active_runs(db, request.collection)
        call.audit.save_change(db)
        deleted_count = deletion.delete_collection(db, request.collection)
        stored_backups = backups.list_backups(db, request.collection)
    _purge_deleted_data(call, "VACUUM it with sqlite3")
    return pb.DeleteCollectionResponse(
        deleted_runs=deleted_count, backups=_build_backup_records(stored_backups, [request.collection])
    )


@rpc("EraseItem")
def erase_item(call: RequestContext, request: pb.EraseItemRequest) -> pb.EraseItemResponse:
    from genlore_server.erasure.collection import erase_person  # deferred, because few commands need it

    item = request.item.strip()
    if not 0 < len(item) <= _MAX_ITEM_LENGTH:
        raise InputError(
            f"item must be an id, email or name of 1 to {_MAX_ITEM_LENGTH} characters, got {len(item)}"
        )
    if not request.collection:
        raise InputError("collection must name the collection to erase from, got an empty string")
    call.authorize(request.collection, write=True)
    if request.confirm:
        call.state.audit.flush_buffer()  # so that the erasure redacts those records too
    # A preview erases from a copy, so that the two cannot differ.
    open_database = open_staged_write if request.confirm else open_collection_copy
    with open_database(call.kb, request.collection) as db:
        if request.confirm:
            deletion.require_no_active_runs(db, request.collection)
            call.audit.save_change(db)
        else:
            deletion.require_collection(db, request.collection)
        # List them first, because the erasure also redacts their callers and locations.
        stored_backups = backups.list_backups(db, request.collection)
        erasure.record_erasure(db, request.collection, call.caller)
        with keep_write_lock(db):
            report = erase_person(db, request.collection, item)
        audit_log.redact_datasets(db, request.collection, [dataset.id for dataset in report.datasets])
        # A call that starts before this commit may read the person. The later time makes its write fail.
        commit_stage(db)
        erasure.update_erasure_time(db, request.collection)
    if request.confirm:
        # Purge even if nothing was found, because an earlier attempt may have failed at this step.
        _purge_deleted_data(call, "erase them again")
    report.erased = request.confirm
    report.backups.extend(_build_backup_records(stored_backups, report.known_as))
    return report


def _purge_deleted_data(call: RequestContext, remedy: str) -> None:
    call.state.memory.problem_cache.clear(call.collection)
    try:
        call.kb.purge_deleted_data()
    except (DiskFullError, DatabaseLockedError) as error:
        raise InvalidStateError(
            f"the rows are deleted, but traces may remain in the file; to clear them, {remedy} ({error})"
        ) from None


def _build_backup_records(stored_backups: list[Backup], names: Iterable[str]) -> list[pb.BackupRecord]:
    """Convert the backups that may contain any of `names`."""
    return [
        pb.BackupRecord(
            location=backup.location,
            create_time=datetime.fromisoformat(backup.created_at),
            caller=backup.caller,
            checked=bool(backup.is_here),
        )
        for backup in stored_backups
        if backups.may_contain(backup, names)
    ]


@rpc("Backup")
async def stream_backup(call: RequestContext, request: pb.BackupRequest) -> AsyncIterator[pb.BackupResponse]:
    def create_backup_file() -> tuple[BinaryIO, int]:
        path = call.state.queue.registry.owner_lock.create_scratch_path()
        with call.kb.acquire_connection() as db:
            backups.write_backup(db, path)
        try:
            with call.kb.write_transaction() as db:
                call.audit.add_collections(runs.list_collection_names(db))
                call.audit.save_change(db)
                backups.record_backup(
                    db, request.location[:_MAX_LOCATION_LENGTH], call.caller, call.state.settings.embedded
                )
            return path.open("rb"), path.stat().st_size
        finally:
            path.unlink()

    if not call.permissions.can_access(EVERY_COLLECTION):
        raise PermissionDeniedError("a backup holds every collection, so it needs a token that may read *")
    file, size = await call.run_in_thread(create_backup_file)
    with file:
        while chunk := await call.run_in_thread(file.read, _CHUNK_BYTES):
            yield pb.BackupResponse(chunk=chunk, size=size)
