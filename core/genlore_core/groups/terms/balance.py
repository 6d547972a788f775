"""The `balance` term type."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, maximum, select
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.expression_builder import (
    ExpressionBuilder,
    choose_relative_tolerance,
    square_root,
)
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.model.missing_values import detect_all_missing
from genlore_core.groups.terms.base import GroupTerm
from genlore_core.groups.terms.columns import (
    compile_columns,
    count_section_codes,
    encode_numeric,
    measure_range,
    measure_sections,
)
from genlore_core.groups.terms.component import CostComponent, add_missing_value_penalty
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.spec.base import Names
from genlore_core.tables.table import Column

_MAX_NUMERIC_CATEGORIES = 10
"""A constraint without `within` treats a numeric column with up to this many values as categorical."""
_MAX_FREQUENT_VALUES = 200
"""A constraint needs one accumulator for each value that can occur more than once in a group."""


class Balance(GroupTerm):
    """Minimises the differences between groups in means, or in the proportions of categories."""

    balance: Names
    """Columns whose distribution should be the same in every group."""
    variance: bool = False
    """Balance the variances as well as the means."""
    within: Annotated[float, Field(ge=0)] | None = None
    """As a constraint, the maximum distance of a group's mean from the overall mean."""

    def compile_components(self, builder: ExpressionBuilder, is_constraint: bool) -> list[CostComponent]:
        if self.within is not None and not is_constraint:
            raise InputError(
                "`within` makes balance a constraint; move the term to `constraints`",
                self.get_key_location("within"),
            )
        if self.variance and is_constraint:
            raise InputError("`variance` is allowed only in `fitness`", self.get_key_location("variance"))

        def compile_fitness(column: Column, column_name: str) -> Iterator[CostComponent]:
            if column.kind == "categories":
                yield add_missing_value_penalty(
                    builder, _balance_proportions(builder, column, column_name), column.missing, max_gain=2
                )
                return
            for name, values in encode_numeric(builder, column, column_name).items():
                unit = "between the highest and lowest group mean"
                mean = _subtract_section_statistic(builder, builder.mean(values), values, np.mean)
                yield replace(
                    _balance_means(builder, values, mean, unit), name=name, statistic_columns={name: values}
                )
                if self.variance:
                    unit, squares = (
                        "between the highest and lowest group's sd",
                        _standardize_values(builder, values) ** 2,
                    )
                    sd = _subtract_section_statistic(
                        builder, square_root(builder.variance(values)), values, np.std
                    )
                    yield replace(_balance_means(builder, squares, sd, unit), name=f"sd of {name}")

        def compile_constraint(column: Column, column_name: str) -> Iterator[CostComponent]:
            if column.has_lists:
                for name, indicators in encode_numeric(builder, column, column_name).items():
                    yield replace(
                        _constrain_counts(builder, np.where(indicators == 1, 0, -1), column_name), name=name
                    )
                if column.missing.any():
                    yield replace(
                        _constrain_counts(builder, column.missing - 1, column_name),
                        name=f"{column_name}: no value",
                    )
            elif column.kind == "numbers" and self.within is not None:
                yield _constrain_means(builder, column, self.within)
            elif column.kind == "numbers" and len(column.as_categories().labels) > _MAX_NUMERIC_CATEGORIES:
                raise InputError(
                    f'a balance constraint on "{column_name}" needs a tolerance, such as `within: 0.1`',
                    column_name,
                )
            else:
                codes = column.as_categories().codes
                yield _constrain_counts(builder, np.where(codes < 0, codes.max() + 1, codes), column_name)

        return compile_columns(builder, self, compile_constraint if is_constraint else compile_fitness)


def _subtract_section_statistic(
    builder: ExpressionBuilder, group_value: Expr, values: Floats, statistic: Callable[[Floats], Any]
) -> Expr:
    """Make `group_value` comparable across sections, by subtracting its section's `statistic` of `values`."""
    if not builder.structure.is_split:
        return group_value
    return group_value - builder.build_section_value(measure_sections(builder, values, statistic))


def _balance_means(builder: ExpressionBuilder, values: Floats, statistic: Expr, unit: str) -> CostComponent:
    """Return the between-group sum of squares of the z-scores, displayed as the range of `statistic`."""
    z_scores, present_count, missing = (
        _standardize_values(builder, values),
        builder.count_present(values),
        np.isnan(values),
    )
    cost = builder.total(builder.sum(z_scores) ** 2 / _clamp_divisor(present_count))
    if builder.structure.is_split:
        unit += f", each relative to its {builder.problem.spec.encoding.split_by}"
    if present_count is SIZE:
        return CostComponent(cost, unit, builder.spread(statistic))
    component = CostComponent(cost, unit, builder.aggregate_where("spread", statistic, present_count))
    return add_missing_value_penalty(builder, component, missing, measure_range(z_scores) ** 2 / 2)


def _clamp_divisor(present_count: Expr) -> Expr:
    return present_count if present_count is SIZE else maximum(present_count, 1)


def _balance_proportions(builder: ExpressionBuilder, column: Column, column_name: str) -> CostComponent:
    """Return Σ (count − expected count)² / size over groups and values, expanded into accumulators."""
    codes, structure = column.codes, builder.structure
    counts = np.bincount(codes[codes >= 0])
    section_counts = [count_section_codes(codes, section) for section in structure.sections]
    item_proportions, square_sums = np.zeros(len(codes)), []
    for section, own_counts in zip(structure.sections, section_counts, strict=True):
        proportions = own_counts / max(own_counts.sum(), 1)
        item_proportions[section.items] = np.append(proportions, 0)[codes[section.items]]
        square_sums.append((proportions**2).sum())
    present_count = builder.sum(codes >= 0)
    squares = (present_count + 2 * builder.count_same_label_pairs(codes, column_name)) / _clamp_divisor(
        present_count
    )
    expected_squares = present_count * builder.build_section_value(np.array(square_sums))
    cost = builder.total(squares - 2 * builder.sum(item_proportions) + expected_squares)
    ideal = sum(
        map(_compute_ideal_cost, [section.structure for section in structure.sections], section_counts)
    )
    gap = square_root(cost / float(counts.sum() * np.count_nonzero(counts) * structure.round_count))
    mode = int(counts.argmax())
    statistic_columns = {f"{column_name} = {column.labels[mode]}": np.where(codes < 0, np.nan, codes == mode)}
    unit = "between a group's share of a value and the overall share, typically"
    return CostComponent(
        cost, unit, gap, ideal, statistic_columns=statistic_columns if len(counts) == 2 else {}
    )


def _compute_ideal_cost(structure: GroupStructure, counts: Ints) -> float:
    """Return a section's cost with `counts` spread evenly, if its groups have one fixed size; else 0."""
    if structure.has_unassigned_group or not (
        structure.max_sizes.min() * structure.group_count
        == structure.max_sizes.sum()
        == structure.item_count
        == counts.sum()
    ):
        return 0.0
    remainder = counts % structure.group_count
    return structure.round_count * float(
        (remainder * (1 - remainder / structure.group_count)).sum() / structure.max_sizes[0]
    )


def _constrain_means(builder: ExpressionBuilder, column: Column, within: float) -> CostComponent:
    """Require each group's mean to be at most `within` from the mean of its section."""
    means = measure_sections(builder, column.numbers, np.mean)
    magnitude = float(abs(means).max())
    tolerance = choose_relative_tolerance(magnitude) * (1 + magnitude)
    gap = maximum(
        abs(builder.mean(column.numbers) - builder.build_section_value(means)) - (within + tolerance), 0
    )
    split_by = builder.problem.spec.encoding.split_by
    centre = f"that of their {split_by}" if builder.structure.is_split else f"{means[0]:.4g}"
    unit = f"groups with a mean further than {within:g} from {centre}"
    gap = select(detect_all_missing(builder, column.missing), measure_range(column.numbers) or 1, gap)
    return CostComponent(
        builder.total(gap > 0),
        unit,
        violation=builder.total(gap),
        group_violation=gap,
        statistic_columns={column.name: column.numbers},
        required_values={column.name: column.missing},
    )


def _constrain_counts(builder: ExpressionBuilder, codes: Ints, column_name: str) -> CostComponent:
    """Require each group to have its quota of each value, rounded up or down."""
    # A value with no more items than groups only must not repeat in a group; one accumulator covers all.
    is_rare = np.zeros(len(codes), np.bool_)
    for section in builder.structure.sections if builder.has_equal_groups else ():
        counts = np.append(count_section_codes(codes, section), 0)
        is_rare[section.items] = counts[codes[section.items]] <= section.structure.group_count
    rare_codes, frequent_codes = np.where(is_rare, codes, -1), np.where(is_rare, -1, codes)
    deviation = builder.count_same_label_pairs(rare_codes, column_name)
    if len(distinct_codes := np.unique(frequent_codes[frequent_codes >= 0])) > _MAX_FREQUENT_VALUES:
        raise InputError(
            f'"{column_name}" has too many values to balance as a constraint; move it to `fitness`',
            column_name,
        )
    for code in distinct_codes:
        deviation += builder.count_quota_deviation(frequent_codes == code)
    return CostComponent(
        builder.total(deviation),
        "members too many or too few of some value",
        group_violation=deviation,
        cannot_links=rare_codes,
    )


def _standardize_values(builder: ExpressionBuilder, values: Floats) -> Floats:
    """Return the deviations from the sections' means, in units of the pooled standard deviation."""
    means = measure_sections(builder, values, np.mean)
    deviations = values - means[builder.structure.item_sections]
    sd = np.sqrt(np.mean(deviations[~np.isnan(values)] ** 2))
    return np.asarray(deviations / sd if sd > 1e-12 * abs(means).max() else values * 0)
