"""Reads a table or a query from an SQLite file, without changing it or creating a file beside it."""

import os
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from genlore._columns import build_field, convert_column
from genlore._memory_file import MemoryFile
from genlore._source_manifest import get_file_version
from genlore._table_limits import MAX_CELLS, MAX_ROWS, validate_table_size
from genlore.errors import InvalidInput

_VIEW_NAME = "genlore query"
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_TEXT_TYPE = re.compile("CHAR|CLOB|TEXT|^$", re.IGNORECASE)
"""The declared types whose text stays text, even if it looks like a number. An expression declares none."""
_MAX_VALUE_BYTES = 16 << 20
_BASE_STEPS = 100_000_000
_STEPS_PER_FILE_BYTE = 5
"""A statement may take `_BASE_STEPS` of SQLite's instructions, and this many for each byte of the file."""
_STEPS_PER_CHECK = 100_000
_BATCH_BYTES = 4 << 20
_UNCOUNTED_ROWS = 100_000
"""A longer result is counted before the rest is fetched, since counting is much faster than fetching."""


def read_table(path: Path | MemoryFile, table: str | None, query: str | None, default_table: str = "") -> Any:
    """Return the rows of `query`, or of `table`, or of `default_table`, or of the only table, in Arrow."""
    if table and query:
        raise InvalidInput(f"{path}: give `table` or `query`, not both")
    if isinstance(path, MemoryFile):
        return _read_memory_table(path, table, query, default_table)
    if not path.is_file():
        raise InvalidInput(f"cannot read {path}: there is no such file")
    file, version = path.resolve(), get_file_version(path)
    parameters = _choose_uri_parameters(file)
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?{parameters}", uri=True)) as connection:
            reader = _Reader(connection, _BASE_STEPS + _STEPS_PER_FILE_BYTE * version[0])
            if "unix-none" in parameters:
                connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
            rows = reader.read_query(query or reader.build_table_query(table, default_table))
    except (sqlite3.Error, InvalidInput, ValueError) as error:
        raise InvalidInput(f"{path}: {error}") from None
    if parameters != "mode=ro" and get_file_version(path) != version:
        raise InvalidInput(f"{path} changed while it was being read; try again")
    return rows


def _read_memory_table(file: MemoryFile, table: str | None, query: str | None, default_table: str) -> Any:
    try:
        with closing(sqlite3.connect(":memory:")) as connection:
            # Bytes 18 and 19 select the journal mode, and a database in memory cannot be in WAL mode.
            connection.deserialize(file.data[:18] + b"\1\1" + file.data[20:])
            reader = _Reader(connection, _BASE_STEPS + _STEPS_PER_FILE_BYTE * len(file.data))
            return reader.read_query(query or reader.build_table_query(table, default_table))
    except (sqlite3.Error, ValueError) as error:
        raise InvalidInput(f"{file.name}: {error}") from None


def _choose_uri_parameters(file: Path) -> str:
    """Use SQLite's locks only if a writer is active: in WAL mode they need side files, which would remain."""
    has_log, has_log_index, has_journal = (
        Path(f"{file}-{suffix}").exists() for suffix in ("wal", "shm", "journal")
    )
    if has_log and not has_log_index and os.name == "posix":
        return "mode=ro&vfs=unix-none"
    return "mode=ro" if has_log or has_journal else "mode=ro&immutable=1"


class _Reader:
    def __init__(self, connection: sqlite3.Connection, max_steps: int) -> None:
        self._connection = connection
        self._max_steps = max_steps
        self._step_count = 0
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        connection.set_authorizer(_authorize_action)
        connection.set_progress_handler(self._count_steps, _STEPS_PER_CHECK)

    def build_table_query(self, table: str | None, default_table: str) -> str:
        tables = self._list_names("table")
        name = table or (tables[0] if len(tables) == 1 else default_table)
        if name.lower() not in map(str.lower, tables + self._list_names("view")):
            problem = f'no table "{table}"' if table else "name the table, with `table` or --table"
            raise InvalidInput(f"{problem}; {self._describe_tables()}")
        return f"SELECT * FROM main.{_quote_identifier(name)}"

    def read_query(self, query: str) -> Any:
        try:
            # A view accepts only one SELECT, and it reveals the declared types.
            self._connection.execute(f'CREATE TEMP VIEW "{_VIEW_NAME}" AS {query}')
            columns = self._connection.execute(f'PRAGMA temp.table_info("{_VIEW_NAME}")').fetchall()
            chunks = self._fetch_chunks([name for _, name, *_ in columns])
        except sqlite3.Error as error:
            raise self._convert_error(error) from None
        fields, arrays = [], []
        for (_, name, declared_type, *_), column_chunks in zip(columns, chunks, strict=True):
            arrays.append(_restore_booleans(_concatenate_chunks(name, column_chunks), declared_type))
            fields.append(build_field(name, arrays[-1], not _TEXT_TYPE.search(declared_type)))
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))

    def _fetch_chunks(self, names: list[str]) -> list[list[Any]]:
        """Return each column's Arrow arrays. A batch grows only while its rows prove to be small."""
        cursor = self._connection.execute(f'SELECT * FROM temp."{_VIEW_NAME}"')
        batches, batch_size, row_count, byte_count = [], 1, 0, 0
        while rows := cursor.fetchmany(batch_size):
            batches.append(list(map(_convert_cells, names, zip(*rows, strict=True))))
            batch_bytes = sum(max(array.nbytes, 8 * len(rows)) for array in batches[-1])
            if row_count < _UNCOUNTED_ROWS <= row_count + len(rows):
                validate_table_size(self._count_rows(min(MAX_ROWS, MAX_CELLS // len(names)) + 1), len(names))
            row_count += len(rows)
            byte_count += sum(array.nbytes for array in batches[-1])
            validate_table_size(row_count, len(names), byte_count)
            batch_size = max(1, min(2 * len(rows), len(rows) * _BATCH_BYTES // batch_bytes))
        return [[batch[index] for batch in batches] for index in range(len(names))]

    def _count_rows(self, limit: int) -> int:
        self._step_count = 0
        query = f'SELECT count(*) FROM (SELECT 1 FROM temp."{_VIEW_NAME}" LIMIT {limit})'
        row_count: int = self._connection.execute(query).fetchone()[0]
        self._step_count = 0
        return row_count

    def _count_steps(self) -> bool:
        """Return whether SQLite must stop."""
        self._step_count += _STEPS_PER_CHECK
        return self._step_count > self._max_steps

    def _convert_error(self, error: sqlite3.Error) -> BaseException:
        if self._step_count > self._max_steps:
            return InvalidInput(
                f"the query exceeds the limit of {self._max_steps:,} steps; "
                "look for a join with no condition or a recursion with no end"
            )
        if str(error) == "interrupted":  # sqlite3 discards the exception that Ctrl-C raises in a handler
            return KeyboardInterrupt()
        if "no such table" in str(error):
            return InvalidInput(f"{error}; {self._describe_tables()}")
        if "syntax error" in str(error):
            return InvalidInput(f"`query` must be one SELECT statement ({error})")
        return error

    def _list_names(self, object_type: str) -> list[str]:
        query = "SELECT name FROM sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*' ORDER BY name"
        return [name for (name,) in self._connection.execute(query, [object_type])]

    def _describe_tables(self) -> str:
        names = self._list_names("table") + self._list_names("view")
        return "the file has " + (", ".join(map(_quote_identifier, names)) or "no tables")


def _authorize_action(action: int, _: str | None, function_name: str | None, *context: str | None) -> int:
    is_forbidden = action == sqlite3.SQLITE_FUNCTION and function_name in _FORBIDDEN_FUNCTIONS
    return sqlite3.SQLITE_DENY if is_forbidden else sqlite3.SQLITE_OK


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _convert_cells(name: str, cells: Sequence[Any]) -> Any:
    """A column of blobs stays binary, which the server leaves out unless it is UTF-8."""
    if bytes in (cell_types := set(map(type, cells))) and cell_types <= {bytes, str, type(None)}:
        return pa.array(cells, pa.large_binary())
    return convert_column(name, cells)


def _concatenate_chunks(name: str, chunks: list[Any]) -> Any:
    """SQLite types each value, not each column, so chunks can differ."""
    types = {chunk.type for chunk in chunks} - {pa.null()} or {pa.null()}
    if len(types) > 1:
        return _convert_cells(name, [value for chunk in chunks for value in chunk.to_pylist()])
    [common_type] = types
    return pa.chunked_array([chunk.cast(common_type) for chunk in chunks], common_type)


def _restore_booleans(array: Any, declared_type: str) -> Any:
    is_boolean = "BOOL" in declared_type.upper() and set(array.unique().to_pylist()) <= {0, 1, None}
    return array.cast(pa.bool_()) if is_boolean else array
