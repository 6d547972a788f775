"""Remove one person from parsed tables.

Collect `Identifiers` from each run's tables, merge them, and pass every table to `erase_from_table`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.erasure.header_mentions import make_unique_name, plan_header_changes
from genlore_core.tables.erasure.identifier_collection import collect_identifiers
from genlore_core.tables.erasure.identifiers import (
    Identifiers,
    apply_declared_names,
    get_identifying_columns,
    get_schema,
    make_name_key,
    match_rows,
)
from genlore_core.tables.erasure.pii_matcher import PiiMatcher
from genlore_core.tables.inference.column_types import build_category_column
from genlore_core.tables.inference.raw_columns import RawColumn
from genlore_core.tables.readers import lms
from genlore_core.tables.table import Column, Table, build_list_column, normalize_text
from genlore_core.tables.transforms.join import find_time_column
from genlore_core.tables.transforms.lists import ERASED
from genlore_core.tables.transforms.record_linkage import (
    get_name_columns,
    has_mostly_unique_values,
    is_part_of_name,
    list_full_names,
)

__all__ = ["Identifiers", "TableErasure", "collect_identifiers", "erase_from_table", "redact_text"]

_PEOPLE_HEADER = re.compile(r"(friend|partner|buddy|avoid|with|teammate|classmate)s?([ _]?(ids?|\d))?")
_MIN_NUMERIC_ID_LENGTH = 4
"""Shorter numbers in a numeric column may be grades or counts, even if they equal ids."""


class TableErasure(NamedTuple):
    """The result of erasing a person from one table."""

    table: Table
    """The new table, or the original object if it contained nothing about the person."""
    row_count: int
    """The number of rows removed: the person's own rows, replies, events and pairs."""
    cell_count: int
    """The number of redacted cells in other people's rows."""
    removed_rows: Sequence[int] = ()
    """The indexes of the removed rows."""
    headers: Mapping[str, str | None] = {}
    """The new header of each column that named the person, or None if the column was removed."""


def redact_text(text: str, identity: Identifiers) -> str:
    """Replace each mention of the person in `text` with `[erased]`."""
    return PiiMatcher(identity).redact_text(text)


def erase_from_table(table: Table, identity: Identifiers) -> TableErasure:
    """Remove the person's rows, and redact their mentions in the other cells, the headers and the notes."""
    matcher = PiiMatcher(identity)
    distinctive_matcher = PiiMatcher(
        replace(identity.select_distinctive(), replacements=identity.replacements)
    )
    named_table, schema = apply_declared_names(table, identity), get_schema(table)
    is_person_row = _match_person_rows(named_table, identity)
    remaining = table.take(np.flatnonzero(~is_person_row)) if is_person_row.any() else table
    # The remaining cells of these columns identify other people, including any namesake.
    identifying_columns = [
        *get_identifying_columns(named_table),
        *get_name_columns(named_table),
        *_get_log_name_columns(table),
    ]
    identifying_names = {column.name for column in identifying_columns}
    headers = plan_header_changes(table, identity)
    columns, cell_count = {}, 0
    for name, column in remaining.columns.items():
        if (new_name := headers.get(name, name)) is None:
            continue
        is_row_key = any(row_key[:2] == (schema, normalize_text(name)) for row_key in identity.row_keys)
        if name in identifying_names or is_row_key or is_part_of_name(name):
            column, changed_count = _redact_identifying_column(column, distinctive_matcher, identity)
        else:
            lists_people = (schema, normalize_text(name)) in identity.people_columns or _is_people_header(
                name
            )
            column, changed_count = _redact_column(
                column, matcher, lists_people or _has_only_roster_ids(column, identity)
            )
        columns[new_name] = column if new_name == name else replace(column, name=new_name)
        cell_count += changed_count
    notes = tuple(matcher.redact_embedded(matcher.redact_text(note)) for note in table.notes)
    if remaining is table and not cell_count and not headers and notes == tuple(table.notes):
        return TableErasure(table, 0, 0)
    id_column = table.id_column and headers.get(table.id_column, table.id_column)
    erased = replace(remaining, columns=columns, id_column=id_column, notes=notes)
    return TableErasure(
        erased, int(is_person_row.sum()), cell_count, np.flatnonzero(is_person_row).tolist(), headers
    )


def _has_only_roster_ids(column: Column, identity: Identifiers) -> bool:
    """Whether a numeric column, such as `mentor`, holds only ids that are too long to be grades or counts."""
    id_sets = [
        ids
        for ids in identity.roster_id_sets
        if all(len(id) >= _MIN_NUMERIC_ID_LENGTH and id.isdecimal() for id in ids)
    ]
    if column.kind != "numbers" or not id_sets:
        return False
    return frozenset().union(*id_sets).issuperset(column.as_spellings().labels)


def _redact_identifying_column(
    column: Column, matcher: PiiMatcher, identity: Identifiers
) -> tuple[Column, int]:
    """Redact longer texts, such as `Team NAME`, in a column of ids or names. Also return the cell count."""
    if column.kind != "categories":
        return column, 0
    labels: list[str] = []
    for label in column.labels:
        new_label = matcher.replacements.get(label) or matcher.redact_text(label)
        is_unchanged = new_label == label or make_name_key(label) in identity.names
        labels.append(label if is_unchanged else make_unique_name(new_label, [*column.labels, *labels]))
    changed_codes = [code for code, label in enumerate(labels) if label != column.labels[code]]
    if not changed_codes:
        return column, 0
    return replace(column, labels=labels), int(np.isin(column.codes, changed_codes).sum())


def _is_people_header(column: str) -> bool:
    return _PEOPLE_HEADER.fullmatch(normalize_text(column)) is not None


def _get_log_name_columns(table: Table) -> list[Column]:
    columns = map(table.find_column, (lms.LOG_USER_HEADER, lms.LOG_AFFECTED_USER_HEADER))
    return [column for column in columns if column is not None and not column.has_lists]


def _match_person_rows(table: Table, identity: Identifiers) -> Bools:
    """Return a mask of the rows that belong to the person."""
    schema, is_person_row = get_schema(table), np.zeros(len(table), np.bool_)
    is_declared = schema in identity.schemas
    for key_schema, name, text in identity.row_keys:
        if key_schema == schema and not (column := table.get_raw_column(name)).has_lists:
            is_person_row |= match_rows(column, {text})

    if (affected := table.find_column(lms.LOG_ID_HEADERS[1])) is not None:
        is_person_row |= match_rows(
            affected, {text for _, name, text in identity.row_keys if name == lms.LOG_ID_HEADERS[0]}
        )

    is_other_person = np.zeros(len(table), np.bool_)
    for column in get_identifying_columns(table):
        roster_ids = {text for name, text in identity.roster_ids if name == normalize_text(column.name)}
        short_ids = roster_ids or (identity.short_ids if normalize_text(column.name) == "id" else set())
        matches = match_rows(column, identity.ids if is_declared else identity.ids | short_ids)
        is_person_row |= matches
        if (
            normalize_text(column.name) in identity.roster_id_columns and find_time_column(table) is None
        ):  # in a form, an unknown email may still be the person's
            is_other_person |= ~matches & ~column.missing
    if unique_names := identity.names - identity.shared_names:
        for names in [
            *list_full_names(table),
            *(column.to_texts() for column in _get_log_name_columns(table)),
        ]:
            spellings = {text for text in set(names) if make_name_key(text) in unique_names}
            is_person_row |= np.array([text in spellings for text in names], np.bool_) & ~is_other_person
    for endpoint in [] if is_declared else _infer_pair_columns(table):
        is_person_row |= match_rows(endpoint, identity.ids | identity.short_ids)
    return is_person_row


def _infer_pair_columns(table: Table) -> list[Column]:
    """Return the two id columns if a table that no spec describes looks like a pair table.

    It must have two columns with the same kind of id, and at most a weight besides.
    """
    endpoints = list(table.columns.values())[:2]
    if (
        not 2 <= len(table.columns) <= 3
        or any(endpoint.has_lists for endpoint in endpoints)
        or endpoints[0].kind != endpoints[1].kind
    ):
        return []
    first, second = (set(endpoint.as_spellings().labels) for endpoint in endpoints)
    if (
        normalize_text(endpoints[0].name) == "id"
        and has_mostly_unique_values(endpoints[0])
        and len(first) == len(table)
    ):
        return []  # a roster: a reference in its second column does not make the row that person's
    if endpoints[0].kind == "categories":
        return endpoints
    is_integer = all(map(str.isdecimal, first | second))
    return (
        endpoints
        if is_integer and not first.isdisjoint(second) and normalize_text(endpoints[0].name) != "x"
        else []
    )


def _redact_column(column: Column, matcher: PiiMatcher, lists_people: bool) -> tuple[Column, int]:
    """Return the column with the person's mentions redacted, and the number of changed cells."""
    if column.kind == "numbers" and not lists_people:
        return column, 0
    categories = column if column.has_lists else column.as_spellings()
    labels = [
        matcher.replacements.get(label) or matcher.redact_text(label, lists_people=lists_people)
        for label in categories.labels
    ]
    is_changed = np.array([*(new != old for new, old in zip(labels, categories.labels, strict=True)), False])[
        categories.codes
    ]
    if not is_changed.any():
        return column, 0
    labels = ["" if label == ERASED else label for label in labels]
    if column.has_lists:
        rows = [
            None if is_missing else list(filter(None, row))
            for row, is_missing in zip(replace(column, labels=labels).to_lists(), column.missing, strict=True)
        ]
        return build_list_column(column.name, column.kind, rows), int(is_changed.sum())
    if column.kind == "numbers":
        return column.take(np.where(is_changed, -1, np.arange(len(column)))), int(is_changed.sum())
    cells = RawColumn([*labels, ""], categories.codes % (len(labels) + 1))
    return build_category_column(column.name, cells, SourceSpec(match_case=True), []), int(is_changed.sum())
