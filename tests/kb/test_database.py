"""Transactions, file permissions and migrations."""

import shutil
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from genlore_kb import migrations
from genlore_kb.admin import backups
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import DiskFullError, InvalidStateError
from genlore_kb.runs import runs
from tests.helpers.commands import COMMAND
from tests.helpers.service import check_database_integrity, query_database


def create_database(path):
    with closing(KnowledgeBase(path)) as base, base.write_transaction() as db:
        runs.ensure_collection(db, "first")


def create_schema_with_migration(tmp_path, script):
    schema = shutil.copytree(migrations.SCHEMA_DIRECTORY, tmp_path / "schema")
    (schema / "999").mkdir()
    (schema / "999/change.sql").write_text(script)
    return schema


def test_write_transaction_on_error_rolls_back(kb):
    with closing(KnowledgeBase(kb)) as base, pytest.raises(ZeroDivisionError), base.write_transaction() as db:
        runs.ensure_collection(db, "half")
        raise ZeroDivisionError
    assert query_database(kb, "SELECT * FROM collections") == []


def test_write_transaction_on_full_disk_rolls_back(kb):
    with closing(KnowledgeBase(kb)) as base:
        with pytest.raises(DiskFullError), base.write_transaction() as db:
            db.execute("PRAGMA max_page_count = 1")
            runs.ensure_collection(db, "full")
            runs.save_spec(db, "full", "x" * 100_000)
        with base.read_transaction() as db:
            assert not db["collections"].count
    assert check_database_integrity(kb)


def test_concurrent_creation_of_one_file_succeeds(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        for attempt in range(5):
            list(pool.map(create_database, [tmp_path / f"{attempt}.db"] * 6))
            assert query_database(tmp_path / f"{attempt}.db", "SELECT name FROM collections") == [("first",)]
    assert not list(tmp_path.glob("*.bak"))


def test_existing_empty_file_becomes_private(kb):
    kb.touch(0o644)
    create_database(kb)
    assert stat.S_IMODE(kb.stat().st_mode) == 0o600


def test_migration_writes_backup_and_older_version_rejects_file(kb, tmp_path):
    create_database(kb)
    schema = create_schema_with_migration(tmp_path, "UPDATE collections SET name = 'changed';")
    with closing(KnowledgeBase(kb, schema)) as base, base.read_transaction() as db:
        [copy] = backups.list_backups(db, "first")
    assert query_database(kb, "SELECT name FROM collections") == [("changed",)]
    assert query_database(copy.location, "SELECT name FROM collections") == [("first",)]
    assert stat.S_IMODE(kb.with_name("genlore.db.before-999.bak").stat().st_mode) == 0o600
    before = kb.read_bytes()
    for command in (["runs"], ["serve", "--listen", "127.0.0.1:0"]):
        process = subprocess.run([COMMAND, *command, "--kb", kb], capture_output=True, text=True, timeout=120)
        assert (process.returncode, "a newer genlore wrote it" in process.stderr) == (1, True)
    assert kb.read_bytes() == before


def test_failed_migration_changes_nothing(kb, tmp_path):
    create_database(kb)
    with pytest.raises(sqlite3.OperationalError):
        KnowledgeBase(
            kb,
            create_schema_with_migration(tmp_path, "DELETE FROM collections;\nSELECT * FROM nothing_here;"),
        )
    KnowledgeBase(kb).close()
    assert query_database(kb, "SELECT name FROM collections") == [("first",)]


def test_foreign_database_is_rejected_unchanged(kb, tmp_path, genlore):
    query_database(kb, "CREATE TABLE theirs (x)")
    before = kb.read_bytes()
    with pytest.raises(InvalidStateError, match="not a genlore knowledge base"):
        KnowledgeBase(kb)
    assert kb.read_bytes() == before
    (tmp_path / "roster.csv").write_text("id,name\n" * 100)
    assert "cannot open roster.csv" in genlore("runs", "--kb", "roster.csv").err


def test_every_foreign_key_has_an_index(kb):
    """Without the index, deleting a run would scan the table."""
    create_database(kb)
    sql = """
        SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k
        WHERE k.seq = 0 AND k."from" NOT IN (
            SELECT name FROM pragma_table_info(t.name) WHERE pk = 1
            UNION SELECT c.name FROM pragma_index_list(t.name) i, pragma_index_info(i.name) c
            WHERE c.seqno = 0)"""
    assert query_database(kb, sql) == []
