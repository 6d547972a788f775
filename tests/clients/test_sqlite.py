import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from genlore import InvalidInput, _sqlite, _table_limits, read_sqlite
from genlore._tables import build_file_message, load_content
from genlore_api.v1.inputs_pb2 import File, RunRequest, Spec, Table
from genlore_core.tables.loading import parse_table
from genlore_core.tables.sources import FileSource
from tests.core.tables.helpers import get_contents
from tests.helpers.service import capture_error, query_database

NAMES = ["Ann Abel", "Bo Berg", "Cy Cole", "Di Dunn", "Ed Eck", "Flo Fox", "Gus Gray", "Hal Hart"]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def run_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.fixture
def school(tmp_path):
    (tmp_path / "data").mkdir()
    rows = ", ".join(f"('s{n}', '{name}', {n / 2})" for n, name in enumerate(NAMES))
    return run_script(
        tmp_path / "data" / "sch?ool #1%20é.db",
        f"""PRAGMA journal_mode = WAL;
        CREATE TABLE roster (id TEXT, name TEXT, gpa REAL); INSERT INTO roster VALUES {rows};
        CREATE TABLE "a ""b"" c" AS SELECT id, gpa * 3 AS hours FROM roster;
        CREATE TABLE teams AS SELECT id, 'g' || (rowid % 2) AS "group" FROM roster;""",
    )


def build_spec(**table):
    return {
        "name": "school",
        "data": {"students": table},
        "encoding": {"type": "groups", "size": 2},
        "fitness": [{"balance": "gpa"}],
        "search": {"seed": 1, "stop": {"generations": 1}},
    }


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_declared_types_are_kept(tmp_path):
    path = run_script(
        tmp_path / "one",
        """CREATE TABLE t (zip VARCHAR(5), n INTEGER, x NUMERIC, ok BOOLEAN, day DATE, mixed, photo BLOB);
        INSERT INTO t VALUES ('10115', NULL, 1, 1, '2026-01-02', 1, NULL),
            ('20095', 9007199254740993, 2.5, 0, NULL, 'a', x'ff'), (NULL, 2, 'N/A', NULL, NULL, 2.5, NULL)""",
    )
    table = parse_table("t", FileSource("one", build_file_message(load_content(path)).data))
    assert table.columns["n"].to_texts() == ["", "9007199254740993", "2"]
    assert get_contents(table) | {"n": None} == {
        "zip": ["10115", "20095", None],
        "n": None,
        "x": [1, 2.5, None],
        "ok": ["true", "false", None],
        "day": ["2026-01-02", None, None],
        "mixed": ["1", "a", "2.5"],
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 'name the table, with `table` or --table; the file has "a ""b"" c", "roster", "teams"'),
        ({"table": "roster; DROP TABLE teams"}, 'no table "roster; DROP TABLE teams"; the file has'),
        ({"query": "SELECT * FROM nope"}, 'nope; the file has "a'),
        ({"query": "SELECT nope FROM roster"}, "no such column"),
        ({"query": "DELETE FROM roster"}, "one SELECT"),
        ({"query": "WITH x AS (SELECT 1) DELETE FROM roster"}, "one SELECT"),
        ({"query": "ATTACH 'new.db' AS new"}, "one SELECT"),
        ({"query": "VACUUM INTO 'new.db'"}, "one SELECT"),
        ({"query": "SELECT 1; ATTACH 'new.db' AS new"}, "one statement"),
        ({"query": "SELECT load_extension('x')"}, "load_extension"),
        ({"query": "SELECT 1", "table": "roster"}, "not both"),
        ({"query": ENDLESS.format("i")}, "limit of 2,000 rows"),
        ({"query": ENDLESS.format("count(*)")}, "steps"),
        ({"query": ENDLESS.format("zeroblob(100000)")}, "limit of 1,000,000 bytes"),
    ],
)
def test_invalid_request_is_refused_and_changes_no_file(school, options, expected, monkeypatch):
    monkeypatch.chdir(school.parent)
    monkeypatch.setattr(_sqlite, "_BASE_STEPS", 1_000_000)
    monkeypatch.setattr(_sqlite, "_UNCOUNTED_ROWS", 100)
    monkeypatch.setattr(_sqlite, "MAX_ROWS", 2000)
    monkeypatch.setattr(_table_limits, "MAX_ROWS", 2000)
    monkeypatch.setattr(_table_limits, "MAX_UPLOAD_BYTES", 1_000_000)
    files = read_directory(school.parent)
    assert expected in capture_error(read_sqlite, school, **options)[1]
    assert read_directory(school.parent) == files


def test_missing_or_damaged_file_is_refused(school):
    with pytest.raises(InvalidInput, match="no such file"):
        load_content(school.with_name("missing.db"))
    for content, expected in [(school.read_bytes()[:5000], "malformed"), (b"id\n1\n" * 99, "not a database")]:
        school.write_bytes(content)
        with pytest.raises(InvalidInput, match=expected):
            load_content(school)
    assert list(school.parent.iterdir()) == [school]


def test_rows_in_the_write_ahead_log_are_read(school, tmp_path):
    with closing(sqlite3.connect(school)) as writer:
        writer.executescript("INSERT INTO roster (id) VALUES ('new')")
        assert len(read_sqlite(school, "ROSTER")) == 9
        (copy := tmp_path / "copy").mkdir()
        for suffix in ("", "-wal"):
            shutil.copy(f"{school}{suffix}", copy / f"copy.db{suffix}")
    files = read_directory(copy)
    assert len(read_sqlite(copy / "copy.db", "roster")) == 9
    assert read_directory(copy) == files


def test_query_keeps_its_order(school):
    rows = read_sqlite(school, query="SELECT id FROM roster ORDER BY gpa DESC; -- best first")
    assert rows["id"].to_pylist() == [f"s{n}" for n in range(7, -1, -1)]


def test_run_replays_repairs_and_erases(client, school):
    joins = [{"file": str(school), "table": table, "by": "id"} for table in ('a "b" c', "teams")]
    spec = build_spec(file=str(school), query="SELECT * FROM roster WHERE gpa >= 0", join=joins)
    run = client.optimize(spec | {"fitness": [{"balance": "hours"}, {"diverse": "group"}]})
    run_script(school, "INSERT INTO roster VALUES ('s8', 'Ivy Ide', 1), ('s9', 'Jo Jay', 2)")
    assert client.replay(run).outcome == client.replay(run).REPRODUCED
    repaired = client.repair(run)
    assert sum(map(len, repaired.groups.values())) == 10
    assert not client.erase("Ann Abel", "school", confirm=True).leftovers
    assert "s0" not in str(client.repair(repaired).groups)
    with closing(sqlite3.connect(school)) as writer:
        writer.executescript("UPDATE roster SET gpa = 4 WHERE id = 's1'")
        with pytest.raises(InvalidInput, match="could bring them back"):
            client.repair(repaired)


def test_commands_read_tables(genlore, school):
    assert '"roster", "teams"' in genlore("init", school).err
    drafted = genlore(
        "init", school, school, "--table", "roster", "--survey-table", 'a "b" c', "--out", "s.yaml"
    )
    assert drafted.status == 0, drafted.err
    assert genlore("run", "s.yaml", "--set", "search.stop.generations=1").status == 0
    assert genlore("score", 1, school, "--table", "teams").status == 0
    assert genlore("import", school, "--table", "teams", "--collection", "old").status == 0
    assert "database" in genlore("run", "s.yaml", "--out", school, "--force").err
    Path("r.csv").write_text("id,name,gpa\n" + "".join(f"s{n},{name},{n}\n" for n, name in enumerate(NAMES)))
    assert genlore("check", "s.yaml", "--data", "students=r.csv").status == 0
    assert len(query_database(school, "SELECT * FROM roster")) == 8


def test_new_rows_are_read_like_the_run_s(client, school, tmp_path):
    spec = build_spec(file=str(school), format="sqlite", table="roster")
    run = client.optimize(
        spec | {"encoding": {"type": "clusters", "count": 2, "features": "gpa"}, "fitness": []}
    )
    other = run_script(tmp_path / "new.sqlite", "CREATE TABLE other AS SELECT 'n1' AS id, 3 AS gpa")
    (tmp_path / "new.csv").write_text("id,gpa\nn2,1\n")
    assert len(client.assign(run, school).ids) == 8
    assert client.assign(run, other).ids == ["n1"]
    assert client.assign(run, tmp_path / "new.csv").ids == ["n2"]


def test_experiment_grid_runs_each_query(client, school):
    queries = [f"SELECT * FROM roster LIMIT {row_count}" for row_count in (4, 8)]
    entry = {"name": "g", "spec": build_spec(file=str(school)), "grid": {"data.students.query": queries}}
    client.run_experiment({"specs": [entry]}, seeds=1)
    run_ids = query_database(client.kb_path, "SELECT id FROM runs WHERE kind = 'groups'")
    assert sorted(len(client.get_run(run_id).groups) for (run_id,) in run_ids) == [2, 4]
    entry["grid"]["data.students.file"] = [str(school), "other.db"]
    with pytest.raises(InvalidInput, match="one grid key"):
        client.run_experiment({"specs": [entry]}, seeds=1)


def test_server_reads_no_database(client, school):
    spec = Spec(text="{data: {t: {file: s.db, query: SELECT 1}}, encoding: {type: groups, size: 2}}")
    for tables, expected in [
        ({}, "does not read file paths"),
        ({"t": Table(file=File(name="s.db", data=school.read_bytes()))}, "does not read SQLite files"),
        ({"t": Table(file=File(name="s.db", data=b"id\na\nb\n"))}, "not an SQLite database"),
    ]:
        assert expected in capture_error(client.solver.Optimize, RunRequest(spec=spec, tables=tables))[1]
