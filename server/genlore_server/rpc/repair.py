"""Handlers that repair, score and explain an existing grouping."""

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database

from genlore_api.v1 import groupings_pb2 as pb
from genlore_api.v1.runs_pb2 import Run
from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Result
from genlore_core.spec.data import SourceSpec
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import adapt_solution_options, parse_table
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import get_names_by_id
from genlore_core.version import get_engine_version
from genlore_kb.admin import erasure
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts, groupings
from genlore_server.encodings.groupings.handler import HANDLER, add_repair_inputs
from genlore_server.encodings.groupings.moves import load_edited_grouping
from genlore_server.encodings.groupings.rosters import transform_roster
from genlore_server.runs import watch
from genlore_server.runs.requests.inputs import build_task, load_stored_task
from genlore_server.runs.requests.request_key import compute_request_key
from genlore_server.runs.requests.sources import build_source
from genlore_server.runs.requests.submission import Submission, create_run, record_finished_run, submit_run
from genlore_server.runs.task import Task
from genlore_server.transport.request_context import RequestContext, rpc

if TYPE_CHECKING:
    from genlore_core.groups.analysis.explanation import Explanation

_DEFAULT_ALTERNATIVE_COUNT = 5


@rpc("GetRunInputs")
def get_run_inputs(call: RequestContext, request: pb.GetRunInputsRequest) -> pb.RunInputs:
    with call.kb.read_transaction() as db:
        run = call.get_authorized_run(db, request.run)
        inputs = pb.RunInputs(kind=run.kind)
        if run.spec is not None:
            inputs.spec.text, inputs.spec.file_name = runs.load_spec_text(db, run.spec), run.spec_file
            inputs.spec.overrides.extend(run.overrides)
        manifest = runs.get_source_manifest(db, run.id)
        # Another caller could attach a signed manifest to a run of their own, and so obtain the files.
        if manifest is not None and (run.caller == call.caller or not manifest):
            inputs.source_manifest = manifest
        create_time = datetime.fromisoformat(run.created_at).timestamp()
        inputs.predates_erasure = erasure.get_last_erasure_time(db, run.collection) >= create_time
    return inputs


@rpc("Repair")
async def repair_grouping(call: RequestContext, request: pb.RepairRequest) -> Run:
    def submit_repair() -> StoredRun:
        parent = get_groups_run(call, request.run, "repaired", write=True)
        max_moves = request.max_moves if request.HasField("max_moves") else None

        def load_inputs(db: Database, spec: Spec[Any]) -> RunInputs:
            _require_kind(spec.kind, ["groups"], "repaired")
            return add_repair_inputs(db, HANDLER.load_revision_inputs(db, spec, parent), parent.id, max_moves)

        authorize = partial(call.authorize, write=True)
        task = build_task(call.kb, request.inputs, authorize, parent, load_inputs, "repair")
        return submit_run(call, task, request.inputs, compute_request_key(request), parent.id, call.deadline)

    return await watch.wait_for_feasible_result(call, await call.run_in_thread(submit_repair))


@rpc("Score")
async def score_grouping(call: RequestContext, request: pb.ScoreRequest) -> Run:
    if request.moves and (edited_import := await call.run_in_thread(_save_edited_import, call, request)):
        return edited_import

    def build_score_task() -> tuple[Task, int | None]:
        with call.kb.read_transaction() as db:
            base = call.get_authorized_solution(db, request.run, write=True) if request.run else None

        def load_inputs(db: Database, spec: Spec[Any]) -> RunInputs:
            _require_kind(spec.kind, ["groups", "clusters", "vectors"], "scored")
            if spec.kind == "vectors":
                return RunInputs()
            return (
                HANDLER.load_revision_inputs(db, spec, base)
                if base
                else HANDLER.load_current_inputs(db, spec)
            )

        read_solution = partial(_read_scored_solution, call, request, base)
        authorize = partial(call.authorize, write=True)
        task = build_task(call.kb, request.inputs, authorize, base, load_inputs, "score", read_solution)
        task.compiled.reserve_search()  # the next step must not wait while it holds the task
        return task, base.id if base else None

    task, parent = await call.run_in_thread(build_score_task)
    key = await call.run_in_thread(compute_request_key, request)
    result = await call.run_computation(task.execute)
    run = await call.run_in_thread(record_finished_run, call, task, request.inputs, key, result, parent)
    return await call.run_in_thread(watch.load_run_message, call, run.id)


def _save_edited_import(call: RequestContext, request: pb.ScoreRequest) -> Run | None:
    """Store the moves without a score. Return None if there is a spec to score them by."""
    if request.HasField("grouping"):
        raise InputError("set either grouping or moves, got both")
    parent = get_groups_run(call, request.run, "edited", write=True)
    if parent.spec is not None or request.inputs.spec.text:
        return None
    key = compute_request_key(request)
    with call.kb.read_transaction() as db:
        result = Result(load_edited_grouping(db, parent, request.moves), score=0)
        tables = datasets.load_run_datasets(db, parent.id)
    new_run = runs.NewRun(
        collection=parent.collection,
        name=parent.name,
        kind="groups",
        action="score",
        caller=call.caller,
        engine_version=get_engine_version(),
        parent=parent.id,
        request_id=key.id,
        request_fingerprint=key.fingerprint,
    )
    serialized = {name: datasets.serialize_table(table) for name, table in tables.items()}
    return watch.load_run_message(
        call, create_run(call, Submission(new_run, serialized, result=result))[0].id
    )


def _read_scored_solution(
    call: RequestContext,
    request: pb.ScoreRequest,
    base: StoredRun | None,
    spec: Spec[Any],
    parsed: dict[str, Table],
) -> Grouping | Table | None:
    """Return None if the roster is invalid, which the spec's compilation then reports."""
    from genlore_server.encodings.groupings.readback import read_exported_grouping, select_solution_rows

    if base and request.moves:
        with call.kb.read_transaction() as db:
            return load_edited_grouping(db, base, request.moves)
    source = build_source(call.kb, spec.collection, request.grouping)
    if spec.kind == "vectors":
        return parse_table("the solution", source, adapt_solution_options(spec, SourceSpec()), is_items=False)
    table = parse_table("the grouping", source)
    if (items := transform_roster(spec, parsed)) is None:
        return None
    with call.kb.read_transaction() as db:
        previous = groupings.load_grouping(db, base.id) if base and base.has_result else None
        table = select_solution_rows(table, fronts.get_solution_number(db, base) if base else 0)
    groups_per_item = spec.encoding.groups_per_item if spec.kind == "groups" else 1
    groups = parsed.get(spec.encoding.groups) if spec.kind == "groups" else None
    names = groups.find_column("name") if groups is not None else None
    return read_exported_grouping(table, items, previous, names.to_texts() if names else (), groups_per_item)


@rpc("Explain")
async def explain_item(call: RequestContext, request: pb.ExplainRequest) -> pb.Explanation:
    def build_explanation(context: object) -> pb.Explanation:
        from genlore_core.groups.analysis.explanation import explain_assignment  # loads the kernels

        run = get_groups_run(call, request.run, "explained")
        with call.kb.read_transaction() as db:
            grouping = load_edited_grouping(db, run, request.moves)
            task = load_stored_task(db, run)
        limit = request.limit or _DEFAULT_ALTERNATIVE_COUNT
        task.compiled.reserve_search()
        problem = task.compiled.problem
        explanation = explain_assignment(problem, grouping, request.item, limit)
        return _build_explanation_message(explanation, get_names_by_id(problem.items))

    return await call.run_computation(build_explanation)


def _build_explanation_message(explanation: "Explanation", names: Mapping[str, str]) -> pb.Explanation:
    message = pb.Explanation(
        item=explanation.item, lower_is_better=explanation.lower_is_better, note=explanation.note
    )
    items = [explanation.item, *(alternative.swap_with for alternative in explanation.alternatives)]
    message.names.update({item: names[item] for item in items if item in names})
    for alternative in explanation.alternatives:
        message.alternatives.add(
            round=alternative.round,
            source=alternative.source,
            target=alternative.target,
            swap_with=alternative.swap_with,
            score_change=alternative.score_change,
            changes=[
                pb.Explanation.Change(term=change.term, value=change.value, contribution=change.contribution)
                for change in alternative.changes
            ],
            breaks=alternative.breaks,
        )
    return message


def get_groups_run(call: RequestContext, run_id: str, operation: str, write: bool = False) -> StoredRun:
    with call.kb.read_transaction() as db:
        run = call.get_authorized_solution(db, run_id, write)
    _require_kind(run.kind, ["groups"], operation)
    return run


def _require_kind(kind: str, kinds: list[str], operation: str) -> None:
    if kind not in kinds:
        raise InvalidStateError(f"only {', '.join(kinds)} can be {operation}, not {kind}")
