"""Converts a table in memory to an Arrow table, with its index as the id and one-hot columns as baskets."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from narwhals.dependencies import is_into_series, is_pandas_dataframe, is_pandas_series

from genlore._columns import LIST_TYPES, build_field, convert_column, convert_values, is_text
from genlore._table_limits import MAX_ROWS, validate_table_size
from genlore.errors import InvalidInput

Frame = Any
"""A pandas frame, whose sparse columns and index are still to be converted, or an Arrow table."""

_ITEMS_COLUMN = "items"
_INDEX_METADATA = {"genlore.index": "true"}


def load_frame(table: Any) -> Frame:
    """Return any supported table as a `Frame`. This evaluates a lazy one."""
    if is_pandas_dataframe(table) or isinstance(table, pa.Table):
        return table
    if is_pandas_series(table):
        return table.to_frame(_name_series(table) if table.name is None else table.name)
    if is_into_series(table) and not isinstance(table, np.ndarray):
        return _build_table([(getattr(table, "name", "") or _name_series(table), table)])
    if isinstance(frame := nw.from_native(table, pass_through=True), nw.LazyFrame):
        frame = frame.head(MAX_ROWS + 1).collect()
    if isinstance(frame, nw.DataFrame):
        return _build_table((series.name, series.to_native()) for series in frame.iter_columns())
    if hasattr(table, "__arrow_c_stream__"):
        return pa.table(table)
    return _build_table(_list_plain_columns(table), has_dtypes=False)


def _name_series(series: Any) -> str:
    has_lists = any(isinstance(value, LIST_TYPES) for value in series[:100].to_numpy())
    return _ITEMS_COLUMN if has_lists else "value"


def _list_plain_columns(table: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return table.items()
    if isinstance(table, np.ndarray) and table.dtype.names:
        return [(name, table[name]) for name in table.dtype.names]
    if isinstance(table, np.ndarray) and table.ndim == 2:
        validate_table_size(*table.shape)
        return [(f"x{index}", cells) for index, cells in enumerate(table.T)]
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        validate_table_size(len(table), len(names))
        return [(name, [row.get(name) for row in table]) for name in names]
    if isinstance(table, Sequence) and all(isinstance(row, LIST_TYPES) for row in table):
        return [(_ITEMS_COLUMN, table)]
    shape = f" of shape {table.shape}" if hasattr(table, "shape") else ""
    raise InvalidInput(
        "a table must be a path, a pandas, polars or Arrow frame, a dense 2-D array, a dict of arrays, "
        f"a list of dicts or a list of lists, got {type(table).__name__}{shape}"
    )


def _build_table(columns: Iterable[tuple[Any, Any]], has_dtypes: bool = True) -> Any:
    """Text is typed like a file's cells, unless `has_dtypes` and it holds codes such as 01001."""
    names, arrays = [], []
    for label, cells in columns:
        names.append(_format_label(label))
        arrays.append(convert_column(names[-1], cells))
        if len(arrays[-1]) != len(arrays[0]):
            raise InvalidInput(
                f'the columns differ in length: "{names[0]}" has {len(arrays[0]):,}, '
                f'"{names[-1]}" has {len(arrays[-1]):,}'
            )
    fields = [
        build_field(name, array, is_text(array) and not (has_dtypes and _has_leading_zeros(array)))
        for name, array in zip(names, arrays, strict=True)
    ]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _has_leading_zeros(texts: Any) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, r"^0\d+$")).as_py())


def _format_label(label: Any) -> str:
    """Return a column name as text. A MultiIndex's levels are joined by dots."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def drop_invalid_index(frame: Frame) -> Frame:
    """Return `frame` without an unnamed index that has repeated or missing labels."""
    if isinstance(frame, pa.Table) or frame.index.names != [None]:
        return frame
    return frame if frame.index.is_unique and not frame.index.hasnans else frame.reset_index(drop=True)


def convert_frame(frame: Frame, *, as_baskets: bool = False, is_items: bool = True) -> Any:
    """Return the Arrow table to send, with all rows in their order.

    Args:
        as_baskets: Whether one-hot columns become one list column.
        is_items: Whether this is the spec's first table. Only there is a named index the id.
    """
    table = _decode_one_hot(frame) if as_baskets else None
    if table is None:
        validate_table_size(*frame.shape)
        table = frame if isinstance(frame, pa.Table) else _build_table(frame.items())
    return table if isinstance(frame, pa.Table) else _add_index(table, frame, is_items)


def _add_index(table: Any, frame: Any, is_items: bool) -> Any:
    """Add the named levels of the frame's index as columns, and mark or add the id."""
    levels, index = _build_table(_list_named_levels(frame)), frame.index
    table = pa.Table.from_arrays(
        levels.columns + table.columns, schema=pa.schema([*levels.schema, *table.schema])
    )
    other_names = table.column_names[levels.num_columns if index.nlevels == 1 else 0 :]
    if any(map(_is_id_name, other_names)) or not _is_id_index(index, is_items):
        return table
    if index.nlevels == 1 and index.name is not None:
        # The server makes it the id if its values are unique, as it does for a Parquet file.
        metadata = {"index_columns": [_format_label(index.name)]}
        return table.replace_schema_metadata({"pandas": json.dumps(metadata)})
    ids = _build_table([("id", ["/".join(map(str, key)) for key in index] if index.nlevels > 1 else index)])
    field = ids.field(0)
    return table.append_column(field.with_metadata((field.metadata or {}) | _INDEX_METADATA), ids[0])


def _list_named_levels(frame: Any) -> list[tuple[str, Any]]:
    return [
        (_format_label(name), frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]


def _is_id_name(name: str) -> bool:
    return name.strip().lower() == "id"


def _is_id_index(index: Any, is_items: bool) -> bool:
    """Whether a pandas index identifies the rows, and does not merely count them."""
    if index.nlevels > 1 or index.name is not None:
        return bool(is_items and index.is_unique)
    if index.dtype.kind not in "iu":
        return bool(index.dtype.kind != "M" or index.is_unique)  # a time series may repeat a timestamp
    # pandas.concat repeats positions.
    return bool(index.is_unique) and not np.array_equal(index.to_numpy(), np.arange(len(index)))


def has_only_baskets(frame: Frame) -> bool:
    """Whether the frame is one-hot, or has only the list column `items`."""
    return _has_items_column(frame) or _decode_one_hot(frame) is not None


def _has_items_column(frame: Frame) -> bool:
    return frame.shape[1] == 1 and all(
        name == _ITEMS_COLUMN and pa.types.is_large_list(array.type) for name, array in _iterate_arrays(frame)
    )


def _iterate_arrays(frame: Frame) -> Iterator[tuple[str, Any]]:
    """Convert one column at a time, so that a sparse frame is never dense as a whole."""
    is_arrow = isinstance(frame, pa.Table)
    for label, cells in zip(frame.column_names, frame.columns, strict=True) if is_arrow else frame.items():
        yield _format_label(label), convert_column(_format_label(label), cells)


def _decode_one_hot(frame: Frame) -> Any:
    """Return the baskets and any `id` column, or None unless every other column is Boolean or 0 and 1."""
    id_columns, item_names, item_rows = [], [], []
    for name, array in _iterate_arrays(frame):
        if _is_id_name(name):
            id_columns.append((name, array))
        elif (rows := _find_true_rows(array)) is None:
            return None
        else:
            item_names.append(name)
            item_rows.append(rows)
    if not item_names:
        return None
    rows = np.concatenate(item_rows)
    codes = np.repeat(np.arange(len(item_names)), list(map(len, item_rows)))[np.argsort(rows, kind="stable")]
    offsets = np.append(0, np.bincount(rows, minlength=frame.shape[0]).cumsum())
    items = pa.LargeListArray.from_arrays(offsets, convert_values(item_names).take(codes))
    return _build_table([*id_columns, (_ITEMS_COLUMN, items)])


def _find_true_rows(array: Any) -> Any:
    """Return the indices of the ones, or None if any value is not 0, 1 or missing."""
    if not any(test(array.type) for test in (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating)):
        return None
    values = array.cast(pa.float32(), safe=False)
    rows = pc.indices_nonzero(pc.equal(values, 1))
    has_other_values = len(pc.indices_nonzero(pc.greater(pc.abs(values), 0))) > len(rows)
    return None if has_other_values else rows.to_numpy().astype(np.int64)
