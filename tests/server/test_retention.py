"""Retention deletes exactly the drafts and uploads that nothing needs."""

import random
import threading
from contextlib import closing

import pytest

from genlore import Client
from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_kb.admin import retention
from genlore_kb.runs import runs
from genlore_kb.sql import get_timestamp, insert_row, update_run
from genlore_server.retention import Pruner
from genlore_server.settings import RetentionPolicy, Settings
from genlore_server.state import ServerState
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_student_rows,
    build_teams_spec,
    capture_error,
    check_database_integrity,
    query_database,
    wait_until,
)

OLD_TIME = "2020-01-01T00:00:00.000+00:00"
POLICY = RetentionPolicy(draft_days=30, upload_days=30)
GROUPING = [{"id": "s1", "group": "g"}, {"id": "s2", "group": "h"}]
DATASET_COUNT = 25


@pytest.fixture
def state(kb):
    with closing(ServerState(Settings(kb, embedded=True))) as state:
        yield state


def prune_state(state, confirm=True):
    results = Pruner(state, POLICY, "test", confirm, threading.Event()).prune_collections(None)
    return {id for result in results for id in (*result.runs, *result.datasets)}


def backdate_database(kb):
    query_database(kb, "UPDATE runs SET finished_at = ?", OLD_TIME)
    for table in ("datasets", "audit_log"):
        query_database(kb, f"UPDATE {table} SET created_at = ?", OLD_TIME)


def list_stored_ids(kb):
    return {id for (id,) in query_database(kb, "SELECT id FROM runs UNION ALL SELECT hash FROM datasets")}


class RandomCollection:
    """Fills a collection, and notes what must be kept (`roots`) and what each run needs (`needs`)."""

    def __init__(self, db, seed):
        self.db, self.random = db, random.Random(seed)
        self.roots, self.needs, self.groupings = set(), {}, []
        runs.ensure_collection(db, "a")
        for number in range(1, DATASET_COUNT + 1):
            row = {"id": number, "collection": "a", "hash": f"d{number}", "row_count": 0, "facts": "{}"}
            insert_row(db, "datasets", row | {"created_at": self.draw_time(f"d{number}")})
        for _ in range(25):
            self.random.choices([self.add_grouping, self.add_front, self.add_other], [7, 2, 1])[0]()

    def draw_time(self, id):
        if self.random.random() < 0.92:
            return OLD_TIME
        self.roots.add(id)
        return get_timestamp()

    def add_run(self, kind, action, parent):
        new_run = runs.NewRun(
            collection="a",
            name="",
            kind=kind,
            action=action,
            caller="",
            engine_version="",
            parent=parent,
            spec_text="x",
        )
        run, dataset = runs.insert_run(self.db, new_run), self.random.randint(1, DATASET_COUNT)
        state = self.random.choice(["succeeded"] * 30 + ["failed", "cancelled", "running", "interrupted"])
        update_run(self.db, run, {"state": state, "finished_at": self.draw_time(run)})
        insert_row(self.db, "run_datasets", {"run": run, "name": "t", "dataset": dataset})
        self.needs[run] = {f"d{dataset}", parent} - {None}
        if state in ("running", "interrupted") or kind not in ("groups", "clusters"):
            self.roots.add(run)
        return run

    def add_grouping(self, front=None):
        parent = front or self.random.choice([None, self.random.choice(self.groupings or [None])])
        run = self.add_run("groups", "solution" if front else "repair", parent)
        published_at = OLD_TIME if self.random.random() < 0.08 else None
        values = [run, published_at]
        self.db.execute("INSERT INTO groupings VALUES (?, 'a', 1, 0, 0, '[]', ?, NULL)", values)
        if published_at:
            self.roots.add(run)
        if not front and self.groupings and self.random.random() < 0.2:
            source = self.random.choice(self.groupings)
            insert_row(self.db, "run_history", {"run": run, "grouping": source})
            self.needs[run].add(source)
        self.groupings.append(run)
        return run

    def add_front(self):
        front = self.add_run("clusters", "solve", None)
        for number in (1, 2):
            solution = self.add_grouping(front)
            insert_row(
                self.db, "front_solutions", {"run": front, "solution": number, "solution_run": solution}
            )
            self.needs[front].add(solution)

    def add_other(self):
        kind = self.random.choice(["rules", "vectors", "experiments"])
        run = self.add_run(kind, "solve", self.random.choice(self.groupings or [None]))
        if kind == "experiments":
            self.needs[run].add(self.add_run("groups", "solve", run))
            for trial in self.groupings[-1:]:
                self.db.execute(
                    "INSERT INTO experiment_trials VALUES (?, 0, '', '', 0, ?, 0, 1, 1, 0, 0)", [run, trial]
                )
                self.needs[run].add(trial)

    def find_reachable(self):
        reachable = self.roots
        while (larger := reachable.union(*(self.needs.get(id, ()) for id in reachable))) != reachable:
            reachable = larger
        return reachable


@pytest.mark.parametrize("seed", range(30))
def test_prune_keeps_exactly_what_is_reachable(state, kb, seed):
    with state.kb.write_transaction() as db:
        expected = RandomCollection(db, seed).find_reachable()
    stored = list_stored_ids(kb)
    assert prune_state(state, confirm=False) == stored - expected != set()
    assert list_stored_ids(kb) == stored
    assert prune_state(state) == stored - expected
    assert list_stored_ids(kb) == expected
    assert check_database_integrity(kb)


def test_remaining_runs_replay_and_file_verifies(kb, genlore):
    spec = build_teams_spec("a", fitness=[{"balance": "gpa"}, {"no_repeats": "published"}])
    with Client.local(kb) as client:
        withdrawn = client.publish(client.optimize(spec))
        source = client.optimize(spec)
        repaired = client.publish(client.repair(source, data={"students": build_student_rows(11)}))
        client.withdraw(withdrawn)
        draft = client.optimize(build_teams_spec("a", 8))
        upload = client.upload(build_student_rows(5), "a")
    backdate_database(kb)
    stored = list_stored_ids(kb)
    preview = genlore("prune", "--drafts", 30, "--json")
    assert (preview.status, preview.json["collections"][0]["runs"]) == (1, [draft.id])
    assert list_stored_ids(kb) == stored
    assert genlore("prune", "--drafts", 30, "--yes").out.split()[-4:] == ["a", "1", "1", draft.id]
    assert genlore("prune", "--uploads", 30, "--yes", "--json").json["collections"][0]["datasets"] == [
        upload.id
    ]
    assert genlore("prune", "--drafts", 30, "--uploads", 30).out == "Nothing has expired.\n"
    assert query_database(kb, "SELECT count(*) FROM specs") == [(1,)]
    with Client.local(kb) as client:
        assert {client.replay(run).outcome for run in (withdrawn, source, repaired)} == {
            ReplayResponse.REPRODUCED
        }
        assert client.verify_database().intact
        assert next(client.list_audit_records(run=draft)).method == "Prune"


def test_use_renews_a_draft_and_an_upload(kb):
    with Client.local(kb) as client:
        read, unused = (client.import_grouping(GROUPING, "a", draft=True) for _ in range(2))
        published = client.import_grouping(GROUPING, "a")
        client.upload(build_student_rows(), "a")
    backdate_database(kb)
    with Client.local(kb) as client:
        client.get_run(read)
        client.withdraw(published)
        client.upload(build_student_rows(), "a")
        list(client.list_runs())
        [expired] = client.prune(draft_days=30, upload_days=0, confirm=True).collections
    assert (expired.runs, expired.datasets) == ([unused.id], [])


def test_call_in_progress_protects_what_it_names(state, kb):
    with Client.local(kb) as client:
        draft, upload = client.import_grouping(GROUPING, "a", draft=True), client.upload(GROUPING, "a")
    backdate_database(kb)
    call = state.audit.start_call("Repair")
    call.add_resources("a", [int(draft.id)], [upload.id])
    assert prune_state(state) == set()
    state.audit.finish_call(call, "CANCELLED")
    assert {int(draft.id), upload.id} <= prune_state(state)


def test_run_that_is_still_being_stored_is_kept(state, kb):
    with Client.local(kb) as client:
        draft = client.import_grouping(GROUPING, "a", draft=True)
    backdate_database(kb)
    query_database(kb, "INSERT INTO staged_writes VALUES ('a', 'writer', ?, 1)", draft.id)
    assert prune_state(state) == set()


def test_draft_published_after_the_first_check_is_kept(state, client, kb, monkeypatch):
    draft = client.import_grouping(GROUPING, "a", draft=True)
    backdate_database(kb)

    def list_runs_and_publish(*arguments):
        monkeypatch.undo()
        run_ids = retention.list_unneeded_runs(*arguments)
        assert run_ids and client.publish(draft)
        return run_ids

    monkeypatch.setattr(retention, "list_unneeded_runs", list_runs_and_publish)
    assert prune_state(state) == set()


def test_server_applies_its_policy_and_records_it(kb):
    with Client.local(kb) as client:
        client.import_grouping(GROUPING, "a", draft=True)
        client.import_grouping(GROUPING, "a")
    backdate_database(kb)
    with start_server(kb, "--retain-drafts", "30", "--retain-audit", "60"):
        wait_until(lambda: not query_database(kb, "SELECT 1 FROM audit_log WHERE created_at = ?", OLD_TIME))
    assert query_database(kb, "SELECT id FROM runs") == [(2,)]
    assert query_database(kb, "SELECT caller, collection, runs FROM audit_log") == [
        ("server:retention", "a", "[1]"),
        ("server:retention", "", "[]"),
    ]


@pytest.mark.parametrize(
    "days",
    [
        {},
        {"draft_days": -1},
        {"upload_days": float("nan")},
        {"audit_days": 1e9},
        {"draft_days": 9, "audit_days": 1},
    ],
)
def test_invalid_policy_is_refused(client, days):
    assert capture_error(client.prune, **days, confirm=True)[0] == "INVALID_ARGUMENT"
