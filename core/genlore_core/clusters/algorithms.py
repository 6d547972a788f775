"""Configures the spec's algorithm for a clustering objective."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from genlore_core.clusters.genetic.k_ary import build_label_algorithm
from genlore_core.clusters.genetic.memetic import build_memetic_algorithm
from genlore_core.clusters.kmeans.points import PointSet
from genlore_core.clusters.problem import ClusteringObjective
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.search.stopping import MaxGenerations
from genlore_core.search.warm_start import insert_start
from genlore_core.spec.clusters import KAry
from genlore_core.spec.search import DualPopulation, Memetic, Search

_INFEASIBLE_GENERATIONS = 2
"""The default length of the search for a least-violating clustering, once infeasibility is proved."""


@dataclass(frozen=True)
class AlgorithmFactory:
    point_set: PointSet
    search: Search
    is_infeasible: bool
    raise_if_stopped: Callable[[], None]

    def build_config(
        self, objective: ClusteringObjective, cluster_counts: Sequence[int], start: Ints | None
    ) -> GeneticAlgorithmConfig[Any]:
        """`start` has a label for each point."""
        config: GeneticAlgorithmConfig[Any]
        if isinstance(search := self.search, Memetic):
            config = build_memetic_algorithm(
                self.point_set, objective, cluster_counts, search.population, self.raise_if_stopped, start
            )
        else:
            assert isinstance(search, KAry | DualPopulation)
            config = build_label_algorithm(self.point_set, objective, cluster_counts[0], search)
            config = insert_start(config, start)
        if self.is_infeasible:
            return replace(config, default_stopping=[MaxGenerations(_INFEASIBLE_GENERATIONS)])
        return config

    def get_labels(self, genome: Array) -> Ints:
        """Return a genome's label for each point."""
        return genome["labels"] if isinstance(self.search, Memetic) else genome


def convert_to_point_labels(point_set: PointSet, row_labels: Ints | None) -> Ints | None:
    """Give each point the label of one of its rows, and number the labels that remain consecutively."""
    if row_labels is None:
        return None
    labels = np.zeros(len(point_set.points), np.int64)
    labels[point_set.row_points] = row_labels
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)
