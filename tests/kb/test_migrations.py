"""Opening a knowledge base of the first format, and what opening requires of SQLite."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from genlore import Client, GenloreError
from genlore_kb import migrations
from genlore_kb.admin import backups
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import ReadOnlyError
from genlore_kb.runs import datasets, results
from tests.helpers.commands import COMMAND, ROOT
from tests.helpers.service import query_database
from tests.kb.test_database import create_schema_with_migration


@pytest.fixture
def kb(tmp_path):
    (tmp_path / "course").mkdir()
    with closing(sqlite3.connect(path := tmp_path / "course/genlore.db")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript((ROOT / "tests/kb/frozen/001.sql").read_text(encoding="utf-8"))
    return path


def list_backups_containing(kb, item):
    with Client.local(kb) as client:
        return [copy.location for copy in client.erase(item, "frozen", confirm=True).backups]


def test_concurrent_processes_migrate_once(kb):
    processes = [subprocess.Popen([COMMAND, "verify", "--kb", kb]) for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert [
        name for (name,) in query_database(kb, "SELECT name FROM _sqlite_migrations")
    ] == migrations.list_versions()
    assert [path.name for path in kb.parent.glob("*.bak")] == ["genlore.db.before-002.bak"]


def test_migration_keeps_every_member_in_order(kb):
    large_group = [(4, 1, 3 * index + 99, f'é "{index * 7919 % 9001}"\\') for index in range(9000)]
    with closing(sqlite3.connect(kb)) as db, db:
        db.executemany("INSERT INTO members VALUES (?, ?, ?, ?)", large_group)
    sql = "SELECT run, group_number, item FROM members ORDER BY run, group_number, position"
    expected = query_database(kb, sql)
    with Client.local(kb) as client:
        members = client.get_run(4).grouping.groups[0].members
    assert query_database(kb, sql) == expected
    assert list(members) == [item for *group, item in expected if group == [4, 1]]


def test_erasure_after_move_lists_migration_copy(kb, tmp_path):
    assert list_backups_containing(kb, "s001") == [f"{kb}.before-002.bak"]
    moved = kb.parent.rename(tmp_path / "moved")
    renamed = (moved / "genlore.db").rename(moved / "renamed.db")
    copy = moved / "genlore.db.before-002.bak"
    assert list_backups_containing(renamed, "s002") == [str(copy)]
    copy.unlink()
    assert list_backups_containing(renamed, "s003") == []


def test_may_contain_finds_name_spanning_two_pages(tmp_path):
    name = "".join(f"É{number}" for number in range(3000))
    query_database(path := tmp_path / "copy.db", "CREATE TABLE texts AS SELECT ? AS text", name)
    backup = backups.Backup(str(path), "", "local", True)
    assert (backups.may_contain(backup, [name.lower()]), backups.may_contain(backup, ["absent"])) == (
        True,
        False,
    )


def test_failed_migration_leaves_no_copy(kb, tmp_path):
    with pytest.raises(sqlite3.OperationalError):
        KnowledgeBase(kb, create_schema_with_migration(tmp_path, "SELECT * FROM missing_table;"))
    assert [path.name for path in kb.parent.iterdir()] == ["genlore.db"]
    assert query_database(kb, "SELECT name FROM _sqlite_migrations") == [("001",)]


def test_write_to_read_only_file_raises_read_only_error(kb):
    with closing(KnowledgeBase(kb)) as base, pytest.raises(ReadOnlyError), base.write_transaction() as db:
        db.execute("PRAGMA query_only = ON")
        db.execute("DELETE FROM runs")


def test_old_sqlite_is_rejected_before_any_write(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(GenloreError, match=r"needs SQLite 3\.35\.\d or later, but this Python uses 3\.34\.1"):
        Client.local(tmp_path / "new.db")
    assert not list(tmp_path.iterdir())


def test_commits_and_checkpoints_use_fullfsync(kb):
    with closing(KnowledgeBase(kb)) as base, base.read_transaction() as db:
        for pragma in ("fullfsync", "checkpoint_fullfsync"):
            assert db.execute(f"PRAGMA {pragma}").fetchone() == (1,)


@pytest.mark.parametrize(
    ("label", "term_type", "argument"),
    [
        ("no_repeats: published", "no_repeats", "published"),
        ('require: note == "a: b"', "require", 'note == "a: b"'),
        ("size: 3 to 5", "", ""),
        ("sizes", "", ""),
    ],
)
def test_migration_derives_term_type_and_argument_from_label(kb, label, term_type, argument):
    query_database(kb, "UPDATE constraints SET label = ?", label)
    with closing(KnowledgeBase(kb)) as base, base.read_transaction() as db:
        summary = results.load_result_summary(db, 1)
    assert {(entry.term_type, entry.argument) for entry in summary.constraints} == {(term_type, argument)}
    terms = [(term.term_type, term.argument) for term in summary.terms]
    assert terms == [("balance", "hours"), ("no_repeats", "published")]


def test_datasets_of_first_format_keep_their_ids_when_serialized_again(kb):
    with closing(KnowledgeBase(kb)) as base, base.read_transaction() as db:
        stored_ids = [summary.hash for summary in datasets.list_datasets(db, "frozen")]
        tables = [datasets.load_dataset_by_hash(db, "frozen", dataset_id) for dataset_id in stored_ids]
    assert stored_ids
    assert [datasets.serialize_table(table).hash for table in tables] == stored_ids
