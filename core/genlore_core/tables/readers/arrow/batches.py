"""Read the record batches of an untrusted Parquet or Arrow file, within the limits on a table's size."""

import json
import signal
import struct
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation
from genlore_core.memory import add_memory, release_after
from genlore_core.subprocesses import start_subprocess
from genlore_core.tables.inference.raw_columns import validate_table_size
from genlore_core.tables.readers.arrow import process as unpacker
from genlore_core.tables.readers.arrow.formats import FORMAT_NAMES, STREAM_SIGNATURE
from genlore_core.tables.readers.compression import get_cpu_limit, get_unpacked_limit
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table_sizes import SUBPROCESS_BYTES, reserve_decoding

_END_OF_STREAM = STREAM_SIGNATURE + bytes(4)
_BYTES_PER_UNPACKED_BYTE = 2
_MIN_CELL_BYTES = 4
"""The size that a cell counts for at least, because a null or a boolean becomes a 32-bit code."""
_DECODER_MEMORY_FACTOR = 2
"""The subprocess's memory as a multiple of the unpacked size limit. A buffer grows by doubling."""
_DECODING_ERRORS = (pa.ArrowException, OSError, ValueError, struct.error)


def read_arrow_table(source: FileSource, file_format: str) -> pa.Table:
    """Return the file's validated content. `file_format` is `parquet` or `arrow`."""
    try:
        if source.data.startswith(STREAM_SIGNATURE) and not _is_compressed_stream(source.data):
            return _read_stream(pa.BufferReader(source.data), source)
        return _unpack_in_subprocess(source, file_format)
    except MemoryError:  # pyarrow's is also an ArrowException
        raise
    except _DECODING_ERRORS:
        raise InputError(
            f"this {FORMAT_NAMES[file_format]} file is damaged or truncated; write it again",
            SourceLocation(source.name),
        ) from None


def _is_compressed_stream(data: bytes) -> bool:
    """Whether any message may be compressed. Raise ValueError unless `data` is one complete stream."""
    file = pa.BufferReader(data)
    is_compressed, offset = False, 0
    for message in pa.ipc.MessageReader.open_stream(file):
        is_compressed = is_compressed or _is_compressed_message(message)
        offset = file.tell()
    if data[offset : offset + len(_END_OF_STREAM) + 1] != _END_OF_STREAM:
        raise ValueError("the last message is not followed by the end-of-stream marker alone")
    return is_compressed


def _is_compressed_message(message: pa.Message) -> bool:
    """Look up `Message.header[.data].compression` in the FlatBuffers metadata. pyarrow hides it."""
    if message.metadata_version != pa.ipc.MetadataVersion.V5:
        return True  # older versions declare compression elsewhere
    if message.type == "schema":
        return False
    metadata = message.metadata
    table = struct.unpack_from("<I", metadata)[0]
    for field_index in (2, 1, 3) if message.type == "dictionary" else (2, 3):
        vtable = table - struct.unpack_from("<i", metadata, table)[0]
        slot = 4 + 2 * field_index
        if slot >= struct.unpack_from("<H", metadata, vtable)[0]:
            return False
        if not (field_offset := struct.unpack_from("<H", metadata, vtable + slot)[0]):
            return False
        table += field_offset + struct.unpack_from("<I", metadata, table + field_offset)[0]
    return True


def _unpack_in_subprocess(source: FileSource, file_format: str) -> pa.Table:
    request = {
        "format": file_format,
        "file_bytes": len(source.data),
        "bytes": _DECODER_MEMORY_FACTOR * _get_max_bytes(source),
        "seconds": get_cpu_limit(source),
    }
    table = None
    add_memory(SUBPROCESS_BYTES + 2 * len(source.data), "unpacking the file")
    with release_after("unpacking the file"), start_subprocess(unpacker.__name__) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.writelines([json.dumps(request).encode(), b"\n", source.data])
            row_count, column_count = json.loads(process.stdout.readline() or "[0, 0]")
            validate_table_size(row_count, column_count, source.name)
            _validate_unpacked_size(row_count * column_count * _MIN_CELL_BYTES, source)
            with suppress(pa.ArrowException, OSError):  # the exit code gives the cause
                table = _read_stream(process.stdout, source)
            process.stdout.close()
            exit_code = process.wait()
        finally:
            process.kill()
    if exit_code == unpacker.EXIT_TOO_LARGE or (exit_code < 0 and exit_code != -signal.SIGSEGV):
        raise _create_size_error(source)
    if exit_code == unpacker.EXIT_ENCRYPTED:
        raise InputError(
            "this Parquet file is encrypted; write it without encryption", SourceLocation(source.name)
        )
    if exit_code or table is None or (row_count and table.num_rows != row_count):
        raise ValueError(f"unpacking ended with exit code {exit_code}, or with other than {row_count} rows")
    return table


def _read_stream(file: object, source: FileSource) -> pa.Table:
    """Read an uncompressed stream. Each batch is measured before its content is examined."""
    stream = pa.ipc.open_stream(file)
    batches, row_count, byte_count = [], 0, 0
    validate_table_size(0, len(stream.schema), source.name)
    _list_field_names(stream.schema)
    for batch in stream:
        batch.validate()
        row_count += batch.num_rows
        validate_table_size(row_count, batch.num_columns, source.name)
        byte_count += sum(map(_measure_array, batch.columns))
        _validate_unpacked_size(byte_count, source)
        reserve_decoding(_BYTES_PER_UNPACKED_BYTE * byte_count)
        batch.validate(full=True)
        batches.append(batch)
    return pa.Table.from_batches(batches, stream.schema)


def _list_field_names(fields: Iterable[pa.Field]) -> list[str]:
    """Raise UnicodeDecodeError for a name that is not UTF-8, which `validate` does not check."""
    names = []
    for field in fields:
        names += [field.name, *_list_field_names(map(field.type.field, range(field.type.num_fields)))]
    return names


def _measure_array(array: pa.Array) -> int:
    """Return the size in bytes, with buffers that several cells share counted for each of them."""
    size: int = _MIN_CELL_BYTES * len(array)
    if isinstance(array, pa.ExtensionArray):
        return _measure_array(array.storage)
    if isinstance(array, pa.StructArray):
        return sum(_measure_array(array.field(index)) for index in range(array.type.num_fields))
    if isinstance(array, pa.DictionaryArray):
        return size + _measure_array(array.dictionary)
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return size + _measure_array(array.values)
    if isinstance(array, pa.StringViewArray | pa.BinaryViewArray) and len(array):
        views = np.frombuffer(array.buffers()[1], np.uint32, 4 * len(array), 16 * array.offset)
        return size + int(views[::4].sum(dtype=np.int64))  # a view starts with its length
    return max(size, int(array.get_total_buffer_size()))


def _get_max_bytes(source: FileSource) -> int:
    return min(get_unpacked_limit(source), limits.MAX_UNPACKED_BYTES)


def _validate_unpacked_size(byte_count: int, source: FileSource) -> None:
    if byte_count > _get_max_bytes(source):
        raise _create_size_error(source)


def _create_size_error(source: FileSource) -> InputError:
    return InputError(
        f"this table exceeds the unpacked size limit of {_get_max_bytes(source):,} bytes for a file of its "
        "size; send a subset",
        SourceLocation(source.name),
    )
