"""Erasure, verified by searching the bytes of the database file and its write-ahead log."""

import json
import sqlite3
from contextlib import closing

import pytest
import yaml

from genlore import Client
from tests.helpers.service import (
    build_slow_spec,
    build_student_rows,
    build_teams_spec,
    capture_error,
    check_database_integrity,
    query_database,
)

SPEC = """
name: course
# Zofia Quillfeather asked for this.
data:
  students:
    file: roster.csv
    join: {file: form.csv, by: {email: Email}, same: {zq@home.example: u7007}}
    read:
      friends: {from: Friends, as: people, by: [name], same: {Zozo: u7007}}
  conflicts: {rows: [{a: u7007, b: u7001}, {a: u7002, b: u7003}]}
encoding: {type: groups, size: 4}
let: {special: 'id == "u7007"'}
fitness:
  - balance: gpa
  - each_gets: friends
  - no_repeats: published
  - maximize: total(count(special)) * 0
constraints:
  - apart: conflicts
  - pin: {u7007: Group 1, u7002: Group 2}
search: {stop: {generations: 2}}
"""
TRACES = ["u7007", "zofia", "quillfeather", "zq@", "zozo", "her own words", "outside friend"]


def find_traces(kb):
    data = b"".join(
        file.read_bytes() for file in (kb, kb.with_name(f"{kb.name}-wal")) if file.exists()
    ).lower()
    return [trace for trace in TRACES if trace.encode() in data]


@pytest.fixture
def course(tmp_path):
    names = {n: f"First{chr(96 + n)} Last{chr(96 + n)}" for n in range(1, 17)} | {7: "Zofia Quillfeather"}
    emails = {n: f"p{n}@school.example" for n in names} | {7: "zq@school.example"}
    roster = [f"u{7000 + n},{names[n]},{emails[n]},{n * 7 % 10 / 2}" for n in names]
    replies = [
        "zq@home.example,Firsta Lasta; Her Outside Friend,her own words",
        "p1@school.example,zofia quillfeather; Firstc Lastc,",
        "p4@school.example,Zozo,",
        "p5@school.example,Firstf Lastf,Please not with Zofia Quillfeather again",
    ]
    (tmp_path / "roster.csv").write_text("\n".join(["id,name,email,gpa", *roster]))
    (tmp_path / "later.csv").write_text("\n".join(["id,name,email,gpa", *roster[:-1]]))
    (tmp_path / "form.csv").write_text("\n".join(["Email,Friends,Comment", *replies]))
    (tmp_path / "course.yaml").write_text(SPEC)
    return tmp_path / "course.yaml"


def test_erase_leaves_no_trace_and_runs_stay_usable(client, kb, course, genlore, tmp_path):
    first = client.publish(client.optimize(course, request_id="for u7007"))
    second = client.optimize(course, overrides=["constraints.1.pin.u7007=Group 3"])
    infeasible_run = client.watch(client.start(course, overrides=["constraints.1.pin.u7001=Group 1"]))
    assert infeasible_run.state == "infeasible"
    client.repair(second, data={"students": tmp_path / "later.csv"})
    client.import_grouping(
        [{"id": f"u700{n}", "group": n % 2} for n in range(4, 9)], "course", name="u7007's idea"
    )
    client.upload([{"id": "u7007", "mark": 3}, {"id": "u7001", "mark": 4}], "course")
    elsewhere = client.optimize(build_teams_spec("elsewhere"))
    client.backup(tmp_path / "kept.db")
    client.backup(tmp_path / "deleted.db").unlink()
    assert find_traces(kb) == TRACES

    preview = genlore("erase", "u7007", "--collection", "course")
    assert (preview.status, "Mentions by others" in preview.out, "--yes" in preview.err) == (1, True, True)
    assert client.get_run(first).message == first.message
    expected = client.erase("u7007", "course", confirm=False)
    report = genlore("erase", "u7007", "--collection", "course", "--yes", "--json").json
    assert find_traces(kb) == []
    assert check_database_integrity(kb)
    assert report["unreplayable_runs"] == list(expected.unreplayable_runs) == ["1", "2", "3", "4"]
    assert [backup["location"] for backup in report["backups"]] == [str(tmp_path / "kept.db")]

    after = client.get_run(first, full=True)
    assert after.groups == {
        name: [m for m in members if m != "u7007"] for name, members in first.groups.items()
    }
    assert not after.grouping.groups[0].figures
    assert yaml.safe_load(after.spec.text)["constraints"][1] == {"pin": {"u7002": "Group 2"}}
    assert "erased" in capture_error(client.replay, first)[1]
    assert client.export(first).count(b"\n") == 16
    assert sum(map(len, client.repair(first).groups.values())) == 15
    assert client.explain(first, "u7001").alternatives
    assert b"Firstc Lastc" in kb.read_bytes()
    assert "exactly" in client.replay(elsewhere).explanation

    client.backup(tmp_path / "clean.db")
    again = genlore("erase", "u7007", "--collection", "course", "--yes")
    assert (again.status, "kept.db" in again.out, "clean.db" in again.out) == (1, True, False)


def test_erase_short_numeric_id_keeps_sizes_weights_and_group_names(client):
    rows = [{"id": n, "gpa": 4 if n == 1 else n / 10, "hours": n} for n in range(1, 13)]
    fitness = [{"balance": "gpa", "weight": 4}, {"maximize": "total(count(id in [4, 5])) * sqrt(4)"}]
    run = client.optimize(build_teams_spec("n", data={"students": {"rows": rows}}, fitness=fitness))
    imported = client.import_grouping([{"id": n, "group": n % 2 + 4} for n in range(1, 13)], "n")
    client.erase("4", "n", confirm=True)
    spec = yaml.safe_load(client.get_run(run, full=True).spec.text)
    assert spec["data"]["students"]["rows"] == [row for row in rows if row["id"] != 4]
    assert (spec["encoding"]["size"], spec["fitness"][0]) == (4, fitness[0])
    assert spec["fitness"][1] == {"maximize": "total(count(id in [-1, 5])) * sqrt(4)"}
    assert client.get_run(imported).groups["4"] == ["2", "6", "8", "10", "12"]


def test_erase_renumbers_grouping_without_ids(client):
    rows = [
        {"email": f"{row['id']}@school.example", "gpa": row["gpa"], "hours": 1}
        for row in build_student_rows()
    ]
    run = client.optimize(build_teams_spec("rows"), data={"students": rows})
    client.erase("s005@school.example", "rows", confirm=True)
    shifted = {
        name: [str(int(m) - (int(m) > 5)) for m in members if m != "5"]
        for name, members in run.groups.items()
    }
    assert client.get_run(run).groups == shifted


def test_erase_recomputes_cluster_centroid(client):
    encoding = {"type": "clusters", "features": ["gpa", "side"], "count": 2, "size": 6}
    run = client.optimize(build_teams_spec("centres", encoding=encoding, fitness=[]))
    client.erase("s003", "centres", confirm=True)
    gpa = {row["id"]: row["gpa"] for row in build_student_rows()}
    for group in client.get_run(run).grouping.groups:
        centroid = {statistic.name: statistic.value for statistic in group.figures}
        assert centroid["gpa"] == pytest.approx(sum(map(gpa.get, group.members)) / len(group.members))


def test_erase_with_active_run_is_rejected(remote, name, tmp_path):
    active_run = remote.start(build_slow_spec(name))
    assert capture_error(remote.erase, "s001", name, confirm=True)[0] == "FAILED_PRECONDITION"
    assert remote.erase("s001", name, confirm=False).found
    remote.cancel(active_run)
    copy = remote.backup(tmp_path / "far away.db")
    [backup] = remote.erase("s001", name, confirm=True).backups
    assert (backup.location, backup.checked) == (str(copy), False)
    assert capture_error(remote.erase, "s001", "no such collection", confirm=True)[0] == "NOT_FOUND"


def test_call_started_before_erasure_cannot_store_its_input(client, kb):
    run = client.optimize(build_teams_spec("race"))
    query_database(kb, "INSERT INTO erasures VALUES (NULL, 'race', '2999-01-01T00:00:00+00:00', 'test')")
    assert "during this call" in capture_error(client.repair, run)[1]


def test_erase_clears_pages_freed_by_another_program(kb):
    with Client.local(kb) as client:
        client.optimize(build_teams_spec("free"))
    with closing(sqlite3.connect(kb)) as other:
        deleted_text = json.dumps(["u7007"] * 9000)
        other.executescript(
            f"PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT '{deleted_text}' x; DROP TABLE t"
        )
    assert find_traces(kb) == ["u7007"]
    with Client.local(kb) as client:
        client.erase("u7007", "free", confirm=True)
        assert find_traces(kb) == []


def test_erase_deletes_only_rules_that_mention_the_person(client, kb):
    rows = [
        {"id": f"s{n}", "tutor": f"u700{6 + n % 3}", "passed": n % 3 == 1, "late": n % 3 == 2}
        for n in range(60)
    ]
    spec = {
        "name": "tutors",
        "data": {"students": {}},
        "encoding": {"type": "rules", "keep": "all", "max_conditions": 1},
        "constraints": [{"require": "confidence >= 1"}],
    }
    client.mine_rules(spec, data={"students": rows})
    texts = [f"{rule.if_text} {rule.then_text}" for rule in client.list_rules(collection="tutors")]
    report = client.erase("u7007", "tutors", confirm=True)
    assert find_traces(kb) == []
    remaining = [f"{rule.if_text} {rule.then_text}" for rule in client.list_rules(collection="tutors")]
    assert remaining == [text for text in texts if "u7007" not in text]
    assert 0 < report.rules_removed == len(texts) - len(remaining) < len(texts)


def test_erase_renumbers_permutation_and_scrubs_experiment(client, kb, tmp_path):
    rows = [{"id": f"u700{n}", "x": n * n % 7, "y": n} for n in range(4, 10)]
    spec = {
        "data": {"stops": {"rows": rows}},
        "let": {"who": "0"},
        "encoding": {"type": "permutation"},
        "fitness": [{"minimize": "tour(stops)"}],
        "search": {"stop": {"generations": 1}},
    }
    run = client.optimize(spec | {"name": "tours"})
    experiment = {
        "name": "tours",
        "specs": [{"spec": spec}],
        "seeds": 2,
        "grid": {"let.who": ['"u7007"', '"u7008"']},
    }
    client.run_experiment(experiment)
    client.erase("u7007", "tours", confirm=True)
    assert find_traces(kb) == []
    after, ids = client.get_run(run).vector, [row["id"] for row in rows if row["id"] != "u7007"]
    assert (
        after.ids == [id for id in run.vector.ids if id != "u7007"] == [ids[int(v) - 1] for v in after.values]
    )


def test_erasure_keeps_rows_about_a_group_whose_name_equals_the_id(client):
    bids = [{"who": item, "team": team, "bid": item * team} for item in range(1, 5) for team in (1, 2)]
    data = {
        "people": [{"id": item} for item in range(1, 5)],
        "teams": [{"name": 1}, {"name": 2}],
        "bids": bids,
    }
    client.optimize(
        {
            "collection": "bids",
            "data": {name: {"rows": rows} for name, rows in data.items()},
            "encoding": {"type": "groups", "groups": "teams"},
            "fitness": [{"maximize": "total(assigned(bids.bid))"}],
        }
    )
    report = client.erase("2", "bids", confirm=True)
    assert {dataset.name: dataset.rows_removed for dataset in report.datasets} == {"people": 1, "bids": 2}


def test_erasure_reaches_the_start_of_a_search_by_a_short_id(client, kb, tmp_path):
    names = ["Ann Abelard", "Bob Birchall", "Cat Colefax", "Dan Dunstan"]
    people = {"rows": [{"id": index, "name": name} for index, name in enumerate(names, 1)]}
    spec = {"collection": "start", "data": {"people": people}, "encoding": {"type": "groups", "size": 2}}
    client.export(client.optimize(spec), tmp_path / "start.csv")
    client.optimize(spec | {"search": {"start": str(tmp_path / "start.csv")}})
    assert not client.erase("4", "start", confirm=True).leftovers
    assert b"Dunstan" not in kb.read_bytes()
