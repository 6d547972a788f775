"""The leaf order is a permutation in which every node is split on one dimension."""

import numpy as np
import pytest

from genlore_core.clusters.kmeans import kd_tree
from genlore_core.kernels.simd import LANE_COUNT


@pytest.mark.parametrize("seed", range(20))
def test_every_node_is_split_on_one_dimension(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(kd_tree, "_MAX_SUBTREE_BYTES", 1 << int(rng.integers(16)))
    shape = int(2 ** rng.uniform(0, 11)), rng.integers(1, 5)
    points = rng.integers(10 ** rng.integers(4), size=shape).astype(float)
    if seed % 4 == 0:
        points.sort(axis=0)
    sorted_points, order = kd_tree.sort_into_leaves(points, lambda: None)
    assert sorted(order) == list(range(len(points))) and (sorted_points == points[order]).all()
    for half in LANE_COUNT * 2 ** np.arange(8):
        for middle in range(half, len(points), 2 * half):
            left, right = sorted_points[middle - half : middle], sorted_points[middle : middle + half]
            assert (left.max(axis=0) <= right.min(axis=0)).any()
