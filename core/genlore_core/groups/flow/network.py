"""Successive shortest paths for items that each join several different groups of bounded size.

The nodes are the groups and a sink, as in Bradley, Bennett and Demiriz (2000). Each item is always in the
groups that minimise cost plus potential. An edge moves the copy of an item for which that move costs least,
and the sink's edges transfer target size between groups. Copy c of item i has the index `i * copy_count + c`.

Call `insert_items`, `initialize_excess` and `augment_paths`, in that order.
"""

import math
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.shortest_path import find_shortest_path
from genlore_core.kernels.simd import LANE_COUNT, pad_to_lanes

OPTIMAL, UNFINISHED, INFEASIBLE = range(3)


class Network(NamedTuple):
    """A `DenseNetwork`, with the copies of each group in a circular doubly linked list."""

    copy_count: int
    unassigned_group: int
    """The only group that can hold several copies of an item, or -1."""
    costs: Floats
    """By item and group. It is infinite where the item may not join, or is a member already."""
    copy_groups: Ints
    copy_costs: Floats
    """Each copy's cost in its group. It is minus infinity for a fixed copy, which no edge moves."""
    heads: Ints
    next_copies: Ints
    previous_copies: Ints
    sizes: Ints
    min_sizes: Ints
    max_sizes: Ints
    excess: Ints
    """A group's size minus its target size."""
    edge_costs: Floats
    edge_copies: Ints
    path_copies: Ints
    potentials: Floats
    frontier: Floats
    path_costs: Floats
    predecessors: Floats


def build_network(
    costs: Floats, copy_count: int, unassigned_group: int, size_bounds: tuple[Ints, Ints], potentials: Floats
) -> Network:
    """Allocate a network, which modifies `costs`. A cost of minus infinity fixes an item in that group."""
    item_count, group_count = costs.shape
    padded_count = pad_to_lanes(group_count + 1)
    copy_groups, next_copies, previous_copies = np.zeros((3, item_count * copy_count), np.int32)
    frontier, path_costs, predecessors = np.zeros((3, padded_count))
    return Network(
        copy_count=copy_count,
        unassigned_group=unassigned_group,
        costs=costs,
        copy_groups=copy_groups,
        copy_costs=np.zeros(item_count * copy_count),
        heads=np.zeros(group_count, np.int32),
        next_copies=next_copies,
        previous_copies=previous_copies,
        sizes=np.zeros(group_count, np.int64),
        min_sizes=size_bounds[0].astype(np.int64),
        max_sizes=size_bounds[1].astype(np.int64),
        excess=np.zeros(group_count + 1, np.int64),
        edge_costs=np.full((group_count + 1, padded_count), math.inf),
        edge_copies=np.full((group_count, group_count), -1, np.int32),
        path_copies=np.zeros(group_count + 1, np.int32),
        potentials=np.append(potentials, np.zeros(padded_count - group_count)),
        frontier=frontier,
        path_costs=path_costs,
        predecessors=predecessors,
    )


@kernel
def insert_items(network: Network, start: int, end: int) -> bool:
    """Put items `start` to `end - 1` in their best groups. Return False if one has too few groups."""
    for item in range(start, end):
        copies = range(item * network.copy_count, (item + 1) * network.copy_count)
        for copy in copies:
            group = _find_best_group(network, item)
            if group < 0:
                return False
            _insert_copy(network, copy, group)
        for copy in copies:
            _relax_edges(network, copy)
    return True


@kernel
def initialize_excess(network: Network) -> None:
    """Set the target sizes that the potentials imply."""
    sink = len(network.sizes)
    for group in range(sink):
        low = network.max_sizes[group] if network.potentials[group] > 0 else network.min_sizes[group]
        high = network.min_sizes[group] if network.potentials[group] < 0 else network.max_sizes[group]
        network.excess[group] = network.sizes[group] - min(max(network.sizes[group], low), high)
        network.excess[sink] -= network.excess[group]
        _update_sink_edges(network, group)


@kernel
def augment_paths(network: Network, max_work: int) -> tuple[int, int]:
    """Push excess along shortest paths until `max_work`. Return the status, and the work done."""
    sink, work = len(network.sizes), 0
    while work < max_work:
        source = 0
        for node in range(sink + 1):
            source = node if network.excess[node] > network.excess[source] else source
        if network.excess[source] <= 0:
            return OPTIMAL, work
        end, visited_count = find_shortest_path(network, source)
        if end < 0:
            return INFEASIBLE, work
        work += visited_count * (4 * sink // LANE_COUNT + 20) + 3 * sink + _push_path(network, source, end)
    return UNFINISHED, work


@inline
def _push_path(network: Network, source: int, end: int) -> int:
    """Push one unit of excess, and return the work. A move changes other edges, so all are read first."""
    sink, work, node = len(network.sizes), 0, end
    while node != source:
        previous = int(network.predecessors[node])
        network.path_copies[node] = -1 if sink in (node, previous) else network.edge_copies[previous, node]
        node = previous
    node = end
    while node != source:
        previous = int(network.predecessors[node])
        network.excess[previous] -= 1
        network.excess[node] += 1
        if network.path_copies[node] >= 0:
            work += _move_copy(network, network.path_copies[node], node)
        else:
            _update_sink_edges(network, min(node, previous))
        node = previous
    return work


@inline
def _move_copy(network: Network, copy: int, target: int) -> int:
    """Move a copy, update every edge that this changes, and return the work."""
    item, source, group_count = copy // network.copy_count, network.copy_groups[copy], len(network.sizes)
    following, preceding = network.next_copies[copy], network.previous_copies[copy]
    network.next_copies[preceding], network.previous_copies[following] = following, preceding
    network.heads[source] = following
    network.sizes[source] -= 1
    network.costs[item, source] = network.copy_costs[copy]
    _insert_copy(network, copy, target)
    work = 2 * group_count
    for group in range(group_count):
        if network.edge_copies[source, group] == copy:
            work += _recompute_edge(network, source, group)
    _relax_edges(network, copy)
    for sibling in range(item * network.copy_count, (item + 1) * network.copy_count):
        if network.edge_copies[network.copy_groups[sibling], target] == sibling:
            work += _recompute_edge(network, network.copy_groups[sibling], target)
        _relax_edge(network, sibling, network.copy_groups[sibling], source)
    return work


@inline
def _find_best_group(network: Network, item: int) -> int:
    """Return the group of least cost plus potential, or -1. The group with the most room wins a tie."""
    best, min_cost, min_surplus = -1, math.inf, 0
    for group in range(len(network.sizes)):
        cost = network.costs[item, group] + network.potentials[group]
        if cost <= min_cost and cost < math.inf:
            surplus = network.sizes[group] - network.max_sizes[group]
            if cost < min_cost or surplus < min_surplus:
                best, min_cost, min_surplus = group, cost, surplus
    return best


@inline
def _insert_copy(network: Network, copy: int, group: int) -> None:
    item = copy // network.copy_count
    network.copy_groups[copy], network.copy_costs[copy] = group, network.costs[item, group]
    if group != network.unassigned_group:
        network.costs[item, group] = math.inf
    if not network.sizes[group]:
        network.heads[group] = network.previous_copies[copy] = copy
    following = network.heads[group]
    preceding = network.previous_copies[following]
    network.next_copies[copy], network.previous_copies[copy] = following, preceding
    network.next_copies[preceding] = network.previous_copies[following] = copy
    network.sizes[group] += 1


@inline
def _relax_edge(network: Network, copy: int, source: int, target: int) -> None:
    cost = network.costs[copy // network.copy_count, target] - network.copy_costs[copy]
    if cost < network.edge_costs[source, target]:
        network.edge_costs[source, target], network.edge_copies[source, target] = cost, copy


@inline
def _relax_edges(network: Network, copy: int) -> None:
    source, item, own_cost = network.copy_groups[copy], copy // network.copy_count, network.copy_costs[copy]
    for target in range(len(network.sizes)):
        cost = network.costs[item, target] - own_cost
        if cost < network.edge_costs[source, target]:
            network.edge_costs[source, target], network.edge_copies[source, target] = cost, copy


@inline
def _recompute_edge(network: Network, source: int, target: int) -> int:
    """Find an edge's copy after the previous one became unavailable, and return the work.

    A tie with the previous cost ends the scan, and the next scan starts there.
    """
    previous_cost, copy = network.edge_costs[source, target], network.heads[source]
    network.edge_costs[source, target], network.edge_copies[source, target] = math.inf, -1
    for scanned_count in range(network.sizes[source]):
        _relax_edge(network, copy, source, target)
        if network.edge_costs[source, target] <= previous_cost:
            network.heads[source] = copy
            return 6 * (scanned_count + 1)
        copy = network.next_copies[copy]
    return int(6 * network.sizes[source])


@inline
def _update_sink_edges(network: Network, group: int) -> None:
    sink, target_size = len(network.sizes), network.sizes[group] - network.excess[group]
    network.edge_costs[group, sink] = 0.0 if target_size < network.max_sizes[group] else math.inf
    network.edge_costs[sink, group] = 0.0 if target_size > network.min_sizes[group] else math.inf
