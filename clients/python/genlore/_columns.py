"""Converts one column of a frame, or a sequence of Python values, to an Arrow array."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import accumulate, chain
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa

from genlore.errors import InvalidInput

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
_CONVERSION_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, TypeError, OverflowError)
_LOSSLESS_TYPE_SETS = ({int, float}, {str}, {bool})
"""pyarrow coerces other mixtures silently: it reads True as 1.0, and a datetime after a date as a date."""


def is_text(array: Any) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def build_field(name: str, array: Any, is_untyped: bool) -> Any:
    """Describe a column. If `is_untyped`, the server infers the type of its text, as for a CSV file."""
    return pa.field(name, array.type, metadata={"genlore.untyped": ""} if is_untyped else None)


def convert_column(name: str, cells: Any) -> Any:
    """Return `cells` as an Arrow array. A column that has no one Arrow type becomes text."""
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if nw.dependencies.is_polars_series(cells):
        series = nw.from_native(cells, series_only=True)
        if series.dtype not in (nw.Object, nw.Int128, nw.UInt128):  # which pyarrow does not have
            return series.to_arrow()
        cells = series.to_list()
    if isinstance(cells, str | bytes | Mapping) or not hasattr(cells, "__iter__"):
        raise InvalidInput(f'the column "{name}" must be a list or an array, got {type(cells).__name__}')
    try:
        return _convert_array(cells) if hasattr(cells, "dtype") else convert_values(list(cells))
    except UnicodeError as error:
        raise InvalidInput(f'the column "{name}" has a value that is not valid UTF-8: {error}') from None


def _convert_array(cells: Any) -> Any:
    """Convert a NumPy array, or a pandas series, index or extension array."""
    dtype_name = str(cells.dtype)
    if dtype_name == "category":
        categorical = getattr(cells, "array", cells)
        codes = pa.array(categorical.codes, mask=categorical.codes < 0)
        labels = pa.chunked_array(_convert_array(categorical.categories)).combine_chunks()
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=categorical.ordered)
    if dtype_name.startswith("Sparse"):
        return _convert_array(np.asarray(cells))
    if dtype_name != "object":
        with suppress(*_CONVERSION_ERRORS):
            array = pa.array(cells, from_pandas=True)
            if not isinstance(array.type, pa.BaseExtensionType):  # such as a period or an interval
                return array
    return convert_values(list(cells))


def convert_values(values: Sequence[Any]) -> Any:
    """Return Python values as an Arrow array of numbers, Booleans or lists if they all are, else of text."""
    value_types = set(map(type, values)) - {type(None)}
    if any(value_types <= type_set for type_set in _LOSSLESS_TYPE_SETS):
        with suppress(*_CONVERSION_ERRORS):  # an integer that int64 or float64 cannot hold
            return pa.array(values, from_pandas=True)
    if any(issubclass(value_type, LIST_TYPES) for value_type in value_types):
        return _convert_lists(values)
    return pa.array(map(_format_cell, values), pa.large_string(), size=len(values))


def _convert_lists(values: Sequence[Any]) -> Any:
    """A value that is not a list counts as a list of one entry."""
    lists = [_list_entries(value) for value in values]
    entries = list(chain.from_iterable(lists))
    if any(issubclass(entry_type, LIST_TYPES) for entry_type in set(map(type, entries))):
        entries = list(map(_format_cell, entries))
    return pa.LargeListArray.from_arrays(
        [0, *accumulate(map(len, lists))],
        convert_values(entries),
        mask=pa.array(map(_is_missing, values), pa.bool_()),
    )


def _list_entries(value: Any) -> Collection[Any]:
    if _is_missing(value):
        return ()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)  # a set's own order differs between processes
    if isinstance(value, np.ndarray):
        return value.ravel()
    if isinstance(value, LIST_TYPES):
        return value
    return (value,)


def _is_missing(value: Any) -> bool:
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return True
    return not hasattr(value, "__len__") and bool(value != value)


def _format_cell(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    if isinstance(value, bytes | bytearray):
        return value.decode()
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
