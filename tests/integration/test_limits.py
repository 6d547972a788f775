"""Input that exceeds a documented limit is rejected with bounded memory use."""

import io
import json
import re
import zipfile
from itertools import chain, repeat

import pytest

from genlore import Client
from genlore_api.v1.inputs_pb2 import RunRequest, UploadDatasetRequest
from genlore_core import limits
from tests.helpers.commands import ROOT, start_server
from tests.helpers.service import (
    build_teams_spec,
    capture_error,
    get_memory_megabytes,
    query_database,
    requires_linux,
)


def build_request(spec=None, file=None, **sections):
    text = spec or json.dumps(build_teams_spec("limits", **sections))
    return RunRequest(spec={"text": text}, tables={"students": {"file": file}} if file else {})


def build_oversized_workbook():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        with archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet:
            for _ in range((limits.MAX_UNPACKED_BYTES >> 20) + 1):
                sheet.write(bytes(1 << 20))
    return packed.getvalue()


def generate_oversized_requests():
    aliases = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    doubling = {f"v{n}": f"v{n - 1} + v{n - 1}" for n in range(1, 150)} | {"v0": "gpa"}
    wide = ",".join(f"c{n}" for n in range(limits.MAX_COLUMNS + 1))
    yield "spec size", build_request("#" * (limits.MAX_SPEC_BYTES + 1))
    yield "aliases", build_request(f"a0: &a0 x\n{aliases}")
    yield "nesting", build_request("[" * 500)
    yield "overrides", RunRequest(spec={"text": "name: x", "overrides": ["a=1"] * (limits.MAX_OVERRIDES + 1)})
    yield "terms", build_request(fitness=[{"balance": "gpa"}] * (limits.MAX_TERMS + 1))
    yield "formula length", build_request(fitness=[{"maximize": "1+" * limits.MAX_FORMULA_LENGTH + "1"}])
    yield "formula depth", build_request(fitness=[{"maximize": "-" * 5000 + "total(size)"}])
    yield "let depth", build_request(let=doubling, fitness=[{"balance": "v149"}])
    yield "population", build_request(search={"population": limits.MAX_POPULATION + 1})
    yield "run time", build_request(stop={"seconds": limits.MAX_RUN_SECONDS + 1})
    yield "columns", build_request(file={"name": "a.csv", "data": f"{wide}\n{wide}\n".encode()})
    yield "rows", build_request(file={"name": "a.csv", "data": b"x\n" + b"1\n" * (limits.MAX_ROWS + 1)})
    yield "unpacked size", build_request(file={"name": "a.xlsx", "data": build_oversized_workbook()})


@requires_linux
def test_oversized_request_names_limit_and_uses_little_memory(kb):
    with start_server(kb, "--log-level", "error") as server, Client(server.address) as client:
        client.optimize(build_teams_spec("fine"))
        baseline_megabytes = get_memory_megabytes(server.process, "VmHWM")
        for limit, request in generate_oversized_requests():
            code, message = capture_error(client.solver.StartRun, request)
            assert code == "INVALID_ARGUMENT", limit
            assert re.search("limit|at most|or less|too many|or equal", message), (limit, message)
            assert get_memory_megabytes(server.process, "VmHWM") - baseline_megabytes < 200, limit
        big = build_request(file={"name": "a.csv", "data": bytes(limits.MAX_MESSAGE_BYTES)})
        assert capture_error(client.solver.StartRun, big)[0] == "RESOURCE_EXHAUSTED"
    assert query_database(kb, "SELECT name FROM collections") == [("fine",)]


def upload_parts(client, *parts):
    header = UploadDatasetRequest(header={"collection": "uploads", "file_name": "big.csv"})
    return client.knowledge_base.UploadDataset(chain([header], *parts))


def test_upload_over_size_limit_or_buffer_budget_is_rejected(client, kb, monkeypatch):
    endless = repeat(UploadDatasetRequest(chunk=b"1,2\n" * 100_000))
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 4 << 20)
    assert capture_error(upload_parts, client, endless) == (
        "INVALID_ARGUMENT",
        "the upload is over the limit of 4 MB",
    )
    monkeypatch.setattr(limits, "MAX_BUFFERED_BYTES", 2 << 20)
    with Client.local(kb) as limited_client:
        assert capture_error(upload_parts, limited_client, endless)[0] == "RESOURCE_EXHAUSTED"
    chunk, batch = (
        UploadDatasetRequest(chunk=b"a\n1\n"),
        UploadDatasetRequest(rows={"columns": [{"name": "a", "numbers": [1]}]}),
    )
    assert upload_parts(client, [batch] * 3).rows == 3
    assert capture_error(upload_parts, client, [chunk, batch])[0] == "INVALID_ARGUMENT"


@requires_linux
@pytest.mark.soak
def test_upload_of_500_mb_succeeds_and_unbounded_upload_uses_little_memory(kb):
    def build_block(number):
        lines = (
            ",".join(f"{(number * 7919 + n * 104_729 + k) % 999_983 / 7:.3f}" for k in range(10))
            for n in range(10_000)
        )
        return UploadDatasetRequest(chunk="".join(f"{line}\n" for line in lines).encode())

    blocks = [build_block(number) for number in range(20)]
    repeat_count = -(-500_000_000 // sum(len(block.chunk) for block in blocks))
    with start_server(kb) as server, Client(server.address) as client:
        assert capture_error(upload_parts, client, repeat(blocks[0]))[0] == "INVALID_ARGUMENT"
        assert get_memory_megabytes(server.process, "VmHWM") < 400
        header = UploadDatasetRequest(chunk=b"a,b,c,d,e,f,g,h,i,j\n")
        assert upload_parts(client, [header], blocks * repeat_count).rows == repeat_count * 200_000


@pytest.mark.parametrize("seconds", [0.0, -1.0, float("nan"), limits.MAX_RUN_SECONDS + 1.0])
def test_seconds_out_of_range_is_rejected(client, seconds):
    request = build_request()
    request.seconds = seconds
    assert capture_error(client.solver.StartRun, request) == (
        "INVALID_ARGUMENT",
        f"seconds must be greater than 0 and at most {limits.MAX_RUN_SECONDS}, got {seconds}",
    )


def test_docs_state_every_limit():
    page = (ROOT / "docs/service.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper():
            assert any(
                text in page for text in (f"| {value:,} ", f"| {value >> 20} MiB", f"| {value >> 30} GiB")
            ), name
