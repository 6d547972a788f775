"""Mining, adding, applying, rechecking and deleting rules through the client."""

import sqlite3

import pytest

from genlore import GenloreError, InvalidInput
from genlore.rules import VERDICTS
from genlore_kb.database import KnowledgeBase
from genlore_kb.rules import delete
from tests.core.rules.helpers import (
    build_spec,
    find_matching_rows,
    generate_noise_rows,
    generate_planted_rows,
)
from tests.helpers.commands import SPECS

SPEC = build_spec(then='y == "yes"')


def get_verdicts(rules):
    return {rule.if_text: rule.verdict for rule in rules}


def is_reproduced(client, run):
    replay = client.replay(run)
    return replay.outcome == replay.REPRODUCED


def snapshot_rules(client):
    return [(str(rule), rule.verdict, rule.because, rule.count, rule.run) for rule in client.list_rules()]


def test_mine_rules_new_data_gives_confirmed_weakened_and_new_verdicts(client):
    client.mine_rules(
        SPEC, data={"rows": generate_planted_rows(1500, 1, "x >= 80", 'colour == "red"', "n == 3")}, seed=1
    )
    rows = generate_planted_rows(1500, 2, "x >= 80", 'colour == "red"', 'shape == "flat" and side == "left"')
    for index in sorted(find_matching_rows(rows, 'colour == "red"') - find_matching_rows(rows, "x >= 80"))[
        ::3
    ]:
        rows[index]["y"] = "no"
    run = client.mine_rules(SPEC, data={"rows": rows}, seed=1)
    assert {rule.if_text.split()[0]: rule.verdict for rule in run.rules} == {
        "x": "confirmed",
        "colour": "weakened",
        "shape": "new",
    }
    assert [rule.if_text for rule in run.message.rules.faded] == ["n == 3"]
    assert set(get_verdicts(client.list_rules(verdict="weakened"))) == {"n == 3", 'colour == "red"'}
    assert all(rule.covered == len(find_matching_rows(rows, rule.if_text)) for rule in run.rules)


def test_mine_rules_reversed_consequents_contradict(client):
    spec, rows = (
        build_spec(then="y", using="side", keep="all", require=["confidence > 0.8"]),
        generate_noise_rows(200, 1),
    )
    first, second = (
        client.mine_rules(spec, data={"rows": [row | {"y": str(row["side"] == side)} for row in rows]})
        for side in ("left", "right")
    )
    assert second.verdicts == dict.fromkeys(VERDICTS, 0) | {"contradicts": 2}
    assert {rule.because_text for rule in second.rules} == set(map(str, first.rules))


def test_add_rules_measures_on_last_table_and_assigns_verdicts(client):
    client.mine_rules(SPEC, data={"rows": generate_planted_rows(600, 1, "n >= 6", confidence=1)})
    run = client.add_rules(
        """# from the tutors
        if N >= 6 then y == "Yes"
        if n >= 6 then y == "no"
        if n == 7 and side == "left" then y != "yes" with confidence 60%
        if n >= 6 and z > 0 then y == "yes"
        """
    )
    assert [rule.verdict for rule in run.rules] == ["confirmed", "weakened", "weakened", "exception"]
    assert run.rules[1].because == run.rules[0].id
    assert [rule.confidence for rule in run.rules] == [1, 0, 0, 1] and run.rules[2].stated == 0.6
    assert is_reproduced(client, run)
    assert "2 of the rules are significantly less confident than asserted" in run.notes[0]


def test_add_rules_without_data_uses_asserted_confidence(client):
    client.add_rules('if a == "u" then y == 1 with confidence 0.7', "claims")
    added = client.add_rules(
        ['a == "u" => y == 2 with confidence 0.3', 'a == "u" and b > 1 => y == 1 with confidence 0.6']
    )
    assert [rule.verdict for rule in added.rules] == ["new", "subsumed"]
    rows = [{"a": "u", "b": 2, "y": 1 + (n % 3 == 0)} for n in range(90)]
    rows += [{"a": "v", "b": 2, "y": 3}] * 30
    assert {rule.verdict for rule in client.recheck_rules(None, rows).rules} == {"confirmed"}


def test_add_rules_invalid_rule_stores_nothing(client):
    with pytest.raises(InvalidInput, match=r"rules:2:\d+: cannot read"):
        client.add_rules("if a > 1 then b > 1\nif a > then b > 1", "wrong")
    with pytest.raises(InvalidInput, match='no column "a"'):
        client.add_rules("if a > 1 then b > 1", "wrong", data=[{"b": 1}])
    assert not list(client.list_runs())


def test_apply_rules_uses_most_confident_rule_and_missing_cells_do_not_match(client):
    client.add_rules(
        ['colour != "red" => y == "no" with confidence 0.6', 'x >= 50 => y == "yes" with confidence 0.9'],
        "applied",
    )
    cells = [("blue", 60), ("blue", None), (None, None), ("red", 1)]
    rows = [{"id": f"00{n}", "colour": colour, "x": x} for n, (colour, x) in enumerate(cells)]
    predicted = [
        (prediction.id, prediction.prediction, prediction.rule and prediction.rule.id)
        for prediction in client.apply_rules(None, rows)
    ]
    assert predicted == [("000", "yes", "2"), ("001", "no", "1"), ("002", None, None), ("003", None, None)]
    assert [
        prediction.prediction for prediction in client.apply_rules(None, rows, where="confidence > 0.8")
    ] == [
        "yes",
        None,
        None,
        None,
    ]
    with pytest.raises(InvalidInput, match='no column "x"'):
        client.apply_rules(1, [{"colour": "red"}])


def test_apply_rules_classifier_accepts_files_with_or_without_header_and_class(client, tmp_path):
    lines = [
        f"{row['n']},{row['side']},{row['y']}"
        for row in generate_planted_rows(300, 1, 'n >= 4 and side == "left"', confidence=1)
    ]
    (file := tmp_path / "rows.data").write_text("\n".join(lines))
    spec = build_spec(then="y", keep="classifier") | {
        "data": {"rows": {"file": str(file), "header": ["n", "side", "y"]}}
    }
    run = client.mine_rules(spec, seed=1)
    for text in ("7,left,no\n7,up,no\n1,left,no", "7,left\n7,up\n1,left", "side,n\nleft,7\nright,7\nleft,1"):
        file.write_text(text)
        assert [prediction.prediction for prediction in client.apply_rules(run, file)][::2] == ["yes", "no"]


def test_apply_rules_basket_predicts_only_absent_items(client, tmp_path):
    run = client.mine_rules(SPECS / "rules/baskets.yaml")
    (file := tmp_path / "new.csv").write_text("pasta,unheard of\npasta,sauce\n")
    assert [prediction.prediction for prediction in client.apply_rules(run, file)] == ["sauce", None]


def test_recheck_rules_repeated_gives_same_weakened_rules(client):
    run = client.mine_rules(SPECS / "at-risk.yaml", seed=1)
    for _ in range(2):
        recheck = client.recheck_rules(run, SPECS / "data/term-spring.csv")
        assert [rule.if_text.split()[0] for rule in recheck.rules if rule.verdict == "weakened"] == ["campus"]
    assert recheck.parent == run.id and is_reproduced(client, recheck)
    fired = {
        prediction.rule.verdict
        for prediction in client.apply_rules(None, SPECS / "data/term-spring.csv")
        if prediction.rule
    }
    assert fired == {"confirmed"}


def test_replay_uses_recorded_stored_rules(client):
    spec, options = SPECS / "rules/dual-population.yaml", {"overrides": ["search.stop.generations=10"]}
    first, second, _ = (client.mine_rules(spec, seed=seed, **options) for seed in (1, 1, 2))
    assert first.score != second.score
    client.delete_run(first)
    assert is_reproduced(client, second)


def test_delete_run_restores_previous_rules(client, kb):
    spec = build_spec(keep="all", max_conditions=2, require=["count >= 10"])
    first = client.mine_rules(spec, data={"rows": generate_noise_rows(100, 1)})
    snapshot = snapshot_rules(client)
    second = client.mine_rules(spec, data={"rows": generate_planted_rows(100, 2, "n > 3")})
    assert snapshot_rules(client)[: len(snapshot)] != snapshot
    client.delete_run(second)
    assert snapshot_rules(client) == snapshot
    assert [rule.id for rule in client.list_rules(verdict="subsumed")] == [
        rule.id for rule in first.rules if rule.verdict == "subsumed"
    ]
    client.delete_run(first)
    with sqlite3.connect(kb) as db:
        assert not [
            table
            for table in ("rules", "rule_conditions", "rule_chunks")
            if db.execute(f"SELECT 1 FROM {table}").fetchone()
        ]


def test_erase_rules_removes_every_rule_with_the_id(client, kb):
    run = client.add_rules(
        ['has("s007") => has("s008")', 'has("s008") => has("s009")', 'tutor == "s007" => y == 1'], "c"
    )
    knowledge_base = KnowledgeBase(kb)
    with knowledge_base.write_transaction() as db:
        assert delete.erase_rules(db, "c", lambda text: "s007" in text) == (2, [int(run.id)])
        assert "s007" not in "".join(
            line for line in db.conn.iterdump() if line.startswith('INSERT INTO "rule')
        )
    knowledge_base.close()
    assert [str(rule) for rule in client.list_rules(run)] == ['if has("s008") then has("s009")']
    assert client.get_run(run).message.rules.rule_count == 1
    assert client.add_rules('has("s008") => has("s009")').rules[0].id == run.rules[1].id


def test_rule_measures_view_matches_api(client, kb):
    run = client.mine_rules(SPECS / "at-risk.yaml", seed=1)
    with sqlite3.connect(kb) as db:
        rows = db.execute("SELECT if_text, verdict, confidence FROM rule_measures ORDER BY id").fetchall()
    assert rows == [(rule.if_text, "new", rule.confidence) for rule in run.rules]


def test_remote_server_paginates_large_result(remote):
    run = remote.mine_rules(
        build_spec(name="paged rules", keep="all", require=["count >= 2"]),
        data={"rows": generate_noise_rows(200, 1)},
    )
    assert len({rule.id for rule in run.rules}) == run.rule_count == sum(run.verdicts.values()) > 6000


def test_rule_calls_wrong_encoding_or_empty_run_raise(client):
    with pytest.raises(InvalidInput, match="needs `type: rules`"):
        client.mine_rules(
            {"data": {"rows": {}}, "encoding": {"type": "groups", "size": 2}, "fitness": [{"balance": "x"}]},
            data={"rows": generate_noise_rows(4, 1)},
        )
    empty = client.mine_rules(SPEC, data={"rows": generate_noise_rows(100, 1)})
    assert empty.rules == [] and is_reproduced(client, empty)
    with pytest.raises(GenloreError, match="has no rules"):
        client.apply_rules(empty, generate_noise_rows(4, 1))


def test_confirmed_rule_retains_contradicted_rule_id(client):
    asserted_rule = client.add_rules('if n >= 6 then y == "no"', "test").rules[0]
    rows = {"rows": generate_planted_rows(600, 1, "n >= 6", confidence=1)}
    runs = [client.mine_rules(SPEC, data=rows, seed=1) for _ in range(3)]
    assert [run.rules[0].verdict for run in runs] == ["contradicts", "confirmed", "confirmed"]
    for run in reversed(runs):
        assert [rule.because for rule in client.list_rules(conclusion='y == "yes"')] == [asserted_rule.id]
        client.delete_run(run)


def test_numeric_column_read_as_text_matches_stored_rules(client):
    spec = build_spec(then="y", keep="all", require=["confidence == 1", "count > 5"])
    first, second = (
        client.mine_rules(spec, data={"rows": {"x": cells, "y": cells}})
        for cells in (["1", "2"] * 15, ["01", "2", "other"] * 10)
    )
    assert get_verdicts(first.rules) == {"x == 1": "new", "x == 2": "new"}
    assert get_verdicts(second.rules) == {
        'x == "01"': "confirmed",
        'x == "2"': "confirmed",
        'x == "other"': "new",
    }
