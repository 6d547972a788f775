"""Manual moves and locks on a grouping. This module does not load numba."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from genlore_core.errors import InputError
from genlore_core.results.groupings import Group, Grouping, Move, Unplaced


@dataclass(frozen=True)
class LockedGrouping(Grouping):
    """The `initial_solution` of a run that optimises everything except the locked items and groups."""

    locked_items: Sequence[str] = ()
    """Ids. Each item keeps its groups in every round."""
    locked_groups: Sequence[str] = ()
    """Each group keeps exactly its members. "Round 2: NAME" locks a group in that round only."""


def apply_moves(grouping: Grouping, moves: Iterable[Move]) -> Grouping:
    """Return `grouping` after `moves`, in order, without statistics. A moved item keeps its role.

    An empty `source` adds a membership, and an empty `target` removes one. A new `target` adds a group.
    """
    members = {
        (group.round, group.name): {item: group.roles.get(item, "") for item in group.members}
        for group in grouping.groups
    }
    item_rounds = dict.fromkeys([*_list_memberships(members), *grouping.unplaced])
    for item, source, target, round_number in moves:
        if (item, round_number) not in item_rounds:
            rounds = sorted({number for other, number in item_rounds if other == item})
            raise InputError(
                f"a move's round must be from {rounds[0]} to {rounds[-1]}, got {round_number}"
                if rounds
                else f'a move has the id "{item}", which is not in the grouping'
            )
        if source and item not in members.get((round_number, source), ()):
            raise InputError(f'"{item}" cannot leave "{source}", since it is not a member')
        role = members[round_number, source].pop(item) if source else ""
        if item in members.get((round_number, target), ()):
            raise InputError(f'"{item}" cannot join "{target}", since it is already a member')
        if target:
            members.setdefault((round_number, target), {})[item] = role
    groups = [
        Group(name, list(roles), round_number, roles={item: role for item, role in roles.items() if role})
        for (round_number, name), roles in sorted(members.items(), key=lambda entry: entry[0][0])
        if roles
    ]
    placed = set(_list_memberships(members))
    return Grouping(groups, [Unplaced(*key) for key in item_rounds if key not in placed], grouping.has_ids)


def _list_memberships(members: dict[tuple[int, str], dict[str, str]]) -> list[tuple[str, int]]:
    return [(item, round_number) for (round_number, _), items in members.items() for item in items]
