import csv
from pathlib import Path

import pytest

from tests.helpers.commands import SPECS

SPRING_FILE = SPECS / "data/term-spring.csv"


def read_csv_rows(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


def test_rules_commands_mine_add_list_apply_and_recheck(genlore):
    mined = genlore("run", SPECS / "at-risk.yaml", "--seed", 1, "--out", "rules.csv", "--json").json
    assert mined["rule_count"] == mined["verdicts"]["new"] == len(read_csv_rows("rules.csv")) == 3
    assert list(read_csv_rows("rules.csv")[0])[:7] == [
        "if",
        "then",
        "count",
        "support",
        "confidence",
        "lift",
        "leverage",
    ]
    assert float(read_csv_rows("rules.csv")[0]["leverage"]) == mined["score"]

    second_output = genlore(
        "run", SPECS / "at-risk.yaml", "--seed", 1, "--data", f"students={SPRING_FILE}"
    ).out
    assert (
        "3 rules: 1 new, 2 confirmed." in second_output
        and "Not found again" in second_output
        and "fails means grade < 50" in second_output
    )

    Path("tutors.txt").write_text("if absences >= 12 then not fails\n")
    assert "contradicts" in genlore("rules", "add", "tutors.txt").out
    listed = genlore("rules", "list", "--verdict", "weakened,contradicts", "--json").json["rules"]
    assert [rule["verdict"] for rule in listed] == ["weakened", "weakened"]
    assert [bool(rule["because"]) for rule in listed] == [False, True]
    assert "There are more" in genlore("rules", "list", "--limit", 1, "--order-by", "lift").out

    assert genlore("rules", "apply", 1, SPRING_FILE, "--out", "predictions.csv").status == 0
    predictions = read_csv_rows("predictions.csv")
    assert list(predictions[0])[:3] == ["id", "prediction", "rule"] and {
        row["prediction"] for row in predictions
    } == {
        "",
        "true",
    }
    assert [row["id"] for row in predictions] == [row["id"] for row in read_csv_rows(SPRING_FILE)]
    assert genlore("rules", "recheck", 1, SPRING_FILE, "--json").json["verdicts"]["weakened"] == 1


@pytest.mark.parametrize("spec", sorted((SPECS / "rules").glob("*.yaml")), ids=lambda path: path.stem)
def test_example_spec_runs_and_replays(genlore, spec):
    result = genlore("run", spec)
    assert result.status == 0 and " then " in result.out
    assert genlore("replay", 1).status == 0


def test_rules_add_invalid_rule_exits_with_2(genlore):
    result = genlore("rules", "add", "absences >= 12", "--collection", "c")
    assert result.status == 2 and 'no "then"' in result.err


def test_groceries_rule_counts_match_published_values(client, benchmark_data_directory):
    spec = {
        "data": {
            "baskets": {"file": str(benchmark_data_directory / "rules/groceries.csv"), "format": "baskets"}
        },
        "encoding": {"type": "rules", "keep": "all", "max_conditions": 5},
        "constraints": [{"require": "support >= 0.001 and confidence >= 0.5"}],
    }
    rules = client.mine_rules(spec).rules
    assert (len(rules), sum(rule.confidence == 0.5 for rule in rules)) == (5668, 452)
