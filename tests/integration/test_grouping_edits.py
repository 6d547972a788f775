"""Moves, locks and versions, through the client."""

import sqlite3
from contextlib import closing

import pytest

from genlore import Client, GenloreError, InvalidInput, Move, NotFound

NAMES = ["Ada Berg", "Ben Castro", "Cleo Dang", "Dev Eze", "Emil Gupta", "Fay Ito", "Gus Kim", "王小明"]
ROWS = [
    {"id": f"00{i}x", "name": name, "mark": 1.5 * i, "site": "ab"[i % 2], "secret": i, "skills": "code;write"}
    for i, name in enumerate(NAMES)
]


def build_spec(encoding=None, **keys):
    return {
        "name": "teams",
        "data": {
            "people": {"rows": ROWS, "read": {"skills": {"as": "list"}}},
            "rooms": {"rows": [{"name": name, "min": 0, "max": 4} for name in ("North", "South", "West")]},
        },
        "let": {"doubled": "2 * mark"},
        "encoding": {"type": "groups", **(encoding or {"size": 2})},
        "fitness": [{"balance": "doubled"}, {"diverse": "site"}, {"no_repeats": "published"}],
        "constraints": [{"roles": "skills", "required": ["code"]}],
        "search": {"seed": 1},
    } | keys


def build_swap(run):
    first, *others = run.grouping.groups
    second = next(group for group in others if group.members != first.members)
    return [
        Move(next(item for item in a.members if item not in b.members), a.name, b.name, a.round)
        for a, b in ((first, second), (second, first))
    ]


@pytest.mark.parametrize(
    "encoding",
    [
        {"size": 2},
        {"groups": "rooms"},
        {"size": 3, "unplaced": "allow"},
        {"size": 2, "rounds": 2},
        {"size": 2, "split_by": "site"},
        {"size": 4, "groups_per_item": 2},
    ],
    ids=str,
)
def test_an_evaluation_equals_the_saved_version_and_stores_nothing(client, encoding):
    client.publish(client.optimize(build_spec()))
    run = client.optimize(build_spec(encoding))
    assert client.evaluate_moves(run, []).score == pytest.approx(run.score)
    moves = build_swap(run)
    evaluation = client.evaluate_moves(run, moves)
    assert len(list(client.list_runs())) == 2
    saved = client.save_moves(run, moves)
    assert (saved.parent, saved.score, saved.feasible) == (run.id, evaluation.score, evaluation.feasible)
    assert (saved.terms, saved.constraints) == (evaluation.terms, evaluation.constraints)
    assert saved.grouping.groups == evaluation.grouping.groups != run.grouping.groups
    gains = [term.gain for term in client.diff_runs(run, saved).terms]
    assert [change.contribution for change in evaluation.changes] == pytest.approx(gains)
    assert client.explain(run, "000x", moves=moves) == client.explain(saved, "000x")


def test_a_move_reports_the_groups_whose_sizes_it_breaks(client):
    run = client.optimize(build_spec())
    [sizes] = [c for c in client.evaluate_moves(run, build_swap(run)[:1]).constraints if not c.met]
    assert (sizes.label, sizes.groups) == ("sizes", ["Group 1", "Group 2"])
    with pytest.raises(InvalidInput, match="has no group for"):
        client.evaluate_moves(run, [build_swap(run)[0]._replace(target="")])


def test_the_roster_has_names_and_only_the_attributes_in_use(client):
    roster = client.get_roster(client.optimize(build_spec()))
    assert (roster.attributes, roster.tables) == (["mark", "site", "skills"], ["people", "rooms"])
    assert [item.name for item in roster.items] == NAMES
    assert roster.items[1].values == ["1.5", "b", "code; write"]


def test_a_reoptimized_run_is_a_replayable_version(client):
    run = client.publish(client.optimize(build_spec()))
    edited = client.save_moves(run, build_swap(run))
    item = edited.groups["Group 2"][0]
    result = client.reoptimize(edited, locked_items=[item], locked_groups="Group 1")
    assert result.groups["Group 1"] == edited.groups["Group 1"]
    assert item in result.groups["Group 2"]
    assert (result.action, result.parent) == ("reoptimize", edited.id)
    assert "reproduced exactly" in client.replay(result).explanation
    assert client.explain(result, item).alternatives
    assert b"optimised again" in client.export(result, format="html")
    assert [version.id for version in client.list_versions(run)] == [result.id, edited.id, run.id]
    client.publish(result)
    assert [grouping.replaced_by for grouping in client.list_groupings(published=True)] == ["", result.id]
    client.withdraw(result)
    assert client.delete_run(edited).unreplayable_runs == [result.id]
    assert client.evaluate_moves(result, []).score == pytest.approx(result.score)


def test_a_solution_of_a_front_is_reoptimized_to_one_grouping(client):
    fitness = [{"balance": "mark"}, {"similar": "mark"}]
    front = client.optimize(build_spec(fitness=fitness, search={"pareto": True, "seed": 1}))
    result = client.reoptimize(client.get_solution(front, 1), locked_items=["000x"])
    assert result.groups
    assert len(client.list_versions(result)) == len(front.front) + 1


def test_an_imported_grouping_is_edited_without_a_score(client):
    rows = [row | {"group": f"Team {index // 4}"} for index, row in enumerate(ROWS)]
    run = client.import_grouping(rows, "imported")
    moves = [("000x", "Team 0", "Team 1")]
    assert not client.evaluate_moves(run, moves).HasField("score")
    saved = client.publish(client.save_moves(run, moves))
    assert (saved.parent, saved.named_groups["Team 1"][-1]) == (run.id, "Ada Berg")
    assert client.get_roster(saved).items[0].name == "Ada Berg"
    assert client.diff_runs(run, saved).grouping.move_count == 1
    assert b"Ada Berg" in client.export(saved, format="html")
    assert [grouping.replaced_by for grouping in client.list_groupings(published=True)] == ["", saved.id]
    with pytest.raises(GenloreError, match="not made from a spec"):
        client.reoptimize(saved)
    assert not client.erase("Ada Berg", "imported", confirm=True).leftovers
    assert [item.name for item in client.get_roster(saved).items] == NAMES[1:]


def test_an_erasure_by_another_server_reaches_the_cache_and_the_locks(client, kb):
    run = client.reoptimize(client.optimize(build_spec({"size": [1, 3]})), locked_items=["000x", "001x"])
    client.evaluate_moves(run, [])
    with Client.local(kb) as other:
        other.erase("000x", "teams", confirm=True)
    groups = client.evaluate_moves(run, []).grouping.groups
    assert sorted(item for group in groups for item in group.members) == [row["id"] for row in ROWS[1:]]
    with closing(sqlite3.connect(kb)) as db:
        assert db.execute("SELECT items FROM locks").fetchall() == [('["001x"]',)]
    client.delete_collection("teams")
    with pytest.raises(NotFound):
        client.evaluate_moves(run, [])
