"""Convert a request's filter and sort order to the types of `genlore_kb.rules.query`."""

import re
from contextlib import suppress
from dataclasses import replace

from sqlite_utils import Database

from genlore_api.v1.rules_pb2 import RuleFilter
from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.results.rules import MEAN_MEASURES, Verdict
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.language.parser import parse_condition
from genlore_kb.errors import InvalidStateError, NotFoundError
from genlore_kb.rules import read
from genlore_kb.rules.column_store import FILTERABLE_MEASURES
from genlore_kb.rules.query import COMPARISONS, Filter, RangePredicate, SortOrder
from genlore_kb.rules.read import StoredRule
from genlore_kb.rules.verdicts import VERDICT_NAMES
from genlore_server.transport.request_context import RequestContext

_PREDICATE = re.compile(rf"\s*(\w+)\s*({'|'.join(COMPARISONS)})\s*([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*")
_MAX_PREDICATE_COUNT = 20
_MAX_FILTER_BYTES = 10_000


def parse_rule_filter(
    call: RequestContext, db: Database, requested: RuleFilter, write: bool = False
) -> Filter:
    if len(requested.where) > _MAX_PREDICATE_COUNT or requested.ByteSize() > _MAX_FILTER_BYTES:
        raise InputError(
            f"a filter must have at most {_MAX_PREDICATE_COUNT} where conditions "
            f"and {_MAX_FILTER_BYTES:,} bytes, got {len(requested.where)} and {requested.ByteSize():,}"
        )
    if not set(requested.verdicts) <= set(Verdict):
        raise InputError(
            f"a verdict is one of {format_list(list(VERDICT_NAMES.values()), len(VERDICT_NAMES))}"
        )
    if requested.decision not in ("", "approved", "rejected"):
        raise InputError(f'decision must be approved or rejected, got "{requested.decision[:40]}"')
    consequents = [requested.conclusion] if requested.conclusion else []
    with suppress(InputError):  # a text that is not a condition is a column name
        consequents += [parse_condition(text, parse_definitions({})).text for text in consequents]
    predicates = [_parse_predicate(part) for text in requested.where for part in text.split(" and ")]
    filter = Filter(None, None, requested.column, consequents, list(requested.verdicts), predicates)
    is_redundant = requested.redundant if requested.HasField("redundant") else None
    filter = replace(filter, is_redundant=is_redundant, decision=requested.decision)
    if not requested.run:
        return replace(filter, collections=call.list_readable_collections(requested.collection))
    run = call.get_authorized_run(db, requested.run, write)
    if run.kind != "rules":
        raise InvalidStateError(f"run {run.id} has {run.kind}, not rules")
    if not run.has_result:
        raise InvalidStateError(f"run {run.id} is {run.state}, and has no rules")
    if requested.collection not in ("", run.collection):
        raise InputError(f'run {run.id} is in the collection "{run.collection}"')
    return replace(filter, collections=[run.collection], run=run.id)


def resolve_collection(call: RequestContext, db: Database, requested: str, write: bool = False) -> str:
    """Authorize and return `requested` or, if that is empty, the only collection that has rules."""
    names = (
        [requested] if requested else read.list_collections_with_rules(db, call.list_readable_collections(""))
    )
    if len(names) != 1:
        raise InputError(f"say which collection{f': {format_list(names, 12)}' if names else ''}")
    call.authorize(names[0], write)
    return names[0]


def get_authorized_rule(call: RequestContext, db: Database, rule_id: str, write: bool = False) -> StoredRule:
    """Return the rule if the caller may read its collection or, with `write`, write to it."""
    if not re.fullmatch(r"[0-9]{1,18}", rule_id):
        raise NotFoundError(f'no rule "{rule_id[:40]}"; a rule\'s id is a number')
    rule = read.get_rule(db, int(rule_id))
    call.audit.add_resources(rule.collection, rules=[rule.id])
    if not call.permissions.can_access(rule.collection):
        call.audit.is_denied = True
        raise NotFoundError(f"no rule {rule.id}")  # indistinguishable from a missing rule
    call.authorize(rule.collection, write)
    return rule


def _parse_predicate(text: str) -> RangePredicate:
    if not (parts := _PREDICATE.fullmatch(text)):
        raise InputError(f'cannot read the bound "{text[:60]}"; write one such as confidence >= 0.9')
    return RangePredicate(_validate_measure(parts[1]), parts[2], float(parts[3]))


def _validate_measure(name: str) -> str:
    if name not in (measures := (*FILTERABLE_MEASURES, *MEAN_MEASURES)):
        raise InputError(f'unknown measure "{name[:40]}"{format_suggestion(name, measures)}')
    return name


def parse_sort_order(text: str) -> SortOrder:
    if not text:
        return SortOrder()
    name, _, direction = text.strip().partition(" ")
    if direction not in ("", "asc", "desc"):
        raise InputError(f'order by a measure, such as `lift`, `lift desc` or `lift asc`, got "{text[:60]}"')
    is_ascending = direction == "asc" if direction else name in ("p_value", "conditions")
    return SortOrder(_validate_measure(name), 1 if is_ascending else -1)
