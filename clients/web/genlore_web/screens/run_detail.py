"""The page of one run of any kind, and its report."""

from nicegui import app, ui
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from genlore import GenloreError, MemoryFile, Run
from genlore_api.bounds import describe_bound, describe_term_bounds
from genlore_api.formatting import STOP_REASONS, format_quantity
from genlore_api.v1.runs_pb2 import Constraint, Term
from genlore_web.connection import get_client
from genlore_web.editor.start import open_run_spec
from genlore_web.feedback import add_action_button, show_message
from genlore_web.layout import build_error_page, open_page, open_section, register_page
from genlore_web.screens.cells import format_run_kind, link_collection, link_run
from genlore_web.screens.run_solutions import add_solution
from genlore_web.tables import Cell, CellValue, add_facts, add_table, format_items, format_time, format_value
from genlore_web.transfers import TABLE_FORMATS, add_download_menu, download_export, send_download
from genlore_web.urls import add_link_button, build_url

_STATE_EXPLANATIONS = {
    "queued": "This run is waiting for a worker.",
    "running": "This run is in progress.",
    "infeasible": "No result met every constraint. This is the closest one.",
    "cancelled": "This run was stopped early.",
    "failed": "This run failed.",
    "interrupted": "Its process ended before it did. Run it again, or start `genlore serve` to resume it.",
}
_ACTIVE_STATES = ("queued", "running")


@register_page("/runs/{run_id}")
async def show_run(run_id: str) -> None:
    async with open_page(f"Run {run_id}", "Runs") as frame:
        run = await get_client().get_run(run_id, full=True)
        frame.set_title(f"Run {run.id}: {run.name}")
        with frame.actions:
            _add_actions(run)
        _add_summary(run)
        _add_messages(run)
        add_solution(run)
        _add_terms(run)
        _add_constraints(run)
        if bound := describe_bound(run.message):
            with open_section("Bound"):
                for text in (bound, *describe_term_bounds(run.message)):
                    ui.label(text)
        if run.spec.text:
            with ui.card().classes("console-section p-0"), ui.expansion("Spec").classes("w-full"):
                ui.label(run.spec.text).classes("console-code")
                add_facts({"Overrides": ", ".join(run.spec.overrides)})


@app.get("/runs/{run_id}/report")
async def send_report(request: Request, run_id: str) -> Response:
    """The sandbox gives the report an origin of its own, so its script cannot reach the console."""
    try:
        report = await get_client().export(run_id, format="html")
    except GenloreError as error:
        return await build_error_page(request, f"Report on run {run_id}", error)
    return HTMLResponse(report, headers={"Content-Security-Policy": "sandbox allow-scripts"})


def _add_actions(run: Run) -> None:
    async def download_file(format: str) -> None:
        if format == "yaml":
            send_download(MemoryFile(f"{run.name}.yaml", run.spec.text.encode()))
        else:
            await download_export(run, format, f"{run.name}-{run.id}.{format}")

    if run.state in _ACTIVE_STATES:
        add_link_button("Watch or stop", f"/runs/{run.id}/progress", is_primary=True)
    elif run.kind == "groups" and run.message.HasField("grouping"):
        add_link_button("Open the board", f"/runs/{run.id}/board", is_primary=True)
    elif run.message.HasField("rules"):
        add_link_button("Review rules", build_url("/rules", run=run.id), is_primary=True)
    if run.kind == "groups" and run.spec.text and run.action != "experiment":
        add_action_button("Edit the spec", lambda: open_run_spec(run.id)).props("outline")
    formats = {"yaml": "Spec (YAML)"} if run.spec.text else {}
    if run.score is not None:
        add_link_button("Report", f"/runs/{run.id}/report")
        formats = {**TABLE_FORMATS, "html": "Report (HTML)", **formats}
    add_link_button("Provenance", f"/runs/{run.id}/provenance")
    if formats:
        add_download_menu(download_file, formats)


def _add_summary(run: Run) -> None:
    has_score = run.action not in ("experiment", "import")
    add_facts(
        {
            "Collection": link_collection(run.collection),
            "Kind": format_run_kind(run),
            "State": run.state + ", published" * run.grouping.published,
            "Score" + " (lower is better)" * run.lower_is_better: run.score if has_score else None,
            "Based on": link_run(run.parent),
            "Started": format_time(run.create_time),
            "By": run.caller,
            "Seed": str(run.seed) if run.stop_reason else "",
            "Search": f"{run.search_seconds:,.1f} s" if run.search_seconds else "",
            "Stopped because": STOP_REASONS.get(run.stop_reason, run.stop_reason),
        }
    )


def _add_messages(run: Run) -> None:
    if explanation := _STATE_EXPLANATIONS.get(run.state):
        text = "\n".join(filter(None, [explanation, run.error, run.conflict.reason]))
        show_message(text, "info" if run.state in _ACTIVE_STATES else "warning")
    parts: list[Term | Constraint] = [*run.terms, *run.constraints]
    notes = [f"{part.label} leaves out {part.missing:,} with no value." for part in parts if part.missing]
    if notes := [*notes, *run.notes]:
        show_message("\n".join(notes))


def _add_terms(run: Run) -> None:
    if not (run.terms or run.measures):
        return
    rows: list[list[CellValue]] = [
        [
            term.label,
            format_quantity(term.value, term.unit),
            term.random if term.HasField("random") else None,
            format_value(term.weight) + f", priority {term.priority}" * bool(term.priority),
            term.contribution,
        ]
        for term in run.terms
    ]
    details = [detail for term in run.terms for detail in term.details]
    with open_section("Terms" if rows else "Measures"):
        if rows:
            add_table("Terms", ["Term", "Value", "At random", "Weight", "Adds to the score"], rows)
        for measure in (*details, *run.measures):
            ui.label(f"{measure.name}: {format_quantity(measure.value, measure.unit)}")


def _add_constraints(run: Run) -> None:
    rows: list[list[CellValue]] = [
        [
            constraint.label,
            Cell("met", level="success") if constraint.met else Cell("not met", level="error"),
            constraint.detail,
            format_items([*(run.names.get(item, item) for item in constraint.items), *constraint.groups]),
        ]
        for constraint in run.constraints
    ]
    if rows:
        with open_section("Constraints"):
            add_table("Constraints", ["Constraint", "State", "Detail", "Affects"], rows)
