"""Declares the memory that the current request is about to allocate.

A server sets a `MemoryAccount` for each request, and may refuse a declaration with a `MemoryError`. Without
an account, these functions do nothing. A `purpose` is a noun phrase that an error message can quote.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeGuard, TypeVar

import numpy as np

T = TypeVar("T")

_MIN_TRACKED_BYTES = 4096
_tracked_arrays: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()


class MemoryAccount(Protocol):
    def get_charge(self, purpose: str) -> int:
        """Return the bytes that are charged for `purpose`."""

    def add_charge(self, byte_count: int, purpose: str) -> None:
        """Add to the charge for `purpose`, or raise MemoryError. A negative `byte_count` never raises."""


current_account: ContextVar[MemoryAccount | None] = ContextVar("current_account", default=None)


def add_memory(byte_count: float, purpose: str) -> None:
    """Charge `byte_count` more bytes for `purpose`, until the request ends."""
    if account := current_account.get():
        account.add_charge(int(byte_count), purpose)


def reserve_memory(byte_count: float, purpose: str) -> None:
    """Raise the charge for `purpose` to at least `byte_count` bytes, until the request ends."""
    if (account := current_account.get()) and (increase := int(byte_count) - account.get_charge(purpose)) > 0:
        account.add_charge(increase, purpose)


@contextmanager
def release_after(*purposes: str) -> Iterator[None]:
    """Remove the charges for `purposes` when the block ends."""
    try:
        yield
    finally:
        if account := current_account.get():
            for purpose in purposes:
                account.add_charge(-account.get_charge(purpose), purpose)


def require_memory(byte_count: float, purpose: str) -> None:
    """Charge `byte_count` bytes for the next step only. The request stays entitled to its peak charge."""
    add_memory(byte_count, purpose)
    add_memory(-byte_count, purpose)


def track_memory(owner: T, byte_count: float, purpose: str) -> T:
    """Charge `byte_count` bytes until `owner` is freed, and return `owner`."""
    if byte_count >= _MIN_TRACKED_BYTES and (account := current_account.get()):
        account.add_charge(int(byte_count), purpose)
        weakref.finalize(owner, account.add_charge, -int(byte_count), purpose).atexit = False
    return owner


def track_arrays(arrays: T, purpose: str) -> T:
    """Charge each array in the nested tuple `arrays` until it is freed. Each is charged only once."""
    if isinstance(arrays, tuple):
        for part in arrays:
            track_arrays(part, purpose)
    elif _is_large_array(arrays) and current_account.get() and id(arrays) not in _tracked_arrays:
        _tracked_arrays[id(arrays)] = track_memory(arrays, arrays.nbytes, purpose)
    return arrays


def _is_large_array(value: object) -> "TypeGuard[np.ndarray[Any, Any]]":
    return isinstance(value, np.ndarray) and value.base is None and value.nbytes >= _MIN_TRACKED_BYTES
