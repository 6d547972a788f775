"""The board's page."""

from nicegui import ui

from genlore import InvalidInput, Run
from genlore_web.board.draft import BoardDraft
from genlore_web.board.editing import BoardView
from genlore_web.board.frame import ORIGINS, count_rounds, load_grouping_run
from genlore_web.connection import get_client
from genlore_web.drafts import add_draft, delete_draft, find_draft
from genlore_web.feedback import show_message
from genlore_web.layout import open_page, register_page


@register_page("/runs/{run_id}/board")
async def show_board(run_id: str, round: int = 1) -> None:
    async with open_page("Board", "Runs", is_wide=True) as frame:
        run = await load_grouping_run(frame, run_id, "")
        roster = await get_client().get_roster(run)
        draft = find_draft(BoardDraft, run.id) or add_draft(BoardDraft(id=run.id, collection=run.collection))
        draft.title = f"{run.name}, run {run.id}"
        try:
            await draft.refresh_evaluation()
        except InvalidInput:
            if draft.snapshot.moves:  # another program may have erased somebody who was moved
                ui.button("Discard the unsaved moves", on_click=lambda: _discard_draft(draft))
            raise
        _add_origin(run)
        round_count = count_rounds(run)
        BoardView(draft, roster, min(max(round, 1), round_count), round_count)


def _discard_draft(draft: BoardDraft) -> None:
    delete_draft(draft)
    ui.navigate.reload()


def _add_origin(run: Run) -> None:
    if run.parent and run.action != "solution":
        with ui.row().classes("gap-2 -mt-3"):
            ui.label(f"This version is run {run.parent}, {ORIGINS[run.action]}.").classes("console-hint")
            ui.link("See who moved", f"/runs/{run.id}/board/versions")
    if run.conflict.reason:
        show_message(run.conflict.reason, "warning")
