"""The shortest-path step of a minimum-cost flow, on a network that has an edge between every two nodes."""

import math
from typing import Protocol

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline
from genlore_core.kernels.simd import (
    LANE_COUNT,
    find_first_lane,
    load,
    minimum,
    reduce_min,
    select,
    splat,
    store,
)


class DenseNetwork(Protocol):
    """The fields that a named tuple needs. Each row of floats is padded to a multiple of `LANE_COUNT`."""

    @property
    def excess(self) -> Ints:
        """Each node's surplus. A deficit is negative."""

    @property
    def edge_costs(self) -> Floats:
        """By source and target node. An absent edge costs infinity."""

    @property
    def potentials(self) -> Floats:
        """An edge's cost, plus its target's potential, minus its source's, is never negative."""

    @property
    def frontier(self) -> Floats:
        """The tentative distances. A visited node has NaN here, and its distance in `path_costs`."""

    @property
    def path_costs(self) -> Floats: ...

    @property
    def predecessors(self) -> Floats: ...


@inline
def find_shortest_path(network: DenseNetwork, source: int) -> tuple[int, int]:
    """Run Dijkstra's algorithm from `source` to the nearest node with a deficit.

    The potentials are then raised so that no reduced cost is negative.

    Returns:
        That node, or -1 if none is reachable; and the number of nodes visited.
    """
    network.frontier[:] = math.inf
    network.path_costs[:] = math.inf
    node, path_cost, visited_count = source, 0.0, 0
    while network.excess[node] >= 0:
        network.path_costs[node], network.frontier[node] = path_cost, math.nan  # `minimum` ignores NaN
        min_costs = splat(math.inf)
        visited_count += 1
        for first in range(0, len(network.potentials), LANE_COUNT):
            edge_costs = load(network.edge_costs, node * len(network.potentials) + first)
            edge_costs = edge_costs + load(network.potentials, first)
            new_costs = edge_costs + splat(path_cost - network.potentials[node])
            old_costs = load(network.frontier, first)
            predecessors = select(new_costs < old_costs, splat(node), load(network.predecessors, first))
            store(network.predecessors, first, predecessors)
            store(network.frontier, first, minimum(new_costs, old_costs))
            min_costs = minimum(minimum(new_costs, old_costs), min_costs)
        path_cost = reduce_min(min_costs)
        if path_cost == math.inf:
            return -1, visited_count
        for first in range(0, len(network.potentials), LANE_COUNT):
            matching_lanes = load(network.frontier, first) == splat(path_cost)
            node = first + find_first_lane(matching_lanes) if matching_lanes else node
    for other in range(len(network.excess)):
        network.potentials[other] += max(path_cost - network.path_costs[other], 0.0)
    return node, visited_count
