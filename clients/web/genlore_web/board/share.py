"""Publishing a grouping, and downloading it in every format."""

from functools import partial
from typing import NamedTuple

from nicegui import ui

from genlore import MemoryFile, Run
from genlore_web.board.frame import count_rounds, load_grouping_run
from genlore_web.connection import get_client
from genlore_web.feedback import add_action_button, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.tables import format_items
from genlore_web.transfers import TABLE_FORMATS, download_export, send_download

_PREFIX_OPTION = {"prefix": "Prefix of the group names"}


class _Format(NamedTuple):
    label: str
    options: dict[str, str]
    """The label of each option."""


_ROSTER_FORMATS = {
    "names": _Format(
        "Names by group, for the students", {"name": "Column of names", "also": "Another column"}
    ),
    "canvas": _Format(
        "Canvas",
        {
            "canvas_user_id": "Column of Canvas ids",
            "user_id": "Or of SIS user ids",
            "login_id": "Or of login ids",
        },
    ),
    "moodle": _Format(
        "Moodle: Upload users",
        {
            "course": "Short name of the course (required)",
            "username": "Column of usernames",
            "email": "Or of emails",
            **_PREFIX_OPTION,
        },
    ),
    "moodle-enrol": _Format(
        "Moodle: bulk enrolment",
        {
            "email": "Column of emails",
            "username": "Or of usernames",
            "idnumber": "Or of ID numbers",
            "header": "Header row",
            **_PREFIX_OPTION,
        },
    ),
    "moodle-groups": _Format("Moodle: Import groups", {"grouping": "Name of the grouping", **_PREFIX_OPTION}),
}
"""The formats that hold one round, and refuse a run that breaks constraints."""


@register_page("/runs/{run_id}/board/share")
async def show_sharing(run_id: str) -> None:
    async with open_page("Publish and download", "Runs", is_wide=True) as frame:
        run = await load_grouping_run(frame, run_id, "/share")
        if not run.feasible:
            labels = [constraint.label for constraint in run.constraints if not constraint.met]
            show_message(f"This version breaks {format_items(labels)}.", "warning")
        override = ui.checkbox("Publish and download it although it breaks constraints")
        override.visible = not run.feasible
        _add_publishing(run, override)
        hint = (
            "These have everyone's id and group, and the columns that the spec uses. Keep them from students."
        )
        with open_section("Download for yourself", hint), ui.row():
            for format, label in {**TABLE_FORMATS, "arrow": "Arrow", "html": "Report (HTML)"}.items():
                download = partial(download_export, run, format, f"{run.name}-{run.id}.{format}")
                add_action_button(label, download).props("outline")
        with open_section("Download for students, Canvas or Moodle", "Leave a column empty to detect it."):
            _add_roster_download(run, override)


def _add_publishing(run: Run, override: ui.checkbox) -> None:
    async def toggle_publication() -> None:
        if run.grouping.published:
            await get_client().withdraw(run)
        else:
            await get_client().publish(run, allow_infeasible=bool(override.value))
        ui.navigate.reload()

    hint = "Later runs can avoid repeating published groups. Publishing replaces any other published version."
    with open_section("Publish", hint):
        if run.grouping.published:
            show_message("This version is published.", "success")
        errors = ui.column().classes("w-full empty:hidden")
        add_action_button("Withdraw" if run.grouping.published else "Publish", toggle_publication, errors)


def _add_roster_download(run: Run, override: ui.checkbox) -> None:
    inputs: dict[str, ui.input] = {}

    def show_options() -> None:
        inputs.clear()
        with option_row.clear():
            for name, label in _ROSTER_FORMATS[format.value].options.items():
                inputs[name] = ui.input(label).classes("w-72")

    async def download_selected() -> None:
        options = {name: text for name, field in inputs.items() if (text := (field.value or "").strip())}
        options |= {"round": str(round_select.value)} if rounds else {}
        notes = await _download_roster(run, format.value, options, allow_infeasible=bool(override.value))
        with messages:
            for note in notes:
                show_message(note)

    labels = {name: entry.label for name, entry in _ROSTER_FORMATS.items()}
    rounds = list(range(1, count_rounds(run) + 1))
    with ui.row():
        format = ui.select(labels, label="Format", value="names", on_change=show_options).classes("w-72")
        round_select = ui.select(rounds or [1], label="Round", value=1).classes("w-32")
        round_select.visible = bool(rounds)
    option_row = ui.row()
    show_options()
    messages = ui.column().classes("w-full empty:hidden")
    add_action_button("Download", download_selected, messages)


async def _download_roster(
    run: Run, format: str, options: dict[str, str], allow_infeasible: bool
) -> list[str]:
    """Send the export to the browser, and return the notes about it."""
    notes: list[str] = []
    data = await get_client().export(
        run, None, format, force=False, allow_infeasible=allow_infeasible, on_note=notes.append, **options
    )
    round_suffix = f"-round-{options['round']}" if "round" in options else ""
    send_download(MemoryFile(f"{run.name}-{run.id}{round_suffix}-{format}.csv", data))
    return notes
