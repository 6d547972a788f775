"""A Pareto front is stored, and each of its solutions is used like any other result."""

import csv
import io
import json
from itertools import pairwise

import pytest

from genlore import GenloreError
from genlore_api.v1.provenance_pb2 import ReplayResponse
from tests.helpers.service import check_database_integrity, query_database

IDS = [f"member{number}x" for number in range(9)]
GRADES = [3, 11, 17, 29, 41, 53, 71, 83, 97]
SPEC = {
    "name": "trade",
    "data": {
        "people": {
            "rows": [
                {"id": id, "name": f"Name {id}", "grade": grade}
                for id, grade in zip(IDS, GRADES, strict=True)
            ]
        },
        "friends": {"rows": [{"a": a, "b": b} for a, b in pairwise(IDS)]},
    },
    "encoding": {"type": "groups", "size": 3},
    "fitness": [{"balance": "grade"}, {"each_gets": "friends"}],
    "search": {"pareto": True, "seed": 1},
}
VECTOR_SPEC = {
    "name": "line",
    "let": {"k": "2"},
    "encoding": {"type": "integer", "length": 2, "bounds": [0, 2]},
    "fitness": [{"maximize": "x[0]"}, {"maximize": "x[1]"}, {"minimize": "sum(x**k)"}],
    "search": {"pareto": True},
}


@pytest.fixture
def run(client):
    return client.optimize(SPEC)


def read_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def test_the_front_its_export_and_its_sql_view_agree_with_each_solution(client, run, kb):
    rows = read_rows(client.export(run))
    assert len(run.front) > 2
    assert run.score == max(entry.score for entry in run.front)
    for entry in run.front:
        solution = client.get_solution(run, entry.solution)
        values = [term.value for term in solution.terms]
        assert (solution.id, solution.parent, solution.solution_number) == (entry.run, run.id, entry.solution)
        assert [term.value for term in entry.terms] == values
        sql = "SELECT value FROM front_terms WHERE run = ? AND solution = ? ORDER BY position"
        assert [value for (value,) in query_database(kb, sql, run.id, entry.solution)] == values
        expected = [{"solution": str(entry.solution)} | row for row in read_rows(client.export(solution))]
        assert [row for row in rows if row["solution"] == str(entry.solution)] == expected
    assert [listed.id for listed in client.list_runs()] == [run.id]
    assert not list(client.list_groupings())


def test_no_call_picks_a_solution_by_itself(client, run):
    grouping = client.export(client.get_solution(run, 1))
    for call in (
        lambda: client.publish(run),
        lambda: client.export(run, format="names"),
        lambda: client.explain(run, IDS[0]),
        lambda: client.repair(run),
        lambda: client.score(run, read_rows(grouping)),
        lambda: client.describe(run),
    ):
        with pytest.raises(GenloreError, match="--solution N"):
            call()
    with pytest.raises(GenloreError, match=f"from 1 to {len(run.front)}"):
        client.get_solution(run, len(run.front) + 1)


def test_only_the_last_published_solution_is_history(client, run, kb):
    client.publish(client.get_solution(run, 1))
    second = client.publish(client.get_solution(run, 2))
    assert [entry.solution for entry in client.get_run(run).front if entry.published] == [2]
    later = client.optimize(SPEC | {"constraints": [{"no_repeats": "published"}]})
    for reader in (later.id, later.front[0].run):
        assert query_database(kb, "SELECT grouping FROM run_history WHERE run = ?", reader) == [
            (int(second.id),)
        ]
    client.withdraw(run)
    assert not list(client.list_groupings(published=True))


def test_a_solution_is_explained_scored_repaired_and_traced(client, run):
    solution = client.get_solution(run, 2)
    assert client.explain(solution, IDS[0]).alternatives
    assert client.score(solution, read_rows(client.export(solution))).score == pytest.approx(solution.score)
    repaired = client.repair(solution)
    assert (repaired.groups, list(repaired.front)) == (solution.groups, [])
    nodes = client.provenance(solution).nodes
    assert nodes[0].facts["solution"] == "2"
    assert f"run/{run.id}" in [node.id for node in nodes]


def test_a_replay_compares_every_solution(client, run, kb):
    assert client.replay(run).outcome == client.replay(run.front[1].run).outcome == ReplayResponse.REPRODUCED
    query_database(kb, "UPDATE runs SET engine_version = 'older'")
    assert client.replay(run).outcome == ReplayResponse.VERIFIED
    query_database(kb, "UPDATE runs SET score = score + 1 WHERE id = ?", run.front[-1].run)
    assert client.replay(run).outcome == ReplayResponse.DIFFERS
    query_database(kb, "UPDATE runs SET engine_version = ?", run.engine_version)
    assert client.replay(run).outcome == ReplayResponse.DIFFERS


def test_erasure_reaches_every_solution(client, run, kb):
    assert not client.erase(IDS[4], "trade", confirm=True).leftovers
    assert IDS[4].encode() not in b"".join(
        path.read_bytes() for path in kb.parent.glob("genlore.db*") if path.is_file()
    )
    assert len(read_rows(client.export(run))) == 8 * len(run.front)
    assert b"The front" in client.export(run, format="html")


def test_a_front_is_deleted_only_as_a_whole(client, run, kb):
    with pytest.raises(GenloreError, match="deleted only with it"):
        client.delete_run(run.front[0].run)
    client.publish(run.front[0].run)
    client.delete_run(run)
    for table in ("runs", "front_solutions", "members", "datasets"):
        assert not query_database(kb, f"SELECT * FROM {table}")
    assert check_database_integrity(kb)


def test_the_report_plots_each_pair_of_terms(client):
    run = client.optimize(VECTOR_SPEC)
    for page in (client.export(run, format="html"), client.export(run.front[0].run, format="html")):
        assert page.count(b'id="front-points"') == 3


def test_the_command_line_prints_exports_and_publishes(genlore, tmp_path):
    (tmp_path / "trade.yaml").write_text(json.dumps(SPEC))
    result = genlore("run", tmp_path / "trade.yaml", "--json", "--out", tmp_path / "front.csv").json
    front, run = result["front"], result["run"]
    assert {row["solution"] for row in read_rows((tmp_path / "front.csv").read_bytes())} == {
        str(entry["solution"]) for entry in front
    }
    assert "best score" in genlore("show", run).out
    assert genlore("publish", run).status != 0
    published = genlore("publish", run, "--solution", 2, "--json").json
    assert (published["run"], published["published"]) == (front[1]["run"], True)
    assert genlore("show", run, "--solution", 2, "--json").json["groups"] == published["groups"]
