"""Durations as pandas writes them to a text file, such as `2 days 01:30:00` or `2 days`."""

import math
import re
from collections.abc import Sequence

from genlore_core.iso_dates import SECONDS_PER_DAY
from genlore_core.tables.inference.missing_values import is_text_token

_DURATION = re.compile(r"(-?\d{1,9}) days(?: \+?(\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?)?")
_MAX_CATEGORY_COUNT = 12
"""Up to this many whole days, such as `7 days` and `30 days`, may be the options of a question."""


def parse_duration(text: str) -> float:
    """Return the seconds, or NaN unless `text` is a duration."""
    if not (match := _DURATION.fullmatch(text)):
        return math.nan
    days, hours, minutes, seconds, fraction = match.groups("0")
    whole_seconds = int(days) * SECONDS_PER_DAY + int(hours) * 3600 + int(minutes) * 60 + int(seconds)
    return (whole_seconds * 10**9 + int(fraction.ljust(9, "0"))) / 10**9


def has_only_durations(labels: Sequence[str]) -> bool:
    """Whether the `labels` that are not missing values are durations, in a form that a program wrote."""
    if not all(_DURATION.fullmatch(label) or not label or is_text_token(label) for label in labels):
        return False
    durations = set(filter(_DURATION.fullmatch, labels))
    return len(durations) > _MAX_CATEGORY_COUNT or any(":" in text or text == "1 days" for text in durations)
