"""The assignments that satisfy size bounds and fixed cells, and the pricing of their cells.

Arrays of cells have the shape (rounds, items, groups). The items are not copies, and the groups include that
of the unassigned items. A lane is one group in one round.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints

_TIE_TOLERANCE = 1e-11
"""Reduced costs below this fraction of the prices are rounding errors."""


class Pricing(NamedTuple):
    """Each item's cheapest groups, whatever the sizes.

    Attributes:
        item_costs: By round and item, their total cost.
        thresholds: By round and item, the highest cost among those that are not required.
        reduced_costs: The least increase from using a cell or, if negative, from not using it. It is
            infinite for a fixed cell.
    """

    item_costs: Floats
    thresholds: Floats
    reduced_costs: Floats


@dataclass(frozen=True)
class Polytope:
    """Each item joins `copy_count` groups in each round. Only the unassigned group can be joined repeatedly.

    Attributes:
        min_sizes: By round and group, like `max_sizes`.
    """

    copy_count: int
    has_unassigned_group: bool
    is_required: Bools
    is_forbidden: Bools
    min_sizes: Ints
    max_sizes: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.is_required.shape)

    def mask_costs(self, costs: Floats) -> Floats:
        """Return `costs`, with minus infinity in the required cells and infinity in the forbidden ones."""
        return np.where(self.is_required, -np.inf, np.where(self.is_forbidden, np.inf, costs))

    def price_cells(self, costs: Floats) -> Pricing:
        masked, count = self.mask_costs(costs), self.copy_count
        repeats = np.repeat(masked[..., -1:], (count - 1) * self.has_unassigned_group, axis=2)
        cheapest = np.concatenate([masked, repeats], axis=2)
        cheapest.partition(count - 1, axis=2)
        cheapest = cheapest[..., :count]
        item_costs = cheapest.sum(axis=2, where=cheapest > -np.inf) + costs.sum(
            axis=2, where=self.is_required
        )
        thresholds = np.nan_to_num(cheapest[..., -1], posinf=0, neginf=0)
        masked[(cheapest[..., -1:] == -np.inf) & ~self.is_required] = np.inf
        masked -= thresholds[..., None]
        return Pricing(item_costs, thresholds, masked)

    def compute_size_charge(self, potentials: Floats) -> float:
        """Return the maximum of `potentials` times the sizes, which a Lagrangian bound subtracts."""
        return float((potentials * np.where(potentials > 0, self.max_sizes, self.min_sizes)).sum())

    def restrict_to_optima(self, pricing: Pricing, potentials: Floats, slack: float = 0.0) -> Self:
        """Return the face that complementary slackness with the optimal `potentials` defines.

        It includes every solution that costs at most `slack` more than the optimum.
        """
        tolerance = slack + _TIE_TOLERANCE * (abs(pricing.thresholds).max() + abs(potentials).max())
        return replace(
            self,
            is_required=pricing.reduced_costs < -tolerance,
            is_forbidden=pricing.reduced_costs > tolerance,
            min_sizes=np.where(potentials > tolerance, self.max_sizes, self.min_sizes),
            max_sizes=np.where(potentials < -tolerance, self.min_sizes, self.max_sizes),
        )

    def count_memberships(self, groups: Ints) -> Floats:
        """Convert the groups of each round and item to the number of copies in each cell."""
        cells = np.arange(groups.size) // self.copy_count * self.shape[2] + groups.ravel()
        return np.bincount(cells, minlength=self.is_required.size).reshape(self.shape).astype(np.float64)

    def list_groups(self, counts: Floats) -> Ints:
        """Invert `count_memberships`."""
        cells = np.flatnonzero(counts > 0.5)
        cells = np.repeat(cells, np.rint(counts.ravel()[cells]).astype(np.int64))
        return (cells % self.shape[2]).reshape(*self.shape[:2], self.copy_count)


def select_cheapest_cells(
    costs: Floats, item_count: int, group_count: int, rng: np.random.Generator
) -> Bools:
    """Select `item_count` cells of each item and `group_count` of each lane, breaking ties at random."""
    is_selected = np.zeros(costs.shape, np.bool_)
    is_finite = np.isfinite(costs)
    scale = float(abs(costs).mean(where=is_finite)) if is_finite.any() else 0.0
    perturbed = costs + rng.random(costs.shape) * (1e-6 * scale or 1.0)
    for axis, count in ((2, item_count), (1, group_count)):
        count = min(count, costs.shape[axis])
        indices = np.argpartition(perturbed, count - 1, axis).take(range(count), axis)
        np.put_along_axis(is_selected, indices, True, axis)
    return is_selected & (costs < np.inf)
