"""Describe a text that matches no person or several, and suggest the person whom it probably means."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from genlore_core.errors import InputError, format_suggestion
from genlore_core.tables.populations import is_same_name
from genlore_core.tables.table import Table, normalize_text
from genlore_core.tables.transforms.person_labels import format_people
from genlore_core.tables.transforms.record_linkage import (
    NAME_KEY_HINT,
    PersonIndex,
    find_person_rows,
    get_default_key_columns,
    list_full_names,
    split_name_words,
)

_MAX_SEARCHES = 30
"""The number of texts for which one `Suggester` searches."""
_MAX_CANDIDATES = 2000
"""The number of rows that one search compares with the text."""
_MAX_SUGGESTED_ROWS = 3
"""A text that resembles more rows than this gets no suggestion."""
_MIN_ADDRESS_SIMILARITY = 0.85
"""The `SequenceMatcher` ratio from which two logins or email addresses are spellings of the same one."""
_MAX_TEXT_LENGTH = 100


class Suggester:
    """Suggests rows for unmatched texts. A suggestion agrees with every word and digit of the text."""

    def __init__(self, person_index: PersonIndex) -> None:
        self._person_index, self._table = person_index, person_index.table
        self._remaining_searches = _MAX_SEARCHES

    def describe_match(
        self, text: str, names: Sequence[str] = (), unlikely_rows: Collection[int] = ()
    ) -> str:
        """Describe what `text` matches, for a message. The arguments are those of `suggest_rows`."""
        person_index, table = self._person_index, self._table
        if len(rows := person_index.find_rows(text)) == 1:
            return f"is {person_index.format_label(rows[0])}"
        if rows:
            return f"is ambiguous: it could be {format_people(table, rows)}"
        if (target := person_index.apply_same(text)) != text:  # not an error: the person may have left
            return f'is "{target}" according to `same`, and {table.name} has no such id or name'
        if (
            not self._name_lists
            and re.fullmatch(r"[^\d@]+ [^\d@]+", text)
            and not person_index.has_spaced_keys
        ):
            return f"matches no row: no column of {table.name} is recognised as a name; {NAME_KEY_HINT}"
        if not (rows := self.suggest_rows(text, names, unlikely_rows)):
            return "matches no row"
        return f"matches no row; did you mean {' or '.join(map(person_index.format_label, rows))}?"

    def suggest_rows(
        self, text: str, names: Sequence[str] = (), unlikely_rows: Collection[int] = ()
    ) -> list[int]:
        """Return the rows that `text` probably means.

        Args:
            text: An id, email or name that has no exact match.
            names: The name that the same reply gives, which a suggestion must not contradict.
            unlikely_rows: Rows that a mere resemblance does not suggest, such as those that have a reply.
        """
        self._remaining_searches -= 1
        if self._remaining_searches < 0:
            return []
        names = [name for name in names if name and self._name_lists]
        if self._table.excluded is not None and find_person_rows(self._table.excluded, text):
            return []
        if rows := [row for name in names for row in find_person_rows(self._table, name)]:
            rows = [row for row in rows if row not in unlikely_rows] or rows
        elif names:
            rows = [row for name in names for row in self._match_name(name) if row not in unlikely_rows]
        elif not (rows := self._rows_by_login.get(_normalize_login(text), [])):
            rows = [row for row in self._match_text(text[:_MAX_TEXT_LENGTH]) if row not in unlikely_rows]
        rows = list(dict.fromkeys(rows))
        return rows if len(rows) <= _MAX_SUGGESTED_ROWS else []

    def _match_text(self, text: str) -> list[int]:
        if "@" not in text:
            return self._match_name(text) or self._match_login(text)
        words = re.findall(r"[^\W\d_]+", text.partition("@")[0])
        return (self._match_name(" ".join(words)) if len(words) > 1 else []) or self._match_login(text)

    def _match_name(self, text: str) -> list[int]:
        """Return the rows whose name has all the words of `text`, or else a misspelling of each."""
        words = split_name_words(text[:_MAX_TEXT_LENGTH])
        row_lists = [self._rows_by_word.get(key, []) for word in words for key in _make_word_keys(word)]
        rows = [row for rows in sorted(row_lists, key=len) for row in rows[:_MAX_CANDIDATES]]
        candidates = [
            (row, name, name_words)
            for row in sorted(set(rows[:_MAX_CANDIDATES]))
            for name in (names[row] for names in self._name_lists)
            if len(name_words := split_name_words(name)) >= min(len(words), 2)
        ]
        return [row for row, _, name_words in candidates if set(words) <= set(name_words)] or [
            row for row, name, _ in candidates if is_same_name(text, name)
        ]

    def _match_login(self, text: str) -> list[int]:
        """Return the rows with a similar login. Its digits must be equal, since ids are often consecutive."""
        login = _normalize_login(text)
        matcher, digits = SequenceMatcher(None, b=login), re.sub(r"\D", "", login)
        rows = []
        for other, other_rows in self._rows_by_login.items():
            matcher.set_seq1(other)
            if other[:1] == login[:1] and " " not in other and re.sub(r"\D", "", other) == digits:
                ratios = (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio)
                if all(compute_ratio() >= _MIN_ADDRESS_SIMILARITY for compute_ratio in ratios):
                    rows += other_rows
        return rows

    @cached_property
    def _name_lists(self) -> list[list[str]]:
        return list_full_names(self._table)

    @cached_property
    def _rows_by_word(self) -> dict[str, list[int]]:
        rows_by_word = defaultdict(list)
        for texts in self._name_lists:
            for row, name in enumerate(texts):
                for key in {key for word in split_name_words(name) for key in _make_word_keys(word)}:
                    rows_by_word[key].append(row)
        return rows_by_word

    @cached_property
    def _rows_by_login(self) -> dict[str, list[int]]:
        rows_by_login = defaultdict(list)
        for texts in [*self._person_index.key_columns, *get_default_key_columns(self._table)]:
            for row, text in enumerate(texts):
                if login := _normalize_login(text):
                    rows_by_login[login].append(row)
        return rows_by_login


def _make_word_keys(word: str) -> tuple[str, str]:
    """Return the keys that a word shares with most of its misspellings."""
    return word[:2], "".join(sorted(word))


def _normalize_login(text: str) -> str:
    """Remove an email's domain, and the leading zeros that a spreadsheet drops from an id."""
    return normalize_text(text).partition("@")[0].lstrip("0")


def get_person_row(table: Table, text: str, at: object = None) -> int:
    """Return the row with the id, email or name `text`. Raise InputError if there is none, or several."""
    if len(rows := find_person_rows(table, text)) == 1:
        return rows[0]
    if rows:
        raise InputError(
            f'"{text}" is ambiguous: it could be {format_people(table, rows)}; give the id instead', at
        )
    if rows := Suggester(PersonIndex(table, [], {})).suggest_rows(text):
        hint = f"; did you mean {format_people(table, rows)}?"
    elif list_full_names(table):
        hint = "; give an id, an email or a full name"
    else:
        hint = format_suggestion(text, table.ids)
    raise InputError(f'no item "{text}" in {table.name}{hint}', at)


def validate_same_targets(table: Table, targets: Collection[str]) -> None:
    """Raise InputError if a value of `same` is a name that several rows share."""
    for target in targets:
        if len(find_person_rows(table, target)) > 1:
            get_person_row(table, target, target)
