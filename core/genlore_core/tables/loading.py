"""Load a spec's tables in two stages.

1. `parse_tables` converts bytes into typed columns. The knowledge base stores its result.
2. `transform_tables` applies `id`, `join`, `read` and `where`. It needs only that result and the spec.
"""

from collections.abc import Mapping
from typing import Any

from genlore_core.errors import DiagnosticCollector, format_suggestion
from genlore_core.formula.scope import Definitions
from genlore_core.spec.data import SourceSpec
from genlore_core.spec.models import Spec
from genlore_core.spec.search import START_TABLE_KEY
from genlore_core.tables.parse import drop_invalid_index, parse_table
from genlore_core.tables.sources import Source
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.join import get_source_key
from genlore_core.tables.transforms.mismatches import Mismatch
from genlore_core.tables.transforms.transform import transform_table, validate_row_count

__all__ = ["adapt_solution_options", "list_sources", "parse_table", "parse_tables", "transform_tables"]


def list_sources(spec: Spec[Any]) -> dict[str, SourceSpec]:
    """Return the options of each source by its key: the tables, the files that they join, the start."""
    source_specs: dict[str, SourceSpec] = dict(spec.data)
    for name, options in spec.data.items():
        for index, join in enumerate(options.join):
            source_specs.setdefault(get_source_key(name, index, join), join)
    if start := spec.search.start:
        source_specs[START_TABLE_KEY] = adapt_solution_options(spec, start)
    return source_specs


def adapt_solution_options(spec: Spec[Any], options: SourceSpec) -> SourceSpec:
    """Return the options for a solution's table. In a vector's, a token such as `none` may be a choice."""
    is_literal = spec.kind == "vectors" and options.missing is None
    return options.model_copy(update={"missing": ()}) if is_literal else options


def parse_tables(
    spec: Spec[Any], sources: Mapping[str, Source], diagnostics: DiagnosticCollector | None = None
) -> dict[str, Table]:
    """Parse every source of `spec`, and return the tables by source key.

    Raises:
        InputError: A source is invalid. The error lists the problems of all sources, and those already in
            `diagnostics`.
    """
    collector = diagnostics or DiagnosticCollector()
    initial_error_count = len(collector.diagnostics)
    source_specs = list_sources(spec)
    for key in sources:
        if key not in source_specs:
            collector.add(
                f'data was sent for "{key}", but the spec has no such '
                f"table{format_suggestion(key, source_specs)}"
            )
    for name, options in spec.data.items():
        for index, join in enumerate(options.join):
            if _get_reader_options(source_specs[get_source_key(name, index, join)]) != _get_reader_options(
                join
            ):
                collector.add(
                    "this file is joined twice with different reader options; "
                    "use a separate copy for each join",
                    join,
                )
    parsed = {}
    for key, source_options in source_specs.items():
        if key == START_TABLE_KEY and key not in sources and source_options.file:
            continue  # a repair or a score needs none, and `read_start_table` reports it to a search
        with collector.collect(key):
            parsed[str(key)] = parse_table(
                key, sources.get(key), source_options, is_items=key == next(iter(spec.data), None)
            )
            if key == next(iter(spec.data), None) and spec.kind in ("rules", "clusters"):
                parsed[str(key)] = drop_invalid_index(parsed[key], spec.data[key])
    if len(collector.diagnostics) > initial_error_count:
        collector.raise_if_any()
    return parsed


def _get_reader_options(options: SourceSpec) -> list[Any]:
    """Return the values of the options that affect how a file is parsed."""
    return [getattr(options, key) for key in SourceSpec.model_fields if key not in ("name", "time_format")]


def transform_tables(
    spec: Spec[Any],
    parsed: Mapping[str, Table],
    definitions: Definitions,
    mismatches: list[Mismatch] | None = None,
) -> dict[str, Table]:
    """Apply the spec's table keys to the `parsed` tables, and return the results by table name.

    Args:
        mismatches: Output. The unmatched names and replies are appended.
    """
    tables: dict[str, Table] = {}
    diagnostics = DiagnosticCollector()
    for index, (name, options) in enumerate(spec.data.items()):
        with diagnostics.collect(name):
            items = next(iter(tables.values())) if index else None
            if items is None:
                validate_row_count(parsed[name])
            tables[str(name)] = transform_table(parsed[name], options, parsed, definitions, items, mismatches)
        if not tables:
            break  # the other tables refer to the first one, which is invalid
    diagnostics.raise_if_any()
    return tables
