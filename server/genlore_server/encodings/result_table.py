"""`ResultTable`: a result as typed columns, from which every export format is written."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from genlore_api.arrow import INPUT_ROWS_KEY, ROW_COLUMN, ColumnType
from genlore_api.v1.inputs_pb2 import InputRows
from genlore_core.iso_dates import parse_iso_date
from genlore_core.tables.table import Column, Table

Cell = str | int | float | bool | list[str] | None
Batch = Sequence[Sequence[Any]]
"""The cells of each column, for consecutive rows."""

BATCH_ROW_COUNT = 16_384
_MAX_LIST_ENTRIES = 50
"""The number of a list's entries that a cell of text shows."""
_MAX_EXACT_INTEGER = 2**53
_MAX_INT64 = 2**63 - 1
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_TIMESTAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_DATE_PATTERNS: dict[ColumnType, re.Pattern[str]] = {
    "date32": re.compile(r"\d{4}-\d\d-\d\d"),
    "timestamp[us]": re.compile(rf"{_TIMESTAMP}|\d{{4}}-\d\d-\d\d"),
    "timestamp[us, UTC]": re.compile(rf"{_TIMESTAMP}(Z|[-+]\d\d:\d\d)"),
}


@dataclass(frozen=True)
class ResultTable:
    """A text format writes each cell as it is, and a typed format converts it to its column's type."""

    header: Sequence[str]
    types: Sequence[ColumnType]
    batches: Iterable[Batch]
    """They may be read only once, and only in the transaction that built the table."""
    row_count: int
    """For a front, it assumes that every solution has as many rows as the first."""
    notes: Sequence[str] = ()
    """What the user must know or do when importing the file elsewhere."""
    items: Table | None = None
    """The input table to which the column `id` refers."""
    metadata: Mapping[bytes, bytes] = field(default_factory=dict)
    """Only the typed formats store it."""

    @classmethod
    def from_columns(cls, columns: Mapping[str, tuple[ColumnType, Sequence[Any]]]) -> Self:
        types, cells = zip(*columns.values(), strict=True)
        starts = range(0, len(cells[0]), BATCH_ROW_COUNT)
        batches = ([column[start : start + BATCH_ROW_COUNT] for column in cells] for start in starts)
        return cls(list(columns), types, batches, len(cells[0]))

    @classmethod
    def from_rows(
        cls, header: Sequence[str], rows: Sequence[Sequence[Cell]], types: Sequence[ColumnType] = ()
    ) -> Self:
        """`types` defaults to `string` for every column."""
        batches = map(transpose_rows, split_batches(rows))
        return cls(header, types or ["string"] * len(header), batches, len(rows))


def split_batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    remaining_rows = iter(rows)
    while batch := list(islice(remaining_rows, BATCH_ROW_COUNT)):
        yield batch


def transpose_rows(rows: Sequence[Sequence[Any]]) -> Batch:
    return list(zip(*rows, strict=True))


def format_list_cell(entries: list[str] | None) -> str:
    entries = entries or []
    return "; ".join(entries[:_MAX_LIST_ENTRIES]) + "; ..." * (len(entries) > _MAX_LIST_ENTRIES)


def join_list_columns(table: ResultTable) -> ResultTable:
    """Return `table` with each list as text, for a format that has no lists."""
    batches = (
        [
            list(map(format_list_cell, cells)) if column_type == "list" else cells
            for column_type, cells in zip(table.types, batch, strict=True)
        ]
        for batch in table.batches
    )
    return replace(table, batches=batches)


def infer_text_type(texts: Iterable[str], allow_integers: bool = True) -> ColumnType:
    """Return the type that holds all non-empty `texts` without loss. `007` is a string."""
    if not (values := list(filter(None, texts))):
        return "string"
    if allow_integers and all(map(_INTEGER.fullmatch, values)):
        return "int64" if max(map(abs, map(int, values))) <= _MAX_INT64 else "string"
    if all(value.lower() in ("true", "false") for value in values):
        return "bool"
    for column_type, pattern in _DATE_PATTERNS.items():
        if all(map(pattern.fullmatch, values)) and all(map(parse_iso_date, values)):
            return column_type
    return "string"


def infer_column_type(column: Column) -> ColumnType:
    """Return the type of an input column. Numbers whose spellings are significant are typed as texts."""
    if column.has_lists:
        return "list"
    if column.kind != "numbers" or has_significant_spellings(column):
        return infer_text_type(column.labels, allow_integers=column.kind == "numbers")
    numbers = column.numbers[~column.missing]
    is_integer = (np.abs(numbers) <= _MAX_EXACT_INTEGER) & (numbers == np.floor(numbers))
    return "int64" if is_integer.all() else "double"


def has_significant_spellings(column: Column) -> bool:
    """Return whether a numeric column holds codes such as `1` and `01`, which are different values."""
    return bool(column.labels) and all(map(str.isdecimal, column.labels))


def infer_id_type(table: Table | None) -> ColumnType:
    """Return the type of `table.ids` from which a reader gets the same texts back."""
    if table is None:
        return "string"
    if table.id_column is None:
        return "int64"
    column = table.columns[table.id_column]
    if column.kind == "numbers":
        is_integer = infer_text_type(column.labels) if column.labels else infer_column_type(column)
        return "int64" if is_integer == "int64" else "string"
    return infer_column_type(column) if column.is_index else "string"


def describe_input_rows(table: Table, index_column: str | None = None) -> InputRows:
    """`index_column` is the column that was a data frame's named index, if it is known."""
    name = table.id_column
    return InputRows(
        table=table.name,
        row_count=len(table) + len(table.filtered_out),
        id_column=name,
        id_type=infer_id_type(table),
        id_is_index=name is not None and (name == index_column or table.columns[name].is_index),
    )


def add_input_rows(table: ResultTable, items: Table, index_column: str | None) -> ResultTable:
    """Append `ROW_COLUMN`, which is -1 for an id that `items` lacks."""
    id_index = table.header.index("id")
    find_input_rows = _build_row_finder(items)
    return replace(
        table,
        header=[*table.header, ROW_COLUMN],
        types=[*table.types, "int64"],
        batches=([*batch, find_input_rows(batch[id_index])] for batch in table.batches),
        metadata={
            **table.metadata,
            INPUT_ROWS_KEY: describe_input_rows(items, index_column).SerializeToString(),
        },
    )


def _build_row_finder(items: Table) -> Callable[[Sequence[str]], list[int]]:
    """Return a function from ids to input rows. Plain integer ids need no dictionary of their texts."""
    if items.id_column is None:
        return lambda ids: [int(id) - 1 for id in ids]
    row_numbers = np.append(np.arange(len(items)) if items.row_numbers is None else items.row_numbers, -1)
    column = items.columns[items.id_column]
    if column.labels or infer_id_type(items) != "int64":
        return lambda ids: row_numbers[items.find_rows(ids)].tolist()
    order = np.argsort(column.numbers)
    sorted_ids = column.numbers[order]

    def find_input_rows(ids: Sequence[str]) -> list[int]:
        numbers = np.array([*map(int, ids)], float)
        positions = np.searchsorted(sorted_ids, numbers).clip(max=len(order) - 1)
        return list(row_numbers[np.where(sorted_ids[positions] == numbers, order[positions], -1)].tolist())

    return find_input_rows
