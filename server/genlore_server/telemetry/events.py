"""Records finished calls and runs."""

import logging

from genlore_kb.runs.runs import StoredRun
from genlore_server.telemetry.logging import log_event
from genlore_server.telemetry.tracing import create_tracer


class Telemetry:
    """Logs each event. The subclass `Metrics` also updates the Prometheus metrics."""

    def __init__(self) -> None:
        self.tracer = create_tracer()

    def record_call(self, method: str, caller: str, code: str, seconds: float) -> None:
        level = logging.DEBUG if code == "OK" else logging.INFO
        log_event(level, "call", method=method, caller=caller, code=code, seconds=round(seconds, 4))

    def record_run(self, run: StoredRun) -> None:
        log_event(
            logging.INFO,
            "run",
            run=run.id,
            search_seconds=round(run.search_seconds, 4),
            kind=run.kind,
            state=run.state,
            stop_reason=run.stop_reason,
            caller=run.caller,
        )
