"""Write a `ResultTable` in each format, batch by batch. No spreadsheet evaluates its text as a formula."""

import json
import math
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from genlore_api.arrow import build_arrow_array, get_arrow_type
from genlore_core.errors import InputError, format_suggestion
from genlore_server.encodings.result_table import Cell, ResultTable, join_list_columns

if TYPE_CHECKING:
    import pyarrow as pa

_TYPED_FORMATS = ("parquet", "arrow")
FORMATS = ("csv", "json", "xlsx", *_TYPED_FORMATS)

# The table reader strips one leading apostrophe, so text that starts with one needs a second.
_FORMULA_PREFIX = re.compile(r"'*[-+=@]|\s+[-+=@]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")
_QUOTED_CHARACTER = re.compile(r'[,"\r\n]')
_SPECIAL_CHARACTERS = '-+=@,"\r\n'
_MAX_CELLS_IN_MEMORY = 200_000
_MAX_SHEET_ROWS = 1_048_576
_MAX_CELL_LENGTH = 32_767
_MIN_COLUMN_WIDTH = 10
_MAX_COLUMN_WIDTH = 80

_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def check_format(format: str, formats: Collection[str] = FORMATS) -> None:
    if format not in formats:
        raise InputError(
            f'this result cannot be written as "{format[:40]}"{format_suggestion(format, formats)}'
        )


def check_options(format: str, options: Mapping[str, str], supported: Collection[str] = ()) -> None:
    for option in options.keys() - supported:
        raise InputError(
            f'the format {format} has no option "{option[:40]}"{format_suggestion(option, supported)}'
        )


def write_table(
    format: str, table: ResultTable, file: IO[bytes], create_scratch_path: Callable[[], Path]
) -> None:
    """None and NaN become empty cells, and so does infinity in csv, json and xlsx.

    Args:
        create_scratch_path: Returns an unused path, for the temporary directory of a large workbook.
    """
    check_format(format)
    if format not in _TYPED_FORMATS and "list" in table.types:
        table = join_list_columns(table)
    if format == "xlsx":
        _write_xlsx(table, file, create_scratch_path)
    else:
        _WRITERS[format](table, file)


def _write_csv(table: ResultTable, file: IO[bytes]) -> None:
    """Write the dialect of `csv.writer`, which takes three times as long."""
    for batch in chain([[[name] for name in table.header]], table.batches):
        columns = [
            cells if _is_plain_text(cells) else _format_cells(cells, _format_csv_cell) for cells in batch
        ]
        file.write("\r\n".join([*map(",".join, zip(*columns, strict=True)), ""]).encode())


def _is_plain_text(cells: Sequence[Any]) -> bool:
    """Return True only if every cell is a string that needs neither quotes nor escaping."""
    try:
        text = "".join(cells)
    except TypeError:
        return False
    return not any(character in text for character in _SPECIAL_CHARACTERS)  # faster than a pattern


def _format_csv_cell(cell: Cell) -> str:
    if not isinstance(cell, str):
        return "" if _is_empty(cell) else str(cell)
    if _FORMULA_PREFIX.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        cell = f"'{cell}"
    return '"' + cell.replace('"', '""') + '"' if _QUOTED_CHARACTER.search(cell) else cell


def _write_json(table: ResultTable, file: IO[bytes]) -> None:
    """Write a JSON array with one object per line."""
    keys = (_format_json_cell(name).replace("%", "%%") for name in table.header)
    template, separator = "{" + ", ".join(f"{key}: %s" for key in keys) + "}", ""
    file.write(b"[\n")
    for batch in table.batches:
        rows = zip(*(_format_cells(cells, _format_json_cell) for cells in batch), strict=True)
        file.write((separator + ",\n".join(map(template.__mod__, rows))).encode())
        separator = ",\n"
    file.write(b"\n]\n")


def _format_json_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return _encode_json(cell)
    return "null" if _is_empty(cell) else str(cell).lower()


def _format_cells(cells: Sequence[Cell], format_cell: Callable[[Cell], str]) -> Iterable[str]:
    """Format each distinct value once, unless the column mixes types, such as the equal 1 and 1.0."""
    if len(set(map(type, cells)) - {type(None)}) > 1:
        return map(format_cell, cells)
    return list(map(_TextCache(format_cell).__getitem__, cells))


class _TextCache(dict[Cell, str]):
    def __init__(self, format_cell: Callable[[Cell], str]) -> None:
        self._format_cell = format_cell

    def __missing__(self, cell: Cell) -> str:
        text = self[cell] = self._format_cell(cell)
        return text


def _is_empty(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and not math.isfinite(cell))


def _write_xlsx(table: ResultTable, file: IO[bytes], create_scratch_path: Callable[[], Path]) -> None:
    from xlsxwriter import Workbook

    _check_sheet_row_count(table.row_count)
    with ExitStack() as stack:
        options: dict[str, Any] = {"in_memory": True}
        if table.row_count * len(table.header) > _MAX_CELLS_IN_MEMORY:
            (directory := create_scratch_path()).mkdir(0o700)
            stack.callback(shutil.rmtree, directory)
            options = {"constant_memory": True, "tmpdir": str(directory)}
        _fill_workbook(stack.enter_context(Workbook(file, options)), table)


def _fill_workbook(workbook: Any, table: ResultTable) -> None:
    sheet = workbook.add_worksheet()
    sheet.set_row(0, None, workbook.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    widths = [0] * len(table.header)
    rows = (row for batch in table.batches for row in zip(*batch, strict=True))
    for row_index, row in enumerate(chain([table.header], rows)):
        _check_sheet_row_count(row_index)
        for column_index, cell in enumerate(row):
            if isinstance(cell, str) and cell:
                if len(cell) > _MAX_CELL_LENGTH:
                    raise InputError(
                        f"an xlsx cell holds at most {_MAX_CELL_LENGTH:,} characters; use the csv format"
                    )
                sheet.write_string(row_index, column_index, cell)
                widths[column_index] = max(widths[column_index], len(cell))
            elif cell != "" and not _is_empty(cell):
                sheet.write(row_index, column_index, cell)
    for column_index, width in enumerate(widths):
        sheet.set_column(
            column_index, column_index, min(max(width + 2, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
        )


def _check_sheet_row_count(row_count: int) -> None:
    if row_count >= _MAX_SHEET_ROWS:
        raise InputError(
            f"an xlsx sheet holds at most {_MAX_SHEET_ROWS:,} rows with its header, and the result has "
            f"{row_count:,}; use the csv or parquet format"
        )


def _write_parquet(table: ResultTable, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    with ParquetWriter(file, schema := _build_schema(table)) as writer:
        for batch in _iterate_record_batches(table, schema):
            writer.write_batch(batch)


def _write_arrow(table: ResultTable, file: IO[bytes]) -> None:
    from pyarrow import ipc

    options = ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    with ipc.new_file(file, schema := _build_schema(table), options=options) as writer:
        for batch in _iterate_record_batches(table, schema):
            writer.write_batch(batch)


def _build_schema(table: ResultTable) -> "pa.Schema":
    import pyarrow as pa

    return pa.schema(zip(table.header, map(get_arrow_type, table.types), strict=True), dict(table.metadata))


def _iterate_record_batches(table: ResultTable, schema: "pa.Schema") -> Iterator["pa.RecordBatch"]:
    import pyarrow as pa

    for batch in table.batches:
        yield pa.record_batch([*map(build_arrow_array, batch, table.types)], schema)


_WRITERS: dict[str, Callable[[ResultTable, IO[bytes]], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "parquet": _write_parquet,
    "arrow": _write_arrow,
}
