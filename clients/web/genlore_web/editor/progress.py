"""The live progress of a run of any kind."""

import json
import math
from dataclasses import dataclass, field

from nicegui import ui

from genlore import Run
from genlore_api.v1.runs_pb2 import Progress
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, find_draft
from genlore_web.feedback import add_action_button, report_errors
from genlore_web.layout import open_page, register_page
from genlore_web.tables import add_facts

_REFRESH_SECONDS = 0.5
_MAX_CHART_POINTS = 400


@dataclass(kw_only=True)
class ProgressHistory(Draft):
    """What has been seen of a run, so that a reload keeps its chart. Its id is the run's."""

    latest: Progress | None = None
    points: list[Progress] = field(default_factory=list)
    """The reports in which the score or the bound changed."""

    def record_progress(self, progress: Progress) -> None:
        self.latest = progress
        if progress.compiling or not math.isfinite(progress.score):
            return
        if not self.points or (self.points[-1].score, self.points[-1].bound) != (
            progress.score,
            progress.bound,
        ):
            if len(self.points) == _MAX_CHART_POINTS:
                del self.points[1::2]
            self.points.append(progress)


@register_page("/runs/{run_id}/progress")
async def show_progress(run_id: str) -> None:
    async def watch_run() -> None:
        with report_errors(errors):
            ended_run = await get_client().watch(run, history.record_progress)
            delete_draft(history)
            # The Back button must skip this page, which would lead forward again.
            ui.run_javascript(f"location.replace({json.dumps(_get_result_url(ended_run))})")

    async with open_page(f"Run {run_id}", "Runs") as frame:
        run = await get_client().get_run(run_id)
        history = find_draft(ProgressHistory, run.id) or add_draft(
            ProgressHistory(id=run.id, collection=run.collection)
        )
        frame.set_title(f"Run {run.id}: {run.name}")
        errors = ui.column().classes("w-full empty:hidden")
        with frame.actions:
            add_action_button("Stop and keep the best", lambda: get_client().cancel(run), errors, icon="stop")
        _add_live_view(run, history)
        ui.timer(0, watch_run, once=True)


def _get_result_url(run: Run) -> str:
    has_board = run.kind == "groups" and run.message.HasField("grouping")
    board_path = "/board/versions" if run.action == "repair" else "/board"
    return f"/runs/{run.id}" + board_path * has_board


def _describe_state(run: Run, latest: Progress | None) -> str:
    if latest is None:
        return "Waiting for a free worker" if run.state == "queued" else "Running"
    if latest.compiling:
        return "Compiling the search. This happens once after installing, and can take a few minutes"
    return "Searching" if latest.feasible else "Searching for a result that meets every constraint"


def _add_live_view(run: Run, history: ProgressHistory) -> None:
    def refresh_view() -> None:
        status.text = _describe_state(run, latest := history.latest)
        if not history.points or latest is None or latest.compiling:
            return
        with facts.clear():
            add_facts(
                {
                    "Best score": latest.score,
                    "Proved bound": latest.bound if latest.HasField("bound") else None,
                    "Time": f"{latest.seconds:,.0f} s",
                    "Evaluations": latest.evaluations,
                }
            )
        chart.options["series"] = _build_series([*history.points, latest])
        chart.set_visibility(True)

    with ui.card().classes("console-section"):
        with ui.row().classes("items-center flex-nowrap"):
            ui.spinner(size="sm")
            status = ui.label().props("role=status").classes("console-subtitle")
        facts = ui.element()
        chart = ui.echart(
            {
                "animation": False,
                "color": ["#1f5f8b", "#8a5a00"],
                "legend": {"top": 0},
                "grid": {"left": 60, "right": 24, "top": 36, "bottom": 48},
                "xAxis": {"type": "value", "name": "Seconds", "nameLocation": "middle", "nameGap": 28},
                "yAxis": {"type": "value", "scale": True},
            }
        )
        chart.props('role=img aria-label="The best score over time"').classes("h-72").set_visibility(False)
        ui.label("The result opens when the run ends. It continues if you leave this page.").classes(
            "console-hint"
        )
    refresh_view()
    ui.timer(_REFRESH_SECONDS, refresh_view)


def _build_series(points: list[Progress]) -> list[dict[str, object]]:
    curves = {
        "Best score": [[point.seconds, point.score] for point in points],
        "Proved bound": [[point.seconds, point.bound] for point in points if point.HasField("bound")],
    }
    return [
        {"name": name, "data": data, "type": "line", "step": "end", "showSymbol": False}
        for name, data in curves.items()
        if data
    ]
