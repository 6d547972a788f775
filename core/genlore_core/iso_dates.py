"""ISO 8601 dates as ordered numbers: seconds since 1970. A time without a zone is in UTC."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d|$)")
_EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400
_CALENDAR_UNITS = ("Y", "M", "D", "h", "m", "s")


def parse_iso_date(text: str) -> datetime | None:
    """Return the date or timestamp, such as `2025-07-01` or `2025-07-01T18:05+02:00`, or None."""
    try:
        return datetime.fromisoformat(text) if _ISO_DATE.match(text) else None
    except ValueError:
        return None


def to_timestamp(time: datetime | None) -> float:
    """Return NaN for None."""
    if time is None:
        return math.nan
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def parse_iso_timestamp(text: str) -> float:
    """Return NaN unless `text` is an ISO date."""
    return to_timestamp(parse_iso_date(text))


def format_iso_date(time: datetime) -> str:
    """Return the shortest text that `parse_iso_date` reads back."""
    text = time.isoformat(" ")
    return text if time.tzinfo or time.microsecond else text.removesuffix(":00").removesuffix(" 00:00")


def format_timestamp(seconds: float) -> str:
    return format_iso_date(_EPOCH + timedelta(seconds=seconds))


def iterate_calendar_floors(seconds: float) -> Iterator[float]:
    """Yield the start of the year, month, day, hour, minute and second that contain a timestamp."""
    time = np.datetime64(math.floor(seconds), "s")
    for unit in _CALENDAR_UNITS:
        yield float(time.astype(f"datetime64[{unit}]").astype("datetime64[s]").astype(np.int64))
