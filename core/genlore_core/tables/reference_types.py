"""Type a column of new rows like the column that a run was fitted on.

Ordinary inference examines all of a column's cells to decide whether `-` is a category, or `$5` a number.
Here each cell is read on its own, so that its value does not depend on the other rows.
"""

import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from genlore_core.errors import InputError
from genlore_core.iso_dates import parse_iso_date, parse_iso_timestamp
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.column_types import build_category_column
from genlore_core.tables.inference.durations import parse_duration
from genlore_core.tables.inference.missing_values import NUMERIC_TOKENS, is_text_token
from genlore_core.tables.inference.number_parsing import (
    DecimalMark,
    find_ambiguous_number,
    is_long_integer,
    is_number,
    parse_number,
    parse_numbers,
)
from genlore_core.tables.inference.raw_columns import RawColumn
from genlore_core.tables.parse import parse_table
from genlore_core.tables.sources import Source
from genlore_core.tables.table import Column, Table, normalize_text


@dataclass(frozen=True)
class ReferenceType:
    """What is known about a column apart from its new rows."""

    is_numeric: bool
    labels: Sequence[str]
    """The known values. A missing-value token among them is a category."""

    @classmethod
    def from_column(cls, column: Column) -> Self:
        return cls(True, ()) if column.kind == "numbers" else cls(False, column.labels)

    def convert_column(
        self, column: Column, options: SourceSpec, parse_literally: Callable[[], Table]
    ) -> Column:
        """Return `column` with the known spelling of each value, and with the other tokens as missing.

        `parse_literally` returns the column's table as it is read with no missing-value tokens.
        """
        has_numbers = column.kind == "numbers"
        may_lack_values = column.missing.any() and (
            any(map(is_text_token, self.labels)) or (has_numbers and not self.is_numeric)
        )
        if column.has_lists or (has_numbers and self.is_numeric and not may_lack_values):
            return column
        cells = (
            parse_literally().columns.get(column.name, column)
            if may_lack_values and options.missing is None
            else column
        )
        converted = self._convert_cells(cells.as_spellings(), options)
        if self.is_numeric and (numbers := parse_numbers(converted.labels, ".")) is not None:
            return replace(converted, kind="numbers", numbers=np.append(numbers, np.nan)[converted.codes])
        # An unchanged column keeps the id of its dataset.
        if not has_numbers and converted.labels == column.labels and (converted.codes == column.codes).all():
            return column
        return replace(converted, declared=True, unanswered=cells.is_blank)

    def _convert_cells(self, cells: Column, options: SourceSpec) -> Column:
        mark = options.decimal or (_detect_decimal_mark(cells) if self.is_numeric else ".")
        labels = [*(self._convert_label(label, mark, options.missing is None) for label in cells.labels), ""]
        column = build_category_column(cells.name, RawColumn(labels, cells.codes % len(labels)), options, [])
        return replace(column, origin=cells.origin)

    def _convert_label(self, label: str, mark: DecimalMark, has_default_tokens: bool) -> str:
        if label in self._label_set:
            return label
        is_token = label.casefold() in NUMERIC_TOKENS if self.is_numeric else is_text_token(label)
        if is_token and has_default_tokens:
            return ""
        key = compute_value_key(label, mark)
        if key in self._labels_by_key:
            return self._labels_by_key[key]
        is_formatted_number = self.is_numeric and isinstance(key, float) and not label.isdecimal()
        return str(key) if is_formatted_number else label

    @cached_property
    def _label_set(self) -> frozenset[str]:
        return frozenset(self.labels)

    @cached_property
    def _labels_by_key(self) -> dict[object, str]:
        return {compute_value_key(label): label for label in reversed(self.labels)}


def create_literal_parser(name: str, source: Source, options: SourceSpec) -> Callable[[], Table]:
    """Return a function that parses `source` once, with no missing-value tokens."""
    return cache(partial(parse_table, name, source, options.model_copy(update={"missing": []})))


def parse_with_types(
    name: str, source: Source, options: SourceSpec, types: Mapping[str, ReferenceType]
) -> Table:
    """Parse `source`, and convert each of its columns that `types` names."""
    table, parse_literally = parse_table(name, source, options), create_literal_parser(name, source, options)
    columns = {
        column.name: reference_type.convert_column(column, options, parse_literally)
        for column_name, reference_type in types.items()
        if (column := table.find_column(column_name)) is not None
    }
    return replace(table, columns=table.columns | columns)


def compute_value_key(label: str, mark: DecimalMark = ".") -> object:
    """Return a key that is equal for the spellings of one number, Boolean, duration, time or text."""
    if is_long_integer(label):
        return int(label)
    if parse_iso_date(label):
        return "timestamp", parse_iso_timestamp(label)
    for number in (parse_number(label, mark), parse_duration(label)):
        if not math.isnan(number):
            return number
    text = normalize_text(unicodedata.normalize("NFKC", label))
    return {"true": 1.0, "false": 0.0}.get(text, text)


def _detect_decimal_mark(column: Column) -> DecimalMark:
    """Raise InputError if the column's only marks are commas that may separate thousands."""
    numbers = list(filter(is_number, column.labels))
    example = find_ambiguous_number(numbers)
    if example and "," in example:
        raise InputError(
            f'in "{column.name}", "{example}" may have a decimal mark or a thousands separator; write it '
            "without a separator, or give the spec's table a `decimal`",
            column.origin.get_row_location(int(np.argmax(column.codes == column.labels.index(example)))),
        )
    return "," if any(math.isnan(parse_number(number)) for number in numbers) else "."
