"""Handlers that list the collections and the audit log, and that apply a retention policy."""

import re
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Final, Literal, get_args

import grpc

from genlore_api.v1 import operations_pb2 as pb
from genlore_core.errors import InputError, format_suggestion
from genlore_kb.admin import audit_log, collection_summaries, deletion, erasure
from genlore_kb.admin.audit_log import Action, AuditFilter, AuditRecord
from genlore_kb.admin.collection_summaries import CollectionSummary
from genlore_kb.sql import format_timestamp
from genlore_server.audit.actions import ACTIONS_BY_METHOD
from genlore_server.errors import PermissionDeniedError, StartupError
from genlore_server.retention import Pruner
from genlore_server.settings import RetentionPolicy
from genlore_server.transport.auth import EVERY_COLLECTION
from genlore_server.transport.paging import PageTokens, get_page_size
from genlore_server.transport.request_context import RequestContext, rpc

_FILTER_VALUES = {
    "method": list(ACTIONS_BY_METHOD),
    "action": get_args(Action),
    "outcome": [code.name for code in grpc.StatusCode],
}


@rpc("ListCollections")
def list_collections(call: RequestContext, request: pb.ListCollectionsRequest) -> pb.ListCollectionsResponse:
    with call.kb.read_transaction() as db:
        summaries = collection_summaries.list_collections(db, call.list_readable_collections(""))
        erase_times = [erasure.get_last_erasure_time(db, summary.name) for summary in summaries]
    return pb.ListCollectionsResponse(collections=map(_build_collection_message, summaries, erase_times))


def _build_collection_message(summary: CollectionSummary, erase_time: float) -> pb.Collection:
    return pb.Collection(
        name=summary.name,
        create_time=datetime.fromisoformat(summary.created_at),
        update_time=datetime.fromisoformat(summary.changed_at),
        runs=summary.run_count,
        active_runs=summary.active_run_count,
        published_groupings=summary.published_grouping_count,
        rules=summary.rule_count,
        datasets=summary.dataset_count,
        dataset_rows=summary.dataset_row_count,
        erase_time=datetime.fromtimestamp(erase_time, UTC) if erase_time else None,
    )


@rpc("ListAuditRecords")
def list_audit_records(
    call: RequestContext, request: pb.ListAuditRecordsRequest
) -> pb.ListAuditRecordsResponse:
    # A token that may read * can already get the whole log from a backup.
    if call.permissions.can_access(EVERY_COLLECTION):
        collections = call.list_readable_collections(request.filter.collection)
    else:
        collections = _list_writable_collections(call, request.filter.collection)
    audit_filter, page_size = _parse_audit_filter(request.filter, collections), get_page_size(request)
    call.state.audit.flush_buffer()
    with call.kb.read_transaction() as db:
        tokens, before = PageTokens(db, request), None
        if cursor := tokens.decode_cursor():
            before = format_timestamp(datetime.fromtimestamp(cursor[1], UTC)), cursor[0]
        records = audit_log.list_records(db, audit_filter, before, page_size + 1)
    response = pb.ListAuditRecordsResponse(records=map(_build_record_message, records[:page_size]))
    if len(records) > page_size:
        last = records[page_size - 1]
        response.next_page_token = tokens.encode_cursor(
            last.id, datetime.fromisoformat(last.created_at).timestamp()
        )
    return response


def _list_writable_collections(call: RequestContext, requested: str) -> Sequence[str] | None:
    """Return the collections that the call covers, or None for all. Raise if there is none."""
    if requested:
        call.authorize(requested, write=True)
        return [requested]
    if not call.permissions.write:
        raise PermissionDeniedError(f'the token of "{call.caller}" may not write to any collection')
    return None if call.permissions.can_access(EVERY_COLLECTION, True) else sorted(call.permissions.write)


def _parse_audit_filter(requested: pb.AuditFilter, collections: Sequence[str] | None) -> AuditFilter:
    for name, values in _FILTER_VALUES.items():
        if (value := getattr(requested, name)) and value not in values:
            raise InputError(f'unknown {name} "{value[:40]}"{format_suggestion(value[:40], values)}')
    return AuditFilter(
        collections=collections,
        caller=requested.caller,
        method=requested.method,
        action=requested.action,
        outcome=requested.outcome,
        run=_parse_id("run", requested.run),
        dataset=requested.dataset,
        rule=_parse_id("rule", requested.rule),
        start_time=_parse_time(requested, "start_time"),
        end_time=_parse_time(requested, "end_time"),
    )


def _parse_id(name: str, text: str) -> int | None:
    if not re.fullmatch(r"[0-9]{0,18}", text):
        raise InputError(f'{name} must be an id, which is a number, got "{text[:40]}"')
    return int(text) if text else None


def _parse_time(requested: pb.AuditFilter, name: Literal["start_time", "end_time"]) -> str:
    try:
        time = getattr(requested, name)
        return format_timestamp(time.ToDatetime(UTC)) if requested.HasField(name) else ""
    except ValueError:
        raise InputError(f"{name} must be in the years 1 to 9999, got {time.seconds} seconds") from None


def _build_record_message(record: AuditRecord) -> pb.AuditRecord:
    event = record.event
    return pb.AuditRecord(
        id=str(record.id),
        create_time=datetime.fromisoformat(record.created_at),
        caller=event.caller,
        method=event.method,
        action=event.action,
        outcome=event.outcome,
        collection=event.collection,
        runs=map(str, event.runs),
        datasets=event.datasets,
        rules=map(str, event.rules),
        call_count=record.call_count,
    )


@rpc("Prune")
def prune_expired(call: RequestContext, request: pb.PruneRequest) -> pb.PruneResponse:
    collections = _list_writable_collections(call, request.collection)
    policy = _parse_policy(call, request)
    if request.collection:
        with call.kb.read_transaction() as db:
            deletion.require_collection(db, request.collection)
    stop = threading.Event()
    call.add_done_callback(stop.set)
    call.state.audit.flush_buffer()
    pruner = Pruner(call.state, policy, call.audit.caller, request.confirm, stop)
    response = pb.PruneResponse(deleted=request.confirm)
    for result in pruner.prune_collections(collections):
        response.collections.add(
            name=result.name, runs=map(str, sorted(result.runs)), datasets=result.datasets
        )
    response.audit_records = pruner.prune_audit_log(collections)
    return response


def _parse_policy(call: RequestContext, request: pb.PruneRequest) -> RetentionPolicy:
    names: Final = ("draft_days", "upload_days", "audit_days")
    if not (days := {name: getattr(request, name) for name in names if request.HasField(name)}):
        raise InputError("set at least one of draft_days, upload_days and audit_days")
    if "audit_days" in days and not call.permissions.can_access(EVERY_COLLECTION, write=True):
        raise PermissionDeniedError("deleting audit records needs a token that may write to *")
    try:
        return RetentionPolicy(**days)
    except StartupError as error:
        raise InputError(str(error)) from None
