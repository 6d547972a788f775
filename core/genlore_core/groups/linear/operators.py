"""Choosing the improvement operators that a `LinearModel`'s structure calls for."""

import numpy as np

from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.genetic.portfolio import ImprovementOperator
from genlore_core.groups.linear.annealer import LinearProblem
from genlore_core.groups.linear.annealing_operator import LinearAnnealing
from genlore_core.groups.linear.coarsening import can_coarsen
from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.linear.multilevel_operator import MultilevelAnnealing
from genlore_core.groups.linear.open_set_operator import OpenSetSearch, has_opening_barrier
from genlore_core.groups.linear.tables import has_loose_sizes, needs_soft_sizes
from genlore_core.groups.linear.tabu_operator import TabuSearch

_MIN_LINEAR_FRACTION = 0.25
"""With a remainder, the linear part must cause this fraction of a typical delta to filter any moves."""
_MIN_CONFLICTS_PER_GROUP = 0.3
"""Or else a unit must have this many conflicts in an average group."""
_MAX_SWAP_GROUP_SIZE = 50
"""In a sparse graph with larger groups, finding a swap costs far more than making it."""


def create_linear_operators(
    model: LinearModel, operators: GroupOperators, typical_delta: float
) -> list[ImprovementOperator]:
    """Return the operators that apply. Their kernels are compiled only when they first run."""
    improvements: list[ImprovementOperator] = []
    conflicts_per_group = 2 * len(model.conflicts) / model.cell_count
    has_many_conflicts = conflicts_per_group >= _MIN_CONFLICTS_PER_GROUP
    has_large_deltas = _estimate_linear_delta(model) >= _MIN_LINEAR_FRACTION * typical_delta
    if not model.has_remainder or has_many_conflicts or has_large_deltas:
        problem = LinearProblem(model, typical_delta, operators.has_interchangeable_groups)
        improvements += [
            LinearAnnealing(problem, operators, is_soft) for is_soft in _list_size_modes(problem)
        ]
        if has_opening_barrier(model) and model.has_linear_fitness:
            improvements.append(OpenSetSearch(problem, operators, needs_soft_sizes(model)))
        if can_coarsen(model) and not len(problem.arrays.dense_weights):
            improvements.insert(0, MultilevelAnnealing(problem, operators, True))
    if len(model.conflicts) and improvements:
        improvements += [TabuSearch(model, operators, has_crossover) for has_crossover in (False, True)]
    return improvements


def _estimate_linear_delta(model: LinearModel) -> float:
    """Return the standard deviation of the linear part's change when two random units swap."""
    pair_variance = 2 * (model.pair_weights.weight**2).sum() / model.cell_count
    return float(2 * np.sqrt(model.unit_values.var(axis=0).mean() + pair_variance))


def _list_size_modes(problem: LinearProblem) -> list[bool]:
    """Return whether sizes are soft, for each annealer. Soft sizes let relocations replace swaps."""
    if needs_soft_sizes(problem.model):
        return [True]
    # With dense weights, the bound on swaps makes them as cheap as relocations.
    if has_loose_sizes(problem.model) or len(problem.arrays.dense_weights):
        return [False]
    mean_size = problem.model.unit_count / problem.model.structure.group_count
    return [True] if mean_size > _MAX_SWAP_GROUP_SIZE and len(problem.model.pair_weights) else [False, True]
