"""A `CellModel` as a linear program, of which the solver only ever sees some of the cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.exact.model import MipModel
from genlore_core.groups.flow.cell_forms import CellForm, LaneForm
from genlore_core.groups.flow.polytope import Polytope, Pricing
from genlore_core.kernels.arrays import Array, Floats, Ints


class _RowBlock(NamedTuple):
    """Rows that sum the `loads` of the cells of some lanes. `rows` has each lane's row, or -1."""

    loads: Floats
    rows: Ints


class _Maximum(NamedTuple):
    """A variable for a maximum over the lanes, with its coefficient in each of `rows`."""

    cost: float
    lower: float
    upper: float
    is_integer: bool
    rows: Ints
    coefficients: Floats


@dataclass(frozen=True)
class DualSolution:
    """What some multipliers of the rows prove. Using a cell raises `bound` by its reduced cost, at least."""

    bound: float
    pricing: Pricing


class LinearProgram:
    """Minimises `objective` over `polytope`, subject to rows that are each at most 0.

    The rows are the sizes, the side rows, and then one for each round and item. A side row has a slack
    variable with a penalty, so that every restricted model is feasible.
    """

    def __init__(
        self,
        polytope: Polytope,
        objective: CellForm,
        lane_rows: Sequence[LaneForm],
        total_rows: Sequence[CellForm],
    ) -> None:
        self.polytope, self.objective = polytope, objective
        self._lane_count = polytope.min_sizes.size
        self._upper = polytope.max_sizes.ravel().astype(np.float64)
        size_rows = np.arange(self._lane_count).reshape(polytope.min_sizes.shape)
        self._blocks = [_RowBlock(np.broadcast_to(1.0, polytope.shape), size_rows)]
        self._maxima: list[_Maximum] = []
        self._slack_rows: list[int] = []
        self._slack_scales: list[float] = []
        for weight, lanes in objective.maxima:
            self._add_maximum(lanes, weight)
        for lanes in lane_rows:
            self._add_slacks(self._add_lane_rows(lanes), lanes.loads)
        for form in total_rows:
            self._add_total_row(form)

    def _add_lane_rows(self, lanes: LaneForm) -> Ints:
        rows = np.full(lanes.is_included.shape, -1)
        rows[lanes.is_included] = len(self._upper) + np.arange(lanes.is_included.sum())
        self._upper = np.append(self._upper, -lanes.constants[lanes.is_included])
        self._blocks.append(_RowBlock(lanes.loads, rows))
        return np.asarray(rows[lanes.is_included])

    def _add_total_row(self, form: CellForm) -> None:
        row = len(self._upper)
        self._upper = np.append(self._upper, -form.offset)
        self._blocks.append(_RowBlock(form.costs, np.full(self.polytope.min_sizes.shape, row)))
        self._add_slacks(np.array([row]), form.costs)
        for weight, lanes in form.maxima:
            self._add_maximum(lanes, 0.0, (row, weight))

    def _add_slacks(self, rows: Ints, loads: Floats) -> None:
        self._slack_rows += rows.tolist()
        self._slack_scales += [float(abs(loads).max()) or 1.0] * len(rows)

    def _add_maximum(self, lanes: LaneForm, cost: float, *entries: tuple[int, float]) -> None:
        """Add a variable that is at least each lane's value. `entries` are its other (row, coefficient)."""
        mean = CellForm(0.0, np.zeros(1), [(1.0, lanes)]).replace_maxima_by_means()
        lower = mean.offset + float(self.polytope.price_cells(mean.costs).item_costs.sum())
        lower -= mean.compute_tolerance(lower)
        upper = float((np.maximum(lanes.loads, 0).sum(axis=1) + lanes.constants)[lanes.is_included].max())
        is_integer = lanes.is_integral
        rows, coefficients = zip(*((row, -1.0) for row in self._add_lane_rows(lanes)), *entries, strict=True)
        lower = math.ceil(lower) if is_integer else lower
        self._maxima.append(_Maximum(cost, lower, upper, is_integer, np.array(rows), np.array(coefficients)))

    def build_model(self, cells: Ints, fixed_counts: Floats, penalty: float) -> MipModel:
        """Return the model whose variables are the flat `cells`, then the maxima, then the slacks.

        Args:
            cells: The cells that are free.
            fixed_counts: The copies in each other cell, and 0 in `cells`.
            penalty: The cost of exceeding a side row by its greatest load.
        """
        polytope, maxima, slack_count = self.polytope, self._maxima, len(self._slack_rows)
        rows, columns, coefficients = self._list_cell_entries(cells)
        for column, maximum in enumerate(maxima, len(cells)):
            rows, coefficients = np.append(rows, maximum.rows), np.append(coefficients, maximum.coefficients)
            columns = np.append(columns, np.full(len(maximum.rows), column))
        rows = np.append(rows, self._slack_rows).astype(np.int64)
        columns = np.append(columns, len(cells) + len(maxima) + np.arange(slack_count))
        coefficients = np.append(coefficients, np.negative(self._slack_scales))
        row_lower, row_upper = self._compute_row_bounds(fixed_counts)
        is_unassigned = polytope.has_unassigned_group & ((cells + 1) % polytope.shape[2] == 0)
        order = np.argsort(rows, kind="stable")

        def join_variables(cell_values: Array, field: str, slack_value: float) -> Array:
            maximum_values = [getattr(maximum, field) for maximum in maxima]
            return np.concatenate([cell_values, maximum_values, np.full(slack_count, slack_value)])

        return MipModel(
            costs=join_variables(self.objective.costs.ravel()[cells], "cost", penalty),
            offset=self.objective.offset + float((self.objective.costs * fixed_counts).sum()),
            lower=join_variables(np.zeros(len(cells)), "lower", 0.0),
            upper=join_variables(np.where(is_unassigned, polytope.copy_count, 1.0), "upper", math.inf),
            is_integer=join_variables(np.ones(len(cells)), "is_integer", 0.0) > 0,
            row_starts=np.searchsorted(rows[order], np.arange(len(row_lower) + 1)),
            column_indices=columns[order],
            coefficients=coefficients[order],
            row_lower=row_lower,
            row_upper=row_upper,
        )

    def _list_cell_entries(self, cells: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the rows, the positions in `cells` and the values of the cells' matrix entries."""
        rounds, items, groups = np.unravel_index(cells, self.polytope.shape)
        rows = [block.rows[rounds, groups] for block in self._blocks]
        values = [block.loads[rounds, items, groups] for block in self._blocks]
        all_rows = np.concatenate([*rows, len(self._upper) + cells // self.polytope.shape[2]])
        all_values = np.concatenate([*values, np.ones(len(cells))])
        entries = np.flatnonzero((all_rows >= 0) & (all_values != 0))
        return all_rows[entries], entries % max(len(cells), 1), all_values[entries]

    def _compute_row_bounds(self, fixed_counts: Floats) -> tuple[Floats, Floats]:
        polytope, fixed_cells = self.polytope, np.flatnonzero(fixed_counts)
        demands = np.full(polytope.shape[0] * polytope.shape[1], polytope.copy_count)
        side_lower = np.full(len(self._upper) - self._lane_count, -math.inf)
        lower, upper = (
            np.concatenate([polytope.min_sizes.ravel(), side_lower, demands]),
            np.append(self._upper, demands),
        )
        rows, columns, values = self._list_cell_entries(fixed_cells)
        fixed_loads = np.bincount(rows, values * fixed_counts.ravel()[fixed_cells[columns]], len(lower))
        return lower - fixed_loads, upper - fixed_loads

    def uses_slack(self, solution: Floats) -> bool:
        return bool((solution[len(solution) - len(self._slack_rows) :] > 1e-7).any())

    def compute_dual_solution(self, row_duals: Floats, has_objective: bool = True) -> DualSolution:
        """Return the Lagrangian bound over all cells, which is valid whatever the accuracy of `row_duals`.

        Without the objective, a bound above 0 proves that the rows are infeasible.
        """
        multipliers = -row_duals[: len(self._upper)]
        multipliers[self._lane_count :] = np.maximum(multipliers[self._lane_count :], 0)
        costs = self.objective.costs * has_objective
        for block in self._blocks:
            costs += block.loads * np.append(multipliers, 0)[block.rows][:, None]
        pricing = self.polytope.price_cells(costs)
        potentials, side_multipliers = np.split(multipliers, [self._lane_count])
        bound = self.objective.offset * has_objective + pricing.item_costs.sum()
        bound -= self.polytope.compute_size_charge(potentials.reshape(self.polytope.min_sizes.shape))
        bound -= side_multipliers @ self._upper[self._lane_count :]
        for maximum in self._maxima:
            slope = maximum.cost * has_objective + multipliers[maximum.rows] @ maximum.coefficients
            bound += slope * (maximum.lower if slope > 0 else maximum.upper)
        return DualSolution(float(bound), pricing)
