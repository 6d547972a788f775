"""One collection sends the largest requests that it may, while a second one must see no failure."""

import gzip
import io
import json
import resource
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain, repeat

import grpc
import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet

from genlore import Client, GenloreError
from genlore_api.v1.inputs_pb2 import RunRequest, UploadDatasetRequest
from genlore_core import limits
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_student_rows,
    build_teams_spec,
    get_memory_megabytes,
    requires_linux,
)

CAP_BYTES = 2_000_000_000
GROUPS = {"type": "groups", "size": 4}
BALANCE = [{"balance": "gpa"}]
HEADER = b"id,gpa,hours,team\n"


def build_csv(row_count):
    lines = (f"p{n},{n * 37 % 301 / 100},{n * n % 17},t{n % 50}\n" for n in range(row_count))
    return HEADER + "".join(lines).encode()


def build_request(data, encoding=GROUPS, name="people.csv", **sections):
    spec = {
        "name": "heavy",
        "data": {"people": name},
        "encoding": encoding,
        "search": {"stop": {"evaluations": 1}},
    }
    return RunRequest(
        spec={"text": json.dumps(spec | sections)}, tables={"people": {"file": {"name": name, "data": data}}}
    )


def build_let_request(data, column_count):
    let = {f"v{index}": f"gpa * hours + {index} * gpa" for index in range(column_count)}
    return build_request(data, let=let, fitness=[{"balance": list(let)}])


def build_parquet(row_count, column_count):
    file, zeros = io.BytesIO(), pa.repeat(0.0, row_count)
    parquet.write_table(pa.table({f"c{index}": zeros for index in range(column_count)}), file)
    return file.getvalue()


def upload_rows(client, byte_count):
    chunk = UploadDatasetRequest(chunk=b"1,2.5,3,t\n" * 100_000)
    header = UploadDatasetRequest(header={"collection": "heavy", "file_name": "big.csv"})
    parts = chain([header, UploadDatasetRequest(chunk=HEADER)], repeat(chunk, byte_count // len(chunk.chunk)))
    return client.knowledge_base.UploadDataset(parts)


def check_spec(client, request):
    assert not client.solver.CheckSpec(request).mistakes


def use_result(client, request):
    run = client.solver.Optimize(request).id
    client.erase("p1", "results", confirm=False)
    client.export(run, format="xlsx")
    client.export(run, format="html")
    client.explain(run, "p1")
    client.diff_runs(run, run)
    client.replay(run)


def list_heavy_calls(client):
    """Return calls at the stated limits, and calls that need most of what one request may use."""
    small, medium, large = map(build_csv, (2000, 40_000, 500_000))
    full_message = HEADER + b"1,2.5,3,t\n" * (limits.MAX_MESSAGE_BYTES // 10 - 1000)
    formulas = {f"v{index}": f"max({','.join(['gpa'] * 2000)})" for index in range(200)}
    vector = {"type": "real", "bounds": [-1, 1]}
    all_rules = {"type": "rules", "keep": "all", "max_conditions": 6}
    baskets = b"".join(b"%d " % item for item in range(60)) + b"\n"
    checks = [
        *[build_request(full_message, fitness=BALANCE)] * 8,
        *[build_let_request(medium, 100)] * 4,
        *[build_request(large, fitness=BALANCE)] * 2,
        build_let_request(large, 590),
        build_request(small, fitness=BALANCE, let=formulas),
        build_request(gzip.compress(bytes(250 << 20), 1), name="people.csv.gz", fitness=BALANCE),
        build_request(build_parquet(1_000_000, 30), name="people.parquet", fitness=BALANCE),
        build_request(medium, fitness=[{"apart": "same(team)"}]),
    ]
    runs = [
        *[build_let_request(medium, 100)] * 2,
        build_request(large, GROUPS | {"rounds": 100}, fitness=BALANCE),
        build_request(large, {"type": "groups", "count": 500_000, "groups_per_item": 10}, fitness=BALANCE),
        build_request(medium, fitness=[{"apart": "same(team)"}]),
        build_request(build_csv(16_000), fitness=[{"apart": "same(team)"}]),
        build_request(medium, fitness=BALANCE, search={"algorithm": "agrupos", "population": 5000}),
        build_request(large, {"type": "clusters", "count": 20, "features": ["gpa", "hours"]}),
        build_request(large, {"type": "rules", "then": "team"}),
        build_request(small, vector | {"length": 1_000_000}, fitness=[{"minimize": "sum(x ** 2)"}]),
        build_request(small, vector | {"length": 150_000}, fitness=[{"minimize": "sum(x ** 2)"}]),
        RunRequest(
            spec={
                "text": json.dumps(
                    {"name": "heavy", "data": {"b": {"format": "baskets"}}, "encoding": all_rules}
                    | {"constraints": [{"require": "support >= 0.5"}]}
                )
            },
            tables={"b": {"file": {"name": "b.txt", "data": baskets * 20}}},
        ),
    ]
    threaded = build_request(small, fitness=BALANCE, search={"population": 300, "stop": {"generations": 1}})
    threaded.threads = limits.MAX_THREADS
    return [
        partial(upload_rows, client, limits.MAX_UPLOAD_BYTES),
        partial(upload_rows, client, 10_000_000),
        partial(use_result, client, build_request(build_csv(1000), fitness=BALANCE, collection="results")),
        *(partial(check_spec, client, request) for request in checks),
        *(partial(client.solver.Optimize, request) for request in (*runs, threaded)),
    ]


def get_outcome(call):
    try:
        call()
    except grpc.RpcError as error:
        return error.code().name, error.details()
    except GenloreError as error:
        return error.code.name, str(error)
    return "OK", ""


def use_second_collection(client):
    spec = build_teams_spec("light")
    rules = {"name": "light", "data": spec["data"], "encoding": {"type": "rules", "then": "side"}}
    client.check(spec | {"data": {"students": {}}}, data={"students": build_student_rows(5000)})
    client.export(client.optimize(spec))
    client.mine_rules(rules | {"search": spec["search"]})
    header = UploadDatasetRequest(header={"collection": "light", "file_name": "people.csv"})
    client.knowledge_base.UploadDataset(iter([header, UploadDatasetRequest(chunk=build_csv(5000))]))


def measure_peak_bytes(process_id, stopped):
    """Return the highest sampled resident memory of the server together with its subprocesses."""
    server, peak_bytes = psutil.Process(process_id), 0
    while not stopped.wait(0.05):
        with suppress(psutil.NoSuchProcess):
            # Between fork and exec, a child has its parent's command line and reports its parent's memory.
            children = [child for child in server.children() if "-m" in child.cmdline()]
            peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in (server, *children)))
    return peak_bytes


@requires_linux
@pytest.mark.soak
@pytest.mark.parametrize("cap", ["address space", "resident memory"])
def test_largest_requests_of_one_collection_fail_no_call_of_another(kb, cap):
    if cap == "address space":
        flags, popen = [], {"preexec_fn": partial(resource.setrlimit, resource.RLIMIT_AS, (CAP_BYTES,) * 2)}
    else:
        flags, popen = ["--memory", str(CAP_BYTES)], {}
    stopped = threading.Event()
    with (
        start_server(kb, "--log-level", "error", *flags, **popen) as server,
        Client(server.address, retry_seconds=0) as heavy,
        Client(server.address, retry_seconds=0) as light,
        ThreadPoolExecutor(64) as pool,
    ):
        try:
            use_second_collection(light)
            peak_bytes = pool.submit(measure_peak_bytes, server.process.pid, stopped)
            futures = [pool.submit(get_outcome, call) for call in list_heavy_calls(heavy)]
            while wait(futures, 1).not_done:
                use_second_collection(light)
            use_second_collection(light)
            assert get_memory_megabytes(server.process, "VmHWM") * 2**20 < CAP_BYTES
        finally:
            stopped.set()
            server.process.kill()
    outcomes = [future.result() for future in futures]
    # With enough memory, the request for all rules reaches its stated limit first.
    code_counts = Counter(code for code, message in outcomes if "the limit for `keep: all`" not in message)
    assert code_counts.keys() == {"OK", "RESOURCE_EXHAUSTED"}, outcomes
    assert code_counts["OK"] >= 12, outcomes
    # Address space fragments, so an allocation can fail within the budget. That fails only its own request.
    assert sum("ran out of memory" in message for _, message in outcomes) <= 2, outcomes
    assert peak_bytes.result() < CAP_BYTES
