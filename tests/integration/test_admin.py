"""Deletion of runs and collections, and backups."""

import stat
import threading
from concurrent.futures import ThreadPoolExecutor

from genlore import Client
from tests.helpers.service import (
    build_slow_spec,
    build_student_rows,
    build_teams_spec,
    capture_error,
    check_database_integrity,
    query_database,
)


def count_rows(kb):
    tables = query_database(
        kb,
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%sqlite%'"
        " AND name NOT IN ('audit_log', 'page_token_key')",  # these outlive a collection
    )
    return {
        name: count
        for (name,) in tables
        if (count := query_database(kb, f'SELECT count(*) FROM "{name}"')[0][0])
    }


def test_delete_run_removes_unused_inputs_and_marks_dependents(client, kb):
    spec = build_teams_spec("a", fitness=[{"balance": "gpa"}, {"no_repeats": "published"}])
    first = client.publish(client.optimize(spec))
    reader = client.optimize(spec)
    repaired = client.publish(client.repair(first, data={"students": build_student_rows(11)}))
    assert (count_rows(kb)["datasets"], count_rows(kb)["specs"]) == (2, 1)
    assert not client.delete_run(repaired).unreplayable_runs
    assert count_rows(kb)["datasets"] == 1
    assert client.get_run(first).grouping.published

    assert client.delete_run(first).unreplayable_runs == [reader.id]
    assert capture_error(client.get_run, first)[0] == "NOT_FOUND"
    assert "has been deleted" in capture_error(client.replay, reader)[1]
    assert client.get_run(reader).groups == reader.groups
    client.delete_run(reader)
    assert count_rows(kb) == {"collections": 1}
    assert int(client.start(spec).id) > int(repaired.id)  # run ids are never reused


def test_delete_collection_leaves_no_trace_and_keeps_other_collections(client, kb, genlore):
    retained_run = client.optimize(build_teams_spec("kept"))
    before = count_rows(kb)
    rows = [row | {"id": f"private{row['id']}"} for row in build_student_rows()]
    client.publish(client.optimize(build_teams_spec("doomed"), data={"students": rows}))
    client.upload(rows[:5], "doomed")
    active_run = client.start(build_slow_spec("doomed"))
    assert (
        capture_error(client.delete_run, active_run)[0]
        == capture_error(client.delete_collection, "doomed")[0]
        == "FAILED_PRECONDITION"
    )
    client.cancel(active_run)
    assert genlore("delete", "--collection", "doomed").status == 1
    assert client.get_run(active_run)
    assert "2 runs" in genlore("delete", "--collection", "doomed", "--yes").out
    assert count_rows(kb) == before
    assert not any(b"private" in file.read_bytes() for file in (kb, kb.with_name("genlore.db-wal")))
    assert client.get_run(retained_run).message == retained_run.message
    assert capture_error(client.delete_collection, "doomed")[0] == "NOT_FOUND"


def test_backup_during_writes_is_consistent_private_and_usable(remote, server, genlore, tmp_path, name):
    result, acknowledged = threading.Event(), [remote.optimize(build_teams_spec(name))]

    def write_runs():
        while not result.is_set():
            acknowledged.append(remote.optimize(build_teams_spec(name)))

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_runs)
        before = list(acknowledged)
        try:
            assert genlore("backup", "copy.db", "--server", server.address).status == 0
        finally:
            result.set()
        writing.result()
    copy = tmp_path / "copy.db"
    assert (list(tmp_path.iterdir()), stat.S_IMODE(copy.stat().st_mode)) == ([copy], 0o600)
    assert check_database_integrity(copy)
    with Client.local(copy) as restored:
        assert all(restored.get_run(run).message == run.message for run in before)
        assert "exactly" in restored.replay(before[0]).explanation
    assert query_database(copy, "PRAGMA journal_mode") == [("wal",)]
    assert "it exists" in genlore("backup", "copy.db", "--server", server.address).err


def test_get_run_reflects_changes_by_another_process(remote, server, name):
    run = remote.optimize(build_teams_spec(name))
    assert not any(remote.get_run(run).grouping.published for _ in range(2))
    with Client.local(server.kb) as other:
        other.publish(run)
        assert remote.get_run(run).grouping.published
        other.delete_run(run)
    assert capture_error(remote.get_run, run)[0] == "NOT_FOUND"
