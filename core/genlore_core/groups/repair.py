"""Mapping an existing grouping onto a problem's items and groups, in order to repair or score it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count, zip_longest

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.formula.expr import maximum, variable
from genlore_core.groups.group_adoption import Membership, adopt_groups
from genlore_core.groups.model.accumulators import PreferenceSum
from genlore_core.groups.model.copies import list_copies
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_names import find_group_indices, find_own_groups
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Ints
from genlore_core.problem import Problem
from genlore_core.results.groupings import Grouping, Move
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.table import Table, format_count
from genlore_core.tables.transforms.person_labels import format_people

DISSOLVED = -2
"""In an initial assignment: the item's group no longer exists in its section. A new item has -1."""


def find_departed_ids(problem: Problem[GroupsEncoding]) -> frozenset[str]:
    """Return the ids that were in an earlier grouping, and are no longer in the items table."""
    run_inputs = problem.run_inputs
    if not run_inputs.is_repair:
        return run_inputs.departed_ids
    if not (run_inputs.initial_solution.has_ids and problem.items.id_column):
        raise InputError("a repair needs ids, but the items have only row numbers; set the table's `id`")
    previous_ids = [item for group in run_inputs.initial_solution.groups for item in group.members]
    previous_ids += [item.id for item in run_inputs.initial_solution.unplaced]
    return run_inputs.departed_ids | {
        item for item, row in zip(previous_ids, problem.items.find_rows(previous_ids), strict=True) if row < 0
    }


def _list_memberships(grouping: Grouping, structure: GroupStructure) -> list[tuple[str, int, str]]:
    """List (item id, round index, group name). An unassigned item's group name is empty."""
    groups = grouping.groups
    rounds = sorted({entry.round for entries in (groups, grouping.unplaced) for entry in entries})
    names = [group.name for group in groups]
    if structure.table is None and len(rounds) > 1 and structure.group_count < len(set(names)) == len(names):
        # If no name recurs across rounds, the names are only labels, so number each round's groups.
        numbers = {round_index: count(1) for round_index in rounds}
        names = [f"Group {next(numbers[group.round])}" for group in groups]
    assigned = [
        (item, rounds.index(g.round), name)
        for g, name in zip(groups, names, strict=True)
        for item in g.members
    ]
    return assigned + [(item.id, rounds.index(item.round), "") for item in grouping.unplaced]


def build_initial_assignment(
    problem: Problem[GroupsEncoding],
    structure: GroupStructure,
    pinned: Sequence[Sequence[str]],
    standard_sections: Collection[int],
) -> tuple[GroupStructure, Ints]:
    """Return `structure` with the grouping's own names, and the grouping's group index for each item.

    See `adopt_groups` for `pinned` and `standard_sections`.
    """
    grouping, is_repair = problem.run_inputs.initial_solution, problem.run_inputs.is_repair
    items, memberships = problem.items, _list_memberships(grouping, structure)
    rows = items.find_rows([item for item, _, _ in memberships])
    if not is_repair and (
        unknown_ids := [membership[0] for membership, row in zip(memberships, rows, strict=True) if row < 0]
    ):
        raise InputError(
            f"{format_list(unknown_ids)} of the grouping: not in {items.name}"
            f"{format_suggestion(unknown_ids[0], items.ids)}"
        )
    if (rows < 0).all():
        raise InputError(f"none of the grouping's ids, such as {memberships[0][0]}, is in {items.name}")
    if (rounds := max(round_index for _, round_index, _ in memberships) + 1) != structure.round_count:
        raise InputError(
            f"the grouping has {format_count(rounds, 'round')}, and the spec {structure.round_count}"
        )
    present = [(row, *entry[1:]) for entry, row in zip(memberships, rows.tolist(), strict=True) if row >= 0]
    renamed: dict[str, str] = {}
    if structure.table is None:
        structure, renamed = adopt_groups(problem, structure, present, pinned, standard_sections)
    initial_assignment = _index_memberships(
        structure, [(row, index, renamed.get(name, name)) for row, index, name in present], is_repair
    )
    if not is_repair and structure.has_unassigned_group:
        initial_assignment[initial_assignment < 0] = structure.group_count
    elif not is_repair and (absent := np.flatnonzero((initial_assignment < 0).any(0)).tolist()):
        quantity = "no group" if structure.copy_count == 1 else f"fewer than {structure.copy_count} groups"
        raise InputError(f"the grouping has {quantity} for {format_people(items, absent)}")
    return structure, initial_assignment


def _index_memberships(structure: GroupStructure, memberships: Sequence[Membership], is_repair: bool) -> Ints:
    """Return a group index for each round and item. Only a repair removes an item from another section."""
    rows, rounds = np.array([membership[:2] for membership in memberships]).T
    entry_names = np.array([name for _, _, name in memberships], object)
    code_by_name = {name: code for code, name in enumerate(dict.fromkeys(entry_names))}
    names, codes = list(code_by_name), np.array([code_by_name[name] for name in entry_names])
    groups = find_own_groups(structure, rows, codes, names)
    if not is_repair:
        find_group_indices(structure, [name for name in names if name], None)  # raises for an unknown name
        groups = np.where(
            groups < 0, find_group_indices(structure, names, None, allow_unknown=True)[codes], groups
        )
    groups[groups < 0] = DISSOLVED
    groups[entry_names == ""] = structure.group_count if structure.has_unassigned_group else -1
    assignment = np.full((structure.round_count, structure.item_count), -1)
    # An item's groups fill its copies, and dissolved ones come last. A repair drops any beyond the last copy.
    keys = rounds * structure.item_count + rows
    order = np.lexsort((groups, groups < 0, keys))
    copies = np.empty(len(keys), np.int64)
    copies[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    if copies.max() >= structure.copy_count and not is_repair:
        raise InputError(
            f"the grouping has {copies.max() + 1} groups for an item, "
            f"and `groups_per_item` is {structure.copy_count}"
        )
    is_kept = copies < structure.copy_count
    assignment[rounds[is_kept], (copies * structure.source_item_count + rows)[is_kept]] = groups[is_kept]
    return assignment


def build_move_cost(
    builder: ExpressionBuilder, initial_assignment: Ints, max_moves: int | None
) -> CostComponent:
    """Count the items that leave an initial group which still exists.

    With `max_moves`, count only the excess over it, including the moves out of dissolved groups.
    """
    structure = builder.structure
    # An item with several groups loses nothing by gaining one, and any of its copies can retain a group.
    is_counted = (initial_assignment < structure.group_count) | (structure.copy_count == 1)
    item_round_indices = np.flatnonzero((initial_assignment >= 0) & is_counted)
    copies = list_copies(structure, item_round_indices).ravel()
    groups = np.tile(initial_assignment.ravel()[item_round_indices], structure.copy_count)
    initial_groups = PreferenceSum(copies, groups, np.ones(len(copies)))
    unmoved_count = variable(initial_groups)
    moves = len(item_round_indices) - builder.total_with_unassigned(unmoved_count)
    if max_moves is not None:
        moves = maximum(moves + (int((initial_assignment == DISSOLVED).sum()) - max_moves), 0)
    return CostComponent(
        moves,
        "moves too many",
        group_violation=builder.sum(np.ones(initial_assignment.shape[1])) - unmoved_count,
        candidate_pairs=[initial_groups],
    )


def list_moves(
    items: Table, structure: GroupStructure, previous: Grouping, group_indices: Ints
) -> list[Move]:
    """List the differences from `previous`: moved items, then new items, then departed items."""
    memberships = _list_memberships(previous, structure)
    rows = items.find_rows([item for item, _, _ in memberships]).tolist()
    names, offset = [*structure.names, ""], structure.first_round
    previous_names = defaultdict(list)
    for (_, round_index, name), row in zip(memberships, rows, strict=True):
        previous_names[row, round_index].append(name)
    groups_by_item = group_indices.reshape(structure.round_count, structure.copy_count, -1).transpose(0, 2, 1)
    moves = [
        Move(items.ids[row], source, target, round_index + offset)
        for round_index, round_groups in enumerate(np.sort(groups_by_item).tolist())
        for row, groups in enumerate(round_groups)
        for source, target in _pair_changes(
            previous_names[row, round_index], [names[group] for group in groups]
        )
    ]
    departures = [
        Move(item, name, "", round_index + offset)
        for (item, round_index, name), row in zip(memberships, rows, strict=True)
        if row < 0
    ]
    return sorted(moves, key=lambda move: not move.source) + departures


def _pair_changes(old_names: Sequence[str], new_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pair the groups that an item left with those that it joined. An empty name stands for none."""
    left, joined = (
        [name for name in names if name and name.casefold() not in map(str.casefold, others)]
        for names, others in ((old_names, new_names), (new_names, old_names))
    )
    return zip_longest(left, joined, fillvalue="")
