"""Stable improvement cycles, which recover what the lottery of deferred acceptance loses on ties.

An item may move to a group that it ranks at least as high as its own, if no item of higher priority envies
that group. A cycle of such moves keeps a matching stable, and makes nobody worse off.
"""

from collections import defaultdict, deque
from collections.abc import Iterator

import numpy as np

from genlore_core.groups.matching.market import Market
from genlore_core.kernels.arrays import Ints

_MAX_WORK = 20_000_000
"""The limit on the entries that all passes read."""
_WORK_PER_EDGE = 10
"""An edge of a breadth-first search costs as much as this many entries."""
_NO_ITEM = -1


def apply_improvement_cycles(market: Market, group_indices: Ints, min_sizes: Ints) -> Ints:
    """Return a solution that no cycle improves, or the one reached at the limit on the work.

    Args:
        market: A market whose applicants are single items.
        group_indices: A group for each round and item.
        min_sizes: For each group: the size below which no move may take it.
    """
    round_offsets = np.arange(len(group_indices))[:, None] * market.group_count
    lanes = (group_indices + round_offsets).ravel()
    ranks = market.get_ranks_and_priorities(market.applicants, group_indices)[0].ravel()
    entries, work = np.flatnonzero(market.ranks < market.unlisted_rank), 0
    while work < _MAX_WORK:
        entries = entries[market.ranks[entries] <= ranks[market.entry_applicants[entries]]]
        graph = _MoveGraph(market, entries, lanes, ranks, min_sizes)
        moves = [
            entry for cycle in graph.find_cycles(_MAX_WORK - work) for entry in cycle if entry != _NO_ITEM
        ]
        if not moves:
            break
        lanes[market.entry_applicants[moves]] = market.entry_lanes[moves]
        ranks[market.entry_applicants[moves]] = market.ranks[moves]
        work += len(entries) + len(lanes) + graph.work
    return np.asarray(lanes.reshape(group_indices.shape) - round_offsets, np.int32)


class _MoveGraph:
    """The best permitted move between each two lanes.

    Each round has one more node, which closes a chain of moves: from a group with room, to a group that
    nobody envies and that can lose a member.
    """

    def __init__(self, market: Market, entries: Ints, lanes: Ints, ranks: Ints, min_sizes: Ints) -> None:
        round_count = len(market.applicants)
        lane_count, items = round_count * market.group_count, market.entry_applicants[entries]
        sources, targets, priorities = lanes[items], market.entry_lanes[entries], market.priorities[entries]
        gains, top_priorities = ranks[items] - market.ranks[entries], np.full(lane_count, -1)
        np.maximum.at(top_priorities, targets[gains > 0], priorities[gains > 0])
        moves = np.flatnonzero((priorities >= top_priorities[targets]) & (sources != targets))
        moves = moves[np.argsort(-gains[moves], kind="stable")]
        moves = moves[np.sort(np.unique(sources[moves] * lane_count + targets[moves], return_index=True)[1])]
        self.edges: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for source, target, entry in np.column_stack([sources, targets, entries])[moves].tolist():
            self.edges[source][target] = entry
        self.improving_edges: list[list[int]] = np.column_stack([sources, targets])[
            moves[gains[moves] > 0]
        ].tolist()
        sizes = np.bincount(lanes, minlength=lane_count).reshape(round_count, -1)
        for lane in np.flatnonzero((sizes < market.capacities) & (market.can_open | (sizes > 0))).tolist():
            self.edges[lane][lane_count + lane // market.group_count] = _NO_ITEM
        for lane in np.flatnonzero((sizes > min_sizes).ravel() & (top_priorities < 0)).tolist():
            self.edges[lane_count + lane // market.group_count][lane] = _NO_ITEM
        self.work = _WORK_PER_EDGE * len(moves)

    def find_cycles(self, max_work: int) -> Iterator[list[int]]:
        """Yield the entries of node-disjoint cycles that each have an improving move."""
        for source, target in self.improving_edges:
            if (
                self.work < max_work
                and target in self.edges[source]
                and (path := self._find_path(target, source))
            ):
                yield [
                    self.edges[node][successor]
                    for node, successor in zip(path, [*path[1:], target], strict=True)
                ]
                for node in path:
                    self.edges[node].clear()

    def _find_path(self, start: int, end: int) -> list[int]:
        """Return the nodes of a shortest path, or an empty list."""
        predecessors, queue = {start: start}, deque([start])
        while queue and end not in predecessors:
            node = queue.popleft()
            self.work += _WORK_PER_EDGE * len(self.edges[node])
            for successor in self.edges[node]:
                if successor not in predecessors:
                    predecessors[successor] = node
                    queue.append(successor)
        path = [end] if end in predecessors else []
        while path and path[-1] != start:
            path.append(predecessors[path[-1]])
        return path[::-1]
