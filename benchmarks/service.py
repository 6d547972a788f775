"""The service's own costs, against a real server process and beside the least that gRPC can cost."""

import json
import random
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import grpc
import numpy as np
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks.harness import ROOT, BenchmarkRunner, Row, start_process, start_server
from genlore import Client
from genlore_api.v1.groupings_pb2 import ListGroupingsRequest
from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_api.v1.rules_pb2 import ListRulesRequest
from genlore_api.v1.runs_pb2 import GetRunRequest, ListRunsRequest
from genlore_server.settings import Settings

SPEC = """name: bench
data: {students: students.csv}
encoding: {type: groups, size: 5}
fitness:
  - balance: [gpa, hours]
constraints:
  - never_alone: gender == "F"
"""


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    yield from _measure_commands(runner)
    with start_server(runner.scratch / "calls.db") as client:
        yield from _measure_calls(runner, client)
        yield from _measure_cancellation(client)
    with start_server(runner.scratch / "shared.db") as client:
        yield _measure_run_beside_long_runs(client)
        yield _measure_write_beside_rule_store(client)
    yield from _measure_paging(runner)


def _generate_roster(seed: int, size: int = 30) -> bytes:
    rng = random.Random(seed)
    rows = (f"s{n},{rng.uniform(2, 4):.2f},{rng.randrange(20)},{'FM'[n % 2]}\n" for n in range(size))
    return f"id,gpa,hours,gender\n{''.join(rows)}".encode()


def _build_request(seed: int, size: int = 30, **fields: Any) -> RunRequest:
    """No two have the same table, so each is parsed and stored."""
    file = {"name": "students.csv", "data": _generate_roster(seed, size)}
    return RunRequest(
        spec={"text": SPEC}, tables={"students": {"file": file}}, request_id=f"r{seed}", **fields
    )


def _time_in_ms(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - started)


def _measure_commands(runner: BenchmarkRunner) -> Iterator[Row]:
    (runner.scratch / "students.csv").write_bytes(_generate_roster(0))
    (runner.scratch / "small.yaml").write_text(SPEC)
    cache = {"GENLORE_CACHE": str(runner.scratch / "kernels")}
    first = runner.run_command("run", "small.yaml", env=cache).seconds
    yield Row("`genlore run`, 30 people, the first ever", "≤ 30 s", f"{first:.1f} s", first <= 30)
    later = median(runner.run_command("run", "small.yaml", env=cache).seconds for _ in range(5))
    yield Row("`genlore run`, 30 people, whole command", "≤ 2 s", f"{later:.2f} s", later <= 2)
    help_seconds = median(runner.run_command("--help").seconds for _ in range(7))
    yield Row("`genlore --help`", "≤ 0.3 s", f"{help_seconds:.2f} s", help_seconds <= 0.3)
    python = [sys.executable, "-c", "import genlore"]
    import_seconds = median(_time_in_ms(subprocess.run, python, check=True) for _ in range(7)) / 1000
    yield Row(
        "`import genlore`, with Python's start", "≤ 0.3 s", f"{import_seconds:.2f} s", import_seconds <= 0.3
    )


def _measure_calls(runner: BenchmarkRunner, client: Client) -> Iterator[Row]:
    """Ours and the peer's take turns, so that drift in the machine falls on both."""
    peer = (
        ROOT / ".venv-peers/bin/python",
        ROOT / "benchmarks/peers/grpc_floor.py",
        runner.scratch / "floor.db",
    )
    options = [("grpc.enable_http_proxy", 0)]
    with start_process(*peer) as address, grpc.insecure_channel(json.loads(address), options) as channel:
        echo, write = channel.unary_unary("/floor/echo"), channel.unary_unary("/floor/write")
        runs, starts, writes = [client.solver.Optimize(_build_request(0)).id], [], []
        for seed in range(1, 201):
            request = _build_request(seed, seconds=0.01)
            writes.append(_time_in_ms(write, request.SerializeToString()))
            starts.append(_time_in_ms(lambda: runs.append(client.solver.StartRun(request).id)))  # noqa: B023
            client.watch(runs[-1])
        reads, echoes = [], []
        for _ in range(5):
            echoes += [_time_in_ms(echo, id.encode()) for id in runs]
            reads += [_time_in_ms(client.knowledge_base.GetRun, GetRunRequest(run=id)) for id in runs]
    for task, ours, name, theirs in (
        (
            "`GetRun` of 30 people in groups, median",
            reads,
            "a bare grpcio echo",
            echoes,
        ),
        (
            "`StartRun` of 30 new people, committed durably, median",
            starts,
            "one SQLite row over gRPC",
            writes,
        ),
    ):
        ratio = median(ours) / median(theirs)
        measured, peers = f"{median(ours):.2f} ms, {ratio:.1f}×", f"{name}: {median(theirs):.2f} ms"
        yield Row(task, "≤ 3× the peer", measured, ratio <= 3, peers)


def _measure_cancellation(client: Client) -> Iterator[Row]:
    cancels, drops, checks, health = [], [], [], HealthStub(client._channel)
    for seed in range(1000, 1010):
        running = client.solver.StartRun(_build_request(seed, 3000, seconds=600))
        time.sleep(0.5)
        checks += [_time_in_ms(health.Check, HealthCheckRequest()) for _ in range(20)]
        cancels.append(_time_in_ms(client.cancel, running.id))
        call = client.solver.Optimize.future(_build_request(-seed, 3000, seconds=600))
        time.sleep(0.5)
        call.cancel()
        drops.append(_time_in_ms(client.watch, int(running.id) + 1))
    for task, times in (("`CancelRun`", cancels), ("a dropped `Optimize`", drops)):
        yield Row(
            f"{task} to the stored end, 3,000 people, worst of 10",
            "≤ 200 ms",
            f"{max(times):.0f} ms",
            max(times) <= 200,
        )
    yield Row("a health check while every core searches, worst of 200", "", f"{max(checks):.0f} ms", None)


def _measure_run_beside_long_runs(client: Client) -> Row:
    spec = {
        "name": "small",
        "data": {"students": {}},
        "encoding": {"type": "groups", "size": 3},
        "fitness": [{"balance": "gpa"}],
    }

    def run_six_rows(seed: int) -> None:
        client.optimize(
            spec, data={"students": {"gpa": np.random.default_rng(seed).uniform(2, 4, 6).tolist()}}
        )

    run_six_rows(0)  # these two load the kernels
    client.solver.Optimize(_build_request(0, 400, seconds=0.5))
    requests = (_build_request(seed + 1, 400, seconds=80_000) for seed in range(Settings(Path()).workers))
    long_runs = [client.solver.StartRun(request).id for request in requests]
    time.sleep(2)
    seconds = max(_time_in_ms(run_six_rows, seed) for seed in range(1, 11)) / 1000
    is_saturated = all(client.cancel(run).stop_reason == "cancelled" for run in long_runs)
    task = "A six-row run while another collection's runs hold every worker, worst of 10"
    return Row(task, "≤ 1 s", f"{seconds:.2f} s", seconds <= 1 and is_saturated)


def _measure_write_beside_rule_store(client: Client) -> Row:
    table = {f"c{n}": [f"v{v}" for v in np.random.default_rng(n).integers(3, size=2000)] for n in range(13)}
    spec = {"name": "rules", "data": {"rows": {}}, "encoding": {"type": "rules", "keep": "all"}}
    write_two_rows = partial(client.import_grouping, {"id": ["a", "b"], "group": ["1", "1"]}, "other")
    write_two_rows()
    write_times = []
    with ThreadPoolExecutor(1) as pool:
        mining = pool.submit(client.mine_rules, spec, data={"rows": table})
        while not mining.done():
            write_times.append(_time_in_ms(write_two_rows))
            time.sleep(0.02)
    seconds, rule_count = max(write_times) / 1000, mining.result().rule_count
    task = (
        f"A two-row write while another collection stores {rule_count:,} rules, worst of {len(write_times)}"
    )
    return Row(task, "≤ 0.3 s", f"{seconds:.2f} s", seconds <= 0.3 and rule_count >= 250_000)


def _measure_paging(runner: BenchmarkRunner) -> Iterator[Row]:
    kb = runner.scratch / "large.db"
    with Client.local(kb) as client:
        client.solver.Optimize(_build_request(0))
        _replicate_run(kb, 100_000)
        table = {
            f"c{n}": [f"v{v}" for v in np.random.default_rng(n).integers(5, size=2000)] for n in range(12)
        }
        spec = {"name": "rules", "data": {"rows": {}}, "encoding": {"type": "rules", "keep": "all"}}
        mined = client.mine_rules(spec | {"constraints": [{"require": "count >= 2"}]}, data={"rows": table})
    lists = {
        "ListRuns": [
            {},
            {"collection": "c7"},
            {"state": "FAILED"},
            {"collection": "c7", "state": "SUCCEEDED"},
        ],
        "ListGroupings": [{}, {"collection": "c7"}, {"published_only": True}],
        "ListRules": [
            {"filter": {"collection": "rules", **where}, "order_by": order}
            for order in ("", "lift")
            for where in (
                {},
                {"column": "c3"},
                {"conclusion": "c9"},
                {"verdicts": ["NEW"]},
                {"where": ["confidence >= 0.7"]},
            )
        ],
    }
    with start_server(kb) as client:
        for kind, (name, filters) in zip(
            (ListRunsRequest, ListGroupingsRequest, ListRulesRequest), lists.items(), strict=True
        ):
            worst = max(
                _time_slowest_page(getattr(client.knowledge_base, name), kind(**fields)) for fields in filters
            )
            task = (
                f"`{name}`, slowest page of {len(filters)} filters; 100,000 runs, {mined.rule_count:,} rules"
            )
            yield Row(task, "≤ 20 ms", f"{worst:.1f} ms", worst <= 20 and mined.rule_count >= 10**6)


def _replicate_run(kb: Path, count: int) -> None:
    """Over 20 collections. Searching for so many would take minutes, and lists read only these two tables."""
    with closing(sqlite3.connect(kb)) as db, db:
        db.executemany(
            "INSERT INTO collections (name, created_at) VALUES (?, '')", [(f"c{n}",) for n in range(20)]
        )
        numbers = f"WITH RECURSIVE k(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM k WHERE n < {count})"
        for table, key in (("runs", "id"), ("groupings", "run")):
            changed = {key: "n", "collection": "'c' || (n % 20)", "request_id": "NULL"}
            columns = [changed.get(name, name) for _, name, *_ in db.execute(f"PRAGMA table_info({table})")]
            db.execute(
                f"{numbers} INSERT INTO {table} SELECT {', '.join(columns)} FROM k, {table} WHERE {key} = 1"
            )


def _time_slowest_page(method: Callable[[Any], Any], request: Any) -> float:
    """Of the first page and the one after 20,000 entries; each is the median of five."""
    first = median(_time_in_ms(method, request) for _ in range(5))
    request.page_size = 1000
    for _ in range(20):
        request.page_token = method(request).next_page_token or request.page_token
    request.page_size = 0
    return max(first, median(_time_in_ms(method, request) for _ in range(5)))
