"""Convert Arrow arrays to numbers and to dictionary-encoded text.

Nothing here passes a Python value to pyarrow or calls its `to_numpy`, because either imports pandas.
"""

import uuid
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genlore_core.kernels.arrays import Array, Floats
from genlore_core.tables.inference.raw_columns import RawColumn, clean_labels
from genlore_core.tables.readers.records import format_cell

_MAX_EXACT_INTEGER = 2**53
_UUID_BYTES = 16
_UNITS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_TIME_REPLACEMENTS = (
    (r"(\.\d*[1-9])0+($|\D)", r"\1\2"),
    (r"\.0+($|\D)", r"\1"),
    (r"Z$", "+00:00"),
    (r"([+-]\d\d)(\d\d)$", r"\1:\2"),
)
"""Substitutions that drop a fraction's trailing zeros, and write a time zone as Python does."""


class UnsupportedColumnError(Exception):
    """The column has no representation in a table. The message completes `"name" was left out: `."""


def to_numpy(array: pa.Array, dtype: Any, null_value: float = 0) -> Array:
    """Return a copy of a numeric or boolean array, with `null_value` for each null."""
    if not len(array):
        return np.empty(0, dtype)
    converted = array.cast(pa.from_numpy_dtype(dtype), safe=False)
    values = np.frombuffer(converted.buffers()[1], dtype, converted.offset + len(array))[converted.offset :]
    if array.null_count:
        return np.where(to_numpy(array.is_null(), np.uint8), np.array(null_value, dtype), values)
    return values.copy()


def get_storage(array: pa.Array) -> pa.Array:
    """Return the array that underlies an extension type, such as UUID or JSON."""
    if not isinstance(array, pa.ExtensionArray):
        return array
    return array.storage.cast(pa.bool_()) if array.type == pa.bool8() else array.storage


def convert_to_numbers(array: pa.Array) -> Floats | None:
    """Return the values of a numeric array, or None if it is not numeric or has integers that would round."""
    kind = array.type
    if pa.types.is_duration(kind):
        return to_numpy(array.view(pa.int64()), np.float64, np.nan) / _UNITS_PER_SECOND[kind.unit]
    if pa.types.is_float16(kind):
        shortest = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(str).astype(np.float64)
        return shortest[to_numpy(array.view(pa.uint16()), np.int32, -1)]  # the last bit pattern is a NaN
    if pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        array = array.cast(pa.large_string())  # the shortest decimal: 3.3, not 3.2999999523
    elif not (pa.types.is_float64(kind) or pa.types.is_integer(kind) or pa.types.is_null(kind)):
        return None
    numbers = to_numpy(array, np.float64, np.nan)
    is_integer = pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale <= 0)
    return None if is_integer and (np.abs(numbers) >= _MAX_EXACT_INTEGER).any() else numbers


def convert_to_texts(array: pa.Array) -> RawColumn:
    """Return the cells as cleaned text, with labels in order of first appearance. A null is empty."""
    if isinstance(array, pa.DictionaryArray):
        used = array.indices.dictionary_encode()
        values = convert_to_texts(_make_hashable(array.dictionary).take(used.dictionary))
        labels, codes = values.labels, np.append(values.codes, -1)[to_numpy(used.indices, np.int32, -1)]
    else:
        encoded = _make_hashable(array).dictionary_encode()
        labels, codes = _format_values(encoded.dictionary), to_numpy(encoded.indices, np.int32, -1)
    if (is_null := codes < 0).any():
        labels, codes = [*labels, ""], np.where(is_null, len(labels), codes)
    return RawColumn(clean_labels(labels), codes.astype(np.int32, copy=False))


def _make_hashable(array: pa.Array) -> pa.Array:
    """Return the same values in a type that pyarrow can dictionary-encode and index."""
    array = get_storage(array)
    kind = array.type
    if pa.types.is_nested(kind) or pa.types.is_run_end_encoded(kind) or pa.types.is_interval(kind):
        raise UnsupportedColumnError(f"its type, {str(kind)[:80]}, is not supported")
    if pa.types.is_binary_view(kind):
        return array.cast(pa.large_binary())
    if pa.types.is_duration(kind) or pa.types.is_float16(kind):
        numbers = convert_to_numbers(array)
        array = pa.Array.from_buffers(pa.float64(), len(array), [None, pa.py_buffer(numbers)])
    if pa.types.is_string_view(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return array.cast(pa.large_string())
    return array


def _format_values(values: pa.Array) -> list[str]:
    kind = values.type
    if pa.types.is_floating(kind):
        return list(map(format_cell, to_numpy(values.cast(pa.string()), np.float64).tolist()))
    if kind == pa.binary(_UUID_BYTES):
        return [str(uuid.UUID(bytes=value)) for value in values.to_pylist()]
    try:
        texts = values.cast(pa.large_string())
    except pa.ArrowInvalid:
        if pa.types.is_timestamp(kind):
            raise UnsupportedColumnError("its time zone is unknown") from None
        raise UnsupportedColumnError("its bytes are not UTF-8 text") from None
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        for pattern, replacement in _TIME_REPLACEMENTS:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    labels: list[str] = texts.to_pylist()
    return labels
