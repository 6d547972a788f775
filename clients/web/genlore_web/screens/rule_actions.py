"""Adding rules as text, and using stored rules on a new table."""

from dataclasses import dataclass, replace
from pathlib import PurePath

from nicegui import ui

from genlore import InvalidInput, MemoryFile
from genlore_api.formatting import format_count
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, find_draft
from genlore_web.feedback import add_action_button, open_empty_state, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.screens.cells import link_collection, link_run
from genlore_web.screens.rule_list import RuleQuery, RuleQueryParameters
from genlore_web.tables import Cell, add_facts
from genlore_web.transfers import TABLE_FORMATS, add_file_drop, send_download
from genlore_web.urls import build_url

_RULE_SYNTAX_HINT = (
    'One rule on each line, such as: if absences >= 8 and campus == "north" then grade < 50. '
    "Each is measured on the table that the collection last mined, and compared with its rules."
)


@dataclass(kw_only=True)
class RuleTextDraft(Draft):
    """Its id is the `collection` parameter of its URL."""

    text: str = ""

    def get_link(self) -> tuple[str, str] | None:
        return ("Rules to add", build_url("/rules/add", collection=self.id)) if self.text.strip() else None


@register_page("/rules/add")
async def show_rule_editor(collection: str = "") -> None:
    async def add_rules() -> None:
        if not draft.text.strip():
            raise InvalidInput("Write at least one rule.")
        run = await get_client().add_rules(draft.text, draft.collection.strip(), file_name="line")
        delete_draft(draft)
        ui.navigate.to(f"/runs/{run.id}")

    async with open_page("Add a rule", "Rules"):
        draft = find_draft(RuleTextDraft, collection) or add_draft(
            RuleTextDraft(id=collection, collection=collection)
        )
        names = await _list_rule_collections()
        draft.collection = draft.collection or (names[0] if len(names) == 1 else "")
        with open_section("Write what you know", _RULE_SYNTAX_HINT):
            ui.input("Collection", value=draft.collection, autocomplete=names).bind_value(
                draft, "collection"
            ).classes("w-full max-w-md")
            text_field = ui.textarea("Rules", value=draft.text, placeholder="if ... then ...")
            text_field.bind_value(draft, "text")
            text_field.props("input-class=console-code spellcheck=false autofocus").classes("w-full")
            add_action_button("Add", add_rules, ui.column().classes("w-full empty:hidden"))


@register_page("/rules/recheck")
async def show_recheck(query: RuleQueryParameters) -> None:
    async def recheck_rules(file: MemoryFile) -> None:
        run = await get_client().recheck_rules(selection.run or None, file, **selection.build_filter())
        ui.navigate.to(f"/runs/{run.id}")

    async with open_page("Recheck rules", "Rules"):
        selection = await _select_default_collection(query)
        if await _add_selection(selection, "/rules/recheck"):
            hint = "Each rule is measured on the new rows. Its verdict is stored as a run."
            with open_section("Do they still hold?", hint):
                add_file_drop(
                    "Drop a table with the same columns",
                    recheck_rules,
                    ui.column().classes("w-full order-1 empty:hidden"),
                )


@register_page("/rules/predict")
async def show_prediction(query: RuleQueryParameters) -> None:
    async def download_predictions(file: MemoryFile) -> None:
        format = format_field.value
        response = await get_client().export_predictions(
            selection.run or None, file, format, **selection.build_filter()
        )
        send_download(MemoryFile(f"{PurePath(file.name).stem}-predictions.{format}", response.file.data))
        with result:
            show_message(
                f"A rule matched {response.matched:,} of {format_count(response.rows, 'row')}. "
                "See your downloads.",
                "success",
            )
            for note in response.notes:
                show_message(note)

    async with open_page("Download predictions", "Rules"):
        selection = await _select_default_collection(query)
        if await _add_selection(selection, "/rules/predict"):
            hint = (
                "Each row gets the prediction of the first rule that matches it. Rejected rules are left out."
            )
            with open_section("Predict for new rows", hint):
                format_field = ui.select(TABLE_FORMATS, label="Format", value="csv").classes("w-48")
                result = ui.column().classes("w-full order-1 empty:hidden")
                add_file_drop("Drop a table of new rows", download_predictions, result)


async def _list_rule_collections() -> list[str]:
    return [collection.name for collection in await get_client().list_collections() if collection.rules]


async def _select_default_collection(query: RuleQuery) -> RuleQuery:
    """If `query` names no rules, and only one collection has any, select that one."""
    if query.run or query.collection or len(names := await _list_rule_collections()) != 1:
        return query
    return replace(query, collection=names[0])


async def _add_selection(query: RuleQuery, path: str) -> bool:
    """Show which rules are selected, or ask for a collection. Return whether the selection is complete."""
    if not (query.run or query.collection):
        names = await _list_rule_collections()
        with open_empty_state(
            "Which rules?", "Choose a collection." if names else "No collection has rules yet."
        ):
            for name in names:
                ui.link(name, replace(query, collection=name).build_url(path))
        return False
    is_filtered = query != RuleQuery(query.collection, query.run)
    selection = Cell("Those that match your filters" if is_filtered else "All", query.build_url("/rules"))
    add_facts(
        {"Collection": link_collection(query.collection), "From": link_run(query.run), "Rules": selection}
    )
    return True
