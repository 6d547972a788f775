"""Convert a `Describe` request to a rule mining task, and the mined rules to its response."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from genlore_api.v1 import clusters_pb2 as pb
from genlore_api.v1.runs_pb2 import Run
from genlore_core import engine
from genlore_core.errors import Diagnostic, DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.rules.group_description import DescribeOptions, build_description_problem
from genlore_core.spec.data import TableSpec
from genlore_core.spec.loading import load_spec
from genlore_core.tables.loading import parse_table, transform_tables
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.transform import assign_id_column
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings
from genlore_server.runs.requests.inputs import load_stored_task
from genlore_server.runs.requests.sources import build_source
from genlore_server.runs.task import Task
from genlore_server.transport.request_context import RequestContext


def build_describe_task(
    call: RequestContext, request: pb.DescribeRequest
) -> tuple[int, Task, Sequence[Group]]:
    """Return the id of the described run, the compiled task, and the groups to describe."""
    with call.kb.read_transaction() as db:
        run = call.get_authorized_solution(db, request.run, write=True)
        if run.kind not in ("groups", "clusters"):
            raise InvalidStateError(
                f"only groups and clusters can be described, and run {run.id} has {run.kind}"
            )
        grouping = groupings.load_grouping(db, run.id)
        stored = load_stored_task(db, run) if run.spec is not None else None
    items, definitions = _load_items(call, request, run, grouping, stored)
    options = DescribeOptions(request.using, request.ignore, round=request.round)
    if request.HasField("max_conditions"):
        options = replace(options, max_conditions=request.max_conditions)
    if request.HasField("significance"):
        options = replace(options, significance=request.significance)
    text, table, groups = build_description_problem(
        grouping, items, definitions, run.id, run.collection, options
    )
    tables = {table.name: table}
    try:
        problem = engine.compile_problem(load_spec(text), tables)
    except InputError as error:  # the caller wrote no spec, so a location in it would be meaningless
        raise InputError([Diagnostic(diagnostic.message) for diagnostic in error.diagnostics]) from None
    return run.id, Task(text, None, tables, RunInputs(), "describe", problem), groups


def _load_items(
    call: RequestContext, request: pb.DescribeRequest, run: StoredRun, grouping: Grouping, stored: Task | None
) -> tuple[Table, Mapping[str, str]]:
    """Return the table that describes the items, and the `let` definitions that may apply to it."""
    spec = load_spec(stored.text) if stored else None
    if not request.HasField("table"):
        if not (stored and spec):
            raise InputError(
                f"run {run.id} was imported without data; give a table of attributes for its ids"
            )
        tables = transform_tables(spec, stored.tables, Definitions(spec.let, DiagnosticCollector()))
        return next(iter(tables.values())), spec.let
    if not grouping.has_ids:
        raise InputError(
            f"run {run.id} knows its rows only by number, so no other table can be matched to it"
        )
    table = parse_table("facts", build_source(call.kb, run.collection, request.table))
    spec_id_column = next(iter(spec.data.values())).id if spec else None
    name = request.id_column or (
        spec_id_column if spec_id_column and table.find_column(spec_id_column) else "id"
    )
    if not (request.id_column or table.find_column(name)):
        raise InputError(f'the table has no column "{spec_id_column or name}"; say which one holds the ids')
    return assign_id_column(table, TableSpec(id=name)), spec.let if spec else {}


def build_describe_response(call: RequestContext, run: Run, groups: Sequence[Group]) -> pb.DescribeResponse:
    from genlore_server.encodings.rules.messages import load_run_rule_messages

    rules = defaultdict(list)
    with call.kb.read_transaction() as db:
        for rule in load_run_rule_messages(db, int(run.id)):
            rules[rule.prediction].append(rule)
    described = [pb.GroupDescription(name=g.name, size=len(g.members), rules=rules[g.name]) for g in groups]
    described_count = sum(bool(group.rules) for group in described)
    if run.stop_reason in ("deadline", "cancelled"):
        summary = (
            f"The search was cut short, with rules for {described_count:,} of the {len(groups):,} groups."
        )
    elif not described_count:
        summary = f"Nothing significant separates the {len(groups):,} groups."
    elif described_count < len(groups):
        summary = (
            f"Rules set {described_count:,} of the {len(groups):,} groups apart; "
            "nothing significant marks the rest."
        )
    else:
        summary = f"Rules set all {len(groups):,} groups apart."
    return pb.DescribeResponse(run=run, groups=described, summary=summary)
