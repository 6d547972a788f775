import numpy as np
import pytest

from genlore_core.pareto.archive import Archive, rank_by_dominance, select_final_rows
from genlore_core.search.population import Population


def add_points(archive, points, violation=0.0, priority_cost=0.0):
    points = np.array(points, float)
    zeros = np.zeros(len(points))
    solutions = Population(points.copy(), points.sum(axis=1), zeros + violation, zeros + priority_cost)
    archive.add_solutions(solutions, points)


@pytest.mark.parametrize("objective_count", [2, 3, 5])
@pytest.mark.parametrize("max_rank", [1, 7])
def test_ranks_count_dominators_and_mark_later_duplicates(objective_count, max_rank):
    points = np.random.default_rng(objective_count).integers(0, 9, (300, objective_count)).tolist()
    expected = [
        max_rank
        if point in points[:row]
        else min(sum(other != point and min(np.subtract(other, point)) >= 0 for other in points), max_rank)
        for row, point in enumerate(points)
    ]
    assert rank_by_dominance(np.array(points, float), max_rank).tolist() == expected


def test_a_rounding_error_does_not_save_a_dominated_point():
    assert rank_by_dominance(np.array([[0.1 + 0.2, 1], [0.3, 2]])).tolist() == [1, 0]


def test_thinning_spreads_the_points_and_keeps_the_extremes_and_the_fittest():
    first = np.random.default_rng(0).random(600) ** 3
    fitness = np.eye(600)[17]
    rows = select_final_rows(np.column_stack([first, 1000 * (1 - first)]), fitness, 20)
    assert len(rows) == 20
    assert {17, first.argmin(), first.argmax()} <= set(rows)
    assert np.diff(np.sort(first[rows])).max() < 1.6 / 19


def test_violation_and_then_priority_cost_outrank_the_objectives():
    archive = Archive(Population.allocate(0, np.dtype((float, 2))), 2, capacity=10, fill_size=0)
    add_points(archive, [[9, 9]], violation=1)
    assert not archive.is_feasible
    add_points(archive, [[5, 5]], priority_cost=1)
    assert archive.front.tolist() == [[5, 5]]
    add_points(archive, [[1, 2], [2, 1], [1, 1]])
    assert archive.front.tolist() == archive.population.genomes.tolist() == [[2, 1], [1, 2]]
