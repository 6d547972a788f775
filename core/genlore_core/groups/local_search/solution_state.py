"""Adding items to groups and removing them, while the tables of a `SolutionState` stay consistent."""

import numpy as np

from genlore_core.groups.local_search.blocking_pairs import load_blocking_pairs
from genlore_core.groups.local_search.kernel_data import NO_GROUP, CsrArrays, ProblemData, SolutionState
from genlore_core.kernels.arrays import Index, Ints
from genlore_core.kernels.jit import inline, kernel

_MAX_SCANNED_ENTRIES = 8
"""A longer row of preferences is narrowed by binary search first."""


@inline
def sum_weights_to_group(
    csr: CsrArrays, table: int, item: Index, state: SolutionState, round_offset: Index, group: Index
) -> float:
    """Sum the weights between `item` and its partners in `group`."""
    total = 0.0
    for entry in range(csr.starts[table, item], csr.starts[table, item + 1]):
        total += csr.values[entry] * (
            state.group_indices[np.uint32(round_offset + csr.entries[entry])] == group
        )
    return total


@inline
def get_preference_value(preferences: CsrArrays, table: int, item_round_index: Index, group: Index) -> float:
    start, end = preferences.starts[table, item_round_index], preferences.starts[table, item_round_index + 1]
    while end - start > _MAX_SCANNED_ENTRIES:  # a row is sorted by group, and has no duplicates
        middle = np.uint32((start + end) // 2)
        is_before = preferences.entries[middle] <= group
        start, end = middle if is_before else start, end if is_before else middle
    total = 0.0
    for entry in range(start, end):
        total += preferences.values[entry] * (preferences.entries[entry] == group)
    return total


@inline
def _update_cooccurrences(
    data: ProblemData, state: SolutionState, item: Index, group: Index, sign: int
) -> None:
    """Add `sign` to the co-occurrence count of `item` with each member of `group`."""
    first = data.member_offsets[group]
    for member in state.members[first : first + state.sizes[group]]:
        old_count = state.cooccurrence_counts[item, member]
        new_count = old_count + sign
        state.cooccurrence_counts[item, member] = state.cooccurrence_counts[member, item] = new_count
        for table in range(len(data.cooccurrence_costs)):
            state.cooccurrence_totals[table] += (
                data.cooccurrence_costs[table, new_count] - data.cooccurrence_costs[table, old_count]
            )
        state.repeat_counts[group] += sign * (max(old_count, new_count) >= 2)
        if max(old_count, new_count) == 2:
            for round_offset in range(0, len(state.group_indices), data.item_count):
                if state.group_indices[round_offset + member] == NO_GROUP:
                    break  # `load_assignment` has not reached this round
                other = state.group_indices[round_offset + item]
                if (
                    other == state.group_indices[round_offset + member]
                    and other % data.group_count != data.unassigned_group
                ):
                    state.repeat_counts[other] += sign


@inline
def can_join(data: ProblemData, item: Index, group: Index) -> bool:
    """Return whether `group`, an index within a round, is in the item's section or holds the unassigned."""
    section = data.item_sections[item]
    is_in_section = data.section_starts[section] <= group < data.section_starts[section + 1]
    return bool(is_in_section or group == data.unassigned_group)


@inline
def _update_visits(data: ProblemData, state: SolutionState, item: Index, group: Index, sign: int) -> None:
    """Add `sign` for each other round in which `item`, now in no group, is in the same group as `group`."""
    local_group = np.int64(group) % data.group_count
    is_unassigned = local_group == data.unassigned_group
    for table in range(len(data.visit_tables)):
        if data.visit_tables[table] == is_unassigned:
            for round_index in range(len(state.group_indices) // data.item_count):
                other = round_index * data.group_count + local_group
                if state.group_indices[round_index * data.item_count + item] == other:
                    state.cooccurrence_totals[len(data.cooccurrence_costs) + table] += sign
                    state.repeat_counts[other] += sign * (not is_unassigned)
                    state.repeat_counts[group] += sign * (not is_unassigned)


@inline
def update_membership(
    data: ProblemData, state: SolutionState, round_offset: Index, item: Index, group: Index, sign: int
) -> None:
    """Add `item` to `group` (`sign` 1) or remove it (-1). Update every table except `accumulators`.

    The cost is linear in the item's partners, plus a vectorised pass over all items per dense table.
    """
    item_round_index, first = round_offset + item, data.member_offsets[group]
    if sign < 0:
        state.sizes[group] -= 1
        last = state.members[first + state.sizes[group]]
        state.members[first + state.positions[item_round_index]] = last
        state.positions[round_offset + last] = state.positions[item_round_index]
        state.group_indices[item_round_index] = NO_GROUP
    for table in range(len(data.dense_pairs)):
        item_group_weights, weights = state.item_group_weights[table, group], data.dense_pairs[table, item]
        for other in range(len(item_group_weights)):
            item_group_weights[other] += sign * weights[other]
    for table in range(len(data.labels)):
        if data.labels[table, item] >= 0:
            state.label_counts[group, data.labels[table, item]] += sign
    requesters = data.requesters
    for table in range(len(data.required_counts)):
        for entry in range(requesters.starts[table, item], requesters.starts[table, item + 1]):
            requester = round_offset + requesters.entries[entry]
            state.request_surplus[table, requester] += sign * (state.group_indices[requester] == group)
        satisfied_count = sum_weights_to_group(data.requests, table, item, state, round_offset, group)
        state.request_surplus[table, item_round_index] = satisfied_count - data.required_counts[table, item]
    if len(data.cooccurrence_costs) and group % data.group_count != data.unassigned_group:
        _update_cooccurrences(data, state, item, group, sign)
    if len(data.visit_tables):
        _update_visits(data, state, item, group, sign)
    if sign > 0:
        state.positions[item_round_index] = state.sizes[group]
        state.members[first + state.sizes[group]] = item
        state.sizes[group] += 1
        state.group_indices[item_round_index] = group


@inline
def _clear_state(state: SolutionState) -> None:
    state.group_indices.fill(NO_GROUP)
    state.sizes.fill(0)
    state.accumulators.fill(0)
    state.item_group_weights.fill(0)
    state.label_counts.fill(0)
    state.cooccurrence_counts.fill(0)
    state.repeat_counts.fill(0)


@kernel
def load_assignment(data: ProblemData, state: SolutionState, assignment: Ints) -> None:
    """Load `assignment` into `state`, and compute every accumulator from scratch."""
    _clear_state(state)
    offsets, accumulators = data.offsets, state.accumulators
    pair_count = data.item_count * (data.item_count - 1) // 2
    for table in range(len(state.cooccurrence_totals)):
        is_pair_table = table < len(data.cooccurrence_costs)
        state.cooccurrence_totals[table] = (
            data.cooccurrence_costs[table, 0] * pair_count if is_pair_table else 0
        )
    for group in range(len(accumulators)):
        for column in range(data.group_columns.shape[1]):
            accumulators[group, offsets.group_columns + column] = data.group_columns[group, column]
    for round_index in range(len(assignment)):
        round_offset = round_index * data.item_count
        for item in range(data.item_count):
            group = round_index * data.group_count + assignment[round_index, item]
            for column in range(data.item_columns.shape[1]):
                accumulators[group, column] += data.item_columns[item, column]
            for table in range(len(data.dense_pairs)):
                accumulators[group, offsets.dense_pairs + table] += state.item_group_weights[
                    table, group, item
                ]
            for table in range(len(data.sparse_pairs.starts)):
                accumulators[group, offsets.sparse_pairs + table] += sum_weights_to_group(
                    data.sparse_pairs, table, item, state, round_offset, group
                )
            for table in range(len(data.labels)):
                if data.labels[table, item] >= 0:
                    same_label_count = state.label_counts[group, data.labels[table, item]]
                    accumulators[group, offsets.labels + 2 * table] += same_label_count
                    accumulators[group, offsets.labels + 2 * table + 1] += same_label_count == 0
            for table in range(len(data.preferences.starts)):
                accumulators[group, offsets.preferences + table] += get_preference_value(
                    data.preferences, table, round_offset + item, group
                )
            update_membership(data, state, round_offset, item, group, 1)
    for table in range(len(data.required_counts)):
        for item_round_index in range(len(state.group_indices)):
            accumulators[state.group_indices[item_round_index], offsets.requests + table] += (
                state.request_surplus[table, item_round_index] >= 0
            ) * data.request_weights[table, item_round_index % data.item_count]
    load_blocking_pairs(state.blocking, state)
