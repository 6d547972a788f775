"""The least that a gRPC call can cost: an echo, and one durable SQLite row. Prints its address."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

db = sqlite3.connect(sys.argv[1], check_same_thread=False)
db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (data BLOB)")


def echo(data, context):
    return data


def write(data, context):
    with db:
        return str(db.execute("INSERT INTO rows VALUES (?)", [data]).lastrowid).encode()


methods = {handler.__name__: grpc.unary_unary_rpc_method_handler(handler) for handler in (echo, write)}
server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("floor", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(json.dumps(f"127.0.0.1:{port}"), flush=True)
server.wait_for_termination()
