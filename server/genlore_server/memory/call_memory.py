"""The memory of one call."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from genlore_server.errors import QueueFullError
from genlore_server.memory.budget import Grant
from genlore_server.memory.reservation import MemoryPendingError, Reservation, get_current_reservation
from genlore_server.memory.server_memory import ServerMemory

T = TypeVar("T")

_TEXT_CELL_TAG = b"\x1a"
"""The byte before each of `Column.texts`. Other fields may contain it, which only raises the estimate."""
_BYTES_PER_TEXT_CELL = 56
_MIN_BYTES_PER_UPLOADED_BYTE = 3
"""No reader's estimate is lower."""


class CallMemory:
    """A call's reservations. Its methods run on the event loop, except for `set_collection`.

    Args:
        memory: The server's budgets.
        token_name: Whose share of the buffers the call uses. None selects a share of its own.
    """

    def __init__(self, memory: ServerMemory, token_name: str | None) -> None:
        self._memory = memory
        self._collection = ""
        self._buffers = memory.create_reservation(memory.buffers, token_name)
        self._upload: Grant | None = None
        self._idle_reservation: Reservation | None = None
        self._is_closed = False

    def set_collection(self, collection: str) -> None:
        """Count the call's work against the share of `collection` from now on."""
        self._collection = collection
        if reservation := get_current_reservation():
            reservation.set_collection(collection)

    def reserve_message(self, data: bytes) -> None:
        """Reserve a buffer for parsing `data`. It replaces that of the call's previous message."""
        self.reserve_buffer(2 * len(data) + _BYTES_PER_TEXT_CELL * data.count(_TEXT_CELL_TAG), "its message")

    def reserve_buffer(self, byte_count: int, purpose: str) -> None:
        """Set the memory that the call holds for `purpose` while it waits, or raise QueueFullError."""
        try:
            self._buffers.add_charge(byte_count - self._buffers.get_charge(purpose), purpose)
        except MemoryPendingError:
            raise QueueFullError("the server's request buffer is full; try again shortly") from None

    def reserve_upload(self, byte_count: int) -> None:
        """Set the size of the call's spooled upload. Raise if it has no room now, or can never be parsed."""
        parsing = self._memory.create_reservation(self._memory.work, self._collection)
        parsing.validate_charge(_MIN_BYTES_PER_UPLOADED_BYTE * byte_count, "the upload")
        self._upload = self._upload or Grant(self._collection)
        if self._is_closed or not self._memory.uploads.try_grow(self._upload, byte_count):
            raise QueueFullError("the server's upload buffer is full; try again shortly")

    async def run_step(
        self, function: Callable[[], T], run_in_thread: Callable[[Callable[[], T]], Awaitable[T]]
    ) -> T:
        """Run `function`, and start it again whenever it has had to wait for memory.

        The next step takes over its reservation, because its result stays in memory.
        """
        memory = self._memory
        reservation = self._idle_reservation or memory.create_reservation(memory.work, self._collection)
        self._idle_reservation = None
        try:
            while True:
                with suppress(MemoryPendingError):
                    result = await run_in_thread(partial(self._run_attempt, reservation, function))
                    break
                await asyncio.wrap_future(reservation.wait_for_memory())
            if reservation.granted_bytes and not (self._is_closed or self._idle_reservation):
                self._idle_reservation = reservation
            return result
        finally:
            if reservation is not self._idle_reservation:
                reservation.close()

    def release_work_memory(self) -> None:
        """Release the reservation of the earlier steps. A call must not hold one while it waits for a run."""
        if reservation := self._idle_reservation:
            self._idle_reservation = None
            reservation.close()

    def close(self) -> None:
        self._is_closed = True
        self.release_work_memory()
        self._buffers.close()
        if self._upload:
            self._memory.uploads.resize_grant(self._upload, 0)

    def _run_attempt(self, reservation: Reservation, function: Callable[[], T]) -> T:
        if self._collection:
            reservation.set_collection(self._collection)
        return reservation.run(function)
