"""The `diverse` term type."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from genlore_core.formula.expr import Expr, constant
from genlore_core.groups.model.expression_builder import (
    ExpressionBuilder,
    square_root,
)
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.columns import (
    choose_cost_unit,
    compile_columns,
    count_section_codes,
    encode_numeric,
    measure_range,
    measure_sections,
)
from genlore_core.groups.terms.component import (
    CostComponent,
    add_missing_value_penalty,
    count_even_pairs,
    find_section_reason,
)
from genlore_core.kernels.arrays import Ints
from genlore_core.spec.base import Names
from genlore_core.tables.table import Column, format_count


class Diverse(GroupTerm):
    """Maximises the variation within groups. As a constraint, no two members have the same value."""

    diverse: Names
    """Columns in which a group's members should differ."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        structure = builder.structure

        def compile_column(column: Column, column_name: str) -> Iterator[CostComponent]:
            if column.has_lists and not is_constraint:
                covered = builder.average(builder.count_distinct(column, column_name))
                component = CostComponent(
                    len(column.labels) - _count_absent_entries(builder, column) - covered,
                    "different entries in a group, on average",
                    covered,
                )
                max_gain = float(np.diff(column.starts).max()) / max(
                    structure.required_group_count * structure.round_count, 1
                )
                yield add_missing_value_penalty(builder, component, column.missing, max_gain)
            elif column.has_lists:
                for name, indicators in encode_numeric(builder, column, column_name).items():
                    yield replace(
                        _count_equal_pairs(
                            builder, np.where(indicators == 1, 0, -1), [name], column_name, is_constraint
                        ),
                        name=name,
                    )
            elif column.kind == "numbers" and not is_constraint:
                within = builder.total(
                    square_root(builder.variance(column.numbers)) * builder.count_present(column.numbers)
                )
                value_count = float(np.count_nonzero(~column.missing) * structure.round_count)
                weights = np.bincount(structure.item_sections, ~column.missing)
                overall = float(measure_sections(builder, column.numbers, np.std) @ (weights / weights.sum()))
                mean = within / value_count
                unit = choose_cost_unit(column.numbers)
                component = CostComponent(
                    (overall - mean) / unit, "standard deviation within a group, on average", mean
                )
                max_gain = measure_range(column.numbers) / unit / value_count
                yield add_missing_value_penalty(builder, component, column.missing, max_gain)
            else:
                categories = column.as_categories()
                component = _count_equal_pairs(
                    builder, categories.codes, list(categories.labels), column_name, is_constraint
                )
                yield (
                    component
                    if is_constraint
                    else add_missing_value_penalty(
                        builder, component, column.missing, float(structure.max_sizes.max())
                    )
                )

        return compile_columns(builder, self, compile_column)


def _count_absent_entries(builder: ExpressionBuilder, column: Column) -> Expr:
    """Return the number of a list column's entries that nobody in a group's section has, on average."""
    structure = builder.structure
    if not structure.is_split:
        return constant(0)
    has_entry = np.zeros((len(structure.sections), len(column.labels)), np.bool_)
    has_entry[np.repeat(structure.item_sections, np.diff(column.starts)), column.codes] = True
    return builder.average(builder.build_section_value((~has_entry).sum(axis=1)))


def _count_equal_pairs(
    builder: ExpressionBuilder, codes: Ints, labels: list[str], column_name: str, is_constraint: bool
) -> CostComponent:
    structure, equal_pairs = builder.structure, builder.count_same_label_pairs(codes, column_name)
    min_cost = float(structure.round_count) * sum(
        int(count_even_pairs(count_section_codes(codes, section), section.structure.group_count).sum())
        for section in structure.sections
    )

    def prove_section(section: Section) -> str:
        counts, group_count = count_section_codes(codes, section), section.structure.group_count
        if counts.max() <= group_count or structure.has_unassigned_group:
            return ""
        groups = f"{'is' if group_count == 1 else 'are'} {format_count(group_count, 'group')}"
        return f'{counts.max():,} items have "{labels[counts.argmax()]}", and there {groups}'

    return CostComponent(
        builder.total(equal_pairs),
        "pairs in one group that share a value",
        ideal_cost=0 if is_constraint or structure.has_unassigned_group else min_cost,
        group_violation=equal_pairs if is_constraint or not min_cost else None,
        find_unsatisfied=(lambda assignment: np.asarray(assignment.count_same_code_members(codes).any(0)))
        if is_constraint
        else None,
        cannot_links=codes,
        infeasibility_reason=find_section_reason(builder, prove_section),
    )
