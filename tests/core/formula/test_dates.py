import json

import numpy as np
import pytest

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.tables.loading import parse_tables, transform_tables

NAN = np.nan


def evaluate_formula(formula, days, **options):
    rows = [{"n": index, "day": day} for index, day in enumerate(days)]
    spec = load_spec(
        SpecText(json.dumps({"data": {"t": {"rows": rows} | options}, "encoding": {"type": "rules"}}))
    )
    definitions = Definitions({}, DiagnosticCollector())
    table = transform_tables(spec, parse_tables(spec, {}), definitions)["t"]
    return ItemScope(definitions, table).evaluate_numbers(parse_formula(formula))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('day >= "2025-07-01"', [0, 1, 1, NAN]),
        ('day == "2025-07-01T00:00"', [0, 1, 0, NAN]),
        ('day == ""', [0, 0, 0, 1]),
        ("year(day) + month(day) / 100", [2024.12, 2025.07, 2025.07, NAN]),
        ("weekday(day)", [2, 2, 7, NAN]),
        ("hour(day)", [0, 0, 14, NAN]),
        ('days_between("2025-07-01", day)', [-182, 0, 5.5, NAN]),
    ],
)
def test_iso_dates_are_ordered_and_have_parts(formula, expected):
    days = ["2024-12-31", "2025-07-01", "2025-07-06T14:00+02:00", None]
    np.testing.assert_allclose(evaluate_formula(formula, days), expected)


@pytest.mark.parametrize(
    ("days", "read", "table"),
    [
        (["30/06/2025", "01/07/2025"], {}, {}),
        (["6/30/2025", "7/1/2025 12:00 AM"], {}, {}),
        (["30 June 2025", "Jul 1, 2025"], {}, {}),
        ([20250630, 20250701], {}, {}),
        (["30-06", "01-07"], {"time_format": "%d-%m"}, {}),
        (["30.06.25", "01.07.25"], {}, {"time_format": "%d.%m.%y"}),
    ],
)
def test_other_formats_are_read_as_dates(days, read, table):
    months = evaluate_formula("month(day)", [*days, None], read={"day": {"as": "date"} | read}, **table)
    np.testing.assert_equal(months, [6, 7, NAN])


@pytest.mark.parametrize(
    ("formula", "days", "read", "message"),
    [
        ("year(day)", ["01/07/2025"], {"as": "date"}, "the day or the month first; give a `time_format`"),
        ("year(day)", ["13/07/2025", "May"], {"as": "date"}, '"May" in "day" is not a date with a year'),
        (
            'day > "2025-07-01"',
            ["2025-07-01", "2025-02-30"],
            {},
            '"2025-02-30" on line 1, which is not a date',
        ),
        ('day > "July"', ["2025-07-01"], {}, 'expected a date such as "2025-07-01"'),
        ("days_between(day)", ["2025-07-01"], {}, "takes two dates"),
    ],
)
def test_invalid_dates_are_refused(formula, days, read, message):
    with pytest.raises(InputError, match=message):
        evaluate_formula(formula, days, read={"day": read})
