"""Read a grouping in any export format, by matching its people to a roster and its groups to known names."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.groups.importer import find_group_column, read_grouping
from genlore_core.results.groupings import Grouping
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.person_labels import format_people, format_person
from genlore_core.tables.transforms.person_suggestions import Suggester
from genlore_core.tables.transforms.record_linkage import (
    PersonIndex,
    find_email_columns,
    find_id_columns,
    get_name_columns,
    has_mostly_unique_values,
    list_full_names,
)
from genlore_server.encodings.groupings.lms import CANVAS_KEYS, MOODLE_KEYS

_DEFAULT_PREFIX = re.compile(r".{0,41}\d+-[0-9a-f]{4}( round \d+)? ")
"""Matches the start of a group name in a Moodle export."""
_EQUIVALENT_HEADERS = {**CANVAS_KEYS, **MOODLE_KEYS, "canvas_user_id": ("id",)}
"""The roster headers from which each header of an export is filled."""
_SAMPLE_SIZE = 200
"""The number of rows by which a file's column is compared with each column of the roster."""
_MAX_ROSTER_KEYS = 20


class _Key(NamedTuple):
    """A column of the file that identifies people, and the roster rows that each of its cells matches."""

    header: str
    texts: Sequence[str]
    candidates: Sequence[list[int]]


def read_exported_grouping(
    table: Table, items: Table, previous: Grouping | None, group_names: Sequence[str], groups_per_item: int
) -> Grouping:
    """Read `table` as a grouping of `items`.

    Args:
        previous: The grouping that was exported, if it is known. It distinguishes people who share a name.
        group_names: The spec's named groups.
        groups_per_item: The most groups that an item may have in a round.
    """
    if not len(table):
        raise InputError("the grouping has no rows")
    groups = _get_group_column(table)
    known_names = [*group_names, *(group.name for group in (previous.groups if previous else ()))]
    cells = _restore_group_names(groups.to_texts(), known_names, table.find_column("id") is None)
    keys = _list_keys(table, groups, items)
    candidates = [_match_row(table, items, keys, index) for index in range(len(table))]
    if any(len(rows) > 1 for rows in candidates):
        candidates = _narrow_by_columns(table, groups, items, candidates)
        _resolve_namesakes(table, items, candidates, cells, previous)
    columns = {
        "id": _build_column("id", [items.ids[rows[0]] for rows in candidates], table),
        groups.name: _build_column(groups.name, cells, table),
    }
    columns |= {name: column for name in ("round", "role") if (column := table.find_column(name))}
    return read_grouping(Table(table.name, columns), "id", groups.name, groups_per_item=groups_per_item)


def select_solution_rows(table: Table, number: int) -> Table:
    """Keep the rows of the solution `number`, if `table` holds several solutions of a front."""
    column = table.find_column("solution")
    if column is None or column.kind != "numbers" or len(np.unique(column.numbers)) < 2:
        return table
    if not len(rows := np.flatnonzero(column.numbers == number)):
        raise InputError(
            'the grouping has several values of "solution"; keep the rows of one, or choose it with '
            "`score RUN FILE --solution N`"
        )
    return table.take(rows)


def _build_column(name: str, texts: Sequence[str], table: Table) -> Column:
    code_by_label = {text: code for code, text in enumerate(dict.fromkeys(filter(None, texts)))}
    codes = np.array([code_by_label.get(text, -1) for text in texts], np.int32)
    return Column(name, "categories", codes=codes, labels=list(code_by_label), origin=table.origin)


def _get_group_column(table: Table) -> Column:
    """Find the groups by header, or else by position in a file of two columns, as Moodle does."""
    if (column := find_group_column(table)) is not None:
        return column
    if table.find_column("groupname"):
        raise InputError("this file lists groups without their members; export as moodle or moodle-enrol")
    if len(table.columns) != 2:
        raise InputError(
            f"which column of the grouping is the group? Name one of {format_list(list(table.columns), 12)}, "
            'or call it "group"'
        )
    return list(table.columns.values())[1]


def _restore_group_names(cells: list[str], known_names: Sequence[str], may_have_prefix: bool) -> list[str]:
    """Undo `format_moodle_name`. A custom prefix is recognised only if known names follow it."""
    known = {_fold_group_name(name): name for name in known_names}
    known = {f"group {name}": name for name in known_names if name.isdecimal()} | known
    labels = set(filter(None, cells))
    unknown = [label for label in labels if _fold_group_name(label) not in known]
    new_names = {label: label[match.end() :] for label in unknown if (match := _DEFAULT_PREFIX.match(label))}
    if may_have_prefix and unknown and not new_names:
        common = os.path.commonprefix(unknown)  # noqa: RUF071
        for length in (space.end() for space in re.finditer(" ", common)):
            if sum(_fold_group_name(label[length:]) in known for label in unknown) * 2 > len(labels):
                new_names = {label: label[length:] for label in unknown}
                break
    exact_names = set(known_names)
    names = [new_names.get(cell, cell) for cell in cells]
    return [name if name in exact_names else known.get(_fold_group_name(name), name) for name in names]


def _fold_group_name(name: str) -> str:
    """Ignore case, spacing, and the dashes that a spreadsheet substitutes for a typed hyphen."""
    return re.sub("[\u2010-\u2015]", "-", normalize_text(name))


def _list_keys(table: Table, groups: Column, items: Table) -> list[_Key]:
    """Return the file's column of ids, logins or emails that matches best, and then its names."""
    id_column = table.find_column(items.id_column or "id") or table.find_column("id")
    name_columns = get_name_columns(replace(table, name_headers=items.name_headers))
    may_be_positions = id_column and id_column.is_index and id_column.kind == "numbers"
    keys = [] if id_column is None or may_be_positions else [_match_column(id_column, items, items.ids)]
    if not any(any(key.candidates) for key in keys):
        columns = [
            *filter(None, [id_column]),
            *find_id_columns(table),
            *find_email_columns(table),
            *list(table.columns.values())[:1],
        ]
        columns = [c for c in dict.fromkeys(columns) if c is not groups and c not in name_columns]
        keys = [_match_best_column(column, items) for column in columns if not column.has_lists]
        keys.sort(key=lambda key: (table.columns[key.header].is_index, -sum(map(bool, key.candidates))))
        keys.sort(key=lambda key: not any(key.candidates))
    keys = keys[:1]
    for texts in list_full_names(replace(table, name_headers=items.name_headers))[:1]:
        person_index = PersonIndex(items, list_full_names(items), {})
        keys.append(_Key("name", texts, [person_index.find_rows(text) for text in texts]))
    if not any(any(key.candidates) for key in keys) and (column := table.find_column("name")):
        keys.append(_match_best_column(column, items))  # the option name=COLUMN can export any column
    if not keys:
        raise InputError('the grouping has no column of ids, emails or names; add one called "id"')
    return keys


def _match_best_column(column: Column, items: Table) -> _Key:
    """Match `column` to the roster column with most of its values. An equivalent header breaks ties."""
    header = normalize_text(column.name)
    equivalents = [header, *map(normalize_text, _EQUIVALENT_HEADERS.get(header, ()))]
    others = [
        other
        for other in [*items.columns.values(), *items.aliases.values()]
        if not other.has_lists and has_mostly_unique_values(other)
    ]
    others.sort(
        key=lambda other: (normalize_text(other.name) not in equivalents, other.name != items.id_column)
    )
    sample = set(map(_normalize_key, column.as_spellings().labels[:_SAMPLE_SIZE]))
    texts = max(
        [*(other.to_texts() for other in others[:_MAX_ROSTER_KEYS]), items.ids],
        key=lambda texts: len(sample.intersection(map(_normalize_key, texts))),
    )
    return _match_column(column, items, texts)


def _normalize_key(text: str) -> str:
    """Ignore case, and the leading zeros that a spreadsheet drops from a number."""
    return text.lstrip("0") or "0" if text.isdecimal() else normalize_text(text)


def _match_column(column: Column, items: Table, roster_texts: Sequence[str]) -> _Key:
    exact_rows: dict[str, list[int]] = defaultdict(list)
    loose_rows: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(roster_texts):
        if text:
            exact_rows[text].append(row)
            loose_rows[_normalize_key(text)].append(row)
    texts = column.to_texts()
    return _Key(
        column.name, texts, [exact_rows.get(t) or loose_rows.get(_normalize_key(t), []) for t in texts]
    )


def _match_row(table: Table, items: Table, keys: Sequence[_Key], index: int) -> list[int]:
    """Return the roster rows on which all keys of the file's row `index` agree."""
    matches = [key for key in keys if key.candidates[index]]
    if len(matches) == 1:
        return matches[0].candidates[index]
    if matches and (rows := set.intersection(*(set(key.candidates[index]) for key in matches))):
        return sorted(rows)
    location = table.origin.format_rows([index])
    if matches:
        first, second = matches[:2]
        raise InputError(
            f'on {location} of the grouping, "{first.header}" is that of '
            f'{format_person(items, first.candidates[index][0])}, but "{second.header}" is that of '
            f"{format_people(items, second.candidates[index])}; to move a person, change only the group"
        )
    if not (texts := [key.texts[index] for key in keys if key.texts[index]]):
        raise InputError(f'the grouping has no "{keys[0].header}" on {location}')
    rows_meant = Suggester(PersonIndex(items, [], {})).suggest_rows(texts[-1])
    hint = f"did you mean {format_people(items, rows_meant)}?" if rows_meant else "correct or remove the row"
    raise InputError(f"{' '.join(texts)[:200]} on {location} of the grouping: not in {items.name}; {hint}")


def _narrow_by_columns(
    table: Table, groups: Column, items: Table, candidates: list[list[int]]
) -> list[list[int]]:
    """Distinguish namesakes by the file's other columns, such as the one that the option `also` adds."""
    for column in table.columns.values():
        other = items.find_column(column.name)
        if other is not None and column is not groups and not (column.has_lists or other.has_lists):
            roster_texts = list(map(_normalize_key, other.to_texts()))
            candidates = [
                [row for row in rows if roster_texts[row] == _normalize_key(text)] or rows
                for rows, text in zip(candidates, column.to_texts(), strict=True)
            ]
    return candidates


def _resolve_namesakes(
    table: Table, items: Table, candidates: list[list[int]], cells: Sequence[str], previous: Grouping | None
) -> None:
    """Reduce each entry of `candidates` to one row, or raise InputError.

    A namesake whose group is the same as in `previous` has not moved. The others must share one group.
    """
    members: Mapping[str, Sequence[str]] = {g.name: g.members for g in (previous.groups if previous else ())}
    assigned = {(rows[0], cell) for rows, cell in zip(candidates, cells, strict=True) if len(rows) == 1}
    pending = defaultdict(list)
    for index, (rows, cell) in enumerate(zip(candidates, cells, strict=True)):
        if len(rows) > 1:
            unmoved = [r for r in rows if items.ids[r] in members.get(cell, ()) and (r, cell) not in assigned]
            if unmoved:
                candidates[index] = unmoved[:1]
                assigned.add((unmoved[0], cell))
            else:
                pending[tuple(rows)].append(index)
    assigned_rows = {row for row, _ in assigned}
    for namesakes, indices in pending.items():
        remaining = [row for row in namesakes if row not in assigned_rows]
        if len(remaining) != len(indices) or len({cells[index] for index in indices}) > 1:
            raise InputError(
                f"{table.origin.format_rows(indices)} of the grouping could be "
                f'{format_people(items, namesakes)}; add a column "id", and fill it in for these rows'
            )
        for index, row in zip(indices, remaining, strict=True):
            candidates[index] = [row]
