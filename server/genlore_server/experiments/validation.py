"""Validate every problem and variant of an experiment before anything is stored."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sqlite_utils import Database

from genlore_api.v1 import inputs_pb2
from genlore_api.v1.experiments_pb2 import RunExperimentRequest
from genlore_core.errors import UNKNOWN_LOCATION, Diagnostic, DiagnosticCollector, InputError
from genlore_core.experiments.design import Design, ProblemConfig, Variant, build_design
from genlore_core.experiments.generators import Columns, generate_tables
from genlore_core.problem import RunInputs
from genlore_core.spec.loading import load_spec
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import parse_table
from genlore_core.tables.sources import ColumnsSource
from genlore_core.tables.table import Table
from genlore_core.version import get_engine_version
from genlore_kb.runs import datasets
from genlore_server.encodings.base import get_result_handler
from genlore_server.runs.requests.inputs import build_task, parse_spec_message
from genlore_server.runs.task import Task
from genlore_server.transport.request_context import RequestContext


@dataclass(frozen=True)
class ValidatedProblem:
    """A problem whose spec and tables are valid for all of its variants."""

    config: ProblemConfig
    spec: Spec[Any]
    tables: Mapping[str, Table]
    """The input tables. Generated tables are those of the first seed."""
    run_inputs: RunInputs
    has_time_limit: bool
    fingerprint: str
    """A digest of every input of its trials except the variant and the seed."""

    def get_tables(self, seed: int) -> Mapping[str, Table]:
        """Return the tables for `seed`, generating them if each seed has its own instance."""
        if not (self.config.generator and self.config.is_paired):
            return self.tables
        generated = generate_tables(self.config.generator, seed, self.spec.data)
        tables = dict(self.tables)
        for name, columns in generated.items():
            tables[name] = parse_table(name, _build_columns_source(columns), self.spec.data[name])
        return tables

    def build_variant_task(self, variant: Variant, tables: Mapping[str, Table]) -> Task:
        spec_text = replace(self.config.spec, overrides=[*self.config.spec.overrides, *variant.overrides])
        return Task(spec_text, None, tables, self.run_inputs)


def compute_digest(*parts: object) -> str:
    """Hash `parts` for a request id. Changing the result prevents the reuse of stored trials."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def validate_experiment(
    context: RequestContext, request: RunExperimentRequest
) -> tuple[Design, list[ValidatedProblem]]:
    """Build the design and validate its problems, reporting all errors together."""
    specs = {path: parse_spec_message(spec) for path, spec in request.specs.items()}
    design = build_design(
        parse_spec_message(request.experiment), specs, request.seeds if request.HasField("seeds") else None
    )
    context.authorize(design.collection, write=True)
    diagnostics, problems, invalid_entries = DiagnosticCollector(), [], set()
    tables_by_hash: dict[str, Table] = {}
    for config in design.problems:
        try:
            if config.entry_index not in invalid_entries:  # avoid duplicate diagnostics
                problems.append(
                    _validate_problem(context, config, request.tables, design.seeds[0], tables_by_hash)
                )
        except InputError as error:
            invalid_entries.add(config.entry_index)
            diagnostics.diagnostics += [
                _relocate_diagnostic(diagnostic, config) for diagnostic in error.diagnostics
            ]
    diagnostics.raise_if_any()
    return design, problems


def _validate_problem(
    context: RequestContext,
    config: ProblemConfig,
    inputs: Sequence[RunExperimentRequest.Input],
    seed: int,
    tables_by_hash: dict[str, Table],
) -> ValidatedProblem:
    overrides = [*config.spec.overrides, *config.variants[0].overrides]
    request = inputs_pb2.RunRequest(
        spec={"text": config.spec.text, "file_name": config.spec.file, "overrides": overrides}
    )
    grid_positions = {
        ("", 0),
        *((grid_value.key, grid_value.value_index) for grid_value in config.grid_values),
    }
    for table in sorted(inputs, key=lambda table: bool(table.grid_key)):
        if table.spec == config.entry_index and (table.grid_key, table.grid_position) in grid_positions:
            request.tables[table.name].CopyFrom(table.table)
    if config.generator:
        table_names = load_spec(parse_spec_message(request.spec), DiagnosticCollector()).data
        for name, columns in generate_tables(config.generator, seed, table_names).items():
            request.tables[name].CopyFrom(_build_table_message(columns))
    first_task = build_task(
        context.kb, request, partial(context.authorize, write=True), load_inputs=_load_run_inputs
    )
    hashes = {name: datasets.serialize_table(table).hash for name, table in first_task.tables.items()}
    tables = {
        name: tables_by_hash.setdefault(hashes[name], table) for name, table in first_task.tables.items()
    }
    generator = config.generator and config.generator.model_dump()
    table_hashes = {} if config.is_paired and len(tables) == 1 else hashes
    fingerprint = compute_digest(
        get_engine_version(),
        config.spec.text,
        config.spec.overrides,
        table_hashes,
        generator,
        [*first_task.run_inputs.history],
    )
    problem = ValidatedProblem(
        config, first_task.compiled.problem.spec, tables, first_task.run_inputs, False, fingerprint
    )
    other_specs = [
        problem.build_variant_task(variant, tables).compiled.problem.spec for variant in config.variants[1:]
    ]
    for spec in (problem.spec, *other_specs):
        if spec.search.pareto:
            raise InputError(
                "an experiment compares scores, and search.pareto returns a front; remove it from the spec",
                spec.search.get_key_location("pareto"),
            )
    if any(other.search.stop.target != problem.spec.search.stop.target for other in other_specs):
        raise InputError("the variants differ in search.stop.target; set one `target` for all of them")
    return replace(
        problem, has_time_limit=any(spec.search.stop.seconds for spec in (problem.spec, *other_specs))
    )


def _load_run_inputs(db: Database, spec: Spec[Any]) -> RunInputs:
    """Load stored inputs, except rules: trials store rules, and every trial must have the same inputs."""
    return (
        RunInputs() if spec.kind == "rules" else get_result_handler(spec.kind).load_current_inputs(db, spec)
    )


def _relocate_diagnostic(diagnostic: Diagnostic, config: ProblemConfig) -> Diagnostic:
    """Add the problem's name, and map an override or inline spec to its location in the experiment."""
    location = config.source_locations.get(diagnostic.location.file, UNKNOWN_LOCATION)
    return Diagnostic(
        f"{diagnostic.message} (in {config.name})",
        diagnostic.location if location == UNKNOWN_LOCATION else location,
    )


def _build_columns_source(columns: Columns) -> ColumnsSource:
    return ColumnsSource(
        {
            name: column.tolist() if column.dtype.kind == "U" else column.astype(float)
            for name, column in columns.items()
        }
    )


def _build_table_message(columns: Columns) -> inputs_pb2.Table:
    table = inputs_pb2.Table()
    for name, cells in columns.items():
        table.columns.columns.add(
            name=name, **{"texts" if cells.dtype.kind == "U" else "numbers": cells.tolist()}
        )
    return table
