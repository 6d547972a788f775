"""The threads for the blocking work of calls, divided among collections and tokens.

Most calls reveal their collection only in a thread, after they parse a spec or read a run. Until then, a
call uses a share of its token. If its collection's share then proves to be in use, the function is unwound,
and called again when the share has room. That is safe, because authorization precedes every write.
"""

import asyncio
import sys
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from genlore_server.settings import get_cpu_count

T = TypeVar("T")

_THREADS_PER_METHOD = max(4, get_cpu_count())
"""For one collection. More would gain it no throughput, and take the GIL from the other collections."""
_THREADS_PER_COLLECTION = 4 * _THREADS_PER_METHOD
_THREADS_PER_TOKEN = 4 * _THREADS_PER_COLLECTION
_TOTAL_THREADS = 2 * _THREADS_PER_TOKEN
_MAX_SMALL_REQUEST_BYTES = 1 << 15
"""A larger request can take seconds to reveal its collection, so a small one never waits behind it."""


class Call(Protocol):
    caller: str
    method: str
    collection: str
    request_bytes: int


class _ShareInUse(BaseException):
    """Unwinds a handler's function. Like a cancellation, it passes through `except Exception`."""


@dataclass(eq=False)
class _WorkItem:
    call: Call
    function: Callable[[], Any]
    future: Future[Any] = field(default_factory=Future)
    charged_keys: tuple[Hashable, ...] = ()


class _ThreadState(threading.local):
    item: _WorkItem | None = None


class HandlerThreads:
    """Runs functions in threads. One that exceeds a limit waits in arrival order, without a thread."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(sys.maxsize, "genlore-call")
        self._lock = threading.Lock()
        self._thread_counts: Counter[Hashable] = Counter()
        self._waiting: list[_WorkItem] = []
        self._thread_state = _ThreadState()

    @property
    def is_busy(self) -> bool:
        return bool(self._thread_counts)

    async def run_function(self, call: Call, function: Callable[[], T]) -> T:
        while True:
            item = _WorkItem(call, function)
            with self._lock:
                if not self._try_start(item):
                    self._waiting.append(item)
            with suppress(_ShareInUse):
                result: T = await asyncio.wrap_future(item.future)
                return result

    def move_to_collection(self) -> None:
        """Charge this thread to the collection that its call has just set, or unwind its function."""
        if item := self._thread_state.item:
            with self._lock:
                self._release_share(item)
                is_charged = self._try_charge(item)
                self._start_waiting_items()
            if not is_charged:
                raise _ShareInUse

    def detach_current_thread(self) -> None:
        """Stop counting this thread, whose function the run queue limits from now on."""
        if item := self._thread_state.item:
            self._thread_state.item = None
            with self._lock:
                self._release_share(item)
                self._start_waiting_items()

    def close(self) -> None:
        with self._lock:
            self._waiting.clear()
        self.pool.shutdown(cancel_futures=True)

    def _execute_item(self, item: _WorkItem) -> None:
        self._thread_state.item = item
        try:
            if item.future.set_running_or_notify_cancel():
                item.future.set_result(item.function())
        except BaseException as error:
            item.future.set_exception(error)
        finally:
            self.detach_current_thread()
            del item  # breaks the reference cycle through an exception's traceback

    def _start_waiting_items(self) -> None:
        self._waiting = [
            item for item in self._waiting if not (item.future.cancelled() or self._try_start(item))
        ]

    def _try_start(self, item: _WorkItem) -> bool:
        if is_charged := self._try_charge(item):
            self.pool.submit(self._execute_item, item)
        return is_charged

    def _try_charge(self, item: _WorkItem) -> bool:
        call = item.call
        share = call.collection or (call.caller, call.request_bytes > _MAX_SMALL_REQUEST_BYTES)
        limits = {
            ("method", share, call.method): _THREADS_PER_METHOD,
            ("collection", share): _THREADS_PER_COLLECTION,
            ("caller", call.caller): _THREADS_PER_TOKEN,
            (): _TOTAL_THREADS,
        }
        if any(self._thread_counts[key] >= limit for key, limit in limits.items()):
            return False
        item.charged_keys = tuple(limits)
        self._thread_counts.update(item.charged_keys)
        return True

    def _release_share(self, item: _WorkItem) -> None:
        self._thread_counts -= Counter(item.charged_keys)
        item.charged_keys = ()
