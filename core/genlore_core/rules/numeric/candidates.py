"""The candidate conditions on one feature, each with the sums of the row values that it selects."""

from typing import NamedTuple

import numpy as np

from genlore_core.formula.interpreter import execute_program
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.bitsets import allocate_bitsets, intersect_in_place, popcount
from genlore_core.kernels.jit import always_inline, inline, kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.rules.index.bitmap_index import FIRST_BITSET, MAX_MASK_VALUES, ORDERED, SIZE, BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    SELECTOR,
    compute_gene_cover,
    find_best_interval,
    pack_interval,
    rank_values,
    unpack_interval,
)
from genlore_core.rules.numeric.objective import MEAN_SHIFT
from genlore_core.rules.numeric.rank_test import SCORE_COUNT, compute_score_moments, estimate_p_value
from genlore_core.rules.numeric.target import ROWS, SCORE, UPPER, VALUE, TargetIndex
from genlore_core.rules.objective import CLASSES, CONCLUDED, CONDITIONS, COUNT, COVERED, P_VALUE, Objective

GENE_COVER, CONTEXT, COVER, REMAINING, UNDECIDED = range(5)  # rows of Workspace.bitsets
EVALUATIONS, WORK = range(2)  # entries of Workspace.counters
_SUM_COUNT = 4


class Workspace(NamedTuple):
    """One thread's scratch space."""

    bitsets: Words
    row_indices: Ints
    """The rows of the current context."""
    other_row_indices: Ints
    level_sums: Floats
    """[column of the row values, level or value]."""
    order: Ints
    selectors: Ints
    sums: Floats
    """[column of the row values, candidate]."""
    histogram: Floats
    registers: Floats
    counters: Ints


def allocate_workspace(index: BitmapIndex, row_count: int, objective: Objective) -> Workspace:
    level_count = max(int(index.features[:, SIZE].max(initial=0)), MAX_MASK_VALUES) + 1
    candidate_count = 4 * level_count
    return Workspace(
        bitsets=allocate_bitsets(UNDECIDED + 1, row_count),
        row_indices=np.empty(row_count, np.uint32),
        other_row_indices=np.empty(row_count, np.uint32),
        level_sums=np.empty((_SUM_COUNT, level_count)),
        order=np.empty(level_count, np.int64),
        selectors=np.empty(candidate_count, np.int64),
        sums=np.empty((_SUM_COUNT, candidate_count)),
        histogram=np.empty(SCORE_COUNT),
        registers=objective.program.allocate_registers(candidate_count),
        counters=np.zeros(2, np.int64),
    )


@kernel(no_cpython_wrapper=True)
def _fill_row_indices(first: Words, second: Words, row_indices: Ints) -> int:
    count = 0
    for word_index in range(len(first)):
        word = first[word_index] & second[word_index]
        while word:
            rest = word & (word - np.uint64(1))
            row_indices[count] = 64 * word_index + popcount((word ^ rest) - np.uint64(1))
            count, word = count + 1, rest
    return count


@always_inline
def list_rows(first: Words, second: Words, row_indices: Ints) -> Ints:
    """Return the rows that are in both sets, as a prefix of `row_indices`."""
    return row_indices[: _fill_row_indices(first, second, row_indices)]


@kernel(no_cpython_wrapper=True)
def sum_rows(row_values: Floats, rows: Ints, sums: Floats, position: int) -> None:
    """Write the rows' sums to `sums[:, position]`."""
    value = score = upper = 0.0
    for row in rows:
        value += row_values[row, VALUE]
        score += row_values[row, SCORE]
        upper += row_values[row, UPPER]
    sums[ROWS, position], sums[VALUE, position] = len(rows), value
    sums[SCORE, position], sums[UPPER, position] = score, upper


@kernel(no_cpython_wrapper=True)
def count_scores(row_values: Floats, rows: Ints, histogram: Floats) -> None:
    histogram[:] = 0
    for row in rows:
        histogram[int(row_values[row, SCORE])] += 1


@kernel(no_cpython_wrapper=True)
def compute_cover(
    index: BitmapIndex, genes: Ints, skipped_position: int, within: Words, sets: Words, output_set: int
) -> None:
    """Write to `sets[output_set]` the rows of `within` that meet all the conditions but one."""
    copy_array(within, sets[output_set])
    for position in range(1, len(genes)):
        if position != skipped_position and genes[position, FEATURE] >= 0:
            feature = index.features[genes[position, FEATURE]]
            compute_gene_cover(index.bits, feature, genes[position, SELECTOR], sets[GENE_COVER])
            intersect_in_place(sets[output_set], sets[GENE_COVER])


@inline
def _sum_by_level(codes: Ints, row_values: Floats, rows: Ints, level_count: int, sums: Floats) -> None:
    """Write to `sums[:, l]` the sums of the rows below level l."""
    sums[:, : level_count + 1] = 0
    for row in rows:
        for column in range(_SUM_COUNT):
            sums[column, codes[row]] += row_values[row, column]
    for column in range(_SUM_COUNT):
        sums[column, 0] = 0  # the missing values
        for level in range(level_count):
            sums[column, level + 1] += sums[column, level]


@inline
def _list_intervals(workspace: Workspace, level_count: int, previous_selector: int) -> int:
    """List the one-sided intervals, those that move one bound of a two-sided one, and two by Kadane."""
    selectors, level_sums, last = workspace.selectors, workspace.level_sums, level_count - 1
    rows, values = level_sums[ROWS], level_sums[VALUE]
    previous_low, previous_high = unpack_interval(previous_selector) if previous_selector >= 0 else (0, last)
    mean, count = values[level_count] / max(rows[level_count], 1), 2
    selectors[0] = find_best_interval(values, rows, level_count, mean)
    negated_values = workspace.sums[0]
    for level in range(level_count + 1):
        negated_values[level] = -values[level]
    selectors[1] = find_best_interval(negated_values, rows, level_count, -mean)
    for cut in range(last):
        selectors[count], selectors[count + 1] = pack_interval(0, cut), pack_interval(cut + 1, last)
        count += 2
        if 0 < previous_low <= cut:
            selectors[count], count = pack_interval(previous_low, cut), count + 1
        if cut < previous_high < last:
            selectors[count], count = pack_interval(cut + 1, previous_high), count + 1
    for candidate in range(count):
        low, high = unpack_interval(selectors[candidate])
        for column in range(_SUM_COUNT):
            workspace.sums[column, candidate] = level_sums[column, high + 1] - level_sums[column, low]
    return count


@inline
def _list_value_sets(workspace: Workspace, value_count: int) -> int:
    """List each value alone, and each set of the values with the highest or the lowest means."""
    selectors, sums, value_sums, order = (
        workspace.selectors,
        workspace.sums,
        workspace.level_sums,
        workspace.order,
    )
    rank_values(value_sums[VALUE], value_sums[ROWS], value_count, order)
    seen_count = 0
    for value in range(value_count):
        seen_count += value_sums[ROWS, value] > 0
    for rank in range(seen_count):
        for shape in range(3):
            candidate, value = shape * seen_count + rank, order[seen_count - 1 - rank if shape == 2 else rank]
            extends_previous = shape > 0 and rank > 0
            selectors[candidate] = 1 << value | (selectors[candidate - 1] if extends_previous else 0)
            for column in range(_SUM_COUNT):
                previous_sum = sums[column, candidate - 1] if extends_previous else 0.0
                sums[column, candidate] = previous_sum + value_sums[column, value]
    return 3 * seen_count


@kernel(no_cpython_wrapper=True)
def list_candidates(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    row_values: Floats,
    rows: Ints,
    feature: int,
    previous_selector: int,
) -> int:
    """Fill the workspace's `selectors` and `sums` for the CONTEXT, which is `rows`. Returns their number.

    `previous_selector` is that of the current condition on `feature`, or -1.
    """
    size = index.features[feature, SIZE]
    if index.features[feature, ORDERED]:
        codes = target.level_codes[target.code_rows[feature]]
        _sum_by_level(codes, row_values, rows, size, workspace.level_sums)
        count = _list_intervals(workspace, size, previous_selector)
    else:
        for value in range(size):
            value_set = index.bits[index.features[feature, FIRST_BITSET] + value]
            value_rows = list_rows(workspace.bitsets[CONTEXT], value_set, workspace.other_row_indices)
            sum_rows(row_values, value_rows, workspace.level_sums, value)
        count = _list_value_sets(workspace, size)
    workspace.counters[EVALUATIONS] += count
    workspace.counters[WORK] += len(rows) + 4 * count
    return count


@kernel(no_cpython_wrapper=True)
def evaluate_candidates(target: TargetIndex, workspace: Workspace, count: int, condition_count: int) -> None:
    """Run the objective's program on the first `count` columns of the workspace's `sums`."""
    registers, sums, scale = workspace.registers, workspace.sums, target.scale
    lower_count = compute_score_moments(target.histogram)[0] - target.upper_count
    for candidate in range(count):
        rows, upper, is_high = sums[ROWS, candidate], sums[UPPER, candidate], sums[VALUE, candidate] >= 0
        registers[COUNT, candidate] = scale * (upper if is_high else rows - upper)
        registers[COVERED, candidate] = scale * rows
        registers[CONCLUDED, candidate] = scale * (target.upper_count if is_high else lower_count)
        registers[CONDITIONS, candidate], registers[CLASSES, candidate] = condition_count, 2
        registers[MEAN_SHIFT, candidate] = sums[VALUE, candidate] / rows
        if target.needs_p_value:
            sign = 1.0 if is_high else -1.0
            p_value = estimate_p_value(target.histogram, rows, sums[SCORE, candidate], sign)
            registers[P_VALUE, candidate] = p_value**scale
    execute_program(target.code, registers, count)
