"""The names and functions of a formula under `per`, which is about the groups that share a value."""

import ast
from functools import cached_property

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import (
    Expr,
    Op,
    apply_op,
    constant,
    maximum,
    select,
    sort_topologically,
    variable,
)
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Value, get_only_argument
from genlore_core.groups.model.accumulators import SIZE, PoolColumn, PoolMax, Pools, PoolSum
from genlore_core.groups.model.expression_builder import (
    EXCLUDED_GROUP_VALUE,
    ExpressionBuilder,
    square_root,
)
from genlore_core.groups.model.membership_scope import get_group_column, reads_membership
from genlore_core.groups.model.scope import GLOBAL_FUNCTIONS, GroupScope, can_be_undefined
from genlore_core.tables.table import Column


def build_pools(builder: ExpressionBuilder, per: str) -> Pools:
    """Pool the groups by their value of `per`, which is `group.COLUMN`."""
    codes = get_group_column(builder, parse_formula(per)).as_categories(per).codes
    used_codes = np.unique(codes[codes >= 0])
    if not len(used_codes):
        raise InputError(f"{per} must have at least 1 distinct value, got 0", per)
    pool_codes = np.full(builder.structure.extended_group_count, -1)
    pool_codes[: len(codes)] = np.where(codes < 0, -1, np.searchsorted(used_codes, codes))
    return builder.get_or_create(("pools", pool_codes.tobytes()), lambda: Pools(pool_codes, len(used_codes)))


class PooledScope(GroupScope):
    """Compiles a formula once for all pools: a pool's groups count as one, and aggregates cover only them.

    While a formula is compiled, a constant that differs between pools is an array, so that it folds.
    """

    def __init__(self, builder: ExpressionBuilder, pools: Pools) -> None:
        super().__init__(builder, is_requirement=True)
        self.pools = pools
        self.group_scope = GroupScope(builder, is_requirement=True)
        self.group_scope.missing, self.group_scope.undefined = self.missing, self.undefined
        self.group_scope.required_values = self.required_values

    def compile_formula(self, text: str) -> Expr:
        """Return a pool-level expression, in which each array constant has become a `PoolColumn`."""
        root = super().compile_formula(text)
        nodes: dict[Expr, Expr] = {}
        for node in sort_topologically([root]):
            if node.is_constant and np.ndim(node.value):
                nodes[node] = variable(PoolColumn(self.pools, node.value))
            else:
                nodes[node] = apply_op(node.op, *(nodes[arg] for arg in node.args)) if node.args else node
        return nodes[root]

    def sum_over_level(self, group_value: Expr) -> Expr:
        if group_value.equals(0):
            return group_value
        return self.builder.get_or_create(
            (PoolSum, self.pools, group_value),
            lambda: variable(PoolSum(self.pools, select(self.builder.is_active_group, group_value, 0))),
        )

    @cached_property
    def active_group_count(self) -> Expr:
        return self.sum_over_level(constant(1))

    def as_number(self, operand: Value, node: ast.expr) -> Expr:
        if not isinstance(operand, Expr):
            raise InputError(f"expected a number, not {ast.unparse(node)[:60]}", node)
        return operand

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        # A text that no pool has is no typo: groups outside every pool may have it.
        for column, text in ((left[1], right[1]), (right[1], left[1])):
            if isinstance(op, ast.Eq) and isinstance(column, Column) and isinstance(text, str):
                return constant([cell.casefold() == text.casefold() for cell in column.to_texts()])
        return super()._compile_comparison(op, left, right)

    def compile_name(self, node: ast.Name) -> Value:
        return self.sum_over_level(SIZE) if node.id == "size" else super().compile_name(node)

    def compile_accessor(self, node: ast.expr) -> Value:
        column = get_group_column(self.builder, node)
        spellings, pool_codes = column.as_spellings().codes, self.pools.codes[: len(column)]
        groups = np.flatnonzero((spellings >= 0) & (pool_codes >= 0))
        representatives = np.full(self.pools.count, -1)
        representatives[pool_codes[groups]] = groups
        is_uniform = (spellings[groups] == spellings[representatives[pool_codes[groups]]]).all()
        if (representatives < 0).any() or not is_uniform:
            raise InputError(
                f"{ast.unparse(node)} must have one value among the groups that `per` pools", node
            )
        pool_column = column.take(representatives)
        return constant(pool_column.numbers) if column.kind == "numbers" else pool_column

    def compile_call(self, function: str, node: ast.Call) -> Value:
        if function not in GLOBAL_FUNCTIONS:
            return super().compile_call(function, node)
        group_value = self.group_scope.compile_number(get_only_argument(node))
        if not can_be_undefined(group_value):
            return self._aggregate_pool(function, group_value)
        finite = apply_op(Op.FINITE, group_value)
        return select(
            self.sum_over_level(1 - finite),
            np.nan,
            self._aggregate_pool(function, select(finite, group_value, 0)),
        )

    def _aggregate_pool(self, function: str, group_value: Expr) -> Expr:
        if function in ("total", "average"):
            return self.sum_over_level(group_value) / (
                maximum(self.active_group_count, 1) if function == "average" else 1
            )
        high, low = (
            variable(PoolMax(self.pools, select(self.builder.is_active_group, value, EXCLUDED_GROUP_VALUE)))
            for value in (group_value, -group_value)
        )
        return {"highest": high, "lowest": -low, "spread": high + low}[function]

    def compile_group_function(self, function: str, argument: ast.expr) -> Expr:
        if function in ("distinct", "shared"):
            raise InputError(f"{function} cannot be pooled by `per`; count each value instead", argument)
        if function == "assigned" or (function != "pairs" and reads_membership(self.builder, argument)):
            return self.aggregate_memberships(function, argument)
        group_value, missing = self.build_aggregate(function, argument)
        aggregate = (
            self._pool_moments(function, argument)
            if function in ("mean", "sd")
            else self.sum_over_level(group_value)
        )
        return (
            select(self.sum_over_level(self.builder.sum(~missing)), aggregate, np.nan)
            if missing.any()
            else aggregate
        )

    def _pool_moments(self, function: str, argument: ast.expr) -> Expr:
        values, builder = self.evaluate_item_values(argument), self.builder
        present_count = maximum(self.sum_over_level(builder.count_present(values)), 1)
        centre = float(np.nan_to_num(values).mean())  # avoids cancellation in the subtraction below
        mean, square = (
            self.sum_over_level(builder.sum((values - centre) ** power)) / present_count for power in (1, 2)
        )
        return mean + centre if function == "mean" else square_root(square - mean**2)
