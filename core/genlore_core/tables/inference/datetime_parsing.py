"""Parse dates, and the timestamps of survey replies and log events."""

import re
import warnings
from datetime import datetime

import numpy as np

from genlore_core.errors import InputError
from genlore_core.iso_dates import format_iso_date, parse_iso_date, to_timestamp
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.tables.table import Column

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[/.-](\d{1,2})[/.-]\d")
_TIME_OF_DAY = re.compile(
    r"(?<![\d:+-])(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)?\s*(?:([ap])\.?\s?m)?", re.IGNORECASE
)
_LOCALISED_MERIDIEM = re.compile(r"(?P<a>오전|上午|午前|vorm\.)|(?P<p>오후|下午|午後|nachm\.)")
_PARTS_OF_DAY = ["night", "morning", "afternoon", "evening"]


def parse_timestamps(
    column: Column, rows: Ints, dates: str | None, time_format: str | None = None
) -> list[Floats]:
    """Return sortable timestamps for `rows`, with -inf for an empty cell.

    Args:
        dates: `day-first` or `month-first`, or None to try both orders.
        time_format: A `strptime` pattern, which overrides format detection.

    Returns:
        One array for each date order that is consistent with the column.
    """
    if time_format is not None:
        interpretations = [_parse_times(column.take(rows), time_format)]
    elif column.kind == "numbers":
        return [np.nan_to_num(column.numbers[rows], nan=-np.inf)]
    else:
        interpretations = _parse_in_each_order(column, rows, dates)
    return [np.nan_to_num(np.array([*map(to_timestamp, times)]), nan=-np.inf) for times in interpretations]


def read_dates(name: str, column: Column, time_format: str | None, at: object) -> Column:
    """Return `column` with each date in ISO form, which gives it an order."""
    column = column.as_spellings(at)
    codes, rows = np.unique(column.codes, return_index=True)
    rows = rows[codes >= 0]
    if time_format is not None and not column.has_dates:
        interpretations = [_parse_times(column.take(rows), time_format)]
    else:
        if partial := [row for row in rows.tolist() if not _is_whole_date(column.labels[column.codes[row]])]:
            raise _create_time_error(column, min(partial), "a date with a year, a month and a day")
        interpretations = _parse_in_each_order(column, rows, None)
    if interpretations[0] != interpretations[-1]:
        raise InputError(
            f'the dates in "{column.name}", such as "{column.labels[0]}", can be read with the day or '
            'the month first; give a `time_format`, such as "%d/%m/%Y"',
            at,
        )
    labels, new_codes = np.unique(
        [format_iso_date(time) for time in interpretations[0] if time], return_inverse=True
    )
    code_map = np.full(len(column.labels) + 1, -1, np.int32)
    code_map[codes[codes >= 0]] = new_codes
    return Column(name, "categories", codes=code_map[column.codes], labels=labels.tolist(), declared=True)


def _is_whole_date(text: str) -> bool:
    """Return whether `text` has three fields beside any time, since dateutil would invent missing ones."""
    return len(re.findall(r"\d+|[^\W\d]{3,}", _TIME_OF_DAY.sub("", text))) >= 3 or bool(
        re.match(r"\d{8}\b", text)
    )


def resembles_dates(column: Column) -> bool:
    """Return whether the column is text in which every value starts like 31/12/2025."""
    return (
        column.kind == "categories" and bool(column.labels) and all(map(_DAY_AND_MONTH.match, column.labels))
    )


def _parse_in_each_order(column: Column, rows: Ints, dates: str | None) -> list[list[datetime | None]]:
    """Parse `rows` in the date order `dates`, or else in each that is consistent with the column."""
    texts = column.to_texts()
    fields = [(int(m[1]), int(m[2])) for m in map(_DAY_AND_MONTH.match, column.labels) if m]
    if dates or not fields:
        date_orders = [dates == "day-first"]
    else:
        date_orders = [
            day_first for day_first in (False, True) if all(pair[day_first] <= 12 for pair in fields)
        ]
    if not date_orders:
        raise InputError(f'"{column.name}" has dates with the day first and others with the month first')
    return [[_parse_time(column, row, texts[row], order) for row in rows.tolist()] for order in date_orders]


def _parse_time(column: Column, row: int, text: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    if not text or parse_iso_date(text):
        return parse_iso_date(text)
    # Forms write GMT+1 for an hour ahead, which dateutil would read the POSIX way, as an hour behind.
    normalized = re.sub(r"(GMT|UTC)(?=[+-])", "", text[:100])
    try:
        with warnings.catch_warnings(action="ignore"):
            time = parser.parse(
                normalized,
                default=datetime(2000, 1, 1),
                dayfirst=day_first and bool(_DAY_AND_MONTH.match(text)),
            )
        time.utcoffset()  # raises for an offset of a day or more
        return time
    except (ValueError, ArithmeticError):
        raise _create_time_error(column, row, "a date and time, such as 2026-09-09 18:05") from None


def _parse_times(column: Column, time_format: str) -> list[datetime | None]:
    """Parse each cell with the `strptime` pattern `time_format`. An empty cell gives None."""
    texts = column.to_texts()
    times: dict[str, datetime | None] = {"": None}
    for row, text in enumerate(texts):
        if text not in times:
            try:
                times[text] = datetime.strptime(text, time_format)
            except (ValueError, re.error):
                raise InputError(
                    f'"{text[:60]}" in "{column.name}" does not match `time_format` "{time_format[:60]}"; '
                    "its codes are %Y year, %m month, %d day, %H hour, %M minute, %S second",
                    column.origin.get_row_location(row),
                ) from None
    return [times[text] for text in texts]


def _create_time_error(column: Column, row: int, expected: str) -> InputError:
    return InputError(
        f'"{column.to_texts()[row][:60]}" in "{column.name}" is not {expected}; correct it, or give the '
        'table a `time_format`, such as "%d/%m/%Y %H.%M.%S"',
        column.origin.get_row_location(row),
    )


def summarize_activity_times(
    column: Column, person_rows: Ints, person_count: int, time_format: str | None = None
) -> list[Column]:
    """Return the columns `usual_time`, `usual_hour` and `events`, with one row per person.

    Args:
        column: The time of each event.
        person_rows: The person's row index for each event, or -1.
    """
    times = column.as_spellings()
    hours = np.array([*map(_parse_hour, times.labels), np.nan])[times.codes]
    if time_format is not None:
        parsed = _parse_times(column, time_format)
        hours = np.array([np.nan if time is None else time.hour + time.minute / 60 for time in parsed])
    elif column.kind == "numbers" and (column.numbers[~column.missing] // 10_000 == 4).all():
        hours = column.numbers % 1 * 24  # spreadsheet serial dates: days since 1900
    if len(invalid_rows := np.flatnonzero(np.isnan(hours) & ~times.missing)):
        raise _create_time_error(column, int(invalid_rows[0]), "a time of day, such as 18:05")
    is_valid = (person_rows >= 0) & ~times.missing
    person_rows, hours = person_rows[is_valid], hours[is_valid]
    event_counts = np.bincount(person_rows, minlength=person_count)
    # Use the circular mean, so that 23:00 and 01:00 average to midnight.
    sine_sums, cosine_sums = (
        np.bincount(person_rows, function(hours * np.pi / 12), person_count) for function in (np.sin, np.cos)
    )
    mean_hours = np.round(np.arctan2(sine_sums, cosine_sums) * 12 / np.pi % 24, 2) % 24
    period_counts = np.bincount(
        person_rows * 4 + (hours // 6).astype(np.int64), minlength=person_count * 4
    ).reshape(person_count, 4)
    codes = np.where(event_counts > 0, period_counts.argmax(axis=1), -1).astype(np.int32)
    return [
        Column("usual_time", "categories", codes=codes, labels=_PARTS_OF_DAY).take(np.arange(person_count)),
        Column("usual_hour", "numbers", np.where(event_counts > 0, mean_hours, np.nan)),
        Column("events", "numbers", event_counts.astype(np.float64)),
    ]


def _parse_hour(text: str) -> float:
    """Return the time of day in `text` as fractional hours, or NaN if it has none."""
    match = _TIME_OF_DAY.search(text)
    if match is None or int(match[1]) > 23 or int(match[2]) > 59:
        return np.nan
    localised = _LOCALISED_MERIDIEM.search(text)
    meridiem = localised.lastgroup if localised else match[3]
    hour = int(match[1])
    if meridiem:
        hour = hour % 12 + (12 if meridiem.lower() == "p" else 0)
    return hour + int(match[2]) / 60
