"""`split_by`: dividing the items into sections, each of which has its own groups."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.formula.item_scope import ItemScope
from genlore_core.groups.model.group_structure import (
    GroupStructure,
    Section,
    build_group_structure,
    join_sections,
    qualify_name,
)
from genlore_core.kernels.arrays import Ints
from genlore_core.problem import Problem
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.person_labels import format_people, format_person

_MAX_SECTIONS = 1000
"""Constructing a solution takes a step for each section, and cannot be interrupted."""
_MAX_NAMED_GROUPS = 1_000_000
"""The limit on the named groups, after those without a section are repeated for each."""


class _Value(NamedTuple):
    """A value of the `split_by` column, as it is first spelled, and the rows that have it."""

    name: str
    rows: Ints


def build_structure(problem: Problem[GroupsEncoding]) -> GroupStructure:
    """Derive the groups from the spec's `encoding`, and check that they can hold the items."""
    encoding, items = problem.spec.encoding, problem.items
    if not len(items):
        raise InputError(f"{items.name} has no rows to put in groups", problem.spec.get_key_location("data"))
    table = problem.get_table(encoding.groups) if encoding.groups else None
    if not encoding.split_by:
        return build_group_structure(encoding, len(items), table)
    values = _read_item_values(problem, encoding.split_by)
    if table is None:
        return join_sections([_build_section(problem, value) for value in values.values()], encoding)
    group_values = _read_group_values(problem, table, values)
    shared_rows = group_values.pop("", _Value("", np.empty(0, np.int64))).rows
    if len(shared_rows) * len(values) > _MAX_NAMED_GROUPS:
        raise InputError(
            f"{len(shared_rows):,} groups for each of {len(values):,} values exceed the limit of "
            f"{_MAX_NAMED_GROUPS:,} groups",
            encoding.split_by,
        )
    rows = [
        np.union1d(shared_rows, group_values[key].rows) if key in group_values else shared_rows
        for key in values
    ]
    names = table.get_raw_column("name", encoding.groups).to_texts()
    name_counts = Counter(name.casefold() for name in names)
    needs_prefix = np.array([name_counts[name.casefold()] > 1 for name in names], np.bool_)
    needs_prefix[shared_rows] = True
    sections = [
        _build_section(problem, value, table.take(section_rows), needs_prefix[section_rows].tolist())
        for value, section_rows in zip(values.values(), rows, strict=True)
    ]
    return join_sections(sections, encoding, table.take(np.concatenate(rows)))


def _index_values(column: Column, at: object) -> dict[str, _Value]:
    """Map each normalised value to its rows. The key of the empty cells is an empty string."""
    rows_by_key = defaultdict(list)
    names: dict[str, str] = {}
    for row, text in enumerate(column.as_categories(at).to_texts()):
        rows_by_key[key := normalize_text(text)].append(row)
        names.setdefault(key, text.strip())
    order = sorted(names, key=lambda key: (not key, len(key) if key.isdecimal() else np.inf, key))
    return {key: _Value(names[key], np.array(rows_by_key[key])) for key in order}


def _read_item_values(problem: Problem[GroupsEncoding], name: str) -> dict[str, _Value]:
    column = ItemScope(problem.definitions, problem.items).get_label_column(name)
    if column.missing.all():
        raise InputError(f'"{name}" is empty in every row; fill it in, or remove `split_by`', name)
    values = _index_values(column, name)
    if len(values) > _MAX_SECTIONS:
        raise InputError(f'split_by allows {_MAX_SECTIONS:,} values, and "{name}" has {len(values):,}', name)
    if "" in values:
        values[""] = values[""]._replace(name=f"No {name}")
        labels = format_people(problem.items, values[""].rows)
        problem.definitions.notes.append(
            f'"{name}" is empty for {labels}, who are grouped separately as "No {name}".'
        )
    return values


def _read_group_values(
    problem: Problem[GroupsEncoding], table: Table, item_values: dict[str, _Value]
) -> dict[str, _Value]:
    """Return the named groups of each value. Those with no value exist once in each section."""
    name = problem.spec.encoding.split_by
    assert name
    if table.find_column(name) is None or not len(table):
        return {"": _Value("", np.arange(len(table)))}
    values = _index_values(table.get_raw_column(name), name)
    for key, value in item_values.items():
        if key not in values and "" not in values:
            labels = format_people(problem.items, value.rows)
            raise InputError(
                f'no group in {table.name} has the "{name}" of {labels}, which is '
                + (f'"{value.name}"' if key else "empty")
                + format_suggestion(value.name, [other.name for other in values.values()]),
                name,
            )
    if unused := [value.name for key, value in values.items() if key and key not in item_values]:
        problem.definitions.notes.append(
            f'Groups in {table.name} left out, as no item has their "{name}": {format_list(unused)}.'
        )
    return values


def _build_section(
    problem: Problem[GroupsEncoding],
    value: _Value,
    table: Table | None = None,
    needs_prefix: list[bool] | None = None,
) -> Section:
    """Build the groups of one value. By default, every name is prefixed with it."""
    encoding = problem.spec.encoding
    try:
        structure = build_group_structure(encoding, len(value.rows), table)
    except InputError as error:
        prefix = f'where "{encoding.split_by}" is "{value.name}", '
        raise InputError([replace(one, message=prefix + one.message) for one in error.diagnostics]) from None
    if len(value.rows) == encoding.groups_per_item:
        item = format_person(problem.items, value.rows[0])
        problem.definitions.notes.append(f'Only {item} has "{value.name}" as "{encoding.split_by}".')
    names = [
        qualify_name(value.name, name) if needs_prefix is None or needs_prefix[index] else name
        for index, name in enumerate(structure.names)
    ]
    return Section(value.name, value.rows, replace(structure, names=names))
