"""Reading a new table for stored rules, with the table options of the spec that mined them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions
from genlore_core.results.rules import Rules
from genlore_core.rules.language.columns import find_dependencies, parse_definitions
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.new_rows import ReferenceLoader, parse_new_rows
from genlore_core.spec.data import TableSpec
from genlore_core.spec.models import Spec
from genlore_core.tables.parse import drop_invalid_index
from genlore_core.tables.sources import FileSource, Source
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.transform import transform_table, validate_row_count

_FILE_FORMAT_KEYS = ("sheet", "charset", "delimiter", "decimal", "skip", "header")


class PredictionInput(NamedTuple):
    options: dict[str, Any]
    """The options used, in the form of an entry of a spec's `data`."""
    parsed: Table
    table: Table
    missing_columns: DiagnosticCollector
    """A diagnostic for each condition that cannot be tested on `table`."""


def read_prediction_input(
    source: Source,
    spec: Spec[Any] | None,
    rules: Rules,
    load_reference: ReferenceLoader,
    for_evaluation: bool,
) -> PredictionInput:
    """Read `source`. The spec's `where` applies only with `for_evaluation`: every row gets a prediction.

    A spec's `header` describes its own file. The new one may have a header row, or lack the target column.
    """
    name, table_spec = next(iter(spec.data.items())) if spec and spec.data else ("rows", TableSpec())
    definitions = parse_definitions(spec.let if spec else {})
    options = table_spec.model_dump(
        by_alias=True, exclude_unset=True, exclude={"file", "rows", "dataset", "join"}
    )
    required_columns = {
        column.casefold()
        for condition_index in rules.list_used_conditions().tolist()
        for column in rules.vocabulary[condition_index].columns
    }
    if for_evaluation and table_spec.where:
        required_columns |= {
            column.casefold() for column in find_dependencies(parse_formula(table_spec.where), definitions)[1]
        }
    else:
        options.pop("where", None)
    reads = options.pop("read", {})
    reads = {
        key: read_options
        for key, read_options in reads.items()
        if key.casefold() in required_columns or key == table_spec.id
    }

    candidates: list[PredictionInput] = []
    errors: list[InputError] = []
    for layout in _iter_layouts(options, list(spec.encoding.concluded_names) if spec else [], definitions):
        try:
            parse_options = TableSpec.model_validate(layout | {"read": reads})
            parsed = parse_new_rows(name, source, parse_options, rules, load_reference)
            parsed = drop_invalid_index(parsed, parse_options)
            if for_evaluation:
                validate_row_count(parsed)
            # A table that has been through `read` or `join` already has the short names.
            pending_reads = {
                key: read_options
                for key, read_options in reads.items()
                if not (read_options.get("from") and parsed.find_column(key))
            }
            final = layout | {"read": pending_reads}
            if table_spec.id and not (parsed.find_column(table_spec.id) or table_spec.id in pending_reads):
                del final["id"]
            table = transform_table(parsed, TableSpec.model_validate(final), {}, definitions, None)
        except InputError as error:
            errors.append(error)
            continue
        named = replace(table, name=(isinstance(source, FileSource) and source.name) or "the new rows")
        candidates.append(PredictionInput(final, parsed, table, Matcher(named).find_unmeasurable(rules)[1]))
        if not candidates[-1].missing_columns.diagnostics:
            break
    if not candidates:
        raise errors[0]
    return min(candidates, key=lambda candidate: len(candidate.missing_columns.diagnostics))


def _iter_layouts(
    options: dict[str, Any], conclusions: list[str], definitions: Definitions
) -> Iterator[dict[str, Any]]:
    header = options.get("header")
    yield {key: value for key, value in options.items() if key != "header"}
    if header:
        yield options
        concluded = {
            c
            for consequent in conclusions
            for c in (
                [consequent]
                if consequent in header
                else find_dependencies(parse_formula(consequent), definitions)[1]
            )
        }
        yield options | {"header": [name for name in header if name not in concluded]}
    if options.keys() & set(_FILE_FORMAT_KEYS) - {"header"}:
        yield {key: value for key, value in options.items() if key not in _FILE_FORMAT_KEYS}
