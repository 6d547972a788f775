"""Deciding about stored rules, and following rules and runs over time."""

from genlore._runs import RunsMixin
from genlore.analyses import RuleHistory, RunDiff
from genlore.rules import Rule
from genlore.run import RunOrId, get_run_id
from genlore_api.v1 import curation_pb2 as pb
from genlore_api.v1.diff_pb2 import DiffRunsRequest

RuleOrId = Rule | str | int


class CurationMixin(RunsMixin):
    def approve_rule(self, rule: RuleOrId, reason: str = "") -> Rule:
        """Approve this version of a rule, and make it the current one. It undoes a rejection."""
        return Rule(self._call_unary(self.knowledge_base.ApproveRule, _build_decision(rule, reason)))

    def reject_rule(self, rule: RuleOrId, reason: str = "") -> Rule:
        """Reject every version of a rule, so that none is applied, even if it is mined again."""
        return Rule(self._call_unary(self.knowledge_base.RejectRule, _build_decision(rule, reason)))

    def delete_rule(self, rule: RuleOrId, reason: str = "") -> pb.DeleteRuleResponse:
        """Delete every version of a rule and its evidence, from the collection and from its runs."""
        request = _build_decision(rule, reason)
        response: pb.DeleteRuleResponse = self._call_unary(self.knowledge_base.DeleteRule, request)
        return response

    def get_rule_history(self, rule: RuleOrId) -> RuleHistory:
        """A rule's `versions`, `measurements` with their intervals, and `decisions`, oldest first."""
        request = pb.GetRuleHistoryRequest(rule=_get_rule_id(rule))
        return RuleHistory(self._call_unary(self.knowledge_base.GetRuleHistory, request))

    def diff_runs(self, before: RunOrId, after: RunOrId) -> RunDiff:
        """What differs between two runs of one kind: rules or groups, terms, specs and tables."""
        request = DiffRunsRequest(before=get_run_id(before), after=get_run_id(after))
        return RunDiff(self._call_unary(self.knowledge_base.DiffRuns, request))


def _get_rule_id(rule: RuleOrId) -> str:
    return rule.id if isinstance(rule, Rule) else str(rule)


def _build_decision(rule: RuleOrId, reason: str) -> pb.DecideRuleRequest:
    return pb.DecideRuleRequest(rule=_get_rule_id(rule), reason=reason)
