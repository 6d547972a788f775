"""The number of groups, their names, their size bounds and their sections."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.objective.pairs import PairSet
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.table import Table, format_count

_MAX_TOTAL_CAPACITY = 50_000_000
"""The limit on the sum of the maximum sizes over all rounds, which sizes the search's arrays."""
_MAX_KNAPSACK_GROUPS = 500
"""The number of optional groups that the exact search for a feasible subset considers."""


def qualify_name(section_name: str, group_name: str) -> str:
    """Return the name that a group has in results, such as "A - Group 1"."""
    return f"{section_name} - {group_name}" if section_name else group_name


class Section(NamedTuple):
    """The items that have one value of `split_by`, and the groups that only they can join.

    Attributes:
        name: The value. It is empty in the only section of a problem without `split_by`.
        items: The items' indices, in ascending order.
        structure: The section as a problem of its own, in which items and groups are numbered from 0.
        first_group: The index of its first group in the whole structure. Its groups are consecutive.
    """

    name: str
    items: Ints
    structure: "GroupStructure"
    first_group: int = 0

    @property
    def groups(self) -> slice:
        return slice(self.first_group, self.first_group + self.structure.group_count)

    @property
    def prefix(self) -> str:
        return qualify_name(self.name, "")

    def strip_prefix(self, group_name: str) -> str:
        has_prefix = group_name.casefold().startswith(self.prefix.casefold())
        return group_name.split(" - ", self.prefix.count(" - "))[-1] if has_prefix else group_name


@dataclass(frozen=True)
class GroupStructure:
    """The groups of one round.

    A solution gives each item a group index in each round. If `has_unassigned_group`, the index
    `group_count` is an extra group that holds the unassigned items.
    """

    item_count: int
    round_count: int
    names: Sequence[str]
    min_sizes: Ints
    max_sizes: Ints
    is_optional: Bools
    """Groups that may stay empty instead of having `min_sizes` members."""
    has_unassigned_group: bool = False
    has_balanced_sizes: bool = False
    """However many groups are used, their sizes differ by at most one."""
    table: Table | None = None
    """The named groups' own columns."""
    is_enlarged: bool = False
    """Whether a section has one group fewer than the spec's `size` gives, so that some are larger."""
    split_sections: Sequence[Section] = ()
    """The sections of `split_by`. They share the group of unassigned items. See `sections`."""
    copy_count: int = 1
    """The value of `groups_per_item`. `item_count` counts every copy; see `copies.py`."""
    is_absent: Bools | None = None
    """For each round, the items that `allow` leaves unplaced, if there are any."""

    @property
    def source_item_count(self) -> int:
        """The number of rows in the items' table."""
        return self.item_count // self.copy_count

    @cached_property
    def sections(self) -> Sequence[Section]:
        """The sections. Without `split_by`, one section has all items and groups."""
        return self.split_sections or [Section("", np.arange(self.item_count), self)]

    @cached_property
    def item_sections(self) -> Ints:
        indices = np.zeros(self.item_count, np.int64)
        for index, section in enumerate(self.sections):
            indices[section.items] = index
        return indices

    @cached_property
    def section_starts(self) -> Ints:
        """The first group of each section, and then `group_count`."""
        return np.array([*(section.first_group for section in self.sections), self.group_count])

    @cached_property
    def group_sections(self) -> Ints:
        """The section of each group, and -1 for the group of unassigned items."""
        indices = np.repeat(np.arange(len(self.sections)), np.diff(self.section_starts))
        return np.append(indices, np.full(int(self.has_unassigned_group), -1))

    @cached_property
    def section_sizes(self) -> Ints:
        return np.bincount(self.item_sections)

    @property
    def is_split(self) -> bool:
        return len(self.split_sections) > 1

    @property
    def mean_option_count(self) -> float:
        """The number of groups that an average item can join."""
        total = int(self.section_sizes @ np.diff(self.section_starts))
        return total / self.item_count + self.has_unassigned_group

    def can_join(self, items: Ints, group_indices: Ints) -> Bools:
        """Return whether each group is in its item's section, or is that of the unassigned items."""
        sections = self.group_sections[group_indices]
        return np.asarray((sections == self.item_sections[items]) | (sections < 0))

    def select_possible_pairs(self, pairs: PairSet) -> PairSet:
        """Keep the pairs whose items are in one section."""
        if not self.is_split:
            return pairs
        return pairs.select_pairs(self.item_sections[pairs.first] == self.item_sections[pairs.second])

    def split_codes(self, codes: Ints) -> Ints:
        """Renumber item codes so that no two sections share one. Code -1 stays."""
        if not self.is_split:
            return codes
        keys = codes.astype(np.int64) * len(self.sections) + self.item_sections
        return np.where(codes < 0, -1, np.unique(keys, return_inverse=True)[1])

    def to_section_groups(self, section: Section, group_indices: Ints) -> Ints:
        """Renumber groups as in `section.structure`. Another section's group, like none, gives -1."""
        local_indices, count = group_indices - section.first_group, section.structure.group_count
        local_indices = np.where((local_indices >= 0) & (local_indices < count), local_indices, -1)
        return np.where(group_indices == self.group_count, count, local_indices)

    def from_section_groups(self, section: Section, local_indices: Ints) -> Ints:
        """Invert `to_section_groups`."""
        is_unassigned = local_indices == section.structure.group_count
        indices = np.where(is_unassigned, self.group_count, local_indices + section.first_group)
        return np.where(local_indices < 0, local_indices, indices)

    def replace_sections(self, structures: Sequence["GroupStructure"]) -> "GroupStructure":
        """Return the structure in which each section has the corresponding one of `structures`."""
        if not self.split_sections:
            return structures[0]
        pairs = zip(self.sections, structures, strict=True)
        return _concatenate_sections([old._replace(structure=new) for old, new in pairs], self.table)

    @property
    def group_count(self) -> int:
        return len(self.names)

    @property
    def extended_group_count(self) -> int:
        return self.group_count + self.has_unassigned_group

    @property
    def first_round(self) -> int:
        """The number of the first round in results: 0 if there is only one round, and otherwise 1."""
        return 1 if self.round_count > 1 else 0

    @property
    def is_uniform(self) -> bool:
        """Whether the groups of each section have the same size bounds."""
        first_groups = np.repeat(self.section_starts[:-1], np.diff(self.section_starts))
        return self.table is None or all(
            (sizes == sizes[first_groups]).all() for sizes in (self.min_sizes, self.max_sizes)
        )

    @property
    def required_group_count(self) -> int:
        return int(np.count_nonzero(~self.is_optional))

    def get_size_bounds(self, is_open: Bools) -> tuple[Ints, Ints]:
        """Return each group's minimum and maximum size, given which groups are open."""
        low, high = self.min_sizes * is_open, self.max_sizes * is_open
        if self.has_balanced_sizes:
            counts = np.maximum(np.add.reduceat(is_open, self.section_starts[:-1]), 1)
            mean_sizes = (self.section_sizes / counts)[self.group_sections]
            low, high = mean_sizes.astype(np.int64) * is_open, np.ceil(mean_sizes).astype(np.int64) * is_open
        elif self.is_optional.any():
            # One member is enough for these, so single moves can open and close them.
            is_unconstrained = self.is_optional & (self.min_sizes <= 1)
            low, high = np.where(is_unconstrained, 0, low), np.where(is_unconstrained, self.max_sizes, high)
        return (
            (np.append(low, 0), np.append(high, self.item_count))
            if self.has_unassigned_group
            else (low, high)
        )

    def find_open_groups(self, group_indices: Ints) -> Bools:
        """Return which groups are required or occupied in one round of a solution."""
        occupied = (
            np.bincount(group_indices[group_indices >= 0], minlength=self.extended_group_count)[
                : self.group_count
            ]
            > 0
        )
        return np.asarray(occupied | ~self.is_optional)

    def draw_optional_groups(self, rng: np.random.Generator) -> Bools:
        """Return the optional groups of one random section that has any."""
        if not (self.is_split and self.is_optional.any()):
            return self.is_optional
        sections = self.group_sections[: self.group_count]
        return np.asarray(self.is_optional & (sections == rng.choice(sections[self.is_optional])))

    def can_hold_items(self, is_open: Bools) -> bool:
        low, high = (
            np.add.reduceat(bounds[: self.group_count], self.section_starts[:-1])
            for bounds in self.get_size_bounds(is_open)
        )
        sizes = self.section_sizes
        return bool(((low <= sizes) & ((sizes <= high) | self.has_unassigned_group)).all())


def join_sections(
    sections: Sequence[Section], encoding: GroupsEncoding, table: Table | None = None
) -> GroupStructure:
    """Return the structure that has the groups of all `sections`. `table` has a row for each group."""
    structure = _concatenate_sections(sections, table)
    _validate_capacity(structure, encoding)
    if duplicates := [name for name, count in Counter(structure.names).items() if count > 1]:
        raise InputError(f"more than one group would be called {format_list(duplicates)}", encoding.split_by)
    return structure


def _concatenate_sections(sections: Sequence[Section], table: Table | None) -> GroupStructure:
    parts = [section.structure for section in sections]
    starts = np.cumsum([0, *(part.group_count for part in parts)]).tolist()
    return GroupStructure(
        sum(part.item_count for part in parts),
        parts[0].round_count,
        [name for part in parts for name in part.names],
        np.concatenate([part.min_sizes for part in parts]),
        np.concatenate([part.max_sizes for part in parts]),
        np.concatenate([part.is_optional for part in parts]),
        parts[0].has_unassigned_group,
        all(part.has_balanced_sizes for part in parts),
        table,
        split_sections=[
            section._replace(first_group=start) for section, start in zip(sections, starts, strict=False)
        ],
        copy_count=parts[0].copy_count,
    )


def _validate_capacity(structure: GroupStructure, encoding: GroupsEncoding) -> None:
    if structure.round_count * max(structure.max_sizes.sum(), structure.item_count) > _MAX_TOTAL_CAPACITY:
        raise InputError(
            f"the groups' total capacity exceeds {_MAX_TOTAL_CAPACITY:,}; lower their sizes", encoding
        )


def build_group_structure(encoding: GroupsEncoding, item_count: int, table: Table | None) -> GroupStructure:
    """Derive the groups of one section, and check that they can hold its items. `table` names them."""
    structure = (
        _build_unnamed_groups(encoding, item_count)
        if table is None
        else _build_named_groups(table, encoding, item_count)
    )
    if encoding.groups_per_item > 1:
        structure = _limit_to_distinct_members(
            replace(structure, copy_count=encoding.groups_per_item), encoding
        )
    size_limits = (
        item_count
        - (structure.min_sizes * ~structure.is_optional).sum()
        + structure.min_sizes * ~structure.is_optional
    )
    structure = replace(
        structure, max_sizes=np.minimum(structure.max_sizes, np.maximum(size_limits, structure.min_sizes))
    )
    _validate_capacity(structure, encoding)
    if select_open_groups(structure, np.arange(structure.group_count)) is None:
        raise InputError(_describe_size_conflict(structure), encoding)
    return structure


def _limit_to_distinct_members(structure: GroupStructure, encoding: GroupsEncoding) -> GroupStructure:
    """Lower the size bounds so that no group needs an item twice."""
    copy_count, row_count = structure.copy_count, structure.source_item_count
    if structure.group_count < copy_count and not structure.has_unassigned_group:
        raise InputError(
            f"each item needs {copy_count} different groups, and the number of groups is "
            f"{structure.group_count}; lower `groups_per_item`, or add groups",
            encoding.get_key_location("groups_per_item"),
        )
    is_too_large = structure.min_sizes > row_count
    if len(groups := np.flatnonzero(is_too_large & ~structure.is_optional)):
        raise InputError(
            f"{structure.names[groups[0]]} needs {structure.min_sizes[groups[0]]:,} different members, "
            f"and there are {row_count:,} items; lower its minimum size",
            encoding,
        )
    is_needed = structure.has_balanced_sizes & (np.arange(structure.group_count) < copy_count)
    return replace(
        structure,
        min_sizes=structure.min_sizes * ~is_too_large,
        max_sizes=np.minimum(structure.max_sizes, row_count) * ~is_too_large,
        is_optional=structure.is_optional & ~is_needed,
    )


def _build_unnamed_groups(encoding: GroupsEncoding, item_count: int) -> GroupStructure:
    has_unassigned_group = encoding.unplaced == "allow"
    min_size, max_size = encoding.size or (1, item_count)
    has_balanced_sizes = not encoding.size
    if min_size == max_size and not has_unassigned_group and encoding.size:
        count = -(-item_count // max_size)
        if count > 1 and max_size > 1 and item_count // count == 1:
            count -= 1  # avoids a group of one
        has_balanced_sizes = not encoding.count or encoding.count == (count, count)
    elif encoding.size:
        count = max(round(item_count / ((min_size + max_size) / 2)), -(-item_count // max_size))
        count = max(min(count, item_count // min_size), 1)
    low, high = encoding.count or (count, count)
    if low > item_count:
        raise InputError(
            f"{format_count(item_count, 'item')} cannot fill {low:,} groups",
            encoding.get_key_location("count"),
        )
    high = max(min(high, item_count // (1 if has_balanced_sizes else min_size)), low)
    if has_balanced_sizes:
        min_size, max_size = 1 if has_unassigned_group else item_count // high, -(-item_count // low)
    if encoding.split_by and has_unassigned_group and not encoding.count and item_count < min_size:
        low = 0  # a section that is too small for one group stays unplaced
    return GroupStructure(
        item_count,
        encoding.rounds,
        [f"Group {number + 1}" for number in range(high)],
        np.full(high, min_size),
        np.full(high, max_size),
        np.arange(high) >= low,
        has_unassigned_group,
        has_balanced_sizes and not has_unassigned_group,
    )


def _build_named_groups(table: Table, encoding: GroupsEncoding, item_count: int) -> GroupStructure:
    location = encoding.groups
    names = table.get_raw_column("name", location).to_texts()
    if not names or not all(names):
        raise InputError(
            f'every group in {table.name} needs a "name", and there must be at least one', location
        )
    if duplicates := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.name} has more than one group called {format_list(duplicates)}", location)
    unbounded = table.find_column("min") is None and table.find_column("max") is None and not encoding.size
    has_balanced_sizes = unbounded and not encoding.optional and encoding.unplaced != "allow"
    default_size = (
        (max(item_count // len(names), 1), -(-item_count // len(names)))
        if has_balanced_sizes
        else encoding.size or (1, item_count)
    )
    min_sizes, max_sizes = (
        _read_size_column(table, key, size, location)
        for key, size in zip(("min", "max"), default_size, strict=True)
    )
    min_sizes = np.where((max_sizes == 0) & (table.find_column("min") is None), 0, min_sizes)
    if inverted := [name for name, low, high in zip(names, min_sizes, max_sizes, strict=True) if low > high]:
        raise InputError(f'in {table.name}, "min" is above "max" for {format_list(inverted)}', location)
    optional = (min_sizes == 0) | encoding.optional
    return GroupStructure(
        item_count,
        encoding.rounds,
        names,
        min_sizes,
        max_sizes,
        optional,
        encoding.unplaced == "allow",
        table=table,
    )


def _read_size_column(table: Table, key: str, default_size: int, location: object) -> Ints:
    column = table.find_column(key)
    if column is None or column.missing.all():
        return np.full(len(table), default_size)
    sizes = np.where(column.missing, default_size, column.as_numbers(location))
    if not ((sizes >= 0) & (sizes < 2**31) & (sizes % 1 == 0)).all():
        raise InputError(f'"{key}" in {table.name} must hold whole numbers from 0', location)
    return sizes.astype(np.int64)


def select_open_groups(
    structure: GroupStructure, order: Ints, is_required: Bools | None = None
) -> Bools | None:
    """Choose groups of one section whose size bounds can hold its items, or return None if there are none.

    Args:
        structure: The groups.
        order: Group indices, in order of preference.
        is_required: Optional groups that must be open.
    """
    is_open = ~structure.is_optional if is_required is None else ~structure.is_optional | is_required
    closed_groups = order[~is_open[order]]
    capacity, min_total = (
        int((structure.max_sizes * is_open).sum()),
        int((structure.min_sizes * is_open).sum()),
    )
    for group in closed_groups:
        if capacity < structure.item_count and min_total + structure.min_sizes[group] <= structure.item_count:
            is_open[group] = True
            capacity, min_total = (
                capacity + structure.max_sizes[group],
                min_total + structure.min_sizes[group],
            )
    if structure.can_hold_items(is_open):
        return is_open
    # The greedy choice can fail. Solve a knapsack: for each sum of minimum sizes, the highest capacity.
    is_open[closed_groups] = False
    best = {int((structure.min_sizes * is_open).sum()): (int((structure.max_sizes * is_open).sum()), 0)}
    for position, group in enumerate(closed_groups[:_MAX_KNAPSACK_GROUPS]):
        for min_total, (capacity, subset_mask) in list(best.items()):
            total, option = (
                min_total + int(structure.min_sizes[group]),
                (capacity + structure.max_sizes[group], subset_mask | 1 << position),
            )
            if total <= structure.item_count and option > best.get(total, (0, 0)):
                best[total] = option
    subset_mask = max(best.values())[1]
    is_open[
        [
            group
            for position, group in enumerate(closed_groups[:_MAX_KNAPSACK_GROUPS])
            if subset_mask >> position & 1
        ]
    ] = True
    return is_open if structure.can_hold_items(is_open) else None


def _describe_size_conflict(structure: GroupStructure) -> str:
    min_total, capacity = (structure.min_sizes * ~structure.is_optional).sum(), structure.max_sizes.sum()
    if min_total > structure.item_count:
        groups = format_count(structure.required_group_count, "group needs", "groups need")
        cause = f"{groups} at least {min_total:,} members"
    elif capacity < structure.item_count:
        groups = format_count(structure.group_count, "group holds", "groups hold")
        cause = f"{groups} at most {capacity:,}"
    else:
        cause = "no choice of the groups holds exactly that many"
    remedy = "change the sizes or the count" + (
        ", or set `unplaced: allow`" if min_total <= structure.item_count else ""
    )
    demand = format_count(structure.source_item_count, "item")
    if structure.copy_count > 1:
        demand += f" in {structure.copy_count} groups each, which makes {structure.item_count:,} memberships"
    return f"the sizes cannot add up: there are {demand}, and {cause}; {remedy}"
