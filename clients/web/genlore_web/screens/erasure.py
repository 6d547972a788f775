"""Erasing a person, after a preview and a confirmation."""

from functools import partial

from nicegui import ui

from genlore import InvalidInput
from genlore_api.v1.upkeep_pb2 import EraseItemResponse
from genlore_web.connection import get_client
from genlore_web.erased_data import clear_erased_data, exclude_from_reload
from genlore_web.feedback import add_action_button, confirm_action, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.screens.cells import link_collection
from genlore_web.tables import CellValue, add_facts, add_table, format_items, format_time


@register_page("/erase")
async def show_erasure(collection: str = "") -> None:
    async def preview_erasure() -> None:
        if not (person := field.value.strip()):
            raise InvalidInput("Enter the person's id, email or full name.")
        report = await get_client().erase(person, collection, confirm=False)
        with result:
            if not report.found:
                show_message(f'Nothing in "{collection}" names {person}. Check the spelling.', "warning")
                _add_warnings(report)
                return
            with open_section(f"Erasing {person} would change this", "Nothing has been changed yet."):
                _add_changes(report)
                _add_warnings(report)
                ui.label(
                    "Unsaved work on this collection is discarded too, as are files that no spec uses yet."
                )
                add_action_button("Erase permanently", partial(erase_person, person)).props("color=negative")

    async def erase_person(person: str) -> None:
        if not await confirm_action(
            f"Erase {person}?", f'This cannot be undone. They are removed from "{collection}".', "Erase"
        ):
            return
        exclude_from_reload(browser)
        report = await get_client().erase(person, collection, confirm=True)
        field.value = ""
        with result.clear():
            if report.leftovers:
                show_message("The person was partly erased.", "warning")
            else:
                show_message(
                    "The person was erased. Your own files and earlier downloads are unchanged.", "success"
                )
            _add_warnings(report)
        await clear_erased_data()

    browser = ui.context.client
    async with open_page("Erase a person", "Collections"):
        if not collection:
            raise InvalidInput("Open a collection first, and then choose Erase a person.")
        add_facts({"Collection": link_collection(collection)})
        with open_section("Who?", "You will see what would be removed before anything changes."):
            form = ui.row().classes("w-full items-center")
        result = ui.column().classes("w-full")
        with form:
            field = ui.input("Id, email or full name").props("autocomplete=off autofocus").classes("grow")
            button = add_action_button("Preview", preview_erasure, result)
        field.on("keydown.enter", lambda: button.run_method("click"), args=[])


def _add_changes(report: EraseItemResponse) -> None:
    add_facts(
        {
            "Known as": format_items(report.known_as),
            "Specs that name them": report.specs_changed or None,
            "Rules that name them": report.rules_removed or None,
            "Runs that name them": format_items(report.changed_runs),
            "Runs that can no longer be replayed": format_items(report.unreplayable_runs),
        }
    )
    rows: list[list[CellValue]] = [
        [dataset.name, dataset.rows_removed, dataset.columns_removed, dataset.cells_changed]
        for dataset in report.datasets
    ]
    if rows:
        add_table("Tables", ["Table", "Their rows", "Columns about them", "Mentions by others"], rows)


def _add_warnings(report: EraseItemResponse) -> None:
    if report.found and not report.name_known:
        show_message(
            "No table gives their name, so only ids were searched for. To remove a name, erase it too.",
            "warning",
        )
    for backup in report.backups:
        verb = "still holds" if backup.checked else "may still hold"
        show_message(
            f"The backup {backup.location} of {format_time(backup.create_time)} {verb} them.", "warning"
        )
    if report.leftovers:
        show_message(
            "These possible mentions remain. Act on them now: a second erasure cannot find them.", "error"
        )
        rows = [
            [f"{item.table}.{item.column}", format_items(item.runs), item.reason] for item in report.leftovers
        ]
        add_table("Remaining mentions", ["Stored in", "Runs", "What to do"], rows)
