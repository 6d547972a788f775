"""The list of runs."""

from collections.abc import Sequence

from nicegui import ui

from genlore import Run
from genlore_web.connection import get_client
from genlore_web.feedback import open_empty_state
from genlore_web.layout import open_page, register_page
from genlore_web.screens.cells import RUN_STATE_LEVELS, format_run_kind, link_collection
from genlore_web.screens.forms import add_collection_filter, add_filter_select, open_filter_form
from genlore_web.tables import Cell, CellValue, add_page_links, add_table, fetch_page, format_time
from genlore_web.urls import add_link_button


@register_page("/runs")
async def show_runs(collection: str = "", state: str = "", page: int = 1) -> None:
    async with open_page("Runs", "Runs"):
        with open_filter_form() as fields:
            fields["collection"] = await add_collection_filter(collection)
            fields["state"] = add_filter_select("State", {name: name for name in RUN_STATE_LEVELS}, state)
        runs, has_next_page = await fetch_page(get_client().list_runs(collection, state), page)
        if runs:
            add_run_table(runs, show_collection=not collection)
        elif collection or state or page > 1:
            with open_empty_state("No runs match", "Change the filters to see more."):
                ui.link("Show all runs", "/runs")
        else:
            with open_empty_state("No runs yet", "Each search for groups or rules is stored as a run."):
                add_link_button("Form groups", "/drafts/new", is_primary=True)
        add_page_links(page, has_next_page)


def add_run_table(runs: Sequence[Run], *, show_collection: bool) -> None:
    def build_row(run: Run) -> list[CellValue]:
        return [
            Cell(f"Run {run.id}: {run.name}", f"/runs/{run.id}"),
            *[link_collection(run.collection)] * show_collection,
            format_run_kind(run),
            Cell(run.state, level=RUN_STATE_LEVELS[run.state]),
            None if run.action in ("experiment", "import") else run.score,
            format_time(run.create_time),
        ]

    header = ["Run", *["Collection"] * show_collection, "Kind", "State", "Score", "Started"]
    add_table("Runs", header, map(build_row, runs))
