"""Reads are recorded without the write lock, in a bounded buffer."""

import sqlite3
from contextlib import closing

from genlore_kb.database import KnowledgeBase
from genlore_server.audit import recorder
from genlore_server.audit.recorder import AuditRecorder
from tests.helpers.service import query_database, wait_until


def test_reads_succeed_while_write_lock_is_held_and_are_recorded_later(client, kb):
    run = client.import_grouping([{"id": "s1", "group": "g"}], "a")
    sql = "SELECT call_count FROM audit_log WHERE method = 'GetRun'"
    with closing(sqlite3.connect(kb)) as db:
        db.execute("BEGIN IMMEDIATE")
        for _ in range(20):
            client.get_run(run)
        assert [record.method for record in client.list_audit_records()] == ["ImportGrouping"]
    assert wait_until(lambda: query_database(kb, sql)) == [(20,)]


def test_buffer_overflow_drops_new_events_and_logs_their_number(kb, monkeypatch, caplog):
    monkeypatch.setattr(recorder, "_MAX_BUFFERED_EVENTS", 2)
    with closing(KnowledgeBase(kb)) as base, closing(AuditRecorder(base)) as audit:
        with base.write_transaction():
            for method in ("GetRun", "ListRuns", "ListRules", "GetRun"):
                audit.finish_call(audit.start_call(method), "OK")
        rows = wait_until(lambda: query_database(kb, "SELECT method, call_count FROM audit_log"))
    assert rows == [("GetRun", 2), ("ListRuns", 1)]
    assert [record.fields for record in caplog.records] == [{"dropped_calls": 1}]


def test_read_only_database_discards_records_silently(kb, caplog):
    with closing(KnowledgeBase(kb)) as base, closing(AuditRecorder(base)) as audit:
        with base.acquire_connection() as db:
            db.execute("PRAGMA query_only = ON")
        call = audit.start_call("GetRun")
        call.add_resources("a", runs=[1])
        audit.finish_call(call, "OK")
        wait_until(lambda: not audit.list_unrecorded_ids())
    assert not caplog.records and not query_database(kb, "SELECT * FROM audit_log")
