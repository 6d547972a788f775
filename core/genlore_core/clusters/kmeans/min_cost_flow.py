"""Size-constrained assignment of points to fixed centroids, as a minimum-cost flow.

The formulation is that of Bradley, Bennett and Demiriz (2000), solved by successive shortest paths on a
network with one node for each cluster rather than for each point. Each point is in the cluster that
minimises squared distance plus node potential, so the assignment is always optimal for its sizes. Excess
rows then follow shortest paths, on which each edge moves one point. An extra node, the sink, transfers
target size between clusters within the bounds.

Call `insert_points`, `initialize_flow` and `augment_paths`, in that order. The potentials warm-start the
next assignment, which then has few rows to move. With pairwise constraints the result is approximate.
"""

import math
from typing import NamedTuple

import numpy as np

from genlore_core.clusters.kmeans.partition import (
    compute_centroid_distances,
    compute_squared_distance,
    count_conflicts,
    has_cannot_links,
)
from genlore_core.clusters.kmeans.points import PointSet
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.shortest_path import find_shortest_path
from genlore_core.kernels.simd import (
    LANE_COUNT,
    find_first_lane,
    load,
    make_prefix_mask,
    minimum,
    pad_to_lanes,
    reduce_min,
    select,
    splat,
    store,
)

MAX_FLOW_CLUSTERS = 2_000
"""The network has an edge between every two clusters, so its size is quadratic in their number."""

_MAX_BUCKET_EDGES = 2_000_000
"""Limits the number of buckets, and so the size of `FlowNetwork.bucket_edge_costs`."""

_POTENTIAL_TOLERANCE = 1e-9
"""A potential below this fraction of the largest is rounding error, and counts as 0."""


class FlowNetwork(NamedTuple):
    """The residual network. Its nodes are the clusters, followed by the sink."""

    centroids: Floats
    labels: Ints
    min_size: int
    max_size: int
    potentials: Floats
    target_sizes: Ints
    excess: Ints
    """For each node, its number of rows minus its target size."""
    edge_costs: Floats
    """The minimum cost of moving a point from one cluster to another."""
    bucket_edge_costs: Floats
    """The same for each bucket of a cluster's points, so that a move rescans only one bucket."""
    bucket_heads: Ints
    next_in_bucket: Ints
    """With `bucket_heads`, the buckets as linked lists of points, terminated by -1."""
    point_costs: Floats
    """Scratch space for one point's squared distance to each centroid."""
    frontier: Floats
    """Dijkstra's tentative distances. A visited node has NaN here, and its distance in `path_costs`."""
    path_costs: Floats
    predecessors: Floats


def build_flow_network(
    point_set: PointSet, centroids: Floats, labels: Ints, cluster_count: int, min_size: int, max_size: int
) -> FlowNetwork:
    padded_count = pad_to_lanes(cluster_count + 1)
    bucket_count = max(
        1,
        min(
            math.isqrt(len(point_set.points) // cluster_count),
            _MAX_BUCKET_EDGES // (cluster_count * padded_count),
        ),
    )
    potentials, point_costs, frontier, path_costs, predecessors = np.zeros((5, padded_count))
    return FlowNetwork(
        centroids,
        labels,
        min_size,
        max_size,
        potentials,
        np.zeros(cluster_count, np.int64),
        np.zeros(cluster_count + 1, np.int64),
        np.empty((cluster_count + 1, padded_count)),
        np.empty((cluster_count, bucket_count, padded_count)),
        np.empty((cluster_count, bucket_count), np.int32),
        np.empty(len(point_set.points), np.int32),
        point_costs,
        frontier,
        path_costs,
        predecessors,
    )


@kernel
def insert_points(
    point_set: PointSet, network: FlowNetwork, start: int, end: int, unit_weights_only: bool
) -> None:
    """Assign points `start` to `end - 1` to their best clusters and buckets, in O(d k / 16) each.

    With `unit_weights_only`, every point keeps its label, and only points of one row may move later.
    """
    if start == 0:
        network.bucket_heads[:] = -1
        network.bucket_edge_costs[:] = math.inf
        network.excess[:] = 0
    for point in range(start, end):
        _compute_point_costs(point_set, network, point)
        cluster = (
            network.labels[point] if unit_weights_only else _find_best_cluster(network, network.labels[point])
        )
        network.labels[point] = cluster
        network.excess[cluster] += int(point_set.weights[point])
        if point_set.weights[point] == 1 or not unit_weights_only:
            _add_to_bucket(network, point, cluster)
            _update_bucket_edges(point_set, network, point, cluster)


@kernel
def initialize_flow(network: FlowNetwork) -> int:
    """Set the target sizes that the potentials imply, and return the total excess in rows."""
    sink, total_excess, tolerance = len(network.target_sizes), 0, 0.0
    network.edge_costs[:] = math.inf
    for cluster in range(sink):
        tolerance = max(tolerance, _POTENTIAL_TOLERANCE * abs(network.potentials[cluster]))
    for cluster in range(sink):
        size = network.excess[cluster]
        potential = network.potentials[cluster] - network.potentials[sink]
        potential = potential if abs(potential) > tolerance else 0.0
        network.potentials[cluster] = potential
        if potential > 0:
            target_size = network.max_size
        elif potential < 0:
            target_size = network.min_size
        else:
            target_size = min(max(size, network.min_size), network.max_size)
        network.target_sizes[cluster], network.excess[cluster] = target_size, size - target_size
        network.excess[sink] -= size - target_size
        total_excess += max(size - target_size, 0)
        _update_cluster_edges(network, cluster)
    network.potentials[sink] = 0
    return total_excess + max(network.excess[sink], 0)


@kernel
def augment_paths(
    point_set: PointSet, network: FlowNetwork, path_count: int, max_work: int
) -> tuple[int, int]:
    """Push excess along up to `path_count` shortest paths, stopping at `max_work`.

    Returns:
        An upper bound on the number of paths still needed, and the work units used.
    """
    sink, work = len(network.target_sizes), 0
    bucket_count, vector_count = network.bucket_heads.shape[1], len(network.potentials) // LANE_COUNT
    bucket_size = len(point_set.points) // (sink * bucket_count)
    step_work = (bucket_size + 2) * (vector_count + 2) * (
        len(network.centroids) + 2
    ) + bucket_count * vector_count
    while path_count and work < max_work:
        source = 0
        for node in range(sink + 1):
            source = node if network.excess[node] > network.excess[source] else source
        if network.excess[source] <= 0:
            return 0, work
        node, visited_count = find_shortest_path(network, source)
        path_count -= 1
        work += visited_count * (4 * vector_count + 20) + 3 * sink
        if node < 0:
            network.excess[source] = 0  # cannot-links block every move out of this cluster
        while node >= 0 and node != source:
            previous = int(network.predecessors[node])
            _push_flow(point_set, network, previous, node)
            node = previous
            work += step_work
    return path_count, work


@kernel(no_cpython_wrapper=True)
def _push_flow(point_set: PointSet, network: FlowNetwork, source: int, target: int) -> None:
    """Push flow along one edge: move a point, or change a target size if the edge touches the sink."""
    sink, row_count = len(network.target_sizes), 1
    if source == sink or target == sink:
        network.target_sizes[min(source, target)] += 1 if target == sink else -1
        _update_cluster_edges(network, min(source, target))
    else:
        bucket = 0
        for other in range(network.bucket_heads.shape[1]):
            if (
                network.bucket_edge_costs[source, other, target]
                < network.bucket_edge_costs[source, bucket, target]
            ):
                bucket = other
        moved_point = _find_point_to_move(point_set, network, source, bucket, target)
        point = network.bucket_heads[source, bucket]
        network.bucket_heads[source, bucket] = -1
        network.bucket_edge_costs[source, bucket, :] = math.inf
        while point >= 0:
            next_point = network.next_in_bucket[point]
            cluster = target if point == moved_point else source
            network.labels[point] = cluster
            _add_to_bucket(network, point, cluster)
            _compute_point_costs(point_set, network, point)
            _update_bucket_edges(point_set, network, point, cluster)
            point = next_point
        _update_cluster_edges(network, source)
        _update_cluster_edges(network, target)
        row_count = int(point_set.weights[moved_point]) if moved_point >= 0 else 0
    network.excess[source] -= row_count
    network.excess[target] += row_count


@inline
def _find_point_to_move(
    point_set: PointSet, network: FlowNetwork, source: int, bucket: int, target: int
) -> int:
    """Return the bucket's lowest-cost point to move, or -1 if cannot-links now block all of them."""
    point, moved_point, min_cost = network.bucket_heads[source, bucket], -1, math.inf
    while point >= 0:
        cost = compute_squared_distance(point_set.points, point, network.centroids, target)
        cost -= compute_squared_distance(point_set.points, point, network.centroids, source)
        if cost < min_cost and not count_conflicts(point_set, network.labels, point, target):
            moved_point, min_cost = point, cost
        point = network.next_in_bucket[point]
    return moved_point


@inline
def _compute_point_costs(point_set: PointSet, network: FlowNetwork, point: int) -> None:
    """Fill `point_costs` for `point`. A cluster that holds a cannot-link neighbour costs infinity."""
    for first in range(0, len(network.target_sizes), LANE_COUNT):
        distance = compute_centroid_distances(point_set.points, point, network.centroids, first)
        valid_lanes = make_prefix_mask(len(network.target_sizes) - first)
        store(network.point_costs, first, select(valid_lanes, distance, splat(math.inf)))
    if has_cannot_links(point_set, point):
        for i in range(point_set.cannot_link_starts[point], point_set.cannot_link_starts[point + 1]):
            network.point_costs[network.labels[point_set.cannot_links[i]]] = math.inf


@inline
def _find_best_cluster(network: FlowNetwork, default: int) -> int:
    """Return the cluster that minimises `point_costs` plus potential, or `default` if none is finite."""
    min_cost = splat(math.inf)
    for first in range(0, len(network.target_sizes), LANE_COUNT):
        min_cost = minimum(load(network.point_costs, first) + load(network.potentials, first), min_cost)
    cost = reduce_min(min_cost)
    for first in range(0, len(network.target_sizes), LANE_COUNT):
        matching_lanes = load(network.point_costs, first) + load(network.potentials, first) == splat(cost)
        if matching_lanes and cost < math.inf:
            return first + find_first_lane(matching_lanes)
    return default


@inline
def _add_to_bucket(network: FlowNetwork, point: int, cluster: int) -> None:
    bucket = point % network.bucket_heads.shape[1]
    network.next_in_bucket[point] = network.bucket_heads[cluster, bucket]
    network.bucket_heads[cluster, bucket] = point


@inline
def _update_bucket_edges(point_set: PointSet, network: FlowNetwork, point: int, cluster: int) -> None:
    """Lower the edge costs of the bucket of `point`, whose distances are in `point_costs`."""
    bucket_count = network.bucket_heads.shape[1]
    current_cost = splat(compute_squared_distance(point_set.points, point, network.centroids, cluster))
    offset = (cluster * bucket_count + point % bucket_count) * len(network.potentials)
    for first in range(0, len(network.target_sizes), LANE_COUNT):
        cost = load(network.point_costs, first) - current_cost
        store(
            network.bucket_edge_costs,
            offset + first,
            minimum(cost, load(network.bucket_edge_costs, offset + first)),
        )


@inline
def _update_cluster_edges(network: FlowNetwork, cluster: int) -> None:
    """Recompute the edges of `cluster`: the minimum over its buckets, and those to and from the sink."""
    sink = len(network.target_sizes)
    bucket_count = network.bucket_heads.shape[1]
    padded_count = len(network.potentials)
    for first in range(0, sink, LANE_COUNT):
        min_cost = splat(math.inf)
        for bucket in range(bucket_count):
            offset = (cluster * bucket_count + bucket) * padded_count
            min_cost = minimum(load(network.bucket_edge_costs, offset + first), min_cost)
        store(network.edge_costs, cluster * padded_count + first, min_cost)
    network.edge_costs[cluster, sink] = 0.0 if network.target_sizes[cluster] < network.max_size else math.inf
    network.edge_costs[sink, cluster] = 0.0 if network.target_sizes[cluster] > network.min_size else math.inf
