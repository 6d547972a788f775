"""Lowering the number of blocking pairs of a market.

A binary variable for each group and priority says whether the group would admit that priority.
Running sums keep the model linear in the choices.
"""

import numpy as np

from genlore_core.exact.affine import Affine
from genlore_core.exact.builder import ModelBuilder, VariableType
from genlore_core.exact.reformulations import Polarity
from genlore_core.groups.exact.assignment_model import AssignmentModel
from genlore_core.groups.local_search.kernel_data import TOP_PRIORITY
from genlore_core.groups.matching.market import Market
from genlore_core.kernels.arrays import Ints

_SEGMENT_BITS = 32
"""A key has its segment, which is an applicant or a lane, above this many bits, and its position below."""
_ENTRIES_PER_CANDIDATE = 16


def lower_blocking_pairs(model: AssignmentModel, market: Market, polarity: Polarity) -> Affine:
    """Return one lane that is at least the number of blocking pairs, and that can equal it."""
    builder, variable_count = model.builder, int(model.memberships.is_variable_lane.sum())
    builder.count_scanned(len(market.cells))
    if Polarity.UNDER in polarity or not builder.has_capacity(_ENTRIES_PER_CANDIDATE * variable_count):
        return builder.add_unknowns(np.zeros(1), np.array([float(len(market.cells))]))
    applicants, copy_count = market.applicants.ravel()[model.member_items], market.copy_count
    ranks, priorities = market.get_ranks_and_priorities(applicants, model.lane_groups[model.member_lanes])
    entries = np.flatnonzero(market.ranks < market.unlisted_rank)
    # An entry cannot block if all of the applicant's copies are in groups that are at least as good.
    entry_keys = _join_keys(market.entry_applicants[entries], market.ranks[entries])
    is_listed = ranks < market.unlisted_rank
    member_keys = _join_keys(applicants, ranks)[is_listed]
    content_counts = _sum_prefixes(builder, model.memberships[is_listed], member_keys, entry_keys)
    if model.wildcard_counts.upper.any():
        builder.is_exact = False
        content_counts += _count_listed_wildcards(model, market, entries)
    if copy_count > 1:
        cells = applicants * market.group_count + model.lane_groups[model.member_lanes]
        targets = np.searchsorted(market.cells[entries], cells[is_listed])
        content_counts += model.memberships[is_listed].sum_by(targets, len(entries)) * copy_count
    can_envy = content_counts.lower < copy_count
    if not can_envy.any():
        return Affine.from_constant(0, 1)
    entries, content_counts = entries[can_envy], content_counts[can_envy]
    level_keys, levels = np.unique(
        _join_keys(market.entry_lanes[entries], TOP_PRIORITY - market.priorities[entries]),
        return_inverse=True,
    )
    member_keys = _join_keys(model.member_lanes, TOP_PRIORITY - priorities)
    is_admitted = _add_admissions(model, market, level_keys, member_keys)[levels]
    is_free = is_admitted.upper > 0
    is_blocking = builder.add_variables(
        is_free * 0.0, is_free * 1.0, VariableType.INTEGER if copy_count > 1 else VariableType.IMPLIED_INTEGER
    )
    builder.add_rows(((is_blocking - is_admitted) * copy_count + content_counts)[is_free], lower=0)
    return is_blocking.sum_lanes()


def _join_keys(segments: Ints, positions: Ints) -> Ints:
    """Positions are stored from 1, so that the key before any key is in the same segment."""
    return np.asarray(segments.astype(np.int64) << _SEGMENT_BITS | positions + 1)


def _find_predecessors(keys: Ints, queries: Ints) -> Ints:
    """Return the index of the last sorted key up to each query in its segment, or else `len(keys)`."""
    indices = np.searchsorted(keys, queries, "right") - 1
    is_found = np.append(keys, -1)[indices] >> _SEGMENT_BITS == queries >> _SEGMENT_BITS
    return np.where(is_found, indices, len(keys))


def _take_or_zero(form: Affine, lanes: Ints) -> Affine:
    """Gather lanes, where the index `len(form)` gives 0."""
    return form.sum_by(np.arange(len(form)), len(form) + 1)[lanes]


def _sum_prefixes(builder: ModelBuilder, binaries: Affine, keys: Ints, queries: Ints) -> Affine:
    """For each query, sum the `binaries` whose key is in the same segment and not above it."""
    is_variable = binaries.is_variable_lane
    constant_keys = np.sort(keys[~is_variable & (binaries.offset > 0)])
    starts = queries >> _SEGMENT_BITS << _SEGMENT_BITS
    constants = np.searchsorted(constant_keys, queries, "right") - np.searchsorted(constant_keys, starts)
    keys, cells, counts = np.unique(keys[is_variable], return_inverse=True, return_counts=True)
    totals = np.cumsum(counts)
    upper = totals - (totals - counts)[np.searchsorted(keys, keys >> _SEGMENT_BITS << _SEGMENT_BITS)]
    sums = builder.add_variables(upper * 0, upper, VariableType.IMPLIED_INTEGER)
    previous_sums = _take_or_zero(sums, _find_predecessors(keys, keys - 1))
    builder.add_rows(sums - previous_sums - binaries[is_variable].sum_by(cells, len(keys)), 0, 0)
    return _take_or_zero(sums, _find_predecessors(keys, queries)) + constants * 1.0


def _count_listed_wildcards(model: AssignmentModel, market: Market, entries: Ints) -> Affine:
    """For each entry, return its item's wildcard, if that can stand for a group that is as good.

    Only a model without copies has wildcards, so the applicants are its items.
    """
    items, lanes, ranks = market.entry_applicants[entries], market.entry_lanes[entries], market.ranks[entries]
    is_candidate = np.isin(
        items * model.lane_count + lanes, model.member_items * model.lane_count + model.member_lanes
    )
    is_reachable = model.domain.accepts_wildcard[lanes] & ~is_candidate
    best_ranks = np.full(market.applicants.size, market.unlisted_rank)
    np.minimum.at(best_ranks, items[is_reachable], ranks[is_reachable])
    return model.wildcards[model.domain.item_units[items]] * (1.0 * (best_ranks[items] <= ranks))


def _add_admissions(model: AssignmentModel, market: Market, level_keys: Ints, member_keys: Ints) -> Affine:
    """Return, for each lane and priority, a binary that is 1 if the lane would admit that priority.

    The keys order each lane's priorities from the highest to the lowest.
    """
    builder, lanes = model.builder, level_keys >> _SEGMENT_BITS
    capacities = market.capacities[model.lane_groups[lanes]] * 1.0
    # A lane refuses a priority only if it is full of members who have at least that priority, or is closed.
    is_real = model.is_real[model.member_lanes]
    seat_counts = _sum_prefixes(builder, model.memberships[is_real], member_keys[is_real], level_keys)
    seat_counts += model.wildcard_counts[lanes]
    if (can_close := ~market.can_open[model.lane_groups[lanes]]).any():
        seat_counts += (1 - model.is_open[lanes]) * (capacities * can_close)
    is_admitted = builder.add_variables(
        (seat_counts.upper < capacities) * 1.0, (seat_counts.lower < capacities) * 1.0, VariableType.INTEGER
    )
    builder.add_rows(
        (is_admitted * capacities + seat_counts - capacities)[is_admitted.is_variable_lane], lower=0
    )
    # These rows only tighten the relaxation: a lane admits each priority above an admitted one or a member's.
    lower_levels = np.flatnonzero(lanes[1:] == lanes[:-1]) + 1
    builder.add_rows(is_admitted[lower_levels - 1] - is_admitted[lower_levels], lower=0)
    higher_levels = _find_predecessors(level_keys, member_keys - 1)
    members = np.flatnonzero((higher_levels < len(level_keys)) & model.memberships.is_variable_lane)
    builder.add_rows(is_admitted[higher_levels[members]] - model.memberships[members], lower=0)
    return is_admitted
