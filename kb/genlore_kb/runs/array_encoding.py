"""The stored form of a column's arrays: a JSON layout, and their bytes one after another.

An entry of the layout is `[name, dtype, shape]`. A large array of short decimals, as most tables have, is
stored as narrow integers, and its entry has two more elements: their dtype, and the divisor that restores
the values. The lowest integer stands for a value that does not survive this bit for bit, such as NaN or
-0.0. Those values follow the integers, in their own dtype.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from genlore_core.kernels.arrays import Array
from genlore_kb.sql import to_json

_MIN_NARROWED_SIZE = 4096
_SAMPLE_SIZE = 512
_DIVISORS = [10**exponent for exponent in range(10)]
_NARROW_TYPES = [np.dtype(code) for code in ("|i1", "<i2", "<i4")]
_CHUNK_SIZE = 1 << 15
"""The temporaries for this many values stay in the CPU's cache."""


def encode_arrays(arrays: Mapping[str, Array]) -> tuple[str, bytes]:
    layout, parts = [], []
    for name, array in arrays.items():
        entry: list[object] = [name, array.dtype.str, array.shape]
        values = np.ascontiguousarray(array).reshape(-1)
        if encoding := _choose_encoding(values):
            narrow_type, divisor = encoding
            entry += [narrow_type.str, divisor]
            parts += _narrow_values(values, narrow_type, divisor)
        else:
            parts.append(values)
        layout.append(entry)
    return to_json(layout), b"".join(part.data for part in parts)


def decode_arrays(layout: str, data: bytes) -> dict[str, Any]:
    """Return copies, because Numba would recompile a kernel for a read-only or unaligned array."""
    arrays, offset = {}, 0

    def read_values(dtype: str, count: int) -> Array:
        nonlocal offset
        values = np.frombuffer(data, dtype, count, offset)
        offset += values.nbytes
        return values

    for name, dtype, shape, *encoding in json.loads(layout):
        if encoding:
            narrow_type, divisor = encoding
            integers = read_values(narrow_type, math.prod(shape))
            values = _widen_values(integers, np.dtype(dtype), divisor)
            exceptions = np.flatnonzero(integers == np.iinfo(narrow_type).min)
            values[exceptions] = read_values(dtype, len(exceptions))
        else:
            values = read_values(dtype, math.prod(shape)).copy()
        arrays[name] = values.reshape(shape)
    return arrays


def _choose_encoding(values: Array) -> tuple[np.dtype[Any], int] | None:
    """Return the dtype and divisor that store a sample in the fewest bytes, or None if none saves any."""
    if len(values) < _MIN_NARROWED_SIZE:
        return None
    sample = values[:: len(values) // _SAMPLE_SIZE].copy()
    best_encoding, min_bytes = None, sample.nbytes
    for divisor in _DIVISORS if values.dtype.kind == "f" else [1]:
        for narrow_type in _NARROW_TYPES:
            if len(sample) * narrow_type.itemsize < min_bytes:
                byte_count = sum(part.nbytes for part in _narrow_values(sample, narrow_type, divisor))
                if byte_count < min_bytes:
                    best_encoding, min_bytes = (narrow_type, divisor), byte_count
    return best_encoding


def _narrow_values(values: Array, narrow_type: np.dtype[Any], divisor: int) -> list[Array]:
    """Return the integers, and then the values that they cannot represent."""
    integers, marker = np.empty(len(values), narrow_type), np.iinfo(narrow_type).min
    bits = f"u{values.itemsize}"
    parts: list[Array] = [integers]
    for start in range(0, len(values), _CHUNK_SIZE):
        chunk, narrowed = values[start : start + _CHUNK_SIZE], integers[start : start + _CHUNK_SIZE]
        with np.errstate(invalid="ignore", over="ignore"):  # such a value fails the comparison below
            narrowed[:] = np.rint(chunk * divisor) if values.dtype.kind == "f" else chunk
        is_exception = _widen_values(narrowed, values.dtype, divisor).view(bits) != chunk.view(bits)
        is_exception |= narrowed == marker
        narrowed[is_exception] = marker
        parts.append(chunk[is_exception])
    return parts


def _widen_values(integers: Array, dtype: np.dtype[Any], divisor: int) -> Array:
    return integers.astype(dtype) if divisor == 1 else np.divide(integers, divisor, dtype=dtype)
