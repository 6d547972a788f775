"""Propagates the application's OpenTelemetry context to the server."""

import sys


def build_trace_metadata() -> tuple[tuple[str, str], ...]:
    """Return the current context's headers, such as `traceparent`, if the application uses OpenTelemetry."""
    if "opentelemetry.trace" not in sys.modules:
        return ()
    from opentelemetry import propagate

    headers: dict[str, str] = {}
    propagate.inject(headers)
    return tuple((name.lower(), value) for name, value in headers.items())
