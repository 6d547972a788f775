"""The roster's columns that a spec uses, which accompany a grouping in the file for manual edits."""

from collections.abc import Collection, Mapping
from typing import Any

from genlore_api.arrow import ColumnType
from genlore_core.errors import DiagnosticCollector
from genlore_core.formula.scope import Definitions
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.constraint_matching import list_references
from genlore_core.tables.transforms.person_labels import get_names_by_id
from genlore_server.encodings.result_table import Cell, has_significant_spellings, infer_column_type

_RESERVED_HEADERS = ("id", "group", "round", "solution")
"""`score` and `import` interpret these columns."""


def build_spec_columns(
    spec: Spec[Any], items: Table, header: Collection[str]
) -> dict[str, tuple[ColumnType, list[Cell]]]:
    """Return the type and cells of each column that `split_by` or a term reads, named apart from `header`."""
    if spec.kind != "groups":
        return {}
    texts = [spec.encoding.split_by or ""]
    for term in (*spec.fitness, *spec.constraints):
        if term.term_type not in ("no_repeats", "meet"):
            for _, value in term:
                texts += value if isinstance(value, list | tuple) else [value]
    references = list_references(
        [text for text in texts if text and isinstance(text, str)],
        Definitions(spec.let, DiagnosticCollector()).trees,
    )
    used_headers, names = {*_RESERVED_HEADERS, *header}, get_names_by_id(items)
    return {
        f"{name} ({items.name})" if normalize_text(name) in used_headers else name: (
            infer_column_type(column),
            _format_cells(column, names),
        )
        for name, column in {**items.columns, **items.aliases}.items()
        if normalize_text(name) in references and name != items.id_column
        if not (normalize_text(name) == "name" and "name" in header)
    }


def _format_cells(column: Column, names: Mapping[str, str]) -> list[Cell]:
    if column.has_lists:
        entry_names = names if column.kind == "people" else {}
        return [
            None if is_missing else [entry_names.get(entry, entry) for entry in entries]
            for entries, is_missing in zip(column.to_lists(), column.missing.tolist(), strict=True)
        ]
    if column.kind == "numbers" and not has_significant_spellings(column):
        return [int(number) if number.is_integer() else number for number in column.numbers.tolist()]
    return list(column.to_texts())
