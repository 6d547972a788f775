"""A knowledge base of each released format opens with all its content."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from genlore import Client
from genlore_kb.database import KnowledgeBase
from tests.helpers.service import check_database_integrity, query_database


def load_schema(path):
    definitions = query_database(path, "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    return {name: re.sub(r"--.*|\s", "", sql) for name, sql in definitions}


@pytest.mark.parametrize("version", sorted(path.stem for path in Path(__file__).parent.glob("frozen/*.sql")))
def test_frozen_database_opens_with_its_content(kb, tmp_path, version):
    with closing(sqlite3.connect(kb)) as db:
        db.executescript((Path(__file__).parent / f"frozen/{version}.sql").read_text(encoding="utf-8"))
    stored = dict(query_database(kb, "SELECT id, score FROM runs"))
    KnowledgeBase(tmp_path / "new.db").close()
    with Client.local(kb) as client:
        stale_message = (
            "change a released format by a migration; for an unreleased one, run scripts/freeze_database.py"
        )
        assert load_schema(kb) == load_schema(tmp_path / "new.db"), stale_message
        runs = [client.get_run(run, full=True) for run in client.list_runs()]
        assert {int(run.id): run.score for run in runs} == stored
        assert {run.kind for run in runs} == {"groups", "clusters", "rules", "vectors", "experiments"}
        assert all(len(run.to_pandas()) for run in runs)
        assert all(client.export(run).count(b"\n") > 1 for run in runs)
        assert next(client.list_rules(collection="frozen")).if_text.startswith("hours")
        assert client.get_run(1).grouping.published
        assert sum(map(len, client.repair(1).groups.values())) == 30
    assert check_database_integrity(kb)
