"""Which failed calls are sent again, and for how long."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor_pb2 import MethodOptions

from genlore_api.v1 import knowledge_base_pb2, solver_pb2

Response = TypeVar("Response")

_METHODS = [
    method
    for module in (knowledge_base_pb2, solver_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
_IDEMPOTENT_REQUEST_TYPES = {method.input_type.name for method in _METHODS} - {
    method.input_type.name
    for method in _METHODS
    if method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENT
}
"""The request types that only idempotent methods take."""
_LOCAL_CANCELLATIONS = ("Channel closed!", "Locally cancelled by application!")
"""The details that grpcio gives a call that this process has cancelled."""
_INITIAL_BACKOFF_SECONDS = 0.1
_MAX_BACKOFF_SECONDS = 1
_FIRST_CONNECTION_TIMEOUT_SECONDS = 1
"""Until the server has been reached once, so that a wrong address fails quickly."""
_CONNECTED_AFTER_SECONDS = 0.5
"""An attempt that lasted this long had reached the server."""


class RetryPolicy:
    """Retries a call refused by the queue or a quota, and an idempotent one that lost its connection."""

    def __init__(self) -> None:
        self.has_reached_server = False

    def call_with_retries(
        self, send: Callable[[], Response], request: Any, retry_seconds: float, deadline: float = math.inf
    ) -> Response:
        """Return the result of `send`, or raise its last `grpc.RpcError`.

        Args:
            send: Makes one attempt.
            request: What `send` sends: a message, or a function that generates an upload's messages.
            retry_seconds: How long to retry, from the first failure.
            deadline: The `time.monotonic()` after which no attempt starts.
        """
        start_time = time.monotonic()
        try:
            response = send()
        except grpc.RpcError as error:
            self.has_reached_server |= time.monotonic() - start_time > _CONNECTED_AFTER_SECONDS
            response = self._retry_call(error, send, request, retry_seconds, deadline)
        self.has_reached_server = True
        return response

    def _retry_call(
        self,
        first_error: grpc.RpcError,
        send: Callable[[], Response],
        request: Any,
        retry_seconds: float,
        deadline: float,
    ) -> Response:
        import tenacity  # only after a failure, to keep start-up short

        failure_time = time.monotonic()

        def is_retryable(error: BaseException) -> bool:
            if not isinstance(error, grpc.RpcError):
                return False
            reason = get_trailers(error).get("genlore-reason")
            self.has_reached_server |= bool(reason)
            return reason in ("QUEUE_FULL", "QUOTA_EXCEEDED") or _is_safe_connection_loss(error, request)

        def is_out_of_time(state: tenacity.RetryCallState) -> bool:
            timeout = retry_seconds
            if not self.has_reached_server:
                timeout = min(timeout, _FIRST_CONNECTION_TIMEOUT_SECONDS)
            return time.monotonic() + state.upcoming_sleep >= min(failure_time + timeout, deadline)

        # Jitter keeps many clients from retrying at the same moment.
        backoff = tenacity.wait_random_exponential(_INITIAL_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS)
        retry = tenacity.retry_if_exception(is_retryable)
        for attempt in tenacity.Retrying(retry=retry, wait=backoff, stop=is_out_of_time, reraise=True):
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first_error
                response = send()
        return response

    def can_resume_stream(self, error: grpc.RpcError, request: Any, retry_seconds: float) -> bool:
        """Whether a stream that failed after its first response may be opened again."""
        return retry_seconds > 0 and _is_safe_connection_loss(error, request)


def get_trailers(error: grpc.RpcError) -> dict[str, Any]:
    return dict(error.trailing_metadata() or ())  # type: ignore[arg-type]


def _is_safe_connection_loss(error: grpc.RpcError, request: Any) -> bool:
    # A server that is shutting down cancels the calls that it has received and not yet dispatched.
    is_dropped = error.code() == grpc.StatusCode.CANCELLED and error.details() not in _LOCAL_CANCELLATIONS
    return (is_dropped or error.code() == grpc.StatusCode.UNAVAILABLE) and is_idempotent(request)


def is_idempotent(request: Any) -> bool:
    """Whether the request is safe to send again when it may already have arrived."""
    if callable(request):
        return True  # an upload is stored by its content
    has_request_id = any(
        getattr(part, "request_id", "") for part in (request, getattr(request, "inputs", None))
    )
    return has_request_id or type(request).__name__ in _IDEMPOTENT_REQUEST_TYPES
