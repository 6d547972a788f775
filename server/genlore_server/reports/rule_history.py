"""Plots of the confidence of a run's rules over time."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup
from sqlite_utils import Database

from genlore_api.v1.curation_pb2 import RuleHistory
from genlore_core.results.rules import Verdict
from genlore_kb.rules.read import StoredRule
from genlore_server.encodings.rules.history import build_rule_history
from genlore_server.reports import plots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PLOTS = 8
_MAX_EXAMINED_RULES = 200
_MAX_POINTS = 24
"""The latest measurements of a rule that are drawn."""


class HistoryPlot(NamedTuple):
    rule: StoredRule
    svg: Markup


def plot_histories(db: Database, rules: Sequence[StoredRule]) -> list[HistoryPlot]:
    """Plot the rules that have been measured on several tables, weakened ones first."""
    ordered = sorted(rules, key=lambda rule: rule.verdict != Verdict.WEAKENED)[:_MAX_EXAMINED_RULES]
    series = ((rule, _select_points(build_rule_history(db, rule))) for rule in ordered)
    return [
        HistoryPlot(rule, plots.render_svg(partial(_draw_points, points), height=1.7))
        for rule, points in islice(((rule, points) for rule, points in series if len(points) > 1), _MAX_PLOTS)
    ]


def _select_points(history: RuleHistory) -> list[RuleHistory.Measurement]:
    """Return one measurement for each run that had new rows: that of the latest version."""
    by_run = {m.rule.run: m for m in history.measurements if m.estimate.covered and not m.rule.is_repeat}
    return list(by_run.values())[-_MAX_POINTS:]


def _draw_points(points: Sequence[RuleHistory.Measurement], axes: "Axes") -> None:
    run_ids = [int(point.rule.run) for point in points]
    axes.plot(run_ids, [100 * point.estimate.confidence for point in points], color=plots.GREY)
    for run, point in zip(run_ids, points, strict=True):
        is_weakened, estimate = point.rule.verdict == point.rule.WEAKENED, point.estimate
        colour = plots.get_colour(1 if is_weakened else 0)
        axes.plot([run, run], [100 * estimate.low, 100 * estimate.high], "_-", color=colour)
        axes.plot(run, 100 * estimate.confidence, "v" if is_weakened else "o", color=colour)
    axes.set(xticks=run_ids, ylim=(-4, 104), yticks=(0, 50, 100))
