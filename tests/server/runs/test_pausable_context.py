from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from types import SimpleNamespace

import pytest

from genlore_core.results.run import StopReason
from genlore_core.search.context import SearchInterrupted
from genlore_server.runs import pausable_context
from genlore_server.runs.pausable_context import PausableContext
from tests.helpers.service import wait_until


@pytest.fixture
def paused_context():
    context = PausableContext(0)
    context.set_paused(True)
    return context


def test_checkpoint_of_a_subcontext_blocks_until_resumed_and_stops_the_timer(paused_context):
    read_timer = paused_context.timer.get_elapsed_seconds
    with ThreadPoolExecutor(1) as pool:
        checkpoint = pool.submit(paused_context.create_subcontext().raise_if_stopped)
        wait_until(lambda: read_timer() == read_timer())
        paused_seconds = read_timer()
        assert not wait([checkpoint], 0.1).done and read_timer() == paused_seconds
        paused_context.set_paused(False)
        checkpoint.result()
    assert read_timer() > paused_seconds


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [("interrupt_reason", StopReason.CANCELLED, StopReason.CANCELLED), ("deadline", 0, StopReason.DEADLINE)],
)
def test_paused_search_stops_without_a_turn(paused_context, field, value, expected):
    with ThreadPoolExecutor(1) as pool:
        checkpoint = pool.submit(paused_context.raise_if_stopped)
        assert not wait([checkpoint], 0.05).done
        setattr(paused_context, field, value)
        with pytest.raises(SearchInterrupted) as raised:
            checkpoint.result()
    assert raised.value.reason == expected


def test_time_limit_excludes_pauses(monkeypatch):
    context, reasons = PausableContext(0), []
    monkeypatch.setattr(pausable_context, "time", SimpleNamespace(monotonic=lambda: 0))
    context.set_time_limit(10)
    for now, is_paused in [(4, True), (100, False), (105, True), (200, False), (200.9, False), (201.1, True)]:
        pausable_context.time.monotonic = partial(float, now)
        reasons.append(context.get_stop_reason())
        context.set_paused(is_paused)
    assert reasons == [None] * 5 + [StopReason.DEADLINE]
