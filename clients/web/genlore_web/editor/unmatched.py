"""Resolving unmatched replies and names, by writing `same` and `ignore` in the spec."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui

from genlore import InvalidInput
from genlore_api.v1.preview_pb2 import PersonChoice, PreviewTablesResponse, UnmatchedText
from genlore_web.editor.document import KeyPath, append_value, set_value
from genlore_web.editor.spec_draft import SpecDraft
from genlore_web.feedback import report_errors
from genlore_web.layout import open_section

_MAX_SHOWN_ENTRIES = 10
_HINT = "These match nobody on the roster, or several people, so they are left out. Say who each one is."


def add_unmatched(draft: SpecDraft, preview: PreviewTablesResponse) -> None:
    if not preview.unmatched:
        return
    with open_section(f"Who is this? ({preview.unmatched_count:,})", _HINT):
        for entry in preview.unmatched[:_MAX_SHOWN_ENTRIES]:
            _add_entry(draft, entry, preview.people)
        if (hidden_count := preview.unmatched_count - _MAX_SHOWN_ENTRIES) > 0:
            ui.label(f"{hidden_count:,} more follow as you settle these.").classes("console-hint")


def _add_entry(draft: SpecDraft, entry: UnmatchedText, people: Sequence[PersonChoice]) -> None:
    def apply_choice(person_id: str | None) -> None:
        with report_errors():
            draft.set_text(resolve_entry(draft, entry, person_id))
            row.set_visibility(False)

    def show_people() -> None:
        """The options are sent on demand, since there may be thousands."""
        with actions:
            options = {person.id: person.label for person in people}
            select = ui.select(
                options, label="Type a name", with_input=True, on_change=lambda e: apply_choice(e.value)
            )
        select.props("autofocus").classes("w-full")
        other_button.delete()

    with ui.element().classes("editor-term").props("role=group") as row:
        row.props["aria-label"] = f"Unmatched: {entry.text}"
        ui.label(entry.text or "A reply with no name or address").classes("font-medium")
        ui.label(_describe_origin(entry)).classes("console-hint text-xs")
        with ui.row().classes("gap-2 mt-1") as actions:
            for person in entry.suggestions:
                ui.button(f"It is {person.label}", on_click=partial(apply_choice, person.id))
            if entry.text:
                other_button = ui.button("Choose a person", on_click=show_people).props("outline")
            ignore_text = "Ignore" if entry.text else "Ignore every unmatched reply in this file"
            ui.button(ignore_text, on_click=partial(apply_choice, None)).props("flat")


def _describe_origin(entry: UnmatchedText) -> str:
    _, _, section, key = entry.spec_path
    subject = "A reply" if section == "join" else f"Named in “{key}”"
    author = f" by {'; '.join(entry.respondents)}" if entry.respondents else ""
    location = ", ".join(filter(None, [entry.file, f"line {entry.line}" * bool(entry.line)]))
    return f"{subject}{author}" + f" ({location})" * bool(location)


def resolve_entry(draft: SpecDraft, entry: UnmatchedText, person_id: str | None) -> str:
    """Return the spec's text with `entry` assigned to `person_id`, or ignored if that is None."""
    path: KeyPath = tuple(entry.spec_path)
    if path[2] == "join":
        joins = draft.root.find_node(path[:3]) if draft.root else None
        path = (*path[:3], int(path[3])) if joins and joins.kind == "sequence" else path[:3]
    if not (draft.root and draft.root.find_node(path)):
        raise InvalidInput(
            f"The spec has no `{entry.spec_path[2]}` of its own for this. Edit the YAML instead."
        )
    if person_id is None:
        return append_value(draft.text, (*path, "ignore"), entry.text or "*")
    return set_value(draft.text, (*path, "same", entry.text), person_id)
