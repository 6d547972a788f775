from dataclasses import replace

import numpy as np
import pytest

from genlore_core.clusters.genetic import memetic
from genlore_core.clusters.genetic.separation import is_well_separated
from tests.core.clusters.helpers import create_optimizer, generate_blobs, solve_clustering

BLOBS = generate_blobs(1, 3_000, 6, 10)
BLOB_LABELS = np.arange(len(BLOBS)) % 10


@pytest.fixture(autouse=True)
def large_problem(monkeypatch):
    monkeypatch.setattr(memetic, "PARAMS", replace(memetic.PARAMS, large_problem_work=0))


def test_only_the_true_blobs_are_well_separated():
    def evaluate_labels(points, labels):
        optimizer = create_optimizer(points, int(labels.max()) + 1)
        optimizer.load_labels(labels[np.argsort(optimizer.point_set.row_points)])
        return is_well_separated(optimizer.point_set.points, optimizer.partition)

    assert evaluate_labels(BLOBS, BLOB_LABELS)
    assert not evaluate_labels(BLOBS, np.minimum(BLOB_LABELS, 8))
    with_outliers = BLOBS.copy()
    with_outliers[:30:10] += 200
    assert not evaluate_labels(with_outliers, BLOB_LABELS)


def test_default_search_stops_early_only_on_separated_clusters():
    early = solve_clustering(BLOBS, 10)
    full = solve_clustering(BLOBS, 10, search={"stop": {"stall": 3}})
    assert early.search.generations == 0 and full.search.generations >= 3
    assert early.score == pytest.approx(full.score, rel=1e-12)
    assert solve_clustering(np.random.default_rng(1).random((3_000, 2)), 10).search.generations >= 3
