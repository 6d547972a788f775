"""Results as data frames, as typed files and in a notebook."""

import copy
import io
import pickle
import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

from genlore import Client, ConstraintsNotMet, GenloreError, InvalidInput
from tests.integration.test_experiments import TWO_ALGORITHMS
from tests.integration.test_fronts import SPEC as FRONT_SPEC
from tests.integration.test_fronts import VECTOR_SPEC as VECTOR_FRONT_SPEC

ROW_COUNT = 60
STOP = {"seed": 1, "stop": {"generations": 2}}
GROUPS = {
    "data": {"t": {}},
    "encoding": {"type": "groups", "size": 3},
    "fitness": [{"balance": "x"}],
    "search": STOP,
}
CLUSTERS = {
    "data": {"t": {}},
    "encoding": {"type": "clusters", "count": 2, "features": ["x"]},
    "search": STOP,
}
RULES = {
    "data": {"t": {}},
    "encoding": {"type": "rules", "then": "label", "keep": "classifier"},
    "search": STOP,
}
SELECTION = {"data": {"t": {}}, "encoding": {"type": "binary", "length": ROW_COUNT}, "search": {"seed": 1}}
SHUFFLED = np.random.default_rng(0).permutation(ROW_COUNT)
INDEXES = {
    "default": pd.RangeIndex(ROW_COUNT),
    "shuffled": pd.Index(SHUFFLED, dtype="int32"),
    "named": pd.Index([f"{number:03}" for number in SHUFFLED], name="id"),
    "dates": pd.date_range("2025-01-01", periods=ROW_COUNT, freq="h", tz="Europe/Oslo")[SHUFFLED],
    "repeated": pd.Index(SHUFFLED // 2),
    "repeated text": pd.Index([f"r{number // 2}" for number in SHUFFLED]),
    "missing": pd.Index([np.nan, *SHUFFLED[1:]]),
    "levels": pd.MultiIndex.from_arrays([SHUFFLED // 2, SHUFFLED % 2], names=["pair", "side"]),
}


def build_frame(index=INDEXES["default"]):
    is_high = np.random.default_rng(1).random(ROW_COUNT) < 0.5
    return pd.DataFrame({"x": is_high * 100 + np.arange(ROW_COUNT) / 8, "label": is_high}, index=index)


def run_spec(client, spec, table, **changes):
    call = client.mine_rules if spec is RULES else client.optimize
    return call({"name": "frames", **spec, **changes}, data={"t": table})


@pytest.mark.parametrize("name", INDEXES)
def test_results_align_with_the_input_frame(client, name):
    frame = build_frame(INDEXES[name])
    clusters, rules = run_spec(client, CLUSTERS, frame), run_spec(client, RULES, frame)
    results = [
        clusters,
        client.get_run(clusters),
        client.assign(clusters, frame),
        client.apply_rules(rules, frame),
    ]
    for result, column in zip(results, ["group"] * 3 + ["prediction"], strict=True):
        actual = result.to_pandas()
        assert_index_equal(actual.index, frame.index, check_names=name != "named")
        assert len(set(zip(actual[column], frame["label"], strict=True))) == 2
        if name in ("shuffled", "named", "dates"):
            assert_index_equal(pd.Index(actual["id"]), frame.index, check_names=False)
        assert actual.sort_values("id").shape == result.to_polars().shape
    assert (actual["prediction"] == frame["label"]).all() and actual["prediction"].dtype == bool


def test_groups_refuse_a_repeated_text_index(client):
    with pytest.raises(InvalidInput, match="duplicate id"):
        run_spec(client, GROUPS, build_frame(INDEXES["repeated text"]))


@pytest.mark.parametrize("name", ["id", "key"])
def test_predictions_for_a_parquet_file_have_its_named_index(client, tmp_path, name):
    frame, path = build_frame(pd.Index(SHUFFLED, name=name)), tmp_path / "rows.parquet"
    frame.to_parquet(path)
    clusters, rules = run_spec(client, CLUSTERS, frame), run_spec(client, RULES, frame)
    for result in (client.assign(clusters, path), client.apply_rules(rules, path)):
        assert_index_equal(result.to_pandas().index, frame.index, check_names=name != "id")


@pytest.mark.parametrize("values", [[1, 2.5], ["v1.1", "v2"], pd.Categorical(["1.10", "1.2"])])
def test_predictions_have_the_type_of_the_target(client, values):
    frame = build_frame()
    frame["label"] = pd.Series(values).array[frame["label"].to_numpy(int)]
    predictions = client.apply_rules(run_spec(client, RULES, frame), frame).to_pandas()
    assert predictions["prediction"].tolist() == frame["label"].tolist()


@pytest.mark.parametrize("marks", [["-"], ["-", "N/A"], ["-", "x", "y"]])
def test_dash_matches_its_rule_whatever_the_other_rows(client, marks):
    client.add_rules(['if mark == "-" then y == "dash"', 'if mark == "" then y == "empty"'], "marks")
    expected = [{"-": "dash", "N/A": "empty"}.get(mark) for mark in marks]
    assert [row.prediction for row in client.apply_rules("marks", {"mark": marks})] == expected


@pytest.mark.parametrize(
    ("columns", "dtype"),
    [(["jam", 7, "tea"], int), ([101, 102, 103], bool), ([0, 1, 2], int), ([101, 102, 103], int)],
)
def test_one_hot_csv_with_numeric_item_names_matches_its_frame(client, tmp_path, columns, dtype):
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 3)) < 0.6, columns=columns).astype(dtype)
    frame.to_csv(path := tmp_path / "baskets.csv", index=False)
    run = client.mine_rules(
        {**RULES, "name": "shop", "encoding": {"type": "rules", "keep": "all"}, "search": {}},
        data={"t": frame},
    )
    expected = client.apply_rules(run, frame).to_pandas()
    assert expected["prediction"].notna().any()
    assert_frame_equal(client.apply_rules(run, path).to_pandas(), expected)


@pytest.mark.parametrize("dtype", [bool, str])
def test_assign_reads_zero_and_one_as_booleans(client, dtype):
    frame = build_frame()[["label"]]
    run = run_spec(
        client,
        CLUSTERS,
        frame.astype(dtype),
        encoding={"type": "clusters", "count": 2, "features": ["label"]},
    )
    assert client.assign(run, frame.astype(int)).groups == run.to_pandas()["group"].tolist()


def test_roster_keeps_categoricals_and_lists(client, tmp_path):
    frame = build_frame(INDEXES["shuffled"])[:6]
    frame["year"] = frame["group"] = pd.Categorical([2, 1, 1] * 2, [3, 2, 1], ordered=True)
    frame["free"] = [["a; b", "c"], ["c"], None, [], ["c"], list(map(str, range(60)))]
    run = run_spec(client, GROUPS, frame, fitness=[{"balance": "year"}, {"overlap": "free"}])
    actual = run.to_pandas()
    assert_frame_equal(actual[["year"]], frame[["year"]])
    assert set(actual["group"]) == set(run.groups)
    assert run.to_arrow()["free"].to_pylist() == frame["free"].tolist()
    assert b",a; b; c" in client.export(run, tmp_path / "groups.csv")
    client.write_run(run, path := tmp_path / "groups.parquet")
    assert client.score(run, path).score == pytest.approx(run.score)
    explanation = client.explain(run, str(frame.index[0]))
    assert str(explanation) == str(explanation.message)


def test_rows_that_where_excludes_are_absent(client):
    frame = build_frame(INDEXES["repeated"])
    actual = run_spec(
        client, GROUPS, frame, data={"t": {"where": "x > 50"}}, encoding={"type": "groups", "count": 3}
    )
    assert actual.to_pandas()["x"].equals(frame["x"][frame["x"] > 50])


@pytest.mark.parametrize("name", [None, "id", "student"])
def test_run_fetched_by_id_has_the_index_values(client, name):
    frame = build_frame(INDEXES["shuffled"].rename(name))
    actual = client.get_run(run_spec(client, GROUPS, frame).id).to_pandas()
    assert actual["id"].tolist() == actual.index.tolist() == frame.index.tolist()


@pytest.mark.parametrize("ids", [[f"person{number}z" for number in SHUFFLED], SHUFFLED + 70_000])
def test_erasure_does_not_shift_the_index(client, ids):
    frame = build_frame(pd.Index(ids))
    run = run_spec(client, GROUPS, frame)
    client.erase(frame.index[5], run.collection, confirm=True)
    actual = client.get_run(run).to_pandas()
    assert actual["x"].to_dict() == frame["x"].drop(frame.index[5]).to_dict()


def test_rows_that_latest_drops_do_not_shift_the_index(client):
    frame = pd.DataFrame(
        {"id": list("aabcdef"), "x": range(7), "sent": [f"2025-01-0{day}" for day in range(1, 8)]}
    )
    actual = run_spec(client, GROUPS, frame, data={"t": {"latest": "sent"}}).to_pandas()
    assert actual["x"].to_dict() == dict(zip("abcdef", range(1, 7), strict=True))


def test_revisions_and_infeasible_runs_keep_the_index(client):
    frame = build_frame(INDEXES["shuffled"])
    run = client.wait(client.start({"name": "frames", **GROUPS}, data={"t": frame}))
    scored = client.score(run, run.to_pandas())
    assert scored.score == run.score
    assert_index_equal(scored.to_pandas().index, frame.index)
    assert_index_equal(client.repair(run, data={"t": frame[3:]}).to_pandas().index, frame.index[3:])
    with pytest.raises(ConstraintsNotMet) as raised:
        run_spec(client, GROUPS, frame, constraints=[{"diverse": "label"}])
    assert_index_equal(raised.value.run.to_pandas().index, frame.index)


def test_selection_of_rows_aligns_with_the_frame(client):
    frame = build_frame(INDEXES["shuffled"]).rename(columns={"x": "worth"})
    run = run_spec(client, SELECTION, frame, fitness=[{"maximize": "sum(x * (worth - 50))"}])
    assert (run.to_pandas()["value"] == frame["label"]).all()


def list_runs_of_each_kind(client):
    frame = build_frame()
    rounds = {"type": "groups", "size": 3, "rounds": 2}
    return [
        run_spec(client, GROUPS, frame, encoding=rounds),
        run_spec(client, CLUSTERS, frame),
        rules := run_spec(client, RULES, frame),
        client.recheck_rules(rules, frame),
        client.optimize(FRONT_SPEC),
        client.optimize(VECTOR_FRONT_SPEC),
        client.run_experiment(TWO_ALGORITHMS, seeds=2),
        client.import_grouping([{"id": "=a", "group": "-b"}], "imported"),
    ]


def test_every_format_has_the_same_table(client):
    for run in list_runs_of_each_kind(client):
        expected = pd.read_csv(io.BytesIO(client.export(run))).replace("^'", "", regex=True)
        parquet = pq.read_table(io.BytesIO(client.export(run, format="parquet")))
        assert pl.read_ipc(client.export(run, format="arrow")).equals(pl.from_arrow(parquet))
        assert_frame_equal(actual := parquet.to_pandas().replace(np.inf, np.nan), expected, check_dtype=False)
        keys = list(actual)[:3]
        assert run.to_arrow().sort_by([(k, "ascending") for k in keys]) == parquet.sort_by(
            [(k, "ascending") for k in keys]
        )
        assert list(run.to_pandas()) == run.to_polars().columns == list(expected)
        assert "<table" in run._repr_html_() and len(repr(run)) < 100


def test_roster_columns_are_typed(client, tmp_path):
    (tmp_path / "t.csv").write_text(
        "id,section,age,lead,joined\n007,1,20,true,2025-01-02\n7,1,,false,2025-01-03\n"
        "8,01,22,true,2025-01-04\n9,01,23,false,2025-01-05\n"
    )
    fitness = [{"balance": "age"}, {"diverse": "lead"}, {"diverse": "joined"}]
    encoding = {"type": "groups", "size": 2, "split_by": "section"}
    run = run_spec(client, GROUPS, tmp_path / "t.csv", encoding=encoding, fitness=fitness)
    assert run.to_polars().drop("group").rows() == [
        ("007", "1", 20, True, date(2025, 1, 2)),
        ("7", "1", None, False, date(2025, 1, 3)),
        ("8", "01", 22, True, date(2025, 1, 4)),
        ("9", "01", 23, False, date(2025, 1, 5)),
    ]
    assert run.to_pandas()["age"].dtype == "Int64"
    sections = pd.read_csv(io.BytesIO(client.export(run)), dtype=str).set_index("id")["section"]
    assert sections.to_dict() == {"007": "1", "7": "1", "8": "01", "9": "01"}


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
@pytest.mark.parametrize("ids", [["=1", "'=1", "007", "7", "-x", "true"], [5, 3, 2**60, -1, 0, 9]])
def test_typed_files_read_back(client, tmp_path, suffix, ids):
    table, path = {"id": ids, "x": [1, 2, 3, 5, 8, 13]}, tmp_path / f"out.{suffix}"
    run = run_spec(client, GROUPS, table)
    client.write_run(run, path)
    assert client.import_grouping(path, "other").groups == run.groups
    assert client.score(run, path).groups == run.groups
    assert run_spec(client, GROUPS, table, search=STOP | {"start": str(path)}).score >= run.score


def test_conversions_work_after_the_client_has_closed(kb, remote):
    frame = build_frame(INDEXES["shuffled"])
    with Client.local(kb) as client:
        run, listing = run_spec(client, GROUPS, frame), client.list_runs()
        unconverted = client.get_run(run)
    with Client(remote.address) as client:
        remote_run = run_spec(client, GROUPS, frame, name="closed")
    expected = pickle.loads(pickle.dumps(run)).to_pandas()
    for other in (run, copy.deepcopy(run), remote_run):
        assert_frame_equal(other.to_pandas(), expected)
    assert listing.to_pandas()["id"].tolist() == [1]
    kb.unlink()
    with pytest.raises(GenloreError, match="no longer exists"):
        unconverted.to_pandas()
    with Client.local(kb) as client:
        run_spec(client, GROUPS, frame[:6])
    with pytest.raises(GenloreError, match="has been replaced"):
        unconverted.to_pandas()


def test_listings_convert_without_being_consumed(client):
    run = run_spec(client, RULES, build_frame())
    client.publish(run_spec(client, GROUPS, build_frame(INDEXES["named"])))
    rules = client.list_rules(run)
    assert next(rules).id == run.rules[0].id
    assert_frame_equal(rules.to_pandas(), run.to_pandas())
    assert [rule.id for rule in rules] == [rule.id for rule in run.rules[1:]]
    ordered = {"order_by": "count asc", "collection": run.collection}
    assert client.list_rules(**ordered).to_polars()["rule_id"].to_list() == [
        int(r.id) for r in client.list_rules(**ordered)
    ]
    assert client.list_rules(where="count > 1000").to_pandas().empty
    assert client.list_runs().to_polars().select("id", "kind", "parent").rows() == [
        (2, "groups", None),
        (1, "rules", None),
    ]
    assert client.list_groupings().to_pandas()["publish_time"].dt.year.gt(2020).all()
    for listing in (rules, client.list_runs(), client.list_groupings()):
        assert "<table" in listing._repr_html_()


def test_analyses_convert(client):
    frame = build_frame(INDEXES["shuffled"])
    groups, rules = run_spec(client, GROUPS, frame), run_spec(client, RULES, frame)
    explanation = client.explain(groups, frame.index[0])
    assert explanation.to_pandas()["score_change"].tolist() == [
        a.score_change for a in explanation.alternatives
    ]
    recheck = client.recheck_rules(rules, frame[:40])
    history = client.get_rule_history(rules.rules[0])
    assert history.to_polars()["run"].to_list() == [int(rules.id), int(recheck.id)]
    moves = client.diff_runs(groups, client.repair(groups, data={"t": frame[3:]}))
    assert set(moves.to_pandas().query("change == 'removed'")["id"]) == set(map(str, frame.index[:3]))
    changes = client.diff_runs(rules, recheck)
    assert changes.to_pandas()["count_after"].tolist() == [
        change.after.count for change in changes.rules.changed
    ]
    description = client.describe(run_spec(client, CLUSTERS, frame))
    assert description.to_pandas()["precision"].tolist() == [1, 1]
    for result in (explanation, history, moves, changes, description):
        assert "<table" in result._repr_html_() and len(repr(result)) < 150


def test_results_keep_their_sequence_interfaces(client):
    frame = build_frame()
    predictions = client.apply_rules(run_spec(client, RULES, frame), frame)
    assert isinstance(predictions, list) and predictions[0].id == "1"
    assert_frame_equal(pickle.loads(pickle.dumps(predictions)).to_pandas(), predictions.to_pandas())
    assignment = client.assign(run_spec(client, CLUSTERS, frame), frame)
    ids, groups, distances, notes = pickle.loads(pickle.dumps(assignment))
    assert len(ids) == len(groups) == len(distances) == ROW_COUNT and notes == []


def test_html_is_escaped_and_bounded(client):
    markup = "<img src=x onerror=alert(1)>"
    frame = build_frame(pd.Index([f"{markup * 50}{number}" for number in range(ROW_COUNT)]))
    frame["label"] = np.where(frame["label"], markup, "plain")
    groups, rules = run_spec(client, GROUPS, frame), run_spec(client, RULES, frame)
    explanation = client.explain(groups, frame.index[0])
    for result in (groups, rules, client.apply_rules(rules, frame), client.list_rules(rules), explanation):
        page = result._repr_html_()
        assert "<img" not in page and "&lt;img" in page and len(page) < 12_000


def test_to_polars_needs_no_pandas(client, kb):
    run = run_spec(client, GROUPS, build_frame())
    script = f"""
import sys
class PandasBlocker:
    def find_spec(name, path, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, PandasBlocker)
from genlore import Client
with Client.local({str(kb)!r}) as client:
    print(client.get_run({run.id}).to_polars().height, client.list_runs().to_polars().height)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [str(ROW_COUNT), "1"]
