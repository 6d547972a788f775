"""Read structured input: inline rows, JSON and a client's columns."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation, format_list, get_location
from genlore_core.tables.inference.header import make_column_names
from genlore_core.tables.inference.number_parsing import format_cell_number
from genlore_core.tables.inference.raw_columns import (
    RawColumnBuilder,
    RawTable,
    RowBlock,
    clean_header,
    validate_density,
    validate_table_size,
)
from genlore_core.tables.table import Origin, normalize_text
from genlore_core.tables.table_sizes import reserve_decoding

_JSON_FORMAT_HINT = 'write a table in JSON as a list of rows, such as [{"id": "s001", "gpa": 3.2}]'
_BYTES_PER_JSON_CHARACTER, _BYTES_PER_JSON_VALUE = 4, 150
_MAX_JSON_VALUES = 10_000_000
"""Each value takes a few hundred bytes of memory during decoding."""
_SPACE = re.compile(r"\s*")


def format_cell(value: Any) -> str:
    """Convert a JSON or Python value to the text of a cell. List entries are joined by semicolons."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | tuple):
        entries = list(map(format_cell, value))
        if len(entries) == 1 and "," in entries[0]:
            return f"{entries[0]};"  # the semicolon keeps the comma from being read as the separator
        return "; ".join(entries)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return format_cell_number(value) if value.is_integer() else repr(value)
    return "" if value is None else str(value)


def read_columns(name: str, columns: Mapping[str, Any]) -> RawTable:
    sizes = {header: len(cells) for header, cells in columns.items()}
    if len(set(sizes.values())) > 1:
        lengths = format_list([f'"{header}" has {size:,}' for header, size in sizes.items()])
        raise InputError(f"the columns of {name} differ in length: {lengths}")
    validate_table_size(max(sizes.values(), default=0), len(columns), name)
    raw_columns = [
        cells.astype(np.float64, copy=False) if isinstance(cells, np.ndarray) else RawColumnBuilder(cells)
        for cells in columns.values()
    ]
    return RawTable(make_column_names(list(columns)), list(raw_columns), Origin())


def read_rows(name: str, rows: Sequence[Mapping[str, Any]]) -> RawTable:
    """Read one mapping per row. An absent key is a missing value, and a nested key becomes `outer.inner`."""
    flat_rows = [dict(_flatten_row(row)) for row in rows]
    keys = dict.fromkeys(key for row in flat_rows for key in row)
    validate_table_size(len(rows), len(keys), name)
    validate_density(sum(map(len, flat_rows)), len(rows) * len(keys), name)
    spellings: dict[str, list[str]] = {}
    for key in keys:
        variants = spellings.setdefault(normalize_text(key), [])
        if variants and any(key in row and variants[0] in row for row in flat_rows):
            variants = spellings.setdefault(f"\0{key}", [])  # `X` and `x` in one row are distinct columns
        variants.append(key)
    raw_columns = []
    for first, *others in spellings.values():
        for key, row in product(others, flat_rows):
            if key in row:
                row[first] = row[key]
        raw_columns.append(RawColumnBuilder([format_cell(row.get(first)) for row in flat_rows]))
    locations = [get_location(next(iter(row.values()), None)) for row in rows]
    has_locations = bool(locations) and all(location.line for location in locations)
    origin = (
        Origin(locations[0].file, np.array([location.line for location in locations]))
        if has_locations
        else Origin()
    )
    return RawTable(
        make_column_names([variants[0] for variants in spellings.values()]), list(raw_columns), origin
    )


def _flatten_row(row: Mapping[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and depth < limits.MAX_SPEC_DEPTH:
            yield from _flatten_row(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def read_json(file: str, text: str) -> RawTable | RowBlock:
    """Read a list of objects, JSON Lines, an object of lists, or a list of lists.

    A list of lists gives a `RowBlock`, because its header has yet to be detected.
    """
    if (value_count := sum(map(text.count, ",[{"))) > _MAX_JSON_VALUES:
        raise InputError(
            f"this JSON exceeds the limit of {_MAX_JSON_VALUES:,} values; send it as CSV",
            SourceLocation(file),
        )
    reserve_decoding(_BYTES_PER_JSON_CHARACTER * len(text) + _BYTES_PER_JSON_VALUE * value_count)
    try:
        value = _unwrap_rows(_decode_json(file, text))
        if isinstance(value, dict) and value and all(isinstance(cells, list) for cells in value.values()):
            raw_table = read_columns(
                file, {key: list(map(format_cell, cells)) for key, cells in value.items()}
            )
        elif _is_list_of_type(value, dict):
            raw_table = read_rows(file, value)
        elif _is_list_of_type(value, list):
            return RowBlock([list(map(format_cell, row)) for row in value], range(1, len(value) + 1))
        else:
            raise InputError(_JSON_FORMAT_HINT, SourceLocation(file))
    except RecursionError:
        raise InputError(
            f"this JSON is nested too deeply; {_JSON_FORMAT_HINT}", SourceLocation(file)
        ) from None
    raw_table.origin = Origin(file)
    return raw_table


def _decode_json(file: str, text: str) -> Any:
    """Decode one JSON value, or a sequence of them into a list. Duplicate keys are an error."""

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            key = next(key for key, next_key in pairwise(keys) if key == next_key)
            raise InputError(
                f'an object has the key "{clean_header(key)[:60]}" twice; keep one', SourceLocation(file)
            )
        return members

    # Keep numbers as text, so that type inference treats them like the cells of any other file.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=build_object
    )
    values, offset = [], 0
    try:
        while (offset := _SPACE.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
            value, offset = decoder.raw_decode(text, offset)
            values.append(value)
            if not isinstance(value, list | dict):
                raise InputError(_JSON_FORMAT_HINT, SourceLocation(file))
    except json.JSONDecodeError as error:
        excerpt = text[error.pos : error.pos + 20].partition("\n")[0]
        message = (
            f'this is not valid JSON: {error.msg.lower()}, at "{excerpt}"; '
            "JSON allows no comments, and no comma before a closing bracket"
        )
        raise InputError(message, SourceLocation(file, error.lineno, error.colno)) from None
    is_single_json_line = len(values) == 1 and file.lower().removesuffix(".gz").endswith(
        (".jsonl", ".ndjson")
    )
    return values[0] if len(values) == 1 and not is_single_json_line else values


def _unwrap_rows(value: Any) -> Any:
    """Extract the rows from a wrapper such as {"students": [...], "count": 30}. Return None if ambiguous."""
    if isinstance(value, dict):
        tables = [
            inner
            for inner in value.values()
            if inner and (_is_list_of_type(inner, dict) or _is_list_of_type(inner, list))
        ]
        if len(tables) == 1 and _is_list_of_type(tables[0], dict):
            return tables[0]
        if tables and len({len(inner) if isinstance(inner, list) else -1 for inner in value.values()}) > 1:
            return None
    return value


def _is_list_of_type(value: Any, entry_type: type) -> bool:
    return isinstance(value, list) and all(isinstance(entry, entry_type) for entry in value)
