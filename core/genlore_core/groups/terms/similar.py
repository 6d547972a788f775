"""The `similar` term type."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from genlore_core.formula.expr import add_all, equal
from genlore_core.groups.model.expression_builder import (
    ExpressionBuilder,
    square_root,
)
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.model.missing_values import detect_all_missing
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.columns import (
    choose_cost_unit,
    compile_columns,
    count_section_codes,
    encode_numeric,
    measure_range,
)
from genlore_core.groups.terms.component import CostComponent, add_missing_value_penalty, find_section_reason
from genlore_core.spec.base import Names
from genlore_core.tables.table import Column, format_count


class Similar(GroupTerm):
    """Minimises the variation within groups. As a constraint, all members have the same value."""

    similar: Names
    """Columns in which a group's members should be similar."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        def compile_column(column: Column, column_name: str) -> Iterator[CostComponent]:
            if not column.has_lists and (is_constraint or column.kind == "categories"):
                component = _count_unequal_pairs(builder, column.as_categories(), column_name)
                if is_constraint:
                    yield _require_value(builder, component, column)
                else:
                    yield add_missing_value_penalty(
                        builder, component, column.missing, float(builder.structure.max_sizes.max())
                    )
            elif is_constraint:
                partial_entry_count = add_all(
                    1 - equal(builder.sum(indicators) * builder.sum(1 - indicators), 0)
                    for indicators in builder.encode_multi_hot(column, column_name).values()
                )
                component = CostComponent(
                    builder.total(partial_entry_count),
                    "entries that only some members of a group have",
                    group_violation=partial_entry_count,
                )
                yield _require_value(builder, component, column)
            else:
                for name, values in encode_numeric(builder, column, column_name).items():
                    cost = builder.total(builder.variance(values) * builder.count_present(values))
                    display_value = square_root(
                        cost / float(np.count_nonzero(~column.missing) * builder.structure.round_count)
                    )
                    unit = choose_cost_unit(values)
                    component = CostComponent(
                        cost / unit**2,
                        "standard deviation within a group",
                        display_value,
                        name=name,
                        statistic_columns={name: values},
                    )
                    yield add_missing_value_penalty(
                        builder, component, column.missing, (measure_range(values) / unit) ** 2
                    )

        return compile_columns(builder, self, compile_column)


def _require_value(builder: ExpressionBuilder, component: CostComponent, column: Column) -> CostComponent:
    """Return `component`, also violated by each group in which no member has a value in `column`."""
    assert component.group_violation
    all_missing = detect_all_missing(builder, column.missing)
    return replace(
        component,
        cost=component.cost + builder.total(all_missing),
        group_violation=component.group_violation + all_missing,
        required_values={column.name: column.missing},
    )


def _count_unequal_pairs(builder: ExpressionBuilder, column: Column, column_name: str) -> CostComponent:
    present_count = builder.sum(column.codes >= 0)
    unequal_pairs = present_count * (present_count - 1) * 0.5 - builder.count_same_label_pairs(
        column.codes, column_name
    )
    infeasibility_reason = find_section_reason(builder, partial(_prove_mixed_groups, column))
    if infeasibility_reason and not builder.problem.spec.encoding.split_by:
        infeasibility_reason += (
            "; to form groups separately for each value, "
            f"replace it by `split_by: {column_name}` in the encoding"
        )
    # A concave cost fills pure groups one at a time, instead of leaving one mismatch in each.
    gap = builder.total(square_root(unequal_pairs))
    return CostComponent(
        builder.total(unequal_pairs),
        "pairs in one group that differ",
        violation=gap,
        group_violation=unequal_pairs,
        infeasibility_reason=infeasibility_reason,
    )


def _prove_mixed_groups(column: Column, section: Section) -> str:
    """Return why some group of `section` must have two values of `column`, or an empty string."""
    structure, counts = section.structure, count_section_codes(column.codes, section)
    if structure.has_unassigned_group:
        return ""
    min_group_counts = -(-counts // structure.max_sizes.max())
    if min_group_counts.sum() > structure.group_count:
        verb = "is" if structure.group_count == 1 else "are"
        return (
            f"the values need {min_group_counts.sum():,} groups, and there {verb} {structure.group_count:,}"
        )
    deficits = min_group_counts * structure.min_sizes.min() - counts
    if np.maximum(deficits, 0).sum() > column.missing[section.items].sum():
        worst = int(deficits.argmax())
        items = format_count(counts[worst], "item")
        return f'the {items} with "{column.labels[worst]}" cannot fill whole groups'
    return ""
