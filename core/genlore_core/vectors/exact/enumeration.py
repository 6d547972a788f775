"""Evaluates every vector of a small search space."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

import numpy as np

from genlore_core.exact.builder import ModelBuilder
from genlore_core.exact.lowering import ExactProblem, Lowering
from genlore_core.formula.expr import Expr
from genlore_core.kernels.arrays import Array, Floats
from genlore_core.search.interface import GeneticAlgorithmConfig, VariationRates, plan_without_variation
from genlore_core.search.population import Population, RankKey
from genlore_core.search.selection.crowding import Crowding
from genlore_core.search.stopping import NoImprovement
from genlore_core.vectors.evaluation.evaluator import (
    WORK_UNITS_PER_STOP_CHECK,
    evaluate_vectors,
    make_evaluation_operator,
)
from genlore_core.vectors.evaluation.plan import EvaluationPlan
from genlore_core.vectors.problem import VectorProblem
from genlore_core.vectors.search_space import SearchSpace
from genlore_core.vectors.simple_ga.initialization import make_initialization_operator

MAX_BIT_COUNT = 40
REFERENCE_WORK_UNITS = 1000
"""A vector that takes longer to evaluate counts as several."""
MAX_BATCH_SIZE = 5040
MAX_IMMEDIATE_COUNT = 20_000
"""A search space of this size is enumerated in milliseconds, so no local search is compiled for it."""


class EnumerableProblem(ExactProblem):
    """A problem that is proved only by enumeration, if its search space is small."""

    def __init__(self, problem: VectorProblem) -> None:
        self.problem = problem

    def evaluate_genome(self, genome: Array) -> RankKey:
        return evaluate_vectors(self.problem.search_plan, genome[None]).get_rank_key(0)

    def lower_problem(self, builder: ModelBuilder, formulation: int) -> Lowering | None:
        return None

    def lower_expressions(
        self, builder: ModelBuilder, cost: Expr, conditions: Sequence[Expr]
    ) -> Lowering | None:
        """Lower the minimisation of `cost` subject to `conditions`, or return None."""
        return None

    def count_solutions(self) -> float:
        if (bit_count := self.problem.space.bit_count) > MAX_BIT_COUNT:
            return math.inf
        return float(round(2**bit_count) * max(1, self.problem.search_plan.work_units / REFERENCE_WORK_UNITS))

    def find_best_solution(self, raise_if_stopped: Callable[[], None]) -> Array:
        return np.array(
            find_best_vector(self.problem.space, self.problem.search_plan, raise_if_stopped).genomes[0]
        )


def build_sampling_algorithm(problem: VectorProblem) -> GeneticAlgorithmConfig[VariationRates]:
    """Return random sampling that stalls at once, so that the exact search enumerates in generation 1."""
    operators = make_initialization_operator(problem.space), make_evaluation_operator(problem.search_plan)
    return GeneticAlgorithmConfig(
        genome_dtype=problem.space.genome_dtype,
        initial_plan=plan_without_variation(2),
        initializers=operators,
        operators=operators,
        strategy=Crowding(0.0),
        default_stopping=[NoImprovement(0)],
        reported_parameters={"method": "enumeration"},
    )


def find_best_vector(
    space: SearchSpace, plan: EvaluationPlan, raise_if_stopped: Callable[[], None]
) -> Population:
    """Return one row that ranks first, for a plan whose outputs are the fitness and the violation."""
    batch_size = max(1, min(MAX_BATCH_SIZE, WORK_UNITS_PER_STOP_CHECK // plan.work_units))
    best = Population.allocate(0, space.genome_dtype)
    for vectors in generate_vectors(space, batch_size):
        raise_if_stopped()
        batch = evaluate_vectors(plan, vectors)
        candidates = best + batch[[batch.find_best_row()]]
        best = candidates[[candidates.find_best_row()]]
    return best


def generate_vectors(space: SearchSpace, batch_size: int) -> Iterator[Floats]:
    """Yield every vector of a discrete space, in batches of at most `batch_size`."""
    return (_generate_permutations if space.is_permutation else _generate_integer_vectors)(space, batch_size)


def _generate_integer_vectors(space: SearchSpace, batch_size: int) -> Iterator[Floats]:
    positions = np.flatnonzero(space.low < space.high)
    radices = (space.high - space.low + 1)[positions].astype(np.int64)
    strides, count = np.cumprod(radices) // radices, int(radices.prod())
    for start in range(0, count, batch_size):
        indices = np.arange(start, min(start + batch_size, count))
        vectors = np.tile(space.low, (len(indices), 1))
        vectors[:, positions] += indices[:, None] // strides % radices
        yield vectors


def _generate_permutations(space: SearchSpace, batch_size: int) -> Iterator[Floats]:
    """Yield, for each prefix, the orders of the remaining values."""
    n = len(space.low)
    suffix_length = max(length for length in range(1, n + 1) if math.factorial(length) <= batch_size)
    suffixes = permutations(range(n - suffix_length, n))
    orders = np.array([[*range(n - suffix_length), *suffix] for suffix in suffixes])
    for prefix in permutations(range(1, n + 1), n - suffix_length):
        yield np.array([*prefix, *sorted(set(range(1, n + 1)) - set(prefix))], np.float64)[orders]
