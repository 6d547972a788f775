"""`together`, `apart` and `each_gets`: term types about pairs of items."""

import numpy as np

from genlore_core.formula.expr import Expr, add_all, constant, maximum, variable
from genlore_core.groups.model.accumulators import SatisfiedRequestCount
from genlore_core.groups.model.copies import count_copies, select_parallel_pairs, separate_codes
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import Assignment, CostComponent, mark_paired_items
from genlore_core.groups.terms.item_weights import read_item_weights
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.objective.pairs import PairSet, select_cannot_links, select_must_links
from genlore_core.spec.base import Count, Text
from genlore_core.tables.table import format_count
from genlore_core.tables.transforms.person_labels import format_people


class Together(GroupTerm):
    """Maximises the pair weight within groups. As a constraint, the pairs are must-links."""

    together: Text
    """Pairs to keep together: a pair table, a column of people, or same(COLUMN)."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        pairs, structure = builder.get_pairs(self.together), builder.structure
        if isinstance(pairs, PairSet):
            pairs = select_must_links(pairs, self.together, builder.notes) if is_constraint else pairs
            positive_pairs = pairs.select_pairs(pairs.weight > 0)
            partner_counts, max_weight = (
                pairs.symmetric.compute_out_degrees() / structure.copy_count,
                _compute_weight_upper_bound(
                    select_parallel_pairs(structure, structure.select_possible_pairs(pairs)),
                    int(structure.max_sizes.max()) - 1,
                ),
            )
        else:
            positive_pairs = select_must_links(pairs, self.together, builder.notes)
            partner_counts = (np.bincount(pairs + 1)[pairs + 1] / structure.copy_count - 1.0) * (pairs >= 0)
            codes = separate_codes(structure, structure.split_codes(pairs))
            possible_counts = (np.bincount(codes + 1)[codes + 1] - 1.0) * (codes >= 0)
            max_weight = float(np.minimum(possible_counts, structure.max_sizes.max() - 1).sum() / 2)
        internal_weight = builder.sum_internal_weight(pairs, self.together)
        total = builder.total(internal_weight)

        def find_unpartnered(assignment: Assignment) -> Bools:
            if not isinstance(pairs, PairSet):
                has_partner = count_copies(structure, assignment.count_same_code_members(pairs) > 0) > 0
                return np.asarray((~has_partner & (partner_counts > 0)).any(0))
            partner_count = np.bincount(
                positive_pairs.first, assignment.are_together(positive_pairs).any(0), structure.item_count
            )
            has_partner = count_copies(structure, partner_count[None] > 0)[0] > 0
            return np.asarray((positive_pairs.compute_out_degrees() > 0) & ~has_partner)

        if not is_constraint:
            _note_split_pairs(builder, positive_pairs, self.together)
            cost = structure.round_count * max_weight - total
            return [
                CostComponent(
                    cost,
                    "pair weight together",
                    total,
                    display_slope=-1,
                    find_unsatisfied=find_unpartnered,
                    candidate_pairs=[positive_pairs],
                )
            ]

        positive_pairs = select_parallel_pairs(structure, positive_pairs)

        def find_split(assignment: Assignment) -> Bools:
            assignment = assignment.sort_copies(structure.copy_count)
            is_either_assigned = (
                assignment.is_assigned[:, positive_pairs.first]
                | assignment.is_assigned[:, positive_pairs.second]
            )
            return mark_paired_items(
                positive_pairs, (is_either_assigned & ~assignment.are_together(positive_pairs)).any(0)
            )

        # Half of a split pair is counted on each side. Two unassigned items are not split.
        split_count = builder.sum(partner_counts) * 0.5 - internal_weight
        if structure.copy_count > 1:  # it can be negative in a group that holds an item twice
            split_count = maximum(split_count, 0)
        return [
            CostComponent(
                builder.total(split_count),
                "pairs split",
                group_violation=split_count,
                find_unsatisfied=find_split,
                candidate_pairs=[positive_pairs],
                must_link_pairs=positive_pairs,
            )
        ]


def _note_split_pairs(builder: ExpressionBuilder, pairs: PairSet, name: str) -> None:
    pairs = select_parallel_pairs(structure := builder.structure, pairs)
    if split_count := (len(pairs) - len(structure.select_possible_pairs(pairs))) // structure.copy_count:
        builder.notes.append(
            f'Pairs of {name} that cannot be together, as their "{builder.problem.spec.encoding.split_by}" '
            f"differs: {split_count:,}."
        )


def _compute_weight_upper_bound(pairs: PairSet, max_partners: int) -> float:
    """Return the weight within groups if every item were with its `max_partners` heaviest partners."""
    directed_pairs = pairs.symmetric
    order = np.lexsort((-directed_pairs.weight, directed_pairs.first))
    rank = np.arange(len(order)) - np.searchsorted(directed_pairs.first[order], directed_pairs.first[order])
    return float(np.maximum(directed_pairs.weight[order][rank < max_partners], 0).sum() / 2)


class Apart(GroupTerm):
    """Minimises the pair weight within groups. As a constraint, the pairs are cannot-links."""

    apart: Text
    """Pairs to keep apart: a pair table, a column of people, or same(COLUMN)."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        pairs = builder.get_pairs(self.apart)
        if is_constraint and isinstance(pairs, PairSet):
            pairs = select_cannot_links(pairs)
        return [
            build_separation_cost(
                builder, pairs, "pairs together" if is_constraint else "pair weight together", self.apart
            )
        ]


def build_separation_cost(
    builder: ExpressionBuilder, pairs: PairSet | Ints, unit: str, location: str
) -> CostComponent:
    """Return the weight of the `pairs` that are in the same group."""

    def find_together(assignment: Assignment) -> Bools:
        if isinstance(pairs, PairSet):
            return mark_paired_items(pairs, assignment.are_together(pairs).any(0) & (pairs.weight > 0))
        return np.asarray((assignment.count_same_code_members(pairs) > 0).any(0))

    internal_weight = builder.sum_internal_weight(pairs, location)
    structure = builder.structure
    ideal = (
        structure.round_count * float(np.minimum(pairs.weight, 0).sum()) / structure.copy_count
        if isinstance(pairs, PairSet)
        else 0
    )
    return CostComponent(
        builder.total(internal_weight),
        unit,
        ideal_cost=ideal,
        group_violation=internal_weight,
        find_unsatisfied=find_together,
        cannot_links=pairs,
    )


class EachGets(GroupTerm):
    """Counts the items that are with fewer than `at_least` of the partners that they requested."""

    each_gets: Text
    """Directed pairs of requests. Each item should be in a group with an item that it requested."""
    at_least: Count = 1
    """The number of requested partners that each item needs."""
    item_weight: Text | None = None
    """As fitness, a column of numbers by which each item's cost is multiplied."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        pairs, structure = builder.get_pairs(self.each_gets), builder.structure
        if not isinstance(pairs, PairSet):
            pairs = PairSet.from_equal_codes(pairs, self.each_gets).symmetric
            pairs = pairs.select_pairs((pairs.first - pairs.second) % structure.source_item_count != 0)
        requests = pairs.select_pairs(pairs.weight > 0).unweighted
        # An item with fewer than `at_least` requests is satisfied when all of them are met.
        request_counts = requests.compute_out_degrees() // structure.copy_count
        required_counts = np.minimum(request_counts, self.at_least).astype(np.int64)
        _note_split_pairs(builder, requests, self.each_gets)
        requester_count = int(np.count_nonzero(required_counts))
        weights = read_item_weights(builder, self.item_weight, is_constraint)

        def find_unsatisfied(assignment: Assignment) -> Bools:
            partner_count = [
                np.bincount(requests.first, is_together, structure.item_count)
                for is_together in assignment.are_together(requests)
            ]
            return np.asarray((np.array(partner_count) < required_counts).any(0))

        def count_satisfied(required_count: int, weights: Floats = weights) -> Expr:
            return (
                variable(
                    SatisfiedRequestCount(requests, np.minimum(required_counts, required_count), weights)
                )
                if requester_count
                else constant(0)
            )

        def count_unsatisfied(satisfied: Expr) -> Expr:
            return float(weights @ (required_counts > 0)) * structure.round_count - builder.total(satisfied)

        satisfied = satisfied_weight = count_satisfied(self.at_least)
        if is_weighted := (weights != 1).any():
            satisfied = count_satisfied(self.at_least, np.ones(len(weights)))
        partially_satisfied = [
            count_satisfied(required_count) for required_count in range(1, min(int(required_counts.max()), 4))
        ]
        quantity = "somebody" if self.at_least == 1 else f"{self.at_least}"
        in_rounds = f", over {structure.round_count} rounds" if structure.round_count > 1 else ""
        noun = " memberships" if structure.copy_count > 1 else ""
        return [
            CostComponent(
                count_unsatisfied(satisfied_weight),
                f"items not with {quantity} from their list"
                if is_constraint
                else f"of {requester_count:,}{noun} are with {quantity} from their list{in_rounds}",
                None if is_constraint else builder.total(satisfied),
                display_slope=0 if is_weighted else -1,
                cost_unit=f"in {self.item_weight} of the items not with {quantity} from their list",
                # The count alone does not distinguish one missing partner from two.
                violation=add_all(map(count_unsatisfied, partially_satisfied))
                if partially_satisfied
                else None,
                group_violation=builder.sum(required_counts > 0) - satisfied * (builder.is_active_group > 0),
                find_unsatisfied=find_unsatisfied,
                candidate_pairs=[requests],
                must_link_pairs=requests.select_pairs((request_counts == required_counts)[requests.first]),
                infeasibility_reason=_prove_requests_unmet(builder, requests, required_counts),
            )
        ]


def _prove_requests_unmet(builder: ExpressionBuilder, requests: PairSet, required_counts: Ints) -> str:
    """Return why some item cannot be with its required number of requested partners, or an empty string."""
    structure = builder.structure
    if required_counts.any() and required_counts.max() >= structure.max_sizes.max():
        return f"no group has room for {format_count(required_counts.max(), 'partner')}"
    is_short = structure.select_possible_pairs(requests).compute_out_degrees() < required_counts
    if is_short.any():
        column = builder.problem.spec.encoding.split_by
        requesters = format_people(builder.problem.items, np.flatnonzero(is_short))
        return f'too few of the partners that {requesters} requested have the same "{column}"'
    return ""
