"""`prefer` and `pin`: term types about which group an item is assigned to."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainValidator, WithJsonSchema

from genlore_core.errors import InputError, format_list
from genlore_core.formula.expr import constant, maximum, variable
from genlore_core.groups.model.accumulators import PreferenceSum
from genlore_core.groups.model.copies import count_copies, get_source_problem
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_names import find_group_indices, find_own_groups
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.choices import Choices, read_choices
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.groups.terms.item_weights import read_item_weights
from genlore_core.kernels.arrays import Array, Bools, Floats, Ints
from genlore_core.results.run import Measure
from genlore_core.spec.base import Count, Names, Text
from genlore_core.tables.transforms.person_labels import format_person
from genlore_core.tables.transforms.person_suggestions import get_person_row
from genlore_core.tables.transforms.record_linkage import find_person_rows

_MAX_CRITERION_RANKS = 200
"""Each rank is a tier of the search."""


def build_preference_sum(
    structure: GroupStructure, items: Ints, group_indices: Ints, values: Array
) -> PreferenceSum:
    """Return an accumulator with the same (item, group, value) entries in every round."""
    item_round_indices = (np.arange(structure.round_count)[:, None] * structure.item_count + items).ravel()
    return PreferenceSum(
        item_round_indices,
        np.tile(group_indices, structure.round_count),
        np.tile(values, structure.round_count).astype(np.float64),
    )


class Prefer(GroupTerm):
    """Minimises a convex cost of the rank of each item's group: 0, 1, 3, 6 and so on."""

    prefer: Names
    """A ranking or ratings of the named groups, or a column for each choice."""
    top: Count | None = None
    """As a constraint, every item is assigned to one of its first k choices."""
    match: Text | None = None
    """`group.COLUMN`, if the choices are values of that column, which several groups may share."""
    criterion: Literal["cost", "rank-maximal", "generous"] = "cost"
    """As fitness: least total cost; most first choices, then second; or fewest at the worst rank."""
    item_weight: Text | None = None
    """As fitness, a column of numbers by which each item's cost is multiplied."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if is_constraint != (self.top is not None):
            raise InputError(
                "prefer requires `top: k` in `constraints`, and does not allow it in `fitness`",
                self.get_key_location("top"),
            )
        if is_constraint and self.criterion != "cost":
            raise InputError(
                "`criterion` compares solutions, so it belongs in `fitness`; `top` is the constraint",
                self.get_key_location("criterion"),
            )
        choices = read_choices(builder, self.prefer, self.match)
        weights = read_item_weights(builder, self.item_weight, is_constraint)
        if self.top:
            _validate_top(builder.structure, choices, self.top, self.get_key_location("top"))
            return [_build_top_constraint(builder, choices, self.top)]
        rank_cost = _build_rank_cost(builder, choices, weights)
        if self.criterion == "cost" or not len(choices.items):
            return [rank_cost]
        return self._build_criterion(builder, choices, weights, rank_cost)

    def _build_criterion(
        self, builder: ExpressionBuilder, choices: Choices, weights: Floats, rank_cost: CostComponent
    ) -> list[CostComponent]:
        """Return a tier for each rank, which counts the items below it. The first reports `rank_cost`.

        Once the higher tiers are fixed, that count determines the number of items at the rank.
        """
        structure, ranks = builder.structure, np.unique(choices.ranks).tolist()
        if choices.unlisted_rank > _MAX_CRITERION_RANKS:
            raise InputError(
                f"`criterion: {self.criterion}` supports {_MAX_CRITERION_RANKS} ranks, and the choices have "
                f"{choices.unlisted_rank:,}; list fewer choices, or use `criterion: cost`",
                self.get_key_location("criterion"),
            )
        if any(term is not self and term.priority == self.priority for term in builder.problem.spec.fitness):
            builder.notes.append(
                f"`criterion: {self.criterion}` is decided before the other terms of its priority, which "
                "only break its ties. To put one of them first, give it a higher `priority`."
            )
        cost, components = constant(float(weights @ choices.has_choices) * structure.round_count), []
        for rank in ranks:
            is_rank = choices.ranks == rank
            items, group_indices = choices.items[is_rank], choices.group_indices[is_rank]
            cost -= builder.total(
                variable(build_preference_sum(structure, items, group_indices, weights[items]))
            )
            components.append(
                CostComponent(
                    cost,
                    f"items below choice {rank + 1}",
                    precedence=rank + 1 if self.criterion == "generous" else _MAX_CRITERION_RANKS - rank,
                    candidate_pairs=rank_cost.candidate_pairs,
                )
            )
        first, *others = components[::-1] if self.criterion == "generous" else components
        return [
            replace(
                rank_cost, cost=first.cost, ideal_cost=0.0, cost_unit=first.unit, precedence=first.precedence
            ),
            *others,
        ]


def _validate_top(structure: GroupStructure, choices: Choices, top: int, at: object) -> None:
    """Ties and `match` can put more than `top` groups in an item's top choices."""
    count = structure.copy_count
    if top < count and np.bincount(choices.items[choices.ranks < top], minlength=1).max() < count:
        raise InputError(f"each item joins {count} groups, so `top` must be at least {count}, got {top}", at)


def _count_required_choices(structure: GroupStructure, choices: Choices, rank: int) -> Ints:
    """Count the groups before `rank` that each item needs. One that lists too few needs all of them."""
    listed_counts = np.bincount(choices.items[choices.ranks < rank], minlength=structure.item_count)
    return np.asarray(listed_counts.clip(1, structure.copy_count) * choices.has_choices)


def _build_top_constraint(builder: ExpressionBuilder, choices: Choices, top: int) -> CostComponent:
    structure, is_top = builder.structure, choices.ranks < top
    items, group_indices = choices.items[is_top], choices.group_indices[is_top]
    satisfied = build_preference_sum(structure, items, group_indices, np.ones(len(items)))
    required_counts = _count_required_choices(structure, choices, top)[: structure.source_item_count]
    cost = int(required_counts.sum()) * structure.round_count - builder.total(variable(satisfied))
    return CostComponent(
        # It can be negative if a group holds an item twice.
        cost if np.isin(required_counts, (0, structure.copy_count)).all() else maximum(cost, 0),
        f"items not in their top {top}",
        group_violation=builder.sum(choices.has_choices) - variable(satisfied),
        find_unsatisfied=partial(_find_unsatisfied, structure, choices, min(top, choices.unlisted_rank)),
        missing=~choices.has_choices,
        candidate_pairs=[satisfied],
        infeasibility_reason=_prove_capacity_infeasible(structure, items, group_indices, required_counts),
    )


def _build_rank_cost(builder: ExpressionBuilder, choices: Choices, weights: Floats) -> CostComponent:
    structure, steps = builder.structure, choices.steps
    assignment_count = int(choices.has_choices.sum()) * structure.round_count
    unlisted_steps = int(steps.max(initial=0)) + 1
    max_cost = unlisted_steps * (unlisted_steps + 1) / 2
    savings, rank_gain = (
        build_preference_sum(structure, choices.items, choices.group_indices, values)
        for values in (
            (max_cost - steps * (steps + 1) / 2) * weights[choices.items],
            1.0 * choices.unlisted_rank - choices.ranks,
        )
    )
    max_total = float(weights @ choices.has_choices) * structure.round_count * max_cost
    return CostComponent(
        max_total - builder.total(variable(savings)),
        "is the average choice given",
        choices.unlisted_rank + 1 - builder.total(variable(rank_gain)) / max(assignment_count, 1),
        _compute_min_cost(structure, savings, max_total),
        cost_unit="penalty points (0 for each first choice, 1 for a second, 3 for a third, 6, ...)",
        find_unsatisfied=partial(_find_unsatisfied, structure, choices, choices.unlisted_rank),
        rank_items=lambda assignment: choices.get_assigned_ranks(assignment.group_indices).sum(0),
        build_details=partial(_count_ranks, choices),
        missing=~choices.has_choices,
        candidate_pairs=[savings],
    )


def _compute_min_cost(structure: GroupStructure, savings: PreferenceSum, max_cost: float) -> float:
    """Return the cost when each item has its best choices, which is above 0 if it needs several."""
    if structure.copy_count == 1:
        return 0.0
    is_first = savings.item_round_indices < structure.source_item_count
    items, values = savings.item_round_indices[is_first], savings.values[is_first]
    order = np.lexsort((-values, items))
    is_best = np.arange(len(order)) - np.searchsorted(items[order], items[order]) < structure.copy_count
    return max_cost - structure.round_count * float(values[order][is_best].sum())


def _find_unsatisfied(
    structure: GroupStructure, choices: Choices, rank: int, assignment: Assignment
) -> Bools:
    counts = count_copies(structure, choices.get_assigned_ranks(assignment.group_indices) < rank)
    return np.asarray((counts < _count_required_choices(structure, choices, rank)).any(0))


def _count_ranks(choices: Choices, assignment: Assignment) -> list[Measure]:
    ranks = choices.get_assigned_ranks(assignment.group_indices)[:, choices.has_choices]
    counts = np.bincount(ranks.ravel(), minlength=choices.unlisted_rank + 1)
    names = [
        *(f"got choice {rank + 1}" for rank in range(choices.unlisted_rank)),
        "got none of their choices",
    ]
    return [Measure(name, float(count)) for name, count in zip(names, counts, strict=True) if count]


def _prove_capacity_infeasible(
    structure: GroupStructure, items: Ints, group_indices: Ints, required_counts: Ints
) -> str:
    """Return why the items cannot all get a chosen group, by maximum flow; or an empty string."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    items, group_indices = (array[items < structure.source_item_count] for array in (items, group_indices))
    choosing_items, groups = np.unique(items), structure.item_count + np.arange(structure.group_count)
    source, sink = (
        structure.item_count + structure.group_count,
        structure.item_count + structure.group_count + 1,
    )
    tails = np.concatenate([np.full(len(choosing_items), source), items, groups]).astype(np.int32)
    heads = np.concatenate(
        [choosing_items, structure.item_count + group_indices, np.full(structure.group_count, sink)]
    ).astype(np.int32)
    capacities = np.concatenate(
        [required_counts[choosing_items], np.ones(len(items)), structure.max_sizes]
    ).astype(np.int32)
    max_flow = maximum_flow(
        csr_array((capacities, (tails, heads)), (sink + 1, sink + 1)), source, sink
    ).flow_value
    demand, noun = int(required_counts[choosing_items].sum()), " memberships" * (structure.copy_count > 1)
    return f"their choices have room for only {max_flow:,} of {demand:,}{noun}" if max_flow < demand else ""


def _validate_pins(value: Any) -> Any:
    names = value.values() if isinstance(value, dict) else [value]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("pin must be a column, or {ID: GROUP NAME}")
    return value


Pins = Annotated[
    str | dict[str, str], PlainValidator(_validate_pins), WithJsonSchema({"type": ["string", "object"]})
]


def _allocate_copies(builder: ExpressionBuilder, rows: Ints, group_indices: Ints) -> list[int]:
    """Return the copy to pin to each group. An item's pins to different groups get different copies."""
    structure, copies = builder.structure, []
    groups_by_row = builder.get_or_create(_allocate_copies, dict[int, dict[int, int]])
    for row, group in zip(rows.tolist(), group_indices.tolist(), strict=True):
        numbers = groups_by_row.setdefault(row, {})
        number = numbers.setdefault(group, min(len(numbers), structure.copy_count - 1))
        copies.append(number * structure.source_item_count + row)
    return copies


class Pin(GroupTerm):
    """Counts the items that are not in their pinned group. As a constraint, it fixes their assignment."""

    pin: Pins
    """Items that must be in a given group: {ID, EMAIL OR NAME: GROUP NAME}, or a column."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        structure, pins = builder.structure, self.read_pins(builder)
        items = np.flatnonzero(pins[: structure.source_item_count] >= 0)
        group_indices = pins[items]

        def find_misassigned(assignment: Assignment) -> Bools:
            return np.asarray(
                ((pins >= 0) & (count_copies(structure, assignment.group_indices == pins) == 0)).any(0)
            )

        if not is_constraint:
            copies = np.flatnonzero(pins >= 0)
            satisfied = build_preference_sum(structure, copies, pins[copies], np.ones(len(copies)))
            cost = len(items) * structure.round_count - builder.total(variable(satisfied))
            return [
                CostComponent(
                    cost,
                    "items not where they are pinned",
                    find_unsatisfied=find_misassigned,
                    candidate_pairs=[satisfied],
                )
            ]
        if overfull_groups := np.flatnonzero(
            np.bincount(group_indices, minlength=structure.group_count) > structure.max_sizes
        ).tolist():
            overfull_names = [structure.names[index] for index in overfull_groups]
            raise InputError(f"more items are pinned to {format_list(overfull_names)} than fit", self)
        copy_pins = np.full(structure.item_count, -1)
        copy_pins[_allocate_copies(builder, items, group_indices)] = group_indices
        # The search never moves a pinned item, so only a manually edited grouping can violate this.
        return [
            CostComponent(
                constant(0),
                "items not where they are pinned",
                find_unsatisfied=find_misassigned,
                pins=copy_pins,
            )
        ]

    def read_pins(self, builder: ExpressionBuilder) -> Ints:
        """Return the index of each item's pinned group, or -1. All copies of an item have it."""
        names, pins = self.read_group_names(builder), np.full(builder.structure.item_count, -1)
        items = np.array(list(names), np.int64)
        pins[items] = self._find_groups(builder, items, list(names.values()))
        return np.tile(pins[: builder.structure.source_item_count], builder.structure.copy_count)

    def _find_groups(self, builder: ExpressionBuilder, items: Ints, names: list[str]) -> Ints:
        structure, location = builder.structure, self.get_key_location("pin")
        find_group_indices(structure, names, location)  # raises if no section has one of them
        group_indices = find_own_groups(structure, items, np.arange(len(items)), names)
        for position in np.flatnonzero(group_indices < 0)[:1].tolist():
            section = structure.sections[structure.item_sections[items[position]]]
            label = format_person(builder.problem.items, items[position])
            raise InputError(
                f'{label} cannot be pinned to "{names[position]}", '
                f'as its "{builder.problem.spec.encoding.split_by}" is "{section.name}"; '
                f"choose from {format_list(section.structure.names)}",
                location,
            )
        return group_indices

    def read_group_names(self, builder: ExpressionBuilder) -> dict[int, str]:
        """Return the group name of each pinned item, by row index."""
        if isinstance(self.pin, str):
            return {
                row: name for row, name in enumerate(builder.get_label_column(self.pin).to_texts()) if name
            }
        items, names = get_source_problem(builder.problem).items, dict[int, str]()
        for text, name in self.pin.items():
            if builder.departed_ids and not find_person_rows(items, text):
                continue  # it may name a departed item, which the caller validates against earlier rosters
            row = get_person_row(items, text, text)
            if names.setdefault(row, name).casefold() != name.casefold():
                raise InputError(f"{format_person(items, row)} cannot be pinned to two groups", text)
        return names
