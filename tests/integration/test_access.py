"""TLS, tokens and permissions, and the isolation of the server from a spec's contents."""

import json
import ssl
import stat
import subprocess
import threading
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from genlore import Client
from genlore_api.addresses import is_local_address
from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_api.v1.upkeep_pb2 import BackupRequest
from genlore_server.errors import StartupError
from genlore_server.settings import Settings
from genlore_server.transport.auth import TokenStore, issue_token
from genlore_server.transport.dispatch import SERVICES
from tests.helpers.commands import COMMAND
from tests.helpers.service import build_student_rows, build_teams_spec, capture_error, query_database

pytestmark = pytest.mark.xdist_group("access")
METHODS = [method for service in SERVICES for method in service.methods]


@pytest.fixture(scope="module")
def secure_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("guarded")
    command = "openssl req -x509 -newkey rsa:2048 -nodes"
    subject = "-keyout key.pem -out cert.pem -subj /CN=genlore -addext subjectAltName=IP:127.0.0.1 -days 1"
    subprocess.run(f"{command} {subject}".split(), cwd=directory, check=True, capture_output=True)
    permissions = {
        "admin": ([], ["*"]),
        "writer": ([], ["mine"]),
        "reader": (["mine"], []),
        "other": ([], ["theirs"]),
    }
    tokens = {
        name: issue_token(directory / "tokens.toml", name, *granted) for name, granted in permissions.items()
    }
    flags = "--listen 127.0.0.1:0 --metrics 127.0.0.1:0 "
    flags += "--tls-cert cert.pem --tls-key key.pem --tokens tokens.toml"
    with subprocess.Popen(
        [COMMAND, "serve", *flags.split()], cwd=directory, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            ready = process.stdout.readline().split()
            clients = {
                name: Client(ready[2], token=token, ca=directory / "cert.pem")
                for name, token in (tokens | {"anonymous": "", "unknown_caller": "genlore_wrong"}).items()
            }
            run = clients["writer"].optimize(build_teams_spec("mine"))
            yield SimpleNamespace(
                folder=directory, address=ready[2], metrics=ready[-1], tokens=tokens, run=run, **clients
            )
            for client in clients.values():
                client.close()
        finally:
            process.kill()


def call_with_bytes(client, method, data):
    call = client._channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}")
    return list(call(data, metadata=client.metadata))


@pytest.mark.parametrize("caller", ["anonymous", "unknown_caller"])
def test_call_without_valid_token_is_rejected_before_parsing(secure_server, caller):
    client = getattr(secure_server, caller)
    assert {
        capture_error(call_with_bytes, client, method, b"\xff not a message")[0] for method in METHODS
    } == {"UNAUTHENTICATED"}
    assert HealthStub(client._channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING


def test_upload_without_token_is_rejected_before_first_message(secure_server):
    refused = threading.Event()
    assert (
        capture_error(secure_server.anonymous.knowledge_base.UploadDataset, iter(refused.wait, True))[0]
        == "UNAUTHENTICATED"
    )
    refused.set()


def test_malformed_request_is_invalid_argument(secure_server):
    assert {
        capture_error(call_with_bytes, secure_server.admin, method, b"\xff\xff")[0] for method in METHODS
    } == {"INVALID_ARGUMENT"}


def build_scoped_request(method, run):
    """Serialize a request for the method that refers to the writer's run or collection, if it has one."""
    request, spec = GetMessageClass(method.input_type)(), json.dumps(build_teams_spec("mine"))
    fields = method.input_type.fields_by_name
    if "run" in fields:
        request.run = run
    elif "filter" in fields:
        request.filter.collection = "mine"
    elif "collection" in fields:
        request.collection = "mine"
    elif isinstance(request, RunRequest):
        request.spec.text = spec
    elif method.name == "UploadDataset":
        request.header.collection = "mine"
    else:
        return None
    if "item" in fields:
        request.item = "s001"
    return request.SerializeToString()


@pytest.mark.parametrize(
    "method", [m for m in METHODS if build_scoped_request(m, "1")], ids=lambda method: method.name
)
def test_call_on_unauthorized_collection_reveals_nothing(secure_server, method):
    code, message = capture_error(
        call_with_bytes, secure_server.other, method, build_scoped_request(method, secure_server.run.id)
    )
    if "run" in method.input_type.fields_by_name:
        absent = capture_error(
            call_with_bytes, secure_server.other, method, build_scoped_request(method, "777")
        )
        assert (code, message) == ("NOT_FOUND", absent[1].replace("777", secure_server.run.id))
    else:
        assert code == "PERMISSION_DENIED"


def test_read_token_allows_reads_and_denies_writes(secure_server):
    reader, run = secure_server.reader, secure_server.run
    assert reader.get_run(run).caller == "writer"
    assert reader.replay(run).run.id == run.id
    assert not reader.check(build_teams_spec("mine")).mistakes
    for attempt in (
        lambda: reader.start(build_teams_spec("mine")),
        lambda: reader.publish(run),
        lambda: reader.repair(run),
        lambda: reader.cancel(run),
        lambda: reader.upload(build_student_rows(), "mine"),
        lambda: reader.delete_run(run),
        lambda: reader.delete_collection("mine"),
        lambda: reader.erase("s001", "mine", confirm=False),
    ):
        assert capture_error(attempt)[0] == "PERMISSION_DENIED"


def test_rule_decisions_need_write_access_and_record_the_caller(secure_server):
    writer, reader, other = secure_server.writer, secure_server.reader, secure_server.other
    run = writer.add_rules("if x > 1 then y == 1", "mine")
    [rule] = run.rules
    for method in (Client.approve_rule, Client.reject_rule, Client.delete_rule):
        assert capture_error(method, reader, rule)[0] == "PERMISSION_DENIED"
        assert capture_error(method, other, rule) == ("NOT_FOUND", f"no rule {rule.id}")
    assert capture_error(other.get_rule_history, rule)[0] == "NOT_FOUND"
    own_run = other.add_rules("if x > 1 then y == 1", "theirs")
    for pair in ((run, own_run), (own_run, run)):
        assert capture_error(other.diff_runs, *pair) == ("NOT_FOUND", f"no run {run.id}")
    writer.approve_rule(rule)
    assert [decision.caller for decision in reader.get_rule_history(rule).decisions] == ["writer"]


def test_lists_and_datasets_are_limited_to_authorized_collections(secure_server):
    secure_server.other.optimize(build_teams_spec("theirs"))
    for client, visible in (
        (secure_server.other, {"theirs"}),
        (secure_server.reader, {"mine"}),
        (secure_server.admin, {"mine", "theirs"}),
    ):
        assert {run.collection for run in client.list_runs()} == visible
        assert {grouping.collection for grouping in client.list_groupings()} == visible
    dataset = secure_server.writer.upload(build_student_rows(salt=3), "mine")
    assert (
        capture_error(secure_server.other.start, build_teams_spec("theirs"), data={"students": dataset})[0]
        == "INVALID_ARGUMENT"
    )


def test_backup_requires_all_collections_and_writes_no_server_file(secure_server, tmp_path):
    assert capture_error(secure_server.writer.backup, tmp_path / "copy.db")[0] == "PERMISSION_DENIED"
    request = BackupRequest(location=str(tmp_path / "named.db"))
    parts = list(secure_server.admin.knowledge_base.Backup(request, metadata=secure_server.admin.metadata))
    assert parts[0].chunk.startswith(b"SQLite format 3")
    assert not list(tmp_path.iterdir())


def test_token_is_issued_and_revoked_without_restart(secure_server, genlore, tmp_path, monkeypatch):
    for variable in ("GENLORE_TOKEN", "GENLORE_CA"):
        monkeypatch.setenv(variable, "")
    file = secure_server.folder / "tokens.toml"
    before = file.read_text()
    token = genlore("token", "late", "--read", "mine", "--tokens", file).out
    assert token.strip() not in file.read_text()
    assert genlore("token", "late", "--tokens", file).status == 2
    (tmp_path / "token").write_text(token)
    show = (
        "--token-file",
        "token",
        "--ca",
        secure_server.folder / "cert.pem",
        "show",
        secure_server.run.id,
        "--json",
    )
    assert genlore(*show, "--server", secure_server.address).json["run"] == secure_server.run.id
    file.write_text("not = [toml")
    assert capture_error(secure_server.admin.get_run, secure_server.run)[0] == "UNAUTHENTICATED"
    file.write_text(before)
    assert "does not know that token" in genlore(*show, "--server", secure_server.address).err
    assert secure_server.admin.get_run(secure_server.run)


@pytest.mark.parametrize("tls", [False, True], ids=["plaintext", "untrusted certificate"])
def test_connection_without_trusted_tls_fails(secure_server, tls):
    with Client(
        secure_server.address, token=secure_server.tokens["admin"], tls=tls, retry_seconds=0
    ) as client:
        assert capture_error(client.get_run, secure_server.run)[0] == "UNAVAILABLE"


def test_metrics_require_tls_and_token(secure_server):
    tls = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=secure_server.folder / "cert.pem")
    )
    opener, url = (
        urllib.request.build_opener(urllib.request.ProxyHandler({}), tls),
        f"https://{secure_server.metrics}/metrics",
    )
    with pytest.raises(urllib.error.HTTPError, match="401"):
        opener.open(url)
    page = (
        opener.open(urllib.request.Request(url, headers=dict(secure_server.reader.metadata))).read().decode()
    )
    assert 'genlore_calls_total{code="OK",method="Optimize"}' in page
    assert 'genlore_runs_total{kind="groups",state="succeeded"}' in page
    assert "genlore_queue_places" in page
    assert '"mine"' not in page


def test_database_and_token_files_have_mode_0600(secure_server):
    files = [*secure_server.folder.glob("genlore.db*"), secure_server.folder / "tokens.toml"]
    assert len(files) >= 5
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


# Settings validates on construction, so these tests never bind a socket.
@pytest.mark.parametrize(
    "address", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "localhost.example:1", "127.0.0.1.example:1"]
)
@pytest.mark.parametrize("setting", ["listen", "metrics"])
def test_settings_with_non_loopback_address_require_tls_and_tokens(kb, address, setting):
    tls, tokens = {"tls_cert": kb, "tls_key": kb}, {"tokens": kb}
    for security_options in ({}, tls, tokens):
        with pytest.raises(StartupError, match="refusing to listen"):
            Settings(kb, **{setting: address}, **security_options)
    assert Settings(kb, **{setting: address}, **tls, **tokens)


def test_serve_command_rejects_invalid_address(genlore, monkeypatch):
    monkeypatch.setattr(
        "genlore_server.standalone.run_server", lambda *_: pytest.fail("it would have listened")
    )
    refused = genlore("serve", "--listen", "0.0.0.0:50051")
    assert (refused.status, "refusing to listen" in refused.err) == (1, True)
    for address in (":50051", "50051", "", "127.0.0.1:70000"):
        assert "HOST:PORT" in genlore("serve", "--listen", address).err
    assert all(map(is_local_address, ["127.0.0.1:1", "127.8.0.1:1", "[::1]:1", "localhost:1", "unix:s"]))


@pytest.mark.parametrize(
    "text", ["a = 1", "[a]\nread = ['x']", f"[a]\nsha256 = '{'0' * 64}'\nread = 'xy'", "["]
)
def test_token_store_with_invalid_file_raises_startup_error(tmp_path, text):
    (tmp_path / "tokens").write_text(text)
    with pytest.raises(StartupError, match="tokens"):
        TokenStore(tmp_path / "tokens")


def test_spec_cannot_read_server_files_or_execute_code(remote, server, tmp_path, name):
    roster, marker = tmp_path / "roster.csv", tmp_path / "marker"
    roster.write_text("id,gpa,hours\n" + "".join(f"private{n},{n},1\n" for n in range(8)))
    touch = f"open({str(marker)!r}, 'w')"
    joined = {"rows": build_student_rows(), "join": {"file": str(roster), "by": "id"}}
    specs = [
        *(
            build_teams_spec(name, data={"students": table})
            for table in (str(roster), roster.as_uri(), joined)
        ),
        *(
            build_teams_spec(name, fitness=[{"maximize": f}])
            for f in (touch, "().__class__", f"total(eval({touch!r}))")
        ),
        build_teams_spec(name, let={"x": touch}, fitness=[{"balance": "x"}]),
        build_teams_spec(name, data={"students": {"rows": build_student_rows(), "where": touch}}),
    ]
    for text in [*map(json.dumps, specs), f"name: !!python/object/apply:builtins.open [{marker}, w]"]:
        code, message = capture_error(remote.solver.StartRun, RunRequest(spec={"text": text}))
        assert (code, "private" in message) == ("INVALID_ARGUMENT", False)
    assert not marker.exists()
    assert not query_database(server.kb, "SELECT 1 FROM collections WHERE name = ?", name)
