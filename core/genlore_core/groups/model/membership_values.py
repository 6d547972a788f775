"""A number for each round, item and group, and its sum over a group's members."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from genlore_core.formula.expr import Expr, constant, variable
from genlore_core.groups.model.accumulators import SIZE, PreferenceSum
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Array, Floats, Ints

_CANDIDATE_SPARSITY = 4
"""Listed groups guide the moves only if there are this many cells for each entry."""


@dataclass(frozen=True, eq=False)
class MembershipValues:
    """A sparse array of the shape that `get_cell_shape` returns. NaN means no value.

    Attributes:
        cells: Flat indices, in ascending order.
        values: The value of each of `cells`.
        default: The value of every other cell.
    """

    shape: tuple[int, int, int]
    cells: Ints
    values: Floats
    default: float = 0.0

    def map_values(self, function: Callable[[Floats], Array]) -> Self:
        """Apply an elementwise `function`."""
        with np.errstate(invalid="ignore"):
            values = np.asarray(function(np.append(self.values, self.default)), np.float64)
        return type(self)(self.shape, self.cells, values[:-1], float(values[-1]))

    def get_assigned_values(self, group_indices: Ints) -> Floats:
        """Return each round's and item's value in its group, or NaN where it has no group."""
        group_count = self.shape[2]
        cells = np.arange(group_indices.size).reshape(group_indices.shape) * group_count + group_indices
        values = look_up_cells(self.cells, self.values, cells, self.default)
        return np.where((group_indices >= 0) & (group_indices < group_count), values, np.nan)

    def sum_over_groups(self) -> Floats:
        """Return the sum for each round and item."""
        round_count, item_count, group_count = self.shape
        sums = np.bincount(self.cells // group_count, self.values - self.default, round_count * item_count)
        return np.asarray(sums + self.default * group_count).reshape(round_count, item_count)

    def to_array(self) -> Floats:
        array = np.full(self.shape, self.default)
        array.ravel()[self.cells] = self.values
        return array

    def sum_over_members(self, builder: ExpressionBuilder, candidates: list[object] | None = None) -> Expr:
        """Sum the values of a group's members, skipping NaN.

        Args:
            builder: Shares the accumulator between terms.
            candidates: Receives the accumulator, if its entries are few and above the default.
        """
        finite = self.map_values(np.nan_to_num)
        is_listed = finite.values != finite.default
        cells, offsets = self.cells[is_listed], finite.values[is_listed] - finite.default
        total = SIZE * finite.default if finite.default else constant(0)
        if not len(cells):
            return total
        listed_sum = builder.get_or_create(
            (PreferenceSum, cells.tobytes(), offsets.tobytes()),
            lambda: variable(PreferenceSum(cells // self.shape[2], cells % self.shape[2], offsets)),
        )
        is_sparse = _CANDIDATE_SPARSITY * len(cells) <= np.prod(self.shape)
        if candidates is not None and is_sparse and (offsets > 0).all():
            candidates.append(listed_sum.value)
        return total + listed_sum


def look_up_cells(listed_cells: Ints, values: Array, cells: Ints, default: float) -> Array:
    """Return the value of each of `cells`, given the `values` of the ascending `listed_cells`."""
    positions = np.searchsorted(listed_cells, cells)
    is_listed = np.append(listed_cells, -1)[positions] == cells
    return np.where(is_listed, np.append(values, default)[positions], default)


def get_cell_shape(structure: GroupStructure) -> tuple[int, int, int]:
    return structure.round_count, structure.item_count, structure.group_count
