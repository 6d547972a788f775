"""The gRPC channel and stubs, and the conversion of statuses to exceptions."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import grpc

from genlore import _fork_safety
from genlore._cancellation import current_scope, raise_if_cancelled, track_operation
from genlore._client_handle import ClientHandle
from genlore._retries import RetryPolicy, get_trailers
from genlore._trace_context import build_trace_metadata
from genlore.errors import ConstraintsNotMet, DataLossError, GenloreError, InvalidInput, NotFound
from genlore.run import Run, RunOrId, collect_input_frames, get_run_id
from genlore_api.addresses import is_local_address
from genlore_api.v1.knowledge_base_pb2_grpc import KnowledgeBaseStub
from genlore_api.v1.runs_pb2 import GetRunRequest
from genlore_api.v1.solver_pb2_grpc import SolverStub

_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_send_message_length", -1),
    ("grpc.enable_http_proxy", 0),  # http_proxy would capture even 127.0.0.1
    ("grpc.use_local_subchannel_pool", 1),  # otherwise a new client inherits another's reconnect backoff
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.keepalive_time_ms", 60_000),
]
_ERROR_TYPES = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidInput,
    grpc.StatusCode.NOT_FOUND: NotFound,
    grpc.StatusCode.DATA_LOSS: DataLossError,
}


class Connection:
    kb_path: Path | None = None
    """The knowledge base of an embedded server."""

    def __init__(
        self,
        address: str,
        *,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        tls: bool | None = None,
        retry_seconds: float = 15,
        open_named_files: bool = True,
    ) -> None:
        """`token` and `ca` (a PEM file of authorities to trust) default to $GENLORE_TOKEN and $GENLORE_CA.

        TLS is used when there is a `ca`, and always beyond loopback. A full queue or a lost connection
        is retried for `retry_seconds`, where a retry cannot repeat an effect.

        With `open_named_files=False`, no file that a spec or a stored run names is opened: tables come
        from `data=`, or from the run's stored copies. Use it for specs that somebody else wrote.
        """
        self.address = address
        self.retry_seconds = retry_seconds
        self.open_named_files = open_named_files
        token = (os.environ.get("GENLORE_TOKEN", "") if token is None else token).strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InvalidInput("token must be printable ASCII with no spaces")
        self._options = {"token": token, "ca": ca, "tls": tls, "retry_seconds": retry_seconds}
        self._is_closed = False
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        """What a call on a raw stub needs as `metadata=`."""
        _fork_safety.check_grpc_usable()
        self._process_id = os.getpid()
        ca = ca or os.environ.get("GENLORE_CA")
        if not is_local_address(address) or (bool(ca) if tls is None else tls):
            credentials = grpc.ssl_channel_credentials(Path(ca).read_bytes() if ca else None)
            self._channel = grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        self._solver = SolverStub(self._channel)
        self._knowledge_base = KnowledgeBaseStub(self._channel)
        self._retry_policy = RetryPolicy()

    @property
    def solver(self) -> SolverStub:
        """The raw stub of the Solver service."""
        _fork_safety.check_same_process(self._process_id)
        return self._solver

    @property
    def knowledge_base(self) -> KnowledgeBaseStub:
        """The raw stub of the KnowledgeBase service."""
        _fork_safety.check_same_process(self._process_id)
        return self._knowledge_base

    def close(self) -> None:
        """In a forked child this does nothing, since the connection is the parent's."""
        if self._process_id == os.getpid():
            self._is_closed = True
            self._channel.close()

    def get_run(self, run: RunOrId, *, full: bool = False) -> Run:
        """Return a stored run. `full` adds its spec and its convergence curve."""
        request = GetRunRequest(run=get_run_id(run), full=full)
        return self._call_for_run(self.knowledge_base.GetRun, request, collect_input_frames(None, run))

    def _get_handle(self) -> ClientHandle:
        return ClientHandle(self, self.kb_path)

    def _call_for_run(
        self,
        method: Callable[..., Any],
        request: Any,
        input_frames: Mapping[str, Any],
        timeout: float | None = None,
    ) -> Run:
        """Call an RPC that returns a run. `input_frames` is from `collect_input_frames`."""
        try:
            return Run(self._call_unary(method, request, timeout), self._get_handle(), input_frames)
        except ConstraintsNotMet as error:
            error.run._input_frames = input_frames
            raise

    def _call_unary(self, method: Any, request: Any, timeout: float | None = None) -> Any:
        """Call an RPC. For an upload, `request` is a function that generates the messages."""
        _fork_safety.check_same_process(self._process_id)
        deadline = math.inf if timeout is None else time.monotonic() + timeout

        def send_request() -> Any:
            remaining_seconds = None if timeout is None else deadline - time.monotonic()
            raise_if_cancelled()
            payload = request() if callable(request) else request
            metadata = self.metadata + build_trace_metadata()
            with _fork_safety.track_call():
                if current_scope.get() is None:
                    return method(payload, timeout=remaining_seconds, metadata=metadata)
                call = method.future(payload, timeout=remaining_seconds, metadata=metadata)
                track_operation(call)
                return call.result()

        try:
            return self._retry_policy.call_with_retries(send_request, request, self.retry_seconds, deadline)
        except grpc.RpcError as error:
            raise self._convert_error(error) from None

    def _call_streaming(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        """Yield the responses of a streaming RPC. A retried stream restarts from its first response."""
        _fork_safety.check_same_process(self._process_id)
        stream: Any = None

        def open_stream() -> list[Any]:
            nonlocal stream
            raise_if_cancelled()
            stream = method(request, metadata=self.metadata + build_trace_metadata())
            track_operation(stream)
            return list(islice(stream, 1))

        with _fork_safety.track_call():
            while True:
                first_response = None
                try:
                    first_response = self._retry_policy.call_with_retries(
                        open_stream, request, self.retry_seconds
                    )
                    for response in chain(first_response, stream):
                        yield response
                        _fork_safety.check_same_process(self._process_id)
                    return
                except grpc.RpcError as error:
                    if not (
                        first_response
                        and self._retry_policy.can_resume_stream(error, request, self.retry_seconds)
                    ):
                        raise self._convert_error(error) from None
                finally:
                    if stream is not None and self._process_id == os.getpid():
                        stream.cancel()

    def _iterate_pages(self, method: Callable[..., Any], request: Any, field: str) -> Iterator[Any]:
        """Yield every entry of a list, fetching pages on demand."""
        while True:
            page = self._call_unary(method, request)
            yield from getattr(page, field)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _convert_error(self, error: grpc.RpcError) -> GenloreError:
        trailers, code, message = get_trailers(error), error.code(), error.details() or ""
        if "genlore-run" in trailers:
            return ConstraintsNotMet(self.get_run(trailers["genlore-run"]))
        if code == grpc.StatusCode.UNAVAILABLE and "genlore-reason" not in trailers:
            hint = "is `genlore serve` running there, and do both sides agree on TLS?"
            message = f"no answer from {self.address}; {hint} ({message})"
        return _ERROR_TYPES.get(code, GenloreError)(message, code)
