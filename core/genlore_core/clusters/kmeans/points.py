"""The points to cluster, and their division into blocks: k-d tree leaves of one SIMD vector each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from genlore_core.clusters.kmeans.kd_tree import sort_into_leaves
from genlore_core.kernels.arrays import Floats, Ints, allocate_aligned
from genlore_core.kernels.jit import kernel
from genlore_core.kernels.simd import LANE_COUNT, pad_to_lanes

_LOOSE_BOX_RATIO = 1.5
"""Boxes are loose if their median squared diagonal exceeds this multiple of the points' total variance."""

_VARIANCE_SAMPLE_BLOCKS = 100
"""The total variance is estimated from as many points as this number of blocks holds."""


class PointSet(NamedTuple):
    """Weighted points. A point is one row, or the mean of a must-link component of several rows."""

    points: Floats
    weights: Floats
    """The number of rows in each point."""
    cannot_link_starts: Ints
    cannot_links: Ints
    """Each point's cannot-link neighbours, in CSR form with the offsets `cannot_link_starts`."""
    rows: Floats
    row_points: Ints
    """For each row, the index of its point."""


class PointBlocks(NamedTuple):
    """Consecutive points in blocks of `LANE_COUNT`, each with its bounding box."""

    values: Floats
    """Coordinates by block, dimension and lane."""
    low: Floats
    high: Floats
    """With `low`, the corners of the bounding boxes, by dimension and block."""
    has_loose_boxes: bool
    """Whether the boxes are too large to prune many centroids, as in high dimensions."""


def build_point_set(
    rows: Floats,
    row_points: Ints | None = None,
    cannot_link_rows: Ints | None = None,
    sort: bool = True,
    raise_if_stopped: Callable[[], None] = lambda: None,
) -> PointSet:
    """Merge must-link components into weighted points, and index the cannot-link pairs.

    Args:
        rows: The scaled features, by row and dimension.
        row_points: Each row's must-link component. By default each row is its own point.
        cannot_link_rows: Pairs of row indices, with shape (n, 2).
        sort: Whether to order the points so that each block is spatially compact.
        raise_if_stopped: Called between the levels of the sort.
    """
    points, weights = rows, np.ones(len(rows))
    if row_points is None:
        row_points = np.arange(len(rows))
    else:
        weights = np.bincount(row_points).astype(np.float64)
        points = np.column_stack([np.bincount(row_points, column) / weights for column in rows.T])
    if sort:
        points, order = sort_into_leaves(points, raise_if_stopped)
        new_indices = np.empty_like(order)
        new_indices[order] = np.arange(len(order))
        weights, row_points = weights[order], new_indices[row_points]
    pairs = row_points[np.empty((0, 2), np.int64) if cannot_link_rows is None else cannot_link_rows]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    first, second = np.concatenate([pairs, pairs[:, ::-1]]).T
    starts = np.bincount(first + 1, minlength=len(points) + 1)
    np.cumsum(starts, out=starts)
    return PointSet(points, weights, starts, second[np.argsort(first, kind="stable")], rows, row_points)


def build_point_blocks(points: Floats) -> PointBlocks:
    block_count, dimension_count = pad_to_lanes(len(points)) // LANE_COUNT, points.shape[1]
    low, high = np.zeros((2, dimension_count, pad_to_lanes(block_count)))
    values = allocate_aligned(block_count * dimension_count * LANE_COUNT).reshape(
        block_count, dimension_count, LANE_COUNT
    )
    blocks = PointBlocks(values, low, high, has_loose_boxes=False)
    _fill_blocks(blocks, points)
    squared_diagonal = np.median(((high - low)[:, :block_count] ** 2).sum(0))
    total_variance = points[:: 1 + block_count // _VARIANCE_SAMPLE_BLOCKS].var(0).sum()
    return blocks._replace(has_loose_boxes=bool(squared_diagonal > _LOOSE_BOX_RATIO * total_variance))


@kernel
def _fill_blocks(blocks: PointBlocks, points: Floats) -> None:
    """Write the coordinates and boxes. The last block is padded with copies of the last point."""
    for block in range(len(blocks.values)):
        for j in range(points.shape[1]):
            low = high = points[block * LANE_COUNT, j]
            for lane in range(LANE_COUNT):
                value = points[min(block * LANE_COUNT + lane, len(points) - 1), j]
                blocks.values[block, j, lane] = value
                low, high = min(low, value), max(high, value)
            blocks.low[j, block], blocks.high[j, block] = low, high
