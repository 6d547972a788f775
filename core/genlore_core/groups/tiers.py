"""A grouping problem as a `TieredProblem`."""

from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.formula.expr import Expr, add_all, constant, maximum
from genlore_core.groups.exact.block_evaluation import BlockEvaluator
from genlore_core.groups.genetic.algorithms import build_config, measure_scales
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory, build_weighted_sum
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.metropolis import VIOLATION_TOLERANCE
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import GroupingTerm
from genlore_core.groups.terms.component import CostComponent
from genlore_core.groups.tier_terms import split_terms
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.search.interface import ExactSearch, GeneticAlgorithmConfig
from genlore_core.spec.search import Search
from genlore_core.tiers.interface import DEFAULT_TOLERANCE, Stage, TierValues, compute_tolerances


def build_tier_fitness(evaluator: SolutionEvaluator) -> list[Expr]:
    """Return each tier's fitness, highest first."""
    return [
        build_weighted_sum(evaluator.build_fitness_terms(fitness=terms))
        for _, terms in split_terms(evaluator.problem.fitness)
    ]


class TieredGrouping:
    first_exact_search: ExactSearch | None = None
    """That of the highest tier's stage, which alone can prove the constraints infeasible."""

    def __init__(self, evaluator: SolutionEvaluator, settings: Search) -> None:
        self._evaluator, self._problem, self._settings = evaluator, evaluator.problem, settings
        problem = evaluator.problem
        tiers = split_terms(problem.fitness)
        self.tiers, self._terms = [tier for tier, _ in tiers], [terms for _, terms in tiers]
        self._fitness = build_tier_fitness(evaluator)
        violation = add_all(evaluator.build_violations(problem.constraints))
        results = [violation, problem.priority.cost if problem.priority else constant(0), *self._fitness]
        self._block_evaluator = BlockEvaluator(EvaluatorFactory(evaluator.model, results))
        self._magnitudes = np.array([sum(map(self._measure_magnitude, terms)) for terms in self._terms])
        self._typical_deltas: dict[int, float] = {}

    def _measure_magnitude(self, term: GroupingTerm) -> float:
        """Return the size of the numbers from which the term's contribution is computed."""
        evaluator = self._evaluator
        return sum(
            evaluator.compute_cost_weight(term, part) * abs(evaluator.random_baseline[part].cost)
            for part in term.components
        ) + evaluator.get_max_contribution(term)

    def evaluate_genome(self, genome: Ints) -> TierValues:
        results = self._block_evaluator.compute_results(genome[None], 2 + len(self.tiers))[0]
        if not np.isfinite(results).all():
            return TierValues(np.inf, 0.0, np.zeros(len(self.tiers)))
        violation, priority_cost = results[:2].tolist()
        return TierValues(violation if violation > VIOLATION_TOLERANCE else 0.0, priority_cost, results[2:])

    def compute_tolerances(self, fitness: Floats) -> Floats:
        return compute_tolerances(fitness, self._magnitudes, DEFAULT_TOLERANCE)

    def build_stage(self, stage: Stage) -> GeneticAlgorithmConfig[Any]:
        index, problem = len(stage.lower_bounds), self._problem
        constraints = [*problem.constraints, *self._hold_tiers(stage)]
        if undefined := [
            count for term in problem.fitness for part in term.components for count in part.undefined
        ]:
            constraints.append(GroupingTerm("", [CostComponent(constant(0), "", undefined=undefined)]))
        start = problem.start if stage.start is None else stage.start
        problem = replace(problem, fitness=self._terms[index], constraints=constraints, start=start)
        local_search = LocalSearch(Objective(SolutionEvaluator(problem)))
        if index not in self._typical_deltas:
            self._typical_deltas[index] = measure_scales(problem, local_search).typical_delta
        config = build_config(local_search, self._settings)
        if not index:
            self.first_exact_search = config.exact_search
        return config

    def _hold_tiers(self, stage: Stage) -> list[GroupingTerm]:
        """Return constraints that keep each higher tier at or above its lower bound.

        A tier without any cost becomes its own terms as constraints, whose structure the operators exploit.
        """
        if not stage.lower_bounds or stage.start is None:
            return []
        values, constraints = self._evaluator.evaluate_components(stage.start), []
        for index, lower_bound in enumerate(stage.lower_bounds):
            components = [part for term in self._terms[index] for part in term.components]
            if not all(part.ideal_cost == 0 == values[part].cost for part in components):
                # As in a constraint that counts violations, any violation costs 1 and each move about 1 more.
                deficit = (lower_bound - self._fitness[index]) / (self._typical_deltas[index] or 1)
                pairs = [pairs for part in components for pairs in part.candidate_pairs]
                cost = maximum(deficit, 0) + (deficit > 0)
                components = [CostComponent(cost, "", global_condition=deficit <= 0, candidate_pairs=pairs)]
            elif self._problem.structure.copy_count > 1:
                components = [replace(part, must_link_pairs=None) for part in components]
            constraints.append(GroupingTerm("", components))
        return constraints
