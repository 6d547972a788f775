"""Locate the table in a grid of cells, handling titles, blank rows and columns, footers and ragged rows."""

import re
from collections.abc import Iterator

from genlore_core.errors import InputError, SourceLocation, format_list
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.header import (
    find_header_index,
    get_nonempty_cells,
    is_common_header,
    is_data_row,
)
from genlore_core.tables.inference.number_parsing import is_number
from genlore_core.tables.inference.raw_columns import (
    RawTable,
    RowBlock,
    validate_table_size,
)
from genlore_core.tables.inference.table_builder import TableBuilder
from genlore_core.tables.table import format_count, normalize_text

_SAMPLE_ROWS = 200
"""The number of leading rows that header detection examines."""
_UNIT = re.compile(r"\(\D*\)|\[\D*\]|[-–—%]")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?( \(.*\))?", re.IGNORECASE)
_MAX_FOOTER_ROWS = 10
"""The maximum number of non-empty rows that are dropped below the table."""


def detect_table(
    file: str,
    blocks: Iterator[RowBlock],
    options: SourceSpec,
    expected_row_count: int = 0,
    is_bulk: bool = False,
) -> RawTable:
    """Return the named columns in `blocks`.

    `expected_row_count` allows an oversized table to be rejected before it is read. `is_bulk` keeps the cells
    in Arrow arrays, and must be set if a block has `DeferredRows`.
    """
    notes: list[str] = []
    header, first_rows = _split_header(
        file, _read_first_rows(file, blocks, options.skip or 0), options, notes
    )
    validate_table_size(expected_row_count, len(header), file)
    builder = TableBuilder(file, header, options.header is None, notes, is_bulk)
    pending_block = first_rows
    for block in blocks:  # one block is held back, so that the last can be checked for a footer
        if any(map(any, block.rows)):
            builder.add_rows(pending_block)
            pending_block = block
    builder.add_rows(_drop_footer(pending_block, len(get_nonempty_cells(header)), notes))
    raw_table = builder.build_table(getattr(options, "id", None))
    if len(raw_table.names) == 1 and options.header is None and _is_possible_person_name(raw_table.names[0]):
        notes.append(
            f'"{raw_table.names[0]}" was read as the header. If it is a row, give the table a `header`.'
        )
    return raw_table


def _read_first_rows(file: str, blocks: Iterator[RowBlock], skip: int) -> RowBlock:
    """Consume blocks until there are `_SAMPLE_ROWS` rows, ignoring `skip` lines and leading blank rows."""
    rows: list[list[str]] = []
    lines: list[int] = []
    for block in blocks:
        if not rows and not any(map(get_nonempty_cells, block.rows)):
            continue
        for row, line in zip(*block, strict=True):
            if line > skip and (rows or get_nonempty_cells(row)):
                validate_table_size(0, len(row), file)
                rows.append(row)
                lines.append(line)
        if len(rows) >= _SAMPLE_ROWS:
            break
    if not rows:
        raise InputError(f"this file is empty{f' after line {skip}' if skip else ''}", SourceLocation(file))
    return RowBlock(rows, lines)


def _split_header(
    file: str, first_rows: RowBlock, options: SourceSpec, notes: list[str]
) -> tuple[list[str], RowBlock]:
    """Return the header, and the rows of `first_rows` that contain data."""
    sample = first_rows.rows[:_SAMPLE_ROWS]
    header_index = find_header_index(sample) if options.skip is None else 0
    header, start = sample[header_index], header_index + 1
    if options.header is not None:
        if list(map(normalize_text, get_nonempty_cells(header))) != list(map(normalize_text, options.header)):
            # The file has no header, so a row is a title only if it has fewer delimiters than a data row.
            start = header_index = next(
                (
                    index
                    for index in range(header_index)
                    if len(sample[index]) >= len(header) and get_nonempty_cells(sample[index])
                ),
                header_index,
            )
        header = list(map(str, options.header))
        if (max_width := max(map(len, sample))) < len(header):
            message = (
                f"`header` has {len(header)} names, "
                f"but the rows of {file} have {format_count(max_width, 'cell')}"
            )
            raise InputError(message, options.get_key_location("header"))
    elif (
        options.skip is None and not _has_item_codes(header, options) and is_data_row(header, sample[start:])
    ):
        raise InputError(
            f"this line looks like a data row, not a header ({format_list(get_nonempty_cells(header), 4)}); "
            "name the columns with "
            "`header: [...]`, or confirm that it is the header with `skip: "
            f"{first_rows.lines[header_index] - 1}`",
            SourceLocation(file, first_rows.lines[header_index]),
        )
    if title_lines := [
        line
        for row, line in zip(sample[:header_index], first_rows.lines, strict=False)
        if get_nonempty_cells(row)
    ]:
        notes.append(f"passed over a title on line {format_list(title_lines)}.")
    if start and start < len(sample) and _is_units_row(sample[start]):
        notes.append(f"passed over a row of units on line {first_rows.lines[start]}.")
        start += 1
    return header, RowBlock(first_rows.rows[start:], first_rows.lines[start:])


def _is_units_row(row: list[str]) -> bool:
    """Whether the row starts with an empty cell and has only cells such as `(kg)`, `[%]` or `-`."""
    cells = get_nonempty_cells(row)
    return bool(cells) and not row[0].strip() and all(map(_UNIT.fullmatch, cells))


def _is_possible_person_name(name: str) -> bool:
    return name[:1].isupper() and not is_common_header(name)


def _drop_footer(block: RowBlock, width: int, notes: list[str]) -> RowBlock:
    """Drop a final row of totals, and footnotes below the table."""
    nonempty_indexes = [index for index, row in enumerate(block.rows) if get_nonempty_cells(row)]
    end = len(nonempty_indexes)
    while end > 1 and width > 1 and len(nonempty_indexes) - end < _MAX_FOOTER_ROWS:
        first, *others = get_nonempty_cells(block.rows[nonempty_indexes[end - 1]])
        is_footnote = not others and _is_footnote(first, block, nonempty_indexes[:end])
        if not (
            is_footnote
            or _is_summary_row([get_nonempty_cells(block.rows[index]) for index in nonempty_indexes[:end]])
        ):
            break
        end -= 1
    for index in nonempty_indexes[end:]:
        text = get_nonempty_cells(block.rows[index])[0][:40]
        notes.append(f'passed over "{text}" on line {block.lines[index]}, which is not a row of the table.')
    row_count = nonempty_indexes[end - 1] + 1 if nonempty_indexes else 0
    return RowBlock(block.rows[:row_count], block.lines[:row_count])


def _is_summary_row(rows: list[list[str]]) -> bool:
    """Whether the last of `rows` is a total or an average. The label "average" alone may be a rating."""
    *above, (label, *others) = rows
    values = [cell for cell in others if cell != label]  # a merged label is repeated
    if not (_SUMMARY.fullmatch(label) and values and all(map(is_number, values))):
        return False
    has_gaps = len(values) + 1 < max(map(len, above))
    return all(row[0] != label for row in above) and (
        has_gaps or label.startswith(("Total", "TOTAL", "Grand"))
    )


def _is_footnote(text: str, block: RowBlock, nonempty_indexes: list[int]) -> bool:
    """Whether `text`, the only cell of the last line, is a footnote.

    It is if it is a comment, or has several words and follows a blank line or a column of single words.
    """
    if text.startswith("#"):
        return True
    above = [get_nonempty_cells(block.rows[index]) for index in nonempty_indexes[:-1]]
    differs_from_rows = len(above) > 2 and not any(" " in row[0] for row in above if len(row) > 1)
    return " " in text and (differs_from_rows or _is_separated_by_blank_line(block, nonempty_indexes))


def _is_separated_by_blank_line(block: RowBlock, nonempty_indexes: list[int]) -> bool:
    """Whether only single-cell lines lie between the last non-empty row and a blank line above it."""
    for above, index in zip(reversed(nonempty_indexes[:-1]), reversed(nonempty_indexes), strict=False):
        if len(get_nonempty_cells(block.rows[index])) > 1:
            break
        if index > above + 1:
            return True
    return False


def _has_item_codes(header: list[str], options: SourceSpec) -> bool:
    """Whether `header` has numbers as item names. Without `per`, only one-hot baskets have a header."""
    return options.format == "baskets" and not getattr(options, "per", None) and any(map(is_number, header))
