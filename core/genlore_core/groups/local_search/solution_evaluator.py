"""Evaluating whole solutions, and normalising each term against a random baseline."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genlore_core.formula.expr import Expr, add_all, constant
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.local_search.evaluator import evaluate_solution
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory
from genlore_core.groups.local_search.problem_data import build_kernel_model
from genlore_core.groups.problem import GroupingProblem, GroupingTerm
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Floats, Ints

_MIN_BASELINE_SAMPLES, _MAX_BASELINE_SAMPLES = 2, 64
_BASELINE_GROUP_BUDGET = 2000
_BASELINE_ITEM_BUDGET = 500_000
"""The budgets bound the groups and the items, over all rounds and samples, of the random baseline."""
_GUIDANCE_WEIGHT = 0.5
"""The guidance term of a random solution, as a fraction of its cost."""

_ZERO = constant(0)


class ComponentValues(NamedTuple):
    """The values of one cost component's expressions for one solution."""

    cost: float
    display_value: float
    violation: float
    undefined: float
    penalty: float


class SolutionEvaluator:
    """Evaluates a problem's cost components, and builds the fitness and violation expressions."""

    def __init__(self, grouping_problem: GroupingProblem) -> None:
        self.problem = grouping_problem
        self.components = grouping_problem.components
        structure = grouping_problem.structure
        results = [expr for component in self.components for expr in _list_component_exprs(component)]
        group_violations = [component.group_violation or _ZERO for component in self.components]
        capacities = np.append(
            structure.max_sizes, [structure.item_count] * structure.has_unassigned_group
        ).astype(np.int64)
        if grouping_problem.initial_assignment is not None:  # a user's grouping may exceed the maximum sizes
            for assignment in grouping_problem.initial_assignment:
                capacities = np.maximum(
                    capacities,
                    np.bincount(assignment[assignment >= 0], minlength=structure.extended_group_count),
                )
        candidates = [candidate for component in self.components for candidate in component.candidate_pairs]
        self.model = build_kernel_model(
            structure,
            [*results, *group_violations, grouping_problem.builder.underfill],
            grouping_problem.pins,
            candidates,
            capacities,
        )
        self.factory = EvaluatorFactory(self.model, results, group_violations)
        self._state, self._evaluator = self.model.create_state(), self.factory.create_evaluator()

    def evaluate_components(self, assignment: Ints) -> dict[CostComponent, ComponentValues]:
        """Evaluate every component from scratch. Not thread-safe."""
        return self._split_by_component(self._evaluate_values(assignment))

    def _evaluate_values(self, assignment: Ints) -> Floats:
        self.model.load_state(self._state, assignment)
        evaluate_solution(self._state, self._evaluator)
        return self._evaluator.results.copy()

    def get_group_violations(self, component: CostComponent) -> Floats:
        """Return `component.group_violation` by round and group, for the last evaluated solution."""
        column = len(self.factory.aggregates) + self.components.index(component)
        return self._evaluator.group_values[:-1, column].reshape(self.problem.structure.round_count, -1)

    def _split_by_component(self, values: Floats) -> dict[CostComponent, ComponentValues]:
        return dict(
            zip(
                self.components,
                map(ComponentValues._make, values.reshape(-1, len(ComponentValues._fields)).tolist()),
                strict=True,
            )
        )

    @cached_property
    def random_baseline(self) -> dict[CostComponent, ComponentValues]:
        """The mean values over a fixed set of random solutions, identical for all runs on the same data."""
        structure, rng = self.problem.structure, np.random.default_rng(0)
        sample_count = _BASELINE_GROUP_BUDGET // (structure.group_count * structure.round_count)
        sample_count = int(np.clip(sample_count, _MIN_BASELINE_SAMPLES, _MAX_BASELINE_SAMPLES))
        sample_count = min(
            sample_count, 1 + _BASELINE_ITEM_BUDGET // (structure.item_count * structure.round_count)
        )
        pins = self.problem.pins if self.problem.baseline_pins is None else self.problem.baseline_pins
        values = [
            self._evaluate_values(create_random_assignment(structure, pins, rng)) for _ in range(sample_count)
        ]
        return self._split_by_component(np.nan_to_num(np.mean(values, axis=0)))

    def measure_positive_mean(self, group_value: Expr) -> float:
        """Return the mean of the positive values of `group_value` in a random solution, or else 1."""
        rng = np.random.default_rng(0)
        self.model.load_state(
            self._state, create_random_assignment(self.problem.structure, self.problem.pins, rng)
        )
        evaluator = EvaluatorFactory(self.model, [_ZERO], [group_value]).create_evaluator()
        evaluate_solution(self._state, evaluator)
        values = evaluator.group_values[:-1, -1][self._state.sizes > 0]
        return float(values[values > 0].mean()) if (values > 0).any() else 1.0

    def compute_cost_range(self, component: CostComponent) -> float:
        """Return the random baseline's cost minus the ideal cost, or 1 if the baseline is already ideal."""
        assert component.ideal_cost is not None
        baseline = self.random_baseline[component]
        cost_range = baseline.cost - baseline.penalty - component.ideal_cost
        tolerance = 1e-9 * (abs(component.ideal_cost) + baseline.penalty) + 1e-12
        return cost_range if cost_range > tolerance else 1.0

    def compute_cost_weight(self, compiled_term: GroupingTerm, component: CostComponent) -> float:
        """Return the fitness lost per unit of the component's cost."""
        return compiled_term.weight / (
            1
            if component.ideal_cost is None
            else len(compiled_term.components) * self.compute_cost_range(component)
        )

    def compute_contribution(
        self, compiled_term: GroupingTerm, component_values: dict[CostComponent, ComponentValues]
    ) -> float:
        return self.get_max_contribution(compiled_term) - sum(
            self.compute_cost_weight(compiled_term, component)
            * (component_values[component].cost - (component.ideal_cost or 0))
            for component in compiled_term.components
        )

    def get_max_contribution(self, compiled_term: GroupingTerm) -> float:
        return 0 if compiled_term.components[0].ideal_cost is None else compiled_term.weight

    def build_guidance(self, component: CostComponent) -> Expr:
        """Build the component's degree of violation, scaled to `_GUIDANCE_WEIGHT` of a typical cost."""
        if not component.violation:
            return _ZERO
        baseline = self.random_baseline[component]
        if baseline.violation > 0:
            return component.violation * (
                _GUIDANCE_WEIGHT * (baseline.cost - baseline.penalty) / baseline.violation
            )
        return component.violation * _GUIDANCE_WEIGHT

    def build_fitness_terms(
        self, with_guidance: bool = False, fitness: Sequence[GroupingTerm] | None = None
    ) -> list[tuple[Expr, float]]:
        """Build (expression, factor) pairs. The first is a constant: the terms' maximum contribution.

        `fitness` replaces the problem's terms by some of their components.
        """
        fitness = self.problem.fitness if fitness is None else fitness
        terms = [(constant(sum(map(self.get_max_contribution, fitness))), 1.0)]
        for compiled_term in fitness:
            for component in compiled_term.components:
                cost = (
                    component.cost
                    - (component.ideal_cost or 0)
                    + (self.build_guidance(component) if with_guidance else 0)
                )
                terms.append((cost, -self.compute_cost_weight(compiled_term, component)))
        return terms

    def build_violations(self, constraints: Sequence[GroupingTerm]) -> list[Expr]:
        """Build one expression per constraint, and one that counts undefined formulas if any can be."""
        violations = [
            add_all(component.cost + self.build_guidance(component) for component in compiled_term.components)
            for compiled_term in constraints
        ]
        undefined = add_all(count for component in self.components for count in component.undefined)
        return [violation for violation in (*violations, undefined) if not violation.equals(0)]


def _list_component_exprs(component: CostComponent) -> tuple[Expr, ...]:
    return (
        component.cost,
        component.display_value or component.cost,
        component.violation or _ZERO,
        add_all(component.undefined),
        component.penalty or _ZERO,
    )
