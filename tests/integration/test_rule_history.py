"""Versions, pooled evidence and decisions, through the client and the commands."""

import numpy as np
import pytest
from scipy.stats import binomtest

from genlore import GenloreError, InvalidInput
from genlore.rules import Rule
from tests.core.rules.helpers import build_spec, generate_planted_rows
from tests.helpers.commands import SPECS
from tests.helpers.service import query_database

TARGET = 'y == "yes"'


def build_plan_rows(basic, pro):
    """Each argument is the number of churned rows and the number of rows."""
    return [
        {"plan": plan, "y": "yes" if index < count else "no"}
        for plan, (count, total) in (("basic", basic), ("pro", pro))
        for index in range(total)
    ]


def build_age_rows(threshold):
    return [{"age": age, "y": "yes" if age >= threshold else "no"} for age in range(20, 101)]


def mine_rules(client, rows, **encoding):
    return client.mine_rules(build_spec(**({"then": TARGET} | encoding)), data={"rows": rows}, seed=1)


def recheck_rules(client, rows):
    return [rule.verdict for rule in client.recheck_rules(None, rows).rules]


def list_rules(client, attribute, **filter):
    return [getattr(rule, attribute) for rule in client.list_rules(**filter)]


def list_predictions(client, rows, run=None, **filter):
    return [row.prediction for row in client.apply_rules(run, rows, **filter)]


def test_listed_version_is_the_one_applied_and_rechecked(client):
    first, second = (mine_rules(client, build_age_rows(threshold)) for threshold in (62, 65))
    assert (second.rules[0].verdict, second.rules[0].first_version) == ("confirmed", first.rules[0].id)
    assert list_rules(client, "if_text") == ["age >= 65"]
    assert list_predictions(client, [{"age": 63}, {"age": 70}]) == [None, "yes"]
    assert list_predictions(client, [{"age": 63}], first) == ["yes"]
    third = client.recheck_rules(None, build_age_rows(65))
    assert [(rule.if_text, rule.count, rule.covered) for rule in third.rules] == [("age >= 65", 36, 36)]
    client.delete_run(third)
    client.delete_run(second)
    assert list_rules(client, "if_text") == ["age >= 62"]


@pytest.mark.parametrize("pin", ["add", "approve"])
def test_mined_near_copy_does_not_replace_an_added_or_approved_rule(client, pin):
    if pin == "add":
        client.add_rules(f"if age >= 62 then {TARGET}", "test", data=build_age_rows(62))
    else:
        client.approve_rule(mine_rules(client, build_age_rows(62)).rules[0])
    assert mine_rules(client, build_age_rows(65)).rules[0].is_superseded
    assert list_rules(client, "if_text") == ["age >= 62"]
    assert list_predictions(client, [{"age": 63}]) == ["yes"]


def test_version_whose_new_bound_restores_a_weakened_rule_is_confirmed(client):
    for threshold, copy_count in ((62, 10), (65, 11)):
        run = mine_rules(client, [row for row in build_age_rows(threshold) for _ in range(copy_count)])
    versions = client.get_rule_history(run.rules[0]).versions
    assert [Rule(version).verdict for version in versions] == ["weakened", "confirmed"]
    assert list_predictions(client, [{"age": 63}, {"age": 70}]) == [None, "yes"]


def test_collection_applies_a_refitted_classifier_whole_until_a_later_run_weakens_it(client):
    for basic, pro in (((95, 100), (3, 300)), ((70, 100), (60, 300))):
        run = mine_rules(client, build_plan_rows(basic, pro), then="y", keep="classifier")
    assert run.rules[0].verdict == "weakened"
    rows = [{"plan": "basic"}, {"plan": "pro"}]
    assert list_predictions(client, rows) == ["yes", "no"]
    recheck_rules(client, build_plan_rows((10, 100), (200, 300)))
    assert len(set(list_predictions(client, rows))) == 1


def test_weakened_rule_is_restored_only_by_new_evidence(client):
    mined_rows = build_plan_rows((30, 50), (3, 50))
    mine_rules(client, mined_rows)
    assert recheck_rules(client, build_plan_rows((1, 50), (3, 50))) == ["weakened"]
    for rows in (build_plan_rows((0, 3), (0, 3)), mined_rows):
        assert recheck_rules(client, rows) == ["inconclusive"]
        assert list_rules(client, "verdict") == ["weakened"] and list_predictions(
            client, [{"plan": "basic"}]
        ) == [None]
    pooled = client.get_rule_history(1).measurements[-1].pooled
    interval = binomtest(1, 53).proportion_ci(method="wilson")
    assert (pooled.count, pooled.covered, pooled.low, pooled.high) == pytest.approx((1, 53, *interval))
    assert recheck_rules(client, build_plan_rows((31, 50), (2, 50))) == ["confirmed"]
    assert list_predictions(client, [{"plan": "basic"}]) == ["yes"]
    client.delete_run(5)
    assert list_rules(client, "verdict") == ["weakened"]


@pytest.mark.parametrize(
    ("basic", "pro", "expected"), [((30, 50), (48, 50), "weakened"), ((47, 50), (3, 50), "strengthened")]
)
def test_recheck_reports_reversed_lift_and_higher_confidence(client, basic, pro, expected):
    mine_rules(client, build_plan_rows((30, 50), (3, 50)))
    assert recheck_rules(client, build_plan_rows(basic, pro)) == list_rules(client, "verdict") == [expected]


def test_small_samples_are_pooled_but_repeated_rows_are_not(client):
    mine_rules(client, build_plan_rows((30, 50), (3, 50)))
    for rows in (build_plan_rows((0, 4), (0, 4)), build_plan_rows((0, 4), (0, 4))[::-1]) * 2:
        assert recheck_rules(client, rows) == ["inconclusive"]
    assert recheck_rules(client, build_plan_rows((0, 5), (0, 4))) == ["inconclusive"]
    assert recheck_rules(client, build_plan_rows((0, 3), (0, 4))) == ["weakened"]


def test_cumulative_table_is_tested_on_its_new_rows(client):
    rows = build_plan_rows((600, 1000), (60, 1000))
    mine_rules(client, rows)
    assert recheck_rules(client, rows) == ["confirmed"] and list_rules(client, "verdict") == ["new"]
    run = client.recheck_rules(None, rows + build_plan_rows((5, 30), (2, 30)))
    assert (run.rules[0].verdict, run.message.rules.seen_row_count) == ("weakened", 2000)


def test_refuted_expert_rule_is_weakened_on_arrival(client):
    mine_rules(client, build_plan_rows((30, 50), (3, 50)))
    assert client.add_rules(f'if plan == "pro" then {TARGET} with confidence 90%').verdicts["weakened"] == 1
    assert list_predictions(client, [{"plan": "basic"}, {"plan": "pro"}]) == ["yes", None]


def test_add_rules_reports_each_misspelling_and_stores_nothing(client):
    mine_rules(client, build_age_rows(62))
    valid = 'if age != 50 then y == "no"'
    invalid = [
        f"if agee >= 60 then {TARGET}",
        'if age >= 30 then y == "yess"',
        f'if age == "old" then {TARGET}',
    ]
    with pytest.raises(InvalidInput) as error:
        client.add_rules([valid, "# comment", *invalid, "if y > 3 then age > 50"])
    assert str(error.value).splitlines() == [
        'rules:3: no column "agee" in rows; did you mean "age"?',
        'rules:4: no row has "yess" in "y"; did you mean "yes"?',
        'rules:5: "age" holds numbers, so it cannot be compared with "old"',
        'rules:6: y > 3 compares with a number, but "y" holds text',
    ]
    assert len(list_rules(client, "id")) == 1
    assert str(client.add_rules(valid).rules[0]) == valid


def test_redundancy_is_filtered_whatever_the_verdict(client):
    cells = {("S", "f"): (14, 20), ("C", "f"): (18, 20), ("S", "m"): (4, 60), ("C", "m"): (6, 20)}
    rows = [
        {"port": port, "sex": sex, "y": "yes" if index < count else "no"}
        for (port, sex), (count, total) in cells.items()
        for index in range(total)
    ]
    run = mine_rules(client, rows, then="y", keep="all", require=["confidence >= 0.6"])
    rules = {rule.if_text: rule for rule in run.rules}
    narrow = rules['port == "S" and sex == "f"']
    assert (narrow.verdict, narrow.subsumed_by) == ("exception", rules['sex == "f"'].id)
    for scope in (run, None):
        assert narrow.id in list_rules(client, "id", run=scope, redundant=True)
        assert narrow.id not in list_rules(client, "id", run=scope, redundant=False)
    client.delete_rule(narrow.subsumed_by)
    assert narrow.id in list_rules(client, "id", redundant=False)


def test_collection_applies_its_latest_classifier_with_order_and_default(client):
    for seed, planted in ((1, ["x >= 50"]), (2, ["x >= 52", 'n >= 4 and side == "left"'])):
        rows = generate_planted_rows(400, seed, *planted, confidence=1)
        run = mine_rules(client, rows, then="y", keep="classifier")
        assert list_predictions(client, rows) == list_predictions(
            client, rows, run
        ) and None not in list_predictions(client, rows)
    mine_rules(client, rows)
    assert "default" in client.apply_rules(None, rows).notes[0]


@pytest.mark.parametrize("encoding", [{}, {"then": "y", "keep": "classifier"}])
def test_rejected_rule_stays_rejected_when_a_version_is_mined(client, encoding):
    first = mine_rules(client, build_age_rows(62), **encoding)
    client.reject_rule(first.rules[0], "age is protected")
    second = mine_rules(client, build_age_rows(64), **encoding)
    client.delete_run(first)
    [rule] = client.list_rules(decision="rejected")
    assert rule.id == second.rules[0].id != first.rules[0].id

    def list_fired_rules(run):
        return [row.rule.id for row in client.apply_rules(run, build_age_rows(0)) if row.rule]

    assert rule.id not in list_fired_rules(None) + list_fired_rules(second)
    assert client.approve_rule(rule).decision == "approved" and rule.id in list_fired_rules(None)


@pytest.mark.parametrize("encoding", [{}, {"then": "y", "keep": "classifier"}, {"keep": "all"}])
@pytest.mark.parametrize("decision", ["approved", "rejected"])
def test_decision_outlives_the_runs_of_its_rule(client, kb, decision, encoding):
    first = mine_rules(client, build_plan_rows((30, 100), (0, 200)), **encoding)
    decide_rule = client.approve_rule if decision == "approved" else client.reject_rule
    rule = decide_rule(first.rules[0], "reviewed")
    client.delete_run(first)
    [stored] = client.list_rules(order_by="mean")
    assert (str(stored), stored.decision, stored.rows, stored.confidence) == (str(rule), decision, 0, None)
    assert query_database(kb, "SELECT decision, count FROM rule_measures") == [(decision, None)]
    history = client.get_rule_history(rule)
    assert ([entry.reason for entry in history.decisions], list(history.measurements)) == (["reviewed"], [])
    assert [node.kind for node in client.provenance(rule=rule.id).nodes] == ["rule", "decision"]

    second = mine_rules(client, build_plan_rows((31, 100), (0, 200)), **encoding)
    mined = second.rules[0]
    assert (mined.id, mined.decision, mined.verdict) == (rule.id, decision, "confirmed")
    applied = [row.rule.id for row in client.apply_rules(second, build_plan_rows((0, 1), (0, 1))) if row.rule]
    assert (rule.id in applied) == (decision == "approved")


def test_rejection_without_runs_applies_to_a_later_version(client):
    first = mine_rules(client, build_age_rows(62))
    client.reject_rule(first.rules[0])
    client.delete_run(first)
    second = mine_rules(client, build_age_rows(64))
    assert list_rules(client, "if_text", decision="rejected") == ["age >= 64"]
    assert list_predictions(client, [{"age": 70}], second) == [None]


@pytest.mark.parametrize("removal", ["delete", "erase"])
def test_decided_rule_without_runs_can_be_deleted_and_erased(client, kb, removal):
    run = client.add_rules(f'if tutor == "user70" then {TARGET}', "test")
    client.reject_rule(run.rules[0], "unfair")
    client.delete_run(run)
    if removal == "delete":
        client.delete_rule(run.rules[0])
    else:
        report = client.erase("user70", "test", confirm=True)
        assert report.rules_removed == 1 and not report.leftovers
    assert not query_database(kb, "SELECT * FROM rule_conditions WHERE subject = 'tutor'")
    for table in ("rules", "rule_decisions", "rule_chunks"):
        assert not query_database(kb, f"SELECT * FROM {table}")


def build_spending_rows(seed, basic_mean, basic_count=200):
    """Every `basic` row is in the upper half, whatever its mean."""
    rng = np.random.default_rng(seed)
    return [
        {"plan": plan, "spend": round(value, 2)}
        for plan, mean, count in (("basic", basic_mean, basic_count), ("pro", 10, 3 * basic_count))
        for value in rng.normal(mean, 5, count).tolist()
    ]


@pytest.mark.parametrize(("mean", "expected"), [(96, "weakened"), (100, "confirmed"), (104, "strengthened")])
@pytest.mark.parametrize("is_cumulative", [False, True])
def test_recheck_tests_the_mean_of_a_numeric_target(client, mean, expected, is_cumulative):
    rows = build_spending_rows(1, 100)
    client.add_rules('if plan == "basic" then spend is high', "test", data=rows)
    assert recheck_rules(client, rows * is_cumulative + build_spending_rows(2, mean, 50)) == [expected]


def test_change_in_the_uncovered_rows_does_not_weaken_an_unchanged_mean(client):
    client.add_rules('if plan == "basic" then spend is high', "test", data=build_spending_rows(1, 20))
    rows = [row | {"spend": row["spend"] + 6 * (row["plan"] == "pro")} for row in build_spending_rows(2, 20)]
    assert recheck_rules(client, rows) == ["confirmed"]


def test_rule_with_a_weakened_mean_is_restored_only_by_a_higher_mean(client):
    spec = build_spec(target="spend", fitness=[{"maximize": "impact"}])
    client.mine_rules(spec, data={"rows": build_spending_rows(1, 100)})
    assert recheck_rules(client, build_spending_rows(2, 98)) == ["weakened"]
    assert recheck_rules(client, build_spending_rows(3, 98, 12)) == ["inconclusive"]
    assert recheck_rules(client, build_spending_rows(4, 100)) == ["confirmed"]


def test_delete_rule_removes_every_version_and_records_why(client, kb):
    runs = [mine_rules(client, build_age_rows(threshold)) for threshold in (62, 65)]
    client.reject_rule(1)
    assert client.delete_rule(2, "a test table").deleted_rules == ["1", "2"]
    assert not list_rules(client, "id") and not query_database(kb, "SELECT * FROM rule_conditions")
    for run in runs:
        assert client.get_run(run).message.rules.rule_count == 0
        [facts] = [node.facts for node in client.provenance(run).nodes if node.kind == "decision"]
        assert (facts["action"], facts["caller"], facts["reason"]) == ("deleted", "local", "a test table")
    with pytest.raises(GenloreError, match="no rule 1"):
        client.get_rule_history(1)
    [rule] = mine_rules(client, build_age_rows(62)).rules
    assert (rule.verdict, rule.decision) == ("new", "")


def test_erasure_clears_a_reason_that_mentions_the_person(client, kb):
    rows = [{"id": f"user{row['age']}"} | row for row in build_age_rows(62)]
    mine_rules(client, rows)
    client.approve_rule(1, "sound")
    client.reject_rule(1, "user70 objected on medical grounds")
    assert not client.erase("user70", "test", confirm=True).leftovers
    assert query_database(kb, "SELECT reason FROM rule_decisions ORDER BY id") == [("sound",), ("",)]
    assert list_rules(client, "decision") == ["rejected"]


def test_curation_commands(genlore):
    spring = SPECS / "data/term-spring.csv"
    genlore("run", SPECS / "at-risk.yaml", "--seed", 1)
    genlore("run", SPECS / "at-risk.yaml", "--seed", 1, "--data", f"students={spring}")
    assert "1 gained, 1 lost, 2 changed" in genlore("diff", 1, 2).out
    assert len(genlore("diff", 1, 2, "--json").json["rules"]["changed"]) == 2
    assert "approved" in genlore("rules", "approve", 1, "--reason", "agreed").out
    assert genlore("rules", "reject", 2, "--json").json["decision"] == "rejected"
    applied = genlore("rules", "apply", "at-risk", spring, "--approved", "--json").json
    assert {row["rule_id"] for row in applied["predictions"]} == {"1", None}
    assert (
        "agreed" in genlore("rules", "history", 1).out and "agreed" in genlore("provenance", "--rule", 1).out
    )
    first = genlore("rules", "history", 1, "--json").json["measurements"][0]
    assert first["estimate"]["low"] < first["confidence"] < first["estimate"]["high"]
    assert genlore("rules", "delete", 2).status == 0
    assert genlore("rules", "list", "--rejected").out == "No rules.\n"
    assert "no rule 2" in genlore("rules", "approve", 2).err
