"""What the pages of a grouping share."""

from nicegui import ui

from genlore import InvalidInput, Run
from genlore_web.board.draft import BoardDraft
from genlore_web.connection import get_client
from genlore_web.drafts import find_draft
from genlore_web.feedback import add_action_button, show_message
from genlore_web.layout import PageFrame

ORIGINS = {
    "solve": "found by a search",
    "solution": "chosen from the trade-offs",
    "import": "imported",
    "score": "edited by hand",
    "reoptimize": "optimised again",
    "repair": "repaired",
}
"""How a version came about, by its run's action."""
_TABS = {"": "Board", "/versions": "Versions", "/repair": "New roster", "/share": "Publish and download"}

ui.add_head_html('<link rel="stylesheet" href="/static/board.css">', shared=True)


async def load_grouping_run(frame: PageFrame, run_id: str, path: str) -> Run:
    """Return the run, after drawing its heading and the tabs, of which that of `path` is current."""
    run = await get_client().get_run(run_id)
    if run.kind != "groups" or not run.message.HasField("grouping"):
        ui.link(f"Open run {run.id}", f"/runs/{run.id}")
        raise InvalidInput(
            f"Run {run.id} has several solutions. Open it, and choose one."
            if run.front
            else f"Run {run.id} has no groups to show: it is a {run.state} run of {run.kind}."
        )
    frame.set_title(run.name)
    with frame.actions:
        ui.link(f"Run {run.id}" + ", published" * run.grouping.published, f"/runs/{run.id}").classes("mr-4")
        with ui.element("nav").classes("board-tabs").props("aria-label=Grouping"):
            for tab_path, title in _TABS.items():
                ui.link(title, f"/runs/{run.id}/board{tab_path}").props(
                    "aria-current=page" * (tab_path == path)
                )
    if path and (draft := find_draft(BoardDraft, run.id)) and draft.snapshot.moves:
        _offer_to_save(draft, path)
    return run


def _offer_to_save(draft: BoardDraft, path: str) -> None:
    async def save_and_continue() -> None:
        ui.navigate.to(f"/runs/{await draft.save_version()}/board{path}")

    with ui.row().classes("w-full items-center no-wrap"):
        show_message("The board has moves that are not saved. This page does not include them.", "warning")
        add_action_button("Save them", save_and_continue).props("no-wrap")


def count_rounds(run: Run) -> int:
    """Return 0 for a grouping without rounds."""
    return max((entry.round for entry in (*run.grouping.groups, *run.grouping.unplaced)), default=0)
