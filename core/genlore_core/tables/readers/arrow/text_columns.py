"""Tokenize and accumulate a large delimited file with pyarrow, with the same result as plain Python."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.tables.inference import raw_columns
from genlore_core.tables.inference.number_parsing import AMBIGUOUS_NUMBER, MAX_NUMBER_LENGTH
from genlore_core.tables.inference.raw_columns import NumberSample, RawColumn, RawColumnBuilder, clean_labels
from genlore_core.tables.readers.arrow.columns import to_numpy

_PLAIN_NUMBER = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_POSSIBLY_BLANK = r"^[^!-~\pL\pN]*$"
_PROBE_SIZE = 100
"""The number of leading cells of which one must be a plain number for the column to be parsed in bulk."""
_DISTINCT_SAMPLE_SIZE = 50_000
"""The number of leading values among which the distinct ones are counted."""
_MIN_RELEASE_ROWS = 100_000
"""The number of rows from which freed memory is returned to the system before each column is typed."""


def has_simple_quotes(text: str, delimiter: str) -> bool:
    """Whether each cell of `text` is quoted as a whole within one line, or has no quote or leading space."""
    separator = re.escape(delimiter) + r"\n"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^" {separator}][^"{separator}]*|)'
    return bool(pc.match_substring_regex(_wrap_text(text), rf"^(?:{cell}[{separator}])*$")[0].as_py())


def tokenize_rows(text: str, delimiter: str, header: list[str]) -> list[pa.ChunkedArray] | None:
    """Return the columns of `text`, or None if a line may be blank, ragged or a repeat of `header`."""
    names = list(map(str, range(len(header))))
    data = text.encode(errors="ignore")
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    header_patterns = [
        f"^{re.escape(name)}$" if name.isascii() and name.isprintable() else r"[^ -~]" for name in header
    ]
    if _has_matching_row(table, [_POSSIBLY_BLANK] * len(header)) or _has_matching_row(table, header_patterns):
        return None
    return list(table.columns)


def _has_matching_row(table: pa.Table, patterns: list[str]) -> bool:
    is_match = None
    for column, pattern in zip(table.itercolumns(), patterns, strict=True):
        has_pattern = pc.match_substring_regex(column, pattern)
        is_match = has_pattern if is_match is None else pc.and_(is_match, has_pattern)
        if not pc.any(is_match).as_py():
            return False
    return True


def _wrap_text(text: str) -> pa.Array:
    data = text.encode(errors="ignore")  # cleaning removes surrogates anyway
    offsets = np.array([0, len(data)], np.int32)
    return pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


class ArrowColumnBuilder(RawColumnBuilder):
    """Keeps a column's cells in Arrow arrays, so that only its distinct ones become Python strings.

    Args:
        block_ends: The row count after each block of the file. The caller extends it.
    """

    def __init__(self, block_ends: list[int]) -> None:
        super().__init__()
        self._block_ends = block_ends
        self._chunks: list[pa.Array] = []

    def add_cells(self, cells: Sequence[str]) -> None:
        if cells:
            self._packed.append("\0".join(cells))

    def add_array(self, cells: pa.ChunkedArray) -> None:
        self._convert_packed_cells()
        self._chunks += cells.chunks

    def build_column(self, *, unescape: bool = False) -> RawColumn:
        self._finish_chunks()
        labels, codes = _encode_chunks(self._chunks)
        if raw_columns.has_significant_label_count(len(labels), len(codes)):
            builder = RawColumnBuilder()
            for start, end in pairwise([0, *self._block_ends]):
                builder.add_cells([labels[code] for code in codes[start:end].tolist()])
            return builder.build_column(unescape=unescape)
        return RawColumn(clean_labels(labels, unescape=unescape), codes)

    def sample_numbers(self) -> NumberSample | None:
        self._finish_chunks()
        if not self._chunks or np.isnan(_parse_plain_numbers(self._chunks[0][:_PROBE_SIZE])[0]).all():
            return None
        numbers, lengths = np.empty(self._block_ends[-1]), np.empty(self._block_ends[-1], np.int32)
        others, witnesses, start, has_many_values = [], _Witnesses(), 0, False
        for chunk in self._chunks:
            end = start + len(chunk)
            numbers[start:end], lengths[start:end], plain_cells, other_cells = _parse_plain_numbers(chunk)
            if not has_many_values and end >= min(_DISTINCT_SAMPLE_SIZE, len(numbers)):
                distinct_count = len(np.unique(numbers[: min(end, _DISTINCT_SAMPLE_SIZE)]))
                if not (has_many_values := distinct_count > raw_columns.MAX_SPELLING_COUNT):
                    return None
            others.append(other_cells)
            witnesses.add_cells(plain_cells)
            start = end
        if lengths.max() > MAX_NUMBER_LENGTH:
            return None
        labels, codes = _encode_chunks(others)
        labels = [*clean_labels(labels, unescape=True), *witnesses.labels]
        return NumberSample(RawColumn(labels, codes), numbers, lengths, witnesses.has_only_digits)

    def _finish_chunks(self) -> None:
        self._convert_packed_cells()
        if self._block_ends[-1] >= _MIN_RELEASE_ROWS:
            release_freed_memory()

    def _convert_packed_cells(self) -> None:
        if self._packed:
            self._chunks.append(pc.split_pattern(_wrap_text("\0".join(self._packed)), "\0").flatten())
            self._packed = []


class _Witnesses:
    """Collects a plain number of each form that type inference tells apart."""

    def __init__(self) -> None:
        self.labels: list[str] = []
        self.has_only_digits = True
        self._has_decimal_mark = False

    def add_cells(self, cells: pa.Array) -> None:
        if self._has_decimal_mark or not len(cells):
            return
        self.labels += [] if self.labels else cells[:1].to_pylist()
        if pc.all(pc.ascii_is_decimal(cells)).as_py():
            return
        self.has_only_digits = False
        marked = cells.filter(pc.match_substring(cells, "."))
        is_ambiguous = pc.match_substring_regex(marked, f"^{AMBIGUOUS_NUMBER.pattern}$")
        unambiguous = marked.filter(pc.invert(is_ambiguous))
        self._has_decimal_mark = len(unambiguous) > 0
        self.labels += [*marked[:1].to_pylist(), *unambiguous[:1].to_pylist()]


def release_freed_memory() -> None:
    """Return freed text to the system. It lies in holes between chunks, which are too small to reuse."""
    default_pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())  # `release_unused` acts on the default pool only
    pa.system_memory_pool().release_unused()
    pa.set_memory_pool(default_pool)


def _encode_chunks(chunks: list[pa.Array]) -> RawColumn:
    encoded = pc.dictionary_encode(pa.chunked_array(chunks, pa.string())).chunks
    codes = [to_numpy(chunk.indices, np.int32) for chunk in encoded]
    labels = encoded[-1].dictionary.to_pylist() if encoded else []
    return RawColumn(labels, np.concatenate([np.empty(0, np.int32), *codes]))


def _parse_plain_numbers(cells: pa.Array) -> tuple[Floats, Ints, pa.Array, pa.Array]:
    """Return each cell's value (NaN unless it is plain) and length, the plain cells, and the others."""
    try:
        numbers = to_numpy(cells, np.float64)
        if np.isfinite(numbers).all():
            return numbers, to_numpy(pc.binary_length(cells), np.int32), cells, cells[:0]
    except pa.ArrowInvalid:
        pass
    trimmed = pc.ascii_trim(cells, " ")
    is_plain = pc.match_substring_regex(trimmed, _PLAIN_NUMBER)
    plain_cells = trimmed.filter(is_plain)
    numbers = np.full(len(cells), np.nan)
    numbers[to_numpy(is_plain, np.uint8).view(np.bool_)] = to_numpy(plain_cells, np.float64)
    lengths = to_numpy(pc.binary_length(trimmed), np.int32)
    return numbers, lengths, plain_cells, cells.filter(pc.invert(is_plain))
