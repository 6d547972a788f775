"""Costs of how often an item is in the same group over the rounds, or in none."""

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import variable
from genlore_core.groups.model.accumulators import SIZE, RepeatVisitCount
from genlore_core.groups.model.copies import reject_copies
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.terms.component import (
    Assignment,
    CostComponent,
    count_even_pairs,
    find_section_reason,
)
from genlore_core.kernels.arrays import Bools
from genlore_core.tables.table import format_count

UNPLACED_COST = 0.5
"""The priority cost of leaving an item unplaced in one round. In a repair, a move costs 1."""


def build_return_cost(builder: ExpressionBuilder, is_constraint: bool, location: object) -> CostComponent:
    """Return the cost of `no_repeats: groups`: m(m - 1) / 2 for an item that is in one group m times."""
    structure = builder.structure
    reject_copies(structure, "`no_repeats: groups`", location)
    if structure.round_count == 1:
        raise InputError(
            "`no_repeats: groups` compares the rounds of one run; give the encoding `rounds`, "
            "or use `no_repeats: published` for earlier runs",
            location,
        )

    def find_returning(assignment: Assignment) -> Bools:
        groups = np.sort(np.where(assignment.is_assigned, assignment.group_indices, -1), axis=0)
        return np.asarray(((groups[1:] == groups[:-1]) & (groups[1:] >= 0)).any(0))

    ideal = sum(_count_min_returns(section.structure) for section in structure.sections)
    return CostComponent(
        variable(RepeatVisitCount(is_unassigned=False)),
        "returns to a group",
        ideal_cost=0 if is_constraint else ideal,
        find_unsatisfied=find_returning,
        infeasibility_reason=find_section_reason(builder, lambda section: _prove_returns(section.structure)),
    )


def _count_min_returns(structure: GroupStructure) -> int:
    """Return a lower bound on the cost: each item, or each group, spreads its visits evenly."""
    required_visits = structure.min_sizes[~structure.is_optional] * structure.round_count
    by_groups = int(count_even_pairs(required_visits, structure.item_count).sum())
    if structure.has_unassigned_group:
        return by_groups
    by_items = structure.item_count * int(count_even_pairs(structure.round_count, structure.group_count))
    return max(by_groups, by_items)


def _prove_returns(structure: GroupStructure) -> str:
    """Return why some item of a section must return to a group, or an empty string."""
    item_count, round_count = structure.item_count, structure.round_count
    if round_count > structure.group_count and not structure.has_unassigned_group:
        return f"there are {round_count} rounds, and only {format_count(structure.group_count, 'group')}"
    required_visits = structure.min_sizes * ~structure.is_optional * round_count
    if required_visits.max() > item_count:
        name = structure.names[int(required_visits.argmax())]
        return (
            f"{name} needs {required_visits.max():,} different members "
            f"over {round_count} rounds, and there are {item_count:,} items"
        )
    capacity = int(np.minimum(structure.max_sizes * round_count, item_count).sum())
    if capacity < item_count * round_count and not structure.has_unassigned_group:
        return (
            f"the groups have room for {capacity:,} first visits, "
            f"and {round_count} rounds need {item_count * round_count:,}"
        )
    return ""


def build_sit_out_cost(builder: ExpressionBuilder, counts_unplaced: bool) -> CostComponent:
    """Return a priority cost that is lowest when the items of each section are unplaced equally often.

    It is convex in an item's number of sit-outs, and 0 at a lower bound. No sit-out costs as much as two
    first ones, or as a repair's move.

    Args:
        builder: Supplies the groups.
        counts_unplaced: Whether an item's first sit-out has a cost too.
    """
    structure, round_count = builder.structure, builder.structure.round_count
    min_counts = round_count * np.maximum(
        structure.section_sizes - np.add.reduceat(structure.max_sizes, structure.section_starts[:-1]), 0
    )
    min_repeats = float(count_even_pairs(min_counts, structure.section_sizes).sum())
    repeat_cost = UNPLACED_COST / 2 ** (round_count - 1).bit_length()  # a power of two keeps the sums exact
    cost = (variable(RepeatVisitCount(is_unassigned=True)) - min_repeats) * repeat_cost
    if counts_unplaced:
        max_placed = float(structure.item_count * round_count - min_counts.sum())
        cost += (max_placed - builder.total(SIZE)) * UNPLACED_COST
    return CostComponent(cost, "for items unplaced unevenly, or more often than the sizes require")
