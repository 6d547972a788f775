"""The population of the multi-objective search: the best front so far, limited in size."""

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.pareto.dominance import CHUNK_SIZE, count_dominators, thin_points
from genlore_core.search.population import Population

_RELATIVE_TOLERANCE = 1e-11
"""Values of an objective that differ by less than this fraction of its median magnitude are equal."""
_MAX_REFINED_SIZE = 100
_REFINEMENT_TRIALS = 500


def compute_tolerances(objectives: Floats) -> Floats:
    middle = len(objectives) // 2
    return np.asarray(_RELATIVE_TOLERANCE * np.partition(np.abs(objectives), middle, axis=0)[middle])


def compute_ranges(objectives: Floats) -> Floats:
    """Return each objective's range or, if it is constant, its magnitude or 1."""
    high = objectives.max(axis=0)
    ranges = high - objectives.min(axis=0)
    return np.asarray(np.where(ranges > 0, ranges, np.where(high, np.abs(high), 1.0)))


def rank_by_dominance(objectives: Floats, max_rank: int = 1) -> Ints:
    """Return the number of rows that dominate each row, up to `max_rank`, which a duplicate also gets."""
    ranks = np.empty(len(objectives), np.int64)
    columns, flags = np.ascontiguousarray(objectives.T), np.empty(CHUNK_SIZE, np.int64)
    count_dominators(columns, compute_tolerances(objectives), max_rank, ranks, flags)
    return ranks


def select_spread_rows(objectives: Floats, fitness: Floats, size: int) -> Ints:
    """Return `size` evenly spread rows, with the fittest and each objective's best as far as they fit."""
    count = len(objectives)
    if count <= size:
        return np.arange(count)
    is_kept, is_protected = np.ones(count, np.bool_), np.zeros(count, np.bool_)
    is_protected[list(dict.fromkeys([*objectives.argmax(axis=0), fitness.argmax()]))[:size]] = True
    points = (objectives - objectives.min(axis=0)) / compute_ranges(objectives)
    thin_points(points, is_protected, size, is_kept, np.empty(count, np.int64), np.empty(count))
    return np.flatnonzero(is_kept)


def select_final_rows(objectives: Floats, fitness: Floats, size: int) -> Ints:
    """As `select_spread_rows`, then even out a small selection by offering it one other row at a time."""
    rows = select_spread_rows(objectives, fitness, size)
    if size < len(objectives) and size <= _MAX_REFINED_SIZE:
        for row in np.random.default_rng(0).integers(len(objectives), size=_REFINEMENT_TRIALS):
            candidates = np.union1d(rows, [row])
            rows = candidates[select_spread_rows(objectives[candidates], fitness[candidates], size)]
    return rows


class Archive:
    """Solutions rank by violation, then by priority cost, and then by the number that dominate them.

    Attributes:
        population: The front, followed by the other solutions that `fill_size` admits.
        objectives: One row for each solution of `population`.
        front_size: The number of solutions in the front.
        capacity: The limit on `front_size`.
        fill_size: While the front is smaller than this, the next best solutions are kept too.
        is_thinned: Whether a non-dominated solution has been discarded.
    """

    def __init__(self, empty: Population, objective_count: int, capacity: int, fill_size: int) -> None:
        self.population, self.objectives = empty, np.zeros((0, objective_count))
        self.capacity, self.fill_size = capacity, fill_size
        self.front_size = 0
        self.is_thinned = False

    @property
    def front(self) -> Floats:
        return self.objectives[: self.front_size]

    @property
    def is_feasible(self) -> bool:
        return not self.population.violation[0]

    def add_solutions(self, solutions: Population, objectives: Floats) -> None:
        """Merge the solutions in. A new one replaces an old duplicate, so the search crosses plateaus."""
        candidates, objectives = solutions + self.population, np.concatenate([objectives, self.objectives])
        order = np.lexsort((candidates.priority_cost, candidates.violation))
        violation, priority_cost = candidates.violation[order], candidates.priority_cost[order]
        tied_count = np.count_nonzero((violation == violation[0]) & (priority_cost == priority_cost[0]))
        tied = order[:tied_count]
        max_rank = self.fill_size + 1
        ranks = rank_by_dominance(objectives[tied], max_rank)
        front = tied[ranks == ranks.min()]
        self.is_thinned |= len(front) > self.capacity
        front = front[select_spread_rows(objectives[front], candidates.fitness[front], self.capacity)]
        front = front[np.argsort(-objectives[front, 0], kind="stable")]
        dominated = tied[np.argsort(ranks, kind="stable")][np.count_nonzero(ranks == ranks.min()) :]
        others = np.concatenate([dominated, order[tied_count:]])[: max(self.fill_size - len(front), 0)]
        rows = np.concatenate([front, others])
        self.population, self.objectives, self.front_size = candidates[rows], objectives[rows], len(front)
