"""Page tokens are opaque, bound to their request, and survive a restart."""

from contextlib import closing

import pytest

from genlore import Client
from genlore._tables import build_file_message, load_content
from genlore_api.v1.groupings_pb2 import ListGroupingsRequest
from genlore_api.v1.operations_pb2 import ListAuditRecordsRequest
from genlore_api.v1.rules_pb2 import ApplyRulesRequest, ListRulesRequest
from genlore_api.v1.runs_pb2 import ListRunsRequest
from genlore_core.errors import InputError
from genlore_kb.database import KnowledgeBase
from genlore_server.transport.dispatch import SERVICES
from genlore_server.transport.paging import PageTokens
from tests.helpers.service import capture_error

RULE_FILTER = {"collection": "a"}
TABLE = {"file": build_file_message(load_content({"x": range(5)}))}
# Each RPC's request, the field of its entries, and a change to a parameter.
CASES = {
    "ListRuns": (ListRunsRequest(), "runs", {"collection": "a"}),
    "ListGroupings": (ListGroupingsRequest(), "groupings", {"published_only": True}),
    "ListRules": (ListRulesRequest(filter=RULE_FILTER), "rules", {"order_by": "lift"}),
    "ListAuditRecords": (
        ListAuditRecordsRequest(filter={"action": "change"}),
        "records",
        {"filter": {"caller": "x"}},
    ),
    "ApplyRules": (
        ApplyRulesRequest(filter=RULE_FILTER, table=TABLE),
        "predictions",
        {"table": {"columns": {"columns": [{"name": "z", "numbers": [1] * 5}]}}},
    ),
}


@pytest.fixture(scope="module")
def filled_kb(tmp_path_factory):
    path = tmp_path_factory.mktemp("paging") / "genlore.db"
    with Client.local(path) as client:
        for number in range(4):
            client.import_grouping([{"id": "s1", "group": "g"}, {"id": "s2", "group": "h"}], "a")
            client.add_rules(f"if x > {number} then y{number} == 1", "a")
    return path


def call_method(client, method, page_token="", page_size=2, **changes):
    request = type(CASES[method][0])(page_token=page_token, page_size=page_size)
    request.MergeFrom(CASES[method][0])
    request.MergeFrom(type(request)(**changes))
    return getattr(client.knowledge_base, method)(request)


def test_cases_cover_every_paged_rpc():
    methods = [method for service in SERVICES for method in service.methods]
    paged = [m for m in methods if "page_token" in m.input_type.fields_by_name and not m.server_streaming]
    assert {method.name for method in paged} == set(CASES)


@pytest.mark.parametrize("method", CASES)
def test_token_continues_after_restart_with_another_page_size(filled_kb, method):
    field = CASES[method][1]
    with Client.local(filled_kb) as client:
        expected = list(getattr(call_method(client, method, page_size=100), field))
        first = call_method(client, method)
    with Client.local(filled_kb) as client:
        rest = call_method(client, method, first.next_page_token, 100)
    assert len(expected) > 2 and not rest.next_page_token
    assert [*getattr(first, field), *getattr(rest, field)] == expected


@pytest.mark.parametrize("method", CASES)
def test_invented_or_misused_token_is_invalid_argument(filled_kb, method):
    with Client.local(filled_kb) as client:
        token = call_method(client, method).next_page_token
        other_method = "ListGroupings" if method == "ListRuns" else "ListRuns"
        foreign = call_method(client, other_method).next_page_token
        invalid = ["3", "0.0:1", "é" * 64, "0" * 64, token[:-2], token + "\n", foreign]
        errors = [capture_error(call_method, client, method, text) for text in invalid]
        errors.append(capture_error(call_method, client, method, token, **CASES[method][2]))
    assert {(code, "page_token must" in message) for code, message in errors} == {("INVALID_ARGUMENT", True)}


def test_token_hides_its_cursor_and_detects_every_changed_digit(kb, tmp_path):
    def decode_token(path, token):
        with closing(KnowledgeBase(path)) as base, base.read_transaction() as db:
            return PageTokens(db, ListRunsRequest(page_token=token)).decode_cursor()

    with closing(KnowledgeBase(kb)) as base, base.read_transaction() as db:
        token, neighbor = (PageTokens(db, ListRunsRequest()).encode_cursor(key, -0.5) for key in (7, 8))
    assert decode_token(kb, token) == (7, -0.5)
    assert sum(a == b for a, b in zip(token, neighbor, strict=True)) < len(token) / 2
    for index, digit in enumerate(token):
        with pytest.raises(InputError):
            decode_token(kb, token[:index] + "01"[digit == "0"] + token[index + 1 :])
    with pytest.raises(InputError):
        decode_token(tmp_path / "other.db", token)
