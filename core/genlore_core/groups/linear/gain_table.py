"""A solution of a `LinearModel` as kernel arrays, with each unit's gain in each group.

A unit's gain in a group is its own value there, plus its pair weights with the group's members, minus the
penalties of its conflicts with them. A group's side value is the value of its size, minus the penalties of
its rows and of its size.
"""

from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Array, Bools, Floats, Index, Ints
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.primitives import to_signed

TABLE_VALUE, VIOLATED_GROUPS, VIOLATED_PAIRS, BEST_VALUE, SMOOTHING = range(5)
"""The entries of `GainTable.totals`. The smoothing is the distance on each side of a row's bound, in mean
loads, over which its penalty is quadratic."""
MIN_SMOOTHING = 1e-9


class Adjacency(NamedTuple):
    """A symmetric graph in CSR format. Unit i's neighbours are `neighbors[starts[i]:starts[i + 1]]`."""

    starts: Ints
    neighbors: Ints
    weights: Array


class LinearArrays(NamedTuple):
    """The immutable arrays. Unit `len(is_movable)` is a sentinel with no size and no loads."""

    unit_sizes: Ints
    has_components: bool
    """Whether any unit has several items, so that a swap can change sizes."""
    has_interchangeable_groups: bool
    is_movable: Bools
    unit_values: Array
    dense_weights: Array
    """The pair weights in float32, which doubles the speed of an update. No rows if they are sparse."""
    sparse_weights: Adjacency
    real_group_count: int
    """Pair weights and conflicts count only in groups below this index."""
    unit_sections: Ints
    group_sections: Ints
    unit_starts: Ints
    group_starts: Ints
    """The first unit, and the first group, of each section and of one past the last."""
    size_values: Floats
    size_violations: Floats
    """By group and size: the distance to the nearest allowed size."""
    loads: Floats
    load_indices: Ints
    """By row and group: the index into `loads`."""
    lower: Floats
    upper: Floats


class GainTable(NamedTuple):
    """One solution, its penalty weights and its incrementally maintained tables."""

    groups: Ints
    positions: Ints
    members: Ints
    member_counts: Ints
    sizes: Ints
    """The number of items in each group."""
    min_sizes: Ints
    max_sizes: Ints
    """No move crosses these two bounds."""
    gains: Array
    """By group and unit."""
    conflicts: Adjacency
    """Its weights are the negated penalties."""
    has_side_values: bool
    """False if every side value is 0, whatever the moves."""
    group_loads: Floats
    penalty_weights: Floats
    """By row and group. The last row is for the sizes."""
    side_values: Floats
    is_violated: Bools
    totals: Floats
    best_groups: Ints
    """The best feasible solution seen, whose value is `totals[BEST_VALUE]`."""


@inline
def can_enter(arrays: LinearArrays, unit: Index, group: Index) -> bool:
    """Return whether `group` is in the unit's section, or is that of the unassigned items."""
    return bool(
        group >= arrays.real_group_count or arrays.group_sections[group] == arrays.unit_sections[unit]
    )


@inline
def measure_row_violation(arrays: LinearArrays, row: Index, group: Index, load: float) -> float:
    return max(load - arrays.upper[row, group], 0.0) + max(arrays.lower[row, group] - load, 0.0)


@inline
def smooth_excess(excess: float, smoothing: float) -> float:
    """Return `max(excess, 0)` with a rounded corner, as in an augmented Lagrangian.

    The slope at a bound then acts as the row's dual price: it rewards leaving a full group.
    """
    curved = min(max(excess + smoothing, 0.0), 2 * smoothing)
    return curved * curved * (0.25 / smoothing) + max(excess - smoothing, 0.0)


@inline
def compute_side_value(
    arrays: LinearArrays, table: GainTable, group: Index, entering: Index, leaving: Index
) -> float:
    """Return the group's side value if `entering` replaced `leaving`. Either can be the sentinel."""
    size = np.uint32(table.sizes[group] + arrays.unit_sizes[entering] - arrays.unit_sizes[leaving])
    row_count = np.uint32(len(arrays.lower))
    value = arrays.size_values[group, size]
    value -= table.penalty_weights[row_count, group] * arrays.size_violations[group, size]
    for row in range(row_count if size else np.uint32(0)):
        index = arrays.load_indices[row, group]
        load = table.group_loads[row, group] + arrays.loads[index, entering] - arrays.loads[index, leaving]
        excess = max(load - arrays.upper[row, group], arrays.lower[row, group] - load)
        value -= table.penalty_weights[row, group] * smooth_excess(excess, table.totals[SMOOTHING])
    return float(value)


@inline
def update_side_value(arrays: LinearArrays, table: GainTable, group: Index) -> None:
    sentinel = np.uint32(len(table.groups))
    table.side_values[group] = compute_side_value(arrays, table, group, sentinel, sentinel)
    is_violated = arrays.size_violations[group, table.sizes[group]] > 0
    for row in range(np.uint32(len(arrays.lower) if table.sizes[group] else 0)):
        is_violated |= measure_row_violation(arrays, row, group, table.group_loads[row, group]) > 0
    table.totals[VIOLATED_GROUPS] += int(is_violated) - int(table.is_violated[group])
    table.is_violated[group] = is_violated


@inline
def _add_sparse_weights(graph: Adjacency, gains: Array, unit: Index, sign: int) -> None:
    factor = graph.weights.dtype.type(sign)
    for entry in range(graph.starts[unit], graph.starts[unit + 1]):
        gains[graph.neighbors[entry]] += factor * graph.weights[entry]


@inline
def _update_group(arrays: LinearArrays, table: GainTable, unit: Index, group: Index, sign: int) -> None:
    """Add `unit` to the tables of `group` (`sign` 1), or subtract it (-1)."""
    table.totals[TABLE_VALUE] += sign * table.gains[group, unit]
    table.sizes[group] += sign * arrays.unit_sizes[unit]
    for row in range(np.uint32(len(arrays.lower))):
        table.group_loads[row, group] += sign * arrays.loads[arrays.load_indices[row, group], unit]
    if group >= arrays.real_group_count:
        return
    gains, factor = table.gains[group], np.float32(sign)
    if len(arrays.dense_weights):
        weights = arrays.dense_weights[unit]
        for other in range(np.uint32(len(weights))):
            gains[other] += factor * weights[other]
    _add_sparse_weights(arrays.sparse_weights, gains, unit, sign)
    conflicts, conflict_count = table.conflicts, 0
    for entry in range(conflicts.starts[unit], conflicts.starts[unit + 1]):
        gains[conflicts.neighbors[entry]] += factor * conflicts.weights[entry]
        conflict_count += table.groups[conflicts.neighbors[entry]] == group
    table.totals[VIOLATED_PAIRS] += sign * conflict_count


@inline
def _insert_unit(arrays: LinearArrays, table: GainTable, unit: Index, group: Index) -> None:
    table.groups[unit], table.positions[unit] = group, table.member_counts[group]
    table.members[group, table.member_counts[group]] = unit
    table.member_counts[group] += 1
    _update_group(arrays, table, unit, group, 1)


@inline
def _remove_unit(arrays: LinearArrays, table: GainTable, unit: Index) -> None:
    group = table.groups[unit]
    table.member_counts[group] -= 1
    last = table.members[group, table.member_counts[group]]
    table.members[group, table.positions[unit]], table.positions[last] = last, table.positions[unit]
    table.groups[unit] = len(table.sizes)
    _update_group(arrays, table, unit, group, -1)


@inline
def apply_exchange(arrays: LinearArrays, table: GainTable, unit: Index, target: Index, other: Index) -> None:
    """Move `unit` to `target`, and `other` from there to the group of `unit` unless it is the sentinel."""
    source, is_swap = table.groups[unit], other != len(table.groups)
    _remove_unit(arrays, table, unit)
    if is_swap:
        _remove_unit(arrays, table, other)
        _insert_unit(arrays, table, other, source)
    _insert_unit(arrays, table, unit, target)
    if table.has_side_values:
        update_side_value(arrays, table, source)
        update_side_value(arrays, table, target)


@kernel
def load_groups(arrays: LinearArrays, table: GainTable, groups: Ints) -> None:
    """Rebuild every table from `groups`. A unit that exceeds `max_sizes` goes to its emptiest option.

    It also discards accumulated rounding errors, and applies changed penalty weights.
    """
    group_count = len(table.sizes)
    for group in range(group_count):
        table.member_counts[group] = table.sizes[group] = 0
        table.is_violated[group] = False
        table.group_loads[:, group] = 0
        for unit in range(len(groups)):
            table.gains[group, unit] = arrays.unit_values[group, unit]
    table.totals[:BEST_VALUE] = 0
    table.groups[:] = group_count
    for is_movable in (False, True):
        for unit in range(len(groups)):
            if arrays.is_movable[unit] != is_movable:
                continue
            group = to_signed(groups[unit])
            if table.sizes[group] + arrays.unit_sizes[unit] > table.max_sizes[group]:
                for other in range(group_count):
                    if can_enter(arrays, unit, other) and (
                        table.max_sizes[other] - table.sizes[other]
                        > table.max_sizes[group] - table.sizes[group]
                    ):
                        group = other
            _insert_unit(arrays, table, np.uint32(unit), np.uint32(group))
    for group in range(np.uint32(group_count)):
        update_side_value(arrays, table, np.uint32(group))
