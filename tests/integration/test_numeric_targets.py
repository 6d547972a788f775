import csv
import json
from pathlib import Path
from statistics import fmean

import pytest

from tests.core.rules.numeric.helpers import generate_target_rows

SHIFTS = {"n >= 6": 3, 'shape == "flat"': -2}


def write_rows(file, seed, shifts=SHIFTS, **options):
    rows = generate_target_rows(900, seed, shifts, **options)
    rows = [{"id": f"person-{seed}-{index}"} | row for index, row in enumerate(rows)]
    rows[0]["y"] = None
    with Path(file).open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return rows


def read_rows(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


def run_spec(genlore, **encoding):
    data = {"rows": {"file": "first.csv", "id": "id"}}
    spec = {"name": "amounts", "data": data, "encoding": {"type": "rules", **encoding}}
    Path("spec.yaml").write_text(json.dumps(spec))
    return genlore("run", "spec.yaml", "--seed", 1, "--out", "rules.csv")


def test_subgroups_are_exported_listed_applied_reported_and_replayed(genlore):
    rows = write_rows("first.csv", 1)
    assert "Impact" in run_spec(genlore, target="y", max_conditions=1).out
    high_mean = fmean(row["y"] for row in rows[1:] if row["n"] >= 6)
    high, low = read_rows("rules.csv")
    assert (high["if"], high["then"], float(high["mean"])) == (
        "n >= 6",
        "y is high",
        pytest.approx(high_mean),
    )
    assert (low["then"], float(low["impact"])) == ("y is low", pytest.approx(-float(low["fitness"])))

    def list_conclusions(*options):
        return [rule["then"] for rule in genlore("rules", "list", *options, "--json").json["rules"]]

    assert list_conclusions("--order-by", "impact asc") == ["y is low", "y is high"]
    assert list_conclusions("--run", 1, "--where", "mean_shift > 0") == ["y is high"]
    assert list_conclusions("--conclusion", "y is low") == ["y is low"]

    Path("new.csv").write_text("id,n,shape\na,7,round\nb,0,round\n")
    genlore("rules", "apply", 1, "new.csv", "--out", "predictions.csv")
    matched, unmatched = read_rows("predictions.csv")
    assert (float(matched["prediction"]), unmatched["prediction"]) == (pytest.approx(high_mean), "")
    assert genlore("report", 1, "--out", "report.html").status == 0
    assert "y is high" in Path("report.html").read_text() and "Impact" in Path("report.html").read_text()
    assert genlore("replay", 1).status == 0


def test_recheck_weakens_only_subgroup_whose_shift_is_gone(genlore):
    write_rows("first.csv", 1)
    run_spec(genlore, target="y", max_conditions=1)
    write_rows("same.csv", 2)
    rows = write_rows("changed.csv", 3, {"n >= 6": 3})
    same = genlore("rules", "recheck", 1, "same.csv", "--json").json["rules"]
    assert [rule["verdict"] for rule in same] == ["confirmed", "confirmed"]
    high, low = genlore("rules", "recheck", 1, "changed.csv", "--json").json["rules"]
    assert high["verdict"] in ("confirmed", "strengthened") and low["verdict"] == "weakened"
    assert high["mean"] == pytest.approx(fmean(row["y"] for row in rows[1:] if row["n"] >= 6))
    assert genlore("report", 3, "--out", "report.html").status == genlore("replay", 3).status == 0
    (added,) = genlore("rules", "add", "if n <= 5 then y is high", "--json").json["rules"]
    assert added["mean_shift"] < 0 and added["verdict"] == "weakened"


def test_regression_list_predicts_every_row_by_run_and_by_collection(genlore):
    write_rows("first.csv", 1)
    assert "otherwise y is about" in run_spec(genlore, target="y", keep="classifier").out
    assert sum(int(rule["fired"]) for rule in read_rows("rules.csv")) == 899
    expected = [row["y"] for row in write_rows("new.csv", 2, noise="none")[1:]]
    for source in (1, "amounts"):
        genlore("rules", "apply", source, "new.csv", "--out", f"{source}.csv")
        predictions = [float(row["prediction"]) for row in read_rows(f"{source}.csv")[1:]]
        assert predictions == pytest.approx(expected, abs=0.3)
    assert genlore("report", 1, "--out", "report.html").status == genlore("replay", 1).status == 0
    assert "root mean squared error" in Path("report.html").read_text()
    write_rows("same.csv", 3)
    assert genlore("rules", "recheck", 1, "same.csv", "--json").json["verdicts"]["weakened"] == 0


def test_classifier_applies_calibrated_probabilities(genlore):
    write_rows("first.csv", 1)
    run_spec(genlore, then="y > 1", keep="classifier", class_weight="balanced")
    rules = {rule["rule_id"]: rule for rule in read_rows("rules.csv")}
    genlore("rules", "apply", "amounts", "first.csv", "--out", "predictions.csv")
    for row in read_rows("predictions.csv"):
        rule = rules[row["rule_id"]]
        assert row["confidence"] == rule["probability"]
        assert float(rule["probability"]) < int(rule["correct"]) / int(rule["fired"])


def test_erasure_measures_each_mean_again_without_the_person(client):
    rows = [{"id": f"member{i}x", "kind": "ab"[i % 2], "spend": 50 * (i % 2) + i % 7} for i in range(60)]
    rows[1]["spend"] = 12_345
    spec = {
        "collection": "spend",
        "data": {"people": {"rows": rows}},
        "encoding": {"type": "rules", "target": "spend"},
    }
    mined = client.mine_rules(spec)
    rechecked = client.recheck_rules(mined, rows[:40])
    client.erase("member1x", "spend", confirm=True)
    for run, row_count in ((mined, 60), (rechecked, 40)):
        [rule] = [rule for rule in client.list_rules(run=run) if 'kind == "b"' in str(rule)]
        remaining = [row["spend"] for row in rows[3:row_count:2]]
        assert rule.mean == pytest.approx(sum(remaining) / len(remaining))
    stored = client.get_run(mined)
    assert stored.score == float(f"{mined.score:.1g}") and not stored.measures
