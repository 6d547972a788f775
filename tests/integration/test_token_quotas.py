"""A token's quota and expiry, against a real server."""

import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo, QuotaFailure, RetryInfo
from grpc_status import rpc_status

from genlore import Client
from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_api.v1.runs_pb2 import WatchRunRequest
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_slow_spec,
    build_teams_spec,
    capture_error,
    get_run_state,
    wait_for_incumbent,
)


@pytest.fixture(scope="module")
def tokens_file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("quotas") / "tokens.toml").touch()
    return path


@pytest.fixture(scope="module")
def token_server(tokens_file):
    with start_server(tokens_file.with_name("genlore.db"), "--tokens", tokens_file) as server:
        yield server


@pytest.fixture
def connect_with_token(token_server, tokens_file, genlore, name):
    def connect(*flags):
        token = genlore("token", name, "--write", "*", "--tokens", tokens_file, *flags).out.strip()
        return Client(token_server.address, token=token, retry_seconds=120)

    return connect


def test_max_running_queues_and_max_runs_refuses_until_a_run_ends(connect_with_token, token_server, name):
    with connect_with_token("--max-running", "1", "--max-runs", "2") as client, ThreadPoolExecutor(1) as pool:
        running = wait_for_incumbent(client, client.start(build_slow_spec("a")))
        queued = client.start(build_teams_spec("b"))
        with pytest.raises(grpc.RpcError) as raised:
            client.solver.StartRun(client._build_run_request(build_teams_spec("c")), metadata=client.metadata)
        retried = pool.submit(client.optimize, build_teams_spec("c"))
        assert get_run_state(token_server.kb, queued) == "queued"
        client.cancel(running)
        assert client.watch(queued).state == retried.result().state == "succeeded"
    assert raised.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    details = info, retry, failure = ErrorInfo(), RetryInfo(), QuotaFailure()
    assert all(
        map(
            lambda packed, message: packed.Unpack(message),
            rpc_status.from_call(raised.value).details,
            details,
        )
    )
    assert (info.reason, dict(info.metadata)) == ("QUOTA_EXCEEDED", {"quota": "max_runs", "limit": "2"})
    assert (retry.retry_delay.seconds, failure.violations[0].subject) == (1, f"token:{name}")


def test_max_seconds_returns_the_best_solution_and_the_run_replays(connect_with_token):
    with connect_with_token("--max-seconds", "1.5", "--max-threads", "1", "--expires", "1h") as client:
        run = client.optimize(build_slow_spec("timed"))
        assert (run.state, run.stop_reason) == ("succeeded", "deadline")
        assert client.replay(run).outcome == ReplayResponse.REPRODUCED


@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        ("2999-01-01T", "2001-01-01T", "TOKEN_EXPIRED"),
        ('sha256 = "\\w{8}', 'sha256 = "00000000', "BAD_TOKEN"),
    ],
    ids=["expiry", "revocation"],
)
def test_open_stream_ends_with_its_token_and_the_run_continues(
    connect_with_token, token_server, tokens_file, pattern, replacement, reason
):
    with connect_with_token("--expires", "2999-01-01") as client:
        run = client.start(build_slow_spec("watched"), threads=1)
        events = client.solver.WatchRun(WatchRunRequest(run=run.id), metadata=client.metadata)
        next(events)
        tokens_file.write_text(re.sub(pattern, replacement, tokens_file.read_text()))
        assert capture_error(list, events)[0] == "UNAUTHENTICATED"
        assert dict(events.trailing_metadata())["genlore-reason"] == reason
        assert capture_error(client.get_run, run)[0] == "UNAUTHENTICATED"
    assert get_run_state(token_server.kb, run) == "running"
