"""Compiling `maximize`, `minimize` and `require` for groups."""

from dataclasses import replace

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, Op, apply_op, build_violation, select, variable
from genlore_core.formula.linear import LinearForm, to_linear_form
from genlore_core.groups.model.accumulators import SIZE, ColumnSum, GroupColumn, PoolTotal, PoolValue
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.model.pooled_scope import PooledScope, build_pools
from genlore_core.groups.model.scope import GroupScope, can_be_undefined, is_per_group
from genlore_core.groups.terms.component import CostComponent, find_section_reason
from genlore_core.kernels.arrays import Floats
from genlore_core.spec.terms import Maximize, Require, Term
from genlore_core.tables.table import format_count
from genlore_core.tables.transforms.person_labels import format_person


def compile_objective(builder: ExpressionBuilder, term: Term) -> list[CostComponent]:
    """Compile `maximize` or `minimize`. Its cost has no ideal value, so it is not scaled."""
    scope = GroupScope(builder)
    value = scope.compile_formula(term.argument)
    if is_per_group(value):
        wrappers = "total(...), average(...), lowest(...), highest(...) or spread(...)"
        raise InputError(f"this formula is about one group; put it in {wrappers}", term.argument)
    if can_be_undefined(value):
        scope.undefined.append(1 - apply_op(Op.FINITE, value))
        value = select(apply_op(Op.FINITE, value), value, 0)
    cost = -value if isinstance(term, Maximize) else value
    slope = -1 if isinstance(term, Maximize) else 1
    component = CostComponent(
        cost, "", value, None, display_slope=slope, candidate_pairs=scope.candidate_pairs
    )
    return [_attach_missing_values(component, scope)]


def compile_requirement(builder: ExpressionBuilder, term: Term, is_constraint: bool) -> list[CostComponent]:
    """Compile `require`. Its cost is the number of groups, or pools, for which the formula is false."""
    assert isinstance(term, Require)
    if term.per:
        return [_compile_pooled(builder, term)]
    scope = GroupScope(builder, is_requirement=True)
    condition = scope.compile_formula(term.argument)
    gap = build_violation(condition)
    if not is_per_group(condition):
        component = CostComponent(gap > 0, "false formulas", violation=gap, global_condition=condition)
        return [_attach_missing_values(component, scope)]
    component = CostComponent(
        builder.total(gap > 0),
        "groups for which it is false",
        violation=builder.total(gap),
        group_violation=gap,
        group_condition=condition,
        candidate_pairs=scope.candidate_pairs,
        infeasibility_reason=_prove_sum_infeasible(builder, condition) if is_constraint else "",
    )
    return [_attach_missing_values(component, scope)]


def _attach_missing_values(component: CostComponent, scope: GroupScope) -> CostComponent:
    return replace(
        component, missing=scope.missing, undefined=scope.undefined, required_values=scope.required_values
    )


def _compile_pooled(builder: ExpressionBuilder, term: Require) -> CostComponent:
    assert term.per
    if builder.structure.round_count > 1:
        raise InputError("`per` pools the groups of one round; it cannot be used with `rounds`", term.per)
    scope = PooledScope(builder, build_pools(builder, term.per))
    gap = select(scope.active_group_count, build_violation(scope.compile_formula(term.argument)), 0)
    total_gap = PoolTotal(scope.pools, gap)
    component = CostComponent(
        variable(PoolTotal(scope.pools, gap > 0)),
        f"values of {term.per} for which it is false",
        violation=variable(total_gap),
        group_violation=variable(PoolValue(total_gap)),
    )
    return _attach_missing_values(component, scope)


def _prove_sum_infeasible(builder: ExpressionBuilder, condition: Expr) -> str:
    """Return why a linear bound cannot hold for one item or summed over the groups, or an empty string."""
    structure = builder.structure
    if structure.has_unassigned_group:
        return ""
    if condition.op is Op.AND:
        return next(
            filter(None, (_prove_sum_infeasible(builder, component) for component in condition.args)), ""
        )
    if condition.op not in (Op.LE, Op.LT):
        return ""
    excess = to_linear_form(condition.args[0] - condition.args[1])
    if not all(
        operand is SIZE or isinstance(operand.value, ColumnSum | GroupColumn)
        for operand in excess.coefficients
    ):
        return ""
    columns = [
        factor * (np.ones(structure.item_count) if operand is SIZE else operand.value.values)
        for operand, factor in excess.coefficients.items()
    ]
    if reason := _find_oversized_item(builder, excess, columns):
        return reason
    offset = excess.offset
    if all((column % 1 == 0).all() for column in columns):
        offset = (
            float(np.ceil(offset)) if np.isfinite(offset) else 0
        )  # sums of integers have no fractional part

    def prove_section(section: Section) -> str:
        group_count = section.structure.group_count
        total_excess = group_count * offset + sum(
            column[section.groups if isinstance(operand.value, GroupColumn) else section.items].sum()
            for operand, column in zip(excess.coefficients, columns, strict=True)
        )
        if total_excess <= 1e-6 or section.structure.is_optional.any():
            return ""
        groups = "all " * (group_count > 1) + format_count(group_count, "group")
        return f"added over {groups}, it misses by {total_excess:,.6g} however they are formed"

    return find_section_reason(builder, prove_section)


def _find_oversized_item(builder: ExpressionBuilder, excess: LinearForm, columns: list[Floats]) -> str:
    """Return why `excess`, whose terms have the values `columns`, is positive in some item's group."""
    loads, group_values = np.zeros(builder.structure.item_count), np.zeros(builder.structure.group_count)
    for operand, column in zip(excess.coefficients, columns, strict=True):
        if isinstance(operand.value, GroupColumn):
            group_values += column
        else:
            loads += column
    row = int(loads.argmax())
    # At best, the item's group has the loosest bound, and holds every other item that lowers the sum.
    min_excess = loads[row] + np.minimum(np.delete(loads, row), 0).sum() + group_values.min() + excess.offset
    if loads[row] > 0 and min_excess > 1e-6 + 1e-12 * abs(loads).sum():
        label = format_person(builder.problem.items, row)
        return f"any group with {label} misses it by at least {min_excess:,.6g}"
    return ""
