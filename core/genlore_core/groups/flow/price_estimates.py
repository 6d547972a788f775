"""First potentials for a flow in which most items want the same few groups, by ascent on the dual.

Any potentials are a valid start. Good ones leave little excess, and so few shortest paths to find.
"""

from collections.abc import Callable

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints

_MIN_CELLS, _MAX_CELLS = 100_000, 4_000_000
"""A smaller flow is quick from any start, and a pass over a larger one delays a cancellation."""
_MIN_EXCESS_FRACTION = 0.5
"""The ascent runs if the items' first choices exceed the maximum sizes by this fraction of all copies."""
_PASS_COUNT = 8
_PRICE_STEP = 2.0**-16
"""Prices are multiples of this fraction of a power of two, so that sums of integer costs stay exact."""


def estimate_prices(
    costs: Floats, copy_count: int, size_bounds: tuple[Ints, Ints], raise_if_stopped: Callable[[], None]
) -> Floats:
    """Return a potential for each group. `costs` has a row for each item, and may be infinite."""
    (item_count, group_count), prices = costs.shape, np.zeros(costs.shape[1])
    if not _MIN_CELLS <= costs.size <= _MAX_CELLS or copy_count >= group_count or np.isneginf(costs).any():
        return prices
    thresholds = _find_thresholds(costs, copy_count)
    demand = np.count_nonzero(costs < thresholds[:, None], axis=0)
    excess = np.maximum(demand - size_bounds[1], 0).sum()
    if not np.isfinite(thresholds).all() or excess < _MIN_EXCESS_FRACTION * item_count * copy_count:
        return prices
    groups, transposed = np.arange(group_count), np.ascontiguousarray(costs.T)
    for _ in range(_PASS_COUNT):
        raise_if_stopped()
        gains = np.sort(transposed - thresholds, axis=1)
        # The price at which a group has exactly its minimum, and then its maximum, number of takers.
        highest, lowest = (
            -(
                gains[groups, (sizes - 1).clip(0, item_count - 1)]
                + gains[groups, sizes.clip(0, item_count - 1)]
            )
            / 2
            for sizes in size_bounds
        )
        prices = np.maximum(lowest, np.minimum(np.where(size_bounds[0] > 0, highest, 0), 0))
        prices = np.nan_to_num(prices, neginf=0)
        thresholds = _find_thresholds(costs + prices, copy_count)
    step = _PRICE_STEP * 2.0 ** np.frexp(abs(prices).max())[1]
    return np.asarray(np.round(prices / step) * step)


def _find_thresholds(costs: Floats, copy_count: int) -> Floats:
    """Return the cost halfway between each item's last chosen group and its next best."""
    return np.asarray(np.sort(costs, axis=1)[:, copy_count - 1 : copy_count + 1].mean(axis=1))
