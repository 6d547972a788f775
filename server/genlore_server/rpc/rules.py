"""Handlers that mine, list, add, apply and recheck rules."""

import sys
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NamedTuple

from sqlite_utils import Database

from genlore_api.v1 import rules_pb2 as pb
from genlore_api.v1.inputs_pb2 import File, RunRequest
from genlore_api.v1.rule_types_pb2 import Rule
from genlore_api.v1.runs_pb2 import Run
from genlore_kb.rules import query, read
from genlore_kb.rules.query import Cursor, Filter
from genlore_server.encodings.rules import export, filters
from genlore_server.encodings.rules.messages import build_rule_messages
from genlore_server.encodings.tabular import check_format
from genlore_server.rpc.solver import start_requested_run
from genlore_server.runs import watch
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.submission import record_finished_run
from genlore_server.transport.output_file import OutputFile
from genlore_server.transport.paging import DEFAULT_PAGE_SIZE, PageTokens
from genlore_server.transport.request_context import RequestContext, rpc

if TYPE_CHECKING:
    from collections.abc import Callable

    from genlore_core.search.context import SearchContext
    from genlore_server.encodings.rules.prediction import Predictions
    from genlore_server.runs.task import Task

_FIRST_PAGE_SIZE = 1000
"""The number of rules that are returned together with their run."""
_MAX_PAGE_SIZE = 5000
_DEFAULT_PREDICTION_PAGE_SIZE = 20_000
_MAX_PREDICTION_PAGE_SIZE = 1_000_000
_MAX_PAGE_BYTES = 3 << 20  # under gRPC's default message limit of 4 MiB


class _RulePage(NamedTuple):
    rules: list[Rule]
    next_page_token: str


@rpc("MineRules")
async def mine_rules(call: RequestContext, request: RunRequest) -> pb.MineRulesResponse:
    submitted_run = await call.run_in_thread(start_requested_run, call, request, call.deadline, "rules")
    run = await watch.wait_for_feasible_result(call, submitted_run)
    page = await call.run_in_thread(_load_first_page, call, run)
    return pb.MineRulesResponse(run=run, rules=page.rules, next_page_token=page.next_page_token)


@rpc("ListRules")
def list_rules(call: RequestContext, request: pb.ListRulesRequest) -> pb.ListRulesResponse:
    with call.kb.read_transaction() as db:
        rule_filter = filters.parse_rule_filter(call, db, request.filter)
        if request.filter.run:
            request.filter.collection = ""  # it is redundant, and a token from MineRules does not cover it
        page = _load_page(db, rule_filter, request)
    call.audit.add_collections(rule.collection for rule in page.rules)
    return pb.ListRulesResponse(rules=page.rules, next_page_token=page.next_page_token)


@rpc("StreamRuleExport")
async def stream_rule_export(call: RequestContext, request: pb.ExportRulesRequest) -> AsyncIterator[File]:
    file, order = OutputFile(call), filters.parse_sort_order(request.order_by)

    def write_file() -> None:
        with call.kb.read_transaction() as db:
            rule_filter = filters.parse_rule_filter(call, db, request.filter)
            call.audit.add_collections(read.list_collections_with_rules(db, rule_filter.collections))
            table = export.build_listing_table(db, rule_filter, order, request.limit or sys.maxsize)
            file.write_table("rules", request.format or "csv", table)

    await call.run_in_thread(write_file)
    async for part in file.iterate_parts():
        yield part


@rpc("AddRules")
async def add_rules(call: RequestContext, request: pb.AddRulesRequest) -> pb.AddRulesResponse:
    def build_task() -> "tuple[Task, int | None]":
        from genlore_server.encodings.rules.evaluation import build_add_task  # loads the kernels

        return build_add_task(call, request), None

    run, page = await _evaluate_and_record(call, build_task, request)
    return pb.AddRulesResponse(run=run, rules=page.rules, next_page_token=page.next_page_token)


@rpc("RecheckRules")
async def recheck_rules(call: RequestContext, request: pb.RecheckRulesRequest) -> pb.RecheckRulesResponse:
    def build_task() -> "tuple[Task, int | None]":
        from genlore_server.encodings.rules.evaluation import build_recheck_task  # loads the kernels

        return build_recheck_task(call, request)

    run, page = await _evaluate_and_record(call, build_task, request)
    return pb.RecheckRulesResponse(run=run, rules=page.rules, next_page_token=page.next_page_token)


@rpc("ApplyRules")
async def apply_rules(call: RequestContext, request: pb.ApplyRulesRequest) -> pb.ApplyRulesResponse:
    def load_page_tokens() -> PageTokens:
        with call.kb.read_transaction() as db:
            return PageTokens(db, request)

    tokens = await call.run_in_thread(load_page_tokens)
    start, _ = tokens.decode_cursor() or (0, 0)
    stop = start + min(request.page_size or _DEFAULT_PREDICTION_PAGE_SIZE, _MAX_PREDICTION_PAGE_SIZE)
    predictions, file = await _predict_rows(call, request, slice(start, None if request.format else stop))
    if not request.format:
        next_page_token = tokens.encode_cursor(stop) if stop < predictions.input_rows.row_count else ""
        return await call.run_in_thread(predictions.build_page, next_page_token)
    response = predictions.build_response(file=await file.read_message("StreamPredictions"))
    response.rules.extend(outcome.rule for outcome in predictions.outcomes[1:])
    return response


@rpc("StreamPredictions")
async def stream_predictions(
    call: RequestContext, request: pb.ApplyRulesRequest
) -> AsyncIterator[pb.ApplyRulesResponse]:
    predictions, file = await _predict_rows(call, request, slice(None))
    if request.format:
        async for part in file.iterate_parts():
            yield predictions.build_response(file=part)
        return
    pages = predictions.iterate_column_pages()
    while page := await call.run_in_thread(next, pages, None):
        yield page


async def _predict_rows(
    call: RequestContext, request: pb.ApplyRulesRequest, rows: slice
) -> "tuple[Predictions, OutputFile]":
    """Return the predictions for `rows`, and a file that holds them if the request has a `format`."""
    check_format(request.format or "csv")
    file = OutputFile(call)

    def predict_and_write(context: "SearchContext") -> "Predictions":
        from genlore_server.encodings.rules.prediction import apply_stored_rules  # loads the kernels

        predictions = apply_stored_rules(call, request, rows)
        if request.format:
            file.write_table("predictions", request.format, predictions.build_table())
        return predictions

    return await call.run_computation(predict_and_write), file


async def _evaluate_and_record(
    call: RequestContext,
    build_task: "Callable[[], tuple[Task, int | None]]",
    request: pb.AddRulesRequest | pb.RecheckRulesRequest,
) -> tuple[Run, _RulePage]:
    """Evaluate rules and store them as a finished run. `build_task` also returns the parent run's id."""

    def execute_task(context: "SearchContext") -> tuple[Run, _RulePage]:
        key = compute_request_key(request)
        task, parent = build_task()
        result = task.execute(context)
        context.raise_if_stopped()
        stored_run = record_finished_run(call, task, RunRequest(seed=0), key, result, parent)
        run = watch.load_run_message(call, stored_run.id)
        return run, _load_first_page(call, run)

    return await call.run_computation(execute_task)


def _load_first_page(call: RequestContext, run: Run) -> _RulePage:
    with call.kb.read_transaction() as db:
        rule_filter = Filter([run.collection], int(run.id))
        return _load_page(
            db, rule_filter, pb.ListRulesRequest(filter=pb.RuleFilter(run=run.id), page_size=_FIRST_PAGE_SIZE)
        )


def _load_page(db: Database, rule_filter: Filter, request: pb.ListRulesRequest) -> _RulePage:
    """Load a page of rules. It is shortened to fit `_MAX_PAGE_BYTES`, but keeps at least one rule."""
    page_size = min(request.page_size or DEFAULT_PAGE_SIZE, _MAX_PAGE_SIZE)
    order = filters.parse_sort_order(request.order_by)
    tokens = PageTokens(db, request)
    position = tokens.decode_cursor()
    previous_cursor = Cursor(key=position[0], rank=position[1]) if position else None
    cursors = query.select_rule_page(db, rule_filter, order, previous_cursor, page_size + 1)
    keys = [cursor.key for cursor in cursors[:page_size]]
    rules: list[Rule] = []
    total_bytes = 0
    for rule in build_rule_messages(read.load_rules_by_keys(db, rule_filter.run, keys)):
        total_bytes += rule.ByteSize()
        if total_bytes > _MAX_PAGE_BYTES and rules:
            break
        rules.append(rule)
    if len(cursors) == len(rules):
        return _RulePage(rules, "")
    last_cursor = cursors[len(rules) - 1]
    return _RulePage(rules, tokens.encode_cursor(last_cursor.key, last_cursor.rank))
