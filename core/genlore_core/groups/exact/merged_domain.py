"""A domain over the copies of `groups_per_item` as one with a single variable for each item and group."""

import numpy as np

from genlore_core.groups.exact.domain import Domain
from genlore_core.groups.model.copies import list_copies
from genlore_core.groups.model.group_structure import GroupStructure


def merge_copies(structure: GroupStructure, domain: Domain) -> Domain:
    """Give each item's first copy the candidates of all its copies, and the others none.

    A copy with only one candidate makes that one required. The domain must have no wildcards, and its
    must-links must join only copies of the same number, and be the same for each number.
    """
    unit_count, lane_count = len(domain.has_wildcard), len(domain.accepts_wildcard)
    first_units = np.empty(unit_count, np.int64)
    first_units[domain.item_units] = domain.item_units[
        list_copies(structure, np.arange(len(domain.item_units)))[0]
    ]
    keys, candidates, counts = np.unique(
        first_units[domain.units] * lane_count + domain.lanes, return_inverse=True, return_counts=True
    )
    is_only = np.bincount(domain.units, minlength=unit_count)[domain.units] == 1
    units, lanes = np.divmod(keys, lane_count)
    is_unassigned = lanes % structure.extended_group_count == structure.group_count
    max_counts = np.where(is_unassigned, counts, 1)
    return Domain(
        domain.item_units,
        units,
        lanes,
        domain.has_wildcard,
        domain.accepts_wildcard,
        domain.symmetry,
        (np.minimum(np.bincount(candidates, is_only), max_counts), max_counts),
    )
