"""`allow`: which item may join which group."""

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.formula.parser import parse_formula
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.membership_scope import evaluate_membership_formula, list_table_cells
from genlore_core.groups.model.membership_values import MembershipValues
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.component import Assignment, CostComponent
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.base import Text
from genlore_core.tables.transforms.person_labels import format_people


class Allow(GroupTerm):
    """Counts the items in a group that they may not join. An unplaced item is in no such group."""

    allow: Text
    """A condition on an item and `group.COLUMN`, or a table of the permitted item ids and group names."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        is_allowed, candidates = self.evaluate_permissions(builder), list[object]()
        disallowed_count = SIZE - is_allowed.sum_over_members(builder, candidates)

        def find_disallowed(assignment: Assignment) -> Bools:
            return np.asarray((is_allowed.get_assigned_values(assignment.group_indices) == 0).any(0))

        return [
            CostComponent(
                builder.total(disallowed_count),
                f"{'items' if is_constraint else builder.member_noun} in a group that they may not join",
                group_violation=disallowed_count,
                find_unsatisfied=find_disallowed,
                candidate_pairs=candidates,
                infeasibility_reason=_find_excluded_items(builder, is_allowed) if is_constraint else "",
            )
        ]

    def evaluate_permissions(self, builder: ExpressionBuilder) -> MembershipValues:
        """Return 1 where an item may join a group in a round, and 0 elsewhere."""
        return builder.get_or_create((Allow, self.allow), lambda: self._evaluate_condition(builder))

    def _evaluate_condition(self, builder: ExpressionBuilder) -> MembershipValues:
        problem = builder.problem
        if self.allow in problem.tables:
            return list_table_cells(builder, self.allow, self.allow)
        formula = evaluate_membership_formula(builder, parse_formula(self.allow), empty_is_unequal=True)
        undefined_counts = formula.values.map_values(np.isnan).sum_over_groups().sum(0)
        if rows := np.flatnonzero(undefined_counts).tolist():
            name = formula.empty_columns[0]
            raise InputError(
                f"the condition has no value for {format_people(problem.items, rows)}, "
                f"because of empty cells in {format_list(formula.empty_columns)}; start it with "
                f'`{name} == "" or` to allow such cases, or with `{name} != "" and` to forbid them',
                self.allow,
            )
        return formula.values.map_values(lambda values: values != 0)


def _find_excluded_items(builder: ExpressionBuilder, is_allowed: MembershipValues) -> str:
    """Return why some items cannot be placed at all, or an empty string."""
    copy_count = builder.structure.copy_count
    rows = np.flatnonzero((is_allowed.sum_over_groups() < copy_count).any(0)).tolist()
    if not rows or builder.structure.has_unassigned_group:
        return ""
    quantity = "no group" if copy_count == 1 else f"fewer than {copy_count} groups"
    return f"it allows {quantity} for {format_people(builder.problem.items, rows)}"
