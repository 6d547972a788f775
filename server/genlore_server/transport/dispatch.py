"""Dispatches each call to its handler in `rpc/`, with authentication, error mapping and telemetry."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, nullcontext
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from genlore_api.v1 import knowledge_base_pb2, solver_pb2
from genlore_core.errors import InputError
from genlore_kb.errors import CorruptDatabaseError
from genlore_server.audit.recorder import get_local_caller
from genlore_server.errors import UnauthenticatedError
from genlore_server.rpc import (
    admin,
    clusters,
    curation,
    datasets,
    diff,
    edits,
    experiments,
    groupings,
    operations,
    preview,
    provenance,
    repair,
    rules,
    runs,
    scaffold,
    solver,
    verification,
)
from genlore_server.runs.watch import update_run_states
from genlore_server.state import ServerState
from genlore_server.transport.auth import EVERY_COLLECTION
from genlore_server.transport.request_context import HANDLERS, RequestContext
from genlore_server.transport.statuses import abort_call, map_error_to_status

SERVICES = (
    solver_pb2.DESCRIPTOR.services_by_name["Solver"],
    knowledge_base_pb2.DESCRIPTOR.services_by_name["KnowledgeBase"],
)
RPC_MODULES = (
    admin,
    clusters,
    curation,
    datasets,
    diff,
    edits,
    experiments,
    groupings,
    operations,
    preview,
    provenance,
    repair,
    rules,
    runs,
    scaffold,
    solver,
    verification,
)
"""Importing these modules registers their handlers in `HANDLERS`."""


class Router(grpc.GenericRpcHandler):
    """Selects a call's handler. A call without a valid token is rejected before its body is read."""

    def __init__(self, state: ServerState) -> None:
        self._state = state
        self._methods = {
            f"/{service.full_name}/{method.name}": _MethodAdapter(state, method, HANDLERS[method.name])
            for service in SERVICES
            for method in service.methods
        }

    def service(self, details: Any) -> Any:
        if (method := self._methods.get(details.method)) is None:
            return None
        try:
            self._state.authenticate(_get_authorization(details.invocation_metadata))
        except UnauthenticatedError:
            return method.rejecting_handler
        return method.grpc_handler


class _MethodAdapter:
    """Adapts a handler function to gRPC's interface for one method."""

    def __init__(self, state: ServerState, descriptor: Any, handler: Callable[..., Any]) -> None:
        self.state = state
        self.descriptor = descriptor
        self.name = descriptor.name
        self.handler = handler
        self.request_type = GetMessageClass(descriptor.input_type)
        self.is_async = inspect.iscoroutinefunction(handler) or inspect.isasyncgenfunction(handler)
        # gRPC invokes a client-streaming handler without first reading a message. Every method is registered
        # as one, so that the server decides whether and when to read it.
        self.rejecting_handler: Any = grpc.stream_unary_rpc_method_handler(self._reject_call)
        self.grpc_handler: Any
        if descriptor.server_streaming:
            self.grpc_handler = grpc.stream_stream_rpc_method_handler(self._handle_server_stream)
        elif descriptor.client_streaming:
            self.grpc_handler = grpc.stream_unary_rpc_method_handler(self._handle_client_stream)
        else:
            self.grpc_handler = grpc.stream_unary_rpc_method_handler(self._handle_unary)

    async def _handle_unary(self, parts: object, context: Any) -> Any:
        async with self._open_call(context) as call:
            request = self._parse_request(call, await self._read_message(call, context))
            if self.is_async:
                return (await self.handler(call, request)).SerializeToString()
            return await call.run_in_thread(lambda: self.handler(call, request).SerializeToString())

    async def _handle_server_stream(self, parts: object, context: Any) -> None:
        async with (
            self._open_call(context) as call,
            aclosing(
                self.handler(call, self._parse_request(call, await self._read_message(call, context)))
            ) as responses,
        ):
            async for response in responses:
                await _write_response(context, response.SerializeToString())

    async def _handle_client_stream(self, parts: object, context: Any) -> Any:
        async with self._open_call(context) as call:
            return (await self.handler(call, self._iterate_requests(call, context))).SerializeToString()

    async def _iterate_requests(self, call: RequestContext, context: Any) -> AsyncIterator[Any]:
        while (data := await self._read_message(call, context)) is not None:
            yield self._parse_request(call, data)

    async def _read_message(self, call: RequestContext, context: Any) -> bytes | None:
        """Return the call's next message, or None after its last."""
        data = await self.state.memory.read_message(
            (call.caller, self.descriptor.client_streaming), context.read
        )
        if not isinstance(data, bytes):
            return None
        call.request_bytes += len(data)
        call.memory.reserve_message(data)
        return data

    async def _reject_call(self, parts: object, context: Any) -> None:
        # `_open_call` raises the authentication error, unless the token has become valid in the meantime.
        async with self._open_call(context):
            raise UnauthenticatedError("this server's tokens have just changed; try again")

    def _parse_request(self, call: RequestContext, data: bytes | None) -> Any:
        if data is None:
            raise InputError(
                f"the request is not a valid {self.request_type.DESCRIPTOR.name}: it has no message"
            )
        try:
            request = self.request_type.FromString(data)
        except DecodeError:
            raise InputError(f"the request is not a valid {self.request_type.DESCRIPTOR.name}") from None
        call.audit.inspect_request(request)
        return request

    @asynccontextmanager
    async def _open_call(self, context: Any) -> AsyncIterator[RequestContext]:
        """Authenticate the call and yield its context. Then map any error to a status, and record it."""
        start_time = time.perf_counter()
        caller, code = "", "CANCELLED"
        can_see_backups = False
        audit = self.state.audit.start_call(self.name)
        end_span = self.state.telemetry.tracer.start_call(self.descriptor, context.invocation_metadata())
        try:
            authorization = _get_authorization(context.invocation_metadata())
            permissions = self.state.authenticate(authorization)
            caller, can_see_backups = permissions.caller, permissions.can_access(EVERY_COLLECTION)
            call = RequestContext(self.state, permissions, context.time_remaining(), self.is_async, self.name)
            call.audit, audit.caller = audit, get_local_caller() if self.state.settings.embedded else caller
            context.add_done_callback(lambda _: call.finish())
            # A standalone server resumes orphaned runs instead. Verification must not write.
            if self.state.settings.embedded and self.name != "VerifyDatabase":
                await update_run_states(call)
            tokens = self.state.tokens if self.is_async else None
            async with tokens.enforce_validity(authorization) if tokens else nullcontext():
                yield call
            await self.state.audit.commit_change(audit)
            code = "OK"
        except Exception as raised:
            error = await self._diagnose_error(raised, can_see_backups)
            code = map_error_to_status(error)[0].name
            self.state.audit.finish_call(audit, code)  # before the status, so the caller's next call is later
            await abort_call(context, error)
        finally:
            end_span(code)
            self.state.audit.finish_call(audit, code)
            self.state.telemetry.record_call(self.name, caller, code, time.perf_counter() - start_time)

    async def _diagnose_error(self, error: Exception, can_see_backups: bool) -> Exception:
        """Return the error to report. An unexpected one may be caused by a corrupt database."""
        if map_error_to_status(error)[0] == grpc.StatusCode.INTERNAL:
            error = await asyncio.to_thread(self.state.kb.diagnose_error, error)
        if isinstance(error, CorruptDatabaseError) and not can_see_backups:
            return error.hide_backups()
        return error


def _get_authorization(metadata: Any) -> str:
    return next((value for key, value in metadata or () if key == "authorization"), "")


async def _write_response(context: Any, data: bytes) -> None:
    try:
        await context.write(data)
    except grpc.aio.BaseError:
        raise asyncio.CancelledError from None  # the caller has disconnected
