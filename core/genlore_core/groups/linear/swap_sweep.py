"""A Metropolis sweep of swaps.

A swap's delta is the sum of two relocation deltas minus twice the pair's weight, so the highest relocation
deltas of two groups bound every swap between them. A row enters that bound through a linear lower bound on
its penalty. In a good solution, the bound rejects nearly all swaps without evaluating them.
"""

import math

import numpy as np

from genlore_core.groups.linear.gain_table import (
    SMOOTHING,
    Adjacency,
    GainTable,
    LinearArrays,
    compute_side_value,
    smooth_excess,
)
from genlore_core.groups.linear.moves import (
    SWAP,
    TRIALS,
    WORK,
    Workspace,
    draw_threshold,
    try_move,
)
from genlore_core.groups.linear.remainder import Remainder
from genlore_core.kernels.arrays import Array, Index, Words
from genlore_core.kernels.jit import always_inline, inline
from genlore_core.kernels.rng import random_signed_index

_TIGHT_ROW_SLACK = 0.5
"""A row within this many mean loads of a bound enters the bound on swaps with its penalty's slope."""
_MAX_VISIT_WORK = 200_000
"""The search for a swap between two large groups is abandoned after this much work."""


@inline
def _linearize_penalty(
    arrays: LinearArrays, table: GainTable, row: Index, group: Index
) -> tuple[float, float]:
    """Return the slope of a line that is nowhere above the row's penalty, and its present distance below."""
    load, weight = table.group_loads[row, group], table.penalty_weights[row, group]
    above, below = load - arrays.upper[row, group], arrays.lower[row, group] - load
    excess, width = max(above, below), max(table.totals[SMOOTHING], _TIGHT_ROW_SLACK)
    if excess <= -width:
        return 0.0, 0.0
    slope = min((excess + width) / (2 * width), 1.0)
    distance = smooth_excess(excess, table.totals[SMOOTHING]) - slope * (
        excess + table.totals[SMOOTHING] * (1 - slope)
    )
    return weight * (slope if above > below else -slope), weight * distance


@inline
def _bound_relocation_deltas(
    arrays: LinearArrays, table: GainTable, deltas: Array, source: Index, target: Index
) -> np.float32:
    """Fill `deltas` for the members of `source`, and return their maximum."""
    members, count = table.members[source], table.member_counts[source]
    max_delta = np.float32(-math.inf)
    for position in range(count):
        delta = table.gains[target, members[position]] - table.gains[source, members[position]]
        deltas[position], max_delta = delta, max(max_delta, delta)
    if not table.has_side_values:
        return max_delta
    row_count = np.uint32(len(arrays.lower))
    relief = table.penalty_weights[row_count, source] * arrays.size_violations[source, table.sizes[source]]
    relief *= arrays.has_components
    for row in range(row_count):
        source_slope, distance = _linearize_penalty(arrays, table, row, source)
        target_slope, _ = _linearize_penalty(arrays, table, row, target)
        source_loads = arrays.loads[arrays.load_indices[row, source]]
        target_loads = arrays.loads[arrays.load_indices[row, target]]
        relief += distance
        for position in range(count):
            unit = members[position]
            deltas[position] += source_slope * source_loads[unit] - target_slope * target_loads[unit]
    max_delta = np.float32(-math.inf)
    for position in range(count):
        deltas[position] += relief
        max_delta = max(max_delta, deltas[position])
    return max_delta


@inline
def _scatter_weights(graph: Adjacency, unit: Index, unit_weights: Array, is_reset: bool) -> None:
    for entry in range(graph.starts[unit], graph.starts[unit + 1]):
        neighbor = graph.neighbors[entry]
        unit_weights[neighbor] = np.float32(0) if is_reset else unit_weights[neighbor] + graph.weights[entry]


@inline
def _compute_swap_delta(
    arrays: LinearArrays, table: GainTable, unit: Index, other: Index, weight_correction: float
) -> float:
    """Return the exact delta of a swap, or -inf if the sizes, the sections or the pins forbid it."""
    source, target = table.groups[unit], table.groups[other]
    growth = arrays.unit_sizes[other] - arrays.unit_sizes[unit]
    if not (arrays.is_movable[unit] and arrays.is_movable[other]):
        return -math.inf
    if arrays.unit_sections[unit] != arrays.unit_sections[other]:
        return -math.inf
    if growth and not (
        table.min_sizes[source] <= table.sizes[source] + growth <= table.max_sizes[source]
        and table.min_sizes[target] <= table.sizes[target] - growth <= table.max_sizes[target]
    ):
        return -math.inf
    delta = float(table.gains[target, unit] - table.gains[source, unit]) - weight_correction
    delta += table.gains[source, other] - table.gains[target, other]
    if table.has_side_values:
        delta += compute_side_value(arrays, table, source, other, unit) - table.side_values[source]
        delta += compute_side_value(arrays, table, target, unit, other) - table.side_values[target]
    return float(delta)


@inline
def _find_swap(
    arrays: LinearArrays,
    table: GainTable,
    workspace: Workspace,
    groups: tuple[Index, Index],
    threshold: np.float32,
    rng_state: Words,
) -> tuple[Index, Index, float]:
    """Return the first swap between two groups whose delta exceeds `threshold`. Else the delta is -inf."""
    source, target = groups
    deltas, other_deltas = workspace.relocation_deltas[0], workspace.relocation_deltas[1]
    count, other_count = table.member_counts[source], table.member_counts[target]
    factor = np.float32(1 + (max(source, target) < arrays.real_group_count))
    max_delta = _bound_relocation_deltas(arrays, table, deltas, source, target)
    min_delta = threshold - _bound_relocation_deltas(arrays, table, other_deltas, target, source)
    min_delta += np.float32(factor * workspace.min_weight)
    unit = other = np.uint32(0)
    if max_delta <= min_delta:
        return unit, other, -math.inf
    delta, work, position = -math.inf, 10, random_signed_index(rng_state, count)
    others, is_dense = table.members[target], len(arrays.dense_weights) > 0
    for _ in range(count):
        position = position + 1 if position + 1 < count else 0
        if deltas[position] <= min_delta:
            continue
        unit, required = table.members[source, position], threshold - deltas[position]
        weights = arrays.dense_weights[unit] if is_dense else workspace.unit_weights
        _scatter_weights(arrays.sparse_weights, unit, workspace.unit_weights, False)
        _scatter_weights(table.conflicts, unit, workspace.unit_weights, False)
        work += (
            8
            + other_count
            + 2 * (arrays.sparse_weights.starts[unit + 1] - arrays.sparse_weights.starts[unit])
        )
        for other_position in range(other_count):
            other = others[other_position]
            if other_deltas[other_position] - factor * weights[other] > required:
                weight = weights[other] + (workspace.unit_weights[other] if is_dense else 0)
                delta = _compute_swap_delta(arrays, table, unit, other, factor * weight)
                work += 10 + 6 * len(arrays.lower)
                if delta > threshold:
                    break
        _scatter_weights(arrays.sparse_weights, unit, workspace.unit_weights, True)
        _scatter_weights(table.conflicts, unit, workspace.unit_weights, True)
        if delta > threshold or work > _MAX_VISIT_WORK:
            break
    workspace.counts[SWAP, WORK] += work
    return unit, other, delta


@always_inline
def sweep_swaps(
    arrays: LinearArrays,
    table: GainTable,
    remainder: Remainder | None,
    workspace: Workspace,
    rng_state: Words,
    temperature: float,
    work_limit: float,
) -> None:
    """Visit pairs of groups in a cycle, with one threshold each, until the swaps' work reaches the limit."""
    counts, group_count = workspace.counts[SWAP], len(table.sizes)
    member_work = 1 + (1 + 1.5 * len(arrays.lower)) * table.has_side_values
    while counts[WORK] < work_limit:
        workspace.cursors[SWAP] = workspace.cursors[SWAP] % (group_count - 1) + 1
        source = np.uint32(workspace.cursors[SWAP])
        is_real = source < arrays.real_group_count
        first = np.uint32(arrays.group_starts[arrays.group_sections[source]] if is_real else 0)
        counts[WORK] += 5 + source - first
        for target in range(first, source if table.sizes[source] else np.uint32(0)):
            if not table.sizes[target]:
                continue
            threshold = draw_threshold(temperature, rng_state)
            counts[WORK] += (8 + table.member_counts[source] + table.member_counts[target]) * member_work
            counts[TRIALS] += 1
            unit, other, delta = _find_swap(
                arrays, table, workspace, (source, np.uint32(target)), threshold, rng_state
            )
            if delta > threshold:
                try_move(
                    arrays,
                    table,
                    remainder,
                    counts,
                    rng_state,
                    temperature,
                    (unit, np.uint32(target), other),
                    delta,
                )
