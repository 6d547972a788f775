"""A rule's versions, measurements and decisions."""

from typing import Any

from genlore.rules import Rule
from genlore_api.v1.curation_pb2 import ConfidenceEstimate, RuleHistory
from genlore_cli.output import format_local_time, message_to_dict, print_line, print_table
from genlore_cli.views.rules import MEAN_HEADER, format_mean_cells, rules_to_dicts


def print_history(history: RuleHistory) -> None:
    for version in map(Rule, history.versions):
        state = "superseded" if version.is_superseded else f"current, {version.verdict}"
        print_line(
            f"Rule {version.id} ({', '.join(filter(None, [state, version.decision]))}): {version}", "bold"
        )
    print_line()
    header = ["Run", "When", "Action", "Rule", "Verdict"]
    if not history.measurements:
        print_line("No measurements: its runs are deleted.")
    elif any(measurement.rule.HasField("mean") for measurement in history.measurements):
        rows = (_format_origin(m) + format_mean_cells(Rule(m.rule)) for m in history.measurements)
        print_table([*header, *MEAN_HEADER], rows)
    else:
        rows = (_format_origin(m) + _format_confidence_cells(m) for m in history.measurements)
        print_table([*header, "Right", "Confidence", "95% interval", "Pooled since stored"], rows)
    if history.decisions:
        print_line()
        print_table(
            ["When", "Rule", "Decision", "By", "Reason"],
            (
                [format_local_time(d.create_time), d.rule, d.action, d.caller, d.reason]
                for d in history.decisions
            ),
        )


def history_to_dict(history: RuleHistory) -> dict[str, Any]:
    """Each measurement has the fields of a listed rule, beside its own."""
    rules = rules_to_dicts(Rule(measurement.rule) for measurement in history.measurements)
    return {
        "versions": rules_to_dicts(map(Rule, history.versions)),
        "measurements": [
            message_to_dict(measurement) | rule | {"rule": rule["id"]}
            for measurement, rule in zip(history.measurements, rules, strict=True)
        ],
        "decisions": list(map(message_to_dict, history.decisions)),
    }


def _format_origin(measurement: RuleHistory.Measurement) -> list[object]:
    rule = Rule(measurement.rule)
    return [
        rule.run,
        format_local_time(measurement.create_time),
        measurement.action,
        rule.id,
        rule.verdict + ", same rows" * rule.is_repeat,
    ]


def _format_confidence_cells(measurement: RuleHistory.Measurement) -> list[object]:
    rule, estimate, pooled = measurement.rule, measurement.estimate, measurement.pooled
    return [
        f"{rule.count:,} of {rule.covered:,}" if rule.rows else "",
        f"{estimate.confidence:.1%}" if estimate.covered else "",
        _format_interval(estimate) if estimate.covered else "",
        f"{pooled.count:,} of {pooled.covered:,} ({_format_interval(pooled)})" if pooled.covered else "",
    ]


def _format_interval(estimate: ConfidenceEstimate) -> str:
    return f"{estimate.low:.1%} to {estimate.high:.1%}"
