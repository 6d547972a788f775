"""The server's limits on a table, which the client applies before it builds one that is too large."""

from genlore.errors import InvalidInput

MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000
MAX_UPLOAD_BYTES = 1 << 30


def validate_table_size(row_count: int, column_count: int, byte_count: int = 0) -> None:
    for count, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (row_count * column_count, MAX_CELLS, "cells"),
        (byte_count, MAX_UPLOAD_BYTES, "bytes"),
    ):
        if count > limit:
            raise InvalidInput(
                f"the table exceeds the limit of {limit:,} {unit}; select fewer rows or columns"
            )
