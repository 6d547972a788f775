"""The linear structure of a one-round grouping problem, with its must-link components contracted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genlore_core.formula.expr import Expr, Op, add_all, constant, select, variable
from genlore_core.formula.linear import to_linear_form
from genlore_core.groups.garbage_collection import pause_gc
from genlore_core.groups.linear.forms import FormAnalyzer, GroupForm
from genlore_core.groups.local_search.evaluator_factory import build_weighted_sum
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.accumulators import (
    SIZE,
    ColumnSum,
    PairSum,
    PreferenceSum,
    SameLabelPairCount,
    SumAggregate,
)
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.memory import reserve_memory
from genlore_core.objective.pairs import PairSet, count_equal_code_pairs


@dataclass(frozen=True)
class LinearModelParams:
    """The limits on a `LinearModel`.

    Attributes:
        max_cells: A problem with more items times groups has no model.
        max_size_cells: Nor has one with more groups times sizes.
        max_load_cells: A row whose loads would exceed this many cells in total stays in the remainder.
        max_label_pairs: So does a count of equal labels that expands to more pairs.
        min_size_slack: A group's size can leave its bounds by this many of the largest units.
        size_slack_fraction: Or by this fraction of the largest size, if that is more.
    """

    max_cells: int = 8_000_000
    max_size_cells: int = 8_000_000
    max_load_cells: int = 16_000_000
    max_label_pairs: int = 2_000_000
    min_size_slack: int = 2
    size_slack_fraction: float = 0.05


_PARAMS = LinearModelParams()
_BYTES_PER_CELL = 48
"""The peak memory of the model and its temporaries, without the gain tables."""
_TOLERANCE = 1e-9


class Row(NamedTuple):
    """The constraint that `lower <= the members' total load <= upper`, in each group that has members."""

    loads: Floats
    """By group and unit. It has one row if all groups have the same loads."""
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class LinearModel:
    """A problem over units. A unit is a must-link component, which is usually one item.

    Up to a constant, the fitness is the sum of `unit_values`, the `pair_weights` within groups,
    `size_values` and `remainder_fitness`. Groups include the one of unassigned items, if there is one.

    Attributes:
        item_units: Each item's unit. The units of a section are consecutive.
        unit_sizes: Each unit's number of items.
        unit_pins: Each unit's required group, or -1.
        unit_values: By group and unit.
        pair_weights: Unordered pairs of units in one section. They do not count among unassigned items.
        size_values: By group and size, up to the largest size plus `size_slack`. It holds opening costs.
        is_size_allowed: By group and size: whether the encoding and the constraints on size alone allow it.
        size_slack: How far a search may let a size leave its bounds.
        conflicts: Unordered pairs of units that must not share a group.
        rows: The linear constraints on each group.
        remainder_fitness: The part of the fitness that is not linear.
        remainder_violations: The violations of the constraints that are not linear.
    """

    structure: GroupStructure
    item_units: Ints
    unit_sizes: Ints
    unit_pins: Ints
    unit_values: Floats
    pair_weights: PairSet
    size_values: Floats
    is_size_allowed: Bools
    size_slack: int
    conflicts: PairSet
    rows: Sequence[Row]
    remainder_fitness: Expr
    remainder_violations: Sequence[Expr]

    @property
    def unit_count(self) -> int:
        return len(self.unit_sizes)

    @property
    def cell_count(self) -> int:
        """About the number of combinations of a unit and a group that it can join."""
        return round(self.unit_count * self.structure.mean_option_count)

    @cached_property
    def unit_sections(self) -> Ints:
        sections = np.empty(self.unit_count, np.int64)
        sections[self.item_units] = self.structure.item_sections
        return sections

    @cached_property
    def unit_starts(self) -> Ints:
        """The first unit of each section, and then `unit_count`."""
        return np.searchsorted(self.unit_sections, np.arange(len(self.structure.sections) + 1))

    @property
    def has_remainder(self) -> bool:
        return bool(self.remainder_violations) or not self.remainder_fitness.is_constant

    @property
    def has_linear_fitness(self) -> bool:
        """Whether the pair weights, or the units' values, distinguish any two solutions."""
        return bool(len(self.pair_weights) or np.ptp(self.unit_values, axis=0).max() > 0)

    @property
    def has_linear_terms(self) -> bool:
        has_terms = self.has_linear_fitness or len(self.conflicts) or self.rows
        return bool(has_terms) and self.structure.extended_group_count > 1

    def contract_assignment(self, item_groups: Ints) -> Ints:
        """Return each unit's group: its pin, or else the group of its last item."""
        unit_groups = np.empty(self.unit_count, np.int32)
        unit_groups[self.item_units] = item_groups
        return self.apply_pins(unit_groups)

    def apply_pins(self, unit_groups: Ints) -> Ints:
        return np.where(self.unit_pins >= 0, self.unit_pins, unit_groups).astype(np.int32)


@pause_gc()
def build_linear_model(evaluator: SolutionEvaluator, priority_weight: float) -> LinearModel | None:
    """Analyse the evaluator's problem. Return None for rounds, repairs and problems over the limits.

    Args:
        evaluator: Supplies the problem and its normalised terms.
        priority_weight: The fitness that one unit of the priority cost is worth.
    """
    problem, structure = evaluator.problem, evaluator.problem.structure
    has_variable_bounds = structure.has_balanced_sizes and structure.is_optional.any()
    if structure.round_count > 1 or problem.initial_assignment is not None or has_variable_bounds:
        return None
    if structure.extended_group_count * structure.item_count > _PARAMS.max_cells:
        return None
    components = [component for term in problem.constraints for component in term.components]
    must_links = [component.must_link_pairs for component in components if component.must_link_pairs]
    labels = PairSet.from_union(structure.item_count, must_links).label_components()
    item_units = np.unique(structure.item_sections * structure.item_count + labels, return_inverse=True)[1]
    if item_units.max() > labels.max():
        return None  # a must-link component spans sections
    largest_unit, largest_group = int(np.bincount(item_units).max()), int(structure.max_sizes.max())
    slack = max(_PARAMS.min_size_slack * largest_unit, int(_PARAMS.size_slack_fraction * largest_group))
    max_size = (structure.item_count if structure.has_unassigned_group else largest_group) + slack
    if largest_unit > largest_group or structure.extended_group_count * max_size > _PARAMS.max_size_cells:
        return None

    cell_count = structure.extended_group_count * (structure.item_count + max_size)
    reserve_memory(_BYTES_PER_CELL * cell_count, "tables of items and groups")
    builder = _ModelBuilder(structure, item_units, max_size)
    terms = evaluator.build_fitness_terms(with_guidance=True)
    priority_terms = [(problem.priority.cost, -priority_weight)] if problem.priority else []
    fitness = builder.decompose_total(build_weighted_sum([*terms, *priority_terms]))
    if not all(np.isfinite(array).all() for array in (fitness.unit_values, fitness.size_values)):
        return None
    remainder_violations = [
        component.cost + evaluator.build_guidance(component)
        for component in components
        if not builder.add_constraint(component)
    ]
    unit_pins = np.full(builder.unit_count, -1)
    np.maximum.at(unit_pins, item_units, problem.pins)
    return LinearModel(
        structure=structure,
        item_units=item_units,
        unit_sizes=builder.unit_sizes,
        unit_pins=unit_pins,
        unit_values=fitness.unit_values,
        pair_weights=fitness.pair_weights,
        size_values=fitness.size_values,
        is_size_allowed=builder.is_size_allowed,
        size_slack=slack,
        conflicts=PairSet.from_union(builder.unit_count, builder.conflict_sets).unweighted,
        rows=builder.rows,
        remainder_fitness=fitness.remainder,
        remainder_violations=[*remainder_violations, *evaluator.build_violations([])],
    )


def build_linear_row(model: LinearModel, excess: Expr) -> Row | None:
    """Return the row that states `excess <= 0` for each group, or None if that is not linear."""
    builder = _ModelBuilder(model.structure, model.item_units, model.size_values.shape[1] - 1)
    return builder.rows[0] if builder._add_inequality(excess) else None


class _TotalForm(NamedTuple):
    """An expression over all groups, in the terms of `LinearModel`."""

    offset: float
    unit_values: Floats
    pair_weights: PairSet
    size_values: Floats
    remainder: Expr


class _ModelBuilder:
    """Converts formulas over items to arrays over units, and collects the linear constraints."""

    def __init__(self, structure: GroupStructure, item_units: Ints, max_size: int) -> None:
        self.structure = structure
        self.item_units = item_units
        self.unit_sizes = np.bincount(item_units)
        self.unit_count = len(self.unit_sizes)
        self.group_count = structure.extended_group_count
        self.is_real_group = np.arange(self.group_count) < structure.group_count
        self.analyzer = FormAnalyzer(self.group_count, max_size, self._is_linear)
        self.rows: list[Row] = []
        self.conflict_sets: list[PairSet] = []
        sizes = np.arange(max_size + 1)
        self.is_size_allowed = np.ones((self.group_count, max_size + 1), np.bool_)
        self.is_size_allowed[self.is_real_group] = (
            (structure.min_sizes[:, None] <= sizes) & (sizes <= structure.max_sizes[:, None])
        ) | (structure.is_optional[:, None] & (sizes == 0))

    def _is_linear(self, key: Any, coefficient: Floats) -> bool:
        if isinstance(key, ColumnSum | PreferenceSum):
            return True
        is_small_count = (
            isinstance(key, SameLabelPairCount)
            and count_equal_code_pairs(self.structure.split_codes(key.labels.codes))
            <= _PARAMS.max_label_pairs
        )
        is_uniform = (coefficient == coefficient[0] * self.is_real_group).all()
        return bool(is_uniform and (is_small_count or isinstance(key, PairSum)))

    def decompose_total(self, expr: Expr) -> _TotalForm:
        offset, coefficients = to_linear_form(expr)
        sums = {node: factor for node, factor in coefficients.items() if isinstance(node.value, SumAggregate)}
        form = self.analyzer.decompose_formula(
            add_all(node.value.group_value * factor for node, factor in sums.items())
        )
        remainder = add_all(node * factor for node, factor in coefficients.items() if node not in sums)
        if not form.remainder.equals(0):
            remainder += variable(SumAggregate(select(SIZE, form.remainder, 0)))
        return _TotalForm(offset, *self._contract_form(form), form.size_values, remainder)

    def _contract_form(self, form: GroupForm) -> tuple[Floats, PairSet]:
        """Return the form's value for each group and unit, and its weight for each pair of units."""
        unit_values, pair_sets = np.zeros((self.group_count, self.unit_count)), []
        for key, coefficient in form.coefficients.items():
            if isinstance(key, ColumnSum):
                groups = np.flatnonzero(coefficient)
                unit_values[groups] += np.outer(coefficient[groups], np.bincount(self.item_units, key.values))
            elif isinstance(key, PreferenceSum):
                cells = key.group_indices, self.item_units[key.item_round_indices]
                np.add.at(unit_values, cells, coefficient[key.group_indices] * key.values)
            else:
                pairs = (
                    self.structure.select_possible_pairs(key.pairs)
                    if isinstance(key, PairSum)
                    else PairSet.from_equal_codes(self.structure.split_codes(key.labels.codes))
                )
                first, second = self.item_units[pairs.first], self.item_units[pairs.second]
                if (is_internal := first == second).any():
                    internal = np.bincount(first[is_internal], pairs.weight[is_internal], self.unit_count)
                    unit_values += np.outer(coefficient, internal)
                ends = np.minimum(first, second), np.maximum(first, second)
                pair_sets.append(PairSet(self.unit_count, *ends, coefficient[0] * pairs.weight))
        return unit_values, PairSet.from_union(self.unit_count, pair_sets)

    def add_constraint(self, component: CostComponent) -> bool:
        """Add the constraint's linear parts, and return whether they are all of it."""
        if component.group_condition is not None:
            return self._add_condition(component.group_condition)
        form = self.decompose_total(component.cost)
        if not form.remainder.equals(0) or (form.pair_weights.weight < 0).any():
            return False
        slopes = _get_size_slopes(form.size_values)
        if slopes is None or (abs(form.size_values[:, 1] - slopes) > _TOLERANCE).any():
            return False
        # The cost must be 0. If that is its minimum, each unit must be in a group where it adds the least.
        unit_costs = form.unit_values + np.outer(slopes, self.unit_sizes)
        min_costs = unit_costs.min(axis=0)
        if abs(form.offset + min_costs.sum()) > _TOLERANCE * self.unit_count:
            return False
        self.conflict_sets.append(form.pair_weights)
        is_forbidden = unit_costs > min_costs + _TOLERANCE
        return not is_forbidden.any() or self._add_row(is_forbidden * 1.0, np.zeros(self.group_count))

    def _add_condition(self, condition: Expr) -> bool:
        if (truth := self.analyzer.tabulate_by_size(condition)) is not None:
            self.is_size_allowed[self.is_real_group, 1:] &= abs(truth[self.is_real_group, 1:]) > 0
            return True
        if condition.op is Op.AND:
            return self._add_condition(condition.args[0]) & self._add_condition(condition.args[1])
        if condition.op not in (Op.LE, Op.LT):
            return False
        left, right = condition.args
        if left.op is Op.ABS:
            return self._add_condition(left.args[0] <= right) & self._add_condition(-left.args[0] <= right)
        excess = self._fix_margins(left - right)
        return self._add_inequality(excess) or self._add_inequality(multiply_by_size(excess))

    def _fix_margins(self, excess: Expr) -> Expr:
        """Make a comparison's rounding margin constant, where it is relative to a sum over the members."""
        offset, coefficients = to_linear_form(excess)

        def is_margin(node: Expr) -> bool:
            is_small = node.op is Op.ABS and abs(coefficients[node]) <= _TOLERANCE
            return is_small and self.analyzer.tabulate_by_size(node) is None

        terms = (factor if is_margin(node) else node * factor for node, factor in coefficients.items())
        return add_all(terms) + offset

    def _add_inequality(self, excess: Expr) -> bool:
        """Add the row `excess <= 0`, and return whether it is linear."""
        form = self.analyzer.decompose_formula(excess)
        form.size_values[~self.is_real_group] = 0
        slopes = _get_size_slopes(form.size_values)
        if not form.remainder.equals(0) or slopes is None:
            return False
        loads, pair_weights = self._contract_form(form)
        if len(pair_weights) or not np.isfinite(loads[self.is_real_group]).all():
            return False
        loads += np.outer(slopes, self.unit_sizes)
        loads[~self.is_real_group] = loads[0]
        return self._add_row(loads, np.where(self.is_real_group, slopes - form.size_values[:, 1], np.inf))

    def _add_row(self, loads: Floats, upper: Floats) -> bool:
        loads = loads[:1].copy() if (loads == loads[0]).all() else loads
        lower = np.full(self.group_count, -np.inf)
        if loads.sum() < 0:
            loads, lower, upper = -loads, -upper, -lower
        for index, row in enumerate(self.rows):
            if np.array_equal(row.loads, loads):
                self.rows[index] = Row(loads, np.maximum(row.lower, lower), np.minimum(row.upper, upper))
                return True
        if loads.size + sum(row.loads.size for row in self.rows) > _PARAMS.max_load_cells:
            return False
        self.rows.append(Row(loads, lower, upper))
        return True


def _get_size_slopes(size_values: Floats) -> Floats | None:
    """Return each group's value per member, or None unless the values are affine in the positive sizes."""
    steps = np.diff(size_values[:, 1:])
    is_affine = abs(steps - steps[:, :1]) <= _TOLERANCE * (1 + abs(steps[:, :1]))
    return steps[:, 0] if is_affine.all() else None


def multiply_by_size(expr: Expr) -> Expr:
    """Return `expr * SIZE` with the divisions by the size cancelled, which makes a bound on a mean linear."""
    offset, coefficients = to_linear_form(expr)
    return constant(offset) * SIZE + add_all(
        (node.args[0] if node.op is Op.DIV and node.args[1] is SIZE else node * SIZE) * factor
        for node, factor in coefficients.items()
    )
