"""Build tasks that evaluate existing rules: an expert's rules, or stored rules on new data."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from sqlite_utils import Database

from genlore_api.v1 import inputs_pb2
from genlore_api.v1 import rules_pb2 as pb
from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Bools
from genlore_core.problem import RunInputs
from genlore_core.results.rules import InputRules, Rules
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.new_rows import ReferenceLoader
from genlore_core.rules.language.parser import parse_rules
from genlore_core.rules.language.prediction_input import PredictionInput, read_prediction_input
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Table, format_count
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import InvalidStateError
from genlore_kb.rules import query, read
from genlore_kb.rules.column_store import Fields
from genlore_kb.rules.query import Filter
from genlore_kb.runs import datasets, runs
from genlore_server.encodings.rules import filters
from genlore_server.runs.requests.sources import build_source
from genlore_server.runs.task import Task
from genlore_server.transport.request_context import RequestContext

_MAX_COLLECTION_NAME_LENGTH = 200


class SourceRun(NamedTuple):
    """The mining run, if any, whose spec defines how the collection's tables are read."""

    run: int | None = None
    spec: Spec[Any] | None = None

    def create_table_loader(self, kb: KnowledgeBase, db: Database | None = None) -> ReferenceLoader:
        """Return a function that loads the run's first table once. `db` is the caller's open transaction."""

        @cache
        def load_table() -> Table | None:
            if self.run is None or self.spec is None:
                return None
            with kb.read_transaction() if db is None else nullcontext(db) as reader:
                tables = datasets.load_run_datasets(reader, self.run, list(self.spec.data)[:1])
            return next(iter(tables.values()), None)

        return load_table


class SelectedRules(NamedTuple):
    collection: str
    filter: Filter
    rules: Rules
    fields: Fields
    source_run: SourceRun


def select_rules(
    call: RequestContext, db: Database, requested: pb.RuleFilter, write: bool = False
) -> SelectedRules:
    filter = filters.parse_rule_filter(call, db, requested, write)
    requested_collection = (
        filter.collections[0] if filter.run and filter.collections else requested.collection
    )
    collection = filters.resolve_collection(call, db, requested_collection, write)
    filter = replace(filter, collections=[collection])
    rules, fields = query.select_all_rules(db, filter)
    if not len(rules):
        where = f"run {filter.run}" if filter.run else f'the collection "{collection[:200]}"'
        is_filtered = filter != Filter([collection], filter.run)
        raise InvalidStateError(f"{where} has no rules{' that fit the filter' if is_filtered else ''}")
    return SelectedRules(collection, filter, rules, fields, _find_source_run(db, collection, filter.run))


def _find_source_run(db: Database, collection: str, run: int | None = None) -> SourceRun:
    if run is None or runs.get_run(db, run).action != "solve":
        run = read.find_last_mining_run(db, collection)
    if run is None or (stored := runs.get_run(db, run)).spec is None:
        return SourceRun()
    return SourceRun(
        run, load_spec(SpecText(runs.load_spec_text(db, stored.spec), stored.spec_file, stored.overrides))
    )


def build_add_task(call: RequestContext, request: pb.AddRulesRequest) -> Task:
    if len(request.collection) > _MAX_COLLECTION_NAME_LENGTH:
        raise InputError(
            f"collection must have at most {_MAX_COLLECTION_NAME_LENGTH} characters, "
            f"got {len(request.collection)}"
        )
    with call.kb.read_transaction() as db:
        collection = filters.resolve_collection(call, db, request.collection, write=True)
        run, spec = source_run = _find_source_run(db, collection)
        tables = datasets.load_run_datasets(db, run) if run and not request.HasField("table") else {}
    definitions = {**(spec.let if spec else {}), **request.let}
    input_rules = parse_rules(request.rules, definitions, request.file_name[-200:] or "rules")
    if not request.HasField("table"):
        data = (
            {n: t.model_dump(by_alias=True, exclude_unset=True) for n, t in spec.data.items()} if spec else {}
        )
        return _build_task(collection, "add", input_rules, definitions, data, tables)
    rows = _read_evaluation_rows(call, collection, request.table, source_run, input_rules.rules)
    rows.missing_columns.raise_if_any()
    return _build_task(
        collection,
        "add",
        input_rules,
        definitions,
        {rows.parsed.name: rows.options},
        {rows.parsed.name: rows.parsed},
    )


def build_recheck_task(call: RequestContext, request: pb.RecheckRulesRequest) -> tuple[Task, int | None]:
    """Return the task, and the run whose rules it evaluates if the filter names one."""
    with call.kb.read_transaction() as db:
        collection, filter, rules, _, source_run = select_rules(call, db, request.filter, write=True)
    rows, spec = _read_evaluation_rows(call, collection, request.table, source_run, rules), source_run.spec
    is_measurable = Matcher(rows.table).find_measurable(rules)
    if filter.run or not is_measurable.any():
        rows.missing_columns.raise_if_any()
    notes = [] if is_measurable.all() else [describe_skipped_rules(is_measurable, rows)]
    input_rules, tables = InputRules(rules.take(is_measurable), notes=notes), {rows.parsed.name: rows.parsed}
    data = {rows.parsed.name: rows.options}
    return _build_task(collection, "recheck", input_rules, spec.let if spec else {}, data, tables), filter.run


def _read_evaluation_rows(
    call: RequestContext, collection: str, table: inputs_pb2.Table, source_run: SourceRun, rules: Rules
) -> PredictionInput:
    source, load_reference = build_source(call.kb, collection, table), source_run.create_table_loader(call.kb)
    return read_prediction_input(source, source_run.spec, rules, load_reference, for_evaluation=True)


def describe_skipped_rules(is_measurable: Bools, rows: PredictionInput) -> str:
    reason = rows.missing_columns.diagnostics[0].message
    return f"Left out {(~is_measurable).sum():,} of the {format_count(len(is_measurable), 'rule')}: {reason}"


def _build_task(
    collection: str,
    action: str,
    input_rules: InputRules,
    definitions: Mapping[str, str],
    data: Mapping[str, Any],
    tables: Mapping[str, Table],
) -> Task:
    """Build a task with a generated spec, so that it is stored, traced and replayed like any other run."""
    sections = {"name": collection, "data": data, "let": definitions, "encoding": {"type": "rules"}}
    text = SpecText(json.dumps(sections, indent=1, ensure_ascii=False), action)
    return Task(text, None, tables, RunInputs(initial_solution=input_rules), action)
