import asyncio
import threading
from collections import Counter
from contextlib import closing

import pytest

from genlore_server.settings import Settings
from genlore_server.state import ServerState
from genlore_server.transport.auth import ALL_PERMISSIONS
from genlore_server.transport.handler_threads import _THREADS_PER_METHOD, _THREADS_PER_TOKEN
from genlore_server.transport.request_context import RequestContext


class BlockingHandlers:
    """Handlers that authorize a collection in their thread, and then block until `released` is set."""

    def __init__(self, state):
        self.state, self.released, self.entered = state, threading.Event(), []

    def start_call(self, collection, caller="local", method="CheckSpec", is_blocking=True):
        call = RequestContext(self.state, ALL_PERMISSIONS._replace(caller=caller), None, False, method)

        def handle_call():
            call.authorize(collection)
            self.entered.append(collection)
            return not is_blocking or self.released.wait()

        return asyncio.ensure_future(call.run_in_thread(handle_call))


@pytest.fixture
def handlers(kb):
    with closing(ServerState(Settings(kb, embedded=True))) as state:
        yield (handlers := BlockingHandlers(state))
        handlers.released.set()


def test_blocked_calls_of_one_collection_delay_no_other_collection_or_method(handlers):
    async def send_calls():
        blocked = [handlers.start_call("a") for _ in range(300)]
        await asyncio.wait_for(handlers.start_call("b", is_blocking=False), 60)
        await asyncio.wait_for(handlers.start_call("a", method="CancelRun", is_blocking=False), 60)
        assert handlers.entered.count("a") <= _THREADS_PER_METHOD + 1
        blocked.pop().cancel()
        await asyncio.sleep(0.01)
        handlers.released.set()
        assert all(await asyncio.gather(*blocked))

    asyncio.run(send_calls())
    assert Counter(handlers.entered) == {"a": 299 + 1, "b": 1}  # each continued past `authorize` once


def test_large_requests_that_are_still_parsed_delay_no_small_one(handlers):
    async def send_calls():
        large_call = RequestContext(handlers.state, ALL_PERMISSIONS, None, False, "CheckSpec")
        large_call.request_bytes = 10**6
        run_function = handlers.state.handler_threads.run_function
        blocked = asyncio.gather(*(run_function(large_call, handlers.released.wait) for _ in range(100)))
        await asyncio.wait_for(handlers.start_call("b", is_blocking=False), 60)
        handlers.released.set()
        assert all(await blocked)

    asyncio.run(send_calls())


def test_token_with_many_collections_leaves_threads_to_other_tokens(handlers):
    async def send_calls():
        blocked = [handlers.start_call(f"c{index}", "greedy") for index in range(3 * _THREADS_PER_TOKEN)]
        while len(handlers.entered) < _THREADS_PER_TOKEN:
            await asyncio.sleep(0.01)
        await asyncio.wait_for(handlers.start_call("b", "modest", is_blocking=False), 60)
        assert len(handlers.entered) == _THREADS_PER_TOKEN + 1
        handlers.released.set()
        assert all(await asyncio.gather(*blocked))

    asyncio.run(send_calls())
