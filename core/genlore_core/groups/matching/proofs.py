"""What deferred acceptance proves about the minimum sizes."""

import numpy as np

from genlore_core.errors import format_list
from genlore_core.groups.matching.deferred_acceptance import run_deferred_acceptance
from genlore_core.groups.matching.market import Market
from genlore_core.groups.model.group_structure import GroupStructure


def prove_underfilled(structure: GroupStructure, market: Market) -> str:
    """Return why no stable solution reaches the minimum sizes, or an empty string.

    Without ties, all stable matchings give a group the same size (the rural hospitals theorem).
    """
    min_sizes = structure.min_sizes * ~structure.is_optional
    if not min_sizes.any() or not market.can_open.all() or market.copy_count > 1:
        return ""
    capacities = np.tile(market.capacities, (structure.round_count, 1))
    for group_indices in run_deferred_acceptance(market, capacities).group_indices:
        if (group_indices < 0).any():
            continue  # such items could fill the groups that they do not list
        sizes = np.bincount(group_indices, minlength=structure.group_count)
        if (groups := np.flatnonzero(sizes < min_sizes).tolist()) and not _has_ties(market):
            shortfalls = [
                f"{structure.names[group]} at {sizes[group]} of {min_sizes[group]}" for group in groups
            ]
            return (
                f"every stable grouping leaves these below their minimum size: {format_list(shortfalls)}; "
                "give them a lower `min`, such as 0"
            )
    return ""


def _has_ties(market: Market) -> bool:
    is_listed = market.ranks < market.unlisted_rank
    return any(
        len(np.unique((owners << 32 | values)[is_listed])) < np.count_nonzero(is_listed)
        for owners, values in (
            (market.entry_applicants, market.ranks),
            (market.entry_lanes, market.priorities),
        )
    )
