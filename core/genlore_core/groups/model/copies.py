"""`groups_per_item`: each item is expanded to one copy for each group that it joins.

Copy c of row r is item `c * source_item_count + r`, so the first copies have the indices of their rows.
Terms see the copies as ordinary items. They must treat the copies of an item alike, because the exact
models only have variables for the first.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Array, Bools, Ints
from genlore_core.memory import require_memory
from genlore_core.objective.pairs import BYTES_PER_SORTED_PAIR, MAX_PAIRS, PairSet
from genlore_core.problem import Problem
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.table import Table

_MAX_COPIES = 5_000_000
"""The limit on items times `groups_per_item`."""


@dataclass(frozen=True, eq=False)
class _CopiedTable(Table):
    """The rows of `source`, repeated. An id stands for the first copy."""

    source: Table | None = None

    @cached_property
    def ids(self) -> Sequence[str]:
        assert self.source
        return list(self.source.ids) * (len(self) // len(self.source))

    def find_rows(self, ids: Sequence[str]) -> Ints:
        assert self.source
        return self.source.find_rows(ids)

    def __post_init__(self, *unstored: object) -> None:
        """Take the attributes that are not fields from `source`."""
        assert self.source
        field_names = {field.name for field in fields(self)}
        names = [name for name in Table.__dataclass_fields__ if name not in field_names]
        vars(self).update({name: getattr(self.source, name) for name in names}, aliases=unstored[0])


def expand_items(problem: Problem[GroupsEncoding]) -> Problem[GroupsEncoding]:
    """Return `problem` with the copies as its items."""
    encoding = problem.spec.encoding
    if encoding.groups_per_item == 1 or not len(items := problem.items):
        return problem
    if (count := len(items) * encoding.groups_per_item) > _MAX_COPIES:
        raise InputError(
            f"{len(items):,} items in {encoding.groups_per_item} groups each make {count:,} memberships, and "
            f"the limit is {_MAX_COPIES:,}",
            encoding.get_key_location("groups_per_item"),
        )
    copies = items.take(np.arange(count) % len(items))
    table = _CopiedTable(items.name, copies.columns, items.id_column, aliases=copies.aliases, source=items)
    return replace(problem, tables={**problem.tables, next(iter(problem.tables)): table})


def get_source_problem(problem: Problem[GroupsEncoding]) -> Problem[GroupsEncoding]:
    """Invert `expand_items`."""
    if not (isinstance(table := problem.items, _CopiedTable) and table.source):
        return problem
    return replace(problem, tables={**problem.tables, next(iter(problem.tables)): table.source})


def list_ids(items: Table, rows: Ints | Sequence[int]) -> list[str]:
    """Return the id of each of `rows`, once for all copies of an item."""
    return list(dict.fromkeys(items.ids[row] for row in np.asarray(rows).tolist()))


def find_any_copy(structure: GroupStructure, is_selected: Bools) -> Bools:
    """Return whether each row of the items' table has a selected copy."""
    return np.asarray(is_selected.reshape(structure.copy_count, -1).any(axis=0))


def count_copies(structure: GroupStructure, values: Array) -> Ints:
    """Return, for each round and copy, the sum of `values` over the copies of its item."""
    sums = values.reshape(len(values), structure.copy_count, -1).sum(axis=1)
    return np.tile(sums, structure.copy_count)


def reject_copies(structure: GroupStructure, subject: str, at: object) -> None:
    """Raise InputError if items have copies, for a term that is only defined without them."""
    if structure.copy_count > 1:
        raise InputError(
            f"{subject} needs each item to have one group in a round; remove it, or remove `groups_per_item`",
            at,
        )


def list_copies(structure: GroupStructure, rows: Ints) -> Ints:
    """Return every copy of `rows`, with a row for each copy. An index may be of any copy and round."""
    first_copies = rows - rows % structure.item_count + rows % structure.source_item_count
    return np.asarray(np.arange(structure.copy_count)[:, None] * structure.source_item_count + first_copies)


def expand_pairs(structure: GroupStructure, pairs: PairSet | Ints, at: object) -> PairSet | Ints:
    """Convert pairs or codes of the rows. Each copy of an item is paired with each copy of its partner."""
    if (count := structure.copy_count) == 1:
        return pairs
    if not isinstance(pairs, PairSet):
        return np.tile(pairs, count)
    if len(pairs) * count**2 > MAX_PAIRS:
        raise InputError(
            f"with groups_per_item: {count}, at most {MAX_PAIRS // count**2:,} pairs are supported, "
            f"and there are {len(pairs):,}",
            at,
        )
    require_memory(BYTES_PER_SORTED_PAIR * len(pairs) * count**2, "pairs of items")
    first, second = (list_copies(structure, rows) for rows in (pairs.first, pairs.second))
    return PairSet.from_arrays(
        structure.item_count,
        np.repeat(first, count, axis=0).ravel(),
        np.tile(second, (count, 1)).ravel(),
        np.tile(pairs.weight, count**2),
    )


def select_parallel_pairs(structure: GroupStructure, pairs: PairSet) -> PairSet:
    """Select the pairs between copies of the same number, which count each partner of a copy once."""
    if structure.copy_count == 1:
        return pairs
    row_count = structure.source_item_count
    return pairs.select_pairs(pairs.first // row_count == pairs.second // row_count)


def separate_codes(structure: GroupStructure, codes: Ints) -> Ints:
    """Return codes that are equal only for copies of the same number."""
    numbers = np.arange(structure.item_count) // structure.source_item_count
    return np.where(codes < 0, codes, codes * structure.copy_count + numbers)


def align_pinned_copies(structure: GroupStructure, assignment: Ints, pins: Ints) -> Ints:
    """Reorder each item's groups, so that a pinned copy has its group if any copy has."""
    if structure.copy_count == 1:
        return assignment
    assignment, pinned = assignment.copy(), np.flatnonzero(pins >= 0)
    for number in range(structure.copy_count):
        copies = pinned[pinned // structure.source_item_count == number]
        for others in list_copies(structure, copies):
            rounds, matches = np.nonzero(assignment[:, others] == pins[copies])
            assignment[rounds, others[matches]] = assignment[rounds, copies[matches]]
            assignment[rounds, copies[matches]] = pins[copies[matches]]
    return assignment


def separate_copies(structure: GroupStructure, assignment: Ints, pins: Ints) -> Ints:
    """Swap copies until no group holds an item twice. Every group keeps its size.

    A search only ends with such a solution if it is interrupted, or if the constraints conflict.
    """
    if structure.copy_count == 1:
        return assignment
    assignment = assignment.copy()
    for groups in assignment:
        while len(rows := _find_repeated_rows(structure, groups)):
            _RepeatRemover(structure, groups, pins).remove_repeats(rows)
    return assignment


def _find_repeated_rows(structure: GroupStructure, groups: Ints) -> Ints:
    ordered = np.sort(groups.reshape(structure.copy_count, -1), axis=0)
    return np.flatnonzero(((ordered[1:] == ordered[:-1]) & (ordered[1:] < structure.group_count)).any(axis=0))


class _RepeatRemover:
    """Swaps a repeated copy with one of an item that is not in its group.

    No group is larger than its section, so such an item exists. One of its copies is then unassigned, in a
    group without the first item, or repeated itself, so that the swap removes a repeat.
    """

    def __init__(self, structure: GroupStructure, groups: Ints, pins: Ints) -> None:
        self._structure = structure
        self._groups, self._pins = (array.reshape(structure.copy_count, -1).T for array in (groups, pins))
        self._cursor = 0

    def remove_repeats(self, rows: Ints) -> None:
        for row in rows.tolist():
            groups = self._groups[row]
            for copy in np.argsort(self._pins[row] >= 0, kind="stable").tolist():
                if groups[copy] < self._structure.group_count and (groups == groups[copy]).sum() > 1:
                    is_swapped = self._swap_copy(row, copy, can_unpin=False) or self._swap_copy(
                        row, copy, True
                    )
                    assert is_swapped, "the size bounds were validated"

    def _swap_copy(self, row: int, copy: int, can_unpin: bool) -> bool:
        structure, own_groups = self._structure, self._groups[row].tolist()
        section = structure.sections[structure.item_sections[row]]
        row_count = len(section.items) // structure.copy_count
        for _ in range(row_count):
            self._cursor += 1
            other = section.items[self._cursor % row_count]
            if own_groups[copy] in (counts := Counter(self._groups[other].tolist())):
                continue
            for other_copy, group in enumerate(self._groups[other].tolist()):
                is_gain = group == structure.group_count or group not in own_groups or counts[group] > 1
                if is_gain and (can_unpin or self._pins[other, other_copy] < 0):
                    self._groups[row, copy], self._groups[other, other_copy] = group, own_groups[copy]
                    return True
        return False
