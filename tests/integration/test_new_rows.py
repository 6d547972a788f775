"""Applying a run to new rows, whose cells must be read like those of the run's own table."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

from genlore import InvalidInput
from tests.integration.test_result_frames import CLUSTERS, INDEXES, RULES, build_frame, run_spec

ALL_RULES = {"type": "rules", "then": "label", "keep": "all", "max_conditions": 1}
CONCLUSIONS = ["r0", "r1", "r2", "r3"]


def mine_all_rules(client, table):
    spec = {"name": "new", "data": {"t": {}}, "encoding": ALL_RULES}
    return client.mine_rules(spec, data={"t": table})


def add_rules_after_mining(client, name, cells, conditions, **options):
    """Mine a table in which the column `name` repeats `cells`, and add a rule on `y` for each condition."""
    table = {name: cells * 12, "label": ["p", "q"] * 6 * len(cells), "y": CONCLUSIONS * 3 * len(cells)}
    spec = {"name": "new", "data": {"t": options}, "encoding": ALL_RULES | {"ignore": "y"}}
    client.mine_rules(spec, data={"t": table})
    return client.add_rules(
        [f'if {c} then y == "{y}"' for c, y in zip(conditions, CONCLUSIONS, strict=False)], "new"
    )


def list_predictions(client, run, table):
    return [row.prediction for row in client.apply_rules(run, table)]


@pytest.mark.parametrize("first", [2**53, 2**53 + 1, 2**62 + 1, -(2**60)])
def test_long_integers_are_distinct_values(client, first):
    codes = np.arange(60) % 3
    frame = pd.DataFrame({"account": first + codes, "label": first + 10 + codes})
    run = mine_all_rules(client, frame)
    expected = {f'if account == "{first + code}" then label == "{first + 10 + code}"' for code in range(3)}
    assert set(map(str, run.rules)) == expected
    assert client.apply_rules(run, frame).to_pandas()["prediction"].tolist() == frame["label"].tolist()
    client.add_rules([f'if account == {first + 1} then y == "a"'], "expert")
    assert list_predictions(client, "expert", frame[:3]) == [None, "a", None]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [(["x", "-"], "r0"), (["x", "+", "-", "y"], "r0"), (["x", "y", "-"], None), (["x", "y"], None)],
)
def test_unnamed_dash_is_read_as_in_the_mined_table(client, marks, expected):
    run = add_rules_after_mining(client, "mark", marks, ['mark != "x"'])
    for batch in (["-"], ["-", "x"], ["-", "x", "y"], ["-", "+", "y"], ["-", "1", "2"]):
        assert list_predictions(client, run, {"mark": batch})[0] == expected
    recheck = client.recheck_rules(run, {"mark": ["-", "x", "y"], "y": ["r0"] * 3})
    assert recheck.rules[0].covered == (2 if expected else 1)


MESSY_CELLS = {
    "mark": (["x", "y", "O'Neil", "NA"], ["-", "N/A", "", "+", "X", "O’Neil", "1", "?"]),
    "code": (["007", "7", "8.5", "A1", "B2", "C3", "D4"], ["8.50", "07", "NA", "-", "", "9"]),
    "price": (["1", "3", "20", "4000"], ["$20", "4 000", "3.0", "NA", "?", "None", "-", "", "soon", "50%"]),
    "day": (["2025-01-01", "2025-06-01"], ["2025-06-01 00:00", "-", "N/A", ""]),
    "flag": (["true", "false"], ["1", "0", "TRUE", "-", "", "maybe"]),
    "role": (["lead", "leader", "-", "+"], ["", "N/A", "Lead"]),
    "tags": (
        ["Writing, editing; Art", "Maths", "Writing, editing"],
        ["Art", "Art, Maths", "Maths; Art", "-", ""],
    ),
}
MESSY_CONDITIONS = {
    "mark": ['mark == "O\'Neil"', 'mark == ""', 'mark != "x"'],
    "code": ['code == "007"', 'code == "8.5"', 'code == ""', 'code != "7"'],
    "price": ["price >= 20", 'price == ""', "price != 3"],
    "day": ['day >= "2025-03-01"', 'day == ""'],
    "flag": ["flag == true", "flag != false"],
    "role": ['(role == "lead" or role == "-")', 'role == ""'],
    "tags": ['"Writing, editing" in tags', '"Maths" in tags', '"Art" not in tags'],
}


@pytest.mark.parametrize("name", MESSY_CELLS)
def test_prediction_does_not_depend_on_the_other_rows(client, tmp_path, name):
    mined_cells, other_cells = MESSY_CELLS[name]
    options = {"read": {"tags": {"as": "list"}}} if name == "tags" else {}
    run = add_rules_after_mining(client, name, mined_cells, MESSY_CONDITIONS[name], **options)

    def predict_cells(batch, as_file):
        table = pd.DataFrame({name: batch, "id": range(len(batch))})
        if as_file:
            table.to_csv(tmp_path / "new.csv", index=False)
            table = tmp_path / "new.csv"
        return list_predictions(client, run, table)

    cells, rng = mined_cells + other_cells, np.random.default_rng(0)
    expected = {cell: predict_cells([cell], as_file=False)[0] for cell in cells}
    assert len(set(expected.values())) > 2
    for index, size in enumerate([len(cells), len(cells), *[1, 2, 2, 3, 4] * 2]):
        batch = rng.choice(cells, size, replace=False).tolist()
        assert predict_cells(batch, as_file=index % 2) == [expected[cell] for cell in batch], batch


def test_invalid_cell_does_not_disable_a_rule_for_the_other_rows(client):
    client.add_rules(['if day >= "2025-03-01" then y == "late"', 'if x > 1000 then y == "high"'], "days")
    with pytest.raises(InvalidInput, match="soon"):
        client.apply_rules("days", {"day": ["2025-06-01", "soon"], "x": [1, 2]})
    with pytest.raises(InvalidInput, match="decimal mark"):
        client.apply_rules("days", {"x": ["1,234"]})


def test_text_that_fails_a_range_gets_a_note(client):
    client.add_rules(['if x > 50 then y == "high"', 'if x == "refused" then y == "unknown"'], "ranges")
    predictions = client.apply_rules("ranges", {"x": ["60", "about 60", "Refused", "NA", "$70", "6O"]})
    assert [row.prediction or "" for row in predictions] == ["high", "", "unknown", "", "high", ""]
    assert '"x" is not a number on rows 2, 6, which no range matches.' in predictions.notes


def test_single_basket_keeps_an_item_with_a_space(client, tmp_path):
    spec = {"name": "new", "data": {"t": {"format": "baskets"}}, "encoding": {"type": "rules", "keep": "all"}}
    run = client.mine_rules(spec, data={"t": [["whole milk", "tea"], ["milk", "jam"]] * 20})
    (path := tmp_path / "new.txt").write_text("whole milk\n")
    assert list_predictions(client, run, path) == ["tea"]


def test_row_without_a_list_matches_no_rule(client):
    run = mine_all_rules(client, {"tags": [["a"], ["b"]] * 20, "label": ["p", "q"] * 20})
    assert list_predictions(client, run, {"tags": [None]}) == [None]


@pytest.mark.parametrize("keep", ["all", "classifier"])
def test_predicted_dates_keep_their_time_zone(client, keep):
    times = pd.to_datetime(["2025-01-10 09:00", "2025-07-10 00:00"] * 20).tz_localize("Europe/Oslo")
    frame = pd.DataFrame({"kind": ["a", "b"] * 20, "label": times})
    run = run_spec(client, RULES, frame, encoding=RULES["encoding"] | {"keep": keep})
    predictions = client.apply_rules(run, frame[["kind"]])
    assert predictions[1].prediction == "2025-07-10 00:00:00+02:00"
    assert predictions.to_pandas()["prediction"].tolist() == times.tolist()


@pytest.mark.parametrize(
    "durations", [["90min", "-1.5s", "49h", None], ["1D", "2D", "-3D", None], ["2D", "7D", "30D", None]]
)
def test_durations_match_between_a_frame_and_its_csv(client, tmp_path, durations):
    frame = pd.DataFrame({"wait": pd.to_timedelta(durations * 10), "label": list("pqrs") * 10})
    frame.to_csv(path := tmp_path / "waits.csv", index=False)
    rows = [{"wait": wait.to_pytimedelta()} for wait in frame["wait"][:3]]
    for mined_table in (frame, path):
        run = mine_all_rules(client, mined_table)
        for table in (frame, path, rows):
            assert list_predictions(client, run, table)[:3] == list("pqr")


@pytest.mark.parametrize("name", ["levels", "repeated text", "missing"])
def test_parquet_index_gives_the_ids_of_its_frame(client, tmp_path, name):
    frame = build_frame(INDEXES[name])
    frame.to_parquet(path := tmp_path / "rows.parquet")
    rules, clusters = run_spec(client, RULES, path), run_spec(client, CLUSTERS, path)
    expected = client.apply_rules(rules, frame).to_polars()
    assert client.apply_rules(rules, path).to_polars().equals(expected)
    assert clusters.to_polars()["id"].equals(expected["id"])
    assert client.assign(clusters, path).to_polars()["id"].equals(expected["id"])


def test_assignment_does_not_depend_on_the_other_rows(client):
    frame = pd.DataFrame({"mark": ["x", "-"] * 10, "price": np.arange(20)})
    run = run_spec(client, CLUSTERS, frame, encoding=CLUSTERS["encoding"] | {"features": ["mark", "price"]})
    batch = pd.DataFrame({"mark": ["-", "x", "y", "N/A"], "price": ["NA", "$3", "-", "12"]})
    expected = [client.assign(run, batch[row : row + 1]).to_pandas()["distance"].item() for row in range(4)]
    assert client.assign(run, batch).to_pandas()["distance"].tolist() == pytest.approx(expected)


def test_empty_table_gives_an_empty_result(client, tmp_path):
    frame = build_frame().assign(kind=["a", "b"] * 30)
    rules, clusters = run_spec(client, RULES, frame), run_spec(client, CLUSTERS, frame)
    frame[:0].to_csv(path := tmp_path / "empty.csv", index=False)
    for call, run in ((client.apply_rules, rules), (client.assign, clusters)):
        expected = call(run, frame).to_pandas()[:0]
        for table in (frame[:0], pl.from_pandas(frame[:0]), path):
            assert_frame_equal(call(run, table).to_pandas(), expected)
        with pytest.raises(InvalidInput, match='no column "x"'):
            call(run, frame[["kind"]][:0])
    with pytest.raises(InvalidInput, match="no rows"):
        client.recheck_rules(rules, frame[:0])
