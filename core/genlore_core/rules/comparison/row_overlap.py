"""Recognising the rows of a table that an earlier table already had."""

from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools, Words
from genlore_core.tables.table import Column, Table

_MIN_DISTINCT_FRACTION = 0.95
"""With fewer distinct rows, two independent samples share many rows by chance."""
_MIN_BLOCK_ROWS = 20
"""The length from which an equal sequence of rows is not attributed to chance."""
_MIN_REVISION_FRACTION = 0.9


class RowOverlap(NamedTuple):
    """
    Attributes:
        is_seen: The rows that the earlier table had.
        is_revision: Whether the table is an edited copy of the earlier one. The edited rows alone would be a
            biased sample, so none is marked as seen.
    """

    is_seen: Bools
    is_revision: bool = False


def find_row_overlap(table: Table, earlier: Table) -> RowOverlap:
    """Compare two tables on their common columns, regardless of the order of rows and columns."""
    is_seen = np.zeros(len(table), np.bool_)
    pairs = [(c, other) for name, c in table.columns.items() if (other := earlier.find_column(name))]
    if not pairs or not len(table):
        return RowOverlap(is_seen)
    rows, earlier_rows = (_hash_rows(list(columns)) for columns in zip(*pairs, strict=True))
    if np.array_equal(np.sort(rows), np.sort(earlier_rows)):
        return RowOverlap(~is_seen)
    if len(rows) > len(earlier_rows) >= _MIN_BLOCK_ROWS:
        for block in (slice(len(earlier_rows)), slice(-len(earlier_rows), None)):
            if np.array_equal(rows[block], earlier_rows):
                is_seen[block] = True
                return RowOverlap(is_seen)
    if len(np.unique(earlier_rows)) < _MIN_DISTINCT_FRACTION * len(earlier_rows):
        return RowOverlap(is_seen)
    is_shared, is_retained = np.isin(rows, earlier_rows), np.isin(earlier_rows, rows)
    if is_shared.all() or is_retained.all() or _is_sliding_window(is_shared, is_retained):
        return RowOverlap(is_shared)
    if table.id_column and earlier.id_column:
        has_known_id = earlier.find_rows(table.ids) >= 0
        if np.array_equal(has_known_id, is_shared):
            return RowOverlap(is_shared)
    return RowOverlap(is_seen, bool(is_shared.mean() >= _MIN_REVISION_FRACTION))


def _is_sliding_window(is_shared: Bools, is_retained: Bools) -> bool:
    """Return whether the shared rows are the start of one table and the end of the other."""
    count = int(is_shared.sum())
    return count >= _MIN_BLOCK_ROWS and any(
        first[:count].all() and second[-count:].all()
        for first, second in ((is_shared, is_retained), (is_retained, is_shared))
    )


def _hash_rows(columns: list[Column]) -> Words:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes = _mix_bits(hashes + hash_cells(column))
    return hashes


def hash_cells(column: Column) -> Words:
    """Hash each cell, ignoring case. The hashes of text are comparable only within one process."""
    if column.kind == "numbers":
        return _mix_bits(np.where(column.missing, np.nan, column.numbers + 0.0).view(np.uint64))
    label_hashes = np.array([*(hash(label.casefold()) for label in column.labels), 0], np.int64)
    entries = label_hashes.view(np.uint64)[column.codes]
    if not column.has_lists:
        return entries
    if column.kind in ("ranking", "ratings"):
        entries = _mix_bits(entries + column.compute_steps().astype(np.uint64))
    sums = np.append(np.uint64(0), np.cumsum(entries))
    return np.diff(sums[column.starts])


def _mix_bits(words: Words) -> Words:
    """Apply the finaliser of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
