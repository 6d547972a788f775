"""The audit log and the list of collections, on a server that two teams share."""

from contextlib import ExitStack
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from genlore import Client
from genlore_api.v1.rules_pb2 import ExportRulesRequest
from genlore_server.audit.recorder import get_local_caller
from genlore_server.transport.auth import issue_token
from tests.helpers.commands import start_server
from tests.helpers.service import (
    build_slow_spec,
    build_student_rows,
    build_teams_spec,
    capture_error,
    query_database,
    wait_until,
)

pytestmark = pytest.mark.xdist_group("audit")
ROSTER = [
    {"id": "zq7741", "name": "Zofia Quillfeather", "group": "g"},
    {"id": "ab1234", "name": "Anton Birch", "group": "g"},
]


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    directory = tmp_path_factory.mktemp("teams")
    rights = {"admin": ([], ["*"]), "ann": ([], ["a", "a2"]), "bob": ([], ["b"]), "reader": (["a"], [])}
    tokens = {name: issue_token(directory / "tokens", name, *granted) for name, granted in rights.items()}
    with start_server(directory / "kb.db", "--tokens", directory / "tokens") as server, ExitStack() as stack:
        clients = {
            name: stack.enter_context(Client(server.address, token=token))
            for name, token in (tokens | {"stranger": "genlore_wrong"}).items()
        }
        clients["bob"].import_grouping(ROSTER, "b")
        yield SimpleNamespace(kb=server.kb, run=clients["ann"].import_grouping(ROSTER, "a"), **clients)


def list_events(client, count, *arguments, **filters):
    """Wait for `count` matching records, and return them oldest first."""

    def find_events():
        records = list(client.list_audit_records(*arguments, **filters))[::-1]
        return len(records) >= count and [(r.caller, r.method, r.action, r.outcome) for r in records]

    return wait_until(find_events)


def test_log_follows_a_run_from_creation_to_deletion(teams):
    run = teams.ann.optimize(build_teams_spec("a"))
    teams.reader.export(run, format="csv")
    assert capture_error(teams.reader.publish, run)[0] == "PERMISSION_DENIED"
    assert capture_error(teams.bob.get_run, run)[0] == "NOT_FOUND"
    teams.ann.publish(run)
    teams.ann.delete_run(run)
    assert list_events(teams.ann, 6, run=run) == [
        ("ann", "Optimize", "change", "OK"),
        ("reader", "StreamRunExport", "export", "OK"),
        ("reader", "PublishGrouping", "change", "PERMISSION_DENIED"),
        ("bob", "GetRun", "read", "PERMISSION_DENIED"),
        ("ann", "PublishGrouping", "change", "OK"),
        ("ann", "DeleteRun", "delete", "OK"),
    ]
    assert not list(teams.bob.list_audit_records(run=run))


def test_log_names_rules_and_datasets(teams):
    [rule] = teams.ann.add_rules("if gpa > 1 then y == 1", "a2").rules
    dataset = teams.ann.upload(build_student_rows(salt=5), "a2")
    teams.ann.apply_rules(None, dataset, collection="a2")
    teams.ann.reject_rule(rule)
    assert list_events(teams.ann, 1, rule=rule.id) == [("ann", "RejectRule", "change", "OK")]
    events = list_events(teams.ann, 2, "a2", dataset=dataset.id)
    assert [event[1] for event in events] == ["UploadDataset", "StreamPredictions"]


def test_list_of_all_collections_is_recorded_in_each(teams):
    list(teams.admin.list_groupings())
    assert list_events(teams.bob, 1, method="ListGroupings") == [("admin", "ListGroupings", "read", "OK")]


def test_export_of_all_collections_is_recorded_in_each(teams, tmp_path):
    teams.bob.add_rules("if x > 1 then y == 1", "b")
    assert list(
        teams.admin.knowledge_base.StreamRuleExport(ExportRulesRequest(), metadata=teams.admin.metadata)
    )
    teams.admin.backup(tmp_path / "copy.db")
    events = list_events(teams.bob, 2, action="export")
    assert [event[:2] for event in events] == [("admin", "StreamRuleExport"), ("admin", "Backup")]


def test_log_needs_write_access_and_hides_other_collections(teams):
    capture_error(teams.stranger.get_run, "1")
    assert list_events(teams.admin, 1, outcome="unauthenticated") == [
        ("", "GetRun", "read", "UNAUTHENTICATED")
    ]
    assert {record.collection for record in teams.bob.list_audit_records()} == {"b"}
    for client, collection in ((teams.reader, ""), (teams.reader, "a"), (teams.bob, "a")):
        assert capture_error(list, client.list_audit_records(collection))[0] == "PERMISSION_DENIED"


def test_log_holds_no_text_from_requests(teams):
    for attempt in (
        lambda: teams.ann.erase("a", "Quillfeather", confirm=True),
        lambda: teams.admin.erase("a", "Quillfeather", confirm=True),
        lambda: teams.ann.get_run("Quillfeather"),
        lambda: teams.ann.export(teams.run, format="Quillfeather"),
        lambda: teams.ann.optimize(build_teams_spec("a", fitness=[{"balance": "Quillfeather"}])),
        lambda: teams.ann.apply_rules(None, ROSTER, collection="a", column="Quillfeather"),
    ):
        capture_error(attempt)
    teams.ann.erase("Zofia Quillfeather", "a", confirm=False)
    assert list_events(teams.ann, 1, method="EraseItem") == [("ann", "EraseItem", "read", "OK")]
    text = str(query_database(teams.kb, "SELECT * FROM audit_log")).lower()
    assert [secret for secret in ("quill", "zq7741", "genlore_") if secret in text] == []


def test_collections_are_limited_to_the_token(teams):
    assert [collection.name for collection in teams.reader.list_collections()] == ["a"]
    [summary] = teams.bob.list_collections()
    assert (summary.name, summary.published_groupings, summary.dataset_rows) == ("b", 1, 2)
    assert {"a", "b"} <= {collection.name for collection in teams.admin.list_collections()}


def test_prune_needs_write_access_and_only_admin_may_prune_the_log(teams):
    for client, arguments in (
        (teams.reader, {"draft_days": 1}),
        (teams.bob, {"collection": "a", "draft_days": 1}),
        (teams.bob, {"collection": "b", "audit_days": 0}),
    ):
        assert capture_error(client.prune, **arguments, confirm=True)[0] == "PERMISSION_DENIED"
    draft = teams.ann.import_grouping(ROSTER, "a", draft=True)
    assert not teams.bob.prune(draft_days=0, confirm=True).collections
    assert teams.ann.get_run(draft)


def test_acknowledged_changes_keep_their_records_after_kill(kb):
    with start_server(kb) as server, Client(server.address) as client:
        client.import_grouping(ROSTER, "a")
        client.cancel(client.start(build_slow_spec("a")))
        client.erase("zq7741", "a", confirm=True)
        client.delete_collection("a")
        server.process.kill()
    methods = ["ImportGrouping", "StartRun", "CancelRun", "EraseItem", "DeleteCollection"]
    sql = "SELECT method FROM audit_log WHERE collection = 'a' AND outcome = 'OK' AND action != 'read'"
    assert query_database(kb, sql) == [(method,) for method in methods]


def test_erasure_redacts_caller_dataset_and_deleted_collection(client, kb):
    collection = "thesis of zq7741"
    client.import_grouping(ROSTER, collection)
    [(dataset_id,)] = query_database(kb, "SELECT hash FROM datasets")
    query_database(kb, "UPDATE audit_log SET caller = 'local:zq7741'")
    report = client.erase("zq7741", collection, confirm=True)
    assert [leftover.table for leftover in report.leftovers] == ["collections"]
    client.delete_collection(collection)
    capture_error(client.delete_collection, collection)
    list_events(client, 1, outcome="NOT_FOUND")
    assert len(list(client.list_audit_records("thesis of [erased]"))) == 3
    data = b"".join(path.read_bytes() for path in kb.parent.glob("genlore.db*"))
    assert b"zq7741" not in data and dataset_id.encode() not in data


def test_commands_list_collections_and_records(genlore, client, kb):
    assert genlore("collections").out == "No collections.\n"
    run = client.import_grouping(ROSTER, "a")
    client.add_rules("if x > 1 then y == 1", "a")
    [summary] = genlore("collections", "--json").json["collections"]
    assert (summary["name"], summary["runs"], summary["rules"], summary["datasets"]) == ("a", 2, 1, 1)
    assert genlore("collections").out.splitlines()[1].split()[:7] == ["a", "2", "0", "1", "1", "1", "2"]
    [record] = genlore("audit", "--run", run.id, "--since", "2020-01-01", "--json").json["records"]
    assert (record["caller"], record["method"], record["runs"]) == (
        get_local_caller(),
        "ImportGrouping",
        [run.id],
    )
    assert "AddRules" in genlore("audit", "--action", "change", "--limit", "1").out
    assert genlore("audit", "--until", "2020-01-01").out == "No records.\n"
    assert not list(client.list_audit_records(since=datetime.now() + timedelta(minutes=1)))
    for arguments in (["--action", "exprot"], ["--run", "x"], ["--since", "yesterday"]):
        assert genlore("audit", *arguments).status == 2, arguments
