"""The names and functions of formulas about one group, and about all groups."""

import ast
from collections.abc import Iterable

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, Op, apply_op, list_inputs, maximum, select
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.linear import may_be_undefined
from genlore_core.formula.scope import Scope, Value, get_only_argument
from genlore_core.groups.model import accumulators
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.expression_builder import (
    ExpressionBuilder,
    choose_relative_tolerance,
    square_root,
)
from genlore_core.groups.model.membership_scope import (
    evaluate_membership_formula,
    get_group_column,
    reads_membership,
)
from genlore_core.groups.model.membership_values import MembershipValues
from genlore_core.kernels.arrays import Bools, Floats
from genlore_core.tables.table import Column

_GROUP_FUNCTIONS = ("sum", "mean", "sd", "count", "distinct", "pairs", "shared", "assigned")
GLOBAL_FUNCTIONS = ("total", "average", "lowest", "highest", "spread")


class _MissingNumberDetector(ItemScope):
    """Records whether a formula about one item reads a column of numbers that has missing values."""

    reads_missing_number = False

    def as_number(self, operand: Value, node: ast.expr) -> Expr:
        self.reads_missing_number |= isinstance(operand, Column) and bool(operand.missing.any())
        return super().as_number(operand, node)


class GroupScope(Scope):
    """Compiles one term's formula, and records the missing values it reads and what may be undefined."""

    relative_tolerance = 1e-9
    min_magnitude = 0.01

    def __init__(self, builder: ExpressionBuilder, is_requirement: bool = False) -> None:
        super().__init__(builder.problem.definitions)
        self.builder = builder
        self.is_requirement = is_requirement
        self.required_values: dict[str, Bools] = {}
        """For each argument whose aggregate is undefined in a group with no value, the items with none."""
        self.missing: Bools = np.zeros(builder.structure.item_count, np.bool_)
        self.undefined: list[Expr] = []
        """Counts of the groups in which a formula has no value."""
        self.candidate_pairs: list[object] = []
        """The pairs that the formula reads, which bias the choice of moves."""

    def list_names(self) -> Iterable[str]:
        return ["size", "round"]

    def list_functions(self) -> Iterable[str]:
        return (*_GROUP_FUNCTIONS, *GLOBAL_FUNCTIONS)

    def compile_name(self, node: ast.Name) -> Value:
        if node.id == "size":
            return SIZE
        if node.id == "round":
            return self.builder.round_number
        if self.builder.problem.items.find_column(node.id) is not None:
            raise InputError(f'"{node.id}" is about one item; write sum({node.id}) or mean({node.id})', node)
        return super().compile_name(node)

    def compile_call(self, function: str, node: ast.Call) -> Value:
        if function in _GROUP_FUNCTIONS:
            return self.compile_group_function(function, get_only_argument(node))
        if function in GLOBAL_FUNCTIONS:
            return self.compile_global_function(function, self.compile_number(get_only_argument(node)))
        return super().compile_call(function, node)

    def compile_accessor(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.Attribute):
            return super().compile_accessor(node)
        if ast.unparse(node.value) in self.builder.problem.tables:
            raise InputError(
                f"{ast.unparse(node)} has no value for a whole group; write assigned(TABLE.COLUMN) "
                "for a table of items and groups, or group.COLUMN for a group's own column",
                node,
            )
        return get_group_column(self.builder, node)

    def as_number(self, operand: Value, node: ast.expr) -> Expr:
        # A constant computed from the groups' own columns is an array, with a value for each group.
        value = super().as_number(operand, node)
        return (
            self.builder.build_group_column(value.value)
            if value.is_constant and np.ndim(value.value)
            else value
        )

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        self.relative_tolerance = choose_relative_tolerance(
            max(_measure_constant(left[1]), _measure_constant(right[1]))
        )
        try:
            return super()._compile_comparison(op, left, right)
        finally:
            self.relative_tolerance = GroupScope.relative_tolerance

    def compile_group_function(self, function: str, argument: ast.expr) -> Expr:
        if function == "assigned" or (function != "pairs" and reads_membership(self.builder, argument)):
            return self.aggregate_memberships(function, argument)
        aggregate, missing = self.build_aggregate(function, argument)
        return self.builder.mask_all_missing(aggregate, missing)

    def sum_over_level(self, group_value: Expr) -> Expr:
        """Sum over the groups that the formula treats as one."""
        return group_value

    def aggregate_memberships(self, function: str, argument: ast.expr) -> Expr:
        """Aggregate a formula whose value depends on the member's group or round."""
        if function in ("distinct", "shared"):
            raise InputError(f"{function} takes a column of the items, not a value in a group", argument)
        if function == "assigned" and not reads_membership(self.builder, argument):
            raise InputError(
                "assigned takes TABLE.COLUMN, from a table of item id, group name and values", argument
            )
        values, missing, _, reads_missing_number = evaluate_membership_formula(self.builder, argument)
        self.missing |= missing

        def sum_values(summands: MembershipValues, candidates: list[object] | None = None) -> Expr:
            return self.sum_over_level(summands.sum_over_members(self.builder, candidates))

        summands = values.map_values(lambda numbers: abs(numbers) > 0) if function == "count" else values
        aggregate = sum_values(summands, self.candidate_pairs)
        is_present = values.map_values(np.isfinite)
        is_complete = is_present.default and is_present.values.all()
        if function == "count" and reads_missing_number:  # an empty cell of a group counts nobody
            present_count = self.sum_over_level(self.builder.sum(~missing))
        elif function == "count":
            return aggregate
        else:
            present_count = sum_values(is_present)
        if function in ("mean", "sd"):
            aggregate /= present_count if present_count is SIZE else maximum(present_count, 1)
        if function == "sd":
            centre = np.nan_to_num(values.values[:1]).sum()  # avoids cancellation in the subtraction below
            squares = sum_values(values.map_values(lambda numbers: (numbers - centre) ** 2))
            aggregate = square_root(squares / maximum(present_count, 1) - (aggregate - float(centre)) ** 2)
        if is_complete:
            return aggregate
        self.required_values[ast.unparse(argument)] = missing
        return select(present_count, aggregate, np.nan)

    def build_aggregate(self, function: str, argument: ast.expr) -> tuple[Expr, Bools]:
        """Return the aggregate, and the items that leave it undefined when a group has no others."""
        builder, no_items = self.builder, np.zeros_like(self.missing)
        if function == "pairs":
            self.candidate_pairs.append(pairs := builder.get_pairs(argument))
            return builder.sum_internal_weight(pairs, argument), no_items
        if function in ("distinct", "shared"):
            column = builder.items.evaluate_column(argument)
            self.missing |= (missing := column.missing)
            aggregate = (builder.count_distinct if function == "distinct" else builder.count_shared_entries)(
                column, argument
            )
        else:
            missing = np.isnan(values := self.evaluate_item_values(argument))
            if function == "count":
                aggregate = builder.sum(abs(values) > 0)
            elif function == "sd":
                aggregate = square_root(builder.variance(values))
            else:
                aggregate = builder.sum(values) if function == "sum" else builder.mean(values)
        if not missing.any() or self._is_missing_zero(function, argument, missing):
            return aggregate, no_items
        self.required_values[ast.unparse(argument)] = missing
        return aggregate, missing

    def _is_missing_zero(self, function: str, argument: ast.expr, missing: Bools) -> bool:
        """Return whether the column is a sparse flag, in which an empty cell is false and not unknown."""
        if function not in ("sum", "count", "distinct"):
            return False
        if not self.is_requirement and np.count_nonzero(~missing) < self.builder.structure.group_count:
            return True
        if function == "distinct" or missing.all():
            return False
        scope = _MissingNumberDetector(self.definitions, self.builder.problem.items)
        values = scope.evaluate_numbers(argument)[~missing]
        is_flag = not isinstance(argument, ast.Compare) and bool((values == 1).all())
        return is_flag or not scope.reads_missing_number

    def evaluate_item_values(self, node: ast.expr) -> Floats:
        """Evaluate a formula for each item, with NaN where an input is missing."""
        values = self.builder.items.evaluate_numbers(node)
        self.missing |= np.isnan(values)
        if np.isnan(values).any() and (undefined := self.builder.items.find_undefined_rows(node)):
            raise InputError(
                f"{ast.unparse(node)[:60]} divides by zero, or is undefined, for {undefined}", node
            )
        return values

    def compile_global_function(self, function: str, group_value: Expr) -> Expr:
        if can_be_undefined(group_value):
            finite = apply_op(Op.FINITE, group_value)
            self.undefined.append(self.builder.total(1 - finite))
            if self.required_values:
                return self.builder.aggregate_where(function, group_value, finite)
            group_value = select(finite, group_value, 0)
        builder = self.builder
        aggregates = {
            "total": builder.total,
            "average": builder.average,
            "lowest": builder.lowest,
            "highest": builder.highest,
            "spread": builder.spread,
        }
        return aggregates[function](group_value)


def _measure_constant(value: Value) -> float:
    """Return the largest magnitude in a constant or a column of numbers; 0 for any other value."""
    if isinstance(value, Column):
        return float(np.nan_to_num(abs(value.numbers)).max(initial=0))
    if isinstance(value, Expr) and value.is_constant:
        return float(np.max(np.nan_to_num(abs(value.value))))
    return 0.0


def is_per_group(expr: Expr) -> bool:
    """Return whether `expr` has a value for each group, rather than one for the whole solution."""
    return not all(
        isinstance(key, accumulators.SumAggregate | accumulators.MaxAggregate) for key in list_inputs(expr)
    )


def can_be_undefined(expr: Expr) -> bool:
    incomplete_columns = (
        k for k in list_inputs(expr) if isinstance(k, accumulators.GroupColumn) and np.isnan(k.values).any()
    )

    def is_positive(node: Expr) -> bool:
        return node is SIZE or (
            isinstance(node.value, accumulators.GroupColumn) and node.value.values.min() > 0
        )

    return may_be_undefined(expr, is_positive) or any(incomplete_columns)
