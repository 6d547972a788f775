"""The agreement of a noun or a unit with its number."""

import pytest

from genlore_api.formatting import format_count, format_quantity


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("groups with exactly one such member", "group with exactly one such member"),
        ("groups that share fewer than 2 of slots", "group that shares fewer than 2 of slots"),
        ("pairs that never meet", "pair that never meets"),
        ("pairs in one group that differ", "pair in one group that differs"),
        ("repeated meetings", "repeated meeting"),
        ("different entries in a group, on average", "different entry in a group, on average"),
        ("of 1,200 are with somebody from their list", "of 1,200 is with somebody from their list"),
        ("is the average choice given", "is the average choice given"),
        ("for items unplaced unevenly", "for items unplaced unevenly"),
    ],
)
def test_unit_is_singular_only_for_a_value_of_one(unit, expected):
    assert format_quantity(1.0, unit) == f"1 {expected}"
    assert [format_quantity(value, unit) for value in (0, 1.5)] == [f"0 {unit}", f"1.5 {unit}"]


def test_noun_is_singular_only_for_a_count_of_one():
    assert [format_count(count, "row") for count in (0, 1, 2000)] == ["0 rows", "1 row", "2,000 rows"]
