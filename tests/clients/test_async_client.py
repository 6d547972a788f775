import asyncio
import inspect
import threading
from collections.abc import Iterator
from typing import get_origin, get_type_hints

import pytest

from genlore import AsyncClient, Client, GenloreError, NotFound, async_client, rules
from tests.helpers.service import (
    build_slow_spec,
    build_student_rows,
    build_teams_spec,
    get_run_state,
    wait_until,
)

RULES = {"name": "r", "data": {"t": {}}, "encoding": {"type": "rules", "then": "side", "keep": "all"}}


@pytest.fixture
def run_scenario(kb):
    async def run_with_client(scenario):
        async with AsyncClient.local(kb) as client, asyncio.timeout(300):
            return await scenario(client)

    return lambda scenario: asyncio.run(run_with_client(scenario))


def test_methods_match_those_of_client():
    """For a new method of `Client`, add a line to the list at the end of `AsyncClient`."""
    names = [name for name, _ in inspect.getmembers(Client, inspect.isroutine) if name[0] != "_"]
    assert [name for name, _ in inspect.getmembers(AsyncClient, inspect.isroutine) if name[0] != "_"] == names
    for name in [*names, "__init__"]:
        method, async_method = getattr(Client, name), getattr(AsyncClient, name)
        assert inspect.signature(async_method) == inspect.signature(method), name
        return_hint = get_type_hints(method)["return"]
        return_type = get_origin(return_hint) or return_hint
        is_listing = inspect.isclass(return_type) and issubclass(return_type, Iterator)
        assert inspect.iscoroutinefunction(async_method) != (is_listing or name in ("local", "__init__")), (
            name
        )


def test_results_and_errors_match_those_of_client(server, remote):
    spec = build_teams_spec("async")

    async def run_remotely():
        async with AsyncClient(server.address) as client:
            with pytest.raises(NotFound):
                await client.get_run(999_999)
            return await client.optimize(spec, seed=1)

    assert asyncio.run(run_remotely()).groups == remote.optimize(spec, seed=1).groups


def test_listing_crosses_pages(run_scenario, monkeypatch):
    monkeypatch.setattr(async_client, "_ENTRIES_PER_FETCH", 3)

    async def use_client(client):
        run = await client.mine_rules(RULES, data={"t": build_student_rows(40)})
        assert len(run.rules) > 6
        assert [rule.id async for rule in client.list_rules(run, page_size=2)] == [r.id for r in run.rules]

    run_scenario(use_client)


def test_hundred_calls_convert_their_tables_at_once_off_the_loop(run_scenario):
    barrier = threading.Barrier(100, timeout=120)

    class BlockingColumn:
        def __iter__(self):
            barrier.wait()
            return iter([1, 2])

    async def use_client(client):
        return await asyncio.gather(*(client.upload({"x": BlockingColumn()}, "c") for _ in range(100)))

    assert [dataset.rows for dataset in run_scenario(use_client)] == [2] * 100


def test_cancelling_the_task_cancels_the_run(run_scenario, kb):
    async def use_client(client):
        task = asyncio.create_task(client.optimize(build_slow_spec("c"), threads=1))
        while not [run async for run in client.list_runs(state="running")]:
            await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.to_thread(wait_until, lambda: get_run_state(kb, 1) == "cancelled")

    run_scenario(use_client)


def test_timeout_ends_a_watch_and_leaves_the_run(run_scenario):
    async def use_client(client):
        run, threads = await client.start(build_slow_spec("c"), threads=1), []

        async def expire_timeout(progress):
            threads.append(threading.current_thread())
            timeout.reschedule(0)
            await asyncio.Event().wait()

        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                await client.watch(run, expire_timeout)
        assert threads == [threading.current_thread()]
        assert (await client.get_run(run)).state in ("queued", "running")
        with pytest.raises(ZeroDivisionError):
            await client.wait(run, on_progress=lambda progress: 1 / 0)

    run_scenario(use_client)


def test_returned_objects_make_no_call_on_the_loop(run_scenario, monkeypatch):
    monkeypatch.setattr("genlore_server.rpc.rules._FIRST_PAGE_SIZE", 2)

    async def use_client(client):
        run = await client.mine_rules(RULES, data={"t": build_student_rows(40)})
        assert len(run.rules) == len(run.to_pandas()) == run.rule_count
        assert len(await client.list_rules("r").to_pandas()) == run.rule_count
        listed_run = await anext(client.list_runs())
        with pytest.raises(GenloreError, match="would block the event loop"):
            listed_run.to_pandas()
        assert len(await asyncio.to_thread(listed_run.to_pandas)) == run.rule_count

        monkeypatch.setattr(rules, "_MAX_PREFETCHED_RULES", 0)
        large_run = await client.mine_rules(RULES, data={"t": build_student_rows(40)})
        with pytest.raises(GenloreError, match="would block the event loop"):
            large_run.to_pandas()
        assert len(await asyncio.to_thread(large_run.to_pandas)) == run.rule_count

    run_scenario(use_client)


def test_startup_error_is_raised_by_await(tmp_path):
    (tmp_path / "kb.db").write_text("this is not a database " * 100)

    async def start_client():
        await AsyncClient.local(tmp_path / "kb.db")

    with pytest.raises(GenloreError, match=r"kb\.db"):
        asyncio.run(start_client())
