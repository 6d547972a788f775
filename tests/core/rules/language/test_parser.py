import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genlore_core.errors import InputError
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import Rule
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.language.parser import parse_rule, parse_rules

NO_DEFINITIONS = parse_definitions({})
texts = st.text(min_size=1, max_size=8) | st.sampled_from(
    ["then", "if", "a and b", 'x" then "', "pi", "ﬁ", "→"]
)
numbers = st.floats(-1e300, 1e300)
conditions = st.one_of(
    st.builds(Condition.from_values, texts, st.lists(texts, min_size=1, max_size=3), st.booleans()),
    st.builds(lambda c, v, n: Condition(c, "has", (v,), n), texts | st.just("items"), texts, st.booleans()),
    st.builds(lambda c, a, b: Condition(c, "range", low=min(a, b), high=max(a, b)), texts, numbers, numbers),
    st.builds(lambda c, a: Condition(c, "range", high=math.nextafter(a, -math.inf)), texts, numbers),
)


@given(st.lists(conditions, min_size=2, max_size=4, unique_by=lambda condition: condition.subject))
def test_parse_rule_formatted_rule_round_trips(sides):
    rule = Rule(sorted(sides[1:], key=lambda condition: condition.key), sides[0])
    assert parse_rule(str(rule), NO_DEFINITIONS)[0] == rule


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("IF 10 < x and 'b' == c and x <= 20.50 THEN y == 1", 'if c == "b" and 10 < x <= 20.5 then y == 1'),
        ("c in ('b', 'a', 'B') and c != 'a' => not y > 0", 'if c == "B" then y <= 0'),
        ("c != 'a' and c != 'b' -> has('milk')", 'if c not in ["a", "b"] then has("milk")'),
        ("if (x>1 or z<2) then y != 3", "if (x > 1 or z < 2) then y != 3"),
        ("if x > 1 then grade < 50", "if x > 1 then fails"),
        ("if grade >= 50 then x == -1", "if not fails then x == -1"),
    ],
)
def test_parse_rules_returns_canonical_form(written, canonical):
    assert str(parse_rules([written], {"fails": "grade < 50"}, "rules").rules[0]) == canonical


def test_parse_rules_reports_every_error_with_its_line():
    lines = [
        "x > 1",
        "# fine",
        "if x > 2 and x < 1 then y == 1",
        "if x > 1 then x > 0",
        "if x = 1 then y == 1",
    ]
    lines += ["if x > 1 then y == 1 with confidence 90", "if x > 1 then y == 1", "if 1 < x then y == 1.0"]
    with pytest.raises(InputError) as raised:
        parse_rules(lines, {}, "rules.txt")
    expected = {
        1: 'no "then"',
        3: "no row can meet",
        4: "both sides",
        5: "write ==",
        6: "0 to 1",
        8: "line 7",
    }
    assert [diagnostic.location.line for diagnostic in raised.value.diagnostics] == list(expected)
    assert all(
        fragment in diagnostic.message
        for diagnostic, fragment in zip(raised.value.diagnostics, expected.values(), strict=True)
    )


TOKENS = [
    "if",
    "then",
    "and",
    "or",
    "not",
    "in",
    "x",
    "y",
    "has",
    "col",
    "(",
    ")",
    "[",
    "]",
    ",",
    "==",
    "!=",
    "<",
]


@given(st.lists(st.sampled_from([*TOKENS, '"a"', '""', "1", "1e999", "-", "true", "\x00"]), max_size=12))
def test_parse_rules_arbitrary_tokens_round_trip_or_raise_input_error(tokens):
    try:
        input_rules = parse_rules([f"if {' '.join(tokens)} then z == 1"], {}, "rules")
    except InputError as error:
        assert error.diagnostics[0].location.line == 1
    else:
        assert str(parse_rule(str(input_rules.rules[0]), NO_DEFINITIONS)[0]) == str(input_rules.rules[0])
