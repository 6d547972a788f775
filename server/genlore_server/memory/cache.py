"""A cache of values that are derived from a collection's stored data."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

from genlore_server.memory.budget import Budget, Grant

_MAX_ENTRIES = 8
_MAX_BUDGET_FRACTION = 1 / 4
_LIFETIME_SECONDS = 600
"""This also limits how long an entry outlives an erasure by another process."""


class _Entry(NamedTuple):
    value: Any
    grant: Grant
    expiry_timer: threading.Timer


class CollectionCache:
    """A thread-safe LRU cache whose entries hold grants of `budget`. It omits what does not fit."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._entries: OrderedDict[tuple[str, Hashable], _Entry] = OrderedDict()
        self._lock = threading.RLock()
        self.generation = 0
        """Increases with every call of `clear`."""

    def get_value(self, collection: str, key: Hashable) -> Any:
        """Return None if there is no such entry."""
        with self._lock:
            if (entry := self._entries.get((collection, key))) is None:
                return None
            self._entries.move_to_end((collection, key))
            return entry.value

    def add_value(self, collection: str, key: Hashable, value: Any, byte_count: int, generation: int) -> None:
        """Add `value`, unless `generation`, which was read before its data, is no longer current."""
        max_bytes = _MAX_BUDGET_FRACTION * self._budget.capacity
        with self._lock:
            if generation != self.generation or byte_count > max_bytes or (collection, key) in self._entries:
                return
            while len(self._entries) >= _MAX_ENTRIES or self._count_bytes() + byte_count > max_bytes:
                self._remove_entry(next(iter(self._entries)))
            if self._budget.try_grow(grant := Grant(self), byte_count):
                timer = threading.Timer(_LIFETIME_SECONDS, self._remove_entry, [(collection, key)])
                timer.daemon = True
                self._entries[collection, key] = _Entry(value, grant, timer)
                timer.start()

    def clear(self, collection: str | None = None) -> None:
        """Remove the entries of `collection`, or all entries."""
        with self._lock:
            self.generation += 1
            for key in [key for key in self._entries if collection in (None, key[0])]:
                self._remove_entry(key)

    def _count_bytes(self) -> int:
        return sum(entry.grant.byte_count for entry in self._entries.values())

    def _remove_entry(self, key: tuple[str, Hashable]) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                entry.expiry_timer.cancel()
                self._budget.resize_grant(entry.grant, 0)
