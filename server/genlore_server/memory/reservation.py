"""The memory that one piece of work has declared through `genlore_core.memory`.

Work never waits while it holds memory. If its reservation cannot grow, it unwinds with `MemoryPendingError`.
Its caller waits for `Reservation.wait_for_memory`, and then starts the work again.
"""

import errno
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import TypeVar

from genlore_core.exact.highs import stop_idle_workers
from genlore_core.memory import current_account
from genlore_server.errors import OutOfMemoryError
from genlore_server.memory.allocator import clear_tracebacks, free_unused_memory
from genlore_server.memory.budget import Budget, Grant

T = TypeVar("T")

_UNMETERED_BYTES = 1 << 20
"""A smaller estimate does not count against the budget."""
_RETRY_GROWTH_FACTOR = 2
"""Work that unwinds repeatedly waits for this multiple of its estimate, which bounds its attempts."""
_CLEANUP_FRACTION = 1 / 8
"""Work that charged this fraction of the budget is followed by a garbage collection."""


class MemoryPendingError(MemoryError):
    """The work fits in the budget, but not at the moment."""


class Reservation:
    """A `MemoryAccount` that holds a grant for the peak of its charges. It is thread-safe.

    Args:
        budget: The budget that grants the bytes.
        collection: Whose share it uses. An empty value selects a share of its own.
        max_overcommit: Work is refused if its estimate exceeds the largest grant by this factor.
    """

    def __init__(self, budget: Budget, collection: Hashable = None, max_overcommit: float = 1) -> None:
        self._budget = budget
        self._collection = collection or object()
        self._grant = Grant(self._collection)
        self._max_overcommit = max_overcommit
        self._charges: Counter[str] = Counter()
        self._credits: deque[tuple[int, str]] = deque()
        """Negative charges. They take no lock, because the garbage collector adds them at any point."""
        self._pending_bytes = self._peak_bytes = 0
        self._has_waited = self._has_committed = self._is_running = self._is_closed = False
        self._lock = threading.RLock()

    @property
    def granted_bytes(self) -> int:
        return self._grant.byte_count

    def get_charge(self, purpose: str) -> int:
        with self._lock:
            self._apply_credits()
            return self._charges[purpose]

    def add_charge(self, byte_count: int, purpose: str) -> None:
        if byte_count <= 0:
            self._credits.append((-byte_count, purpose))
            return
        with self._lock:
            self._apply_credits()
            total = self._charges.total() + byte_count
            if total > max(self.granted_bytes, _UNMETERED_BYTES):
                if self._has_committed:
                    self._budget.resize_grant(self._grant, total)
                else:
                    self.validate_charge(byte_count, purpose)
                    self._grow_grant(min(total, self._budget.max_grant_bytes))
            self._charges[purpose] += byte_count
            self._peak_bytes = max(self._peak_bytes, total)

    def validate_charge(self, byte_count: int, purpose: str) -> None:
        """Raise OutOfMemoryError if the charge would not fit even on an idle server."""
        self._apply_credits()
        max_bytes = self._budget.max_grant_bytes
        if self._charges.total() + byte_count > self._max_overcommit * max_bytes:
            charges = self._charges.copy()
            charges[purpose] += byte_count
            [(main_purpose, main_bytes)] = charges.most_common(1)
            raise OutOfMemoryError(
                f"this request needs an estimated {_format_bytes(charges.total())} of memory or more, "
                f"including {_format_bytes(main_bytes)} for {main_purpose}, and one request may use "
                f"{_format_bytes(max_bytes)} of a budget of {_format_bytes(self._budget.capacity)}; "
                "make the request smaller, or run it on a server with more memory (`genlore serve --memory`)"
            )

    def set_collection(self, collection: str) -> None:
        """Count against the share of `collection` from now on."""
        self._collection = collection
        if collection != self._grant.collection and not self._budget.move_grant(self._grant, collection):
            self._pending_bytes = self.granted_bytes
            raise MemoryPendingError

    def run(self, function: Callable[[], T]) -> T:
        """Call `function` with this as its account. If it raises, free what it allocated.

        Raises:
            MemoryPendingError: The function must be called again after `wait_for_memory`.
            OutOfMemoryError: It can never fit, or an allocation has failed.
        """
        with self._lock:
            self._is_running, self._has_committed, self._peak_bytes = True, False, 0
            self._apply_credits()
            previous_charges = self._charges.copy()
        token, has_failed = current_account.set(self), False
        try:
            return function()
        except BaseException as error:
            has_failed = is_allocation_failure(error)
            is_memory_error = has_failed or isinstance(error, MemoryError)
            if is_memory_error or self.granted_bytes:
                clear_tracebacks(error, keep_frames=not is_memory_error)
            self._charges = previous_charges
            if not has_failed:
                raise
        finally:
            current_account.reset(token)
            if has_failed:
                free_unused_memory()
            else:
                self.collect_garbage()
            self._end_run()
        raise OutOfMemoryError(
            "the server ran out of memory; make the request smaller, or run it on a server with more memory"
        )

    def mark_committed(self) -> None:
        """Grant the remaining charges of `run` unconditionally, because its function must not be repeated."""
        self._has_committed = True

    def wait_for_memory(self) -> Future[None]:
        """After `MemoryPendingError`, return a future that is done when the work can start again."""
        byte_count = self._pending_bytes * (_RETRY_GROWTH_FACTOR if self._has_waited else 1)
        self._has_waited = True
        return self._budget.enqueue_grant(
            self._grant, self._collection, min(byte_count, self._budget.max_grant_bytes)
        )

    def transfer_charges(self, successor: "Reservation") -> None:
        """Move the charges and their grant to a new reservation, for work that outlives this one."""
        with self._lock:
            self._apply_credits()
            successor._charges, self._charges = self._charges, successor._charges
            successor._grant, self._grant = self._grant, successor._grant
        if successor.granted_bytes:
            self._budget.resize_grant(
                successor._grant, min(successor.granted_bytes, successor._charges.total())
            )

    def clear_charges(self) -> None:
        """Return the grant to the budget, for work that has freed everything and will start again."""
        with self._lock:
            self._charges.clear()
            self._budget.resize_grant(self._grant, 0)

    def collect_garbage(self) -> None:
        """If the last `run` was large, free what it has left behind before its grant goes to other work."""
        if self._peak_bytes > _CLEANUP_FRACTION * self._budget.capacity:
            free_unused_memory()

    def close(self) -> None:
        """Return the grant to the budget: now, or when `run` returns. Its function is refused more memory."""
        with self._lock:
            self._is_closed = True
            if not self._is_running and (self.granted_bytes or self._has_waited):
                self._budget.resize_grant(self._grant, 0)

    def _apply_credits(self) -> None:
        while self._credits:
            byte_count, purpose = self._credits.popleft()
            self._charges[purpose] = max(self._charges[purpose] - byte_count, 0)  # a failed attempt's is gone

    def _end_run(self) -> None:
        with self._lock:
            self._is_running = False
            if self._is_closed:
                self.close()

    def _grow_grant(self, byte_count: int) -> None:
        previous_bytes = self.granted_bytes
        if self._is_closed or not self._budget.try_grow(self._grant, byte_count):
            self._pending_bytes = max(self._pending_bytes, byte_count)
            raise MemoryPendingError
        if previous_bytes <= self._budget.capacity // 2 < byte_count:
            stop_idle_workers()  # no reservation covers them


def get_current_reservation() -> Reservation | None:
    account = current_account.get()
    return account if isinstance(account, Reservation) else None


def is_allocation_failure(error: BaseException) -> bool:
    """Return whether the operating system has refused memory or a thread's stack."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    if isinstance(error, RuntimeError):
        return str(error) == "can't start new thread"
    return isinstance(error, MemoryError) and not isinstance(error, MemoryPendingError | OutOfMemoryError)


def _format_bytes(byte_count: int) -> str:
    return f"{byte_count / 2**30:,.1f} GiB" if byte_count >= 10 << 30 else f"{byte_count / 2**20:,.0f} MiB"
