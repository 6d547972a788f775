"""Array type aliases and aligned allocation. This module does not import numba."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from genlore_core.memory import require_memory, track_memory

Index: TypeAlias = int | np.integer[Any]
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Words: TypeAlias = NDArray[np.uint64]

CACHE_LINE_BYTES = 64


def allocate_aligned(length: int, dtype: DTypeLike = np.float64, zeroed: bool = True) -> Array:
    """Return a 1-D array that starts on a cache line, where vector loads are fastest."""
    item_size = np.dtype(dtype).itemsize
    require_memory(length * item_size, "the search's workspace")
    block = (np.zeros if zeroed else np.empty)(length + CACHE_LINE_BYTES // item_size, dtype)
    track_memory(block, block.nbytes, "the search's workspace")
    start = -block.ctypes.data % CACHE_LINE_BYTES // item_size
    return block[start : start + length]
