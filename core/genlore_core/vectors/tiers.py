"""A vector problem as a `TieredProblem`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.formula.expr import Op, apply_op
from genlore_core.kernels.arrays import Floats
from genlore_core.objective.terms import sum_fitness
from genlore_core.objective.tiers import split_formulas
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.tiers.interface import DEFAULT_TOLERANCE, Stage, TierValues, compute_tolerances
from genlore_core.vectors.evaluation.evaluator import compute_outputs
from genlore_core.vectors.evaluation.plan import EvaluationPlan
from genlore_core.vectors.evaluation.scope import REAL_EQUALITY_TOLERANCE
from genlore_core.vectors.problem import VectorProblem, select_violation

_SAMPLE_COUNT = 5
"""The random vectors from which each tier's typical magnitude is measured."""


class TieredVectors:
    """`build_config` configures the spec's algorithm for a stage's problem."""

    def __init__(
        self, problem: VectorProblem, build_config: Callable[[VectorProblem], GeneticAlgorithmConfig[Any]]
    ) -> None:
        self._problem, self._build_config = problem, build_config
        tiers = split_formulas(problem.objective.fitness_terms)
        self.tiers, self._terms = list(tiers), list(tiers.values())
        self._fitness = [sum_fitness(terms) for terms in self._terms]
        self._plan = EvaluationPlan(
            problem.scope.source, [select_violation(problem.scope, problem.objective), *self._fitness]
        )
        samples = problem.space.sample_vectors(_SAMPLE_COUNT, np.random.default_rng(0))
        magnitudes = np.nan_to_num(np.abs(compute_outputs(self._plan, samples)[:, 1:]), posinf=0)
        self._magnitudes = magnitudes.max(axis=0)

    def evaluate_genome(self, genome: Floats) -> TierValues:
        outputs = compute_outputs(self._plan, genome[None])[0]
        return TierValues(float(outputs[0]) if np.isfinite(outputs).all() else np.inf, 0.0, outputs[1:])

    def compute_tolerances(self, fitness: Floats) -> Floats:
        """Real vectors tie as in `==`, since a search cannot stay at one exact number."""
        tolerance = DEFAULT_TOLERANCE if self._problem.space.is_integer else REAL_EQUALITY_TOLERANCE
        return compute_tolerances(fitness, self._magnitudes, tolerance)

    def build_stage(self, stage: Stage) -> GeneticAlgorithmConfig[Any]:
        problem = self._problem
        conditions = [tier >= bound for tier, bound in zip(self._fitness, stage.lower_bounds, strict=False)]
        if stage.requires_values:
            conditions.append(apply_op(Op.FINITE, problem.objective.fitness))
        problem = problem.build_subproblem(self._terms[len(stage.lower_bounds)], conditions)
        return self._build_config(problem if stage.start is None else replace(problem, start=stage.start))
