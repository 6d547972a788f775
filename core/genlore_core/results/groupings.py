"""Items in groups: the solution of `type: groups` and of `type: clusters`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

ROLE_SEPARATOR = "; "
"""Joins the roles that several `roles` terms give one member."""


@dataclass(frozen=True)
class Group:
    name: str
    members: Sequence[str]
    round: int = 0
    """From 1 when there are rounds."""
    values: Mapping[str, float] = field(default_factory=dict)
    """Statistics such as a column's mean. For a cluster, its centroid in the original units."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The role of each member that a `roles` term gave one, by id."""


class Unplaced(NamedTuple):
    id: str
    round: int = 0


class Move(NamedTuple):
    """A change made by a repair. `source` is empty for an added item, and `target` for a removed one."""

    id: str
    source: str
    target: str
    round: int = 0


@dataclass(frozen=True)
class Grouping:
    groups: Sequence[Group]
    unplaced: Sequence[Unplaced] = ()
    has_ids: bool = True
    """False when the members are only row numbers, which mean nothing in another table."""
    moves: Sequence[Move] = ()
    lost_out: Sequence[str] = ()
    """The items whose preferences a repair left less satisfied."""
