"""`no_repeats` and `meet`: term types about how often two items are in the same group."""

from functools import reduce
from operator import or_
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from genlore_core.errors import InputError, format_suggestion
from genlore_core.formula.expr import Expr, add_all, variable
from genlore_core.groups.model.accumulators import CooccurrenceCost
from genlore_core.groups.model.copies import list_copies, reject_copies
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.model.history import select_history
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import (
    Assignment,
    CostComponent,
    count_even_pairs,
    find_section_reason,
)
from genlore_core.groups.terms.pairs import build_separation_cost
from genlore_core.groups.terms.visits import build_return_cost
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.objective.pairs import PairSet, count_equal_code_pairs
from genlore_core.spec.base import Count, Text
from genlore_core.spec.terms import Term
from genlore_core.tables.table import format_count

_MAX_ITEMS = 10_000
"""Counting meetings across rounds needs a matrix of item_count² cells."""
_MAX_EXPLICIT_PAIRS = 2_000_000
"""Above this many published pairs, each past round is compared by group codes instead."""
_SPARSE_PAIR_COST = 100
"""Counting one listed pair costs as much as this many cells of the dense comparison."""


class NoRepeats(GroupTerm):
    """Counts repeated meetings, against published groupings or across rounds (the social golfer problem)."""

    no_repeats: Text
    """`published` or `rounds`, whose pairs should not meet again; or `groups`, which no item revisits."""
    last: Count | None = None
    """With `published`: only this many of the most recent groupings are history."""
    runs: Annotated[tuple[Count, ...], Field(min_length=1)] | None = None
    """With `published`: only the groupings of these runs are history."""

    @model_validator(mode="after")
    def _validate_history_options(self) -> Self:
        if self.last and self.runs:
            raise ValueError("no_repeats takes `last` or `runs`, but not both")
        if (self.last or self.runs) and not self.reads_history:
            raise ValueError("`last` and `runs` need `no_repeats: published`")
        return self

    @property
    def reads_history(self) -> bool:
        return self.no_repeats == "published"

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if self.no_repeats == "published":
            return [_penalize_published_pairs(builder, self)]
        if self.no_repeats == "groups":
            return [build_return_cost(builder, is_constraint, self.no_repeats)]
        if self.no_repeats != "rounds":
            choices = format_suggestion(self.no_repeats, ["published", "rounds", "groups"])
            raise InputError(f'no_repeats cannot be "{self.no_repeats}"{choices}', self.no_repeats)
        structure = builder.structure
        meeting_counts = np.arange(structure.round_count + 2.0)
        cost = build_cooccurrence_cost(builder, meeting_counts * (meeting_counts - 1) / 2, self)
        infeasibility_reason = find_section_reason(builder, lambda section: _prove_repeats(section.structure))
        ideal = (
            0
            if is_constraint
            else sum(_count_min_repeats(section.structure) for section in structure.sections)
        )

        def find_repeating(assignment: Assignment) -> Bools:
            return np.asarray((count_cooccurrences(assignment) > 1).any(0))

        return [
            CostComponent(
                cost,
                "repeated meetings",
                ideal_cost=ideal,
                find_unsatisfied=find_repeating,
                infeasibility_reason=infeasibility_reason,
            )
        ]


class Meet(GroupTerm):
    """Counts the pairs that meet in fewer than `at_least` rounds (a covering design)."""

    meet: Text
    """`rounds`: every pair should meet."""
    at_least: Count = 1
    """The number of rounds in which each pair should meet."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if self.meet != "rounds":
            raise InputError(f'meet must be "rounds", got "{self.meet}"', self.meet)
        structure, meeting_counts = builder.structure, np.arange(builder.structure.round_count + 2.0)
        infeasibility_reason = find_section_reason(
            builder, lambda section: self._prove_unmet(section.structure)
        )
        ideal = (
            0
            if is_constraint
            else sum(self._count_min_unmet(section.structure) for section in structure.sections)
        )

        def find_unmet(assignment: Assignment) -> Bools:
            is_unmet = count_cooccurrences(assignment) < self.at_least
            is_unmet &= structure.item_sections[:, None] == structure.item_sections
            return np.asarray(is_unmet.sum(0) > 1)

        return [
            CostComponent(
                build_cooccurrence_cost(builder, np.where(meeting_counts < self.at_least, 1.0, 0.0), self),
                "pairs that never meet"
                if self.at_least == 1
                else f"pairs that meet fewer than {self.at_least} times",
                ideal_cost=ideal,
                violation=build_cooccurrence_cost(
                    builder, np.maximum(self.at_least - meeting_counts, 0), self
                )
                if self.at_least > 1
                else None,
                find_unsatisfied=find_unmet if is_constraint else None,
                infeasibility_reason=infeasibility_reason,
            )
        ]

    def _prove_unmet(self, structure: GroupStructure) -> str:
        max_meetings, required = _count_max_meetings(structure), self.at_least * (structure.item_count - 1)
        if max_meetings >= required:
            return ""
        return (
            f"in {format_count(structure.round_count, 'round')} an item has "
            f"{format_count(max_meetings, 'meeting')} at most, "
            f"and it needs {required:,}"
        )

    def _count_min_unmet(self, structure: GroupStructure) -> int:
        max_pairs = structure.item_count * _count_max_meetings(structure) // (2 * self.at_least)
        return max(count_pairs(structure.item_count) - max_pairs, 0)


def _count_max_meetings(structure: GroupStructure) -> int:
    """Return an upper bound on one item's meetings over all rounds."""
    return structure.round_count * (int(structure.max_sizes.max()) - 1)


def _prove_repeats(structure: GroupStructure) -> str:
    """Return why some pair of a section must meet twice, or an empty string."""
    meeting_count, pair_count = (
        structure.round_count * _count_min_pairs_per_round(structure),
        count_pairs(structure.item_count),
    )
    if meeting_count > pair_count:
        return (
            f"{structure.round_count} rounds make {meeting_count:,} meetings, "
            f"and there are only {pair_count:,} pairs"
        )
    if (
        structure.round_count > 1
        and not structure.has_unassigned_group
        and structure.item_count > structure.group_count**2
    ):
        return (
            f"a group's members cannot all be separated among {format_count(structure.group_count, 'group')}"
        )
    return ""


def _count_min_repeats(structure: GroupStructure) -> int:
    """Return the cost of a section whose meetings are spread evenly over all its pairs."""
    meeting_count = structure.round_count * _count_min_pairs_per_round(structure)
    return int(count_even_pairs(meeting_count, max(count_pairs(structure.item_count), 1)))


def count_cooccurrences(assignment: Assignment) -> Ints:
    """Return the matrix of how many rounds each pair of items is in the same group."""
    counts = np.zeros((assignment.group_indices.shape[1],) * 2, np.uint8)
    for group_indices, is_assigned in zip(assignment.group_indices, assignment.is_assigned, strict=True):
        codes = np.where(is_assigned, group_indices, -1)
        if count_equal_code_pairs(codes) * _SPARSE_PAIR_COST < counts.size:
            pairs = PairSet.from_equal_codes(codes)
            counts[pairs.first, pairs.second] += 1
            counts[pairs.second, pairs.first] += 1
        else:
            counts += (group_indices[:, None] == group_indices) & is_assigned
    np.fill_diagonal(counts, 0)
    return counts


def build_cooccurrence_cost(builder: ExpressionBuilder, costs: Floats, term: Term) -> Expr:
    """Return the sum of `costs[rounds in which they meet]` over the pairs within each section."""
    structure = builder.structure
    reject_copies(structure, f"`{term.term_type}: rounds`", term)
    if structure.item_count > _MAX_ITEMS:
        raise InputError(f"{term.term_type}: rounds supports up to {_MAX_ITEMS:,} items", term)
    split_pair_count = count_pairs(structure.item_count) - count_equal_code_pairs(structure.item_sections)
    return variable(CooccurrenceCost(costs)) - float(costs[0] * split_pair_count)


def count_pairs(count: int) -> int:
    return count * (count - 1) // 2


def _count_min_pairs_per_round(structure: GroupStructure) -> int:
    """Return a lower bound on the pairs that one round puts in the same group."""
    required = int(sum(map(count_pairs, structure.min_sizes[~structure.is_optional].tolist())))
    size, larger = divmod(structure.item_count, structure.group_count)
    return (
        required
        if structure.has_unassigned_group
        else max(required, structure.group_count * count_pairs(size) + larger * size)
    )


def _separate_overlapping_groups(rows: Ints, group_indices: Ints, rounds: Ints, item_count: int) -> Ints:
    """Return a layer for each membership, such that the groups of a layer are disjoint.

    The layers are the rounds, unless the grouping has `groups_per_item`.
    """
    keys = (rounds * item_count + rows)[rows >= 0]
    if len(np.unique(keys)) == len(keys):
        return rounds
    layers, used_masks = np.empty(len(rows), np.int64), dict.fromkeys(rows.tolist(), 0)
    for entries in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(group_indices)) + 1):
        members = [row for row in rows[entries].tolist() if row >= 0]
        used_mask = reduce(or_, (used_masks[row] for row in members), 0)
        free_bit = ~used_mask & (used_mask + 1)
        layers[entries] = free_bit.bit_length()
        used_masks |= {row: used_masks[row] | free_bit for row in members}
    return layers


def _penalize_published_pairs(builder: ExpressionBuilder, term: NoRepeats) -> CostComponent:
    """Return a cost for each pair in a group: the number of published rounds in which it met."""
    items, past_assignments = builder.problem.items, []
    history = select_history(builder.problem.run_inputs, term.last, term.runs, term.get_key_location("runs"))
    if history and items.id_column is None:
        raise InputError(
            f"history needs ids, and {items.name} has only row numbers; name its `id` column", term
        )
    for run, grouping in history.items():
        rows = items.find_rows([member for group in grouping.groups for member in group.members])
        sizes = [len(group.members) for group in grouping.groups]
        group_indices, rounds = np.repeat(
            [range(len(sizes)), [g.round for g in grouping.groups]], sizes, axis=1
        )
        if (rows < 0).all():
            builder.notes.append(
                f"Published run {run} has none of these items' ids, so it is no history for them."
            )
        layers = _separate_overlapping_groups(rows, group_indices, rounds, len(items))
        for layer in np.unique(layers):
            is_selected = (layers == layer) & (rows >= 0)
            past_assignments.append(np.full(len(items), -1))
            past_assignments[-1][list_copies(builder.structure, rows[is_selected])] = group_indices[
                is_selected
            ]
    unit = "repeated meetings"
    if sum(map(count_equal_code_pairs, past_assignments)) <= _MAX_EXPLICIT_PAIRS:
        pairs = PairSet.from_union(
            len(items), [PairSet.from_equal_codes(codes) for codes in past_assignments]
        )
        return build_separation_cost(builder, pairs, unit, term.argument)
    repeat_count = add_all(builder.count_same_label_pairs(codes, term.argument) for codes in past_assignments)

    def find_repeating(assignment: Assignment) -> Bools:
        return np.asarray(
            np.any([assignment.count_same_code_members(codes) for codes in past_assignments], axis=(0, 1))
        )

    return CostComponent(
        builder.total(repeat_count), unit, group_violation=repeat_count, find_unsatisfied=find_repeating
    )
