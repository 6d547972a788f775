"""The report of a vector run: the solution's values, or a plot of the tour."""

from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from genlore_core.results.vectors import Vector
from genlore_kb.solutions import vectors
from genlore_server.reports import plots
from genlore_server.reports.context import ReportContext

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LISTED_VALUES = 1_000
_MIN_PLOTTED_VALUES = 5


def build_content(context: ReportContext) -> dict[str, Any]:
    vector = vectors.load_vector(context.db, context.run.id)
    values = vector.values[:_MAX_LISTED_VALUES]
    value_texts = [f"{value:.7g}" if vector.type == "real" else str(int(value)) for value in values]
    if vector.type == "mixed":
        value_texts = [f"{v:.7g}" if isinstance(v, float) else str(v) for v in vector.variables.values()]
    plot = None
    if vector.points:
        plot = _plot_tour(vector)
    elif vector.type in ("integer", "real") and len(values) >= _MIN_PLOTTED_VALUES:
        plot = _plot_values(vector)
    return {
        "vector": vector,
        "value_texts": value_texts,
        "max_listed_values": _MAX_LISTED_VALUES,
        "nonzero_count": int(np.count_nonzero(vector.values)),
        "selected_ids": [id for id, value in zip(vector.ids, vector.values, strict=False) if value],
        "plot": plot,
    }


def _plot_tour(vector: Vector) -> Markup:
    x, y = np.array([*vector.points, vector.points[0]]).T
    is_rasterized = len(x) > 10 * plots.MAX_VECTOR_MARKERS
    size_factor = min(1.0, (300 / len(x)) ** 0.3)

    def draw_plot(axes: "Axes") -> None:
        marker = "o" if len(x) <= plots.MAX_VECTOR_MARKERS else ""
        style: dict[str, Any] = {"linewidth": 1.3 * size_factor, "markersize": 3.5 * size_factor}
        axes.plot(x, y, f"-{marker}", color=plots.get_colour(0), rasterized=is_rasterized, **style)
        axes.plot(x[0], y[0], "o", color=plots.get_colour(1), markersize=9)
        axes.set_aspect("equal", "datalim")
        axes.grid(False)

    return plots.render_svg(draw_plot, height=6)


def _plot_values(vector: Vector) -> Markup:
    is_rasterized = len(vector.values) > plots.MAX_VECTOR_MARKERS

    def draw_plot(axes: "Axes") -> None:
        axes.plot(
            vector.values,
            "o",
            color=plots.get_colour(0),
            markersize=1.5 if is_rasterized else 4.5,
            rasterized=is_rasterized,
        )
        axes.locator_params("x", integer=True)
        axes.locator_params("y", integer=vector.type == "integer")

    return plots.render_svg(draw_plot, height=2.7)
