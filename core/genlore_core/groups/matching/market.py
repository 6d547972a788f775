"""A two-sided market, and the aggregate that counts its blocking pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genlore_core.groups.local_search.kernel_data import ROOM_CUTOFF, TOP_PRIORITY
from genlore_core.groups.model.accumulators import PreferenceSum
from genlore_core.kernels.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Market:
    """The applicants' ranks of the groups, and the groups' priorities over the applicants.

    An applicant is an item in one round. It blocks with a group that it ranks strictly above its own, if its
    priority is strictly above the group's cutoff. The cutoff is the lowest priority among the members.

    As an input of an expression, a market is an aggregate: the number of blocking pairs.

    Attributes:
        applicants: By round and item. The copies of an item, under `groups_per_item`, are one applicant.
        cells: `applicant * group_count + group` for each entry, in ascending order.
        ranks: Each entry's rank. Lower is better.
        priorities: Each entry's priority, from 0. Higher is better.
        unlisted_rank: The rank of a group without an entry, and of being unplaced.
        default_priorities: Each applicant's priority in the groups for which it has no entry.
        capacities: For each group, including that of the unplaced items: the size below which it has room.
        can_open: For each group: whether it has room when it is empty.
        pins: Each item's pinned group, or -1. A pinned item ranks no group, and has the top priority.
        may_join_unlisted: For each applicant: False only if `allow` permits it no group but its choices.
    """

    applicants: Ints
    cells: Ints
    ranks: Ints
    priorities: Ints
    unlisted_rank: int
    default_priorities: Ints
    capacities: Ints
    can_open: Bools
    pins: Ints
    may_join_unlisted: Bools

    @property
    def group_count(self) -> int:
        return len(self.capacities)

    @property
    def copy_count(self) -> int:
        return self.applicants.size // len(self.default_priorities)

    @cached_property
    def copies(self) -> Ints:
        """For each applicant: `round * item_count + item` for each of its copies."""
        return np.argsort(self.applicants.ravel(), kind="stable").reshape(-1, self.copy_count)

    @cached_property
    def entry_applicants(self) -> Ints:
        return self.cells // self.group_count

    @cached_property
    def entry_lanes(self) -> Ints:
        """For each entry: `round * group_count + group`."""
        rounds = self.entry_applicants // (len(self.default_priorities) // len(self.applicants))
        return rounds * self.group_count + self.cells % self.group_count

    def list_choices(self) -> PreferenceSum:
        """Return an entry of 1 for each item, in each round, and each group that it lists."""
        entries = np.flatnonzero(self.ranks < self.unlisted_rank)
        indices = self.copies[self.entry_applicants[entries]].ravel()
        groups = np.repeat(self.cells[entries] % self.group_count, self.copy_count)
        return PreferenceSum(indices, groups, np.ones(len(indices)))

    def get_ranks_and_priorities(self, applicants: Ints, group_indices: Ints) -> tuple[Ints, Ints]:
        cells = applicants * self.group_count + group_indices
        entries = np.searchsorted(self.cells, cells)
        has_entry = np.append(self.cells, -1)[entries] == cells
        return (
            np.where(has_entry, np.append(self.ranks, 0)[entries], self.unlisted_rank),
            np.where(has_entry, np.append(self.priorities, 0)[entries], self.default_priorities[applicants]),
        )

    def find_blocking_entries(self, group_indices: Ints) -> Ints:
        """Return the entries that block a solution, in which a negative index means no group."""
        is_placed, round_count = group_indices >= 0, len(group_indices)
        lanes = (group_indices + np.arange(round_count)[:, None] * self.group_count)[is_placed]
        ranks, priorities = self.get_ranks_and_priorities(self.applicants, group_indices)
        worst_ranks = np.zeros(len(self.default_priorities), np.int64)
        np.maximum.at(worst_ranks, self.applicants, np.where(is_placed, ranks, self.unlisted_rank))
        cutoffs = np.full(round_count * self.group_count, TOP_PRIORITY)
        np.minimum.at(cutoffs, lanes, priorities[is_placed])
        sizes = np.bincount(lanes, minlength=len(cutoffs)).reshape(round_count, -1)
        cutoffs[((sizes < self.capacities) & (self.can_open | (sizes > 0))).ravel()] = ROOM_CUTOFF
        is_envious = self.ranks < worst_ranks[self.entry_applicants]
        entries = np.flatnonzero(is_envious & (self.priorities > cutoffs[self.entry_lanes]))
        memberships = (self.applicants * self.group_count + group_indices)[is_placed]
        return entries[~np.isin(self.cells[entries], memberships)]
