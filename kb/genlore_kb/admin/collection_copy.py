"""A private, temporary copy of one collection, on which a change can be tried without the write lock."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlite_utils import Database

from genlore_kb.admin.text_search import build_scope_condition
from genlore_kb.database import KnowledgeBase
from genlore_kb.staging import cleanup


@contextmanager
def open_collection_copy(kb: KnowledgeBase, collection: str) -> Iterator[Database]:
    """Yield a database, in a transaction, with the schema of `kb` and the committed rows of `collection`."""
    # With an empty name, SQLite keeps what does not fit its cache in a file that it has already unlinked.
    with kb.translate_errors(), closing(Database(sqlite3.connect(""), execute_plugins=False)) as db:
        db.execute("ATTACH ? AS source", [str(kb.path)])
        db.conn.execute("BEGIN")
        sql = "SELECT sql FROM source.sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY rowid"
        for (definition,) in db.execute(sql).fetchall():
            db.execute(definition)
        for table in set(db.table_names()) - {"sqlite_sequence"}:
            scope = build_scope_condition(db, table, schema="source")
            sql = f'INSERT INTO main."{table}" SELECT * FROM source."{table}" WHERE {scope}'
            db.execute(sql, {"collection": collection})
        db.conn.commit()
        db.conn.executescript("DETACH source; PRAGMA foreign_keys = ON; BEGIN")
        for run, creates_run in db.execute("SELECT run, creates_run FROM staged_writes").fetchall():
            cleanup.delete_staged_rows(db, collection, run, creates_run)
        yield db
