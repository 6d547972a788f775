"""OpenTelemetry spans. They hold methods, statuses, run ids and kinds, and no names or error messages."""

import os
import threading
from collections.abc import Callable, Iterable
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

import grpc
from opentelemetry import context, propagate, trace

from genlore_kb.runs.runs import StoredRun
from genlore_server.telemetry.tracing import RunTrace, Tracer

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

_OTLP_EXPORTERS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_SERVER_ERRORS = ("UNKNOWN", "DEADLINE_EXCEEDED", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS")
"""The statuses that the semantic conventions count as errors of a server span."""


def create_provider(exporter_names: Iterable[str]) -> "TracerProvider":
    """Create a provider that the OTEL_* variables configure. Raise ImportError for a missing exporter."""
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create({"service.name": "genlore"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    for name in exporter_names:
        provider.add_span_processor(BatchSpanProcessor(_create_exporter(name.strip())))
    return provider


def _create_exporter(name: str) -> Any:
    if name == "otlp":
        variables = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
        protocol = next(filter(None, map(os.environ.get, variables)), "http/protobuf")
        name = _OTLP_EXPORTERS.get(protocol, protocol)
    for entry_point in entry_points(group="opentelemetry_traces_exporter", name=name):
        return entry_point.load()()
    raise ImportError(f'the exporter "{name}" is not installed')


class OpenTelemetryTracer(Tracer):
    """Sends spans to `provider`, which it owns, or for None to the application's global provider."""

    def __init__(self, provider: "TracerProvider | None") -> None:
        self._provider = provider
        self._tracer = trace.get_tracer("genlore", tracer_provider=provider)

    def start_call(self, method: Any, metadata: Any) -> Callable[[str], None]:
        service = method.containing_service.full_name
        parent = propagate.extract(dict(metadata or ()))
        attributes = {"rpc.system": "grpc", "rpc.service": service, "rpc.method": method.name}
        span = self._tracer.start_span(f"{service}/{method.name}", parent, trace.SpanKind.SERVER, attributes)
        token = context.attach(trace.set_span_in_context(span, parent))

        def end_span(code: str) -> None:
            context.detach(token)
            span.set_attribute("rpc.grpc.status_code", grpc.StatusCode[code].value[0])
            if code in _SERVER_ERRORS:
                span.set_status(trace.StatusCode.ERROR)
            span.end()

        return end_span

    def trace_run(self, run: StoredRun) -> RunTrace:
        return _OpenTelemetryRunTrace(self._tracer, run)

    def close(self) -> None:
        if self._provider:
            self._provider.shutdown()


class _OpenTelemetryRunTrace(RunTrace):
    def __init__(self, tracer: trace.Tracer, run: StoredRun) -> None:
        attributes = {
            "genlore.run.id": str(run.id),
            "genlore.run.kind": run.kind,
            "genlore.run.action": run.action,
        }
        self._tracer = tracer
        self._lock = threading.Lock()
        self._run_span = tracer.start_span("genlore.run", attributes=attributes)
        self._context = trace.set_span_in_context(self._run_span)
        self._phase_span: trace.Span | None = tracer.start_span("genlore.queue", self._context)

    def start_phase(self, name: str) -> None:
        with self._lock:
            if self._phase_span:  # a cancelled run can end before its worker does
                self._phase_span.end()
                self._phase_span = self._tracer.start_span(f"genlore.{name}", self._context)

    def finish(self) -> None:
        with self._lock:
            if self._phase_span:
                self._phase_span.end()
                self._run_span.end()
            self._phase_span = None
