"""Deterministic record linkage by id, email or name. A fuzzy match is only ever offered as a suggestion."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations, product
from weakref import WeakKeyDictionary

from genlore_core.errors import InputError, find_closest_match, format_list
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.person_headers import (
    ANY_ID,
    FIRST_NAME,
    FULL_NAME,
    LAST_NAME,
    OWN_ID,
    normalize_header,
)
from genlore_core.tables.table import Column, Table, normalize_text

NAME_KEY_HINT = "give the table `name: COLUMN` or `name: [FIRST, LAST]`"

_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
_UNACCENTED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"} | dict.fromkeys("'’‘`´ʼ")
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_EMAIL_SAMPLE_SIZE = 50
"""The number of labels that are tested to recognise a column of emails."""
_DEFAULT_INDEXES: "WeakKeyDictionary[Table, PersonIndex]" = WeakKeyDictionary()


def split_name_words(text: str) -> list[str]:
    """Return the words of a name, first names first, without accents, case or punctuation."""
    last, comma, first = text.partition(",")
    normalized = (f"{first} {last}" if comma else text).casefold()
    if normalized.isascii() and normalized.replace(" ", "").isalpha():
        return normalized.split()
    normalized = _ACCENTS.sub("", unicodedata.normalize("NFKD", normalized.translate(_UNACCENTED)))
    return re.sub(r"[-.,()\"“”‐–]", " ", normalized).split()


def split_name_parts(text: str) -> list[str]:
    """Return the first name and the last name, in their written order."""
    return text.split(",", 1) if "," in text else text.split()[:1] + text.split()[-1:]


def _make_match_keys(text: str) -> list[str]:
    """Return the lookup keys of `text`, from strictest to loosest. Ids and emails have only the first."""
    if re.search(r"[\d@]", text):
        return [normalize_text(text)]
    words = split_name_words(text)
    return [normalize_text(text), " ".join(words), " ".join(sorted(words))]


def is_listed(text: str, entries: Sequence[str]) -> bool:
    """Whether an `ignore` list covers the text, in any spelling that would match the same person."""
    return "*" in entries or any(
        _make_match_keys(entry)[-1] == _make_match_keys(text)[-1] for entry in entries
    )


def is_part_of_name(column: str) -> bool:
    subject = normalize_header(column)
    return bool(FIRST_NAME.fullmatch(subject) or LAST_NAME.fullmatch(subject))


def is_name_header(header: str) -> bool:
    return is_part_of_name(header) or bool(FULL_NAME.fullmatch(normalize_header(header)))


def _find_columns_by_header(table: Table, pattern: re.Pattern[str]) -> list[Column]:
    columns = [*table.columns.items(), *table.aliases.items()]
    return [
        column
        for name, column in columns
        if pattern.fullmatch(normalize_header(name)) and not column.has_lists
    ]


def declare_name_columns(table: Table, options: SourceSpec) -> Table:
    """Return `table` with the `name` key of `options` overriding the detection of name columns."""
    return replace(table, name_headers=options.name) if options.name else table


def get_declared_name_columns(table: Table) -> list[Column]:
    """Return the columns that `name` lists, or none until a `join` or `read` has added all of them."""
    columns = [
        column for column in map(table.find_column, table.name_headers) if column and not column.has_lists
    ]
    return columns if len(columns) == len(table.name_headers) else []


def get_name_columns(table: Table, options: SourceSpec | None = None) -> list[Column]:
    """Return every column that holds the row's name or a part of it, whether declared or detected."""
    declared = get_declared_name_columns(declare_name_columns(table, options) if options else table)
    parts = [*_find_columns_by_header(table, FIRST_NAME), *_find_columns_by_header(table, LAST_NAME)]
    return list(dict.fromkeys([*declared, *_find_full_name_columns(table), *parts]))


def get_full_name_columns(table: Table) -> list[Column]:
    """Return the columns that hold a full name."""
    if declared := get_declared_name_columns(table):
        return declared if len(declared) == 1 else []
    return _find_full_name_columns(table)


def _find_full_name_columns(table: Table) -> list[Column]:
    """Detect full-name columns by header, excluding those, such as `student`, that hold ids or emails."""
    return [
        column
        for column in _find_columns_by_header(table, FULL_NAME)
        if column.kind == "categories" and column.labels
        if not re.search("@" if "name" in normalize_text(column.name) else r"[@\d]", column.labels[0])
    ]


def concatenate_texts(parts: Sequence[Sequence[str]]) -> list[str]:
    """Join each row's non-empty texts in `parts` with spaces."""
    return [" ".join(filter(None, texts)) for texts in zip(*parts, strict=True)]


def list_full_names(table: Table) -> list[list[str]]:
    """Return one list of full names per name column or pair of first and last names, most complete first."""
    if declared := get_declared_name_columns(table):
        return [concatenate_texts([column.to_texts() for column in declared])]
    first_names, last_names = (_find_columns_by_header(table, part)[:3] for part in (FIRST_NAME, LAST_NAME))
    full_names = get_full_name_columns(table)
    variants = [*zip(full_names), *product(first_names, last_names)]
    if first_names and full_names and not last_names:  # beside "Vorname", "Name" is the family name
        texts = full_names[0].to_texts()
        if sum(" " in text for text in texts) * 2 < sum(map(bool, texts)):
            variants.insert(0, (first_names[0], full_names[0]))
    positions = {
        column: index for index, column in enumerate([*table.columns.values(), *table.aliases.values()])
    }
    variants.sort(
        key=lambda columns: min(map(positions.__getitem__, columns))
    )  # a roster's before a survey's
    name_lists = [
        concatenate_texts([column.to_texts() for column in columns])
        if len(columns) > 1
        else columns[0].to_texts()
        for columns in variants
    ]
    return sorted(name_lists, key=lambda texts: texts.count(""))


def combine_name_parts(key_columns: Sequence[list[str]]) -> list[list[str]]:
    """Return the full names that the columns of a `by` list could form: each pair, and all together."""
    parts = [texts for texts in key_columns if not re.search(r"[\d@]", next(filter(None, texts), ""))][:5]
    selections = [*combinations(parts, 2), *([tuple(parts)] if len(parts) > 2 else [])]
    return list(map(concatenate_texts, selections))


def find_email_columns(table: Table) -> list[Column]:
    return [
        column
        for column in table.columns.values()
        if column.kind == "categories"
        and sum(bool(_EMAIL.fullmatch(label[:200])) for label in column.labels[:_EMAIL_SAMPLE_SIZE]) * 2
        > len(column.labels[:_EMAIL_SAMPLE_SIZE])
    ]


def find_id_columns(table: Table) -> list[Column]:
    return [
        column
        for column in _find_columns_by_header(table, ANY_ID)
        if "group" not in normalize_text(column.name)
    ]


def has_mostly_unique_values(column: Column) -> bool:
    """Whether most rows have a distinct value, as with ids and names but not sections."""
    return len(column.as_spellings().labels) * 2 > int((~column.missing).sum())


def get_own_emails(table: Table) -> list[Column]:
    """Return the columns with the row's own email, excluding a tutor's or a partner's."""
    columns = find_email_columns(table)
    return [column for column in columns if OWN_ID.fullmatch(normalize_header(column.name))] or [
        column for column in columns[:1] if has_mostly_unique_values(column)
    ]


def _find_own_id_columns(table: Table) -> list[Column]:
    """Return columns such as "What is your student ID?", excluding ones such as "Partner id"."""
    return [column for column in find_id_columns(table) if OWN_ID.fullmatch(normalize_header(column.name))]


def get_key_texts(table: Table, name: str) -> list[list[str]]:
    """Return the cells of the key `name`, as one list per matching column.

    The keys `name`, `email` and `id` also match the detected columns of that kind.
    """
    if name == "name" and get_declared_name_columns(table):
        return list_full_names(table)
    if table.find_column(name) is None:
        if normalize_text(name) == "name":
            if key_columns := list_full_names(table):
                return key_columns
            raise InputError(
                f'no column "{name}" in {table.name}, and none is recognised as a name; {NAME_KEY_HINT}, '
                f"from {format_list(list(table.columns), 12)}",
                name,
            )
        if normalize_text(name) == "email" and (columns := get_own_emails(table)):
            return [column.to_texts() for column in columns]
        if normalize_text(name) == "id" and table.id_column:
            return [list(table.ids)]
        if normalize_text(name) == "id" and (columns := _find_own_id_columns(table)):
            return [column.to_texts() for column in columns]
    return [table.get_raw_column(name).as_spellings(name).to_texts()]


def get_default_key_columns(table: Table) -> list[list[str]]:
    """Return the cells of the id, name and email columns, by which answers refer to people by default."""
    ids = [list(table.ids)] if table.id_column else []
    logins = [
        column
        for column in find_id_columns(table)
        if re.search("login|username", normalize_text(column.name))
    ]
    others = [
        column.to_texts() for column in [*get_own_emails(table), *logins] if column.name != table.id_column
    ]
    for column in _find_own_id_columns(table):
        if column.name != table.id_column and column not in logins:
            texts = column.to_texts()
            # A second numbering that overlaps the first would make both ambiguous.
            if set(filter(None, texts)).isdisjoint(chain(*ids, *others)):
                others.append(texts)
    return [*ids, *list_full_names(table), *others]


class PersonIndex:
    """Looks up the rows of a table by id, email or name."""

    def __init__(self, table: Table, key_columns: Sequence[Sequence[str]], same: Mapping[str, str]) -> None:
        """Create an index, which is built on first use.

        Args:
            key_columns: Lists with one text per row, any of which identifies that row.
            same: Explicit mappings from a text to an id, email or name, which take precedence.
        """
        self.table, self.key_columns = table, key_columns
        self._same = {_make_match_keys(text)[-1]: item_id for text, item_id in same.items()}

    @cached_property
    def _indexes(self) -> list[dict[str, list[int]]]:
        """One mapping from key to rows for each level of `_make_match_keys`."""
        indexes: list[dict[str, list[int]]] = [{}, {}, {}]
        for row, texts in enumerate(zip(*self.key_columns, strict=True)):
            for text in filter(None, texts):
                for index, key in zip(indexes, _make_match_keys(text), strict=False):
                    if key:
                        rows = index.setdefault(key, [])
                        if not rows or rows[-1] != row:
                            rows.append(row)
        return indexes

    def find_rows(self, text: str) -> list[int]:
        """Return every row to which `text` could refer."""
        keys = _make_match_keys(text)
        if keys[-1] in self._same:
            return find_person_rows(self.table, self._same[keys[-1]])
        # A name skips the exact index, so namesakes stay ambiguous even if they differ in an accent or comma.
        first_level = 1 if len(keys) > 1 else 0
        for level in range(first_level, len(keys)):
            if rows := self._indexes[level].get(keys[level]):
                return rows
        return []

    def apply_same(self, text: str) -> str:
        """Return the id, email or name to which `same` maps `text`, or else `text`."""
        return self._same.get(_make_match_keys(text)[-1], text) if self._same else text

    def format_label(self, row: int) -> str:
        """Format a row for a message, as `Name (id)`."""
        item_id = self.table.ids[row] if self.table.id_column else f"row {self.table.ids[row]}"
        name = self._names[row] if self._names else ""
        return f"{name} ({item_id})" if name and name != item_id else item_id

    @cached_property
    def _names(self) -> list[str]:
        return next(iter(list_full_names(self.table)), [])

    @cached_property
    def has_spaced_keys(self) -> bool:
        return any(" " in key for key in self._indexes[0])

    def find_nearest_rows(self, text: str) -> list[int]:
        """Return the nearest rows to a `text` that has no exact match. For erasure, recall matters most."""
        exact_index, name_index, _ = self._indexes
        if text.isdecimal():  # a spreadsheet may have dropped the zeros
            return [
                row
                for key, rows in exact_index.items()
                if key.lstrip("0") == text.lstrip("0")
                for row in rows
            ]
        if "@" in text:  # ignore the shared domain, which would make all addresses similar
            users = {key.partition("@")[0]: rows for key, rows in exact_index.items()}
            return _find_closest_rows(normalize_text(text).partition("@")[0], users)
        words = split_name_words(text)
        partial_matches = [
            row
            for key, rows in name_index.items()
            if words and set(words) <= set(key.split())
            for row in rows
        ]
        return (
            partial_matches
            or _find_closest_rows(" ".join(words), name_index)
            or _find_closest_rows(normalize_text(text), exact_index)
        )


def find_person_rows(table: Table, text: str) -> list[int]:
    """Return the row whose id is `text`, or else every row with that email or name."""
    if (row := int(table.find_rows([text])[0])) >= 0:
        return [row]
    if (person_index := _DEFAULT_INDEXES.get(table)) is None:
        # The index holds a copy, since a reference to its own key would keep the entry alive.
        person_index = _DEFAULT_INDEXES[table] = PersonIndex(
            replace(table), get_default_key_columns(table), {}
        )
    return person_index.find_rows(text)


def _find_closest_rows(key: str, index: Mapping[str, list[int]]) -> list[int]:
    match = find_closest_match(key, index)
    return [] if match is None else index[match]
