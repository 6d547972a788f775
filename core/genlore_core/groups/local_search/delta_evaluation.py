"""Delta evaluation: the accumulators of a move's two groups after the move. The solution is not modified."""

import numpy as np

from genlore_core.groups.local_search.kernel_data import (
    BATCH_SIZE,
    CsrArrays,
    MoveBatch,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.solution_state import get_preference_value
from genlore_core.kernels.arrays import Floats, Index
from genlore_core.kernels.jit import inline


@inline
def _write_accumulator(
    state: SolutionState,
    batch: MoveBatch,
    out: Floats,
    row: Index,
    move: int,
    source_delta: float,
    target_delta: float,
) -> None:
    out[row, move] = state.accumulators[batch.source[move], row] + source_delta
    out[row, BATCH_SIZE + move] = state.accumulators[batch.target[move], row] + target_delta


@inline
def _sum_partner_weights(
    csr: CsrArrays, table: int, state: SolutionState, batch: MoveBatch, move: int, is_other: bool
) -> tuple[float, float]:
    """Return an item's weight to its old group, and to its new group without the item that it replaces.

    The item is the move's `other` if `is_other` is set, and its `item` otherwise.
    """
    item, other = (batch.other[move], batch.item[move]) if is_other else (batch.item[move], batch.other[move])
    old, new = (
        (batch.target[move], batch.source[move]) if is_other else (batch.source[move], batch.target[move])
    )
    removed_weight = added_weight = 0.0
    for entry in range(csr.starts[table, item], csr.starts[table, item + 1]):
        partner = csr.entries[entry]
        group = state.group_indices[np.uint32(batch.round_offset[move] + partner)]
        removed_weight += csr.values[entry] if group == old else 0.0
        added_weight += csr.values[entry] if (group == new) & (partner != other) else 0.0
    return removed_weight, added_weight


@inline
def _evaluate_columns(
    data: ProblemData, state: SolutionState, batch: MoveBatch, out: Floats, move_count: int
) -> None:
    for row in range(np.uint32(data.item_columns.shape[1])):
        for move in range(np.uint32(move_count)):
            delta = data.item_columns[batch.other[move], row] - data.item_columns[batch.item[move], row]
            _write_accumulator(state, batch, out, row, move, delta, -delta)
    for row in range(np.uint32(data.offsets.group_columns), np.uint32(data.offsets.end)):
        for move in range(np.uint32(move_count)):
            _write_accumulator(state, batch, out, row, move, 0.0, 0.0)


@inline
def _evaluate_pairs(
    data: ProblemData, state: SolutionState, batch: MoveBatch, out: Floats, move_count: int
) -> None:
    for table in range(len(data.dense_pairs)):
        item_group_weights, row = state.item_group_weights[table], np.uint32(data.offsets.dense_pairs + table)
        for move in range(np.uint32(move_count)):
            item, other, source_group, target_group = (
                batch.item[move],
                batch.other[move],
                batch.source[move],
                batch.target[move],
            )
            pair_weight = data.dense_pairs[table, item, other]
            source_delta, target_delta = (
                item_group_weights[source_group, other] - item_group_weights[source_group, item],
                item_group_weights[target_group, item] - item_group_weights[target_group, other],
            )
            _write_accumulator(
                state, batch, out, row, move, source_delta - pair_weight, target_delta - pair_weight
            )
    for table in range(len(data.sparse_pairs.starts)):
        row = np.uint32(data.offsets.sparse_pairs + table)
        for move in range(np.uint32(move_count)):
            item_removed, item_added = _sum_partner_weights(
                data.sparse_pairs, table, state, batch, move, False
            )
            other_removed, other_added = _sum_partner_weights(
                data.sparse_pairs, table, state, batch, move, True
            )
            _write_accumulator(
                state, batch, out, row, move, other_added - item_removed, item_added - other_removed
            )


@inline
def _compute_label_deltas(state: SolutionState, group: int, leaving: int, joining: int) -> tuple[int, int]:
    """Return the changes in the group's same-label pair count and distinct label count."""
    remaining_count = state.label_counts[group, np.uint32(leaving)] - 1 if leaving >= 0 else -1
    existing_count = state.label_counts[group, np.uint32(joining)] if joining >= 0 else -1
    is_different = leaving != joining
    return (max(existing_count, 0) - max(remaining_count, 0)) * is_different, (
        int(existing_count == 0) - int(remaining_count == 0)
    ) * is_different


@inline
def _evaluate_labels(
    data: ProblemData, state: SolutionState, batch: MoveBatch, out: Floats, move_count: int
) -> None:
    for table in range(len(data.labels)):
        row = data.offsets.labels + 2 * table
        for move in range(np.uint32(move_count)):
            item_label, other_label = (
                data.labels[table, batch.item[move]],
                data.labels[table, batch.other[move]],
            )
            source_delta = _compute_label_deltas(state, batch.source[move], item_label, other_label)
            target_delta = _compute_label_deltas(state, batch.target[move], other_label, item_label)
            _write_accumulator(state, batch, out, np.uint32(row), move, source_delta[0], target_delta[0])
            _write_accumulator(state, batch, out, np.uint32(row + 1), move, source_delta[1], target_delta[1])


@inline
def _evaluate_requests(
    data: ProblemData, state: SolutionState, batch: MoveBatch, out: Floats, move_count: int
) -> None:
    """Evaluate the satisfied request counts. The loop bodies are branchless, as the data is unpredictable."""
    requesters = data.requesters
    for table in range(len(data.required_counts)):
        required_counts, request_surplus, last_requested = (
            data.required_counts[table],
            state.request_surplus[table],
            batch.last_requested[table],
        )
        bonuses, weights = batch.request_bonuses[table], data.request_weights[table]
        for move in range(np.uint32(move_count)):
            item, other, source_group, target_group = (
                batch.item[move],
                batch.other[move],
                batch.source[move],
                batch.target[move],
            )
            item_removed, item_added = _sum_partner_weights(data.requests, table, state, batch, move, False)
            other_removed, other_added = _sum_partner_weights(data.requests, table, state, batch, move, True)
            item_left, item_joined = (
                item_removed >= required_counts[item],
                item_added >= required_counts[item],
            )
            other_left = other_removed >= required_counts[other]
            other_joined = other_added >= required_counts[other]
            source_delta = weights[other] * other_joined - weights[item] * item_left
            target_delta = weights[item] * item_joined - weights[other] * other_left
            bonus_delta = bonuses[item] * (1.0 * item_joined - item_left)
            bonus_delta += bonuses[other] * (1.0 * other_joined - other_left)
            for entry in range(requesters.starts[table, item], requesters.starts[table, item + 1]):
                requester = requesters.entries[entry]
                item_round_index = np.uint32(batch.round_offset[move] + requester)
                last_requested[requester] = item
                group, surplus = state.group_indices[item_round_index], request_surplus[item_round_index]
                lost = 1.0 * ((group == source_group) & (surplus == 0))
                gained = 1.0 * ((group == target_group) & (surplus == -1) & (requester != other))
                source_delta -= requesters.values[entry] * lost
                target_delta += requesters.values[entry] * gained
                bonus_delta += bonuses[requester] * (gained - lost)
            for entry in range(requesters.starts[table, other], requesters.starts[table, other + 1]):
                requester = requesters.entries[entry]
                item_round_index = np.uint32(batch.round_offset[move] + requester)
                requests_both = int(last_requested[requester] == item)  # then undo the count above
                group, surplus = state.group_indices[item_round_index], request_surplus[item_round_index]
                gained = 1.0 * (
                    (group == source_group) & (surplus == requests_both - 1) & (requester != item)
                )
                lost = 1.0 * ((group == target_group) & (surplus == -requests_both))
                source_delta += requesters.values[entry] * gained
                target_delta -= requesters.values[entry] * lost
                bonus_delta += bonuses[requester] * (gained - lost)
            batch.bonus_deltas[move] = bonus_delta + (batch.bonus_deltas[move] if table else 0.0)
            _write_accumulator(
                state, batch, out, np.uint32(data.offsets.requests + table), move, source_delta, target_delta
            )


@inline
def _evaluate_preferences(
    data: ProblemData, state: SolutionState, batch: MoveBatch, out: Floats, move_count: int
) -> None:
    preferences = data.preferences
    for table in range(len(preferences.starts)):
        for move in range(np.uint32(move_count)):
            item_round_index, source_group, target_group = (
                np.uint32(batch.round_offset[move] + batch.item[move]),
                batch.source[move],
                batch.target[move],
            )
            source_delta, target_delta = (
                -get_preference_value(preferences, table, item_round_index, source_group),
                get_preference_value(preferences, table, item_round_index, target_group),
            )
            if batch.other[move] != data.item_count:
                item_round_index = np.uint32(batch.round_offset[move] + batch.other[move])
                source_delta, target_delta = (
                    source_delta + get_preference_value(preferences, table, item_round_index, source_group),
                    target_delta - get_preference_value(preferences, table, item_round_index, target_group),
                )
            _write_accumulator(
                state,
                batch,
                out,
                np.uint32(data.offsets.preferences + table),
                move,
                source_delta,
                target_delta,
            )


@inline
def _compute_cooccurrence_delta(
    data: ProblemData, state: SolutionState, costs: Floats, group: int, leaving: int, joining: int
) -> float:
    """Return the change in cost when `joining` replaces `leaving`. Either may be the sentinel item."""
    delta, first = 0.0, data.member_offsets[group]
    if data.unassigned_group < 0 or group % data.group_count != data.unassigned_group:
        for member in state.members[first : first + state.sizes[group]]:
            old, new = state.cooccurrence_counts[leaving, member], state.cooccurrence_counts[joining, member]
            removal_delta = costs[np.uint32(max(old, 1) - 1)] - costs[old]
            insertion_delta = costs[np.uint32(new + 1)] - costs[new] if joining != data.item_count else 0.0
            delta += removal_delta + insertion_delta if member != leaving else 0.0
    return delta


@inline
def _compute_visit_delta(
    data: ProblemData, state: SolutionState, batch: MoveBatch, move: int, is_unassigned: bool
) -> int:
    """Return the change in one count of repeated visits. It takes time linear in the number of rounds."""
    item, other = np.int64(batch.item[move]), np.int64(batch.other[move])
    move_round = np.int64(batch.round_offset[move]) // data.item_count
    source = batch.source[move] - move_round * data.group_count
    target = batch.target[move] - move_round * data.group_count
    source_delta = target_delta = 0
    for round_index in range(len(state.group_indices) // data.item_count):
        if round_index != move_round:
            round_offset, group_offset = round_index * data.item_count, round_index * data.group_count
            group = state.group_indices[round_offset + item] - group_offset
            other_group = (
                state.group_indices[round_offset + other] - group_offset if other != data.item_count else -1
            )
            source_delta += int(other_group == source) - int(group == source)
            target_delta += int(group == target) - int(other_group == target)
    source_delta *= (source == data.unassigned_group) == is_unassigned
    target_delta *= (target == data.unassigned_group) == is_unassigned
    return int(source_delta + target_delta)


@inline
def compute_move_accumulators(
    data: ProblemData,
    state: SolutionState,
    batch: MoveBatch,
    out: Floats,
    cooccurrence_totals: Floats,
    move_count: int,
) -> None:
    """Write the accumulators after each move to `out`, and the totals to `cooccurrence_totals`.

    A move costs O(1) per column, label table and dense table. For the other tables, its cost is linear
    in the partners of its two items.
    """
    _evaluate_columns(data, state, batch, out, move_count)
    _evaluate_pairs(data, state, batch, out, move_count)
    _evaluate_labels(data, state, batch, out, move_count)
    _evaluate_requests(data, state, batch, out, move_count)
    _evaluate_preferences(data, state, batch, out, move_count)
    for table in range(len(data.cooccurrence_costs)):
        costs = data.cooccurrence_costs[table]
        for move in range(np.uint32(move_count)):
            item, other = batch.item[move], batch.other[move]
            delta = _compute_cooccurrence_delta(data, state, costs, batch.source[move], item, other)
            delta += _compute_cooccurrence_delta(data, state, costs, batch.target[move], other, item)
            cooccurrence_totals[table, move] = state.cooccurrence_totals[table] + delta
    for table in range(len(data.visit_tables)):
        row = len(data.cooccurrence_costs) + table
        for move in range(np.uint32(move_count)):
            visit_delta = _compute_visit_delta(data, state, batch, move, data.visit_tables[table])
            cooccurrence_totals[row, move] = state.cooccurrence_totals[row] + visit_delta
