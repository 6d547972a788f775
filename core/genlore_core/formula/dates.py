"""Dates in formulas: their order, their parts, and the days between two of them."""

import ast
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, constant
from genlore_core.iso_dates import SECONDS_PER_DAY, parse_iso_date, parse_iso_timestamp
from genlore_core.tables.table import Column

_DATE_PARTS: dict[str, Callable[[datetime], int]] = {
    "year": lambda time: time.year,
    "month": lambda time: time.month,
    "weekday": datetime.isoweekday,
    "hour": lambda time: time.hour,
}
DATE_FUNCTIONS = (*_DATE_PARTS, "days_between")


def is_date(value: object) -> bool:
    if isinstance(value, str):
        return parse_iso_date(value) is not None
    return isinstance(value, Column) and value.has_dates


def get_timestamps(value: object, node: ast.expr) -> Expr:
    """Return the seconds since 1970 of a date in quotes, or of each row of a column of dates."""
    if isinstance(value, Column):
        return constant(value.as_timestamps(node))
    if not (isinstance(value, str) and is_date(value)):
        raise InputError(f'expected a date such as "2025-07-01", not {ast.unparse(node)[:60]}', node)
    return constant(parse_iso_timestamp(value))


def compile_date_function(function: str, node: ast.Call, arguments: Sequence[object]) -> Expr:
    """Compile one of `DATE_FUNCTIONS`. The parts of a time with a zone are those that are written."""
    expected_count = 1 if function in _DATE_PARTS else 2
    if len(arguments) != expected_count:
        expected = "one date" if expected_count == 1 else "two dates, the earlier first"
        raise InputError(f"{function} takes {expected}, not {len(arguments)}", node)
    timestamps = [*map(get_timestamps, arguments, node.args)]
    if function not in _DATE_PARTS:
        return (timestamps[1] - timestamps[0]) / SECONDS_PER_DAY
    [value] = arguments
    texts, codes = (
        (value.labels, value.as_spellings().codes) if isinstance(value, Column) else ([str(value)], 0)
    )
    parts = [_DATE_PARTS[function](time) if (time := parse_iso_date(text)) else np.nan for text in texts]
    return constant(np.array([*parts, np.nan])[codes])
