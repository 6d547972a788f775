"""The budget of a real server, in which one request may use 112 MiB and one collection 126 MiB."""

import hashlib
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from genlore import Client
from genlore_api.v1.inputs_pb2 import RunRequest
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_slow_spec,
    build_teams_spec,
    capture_error,
    query_database,
    wait_for_incumbent,
    wait_until,
)

TOKEN = "unlimited"


@pytest.fixture(scope="module")
def tokens_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "tokens.toml"
    path.write_text(f'[test]\nsha256 = "{hashlib.sha256(TOKEN.encode()).hexdigest()}"\nwrite = ["*"]\n')
    return path


@pytest.fixture(scope="module")
def server(tokens_file):
    flags = "--memory", "700MiB", "--workers", "1", "--metrics", "127.0.0.1:0", "--tokens", tokens_file
    with start_server(tokens_file.with_name("genlore.db"), *flags) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.address, token=TOKEN, retry_seconds=0) as client:
        yield client
    wait_until(lambda: not read_gauge(server, "memory_reserved_bytes"))
    wait_until(lambda: not read_gauge(server, "buffer_reserved_bytes"))
    assert not read_gauge(server, "memory_waiting")


def read_gauge(server, name):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", f"Bearer {TOKEN}")]
    page = opener.open(f"http://{server.metrics}/metrics").read().decode()
    return float(re.search(rf"^genlore_{name} (\S+)", page, re.MULTILINE)[1])


def pad_spec(spec):
    """Return `spec` with an estimate of over half of a collection's share, which is quick to run."""
    rows = spec["data"]["students"]["rows"]
    rows = [row | {"essay": "x" * (350_000 // len(rows))} for row in rows]
    return spec | {"data": {"students": {"rows": rows}}}


def test_check_that_can_never_fit_is_refused_and_the_next_one_succeeds(client):
    let = {f"v{index}": f"gpa + {index}" for index in range(1000)}
    spec = build_teams_spec("check", data={"students": {}})
    data = {"students": {"gpa": list(range(20_000)), "hours": list(range(20_000))}}
    code, message = capture_error(
        client.check, spec | {"let": let, "fitness": [{"balance": list(let)}]}, data=data
    )
    assert code == "RESOURCE_EXHAUSTED"
    assert re.search("916 MiB for derived columns, .* 112 MiB of a budget of 169 MiB; .*--memory", message)
    assert client.check(spec, data=data).rows == {"students": 20_000}


def test_run_whose_search_can_never_fit_is_not_stored(client, server):
    spec = build_teams_spec("rounds", 3000, encoding={"type": "groups", "size": 2, "rounds": 100})
    code, message = capture_error(client.start, spec)
    assert (code, "for the search and its result" in message) == ("RESOURCE_EXHAUSTED", True)
    assert not query_database(server.kb, "SELECT id FROM runs WHERE collection = 'rounds'")


def test_run_that_outgrows_the_budget_fails_with_its_estimate(client, server):
    spec = build_teams_spec("population", 2000, search={"algorithm": "agrupos", "population": 10_000})
    code, message = capture_error(client.optimize, spec)
    assert (code, "for the population" in message) == ("RESOURCE_EXHAUSTED", True)
    sql = "SELECT state, stop_reason FROM runs WHERE collection = 'population'"
    assert query_database(server.kb, sql) == [("failed", "out_of_memory")]


def test_call_waits_for_its_collection_and_delays_no_other(client, server):
    holder = wait_for_incumbent(client, client.start(pad_spec(build_slow_spec("busy"))))
    spec = pad_spec(build_teams_spec("busy"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.optimize, spec, seed=1)
        wait_until(lambda: read_gauge(server, "memory_waiting") == 1)
        assert client.optimize(build_teams_spec("other")).feasible
        assert capture_error(client.optimize, spec, timeout=0.5)[0] == "DEADLINE_EXCEEDED"
        wait_until(lambda: read_gauge(server, "memory_waiting") == 1)
        assert not waiting.done()
        client.cancel(holder)
        assert waiting.result().score == client.optimize(spec, seed=1).score


def test_run_waits_for_memory_without_its_worker_and_gives_the_same_result(client, server):
    holder = wait_for_incumbent(client, client.start(pad_spec(build_slow_spec("holder"))))
    search = {"algorithm": "agrupos", "population": 3000, "stop": {"evaluations": 1}}
    spec = build_teams_spec("grower", 1000, search=search)
    cancelled, run = (client.start(spec, seed=1) for _ in range(2))
    wait_until(lambda: read_gauge(server, "memory_waiting") == 2)
    assert client.cancel(cancelled).state == "cancelled"
    assert client.optimize(build_teams_spec("other")).feasible
    client.cancel(holder)
    assert client.wait(run).score == client.optimize(spec, seed=1).score


def test_replay_that_waits_for_max_running_holds_no_memory(client, server, tokens_file, genlore):
    token = genlore("token", "one", "--write", "*", "--max-running", "1", "--tokens", tokens_file).out.strip()
    search = {"algorithm": "agrupos", "population": 3000, "stop": {"evaluations": 1}}
    spec = build_teams_spec("replayed", 1000, search=search)
    stored = client.optimize(spec, seed=1)
    holder = wait_for_incumbent(client, client.start(pad_spec(build_slow_spec("replay-holder"))))
    with ThreadPoolExecutor() as pool, Client(server.address, token=token) as limited:
        replay = pool.submit(limited.replay, stored)
        wait_until(lambda: read_gauge(server, "memory_waiting") == 1)
        run = pool.submit(limited.optimize, spec, seed=1, timeout=60)
        wait_until(lambda: read_gauge(server, "memory_waiting") == 2)
        client.cancel(holder)  # the replay is granted the memory first, while the run uses the quota
        assert run.result().score == replay.result().score == stored.score


def test_message_is_refused_before_it_is_parsed(client):
    column = {"name": "a", "texts": [""] * 1_000_000}
    request = RunRequest(tables={"students": {"columns": {"columns": [column]}}})
    code, message = capture_error(client.solver.CheckSpec, request, metadata=client.metadata)
    assert (code, "for its message" in message) == ("RESOURCE_EXHAUSTED", True)


@pytest.mark.parametrize(("size", "expected"), [("much", "such as 8GiB"), ("2", "at least 600MiB")])
def test_invalid_size_is_refused(genlore, size, expected):
    result = genlore("serve", "--listen", "127.0.0.1:0", "--memory", size)
    assert result.status == 1
    assert expected in result.err
