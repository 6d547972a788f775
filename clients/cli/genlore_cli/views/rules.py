"""Rules, with their measures and verdicts."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from genlore import Client, Run
from genlore.rules import VERDICTS, Rule
from genlore_api.formatting import format_count
from genlore_cli.output import print_line, print_table

MEAN_HEADER = ("Rows", "Mean", "Shift", "Impact")
_VERDICT_ORDER = (
    "new",
    "subsumed",
    "exception",
    "contradicts",
    "strengthened",
    "confirmed",
    "inconclusive",
    "weakened",
)


def print_solution(client: Client, run: Run) -> None:
    summary = run.message.rules
    rules = list(map(Rule, summary.first))
    if run.action == "recheck" and summary.rule_count > len(rules) and summary.verdicts["weakened"]:
        weakened = client.list_rules(run, verdict="weakened", page_size=len(rules))
        rules = [rule for _, rule in zip(rules, weakened, strict=False)]
    if summary.is_classifier:
        _print_classifier(rules)
    elif rules:
        print_rules(rules)
    if omitted_count := summary.rule_count - len(rules):
        print_line(f"and {omitted_count:,} more: genlore rules list --run {run.id}")
    if summary.faded_count:
        weakened_text = _format_rule_count(summary.faded_count, "stored ")
        print_line(f"\nNot found again, and weaker on this data: {weakened_text}.")
        print_rules(list(map(Rule, summary.faded)))
    counts = ", ".join(
        f"{summary.verdicts[name]:,} {name}" for name in _VERDICT_ORDER if summary.verdicts[name]
    )
    line = f"{_format_rule_count(summary.rule_count)}: {counts}." if counts else "No rules."
    if summary.subsumed_count:
        line += f" They subsume {_format_rule_count(summary.subsumed_count, 'stored ')}."
    print_line(f"\n{line}" if rules else line, "bold")
    if summary.seen_row_count:
        print_line(
            f"Stored rules had been measured on {summary.seen_row_count:,} of these rows, "
            "which are not counted as new evidence."
        )


def solution_to_dict(client: Client, run: Run) -> dict[str, Any]:
    summary = run.message.rules
    return {
        "rule_count": summary.rule_count,
        "verdicts": {name: summary.verdicts.get(name, 0) for name in VERDICTS},
        "rules": rules_to_dicts(map(Rule, summary.first)),
        "is_classifier": summary.is_classifier,
        "faded_count": summary.faded_count,
        "faded": rules_to_dicts(map(Rule, summary.faded)),
        "subsumed_count": summary.subsumed_count,
        "seen_row_count": summary.seen_row_count,
    }


def rules_to_dicts(rules: Iterable[Rule]) -> list[dict[str, Any]]:
    """JSON has no infinity, so the conviction of a rule with no miss is null."""
    return [{key: None if value == math.inf else value for key, value in r.as_dict().items()} for r in rules]


def print_rules(rules: Sequence[Rule]) -> None:
    has_means, has_others = (any((r.mean is None) == is_other for r in rules) for is_other in (False, True))
    has_others = has_others or not rules
    header = [
        "Id",
        "Verdict",
        *["Right", "Of", "Confidence", "Lift"] * has_others,
        *MEAN_HEADER * has_means,
        "Rule",
    ]
    rows: list[list[object]] = [
        [
            r.id,
            _format_verdict(r),
            *_format_count_cells(r) * has_others,
            *format_mean_cells(r) * has_means,
            _format_rule(r),
        ]
        for r in rules
    ]
    if len({rule.collection for rule in rules}) > 1:
        header, rows = (
            ["Collection", *header],
            [[r.collection, *row] for r, row in zip(rules, rows, strict=True)],
        )
    print_table(header, rows)
    shown = {rule.id for rule in rules}
    for id, text in {
        r.because: r.because_text for r in rules if r.because and r.because not in shown
    }.items():
        print_line(f"  Rule {id} is: {text}")
    for name, formula in dict.fromkeys(let for rule in rules for let in sorted(rule.definitions.items())):
        print_line(f"  {name} means {formula}")


def _print_classifier(rules: Sequence[Rule]) -> None:
    def format_branch(index: int, rule: Rule) -> str:
        return f"otherwise {rule.then_text}" if rule.if_text == "true" else f"{'else ' * bool(index)}{rule}"

    has_classes = any(rule.correct is not None for rule in rules)
    rows = (
        [r.id, _format_verdict(r), *[r.correct] * has_classes, r.fired, format_branch(index, r)]
        for index, r in enumerate(rules)
    )
    header = ["Id", "Verdict", *["Right"] * has_classes, "Decides", "The first rule that matches decides"]
    print_table(header, rows)


def _format_count_cells(rule: Rule) -> list[object]:
    if rule.mean is not None:
        return [""] * 4
    return [
        *([rule.count, rule.covered] if rule.rows else ["", ""]),
        _format_confidence(rule),
        _format_lift(rule),
    ]


def format_mean_cells(rule: Rule) -> list[object]:
    if rule.mean is None:
        return [""] * 4
    return [rule.covered, f"{rule.mean:,.7g}", f"{rule.mean_shift:+,.5g}", f"{rule.impact:+,.5g}"]


def _format_verdict(rule: Rule) -> str:
    preposition = {"contradicts": "", "exception": " to", "subsumed": " by"}.get(
        rule.verdict, ", contradicts"
    )
    parts = [f"{rule.verdict}{preposition} {rule.because}" if rule.because else rule.verdict]
    if rule.subsumed_by and rule.verdict != "subsumed":
        parts.append(f"subsumed by {rule.subsumed_by}")
    if rule.first_version:
        parts.append(f"version of {rule.first_version}")
    return ", ".join([*parts, rule.decision] if rule.decision else parts)


def _format_confidence(rule: Rule) -> str:
    current = "" if rule.confidence is None else f"{rule.confidence:6.1%}"
    if rule.earlier_confidence is not None and current and f"{rule.earlier_confidence:6.1%}" != current:
        return f"{current}, was {rule.earlier_confidence:.1%}"
    return current if rule.stated is None else f"{current}{',' * bool(current)} {rule.stated:.0%} claimed"


def _format_lift(rule: Rule) -> str:
    return "" if rule.lift is None else f"{rule.lift:.2f}"


def _format_rule(rule: Rule) -> str:
    return f"otherwise {rule.then_text}" if rule.if_text == "true" else str(rule)


def _format_rule_count(count: int, kind: str = "") -> str:
    return format_count(count, f"{kind}rule")
