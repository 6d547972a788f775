"""Random construction and repair of assignments that satisfy the size bounds, the sections and the pins."""

import numpy as np

from genlore_core.groups.model.group_structure import GroupStructure, select_open_groups
from genlore_core.kernels.arrays import Bools, Ints


def complete_assignment(
    structure: GroupStructure,
    assignment: Ints,
    pins: Ints,
    rng: np.random.Generator,
    is_open: Bools | None = None,
) -> Ints:
    """Complete one round's assignment at random, reassigning as few items as the size bounds allow.

    Args:
        structure: The groups and their size bounds.
        assignment: Each item's group index, or a negative value if it has none yet.
        pins: Each item's required group index, or -1.
        rng: The random generator.
        is_open: The groups to use if possible. By default, those that are open in `assignment`.
    """
    if not structure.split_sections:
        return _complete_section(structure, assignment, pins, rng, is_open)
    completed = np.empty(len(assignment), np.int32)
    for section in structure.sections:
        groups, section_pins = (
            structure.to_section_groups(section, row[section.items]) for row in (assignment, pins)
        )
        groups = _complete_section(
            section.structure, groups, section_pins, rng, None if is_open is None else is_open[section.groups]
        )
        completed[section.items] = structure.from_section_groups(section, groups)
    return completed


def _complete_section(
    structure: GroupStructure, assignment: Ints, pins: Ints, rng: np.random.Generator, is_open: Bools | None
) -> Ints:
    assignment = np.where(pins >= 0, pins, np.maximum(assignment, -1))
    min_sizes, max_sizes = structure.get_size_bounds(
        _select_feasible_groups(
            structure, structure.find_open_groups(assignment) if is_open is None else is_open, pins, rng
        )
    )
    # Pinned items come first in their group, so they are evicted last.
    order = np.lexsort((rng.random(len(assignment)), pins < 0, assignment))
    rank = np.empty(len(assignment), np.int64)
    rank[order] = np.arange(len(assignment)) - np.searchsorted(assignment[order], assignment[order])
    assignment[(assignment >= 0) & (rank >= max_sizes[assignment])] = -1

    def count_members() -> Ints:
        return np.bincount(assignment[assignment >= 0], minlength=len(min_sizes))

    deficit = int(np.maximum(min_sizes - count_members(), 0).sum() - (assignment < 0).sum())
    if deficit > 0:
        surplus_items = np.flatnonzero((assignment >= 0) & (rank >= min_sizes[assignment]) & (pins < 0))
        assignment[rng.choice(surplus_items, deficit, replace=False)] = -1
    missing_counts = np.maximum(min_sizes - count_members(), 0)
    free_capacities, unassigned_items = (
        max_sizes - count_members() - missing_counts,
        rng.permutation(np.flatnonzero(assignment < 0)),
    )
    extra_count = len(unassigned_items) - int(missing_counts.sum())
    if structure.has_unassigned_group:
        free_capacities[-1] = max(extra_count - int(free_capacities[:-1].sum()), 0)
    assignment[unassigned_items] = np.repeat(
        np.arange(len(min_sizes)),
        missing_counts + rng.multivariate_hypergeometric(free_capacities, extra_count),
    )
    return assignment.astype(np.int32)


def create_random_assignment(structure: GroupStructure, pins: Ints, rng: np.random.Generator) -> Ints:
    rounds = []
    for round_index in range(structure.round_count):
        is_open = ~structure.is_optional | (rng.random(structure.group_count) < rng.random())
        assignment = np.full(structure.item_count, -1)
        if structure.is_absent is not None:
            assignment[structure.is_absent[round_index]] = structure.group_count
            is_open = _select_fillable_groups(structure, assignment < 0, rng)
        rounds.append(complete_assignment(structure, assignment, pins, rng, is_open))
    return np.array(rounds)


def _select_fillable_groups(structure: GroupStructure, is_present: Bools, rng: np.random.Generator) -> Bools:
    """Open as many groups as each section's present items can fill. Single moves cannot close a group."""
    is_open = ~structure.is_optional
    for section in structure.sections:
        groups = rng.permutation(np.arange(structure.group_count)[section.groups])
        groups = groups[np.argsort(structure.is_optional[groups], kind="stable")]
        is_open[groups[np.cumsum(structure.min_sizes[groups]) <= is_present[section.items].sum()]] = True
    return is_open


def _select_feasible_groups(
    structure: GroupStructure, is_requested: Bools, pins: Ints, rng: np.random.Generator
) -> Bools:
    """Select the requested groups, or the closest set that the size bounds and the pins allow."""
    if not structure.is_optional.any():
        return is_requested
    pinned_counts = np.bincount(pins[pins >= 0], minlength=structure.group_count)

    def is_feasible(is_open: Bools) -> bool:
        min_sizes, max_sizes = (
            bound[: structure.group_count] for bound in structure.get_size_bounds(is_open)
        )
        return structure.can_hold_items(is_open) and bool(
            (pinned_counts <= max_sizes).all()
            and np.maximum(min_sizes, pinned_counts).sum() <= structure.item_count
        )

    is_open = is_requested | (pinned_counts > 0)
    if is_feasible(is_open):
        return is_open
    for order in (
        np.lexsort((rng.random(structure.group_count), ~is_requested)),
        np.arange(structure.group_count),
    ):
        is_selected = select_open_groups(structure, order, pinned_counts > 0)
        if is_selected is not None and is_feasible(is_selected):
            return is_selected
    raise AssertionError("no set of open groups satisfies the validated size bounds and pins")
