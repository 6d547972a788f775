"""Exports, predictions and assignments that take several messages."""

import pandas as pd
import pytest

from genlore import GenloreError
from genlore._output_files import join_file_parts
from genlore._uploads import Header
from genlore_api.v1.clusters_pb2 import AssignRequest
from genlore_api.v1.inputs_pb2 import File
from genlore_api.v1.rules_pb2 import ApplyRulesRequest, RuleFilter
from genlore_api.v1.runs_pb2 import ExportRunRequest
from genlore_server.encodings.rules import prediction
from genlore_server.rpc import clusters
from genlore_server.transport import output_file
from tests.integration.test_result_frames import CLUSTERS, INDEXES, RULES, build_frame, run_spec


@pytest.fixture(autouse=True)
def use_small_messages(monkeypatch):
    monkeypatch.setattr(output_file, "_CHUNK_BYTES", 100)
    monkeypatch.setattr(output_file, "_MAX_MEMORY_BYTES", 200)
    for module in (prediction, clusters):
        monkeypatch.setattr(module, "BATCH_ROW_COUNT", 7)


@pytest.fixture
def restart_streams(client, monkeypatch):
    """Every stream starts again after its second response, as it does after a lost connection."""
    call_streaming = client._call_streaming

    def call_twice(method, request):
        return [*list(call_streaming(method, request))[:2], *call_streaming(method, request)]

    monkeypatch.setattr(client, "_call_streaming", call_twice)


@pytest.mark.parametrize("format", ["csv", "json", "parquet", "arrow"])
@pytest.mark.usefixtures("restart_streams")
def test_streams_equal_the_unary_responses(client, tmp_path, format):
    frame, path = build_frame(INDEXES["shuffled"]).sort_values("x"), tmp_path / f"out.{format}"
    rules, clustering = run_spec(client, RULES, frame), run_spec(client, CLUSTERS, frame)
    table = client._inline_or_upload(frame, Header)

    client.write_run(clustering, path)
    expected = client.knowledge_base.ExportRun(ExportRunRequest(run=clustering.id, format=format))
    assert path.read_bytes() == client.export(clustering, format=format) == expected.data

    request = ApplyRulesRequest(filter=RuleFilter(run=rules.id), table=table)
    expected = client.knowledge_base.ApplyRules(request)
    actual = [(id, value, rule.id) for id, value, rule in client.apply_rules(rules, frame)]
    assert actual == [(row.id, row.prediction, row.rule) for row in expected.predictions]
    request.format = format
    assert client.write_predictions(rules, frame, path).matched == len(frame)
    assert path.read_bytes() == client.knowledge_base.ApplyRules(request).file.data

    expected = client.solver.Assign(AssignRequest(run=clustering.id, table=table, format=format))
    assert client.assign(clustering, frame, out=path)[:3] == (
        expected.ids,
        expected.groups,
        expected.distances,
    )
    assert path.read_bytes() == expected.file.data


def test_restarted_stream_replaces_a_longer_attempt():
    parts = [File(data=b"abc"), File(data=b"def", offset=3), File(data=b"x"), File(data=b"y", offset=1)]
    assert join_file_parts(parts) == b"xy"


def test_failed_stream_leaves_the_earlier_file(client, tmp_path, monkeypatch):
    run, call_streaming = run_spec(client, CLUSTERS, build_frame()), client._call_streaming

    def fail_after_first_part(method, request):
        yield next(call_streaming(method, request))
        raise GenloreError("connection lost")

    monkeypatch.setattr(client, "_call_streaming", fail_after_first_part)
    (directory := tmp_path / "output").mkdir()
    (directory / "out.csv").write_text("earlier")
    with pytest.raises(GenloreError, match="connection lost"):
        client.write_run(run, directory / "out.csv")
    assert [path.read_text() for path in directory.iterdir()] == ["earlier"]


def test_stalled_reader_does_not_block_an_erasure(client, kb, monkeypatch):
    monkeypatch.setattr(output_file, "_CHUNK_BYTES", 1 << 16)
    ids = [f"{number}{'x' * 3000}" for number in range(5000)]  # more than gRPC's flow control window
    run = client.import_grouping({"id": ["ada", *ids], "group": ["g"] * 5001}, "stalled")
    stream = client.knowledge_base.StreamRunExport(ExportRunRequest(run=run.id))
    first_part = next(stream)
    assert client.erase("ada", "stalled", confirm=True).erased
    assert join_file_parts([first_part, *stream]).count(b"\n") == 5002


def test_commands_write_typed_files(genlore, client, kb):
    frame = build_frame()
    rules, clustering = run_spec(client, RULES, frame), run_spec(client, CLUSTERS, frame)
    frame.to_csv("rows.csv", index=False)
    for arguments, expected in [
        (["export", rules.id], rules),
        (["rules", "list", "--run", rules.id], rules),
        (["rules", "apply", rules.id, "rows.csv"], client.apply_rules(rules, frame)),
        (["assign", clustering.id, "rows.csv"], client.assign(clustering, frame)),
    ]:
        assert genlore(*arguments, "--out", "out.parquet", "--kb", kb).status == 0
        pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected.to_pandas(), check_dtype=False)
    assert genlore("rules", "list", "--limit", 1, "--out", "out.csv", "--kb", kb).status == 0
    assert len(pd.read_csv("out.csv")) == 1
    assert "cannot be written as" in genlore("rules", "list", "--out", "out.txt", "--kb", kb).err
