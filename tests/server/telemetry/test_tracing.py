"""Spans reach a collector on a loopback port, and continue the client's trace."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from genlore import Client
from genlore_server.telemetry.tracing import Tracer, create_tracer
from tests.helpers.commands import start_server
from tests.helpers.service import build_teams_spec, capture_error

sdk = pytest.importorskip("opentelemetry.sdk.trace")
otlp = pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


@pytest.fixture(autouse=True)
def clear_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def exported_batches(monkeypatch):
    """Start a collector, point the environment at it, and yield the list of what it receives."""
    batches = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            batches.extend(otlp.ExportTraceServiceRequest.FromString(body).resource_spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as collector:
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{collector.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield batches
        collector.shutdown()


def index_spans(batches):
    return {span.name: span for batch in batches for scope in batch.scope_spans for span in scope.spans}


def test_server_continues_the_client_trace_without_request_text(kb, exported_batches):
    tracer = sdk.TracerProvider().get_tracer("application")
    with start_server(kb) as server, Client(server.address) as client:
        with tracer.start_as_current_span("request") as root:
            client.watch(client.start(build_teams_spec("secret")))
            assert "secret" in capture_error(client.get_run, "secret")[1]
        server.process.terminate()
        server.process.wait()
    spans, context = index_spans(exported_batches), root.get_span_context()
    names = {span.span_id: name for name, span in spans.items()} | {context.span_id.to_bytes(8): "request"}
    assert {name: names[span.parent_span_id] for name, span in spans.items()} == {
        "genlore.v1.Solver/StartRun": "request",
        "genlore.v1.Solver/WatchRun": "request",
        "genlore.v1.KnowledgeBase/GetRun": "request",
        "genlore.run": "genlore.v1.Solver/StartRun",
        "genlore.queue": "genlore.run",
        "genlore.search": "genlore.run",
        "genlore.store": "genlore.run",
    }
    assert {span.trace_id for span in spans.values()} == {context.trace_id.to_bytes(16)}
    attributes = {entry.key: entry.value for entry in spans["genlore.v1.KnowledgeBase/GetRun"].attributes}
    assert attributes["rpc.grpc.status_code"].int_value == 5
    assert "secret" not in str(exported_batches)


@pytest.mark.parametrize(
    ("variables", "expected"), [({}, "genlore"), ({"OTEL_SERVICE_NAME": "mine"}, "mine")]
)
def test_embedded_server_exports_under_the_service_name(
    kb, exported_batches, monkeypatch, variables, expected
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with Client.local(kb) as client:
        client.list_collections()
    [batch] = exported_batches
    assert {entry.key: entry.value.string_value for entry in batch.resource.attributes}[
        "service.name"
    ] == expected


def test_missing_exporter_is_a_warning(monkeypatch, caplog):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "missing")
    assert type(create_tracer()) is Tracer
    assert '"missing" is not installed' in caplog.text


def test_opentelemetry_is_not_imported_by_default(kb):
    script = f"""
import sys, genlore
with genlore.Client.local({str(kb)!r}) as client:
    client.list_collections()
assert "opentelemetry" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
