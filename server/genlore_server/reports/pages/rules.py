"""The report of a rule set: a sortable table of rules, and a plot of support against confidence."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

from genlore_core.results.conditions import BASKET_COLUMN
from genlore_core.results.rules import Rules, Verdict
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.language.parser import parse_rule
from genlore_kb.rules import query, read
from genlore_kb.rules.column_store import Fields, compute_measure
from genlore_kb.rules.query import Filter
from genlore_kb.rules.read import StoredRule
from genlore_server.reports import plots
from genlore_server.reports.context import ReportContext
from genlore_server.reports.formatting import describe_condition
from genlore_server.reports.rule_history import plot_histories

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_RULES = 50_000
_MAX_POINTS = 200_000
_MAX_WEAKENED_RULES = 200
_MAX_SMALL_RULE_SET = 20
"""Up to this many rules, the table precedes the plot and the confidence axis starts at 0."""


class VerdictStyle(NamedTuple):
    colour: str
    marker: str
    symbol: str
    """The marker, for the legend."""
    description: str


_VERDICT_STYLES = {
    Verdict.NEW: VerdictStyle(plots.get_colour(0), "o", "●", "Not known before."),
    Verdict.CONFIRMED: VerdictStyle(plots.get_colour(2), "s", "■", "Known before, and it still holds."),
    Verdict.STRENGTHENED: VerdictStyle(
        plots.get_colour(5), "P", "✚", "Known before, and now right significantly more often."
    ),
    Verdict.INCONCLUSIVE: VerdictStyle(
        plots.get_colour(3), "<", "◀", "Known before; these rows neither confirm nor weaken it."
    ),
    Verdict.WEAKENED: VerdictStyle(
        plots.get_colour(1),
        "v",
        "▼",
        "Known before, and now right significantly less often, or no longer predictive.",
    ),
    Verdict.CONTRADICTS: VerdictStyle(
        plots.get_colour(7), "X", "✖", "Has a known rule's conditions, and concludes otherwise."
    ),
    Verdict.EXCEPTION: VerdictStyle(
        plots.get_colour(4), "D", "◆", "Concludes otherwise for a part of what a known rule covers."
    ),
    Verdict.SUBSUMED: VerdictStyle(
        plots.get_colour(6), "^", "▲", "A simpler rule, or the known rules, say as much."
    ),
}


class RuleRow(NamedTuple):
    """A rule in the table. `rules.js` reads the fields in this order."""

    id: int
    antecedent: Sequence[int]
    """Like `consequent`, keys of `condition_texts`."""
    consequent: int
    verdict: int
    correct_count: int | None
    """None for a rule that was never measured."""
    covered_count: int
    confidence: float | None
    support: float | None
    lift: float | None
    previous_confidence: float | None
    stated_confidence: float | None
    related_rule_id: int | None


def build_content(context: ReportContext) -> dict[str, Any]:
    db, run = context.db, context.run
    summary = read.load_rule_set_summary(db, run.id)
    rules, fields = query.select_all_rules(db, Filter([run.collection], run.id))
    stored_rules = list(read.load_run_rules(db, run.id, _MAX_RULES))
    listed_rules = rules.take(slice(_MAX_RULES))
    conditions = {
        index: listed_rules.vocabulary[index] for index in listed_rules.list_used_conditions().tolist()
    }
    condition_texts = {index: describe_condition(condition) for index, condition in conditions.items()}
    rows = _build_rows(listed_rules, fields, stored_rules) if stored_rules else []
    weakened_rules = list(read.load_weakened_rules(db, run.id, _MAX_WEAKENED_RULES))
    listed_ids = {rule.id for rule in stored_rules}
    return {
        "summary": summary,
        "is_small_rule_set": len(rules) <= _MAX_SMALL_RULE_SET,
        "rule_count": len(rules),
        "table_row_count": stored_rules[0].rows if stored_rules else 0,
        "verdicts": [
            (verdict.name.lower(), count, style)
            for verdict, style in _VERDICT_STYLES.items()
            if (count := summary.verdicts.get(verdict.name.lower()))
        ],
        "rows": rows,
        "stored_rules": stored_rules,
        "condition_texts": condition_texts,
        "verdict_names": {verdict.value: verdict.name.lower() for verdict in Verdict},
        "unlisted_rule_texts": {
            rule.because: rule.because_text
            for rule in stored_rules
            if rule.because and rule.because not in listed_ids
        },
        "has_baskets": any(
            condition.kind == "has" and condition.column == BASKET_COLUMN for condition in conditions.values()
        ),
        "definitions": _collect_definitions(stored_rules),
        "weakened_rules": [(rule, _describe_rule(rule)) for rule in weakened_rules],
        "history_plots": [
            (rule, _describe_rule(rule), svg)
            for rule, svg in plot_histories(db, [*weakened_rules, *stored_rules])
        ],
        "has_means": (has_means := bool(stored_rules) and bool(rules.concludes_mean.all())),
        "plot": _plot_rules(fields) if stored_rules and not has_means else None,
        "plotted_count": min(len(rules), _MAX_POINTS),
    }


def _build_rows(rules: Rules, fields: Fields, stored_rules: Sequence[StoredRule]) -> list[RuleRow]:
    ratios = (
        compute_measure(fields, name, slice(len(rules))).tolist()
        for name in ("confidence", "support", "lift")
    )
    return [
        RuleRow(
            rule.id,
            [index for index in antecedent if index >= 0],
            consequent,
            rule.verdict,
            rule.count if rule.rows else None,
            rule.covered,
            _round_measure(confidence) if rule.rows else None,
            _round_measure(support),
            _round_measure(lift),
            _round_measure(rule.earlier),
            _round_measure(rule.stated),
            rule.because,
        )
        for rule, antecedent, consequent, confidence, support, lift in zip(
            stored_rules, rules.antecedents.tolist(), rules.consequents.tolist(), *ratios, strict=True
        )
    ]


def _round_measure(value: float | None) -> float | None:
    """Round to 7 significant digits to reduce the page size. A non-finite value becomes None."""
    return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None


def _describe_rule(stored_rule: StoredRule) -> list[str]:
    """Describe each condition of the rule, followed by its conclusion."""
    definitions = parse_definitions(json.loads(stored_rule.definitions or "{}"))
    rule, _ = parse_rule(f"if {stored_rule.if_text} then {stored_rule.then_text}", definitions)
    return [*map(describe_condition, (*rule.conditions, rule.conclusion))]


def _collect_definitions(stored_rules: Sequence[StoredRule]) -> Sequence[tuple[str, str]]:
    texts = dict.fromkeys(rule.definitions for rule in stored_rules if rule.definitions)
    definitions: list[Mapping[str, str]] = [json.loads(text) for text in texts if text]
    return sorted({pair for mapping in definitions for pair in mapping.items()})


def _plot_rules(fields: Fields) -> Markup | None:
    plotted_range = slice(_MAX_POINTS)
    support, confidence, verdicts = (
        compute_measure(fields, name, plotted_range) for name in ("support", "confidence", "verdict")
    )
    is_measured = np.isfinite(support + confidence)
    if not is_measured.any():
        return None
    is_rasterized = len(support) > plots.MAX_VECTOR_MARKERS

    def draw_plot(axes: "Axes") -> None:
        # Draw the most frequent verdict first, so that it does not hide the others.
        for verdict in sorted(_VERDICT_STYLES, key=lambda verdict: -np.count_nonzero(verdicts == verdict)):
            mask = is_measured & (verdicts == verdict)
            colour, marker, *_ = _VERDICT_STYLES[verdict]
            marker_style: dict[str, Any] = {
                "markersize": 3.5 if is_rasterized else 7,
                "markeredgewidth": 0,
                "alpha": 0.5 if is_rasterized else 0.8,
            }
            axes.plot(
                support[mask],
                confidence[mask],
                marker,
                color=colour,
                rasterized=is_rasterized,
                **marker_style,
            )
        if len(support) <= _MAX_SMALL_RULE_SET:  # autoscaling would exaggerate small differences
            axes.set_ylim(0, 1.04)
        axes.set_xlim(left=0)

    return plots.render_svg(draw_plot, height=3.2, use_percent_ticks=True)
