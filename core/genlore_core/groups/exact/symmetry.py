"""Classes of interchangeable groups: exchanging the members of two such groups changes no term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_core.groups.matching.market import Market
from genlore_core.groups.model.accumulators import GroupColumn, PoolTotal, PreferenceSum, RepeatVisitCount
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Ints


@dataclass(frozen=True)
class GroupSymmetry:
    """A solution is canonical if each class's groups, in rank order, are sorted by their first member.

    Attributes:
        classes: The class of each group, including the group of unassigned items.
        ranks: Each group's index within its class. Required groups come first.
        section_count: The number of sections. A class lies within one.
    """

    classes: Ints
    ranks: Ints
    section_count: int = 1

    @property
    def predecessors(self) -> Ints:
        """For each group, the group of the previous rank in its class, or -1."""
        order = np.lexsort((self.ranks, self.classes))
        predecessors = np.empty_like(order)
        predecessors[order] = np.roll(order, 1)
        return np.where(self.ranks > 0, predecessors, -1)

    @property
    def is_dominant(self) -> bool:
        """Whether one class has over half of an average section's groups, without the unassigned items'."""
        return bool(2 * self.ranks.max() * self.section_count >= len(self.ranks) - 1 and self.ranks.any())

    def canonicalize_assignment(self, assignment: Ints) -> Ints:
        """Relabel the groups of each round so that the solution is canonical."""
        rounds, item_count = [], assignment.shape[1]
        for groups in assignment:
            first_members = np.full(len(self.classes), item_count)
            np.minimum.at(first_members, groups, np.arange(item_count))
            labels = np.empty(len(self.classes), np.int32)
            labels[np.lexsort((first_members, self.classes))] = np.lexsort((self.ranks, self.classes))
            rounds.append(labels[groups])
        return np.array(rounds)


def find_symmetry(structure: GroupStructure, pins: Ints, inputs: Sequence[Any]) -> GroupSymmetry:
    """Classify the groups by their size bounds and by all that the accumulators in `inputs` read of them."""
    group_count = structure.extended_group_count
    is_distinct = np.arange(group_count) >= structure.group_count
    is_distinct[pins[pins >= 0]] = True
    required_sizes = structure.min_sizes * ~structure.is_optional
    is_unlimited = structure.max_sizes >= structure.item_count - required_sizes.sum() + required_sizes
    max_sizes = np.where(is_unlimited, -1, structure.max_sizes)
    features = [np.resize(sizes, group_count) for sizes in (structure.min_sizes, max_sizes)]
    features.append(structure.group_sections)
    is_distinct |= RepeatVisitCount(is_unassigned=False) in inputs  # no round can be relabelled alone
    for key in inputs:
        if isinstance(key, PreferenceSum):
            is_distinct[key.group_indices] = True
        elif isinstance(key, Market):
            is_distinct[:] = True
        elif isinstance(key, GroupColumn):
            features.append(np.unique(key.values, return_inverse=True)[1])
        elif isinstance(key, PoolTotal):
            features.append(key.pools.codes)
    features.append(np.where(is_distinct, np.arange(group_count), -1))
    classes = np.unique(np.array(features).T, axis=0, return_inverse=True)[1].ravel()
    order = np.lexsort((np.resize(structure.is_optional, group_count), classes))
    ranks = np.empty(group_count, np.int64)
    ranks[order] = np.arange(group_count) - np.searchsorted(classes[order], classes[order])
    return GroupSymmetry(classes, ranks, len(structure.sections))
