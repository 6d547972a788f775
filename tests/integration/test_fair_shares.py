"""Collections take turns on the workers, and a paused run behaves as a running one."""

from contextlib import contextmanager

import pytest

from genlore import Client, GenloreError
from genlore_api.v1.provenance_pb2 import ReplayRequest, ReplayResponse
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_slow_spec,
    build_teams_spec,
    capture_error,
    get_run_state,
    query_database,
    wait_for_incumbent,
    wait_until,
)

FLAGS = "--log-level", "error", "--drain-seconds", "0"


@contextmanager
def connect_to_server(kb, *flags):
    with start_server(kb, *FLAGS, *flags) as server, Client(server.address, retry_seconds=0) as client:
        yield client, server


def start_long_run(client, collection):
    return wait_for_incumbent(client, client.start(build_slow_spec(collection), threads=1))


def start_paused_run(client):
    """Return a run that stays paused on two workers, and the two runs that hold them."""
    first, paused = start_long_run(client, "a"), start_long_run(client, "a")
    return paused, [first, start_long_run(client, "b")]


def is_queue_full(client, collection):
    try:
        client.optimize(build_teams_spec(collection))
    except GenloreError as error:
        assert error.code.name == "RESOURCE_EXHAUSTED"
        return True
    return False


def test_other_collection_is_admitted_and_served_when_workers_and_queue_are_full(kb):
    with connect_to_server(kb, "--workers", "1", "--queue", "1") as (client, _):
        long_run, queued = start_long_run(client, "a"), client.start(build_slow_spec("a"))
        assert capture_error(client.start, build_teams_spec("a"))[0] == "RESOURCE_EXHAUSTED"
        short_run = client.optimize(build_teams_spec("b"), timeout=120)
        assert client.replay(short_run).outcome == ReplayResponse.REPRODUCED
        assert [get_run_state(kb, run) for run in (long_run, queued)] == ["running", "queued"]


def test_runs_that_take_turns_keep_their_results_and_their_time(kb):
    counted_spec = build_slow_spec("b") | {"search": {"stop": {"generations": 12}}}
    with connect_to_server(kb, "--workers", "1") as (client, _):
        expected = client.optimize(counted_spec, seed=3)
        start_long_run(client, "a")
        started = client.start(counted_spec, seed=3), client.start(build_slow_spec("c", 0.6))
        counted, timed = map(client.watch, started)
        assert (counted.groups, counted.evaluations) == (expected.groups, expected.evaluations)
        assert timed.stop_reason == "seconds" and timed.search_seconds >= 0.6
        assert client.replay(timed).outcome == ReplayResponse.REPRODUCED


def test_paused_run_can_be_cancelled_and_blocks_erasure_until_then(kb):
    with connect_to_server(kb, "--workers", "2") as (client, _):
        paused, (first, _) = start_paused_run(client)
        assert capture_error(client.erase, "s001", "a", confirm=True)[0] == "FAILED_PRECONDITION"
        stopped = client.cancel(paused)
        assert (stopped.state, len(stopped.groups)) == ("cancelled", 15)
        client.cancel(first)
        client.erase("s001", "a", confirm=True)


@pytest.mark.parametrize("stop_method", ["terminate", "kill"])
def test_next_server_resumes_a_paused_run(kb, stop_method):
    with connect_to_server(kb, "--workers", "2") as (client, server):
        paused, running = start_paused_run(client)
        getattr(server.process, stop_method)()
        assert server.process.wait(180) == (0 if stop_method == "terminate" else -9)
    with connect_to_server(kb, "--workers", "1", "--max-seconds", "0.3") as (client, _):
        assert [client.watch(run).state for run in (paused, *running)] == ["succeeded"] * 3
    assert query_database(kb, "SELECT attempts FROM runs") == [(2,)] * 3


def test_replay_that_its_caller_abandons_frees_its_slot(kb):
    with connect_to_server(kb, "--workers", "1", "--queue", "0") as (client, _):
        run = client.optimize(build_slow_spec("a") | {"search": {"stop": {"generations": 1}}})
        query_database(kb, "UPDATE runs SET generations = 1000000")
        replay = client.solver.Replay.future(ReplayRequest(run=run.id))
        start_long_run(client, "b")  # the replay holds its slot by the time that this has a solution
        assert is_queue_full(client, "a")
        assert client.optimize(build_teams_spec("c")).state == "succeeded"
        replay.cancel()
        wait_until(lambda: not is_queue_full(client, "a"))
