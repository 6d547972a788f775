"""Prometheus metrics. No label contains the name of a caller, a collection or a spec."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, MetricsHandler, ProcessCollector

from genlore_kb.runs.runs import StoredRun
from genlore_server.errors import StartupError, UnauthenticatedError
from genlore_server.state import ServerState
from genlore_server.telemetry.events import Telemetry

_DURATION_BUCKETS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600, 3600)
_REQUEST_TIMEOUT_SECONDS = 10
_SHUTDOWN_POLL_SECONDS = 0.1


class Metrics(Telemetry):
    def __init__(self) -> None:
        super().__init__()
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._calls = Counter("genlore_calls", "Finished calls.", ["method", "code"], registry=registry)
        self._call_seconds = Histogram(
            "genlore_call_seconds",
            "Call duration.",
            ["method"],
            buckets=_DURATION_BUCKETS,
            registry=registry,
        )
        self._runs = Counter("genlore_runs", "Finished queued runs.", ["kind", "state"], registry=registry)
        self._search_seconds = Histogram(
            "genlore_search_seconds",
            "Search duration.",
            ["kind"],
            buckets=_DURATION_BUCKETS,
            registry=registry,
        )

    def register_gauges(self, state: ServerState) -> None:
        scheduler, memory = state.queue.registry.scheduler, state.memory
        for name, description, get_value in (
            (
                "runs_running",
                "Runs being executed.",
                lambda: len(scheduler.started) - scheduler.count_paused_jobs(),
            ),
            ("runs_paused", "Started runs waiting for their next turn.", scheduler.count_paused_jobs),
            ("runs_waiting", "Runs waiting for a worker.", lambda: len(scheduler.waiting)),
            (
                "queue_places",
                "Capacity for running and waiting runs.",
                lambda: state.queue.registry.slot_count,
            ),
            ("memory_budget_bytes", "Memory for calls and runs.", lambda: memory.work.capacity),
            ("memory_reserved_bytes", "Memory reserved by calls and runs.", lambda: memory.work.used_bytes),
            ("memory_waiting", "Calls and runs waiting for memory.", lambda: len(memory.work.waiting)),
            ("buffer_budget_bytes", "Memory for request messages.", lambda: memory.buffers.capacity),
            ("buffer_reserved_bytes", "Memory reserved for them.", lambda: memory.buffers.used_bytes),
            ("database_bytes", "Size of the knowledge base.", state.kb.get_size_bytes),
        ):
            Gauge(f"genlore_{name}", description, registry=self.registry).set_function(get_value)

    def record_call(self, method: str, caller: str, code: str, seconds: float) -> None:
        super().record_call(method, caller, code, seconds)
        self._calls.labels(method, code).inc()
        self._call_seconds.labels(method).observe(seconds)

    def record_run(self, run: StoredRun) -> None:
        super().record_run(run)
        self._runs.labels(run.kind, run.state).inc()
        self._search_seconds.labels(run.kind).observe(run.search_seconds)


@contextmanager
def serve_metrics(metrics: Metrics, state: ServerState, address: str) -> Iterator[int]:
    """Serve the metrics over HTTP, with the same TLS and tokens as the API, and yield the bound port."""
    host, _, port = address.rpartition(":")
    metrics.register_gauges(state)

    class Handler(MetricsHandler):
        registry = metrics.registry
        timeout = _REQUEST_TIMEOUT_SECONDS

        def do_GET(self) -> None:
            try:
                state.authenticate(self.headers.get("authorization", ""))
            except UnauthenticatedError:
                return self.send_error(HTTPStatus.UNAUTHORIZED)
            return super().do_GET()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, request: object, client_address: object) -> None:
            """Ignore a client that disconnects or fails the TLS handshake."""

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
        if state.settings.tls_cert:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(state.settings.tls_cert, state.settings.tls_key)
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    except OSError as error:
        raise StartupError(f"cannot serve metrics on {address}: {error}") from None
    threading.Thread(target=server.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True).start()
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()
