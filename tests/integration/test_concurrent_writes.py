"""Staged writes in combination with cancellation, erasure, uploads and the memory budget."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from genlore_api.v1.inputs_pb2 import UploadDatasetRequest
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import DiskFullError, InvalidStateError
from genlore_kb.solutions import groupings
from genlore_kb.staging.stages import commit_stage, release_write_lock
from genlore_kb.staging.transaction import open_staged_write
from genlore_server.erasure import collection as collection_erasure
from genlore_server.memory.reservation import MemoryPendingError
from genlore_server.runs import monitor
from genlore_server.runs.scheduler import RunScheduler
from genlore_server.transport.request_context import RequestContext
from tests.helpers.service import (
    build_student_rows,
    build_teams_spec,
    capture_error,
    get_run_state,
    query_database,
    wait_until,
)

ROSTER = [{"id": "zq7741", "group": "g"}, {"id": "ab1234", "group": "g"}, {"id": "cd5678", "group": "g"}]


@contextmanager
def hold_collection(kb, collection):
    """Stay between two stages of a staged write, as a large write in another process does."""
    with (
        closing(KnowledgeBase(kb)) as store,
        open_staged_write(store, collection) as db,
        release_write_lock(db),
    ):
        yield


def request_cancellation(kb, run):
    query_database(kb, "UPDATE runs SET cancel_requested = 1 WHERE id = ?", run.id)


def test_cancellation_does_not_wait_for_another_collection(client, kb, monkeypatch):
    monkeypatch.setattr(RunScheduler, "assign_workers", lambda *arguments: [])
    blocked, other = (client.start(build_teams_spec(name)) for name in ("blocked", "other"))
    with hold_collection(kb, "blocked"):
        request_cancellation(kb, blocked)
        request_cancellation(kb, other)
        wait_until(lambda: get_run_state(kb, other) == "cancelled")
        assert get_run_state(kb, blocked) == "queued"
    wait_until(lambda: get_run_state(kb, blocked) == "cancelled")


def test_retried_commit_does_not_delay_another_collection(client, kb, monkeypatch):
    monkeypatch.setattr(RunScheduler, "assign_workers", lambda *arguments: [])
    retried, other = (client.start(build_teams_spec(name)) for name in ("retried", "other"))
    save_interruption, attempts, may_commit = monitor.save_interruption, [], threading.Event()

    def fail_and_then_save_slowly(db, run_id, reason):
        if str(run_id) == retried.id:
            attempts.append(run_id)
            if len(attempts) == 1:
                raise DiskFullError
            with release_write_lock(db):
                may_commit.wait()
        save_interruption(db, run_id, reason)

    monkeypatch.setattr(monitor, "save_interruption", fail_and_then_save_slowly)
    request_cancellation(kb, retried)
    try:
        wait_until(lambda: len(attempts) == 2)
        request_cancellation(kb, other)
        wait_until(lambda: get_run_state(kb, other) == "cancelled")
    finally:
        may_commit.set()
    wait_until(lambda: get_run_state(kb, retried) == "cancelled")
    assert len(attempts) == 2


def test_call_started_during_erasure_cannot_store_its_input(client, kb, monkeypatch):
    spec = build_teams_spec("course", data={"students": {}}, fitness=[{"balance": "gpa"}])
    rows = [row | {"gpa": index} for index, row in enumerate(ROSTER)]
    spec["encoding"]["size"] = 3
    dataset = client.upload(rows, "course")
    monkeypatch.setattr(RunScheduler, "assign_workers", lambda *arguments: [])
    erase_person, open_write = collection_erasure.erase_person, RequestContext.open_collection_write
    has_read_input, calls = threading.Event(), []

    def signal_and_open_write(call, collection):
        has_read_input.set()
        return open_write(call, collection)

    def erase_during_call(*arguments):
        calls.append(pool.submit(capture_error, client.start, spec, data={"students": dataset}))
        wait_until(lambda: has_read_input.is_set() or calls[0].done())
        return erase_person(*arguments)

    monkeypatch.setattr(RequestContext, "open_collection_write", signal_and_open_write)
    monkeypatch.setattr(collection_erasure, "erase_person", erase_during_call)
    with ThreadPoolExecutor(1) as pool:
        assert client.erase("zq7741", "course", confirm=True).found
    assert "during this call" in calls[0].result()[1]
    assert not query_database(kb, "SELECT 1 FROM dataset_columns WHERE instr(facts, 'zq7741')")


def test_erasure_repeated_for_memory_is_audited(client, monkeypatch):
    client.import_grouping(ROSTER, "course")
    erase_person = collection_erasure.erase_person

    def require_unavailable_memory(*arguments):
        monkeypatch.setattr(collection_erasure, "erase_person", erase_person)
        raise MemoryPendingError

    monkeypatch.setattr(collection_erasure, "erase_person", require_unavailable_memory)
    assert client.erase("zq7741", "course", confirm=True).found
    assert [record.outcome for record in client.list_audit_records(action="erase")] == ["OK"]


def test_failed_write_deletes_only_the_datasets_that_it_created(client, kb, monkeypatch):
    spec = build_teams_spec("course", data={"students": {}})
    rows = build_student_rows()
    grouping = [{"id": row["id"], "group": f"g{index // 4}"} for index, row in enumerate(rows)]
    # With the spec in its header, an upload is the very dataset that a run of that spec stores.
    header = UploadDatasetRequest(header={"spec": {"text": json.dumps(spec)}, "table": "students"})
    header.header.file_name = "students.json"
    parts = [header, UploadDatasetRequest(chunk=json.dumps(rows).encode())]
    upload = client.knowledge_base.UploadDataset(iter(parts))

    def commit_stage_and_fail(db, *arguments, **options):
        commit_stage(db)
        raise InvalidStateError("injected failure")

    monkeypatch.setattr(groupings, "save_grouping", commit_stage_and_fail)
    for table in (upload, build_student_rows(salt=1)):
        error = capture_error(client.score, None, grouping, spec=spec, data={"students": table})
        assert "injected failure" in error[1]
        assert query_database(kb, "SELECT hash FROM datasets") == [(upload.id,)]


def test_uncommitted_run_is_not_found(client, monkeypatch):
    save_grouping, reads = groupings.save_grouping, []

    def read_run_and_save(db, run, *arguments, **options):
        with release_write_lock(db), ThreadPoolExecutor(1) as pool:
            reads.append(pool.submit(client.get_run, str(run)))
        save_grouping(db, run, *arguments, **options)

    monkeypatch.setattr(groupings, "save_grouping", read_run_and_save)
    assert client.get_run(client.import_grouping(ROSTER, "course")).state == "succeeded"
    assert capture_error(reads[0].result)[0] == "NOT_FOUND"
