"""Building a grouping's `Result`, with every term and constraint evaluated from scratch."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import isnan

import numpy as np

from genlore_core.errors import format_list
from genlore_core.groups.garbage_collection import pause_gc
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.copies import count_copies, find_any_copy, list_ids, separate_copies
from genlore_core.groups.problem import GroupingTerm
from genlore_core.groups.repair import DISSOLVED, list_moves
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.objective.result_builder import (
    ConstraintDetails,
    ResultBuilder,
    build_constraint_result,
    build_term_result,
)
from genlore_core.results.groupings import ROLE_SEPARATOR, Group, Grouping, Unplaced
from genlore_core.results.run import ConstraintResult, Measure, Result, TermMetric, TermResult

_MAX_STATISTIC_COLUMNS = 12
"""The number of columns whose mean is reported for each group."""
_VIOLATION_TOLERANCE = 1e-9
_SCALED_UNIT = "of the way from random to ideal"
_UNDEFINED_DETAIL = "it divides by zero, or is otherwise undefined"


class GroupingResultBuilder:
    """Reports one solution, given as a group index for each round and item."""

    def __init__(self, evaluator: SolutionEvaluator, group_indices: Ints) -> None:
        self.evaluator = evaluator
        self.grouping_problem = evaluator.problem
        self.structure = self.grouping_problem.structure
        self.problem = self.grouping_problem.builder.problem
        group_indices = separate_copies(self.structure, group_indices, self.grouping_problem.pins)
        self.assignment = self._build_assignment(group_indices)
        self.random_baseline = evaluator.random_baseline
        self.component_values = evaluator.evaluate_components(group_indices)

    def build_result(self) -> Result[Grouping]:
        builder = ResultBuilder(self.problem.spec.lower_is_better)
        builder.terms += map(self.build_term_result, self.grouping_problem.fitness)
        builder.constraints += map(self.build_constraint_result, self.grouping_problem.constraints)
        builder.constraints += self._list_undefined_terms()
        if labels := self._list_invalid_size_groups():
            detail = f"groups of a size that the encoding does not allow: {len(labels)}"
            builder.add_implicit_constraint("sizes", False, detail=detail, groups=labels)
        is_misplaced = ~self.structure.can_join(
            np.arange(self.structure.item_count), self.assignment.group_indices
        )
        if ids := self._list_ids(np.asarray(is_misplaced.any(0))):  # only after a manual edit
            column = self.problem.spec.encoding.split_by
            detail = f'items in a group of another "{column}": {len(ids):,}'
            builder.add_implicit_constraint(f"split_by: {column}", False, detail=detail, items=ids)
        return replace(builder.build_result(self._build_grouping()), notes=self._describe_partly_placed())

    def build_term_result(self, compiled_term: GroupingTerm) -> TermResult:
        """Report a fitness term. One with several components has its scaled value as its value."""
        assert compiled_term.term is not None
        components = compiled_term.components
        first = components[0]
        result = build_term_result(
            compiled_term.term,
            self.component_values[first].display_value,
            self.evaluator.compute_contribution(compiled_term, self.component_values),
            self.problem.spec.lower_is_better,
            unit=first.unit,
            random=self.random_baseline[first].display_value,
            missing=self._count_missing(components),
            details=[
                measure
                for component in components
                if component.build_details
                for measure in component.build_details(self.assignment)
            ],
            items=self._list_ids(self._find_unsatisfied(_select_preferences(components), self.assignment)),
            metric=self._build_metric(compiled_term),
        )
        if first.ideal_cost is None:
            return result
        scaled = self._compute_scaled_value(compiled_term)
        if len(components) == 1 or first.precedence:
            return replace(result, scaled=scaled)
        details = [
            Measure(component.name, self.component_values[component].display_value, component.unit)
            for component in components
        ]
        return replace(result, value=scaled, unit=_SCALED_UNIT, scaled=scaled, random=0, details=details)

    def _compute_scaled_value(self, compiled_term: GroupingTerm) -> float:
        return self.evaluator.compute_contribution(compiled_term._replace(weight=1), self.component_values)

    def _build_metric(self, compiled_term: GroupingTerm) -> TermMetric | None:
        """Return the displayed value or the cost if it has a unit and is linear, else the scaled value."""
        component, *others = compiled_term.components
        values = self.component_values[component]
        if not others and component.penalty is None:
            cost_weight = self.evaluator.compute_cost_weight(compiled_term, component)
            if slope := 1 if component.display_value is None else component.display_slope:
                ideal = component.ideal_cost
                ideal = None if ideal is None else values.display_value + slope * (ideal - values.cost)
                return TermMetric(values.display_value, component.unit, -slope * cost_weight, ideal)
            if component.cost_unit:
                return TermMetric(values.cost, component.cost_unit, -cost_weight, component.ideal_cost)
        if component.ideal_cost is None:
            return None
        percentage = 100 * self._compute_scaled_value(compiled_term)
        return TermMetric(percentage, f"% {_SCALED_UNIT}", compiled_term.weight / 100, 100)

    def build_constraint_result(self, compiled_term: GroupingTerm) -> ConstraintResult:
        """Report a constraint, with the items and groups that violate it."""
        components, structure = compiled_term.components, self.structure
        is_unsatisfied = self._find_unsatisfied(components, self.assignment)
        is_occupied = self._count_members(np.ones(structure.item_count, np.bool_)) > 0
        is_violating = np.zeros_like(is_occupied)
        violations = []
        for component in components:
            values = self.component_values[component]
            violation_count = round(values.cost, 6)
            counts_copies = structure.copy_count > 1 and component.unit.startswith("items ")
            # Pins are fixed assignments, and have no cost.
            if component.pins is not None or (violation_count and counts_copies and is_unsatisfied.any()):
                violation_count = len(self._list_ids(is_unsatisfied))
            if violation_count:
                prefix = f"{component.name}: " if len(components) > 1 else ""
                violations.append(f"{prefix}{component.unit}: {violation_count:,g}")
                if component.describe_violations:
                    violations += component.describe_violations(self.assignment)
                group_violations = self.evaluator.get_group_violations(component)[:, : structure.group_count]
                is_violating |= (group_violations > _VIOLATION_TOLERANCE) & is_occupied
            if violation_count or values.undefined:
                violations += self._describe_all_missing(component)
            if values.undefined and not violations:
                violations.append(_UNDEFINED_DETAIL)
        details = ConstraintDetails(
            detail="; ".join(violations),
            items=self._list_ids(is_unsatisfied) if violations else [],
            groups=self._list_group_labels(is_violating),
            missing=self._count_missing(components),
        )
        if compiled_term.term is None:
            return ConstraintResult(compiled_term.label, not violations, **details)
        return build_constraint_result(compiled_term.term, not violations, **details)

    def _list_undefined_terms(self) -> list[ConstraintResult]:
        """Return a violated constraint for each component whose formula has no value."""
        results = []
        for compiled_term in (*self.grouping_problem.fitness, *self.grouping_problem.constraints):
            for component in compiled_term.components:
                if compiled_term.term is not None and self.component_values[component].undefined:
                    detail = "; ".join(self._describe_all_missing(component)) or _UNDEFINED_DETAIL
                    result = build_constraint_result(compiled_term.term, False, detail=detail)
                    results.append(replace(result, label=f"{compiled_term.label} has a value"))
        return results

    def _describe_all_missing(self, component: CostComponent) -> list[str]:
        """Name, for each value that `component` requires, the groups in which no member has it."""
        descriptions = []
        for name, missing in component.required_values.items():
            all_missing = (self._count_members(missing) > 0) & (self._count_members(~missing) == 0)
            if labels := self._list_group_labels(all_missing):
                descriptions.append(
                    f'no member of {format_list(labels)} has a value for "{name}" (fill in the empty cells, '
                    'or give a default in `let`, as in `x if x != "" else 0`)'
                )
        return descriptions

    def _count_members(self, is_selected: Bools) -> Ints:
        """Count the selected members of each group, with a row for each round."""
        counts = [
            np.bincount(group_indices[is_selected], minlength=self.structure.extended_group_count)
            for group_indices in self.assignment.group_indices
        ]
        return np.array(counts)[:, : self.structure.group_count]

    def _list_invalid_size_groups(self) -> list[str]:
        """List the groups outside their size bounds. Only a manually edited grouping can have any."""
        structure, is_invalid = self.structure, []
        for group_indices in self.assignment.group_indices:
            sizes = np.bincount(group_indices, minlength=structure.extended_group_count)
            is_open = structure.find_open_groups(group_indices) & (structure.max_sizes > 0)
            min_sizes, max_sizes = structure.get_size_bounds(is_open)
            is_invalid.append((sizes < min_sizes) | (sizes > max_sizes))
        return self._list_group_labels(np.array(is_invalid))

    @pause_gc()
    def _build_grouping(self) -> Grouping:
        structure, items, run_inputs = self.structure, self.problem.items, self.problem.run_inputs
        ids, rows = np.array(items.ids, object), np.arange(len(items)) % structure.source_item_count
        columns = [
            column
            for component in self.evaluator.components
            for column in component.statistic_columns.items()
        ]
        statistic_columns = dict(columns[:_MAX_STATISTIC_COLUMNS])
        groups: list[Group] = []
        unplaced: list[Unplaced] = []
        for round_number, group_indices in enumerate(self.assignment.group_indices, structure.first_round):
            sorted_ids = ids[np.lexsort((rows, group_indices))].tolist()
            offsets = [0, *np.bincount(group_indices).cumsum().tolist()]
            means = {
                name: compute_group_means(values, group_indices, structure.extended_group_count)
                for name, values in statistic_columns.items()
            }
            for index, (start, end) in enumerate(pairwise(offsets)):
                members = sorted_ids[start:end]
                if index == structure.group_count:
                    counts = Counter(members).items()
                    unplaced += [
                        Unplaced(item, round_number)
                        for item, count in counts
                        if count == structure.copy_count
                    ]
                elif members:
                    values = {name: mean[index] for name, mean in means.items() if not isnan(mean[index])}
                    groups.append(Group(structure.names[index], members, round_number, values))
        grouping = Grouping(self._add_roles(groups), unplaced, items.id_column is not None)
        if not run_inputs.is_repair:
            return grouping
        moves = list_moves(items, structure, run_inputs.initial_solution, self.assignment.group_indices)
        return replace(grouping, moves=moves, lost_out=self._list_ids(self._find_worsened_items()))

    def _add_roles(self, groups: list[Group]) -> list[Group]:
        """Return `groups` with the roles that the terms give their members."""
        components = self.evaluator.components
        if not (tables := [part.assign_roles(self.assignment) for part in components if part.assign_roles]):
            return groups
        ids, names = self.problem.items.ids, self.structure.names
        roles: defaultdict[tuple[int, str], dict[str, str]] = defaultdict(dict)
        for round_index, group_indices in enumerate(self.assignment.group_indices.tolist()):
            for item, item_roles in enumerate(zip(*(table[round_index] for table in tables), strict=True)):
                if role := ROLE_SEPARATOR.join(filter(None, dict.fromkeys(item_roles))):
                    roles[round_index + self.structure.first_round, names[group_indices[item]]][ids[item]] = (
                        role
                    )
        return [replace(group, roles=roles[group.round, group.name]) for group in groups]

    def _find_worsened_items(self) -> Bools:
        """Find the items whose preferences are satisfied less well after the repair than before it."""
        initial_indices = self.grouping_problem.initial_assignment
        assert initial_indices is not None
        initial = self._build_assignment(initial_indices)
        preferences = _select_preferences(
            [component for term in self.grouping_problem.fitness for component in term.components]
        )
        # The stored ids also account for partners who have since left.
        unsatisfied_ids = self.problem.run_inputs.unsatisfied_ids
        if unsatisfied_ids is None:
            was_unsatisfied = self._find_unsatisfied(preferences, initial)
        else:
            was_unsatisfied = np.isin(self.problem.items.ids, [*unsatisfied_ids])
        is_worsened = self._find_unsatisfied(preferences, self.assignment) & ~was_unsatisfied
        is_dissolved = (initial_indices == DISSOLVED).any(0)
        for component in preferences:
            if component.rank_items and component.missing is not None:
                # A removed group has no rank, so anything but a first choice counts as worse.
                initial_ranks = np.where(is_dissolved, 0, component.rank_items(initial))
                changes = component.rank_items(self.assignment) - initial_ranks
                is_worsened |= (count_copies(self.structure, changes[None])[0] > 0) & ~component.missing
        return np.asarray(is_worsened & (initial_indices != -1).any(0))

    def _build_assignment(self, group_indices: Ints) -> Assignment:
        return Assignment(group_indices, (group_indices >= 0) & (group_indices < self.structure.group_count))

    def _find_unsatisfied(self, components: Sequence[CostComponent], assignment: Assignment) -> Bools:
        is_unsatisfied = np.zeros(self.structure.item_count, np.bool_)
        for component in components:
            if component.find_unsatisfied:
                is_unsatisfied |= component.find_unsatisfied(assignment)
        return is_unsatisfied

    def _list_ids(self, is_selected: Bools) -> list[str]:
        return list_ids(self.problem.items, np.flatnonzero(find_any_copy(self.structure, is_selected)))

    def _count_missing(self, components: Sequence[CostComponent]) -> int:
        """Count the items that lack a value which any of the components reads."""
        masks = [component.missing for component in components if component.missing is not None]
        return int(np.sum(np.any(masks, axis=0))) // self.structure.copy_count

    def _describe_partly_placed(self) -> list[str]:
        """Return a note on the items that have some groups, but fewer than `groups_per_item`."""
        counts, copy_count = (
            count_copies(self.structure, self.assignment.is_assigned),
            self.structure.copy_count,
        )
        ids = self._list_ids(np.asarray(((counts > 0) & (counts < copy_count)).any(axis=0)))
        return (
            [f"Items with fewer than {copy_count} groups ({len(ids):,}): {format_list(ids, 20)}."]
            if ids
            else []
        )

    def _list_group_labels(self, is_selected: Bools) -> list[str]:
        """List the names of the selected groups, given a row for each round."""
        names, has_rounds = self.structure.names, self.structure.round_count > 1
        return [
            f"Round {round_index + 1}: {names[index]}" if has_rounds else names[index]
            for round_index, index in np.argwhere(is_selected).tolist()
        ]


def _select_preferences(components: Sequence[CostComponent]) -> list[CostComponent]:
    """Select the components that express individual items' preferences for partners or groups."""
    return [component for component in components if component.candidate_pairs]


def compute_group_means(values: Floats, group_indices: Ints, group_count: int) -> list[float]:
    """Return each group's mean over the values that are not NaN, or NaN if it has none."""
    is_present = ~np.isnan(values)
    indices = group_indices[is_present]
    with np.errstate(invalid="ignore"):
        sums = np.bincount(indices, values[is_present], group_count)
        means = sums / np.bincount(indices, minlength=group_count)
    return list(means.tolist())
