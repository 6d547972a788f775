"""A file that a call writes in full before it sends any of it, so that a slow reader holds no transaction."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from genlore_api.v1.inputs_pb2 import File
from genlore_core.errors import InputError
from genlore_core.memory import require_memory
from genlore_server.encodings.result_table import ResultTable
from genlore_server.encodings.tabular import write_table
from genlore_server.transport.request_context import RequestContext

_MAX_MEMORY_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 20
_MESSAGE_COPIES = 3
"""The data, its message and the serialized message."""
_MAX_MESSAGE_BYTES = 2_000_000_000  # a protobuf message cannot exceed 2 GiB


class OutputFile:
    """A large one is in an unlinked file beside the knowledge base. It is closed when the call ends."""

    def __init__(self, call: RequestContext) -> None:
        self._call = call
        self._file: IO[bytes] = SpooledTemporaryFile(_MAX_MEMORY_BYTES, dir=str(call.kb.path.parent))  # noqa: SIM115
        self._name = ""
        self._notes: Sequence[str] = ()
        call.add_done_callback(self._file.close)  # this also stops a writer whose caller has disconnected

    def write_bytes(self, name: str, data: bytes) -> None:
        self._start_file(name)
        self._file.write(data)

    def write_table(self, stem: str, format: str, table: ResultTable) -> None:
        self._start_file(f"{stem}.{format}", table.notes)
        batches = takewhile(lambda _: not self._file.closed, table.batches)
        write_table(format, replace(table, batches=batches), self._file, self._create_scratch_path)

    async def read_message(self, streaming_method: str) -> File:
        """Return the file as one message. If it is too large, recommend `streaming_method`."""
        if (size := self._file.tell()) > _MAX_MESSAGE_BYTES:
            raise InputError(f"the file has {size:,} bytes, over the limit of 2 GB; call {streaming_method}")
        return await self._call.run_in_thread(self._read_part, 0, size)

    async def iterate_parts(self) -> AsyncIterator[File]:
        for offset in range(0, self._file.tell() or 1, _CHUNK_BYTES):
            yield await self._call.run_in_thread(self._read_part, offset, _CHUNK_BYTES)

    def _create_scratch_path(self) -> Path:
        return self._call.state.queue.registry.owner_lock.create_scratch_path()

    def _start_file(self, name: str, notes: Sequence[str] = ()) -> None:
        """Discard any earlier attempt, since a function that ran out of memory is called again."""
        self._name, self._notes = name, notes
        self._file.truncate(self._file.seek(0))

    def _read_part(self, offset: int, size: int) -> File:
        if size > _CHUNK_BYTES:
            require_memory(_MESSAGE_COPIES * size, "the file")
        self._file.seek(offset)
        data = self._file.read(size)
        return File(name=self._name, data=data, offset=offset, notes=() if offset else self._notes)
