"""The budgets that all calls share."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar

from genlore_core import limits
from genlore_server.memory.budget import SHARED, SINGLE_USER, Budget
from genlore_server.memory.cache import CollectionCache
from genlore_server.memory.capacity import compute_capacity
from genlore_server.memory.reservation import Reservation
from genlore_server.settings import Settings

T = TypeVar("T")

_BUFFER_FRACTION = 1 / 4
_SINGLE_USER_OVERCOMMIT = 4
"""Estimates exceed measured peaks by less than this factor, so work that fits the machine is attempted."""
_MIN_CONCURRENT_READS = 2
_READ_TIMEOUT_SECONDS = 1
"""After this time, a slow sender no longer delays other reads."""


class ServerMemory:
    """Divides the process's capacity into budgets.

    Attributes:
        work: For what calls and runs allocate. Work waits for it.
        buffers: For what a call holds while it waits for `work`, such as its request. Nothing waits for it.
        uploads: For the files to which uploads are spooled. Nothing waits for it.
        problem_cache: The tables of the groupings that are being edited. It holds part of `buffers`.
    """

    def __init__(self, settings: Settings) -> None:
        capacity = compute_capacity(settings.memory)
        if settings.embedded:
            params, self._max_overcommit = SINGLE_USER, _SINGLE_USER_OVERCOMMIT
            work_bytes = buffer_bytes = capacity
        else:
            params, self._max_overcommit = SHARED, 1
            buffer_bytes = min(int(_BUFFER_FRACTION * capacity), limits.MAX_BUFFERED_BYTES)
            work_bytes = capacity - buffer_bytes
        self.work, self.buffers = Budget(work_bytes, params), Budget(buffer_bytes, params)
        self.uploads = Budget(limits.MAX_BUFFERED_BYTES, params)
        self.problem_cache = CollectionCache(self.buffers)
        read_count = max(buffer_bytes // (2 * limits.MAX_MESSAGE_BYTES), _MIN_CONCURRENT_READS)
        self._read_semaphores: dict[Hashable, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(read_count)
        )

    def create_reservation(self, budget: Budget, collection: Hashable) -> Reservation:
        return Reservation(budget, collection, self._max_overcommit)

    async def read_message(self, sender: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        """Limit the concurrent reads of `sender`: a message's size is unknown until it is in memory."""
        semaphore = self._read_semaphores[sender]
        await semaphore.acquire()
        is_held = True

        def release_once() -> None:
            nonlocal is_held
            if is_held:
                is_held = False
                semaphore.release()

        timer = asyncio.get_running_loop().call_later(_READ_TIMEOUT_SECONDS, release_once)
        try:
            return await read()
        finally:
            timer.cancel()
            release_once()
