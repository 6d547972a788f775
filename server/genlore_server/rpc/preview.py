"""The handler that shows how a spec's tables are read."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from genlore_api.v1 import preview_pb2 as pb
from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_core.errors import DiagnosticCollector
from genlore_core.formula.scope import Definitions
from genlore_core.spec.data import TableSpec
from genlore_core.tables.loading import parse_tables, transform_tables
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.lists import ERASED
from genlore_core.tables.transforms.mismatches import Mismatch
from genlore_core.tables.transforms.person_labels import format_item, format_person, get_names_by_id
from genlore_core.tables.transforms.person_suggestions import Suggester
from genlore_server.runs.requests.inputs import collect_sources, parse_spec_message
from genlore_server.runs.task import load_run_spec
from genlore_server.transport.request_context import RequestContext, rpc

_MAX_UNMATCHED = 200
_MAX_PEOPLE = 20_000
_MAX_LISTED_VALUES = 5
"""The limit on a column's examples, and on a text's respondents and suggestions."""
_MAX_EXAMPLE_LENGTH = 60
_EXAMPLE_ROW_COUNT = 100
_MAX_COUNTED_NUMBERS = 10_000


@rpc("PreviewTables")
def preview_tables(call: RequestContext, request: RunRequest) -> pb.PreviewTablesResponse:
    """The errors in single terms go to a collector that is discarded."""
    spec = load_run_spec(parse_spec_message(request.spec), None, DiagnosticCollector())
    call.authorize(spec.collection)
    parsed = parse_tables(spec, collect_sources(call.kb, request, spec, None))
    mismatches: list[Mismatch] = []
    tables = transform_tables(spec, parsed, Definitions(spec.let, DiagnosticCollector()), mismatches)
    response = pb.PreviewTablesResponse()
    if not tables:
        return response
    items = next(iter(tables.values()))
    response.tables.extend(_build_table_preview(table, items) for table in tables.values())
    mismatches = [each for each in mismatches if _is_resolvable(each, spec.data[each.spec_path[0]], items)]
    if mismatches:
        response.unmatched_count = len(mismatches)
        response.unmatched.extend(_build_unmatched_texts(mismatches[:_MAX_UNMATCHED]))
        response.people.extend(_build_choice(items, row) for row in range(min(len(items), _MAX_PEOPLE)))
    return response


def _build_table_preview(table: Table, items: Table) -> pb.TablePreview:
    columns = (
        pb.ColumnPreview(
            name=name,
            kind=column.kind,
            value_count=int((~column.missing).sum()),
            distinct_count=_count_distinct_values(column),
            examples=[text[:_MAX_EXAMPLE_LENGTH] for text in _list_examples(column, items)],
        )
        for name, column in table.columns.items()
    )
    return pb.TablePreview(name=table.name, row_count=len(table), id_column=table.id_column, columns=columns)


def _count_distinct_values(column: Column) -> int:
    if column.kind == "numbers":
        return len(set(column.numbers[~column.missing][:_MAX_COUNTED_NUMBERS].tolist()))
    return len(column.labels)


def _list_examples(column: Column, items: Table) -> Sequence[str]:
    if column.kind == "numbers":
        numbers = column.numbers[~column.missing][:_EXAMPLE_ROW_COUNT]
        column = (column if column.labels else Column(column.name, "numbers", numbers)).as_spellings()
    labels = column.labels[:_MAX_LISTED_VALUES]
    return (
        [format_item(item, get_names_by_id(items)) for item in labels] if column.kind == "people" else labels
    )


def _is_resolvable(mismatch: Mismatch, options: TableSpec, items: Table) -> bool:
    """Whether it refers to an item, from a key that the spec has. A Moodle log's `read` is implicit."""
    table_name, section, key = mismatch.spec_path
    return ERASED not in mismatch.text and (
        table_name == items.name if section == "join" else key in options.read
    )


def _build_unmatched_texts(mismatches: Sequence[Mismatch]) -> Iterator[pb.UnmatchedText]:
    get_suggester = cache(Suggester)
    for spec_path, text, location, person_index, unlikely_rows, reply_names in mismatches:
        rows = person_index.find_rows(text) if text else []
        if text and not rows:
            rows = get_suggester(person_index).suggest_rows(text, reply_names, unlikely_rows)
        table = person_index.table
        respondents = (
            filter(None, reply_names[:1])
            if spec_path[1] == "join"
            else (format_person(table, row) for row in unlikely_rows)
        )
        yield pb.UnmatchedText(
            spec_path=["data", *spec_path],
            text=text,
            file=location.file,
            line=location.line,
            respondents=islice(respondents, _MAX_LISTED_VALUES),
            suggestions=[_build_choice(table, row) for row in rows[:_MAX_LISTED_VALUES]],
        )


def _build_choice(table: Table, row: int) -> pb.PersonChoice:
    return pb.PersonChoice(id=table.ids[row], label=format_person(table, row))
