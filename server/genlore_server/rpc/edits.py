"""Handlers for editing a stored grouping: its roster and versions, manual moves, and locks."""

from functools import partial
from typing import Any

from sqlite_utils import Database

from genlore_api.formatting import format_number
from genlore_api.v1 import edits_pb2 as pb
from genlore_api.v1.runs_pb2 import ListRunsResponse, Run
from genlore_core.estimates import estimate_search_bytes
from genlore_core.memory import require_memory
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Grouping
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import get_names_by_id
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import datasets, results, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings, history
from genlore_server.encodings.groupings.handler import HANDLER, add_locks, populate_grouping
from genlore_server.encodings.groupings.moves import load_edited_grouping
from genlore_server.encodings.groupings.rosters import load_items, load_roster_spec
from genlore_server.encodings.groupings.scoring_problems import load_scoring_problem
from genlore_server.encodings.result_table import Cell, format_list_cell
from genlore_server.rpc.repair import get_groups_run
from genlore_server.runs import watch
from genlore_server.runs.messages import build_constraint_message, build_run_summary, build_term_message
from genlore_server.runs.requests.inputs import build_task
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.submission import submit_run
from genlore_server.runs.task import import_numba
from genlore_server.transport.request_context import RequestContext, rpc

_MAX_VERSIONS = 1000
_BYTES_PER_ROSTER_CELL = 300


@rpc("GetRoster")
def get_roster(call: RequestContext, request: pb.GetRosterRequest) -> pb.Roster:
    run = get_groups_run(call, request.run, "edited")
    with call.kb.read_transaction() as db:
        items, spec = load_items(db, run), load_roster_spec(db, run)
        table_names = list(datasets.list_run_datasets(db, run.id))
        grouping = groupings.load_grouping(db, run.id)
    roster = pb.Roster(groups_per_item=1, allows_unplaced=run.spec is None)
    if spec is not None:
        roster.groups_per_item = spec.encoding.groups_per_item
        roster.allows_unplaced = spec.encoding.unplaced == "allow"
        roster.tables.extend(sorted(table_names, key=lambda name: name not in spec.data))
    ids = [*(item for group in grouping.groups for item in group.members), *(u.id for u in grouping.unplaced)]
    _add_items(roster, list(dict.fromkeys(ids)), items, spec)
    return roster


def _add_items(roster: pb.Roster, ids: list[str], items: Table | None, spec: Spec[Any] | None) -> None:
    from genlore_server.encodings.groupings.spec_columns import build_spec_columns  # slow to import

    names = {} if items is None else get_names_by_id(items)
    columns = {} if items is None or spec is None else build_spec_columns(spec, items, ["name"] * bool(names))
    require_memory(_BYTES_PER_ROSTER_CELL * len(ids) * (len(columns) + 2), "the roster")
    roster.attributes.extend(columns)
    rows = [-1] * len(ids) if items is None else items.find_rows(ids).tolist()
    for row, item in sorted(zip(rows, ids, strict=True)):
        values = [_format_cell(cells[row]) if row >= 0 else "" for _, cells in columns.values()]
        roster.items.add(id=item, name=names.get(item, ""), values=values)


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, list):
        return format_list_cell(cell)
    if isinstance(cell, float):
        return format_number(cell) if cell == cell else ""
    return "" if cell is None else str(cell)


@rpc("EvaluateMoves")
async def evaluate_moves(call: RequestContext, request: pb.EvaluateMovesRequest) -> pb.Evaluation:
    def build_evaluation(context: object) -> pb.Evaluation:
        run = get_groups_run(call, request.run, "edited")
        with call.kb.read_transaction() as db:
            grouping = load_edited_grouping(db, run, request.moves)
        if run.spec is not None:
            return _score_grouping(call, run, grouping)
        evaluation = pb.Evaluation(feasible=True)
        populate_grouping(evaluation.grouping, grouping)
        return evaluation

    return await call.run_computation(build_evaluation)


def _score_grouping(call: RequestContext, run: StoredRun, grouping: Grouping) -> pb.Evaluation:
    import_numba()
    from genlore_core.groups.genetic.driver import score_grouping  # loads the kernels
    from genlore_core.groups.solver import GroupingSolver, compile_valid_problem

    problem = load_scoring_problem(call, run, grouping)
    compiled = compile_valid_problem(problem)
    require_memory(estimate_search_bytes(problem, GroupingSolver(compiled, None)), "the evaluation")
    result = score_grouping(compiled)
    evaluation = pb.Evaluation(
        score=result.score,
        score_change=result.score - (run.score or 0),
        lower_is_better=result.lower_is_better,
        feasible=result.feasible,
        terms=map(build_term_message, result.terms),
        constraints=map(build_constraint_message, result.constraints),
        group_names=compiled.structure.names,
    )
    with call.kb.read_transaction() as db:
        stored_terms = results.load_terms(db, run.id)
    for old, new in zip(stored_terms, result.terms, strict=False):
        evaluation.changes.add(
            term=new.label, value=new.value - old.value, contribution=new.contribution - old.contribution
        )
    populate_grouping(evaluation.grouping, result.solution)
    return evaluation


@rpc("Reoptimize")
async def reoptimize_grouping(call: RequestContext, request: pb.ReoptimizeRequest) -> Run:
    def submit_search() -> StoredRun:
        parent = get_groups_run(call, request.run, "optimised again", write=True)

        def load_inputs(db: Database, spec: Spec[Any]) -> RunInputs:
            if spec.kind != "groups":
                raise InvalidStateError(f"the spec must have type: groups, got {spec.kind}")
            run_inputs = HANDLER.load_revision_inputs(db, spec, parent)
            return add_locks(db, run_inputs, parent.id, request.locked_items, request.locked_groups)

        authorize = partial(call.authorize, write=True)
        task = build_task(call.kb, request.inputs, authorize, parent, load_inputs, "reoptimize")
        return submit_run(call, task, request.inputs, compute_request_key(request), parent.id, call.deadline)

    return await watch.wait_for_feasible_result(call, await call.run_in_thread(submit_search))


@rpc("ListVersions")
def list_versions(call: RequestContext, request: pb.ListVersionsRequest) -> ListRunsResponse:
    with call.kb.read_transaction() as db:
        run = call.get_authorized_run(db, request.run)
        run_ids = sorted(filter(None, history.list_versions(db, run.id)), reverse=True)[:_MAX_VERSIONS]
        versions = [runs.get_run(db, run_id) for run_id in run_ids if runs.is_run_committed(db, run_id)]
    return ListRunsResponse(
        runs=[
            build_run_summary(version)
            for version in versions
            if version.has_result and not version.front_size
        ]
    )
