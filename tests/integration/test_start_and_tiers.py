"""`search.start` and `priority` through the command line, the client and the knowledge base."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from genlore import InvalidInput

PEOPLE = "id,a,b\n" + "".join(f"person{i},{i % 3},{i * 7 % 11}\n" for i in range(9))
TEAMS = """\
data: {people: people.csv}
encoding: {type: groups, size: 3}
fitness:
  - {minimize: spread(sum(b)), weight: 1000}
  - {minimize: total(distinct(a)), priority: 2}
"""
DESIGN = """\
encoding:
  type: mixed
  variables: {n: {integer: [-5, 5]}, r: {real: [0, 1]}, coat: {choice: [zinc, none]}}
fitness:
  - minimize: (n + 2) ** 2 + (r - 1 / 3) ** 2 + (coat == "zinc")
"""


@pytest.fixture(autouse=True)
def input_files(genlore):
    Path("people.csv").write_text(PEOPLE)
    Path("teams.yaml").write_text(TEAMS)
    Path("design.yaml").write_text(DESIGN)


def test_tiers_are_shown_explained_and_replayed(genlore):
    output = genlore("run", "teams.yaml", "--seed", 1).out
    assert "Priority" in output
    assert "better in any tier" in output
    run = genlore("show", 1, "--json").json
    assert [term["priority"] for term in run["terms"]] == [0, 2]
    assert (run["terms"][1]["value"], run["stop_reason"], run["gap"]) == (3, "optimal", 0)
    assert "reproduced exactly" in genlore("replay", 1).out
    assert genlore("report", 1, "--out", "report.html").status == 0
    assert "priority 2" in Path("report.html").read_text()
    assert len(genlore("explain", 1, "person0", "--json").json["alternatives"]) == 2


def test_a_start_is_protected_replayed_and_erased(genlore):
    genlore("run", "teams.yaml", "--out", "start.csv")
    Path("again.yaml").write_text(f"name: teams\n{TEAMS}search: {{start: start.csv}}\n")
    refused = genlore("run", "again.yaml", "--out", "start.csv")
    assert refused.status
    assert "--force" in refused.err
    run = genlore("run", "again.yaml", "--seconds", 1e-6, "--out", "edited.csv", "--json").json
    assert run["score"] == genlore("show", 1, "--json").json["score"]

    Path("start.csv").unlink()
    assert "reproduced exactly" in genlore("replay", run["run"]).out
    assert genlore("score", run["run"], "edited.csv").status == 0
    assert genlore("score", "again.yaml", "edited.csv").status == 0
    assert genlore("repair", run["run"]).status == 0
    assert genlore("erase", "person4", "--collection", "teams", "--yes").status == 0
    with closing(sqlite3.connect("genlore.db")) as connection:
        assert "person4" not in "".join(connection.iterdump())
    assert b"person4" not in Path("genlore.db").read_bytes()


@pytest.mark.parametrize("extension", ["csv", "xlsx", "json"])
def test_named_values_are_read_back(genlore, extension):
    name = f"best.{extension}"
    first = genlore("run", "design.yaml", "--out", name, "--json").json
    scored = genlore("score", first["run"], name, "--json").json
    assert scored["variables"] == pytest.approx(first["variables"])
    assert "reproduced exactly" in genlore("replay", scored["run"]).out
    again = genlore("run", "design.yaml", "--set", f"search.start={name}", "--seconds", 1e-6, "--json").json
    assert (again["variables"], again["notes"]) == (scored["variables"], [])


def test_a_score_needs_every_value(client):
    with pytest.raises(InvalidInput, match="no value for r, coat"):
        client.score(None, [{"name": "n", "value": 1}], spec="design.yaml")


def test_a_start_can_be_sent_as_data(client):
    start = [{"name": "n", "value": "-2"}, {"name": "coat", "value": "none"}]
    run = client.optimize("design.yaml", overrides={"search.start": "x.csv"}, data={"search.start": start})
    assert run.notes == ["search.start lacks these, which were filled in: r."]
