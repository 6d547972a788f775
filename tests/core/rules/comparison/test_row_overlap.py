import numpy as np
import pytest

from genlore_core.rules.comparison.row_overlap import find_row_overlap
from tests.core.rules.helpers import build_table, generate_noise_rows

ROWS = generate_noise_rows(200, 1, missing_rate=0.05)


def find_seen_rows(rows, earlier_rows):
    overlap = find_row_overlap(build_table(rows), build_table(earlier_rows))
    return np.flatnonzero(overlap.is_seen).tolist(), overlap.is_revision


@pytest.mark.parametrize(
    "indices",
    [
        range(100),
        range(99, -1, -1),
        range(150),
        range(199, -1, -1),
        range(0, 100, 3),
        range(60, 160),
        range(100, 200),
    ],
    ids=["same", "reversed", "appended", "superset", "subset", "window", "disjoint"],
)
def test_find_row_overlap_marks_the_shared_rows(indices):
    rows = [dict(reversed(ROWS[index].items())) | {"extra": index} for index in indices]
    expected = [position for position, index in enumerate(indices) if index < 100]
    assert find_seen_rows(rows, ROWS[:100]) == (expected, False)


def test_find_row_overlap_edited_copy_is_a_revision():
    edited = [row | {"y": "maybe"} if index % 20 == 7 else row for index, row in enumerate(ROWS)]
    assert find_seen_rows(edited, ROWS) == ([], True)


def test_find_row_overlap_few_distinct_rows_are_not_shared_by_chance():
    rows = [{"side": row["side"], "y": row["y"]} for row in ROWS]
    assert find_seen_rows(rows[100:], rows[:100]) == ([], False)
    assert find_seen_rows(rows, rows[:100]) == (list(range(100)), False)
    assert find_seen_rows(rows[::-1], rows) == (list(range(200)), False)


def test_find_row_overlap_compares_baskets():
    baskets = [{f"a{index % 13}", f"b{index % 17}"} for index in range(100)]
    assert find_seen_rows(baskets[30:], baskets[:60]) == (list(range(30)), False)
