"""Optimising an existing grouping again, while some of its items and groups stay as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.formula.expr import Expr, add_all, constant, maximum
from genlore_core.groups.edits import LockedGrouping
from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.problem import GroupingProblem, GroupingTerm, validate_pinned_counts
from genlore_core.groups.repair import build_move_cost
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.tables.table import format_count
from genlore_core.tables.transforms.person_labels import format_people

_VIOLATION_WEIGHT = 100
"""If a lock conflicts with a constraint of the spec, the search should violate that constraint."""
_MOVE_WEIGHT = 3
"""A locked item that leaves lowers each of the two other parts of the cost by at most 1."""


def apply_locks(problem: GroupingProblem, grouping: LockedGrouping) -> GroupingProblem:
    """Convert the problem that scores `grouping` to one that starts from it, constrained by the locks."""
    structure, initial, items = problem.structure, problem.initial_assignment, problem.builder.problem.items
    assert initial is not None
    rows = items.find_rows(grouping.locked_items).tolist()
    if unknown_ids := [item for item, row in zip(grouping.locked_items, rows, strict=True) if row < 0]:
        raise InputError(f"locked_items must be ids of {items.name}, got {format_list(unknown_ids)}")
    is_item_locked = np.isin(np.arange(structure.item_count) % structure.source_item_count, rows)
    is_group_locked = _find_locked_groups(structure, grouping.locked_groups)
    is_fixed = is_item_locked | np.take_along_axis(is_group_locked, initial, axis=1)
    _validate_fixed_items(problem, initial, is_fixed)

    # Pins shrink the neighbourhoods, but they apply to every round and to a specific copy.
    can_pin = structure.round_count == structure.copy_count == 1
    is_pinned = is_fixed[0] & (initial[0] < structure.group_count) & can_pin
    pins = np.where(is_pinned, initial[0], problem.pins)
    _validate_pins(structure, pins)

    component = CostComponent(
        _build_cost(problem.builder, initial, is_fixed & ~is_pinned, is_item_locked, is_group_locked),
        "items that break a lock",
        find_unsatisfied=partial(_find_violating_items, structure, initial, is_item_locked, is_group_locked),
        pins=pins,
    )
    label = (
        f"locks: {format_count(len(set(rows)), 'item')}, {format_count(int(is_group_locked.sum()), 'group')}"
    )
    rng = np.random.default_rng(0)
    return replace(
        problem,
        constraints=[*problem.constraints, GroupingTerm(label, [component])],
        pins=pins,
        baseline_pins=problem.pins,
        initial_assignment=None,
        start=np.array([complete_assignment(structure, groups, pins, rng) for groups in initial]),
    )


def _find_violating_items(
    structure: GroupStructure,
    initial: Ints,
    is_item_locked: Bools,
    is_group_locked: Bools,
    assignment: Assignment,
) -> Bools:
    """Find the items that are locked and have moved, or that have left or joined a locked group."""
    old, new = (
        _sort_copies(
            structure,
            np.where(is_item_locked | np.take_along_axis(is_group_locked, groups, axis=1), groups, -1),
        )
        for groups in (initial, assignment.group_indices)
    )
    return np.asarray((old != new).any(axis=0))


def _sort_copies(structure: GroupStructure, assignment: Ints) -> Ints:
    shape = structure.round_count, structure.copy_count, -1
    return np.sort(assignment.reshape(shape), axis=1).reshape(assignment.shape)


def _find_locked_groups(structure: GroupStructure, labels: Sequence[str]) -> Bools:
    """Return a mask with a row for each round, and a column for each group and the unassigned group."""
    is_locked = np.zeros((structure.round_count, structure.extended_group_count), np.bool_)
    group_indices = {name: index for index, name in enumerate(structure.names)}
    round_indices = {f"Round {index + 1}": index for index in range(structure.round_count)}
    for label in labels:
        prefix, _, name = label.partition(": ")
        if label in group_indices:
            is_locked[:, group_indices[label]] = True
        elif prefix in round_indices and name in group_indices:
            is_locked[round_indices[prefix], group_indices[name]] = True
        else:
            raise InputError(
                f'there is no group "{label}" to lock{format_suggestion(label, structure.names)}'
            )
    return is_locked


def _count_sizes(structure: GroupStructure, assignment: Ints) -> Ints:
    """Count each group's members in each round. Index -1 is in no group."""
    counts = [np.bincount(row[row >= 0], minlength=structure.extended_group_count) for row in assignment]
    return np.array(counts)[:, : structure.group_count]


def _validate_fixed_items(problem: GroupingProblem, initial: Ints, is_fixed: Bools) -> None:
    """Raise InputError if a lock preserves what no search can produce."""
    structure, items = problem.structure, problem.builder.problem.items
    is_invalid = ~structure.can_join(np.arange(structure.item_count), initial)
    is_invalid |= (problem.pins >= 0) & (problem.pins != initial)
    if rows := np.flatnonzero((is_invalid & is_fixed).any(axis=0)).tolist():
        raise InputError(
            f"a lock keeps {format_people(items, rows)} in a group that `pin` or `split_by` forbids; "
            "move them back, or unlock them"
        )
    is_overfull = _count_sizes(structure, np.where(is_fixed, initial, -1)) > structure.max_sizes
    if names := [structure.names[index] for index in np.flatnonzero(is_overfull.any(axis=0)).tolist()]:
        raise InputError(
            f"more members are locked in {format_list(names)} than the sizes allow; move or unlock some"
        )


def _validate_pins(structure: GroupStructure, pins: Ints) -> None:
    try:
        validate_pinned_counts(structure, pins)
    except InputError:
        raise InputError("the sizes cannot add up with these locks; unlock some items or groups") from None


def _build_cost(
    builder: ExpressionBuilder,
    initial: Ints,
    is_counted: Bools,
    is_item_locked: Bools,
    is_group_locked: Bools,
) -> Expr:
    """Return a cost that is 0 if the locks hold. `is_counted` selects the memberships that no pin fixes."""
    cost = _build_excess_size(builder, initial, is_group_locked)
    if is_counted.any():
        moves = build_move_cost(builder, np.where(is_counted, initial, -1), None)
        cost += _MOVE_WEIGHT * moves.cost + _build_excess_memberships(builder, initial, is_item_locked)
    if builder.structure.copy_count > 1:
        cost = maximum(cost, 0)  # two copies in one group both count as unmoved
    return cost * _VIOLATION_WEIGHT


def _build_excess_size(builder: ExpressionBuilder, initial: Ints, is_group_locked: Bools) -> Expr:
    """Return the total size of the locked groups that could grow, minus their initial total size."""
    structure = builder.structure
    sizes = _count_sizes(structure, initial)
    can_grow = is_group_locked[:, : structure.group_count] & (sizes < structure.max_sizes)
    is_selected = add_all(
        builder.build_group_column(row) * (abs(builder.round_number - number) < 1)
        for number, row in enumerate(can_grow, 1)
        if row.any()
    )
    return builder.total(is_selected * SIZE) - int(sizes[can_grow].sum()) if can_grow.any() else constant(0)


def _build_excess_memberships(builder: ExpressionBuilder, initial: Ints, is_item_locked: Bools) -> Expr:
    """Return the memberships that locked items gain, which the move cost omits with `groups_per_item`."""
    structure = builder.structure
    if structure.copy_count == 1 or not structure.has_unassigned_group:
        return constant(0)
    initial_count = int((initial[:, is_item_locked] < structure.group_count).sum())
    return builder.total(builder.sum(is_item_locked)) - initial_count
