import itertools

import numpy as np
import pytest

from genlore_core.engine import solve_problem
from genlore_core.search.context import SearchContext
from tests.core.pareto.fronts import build_rows, compile_spec, find_front, list_points, solve_pareto


def build_spec(points, count, **sections):
    return {
        "data": {
            "t": build_rows(
                id=[f"p{row}" for row in range(len(points))], x=points[:, 0].tolist(), y=points[:, 1].tolist()
            )
        },
        "encoding": {"type": "clusters", "count": count, "features": ["x", "y"], "scale": "none"},
        "fitness": [{"minimize": "sse"}, {"maximize": "separation"}],
    } | sections


def measure_clustering(points, labels):
    centroids = np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    distances = np.sort(np.linalg.norm(centroids[:, None] - centroids, axis=2), axis=1)
    return np.square(points - centroids[labels]).sum(), distances[:, 1].mean()


@pytest.mark.parametrize("counts", [[3, 3], [2, 3]])
def test_a_tiny_clustering_equals_enumeration(counts):
    points = np.random.default_rng(3).normal(size=(7, 2))
    spec = build_spec(points, counts, constraints=[{"apart": "pairs"}])
    spec["data"]["pairs"] = build_rows(a=["p0"], b=["p4"])
    measures = [
        measure_clustering(points, np.array(labels))
        for labels in itertools.product(range(3), repeat=7)
        if labels[0] != labels[4] and counts[0] <= len(set(labels)) == max(labels) + 1
    ]
    assert sorted(list_points(solve_pareto(spec))) == find_front(measures, (-1, 1))


def test_the_end_of_a_larger_front_is_the_k_means_optimum():
    spec = build_spec(np.random.default_rng(4).normal(size=(40, 2)), 3)
    single = solve_problem(compile_spec(spec | {"fitness": [{"minimize": "sse"}]}), SearchContext(1))
    points = list_points(solve_pareto(spec, stop={"generations": 25}))
    assert len(points) > 3
    assert points[0][0] == pytest.approx(single.score)
    assert sorted(points) == find_front(points, (-1, 1))
