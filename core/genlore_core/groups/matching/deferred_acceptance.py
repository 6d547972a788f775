"""Applicant-proposing deferred acceptance (Gale and Shapley, 1962), with ties broken by a fixed lottery."""

from heapq import heappush, heappushpop
from typing import NamedTuple

import numpy as np

from genlore_core.groups.matching.market import Market
from genlore_core.kernels.arrays import Bools, Ints

_LOTTERY_BITS = 31
"""A proposal's key is its priority, then whether it is an incumbent's, and then this many bits of lottery."""


class Matching(NamedTuple):
    """The outcome of deferred acceptance.

    Attributes:
        group_indices: By round and item; -1 for an item that every group on its list has rejected.
        is_tie_free: Whether no tie decided a step. No stable solution then gives any item a better rank.
    """

    group_indices: Ints
    is_tie_free: bool


def run_deferred_acceptance(market: Market, capacities: Ints, incumbents: Ints | None = None) -> Matching:
    """Match the applicants to the groups that they list. Pinned items keep their seats.

    Args:
        market: The ranks and priorities.
        capacities: The seats of each group, with a row for each round.
        incumbents: Group indices by round and item, in favour of which ties are broken.
    """
    rng, applicant_count = np.random.default_rng(0), len(market.default_priorities)
    lottery, entries = rng.permutation(applicant_count), np.flatnonzero(market.ranks < market.unlisted_rank)
    is_incumbent = _mark_incumbents(market, incumbents)[entries]
    applicants, ranks = market.entry_applicants[entries], market.ranks[entries]
    levels = applicants * market.unlisted_rank + ranks
    order = np.argsort(levels + 0.25 * rng.random(len(entries)) - 0.5 * is_incumbent)
    entries, levels = entries[order], levels[order]
    keys = (2 * market.priorities[entries] + is_incumbent[order]) << _LOTTERY_BITS | lottery[applicants]
    pinned_counts = np.bincount(market.pins[market.pins >= 0], minlength=market.group_count)
    starts = np.searchsorted(applicants, np.arange(applicant_count + 1))
    held_keys, ends, has_priority_tie = _make_proposals(
        market,
        keys,
        market.entry_lanes[entries],
        starts,
        np.argsort(lottery),
        (capacities - pinned_counts).ravel(),
    )
    is_tied_to_next = np.append(levels[1:] == levels[:-1], False)
    has_rank_tie = (is_tied_to_next & (np.arange(len(entries)) < ends[applicants])).any()
    lanes = np.repeat(np.arange(len(held_keys)), list(map(len, held_keys)))
    tickets = np.array([key for keys in held_keys for key in keys], np.int64) % 2**_LOTTERY_BITS
    group_indices = _seat_applicants(market, np.argsort(lottery)[tickets], lanes % market.group_count)
    return Matching(group_indices, not (has_priority_tie or has_rank_tie))


def _mark_incumbents(market: Market, incumbents: Ints | None) -> Bools:
    if incumbents is None:
        return np.zeros(len(market.cells), np.bool_)
    return np.isin(market.cells, (market.applicants * market.group_count + incumbents)[incumbents >= 0])


def _make_proposals(
    market: Market, keys: Ints, lanes: Ints, starts: Ints, ticket_holders: Ints, seat_counts: Ints
) -> tuple[list[list[int]], Ints, bool]:
    """Let each applicant propose down its list, from `starts`, until it is held or the list ends.

    Returns:
        The keys that each lane holds, the end of each applicant's proposals, and whether a lane rejected an
        applicant while it held one of the same priority.
    """
    heaps: list[list[int]] = [[] for _ in seat_counts]
    cursors, ends, holders, seats = (
        array.tolist() for array in (starts[:-1], starts[1:], ticket_holders, seat_counts)
    )
    proposal_keys, proposal_lanes, has_tie = keys.data, lanes.data, False
    for applicant in market.applicants.ravel().tolist():
        while (cursor := cursors[applicant]) < ends[applicant]:
            cursors[applicant] += 1
            heap, key = heaps[lane := proposal_lanes[cursor]], proposal_keys[cursor]
            if len(heap) < seats[lane]:
                heappush(heap, key)
                break
            if heap:
                key = heappushpop(heap, key)
                has_tie |= (key ^ heap[0]) >> _LOTTERY_BITS + 1 == 0
                applicant = holders[key % 2**_LOTTERY_BITS]
    return heaps, np.array(cursors, np.int64), has_tie


def _seat_applicants(market: Market, applicants: Ints, groups: Ints) -> Ints:
    """Give each accepted proposal to one copy of its applicant."""
    order = np.argsort(applicants, kind="stable")
    copies = np.arange(len(order)) - np.searchsorted(applicants[order], applicants[order])
    group_indices = np.tile(market.pins, len(market.applicants))
    group_indices[market.copies[applicants[order], copies]] = groups[order]
    return group_indices.reshape(market.applicants.shape)
