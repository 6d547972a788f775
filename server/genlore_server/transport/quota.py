"""The limits that a token can carry: a quota and an expiry."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

_DURATION_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Quota(NamedTuple):
    """One token's limits, over all its collections. None is no limit."""

    max_running: int | None = None
    """The number of runs that execute at once. Further runs wait."""
    max_runs: int | None = None
    """The number of unfinished runs, executing or waiting. Further runs are refused."""
    max_seconds: float | None = None
    """The time after which a run stops and returns its best solution."""
    max_threads: int | None = None
    """The number of threads of a run."""


NO_QUOTA = Quota()


def parse_quota(entry: Mapping[str, Any]) -> Quota:
    """Return the quota in an entry of the tokens file. Raise ValueError if a value is invalid."""
    values = {key: entry[key] for key in Quota._fields if key in entry}
    for key, value in values.items():
        types, description = ((int, float), "number") if key == "max_seconds" else ((int,), "integer")
        if type(value) not in types or not 0 < value < math.inf:
            raise ValueError(f"{key} must be a positive {description}, got {value!r}; omit it for no limit")
    return Quota(**values)


def parse_expiry(value: object) -> float:
    """Return the `time.time()` of a TOML date or date-time, which is in UTC unless it has an offset."""
    if value is None:
        return math.inf
    if not isinstance(value, date):
        raise ValueError(
            f"expires must be a date or date-time without quotes, such as 2030-06-30T17:00:00Z, got {value!r}"
        )
    expiry = value if isinstance(value, datetime) else datetime.combine(value, time())
    return expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp()


def parse_expiry_option(text: str) -> datetime:
    """Parse an ISO 8601 date or date-time, or a duration from now. Raise ValueError unless it is future."""
    now = datetime.now(UTC)
    try:
        if duration := re.fullmatch(r"([0-9]+)([smhd])", text):
            expiry = now + timedelta(**{_DURATION_UNITS[duration[2]]: int(duration[1])})
        else:
            expiry = datetime.fromtimestamp(parse_expiry(datetime.fromisoformat(text)), UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            "--expires must be a duration such as 90d or 12h, a date such as 2030-06-30, or a time such as "
            f'2030-06-30T17:00+02:00, got "{text}"'
        ) from None
    if expiry <= now:
        raise ValueError(f'--expires must be in the future, got "{text}"')
    return expiry
