"""The `Table` and `Column` types. Their dataclass fields are stored, and are hashed into dataset ids."""

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypeVar

import numpy as np

from genlore_core.errors import InputError, SourceLocation, format_list, format_suggestion
from genlore_core.iso_dates import parse_iso_date, parse_iso_timestamp
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.tables.inference import type_warnings
from genlore_core.tables.inference.number_parsing import (
    format_cell_numbers,
    parse_numbers,
)
from genlore_core.tables.transforms.unmatched import UnmatchedEntry

# An attribute that `dataclasses.fields` leaves out, so that it is neither stored nor hashed.
if TYPE_CHECKING:
    T = TypeVar("T")
    Unstored = Annotated[T, "unstored"]
else:
    Unstored = InitVar

Kind = Literal["numbers", "categories", "list", "people", "ranking", "ratings"]


def _create_empty_codes() -> Ints:
    return np.empty(0, np.int32)


def normalize_text(text: str) -> str:
    """Return `text` case-folded, with whitespace collapsed and typographic apostrophes made ASCII."""
    return " ".join(text.split()).casefold().replace("’", "'")


class Origin(NamedTuple):
    """The source file and line numbers of a column's cells. Used only in messages, and not stored."""

    file: str = ""
    lines: Ints | None = None

    def get_row_location(self, row: int) -> SourceLocation:
        return SourceLocation(self.file, 0 if self.lines is None else int(self.lines[row]))

    def format_rows(self, rows: Sequence[int] | Ints) -> str:
        """Format row indexes as `line 4` or `lines 4, 9`, or as `row 3` if there are no line numbers."""
        numbers = np.asarray(rows) + 1 if self.lines is None else self.lines[np.asarray(rows)]
        noun = "row" if self.lines is None else "line"
        plural_suffix = "s" if len(rows) > 1 else ""
        return f"{noun}{plural_suffix} {format_list(numbers.tolist())}"


NO_ORIGIN = Origin()


@dataclass(frozen=True, eq=False)
class Column:
    """A typed column. `kind` determines which fields are set.

    - numbers: `numbers` has the values, with NaN for missing ones. `codes` and `labels` may preserve the
    original spelling, such as `007`.
    - categories: `codes` has one index into `labels` per row, or -1 for a missing value. If some cells held
    a missing-value token such as `N/A`, `unanswered` marks the cells that were empty.
    - list, ranking, ratings, people: row r is `codes[starts[r]:starts[r + 1]]` (compressed sparse row
    layout). The labels of a people column are item ids. `unanswered` distinguishes a missing answer from an
    empty list. Rankings and ratings are ordered best first. If they were read from a column for each option,
    `numbers` has each entry's number of steps below the row's best entry, which is equal for ties.

    Methods take `at`, the spec node or source location to report in an `InputError`.
    """

    name: str
    kind: Kind
    numbers: Floats = field(default_factory=lambda: np.empty(0))
    codes: Ints = field(default_factory=_create_empty_codes)
    labels: Sequence[str] = ()
    starts: Ints = field(default_factory=_create_empty_codes)
    unanswered: Bools = field(default_factory=lambda: np.empty(0, np.bool_))
    origin: Unstored[Origin] = NO_ORIGIN
    declared: Unstored[bool] = False
    """Whether the spec or the data frame declared the kind, which suppresses `type_warning`."""
    is_index: Unstored[bool] = False
    """Whether the column is a data frame's unnamed index. It is the id only if the table has no other."""

    def __post_init__(self, *unstored: object) -> None:
        vars(self).update(zip(("origin", "declared", "is_index"), unstored, strict=True))

    def __len__(self) -> int:
        return len(self.starts) - 1 if self.has_lists else max(len(self.numbers), len(self.codes))

    @property
    def has_lists(self) -> bool:
        return self.kind not in ("numbers", "categories")

    @property
    def missing(self) -> Bools:
        if self.has_lists:
            return self.unanswered if len(self.unanswered) else np.zeros(len(self), np.bool_)
        return np.isnan(self.numbers) if self.kind == "numbers" else self.codes < 0

    @property
    def is_blank(self) -> Bools:
        """A mask of the empty cells. Unlike `missing`, it excludes tokens such as `N/A`."""
        return self.unanswered if len(self.unanswered) else self.missing

    def as_numbers(self, at: object = None) -> Floats:
        """Return the values as floats, with `true` as 1 and `false` as 0. Raise InputError for other
        text.
        """
        if self.kind == "numbers":
            return self.numbers
        if self.has_lists:
            raise InputError(f'"{self.name}" holds lists, not numbers', at)
        if all(label.casefold() in ("true", "false") for label in self.labels):
            return np.array([*(label.casefold() == "true" for label in self.labels), np.nan])[self.codes]
        if self.declared and (numbers := parse_numbers(self.labels, ".")) is not None:
            return np.append(numbers, np.nan)[self.codes]
        raise InputError(
            self.type_warning
            or f'"{self.name}" holds text, not numbers: {type_warnings.format_text_cells(self)}',
            at,
        )

    @cached_property
    def has_dates(self) -> bool:
        """Whether the column is text in which every value is an ISO date or timestamp."""
        return self.kind == "categories" and bool(self.labels) and all(map(parse_iso_date, self.labels))

    def as_timestamps(self, at: object = None) -> Floats:
        """Return the dates as seconds since 1970. Raise InputError for any other value."""
        if self.has_dates:
            return np.array([*map(parse_iso_timestamp, self.labels), np.nan])[self.codes]
        for row, text in enumerate(self.as_spellings(at).to_texts()):
            if text and not parse_iso_date(text):
                raise InputError(
                    f'"{self.name}" has "{text[:60]}" on {self.origin.format_rows([row])}, which is not a '
                    "date such as 2025-07-01; correct it, or read the column with `as: date`",
                    at,
                )
        return np.full(len(self), np.nan)

    def as_categories(self, at: object = None) -> "Column":
        """Return a column with one category per value. 8.5 and 8.50 are one value; 7 and 007 are two."""
        if self.kind == "numbers" and not all(map(str.isdecimal, self.labels)):
            return Column(self.name, "numbers", self.numbers, origin=self.origin).as_spellings(at)
        return self.as_spellings(at)

    def as_spellings(self, at: object = None) -> "Column":
        """Return a column with one category per distinct spelling."""
        if self.has_lists:
            raise InputError(f'"{self.name}" holds lists, but one value per row is required here', at)
        if len(self.codes) == len(self):
            return Column(self.name, "categories", codes=self.codes, labels=self.labels, origin=self.origin)
        values, codes = np.unique(self.numbers, return_inverse=True)
        labels = format_cell_numbers(values[~np.isnan(values)])
        codes = np.where(self.missing, -1, codes).astype(np.int32)
        return Column(self.name, "categories", codes=codes, labels=labels, origin=self.origin)

    def to_texts(self) -> list[str]:
        """Return each cell as text, with an empty string for a missing value."""
        categories = self.as_spellings()
        return list(map([*categories.labels, ""].__getitem__, categories.codes.tolist()))

    def to_lists(self) -> list[list[str]]:
        """Return the list of labels in each row."""
        entries = [self.labels[code] for code in self.codes.tolist()]
        return [entries[start:end] for start, end in pairwise(self.starts.tolist())]

    def compute_steps(self) -> Ints:
        """Return, for each entry of an ordered list column, its steps below the first entry of its row."""
        if len(self.numbers):
            return self.numbers.astype(np.int64)
        return np.arange(len(self.codes)) - np.repeat(self.starts[:-1], np.diff(self.starts))

    def find_code(self, label: str) -> int | None:
        """Return the code of `label`, ignoring case and spacing, or None if the column lacks it."""
        if label in self.labels:
            return self.labels.index(label)
        normalized_labels = list(map(normalize_text, self.labels))
        return (
            normalized_labels.index(normalize_text(label))
            if normalize_text(label) in normalized_labels
            else None
        )

    def take(self, rows: Ints, keep_labels: bool = False) -> "Column":
        """Return the subset at the indexes `rows`, where -1 gives a missing value.

        Unused labels are dropped, unless `keep_labels` is set.
        """
        lines = self.origin.lines
        subset = replace(
            self, origin=self.origin._replace(lines=None if lines is None else np.append(lines, 0)[rows])
        )
        if self.has_lists:
            sizes = np.append(np.diff(self.starts), 0)[rows]
            starts = np.append(0, np.cumsum(sizes))
            entries = np.repeat(self.starts[rows] - starts[:-1], sizes) + np.arange(starts[-1])
            codes, numbers = self.codes[entries], self.numbers[entries] if len(self.numbers) else self.numbers
            unanswered = np.append(self.missing, True)[rows]
            subset = replace(subset, numbers=numbers, starts=starts, unanswered=unanswered)
        else:
            codes = np.append(self.codes, -1)[rows] if len(self.codes) == len(self) else self.codes
            if len(self.unanswered):
                subset = replace(subset, unanswered=np.append(self.unanswered, True)[rows])
            if self.kind == "numbers":
                subset = replace(subset, numbers=np.append(self.numbers, np.nan)[rows])
        is_used = np.bincount(codes + 1, minlength=len(self.labels) + 1)[1:] >= (not keep_labels)
        new_codes = np.append(np.cumsum(is_used) - 1, -1).astype(np.int32)
        labels = [self.labels[code] for code in np.flatnonzero(is_used).tolist()]
        return replace(subset, codes=new_codes[codes], labels=labels)

    @cached_property
    def type_warning(self) -> str | None:
        """A message if this text column was probably meant to be numeric, or else None."""
        return (
            type_warnings.get_type_warning(self) if self.kind == "categories" and not self.declared else None
        )


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length."""

    name: str
    columns: dict[str, Column]
    id_column: str | None = None
    """The name of the id column, or None if rows are identified by their numbers."""
    notes: tuple[str, ...] = ()
    """Messages for the user, such as which lines were skipped and which replies were unmatched."""
    aliases: Unstored[Mapping[str, Column]] = {}  # noqa: RUF008
    """The columns that `read` replaced. They remain accessible by name."""
    filtered_out: Unstored[Sequence[str]] = ()
    """The ids of the rows that `where` excluded."""
    row_numbers: Unstored[Ints | None] = None
    """Each row's index before `where` was applied. It gives the id if there is no id column."""
    name_headers: Unstored[Sequence[str]] = ()
    """The spec's `name` key: the columns that hold a person's name."""
    unmatched: Unstored[Sequence[UnmatchedEntry]] = ()
    """The entries and replies that `read` and `join` could not match to one person."""
    excluded: Unstored["Table | None"] = None
    """The rows of the first table that `where` excluded."""
    is_validated: Unstored[bool] = False
    """Whether a stored run has used the table, in which case `type_warning` raises no error."""

    def __post_init__(self, *unstored: object) -> None:
        names = ("aliases", "filtered_out", "row_numbers", "name_headers", "unmatched", "excluded")
        vars(self).update(zip((*names, "is_validated"), unstored, strict=True))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @cached_property
    def ids(self) -> Sequence[str]:
        if self.id_column is None:
            rows = range(len(self)) if self.row_numbers is None else self.row_numbers.tolist()
            return [str(row + 1) for row in rows]
        return self.columns[self.id_column].to_texts()

    @property
    def origin(self) -> Origin:
        return next((column.origin for column in self.columns.values()), Origin())

    def find_column(self, name: str) -> Column | None:
        """Return the column `name`, ignoring case and spacing, or None."""
        if name in self.columns:
            return self.columns[name]
        return self._columns_by_normalized_name.get(normalize_text(name))

    def get_column(self, name: str, at: object = None) -> Column:
        """Return the column `name` after validating its type. `at` defaults to the location of `name`."""
        return self.validate_column(self.get_raw_column(name, at), at or name)

    def validate_column(self, column: Column, at: object) -> Column:
        """Return `column`, or raise InputError if it mixes numbers with text and is not the id."""
        if not self.is_validated and column.name != self.id_column and column.type_warning:
            raise InputError(column.type_warning, at)
        return column

    def get_raw_column(self, name: str, at: object = None) -> Column:
        """Return the column `name` without validating its type. Raise InputError if there is none."""
        if (column := self.find_column(name)) is not None:
            return column
        if self.find_column(f"{name} #2"):
            message = f'{self.name} has several columns named "{name}"; rename one, or refer to "{name} #1"'
            raise InputError(message, at or name)
        raise InputError(
            f'no column "{name}" in {self.name}{format_suggestion(name, self.columns)}', at or name
        )

    def find_rows(self, ids: Sequence[str]) -> Ints:
        """Return the row index of each id, ignoring case, or -1 for an unknown id."""
        rows = np.array([self._rows_by_id.get(item_id, -1) for item_id in ids], np.int64)
        for index in np.flatnonzero(rows < 0).tolist():
            rows[index] = self._rows_by_normalized_id.get(normalize_text(ids[index]), -1)
        return rows

    def take(self, rows: Ints) -> "Table":
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            aliases={name: column.take(rows) for name, column in self.aliases.items()},
        )

    def with_notes(self, *notes: str) -> "Table":
        return replace(self, notes=(*self.notes, *notes))

    @cached_property
    def _columns_by_normalized_name(self) -> dict[str, Column]:
        return {
            normalize_text(name): column for name, column in [*self.aliases.items(), *self.columns.items()]
        }

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.ids)}

    @cached_property
    def _rows_by_normalized_id(self) -> dict[str, int]:
        rows: dict[str, int] = {}
        for row, item_id in enumerate(map(normalize_text, self.ids)):
            rows[item_id] = -1 if item_id in rows else row
        return rows


def build_list_column(
    name: str, kind: Kind, rows: Sequence[Sequence[str] | None], labels: Sequence[str] = ()
) -> Column:
    """Build a column of lists.

    Args:
        rows: Each row's entries, or None for a missing answer. Duplicate entries are dropped.
        labels: Labels that take the first codes, even if no row contains them.
    """
    codes_by_label = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    distinct_rows = [dict.fromkeys(row or ()) for row in rows]
    codes = np.array(
        [codes_by_label.setdefault(entry, len(codes_by_label)) for row in distinct_rows for entry in row],
        np.int32,
    )
    starts = np.cumsum([0, *map(len, distinct_rows)])
    unanswered = np.array([row is None for row in rows], np.bool_)
    return Column(name, kind, codes=codes, labels=list(codes_by_label), starts=starts, unanswered=unanswered)


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Format a count with its noun: `1 row`, `2,000 rows`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
