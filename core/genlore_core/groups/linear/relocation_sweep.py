"""A Metropolis sweep of relocations.

It finds each unit's best other group with vector instructions, and examines the unit only if that passes its
threshold.
"""

import math

import numpy as np

from genlore_core.groups.linear.gain_table import (
    SMOOTHING,
    GainTable,
    LinearArrays,
    compute_side_value,
    smooth_excess,
)
from genlore_core.groups.linear.moves import (
    CHUNK_SIZE,
    NOISE,
    NOISE_SIZE,
    RELOCATION,
    TRIALS,
    WORK,
    Workspace,
    compute_threshold,
    try_move,
)
from genlore_core.groups.linear.remainder import Remainder
from genlore_core.kernels.arrays import Array, Index, Ints, Words
from genlore_core.kernels.jit import always_inline, inline
from genlore_core.kernels.rng import random_index, random_signed_index

_MAX_SWEEP_WORK = 10_000_000
"""A longer sweep is suspended, so that cancellation is checked in time."""


@inline
def _list_targets(arrays: LinearArrays, table: GainTable, section: int, targets: Ints) -> np.uint32:
    """List a section's groups that have room, with only one of any equivalent empty groups. Count them."""
    count, skips_empty, end = np.uint32(0), False, arrays.group_starts[section + 1]
    for index in range(arrays.group_starts[section], end + len(table.sizes) - arrays.real_group_count):
        group = np.uint32(index if index < end else arrays.real_group_count)
        is_empty = table.sizes[group] == 0 and group < arrays.real_group_count
        if table.sizes[group] < table.max_sizes[group] and not (is_empty and skips_empty):
            targets[count], count = group, np.uint32(count + 1)
            skips_empty |= bool(is_empty and arrays.has_interchangeable_groups)
    return count


@inline
def _find_best_targets(
    arrays: LinearArrays, table: GainTable, targets: Ints, values: Array, start: Index, count: Index
) -> None:
    """Set `values[0]` to about the highest value of another group, for `count` units from `start`."""
    best, candidates = values[0], values[1]
    best[:] = -math.inf
    groups = table.groups[start:]
    for group in targets:
        gains = table.gains[group, start:]
        if table.has_side_values:
            # Exact for a unit of one item.
            size = np.uint32(table.sizes[group] + 1)
            size_penalty = (
                table.penalty_weights[len(arrays.lower), group] * arrays.size_violations[group, size]
            )
            offset = np.float32(arrays.size_values[group, size] - size_penalty - table.side_values[group])
            for index in range(count):
                candidates[index] = gains[index] + offset
            for row in range(np.uint32(len(arrays.lower))):
                loads = arrays.loads[arrays.load_indices[row, group], start:]
                weight = table.penalty_weights[row, group]
                room = arrays.upper[row, group] - table.group_loads[row, group]
                lack = arrays.lower[row, group] - table.group_loads[row, group]
                for index in range(count):
                    excess = max(loads[index] - room, lack - loads[index])
                    candidates[index] -= np.float32(weight * smooth_excess(excess, table.totals[SMOOTHING]))
            gains = candidates
        for index in range(count):
            value = gains[index] if groups[index] != np.uint32(group) else np.float32(-math.inf)
            best[index] = max(best[index], value)


@inline
def _compute_exit_cost(arrays: LinearArrays, table: GainTable, unit: Index) -> float:
    source = table.groups[unit]
    cost = float(table.gains[source, unit])
    if table.has_side_values:
        sentinel = np.uint32(len(table.groups))
        cost += table.side_values[source] - compute_side_value(arrays, table, source, sentinel, unit)
    return cost


@inline
def _find_target(
    arrays: LinearArrays,
    table: GainTable,
    targets: Ints,
    unit: Index,
    threshold: np.float32,
    rng_state: Words,
) -> tuple[Index, float]:
    """Return the first of `targets`, from a random one, whose delta exceeds `threshold`, and that delta."""
    source, size, sentinel = table.groups[unit], arrays.unit_sizes[unit], np.uint32(len(table.groups))
    if not arrays.is_movable[unit] or table.sizes[source] - size < table.min_sizes[source]:
        return source, -math.inf
    exit_cost, position = (
        _compute_exit_cost(arrays, table, unit),
        random_signed_index(rng_state, len(targets)),
    )
    for _ in range(len(targets)):
        position = position + 1 if position + 1 < len(targets) else 0
        target = targets[position]
        if target == source or table.sizes[target] + size > table.max_sizes[target]:
            continue
        delta = table.gains[target, unit] - exit_cost
        if table.has_side_values:
            delta += compute_side_value(arrays, table, target, unit, sentinel) - table.side_values[target]
        if delta > threshold:
            return target, delta
    return source, -math.inf


@always_inline
def sweep_relocations(
    arrays: LinearArrays,
    table: GainTable,
    remainder: Remainder | None,
    workspace: Workspace,
    rng_state: Words,
    temperature: float,
) -> None:
    """Offer each unit one relocation. The filter's values are as of the start of the unit's chunk."""
    unit_count, best_values = len(table.groups), workspace.chunk_values[0]
    counts, side_work = workspace.counts[RELOCATION], (3 + 3 * len(arrays.lower)) * table.has_side_values
    counts[WORK] += 100
    work_limit = counts[WORK] + _MAX_SWEEP_WORK
    first = workspace.cursors[RELOCATION]
    while first < unit_count:
        section = arrays.unit_sections[first]
        end = min(first + CHUNK_SIZE, arrays.unit_starts[section + 1])
        start, count = np.uint32(first), np.uint32(end - first)
        targets = workspace.targets[: _list_targets(arrays, table, section, workspace.targets)]
        counts[TRIALS] += count
        group_count = arrays.group_starts[section + 1] - arrays.group_starts[section]
        counts[WORK] += (
            group_count
            + len(table.sizes)
            - arrays.real_group_count
            + count * (2.3 + side_work + len(targets) * (0.12 + 0.08 * side_work))
        )
        _find_best_targets(arrays, table, targets, workspace.chunk_values, start, count)
        noise = NOISE[random_index(rng_state, NOISE_SIZE) :]
        for index in range(count):
            unit, threshold = np.uint32(start + index), compute_threshold(temperature, noise[index])
            if best_values[index] - _compute_exit_cost(arrays, table, unit) <= threshold:
                continue
            counts[WORK] += 10 + len(targets) * (1 + side_work) // 2
            target, delta = _find_target(arrays, table, targets, unit, threshold, rng_state)
            if delta > threshold:
                move = unit, target, np.uint32(unit_count)
                try_move(arrays, table, remainder, counts, rng_state, temperature, move, delta)
        workspace.cursors[RELOCATION], first = end if end < unit_count else 0, end
        if counts[WORK] > work_limit:
            return
