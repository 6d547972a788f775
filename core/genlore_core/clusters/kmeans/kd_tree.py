"""Orders points as the leaves of a k-d tree, each of which fills one SIMD vector."""

from collections.abc import Callable

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.simd import LANE_COUNT

_SPLIT_SAMPLE_SIZE = 64
"""The number of points from which a node's split dimension is chosen."""
_GOLDEN_FRACTION = 0.6180339887498949
_MAX_SUBTREE_BYTES = 4 << 20
"""A subtree of this size is copied, so that its remaining levels are built in the CPU's cache."""


def sort_into_leaves(points: Floats, raise_if_stopped: Callable[[], None]) -> tuple[Floats, Ints]:
    """Return the points in the order of the leaves, and their indices in `points`. O(n d log n)."""

    def split_levels(points: Floats, node_size: int, leaf_size: int) -> Ints:
        order, keys = np.arange(len(points)), np.empty(len(points))
        while node_size > leaf_size:
            raise_if_stopped()
            _split_nodes(points, order, keys, node_size)
            node_size //= 2
        return order

    points = np.ascontiguousarray(points)
    subtree_size = tree_size = max(1 << (len(points) - 1).bit_length(), LANE_COUNT)
    while subtree_size > LANE_COUNT and subtree_size * points[0].nbytes > _MAX_SUBTREE_BYTES:
        subtree_size //= 2
    order, sorted_points = split_levels(points, tree_size, subtree_size), np.empty_like(points)
    for start in range(0, len(points), subtree_size):
        span = slice(start, start + subtree_size)
        subtree = points.take(order[span], axis=0)
        subtree_order = split_levels(subtree, subtree_size, LANE_COUNT)
        sorted_points[span], order[span] = subtree.take(subtree_order, axis=0), order[span][subtree_order]
    return sorted_points, order


@kernel
def _split_nodes(points: Floats, order: Ints, keys: Floats, node_size: int) -> None:
    """Build one level: split each run of `node_size` entries of `order` on one dimension."""
    for start in range(0, len(order) - node_size // 2, node_size):
        end = min(start + node_size, len(order))
        dimension = _find_split_dimension(points, order, start, end)
        for index in range(start, end):
            keys[index] = points[order[index], dimension]
        _select_median(keys, order, start, start + node_size // 2, end)


@inline
def _find_split_dimension(points: Floats, order: Ints, start: int, end: int) -> int:
    """Return the dimension with the highest variance in a sample of the points in `order[start:end]`."""
    split_dimension, max_variation, step = 0, -1.0, 1 + (end - start) // _SPLIT_SAMPLE_SIZE
    for j in range(points.shape[1]):
        count = total = squares = 0.0
        for index in range(start, end, step):
            difference = points[order[index], j] - points[order[start], j]
            count, total, squares = count + 1, total + difference, squares + difference * difference
        if squares - total * total / count > max_variation:
            split_dimension, max_variation = j, squares - total * total / count
    return split_dimension


@inline
def _select_median(keys: Floats, order: Ints, start: int, middle: int, end: int) -> None:
    """Reorder `keys` and `order` by quickselect, so that no key before `middle` exceeds a later one."""
    fraction = 0.0
    while start < middle < end:
        fraction += _GOLDEN_FRACTION  # fixed positions would take quadratic time on sorted keys
        fraction -= int(fraction)
        third = (end - start) / 3
        a, b, c = (
            keys[start + int(fraction * third)],
            keys[start + int((fraction + 1) * third)],
            keys[min(start + int((fraction + 2) * third), end - 1)],
        )
        pivot = max(min(a, b), min(max(a, b), c))  # the median of three
        boundary = _partition_keys(keys, order, start, end, pivot, False)
        if boundary == start:  # the pivot is the minimum, so separate the keys that equal it
            boundary = _partition_keys(keys, order, start, end, pivot, True)
            if boundary > middle:
                return
        if boundary <= middle:
            start = boundary
        else:
            end = boundary


@inline
def _partition_keys(keys: Floats, order: Ints, start: int, end: int, pivot: float, is_inclusive: bool) -> int:
    """Move the keys below `pivot` to the front, and return their end. This is Lomuto's, without branches."""
    boundary = np.uint64(start)  # an unsigned index needs no test for wraparound
    for index in range(np.uint64(start), np.uint64(end)):
        key, point = keys[index], order[index]
        keys[index], order[index] = keys[boundary], order[boundary]
        keys[boundary], order[boundary] = key, point
        boundary += np.uint64(not key > pivot if is_inclusive else key < pivot)
    return int(np.int64(boundary))
