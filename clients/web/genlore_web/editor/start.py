"""The three ways to start a draft: from a roster, from a spec file, and from a stored run."""

from dataclasses import dataclass, field
from pathlib import PurePath

from nicegui import ui

from genlore import InvalidInput, MemoryFile, decode_spec
from genlore_api.v1.inputs_pb2 import Dataset
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, find_draft
from genlore_web.editor.document import KeyPath, parse_document, set_value
from genlore_web.editor.spec_draft import SpecDraft, create_draft
from genlore_web.feedback import add_action_button, report_errors
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.tables import fetch_page, format_time
from genlore_web.transfers import add_file_drop

_SELECTION_ID = "new"
_SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_DROP_LABELS = {"roster": "Roster: one row for each person", "survey": "Survey replies (optional)"}


@dataclass(kw_only=True)
class FileSelection(Draft):
    """The files from which a spec will be drafted. The keys are those of `_DROP_LABELS`."""

    files: dict[str, MemoryFile] = field(default_factory=dict)
    sqlite_tables: dict[str, str] = field(default_factory=lambda: dict.fromkeys(_DROP_LABELS, ""))
    size: float | None = 4


@register_page("/drafts/new")
async def show_start_page() -> None:
    async with open_page("New groups", "New groups"):
        _add_roster_section()
        with ui.element().classes("console-form"):
            _add_spec_section()
            await _add_run_section()


def _add_roster_section() -> None:
    selection = find_draft(FileSelection, _SELECTION_ID) or add_draft(FileSelection(id=_SELECTION_ID))

    async def draft_spec() -> None:
        _open_draft(await _draft_from_files(selection))
        delete_draft(selection)

    hint = (
        "Use a CSV or Excel file, or an export from Canvas, Moodle, Google Forms or Microsoft Forms. "
        "A survey alone can be the roster. You can change everything on the next screen."
    )
    with open_section("Start from a roster", hint):
        with ui.element().classes("console-form"):
            for role in _DROP_LABELS:
                _add_file_slot(selection, role)
        errors = ui.column().classes("w-full empty:hidden")
        with ui.row().classes("items-center"):
            ui.number("People in each group", min=1, precision=0).bind_value(selection, "size")
            add_action_button("Continue", draft_spec, errors)


def _add_file_slot(selection: FileSelection, role: str) -> None:
    async def store_file(file: MemoryFile) -> None:
        selection.files[role], selection.sqlite_tables[role] = file, ""
        show_file()

    def show_file() -> None:
        with details.clear():
            if file := selection.files.get(role):
                chip = ui.chip(file.name, icon="description", removable=True, color=None)
                chip.on_value_change(lambda: selection.files.pop(role, None))
                if PurePath(file.name).suffix.lower() in _SQLITE_SUFFIXES:
                    label = f"Table of the {role}, if it has several"
                    ui.input(label, value=selection.sqlite_tables[role]).bind_value(
                        selection.sqlite_tables, role
                    )

    with ui.column().classes("gap-2"):
        add_file_drop(_DROP_LABELS[role], store_file)
        details = ui.row().classes("w-full items-center")
    show_file()


async def _draft_from_files(selection: FileSelection) -> SpecDraft:
    roster, survey = selection.files.get("roster"), selection.files.get("survey")
    if roster is None:
        raise InvalidInput("Choose a roster first. If you have only a survey, use it as the roster.")
    if survey and survey.name == roster.name and survey.data != roster.data:
        raise InvalidInput(f"Both files are named {roster.name}. Rename one of them.")
    text = await get_client().draft_spec(
        roster,
        survey,
        size=int(selection.size or 0),
        table=selection.sqlite_tables["roster"],
        survey_table=selection.sqlite_tables["survey"] if survey else "",
    )
    draft = create_draft(f"{PurePath(roster.name).stem}.yaml", text)
    draft.tables = {file.name: file for file in selection.files.values()}
    return draft


def _add_spec_section() -> None:
    async def open_spec(file: MemoryFile) -> None:
        _open_draft(create_draft(file.name, decode_spec(file)))

    with open_section("Or open a spec", "The next screen asks for the tables that it names."):
        errors = ui.column().classes("w-full empty:hidden")
        add_file_drop("Spec in YAML", open_spec, errors)


async def _add_run_section() -> None:
    with open_section("Or reuse an earlier run", "Its spec opens with the tables that it stored."):
        errors = ui.column().classes("w-full empty:hidden")
        with report_errors(errors):
            runs, _ = await fetch_page(get_client().list_runs(), 1)
            labels = {
                run.id: f"Run {run.id}: {run.name}, {format_time(run.create_time)}"
                for run in runs
                if run.kind == "groups" and run.action in ("solve", "repair")
            }
            if not labels:
                ui.label("No recent run has formed groups.")
                return
            select = ui.select(labels, label="Run", value=next(iter(labels))).classes("w-full")
            add_action_button("Open its spec", lambda: open_run_spec(select.value), errors).props("outline")


async def open_run_spec(run_id: str) -> None:
    """Go to a new draft that has the run's spec, with its overrides applied, and its stored tables."""
    run = await get_client().get_run(run_id, full=True)
    text = run.spec.text
    for override in run.spec.overrides:
        text = _apply_override(text, override)
    has_suffix = PurePath(run.spec.file_name).suffix
    draft = create_draft(run.spec.file_name + ".yaml" * (not has_suffix), text, run.seed)
    paths = {key: path for key, (path, _) in draft.find_sources().items()}
    for source in (await get_client().provenance(run)).nodes[0].sources:
        if source.role == "data" and source.detail in paths:
            dataset = Dataset(id=source.node.removeprefix("dataset/"))
            draft.datasets[run.collection, source.detail, paths[source.detail]] = dataset
    _open_draft(draft)


def _apply_override(text: str, override: str) -> str:
    """Write `dotted.key=VALUE` into the spec, as the service applies it."""
    key, _, source = override.partition("=")
    path: KeyPath = ()
    for step in map(str.strip, key.split(".")):
        node = root.find_node(path) if (root := parse_document(text)) else None
        if node and node.kind == "scalar":
            text = set_value(text, path, {"file": node.text})
        path = (*path, int(step) if node and node.kind == "sequence" else step)
    value = parse_document(source)
    return set_value(text, path, value.to_value() if value else None)


def _open_draft(draft: SpecDraft) -> None:
    ui.navigate.to(f"/drafts/{add_draft(draft).id}")
