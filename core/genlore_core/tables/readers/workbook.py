"""Read one sheet of a workbook, using the `workbook_process` subprocess."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation, format_list, format_suggestion
from genlore_core.spec.data import SourceSpec
from genlore_core.subprocesses import start_subprocess
from genlore_core.tables.inference.header import find_header_index, get_nonempty_cells
from genlore_core.tables.inference.raw_columns import RowBlock, validate_table_size
from genlore_core.tables.readers import workbook_process
from genlore_core.tables.readers.compression import get_cpu_limit, get_unpacked_limit
from genlore_core.tables.readers.merged_cells import MergedRange, fill_merged_cells
from genlore_core.tables.readers.records import format_cell
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table_sizes import SUBPROCESS_BYTES, reserve_decoding

_BYTES_PER_XLS_BYTE, _BYTES_PER_XML_BYTE = 12, 4
_HEADER_SAMPLE_ROWS = 200
"""The number of leading rows that header detection examines."""


def read_blocks(table_name: str, source: FileSource, options: SourceSpec) -> Iterator[RowBlock]:
    """Yield the rows of `options.sheet`, else the sheet named `table_name`, else the only sheet with
    data.
    """
    _validate_unpacked_size(source)
    sheet = options.sheet
    request = {
        "sheet": (sheet or table_name).strip().casefold(),
        "required": sheet is not None,
        "bytes": min(get_unpacked_limit(source), 4 * limits.MAX_UNPACKED_BYTES),
        "seconds": get_cpu_limit(source),
    }
    with start_subprocess(workbook_process.__name__) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.writelines([json.dumps(request).encode(), b"\n", source.data])
            yield from _read_response(
                source, options, (line for line in process.stdout if line.endswith(b"\n"))
            )
            exit_code = process.wait()
        finally:
            process.kill()
    if exit_code < 0 or exit_code == workbook_process.EXIT_TOO_LARGE:
        raise InputError(
            "this workbook exceeds the unpacked size limit for a file of its size; "
            "clear any stray cells far from "
            "the table, or save the sheet as CSV",
            SourceLocation(source.name),
        )
    if exit_code == workbook_process.EXIT_SHEET_REJECTED:
        raise InputError(
            "the sheet exceeds the workbook reader's cell limit, or has invalid content; clear any stray "
            "cells far from the table, or save the sheet as CSV",
            SourceLocation(source.name),
        )
    if exit_code:
        raise _create_unreadable_error(source.name)


def _read_response(source: FileSource, options: SourceSpec, lines: Iterator[bytes]) -> Iterator[RowBlock]:
    """Decode the subprocess's output, and fill the merged cells below the header."""
    file, sheet = source.name, options.sheet
    metadata = json.loads(next(lines, b"{}"))
    if "choices" in metadata and sheet is not None:
        raise InputError(
            f'no sheet "{sheet}" in {file}{format_suggestion(sheet, metadata["choices"])}', sheet
        )
    if "choices" in metadata:
        message = f"`sheet` is required; this workbook has {format_list(metadata['choices'], 12)}"
        raise InputError(message, SourceLocation(file))
    validate_table_size(metadata.get("height", 0), metadata.get("width", 0), file)
    blocks = _decode_blocks(lines)
    if metadata.get("merged"):
        header_line, blocks = _find_header_line(blocks, options)
        ranges = [
            merged for merged in map(MergedRange._make, metadata["merged"]) if merged.first_line > header_line
        ]
        blocks = fill_merged_cells(blocks, ranges, get_unpacked_limit(source), file)
    yield from blocks


def _find_header_line(blocks: Iterator[RowBlock], options: SourceSpec) -> tuple[int, Iterator[RowBlock]]:
    """Return the last line number above the data, and an iterator over all of `blocks`."""
    if options.header is not None or (options.format == "baskets" and not getattr(options, "per", None)):
        return 0, blocks
    if options.skip is not None:
        return options.skip + 1, blocks
    first_block = next((block for block in blocks if any(map(get_nonempty_cells, block.rows))), None)
    return (
        (
            first_block.lines[find_header_index(first_block.rows[:_HEADER_SAMPLE_ROWS])],
            chain([first_block], blocks),
        )
        if first_block
        else (0, blocks)
    )


def _decode_blocks(lines: Iterator[bytes]) -> Iterator[RowBlock]:
    line = 1
    for rows in map(json.loads, lines):
        yield RowBlock([list(map(format_cell, row)) for row in rows], range(line, line + len(rows)))
        line += len(rows)


def _validate_unpacked_size(source: FileSource) -> None:
    """Also reserve the subprocess's memory."""
    if not source.data.startswith(b"PK"):
        reserve_decoding(SUBPROCESS_BYTES + _BYTES_PER_XLS_BYTE * len(source.data))
        return
    try:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise _create_unreadable_error(source.name) from None
    if size > limits.MAX_UNPACKED_BYTES:
        message = (
            f"this workbook exceeds the unpacked size limit of {limits.MAX_UNPACKED_BYTES:,} bytes; "
            "save the sheet as CSV"
        )
        raise InputError(message, SourceLocation(source.name))
    reserve_decoding(SUBPROCESS_BYTES + _BYTES_PER_XML_BYTE * size)


def _create_unreadable_error(file: str) -> InputError:
    message = (
        "this is not a workbook, or it is damaged, oversized or password-protected; "
        "save it again as .xlsx or CSV"
    )
    return InputError(message, SourceLocation(file))
