"""Scratch memory that each thread allocates once."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from genlore_core.memory import track_arrays

Value = TypeVar("Value")


class ThreadLocal(Generic[Value]):
    """One value for each thread, created on that thread's first use."""

    def __init__(self) -> None:
        self._storage = threading.local()

    def get_or_create(self, create_value: Callable[[], Value]) -> Value:
        # Storing a bound factory would form a reference cycle with its owner, and delay freeing large arrays.
        value: Value | None = getattr(self._storage, "value", None)
        if value is None:
            value = self._storage.value = track_arrays(create_value(), "the search's workspace")
        return value
