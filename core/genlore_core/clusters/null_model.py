"""Whether a clustering separates its rows better than k-means separates points that have no clusters."""

import warnings
from dataclasses import dataclass

import numpy as np

from genlore_core.clusters.silhouette import compute_silhouette
from genlore_core.kernels.arrays import Floats


@dataclass(frozen=True)
class NullModelParams:
    """The comparison with uniform points that have the data's covariance.

    Attributes:
        max_silhouette: Uniform points reach this only on a line, so a higher value needs no comparison.
        max_clusters: With more clusters, the sample would be too small to compare.
        max_dimensions: The covariance of more dimensions is not computed.
        min_rows_per_cluster: With fewer, chance dominates both silhouettes.
        sample_size: The limit on the uniform points.
        margin: A silhouette must exceed the reference by this, plus `noise_margin` / √rows.
    """

    max_silhouette: float = 0.66
    max_clusters: int = 30
    max_dimensions: int = 500
    min_rows_per_cluster: int = 10
    sample_size: int = 1000
    margin: float = 0.02
    noise_margin: float = 0.3


_PARAMS = NullModelParams()


def describe_missing_structure(rows: Floats, cluster_count: int, silhouette: float) -> list[str]:
    """Return a note if `silhouette` is no higher than that of uniform points, as in the gap statistic."""
    is_comparable = (
        1 < cluster_count <= min(_PARAMS.max_clusters, len(rows) // _PARAMS.min_rows_per_cluster)
        and rows.shape[1] <= _PARAMS.max_dimensions
    )
    if not (is_comparable and silhouette < _PARAMS.max_silhouette):
        return []
    from scipy.cluster.vq import kmeans2

    sample = rows[:: 1 + len(rows) // _PARAMS.sample_size]
    spreads, rng = np.linalg.svd(sample - sample.mean(axis=0), compute_uv=False), np.random.default_rng(0)
    points = rng.random((len(sample), len(spreads))) * spreads / (spreads[0] or 1)
    with warnings.catch_warnings(action="ignore"):  # about empty clusters
        labels = kmeans2(points, points[:cluster_count], iter=30, minit="matrix")[1]
    reference = compute_silhouette(points, np.unique(labels, return_inverse=True)[1]).value
    if silhouette > reference + _PARAMS.margin + _PARAMS.noise_margin / len(sample) ** 0.5:
        return []
    return [
        f"The rows show no clear structure at {cluster_count} clusters: the silhouette is {silhouette:.2f}, "
        f"and evenly scattered points with the same spread get {reference:.2f}."
    ]
