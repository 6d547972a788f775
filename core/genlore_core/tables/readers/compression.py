"""Decompression of gzip files, and the resource limits for unpacking any file."""

import gzip
import io
import zlib

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation
from genlore_core.memory import add_memory
from genlore_core.tables.sources import FileSource

GZIP_SIGNATURE = b"\x1f\x8b"
_BASE_UNPACKED_BYTES = 256 << 20
"""The unpacked size that is allowed for a file of any size."""
_MAX_COMPRESSION_RATIO = 100
"""The additional unpacked bytes that are allowed per byte of the file."""
_BLOCK_BYTES = 1 << 22
_BASE_CPU_SECONDS = 10
"""The CPU time that a subprocess may take to unpack a file of any size."""
_BYTES_PER_CPU_SECOND = 200_000
"""The file size that adds one second to that limit."""


def get_cpu_limit(source: FileSource) -> int:
    """Return the maximum CPU seconds of a subprocess that unpacks `source`."""
    return _BASE_CPU_SECONDS + len(source.data) // _BYTES_PER_CPU_SECOND


def get_unpacked_limit(source: FileSource) -> int:
    """Return the maximum unpacked size in bytes: several times what a real file of this size needs."""
    return _BASE_UNPACKED_BYTES + _MAX_COMPRESSION_RATIO * len(source.data)


def decompress_gzip(source: FileSource) -> FileSource:
    """Return the decompressed file under the same name. Decompression stops at the size limit."""
    max_bytes = min(get_unpacked_limit(source), limits.MAX_UPLOAD_BYTES)
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(source.data)) as file:
            while unpacked.tell() <= max_bytes and (block := file.read(_BLOCK_BYTES)):
                add_memory(len(block), "the unpacked file")
                unpacked.write(block)
    except (OSError, EOFError, zlib.error):
        raise InputError(
            "this gzip file is damaged or truncated; compress it again", SourceLocation(source.name)
        ) from None
    if unpacked.tell() > max_bytes:
        raise InputError(
            f"this gzip file exceeds the unpacked size limit of {max_bytes:,} bytes for a file of its size; "
            "send it uncompressed, or send a subset",
            SourceLocation(source.name),
        )
    return FileSource(source.name, unpacked.getvalue())
