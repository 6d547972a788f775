"""Kernels that keep the number of blocking pairs of each market up to date.

A group's applicants have consecutive slots in ascending priority, and a slot is set while its applicant
prefers the group to its own. The group's blocking pairs are the set slots above its cutoff. A move changes
the slots of its two items, and the cutoffs of its two groups.
"""

import numpy as np

from genlore_core.groups.local_search.kernel_data import (
    ROOM_CUTOFF,
    TOP_PRIORITY,
    BlockingTracker,
    MoveBatch,
    SolutionState,
)
from genlore_core.kernels.arrays import Floats, Index, Ints
from genlore_core.kernels.jit import inline, kernel

_Move = tuple[Index, Index, Index, Index, Index]
"""The round offset, the item, the other item or the sentinel, the source group and the target group."""


@inline
def _bisect_right(values: Ints, start: int, end: int, value: Index) -> int:
    while start < end:
        middle = (start + end) // 2
        if values[np.uint32(middle)] <= value:
            start = middle + 1
        else:
            end = middle
    return start


@inline
def _get_rank_and_priority(
    tracker: BlockingTracker, table: int, index: Index, group: Index
) -> tuple[int, int]:
    """Look up the item-round `index` in `group`."""
    applicant = tracker.applicants[table, index]
    start = tracker.entry_starts[applicant]
    entry = _bisect_right(tracker.entry_groups, start, tracker.entry_starts[applicant + 1], group) - 1
    if entry >= start and tracker.entry_groups[entry] == group:
        return tracker.entry_ranks[entry], tracker.entry_priorities[entry]
    return tracker.unlisted_ranks[table], tracker.default_priorities[applicant]


@inline
def _find_first_slot(
    tracker: BlockingTracker, table: int, group: Index, size: Index, min_priority: int
) -> int:
    """Return the first slot of `group` above its cutoff, if it has this size and lowest priority."""
    has_room = size < tracker.capacities[table, group] and (size > 0 or tracker.can_open[table, group])
    start, end = tracker.slot_starts[table, group], tracker.slot_starts[table, group + 1]
    return _bisect_right(tracker.slot_priorities, start, end, ROOM_CUTOFF if has_room else min_priority)


@inline
def _count_set_slots(tracker: BlockingTracker, start: int, end: int) -> int:
    count = np.uint32(0)
    for slot in range(np.uint32(start), np.uint32(max(start, end))):
        count += tracker.is_envious[slot]
    return int(np.int64(count))


@inline
def _get_new_group(state: SolutionState, index: Index, move: _Move, item_count: int) -> Index:
    round_offset, item, other, source, target = move
    if index == round_offset + item:
        return target
    return (
        source if index == round_offset + other and other != item_count else int(state.group_indices[index])
    )


@inline
def _update_cutoff(
    tracker: BlockingTracker, state: SolutionState, table: int, move: _Move, is_applied: bool
) -> tuple[int, int]:
    """Return the new first slot of the move's source, and the resulting change in its blocking pairs."""
    (round_offset, leaving, joining, group, _), item_count = move, tracker.item_count
    priorities, size = tracker.member_priorities[table], int(state.sizes[group])
    old_min = min_priority = int(tracker.min_priorities[table, group])
    if leaving != item_count and priorities[round_offset + leaving] == old_min:
        min_priority, first = TOP_PRIORITY, tracker.member_offsets[group]
        for member in state.members[first : first + size]:
            if member != leaving:
                min_priority = min(min_priority, priorities[round_offset + member])
                if min_priority == old_min:
                    break
    if joining != item_count:
        min_priority = min(
            min_priority, _get_rank_and_priority(tracker, table, round_offset + joining, group)[1]
        )
    size += (joining != item_count) - (leaving != item_count)
    old, new = tracker.first_slots[table, group], _find_first_slot(tracker, table, group, size, min_priority)
    if is_applied:
        tracker.min_priorities[table, group], tracker.first_slots[table, group] = min_priority, new
    return new, _count_set_slots(tracker, new, old) - _count_set_slots(tracker, old, new)


@inline
def _update_slots(
    tracker: BlockingTracker,
    state: SolutionState,
    table: int,
    index: Index,
    move: _Move,
    first_slots: tuple[int, int],
    is_applied: bool,
) -> int:
    """Return the change in blocking pairs from the slots of the item-round `index`, after the move.

    `first_slots` are those of the move's source and target after it.
    """
    applicant, copy_count, item_count = (
        tracker.applicants[table, index],
        tracker.copies.shape[1],
        tracker.item_count,
    )
    worst_rank = delta = 0
    for copy in range(copy_count):
        group = _get_new_group(state, tracker.copies[applicant, copy], move, item_count)
        worst_rank = max(worst_rank, _get_rank_and_priority(tracker, table, index, group)[0])
    for entry in range(
        np.uint32(tracker.entry_starts[applicant]), np.uint32(tracker.entry_starts[applicant + 1])
    ):
        group, slot = tracker.entry_groups[entry], np.uint32(tracker.entry_slots[entry])
        is_envious = tracker.entry_ranks[entry] < worst_rank
        for copy in range(copy_count if copy_count > 1 else 0):
            is_envious &= _get_new_group(state, tracker.copies[applicant, copy], move, item_count) != group
        first_slot = tracker.first_slots[table, np.uint32(group)]
        first_slot = (
            first_slots[0] if group == move[3] else first_slots[1] if group == move[4] else first_slot
        )
        delta += int(np.int64(is_envious) - np.int64(tracker.is_envious[slot])) * int(slot >= first_slot)
        if is_applied:
            tracker.is_envious[slot] = is_envious
    return int(delta)


@kernel(no_cpython_wrapper=True)
def _compute_delta(
    tracker: BlockingTracker,
    state: SolutionState,
    batch: MoveBatch,
    table: int,
    lane: Index,
    is_applied: bool,
) -> int:
    """Return the change in one market's blocking pairs by a move that `state` does not have yet."""
    round_offset, item, other = (
        np.int64(batch.round_offset[lane]),
        np.int64(batch.item[lane]),
        np.int64(batch.other[lane]),
    )
    source, target = np.int64(batch.source[lane]), np.int64(batch.target[lane])
    move, reverse = (round_offset, item, other, source, target), (round_offset, other, item, target, source)
    source_slot, source_delta = _update_cutoff(tracker, state, table, move, is_applied)
    target_slot, target_delta = _update_cutoff(tracker, state, table, reverse, is_applied)
    delta = source_delta + target_delta
    for moving_item, group in ((item, target), (other, source)):
        if moving_item != tracker.item_count:
            index = round_offset + moving_item
            delta += _update_slots(tracker, state, table, index, move, (source_slot, target_slot), is_applied)
            if is_applied:
                tracker.member_priorities[table, index] = _get_rank_and_priority(
                    tracker, table, index, group
                )[1]
    return delta


@inline
def evaluate_blocking_moves(
    tracker: BlockingTracker | None, state: SolutionState, batch: MoveBatch, totals: Floats, move_count: int
) -> None:
    """Write the counts after each move to the last rows of `totals`."""
    if tracker is None:
        return
    for table in range(len(tracker.counts)):
        for lane in range(move_count):
            delta = _compute_delta(tracker, state, batch, table, lane, False)
            totals[len(totals) - len(tracker.counts) + table, lane] = tracker.counts[table] + delta


@inline
def apply_blocking_move(
    tracker: BlockingTracker | None, state: SolutionState, batch: MoveBatch, lane: int
) -> None:
    """Apply a move, before it is applied to the rest of `state`."""
    if tracker is None:
        return
    for table in range(len(tracker.counts)):
        tracker.counts[table] += _compute_delta(tracker, state, batch, table, np.int64(lane), True)


@inline
def store_blocking_counts(tracker: BlockingTracker | None, totals: Floats) -> None:
    """Write the current counts to the end of `totals`."""
    if tracker is None:
        return
    for table in range(len(tracker.counts)):
        totals[len(totals) - len(tracker.counts) + table] = tracker.counts[table]


@kernel(no_cpython_wrapper=True)
def load_blocking_pairs(tracker: BlockingTracker | None, state: SolutionState) -> None:
    """Compute everything from scratch, for the solution that `state` holds."""
    if tracker is None:
        return
    for table in range(len(tracker.counts)):
        tracker.min_priorities[table, :] = TOP_PRIORITY
        for index in range(len(state.group_indices)):
            group: Index = np.int64(state.group_indices[index])
            priority = tracker.member_priorities[table, index] = _get_rank_and_priority(
                tracker, table, index, group
            )[1]
            tracker.min_priorities[table, group] = min(tracker.min_priorities[table, group], priority)
            _update_slots(tracker, state, table, index, (0, -1, -1, -1, -1), (0, 0), True)
        tracker.counts[table] = 0
        for group in range(len(state.sizes)):
            size, min_priority = np.int64(state.sizes[group]), tracker.min_priorities[table, group]
            first_slot = tracker.first_slots[table, group] = _find_first_slot(
                tracker, table, group, size, min_priority
            )
            tracker.counts[table] += _count_set_slots(
                tracker, first_slot, tracker.slot_starts[table, group + 1]
            )
