"""Estimates empty cells from the rows that are nearest in the other features."""

import numpy as np

from genlore_core.kernels.arrays import Floats

_NEIGHBOR_COUNT = 5
_MAX_DONORS = 1000
_MAX_BLOCK_CELLS = 1 << 22
"""The (row, donor) distances to hold at a time."""


def select_donors(rows: Floats) -> Floats:
    """Return a fixed sample of the centred `rows` with the fewest empty cells, and 0 in those cells."""
    missing_counts = np.isnan(rows).sum(axis=1)
    min_count = min(max(len(rows) // 10, _NEIGHBOR_COUNT), len(rows), _MAX_DONORS)
    candidates = np.flatnonzero(missing_counts <= np.partition(missing_counts, min_count - 1)[min_count - 1])
    if len(candidates) > _MAX_DONORS:
        candidates = np.sort(np.random.default_rng(0).choice(candidates, _MAX_DONORS, replace=False))
    return np.nan_to_num(rows[candidates])


def impute_cells(rows: Floats, donors: Floats) -> None:
    """Replace each NaN in `rows` with the mean of its row's nearest donors."""
    incomplete_rows = np.flatnonzero(np.isnan(rows).any(axis=1))
    neighbor_count = min(_NEIGHBOR_COUNT, len(donors))
    block_size = 1 + _MAX_BLOCK_CELLS // max(len(donors), neighbor_count * rows.shape[1])
    for start in range(0, len(incomplete_rows), block_size):
        indices = incomplete_rows[start : start + block_size]
        is_missing, block = np.isnan(rows[indices]), np.nan_to_num(rows[indices])
        # The squared distance over the row's own dimensions, less a constant for each row.
        distances = ~is_missing @ (donors**2).T - 2 * block @ donors.T
        neighbors = np.argpartition(distances, neighbor_count - 1, axis=1)[:, :neighbor_count]
        rows[indices] = np.where(is_missing, donors[neighbors].mean(axis=1), block)
