"""Resolves what a caller passes as a table, and splits it into the chunks of a message or an upload.

pyarrow is imported only for a table that is not sent as a file, to keep commands fast.
"""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from genlore._memory_file import MemoryFile
from genlore._output_files import is_database
from genlore._table_limits import validate_table_size
from genlore.errors import InvalidInput
from genlore_api.v1.inputs_pb2 import Dataset, File

TableLike = Any
"""A path, a pandas, polars or Arrow frame, a 2-D array, a dict of arrays, a list of dicts, a list of
baskets, a `MemoryFile`, or an uploaded `Dataset`."""

_SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_SQLITE_HEADER = b"SQLite format 3\0"
_ID_KEYS = {"id", "per", "latest", "join"}
"""The table options that may refer to the index as `id`."""
_FRAME_FILE_NAME = ""
_CHUNK_BYTES = 1 << 20
_BATCH_BYTES = 32 << 20


class TableOptions(NamedTuple):
    """What a spec says about a table."""

    name: str = ""
    keys: Mapping[str, Any] = {}
    is_items: bool = True
    """Whether it is the spec's first table."""
    is_id_optional: bool = False
    """Whether row numbers may replace an unnamed index that has repeated or missing labels."""

    def get_text(self, key: str) -> str | None:
        value = self.keys.get(key)
        return value if isinstance(value, str) and value not in ("", "null", "~") else None


class FileContent:
    """A file that is sent as it is."""

    def __init__(self, file: Path | MemoryFile) -> None:
        self.name = file.name
        # A pipe has no size and cannot be read again for a retry. This also reports an unreadable file.
        is_rereadable = isinstance(file, Path) and file.is_file() and os.access(file, os.R_OK)
        self._source = file if isinstance(file, Path) and is_rereadable else read_file(file)
        self.byte_count = self._source.stat().st_size if isinstance(self._source, Path) else len(self._source)

    def iterate_chunks(self) -> Iterator[bytes]:
        with self._source.open("rb") if isinstance(self._source, Path) else io.BytesIO(self._source) as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk


class ArrowContent:
    """An Arrow table that is sent as an IPC stream, of which only one batch exists at a time."""

    def __init__(self, name: str, table: Any) -> None:
        self.name = name
        self.byte_count: int = table.nbytes
        validate_table_size(table.num_rows, table.num_columns, self.byte_count)
        self._table = table

    def iterate_chunks(self) -> Iterator[bytes]:
        import pyarrow as pa

        row_count = self._table.num_rows
        batch_size = max(1, row_count * _BATCH_BYTES // max(self.byte_count, 1))
        buffer = io.BytesIO()
        with pa.ipc.new_stream(buffer, self._table.schema) as writer:
            for start in range(0, row_count, batch_size):
                writer.write_table(self._table.slice(start, batch_size).combine_chunks())
                yield from _drain_buffer(buffer)
        yield from _drain_buffer(buffer)


Content = FileContent | ArrowContent


def _drain_buffer(buffer: io.BytesIO) -> Iterator[bytes]:
    buffer.seek(0)
    while chunk := buffer.read(_CHUNK_BYTES):
        yield chunk
    buffer.seek(0)
    buffer.truncate()


def read_file(path: Path | MemoryFile) -> bytes:
    if isinstance(path, MemoryFile):
        return path.data
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise InvalidInput(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def read_sqlite(path: str | os.PathLike[str], table: str | None = None, *, query: str | None = None) -> Any:
    """Return a table or a query's rows from an SQLite file, as an Arrow table that every method takes."""
    from genlore._sqlite import read_table

    return read_table(Path(path), table, query)


def is_in_memory(table: TableLike) -> bool:
    """Whether `table` is a frame, an array or a list, as opposed to a file or a dataset."""
    return not isinstance(table, str | os.PathLike | MemoryFile | Dataset)


def load_content(table: TableLike, get_options: Callable[[], TableOptions] = TableOptions) -> Content:
    """Return what to send for `table`. `get_options` is not called for an ordinary file."""
    if is_in_memory(table):
        from genlore._frames import convert_frame, drop_invalid_index, load_frame

        frame, options = load_frame(table), get_options()
        if options.is_id_optional and not options.keys.keys() & _ID_KEYS:
            frame = drop_invalid_index(frame)
        as_baskets = options.get_text("format") == "baskets" and not options.get_text("per")
        return ArrowContent(
            _FRAME_FILE_NAME, convert_frame(frame, as_baskets=as_baskets, is_items=options.is_items)
        )
    if isinstance(table, Dataset):
        raise InvalidInput(f"the dataset {table.id} is already uploaded; pass its file or frame")
    path = table if isinstance(table, MemoryFile) else Path(table)
    if _has_sqlite_header(path) or (
        Path(path.name).suffix.lower() in _SQLITE_SUFFIXES
        and get_options().get_text("format") in (None, "sqlite")
    ):
        from genlore._sqlite import read_table

        options = get_options()
        rows = read_table(path, options.get_text("table"), options.get_text("query"), options.name)
        return ArrowContent(path.name, rows)
    return FileContent(path)


def _has_sqlite_header(file: Path | MemoryFile) -> bool:
    return is_database(file.absolute()) if isinstance(file, Path) else file.data.startswith(_SQLITE_HEADER)


def build_file_message(content: Content) -> File:
    return File(name=content.name, data=b"".join(content.iterate_chunks()))
