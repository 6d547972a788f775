"""A rule's versions, measurements and decisions, as a message."""

from datetime import datetime

from sqlite_utils import Database

from genlore_api.v1.curation_pb2 import ConfidenceEstimate, RuleHistory
from genlore_core.results.rule_evidence import compute_wilson_interval
from genlore_kb.rules import read, versions
from genlore_kb.rules.read import StoredRule
from genlore_kb.runs import runs
from genlore_server.encodings.rules.messages import build_rule_messages


def build_rule_history(db: Database, rule: StoredRule) -> RuleHistory:
    version_ids = versions.list_versions(db, [rule.id]) or [rule.id]  # a packed rule has no row
    measurements = [
        measurement for version in version_ids for measurement in _build_measurements(db, version)
    ]
    return RuleHistory(
        versions=build_rule_messages(read.load_rules_by_keys(db, None, version_ids)),
        measurements=sorted(measurements, key=lambda measurement: int(measurement.rule.run)),
        decisions=[
            RuleHistory.Decision(
                rule=str(decision.rule),
                action=decision.action,
                reason=decision.reason,
                caller=decision.caller,
                create_time=datetime.fromisoformat(decision.created_at),
            )
            for decision in versions.list_decisions(db, rule)
        ],
    )


def _build_measurements(db: Database, version: int) -> list[RuleHistory.Measurement]:
    evidence, measurements = read.load_rule_evidence(db, version), list[RuleHistory.Measurement]()
    pooled_count = pooled_covered = 0
    for record, message in zip(evidence, build_rule_messages(evidence), strict=True):
        if measurements:
            pooled_count, pooled_covered = (
                pooled_count + record.new_count,
                pooled_covered + record.new_covered,
            )
        run = runs.get_run(db, record.run)
        measurements.append(
            RuleHistory.Measurement(
                rule=message,
                action=run.action,
                caller=run.caller,
                create_time=datetime.fromisoformat(run.created_at),
                estimate=_build_estimate(record.count, record.covered),
                pooled=_build_estimate(pooled_count, pooled_covered),
            )
        )
    return measurements


def _build_estimate(count: int, covered: int) -> ConfidenceEstimate | None:
    if not covered:
        return None
    low, high = compute_wilson_interval(count, covered)
    return ConfidenceEstimate(count=count, covered=covered, confidence=count / covered, low=low, high=high)
