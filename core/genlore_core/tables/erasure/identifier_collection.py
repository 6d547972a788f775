"""Collect the ids, emails and names that identify one person in a collection's tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.errors import InputError
from genlore_core.spec.data import SourceSpec, TableSpec
from genlore_core.spec.models import Spec
from genlore_core.spec.search import START_TABLE_KEY
from genlore_core.tables.erasure.identifiers import (
    Identifiers,
    get_identifying_columns,
    get_schema,
    is_short_id,
    make_name_key,
    match_rows,
    remove_overlaps,
)
from genlore_core.tables.inference.person_headers import normalize_header
from genlore_core.tables.readers import lms
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.column_casts import match_columns
from genlore_core.tables.transforms.join import get_source_key
from genlore_core.tables.transforms.pairs import select_membership_keys
from genlore_core.tables.transforms.person_references import split_person_references
from genlore_core.tables.transforms.record_linkage import (
    PersonIndex,
    declare_name_columns,
    find_person_rows,
    get_default_key_columns,
    get_key_texts,
    list_full_names,
    split_name_parts,
    split_name_words,
)
from genlore_core.tables.transforms.transform import assign_id_column

_NICKNAME = re.compile(r"nick[ _-]?name|known as|goes by|alias")
_NAME_PREFIX_LENGTH = 3
"""The number of leading letters that a misspelled word must share with a word of the person's name."""


def get_roster(spec: Spec[Any] | None, parsed: Mapping[str, Table]) -> Table | None:
    """Return the spec's first table, or without a spec the first of `parsed`, with id and names declared."""
    specs = spec.data if spec else dict.fromkeys(parsed, TableSpec())
    return next(
        (_try_assign_id_column(parsed[name], options) for name, options in specs.items() if name in parsed),
        None,
    )


def collect_identifiers(
    item: str, spec: Spec[Any] | None, parsed: Mapping[str, Table], rows: Sequence[int] | None = None
) -> Identifiers:
    """Collect a person's identifiers from one run's parsed tables.

    Args:
        item: The person's id in these tables, or "" if they have none.
        spec: The run's spec. If None, the first table is treated as a roster.
        rows: The person's row indexes in the roster. By default, the first that `item` identifies.
    """
    identity = _collect_ids([item])
    if (roster := get_roster(spec, parsed)) is None:
        return identity
    rows = find_rows_by_id(item, roster)[:1] if rows is None else rows
    row = rows[0] if rows else None
    if row is not None:
        identity |= _collect_from_roster_rows(roster, rows)
        item = roster.ids[row] if roster.id_column else item
    if spec is None:
        return identity
    tables = [(name, options) for name, options in spec.data.items() if name in parsed]
    identity |= Identifiers(schemas=frozenset(map(get_schema, parsed.values())))
    if item and (start := parsed.get(START_TABLE_KEY)) is not None:
        identity |= _build_row_keys(start, _find_start_id_columns(start, roster), [item])
    group_names = _find_own_group_names(item, spec, parsed, identity)
    identity |= Identifiers(
        names=frozenset(map(make_name_key, group_names)), spellings=frozenset(group_names)
    )
    for table_index, (name, options) in enumerate(tables):
        table = parsed[name]
        identity |= _collect_declared_names(table, options)
        if table_index == 0:
            endpoints = [roster.columns[roster.id_column]] if roster.id_column else []
        elif name == getattr(spec.encoding, "groups", None):
            endpoints = []
        elif _is_membership_table(spec, name) and len(table.columns) > 1:
            # A group's name may equal the person's id, as when both are numbers.
            item_column, group_column = select_membership_keys(table, roster)
            endpoints = [item_column]
            identity |= _build_row_keys(table, [group_column], group_names)
        else:
            endpoints = _find_pair_columns(table, options, roster)
        identity |= _build_row_keys(table, endpoints, [item] if item else [])
        sources = [table]
        for join_index, join in enumerate(options.join):
            if (replies := parsed.get(get_source_key(name, join_index, join))) is not None:
                sources.append(replies)
                identity |= _collect_declared_names(replies, join)
                if table_index == 0 and row is not None:
                    with suppress(InputError):
                        replies = declare_name_columns(replies, join)
                    identity |= _collect_aliases(roster, row, join.same)
                    identity |= _collect_from_replies(roster, row, replies, join.by, join.same, identity)
        for source in sources:
            identity |= _collect_from_answers(roster, row, source, options)
    return identity


def _build_row_keys(table: Table, columns: Sequence[Column], texts: Sequence[str]) -> Identifiers:
    """Mark the rows in which one of `columns` holds one of `texts` as the person's."""
    schema = get_schema(table)
    return Identifiers(
        row_keys=frozenset(
            (schema, normalize_text(column.name), normalize_text(text))
            for column in columns
            for text in texts
        )
    )


def _find_start_id_columns(start: Table, roster: Table) -> list[Column]:
    return [column for name in ("id", roster.id_column) if name and (column := start.find_column(name))]


def _find_own_group_names(
    item: str, spec: Spec[Any], parsed: Mapping[str, Table], identity: Identifiers
) -> list[str]:
    """Return the names of the groups that are the person, as a reviewer is, by their email or full name."""
    groups = parsed.get(getattr(spec.encoding, "groups", None) or "")
    if groups is None or (names := groups.find_column("name")) is None or names.has_lists:
        return []
    emails = {text for text in identity.ids if "@" in text}
    is_person_row = np.zeros(len(groups), np.bool_)
    for column in get_identifying_columns(groups):
        is_person_row |= match_rows(column, emails)
    full_names = {key for key in (*identity.names, make_name_key(item)) if " " in key}
    return [
        name
        for name, has_email in zip(names.to_texts(), is_person_row, strict=True)
        if name and (has_email or make_name_key(name) in full_names)
    ]


def _collect_declared_names(table: Table, options: SourceSpec) -> Identifiers:
    columns = tuple(map(str, options.name or ()))
    return Identifiers(declared_names=frozenset([(get_schema(table), columns)] if columns else []))


def _try_assign_id_column(table: Table, options: TableSpec) -> Table:
    with suppress(InputError):
        identified_table = assign_id_column(table, options, must_be_unique=False)
        is_reply_counter = table.find_column("Completion time") is not None and not options.id
        table = replace(identified_table, id_column=table.id_column) if is_reply_counter else identified_table
    return table


def find_rows_by_id(item: str, roster: Table) -> list[int]:
    """Return the rows whose id is `item`, or else those that have it as another id or an email."""
    columns = [] if is_short_id(item) and roster.id_column else get_identifying_columns(roster)
    for column in [roster.columns[roster.id_column], *columns] if roster.id_column else columns:
        if rows := np.flatnonzero(match_rows(column, {normalize_text(item)})).tolist():
            return list(rows)
    return []


def _collect_ids(texts: list[str]) -> Identifiers:
    ids = set(map(normalize_text, texts)) - {"", "anonymous"}
    return Identifiers(
        ids=frozenset(i for i in ids if not is_short_id(i)), short_ids=frozenset(filter(is_short_id, ids))
    )


def _collect_from_roster_rows(roster: Table, rows: Sequence[int]) -> Identifiers:
    is_other = ~np.isin(np.arange(len(roster)), rows)
    person_rows = roster.take(np.array(rows))
    ids = {
        (normalize_text(column.name), text)
        for column in get_identifying_columns(roster)
        for text in set(map(normalize_text, column.take(np.array(rows)).to_texts()))
        if text and not (match_rows(column, {text}) & is_other).any()
    }
    spellings = {names[row] for names in list_full_names(roster) for row in rows} - {""}
    name_keys = set(map(make_name_key, spellings)) - {""}
    others = collect_other_people(roster, rows)
    nicknames = [
        text
        for name, column in person_rows.columns.items()
        if _NICKNAME.fullmatch(normalize_header(name)) and not column.has_lists
        for text in column.to_texts()
        if not (match_rows(roster.columns[name], {normalize_text(text)}) & is_other).any()
    ]
    parts = {make_name_key(part) for text in spellings for part in split_name_parts(text)} | set(
        map(make_name_key, nicknames)
    )
    person = Identifiers(
        is_in_roster=True,
        roster_ids=frozenset(ids),
        roster_id_columns=frozenset(name for name, _ in ids),
        roster_id_sets=frozenset([frozenset(map(normalize_text, roster.ids))] if roster.id_column else []),
        names=frozenset(name_keys),
        spellings=frozenset(spellings),
        shared_names=frozenset(name_keys & others.other_names),
        name_parts=frozenset(part for part in parts if len(part) > 2),
        row_keys=frozenset((get_schema(roster), name, text) for name, text in ids),
    )
    return remove_overlaps(_collect_ids([text for _, text in ids]) | person | others)


def collect_other_people(roster: Table, rows: Sequence[int]) -> Identifiers:
    """Collect the names and ids outside `rows`, which an erasure must preserve."""
    others = roster.take(np.setdiff1d(np.arange(len(roster)), rows))
    return Identifiers(
        other_names=frozenset(make_name_key(text) for names in list_full_names(others) for text in set(names))
        - {""},
        other_ids=frozenset(
            normalize_text(label)
            for column in get_identifying_columns(others)
            for label in column.as_spellings().labels
        ),
    )


def _collect_aliases(roster: Table, row: int | None, same: Mapping[str, str]) -> Identifiers:
    """Collect the keys of `same` that map to `row`: nicknames, and other emails or ids."""
    aliases = [str(text) for text, item in same.items() if find_person_rows(roster, item) == [row]]
    ids = [text for text in aliases if re.search(r"[\d@]", text)]
    roster_index = PersonIndex(roster, get_default_key_columns(roster), {})
    return _collect_ids(
        [text for text in ids if not is_short_id(text) and not roster_index.find_rows(text)]
    ) | Identifiers(misspellings=frozenset(make_name_key(text) for text in aliases if text not in ids) - {""})


def _is_membership_table(spec: Spec[Any], name: str) -> bool:
    """Return whether a groups spec reads the table as rows of an item and a group, and not as pairs."""
    terms = (*spec.fitness, *spec.constraints)
    if spec.kind != "groups" or any(term.argument == name and term.term_type != "allow" for term in terms):
        return False
    text = "\n".join([*spec.let.values(), *(str(value) for term in terms for _, value in term)])
    is_read_as_pairs = re.search(rf"pairs\(\W*{re.escape(name)}\W*\)", text)
    return not is_read_as_pairs and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def _find_pair_columns(table: Table, options: TableSpec, roster: Table) -> list[Column]:
    """Return the columns of a pair table that hold the roster's ids."""
    endpoints = [column for column in table.columns.values() if normalize_text(column.name) != "weight"][:2]
    if options.id and (column := table.find_column(options.id)):
        endpoints.append(column)

    def has_roster_ids(column: Column) -> bool:
        rows = roster.find_rows(column.as_spellings().labels)
        return int((rows >= 0).sum()) * 2 >= len(rows)

    return [
        endpoint
        for endpoint in endpoints
        if roster.id_column and not endpoint.has_lists and has_roster_ids(endpoint)
    ]


def _collect_from_replies(
    roster: Table,
    row: int,
    replies: Table,
    by: Mapping[str, str],
    same: Mapping[str, str],
    identity: Identifiers,
) -> Identifiers:
    """Collect the keys of the replies that join to `row`, and other emails and spellings in those
    replies.
    """
    row_keys, is_person_reply = set(), np.zeros(len(replies), np.bool_)
    for left_key, right_key in by.items():
        with suppress(InputError):
            person_index = PersonIndex(roster, get_key_texts(roster, left_key), same)
            column = replies.get_raw_column(right_key).as_spellings()
            texts = {
                normalize_text(label) for label in column.labels if person_index.find_rows(label) == [row]
            }
            row_keys |= {(get_schema(replies), normalize_text(column.name), text) for text in texts}
            is_person_reply |= match_rows(column, texts)
    if lms.is_moodle_log(replies.columns):
        return Identifiers(row_keys=frozenset(row_keys))
    roster_index = PersonIndex(roster, get_default_key_columns(roster), {})
    unique_names = identity.names - identity.shared_names
    for names in list_full_names(replies):
        is_person_reply |= np.array([make_name_key(text) in unique_names for text in names], np.bool_)
    person_rows = replies.take(np.flatnonzero(is_person_reply))
    emails = [
        text for column in get_identifying_columns(person_rows) for text in column.to_texts() if "@" in text
    ]
    spellings = [
        text for names in list_full_names(person_rows) for text in names if len(split_name_words(text)) > 1
    ]
    return _collect_ids([text for text in emails if not roster_index.find_rows(text)]) | Identifiers(
        row_keys=frozenset(row_keys),
        misspellings=frozenset(make_name_key(text) for text in spellings if not roster_index.find_rows(text)),
    )


def _collect_from_answers(roster: Table, row: int | None, table: Table, options: TableSpec) -> Identifiers:
    """Collect the columns read as people, and the spellings by which their answers refer to `row`."""
    identity = Identifiers()
    # Fuzzy matching is slow, so it runs only for words that share a prefix with the person's name.
    name_prefixes = (
        set()
        if row is None
        else {
            word[:_NAME_PREFIX_LENGTH]
            for names in list_full_names(roster)
            for word in split_name_words(names[row])
        }
    )
    for column, by, same, separator in _iterate_people_columns(table, options):
        identity = replace(
            identity,
            people_columns=identity.people_columns | {(get_schema(table), normalize_text(column.name))},
        )
        identity |= _collect_aliases(roster, row, same)
        with suppress(InputError):
            key_columns = [
                texts for key in by or () for texts in get_key_texts(roster, key)
            ] or get_default_key_columns(roster)
            person_index = PersonIndex(roster, key_columns, same)
            entries = {
                entry
                for text in column.as_spellings().labels
                for entry in split_person_references(text, person_index, separator)
            }
            references = [
                text for text in entries if _is_reference_to_row(text, row, person_index, name_prefixes)
            ]
            identity |= Identifiers(misspellings=frozenset(map(make_name_key, references)))
    return identity


def _is_reference_to_row(
    text: str, row: int | None, person_index: PersonIndex, name_prefixes: set[str]
) -> bool:
    if re.search(r"[\d@]", text):  # a fuzzy match on an id is equally close to many other ids
        return False
    if rows := person_index.find_rows(text):
        return rows == [row]
    return any(
        word[:_NAME_PREFIX_LENGTH] in name_prefixes for word in split_name_words(text)
    ) and person_index.find_nearest_rows(text) == [row]


def _iterate_people_columns(
    table: Table, options: TableSpec
) -> Iterator[tuple[Column, Any, Mapping[str, str], str | None]]:
    """Yield each column that is read as people, with its `by`, `same` and `separator` options."""
    for name, read in options.read.items():
        for pattern in (read.source or [name]) if read.kind == "people" else ():
            with suppress(InputError):
                yield from (
                    (column, read.by, read.same, read.separator) for column in match_columns(table, pattern)
                )
