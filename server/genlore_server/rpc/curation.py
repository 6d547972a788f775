"""Handlers that approve, reject and delete a rule, and return its history."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlite_utils import Database

from genlore_api.v1 import curation_pb2 as pb
from genlore_api.v1.rule_types_pb2 import Rule
from genlore_core.errors import InputError
from genlore_kb.admin import deletion
from genlore_kb.rules import delete, packing, read, versions
from genlore_server.encodings.rules.filters import get_authorized_rule
from genlore_server.encodings.rules.history import build_rule_history
from genlore_server.encodings.rules.messages import build_rule_messages
from genlore_server.transport.request_context import RequestContext, rpc

_MAX_REASON_LENGTH = 2_000


@rpc("ApproveRule")
def approve_rule(call: RequestContext, request: pb.DecideRuleRequest) -> Rule:
    return _decide_rule(call, request, "approved")


@rpc("RejectRule")
def reject_rule(call: RequestContext, request: pb.DecideRuleRequest) -> Rule:
    return _decide_rule(call, request, "rejected")


@rpc("DeleteRule")
def delete_rule(call: RequestContext, request: pb.DecideRuleRequest) -> pb.DeleteRuleResponse:
    _validate_reason(request.reason)
    with _open_rule_write(call, request.rule) as (db, rule):
        version_ids = versions.list_versions(db, [rule.id])
        run_ids = delete.delete_rules(db, rule.collection, version_ids)
        deletion.mark_unreplayable(db, run_ids, f"rule {rule.id} has been deleted from its result")
        for run in run_ids:
            versions.record_decision(db, rule, "deleted", request.reason, call.caller, run)
        call.audit.save_change(db)
    return pb.DeleteRuleResponse(deleted_rules=map(str, version_ids), unreplayable_runs=map(str, run_ids))


@rpc("GetRuleHistory")
def get_rule_history(call: RequestContext, request: pb.GetRuleHistoryRequest) -> pb.RuleHistory:
    with call.kb.read_transaction() as db:
        return build_rule_history(db, get_authorized_rule(call, db, request.rule))


def _decide_rule(call: RequestContext, request: pb.DecideRuleRequest, action: versions.Action) -> Rule:
    _validate_reason(request.reason)
    with _open_rule_write(call, request.rule) as (db, rule):
        versions.record_decision(db, rule, action, request.reason, call.caller)
        versions.update_versions(db, [rule.id])
        call.audit.save_change(db)
        return build_rule_messages([read.get_rule(db, rule.id)])[0]


@contextmanager
def _open_rule_write(call: RequestContext, rule_id: str) -> Iterator[tuple[Database, read.StoredRule]]:
    with call.kb.read_transaction() as db:
        rule = get_authorized_rule(call, db, rule_id, write=True)
    with call.open_collection_write(rule.collection) as db:
        packing.unpack_rules(db, rule.collection)
        yield db, read.get_rule(db, rule.id)


def _validate_reason(reason: str) -> None:
    if len(reason) > _MAX_REASON_LENGTH:
        raise InputError(f"reason must have at most {_MAX_REASON_LENGTH:,} characters, got {len(reason):,}")
