"""Configures the allocators for an address-space limit, and returns freed memory to the operating system."""

import ctypes
import gc
import os
import threading
import traceback

from genlore_server.memory.capacity import get_address_space_limit

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # parameters of glibc's `mallopt`
_MMAP_THRESHOLD_BYTES = 1 << 20
"""A larger block is mapped separately, so that freeing it releases its address space."""
_THREAD_STACK_BYTES = 2 << 20


def reduce_address_space_use() -> None:
    """Under an address-space limit, stop libraries from reserving space. Call it before importing NumPy.

    By default, a malloc arena reserves 64 MiB, a BLAS thread 40 MiB, a stack 8 MiB and Arrow's pool 1 GiB.
    """
    if get_address_space_limit():
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        threading.stack_size(_THREAD_STACK_BYTES)
        _call_glibc("mallopt", _M_ARENA_MAX, 1)
        _call_glibc("mallopt", _M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)


def free_unused_memory() -> None:
    """Collect reference cycles, and return the heap's free pages to the operating system."""
    gc.collect()
    _call_glibc("malloc_trim", 0)


def clear_tracebacks(error: BaseException | None, keep_frames: bool) -> None:
    """Free the variables that `error` and the exceptions before it keep alive.

    With `keep_frames`, the error can still be logged, but its frames keep their closures.
    """
    while error:
        traceback.clear_frames(error.__traceback__)
        if not keep_frames:
            error.__traceback__ = None
        error = error.__context__


def _call_glibc(function_name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), function_name, None):  # macOS and musl lack these functions
        function(*arguments)
