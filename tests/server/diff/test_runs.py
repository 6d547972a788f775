import pytest

from genlore import GenloreError
from tests.core.rules.helpers import build_spec, generate_noise_rows

PEOPLE = [{"id": f"p{index}", "age": 20 + index} for index in range(6)]


def import_groups(client, *groups):
    rows = [{"id": item, "group": name} for name, items in groups for item in items]
    return client.import_grouping(rows, "test")


def list_moves(diff):
    return [(move.id, move.change, *move.before, *move.after) for move in diff.grouping.moves]


def test_diff_runs_matches_unnamed_groups_by_overlap(client):
    before = import_groups(client, ("A", "abc"), ("B", "def"), ("C", "gh"))
    after = import_groups(client, ("A", "cef"), ("B", "abdi"), ("C", "g"))
    diff = client.diff_runs(before, after)
    assert list_moves(diff) == [
        ("c", "moved", "A", "A"),
        ("d", "moved", "B", "B"),
        ("h", "removed", "C"),
        ("i", "added", "B"),
    ]
    assert diff.grouping.unchanged_count == 5
    assert not client.diff_runs(before, before).grouping.move_count


def test_diff_runs_reports_named_moves_terms_specs_and_tables(client):
    def solve(floors, people):
        spec = {
            "name": "test",
            "data": {"people": {}, "rooms": {}},
            "encoding": {"type": "groups", "groups": "rooms"},
            "fitness": [{"maximize": "total(sum(age) * group.floor)", "weight": floors[0]}],
        }
        rooms = [
            {"name": name, "min": 3, "max": 3, "floor": floor}
            for name, floor in zip("AB", floors, strict=True)
        ]
        return client.optimize(spec, data={"people": people, "rooms": rooms}, seed=floors[0])

    older = [*PEOPLE[:0:-1], PEOPLE[0]]
    older[0] = older[0] | {"age": 35}
    before, after = solve((1, 2), PEOPLE), solve((2, 1), older)
    diff = client.diff_runs(before, after)
    assert sorted(list_moves(diff)) == [
        (person["id"], "moved", *("AB" if person["age"] < 23 else "BA")) for person in PEOPLE
    ]
    assert [term.gain for term in diff.terms] == pytest.approx([after.score - before.score])
    assert {(table.name, table.changed_rows, *table.changed_columns) for table in diff.tables} == {
        ("people", 1, "age"),
        ("rooms", 2, "floor"),
    }
    assert [setting.name for setting in diff.settings] == ["seed"] and "\n+" in diff.spec


def test_diff_runs_rules_match_a_comparison_of_their_texts(client):
    spec = build_spec(keep="all", then="y", using=["colour", "shape", "side"], require=["count >= 8"])
    rows = generate_noise_rows(150, 1)
    runs = [client.mine_rules(spec, data={"rows": rows[start : start + 110]}) for start in (0, 40)]
    old, new = ({str(rule): (rule.count, rule.covered, rule.lift) for rule in run.rules} for run in runs)
    diff = client.diff_runs(*runs).rules

    def format_rules(rules):
        return {f"if {rule.if_text} then {rule.then_text}" for rule in rules}

    assert format_rules(diff.gained) == new.keys() - old.keys() != set()
    assert format_rules(diff.lost) == old.keys() - new.keys() != set()
    assert format_rules(change.after for change in diff.changed) == {
        text for text in old.keys() & new.keys() if old[text] != new[text]
    }
    empty = client.mine_rules(spec | {"constraints": [{"require": "count > 500"}]}, data={"rows": rows})
    assert client.diff_runs(empty, runs[0]).rules.gained_count == len(old)
    assert client.diff_runs(runs[0], empty).rules.lost_count == len(old)
    with pytest.raises(GenloreError, match="compare runs of one kind"):
        client.diff_runs(runs[0], import_groups(client, ("A", "ab"), ("B", "cd")))
