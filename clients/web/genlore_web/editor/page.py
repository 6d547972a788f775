"""The page of a draft, which keeps its form, its YAML and the result of `check` in step."""

from collections.abc import Mapping, Sequence

from nicegui import ui

from genlore import GenloreError, InvalidInput, MemoryFile
from genlore_api.v1.inputs_pb2 import CheckSpecResponse, Mistake
from genlore_api.v1.preview_pb2 import PreviewTablesResponse
from genlore_web.connection import get_client
from genlore_web.drafts import delete_draft, get_draft
from genlore_web.editor.document import KeyPath, list_line_offsets
from genlore_web.editor.fields import JsonSchema
from genlore_web.editor.files import add_files, add_notes, add_previews
from genlore_web.editor.form import SpecForm
from genlore_web.editor.spec_draft import SpecDraft
from genlore_web.editor.unmatched import add_unmatched
from genlore_web.feedback import add_action_button, confirm_action, show_error, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.transfers import send_download

_SYNC_SECONDS = 0.15
_CHECK_SECONDS = 0.3
"""A check starts once the draft has been unchanged for this long."""
_MAX_SHOWN_MISTAKES = 20


@register_page("/drafts/{draft_id}")
async def show_draft(draft_id: str) -> None:
    async def start_run() -> None:
        run = await get_client().start(draft.build_spec_file(), data=draft.collect_data())
        ui.navigate.to(f"/runs/{run.id}/progress")

    async def discard_draft() -> None:
        if await confirm_action(
            "Discard this draft?", "Its spec and files are forgotten. Runs stay.", "Discard"
        ):
            delete_draft(draft)
            ui.navigate.to("/drafts/new")

    ui.add_head_html('<link rel="stylesheet" href="/static/editor.css">')
    async with open_page("Draft", "New groups", is_wide=True) as frame:
        draft = get_draft(SpecDraft, draft_id)
        frame.set_title(draft.file_name)
        with frame.actions:
            add_action_button("Discard", discard_draft).props("flat")
            undo_button = ui.button("Undo", icon="undo", on_click=draft.undo_edit).props("flat")
            undo_button.bind_enabled_from(draft, "undo_texts", bool)
            ui.button("Download the spec", on_click=lambda: send_download(draft.build_spec_file())).props(
                "outline"
            )
            add_action_button("Run", start_run, icon="play_arrow")
        await DraftView(draft, await get_client().spec_schema()).start_updates()


class DraftView:
    """Every edit goes to the draft, and the view polls that. So two tabs on one draft agree."""

    def __init__(self, draft: SpecDraft, schema: JsonSchema) -> None:
        self._draft = draft
        self._preview, self._report = PreviewTablesResponse(), CheckSpecResponse()
        self._file_paths: object = None
        self._is_loading = True
        self._seen_revision, self._checked_revision = draft.revision, -1
        with ui.element().classes("editor-columns"):
            self._status = ui.column().classes("editor-status")
            with ui.column().classes("editor-form"):
                with open_section("Files"):
                    self._files = ui.column().classes("w-full gap-2")
                    self._previews = ui.column().classes("w-full gap-0 empty:hidden")
                    self._notes = ui.column().classes("w-full empty:hidden")
                self._unmatched = ui.column().classes("w-full empty:hidden")
                self._form = SpecForm(draft, schema)
            hint = "The same spec as text. Press Esc and then Tab to leave it."
            with open_section("YAML", hint) as card:
                self._editor = ui.codemirror(draft.text, language="YAML", indent="  ", line_wrapping=True)
                self._editor.on_value_change(
                    lambda event: draft.merge_edit(event.previous_value, event.value, ())
                )
                self._editor.props('role=group aria-label="The spec as YAML"')
            card.classes("editor-yaml")

    async def start_updates(self) -> None:
        await self._check_draft()
        self._is_loading = False
        self._sync_views()
        ui.timer(_SYNC_SECONDS, self._sync_views)
        ui.timer(_CHECK_SECONDS, self._check_draft)

    def _sync_views(self) -> None:
        self._editor.value = self._draft.text
        if self._checked_revision != self._draft.revision:
            self._status.props("aria-busy=true")
        if not self._form.refresh_layout(self._preview.tables):
            return
        if self._checked_revision == self._draft.revision:
            self._show_field_errors()
        file_paths = [(path, type(content)) for path, content in self._draft.find_sources().values()]
        if file_paths != self._file_paths and (self._draft.root or self._file_paths is None):
            self._file_paths = file_paths
            with self._files.clear():
                add_files(self._draft)

    async def _check_draft(self) -> None:
        draft = self._draft
        revision, previous_revision = draft.revision, self._seen_revision
        self._seen_revision = revision
        if revision != previous_revision or revision == self._checked_revision:
            return
        spec, failure, preview = draft.build_spec_file(), None, None
        try:
            data = draft.collect_data()
            report = await get_client().check(spec, data=data)
            preview = await _fetch_preview(spec, data)
        except GenloreError as error:
            report, failure = CheckSpecResponse(), error
        if revision != draft.revision:
            return
        self._checked_revision = revision
        self._show_report(report, failure)
        self._show_preview(preview)
        self._sync_views()  # redraw for new columns with the status, since a redraw drops input in transit

    def _show_report(self, report: CheckSpecResponse, failure: GenloreError | None) -> None:
        if report.notes != self._report.notes:
            with self._notes.clear():
                add_notes(report.notes)
        self._report = report
        with self._status.clear().props(remove="aria-busy"):
            if failure:
                show_error(failure)
                if not isinstance(failure, InvalidInput):
                    ui.button("Check again", on_click=self._request_check).props("outline")
            elif report.mistakes:
                show_message(
                    "\n".join(map(self._format_mistake, report.mistakes[:_MAX_SHOWN_MISTAKES])), "error"
                )
            elif report.impossible:
                show_message(f"The constraints cannot all be met. {report.impossible}", "warning")
            else:
                show_message(
                    f"Ready to run. Results go to the collection “{self._draft.collection}”.", "success"
                )
        self._show_line_errors()
        self._show_field_errors()

    def _request_check(self) -> None:
        self._checked_revision = -1

    def _show_preview(self, preview: PreviewTablesResponse | None) -> None:
        """If the tables cannot be read, the last preview stays, and with it the form's suggestions."""
        if preview is not None and preview.tables != self._preview.tables:
            with self._previews.clear():
                add_previews(preview.tables)
        self._previews.set_visibility(preview is not None)
        self._preview = preview or self._preview
        with self._unmatched.clear():
            add_unmatched(self._draft, preview or PreviewTablesResponse())

    def _format_mistake(self, mistake: Mistake) -> str:
        file = "" if mistake.file == self._draft.file_name else mistake.file
        location = ", ".join(
            filter(None, [file, f"{'line' if file else 'Line'} {mistake.line}" * bool(mistake.line)])
        )
        return f"{location}: " * bool(location) + mistake.message

    def _locate_mistakes(self) -> Sequence[tuple[int, str]]:
        """Return the offset and the message of each mistake in the spec's own text."""
        text = self._draft.text
        offsets = list_line_offsets(text)
        return [
            (
                min(offsets[min(each.line, len(offsets)) - 1] + max(each.column - 1, 0), len(text)),
                each.message,
            )
            for each in self._report.mistakes[:_MAX_SHOWN_MISTAKES]
            if each.file == self._draft.file_name and each.line
        ]

    def _show_line_errors(self) -> None:
        text, decorations = self._draft.text, []
        for offset, message in self._locate_mistakes():
            line, line_end = text.count("\n", 0, offset) + 1, (text + "\n").index("\n", offset)
            decorations += [
                {"kind": "line", "line": line, "class": "editor-error-line"},
                {"kind": "widget", "position": line_end, "text": message, "class": "editor-line-message"},
            ]
        if self._is_loading:
            self._editor.decorations = decorations
        else:  # setting the property also resends the text, which would revert a keystroke in transit
            self._editor.run_method("setDecorations", decorations)

    def _show_field_errors(self) -> None:
        errors: list[tuple[KeyPath, str]] = []
        if root := self._draft.root:
            errors = [(root.find_path(offset), message) for offset, message in self._locate_mistakes()]
        self._form.show_errors(errors)


async def _fetch_preview(spec: MemoryFile, data: Mapping[str, object]) -> PreviewTablesResponse | None:
    """Return None if the tables are invalid, which `check` reports."""
    try:
        return await get_client().preview_tables(spec, data=data)
    except InvalidInput:
        return None
