"""Building the arrays of the kernels in `blocking_pairs.py`."""

from collections.abc import Sequence

import numpy as np

from genlore_core.groups.local_search.kernel_data import BlockingTracker
from genlore_core.groups.matching.market import Market
from genlore_core.kernels.arrays import Ints


def build_blocking_tracker(markets: Sequence[Market], member_offsets: Ints) -> BlockingTracker | None:
    """Lay out the markets one after another. `copy_tracker` gives each solution its own variable arrays."""
    if not markets:
        return None
    round_count, item_count = markets[0].applicants.shape
    applicant_count, lane_count = len(markets[0].default_priorities), round_count * markets[0].group_count

    def concatenate(arrays: Sequence[Ints], stride: int = 0) -> Ints:
        return np.concatenate([array + table * stride for table, array in enumerate(arrays)]).astype(np.int32)

    applicants = concatenate([market.applicants.ravel() for market in markets], applicant_count)
    entry_applicants = concatenate([market.entry_applicants for market in markets], applicant_count)
    lanes = concatenate([market.entry_lanes for market in markets], lane_count)
    priorities = concatenate([market.priorities for market in markets])
    order, slots = np.argsort(lanes.astype(np.int64) << 32 | priorities, kind="stable"), np.empty_like(lanes)
    slots[order] = np.arange(len(order))
    tables, item_round_count = np.arange(len(markets))[:, None], round_count * item_count
    return BlockingTracker(
        item_count=item_count,
        member_offsets=member_offsets,
        applicants=applicants.reshape(len(markets), -1),
        copies=concatenate([market.copies for market in markets]),
        unlisted_ranks=np.array([market.unlisted_rank for market in markets], np.int32),
        default_priorities=concatenate([market.default_priorities for market in markets]),
        entry_starts=np.searchsorted(entry_applicants, np.arange(len(markets) * applicant_count + 1)),
        entry_groups=concatenate([market.entry_lanes for market in markets]),
        entry_ranks=concatenate([market.ranks for market in markets]),
        entry_priorities=priorities,
        entry_slots=slots,
        slot_starts=np.searchsorted(lanes[order], tables * lane_count + np.arange(lane_count + 1)),
        slot_priorities=priorities[order],
        capacities=np.array([np.tile(market.capacities, round_count) for market in markets]),
        can_open=np.array([np.tile(market.can_open, round_count) for market in markets]),
        is_envious=np.zeros(len(slots), np.uint8),
        member_priorities=np.zeros((len(markets), item_round_count), np.int32),
        min_priorities=np.zeros((len(markets), lane_count), np.int32),
        first_slots=np.zeros((len(markets), lane_count), np.int64),
        counts=np.zeros(len(markets)),
    )


def copy_tracker(tracker: BlockingTracker) -> BlockingTracker:
    """Return a tracker that shares only the constant arrays."""
    names = "is_envious", "member_priorities", "min_priorities", "first_slots", "counts"
    return tracker._replace(**{name: getattr(tracker, name).copy() for name in names})
