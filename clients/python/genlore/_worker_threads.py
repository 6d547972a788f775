"""Runs a blocking call in a thread for a coroutine, with its callbacks on the event loop."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from genlore._cancellation import CancelScope, current_scope, raise_if_cancelled, track_operation

Result = TypeVar("Result")

_MAX_CONCURRENT_CALLS = 1024
"""Each has a thread, which mostly waits for the server. Further calls are queued."""


class WorkerThreads:
    """Its threads start on demand, and end when it is garbage collected."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(_MAX_CONCURRENT_CALLS, "genlore-call")
        # Submitting may wait for a new thread to start, so the event loop leaves it to this one.
        self._submitter = ThreadPoolExecutor(1, "genlore-submit")

    def start_call(self, function: Callable[[], Result]) -> Future[Result]:
        return self._executor.submit(function)

    async def run_call(self, function: Callable[[], Result]) -> Result:
        """Return `function()`. Cancelling the awaiting task cancels the RPCs that `function` makes."""
        scope, context = CancelScope(), contextvars.copy_context()
        context.run(current_scope.set, scope)
        try:
            submission = self._submitter.submit(self.start_call, partial(context.run, function))
            return await asyncio.wrap_future(await asyncio.wrap_future(submission))
        except asyncio.CancelledError:
            scope.cancel()
            raise


def bind_to_loop(callback: Callable[[Any], object]) -> Callable[[Any], None]:
    """Return a function for a worker thread, which calls `callback` on the running loop and waits for it."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()

    async def invoke_callback(argument: Any) -> None:
        if inspect.isawaitable(result := callback(argument)):
            await result

    def call_on_loop(argument: Any) -> None:
        raise_if_cancelled()
        future = context.run(asyncio.run_coroutine_threadsafe, invoke_callback(argument), loop)
        track_operation(future)
        future.result()

    return call_on_loop


def is_on_event_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
