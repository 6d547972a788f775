"""The relocate and swap neighbourhoods: filling a batch with moves that respect sizes, sections and pins."""

import numpy as np

from genlore_core.groups.local_search.kernel_data import BATCH_SIZE, MoveBatch, ProblemData, SolutionState
from genlore_core.groups.local_search.solution_state import can_join
from genlore_core.kernels.arrays import Index, Words
from genlore_core.kernels.jit import inline
from genlore_core.kernels.rng import next_uint64, scale_to_index

_HALF_WORD_BITS = np.uint64(32)


@inline
def _append_move(
    data: ProblemData,
    state: SolutionState,
    batch: MoveBatch,
    move_count: int,
    round_offset: Index,
    item: Index,
    target: Index,
    other: Index,
) -> int:
    """Write a move at index `move_count`. Return the new count, which includes it only if it is allowed."""
    source = state.group_indices[np.uint32(round_offset + item)]
    batch.round_offset[move_count], batch.item[move_count], batch.other[move_count] = (
        round_offset,
        item,
        other,
    )
    batch.source[move_count], batch.target[move_count] = source, target
    if other == data.item_count:
        is_allowed = (state.sizes[source] > state.min_sizes[source]) & (
            state.sizes[target] < state.max_sizes[target]
        )
    else:
        is_allowed = (not data.is_pinned[other]) & (data.item_sections[other] == data.item_sections[item])
    return move_count + int(is_allowed & (source != target) & (not data.is_pinned[item]))


@inline
def _sample_member(data: ProblemData, state: SolutionState, group: Index, word: np.uint64) -> np.uint32:
    return np.uint32(
        state.members[np.uint32(data.member_offsets[group] + scale_to_index(word, state.sizes[group]))]
    )


@inline
def sample_group(data: ProblemData, item: Index, word: np.uint64) -> np.uint32:
    """Return a random group that `item` can join, as an index within a round."""
    if len(data.section_starts) == 2:
        return np.uint32(scale_to_index(word, data.group_count))
    section = data.item_sections[item]
    first, end = data.section_starts[section], data.section_starts[section + 1]
    group = first + np.int64(scale_to_index(word, end - first + (data.unassigned_group >= 0)))
    return np.uint32(group if group < end else data.unassigned_group)


@inline
def sample_moves(
    data: ProblemData,
    state: SolutionState,
    batch: MoveBatch,
    rng_state: Words,
    violated_count: int,
    guided_move_count: int,
) -> int:
    """Fill the batch with random moves, and return their number.

    Half of the attempts start in one of the first `violated_count` groups of `batch.violated_groups`.
    The first `guided_move_count` attempts take their target from the candidate lists.
    """
    move_count, candidate_partners, candidate_groups = 0, data.candidate_partners, data.candidate_groups
    is_single_round = len(state.group_indices) == data.item_count
    # The bits of `attempt` select the move type: a fixed cycle keeps the branches predictable.
    for attempt in range(BATCH_SIZE + BATCH_SIZE // 2):
        first_word, second_word = next_uint64(rng_state), next_uint64(rng_state)
        group = batch.violated_groups[scale_to_index(first_word, violated_count)]
        if violated_count and attempt & 1 and state.sizes[group]:
            round_index, item = (
                np.uint32(0 if is_single_round else group // data.group_count),
                _sample_member(data, state, group, second_word),
            )
        else:
            item_round_index = data.movable_indices[scale_to_index(first_word, len(data.movable_indices))]
            round_index = np.uint32(0 if is_single_round else item_round_index // data.item_count)
            item = np.uint32(item_round_index - round_index * data.item_count)
        round_offset, target_word = np.uint32(round_index * data.item_count), first_word >> _HALF_WORD_BITS
        target = np.uint32(round_index * data.group_count + sample_group(data, item, target_word))
        if attempt < guided_move_count:
            partner_count = candidate_partners.starts[0, item + 1] - candidate_partners.starts[0, item]
            preference_count = (
                candidate_groups.starts[0, round_offset + item + 1]
                - candidate_groups.starts[0, round_offset + item]
            )
            candidate_index = scale_to_index(target_word, partner_count + preference_count)
            if candidate_index < partner_count:
                partner = candidate_partners.entries[
                    np.uint32(candidate_partners.starts[0, item] + candidate_index)
                ]
                # Alternate between moving the item to its partner and the partner to the item.
                item, anchor = (partner, item) if attempt & 2 else (item, partner)
                target = state.group_indices[np.uint32(round_offset + anchor)]
            elif preference_count:
                target = candidate_groups.entries[
                    np.uint32(
                        candidate_groups.starts[0, round_offset + item] + candidate_index - partner_count
                    )
                ]
        other = np.uint32(data.item_count)
        # One attempt in four is a relocation, unless the target is full.
        if state.sizes[target] and (attempt & 6 != 6 or state.sizes[target] >= state.max_sizes[target]):
            other = _sample_member(data, state, target, second_word >> _HALF_WORD_BITS)
        move_count = _append_move(data, state, batch, move_count, round_offset, item, target, other)
        if move_count == BATCH_SIZE:
            break
    return move_count


@inline
def enumerate_moves(data: ProblemData, state: SolutionState, batch: MoveBatch) -> int:
    """Fill the batch with the next moves of an exhaustive scan, and return their number.

    The scan relocates each item to each group, and swaps it with each later item.
    """
    move_count, cursor = 0, batch.cursor
    for _ in range(4 * BATCH_SIZE):
        if move_count == BATCH_SIZE or cursor[0] == len(state.group_indices):
            break
        round_index, item = divmod(cursor[0], data.item_count)
        round_offset, other = round_index * data.item_count, item + 1 + cursor[1] - data.group_count
        if cursor[1] < data.group_count:
            if can_join(data, item, cursor[1]):
                target = round_index * data.group_count + cursor[1]
                move_count = _append_move(
                    data, state, batch, move_count, round_offset, item, target, data.item_count
                )
        elif other < data.item_count:
            move_count = _append_move(
                data,
                state,
                batch,
                move_count,
                round_offset,
                item,
                state.group_indices[round_offset + other],
                other,
            )
        else:
            cursor[0], cursor[1] = cursor[0] + 1, -1
        cursor[1] += 1
    return move_count
