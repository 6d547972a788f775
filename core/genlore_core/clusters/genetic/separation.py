"""An early stop for large tables whose clusters are so well separated that more search is futile."""

from dataclasses import dataclass, field

import numpy as np

from genlore_core.clusters.kmeans.partition import Partition
from genlore_core.kernels.arrays import Floats
from genlore_core.results.run import StopReason
from genlore_core.search.stopping import SearchState


@dataclass(frozen=True)
class SeparationParams:
    sample_size: int = 5_000
    max_cluster_count: int = 1_000
    """The test is skipped above this, since it compares every pair of clusters."""
    boundary_ratio: float = 1.5
    """A point is near a boundary if the ratio of its two smallest squared distances is below this."""
    max_boundary_fraction: float = 0.002


PARAMS = SeparationParams()


def is_well_separated(points: Floats, partition: Partition) -> bool:
    """Whether neither relocating a centroid nor shifting a boundary is likely to lower the SSE.

    Merging any two clusters must cost more than any cluster's whole SSE, which bounds the gain from
    splitting it, and hardly any point may be near a boundary.
    """
    count = len(partition.cluster_sse)
    centroids, sizes = partition.centroids[:, :count].T, partition.sizes[:count]
    if not 2 <= count <= PARAMS.max_cluster_count or not sizes.all():
        return False
    merge_costs = _compute_distances(centroids, centroids) / np.add.outer(1 / sizes, 1 / sizes)
    np.fill_diagonal(merge_costs, np.inf)
    if merge_costs.min() <= partition.cluster_sse.max():
        return False
    distances = _compute_distances(points[:: 1 + len(points) // PARAMS.sample_size], centroids)
    nearest, second = np.partition(distances, 1)[:, :2].T
    return bool(np.mean(second < PARAMS.boundary_ratio * nearest) <= PARAMS.max_boundary_fraction)


def _compute_distances(points: Floats, centroids: Floats) -> Floats:
    """Return the squared distances by point and centroid. BLAS could round differently on more threads."""
    by_dimension = points.T.copy()
    return np.array([((by_dimension - centroid[:, None]) ** 2).sum(0) for centroid in centroids]).T


@dataclass(frozen=True)
class WellSeparated:
    """Stop once the best solution is one that the operators have found to be well separated."""

    fitness_values: set[float] = field(default_factory=set)

    def get_stop_reason(self, state: SearchState) -> StopReason | None:
        return StopReason.STALLED if state.best.fitness in self.fitness_values else None
