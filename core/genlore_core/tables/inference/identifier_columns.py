"""Columns that only number or label the rows, and so say nothing about them."""

import re

import numpy as np

from genlore_core.tables.table import Column

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|#")
_ID_WORDS = frozenset(["id", "identifier", "uuid", "guid"])
_LAST_WORDS = frozenset(["key", "number", "no", "nr", "num", "code", "ref", "#"])
_ROW_WORDS = frozenset(["", "index", "idx", "row", "rownames", "unnamed", "column", "serial", "obs"])
_ENTITY_WORD = re.compile(
    "case|customer|client|employee|instance|order|participant|patient|person|record|respondent|sample|student"
    "|subject|user"
)
_MIN_DISTINCT_FRACTION = 0.9
_MIN_ROWS = 10
"""In fewer rows, a measurement is often distinct throughout."""


def is_identifier_column(column: Column) -> bool:
    """Return whether the header suggests an id, and the values are whole numbers or text that rarely repeat.

    Values alone do not tell: a count, a day or a year can also run from 1 without a repeat.
    """
    words = [word.casefold() for word in _WORD.findall(column.name)] or [""]
    is_named_id = not _ID_WORDS.isdisjoint([words[0], words[-1]]) or words[-1] in _LAST_WORDS
    is_counter = len(words) == 1 and (words[0] in _ROW_WORDS or _ENTITY_WORD.fullmatch(words[0]))
    if not (is_named_id or is_counter) or column.has_lists or column.has_dates:
        return False
    values = (column.numbers if column.kind == "numbers" else column.codes)[~column.missing]
    if len(values) < _MIN_ROWS or not np.isfinite(values).all() or (values % 1).any():
        return False
    distinct_count = len(np.unique(values))
    if is_named_id:
        return distinct_count >= _MIN_DISTINCT_FRACTION * len(values)
    return distinct_count == len(values) and bool(np.ptp(values) < 2 * len(values))


def describe_identifiers(names: list[str], option: str) -> str:
    quoted = ", ".join(f'"{name}"' for name in names)
    return f"Left out for only identifying rows: {quoted}. To use such a column, list it in `{option}`."


def has_unique_values(column: Column) -> bool:
    """Whether each row has one value, which no other row has."""
    if column.has_lists or column.missing.any():
        return False
    return len(column.labels or np.unique(column.numbers)) == len(column)
