"""`MemoryFile`, and a client that opens no file that a spec or a run names."""

import sqlite3
from contextlib import closing

import pytest

from genlore import Client, InvalidInput, MemoryFile

ROSTER = MemoryFile("roster.csv", b"id,gpa\na,1\nb,2\nc,3\nd,4\n")
GROUPING = MemoryFile("groups.csv", b"id,group\na,1\nb,1\nc,2\nd,2\n")
SPEC = {"name": "memory", "encoding": {"type": "groups", "size": 2}, "fitness": [{"balance": "gpa"}]}


@pytest.fixture
def confined_client(server):
    with Client(server.address, open_named_files=False) as client:
        yield client


def test_a_spec_is_drafted_and_checked_in_memory(confined_client):
    text = confined_client.draft_spec(ROSTER, size=2)
    assert "file: roster.csv" in text
    report = confined_client.check(MemoryFile("teams.yaml", text.encode()), data={"students": ROSTER})
    assert (list(report.mistakes), report.rows) == ([], {"students": 4})


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_an_sqlite_file_is_read_in_memory(confined_client, tmp_path, journal_mode):
    with closing(sqlite3.connect(tmp_path / "school")) as db:
        db.executescript(f"PRAGMA journal_mode = {journal_mode}; CREATE TABLE people (id, gpa);")
        db.executescript("INSERT INTO people VALUES ('a', 1), ('b', 2), ('c', 3), ('d', 4), ('e', 0);")
    spec = SPEC | {"data": {"people": {"query": "SELECT * FROM people WHERE gpa > 0"}}}
    file = MemoryFile("school", (tmp_path / "school").read_bytes())
    assert confined_client.check(spec, data={"people": file}).rows == {"people": 4}


@pytest.mark.parametrize("data", [b"", b"id,gpa\n", b"SQLite format 3\0" + bytes(200)])
def test_a_damaged_sqlite_file_is_an_error(confined_client, data):
    with pytest.raises(InvalidInput, match=r"^school\.db: "):
        confined_client.upload(MemoryFile("school.db", data), "memory")


@pytest.mark.parametrize("key", ["file", "join", "start"])
def test_a_file_that_a_spec_names_is_not_opened(confined_client, remote, tmp_path, key):
    path = tmp_path / "private.csv"
    path.write_bytes(ROSTER.data if key == "file" else GROUPING.data)
    tables = {"file": str(path), "join": {"join": {"file": str(path), "by": "id"}}, "start": {}}
    spec = SPEC | {"data": {"people": tables[key]}, "search": {"start": str(path)} if key == "start" else {}}
    data = {} if key == "file" else {"people": ROSTER}
    assert not remote.check(spec, data=data).mistakes
    assert "not sent" in confined_client.check(spec, data=data).mistakes[0].message


def test_a_stored_run_s_file_is_not_opened(confined_client, remote, tmp_path):
    path = tmp_path / "roster.csv"
    path.write_bytes(ROSTER.data)
    run = remote.score(None, GROUPING, spec=SPEC | {"data": {"people": str(path)}})
    path.write_bytes(ROSTER.data.replace(b"d,4", b"d,40"))
    assert confined_client.score(run, GROUPING).terms[0].value == run.terms[0].value
    assert remote.score(run, GROUPING).terms[0].value != run.terms[0].value


def test_an_experiment_is_refused(confined_client):
    with pytest.raises(InvalidInput, match="open_named_files"):
        confined_client.run_experiment({"specs": ["teams.yaml"]})
