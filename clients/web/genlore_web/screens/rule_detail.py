"""One rule: its measurements over time, its versions, and the decisions about it."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui

from genlore.rules import Rule
from genlore_api.v1.curation_pb2 import ConfidenceEstimate, RuleHistory
from genlore_web.connection import get_client
from genlore_web.drafts import delete_draft
from genlore_web.feedback import add_action_button, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.screens import cells
from genlore_web.screens.forms import get_text_draft
from genlore_web.screens.rule_list import add_rule_table, format_rule_measures
from genlore_web.tables import Cell, CellValue, add_facts, add_table, format_time
from genlore_web.urls import add_link_button, build_url

_VERDICT_EXPLANATIONS = {
    "new": "No stored rule explains it.",
    "confirmed": "It held again on later rows.",
    "strengthened": "It held on later rows, and was significantly more confident than before.",
    "weakened": "The latest rows do not support it, so the collection's predictions leave it out.",
    "inconclusive": "There were too few rows to confirm or weaken it.",
    "contradicts": "It has the same conditions as another rule, and the opposite conclusion.",
    "exception": "It is an exception to a more general rule.",
    "subsumed": "More general rules already explain it.",
}
_CHART_COLOR = "#1f5f8b"


@register_page("/rules/{rule_id:int}")
async def show_rule(rule_id: int) -> None:
    async with open_page(f"Rule {rule_id}", "Rules") as frame:
        history = (await get_client().get_rule_history(rule_id)).message
        rule = next(Rule(version) for version in history.versions if version.id == str(rule_id))
        with frame.actions:
            add_link_button("The collection's rules", build_url("/rules", collection=rule.collection))
            add_link_button("Provenance", f"/rules/{rule.id}/provenance")
        _add_summary(rule)
        _add_decisions(rule, history.decisions)
        _add_measurements(history.measurements)
        if len(history.versions) > 1:
            with open_section(
                "Versions", "They select nearly the same rows. The collection uses one of them."
            ):
                add_rule_table(list(map(Rule, history.versions)))


def _add_summary(rule: Rule) -> None:
    with open_section(cells.format_rule(rule), _VERDICT_EXPLANATIONS[rule.verdict]):
        related_rule = rule.because or rule.subsumed_by
        add_facts(
            {
                "Collection": cells.link_collection(rule.collection),
                "Verdict": rule.verdict,
                "Decision": rule.decision,
                **format_rule_measures(rule),
                "Claimed confidence": cells.format_percentage(rule.stated),
                "Related rule": Cell(rule.because_text or related_rule, f"/rules/{related_rule}"),
            }
        )
        for name, formula in sorted(rule.definitions.items()):
            ui.label(f"{name} means {formula}")
        if rule.is_superseded:
            show_message(
                "The collection uses another version of this rule. Approve this one to use it instead."
            )


def _add_decisions(rule: Rule, decisions: Sequence[RuleHistory.Decision]) -> None:
    draft = get_text_draft(f"reason-{rule.id}", rule.collection)

    async def decide_rule(is_approved: bool) -> None:
        await (get_client().approve_rule if is_approved else get_client().reject_rule)(rule, draft.text)
        delete_draft(draft)
        ui.navigate.reload()

    with open_section(
        "Decision", "A rejected rule is never used for predictions, even if it is mined again."
    ):
        form, errors = ui.row().classes("w-full items-center"), ui.column().classes("w-full empty:hidden")
        with form:
            reason = ui.input("Reason", value=draft.text).bind_value(draft, "text")
            reason.props("autocomplete=off").classes("grow")
            add_action_button("Approve", partial(decide_rule, True), errors).props("color=positive")
            add_action_button("Reject", partial(decide_rule, False), errors).props("color=negative outline")
        rows: list[list[CellValue]] = [
            [
                format_time(entry.create_time),
                cells.build_decision_badge(entry.action),
                entry.caller,
                entry.reason,
            ]
            for entry in reversed(decisions)
        ]
        if rows:
            add_table("Decisions", ["When", "Decision", "By", "Reason"], rows)


def _add_measurements(measurements: Sequence[RuleHistory.Measurement]) -> None:
    has_means = any(measurement.rule.HasField("mean") for measurement in measurements)
    hint = "The mean in each run." if has_means else "The confidence in each run, with its 95% interval."
    measured = [measurement for measurement in measurements if measurement.rule.covered]
    with open_section("History", hint if measured else "This rule has not been measured on any rows yet."):
        if measured:
            _add_chart(measured, has_means)
        header = (
            ["Rows", "Mean", "Shift"]
            if has_means
            else ["Right", "Confidence", "95% interval", "Pooled interval"]
        )
        rows = [_build_measurement_row(measurement, has_means) for measurement in measurements]
        if rows:
            add_table("Measurements", ["Run", "When", "Verdict", *header], rows)


def _build_measurement_row(measurement: RuleHistory.Measurement, has_means: bool) -> list[CellValue]:
    rule = Rule(measurement.rule)
    badge = cells.build_verdict_badge(rule)
    badge = badge._replace(text=badge.text + ", same rows" * rule.is_repeat)
    row: list[CellValue] = [cells.link_run(rule.run), format_time(measurement.create_time), badge]
    if has_means:
        return [*row, rule.covered, rule.mean, rule.mean_shift]
    measures = format_rule_measures(rule)
    intervals = map(_format_interval, (measurement.estimate, measurement.pooled))
    return [*row, measures["Right"], measures["Confidence"], *intervals]


def _format_interval(estimate: ConfidenceEstimate) -> str:
    return f"{estimate.low:.1%} to {estimate.high:.1%}" if estimate.covered else ""


def _add_chart(measurements: Sequence[RuleHistory.Measurement], has_means: bool) -> None:
    estimates = [measurement.estimate for measurement in measurements]
    values = [m.rule.mean if has_means else 100 * m.estimate.confidence for m in measurements]
    # An error bar is a box plot whose box has no height.
    error_bars = [[100 * bound for bound in (e.low, *[e.confidence] * 3, e.high)] for e in estimates]
    series = [
        {"type": "line", "data": values, "symbol": "circle", "symbolSize": 9},
        {
            "type": "boxplot",
            "data": [] if has_means else error_bars,
            "boxWidth": [10, 10],
            "color": _CHART_COLOR,
        },
    ]
    chart = ui.echart(
        {
            "animation": False,
            "color": [_CHART_COLOR],
            "grid": {"left": 56, "right": 16, "top": 16, "bottom": 28},
            "xAxis": {"type": "category", "data": [f"Run {m.rule.run}" for m in measurements]},
            "yAxis": {} if has_means else {"min": 0, "max": 100, "axisLabel": {"formatter": "{value}%"}},
            "series": series,
        },
        renderer="svg",
    )
    chart.classes("h-52").props('role=img aria-label="A chart of the measurements in the next table"')
