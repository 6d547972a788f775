"""Text comparison and selection in formulas. Comparisons are case-insensitive."""

from typing import Any

import numpy as np

from genlore_core.errors import InputError, find_closest_match, format_list
from genlore_core.formula.expr import Expr, constant
from genlore_core.kernels.arrays import Array
from genlore_core.tables.inference.missing_values import is_text_token
from genlore_core.tables.table import Column, normalize_text

_NO_MATCH_CODE = -2  # -1 is the code of an empty cell


def compare_texts(a: Column | str, b: Column | str, at: object, notes: list[str]) -> Expr:
    if isinstance(a, str):
        return (
            constant(a.casefold() == b.casefold()) if isinstance(b, str) else compare_texts(b, a, at, notes)
        )
    if isinstance(b, Column):
        if a.kind == b.kind == "numbers":
            equal = a.numbers == b.numbers
        else:
            equal = np.equal(*_encode_jointly(a.as_spellings(at), b.as_spellings(at)))
        return constant(np.where(a.missing | b.missing, np.nan, equal))
    if not b:
        return constant(a.missing)
    categories = a.as_categories(at)
    if is_text_token(b) and categories.find_code(b) is None:  # cells such as "N/A" were read as no value
        return constant(a.missing)
    return constant(
        np.where(a.missing, np.nan, categories.codes == _find_label_code(categories, b, at, notes))
    )


def check_membership(lists: Column, entry: Column | str, at: object, notes: list[str]) -> Expr:
    """Return whether each row's list holds `entry`, or that row's value of it."""
    if isinstance(entry, str):
        is_match, missing = lists.codes == _find_label_code(lists, entry, at, notes), lists.missing
    else:
        list_codes, entry_codes = _encode_jointly(lists, entry.as_spellings(at))
        is_match = list_codes == np.repeat(entry_codes, np.diff(lists.starts))
        missing = lists.missing | entry.missing
    cumulative_counts = np.append(0, np.cumsum(is_match))
    return constant(np.where(missing, np.nan, np.diff(cumulative_counts[lists.starts]) > 0))


def _encode_jointly(*columns: Column) -> list[Array]:
    """Return each column's codes, renumbered so that labels differing only in case or spacing are equal."""
    codes: dict[str, int] = {}
    return [
        np.array([*(codes.setdefault(normalize_text(label), len(codes)) for label in column.labels), -1])[
            column.codes
        ]
        for column in columns
    ]


def select_text(condition: Any, if_true: Column | str, if_false: Column | str) -> Column | str:
    if not np.ndim(condition):
        return if_true if condition else if_false
    cells = np.where(
        np.isnan(condition),
        "",
        np.where(condition != 0, _to_string_array(if_true), _to_string_array(if_false)),
    )
    labels, codes = np.unique(np.append("", cells), return_inverse=True)
    return Column("", "categories", codes=codes[1:].astype(np.int32) - 1, labels=labels[1:].tolist())


def _to_string_array(value: Column | str) -> Array:
    return np.array(value if isinstance(value, str) else value.to_texts(), np.dtypes.StringDType())


def _find_label_code(column: Column, label: str, at: object, notes: list[str]) -> int:
    """Return the label's code. An absent label is an error if it looks like a typo."""
    if (code := column.find_code(label)) is not None:
        return code
    folded_label = label.casefold()
    prefix_matches = (
        candidate
        for candidate in column.labels
        if folded_label.startswith(candidate.casefold()) or candidate.casefold().startswith(folded_label)
    )
    suggestion = next(prefix_matches, None) or find_closest_match(label, column.labels)
    if suggestion is not None and _strip_series_suffix(suggestion) != _strip_series_suffix(label):
        raise InputError(f'no row has "{label}" in "{column.name}"; did you mean "{suggestion}"?', at)
    notes.append(f'No row has "{label}" in "{column.name}", which holds {format_list(column.labels)}.')
    return _NO_MATCH_CODE


def _strip_series_suffix(label: str) -> str:
    """Remove a trailing number or letter, since "Lab C" is not a typo for "Lab A"."""
    stem = label.casefold().rstrip("0123456789")
    return stem[:-1] if stem[-2:-1] == " " else stem
