"""Accumulate a grid's data rows into columns, dropping blank rows and padding short ones."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from genlore_core.errors import InputError, SourceLocation, format_list
from genlore_core.kernels.arrays import Ints
from genlore_core.tables.inference.header import (
    get_nonempty_cells,
    make_column_names,
)
from genlore_core.tables.inference.number_parsing import is_number
from genlore_core.tables.inference.raw_columns import (
    RawColumnBuilder,
    RawTable,
    RowBlock,
    clean_header,
    validate_density,
    validate_table_size,
)
from genlore_core.tables.readers import lms
from genlore_core.tables.readers.deferred_rows import DeferredRows
from genlore_core.tables.table import Origin

_MIN_BULK_BLOCKS = 8
"""The number of deferred blocks that pyarrow splits at a time. One irregular line sends all to Python."""
_COLUMNS_PER_BULK_BLOCK = 20
"""One block is added for this many columns, since each column of each call has an overhead."""
_BLOCKS_PER_RELEASE = 200
"""The number of blocks after which the tokenizer's freed memory is returned to the system."""
_ALIGNMENT_SAMPLE_ROWS = 20
"""The number of complete rows against which a short row's alignment is checked."""


class TableBuilder:
    """Accumulates the data rows into columns."""

    def __init__(
        self, file: str, header: list[str], may_repeat_header: bool, notes: list[str], is_bulk: bool
    ) -> None:
        self.file, self.header, self.notes = file, header, notes
        self.may_repeat_header = may_repeat_header and len(header) > 1
        self.block_ends: list[int] = []
        self.column_builders: list[Any] = [RawColumnBuilder() for _ in header]
        if is_bulk:
            from genlore_core.tables.readers.arrow.text_columns import ArrowColumnBuilder

            self.column_builders = [ArrowColumnBuilder(self.block_ends) for _ in header]
        self.deferred_blocks: list[tuple[DeferredRows, Sequence[int]]] = []
        self.named_width = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
        self.lines: list[Ints] = [np.empty(0, np.int32)]
        self.short_lines: list[int] = []
        self.row_count = self.written_cell_count = 0
        self.is_gradebook = lms.is_gradebook(header)

    def add_rows(self, block: RowBlock) -> None:
        if isinstance(block.rows, DeferredRows) and not self.is_gradebook:
            self.deferred_blocks.append((block.rows, block.lines))
            if len(self.deferred_blocks) >= _MIN_BULK_BLOCKS + len(self.header) // _COLUMNS_PER_BULK_BLOCK:
                self._add_deferred_blocks()
        else:
            self._add_deferred_blocks()
            self._add_split_rows(RowBlock(list(block.rows), block.lines))

    def _add_deferred_blocks(self) -> None:
        blocks, self.deferred_blocks = self.deferred_blocks, []
        if not blocks:
            return
        from genlore_core.tables.readers.arrow.text_columns import release_freed_memory, tokenize_rows

        columns = tokenize_rows("".join(rows.text for rows, _ in blocks), blocks[0][0].delimiter, self.header)
        if columns is None:
            for rows, lines in blocks:
                self._add_split_rows(RowBlock(list(rows), lines))
            return
        for _, lines in blocks:
            self.written_cell_count += len(lines) * len(self.header)
            self._add_lines(np.arange(lines[0], lines[-1] + 1, dtype=np.int32))
        for builder, cells in zip(self.column_builders, columns, strict=True):
            builder.add_array(cells)
        if len(self.block_ends) % _BLOCKS_PER_RELEASE < len(blocks):
            release_freed_memory()

    def _add_lines(self, lines: Ints) -> None:
        self.row_count += len(lines)
        validate_table_size(self.row_count, len(self.header), self.file)
        self.lines.append(lines)
        self.block_ends.append(self.row_count)

    def _add_split_rows(self, block: RowBlock) -> None:
        self.written_cell_count += sum(map(len, block.rows))
        if not self._is_regular(block.rows):
            block = self._normalize_rows(block)
        if self.is_gradebook:
            block = lms.filter_student_rows(self.header, block, self.notes)
        self._add_lines(np.array(block.lines, np.int32))
        cells = list(chain.from_iterable(block.rows))
        for index, builder in enumerate(self.column_builders):
            builder.add_cells(cells[index :: len(self.column_builders)])

    def _is_regular(self, rows: Sequence[list[str]]) -> bool:
        """Whether all `rows` are complete data rows, so that `_normalize_rows` can be skipped."""
        if set(map(len, rows)) != {len(self.header)}:
            return False
        first_cells = list(map(itemgetter(0), rows))
        return all(map(str.strip, first_cells)) and self.header[0] not in first_cells

    def _normalize_rows(self, block: RowBlock) -> RowBlock:
        """Drop blank rows, comments and repeated headers, and pad short rows to the header's width."""
        width, rows, lines = len(self.header), list[list[str]](), list[int]()
        complete_rows = [row for row in block.rows if len(row) == width][:_ALIGNMENT_SAMPLE_ROWS]
        for row, line in zip(*block, strict=True):
            if not any(map(str.strip, row)) or (self.may_repeat_header and row == self.header):
                continue
            if len(row) == 1 < width and row[0].startswith(("# ", "```")):
                continue
            if extra_cells := get_nonempty_cells(row[width:]):
                raise InputError(
                    f"this line has {len(row)} cells and the header has {width}, which leaves "
                    f'"{extra_cells[0][:40]}" over; quote a cell that holds the delimiter, '
                    "or name the column",
                    SourceLocation(self.file, line),
                )
            if len(row) < self.named_width:
                self._validate_alignment(row, line, complete_rows)
                self.short_lines.append(line)
            validate_density(self.written_cell_count, (self.row_count + len(rows)) * width, self.file)
            rows.append(row if len(row) == width else row[:width] + [""] * (width - len(row)))
            lines.append(line)
        return RowBlock(rows, lines)

    def _validate_alignment(self, row: list[str], line: int, complete_rows: list[list[str]]) -> None:
        """Raise InputError if a short row ends with a number in a text column: an inner cell is missing."""
        last_index = len(row) - 1
        if last_index and is_number(row[last_index].strip()):
            column_cells = get_nonempty_cells([other[last_index] for other in complete_rows])
            if column_cells and not any(map(is_number, column_cells)):
                raise InputError(
                    f"this line has {len(row)} cells and the header has {len(self.header)}, which puts "
                    f'{row[last_index].strip()} under "{self.header[last_index][:40]}"; '
                    "add delimiters for its empty cells",
                    SourceLocation(self.file, line),
                )

    def build_table(self, id_column: str | None) -> RawTable:
        if self.short_lines:
            self.notes.append(
                f"line {format_list(self.short_lines)} ended early; the last cells there were read as empty."
            )
        retained_indexes = [
            index
            for index, name in enumerate(self.header)
            if clean_header(name) or id_column == f"column {index + 1}" or self._has_content(index)
        ]
        names = make_column_names(self.header)
        origin = Origin(self.file, np.concatenate(self.lines))
        columns = [self.column_builders[index] for index in retained_indexes]
        return RawTable([names[index] for index in retained_indexes], columns, origin, self.notes)

    def _has_content(self, index: int) -> bool:
        """Whether the column is neither blank nor a data frame's exported row numbers."""
        labels: list[str] = self.column_builders[index].build_column().labels
        if index == 0 and len(labels) == self.row_count and labels[:1] in (["0"], ["1"]):
            return labels != list(map(str, range(int(labels[0]), int(labels[0]) + self.row_count)))
        return any(labels)
