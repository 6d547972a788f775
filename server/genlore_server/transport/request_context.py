"""The context that a handler receives for each call, and the decorator that registers a handler."""

import math
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sqlite_utils import Database

from genlore_core.errors import InputError
from genlore_core.results.run import StopReason
from genlore_kb.admin import erasure
from genlore_kb.errors import InvalidStateError, NotFoundError
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts
from genlore_kb.staging.transaction import open_staged_write
from genlore_server.audit.call_audit import CallAudit
from genlore_server.errors import PermissionDeniedError
from genlore_server.memory.call_memory import CallMemory
from genlore_server.memory.reservation import MemoryPendingError
from genlore_server.runs.active_run import create_search_context
from genlore_server.state import ServerState
from genlore_server.transport.auth import EVERY_COLLECTION, Permissions

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Any])

HANDLERS: dict[str, Callable[..., Any]] = {}


def rpc(method: str) -> Callable[[Handler], Handler]:
    """Register `handler(call, request)` for a method of either service.

    A plain function runs in a thread. A handler that waits for a run or streams is async, and passes
    blocking work to `call.run_in_thread` or `call.run_computation`. The handler's module must be listed
    in `dispatch.RPC_MODULES`.
    """

    def register_handler(handler: Handler) -> Handler:
        HANDLERS[method] = handler
        return handler

    return register_handler


@dataclass(frozen=True)
class DeadlineMarginParams:
    """The part of a call's remaining time that is reserved for storing and sending the result.

    The margin is `base_seconds` plus `fraction` of the remaining time. It is capped at `max_seconds`, and
    at `max_fraction` of the remaining time.
    """

    base_seconds: float = 0.15
    fraction: float = 0.1
    max_seconds: float = 5.0
    max_fraction: float = 0.5

    def compute_margin(self, remaining_seconds: float) -> float:
        margin = self.base_seconds + self.fraction * remaining_seconds
        return min(margin, self.max_seconds, self.max_fraction * remaining_seconds)


_DEADLINE_MARGIN = DeadlineMarginParams()


class RequestContext:
    """One call's permissions, deadline and access to the server's shared state."""

    def __init__(
        self,
        state: ServerState,
        permissions: Permissions,
        remaining_seconds: float | None,
        waits_for_runs: bool,
        method: str = "",
    ) -> None:
        self.state = state
        self.kb = state.kb
        self.permissions = permissions
        self.caller = permissions.caller
        self.method = method
        self.request_bytes = 0
        self.collection = ""
        """The first collection that the call has authorized. The call uses its share of threads."""
        self.audit = CallAudit()
        self.waits_for_runs = waits_for_runs
        """Whether the call waits for the runs that it submits. If it ends first, they are stopped."""
        self.deadline = math.inf
        """The `time.monotonic()` at which a search must stop, for its result to arrive in time."""
        if remaining_seconds is not None:
            margin = _DEADLINE_MARGIN.compute_margin(remaining_seconds)
            self.deadline = time.monotonic() + remaining_seconds - margin
        self._start_time = time.time()
        self.memory = CallMemory(state.memory, self.caller if state.tokens else None)
        self._lock = threading.Lock()
        self._done_callbacks: list[Callable[[], None]] | None = []

    def finish(self) -> None:
        """Run the done callbacks, after the response has been sent or the caller has disconnected."""
        self.memory.close()
        with self._lock:
            callbacks, self._done_callbacks = self._done_callbacks, None
        for callback in callbacks or ():
            callback()

    def add_done_callback(self, callback: Callable[[], None]) -> None:
        """Run `callback` when the call ends, or immediately if it has ended. It must not block."""
        with self._lock:
            if self._done_callbacks is not None:
                return self._done_callbacks.append(callback)
        return callback()

    def authorize(self, collection: str, write: bool = False) -> None:
        """Raise unless the caller may read, or write, the collection."""
        self.audit.add_resources(collection)
        if not self.permissions.can_access(collection, write):
            operation = "write to" if write else "read"
            raise PermissionDeniedError(
                f'the token of "{self.caller}" may not {operation} the collection "{collection[:200]}"'
            )
        if not self.collection:
            self.collection = collection
            self.memory.set_collection(collection)
            self.state.handler_threads.move_to_collection()

    def list_readable_collections(self, requested_collection: str) -> Sequence[str] | None:
        """Return the collections that a list call covers, or None for all."""
        if requested_collection:
            self.authorize(requested_collection)
            return [requested_collection]
        return None if self.permissions.can_access(EVERY_COLLECTION) else sorted(self.permissions.read)

    def get_authorized_run(self, db: Database, run_id: str, write: bool = False) -> StoredRun:
        """Return the run if the caller may read its collection or, with `write`, write to it."""
        if not run_id:
            raise InputError("run must be a run id, got an empty string")
        if not re.fullmatch(r"[0-9]{1,18}", run_id):
            raise NotFoundError(f'no run "{run_id[:40]}"; a run\'s id is a number')
        run = runs.get_run(db, int(run_id))
        self.audit.add_resources(run.collection, runs=[run.id])
        if not self.permissions.can_access(run.collection):
            self.audit.is_denied = True
            raise NotFoundError(f"no run {run.id}")  # indistinguishable from a missing run
        if not runs.is_run_committed(db, run.id):
            raise NotFoundError(f"no run {run.id}")
        self.authorize(run.collection, write)
        return run

    def get_authorized_solution(self, db: Database, run_id: str, write: bool = False) -> StoredRun:
        """As `get_authorized_run`, for a call that needs one solution. A front of several is refused."""
        return fronts.resolve_single_solution(db, self.get_authorized_run(db, run_id, write))

    def open_collection_write(self, collection: str) -> AbstractContextManager[Database]:
        """Open a staged write that fails if an erasure ran during this call."""
        return open_staged_write(
            self.kb, collection, lambda db: self.check_no_concurrent_erasure(db, collection)
        )

    def check_no_concurrent_erasure(self, db: Database, collection: str) -> None:
        """Raise if an erasure ran during this call, because writing data read before it could undo it."""
        if erasure.get_last_erasure_time(db, collection) > self._start_time:
            raise InvalidStateError(
                f'a person was erased from "{collection}" during this call; repeat the request'
            )

    async def run_in_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run `function` within the memory budget. Until it creates a run, it may be unwound and repeated."""

        async def run_attempt(attempt: Callable[[], T]) -> T:
            work = partial(copy_context().run, attempt)  # the context holds the current span
            was_saved = self.audit.is_saved
            try:
                return await self.state.handler_threads.run_function(self, work)
            except MemoryPendingError:
                self.audit.is_saved = was_saved  # the attempt's audit record has been rolled back
                raise

        return await self.memory.run_step(partial(function, *arguments), run_attempt)

    async def run_read(self, function: Callable[[Database], T]) -> T:
        """Run a read transaction: inline if it is short, which is cheaper, and otherwise in a thread."""

        def read_in_transaction() -> T:
            with self.kb.read_transaction() as db:
                return function(db)

        result = self.kb.try_read_inline(function)
        return await self.run_in_thread(read_in_transaction) if result is None else result

    async def run_computation(
        self,
        function: "Callable[[SearchContext], T]",
        seed: int = 0,
        threads: int = 0,
        is_replay: bool = False,
    ) -> T:
        """Run CPU-intensive work that is not a run, and cancel it with the call.

        A replay can take as long as a run, so it holds a queue slot and takes turns with the runs.
        """

        def compute_result() -> T:
            self.state.queue.registry.check_accepting()
            context = create_search_context(seed, threads, self.permissions.quota)

            def cancel_work() -> None:
                context.interrupt_reason = StopReason.CANCELLED

            self.add_done_callback(cancel_work)
            if not is_replay:
                return function(context)
            self.state.handler_threads.detach_current_thread()
            with self.state.queue.schedule_replay(self.collection, self.caller, context):
                return function(context)

        return await self.run_in_thread(compute_result)
