"""The report of a Pareto front: a plot for each pair of terms, and a table of the solutions."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from markupsafe import Markup

from genlore_api.formatting import format_objective_values
from genlore_core.kernels.arrays import Floats
from genlore_kb.solutions import fronts, history
from genlore_server.encodings.fronts.objectives import ObjectiveColumn, list_objective_columns
from genlore_server.reports import plots
from genlore_server.reports.context import ReportContext

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PLOTTED_TERMS = 5
_LABEL_SPACING = 0.07
"""A point is numbered unless it is within this fraction of the axes' ranges of a numbered one.
It is doubled in a plot of half the width."""


class PairPlot(NamedTuple):
    svg: Markup
    x: ObjectiveColumn
    y: ObjectiveColumn


def build_content(context: ReportContext) -> dict[str, Any]:
    solutions = fronts.load_front(context.db, context.run.id)
    best = next(solution for solution in solutions if solution.run.score == context.run.score)
    columns = list_objective_columns(solutions)
    return _plot_pairs(columns, best.number - 1) | {
        "columns": columns,
        "column_texts": [format_objective_values(column.values) for column in columns],
        "best_number": best.number,
        "solutions": solutions,
        "published_runs": {
            solution.run.id for solution in solutions if history.is_published(context.db, solution.run.id)
        },
    }


def build_solution_content(context: ReportContext) -> dict[str, Any]:
    """Return the variables that locate one solution within its front."""
    run = context.run
    number = fronts.get_solution_number(context.db, run)
    if not (number and run.parent):
        return {"solution_number": 0}
    columns = list_objective_columns(fronts.load_front(context.db, run.parent))
    return _plot_pairs(columns, number - 1) | {"solution_number": number}


def _plot_pairs(columns: Sequence[ObjectiveColumn], marked_index: int) -> dict[str, Any]:
    pairs = list(combinations(columns[:_MAX_PLOTTED_TERMS], 2))
    return {
        "front_size": len(columns[0].values),
        "objective_count": len(columns),
        "max_plotted_terms": _MAX_PLOTTED_TERMS,
        "front_plots": [
            PairPlot(_plot_pair(np.array([x.values, y.values]).T, marked_index, len(pairs) == 1), x, y)
            for x, y in pairs
        ],
    }


def _plot_pair(points: Floats, marked_index: int, is_full_width: bool) -> Markup:
    def draw_points(axes: "Axes") -> None:
        axes.plot(*points.T, "o", color=plots.get_colour(0), markersize=4.5, gid="front-points")
        axes.plot(*points[marked_index], "o", color=plots.get_colour(1), markersize=8)
        for index in _select_labelled_points(
            points, marked_index, _LABEL_SPACING * (1 if is_full_width else 2)
        ):
            axes.annotate(str(index + 1), points[index], xytext=(5, 5), textcoords="offset points", size=8.5)
        axes.margins(0.07)
        axes.locator_params(nbins=8 if is_full_width else 5)
        axes.locator_params("x", integer=not (points[:, 0] % 1).any())
        axes.locator_params("y", integer=not (points[:, 1] % 1).any())

    return plots.render_svg(
        draw_points, height=4.6 if is_full_width else 3.6, width=10 if is_full_width else 5
    )


def _select_labelled_points(points: Floats, marked_index: int, min_fraction: float) -> list[int]:
    """Return indices whose labels do not overlap, starting with the marked point and the extremes."""
    spacing = min_fraction * np.ptp(points, axis=0)
    selected: list[int] = []
    for index in (marked_index, *points.argmin(axis=0), *points.argmax(axis=0), *range(len(points))):
        if not (np.abs(points[selected] - points[index]) <= spacing).all(axis=1).any():
            selected.append(int(index))
    return selected
