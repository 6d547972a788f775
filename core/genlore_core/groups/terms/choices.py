"""The items' ranked choices of groups, as `prefer` and `stable` read them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.group_names import find_group_indices, find_own_groups
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.tables.table import Column, normalize_text

_MAX_CHOICES = 20_000_000
"""The limit on the (item, group) entries of one term, after `match` has expanded them."""


@dataclass(frozen=True, eq=False)
class Choices:
    """An entry for each item and each group that it lists, sorted by item and then by group.

    Attributes:
        ranks: From 0 for a first choice. Tied groups have the same rank.
        steps: The distance below the item's first choice: the rank, or for ratings the steps on their scale.
    """

    item_count: int
    items: Ints
    group_indices: Ints
    ranks: Ints
    steps: Ints

    @cached_property
    def has_choices(self) -> Bools:
        return np.bincount(self.items, minlength=self.item_count) > 0

    @cached_property
    def unlisted_rank(self) -> int:
        return int(self.ranks.max(initial=0)) + 1

    def get_assigned_ranks(self, group_indices: Ints) -> Ints:
        """Return the rank of each item's group, given a row of group indices for each round."""
        assigned_ranks = np.full(group_indices.shape, self.unlisted_rank)
        rounds, entries = np.nonzero(group_indices[:, self.items] == self.group_indices)
        assigned_ranks[rounds, self.items[entries]] = self.ranks[entries]
        return assigned_ranks


def read_choices(builder: ExpressionBuilder, names: Sequence[str], match: str | None) -> Choices:
    """Read one ranking or ratings column, or a column for each choice. A repeated choice has its best rank.

    Args:
        builder: Supplies the tables and the groups.
        names: The columns.
        match: `group.COLUMN` if the choices are values of that column, or None if they are group names.
    """
    return builder.get_or_create((Choices, tuple(names), match), lambda: _read_columns(builder, names, match))


def _read_columns(builder: ExpressionBuilder, names: Sequence[str], match: str | None) -> Choices:
    parts = []
    for position, name in enumerate(names):
        column = builder.get_label_column(name)
        if column.has_lists and len(names) > 1:
            raise InputError("expected one ranking column, or one non-list column for each choice", name)
        column = column if column.has_lists else column.as_categories()
        items, codes, ranks, steps = _list_entries(column, position)
        used_codes, codes = np.unique(codes, return_inverse=True)
        labels = [column.labels[code] for code in used_codes]
        entries, group_indices = _expand_entries(codes, _resolve_labels(builder, labels, name, match), name)
        if builder.structure.is_split:
            if match is None:
                group_indices = find_own_groups(builder.structure, items[entries], codes[entries], labels)
            entries, group_indices = _drop_other_sections(builder, items, entries, group_indices, name)
        parts.append((items[entries], group_indices, ranks[entries], steps[entries]))
    items, group_indices, ranks, steps = map(np.concatenate, zip(*parts, strict=True))
    first = np.unique(items * builder.structure.extended_group_count + group_indices, return_index=True)[1]
    return Choices(
        builder.structure.item_count, items[first], group_indices[first], ranks[first], steps[first]
    )


def _drop_other_sections(
    builder: ExpressionBuilder, items: Ints, entries: Ints, group_indices: Ints, name: str
) -> tuple[Ints, Ints]:
    """Keep the entries whose group is not -1 and is in the section of their item, `items[entry]`."""
    is_kept = (group_indices >= 0) & builder.structure.can_join(items[entries], group_indices)
    if dropped_count := len(np.setdiff1d(entries, entries[is_kept])):
        builder.notes.append(
            f'Choices in "{name}" dropped for naming a group of another '
            f'"{builder.problem.spec.encoding.split_by}": {dropped_count:,}.'
        )
    return entries[is_kept], group_indices[is_kept]


def _list_entries(column: Column, position: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Return the item, code, rank and steps of each entry. A column without lists has the rank `position`."""
    if not column.has_lists:
        items = np.flatnonzero(column.codes >= 0)
        ranks = np.full(len(items), position)
        return items, column.codes[items], ranks, ranks
    items = np.repeat(np.arange(len(column)), np.diff(column.starts))
    steps = column.compute_steps()
    if column.kind != "ratings":
        return items, column.codes, steps, steps
    level_counts = np.cumsum(np.diff(steps, prepend=0) > 0)
    return items, column.codes, level_counts - level_counts[column.starts[items]], steps


def _expand_entries(codes: Ints, groups: Sequence[Sequence[int]], at: object) -> tuple[Ints, Ints]:
    """Repeat each entry for each of the `groups` of its code. Return the entries' indices and the groups."""
    starts = np.cumsum([0, *map(len, groups)])
    counts = np.diff(starts)[codes]
    if (total := int(counts.sum())) > _MAX_CHOICES:
        raise InputError(
            f"the choices cover {total:,} combinations of an item and a group, over the limit of "
            f"{_MAX_CHOICES:,}; list fewer choices, or use fewer groups",
            at,
        )
    entries = np.repeat(np.arange(len(codes)), counts)
    offsets = (starts[codes] - np.cumsum(counts) + counts)[entries] + np.arange(total)
    return entries, np.array([index for indices in groups for index in indices], np.int64)[offsets]


def _resolve_labels(
    builder: ExpressionBuilder, labels: Sequence[str], name: str, match: str | None
) -> list[list[int]]:
    """Return the indices of the groups that each label of the column `name` stands for."""
    if match is None:
        indices = find_group_indices(builder.structure, labels, name, allow_unknown=True)
        groups = [[index] if index >= 0 else [] for index in indices.tolist()]
    else:
        groups_by_value = _index_groups(_get_match_column(builder, match))
        groups = [groups_by_value.get(normalize_text(label), []) for label in labels]
    if unknown_labels := [label for label, indices in zip(labels, groups, strict=True) if not indices]:
        # When a grouping is repaired or scored, a choice of a removed group is not an error.
        if not builder.problem.run_inputs.initial_solution:
            raise InputError(_describe_unknown_label(builder, unknown_labels[0], match), name)
        builder.notes.append(
            f'Choices in "{name}" dropped, as there is no such group: {format_list(unknown_labels)}.'
        )
    return groups


def _get_match_column(builder: ExpressionBuilder, match: str) -> Column:
    """Return the column that `match` names. It is not a formula, so the name may contain spaces."""
    if (table := builder.structure.table) is None:
        raise InputError("`match` needs named groups: give the encoding `groups: TABLE`", match)
    return table.get_raw_column(match.removeprefix("group."), match)


def _list_values(column: Column) -> list[list[str]]:
    """Return each group's values in a column of the groups' table."""
    if column.has_lists:
        return column.to_lists()
    return [[text] if text else [] for text in column.as_categories().to_texts()]


def _index_groups(column: Column) -> dict[str, list[int]]:
    groups_by_value = defaultdict(list)
    for group_index, values in enumerate(_list_values(column)):
        for value in values:
            groups_by_value[normalize_text(value)].append(group_index)
    return dict(groups_by_value)


def _describe_unknown_label(builder: ExpressionBuilder, label: str, match: str | None) -> str:
    structure = builder.structure
    if match is not None:
        column = _get_match_column(builder, match)
        values = dict.fromkeys(value for values in _list_values(column) for value in values)
        return f'no group has "{label}" as its "{column.name}"{format_suggestion(label, values)}'
    for column in structure.table.columns.values() if structure.table is not None else ():
        if normalize_text(column.name) not in ("min", "max") and normalize_text(label) in _index_groups(
            column
        ):
            return (
                f'there is no group "{label}", but it is a value of the groups\' column "{column.name}"; '
                f"add `match: group.{column.name}`"
            )
    return f'there is no group "{label}"{format_suggestion(label, structure.names)}'
