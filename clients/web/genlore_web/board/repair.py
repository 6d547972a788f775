"""Repairing a grouping from new files."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from nicegui import ui

from genlore import ConstraintsNotMet, InvalidInput, MemoryFile, Run
from genlore_web.board.draft import BoardDraft
from genlore_web.board.frame import load_grouping_run
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, find_draft
from genlore_web.feedback import add_action_button, open_empty_state, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.tables import fetch_page
from genlore_web.transfers import add_file_drop

_MAX_MOVES = 1_000_000
_PROGRESS_DELAY_SECONDS = 1
"""A repair that takes longer opens its progress page."""
_HINT = (
    "Somebody joined or left? Drop in the whole new roster, and any other file that changed. "
    "The constraints are restored with as few moves as possible, in a new version."
)
_LOCK_WARNING = (
    "The board's locks do not apply to a repair: anybody may be moved, and the new version has no locks."
)


@dataclass(kw_only=True)
class RepairDraft(Draft):
    """Its id is the run's."""

    files: dict[str, MemoryFile] = field(default_factory=dict)
    """By table key."""
    max_moves: float | None = None

    def get_link(self) -> tuple[str, str] | None:
        return (f"New roster for run {self.id}", f"/runs/{self.id}/board/repair") if self.files else None


@register_page("/runs/{run_id}/board/repair")
async def show_repair(run_id: str) -> None:
    async with open_page("New roster", "Runs", is_wide=True) as frame:
        run = await load_grouping_run(frame, run_id, "/repair")
        if not (keys := (await get_client().get_roster(run)).tables):
            hint = f"It was imported without one. To give it one, run: genlore repair {run.id} --spec FILE"
            with open_empty_state("A repair needs a spec", hint):
                return
        draft = find_draft(RepairDraft, run.id) or add_draft(
            RepairDraft(id=run.id, collection=run.collection)
        )
        with open_section("Repair from a new roster", _HINT):
            board = find_draft(BoardDraft, run.id)
            if board and (board.snapshot.locked_items or board.snapshot.locked_groups):
                show_message(_LOCK_WARNING, "warning")
            for index, key in enumerate(keys):
                _add_table_drop(draft, key, f"Optional: a new {key}" if index else f"The new roster ({key})")
            limit = ui.number("Moves allowed", min=0, max=_MAX_MOVES, precision=0).classes("w-96")
            limit.props("hint='Optional: up to this many, if the score improves'")
            limit.bind_value(draft, "max_moves")
            errors = ui.column().classes("w-full")
            add_action_button("Repair", partial(_repair_run, run, draft), errors)


def _add_table_drop(draft: RepairDraft, key: str, label: str) -> None:
    async def set_file(file: MemoryFile) -> None:
        draft.files[key] = file
        show_file.refresh()

    @ui.refreshable
    def show_file() -> None:
        if file := draft.files.get(key):
            chip = ui.chip(file.name, icon="description", removable=True, color=None)
            chip.on_value_change(lambda: draft.files.pop(key, None))

    add_file_drop(label, set_file)
    show_file()


async def _repair_run(run: Run, draft: RepairDraft) -> None:
    if not draft.files:
        raise InvalidInput("Drop in at least one file first.")
    max_moves = None if draft.max_moves is None else int(min(max(draft.max_moves, 0), _MAX_MOVES))
    repair = asyncio.create_task(get_client().repair(run, data=draft.files, max_moves=max_moves))
    while not (await asyncio.wait([repair], timeout=_PROGRESS_DELAY_SECONDS))[0]:
        if run_id := await _find_active_repair(run):
            ui.navigate.to(f"/runs/{run_id}/progress")
            break
    try:
        repaired = await repair
    except ConstraintsNotMet as error:  # the comparison shows what is broken
        repaired = error.run
    delete_draft(draft)
    ui.navigate.to(f"/runs/{repaired.id}/board/versions")


async def _find_active_repair(parent: Run) -> str | None:
    """Return the id of the newest unfinished repair of `parent`, which `repair` returns only at its end."""
    runs, _ = await fetch_page(get_client().list_runs(parent.collection), 1)
    repairs = (run for run in runs if (run.action, run.parent) == ("repair", parent.id))
    return next((run.id for run in repairs if run.state in ("queued", "running")), None)
