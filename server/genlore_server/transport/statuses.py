"""Maps exceptions to gRPC statuses, with `google.rpc` error details."""

import errno
from typing import Any, NoReturn

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2

from genlore_core.errors import Diagnostic, InputError
from genlore_kb.errors import (
    CorruptDatabaseError,
    DatabaseLockedError,
    DiskFullError,
    InvalidStateError,
    NotFoundError,
    ReadOnlyError,
)
from genlore_server.errors import (
    InfeasibleError,
    PermissionDeniedError,
    QueueFullError,
    QuotaExceededError,
    RunFailedError,
    SchedulerUnavailableError,
    ShuttingDownError,
    TokenExpiredError,
    UnauthenticatedError,
)
from genlore_server.memory.reservation import is_allocation_failure
from genlore_server.telemetry.logging import log_internal_error

_Code = grpc.StatusCode
_STATUSES: dict[type[Exception], tuple[grpc.StatusCode, str]] = {
    InputError: (_Code.INVALID_ARGUMENT, "BAD_INPUT"),
    NotFoundError: (_Code.NOT_FOUND, "NOT_FOUND"),
    InvalidStateError: (_Code.FAILED_PRECONDITION, "WRONG_STATE"),
    InfeasibleError: (_Code.FAILED_PRECONDITION, "CONSTRAINTS_NOT_MET"),
    QuotaExceededError: (_Code.RESOURCE_EXHAUSTED, "QUOTA_EXCEEDED"),
    QueueFullError: (_Code.RESOURCE_EXHAUSTED, "QUEUE_FULL"),
    RunFailedError: (_Code.ABORTED, "RUN_FAILED"),
    DiskFullError: (_Code.RESOURCE_EXHAUSTED, "DISK_FULL"),
    MemoryError: (_Code.RESOURCE_EXHAUSTED, "OUT_OF_MEMORY"),
    DatabaseLockedError: (_Code.UNAVAILABLE, "LOCKED"),
    CorruptDatabaseError: (_Code.DATA_LOSS, "DATABASE_CORRUPT"),
    ReadOnlyError: (_Code.FAILED_PRECONDITION, "READ_ONLY"),
    SchedulerUnavailableError: (_Code.UNAVAILABLE, "SCHEDULER_UNAVAILABLE"),
    ShuttingDownError: (_Code.UNAVAILABLE, "STOPPING"),
    TokenExpiredError: (_Code.UNAUTHENTICATED, "TOKEN_EXPIRED"),
    UnauthenticatedError: (_Code.UNAUTHENTICATED, "BAD_TOKEN"),
    PermissionDeniedError: (_Code.PERMISSION_DENIED, "NO_RIGHT"),
}
# The text is sent three times, once percent-encoded, and gRPC may drop trailers of over 8 kB.
_MAX_TEXT_BYTES = 1000
_MAX_SUFFIX_BYTES = 100
_MAX_LOCATION_LENGTH = 200
_RETRY_DELAY_SECONDS = 1


def map_error_to_status(error: Exception) -> tuple[grpc.StatusCode, str]:
    """Return the status code and the `ErrorInfo` reason."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return _STATUSES[DiskFullError]
    if is_allocation_failure(error):
        return _STATUSES[MemoryError]
    matches = (status for error_type, status in _STATUSES.items() if isinstance(error, error_type))
    return next(matches, (_Code.INTERNAL, "INTERNAL"))


async def abort_call(context: "grpc.aio.ServicerContext[Any, Any]", error: Exception) -> NoReturn:
    """End the call with the status for `error`."""
    from grpc_status import rpc_status  # deferred, because a successful command never needs it

    code, reason = map_error_to_status(error)
    if code == _Code.INTERNAL:
        text = log_internal_error("a call failed", error)
    else:
        text = _truncate_text(str(error) or reason)
    info = error_details_pb2.ErrorInfo(reason=reason, domain="genlore")
    details: list[Message] = [info]
    trailers = [("genlore-reason", reason)]
    if isinstance(error, InfeasibleError):
        info.metadata["run"] = str(error.run_id)
        trailers.append(("genlore-run", str(error.run_id)))
    if isinstance(error, QueueFullError):
        details.append(error_details_pb2.RetryInfo(retry_delay={"seconds": _RETRY_DELAY_SECONDS}))
    if isinstance(error, QuotaExceededError):
        info.metadata.update(quota=error.quota_name, limit=str(error.limit))
        violation = {"subject": f"token:{error.caller}"[:_MAX_LOCATION_LENGTH], "description": text}
        details.append(error_details_pb2.QuotaFailure(violations=[violation]))
    if isinstance(error, InputError):
        diagnostics = _truncate_diagnostics(error.diagnostics)
        info.metadata["mistakes"] = str(len(error.diagnostics))
        details.append(
            error_details_pb2.BadRequest(field_violations=map(_build_field_violation, diagnostics))
        )
        if omitted_count := len(error.diagnostics) - len(diagnostics):
            text = "\n".join([*map(str, diagnostics), f"and {omitted_count} more, which CheckSpec lists"])
            text = _truncate_text(text, _MAX_TEXT_BYTES + _MAX_SUFFIX_BYTES)
    status = rpc_status.to_status(
        status_pb2.Status(code=code.value[0], message=text, details=map(_pack_detail, details))
    )
    await context.abort(status.code, status.details, (*trailers, *status.trailing_metadata))


def _build_field_violation(diagnostic: Diagnostic) -> Any:
    return error_details_pb2.BadRequest.FieldViolation(
        field=str(diagnostic.location)[-_MAX_LOCATION_LENGTH:], description=_truncate_text(diagnostic.message)
    )


def _truncate_diagnostics(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Return the leading diagnostics that fit in `_MAX_TEXT_BYTES`, and at least one."""
    size = 0
    for count, diagnostic in enumerate(diagnostics):
        size += len(str(diagnostic).encode(errors="replace")) + 1
        if size > _MAX_TEXT_BYTES:
            return diagnostics[: max(count, 1)]
    return diagnostics


def _truncate_text(text: str, max_bytes: int = _MAX_TEXT_BYTES) -> str:
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def _pack_detail(detail: Message) -> AnyMessage:
    packed = AnyMessage()
    packed.Pack(detail)
    return packed
