"""`never_alone` and `overlap`: term types about a group's composition."""

from functools import reduce

import numpy as np

from genlore_core.formula.expr import constant, equal, maximum, minimum, select
from genlore_core.formula.parser import parse_formula
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.model.missing_values import detect_all_missing
from genlore_core.groups.model.scope import GroupScope
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import (
    Assignment,
    CostComponent,
    add_missing_value_penalty,
    find_section_reason,
)
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.base import Count, Text
from genlore_core.tables.transforms.person_labels import format_people, format_person


class NeverAlone(GroupTerm):
    """Counts the groups in which exactly one member satisfies a condition."""

    never_alone: Text
    """A condition that no group should have exactly one member satisfying."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        scope, structure = GroupScope(builder), builder.structure
        is_match = abs(scope.evaluate_item_values(parse_formula(self.never_alone))) > 0
        is_isolated = equal(builder.sum(is_match), 1)

        def find_isolated(assignment: Assignment) -> Bools:
            return np.asarray(
                (
                    is_match
                    & assignment.is_assigned
                    & (assignment.count_same_code_members(is_match - 1) == 0)
                ).any(0)
            )

        def prove_section(section: Section) -> str:
            rows, max_size = section.items[is_match[section.items]], section.structure.max_sizes.max()
            if structure.has_unassigned_group or not len(rows):
                return ""
            if len(rows) == 1:
                return f"only {format_person(builder.problem.items, rows[0])} meets the condition"
            if max_size == 1 or (max_size == 2 and len(rows) % 2):
                return f"{len(rows):,} items meet the condition, and no group holds more than {max_size}"
            return ""

        unit = "groups with exactly one such member"
        return [
            CostComponent(
                builder.total(is_isolated),
                unit,
                group_violation=is_isolated,
                find_unsatisfied=find_isolated,
                missing=scope.missing,
                infeasibility_reason=find_section_reason(builder, prove_section),
            )
        ]


class Overlap(GroupTerm):
    """Counts the groups whose members have fewer than `at_least` list entries in common."""

    overlap: Text
    """A list column, such as free times, in which a group's members should have entries in common."""
    at_least: Count = 1
    """The number of common entries that a group needs."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        column, structure = builder.items.get_column(self.overlap), builder.structure
        absent_counts, shared = (
            builder.count_members_without_entries(column, self.overlap),
            builder.count_shared_entries(column, self.overlap),
        )
        shared = select(detect_all_missing(builder, column.missing), 0, shared)
        deficit = maximum(self.at_least - shared, 0)
        # The smallest number of members whose removal would give the group one more common entry.
        min_absent_count = reduce(
            minimum,
            (select(absent_count, absent_count, structure.item_count) for absent_count in absent_counts),
            constant(structure.item_count),
        )
        gap = builder.total(select(deficit, deficit + minimum(min_absent_count, 10) * 0.5, 0))
        violated_count = builder.total(deficit > 0)
        unit = f"groups that share fewer than {self.at_least} of {self.overlap}"
        if not is_constraint:
            # The tie-breaker sums to less than one violated group, with diminishing returns.
            tie_breaker = builder.total(1 / (1 + shared) - 1 / (1 + len(absent_counts))) / (
                structure.group_count * structure.round_count + 1
            )
            component = CostComponent(
                violated_count + tie_breaker,
                unit,
                violated_count,
                violation=gap,
                group_violation=deficit,
                missing=column.missing,
            )
            return [add_missing_value_penalty(builder, component, column.missing, max_gain=2)]
        short_list_rows = np.flatnonzero((np.diff(column.starts) < self.at_least) & ~column.missing)
        infeasibility_reason = ""
        if len(short_list_rows) and not structure.has_unassigned_group:
            labels = format_people(builder.problem.items, short_list_rows)
            infeasibility_reason = f"{labels} gave fewer than {self.at_least} of {self.overlap}"
        return [
            CostComponent(
                violated_count,
                unit,
                violation=gap,
                group_violation=deficit,
                missing=column.missing,
                required_values={column.name: column.missing},
                infeasibility_reason=infeasibility_reason,
            )
        ]
