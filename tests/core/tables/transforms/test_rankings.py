from itertools import pairwise

import numpy as np
import pytest

from tests.core.tables.helpers import get_error_message, has_note, load_tables


def build_grid(question, *rows):
    header = ",".join(f'"{question} [{option}]"' for option in "ABCDE"[: rows[0].count(",") + 1])
    return "\n".join([f"id,{header}", *(f"s{index},{row}" for index, row in enumerate(rows))]) + "\n"


def build_data(read):
    return f'  t: {{file: t.csv, read: {{x: {{from: "*[*", {read}}}}}}}'


def load_grid(read, question, *rows):
    return load_tables(build_data(read), t=build_grid(question, *rows))[0]


def list_steps(column):
    entries = list(zip([column.labels[code] for code in column.codes], column.numbers, strict=True))
    return [dict(entries[start:end]) for start, end in pairwise(column.starts)]


def test_ranking_keeps_ties_and_closes_gaps():
    table = load_grid("as: ranking", "Rank", "1,1,2", "3,1,1", "3,,1", ",,", "2,2,2")
    expected = [
        {"A": 0, "B": 0, "C": 1},
        {"B": 0, "C": 0, "A": 2},
        {"C": 0, "A": 1},
        {},
        dict.fromkeys("ABC", 0),
    ]
    assert list_steps(table.get_column("x")) == expected
    assert table.get_column("x").missing.tolist() == [False, False, False, True, False]
    assert list_steps(table.take(np.array([2, -1, 0])).get_column("x")) == [expected[2], {}, expected[0]]


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ("", ["5,3,", "3,4,4"]),
        ("", ["0.5,-0.5,N/A", "-0.5,0,0"]),
        ("", ["100,50,", "50,75,75"]),
        ("", ["5 - Very keen,3,", "3,4 stars,Keen (4)"]),
        ("", ["Strongly agree,Neither agree nor disagree,Don't know", "neutral,Agree,agree"]),
        ("", ["Very interested,Not interested,", "Not interested,Somewhat interested,Somewhat interested"]),
        ("", ["Yes,No,", "No,Maybe,Maybe"]),
        (", scale: [nie, egal, gern]", ["Gern,nie,", "nie,egal,egal"]),
        (", scale: [3, 2, 1]", ["1,3,", "3,2,2"]),
    ],
)
def test_ratings_are_steps_below_the_best_answer(options, rows):
    column = load_grid(f"as: ratings{options}", "Rate", *rows).get_column("x")
    assert list_steps(column) == [{"A": 0, "B": 2}, {"B": 0, "C": 0, "A": 1}]
    assert column.to_lists() == [["A", "B"], ["B", "C", "A"]]


@pytest.mark.parametrize(
    ("read", "question", "rows", "expected"),
    [
        ("as: ranking", "Projects", ["5,5,1", "1,2,3"], "up to 5 for 3 options"),
        ("as: ranking", "Rate", ["5,4,1", "1,2,3"], "up to 5 for 3 options"),
        ("as: ranking", "Rank", ["0,0,1", "1,2,0"], "zeros"),
        ("as: ranking", "Projects", ["3,3,2", "2,2,3", "1,2,3"], "2 of its 3 answers"),
        ("as: ranking", "Rank (3 = best)", ["1,2,3"], "says that 3 is the best"),
        ("as: ranking", "Projects", ["Good,Poor,Good"], "holds ratings"),
        ("as: ranking", "Projects", ["4.5,-1,2"], "holds ratings"),
        ("as: ratings", "Rate (1 = best)", ["1,2,3"], "says that 1 is the best"),
        ("as: ratings", "Projects", ["1st,2nd,3rd"], "holds ranks"),
        ("as: ratings", "Projects", ["gern,nie,nie"], "list them in `scale`"),
        ("as: ratings", "Projects", ["1,2,3", "2,about 4,1"], 't.csv:3: "about 4" in "Projects [B]"'),
        ("as: ratings, scale: [nie, gern]", "Projects", ["gern,nie,gerne"], 'did you mean "gern"'),
        ("as: ratings, scale: [nie, Nie]", "Projects", ["nie,nie"], "twice"),
        ("as: ranking, scale: [1, 2]", "Projects", ["1,2"], "goes with `as: ratings`"),
    ],
)
def test_answers_in_the_wrong_direction_are_refused(read, question, rows, expected):
    assert expected in get_error_message(load_tables, build_data(read), t=build_grid(question, *rows))


@pytest.mark.parametrize(
    ("read", "question", "rows", "is_doubtful"),
    [
        ("as: ranking", "Rate", ["1,1,1", "1,2,3"], True),
        ("as: ranking", "Projects", ["1,1,2"], True),
        ("as: ranking", "Rank", ["1,9,2"], True),
        ("as: ratings", "Rank", ["1,3,2"], True),
        ("as: ranking", "Rank", ["1,1,2"], False),
        ("as: ranking", "Projects", ["1,3,2"], False),
        ("as: ranking", "Rate (1 = best)", ["5,5,4", "1,2,2"], False),
    ],
)
def test_doubtful_direction_has_a_note(read, question, rows, is_doubtful):
    assert has_note(load_grid(read, question, *rows), "read as the best") == is_doubtful
