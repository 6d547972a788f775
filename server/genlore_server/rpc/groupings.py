"""Handlers that publish, import and list groupings."""

from datetime import datetime
from functools import partial

from genlore_api.v1 import groupings_pb2 as pb
from genlore_api.v1.runs_pb2 import Run
from genlore_core.groups.importer import extract_roster, read_grouping
from genlore_core.results.run import Result
from genlore_core.tables.loading import parse_table
from genlore_core.version import get_engine_version
from genlore_kb.runs import datasets, runs
from genlore_kb.solutions import fronts, groupings, history
from genlore_server.runs import watch
from genlore_server.runs.messages import build_run_message
from genlore_server.runs.requests.inputs import (
    MAX_NAME_LENGTH,
    validate_collection_name,
    validate_source_manifest,
)
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.sources import build_source
from genlore_server.runs.requests.submission import Submission, create_run
from genlore_server.transport.paging import fetch_page
from genlore_server.transport.request_context import RequestContext, rpc


@rpc("PublishGrouping")
def publish_grouping(call: RequestContext, request: pb.PublishGroupingRequest) -> Run:
    with call.kb.write_transaction() as db:
        run = call.get_authorized_run(db, request.run, write=True)
        if request.withdraw:
            for version in fronts.list_solution_runs(db, run.id) or [run]:
                history.withdraw_grouping(db, version.id)
        else:
            run = fronts.resolve_single_solution(db, run)
            history.publish_grouping(db, run, request.allow_infeasible)
        call.audit.add_resources(run.collection, runs=[run.id])
        call.audit.save_change(db)
        return build_run_message(db, run)


@rpc("ImportGrouping")
def import_grouping(call: RequestContext, request: pb.ImportGroupingRequest) -> Run:
    validate_collection_name(request.collection)
    validate_source_manifest(request.source_manifest)
    call.authorize(request.collection, write=True)
    key = compute_request_key(request)
    table = parse_table("the grouping", build_source(call.kb, request.collection, request.grouping))
    id_column = request.id_column and table.get_raw_column(request.id_column).name
    grouping = read_grouping(
        table, id_column, request.group_column, request.group_patterns, request.groups_per_item
    )
    roster = extract_roster(table, id_column, request.group_column)
    new_run = runs.NewRun(
        collection=request.collection,
        name=(request.name or request.collection)[:MAX_NAME_LENGTH],
        kind="groups",
        action="import",
        caller=call.caller,
        engine_version=get_engine_version(),
        request_id=key.id,
        request_fingerprint=key.fingerprint,
        source_manifest=request.source_manifest if request.HasField("source_manifest") else None,
    )
    result = Result(grouping, score=0, notes=table.notes)
    submission = Submission(new_run, {roster.name: datasets.serialize_table(roster)}, result=result)
    run, _ = create_run(call, submission, on_created=None if request.draft else history.publish_grouping)
    return watch.load_run_message(call, run.id)


@rpc("ListGroupings")
def list_groupings(call: RequestContext, request: pb.ListGroupingsRequest) -> pb.ListGroupingsResponse:
    with call.kb.read_transaction() as db:
        fetch = partial(
            groupings.list_groupings,
            db,
            call.list_readable_collections(request.collection),
            request.published_only,
        )
        page, token = fetch_page(db, request, fetch, lambda grouping: grouping.run)
    call.audit.add_collections(grouping.collection for grouping in page)
    return pb.ListGroupingsResponse(groupings=map(_build_summary_message, page), next_page_token=token)


def _build_summary_message(grouping: groupings.GroupingSummary) -> pb.GroupingSummary:
    return pb.GroupingSummary(
        run=str(grouping.run),
        collection=grouping.collection,
        name=grouping.name,
        groups=grouping.group_count,
        items=grouping.item_count,
        publish_time=datetime.fromisoformat(grouping.published_at) if grouping.published_at else None,
        replaced_by=str(grouping.replaced_by or ""),
    )
