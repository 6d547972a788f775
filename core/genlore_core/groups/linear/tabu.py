"""Tabu search for a feasible solution, after TabuCol (Hertz and de Werra, 1987).

Each iteration makes the best relocation of a unit that takes part in a violation, and forbids its reversal
for some iterations. The gain table holds no fitness here: its pair weights are the negated conflicts.
"""

import math
from typing import NamedTuple

import numpy as np

from genlore_core.groups.linear.gain_table import (
    BEST_VALUE,
    TABLE_VALUE,
    VIOLATED_GROUPS,
    GainTable,
    LinearArrays,
    apply_exchange,
    can_enter,
    compute_side_value,
)
from genlore_core.kernels import simd
from genlore_core.kernels.arrays import Array, Index, Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.primitives import to_signed
from genlore_core.kernels.rng import random_index
from genlore_core.memory import track_arrays

_RANDOM_TENURE = 10
_TENURE_PER_CANDIDATE = 0.6
"""The tenure of Galinier and Hao (1999): up to the first value at random, plus the second per candidate."""
_TOLERANCE = 1e-9


class TabuState(NamedTuple):
    unit_gains: Ints
    """The gains by unit and then group, flat and padded for vector loads. The table's `gains` is a view."""
    expiry: Ints
    """In the same layout: the iteration from which the unit may enter the group again."""
    candidates: Ints
    candidate_positions: Ints
    """Each unit's index in `candidates`, or -1."""
    counters: Ints
    """The iteration, and the number of candidates."""
    ties: Array
    """Scratch space for the best moves."""


def create_tabu_state(table: GainTable) -> tuple[GainTable, TabuState]:
    """Return `table` with its gains in the layout of a new state, and that state."""
    group_count, unit_count = table.gains.shape
    unit_gains, expiry = np.zeros((2, table.gains.size + simd.LANE_COUNT), np.int32)
    state = TabuState(
        unit_gains=unit_gains,
        expiry=expiry,
        candidates=np.zeros(unit_count, np.uint32),
        candidate_positions=np.full(unit_count, -1, np.int32),
        counters=np.zeros(2, np.int64),
        ties=np.empty((table.gains.size, 2), np.uint32),
    )
    track_arrays((unit_gains.base, state.ties), "the search's workspace")
    return table._replace(gains=unit_gains[: table.gains.size].reshape(unit_count, group_count).T), state


@inline
def _update_candidates(arrays: LinearArrays, table: GainTable, state: TabuState, group: Index) -> None:
    """List the members of `group` that are in a conflict, or all of them if the group is violated."""
    for unit in table.members[group, : table.member_counts[group]]:
        is_candidate = (table.gains[group, unit] < 0 or table.is_violated[group]) and arrays.is_movable[unit]
        position = state.candidate_positions[unit]
        if is_candidate and position < 0:
            state.candidates[state.counters[1]], state.candidate_positions[unit] = unit, state.counters[1]
            state.counters[1] += 1
        elif position >= 0 and not is_candidate:
            state.counters[1] -= 1
            last = state.candidates[state.counters[1]]
            state.candidates[position], state.candidate_positions[last] = last, position
            state.candidate_positions[unit] = -1


@inline
def _list_best_moves(arrays: LinearArrays, table: GainTable, state: TabuState, aspiration: float) -> int:
    """Write the best moves that are not tabu, or that exceed `aspiration`, to `state.ties`."""
    sentinel, group_count, iteration = np.uint32(len(table.groups)), len(table.sizes), state.counters[0]
    best_delta, tie_count = -math.inf, np.uint32(0)
    for unit in state.candidates[: state.counters[1]]:
        source, size = table.groups[unit], arrays.unit_sizes[unit]
        if table.sizes[source] - size < table.min_sizes[source]:
            continue
        exit_cost = float(table.gains[source, unit])
        if table.has_side_values:
            exit_cost += table.side_values[source] - compute_side_value(arrays, table, source, sentinel, unit)
        # A side value can rise only in a violated group, so the gain alone rejects most targets.
        relief = math.inf if table.totals[VIOLATED_GROUPS] else 2 * _TOLERANCE
        section = arrays.unit_sections[unit]
        end = arrays.group_starts[section + 1] if arrays.real_group_count == group_count else group_count
        for first in range(arrays.group_starts[section], end, simd.LANE_COUNT):
            gains = simd.load(state.unit_gains, unit * group_count + first)
            is_allowed = simd.load(state.expiry, unit * group_count + first) < simd.splat(iteration + 1)
            is_allowed |= simd.splat(aspiration + exit_cost) < gains
            mask = is_allowed & (simd.splat(best_delta + exit_cost - relief) < gains)
            mask &= simd.make_prefix_mask(end - first) & ~simd.make_lane_mask(to_signed(source), first)
            while mask:
                target, mask = np.uint32(first + simd.find_first_lane(mask)), mask & (mask - 1)
                if table.sizes[target] + size > table.max_sizes[target] or not can_enter(
                    arrays, unit, target
                ):
                    continue
                delta = table.gains[target, unit] - exit_cost
                if table.has_side_values:
                    delta += (
                        compute_side_value(arrays, table, target, unit, sentinel) - table.side_values[target]
                    )
                is_tabu = state.expiry[unit * group_count + target] > iteration and delta <= aspiration
                if delta >= best_delta - _TOLERANCE and not is_tabu:
                    tie_count = tie_count if delta <= best_delta + _TOLERANCE else np.uint32(0)
                    state.ties[tie_count, 0], state.ties[tie_count, 1] = unit, target
                    best_delta, tie_count = delta, np.uint32(tie_count + 1)
    return int(tie_count)


@kernel
def run_tabu_search(
    arrays: LinearArrays, table: GainTable, state: TabuState, rng_state: Words, work_limit: int
) -> int:
    """Iterate until no violation is left or `work_limit` is reached, and return the work done."""
    unit_count, group_count = np.uint32(len(table.groups)), np.uint32(len(table.sizes))
    for group in range(group_count):
        _update_candidates(arrays, table, state, group)
    work, move_work = (
        0.0,
        120 + 4 * unit_count // group_count + len(arrays.sparse_weights.neighbors) // unit_count,
    )
    while True:
        value = table.totals[TABLE_VALUE] + (table.side_values.sum() if table.has_side_values else 0.0)
        if value >= table.totals[BEST_VALUE] - _TOLERANCE:
            table.totals[BEST_VALUE] = value
            for unit in range(unit_count):
                table.best_groups[unit] = table.groups[unit]
        if work >= work_limit or not state.counters[1]:
            return int(work)
        state.counters[0] += 1
        work += move_work + state.counters[1] * (
            8 + group_count // (len(arrays.group_starts) - 1) * (4 if table.totals[VIOLATED_GROUPS] else 0.3)
        )
        tie_count = _list_best_moves(arrays, table, state, table.totals[BEST_VALUE] - value + _TOLERANCE)
        if not tie_count:
            continue
        tie = random_index(rng_state, tie_count)
        unit, target = state.ties[tie, 0], state.ties[tie, 1]
        source = table.groups[unit]
        apply_exchange(arrays, table, unit, target, unit_count)
        _update_candidates(arrays, table, state, source)
        _update_candidates(arrays, table, state, target)
        tenure = random_index(rng_state, _RANDOM_TENURE) + int(_TENURE_PER_CANDIDATE * state.counters[1])
        state.expiry[unit * group_count + source] = state.counters[0] + 1 + tenure
