"""Handlers that assign new rows to stored clusters, and that describe a grouping with rules."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from genlore_api.arrow import list_assignment_columns
from genlore_api.v1 import clusters_pb2 as pb
from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_core.spec.loading import load_spec
from genlore_kb.errors import InvalidStateError
from genlore_kb.solutions import groupings
from genlore_server.encodings.result_table import (
    BATCH_ROW_COUNT,
    ResultTable,
    describe_input_rows,
    infer_id_type,
)
from genlore_server.encodings.rules import group_description
from genlore_server.encodings.tabular import check_format
from genlore_server.runs import watch
from genlore_server.runs.requests.inputs import load_stored_task
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.sources import build_source
from genlore_server.runs.requests.submission import submit_run
from genlore_server.transport.output_file import OutputFile
from genlore_server.transport.request_context import RequestContext, rpc

if TYPE_CHECKING:
    from genlore_core.clusters.prediction import Assignment
    from genlore_core.search.context import SearchContext


@rpc("Assign")
async def assign_rows(call: RequestContext, request: pb.AssignRequest) -> pb.AssignResponse:
    assignment, file = await _compute_assignment(call, request)
    response = await call.run_in_thread(_build_page, assignment, 0, len(assignment.ids))
    if request.format:
        response.file.CopyFrom(await file.read_message("StreamAssignments"))
    return response


@rpc("StreamAssignments")
async def stream_assignments(
    call: RequestContext, request: pb.AssignRequest
) -> AsyncIterator[pb.AssignResponse]:
    assignment, file = await _compute_assignment(call, request)
    for start in range(0, len(assignment.ids) or 1, BATCH_ROW_COUNT):
        yield await call.run_in_thread(_build_page, assignment, start, start + BATCH_ROW_COUNT)
    if request.format:
        async for part in file.iterate_parts():
            yield pb.AssignResponse(file=part)


def _build_page(assignment: "Assignment", start: int, stop: int) -> pb.AssignResponse:
    return pb.AssignResponse(
        ids=assignment.ids[start:stop],
        groups=assignment.groups[start:stop],
        distances=assignment.distances[start:stop],
        row_offset=start,
        notes=None if start else assignment.notes,
        input_rows=None if start else describe_input_rows(assignment.table, assignment.index_column),
    )


async def _compute_assignment(
    call: RequestContext, request: pb.AssignRequest
) -> "tuple[Assignment, OutputFile]":
    """Return the assignment, and a file that holds it if the request has a `format`."""
    file = OutputFile(call)

    def assign_and_write(context: "SearchContext") -> "Assignment":
        from genlore_core.clusters.prediction import assign_to_clusters  # loads the kernels

        with call.kb.read_transaction() as db:
            run = call.get_authorized_solution(db, request.run)
            if run.kind != "clusters":
                raise InvalidStateError(
                    f"rows can be assigned only to clusters, and run {run.id} has {run.kind}"
                )
            clustering, task = groupings.load_centroids(db, run.id), load_stored_task(db, run)
        check_format(request.format or "csv")
        source = build_source(call.kb, run.collection, request.table)
        assignment = assign_to_clusters(
            load_spec(task.text), task.tables, clustering, source, context.raise_if_stopped
        )
        if request.format:
            columns = list_assignment_columns(assignment, infer_id_type(assignment.table))
            file.write_table("assigned", request.format, ResultTable.from_columns(columns))
        return assignment

    return await call.run_computation(assign_and_write), file


@rpc("Describe")
async def describe_grouping(call: RequestContext, request: pb.DescribeRequest) -> pb.DescribeResponse:
    key = await call.run_in_thread(compute_request_key, request)
    parent, task, groups = await call.run_in_thread(group_description.build_describe_task, call, request)
    inputs = RunRequest(seed=0)  # a fixed seed, so that repeated requests agree
    submitted_run = await call.run_in_thread(submit_run, call, task, inputs, key, parent, call.deadline)
    run = await watch.wait_for_feasible_result(call, submitted_run)
    return await call.run_in_thread(group_description.build_describe_response, call, run, groups)
