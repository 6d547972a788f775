"""`roles`: every group can give each required role to a different member who lists it.

By Hall's theorem, a group's unfilled roles are the largest deficit, over the subsets of the roles, of the
members who list one of the subset. Each such count is a column sum, so the term needs no kernel of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.formula.expr import Expr, Op, add_all, apply_op, equal, maximum
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import GroupStructure, Section
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.groupings import ROLE_SEPARATOR
from genlore_core.results.run import Measure
from genlore_core.spec.base import Names, Text
from genlore_core.tables.table import Column, build_list_column, format_count, normalize_text

_MAX_REQUIRED_ROLES = 100
_MAX_CONNECTED_ROLES = 10
"""The limit on distinct roles that are connected by items who list several. Each subset may need a sum."""
_MAX_SUBSET_CELLS = 50_000_000
"""The limit on subsets times items."""


class Roles(GroupTerm):
    """Counts the required roles that a group cannot give to different members who list them."""

    roles: Text
    """A list column of the roles that each item can take."""
    required: Names = ()
    """The roles that each group needs, each taken by a different member. A role may be repeated."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if not 0 < len(self.required) <= _MAX_REQUIRED_ROLES:
            raise InputError(
                f"roles needs `required`, with 1 to {_MAX_REQUIRED_ROLES} roles, such as `[lead, design]`",
                self.get_key_location("required"),
            )
        column = _read_role_column(builder, self.roles)
        matcher = _build_matcher(builder, column, self.required)
        subset_families = _list_subset_families(matcher, self.get_key_location("required"))
        deficits = [
            [subset.demand - builder.sum(subset.is_able) for subset in family] for family in subset_families
        ]
        unfilled_count = add_all(maximum(_reduce_balanced(maximum, family), 0) for family in deficits)
        component = CostComponent(
            builder.total(unfilled_count),
            "roles unfilled",
            group_violation=unfilled_count,
            missing=column.missing,
            assign_roles=matcher.assign_roles,
        )
        sections, demand = builder.structure.sections, len(self.required)
        if not is_constraint:
            counts = [_count_unavoidable(section, subset_families, demand) for section in sections]
            ideal_cost = float(builder.structure.round_count * sum(counts))
            return [replace(component, ideal_cost=ideal_cost, build_details=matcher.count_unfilled)]
        subsets = [subset for family in subset_families for subset in family]
        is_filled = _reduce_balanced(
            partial(apply_op, Op.AND), [builder.sum(subset.is_able) >= subset.demand for subset in subsets]
        )
        return [
            replace(
                component,
                cost=builder.total(equal(is_filled, 0)),
                unit="groups with an unfilled role",
                violation=component.cost,
                group_condition=is_filled,
                describe_violations=partial(_describe_unfilled, matcher),
                infeasibility_reason=next(
                    filter(None, (_prove_shortage(section, subsets, demand) for section in sections)), ""
                ),
            )
        ]


class _RoleSubset(NamedTuple):
    """Some roles, the number of members that they need in a group, and the items that list one of them."""

    names: Sequence[str]
    demand: int
    is_able: Bools


@dataclass(frozen=True)
class _RoleMatcher:
    """Gives the roles to the members of each group by a maximum matching of minimum cost.

    Attributes:
        names: The distinct required roles.
        demands: How many members each needs.
        costs: By item and role: from 0 to 1, and infinite if the item does not list the role.
    """

    builder: ExpressionBuilder
    names: Sequence[str]
    demands: Ints
    costs: Floats

    def assign_roles(self, assignment: Assignment) -> list[list[str]]:
        """Return each item's role in each round, or an empty string."""
        names = [*self.names, ""]
        return [[names[role] for role in roles] for roles in self._match_rounds(assignment).tolist()]

    def count_unfilled(self, assignment: Assignment) -> list[Measure]:
        """Count the unfilled places of each role, in one maximum matching."""
        roles = self._match_rounds(assignment)
        group_count = sum(
            len(np.unique(groups[is_assigned])) for groups, is_assigned in zip(*assignment, strict=True)
        )
        counts = self.demands * group_count - np.bincount(roles[roles >= 0], minlength=len(self.names))
        return [
            Measure(f"{name} unfilled", float(count))
            for name, count in zip(self.names, counts, strict=True)
            if count
        ]

    def _match_rounds(self, assignment: Assignment) -> Ints:
        from scipy.optimize import linear_sum_assignment

        roles = np.full(assignment.group_indices.shape, -1)
        slot_roles = np.repeat(np.arange(len(self.names)), self.demands)
        for round_index, (groups, is_assigned) in enumerate(zip(*assignment, strict=True)):
            # A kept role outweighs all preferences, and a filled role outweighs all kept ones.
            scale = len(slot_roles) + 1
            costs = self.costs - scale * self._mark_initial_roles(round_index) - scale * (scale + 1)
            costs = np.minimum(costs, 0)
            items = np.flatnonzero(is_assigned)
            items = items[np.argsort(groups[items], kind="stable")]
            for members in np.split(items, np.flatnonzero(np.diff(groups[items])) + 1):
                slot_costs = costs[members][:, slot_roles]
                rows, slots = linear_sum_assignment(slot_costs)
                is_listed = slot_costs[rows, slots] < 0
                roles[round_index, members[rows[is_listed]]] = slot_roles[slots[is_listed]]
        return roles

    def _mark_initial_roles(self, round_index: int) -> Bools:
        """Return, by item and role, the roles in the grouping that is scored or repaired."""
        problem, is_initial = self.builder.problem, np.zeros(self.costs.shape, np.bool_)
        initial_solution, role_keys = (
            problem.run_inputs.initial_solution,
            list(map(normalize_text, self.names)),
        )
        for group in initial_solution.groups if initial_solution else ():
            if max(group.round, 1) == round_index + 1:
                for row, text in zip(
                    problem.items.find_rows(list(group.roles)), group.roles.values(), strict=True
                ):
                    if row >= 0:
                        keys = normalize_text(text).split(ROLE_SEPARATOR)
                        is_initial[row] |= [key in keys for key in role_keys]
        return is_initial


def _describe_unfilled(matcher: _RoleMatcher, assignment: Assignment) -> list[str]:
    return [f"{measure.name}: {measure.value:,g}" for measure in matcher.count_unfilled(assignment)]


def _read_role_column(builder: ExpressionBuilder, name: str) -> Column:
    """Return a list column. A column with one role in each cell need not be read as a list."""
    column = builder.get_label_column(name)
    if column.has_lists:
        return column
    texts = column.to_texts()
    if any(separator in text for text in set(texts) for separator in ",;\n"):
        raise InputError(f'"{column.name}" is not a list; read it with {{as: list}}', name)
    return build_list_column(column.name, "list", [[text] if text else None for text in texts])


def _build_matcher(builder: ExpressionBuilder, column: Column, required: Sequence[str]) -> _RoleMatcher:
    """In a ranking or ratings column, the matching prefers the roles that an item puts higher."""
    demands = Counter(map(normalize_text, required))
    name_by_key = {normalize_text(name): name for name in reversed(required)}
    items = np.repeat(np.arange(len(column)), np.diff(column.starts))
    steps = column.compute_steps() * (column.kind != "list")
    entry_keys = np.array(list(map(normalize_text, column.labels)), object)
    costs = np.full((len(column), len(demands)), np.inf)
    for role, key in enumerate(demands):
        # When a grouping is repaired or scored, the last item with a role may have left.
        if key not in entry_keys.tolist() and not builder.problem.run_inputs.initial_solution:
            name = name_by_key[key]
            raise InputError(
                f'nobody lists "{name}" in "{column.name}"{format_suggestion(name, column.labels)}', name
            )
        is_entry = (entry_keys == key)[column.codes]
        costs[items[is_entry], role] = steps[is_entry] / (steps.max(initial=0) + 1)
    return _RoleMatcher(
        builder, [str(name_by_key[key]) for key in demands], np.array([*demands.values()]), costs
    )


def _list_subset_families(matcher: _RoleMatcher, at: object) -> list[list[_RoleSubset]]:
    """Return the subsets that Hall's condition needs, for each connected component of the roles.

    Of the subsets that the same items list, only their union is needed.
    """
    from scipy.sparse.csgraph import connected_components

    is_listed = np.isfinite(matcher.costs)
    labels = connected_components(is_listed.T @ is_listed, directed=False)[1]
    families, cell_count = [], 0
    for roles in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        cell_count += (2 ** min(len(roles), _MAX_CONNECTED_ROLES) - 1) * len(is_listed)
        if len(roles) > _MAX_CONNECTED_ROLES or cell_count > _MAX_SUBSET_CELLS:
            raise InputError(
                f"{len(roles)} different roles are connected by items that list several. The limits are "
                f"{_MAX_CONNECTED_ROLES} such roles, and {_MAX_SUBSET_CELLS:,} for their subsets times the "
                "items; require fewer different roles",
                at,
            )
        bits = 1 << np.arange(len(roles))
        profiles, item_profiles = np.unique(is_listed[:, roles] @ bits, return_inverse=True)
        mask_by_profiles: defaultdict[bytes, int] = defaultdict(int)
        for mask in range(1, 2 ** len(roles)):
            mask_by_profiles[((profiles & mask) > 0).tobytes()] |= mask
        families.append(
            [
                _RoleSubset(
                    [matcher.names[role] for role in roles[(bits & mask) > 0]],
                    int(matcher.demands[roles] @ ((bits & mask) > 0)),
                    ((profiles & mask) > 0)[item_profiles],
                )
                for mask in mask_by_profiles.values()
            ]
        )
    return families


def _reduce_balanced(combine: Callable[[Expr, Expr], Expr], operands: Sequence[Expr]) -> Expr:
    """Combine `operands` in a tree of logarithmic depth, since some passes over expressions are recursive."""
    if len(operands) == 1:
        return operands[0]
    middle = len(operands) // 2
    return combine(_reduce_balanced(combine, operands[:middle]), _reduce_balanced(combine, operands[middle:]))


def _count_unavoidable(section: Section, families: Sequence[Sequence[_RoleSubset]], demand: int) -> int:
    """Return a lower bound on a section's unfilled roles in one round, from its items and its group sizes."""
    structure, group_count = section.structure, _count_necessary_groups(section.structure)
    shortage = sum(
        max(0, *(group_count * subset.demand - int(subset.is_able[section.items].sum()) for subset in family))
        for family in families
    )
    return max(shortage, int(np.maximum(demand - structure.max_sizes, 0)[~structure.is_optional].sum()))


def _count_necessary_groups(structure: GroupStructure) -> int:
    """Return a lower bound on the groups that have members in a round."""
    if structure.has_unassigned_group:
        return structure.required_group_count
    capacities = np.cumsum(np.sort(structure.max_sizes)[::-1])
    return max(structure.required_group_count, int(np.searchsorted(capacities, structure.item_count)) + 1)


def _prove_shortage(section: Section, subsets: Sequence[_RoleSubset], demand: int) -> str:
    """Return why a section's groups cannot all fill their roles, by counting; or an empty string."""
    structure, group_count = section.structure, _count_necessary_groups(section.structure)
    groups = format_count(group_count, "group") + (f' of "{section.name}"' if section.name else "")
    is_small = structure.max_sizes < demand
    if group_count and is_small.all():
        return f"{demand} roles need as many members, and no group holds over {structure.max_sizes.max()}"
    if names := [
        structure.names[index] for index in np.flatnonzero(is_small & ~structure.is_optional).tolist()
    ]:
        return f"{demand} roles need as many members, which is more than {format_list(names)} can hold"
    for subset in sorted(subsets, key=lambda subset: len(subset.names)):
        if (able_count := int(subset.is_able[section.items].sum())) < group_count * subset.demand:
            return (
                f"{groups} must have {format_count(group_count * subset.demand, 'member')} for "
                f"{' and '.join(subset.names)}, and only {able_count:,} can take "
                f"{'that role' if len(subset.names) == 1 else 'any of those roles'}"
            )
    return ""
