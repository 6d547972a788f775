"""Decomposing expressions into linear functions of the cells, and maxima of such functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from genlore_core.exact.affine import find_step
from genlore_core.formula.expr import Expr, Op, constant, substitute_inputs
from genlore_core.formula.linear import to_linear_form
from genlore_core.groups.linear.forms import FormAnalyzer
from genlore_core.groups.model.accumulators import (
    ColumnSum,
    MaxAggregate,
    PreferenceSum,
    RoundNumber,
    SumAggregate,
)
from genlore_core.groups.model.expression_builder import EXCLUDED_GROUP_VALUE
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Bools, Floats

_ROUNDING_TOLERANCE = 1e-13
"""The relative rounding error that a function of a group's size may have, and still count as affine."""
_RELATIVE_TOLERANCE = 1e-10
"""A bound and a cost that differ by this fraction of their magnitude are equal."""
_MAX_MAGNITUDE = 1e18


class LaneForm(NamedTuple):
    """The value of each lane that has members: its constant, plus the loads of the cells that it uses.

    Attributes:
        is_included: The lanes that count.
    """

    loads: Floats
    constants: Floats
    is_included: Bools

    @property
    def is_integral(self) -> bool:
        return not ((self.loads % 1).any() or (self.constants % 1).any())


@dataclass(frozen=True)
class CellForm:
    """`offset`, plus the `costs` of the cells used, plus positive multiples of maxima over the lanes.

    Attributes:
        is_complete: Whether it equals the expression. If not, it only guides the search.
    """

    offset: float
    costs: Floats
    maxima: Sequence[tuple[float, LaneForm]] = ()
    is_complete: bool = True

    def add_form(self, other: "CellForm") -> "CellForm":
        return CellForm(
            self.offset + other.offset,
            self.costs + other.costs,
            [*self.maxima, *other.maxima],
            self.is_complete and other.is_complete,
        )

    def evaluate_counts(self, counts: Floats) -> float:
        """Evaluate a solution, given as the number of copies in each cell."""
        maxima = (
            weight * ((lanes.loads * counts).sum(axis=1) + lanes.constants)[lanes.is_included].max()
            for weight, lanes in self.maxima
        )
        return float(self.offset + (self.costs * counts).sum() + sum(maxima))

    def replace_maxima_by_means(self) -> "CellForm":
        """Return a linear form that is nowhere greater."""
        offset, costs = self.offset, self.costs
        for weight, lanes in self.maxima:
            factors = weight * lanes.is_included / lanes.is_included.sum()
            offset, costs = offset + (lanes.constants * factors).sum(), costs + lanes.loads * factors[:, None]
        return CellForm(offset, costs)

    @cached_property
    def step(self) -> float:
        """A number of which the value minus `offset` is always a multiple, or 0."""
        if not all(lanes.is_integral for _, lanes in self.maxima):
            return 0.0
        return find_step(np.append(self.costs, [weight for weight, _ in self.maxima]))

    def compute_tolerance(self, value: float) -> float:
        """Return the rounding error that `value`, or a bound near it, can have."""
        return _RELATIVE_TOLERANCE * (abs(value) + abs(self.offset))

    def round_bound(self, bound: float) -> float:
        """Raise a lower bound to the next value that the form can take."""
        if not (self.step and np.isfinite(bound)):
            return bound
        step_count = np.ceil((bound - self.compute_tolerance(bound) - self.offset) / self.step - 1e-6)
        rounded = self.offset + self.step * float(step_count)
        return rounded if self.step > 4 * self.compute_tolerance(bound) else bound


class CellAnalyzer:
    """Decomposes the expressions of one problem. They must treat the copies of an item alike."""

    def __init__(self, structure: GroupStructure) -> None:
        self.structure = structure
        self.shape = structure.round_count, structure.source_item_count, structure.extended_group_count
        self.is_real = np.arange(structure.extended_group_count) < structure.group_count
        self.can_be_empty = np.append(structure.is_optional, True)[: structure.extended_group_count]
        self._analyzer = FormAnalyzer(
            structure.extended_group_count,
            compute_max_size(structure),
            lambda key, _: isinstance(key, ColumnSum | PreferenceSum),
        )

    def decompose_total(self, expr: Expr) -> CellForm:
        """Return the summands of an expression about all groups that a `CellForm` can hold."""
        offset, coefficients = to_linear_form(expr)
        costs, maxima, is_complete = np.zeros(self.shape), [], True
        for node, factor in coefficients.items():
            key = node.value if node.op is Op.INPUT else None
            if isinstance(key, SumAggregate) and (lanes := self._decompose_sum(key)):
                offset += factor * lanes.constants.sum()
                costs += factor * lanes.loads
            elif isinstance(key, MaxAggregate) and factor > 0 and (lanes := self._decompose_maximum(key)):
                maxima.append((factor, lanes))
                is_complete &= self._ignores_empty_lanes(lanes)
            else:
                is_complete = False
        return CellForm(float(offset), costs, maxima, is_complete)

    def _decompose_sum(self, key: SumAggregate) -> LaneForm | None:
        lanes = self.decompose_group_value(key.group_value)
        is_linear = lanes and lanes.is_included.all() and not lanes.constants[:, self.can_be_empty].any()
        return lanes if is_linear else None

    def _decompose_maximum(self, key: MaxAggregate) -> LaneForm | None:
        lanes = self.decompose_group_value(key.group_value)
        return lanes if lanes and lanes.is_included.any() else None

    def _ignores_empty_lanes(self, lanes: LaneForm) -> bool:
        """Return whether the maximum of `lanes` is that over the groups with members, as in a formula."""
        if not (lanes.is_included & self.can_be_empty).any():
            return True
        return bool(lanes.is_included.all() and not lanes.constants.any() and lanes.loads.min() >= 0)

    def decompose_group_value(self, group_value: Expr) -> LaneForm | None:
        """Return an expression about one group as a linear form, or None if it is not one."""
        round_count, _, group_count = self.shape
        form = LaneForm(
            np.zeros(self.shape),
            np.zeros((round_count, group_count)),
            np.ones((round_count, group_count), bool),
        )
        for round_index in range(round_count):
            group_form = self._analyzer.decompose_formula(_bind_round(group_value, round_index))
            is_excluded = group_form.size_values[:, 1:].max(axis=1) <= EXCLUDED_GROUP_VALUE / 2
            line = _fit_lines(np.where(is_excluded[:, None], 0, group_form.size_values[:, 1:]))
            if line is None or not group_form.remainder.equals(0):
                return None
            form.constants[round_index], form.loads[round_index] = line
            form.is_included[round_index] = ~is_excluded
            for key, coefficients in group_form.coefficients.items():
                self._add_loads(form.loads[round_index], round_index, key, coefficients)
        return form if (abs(form.loads) < _MAX_MAGNITUDE).all() else None

    def _add_loads(self, loads: Floats, round_index: int, key: Any, coefficients: Floats) -> None:
        """Add an accumulator's values for the first copy of each item."""
        item_count, group_count = loads.shape
        if isinstance(key, ColumnSum):
            loads += np.outer(key.values[:item_count], coefficients)
            return
        items = key.item_round_indices - round_index * self.structure.item_count
        entries = np.flatnonzero((items >= 0) & (items < item_count))
        cells = items[entries] * group_count + key.group_indices[entries]
        loads += np.bincount(cells, key.values[entries], loads.size).reshape(loads.shape) * coefficients


def compute_max_size(structure: GroupStructure) -> int:
    """Return the largest size that the analysis tabulates. A slope needs two."""
    return max(structure.item_count if structure.has_unassigned_group else int(structure.max_sizes.max()), 2)


def _bind_round(group_value: Expr, round_index: int) -> Expr:
    number = constant(round_index + 1)
    return substitute_inputs([group_value], lambda key: number if isinstance(key, RoundNumber) else None)[0]


def _fit_lines(values: Floats) -> tuple[Floats, Floats] | None:
    """Return each row's intercept and slope, given its values from size 1. None if a row is not affine."""
    if not (abs(values) < _MAX_MAGNITUDE).all():
        return None
    sizes, tolerances = np.arange(1, values.shape[1] + 1), _ROUNDING_TOLERANCE * abs(values).max(axis=1)
    slopes = (values[:, -1] - values[:, 0]) / (len(sizes) - 1)
    slopes = np.where(abs(slopes - np.rint(slopes)) * len(sizes) <= tolerances, np.rint(slopes), slopes)
    intercepts = values[:, 0] - slopes
    intercepts[abs(intercepts) <= _ROUNDING_TOLERANCE * abs(slopes)] = 0
    errors = abs(values - intercepts[:, None] - np.outer(slopes, sizes))
    return (intercepts, slopes) if (errors <= 2 * tolerances[:, None]).all() else None
