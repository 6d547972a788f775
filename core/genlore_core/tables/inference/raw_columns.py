"""Untyped text columns: the intermediate representation between a reader and type inference."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.tables.table import Column, Origin
from genlore_core.tables.table_sizes import reserve_cells

_BATCH_SIZE = 20_000
"""The number of cells encoded at a time, and the minimum before a column stops dictionary encoding."""
_MAX_DICTIONARY_SIZE = 500
"""The number of labels at which dictionary encoding stops. Larger dictionaries overflow the CPU cache."""
MAX_SPELLING_COUNT = 5_000
"""Above this number of labels, a numeric column is not compared with its canonical spelling."""
MAX_SPELLED_ROW_COUNT = 100_000
"""The same limit on the number of rows. Neither applies to the id column."""
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\xad\x1a\ud800-\udfff]")
_SPACES = re.compile(r"[^\S\n]+")
_TEXT_ESCAPE = re.compile(r"""\0(?:'(?='*[-+=@])|="([^"\0]*)"(?=\0))""")
_MAX_UNCHECKED_CELLS = 5_000_000
"""A table with at most this many cells may be arbitrarily sparse."""
_MAX_PADDING_FACTOR = 50
"""The maximum ratio of a larger table's cells to the cells that its file contains."""


class RowBlock(NamedTuple):
    """Consecutive rows of a file, and the line number at which each starts."""

    rows: Sequence[list[str]]
    lines: Sequence[int]


class RawColumn(NamedTuple):
    """A dictionary-encoded text column: row r is `labels[codes[r]]`. Labels need not be distinct."""

    labels: list[str]
    codes: Ints


class NumberSample(NamedTuple):
    """A column in which the plain numbers, such as -1.5, are already parsed.

    It has more than `MAX_SPELLING_COUNT` distinct values.
    """

    others: RawColumn
    """The other cells. Its labels also have a plain number of each form that type inference tells apart."""
    numbers: Floats
    """Each row's value, or NaN if its cell is in `others`."""
    lengths: Ints
    """Each plain number's length in characters."""
    has_only_digits: bool
    """Whether no plain number has a sign, a decimal mark or an exponent."""


def has_significant_label_count(distinct_count: int, row_count: int) -> bool:
    """Whether the labels that `RawColumnBuilder` repeats can decide if a column keeps its spelling."""
    return _MAX_DICTIONARY_SIZE <= distinct_count <= MAX_SPELLING_COUNT and row_count <= MAX_SPELLED_ROW_COUNT


def dictionary_encode(texts: Sequence[str]) -> RawColumn:
    """Encode `texts` with distinct labels, in order of first appearance."""
    codes_by_label: dict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(codes_by_label.__getitem__, texts), np.int32, len(texts))
    return RawColumn(list(codes_by_label), codes)


class RawColumnBuilder:
    """Accumulates a column's cells compactly.

    Cells are dictionary-encoded while there are few distinct values, and stored as NUL-separated strings
    after that, unless `always_encode` is set.
    """

    def __init__(self, cells: Sequence[str] = (), *, always_encode: bool = False) -> None:
        self._always_encode = always_encode
        self._codes_by_label: dict[str, int] = defaultdict(count().__next__)
        self._codes: list[Ints] = [np.empty(0, np.int32)]
        self._packed: list[str] = []
        self._row_count = 0
        for start in range(0, len(cells), _BATCH_SIZE):
            self.add_cells(cells[start : start + _BATCH_SIZE])

    def add_cells(self, cells: Sequence[str]) -> None:
        if (
            self._always_encode
            or len(self._codes_by_label) < _MAX_DICTIONARY_SIZE
            or self._row_count < _BATCH_SIZE
        ):
            self._codes.append(
                np.fromiter(map(self._codes_by_label.__getitem__, cells), np.int32, len(cells))
            )
            self._row_count += len(cells)
        elif cells:
            packed = "\0".join(cells)
            if packed.count("\0") >= len(cells):
                packed = "\0".join(cell.replace("\0", "") for cell in cells)
            self._packed.append(packed)

    def sample_numbers(self) -> NumberSample | None:
        """Return the column with its plain numbers parsed in bulk, or None if that does not apply."""
        return None

    def build_column(self, *, unescape: bool = False) -> RawColumn:
        """Return the cells with whitespace normalised.

        Args:
            unescape: Whether to undo the escapes '=1 and ="007", which force a spreadsheet cell to be text.
        """
        encoded_labels = [label.replace("\0", "") for label in self._codes_by_label]
        labels = _split_cells("\0".join(["", *encoded_labels, *self._packed, ""]), unescape)
        return RawColumn(
            labels,
            np.concatenate([*self._codes, np.arange(len(encoded_labels), len(labels), dtype=np.int32)]),
        )


def clean_labels(labels: list[str], *, unescape: bool = False) -> list[str]:
    """Return `labels` as `RawColumnBuilder.build_column` cleans them."""
    text = "\0".join(["", *labels, ""])
    if text.count("\0") > len(labels) + 1:
        text = "\0".join(["", *(label.replace("\0", "") for label in labels), ""])
    return _split_cells(text, unescape)


def _split_cells(text: str, unescape: bool) -> list[str]:
    """Return the cleaned cells of `text`, in which a NUL precedes and follows each."""
    if unescape and ("\0'" in text or '\0="' in text):
        text = _TEXT_ESCAPE.sub("\0\\1", text)
    labels = _clean_text(text).split("\0")[1:-1]
    if " " in text or "\n" in text or "\t" in text or "\r" in text or not text.isascii():
        labels = list(map(str.strip, labels))
    return labels


def _clean_text(text: str) -> str:
    """Remove invisible characters, apply Unicode NFC, and collapse whitespace other than newlines."""
    if not text.isascii() or "\x1a" in text:
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    if any(space in text for space in ("  ", "\t", "\r", "\xa0", "\u2009", "\u202f", "\u3000")):
        text = _SPACES.sub(" ", text.replace("\r\n", "\n"))
    return text


def clean_header(text: str) -> str:
    return " ".join(_clean_text(text.replace("\0", "")).split())


@dataclass
class RawTable:
    """Named columns before type inference. A float array or a `Column` is already typed."""

    names: list[str]
    columns: list[RawColumnBuilder | RawColumn | Floats | Column]
    origin: Origin
    notes: list[str] = field(default_factory=list)
    delimiter: str = ""
    """Empty unless the cells come from delimited text."""
    categorical: frozenset[str] = frozenset()
    """The names of the columns that a data frame declares to be categories."""
    textual: frozenset[str] = frozenset()
    """The names of the columns that a file declares to be strings. They never become numbers."""


def validate_table_size(row_count: int, column_count: int, file: str) -> None:
    """Raise InputError if the table exceeds the limit on rows, columns or cells. Reserve its memory."""
    for size, limit, unit in (
        (row_count, limits.MAX_ROWS, "rows"),
        (column_count, limits.MAX_COLUMNS, "columns"),
        (row_count * column_count, limits.MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise InputError(
                f"the table exceeds the limit of {limit:,} {unit}; send a subset", SourceLocation(file)
            )
    reserve_cells(row_count, column_count)


def validate_density(written_cell_count: int, cell_count: int, file: str) -> None:
    """Raise InputError if nearly all cells are omitted, since padding them could exhaust memory."""
    if cell_count > max(_MAX_UNCHECKED_CELLS, _MAX_PADDING_FACTOR * written_cell_count):
        message = (
            f"the rows contain only {written_cell_count:,} of {cell_count:,} cells; for lists of items, "
            "use `format: baskets`"
        )
        raise InputError(message, SourceLocation(file))
