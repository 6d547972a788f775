"""Conditions on Booleans, dates, empty cells and bins: what is mined, and what its text selects."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from genlore_core.errors import InputError
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.parser import parse_formula
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.parser import parse_condition
from tests.core.rules.helpers import build_table, format_rules, generate_noise_rows, mine_rules

NO_DEFINITIONS = parse_definitions({})


def count_matches(rows, text):
    """Count the rows that a condition matches, after checking that the same formula selects the same rows."""
    table = build_table(rows)
    matches = Matcher(table).match_condition(parse_condition(text, NO_DEFINITIONS))
    assert list(matches) == list(ItemScope(NO_DEFINITIONS, table).evaluate_numbers(parse_formula(text)) == 1)
    return int(matches.sum())


def check_printed_rules(rows, result):
    assert len(result.solution)
    for rule, covered in zip(result.solution.rules, result.solution.counts.covered, strict=False):
        assert count_matches(rows, rule.if_text) == covered
        assert [parse_condition(c.text, NO_DEFINITIONS).key for c in rule.conditions] == [
            c.key for c in rule.conditions
        ]


@pytest.mark.parametrize("spellings", [(False, True), ("FALSE", "TRUE"), (0, 1)])
@pytest.mark.parametrize("then", ["flag == True", "flag == true", "flag == 1", "flag != False"])
def test_boolean_conclusion_matches_in_every_spelling(spellings, then):
    rows = [{"calls": calls, "flag": spellings[calls >= 30]} for calls in range(60)]
    result = mine_rules(rows, then=then)
    assert format_rules(result)[0][0] == "calls >= 30"
    assert (result.solution.counts.count[0], count_matches(rows, then)) == (30, 30)


def test_conclusion_that_no_row_meets_is_noted():
    assert (
        "No row meets the conclusion x > 500." in mine_rules(generate_noise_rows(50, 1), then="x > 500").notes
    )


def build_date_rows(step, count, threshold=datetime(2025, 7, 1)):
    times = [datetime(2025, 1, 1) + index * step for index in range(count)]
    return [{"day": time.isoformat().removesuffix("T00:00:00"), "late": time >= threshold} for time in times]


@pytest.mark.parametrize(
    ("step", "count"), [(timedelta(days=1), 365), (timedelta(days=7), 52), (timedelta(seconds=9973.25), 3000)]
)
@pytest.mark.parametrize(("then", "expected"), [("late == True", ">="), ("late == False", "<")])
def test_date_threshold_is_found_at_the_start_of_its_month(step, count, then, expected):
    rows = build_date_rows(step, count)
    result = mine_rules(rows, then=then)
    assert format_rules(result)[0] == (f'day {expected} "2025-07-01"', then)
    check_printed_rules(rows, result)


@pytest.mark.parametrize("count", [3, 40])
def test_binned_dates_print_exactly(count):
    rows = build_date_rows(timedelta(hours=2000, microseconds=7), count)
    check_printed_rules(rows, mine_rules(rows, keep="all", then="late"))


def test_date_condition_refuses_a_column_in_another_format():
    with pytest.raises(InputError, match=r'"day" has "1/7/2025".*`as: date`'):
        count_matches([{"day": "1/7/2025"}], 'day >= "2025-07-01"')
    rows = [{"day": f"{day}/7/2025", "y": day % 2} for day in range(1, 20)]
    assert any("`as: date`" in note for note in mine_rules(rows, then="y").notes)


def build_deck_rows(survivors_on_a):
    counts = {"A": (10, survivors_on_a), "B": (40, 30), "C": (40, 30), "D": (40, 30), None: (170, 20)}
    return [
        {"deck": deck, "y": index < hits} for deck, (size, hits) in counts.items() for index in range(size)
    ]


@pytest.mark.parametrize(("survivors_on_a", "expected"), [(5, 'deck != ""'), (0, 'deck not in ["", "A"]')])
def test_rule_says_that_a_value_is_recorded(survivors_on_a, expected):
    rows = build_deck_rows(survivors_on_a)
    result = mine_rules(rows, then="y == True")
    assert format_rules(result)[0][0] == expected
    check_printed_rules(rows, result)


def test_empty_number_is_a_condition_and_a_conclusion():
    rows = [row | {"z": None if row["side"] == "left" else row["z"]} for row in generate_noise_rows(300, 2)]
    assert format_rules(mine_rules(rows, then='side == "left"'))[0][0] == 'z == ""'
    result = mine_rules(rows, then='z == ""')
    assert format_rules(result)[0] == ('side == "left"', 'z == ""')
    assert not any("no value" in note for note in result.notes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('deck in ["", "A"]', 180),
        ('not deck in ["", "A"]', 120),
        ('deck != "" and deck == "B"', 40),
        ('deck in ["", "A"] and deck != "B"', 10),
    ],
)
def test_written_conditions_on_empty_cells(text, expected):
    assert count_matches(build_deck_rows(5), text) == expected


def test_bins_cover_every_new_value():
    rows = [{"income": income, "y": income > 50} for income in [0] * 9 + [*range(10, 101, 10)]]
    bins = {antecedent for antecedent, _ in format_rules(mine_rules(rows, keep="all", then="y", bins=3))}
    for income in np.arange(-5, 110, 2.5):
        assert sum(count_matches([{"income": income}], text) for text in bins) == 1


def test_identifier_is_no_predictor_unless_listed():
    rows = [{"PassengerId": 100 + index, "x": index % 7, "y": index >= 30} for index in range(60)]
    result = mine_rules(rows, then="y")
    assert not len(result.solution) and '"PassengerId"' in result.notes[0]
    assert len(mine_rules(rows, then="y", using="PassengerId").solution)
