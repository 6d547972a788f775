"""Read a Parquet or Arrow file as a table, keeping its declared types and a pandas index."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation
from genlore_core.kernels.arrays import Floats
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.column_types import build_category_column, infer_column_types
from genlore_core.tables.inference.header import make_column_names
from genlore_core.tables.inference.identifier_columns import has_unique_values
from genlore_core.tables.inference.raw_columns import (
    RawColumn,
    RawTable,
    dictionary_encode,
    validate_table_size,
)
from genlore_core.tables.readers import lms
from genlore_core.tables.readers.arrow.batches import read_arrow_table
from genlore_core.tables.readers.arrow.columns import (
    UnsupportedColumnError,
    convert_to_numbers,
    convert_to_texts,
    get_storage,
    to_numpy,
)
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table import Column, Origin, Table, normalize_text

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
"""The field name that pandas gives an index level without a name."""
_INDEX_KEY = b"genlore.index"
"""Field metadata by which a client marks a data frame's unnamed index."""
_UNTYPED_KEY = b"genlore.untyped"
"""Field metadata by which a client asks for strings to be typed like the cells of a text file."""


def read_columnar_file(
    name: str, source: FileSource, file_format: str, options: SourceSpec, is_items: bool
) -> Table:
    """Read `source`, whose `file_format` is `parquet` or `arrow`. `is_items` is as in `parse_table`."""
    arrow_table = read_arrow_table(source, file_format)
    level_ids = _join_index_levels(arrow_table) if is_items else None
    arrow_table, index_name = _select_index(arrow_table)
    fields = list(_flatten_structs(arrow_table))
    validate_table_size(arrow_table.num_rows, len(fields), source.name)
    names = make_column_names(["id" if _UNNAMED_INDEX.fullmatch(f.name) else f.name for f, _ in fields])
    raw_table = RawTable([], [], Origin(source.name))
    id_name, is_unnamed_index = None, False
    for column_name, (field, chunks) in zip(names, fields, strict=True):
        try:
            _add_column(raw_table, column_name, field, chunks, options)
        except UnsupportedColumnError as error:
            raw_table.notes.append(f'"{column_name}" was left out: {error}.')
            continue
        if _UNNAMED_INDEX.fullmatch(field.name) or _INDEX_KEY in (field.metadata or {}):
            id_name, is_unnamed_index = column_name, True
        elif field.name == index_name:
            id_name = column_name
    if level_ids is not None:
        id_name, is_unnamed_index = "id", True
        raw_table.names.append(id_name)
        raw_table.columns.append(level_ids)
    if not raw_table.names:
        raise InputError(
            " ".join(["this table has no columns.", *raw_table.notes[:3]]), SourceLocation(source.name)
        )
    if lms.is_moodle_log(raw_table.names):
        lms.normalize_moodle_log(raw_table)
    table = infer_column_types(name, raw_table, options)
    if id_name is None:
        return table
    index = table.columns[id_name]
    if is_unnamed_index:
        return replace(table, columns=table.columns | {id_name: replace(index, is_index=True)})
    is_id = "id" not in getattr(options, "read", ()) and has_unique_values(index)
    return replace(table, id_column=id_name) if is_id else table


def _select_index(table: pa.Table) -> tuple[pa.Table, str | None]:
    """Return `table` with the useful levels of pandas' index as fields, and the one that may be the id."""
    levels = _get_index_levels(table.schema)
    if len(levels) == 1 and isinstance(levels[0], dict):
        table, levels = _append_range_index(table, levels[0])
    has_id = "id" in (normalize_text(name) for name in table.column_names if [name] != levels)
    index_name = levels[0] if len(levels) == 1 and not has_id and levels[0] in table.column_names else None
    retained = [
        position
        for position, name in enumerate(table.column_names)
        if not _UNNAMED_INDEX.fullmatch(name) or (name == index_name and _has_labels(table.column(position)))
    ]
    return table.select(retained), index_name


def _join_index_levels(table: pa.Table) -> RawColumn | None:
    """Return ids such as `ann/2025` if the table has a unique `MultiIndex` and no column `id`."""
    levels = _get_index_levels(table.schema)
    if len(levels) < 2 or "id" in map(normalize_text, table.column_names):
        return None
    if any(table.column_names.count(level) != 1 for level in levels):
        return None
    try:
        columns = [convert_to_texts(_combine_chunks(table[level])) for level in levels]
    except UnsupportedColumnError:
        return None
    for level, cells in zip(levels, columns, strict=True):
        _validate_text_size(level, cells, "")
    texts = [map(labels.__getitem__, codes.tolist()) for labels, codes in columns]
    ids = dictionary_encode(list(map("/".join, zip(*texts, strict=True))))
    return ids if len(ids.labels) == table.num_rows else None


def _get_index_levels(schema: pa.Schema) -> list[Any]:
    """Return the field name of each level of pandas' index, or the description of a `RangeIndex`."""
    try:
        return list(json.loads((schema.metadata or {})[b"pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return []


def _append_range_index(table: pa.Table, level: dict[str, Any]) -> tuple[pa.Table, list[Any]]:
    """Add the values of a `RangeIndex`, unless the rows have changed since pandas described it."""
    try:
        labels = range(level["start"], level["stop"], level["step"])
        if len(labels) != table.num_rows or level["name"] in table.column_names:
            return table, []
        values = np.arange(labels.start, labels.stop, labels.step, dtype=np.int64)
    except (KeyError, TypeError, ValueError, OverflowError):
        return table, []
    name = "__index_level_0__" if level["name"] is None else str(level["name"])
    array = pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])
    return table.append_column(name, array), [name]


def _has_labels(index: pa.ChunkedArray) -> bool:
    """Whether an unnamed index is more than row positions, which `pandas.concat` repeats."""
    if not pa.types.is_integer(index.type):
        return True
    values = to_numpy(_combine_chunks(index), np.int64)
    return not np.array_equal(values, np.arange(len(values))) and bool(np.diff(np.sort(values)).all())


def _flatten_structs(table: pa.Table) -> Iterator[tuple[pa.Field, pa.ChunkedArray]]:
    """Yield each column, with a struct's members as the columns `outer.inner`."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return zip(table.schema, table.columns, strict=True)


def _combine_chunks(chunks: pa.ChunkedArray) -> pa.Array:
    if not chunks.num_chunks:
        return pa.nulls(0, chunks.type)
    if chunks.num_chunks == 1:
        return get_storage(chunks.chunk(0))
    try:
        if pa.types.is_dictionary(kind := chunks.type):  # their union may overflow a narrow index type
            is_view = pa.types.is_string_view(kind.value_type)
            chunks = chunks.cast(pa.dictionary(pa.int32(), pa.large_string() if is_view else kind.value_type))
        return get_storage(chunks.combine_chunks())
    except pa.ArrowException as error:
        raise UnsupportedColumnError(f"its batches cannot be combined ({str(error)[:80]})") from None


def _add_column(
    raw_table: RawTable, name: str, field: pa.Field, chunks: pa.ChunkedArray, options: SourceSpec
) -> None:
    extension = getattr(field.type, "extension_name", (field.metadata or {}).get(b"ARROW:extension:name"))
    if extension in ("pandas.period", b"pandas.period"):
        raise UnsupportedColumnError("pandas' periods are not supported; convert them to timestamps")
    array = _combine_chunks(chunks)
    cells: RawColumn | Floats | Column | None
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray) and not isinstance(
        array, pa.MapArray
    ):
        cells = _convert_to_lists(name, array, options, raw_table.notes)
    elif (cells := convert_to_numbers(array)) is None:
        cells = convert_to_texts(array)
        is_long_integer = pa.types.is_integer(array.type) or pa.types.is_decimal(array.type)
        if isinstance(array, pa.DictionaryArray):
            raw_table.categorical |= {name}
        elif not (is_long_integer or _UNTYPED_KEY in (field.metadata or {})):
            raw_table.textual |= {name}
    if not isinstance(cells, np.ndarray):
        _validate_text_size(name, cells, raw_table.origin.file)
    raw_table.names.append(name)
    raw_table.columns.append(cells)


def _validate_text_size(name: str, cells: RawColumn | Column, file: str) -> None:
    """Raise InputError if a dictionary stands for more text than a file may have."""
    lengths = np.fromiter(map(len, cells.labels), np.int64, len(cells.labels))
    if lengths[cells.codes].sum() > limits.MAX_UNPACKED_BYTES:
        raise InputError(
            f'the text of "{name[:60]}" exceeds the unpacked size limit of {limits.MAX_UNPACKED_BYTES:,} '
            "bytes; send a subset",
            SourceLocation(file),
        )


def _convert_to_lists(name: str, array: pa.Array, options: SourceSpec, notes: list[str]) -> Column:
    """Build a list column. It keeps the order of a row's entries, and drops empty and repeated ones."""
    entries = build_category_column(name, convert_to_texts(array.flatten()), options, notes)
    rows = np.repeat(np.arange(len(array)), to_numpy(pc.list_value_length(array), np.int64))
    _, first_indexes = np.unique(rows * (len(entries.labels) + 1) + entries.codes, return_index=True)
    retained = np.sort(first_indexes[entries.codes[first_indexes] >= 0])
    return Column(
        name,
        "list",
        codes=entries.codes[retained],
        labels=entries.labels,
        starts=np.searchsorted(rows[retained], np.arange(len(array) + 1)),
        unanswered=to_numpy(array.is_null(), np.uint8).astype(np.bool_),
    )
