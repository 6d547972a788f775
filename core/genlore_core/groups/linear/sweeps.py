"""The annealing kernel over a `GainTable`. It alternates sweeps, and adapts the rows' penalty weights."""

from typing import NamedTuple

import numpy as np

from genlore_core.groups.linear.gain_table import (
    BEST_VALUE,
    MIN_SMOOTHING,
    SMOOTHING,
    TABLE_VALUE,
    VIOLATED_GROUPS,
    VIOLATED_PAIRS,
    GainTable,
    LinearArrays,
    measure_row_violation,
    update_side_value,
)
from genlore_core.groups.linear.moves import CHANGES, RELOCATION, SWAP, WORK, Workspace
from genlore_core.groups.linear.relocation_sweep import sweep_relocations
from genlore_core.groups.linear.remainder import Remainder
from genlore_core.groups.linear.swap_sweep import sweep_swaps
from genlore_core.groups.local_search.metropolis import FITNESS_OUTPUT, VIOLATION_OUTPUT, VIOLATION_TOLERANCE
from genlore_core.kernels.arrays import Words
from genlore_core.kernels.jit import inline, kernel

_MIN_PENALTY_WEIGHT, _MAX_PENALTY_WEIGHT = 1e-4, 1e6


class Stage(NamedTuple):
    """One kernel call. Its temperature and smoothing change linearly from the first value to the second."""

    work: float
    temperatures: tuple[float, float]
    smoothings: tuple[float, float]
    violated_fraction: float
    """A row's weight adapts so that the row is violated this often. At 0, no weight decreases."""
    penalty_step: float
    """The relative increase in the weight of a violated row, after each sweep."""
    size_tolerance: float = 0.0
    """For its weight, a size counts as violated only this far outside its bounds."""


@inline
def _save_if_best(arrays: LinearArrays, table: GainTable, remainder: Remainder | None) -> None:
    if table.totals[VIOLATED_GROUPS] or table.totals[VIOLATED_PAIRS]:
        return
    value = table.totals[TABLE_VALUE]
    for group in range(len(table.sizes) if table.has_side_values else 0):
        value += arrays.size_values[group, table.sizes[group]]
    if remainder is not None:
        if remainder.evaluator.results[VIOLATION_OUTPUT] > VIOLATION_TOLERANCE:
            return
        value += remainder.evaluator.results[FITNESS_OUTPUT]
    if value > table.totals[BEST_VALUE]:
        table.totals[BEST_VALUE] = value
        for unit in range(np.uint32(len(table.groups))):
            table.best_groups[unit] = table.groups[unit]


@inline
def _update_penalty_weights(
    arrays: LinearArrays, table: GainTable, factors: tuple[float, float], size_tolerance: float
) -> None:
    row_count, (increase, decrease) = len(arrays.lower), factors
    for group in range(np.uint32(len(table.sizes))):
        if not table.sizes[group]:
            continue
        for row in range(np.uint32(row_count + 1)):
            if row < row_count:
                violation = measure_row_violation(arrays, row, group, table.group_loads[row, group])
            else:
                violation = arrays.size_violations[group, table.sizes[group]] - size_tolerance
            weight = table.penalty_weights[row, group]
            weight *= increase if violation > 0 else decrease
            table.penalty_weights[row, group] = min(max(weight, _MIN_PENALTY_WEIGHT), _MAX_PENALTY_WEIGHT)
        update_side_value(arrays, table, np.uint32(group))


@inline
def _compute_swap_share(workspace: Workspace) -> float:
    """Divide the work in proportion to the changes that each kind of move makes per unit of work."""
    counts = workspace.counts
    relocation_yield = (counts[RELOCATION, CHANGES] + 1) / (counts[RELOCATION, WORK] + 1)
    swap_yield = (counts[SWAP, CHANGES] + 1) / (counts[SWAP, WORK] + 1)
    low, high = workspace.swap_share_bounds
    return float(min(max(swap_yield / (swap_yield + relocation_yield), low), high))


@kernel(fastmath={"nnan", "nsz", "reassoc", "contract"})
def run_sweeps(
    arrays: LinearArrays,
    table: GainTable,
    remainder: Remainder | None,
    workspace: Workspace,
    rng_state: Words,
    stage: Stage,
) -> None:
    """Alternate the two sweeps, until `workspace.counts` reaches the stage's work."""
    counts = workspace.counts
    increase = 1 + stage.penalty_step
    decrease = increase ** (-stage.violated_fraction / (1 - stage.violated_fraction))
    # The penalty weights change after as much work as a relocation sweep, or a fraction of a swap sweep.
    step_work = len(table.groups) * (4 + len(table.sizes) // (len(arrays.group_starts) - 1))
    while True:
        total_work = counts[RELOCATION, WORK] + counts[SWAP, WORK]
        if total_work >= stage.work:
            return
        progress = total_work / stage.work
        temperature = stage.temperatures[0] * (1 - progress) + stage.temperatures[1] * progress
        if table.has_side_values:
            smoothing = stage.smoothings[0] * (1 - progress) + stage.smoothings[1] * progress
            table.totals[SMOOTHING] = max(smoothing, MIN_SMOOTHING)
            _update_penalty_weights(arrays, table, (increase, decrease), stage.size_tolerance)
        swap_share = _compute_swap_share(workspace)
        if counts[SWAP, WORK] < swap_share * total_work or swap_share == 1:
            work_limit = min(counts[SWAP, WORK] + step_work, stage.work)
            sweep_swaps(arrays, table, remainder, workspace, rng_state, temperature, work_limit)
        else:
            sweep_relocations(arrays, table, remainder, workspace, rng_state, temperature)
        _save_if_best(arrays, table, remainder)
