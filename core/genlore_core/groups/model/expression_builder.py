"""Building the expressions that terms compile to: sums within a group, and aggregates over all groups."""

import ast
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import (
    Expr,
    Op,
    add_all,
    apply_op,
    constant,
    equal,
    maximum,
    minimum,
    select,
    variable,
)
from genlore_core.formula.item_scope import ItemScope
from genlore_core.groups.model import accumulators
from genlore_core.groups.model.accumulators import SIZE
from genlore_core.groups.model.copies import expand_pairs, get_source_problem
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Array, Bools, Floats, Ints
from genlore_core.memory import require_memory, track_memory
from genlore_core.objective.pairs import PairSet, count_equal_code_pairs, resolve_pairs
from genlore_core.problem import Problem
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.table import Column
from genlore_core.tables.transforms.person_labels import format_people

T = TypeVar("T")

_MAX_PAIR_COUNTER_CELLS = 4_000_000
"""Above this many (label, group, round) counters, pairs with equal labels are listed explicitly."""
_MAX_DISTINCT_COUNTER_CELLS = 100_000_000
"""The limit on (label, group, round) counters for `count_distinct`."""
_MAX_LIST_ENTRIES = 500
"""Each distinct entry of a list column needs its own accumulator."""
_BYTES_PER_ACCUMULATOR_VALUE = 24
"""For each item and group: the value, its cache key, and its copies in the kernels' tables."""
EXCLUDED_GROUP_VALUE = -1e300
"""The value of a group that a maximum should ignore."""


class ExpressionBuilder:
    """Builds expressions for one problem, and shares accumulators between terms.

    `sum`, `mean`, `variance` and the `count_` methods give a value for each group. `total`, `average`,
    `lowest`, `highest` and `spread` aggregate such a value over the active groups; these five are looked up
    by the names of the formula functions.
    """

    def __init__(
        self, problem: Problem[GroupsEncoding], structure: GroupStructure, departed_ids: frozenset[str]
    ) -> None:
        self.problem = problem
        self.structure = structure
        self.items = ItemScope(problem.definitions, problem.items)
        self.departed_ids = departed_ids
        self.notes = problem.definitions.notes
        self._cache: dict[Hashable, Any] = {}

    @property
    def member_noun(self) -> str:
        """What a count over the groups' members counts, for a unit."""
        return "items" if self.structure.copy_count == 1 else "memberships"

    def get_or_create(self, key: Hashable, factory: Callable[[], T]) -> T:
        """Return the cached value of `key`, so that terms which need the same accumulator share it."""
        if key not in self._cache:
            self._cache[key] = factory()
        value: T = self._cache[key]
        return value

    def sum(self, values: Array) -> Expr:
        """Sum the item `values` over a group's members, skipping NaN."""
        numbers = np.where(values == values, values, 0.0)
        if numbers.min() == numbers.max():
            return SIZE * float(numbers[0]) if numbers[0] else constant(0)
        return self.get_or_create(numbers.tobytes(), lambda: self._create_column_sum(numbers))

    def _create_column_sum(self, numbers: Floats) -> Expr:
        return variable(self._track_accumulator(accumulators.ColumnSum(numbers)))

    def _track_accumulator(self, key: T) -> T:
        structure = self.structure
        value_count = structure.item_count + structure.round_count * structure.extended_group_count
        return track_memory(key, _BYTES_PER_ACCUMULATOR_VALUE * value_count, "the terms' columns")

    def count_present(self, values: Floats) -> Expr:
        """Count a group's members whose value is not NaN."""
        missing = np.isnan(values)
        return self.sum(~missing) if missing.any() else SIZE

    def can_fill_group(self, selected: Bools) -> bool:
        """Return whether a group can consist of `selected` items alone."""
        structure = self.structure
        # Manually edited groups can have any size, and so can optional ones during annealing.
        any_size = structure.is_optional.any() or self.problem.run_inputs.initial_solution
        return bool(np.count_nonzero(selected) >= (1 if any_size else max(structure.min_sizes.min(), 1)))

    def mask_all_missing(self, aggregate: Expr, missing: Bools) -> Expr:
        """Return `aggregate`, or NaN for a group whose members are all `missing`."""
        return select(self.sum(~missing), aggregate, np.nan) if self.can_fill_group(missing) else aggregate

    def count_quota_deviation(self, selected: Bools) -> Expr:
        """Count a group's surplus or deficit of `selected` items, against its quota rounded up or down."""
        structure = self.structure
        counts = np.bincount(structure.item_sections, selected)
        quota = (
            self.build_section_value(counts / np.diff(structure.section_starts))
            if self.has_equal_groups
            else SIZE * self.build_section_value(counts / structure.section_sizes)
        )
        return apply_op(Op.FLOOR, abs(self.sum(selected) - quota) + 1e-9)

    @cached_property
    def has_equal_groups(self) -> bool:
        """Whether each section has a fixed number of groups, whose sizes differ by at most one."""
        parts = [section.structure for section in self.structure.sections]
        return not (self.structure.has_unassigned_group or self.structure.is_optional.any()) and all(
            part.max_sizes.max() - part.min_sizes.min() <= 1 for part in parts
        )

    def build_section_value(self, values: Array) -> Expr:
        """Return an expression for the value of a group's section, given one for each section."""
        if values.min() == values.max():
            return constant(float(values[0]))
        return self.build_group_column(np.repeat(values, np.diff(self.structure.section_starts)))

    def mean(self, values: Floats) -> Expr:
        """Return a group's mean, or 0 if no member has a value; see `mask_all_missing`."""
        present_count = self.count_present(values)
        return self.sum(values) / (present_count if present_count is SIZE else maximum(present_count, 1))

    def variance(self, values: Floats) -> Expr:
        """Return a group's population variance, or 0 if no member has a value; see `mask_all_missing`."""
        if np.isnan(values).all():
            return constant(0)
        centred = values - np.nanmean(values)  # avoids cancellation in the subtraction below
        return maximum(self.mean(centred**2) - self.mean(centred) ** 2, 0)

    def get_finite_column(self, name: str) -> Column:
        column = self.items.get_column(name)
        if len(rows := np.flatnonzero(np.isinf(column.numbers))):
            labels = format_people(self.problem.items, rows)
            raise InputError(f'"{name}" is infinite for {labels}; give a number, or leave it empty', name)
        return column

    def get_label_column(self, name: str) -> Column:
        """Return a column or `let` that names groups, and so may mix numbers with text."""
        return self.items.get_label_column(name)

    def sum_pair_weights(self, pairs: PairSet) -> Expr:
        return (
            self.get_or_create(pairs, lambda: variable(accumulators.PairSum(pairs)))
            if len(pairs)
            else constant(0)
        )

    def count_same_label_pairs(self, codes: Ints, location: object) -> Expr:
        """Count the pairs of members with the same code. Code -1 matches nothing."""
        if not count_equal_code_pairs(codes):
            return constant(0)
        labels = self._get_labels(codes)
        if (
            labels.count * self.structure.extended_group_count * self.structure.round_count
            > _MAX_PAIR_COUNTER_CELLS
        ):
            return self.sum_pair_weights(
                self.get_or_create(labels, lambda: PairSet.from_equal_codes(codes, location))
            )
        return variable(accumulators.SameLabelPairCount(labels))

    def count_distinct(self, column: Column, location: object) -> Expr:
        if column.has_lists:
            return add_all(
                self.sum(indicators) > 0 for indicators in self.encode_multi_hot(column, location).values()
            )
        labels = self._get_labels(column.as_categories().codes)
        if (
            labels.count * self.structure.extended_group_count * self.structure.round_count
            > _MAX_DISTINCT_COUNTER_CELLS
        ):
            raise InputError(f'"{column.name}" has too many values to count in so many groups', location)
        return variable(accumulators.DistinctLabelCount(labels))

    def _get_labels(self, codes: Ints) -> accumulators.Labels:
        return self.get_or_create(
            ("labels", codes.tobytes()),
            lambda: self._track_accumulator(accumulators.Labels(codes, int(codes.max()) + 1)),
        )

    def encode_multi_hot(self, column: Column, location: object) -> dict[str, Floats]:
        """Map each entry of a list column to an item vector: 1 if present, 0 if absent, NaN if missing."""
        if not column.has_lists:
            raise InputError(f'"{column.name}" is not a list; read it with {{as: list}}', location)
        if len(column.labels) > _MAX_LIST_ENTRIES:
            raise InputError(f'"{column.name}" has over {_MAX_LIST_ENTRIES} distinct entries', location)
        require_memory(_BYTES_PER_ACCUMULATOR_VALUE * len(column.labels) * len(column), "the terms' columns")
        indicators = track_memory(
            np.zeros((len(column.labels), len(column))),
            8 * len(column.labels) * len(column),
            "the terms' columns",
        )
        indicators[column.codes, np.repeat(np.arange(len(column)), np.diff(column.starts))] = 1
        indicators[:, column.missing] = np.nan
        return dict(zip(column.labels, indicators, strict=True))

    def count_members_without_entries(self, column: Column, location: object) -> list[Expr]:
        """Count, for each entry of a list column, the members who have a list without it."""
        return [self.sum(1 - indicators) for indicators in self.encode_multi_hot(column, location).values()]

    def count_shared_entries(self, column: Column, location: object) -> Expr:
        """Count the entries of a list column that all members with a list have in common."""
        return add_all(
            equal(absent_count, 0) for absent_count in self.count_members_without_entries(column, location)
        )

    def build_group_column(self, values: Array) -> Expr:
        """Return an expression for constant `values`, one for each group."""
        numbers = np.append(values, [0] * self.structure.has_unassigned_group).astype(np.float64)
        return self.get_or_create(
            ("group", numbers.tobytes()), lambda: variable(accumulators.GroupColumn(numbers))
        )

    @cached_property
    def round_number(self) -> Expr:
        return variable(accumulators.RoundNumber()) if self.structure.round_count > 1 else constant(1)

    @cached_property
    def is_active_group(self) -> Expr:
        """Nonzero for the groups that aggregates cover, which excludes empty and unassigned groups."""
        present = (
            SIZE
            if self.structure.is_optional.any() or self.problem.run_inputs.initial_solution
            else constant(1)
        )
        return (
            present * self.build_group_column(np.ones(self.structure.group_count))
            if self.structure.has_unassigned_group
            else present
        )

    def total(self, group_value: Expr) -> Expr:
        """Sum `group_value` over the active groups of all rounds."""
        if group_value.equals(0):
            return group_value
        return self.get_or_create(
            ("total", group_value),
            lambda: variable(accumulators.SumAggregate(select(self.is_active_group, group_value, 0))),
        )

    def total_with_unassigned(self, group_value: Expr) -> Expr:
        return variable(accumulators.SumAggregate(group_value))

    def highest(self, group_value: Expr) -> Expr:
        """Return the maximum over the active groups, or 0 if there are none."""
        has_groups = (
            self.total(constant(1))
            if self.structure.has_unassigned_group and not self.structure.required_group_count
            else constant(1)
        )
        return select(has_groups, self._build_max_aggregate(group_value), 0)

    def _build_max_aggregate(self, group_value: Expr) -> Expr:
        return self.get_or_create(
            ("high", group_value),
            lambda: variable(
                accumulators.MaxAggregate(select(self.is_active_group, group_value, EXCLUDED_GROUP_VALUE))
            ),
        )

    def lowest(self, group_value: Expr) -> Expr:
        return -self.highest(self.get_or_create(("negated", group_value), lambda: -group_value))

    def spread(self, group_value: Expr) -> Expr:
        return self.highest(group_value) - self.lowest(group_value)

    @cached_property
    def active_group_count(self) -> Expr:
        """The number of active groups, summed over all rounds."""
        is_fixed = not (self.structure.is_optional.any() or self.problem.run_inputs.initial_solution)
        return (
            constant(self.structure.group_count * self.structure.round_count)
            if is_fixed
            else maximum(self.total(constant(1)), 1)
        )

    @cached_property
    def underfill(self) -> Expr:
        """The total distance of the optional groups from being either empty or at their minimum size."""
        structure = self.structure
        if structure.has_balanced_sizes or not (structure.is_optional & (structure.min_sizes > 1)).any():
            return constant(0)
        min_size = (
            constant(structure.min_sizes[0])
            if structure.is_uniform and not structure.is_split
            else self.build_group_column(structure.min_sizes)
        )
        return self.total(minimum(maximum(min_size - SIZE, 0), SIZE))

    def average(self, group_value: Expr) -> Expr:
        return self.total(group_value) / self.active_group_count

    def aggregate_where(self, function: str, group_value: Expr, included: Expr) -> Expr:
        """Apply the aggregate `function` to the groups where `included` holds; 0 if there are none."""
        group_count = self.total(included > 0)
        if function in ("total", "average"):
            total = self.total(select(included, group_value, 0))
            return total if function == "total" else total / maximum(group_count, 1)
        high, low = (
            self._build_max_aggregate(select(included, value, EXCLUDED_GROUP_VALUE))
            for value in (group_value, -group_value)
        )
        return select(group_count, {"highest": high, "lowest": -low, "spread": high + low}[function], 0)

    def get_pairs(self, source: str | ast.expr) -> PairSet | Ints:
        """Resolve a pair table or a column of people to pairs, or `same(COLUMN)` to item codes."""
        match source:
            case str(key) | ast.Name(id=key) | ast.Constant(value=str(key)):
                pass
            case _:
                key = ast.dump(source)

        def resolve_source() -> PairSet | Ints:
            pairs = resolve_pairs(source, get_source_problem(self.problem), self.departed_ids)
            return expand_pairs(self.structure, pairs, source)

        return self.get_or_create(("pairs", key), resolve_source)

    def sum_internal_weight(self, pairs: PairSet | Ints, location: object) -> Expr:
        """Sum the weights of the pairs within a group, given the result of `get_pairs`."""
        return (
            self.sum_pair_weights(pairs)
            if isinstance(pairs, PairSet)
            else self.count_same_label_pairs(pairs, location)
        )


def choose_relative_tolerance(magnitude: float) -> float:
    """Return the relative rounding error to allow against a bound of `magnitude`: well under one unit."""
    return float(np.clip(1e-3 / max(magnitude, 1), 1e-14, 1e-9))


def square_root(value: Expr) -> Expr:
    return apply_op(Op.SQRT, maximum(value, 0))
