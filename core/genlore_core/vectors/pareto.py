"""A vector problem as a `ParetoProblem`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_core.kernels.arrays import Floats
from genlore_core.pareto.interface import EncodingParams, Evaluation, Mating, Subproblem
from genlore_core.pareto.single_objective import run_subproblem
from genlore_core.results.run import Result
from genlore_core.results.vectors import Vector
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.search.stopping import MaxGenerations
from genlore_core.vectors.evaluation.evaluator import (
    compute_outputs,
    evaluate_vectors,
    get_offspring_per_task,
)
from genlore_core.vectors.evaluation.plan import EvaluationPlan
from genlore_core.vectors.exact.enumeration import EnumerableProblem, generate_vectors
from genlore_core.vectors.pareto_variation import VectorVariation
from genlore_core.vectors.problem import VectorProblem
from genlore_core.vectors.result_builder import build_vector_result
from genlore_core.vectors.solver import VectorSolver, build_solver
from genlore_core.vectors.tsp.weighted_sum import build_weighted_tour_algorithm, can_merge_tours


@dataclass(frozen=True)
class VectorParetoParams:
    """The sizes of generations, and the limits of the subproblems below `Effort.FULL`.

    Attributes:
        real_offspring_count: The size of a generation of variation for real vectors.
        discrete_offspring_count: The same for the others.
        max_generation_values: Limits that size times the length of a vector.
        min_offspring_per_task: A smaller task would spend its time on NumPy's overhead.
        max_task_work_units: Unless that many offspring exceed this, which would delay a cancellation.
        enumeration_block_size: The vectors that one generation of an enumeration evaluates.
        max_short_length: A longer real vector starts with subproblems, since gradients then gain more.
        real_initial_generations: For real vectors, `EncodingParams.initial_generations`.
        real_max_generations: Likewise `max_generations`.
        real_interior_count: Likewise `max_interior_count`.
        real_generations: The generations of SHADE for each effort below `Effort.FULL`.
        local_search_evaluations: For each position, the budget of the local search that follows those.
        min_perturbation: With bounds, that search starts a log-uniform fraction of the way to a random
            point, from this to 1, because the end of a concave front is a local optimum.
        discrete_early_generations: For discrete vectors, `EncodingParams.early_generations`.
        discrete_stall_generations: Likewise `stall_generations`.
        discrete_generations: The generations of the other algorithms for the same efforts.
    """

    real_offspring_count: int = 200
    discrete_offspring_count: int = 500
    max_generation_values: int = 200_000
    min_offspring_per_task: int = 500
    max_task_work_units: int = 20_000_000
    enumeration_block_size: int = 2048
    max_short_length: int = 100
    real_initial_generations: int = 500
    real_max_generations: int = 2000
    real_interior_count: int = 200
    real_generations: tuple[int, ...] = (0, 200, 500)
    local_search_evaluations: int = 100
    min_perturbation: float = 0.01
    discrete_early_generations: int = 100
    discrete_stall_generations: int = 30
    discrete_generations: tuple[int, ...] = (3, 8, 12)


_PARAMS = VectorParetoParams()


class VectorParetoProblem:
    def __init__(self, solver: VectorSolver) -> None:
        problem = solver.problem
        self._problem, self._space, self.start = problem, problem.space, problem.start
        self.genome_dtype = problem.space.genome_dtype
        self._terms = [term for term in problem.objective.fitness_terms if term.coefficient]
        self._objectives = [term.value * np.sign(term.coefficient) for term in self._terms]
        self._plan = EvaluationPlan(problem.scope.source, [*self._objectives, problem.objective.violation])
        self._is_integer = np.broadcast_to(problem.space.is_integer, len(problem.space.low))
        self._variation = VectorVariation(problem.space, self._is_integer)
        self._merges_tours = can_merge_tours(problem)
        self.params = self._choose_params()

    def _choose_params(self) -> EncodingParams:
        max_count = max(_PARAMS.max_generation_values // len(self._space.low), 8)
        per_task = min(_PARAMS.min_offspring_per_task, _PARAMS.max_task_work_units // self._plan.work_units)
        per_task = max(per_task, get_offspring_per_task(self._plan))
        if self._is_integer.all():
            return EncodingParams(
                min(_PARAMS.discrete_offspring_count, max_count),
                per_task,
                early_generations=_PARAMS.discrete_early_generations,
                stall_generations=_PARAMS.discrete_stall_generations,
                min_pass_count=2,
                has_bounded_subproblems=not self._merges_tours,
            )
        is_short = len(self._space.low) <= _PARAMS.max_short_length
        return EncodingParams(
            min(_PARAMS.real_offspring_count, max_count),
            per_task,
            initial_generations=_PARAMS.real_initial_generations if is_short else 1,
            max_generations=_PARAMS.real_max_generations,
            early_generations=0,
            min_pass_count=1,
            max_interior_count=_PARAMS.real_interior_count,
            full_front_failures=1,
            is_continuous=True,
        )

    def create_genomes(self, count: int, rng: np.random.Generator) -> Floats:
        return self._space.sample_vectors(count, rng)

    def vary_genomes(self, mating: Mating, rng: np.random.Generator) -> Floats:
        return self._variation.vary_vectors(mating, rng)

    def evaluate_genomes(self, genomes: Floats) -> Evaluation:
        outputs = compute_outputs(self._plan, genomes)
        return Evaluation(outputs[:, :-1], outputs[:, -1], np.zeros(len(genomes)))

    def solve_subproblem(self, subproblem: Subproblem, context: SearchContext) -> tuple[Floats, int]:
        solver = build_solver(self._build_subproblem(subproblem))
        config: GeneticAlgorithmConfig[Any]
        if self._merges_tours:
            config = build_weighted_tour_algorithm(solver.problem)
        else:
            config = solver.choose_algorithm().config
        generations = _PARAMS.real_generations if self.params.is_continuous else _PARAMS.discrete_generations
        genome, evaluations = run_subproblem(
            config, subproblem, [MaxGenerations(n) for n in generations], context
        )
        if not solver.local_search:
            return genome, evaluations
        rng = np.random.default_rng(context.seed)
        fraction = _PARAMS.min_perturbation ** rng.random() if subproblem.list_bounds() else 0.0
        start = genome + fraction * (self.create_genomes(1, rng)[0] - genome)
        budget = _PARAMS.local_search_evaluations * len(genome)
        improved, count = solver.local_search(self._space, start, budget, context.raise_if_stopped)
        candidates = evaluate_vectors(solver.problem.search_plan, np.array([genome, improved]))
        return candidates.genomes[candidates.find_best_row()], evaluations + count

    def _build_subproblem(self, subproblem: Subproblem) -> VectorProblem:
        conditions = [self._objectives[index] >= bound for index, bound in subproblem.list_bounds()]
        return self._problem.build_subproblem(subproblem.reweight_terms(self._terms), conditions)

    def count_solutions(self) -> float:
        return EnumerableProblem(self._problem).count_solutions() if self._is_integer.all() else np.inf

    def generate_solutions(self) -> Iterator[Floats]:
        block_size = min(
            _PARAMS.enumeration_block_size, _PARAMS.max_generation_values // len(self._space.low)
        )
        return generate_vectors(self._space, max(block_size, 1))

    def build_result(self, genome: Floats) -> Result[Vector]:
        return build_vector_result(self._problem, genome)
