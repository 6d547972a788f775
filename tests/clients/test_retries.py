"""Which failures the client retries, against a server that fails on purpose."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from genlore import Client, GenloreError
from genlore_api.v1.runs_pb2 import Run


@contextmanager
def connect_to_handler(handle_call):
    class Router(grpc.GenericRpcHandler):
        def service(self, details):
            return grpc.unary_unary_rpc_method_handler(lambda request, context: handle_call(context))

    server = grpc.server(ThreadPoolExecutor(2), [Router()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with Client(f"127.0.0.1:{port}") as client:
            yield client
    finally:
        server.stop(0)


def test_call_that_the_server_cancels_is_retried_if_idempotent():
    contexts = []

    def cancel_odd_calls(context):
        contexts.append(context)
        if len(contexts) % 2:
            context.cancel()
        return Run(id="7").SerializeToString()

    with connect_to_handler(cancel_odd_calls) as client:
        assert client.get_run(7).id == "7"
        with pytest.raises(GenloreError) as raised:
            client.delete_run(7)
    assert (raised.value.code, len(contexts)) == (grpc.StatusCode.CANCELLED, 3)


def test_call_that_closing_the_client_cancels_is_not_retried():
    has_started, may_return = threading.Event(), threading.Event()

    def block_call(context):
        has_started.set()
        may_return.wait()
        return b""

    with connect_to_handler(block_call) as client, ThreadPoolExecutor(1) as pool:
        pending = pool.submit(client.get_run, 7)
        has_started.wait()
        client.close()
        error = pending.exception()
        may_return.set()
    assert isinstance(error, GenloreError)
