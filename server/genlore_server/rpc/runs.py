"""Handlers that get, list and export stored runs."""

import re
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlite_utils import Database

from genlore_api.arrow import CREATE_TIME_KEY
from genlore_api.v1.inputs_pb2 import File
from genlore_api.v1.runs_pb2 import ExportRunRequest, GetRunRequest, ListRunsRequest, ListRunsResponse, Run
from genlore_core.errors import InputError
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import history
from genlore_server.encodings.base import get_solution_handler
from genlore_server.encodings.result_table import ResultTable, add_input_rows
from genlore_server.encodings.tabular import FORMATS, check_options
from genlore_server.runs.messages import build_run_message, build_run_summary
from genlore_server.transport.output_file import OutputFile
from genlore_server.transport.paging import fetch_page
from genlore_server.transport.request_context import RequestContext, rpc

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext


@rpc("GetRun")
async def get_run(call: RequestContext, request: GetRunRequest) -> Run:
    return await call.run_read(
        lambda db: build_run_message(db, call.get_authorized_run(db, request.run), request.full)
    )


@rpc("ListRuns")
def list_runs(call: RequestContext, request: ListRunsRequest) -> ListRunsResponse:
    if request.state not in Run.State.values():
        raise InputError(f"state must be a value of Run.State, got {request.state}")
    state = Run.State.Name(request.state).lower() if request.state else None
    with call.kb.read_transaction() as db:
        collections = call.list_readable_collections(request.collection)
        fetch = partial(runs.list_runs, db, collections, state, omit_front_solutions=True)
        page, token = fetch_page(db, request, fetch, lambda run: run.id)
    call.audit.add_collections(run.collection for run in page)
    return ListRunsResponse(runs=map(build_run_summary, page), next_page_token=token)


@rpc("ExportRun")
async def export_run(call: RequestContext, request: ExportRunRequest) -> File:
    return await (await _write_export(call, request)).read_message("StreamRunExport")


@rpc("StreamRunExport")
async def stream_run_export(call: RequestContext, request: ExportRunRequest) -> AsyncIterator[File]:
    async for part in (await _write_export(call, request)).iterate_parts():
        yield part


async def _write_export(call: RequestContext, request: ExportRunRequest) -> OutputFile:
    file, format, options = OutputFile(call), request.format or "csv", dict(request.options)
    allow_infeasible = options.pop("allow_infeasible", "").lower() == "true" or request.allow_infeasible

    def write_file(context: "SearchContext | None" = None) -> None:
        with call.kb.read_transaction() as db:
            run = call.get_authorized_run(db, request.run)
            if not run.has_result:
                raise InvalidStateError(f"run {run.id} is {run.state}, and has no result to export")
            stem = re.sub(r"[^\w-]+", "-", f"{run.name}-{run.id}").strip("-")
            if format == "html":
                from genlore_server.reports.page import render_report  # jinja2 is slow to import

                check_options(format, options)
                file.write_bytes(f"{stem}.html", render_report(db, run, context))
            elif format in FORMATS:
                file.write_table(stem, format, _build_table(db, run, format, options, request.input_rows))
            else:  # the other formats are for distribution
                table = get_solution_handler(run).build_roster_table(db, run, format, options)
                history.check_feasibility(run, "export", allow_infeasible)
                file.write_table(stem, "csv", table)

    # A cluster report mines the rules that describe the clusters, so it must be cancellable.
    if (
        format == "html"
        and await call.run_read(lambda db: call.get_authorized_run(db, request.run).kind) == "clusters"
    ):
        await call.run_computation(write_file)
    else:
        await call.run_in_thread(write_file)
    return file


def _build_table(
    db: Database, run: StoredRun, format: str, options: dict[str, str], with_input_rows: bool
) -> ResultTable:
    handler = get_solution_handler(run)
    check_options(format, options, handler.table_options)
    table = handler.build_table(db, run, options)
    if not with_input_rows:
        return table
    table = replace(table, metadata={CREATE_TIME_KEY: run.created_at.encode()})
    if (items := table.items) is None:
        return table
    index_column = None if run.spec is None else datasets.find_index_column(db, run.id, items.name)
    return add_input_rows(table, items, index_column)
