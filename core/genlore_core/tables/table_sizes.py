"""Estimates the memory of parsing a table, and of the parsed table."""

from genlore_core.memory import add_memory, reserve_memory, track_memory
from genlore_core.tables.table import Column, Table

SUBPROCESS_BYTES = 60 << 20
"""A reader's subprocess, without its data."""
_BYTES_PER_LABEL = 72
"""A string without its characters, and the reference to it."""
_LABEL_SAMPLE_SIZE = 100
_BYTES_PER_PARSED_ROW = 200
"""The temporaries for typing one column whose cells all differ."""
_BYTES_PER_PARSED_CELL = 8

_FILE, _CELLS, _COLUMNS = PARSING_PURPOSES = "decoding the file", "parsing the cells", "the parsed columns"


def reserve_decoding(byte_count: float) -> None:
    """Reserve a reader's memory until the table is parsed."""
    reserve_memory(byte_count, _FILE)


def reserve_cells(row_count: int, column_count: int) -> None:
    reserve_memory(row_count * (_BYTES_PER_PARSED_ROW + _BYTES_PER_PARSED_CELL * column_count), _CELLS)


def add_parsed_column(column: Column) -> None:
    add_memory(estimate_column_bytes(column), _COLUMNS)


def estimate_column_bytes(column: Column) -> int:
    array_bytes = sum(array.nbytes for array in (column.numbers, column.codes, column.starts))
    sample = column.labels[:: 1 + len(column.labels) // _LABEL_SAMPLE_SIZE]
    character_count = sum(map(len, sample)) * len(column.labels) // max(len(sample), 1)
    return array_bytes + _BYTES_PER_LABEL * len(column.labels) + character_count


def estimate_table_bytes(table: Table) -> int:
    return sum(map(estimate_column_bytes, table.columns.values()))


def track_table(table: Table) -> Table:
    """Charge each column of a new table until it is freed, and return the table."""
    for column in table.columns.values():
        track_memory(column, estimate_column_bytes(column), "the tables")
    return table
