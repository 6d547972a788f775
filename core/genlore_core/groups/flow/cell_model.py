"""The relaxation of a grouping problem that keeps only what is linear in the cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from genlore_core.formula.expr import Expr, Op
from genlore_core.groups.flow.cell_forms import CellAnalyzer, CellForm, LaneForm, compute_max_size
from genlore_core.groups.flow.polytope import Polytope
from genlore_core.groups.linear.model import multiply_by_size
from genlore_core.groups.local_search.problem_data import list_nested_inputs
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.accumulators import PreferenceSum
from genlore_core.groups.problem import GroupingProblem, GroupingTerm
from genlore_core.groups.terms.component import CostComponent
from genlore_core.memory import reserve_memory


@dataclass(frozen=True)
class CellModelParams:
    """The limits on a `CellModel`.

    Attributes:
        max_cells: A problem with more cells has no model. Nor has one with more groups times sizes.
        max_groups: Nor has one with more groups, since the flow has an edge between every two.
        max_stored_cells: Constraints are left out once their arrays have this many cells in total.
    """

    max_cells: int = 12_000_000
    max_groups: int = 4000
    max_stored_cells: int = 60_000_000


_PARAMS = CellModelParams()
_BYTES_PER_CELL = 64


class CellConstraint(NamedTuple):
    """A constraint that holds where `form`, which is linear and never negative, is 0."""

    term: GroupingTerm
    form: CellForm


@dataclass(frozen=True)
class CellModel:
    """Every feasible solution of the problem is a solution of this model.

    Attributes:
        objectives: The costs to minimise, most important first. One that `is_complete` is a lower bound.
        lane_rows: Forms that are at most 0 in each included lane.
        total_rows: Forms that are at most 0.
        is_exact: Whether nothing was left out.
    """

    polytope: Polytope
    cell_constraints: Sequence[CellConstraint]
    objectives: Sequence[CellForm]
    lane_rows: Sequence[LaneForm]
    total_rows: Sequence[CellForm]
    is_exact: bool

    @property
    def is_flow(self) -> bool:
        return not (self.lane_rows or self.total_rows or any(form.maxima for form in self.objectives))


def has_cell_model(problem: GroupingProblem) -> bool:
    """Return whether a term tells an item's groups apart, or items have copies, within the limits."""
    structure = problem.structure
    costs = [
        part.cost
        for term in (*problem.fitness, *problem.constraints)
        if term.term
        for part in term.components
    ]
    has_preferences = any(isinstance(key, PreferenceSum) for key in list_nested_inputs(*costs))
    row_count = max(structure.round_count * structure.source_item_count, compute_max_size(structure))
    return (
        (has_preferences or structure.copy_count > 1)
        and structure.group_count <= _PARAMS.max_groups
        and row_count * structure.extended_group_count <= _PARAMS.max_cells
    )


def build_cell_model(evaluator: SolutionEvaluator, raise_if_stopped: Callable[[], None]) -> CellModel:
    """Analyse a problem for which `has_cell_model` holds."""
    structure = evaluator.problem.structure
    cell_count = structure.round_count * structure.source_item_count * structure.extended_group_count
    reserve_memory(_BYTES_PER_CELL * cell_count, "the flow's tables of items and groups")
    problem, builder = evaluator.problem, _ModelBuilder(evaluator, raise_if_stopped)
    for term in problem.constraints:
        for component in term.components:
            raise_if_stopped()
            builder.is_exact &= builder.add_constraint(term, component)
    objectives = builder.build_objectives()
    structure = problem.structure
    has_exact_sizes = not (
        structure.is_optional & ((structure.min_sizes > 1) | structure.has_balanced_sizes)
    ).any()
    is_exact = builder.is_exact and has_exact_sizes and not any(part.undefined for part in problem.components)
    return CellModel(
        _add_pins(builder.polytope, problem),
        builder.cell_constraints,
        objectives,
        builder.lane_rows,
        builder.total_rows,
        is_exact,
    )


def _build_polytope(analyzer: CellAnalyzer) -> Polytope:
    structure, (round_count, item_count, group_count) = analyzer.structure, analyzer.shape
    min_sizes = np.append(structure.min_sizes * ~structure.is_optional, 0)[:group_count]
    max_sizes = np.append(structure.max_sizes, structure.item_count)[:group_count]
    can_join = structure.can_join(np.arange(item_count)[:, None], np.arange(group_count))
    return Polytope(
        structure.copy_count,
        structure.has_unassigned_group,
        np.zeros(analyzer.shape, np.bool_),
        np.broadcast_to(~can_join, analyzer.shape),
        np.tile(min_sizes, (round_count, 1)),
        np.tile(max_sizes, (round_count, 1)),
    )


def _add_pins(polytope: Polytope, problem: GroupingProblem) -> Polytope:
    copies, is_required = np.flatnonzero(problem.pins >= 0), polytope.is_required.copy()
    is_required[:, copies % problem.structure.source_item_count, problem.pins[copies]] = True
    return replace(polytope, is_required=is_required)


class _ModelBuilder:
    """Collects the linear constraints, and builds the objectives."""

    def __init__(self, evaluator: SolutionEvaluator, raise_if_stopped: Callable[[], None]) -> None:
        self.evaluator, self.raise_if_stopped = evaluator, raise_if_stopped
        self.analyzer = CellAnalyzer(evaluator.problem.structure)
        self.polytope = _build_polytope(self.analyzer)
        self.cell_constraints: list[CellConstraint] = []
        self.lane_rows: list[LaneForm] = []
        self.total_rows: list[CellForm] = []
        self.is_exact = True

    @property
    def _is_full(self) -> bool:
        array_count = len(self.cell_constraints) + len(self.lane_rows) + len(self.total_rows)
        return array_count * self.polytope.is_required.size >= _PARAMS.max_stored_cells

    def add_constraint(self, term: GroupingTerm, component: CostComponent) -> bool:
        """Add the constraint's linear parts, and return whether they are all of it."""
        if term is self.evaluator.problem.distinct_copies or component.cost.equals(0):
            return True
        if component.group_condition is not None:
            return _add_condition(component.group_condition, self._add_lane_row)
        if component.global_condition is not None:
            return _add_condition(
                component.global_condition, lambda excess: self._add_total_row(term, excess)
            )
        cost = component.cost
        return self._add_total_row(
            term, cost.args[0] if cost.op is Op.MAX and cost.args[1].equals(0) else cost
        )

    def _add_total_row(self, term: GroupingTerm, excess: Expr) -> bool:
        if self._is_full or not (form := self.analyzer.decompose_total(excess)).is_complete:
            return False
        if not form.maxima and form.offset + self.polytope.price_cells(form.costs).item_costs.sum() >= 0:
            self.cell_constraints.append(CellConstraint(term, form))
        else:
            self.total_rows.append(form)
        return True

    def _add_lane_row(self, excess: Expr) -> bool:
        """An empty group is exempt, so a group that can be empty has a row only if 0 members satisfy it."""
        if self._is_full:
            return False
        analyzer = self.analyzer
        lanes = analyzer.decompose_group_value(excess) or analyzer.decompose_group_value(
            multiply_by_size(excess)
        )
        if lanes is None:
            return False
        constants = lanes.constants
        if not (lanes.loads % 1).any():
            constants = np.ceil(constants - 1e-15 * abs(constants))
        is_included = analyzer.is_real & ~(analyzer.can_be_empty & (constants > 0))
        self.lane_rows.append(LaneForm(lanes.loads, constants, is_included))
        return bool((is_included == analyzer.is_real).all())

    def build_objectives(self) -> list[CellForm]:
        """Return the priority cost, and the negated fitness."""
        problem, evaluator = self.evaluator.problem, self.evaluator
        zero = CellForm(0.0, np.zeros(self.analyzer.shape))
        priority = self._decompose_cost(problem.priority, 1.0) if problem.priority else zero
        parts = (
            self._decompose_cost(component, evaluator.compute_cost_weight(term, component))
            for term in problem.fitness
            for component in term.components
        )
        offset = -sum(map(evaluator.get_max_contribution, problem.fitness))
        return [priority, reduce(CellForm.add_form, parts, replace(zero, offset=offset))]

    def _decompose_cost(self, component: CostComponent, weight: float) -> CellForm:
        """Return `weight` times the cost above the ideal. One that is not linear is 0, if it has an ideal."""
        self.raise_if_stopped()
        form = self.analyzer.decompose_total((component.cost - (component.ideal_cost or 0.0)) * weight)
        self.is_exact &= form.is_complete
        if form.is_complete or component.ideal_cost is None or weight < 0:
            return form
        return CellForm(0.0, np.zeros(self.analyzer.shape))


def _add_condition(condition: Expr, add_row: Callable[[Expr], bool]) -> bool:
    """Call `add_row` with each `excess <= 0` that `condition` implies. Return whether they are all of it."""
    if condition.op is Op.AND:
        return _add_condition(condition.args[0], add_row) & _add_condition(condition.args[1], add_row)
    if condition.op not in (Op.LE, Op.LT):
        return False
    left, right = condition.args
    if left.op is Op.ABS:
        return add_row(left.args[0] - right) & add_row(-left.args[0] - right)
    return add_row(left - right)
