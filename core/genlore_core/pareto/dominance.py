"""Kernels that compare and thin sets of points. A point is a row of objectives, and higher is better."""

import math

from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.kernels.jit import inline, kernel

_IS_BETTER, _IS_WORSE = 1, 2
_LENGTH_WEIGHT = 0.15
"""A squared distance is the product of one point's gain and loss against the other, plus this times their
squares. The product alone maximises the hypervolume. The squares also cover the front where it is flat."""
CHUNK_SIZE = 128
"""A point is compared with this many others at once, in loops that vectorise."""


@kernel
def count_dominators(columns: Floats, tolerances: Floats, max_count: int, counts: Ints, flags: Ints) -> None:
    """Count the points that dominate each point, up to `max_count`.

    Args:
        columns: The points, transposed. The last ones are tried first, so they should be the best.
        tolerances: Values within their objective's tolerance are equal.
        max_count: Also the count of a duplicate of an earlier point.
        counts: The output.
        flags: A scratch array of `CHUNK_SIZE`.
    """
    for row in range(len(counts)):
        count = 0
        for stop in range(len(counts), 0, -CHUNK_SIZE):
            start = max(stop - CHUNK_SIZE, 0)
            for i in range(stop - start):
                flags[i] = 0
            for column in range(len(columns)):
                values, value = columns[column, start:stop], columns[column, row]
                high, low = value + tolerances[column], value - tolerances[column]
                for i in range(len(values)):
                    flags[i] |= _IS_BETTER * (values[i] > high) | _IS_WORSE * (values[i] < low)
            for i in range(stop - start):
                count += (flags[i] == _IS_BETTER) + max_count * ((flags[i] == 0) & (start + i < row))
            if count >= max_count:
                break
        counts[row] = min(count, max_count)


@inline
def _find_nearest(points: Floats, is_kept: Bools, row: int) -> tuple[int, float]:
    """Return the nearest other kept point, and its squared distance. See `_LENGTH_WEIGHT`."""
    nearest, min_distance = row, math.inf
    for other in range(len(points)):
        gain = loss = 0.0
        for column in range(points.shape[1]):
            difference = points[row, column] - points[other, column]
            gain, loss = gain + max(difference, 0.0), loss - min(difference, 0.0)
        distance = gain * loss + _LENGTH_WEIGHT * (gain * gain + loss * loss)
        if (distance < min_distance) & is_kept[other] & (other != row):
            nearest, min_distance = other, distance
    return nearest, min_distance


@inline
def _estimate_contribution(points: Floats, is_kept: Bools, row: int) -> float:
    """Estimate the volume that only this point dominates. It is exact for two objectives, within the ends.

    Each other point limits the box in the objective in which it falls furthest behind.
    """
    volume = 1.0
    for column in range(points.shape[1]):
        extent = 1.0
        for other in range(len(points)):
            lead, max_lead = points[row, column] - points[other, column], -math.inf
            for other_column in range(points.shape[1]):
                max_lead = max(max_lead, points[row, other_column] - points[other, other_column])
            if (lead == max_lead) & is_kept[other] & (other != row):
                extent = min(extent, lead)
        volume *= max(extent, 0.0)
    return volume


@kernel
def thin_points(
    points: Floats, is_protected: Bools, size: int, is_kept: Bools, neighbors: Ints, distances: Floats
) -> None:
    """Clear `is_kept` for all but `size` points, by removing one of the closest pair at a time.

    The one that adds less hypervolume is removed, so thinning also advances the front. `size` must
    be at least the number of protected points. `neighbors` and `distances` are scratch arrays.
    """
    for row in range(len(points)):
        neighbors[row], distances[row] = _find_nearest(points, is_kept, row)
    for _ in range(len(points) - size):
        removed, min_distance = 0, math.inf
        for row in range(len(points)):
            if (distances[row] <= min_distance) & is_kept[row] & ~is_protected[row]:
                removed, min_distance = row, distances[row]
        rival = neighbors[removed]
        if not is_protected[rival] and _estimate_contribution(
            points, is_kept, rival
        ) < _estimate_contribution(points, is_kept, removed):
            removed = rival
        is_kept[removed] = False
        for row in range(len(points)):
            if (neighbors[row] == removed) & is_kept[row]:
                neighbors[row], distances[row] = _find_nearest(points, is_kept, row)


@kernel
def compute_r2_indicator(points: Floats, weights: Floats) -> float:
    """Return the mean, over the rows of `weights`, of the best weighted minimum of a point's objectives."""
    total = 0.0
    for direction in range(len(weights)):
        best = 0.0
        for row in range(len(points)):
            value = math.inf
            for column in range(points.shape[1]):
                value = min(value, points[row, column] * weights[direction, column])
            best = max(best, value)
        total += best
    return total / len(weights)
