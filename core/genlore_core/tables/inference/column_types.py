"""Infer whether each column is numeric or categorical."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from genlore_core.errors import format_list
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.durations import has_only_durations, parse_duration
from genlore_core.tables.inference.missing_values import DASHES, find_text_tokens, get_numeric_tokens
from genlore_core.tables.inference.number_parsing import (
    DecimalMark,
    find_ambiguous_number,
    format_cell_number,
    is_number,
    parse_number,
    parse_numbers,
)
from genlore_core.tables.inference.raw_columns import (
    MAX_SPELLED_ROW_COUNT,
    MAX_SPELLING_COUNT,
    NumberSample,
    RawColumn,
    RawColumnBuilder,
    RawTable,
    dictionary_encode,
)
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.table_sizes import add_parsed_column

_FULLWIDTH = re.compile("[\uff01-\uff5e]+")
_LEADING_ZERO = re.compile(r"0\d")
_NUMERIC_PROBE_SIZE = 20
"""The number of labels that must be numeric before the whole column is parsed as numbers."""


class _NumericParse(NamedTuple):
    """The result of parsing a column's labels as numbers."""

    numbers: Floats | None
    """One value per label, or None if the labels are not numeric or are ambiguous."""
    mark: DecimalMark | None = None
    """The decimal mark, if the labels determine it."""
    ambiguous_mark: DecimalMark | None = None
    """The mark in labels such as 1,234, if it may be a decimal mark or a thousands separator."""


def infer_column_types(name: str, raw_table: RawTable, options: SourceSpec) -> Table:
    """Build a typed table. Consumes `raw_table.columns`, so that a large file is never in memory twice."""
    inference = _TypeInference(raw_table, options)
    for column_name in raw_table.names:
        inference.add_column(column_name, raw_table.columns.pop(0))
        if (column := inference.columns.get(column_name)) is not None:
            add_parsed_column(column)
    inference.resolve_ambiguous_columns()
    notes, tokens_by_column = inference.notes, inference.tokens_by_column
    if affected_names := [f'"{column_name}"' for column_name, tokens in tokens_by_column.items() if tokens]:
        notes.append(describe_tokens(set().union(*tokens_by_column.values()), affected_names))
    columns = {
        column_name: replace(inference.columns[column_name], origin=raw_table.origin)
        for column_name in raw_table.names
    }
    return Table(name, columns, notes=tuple(f"{name}: {note}" for note in notes))


class _TypeInference:
    """Types the columns of one table. They depend on each other only through the decimal mark."""

    def __init__(self, raw_table: RawTable, options: SourceSpec) -> None:
        self.raw_table, self.options = raw_table, options
        self.columns: dict[str, Column] = {}
        self.notes = list(raw_table.notes)
        self.tokens_by_column: dict[str, set[str]] = {}
        """The missing-value tokens that get a note."""
        self._marks: set[DecimalMark | None] = set()
        self._ambiguous_columns: dict[str, tuple[RawColumn | RawColumnBuilder, DecimalMark]] = {}

    def add_column(self, name: str, cells: RawColumnBuilder | RawColumn | Floats | Column) -> None:
        if isinstance(cells, Column):
            self.columns[name] = cells
        elif isinstance(cells, np.ndarray):
            self.columns[name] = _build_numeric_column(name, cells, self.options)
        elif name in self.raw_table.categorical:
            column = build_category_column(name, self._build_cells(cells), self.options, self.notes)
            self.columns[name] = replace(column, declared=True)
        elif not (isinstance(cells, RawColumnBuilder) and self._add_plain_numbers(name, cells)):
            self._add_text(name, self._build_cells(cells))

    def resolve_ambiguous_columns(self) -> None:
        for name, (source, ambiguous_mark) in self._ambiguous_columns.items():
            mark = _resolve_decimal_mark(ambiguous_mark, self._marks - {None}, self.raw_table.delimiter)
            if mark != "." or name not in self.columns:
                cells = self._build_cells(source)
                numbers = _parse_labels(cells.labels, self.options, mark).numbers
                self.columns[name] = _build_column(name, cells, numbers, self.options, self.notes)

    def _build_cells(self, cells: RawColumnBuilder | RawColumn) -> RawColumn:
        if isinstance(cells, RawColumn):
            return cells
        return cells.build_column(unescape=bool(self.raw_table.delimiter))

    def _add_text(self, name: str, cells: RawColumn) -> None:
        options = self.options
        parsed = _parse_labels(cells.labels, options, options.decimal)
        is_numeric = parsed.numbers is not None or parsed.ambiguous_mark
        if is_numeric and name in self.raw_table.textual and any(cells.labels):
            self.columns[name] = _build_numeral_column(name, cells, options, self.notes)
        elif is_numeric:
            self._record_parse(name, cells.labels, parsed, cells)
            if not parsed.ambiguous_mark:
                self.columns[name] = _build_column(name, cells, parsed.numbers, options, self.notes)
        elif has_only_durations(cells.labels) and not (
            name in self.raw_table.textual or _is_id_column(name, options)
        ):
            seconds = np.array([*map(parse_duration, cells.labels)])
            self.columns[name] = Column(name, "numbers", seconds[cells.codes])
            self.notes.append(f'the durations in "{name}" were read as seconds.')
        else:
            has_defaults = options.missing is None and not _is_id_column(name, options)
            cleared, tokens = clear_text_tokens(cells) if has_defaults else (cells, set())
            numbers = np.full(len(cleared.labels), np.nan) if tokens and not any(cleared.labels) else None
            self.columns[name] = _build_column(name, cleared, numbers, options, self.notes)
            if tokens:
                self.tokens_by_column[name] = tokens & DASHES
                is_blank = np.array([not label for label in cells.labels])[cells.codes]
                self.columns[name] = replace(self.columns[name], unanswered=is_blank)

    def _add_plain_numbers(self, name: str, builder: RawColumnBuilder) -> bool:
        """Add a column of numbers with a decimal point, typed from a sample. Return False for any other."""
        options = self.options
        if options.decimal == "," or any(map(is_number, options.missing or ())):
            return False
        if (sample := builder.sample_numbers()) is None:
            return False
        labels = sample.others.labels
        numbers = _parse_labels(labels, options, ".").numbers
        if (
            numbers is None
            or (values := _merge_numbers(sample, numbers, _is_id_column(name, options))) is None
        ):
            return False
        self._record_parse(name, labels, _parse_labels(labels, options, options.decimal), builder)
        self.columns[name] = Column(name, "numbers", values)
        return True

    def _record_parse(
        self, name: str, labels: list[str], parsed: _NumericParse, cells: RawColumn | RawColumnBuilder
    ) -> None:
        self._marks.add(parsed.mark)
        if parsed.ambiguous_mark:
            self._ambiguous_columns[name] = cells, parsed.ambiguous_mark
        elif self.options.missing is None and parsed.numbers is not None:
            self.tokens_by_column[name] = _find_zero_like_tokens(labels, parsed.numbers)


def _merge_numbers(sample: NumberSample, label_numbers: Floats, is_id: bool) -> Floats | None:
    """Return each row's value, or None if the column may have to keep its spelling."""
    labels, codes = sample.others
    other_rows = np.flatnonzero(np.isnan(sample.numbers))
    if is_id and (len(other_rows) or not sample.has_only_digits):
        return None
    sample.numbers[other_rows] = label_numbers[codes]
    sample.lengths[other_rows] = np.array(list(map(len, labels)))[codes]
    return None if _has_lossy_integers(sample.numbers, lambda: sample.lengths) else sample.numbers


def _build_numeral_column(name: str, cells: RawColumn, options: SourceSpec, notes: list[str]) -> Column:
    """Build the categories of a column of strings that all look like numbers."""
    is_cast = any(name in (read.source or [key]) for key, read in getattr(options, "read", {}).items())
    if not (is_cast or _is_id_column(name, options) or any(map(_LEADING_ZERO.match, cells.labels))):
        notes.append(
            f'"{name}" has the type string, so its numbers are categories; to calculate with them, '
            "read it `as: number`."
        )
    cells = clear_text_tokens(cells)[0] if options.missing is None else cells
    return replace(build_category_column(name, cells, options, notes), declared=True)


def clear_text_tokens(cells: RawColumn) -> tuple[RawColumn, set[str]]:
    """Return a text column with the default missing-value tokens emptied, and the tokens that occurred."""
    if tokens := find_text_tokens(cells.labels):
        cells = RawColumn(["" if label in tokens else label for label in cells.labels], cells.codes)
    return cells, tokens


def describe_tokens(tokens: set[str], column_names: list[str]) -> str:
    """Return the note that lists the `tokens` read as missing values, and their columns."""
    quoted = format_list([f'"{token}"' for token in sorted(tokens)])
    return f"read {quoted} as no value in {format_list(column_names)}; `missing` chooses other tokens."


def _find_zero_like_tokens(labels: list[str], numbers: Floats) -> set[str]:
    """Return the labels read as missing that mean zero in some files. They are reported in a note."""
    tokens = {labels[index] for index in np.flatnonzero(np.isnan(numbers)).tolist()}
    return {token for token in tokens if token in DASHES or token.casefold() == "none"}


def _is_id_column(name: str, options: SourceSpec) -> bool:
    return normalize_text(name) == normalize_text(getattr(options, "id", None) or "id")


def _resolve_decimal_mark(
    ambiguous_mark: DecimalMark, marks: set[DecimalMark | None], delimiter: str
) -> DecimalMark | None:
    """Infer an ambiguous column's decimal mark from the `marks` of the other columns, or return None."""
    if marks == {ambiguous_mark} or (ambiguous_mark == "." and "," not in marks and delimiter != ";"):
        return ambiguous_mark
    return "." if marks == {"."} and delimiter != ";" else None


def reinfer_column_type(column: Column, options: SourceSpec) -> Column:
    """Infer the type of `column` again, from `options` and only the rows that it now has."""
    if column.has_lists or column.is_index:
        return column
    if column.kind == "numbers" and not column.labels:
        return replace(_build_numeric_column(column.name, column.numbers, options), origin=column.origin)
    labels = [*column.labels, ""]
    cells = RawColumn(labels, column.codes % len(labels))
    if column.declared:
        return replace(
            build_category_column(column.name, cells, options, []), origin=column.origin, declared=True
        )
    if column.kind == "numbers":  # keep the decimal mark that was already resolved
        numbers = np.full(len(labels), np.nan)
        numbers[cells.codes] = _build_numeric_column(column.name, column.numbers, options).numbers
        return replace(_build_column(column.name, cells, numbers, options, []), origin=column.origin)
    parsed = _parse_labels(labels, options, options.decimal)
    return replace(_build_column(column.name, cells, parsed.numbers, options, []), origin=column.origin)


def _build_numeric_column(name: str, numbers: Floats, options: SourceSpec) -> Column:
    if options.missing:
        numbers = np.where(np.isin(numbers, list(map(parse_number, options.missing))), np.nan, numbers)
    return Column(name, "numbers", numbers)


def _parse_labels(labels: list[str], options: SourceSpec, mark: DecimalMark | None) -> _NumericParse:
    """Parse `labels` as numbers with the decimal `mark`, or with either mark if it is None."""
    tokens = {
        "",
        *(get_numeric_tokens(labels) if options.missing is None else map(normalize_text, options.missing)),
    }
    if not all(is_number(label) or label.casefold() in tokens for label in labels[:_NUMERIC_PROBE_SIZE]):
        return _NumericParse(None)
    texts = labels
    if options.missing or (numbers := parse_numbers(labels, mark or ".")) is None:
        texts = ["nan" if label.casefold() in tokens else label for label in labels]
        numbers = parse_numbers(texts, mark or ".")
    if mark is None:
        if numbers is None:
            numbers, mark = parse_numbers(texts, ","), ","
        if numbers is not None and (example := find_ambiguous_number(texts)):
            return _NumericParse(None, ambiguous_mark="." if "." in example else ",")
    if numbers is None or (np.isnan(numbers).all() and any(labels) and not options.missing):
        return _NumericParse(None)
    mark = mark or "."
    return _NumericParse(numbers, mark if mark in "".join(texts) else None)


def _build_column(
    name: str, cells: RawColumn, numbers: Floats | None, options: SourceSpec, notes: list[str]
) -> Column:
    if numbers is None:
        return build_category_column(name, cells, options, notes)
    if not _is_spelling_significant(cells, numbers, _is_id_column(name, options)):
        return Column(name, "numbers", numbers[cells.codes])
    labels = [
        "" if is_missing else label
        for label, is_missing in zip(cells.labels, np.isnan(numbers).tolist(), strict=True)
    ]
    spellings = build_category_column(name, RawColumn(labels, cells.codes), options, [])
    return Column(name, "numbers", numbers[cells.codes], spellings.codes, spellings.labels)


def _is_spelling_significant(cells: RawColumn, numbers: Floats, is_id: bool) -> bool:
    """Whether conversion to float would lose information that an id needs, as in 007 or 1.10."""
    if _has_lossy_integers(numbers, lambda: np.fromiter(map(len, cells.labels), np.int64, len(numbers))):
        return True
    if not is_id and (len(numbers) > MAX_SPELLING_COUNT or len(cells.codes) > MAX_SPELLED_ROW_COUNT):
        return False
    pairs = zip(cells.labels, numbers.tolist(), strict=True)
    return any(not math.isnan(value) and label != format_cell_number(value) for label, value in pairs)


def _has_lossy_integers(numbers: Floats, get_lengths: Callable[[], Ints]) -> bool:
    """Whether all `numbers` are integers, and one is too long for a float or is more than its digits."""
    if any((part > np.floor(part)).any() for part in (numbers[:_NUMERIC_PROBE_SIZE], numbers)):
        return False
    is_present = ~np.isnan(numbers)
    values = numbers[is_present]
    digit_counts = np.searchsorted(10.0 ** np.arange(1, 16), np.abs(values), "right") + 1 + (values < 0)
    return bool((np.abs(values) >= 1e15).any() or (get_lengths()[is_present] != digit_counts).any())


def build_category_column(name: str, cells: RawColumn, options: SourceSpec, notes: list[str]) -> Column:
    """Build a categorical column. Labels that differ only in case merge into the most frequent spelling."""
    labels, codes = cells
    keys = labels if options.match_case else _casefold_labels(labels)
    if (key_count := len(set(keys))) < len(keys):
        labels, distinct_codes = dictionary_encode(labels)
        codes = distinct_codes[codes]
        keys = labels if options.match_case else _casefold_labels(labels)
    if key_count < len(keys):
        keys, key_codes = dictionary_encode(keys)
        by_frequency = np.argsort(-np.bincount(codes, minlength=len(labels)), kind="stable")[::-1]
        preferred_codes = np.empty(len(keys), np.int64)
        preferred_codes[key_codes[by_frequency]] = by_frequency
        if len(keys) * 2 <= len(codes):  # free text gets no note
            changed_codes = np.flatnonzero(preferred_codes[key_codes] != np.arange(len(labels))).tolist()
            changes = [
                f'"{labels[old]}" is "{labels[preferred_codes[key_codes[old]]]}"' for old in changed_codes
            ]
            notes.append(f'in "{name}", letter case was ignored: {format_list(changes, 3)}.')
        labels, codes = [labels[index] for index in preferred_codes.tolist()], key_codes[codes]
    missing_keys = {
        "",
        *(token if options.match_case else normalize_text(token) for token in options.missing or ()),
    }
    if not missing_keys.isdisjoint(keys):
        is_present = ~np.fromiter(map(missing_keys.__contains__, keys), np.bool_, len(keys))
        new_codes = np.where(is_present, np.cumsum(is_present) - 1, -1).astype(np.int32)
        labels, codes = list(compress(labels, is_present.tolist())), new_codes[codes]
    return Column(name, "categories", codes=codes.astype(np.int32, copy=False), labels=labels)


def _casefold_labels(labels: list[str]) -> list[str]:
    """Return the case-folded labels, or the same list object if folding changes nothing."""
    text = "\0".join(labels)
    folded = text.casefold().replace("’", "'")
    if not folded.isascii():
        folded = _FULLWIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), folded)
    return labels if folded == text else folded.split("\0")
