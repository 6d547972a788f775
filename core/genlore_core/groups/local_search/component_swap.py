"""A compound move for components whose items lose by moving one at a time, such as must-linked items."""

import math
from typing import NamedTuple

import numpy as np

from genlore_core.groups.local_search.circular_lists import build_circular_lists
from genlore_core.groups.local_search.compound_move import try_compound_move
from genlore_core.groups.local_search.kernel_data import (
    IncrementalEvaluator,
    MoveBatch,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.neighborhood import sample_group
from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.rng import next_uint64, random_index, random_signed_index, random_uniform

_TRIAL_WORK = 2
_SWAP_WORK = 5
"""The work of choosing two sets of items, and of applying one swap, in batched move evaluations."""


class Components(NamedTuple):
    """A partition of the items into sets that move together."""

    representatives: Ints
    """One item of each component that can start a swap. It has at least two items."""
    sizes: Ints
    """For a representative, its component's size; for other members, 0. An unlinked item has 1."""
    successors: Ints
    """Links the members of each component into a circular list."""

    @classmethod
    def from_labels(cls, labels: Ints) -> "Components":
        """Build the components from `labels`, which holds each item's representative."""
        sizes = np.bincount(labels, minlength=len(labels))
        return cls(np.flatnonzero(sizes > 1), sizes, build_circular_lists(labels))


@inline
def _append_component(
    data: ProblemData,
    state: SolutionState,
    components: Components,
    round_offset: int,
    representative: int,
    section: int,
    out: Ints,
    count: int,
) -> int:
    """Append a component's items to `out`, if it is whole, free and in `section`. Return the new count."""
    member = representative
    for position in range(count, count + components.sizes[representative]):
        if (
            data.is_pinned[member]
            or data.item_sections[member] != section
            or state.group_indices[round_offset + member]
            != state.group_indices[round_offset + representative]
        ):
            return count
        out[position], member = member, components.successors[member]
    return int(count + components.sizes[representative])


@inline
def _sample_target(data: ProblemData, round_offset: int, item: int, rng_state: Words) -> int:
    """Return a group of the round. Half of the time, it is one of the item's candidate groups, if any."""
    starts = data.candidate_groups.starts[0]
    start, count = starts[round_offset + item], starts[round_offset + item + 1] - starts[round_offset + item]
    if count and random_index(rng_state, 2):
        return int(np.int64(data.candidate_groups.entries[start + random_signed_index(rng_state, count)]))
    group = sample_group(data, item, next_uint64(rng_state))
    return round_offset // data.item_count * data.group_count + int(np.int64(group))


@inline
def _compute_count_range(state: SolutionState, source: int, target: int, item_count: int) -> tuple[int, int]:
    """Return how few and how many items `target` can give for `item_count` items, within the size bounds."""
    source_size, target_size = np.int64(state.sizes[source]), np.int64(state.sizes[target])
    max_deficit = min(source_size - state.min_sizes[source], state.max_sizes[target] - target_size)
    max_surplus = min(state.max_sizes[source] - source_size, target_size - state.min_sizes[target])
    return max(item_count - max(max_deficit, 0), 0), item_count + max(max_surplus, 0)


@kernel
def run_component_swaps(
    data: ProblemData,
    state: SolutionState,
    evaluator: IncrementalEvaluator,
    batch: MoveBatch,
    components: Components,
    moving_items: Ints,
    rng_state: Words,
    temperature: float,
    work_limit: int,
) -> int:
    """Swap random components with whole components of another group, by the Metropolis criterion.

    Returns:
        The work done, in moves. It exceeds `work_limit` by less than one trial.
    """
    items, others, work = moving_items[0], moving_items[1], 0
    while work < work_limit:
        work += _TRIAL_WORK
        round_offset = data.item_count * random_signed_index(
            rng_state, len(state.group_indices) // data.item_count
        )
        representative = components.representatives[random_index(rng_state, len(components.representatives))]
        source = int(np.int64(state.group_indices[round_offset + representative]))
        target = _sample_target(data, round_offset, representative, rng_state)
        moving_items[:] = data.item_count
        section = data.item_sections[representative]
        item_count = _append_component(
            data, state, components, round_offset, representative, section, items, 0
        )
        if source == target or not item_count:
            continue
        min_count, max_count = _compute_count_range(state, source, target, item_count)
        count_limit = min_count + random_signed_index(rng_state, min(max_count, len(others)) - min_count + 1)
        start, other_count = random_signed_index(rng_state, state.sizes[target]), 0
        for step in range(state.sizes[target]):
            if other_count == count_limit:
                break
            other = int(
                np.int64(state.members[data.member_offsets[target] + (start + step) % state.sizes[target]])
            )
            if other_count + components.sizes[other] <= count_limit:
                other_count = _append_component(
                    data, state, components, round_offset, other, section, others, other_count
                )
        if other_count >= min_count:
            others[other_count:] = data.item_count  # a split component may have left some of its items
            batch.round_offset[0] = round_offset
            threshold = temperature * math.log(1 - random_uniform(rng_state))
            try_compound_move(data, state, evaluator, batch, items, others, source, target, threshold)
            work += _SWAP_WORK * (2 * max(item_count, other_count) - 1)
    return work
