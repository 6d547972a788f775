"""The objective of a grouping search, compiled in the three forms that the search evaluates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genlore_core.formula.expr import Expr, add_all, constant, select, substitute_inputs, variable
from genlore_core.groups.annealing.max_surrogate import MaxSurrogate
from genlore_core.groups.annealing.step_surrogate import StepSmoother
from genlore_core.groups.garbage_collection import pause_gc
from genlore_core.groups.local_search.component_swap import Components
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory, build_weighted_sum
from genlore_core.groups.local_search.problem_data import list_nested_inputs
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.accumulators import (
    MaxAggregate,
    Parameter,
    SatisfiedRequestCount,
    SumAggregate,
)
from genlore_core.groups.problem import GroupingProblem, GroupingTerm
from genlore_core.groups.terms.component import CostComponent
from genlore_core.objective.pairs import PairSet

_OPTIMALITY_TOLERANCE = 1e-12
"""A fitness within this fraction of its upper bound is optimal."""
_MAX_SCALARIZED_PRIORITY_COST = 0.25
"""Less than the violation of any violated constraint. See `_scalarize_violation`."""


class Objective:
    """Solutions rank by violation, then priority cost, then fitness.

    Args:
        evaluator: Supplies the problem and the normalised expressions of its terms.
        constraint_subset: If set, the objective is only to satisfy these constraints.

    Attributes:
        monitor: Ranks whole solutions. Its results are the fitness, the violation, the priority cost, and
            then each of `constraint_violations`.
        exact: Drives descent. Its results are the fitness and the scalarised violation.
        surrogate: Drives annealing. Its results are the penalised fitness, with a `MaxSurrogate` for each
            maximum, and a residual that is 0 only if the scalarised violation and every excess are 0.
        constraint_violations: What annealing may violate at a penalty.
        penalty_weights: The run-time coefficient in `surrogate` of each of `constraint_violations`.
        fitness_weight: The run-time coefficient in `surrogate` of the fitness.
        priority_weight: The run-time coefficient in `surrogate` of the priority cost.
        underfill_weight: Likewise of the items that optional groups lack. None if none can lack any.
        smoother: Holds the run-time parameter of the step surrogates in `surrogate`, and their number.
        request_value: The fitness that satisfying a request gains. It is infinite for a constraint.
        total_weight: The maximum contribution of the normalised terms.
        fitness_upper_bound: The fitness that is optimal. Infinite unless every term is normalised.
        surrogate_upper_bound: The same bound for `surrogate`, whose fitness omits `total_weight`.
    """

    @pause_gc()
    def __init__(
        self, evaluator: SolutionEvaluator, constraint_subset: Sequence[GroupingTerm] | None = None
    ) -> None:
        problem = evaluator.problem
        self.evaluator = evaluator
        self.model = evaluator.model
        self.pins = problem.pins
        if constraint_subset is None:
            constraints, fitness_terms, priority = problem.constraints, problem.fitness, problem.priority
        else:
            constraints, fitness_terms, priority = constraint_subset, (), None

        self.constraint_violations = evaluator.build_violations(constraints)
        self.fitness = build_weighted_sum(evaluator.build_fitness_terms() if fitness_terms else [])
        self.must_link_components = _find_must_link_components(problem, constraints)
        self.has_priority_cost = priority is not None
        priority_cost = priority.cost if priority else constant(0)
        scalarized_violation = _scalarize_violation(problem, self.constraint_violations, priority_cost)
        self.scalarized_violation = scalarized_violation

        is_bounded = all(component.ideal_cost is not None for component in _list_components(fitness_terms))
        self.total_weight = sum(map(evaluator.get_max_contribution, fitness_terms))
        self.fitness_upper_bound = self.total_weight * (1 - _OPTIMALITY_TOLERANCE) if is_bounded else np.inf
        self.surrogate_upper_bound = -_OPTIMALITY_TOLERANCE * self.total_weight if is_bounded else np.inf

        self.penalty_weights = [Parameter() for _ in self.constraint_violations]
        self.priority_weight = Parameter()
        self.fitness_weight = Parameter()
        self.underfill_weight = None if problem.builder.underfill.equals(0) else Parameter()
        self.smoother = StepSmoother(evaluator.measure_positive_mean)
        self.request_value = _find_request_value(evaluator, fitness_terms, constraints)
        guided_terms = self._build_guided_terms(evaluator) if fitness_terms else []
        penalized_terms = self._build_penalized_terms(guided_terms, priority_cost, problem.builder.underfill)
        exprs = [expr for expr, _ in penalized_terms]
        factors = [factor for _, factor in penalized_terms]

        self.max_surrogates = [
            MaxSurrogate(key) for key in list_nested_inputs(*exprs) if isinstance(key, MaxAggregate)
        ]
        replacements: dict[Any, Expr] = {
            surrogate.aggregate: surrogate.expr for surrogate in self.max_surrogates
        }
        surrogate_terms = list(zip(substitute_inputs(exprs, replacements.get), factors, strict=True))
        excess = add_all(surrogate.excess for surrogate in self.max_surrogates)
        surrogate_violation = substitute_inputs([scalarized_violation], replacements.get)[0]
        residual = build_weighted_sum([(surrogate_violation, 1.0), (variable(SumAggregate(excess)), 1.0)])

        components = _list_components([*fitness_terms, *constraints]) + ([priority] if priority else [])
        violation_marker = _build_violation_marker(problem, components)
        violation = build_weighted_sum([(expr, 1.0) for expr in self.constraint_violations])
        self.exact = EvaluatorFactory(self.model, [self.fitness, scalarized_violation], [violation_marker])
        self.surrogate = EvaluatorFactory(
            self.model, [build_weighted_sum(surrogate_terms), residual], [violation_marker + excess]
        )
        self.monitor = EvaluatorFactory(
            self.model,
            [self.fitness, violation, priority_cost, *self.constraint_violations],
            [surrogate.aggregate.group_value for surrogate in self.max_surrogates],
        )

    def _build_guided_terms(self, evaluator: SolutionEvaluator) -> list[tuple[Expr, float]]:
        """Return the (cost, factor) pairs of the fitness. Formulas have no guidance, and are smoothed."""
        terms = evaluator.build_fitness_terms(with_guidance=True)[1:]
        smoother = self.smoother
        return [
            (
                (smoother.smooth_cost if component.ideal_cost is None else smoother.smooth_violation)(cost),
                factor,
            )
            for (cost, factor), component in zip(
                terms, _list_components(evaluator.problem.fitness), strict=True
            )
        ]

    def _build_penalized_terms(
        self, fitness_terms: Sequence[tuple[Expr, float]], priority_cost: Expr, underfill: Expr
    ) -> list[tuple[Expr, Expr]]:
        """Pair the fitness terms and the penalties with their run-time coefficients."""
        terms = [(expr, factor * variable(self.fitness_weight)) for expr, factor in fitness_terms]
        for violation, weight in zip(self.constraint_violations, self.penalty_weights, strict=True):
            terms.append((self.smoother.smooth_violation(violation), -variable(weight)))
        terms.append((priority_cost, -variable(self.priority_weight)))
        if self.underfill_weight:
            terms.append((underfill, -variable(self.underfill_weight)))
        return terms


def _scalarize_violation(problem: GroupingProblem, violations: Sequence[Expr], priority_cost: Expr) -> Expr:
    """Combine violation and priority cost for the Metropolis kernel, which compares only one scalar.

    The priority cost is under 2 per item and round. Scaled below `_MAX_SCALARIZED_PRIORITY_COST`, it
    never outweighs a violated constraint.
    """
    max_priority_cost = 2 * problem.structure.item_count * problem.structure.round_count
    scale = _MAX_SCALARIZED_PRIORITY_COST / max_priority_cost
    return build_weighted_sum([*((violation, 1.0) for violation in violations), (priority_cost, scale)])


def _list_components(terms: Sequence[GroupingTerm]) -> list[CostComponent]:
    return [component for term in terms for component in term.components]


def _find_request_value(
    evaluator: SolutionEvaluator, fitness_terms: Sequence[GroupingTerm], constraints: Sequence[GroupingTerm]
) -> float:
    def get_request_weight(component: CostComponent) -> float:
        keys = [key for key in list_nested_inputs(component.cost) if isinstance(key, SatisfiedRequestCount)]
        return max((float(key.weights.mean()) for key in keys), default=0.0)

    if not len(evaluator.model.data.required_counts):
        return 0.0
    if any(map(get_request_weight, _list_components(constraints))):
        return np.inf
    weights = (
        evaluator.compute_cost_weight(term, component) * get_request_weight(component)
        for term in fitness_terms
        for component in term.components
    )
    return max(weights, default=0.0)


def _find_must_link_components(
    problem: GroupingProblem, constraints: Sequence[GroupingTerm]
) -> Components | None:
    pair_sets = [
        component.must_link_pairs for component in _list_components(constraints) if component.must_link_pairs
    ]
    if not pair_sets:
        return None
    return Components.from_labels(
        PairSet.from_union(problem.structure.item_count, pair_sets).find_representatives()
    )


def _build_violation_marker(problem: GroupingProblem, components: Sequence[CostComponent]) -> Expr:
    """Count the components that a group violates. Move sampling favours groups with a positive count."""
    count = add_all(component.group_violation > 0 for component in components if component.group_violation)
    if problem.structure.has_unassigned_group:
        return count
    return select(problem.builder.is_active_group, count, 0)
