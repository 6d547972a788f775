"""The resolvable design that a problem's co-occurrence terms ask for. This module loads no kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core.groups.model.accumulators import CooccurrenceCost
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.terms.component import Assignment
from genlore_core.groups.terms.cooccurrence import count_cooccurrences
from genlore_core.kernels.arrays import Ints


@dataclass(frozen=True)
class DesignSpec:
    """Rounds of equal blocks, in which each pair of points meets a bounded number of times.

    The points are the items, with dummies to make the blocks equal.

    Attributes:
        block_count: The blocks of each round.
        block_size: The points of each block.
        round_count: The number of rounds.
        min_meetings: The lower bound for each pair.
        max_meetings: The upper bound for each pair.
        separated_count: The first points, up to this number, must never meet. They are the dummies, so that
            group sizes differ by at most one, and the pinned items.
    """

    block_count: int
    block_size: int
    round_count: int
    min_meetings: int = 0
    max_meetings: int = 1
    separated_count: int = 0

    @property
    def point_count(self) -> int:
        return self.block_count * self.block_size

    @property
    def mean_meetings(self) -> float:
        return self.round_count * (self.block_size - 1) / (self.point_count - 1)

    @property
    def max_round_count(self) -> int:
        """A design with up to this many rounds also serves, with its extra rounds dropped."""
        if self.min_meetings:
            return self.round_count
        return self.max_meetings * (self.point_count - 1) // (self.block_size - 1)

    def is_satisfied_by(self, assignment: Ints) -> bool:
        counts = count_cooccurrences(Assignment(assignment, assignment < self.block_count))
        counts = counts[np.triu_indices(len(counts), 1)]
        return bool(self.min_meetings <= counts.min() and counts.max() <= self.max_meetings)


def derive_design_spec(
    structure: GroupStructure, pins: Ints, costs: Sequence[CooccurrenceCost]
) -> DesignSpec | None:
    """Return a section's design that minimises `costs`, or None if sizes or pins rule out equal blocks."""
    pins = pins[pins >= 0]
    item_count, block_count = structure.item_count, structure.group_count
    block_size = -(-item_count // block_count)
    if (
        min(block_count, block_size, structure.round_count) < 2
        or structure.min_sizes.max() > item_count // block_count
        or structure.max_sizes.min() < block_size
    ):
        return None
    point_count = block_count * block_size
    # A convex cost is lowest if the meetings are spread evenly over the pairs.
    min_meetings, remainder = divmod(structure.round_count * (block_size - 1), point_count - 1)
    max_meetings = min_meetings + (remainder > 0)
    total_costs = np.sum([cost.costs for cost in costs], axis=0)
    if not total_costs[min_meetings:].any():  # only too few meetings have a cost
        min_meetings, max_meetings = int(np.count_nonzero(total_costs)), structure.round_count
    separated_count = point_count - item_count + len(pins)
    if len(set(pins)) < len(pins) or separated_count > (1 if min_meetings else block_count):
        return None
    return DesignSpec(
        block_count, block_size, structure.round_count, min_meetings, max_meetings, separated_count
    )


def assign_items(design: Ints, pins: Ints, rng: np.random.Generator) -> Ints:
    """Map the items to points at random, and number each round's blocks so that the pins hold.

    Args:
        design: The block of each point in each round.
        pins: Each item's required group index, or -1.
        rng: The random generator.
    """
    is_pinned = pins >= 0
    items = np.append(np.flatnonzero(is_pinned), rng.permutation(np.flatnonzero(~is_pinned)))
    assignment = design[:, -len(pins) :][:, np.argsort(items)]
    all_groups = np.arange(design.max() + 1)
    for blocks in assignment:
        groups = np.full(len(all_groups), -1)
        groups[blocks[is_pinned]] = pins[is_pinned]
        groups[groups < 0] = rng.permutation(np.setdiff1d(all_groups, pins))
        blocks[:] = groups[blocks]
    return assignment
