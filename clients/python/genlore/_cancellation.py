"""Lets one thread cancel the calls that another makes, as Ctrl-C cancels those of the main thread."""

import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Protocol


class Operation(Protocol):
    """An RPC or a future."""

    def cancel(self) -> bool: ...

    def done(self) -> bool: ...


class CancelScope:
    def __init__(self) -> None:
        self.is_cancelled = False
        self._lock = threading.Lock()
        self._operations: list[Operation] = []

    def cancel(self) -> None:
        """Cancel the operations in progress, and any that are added later."""
        with self._lock:
            self.is_cancelled = True
            for operation in self._operations:
                operation.cancel()

    def add_operation(self, operation: Operation) -> None:
        with self._lock:
            self._operations = [*(other for other in self._operations if not other.done()), operation]
            if self.is_cancelled:
                operation.cancel()


current_scope: ContextVar[CancelScope | None] = ContextVar("current_scope", default=None)
"""Set in the worker threads of an `AsyncClient`."""


def raise_if_cancelled() -> None:
    if (scope := current_scope.get()) and scope.is_cancelled:
        raise CancelledError


def track_operation(operation: Operation) -> None:
    if scope := current_scope.get():
        scope.add_operation(operation)
