"""Local search over the relabellings of a schedule, which keep the number of pairs at each meeting count.

A tight schedule allows no swap within one round. Swapping two items in every round at once, or two groups'
members within a round, lets the other terms improve at no cost to the co-occurrence terms.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.kernels.arrays import Ints


@dataclass(frozen=True)
class RelabellingParams:
    """Late acceptance hill climbing (Burke and Bykov, 2017), with evaluation from scratch.

    Attributes:
        moves_per_history_entry: The history has one entry for this many moves of the run.
        base_work: The work of one move is this, plus `work_per_meeting` for each partner of each item.
    """

    moves_per_history_entry: int = 200
    base_work: int = 2500
    work_per_meeting: float = 0.5


_PARAMS = RelabellingParams()


def improve_labels(
    operators: GroupOperators,
    assignment: Ints,
    max_work: int,
    rng: np.random.Generator,
    raise_if_stopped: Callable[[], None],
) -> int:
    """Replace `assignment` by the best relabelling found, and return the work done."""
    structure, evaluate = operators.structure, operators.local_search.evaluate_assignment
    meeting_count = assignment.size * structure.item_count / structure.group_count
    move_work = _PARAMS.base_work + int(_PARAMS.work_per_meeting * meeting_count)
    move_count = max_work // move_work
    current = assignment.copy()
    best_key = current_key = evaluate(current)
    history = [current_key] * (1 + move_count // _PARAMS.moves_per_history_entry)
    for index, (round_index, first, second) in enumerate(_sample_moves(operators, move_count, rng).tolist()):
        raise_if_stopped()
        candidate = current.copy()
        if round_index < 0:
            candidate[:, first], candidate[:, second] = current[:, second], current[:, first]
        else:
            groups = current[round_index]
            candidate[round_index, groups == first], candidate[round_index, groups == second] = second, first
        key = evaluate(candidate)
        if key >= min(current_key, history[index % len(history)]):
            current, current_key = candidate, key
        history[index % len(history)] = current_key
        if key > best_key:
            assignment[:], best_key = candidate, key
    return (move_count + 1) * move_work


def _sample_moves(operators: GroupOperators, count: int, rng: np.random.Generator) -> Ints:
    """Return rows of a round and two groups to swap in it, or of -1 and two items to swap."""
    structure = operators.structure
    items = np.flatnonzero(~operators.is_pinned)
    moves = np.column_stack([np.full(count, -1), _sample_pairs(items, structure.item_sections, count, rng)])
    groups = np.setdiff1d(np.arange(structure.group_count), operators.problem.pins)
    can_swap_groups = structure.is_uniform and not structure.is_optional.any() and len(groups) > 1
    if can_swap_groups and operators.local_search.model.has_group_specific_terms:
        moves[::2, 0] = rng.integers(structure.round_count, size=len(moves[::2]))
        moves[::2, 1:] = _sample_pairs(groups, structure.group_sections, len(moves[::2]), rng)
    return moves


def _sample_pairs(indices: Ints, sections: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return `count` rows of two of `indices`, for which `sections` has the same value."""
    indices = indices[np.argsort(sections[indices], kind="stable")]
    first = rng.choice(indices, count)
    starts, ends = np.searchsorted(sections[indices], [sections[first], sections[first] + 1])
    return np.column_stack([first, indices[rng.integers(starts, ends)]])
