"""Any damage is DATA_LOSS, `genlore verify` finds it, and it is never backed up."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from genlore import Client, DataLossError
from genlore_kb import migrations
from genlore_kb.admin import integrity
from genlore_kb.database import KnowledgeBase
from genlore_server.transport.auth import issue_token
from tests.helpers.commands import ROOT, start_server
from tests.helpers.service import build_student_rows, build_teams_spec, capture_error, query_database

MESSAGE = "genlore.db is damaged; restore a backup"


@pytest.fixture(scope="module")
def intact_directory(tmp_path_factory):
    """A knowledge base with a run of each kind that 0.1.0 stored, and a backup of it."""
    directory = tmp_path_factory.mktemp("intact")
    with closing(sqlite3.connect(directory / "genlore.db")) as db:
        db.executescript((ROOT / "tests/kb/frozen/001.sql").read_text(encoding="utf-8"))
    with Client.local(directory / "genlore.db") as client:
        client.backup(directory / "monday.db")
    return directory


@pytest.fixture
def kb(intact_directory, tmp_path):
    return shutil.copyfile(intact_directory / "genlore.db", tmp_path / "genlore.db")


def overwrite_bytes(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def overwrite_root_page(path, name):
    [(page,)] = query_database(path, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    overwrite_bytes(path, (page - 1) * 4096, b"\xab" * 4096)


def assert_verification_fails(genlore):
    verified = genlore("verify", "--json")
    assert (verified.status, verified.json["intact"]) == (1, False)
    assert MESSAGE in verified.err
    return verified.json["problems"]


def assert_data_loss(genlore, caplog, *arguments):
    finished = genlore(*arguments)
    assert (finished.status, MESSAGE in finished.err) == (1, True), finished.err
    assert "Traceback" not in finished.err
    assert not re.search(r"\.py:\d", caplog.text)
    return finished.err


def test_old_new_and_erased_content_is_intact(kb, genlore):
    with Client.local(kb) as client:
        client.optimize(build_teams_spec("new"), data={"students": build_student_rows()})
        assert client.erase("s001", "frozen", confirm=True).found
    assert genlore("verify", "--json").json == {"intact": True, "problems": [], "error": ""}
    assert genlore("verify")[:2] == (0, "The knowledge base is intact.\n")


@pytest.mark.parametrize("table", ["groups", "runs", "runs_by_state"])
def test_malformed_page_is_reported_with_the_backups(kb, genlore, caplog, intact_directory, table):
    overwrite_root_page(kb, table)
    for arguments in (["show", 1], ["backup", "copy.db"], ["repair", 1]):
        assert str(intact_directory / "monday.db") in assert_data_loss(genlore, caplog, *arguments)
    assert_verification_fails(genlore)
    assert [path.name for path in kb.parent.iterdir()] == ["genlore.db"]


@pytest.mark.parametrize("length", [1, 50, 4096, 40960, -4096, -100])
def test_truncated_file_is_refused_and_left_unchanged(kb, genlore, length):
    kb.write_bytes(truncated := kb.read_bytes()[:length])
    with pytest.raises(DataLossError, match=MESSAGE) as raised:
        Client.local(kb)
    assert raised.value.code.name == "DATA_LOSS"
    assert_verification_fails(genlore)
    assert kb.read_bytes() == truncated


def test_empty_file_is_not_intact(kb, genlore):
    kb.write_bytes(b"")
    assert assert_verification_fails(genlore) == ["the file is empty"]


@pytest.mark.parametrize("command", ["runs", "show 1", "backup copy.db", "erase a --collection c --yes"])
def test_empty_file_is_not_read_as_a_new_knowledge_base(kb, genlore, command):
    kb.write_bytes(b"")
    result = genlore(*command.split())
    assert result.status == 1 and "is damaged; restore a backup (it is empty)" in result.err
    assert genlore("schema").status == 0 and kb.read_bytes() == b""


@pytest.mark.parametrize("offset", [0, 16, 19, 21, 47, 100])
def test_bad_header_is_reported(kb, genlore, caplog, offset):
    overwrite_bytes(kb, offset, b"\x63")
    assert_data_loss(genlore, caplog, "runs")
    assert_verification_fails(genlore)


@pytest.mark.parametrize(
    ("change", "command", "expected_problem"),
    [
        ("runs SET notes = '[1'", "show", "a value of runs.notes cannot be decoded"),
        ("runs SET measures = '[[]]'", "show", "the result of run 1 cannot be decoded"),
        ("runs SET created_at = 'x'", "show", "a value of runs.created_at cannot be decoded"),
        ("runs SET seed = 'x'", "show", "a value of runs.seed cannot be decoded"),
        ("runs SET state = 'suc'", "show", "a value of runs.state cannot be decoded"),
        ("groups SET name = CAST(x'ff' AS TEXT)", "show", "a value of groups.name cannot be decoded"),
        ("groups SET figures = '{'", "show", "a value of groups.figures cannot be decoded"),
        ("dataset_columns SET arrays = x'00'", "repair", "dataset 2 does not match its hash"),
        (
            "dataset_columns SET arrays = zeroblob(length(arrays))",
            "replay",
            "dataset 2 does not match its hash",
        ),
        ("specs SET text = text || ' '", "replay", "spec 1 does not match its hash"),
        ("rule_chunk_fields SET data = x''", None, "rule chunk"),
        (
            "member_blocks SET run = 99 WHERE run = 1 AND group_number < 3",
            None,
            "member_blocks refers to a missing row of runs, in 2 of its rows",
        ),
    ],
)
def test_damaged_value_is_reported(kb, genlore, caplog, change, command, expected_problem):
    query_database(kb, f"UPDATE {change}")
    if command:
        assert_data_loss(genlore, caplog, command, 1)
    assert assert_verification_fails(genlore)[0].startswith(expected_problem)
    assert_data_loss(genlore, caplog, "backup", "copy.db")
    assert not kb.with_name("copy.db").exists()


def test_run_that_cannot_store_its_result_is_data_loss(kb, intact_directory):
    overwrite_root_page(kb, "terms")
    with Client.local(kb) as client:
        for call in (client.optimize, lambda spec: client.wait(client.start(spec))):
            code, message = capture_error(call, build_teams_spec("new"))
            assert (code, MESSAGE in message, "monday.db" in message) == ("DATA_LOSS", True, True)


def test_verification_and_the_list_of_backups_need_every_collection(kb, tmp_path):
    tokens = tmp_path / "tokens.toml"
    tenant_token, admin_token = (
        issue_token(tokens, "tenant", ["frozen"], []),
        issue_token(tokens, "admin", ["*"], []),
    )
    with (
        start_server(kb, "--tokens", tokens, "--log-level", "error") as server,
        Client(server.address, token=tenant_token) as tenant,
        Client(server.address, token=admin_token) as admin,
    ):
        assert capture_error(tenant.verify_database)[0] == "PERMISSION_DENIED"
        assert admin.verify_database().intact
        query_database(kb, "UPDATE runs SET notes = '['")
        assert admin.verify_database().problems[0] == "a value of runs.notes cannot be decoded"
        for client, expects_backups in ((tenant, False), (admin, True)):
            code, message = capture_error(client.get_run, 1)
            assert (code, "monday.db" in message) == ("DATA_LOSS", expects_backups)


def test_unexpected_error_is_not_blamed_on_an_intact_file(kb):
    with closing(KnowledgeBase(kb)) as base:
        assert base.diagnose_error(error := ValueError()) is error


def test_every_json_column_of_the_first_format_is_checked():
    schema = "".join(path.read_text() for path in (migrations.SCHEMA_DIRECTORY / "001").glob("*.sql"))
    documented = {
        (table, column)
        for table, body in re.findall(r"CREATE TABLE (\w+) (.*?)\n\)", schema, re.DOTALL)
        for column in re.findall(r'(\w+)"? TEXT.*-- JSON', body)
    }
    checked = {(table, column) for table, columns in integrity.JSON_COLUMNS.items() for column in columns}
    assert documented - checked == {("rule_evidence", "wording")}  # the second format drops it
