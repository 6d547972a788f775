"""A staged write appears whole or not at all, to readers, after a failure and after a crash."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest

from genlore import Client, GenloreError
from genlore_kb.rules import column_store, packing
from genlore_kb.staging import cleanup, stages, transaction
from tests.helpers.rule_tables import COLLECTION, build_rows, mine_rules, query_rows, read_rule_state

PAIR = {"id": ["a", "b"], "group": ["1", "1"]}
TEAMS = {
    "name": "teams",
    "collection": COLLECTION,
    "data": {"rows": {}},
    "search": {"stop": {"generations": 1}},
}
WRITES = {
    "mine": lambda client: mine_rules(client, seed=2),
    "recheck": lambda client: client.recheck_rules(None, build_rows(seed=2), collection=COLLECTION),
    "approve": lambda client: client.approve_rule(5),
    "import": lambda client: client.import_grouping(build_rows(seed=2), COLLECTION, group_column="shape"),
    "cluster": lambda client: client.optimize(
        TEAMS | {"encoding": {"type": "clusters", "count": 2, "features": ["size"]}},
        data={"rows": build_rows(seed=2)},
        seed=1,
    ),
}
RESULT_TABLES = ("rules", "rule_evidence", "rule_chunks", "member_blocks", "groups")
TEMPORARY_TABLES = ("staged_writes", "rule_undo_log")


@pytest.fixture(autouse=True)
def use_small_stages(monkeypatch):
    monkeypatch.setattr(stages, "STAGE_ROW_COUNT", 100)
    monkeypatch.setattr(cleanup, "STAGE_ROW_COUNT", 100)
    monkeypatch.setattr(column_store, "CHUNK_SIZE", 100)


@contextmanager
def call_between_stages(callback):
    """Split every write wherever it may be split, and call `callback` in each gap."""
    end_stage = transaction._StagedWrite.end_stage

    def end_stage_and_call(write):
        end_stage(write)
        if write._collection == COLLECTION:
            callback()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transaction, "STAGE_SECONDS", -1)
        patch.setattr(transaction._StagedWrite, "end_stage", end_stage_and_call)
        yield


def read_state(client, kb):
    finished_runs = [run.id for run in client.list_runs(COLLECTION) if run.state not in ("queued", "running")]
    memberships = query_rows(kb, "SELECT * FROM memberships")
    return read_rule_state(client, kb) | {"runs": finished_runs, "memberships": memberships}


def count_rows(kb, tables):
    return {table: query_rows(kb, f"SELECT count(*) FROM {table}")[0][0] for table in tables}


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(target)) as writer:
        reader.backup(writer)
    return target


@pytest.mark.parametrize(
    ("write", "is_packed"), [*((write, False) for write in WRITES), ("mine", True), ("approve", True)]
)
def test_write_appears_whole_to_readers_and_after_a_crash(
    client, kb, tmp_path, monkeypatch, write, is_packed
):
    monkeypatch.setattr(packing, "MIN_PACKED_RULE_COUNT", 100 if is_packed else 10**6)
    mine_rules(client, seed=1)
    before, states, copies = read_state(client, kb), [], []
    counts_before = count_rows(kb, RESULT_TABLES)

    def observe_gap():
        states.append(read_state(client, kb))
        copies.append(copy_database(kb, tmp_path / f"crashed{len(copies)}.db"))

    with call_between_stages(observe_gap):
        WRITES[write](client)
    after = read_state(client, kb)
    is_committed = [state == after for state in states]
    assert before != after
    assert all(state in (before, after) for state in states)
    assert is_committed == sorted(is_committed)
    assert is_committed.count(False) >= (2 if is_packed or write != "approve" else 0)
    assert not any(count_rows(kb, TEMPORARY_TABLES).values())

    # No process holds the lock of a copy's staged write, as after a crash.
    for state, copy in list(zip(states, copies, strict=True))[::2]:
        with Client.local(copy) as survivor:
            assert not survivor.verify_database().problems
            for run in survivor.list_runs(COLLECTION, "interrupted"):
                survivor.cancel(run)
            survivor.delete_run(survivor.import_grouping(PAIR, COLLECTION, draft=True))
            assert read_state(survivor, copy) | {"runs": 0} == state | {"runs": 0}
        assert not any(count_rows(copy, TEMPORARY_TABLES).values())
        assert not query_rows(copy, "SELECT 1 FROM datasets WHERE hash LIKE 'staged%'")
        if not is_packed:
            expected_counts = counts_before if state == before else count_rows(kb, RESULT_TABLES)
            assert count_rows(copy, RESULT_TABLES) == expected_counts


def test_failed_write_leaves_nothing(client, kb):
    mine_rules(client, seed=1)
    tables = (*RESULT_TABLES, *TEMPORARY_TABLES, "runs", "datasets")
    before = read_state(client, kb), count_rows(kb, tables)
    gaps = []

    def fail_once_rules_have_changed():
        if not gaps and query_rows(kb, "SELECT 1 FROM rule_undo_log"):
            gaps.append(None)
            raise MemoryError

    with call_between_stages(fail_once_rules_have_changed), pytest.raises(GenloreError):
        WRITES["recheck"](client)
    assert (read_state(client, kb), count_rows(kb, tables)) == before


def test_other_collection_writes_between_stages(client):
    imported = []
    with call_between_stages(lambda: imported.append(client.import_grouping(PAIR, "other", draft=True))):
        run = mine_rules(client, seed=1)
    assert len(imported) > 5
    assert run.state == "succeeded"


def test_same_collection_waits_for_the_staged_write(client, kb):
    mine_rules(client, seed=1)
    with ThreadPoolExecutor(1) as pool, Client.local(kb) as other_server:
        rejections = []

        def reject_once():
            if not rejections:
                rejections.append(pool.submit(other_server.reject_rule, 1))
                assert not wait(rejections, timeout=0.3).done

        with call_between_stages(reject_once):
            run = WRITES["recheck"](client)
        assert (rejections[0].result().decision, rejections[0].result().run) in {
            ("rejected", run.id),
            ("rejected", "1"),
        }


def test_erase_preview_needs_no_write_lock_and_ignores_staged_rows(client, kb):
    mine_rules(client, seed=1)
    expected = client.erase("p1x7", COLLECTION, confirm=False).rules_removed
    with closing(sqlite3.connect(kb)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert client.erase("p1x7", COLLECTION, confirm=False).rules_removed == expected > 0

    counts = []

    def preview_once():
        if not counts and query_rows(kb, "SELECT 1 FROM rules WHERE run = 2"):
            counts.append(client.erase("p1x7", COLLECTION, confirm=False).rules_removed)

    with call_between_stages(preview_once):
        mine_rules(client, seed=2)
    assert counts == [expected]
