"""The interface for traces, which does nothing, and the choice of its OpenTelemetry implementation."""

import os
import sys
from collections.abc import Callable
from typing import Any

from genlore_kb.runs.runs import StoredRun
from genlore_server.telemetry.logging import logger

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


class RunTrace:
    """The span of one attempt at a run, with a child span for each phase. It starts in the phase `queue`."""

    def start_phase(self, name: str) -> None:
        """End the current phase, and start the next one."""

    def finish(self) -> None:
        """End the current phase and the run's span."""


class Tracer:
    def start_call(self, method: Any, metadata: Any) -> Callable[[str], None]:
        """Make a span current for a call of the RPC `method`. The result ends it with a status."""
        return lambda code: None

    def trace_run(self, run: StoredRun) -> RunTrace:
        """Start a run's span, as a child of the current call's span if there is one."""
        return RunTrace()

    def close(self) -> None:
        """Export the remaining spans."""


def create_tracer() -> Tracer:
    """Export spans if the environment asks for it, or else to the host application's provider, if any."""
    has_endpoint = any(map(os.environ.get, _ENDPOINT_VARIABLES))
    exporters = os.environ.get("OTEL_TRACES_EXPORTER", "").strip() or ("otlp" if has_endpoint else "none")
    is_exporting = exporters != "none" and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true"
    if not (is_exporting or "opentelemetry.trace" in sys.modules):
        return Tracer()
    try:
        from genlore_server.telemetry.opentelemetry_tracer import OpenTelemetryTracer, create_provider

        return OpenTelemetryTracer(create_provider(exporters.split(",")) if is_exporting else None)
    except ImportError as error:
        # The variables may be set for every process on a host, so this is not fatal.
        logger.warning("traces are off: %s; they need `pip install 'genlore[otel]'`", error)
        return Tracer()
