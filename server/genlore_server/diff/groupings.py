"""The items that are in other groups in one grouping than in another."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain, islice, product, repeat

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from genlore_api.v1.diff_pb2 import RunDiff
from genlore_core.memory import require_memory
from genlore_core.results.groupings import Grouping

_BYTES_PER_MEMBER = 400
_MAX_LISTED_MOVES = 10_000
_Memberships = Mapping[tuple[int, str], tuple[int, ...]]
"""The indices of the groups of each round and item."""
_Transitions = Counter[tuple[tuple[int, ...], tuple[int, ...] | None]]
"""The number of items for each pair of old and new groups. None stands for an item that was removed."""


def diff_groupings(before: Grouping, after: Grouping, has_named_groups: bool) -> RunDiff.Grouping:
    """Compare two groupings. Unless `has_named_groups`, a group's name is an arbitrary label."""
    member_count = sum(len(group.members) for group in (*before.groups, *after.groups))
    require_memory(_BYTES_PER_MEMBER * member_count, "comparing the groupings")
    old, new = _index_memberships(before), _index_memberships(after)
    transitions = Counter(zip(old.values(), map(new.get, old), strict=True))
    if has_named_groups:
        indices = {(group.round, group.name): index for index, group in enumerate(after.groups)}
        partners = [indices.get((group.round, group.name), -1) for group in before.groups]
    else:
        partners = _match_by_overlap(transitions, len(before.groups), len(after.groups))
    unchanged = {(a, b) for a, b in transitions if tuple(sorted(partners[index] for index in a)) == b}
    unchanged_count = sum(transitions[transition] for transition in unchanged)
    added_keys = [key for key in new if key not in old]
    diff = RunDiff.Grouping(
        unchanged_count=unchanged_count, move_count=len(old) - unchanged_count + len(added_keys)
    )
    changed_keys = (key for key, groups in old.items() if (groups, new.get(key)) not in unchanged)
    for key in islice(chain(changed_keys, added_keys), min(diff.move_count, _MAX_LISTED_MOVES)):
        diff.moves.add(
            round=key[0],
            id=key[1],
            before=[before.groups[index].name for index in old.get(key, ())],
            after=[after.groups[index].name for index in new.get(key, ())],
            change="added" if key not in old else "moved" if key in new else "removed",
        )
    return diff


def _index_memberships(grouping: Grouping) -> _Memberships:
    """Items in one group share their tuple, since a million lists would occupy the garbage collector."""
    memberships: dict[tuple[int, str], tuple[int, ...]] = {}
    for index, group in enumerate(grouping.groups):
        entries = dict.fromkeys(zip(repeat(group.round), group.members), (index,))
        extended = {key: (*memberships[key], index) for key in filter(memberships.__contains__, entries)}
        memberships |= entries
        memberships |= extended
    for item, round in grouping.unplaced:
        memberships.setdefault((round, item), ())
    return memberships


def _match_by_overlap(transitions: _Transitions, old_count: int, new_count: int) -> list[int]:
    """Return each old group's partner, such that the most items stay. One without has no valid index."""
    overlaps: Counter[tuple[int, int]] = Counter()
    for (old_groups, new_groups), item_count in transitions.items():
        for pair in product(old_groups, new_groups or ()):
            overlaps[pair] += item_count
    if not overlaps:
        return [-1] * old_count
    # A private extra column for each old group guarantees a full matching.
    edges = np.array([*overlaps, *((index, new_count + index) for index in range(old_count))], np.int32)
    weights = np.array([*overlaps.values(), *[0] * old_count]) + 1
    partners: list[int] = min_weight_full_bipartite_matching(
        csr_array((weights, (edges[:, 0], edges[:, 1]))), maximize=True
    )[1].tolist()
    return partners
