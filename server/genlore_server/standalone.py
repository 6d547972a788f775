"""`genlore serve`: a standalone server with health checks, reflection and metrics."""

import asyncio
import gc
import logging
import signal
import ssl
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from genlore_kb.runs import owner_lock
from genlore_server.errors import StartupError
from genlore_server.retention import enable_retention
from genlore_server.runs.task import import_numba
from genlore_server.settings import Settings
from genlore_server.state import ServerState
from genlore_server.telemetry.json_logs import enable_json_logs
from genlore_server.telemetry.logging import log_event
from genlore_server.telemetry.metrics import Metrics, serve_metrics
from genlore_server.transport.dispatch import SERVICES
from genlore_server.transport.grpc_server import create_grpc_server
from genlore_server.warmup import warm_up_kernels

_SHUTDOWN_GRACE_SECONDS = 1
"""How long calls in progress may take to send their responses after the queue has stopped."""
_HEALTH_POLL_SECONDS = 0.1
_DRAIN_POLL_SECONDS = 0.02
_GC_THRESHOLD = 2000


def run_server(settings: Settings, on_ready: Callable[[str], None], log_level: str = "info") -> None:
    """Serve until SIGTERM or SIGINT. `on_ready` receives a line that starts with the bound address."""
    with ExitStack() as stack:
        stack.enter_context(enable_json_logs(log_level))
        credentials = _load_credentials(settings)
        metrics = Metrics() if settings.metrics else None
        state = stack.enter_context(closing(ServerState(settings, metrics)))
        metrics_suffix = ""
        if metrics and settings.metrics:
            port = stack.enter_context(serve_metrics(metrics, state, settings.metrics))
            metrics_suffix = f" with metrics on {_replace_port(settings.metrics, port)}"
        stack.enter_context(enable_retention(state))
        import_numba()
        if settings.warm:
            warm_up_kernels()
        # The garbage collector skips frozen objects, so its pauses are short and can be frequent.
        gc.freeze()
        gc.set_threshold(_GC_THRESHOLD)
        asyncio.run(
            _serve_until_signal(state, credentials, lambda address: on_ready(address + metrics_suffix))
        )


def _load_credentials(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert and settings.tls_key):
        return None
    try:
        # Validate the files here, because gRPC would report only that it cannot bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, "")
    except OSError as error:
        raise StartupError(
            f"--tls-cert and --tls-key must be a PEM certificate and its unencrypted key: {error}"
        ) from None
    return grpc.ssl_server_credentials([(settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())])


def _replace_port(address: str, port: int) -> str:
    return address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"


async def _serve_until_signal(
    state: ServerState, credentials: grpc.ServerCredentials | None, on_ready: Callable[[str], None]
) -> None:
    server = create_grpc_server(state)
    service_names = [service.full_name for service in SERVICES]
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    reflection.enable_server_reflection(
        [*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    listen = state.settings.listen
    try:
        port = (
            server.add_secure_port(listen, credentials) if credentials else server.add_insecure_port(listen)
        )
    except RuntimeError:
        raise StartupError(
            f"cannot listen on {listen}; the address may be in use by another server"
        ) from None
    owner_lock.remove_stale_files(state.kb.path)
    state.queue.enable_recovery()
    health_updates = asyncio.create_task(_update_health(state, health_servicer, ["", *service_names]))
    await server.start()
    signals: asyncio.Queue[int] = asyncio.Queue()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, signals.put_nowait, signal_number)
    log_event(logging.INFO, "listening", address=_replace_port(listen, port))
    on_ready(_replace_port(listen, port))
    await signals.get()
    health_updates.cancel()
    await health_servicer.enter_graceful_shutdown()
    await _drain_queue(state, signals)
    await server.stop(_SHUTDOWN_GRACE_SECONDS)


async def _update_health(
    state: ServerState, health_servicer: health.aio.HealthServicer, service_names: list[str]
) -> None:
    """Report NOT_SERVING for as long as the executor cannot accept runs."""
    statuses, was_available = health_pb2.HealthCheckResponse, None
    while True:
        if (is_available := state.queue.executor.is_available()) != was_available:
            was_available = is_available
            if not is_available:
                log_event(logging.WARNING, "lost the connection to the Dask scheduler")
            for name in service_names:
                await health_servicer.set(name, statuses.SERVING if is_available else statuses.NOT_SERVING)
        await asyncio.sleep(_HEALTH_POLL_SECONDS)


async def _drain_queue(state: ServerState, signals: "asyncio.Queue[int]") -> None:
    """Wait for runs and calls until `drain_seconds` or a second signal, then suspend the other runs."""
    queue = state.queue
    queue.stop_accepting_runs()
    log_event(logging.INFO, "draining", runs=len(queue.registry.active_runs))
    deadline = time.monotonic() + state.settings.drain_seconds
    while (
        (queue.registry.used_slot_count or state.handler_threads.is_busy)
        and signals.empty()
        and time.monotonic() < deadline
    ):
        await asyncio.sleep(_DRAIN_POLL_SECONDS)
    log_event(logging.INFO, "stopping", runs_left=len(queue.registry.active_runs))
    await asyncio.to_thread(queue.suspend_runs)
