"""Evaluating many whole solutions in one kernel call."""

import numpy as np

from genlore_core.groups.local_search.evaluator import evaluate_solution
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory
from genlore_core.groups.local_search.kernel_data import (
    IncrementalEvaluator,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.metropolis import VIOLATION_TOLERANCE
from genlore_core.groups.local_search.solution_state import load_assignment
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import kernel

_NON_FINITE_VIOLATION = 1e300
_MAX_INTERPRETED_SOLUTIONS = 300
"""A smaller block is evaluated from Python, which takes less time than loading the kernel."""


@kernel
def _evaluate_solutions(
    data: ProblemData, state: SolutionState, evaluator: IncrementalEvaluator, block: Ints, results: Floats
) -> None:
    for row in range(len(block)):
        load_assignment(data, state, block[row])
        evaluate_solution(state, evaluator)
        for column in range(results.shape[1]):
            results[row, column] = evaluator.results[column]


class BlockEvaluator:
    """Ranks solutions by a factory whose first results are the fitness, violation and priority cost."""

    def __init__(self, factory: EvaluatorFactory) -> None:
        self._model = factory.model
        self._state, self._evaluator = factory.model.create_state(), factory.create_evaluator()

    def compute_results(self, block: Ints, result_count: int) -> Floats:
        """Return a row with the factory's first `result_count` results for each solution of `block`."""
        results = np.empty((len(block), result_count))
        if len(block) <= _MAX_INTERPRETED_SOLUTIONS:
            for row, assignment in enumerate(block):
                self._model.load_state(self._state, assignment)
                evaluate_solution(self._state, self._evaluator)
                results[row] = self._evaluator.results[:result_count]
        else:
            solutions = np.ascontiguousarray(block, np.int32)
            _evaluate_solutions(self._model.data, self._state, self._evaluator, solutions, results)
        return results

    def compute_rank_keys(self, block: Ints) -> Floats:
        """Return a row with the fields of `RankKey` for each solution of `block`."""
        results = self.compute_results(block, 3)
        results[~np.isfinite(results).all(axis=1)] = 0, _NON_FINITE_VIOLATION, 0
        fitness, violation, priority_cost = results.T
        return np.column_stack(
            [np.where(violation > VIOLATION_TOLERANCE, -violation, 0), -priority_cost, fitness]
        )
