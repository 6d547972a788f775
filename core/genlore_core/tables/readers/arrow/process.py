"""The subprocess that unpacks a Parquet or Arrow file to an uncompressed Arrow stream.

A few kB can make a decoder allocate many GB whatever the metadata says, so it runs under resource limits.

Standard input has a line of JSON with the request, followed by the file's bytes. Standard output has a line
of JSON with the dimensions that the metadata declares, followed by the stream.
"""

import base64
import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

import psutil
import pyarrow as pa

from genlore_core.subprocesses import set_resource_limits
from genlore_core.tables.readers.arrow.formats import STREAM_SIGNATURE

EXIT_TOO_LARGE = 3
EXIT_ENCRYPTED = 4

_BATCH_ROWS = 65_536


class _Contents(NamedTuple):
    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    row_count: int = 0
    """The number of rows that the metadata declares, or 0 if the format has none."""


def main() -> None:
    import pyarrow.parquet  # noqa: F401 - loaded before the address space is measured

    pa.set_memory_pool(pa.system_memory_pool())  # the other allocators reserve address space in advance
    request = json.loads(sys.stdin.buffer.readline())
    data = sys.stdin.buffer.read(request["file_bytes"])
    set_resource_limits(psutil.Process().memory_info().vms + request["bytes"], request["seconds"])
    contents = _open_parquet(data) if request["format"] == "parquet" else _open_ipc(data)
    output = sys.stdout.buffer
    output.write(f"{json.dumps([contents.row_count, len(contents.schema)])}\n".encode())
    output.flush()
    with pa.ipc.new_stream(output, contents.schema) as writer:
        for batch in contents.batches:
            writer.write_batch(batch)


def _open_ipc(data: bytes) -> _Contents:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if data.startswith(STREAM_SIGNATURE):
        stream = pa.ipc.open_stream(data, options=options)
        return _Contents(stream.schema, iter(stream))
    if data.startswith(b"FEA1"):
        from pyarrow import feather

        table = feather.read_table(pa.BufferReader(data), use_threads=False)
        return _Contents(table.schema, iter(table.to_batches()))
    file = pa.ipc.open_file(data, options=options)
    return _Contents(file.schema, map(file.get_batch, range(file.num_record_batches)))


def _open_parquet(data: bytes) -> _Contents:
    file = pa.parquet.ParquetFile(
        pa.BufferReader(data),
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",
    )
    schema = _restore_dictionary_types(file.schema_arrow, (file.metadata.metadata or {}).get(b"ARROW:schema"))

    def iterate_batches() -> Iterator[pa.RecordBatch]:
        # A batch cannot span row groups if it has dictionaries inside lists.
        for index in range(file.num_row_groups):
            for batch in file.iter_batches(_BATCH_ROWS, [index], use_threads=False):
                columns = [
                    column if column.type == field.type else column.dictionary_encode()
                    for column, field in zip(batch.columns, schema, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(columns, schema=schema)

    return _Contents(schema, iterate_batches(), file.metadata.num_rows)


def _restore_dictionary_types(schema: pa.Schema, original_schema: bytes | None) -> pa.Schema:
    """Mark the columns that were written as dictionaries. pyarrow itself restores only those of text."""
    originals = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(original_schema))) if original_schema else ()
    for index, (field, original) in enumerate(zip(schema, originals, strict=False)):
        if pa.types.is_dictionary(original.type) and pa.types.is_primitive(field.type):
            schema = schema.set(index, field.with_type(pa.dictionary(pa.int32(), field.type)))
    return schema


if __name__ == "__main__":
    try:
        main()
    except MemoryError:
        sys.exit(EXIT_TOO_LARGE)
    except (OSError, pa.ArrowException) as error:
        message = str(error).lower()
        sys.exit(EXIT_ENCRYPTED if "crypt" in message else EXIT_TOO_LARGE if "alloc" in message else 1)
