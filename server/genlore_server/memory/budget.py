"""Divides a number of bytes between collections."""

import itertools
import threading
from collections import Counter
from collections.abc import Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field

_sequence_numbers = itertools.count()


@dataclass(frozen=True)
class ShareParams:
    """How a budget is shared. With the defaults, a small grant always fits beside one other collection.

    Attributes:
        collection_fraction: A collection may hold this fraction of what the other collections leave.
        request_fraction: One grant may have this fraction of the capacity. It is below `collection_fraction`,
            so that the largest grant does not need every other collection to be idle.
        small_fraction: A grant of at most this fraction of the capacity never waits behind another.
    """

    collection_fraction: float = 3 / 4
    request_fraction: float = 2 / 3
    small_fraction: float = 1 / 6


SHARED = ShareParams()
SINGLE_USER = ShareParams(collection_fraction=1, request_fraction=1)


@dataclass(eq=False)
class Grant:
    """The bytes that one request holds. Only its budget changes `byte_count`."""

    collection: Hashable
    byte_count: int = 0
    sequence_number: int = field(default_factory=lambda: next(_sequence_numbers))


class Budget:
    """Grants bytes at once, or when they become free. It is thread-safe, and no method blocks.

    A grant waits only while it holds nothing, so waiting grants cannot deadlock.
    """

    def __init__(self, capacity: int, params: ShareParams = SHARED) -> None:
        self.capacity = capacity
        self.max_grant_bytes = int(params.request_fraction * capacity)
        self.used_bytes = 0
        self.waiting: dict[Grant, tuple[int, Future[None]]] = {}
        """The bytes that each waiting grant needs, and its future."""
        self._params = params
        self._bytes_by_collection: Counter[Hashable] = Counter()
        self._lock = threading.RLock()

    def try_grow(self, grant: Grant, byte_count: int) -> bool:
        """Raise the grant to at least `byte_count` if its collection's share allows it."""
        with self._lock:
            if byte_count <= grant.byte_count:
                return True
            if can_grow := self._can_grow(grant, byte_count):
                self._set_bytes(grant, byte_count)
            return can_grow

    def resize_grant(self, grant: Grant, byte_count: int) -> None:
        """Set the grant to `byte_count` even if that exceeds the capacity, and end any wait for it."""
        with self._lock:
            self.waiting.pop(grant, None)
            self._set_bytes(grant, byte_count)
            self._serve_waiting_grants()

    def enqueue_grant(self, grant: Grant, collection: Hashable, byte_count: int) -> Future[None]:
        """Release the grant, and return a future that is done when it holds `byte_count` of `collection`."""
        future: Future[None] = Future()
        future.set_running_or_notify_cancel()  # `resize_grant` ends a wait
        with self._lock:
            self._set_bytes(grant, 0)
            grant.collection, self.waiting[grant] = collection, (byte_count, future)
            self._serve_waiting_grants()
        return future

    def move_grant(self, grant: Grant, collection: Hashable) -> bool:
        """Move the grant to `collection`. If it exceeds that share, leave it and return False."""
        with self._lock:
            byte_count, previous_collection = grant.byte_count, grant.collection
            self._set_bytes(grant, 0)
            grant.collection = collection
            if not (is_moved := self.try_grow(grant, byte_count)):
                grant.collection = previous_collection
                self._set_bytes(grant, byte_count)
            return is_moved

    def _set_bytes(self, grant: Grant, byte_count: int) -> None:
        increase, grant.byte_count = byte_count - grant.byte_count, byte_count
        self.used_bytes += increase
        self._bytes_by_collection[grant.collection] += increase
        if not self._bytes_by_collection[grant.collection]:
            del self._bytes_by_collection[grant.collection]

    def _can_grow(self, grant: Grant, byte_count: int) -> bool:
        own_bytes = self._bytes_by_collection[grant.collection]
        share = self._params.collection_fraction * (self.capacity - self.used_bytes + own_bytes)
        becomes_large = grant.byte_count <= self._params.small_fraction * self.capacity < byte_count
        return own_bytes - grant.byte_count + byte_count <= share and not (
            becomes_large and any(self._has_priority(other, grant) for other in self.waiting)
        )

    def _has_priority(self, first: Grant, second: Grant) -> bool:
        """Order by age within a collection, and otherwise put the collection that holds less first."""
        if first.collection == second.collection:
            return first.sequence_number < second.sequence_number
        held_by_second = self._bytes_by_collection[second.collection] - second.byte_count
        return self._bytes_by_collection[first.collection] < held_by_second

    def _serve_waiting_grants(self) -> None:
        for grant in sorted(self.waiting, key=lambda grant: grant.sequence_number):
            byte_count, future = self.waiting[grant]
            if self.try_grow(grant, byte_count):
                del self.waiting[grant]
                future.set_result(None)
