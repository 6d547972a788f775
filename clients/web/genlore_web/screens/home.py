"""The home page, and the page of one collection."""

from nicegui import ui

from genlore import NotFound
from genlore_api.v1.operations_pb2 import Collection
from genlore_web.connection import get_client
from genlore_web.drafts import list_drafts
from genlore_web.feedback import open_empty_state
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.screens.cells import link_collection
from genlore_web.screens.run_list import add_run_table
from genlore_web.tables import Cell, CellValue, add_facts, add_table, fetch_page, format_time
from genlore_web.urls import add_link_button, build_url


@register_page("/")
async def show_home() -> None:
    async with open_page("Collections", "Collections") as frame:
        if links := [link for draft in list_drafts() if (link := draft.get_link())]:
            with open_section("Unsaved work", "It is kept until the console stops."):
                for title, url in links:
                    ui.link(title, url)
        if not (collections := await get_client().list_collections()):
            hint = (
                "Drop in a roster to form groups, or any table to find the rules in it. "
                "Each result is stored in a collection, so that later runs can build on it."
            )
            with open_empty_state("Nothing is stored yet", hint):
                _add_start_buttons()
            return
        with frame.actions:
            _add_start_buttons()
        ui.label("A collection holds the runs, published groups and rules of one class or study.").classes(
            "console-hint"
        )
        header = ["Collection", "Runs", "Published groupings", "Rules", "Last change"]
        add_table("Collections", header, map(_build_collection_row, collections))


def _add_start_buttons() -> None:
    add_link_button("Form groups", "/drafts/new", is_primary=True)
    add_link_button("Mine rules", "/rules/mine")


def _build_collection_row(collection: Collection) -> list[CellValue]:
    return [
        link_collection(collection.name),
        f"{collection.runs:,}" + f" ({collection.active_runs:,} in progress)" * bool(collection.active_runs),
        collection.published_groupings,
        collection.rules,
        format_time(collection.update_time),
    ]


@register_page("/collections")
async def show_collection(name: str = "") -> None:
    """The name is a query parameter, since it may contain a slash or be `..`."""
    async with open_page(name or "Collection", "Collections") as frame:
        collection = next(
            (entry for entry in await get_client().list_collections() if entry.name == name), None
        )
        if collection is None:
            raise NotFound(f'There is no collection "{name}", or your token may not read it.')
        with frame.actions:
            if collection.rules:
                add_link_button("Review rules", build_url("/rules", collection=name), is_primary=True)
            add_link_button("Erase a person", build_url("/erase", collection=name))
        add_facts(
            {
                "Runs": collection.runs,
                "Published groupings": collection.published_groupings,
                "Rules": collection.rules,
                "Stored tables": collection.datasets,
                "Created": format_time(collection.create_time),
            }
        )
        if collection.published_groupings:
            await _add_published_groupings(name)
        await _add_latest_runs(name)


async def _add_published_groupings(collection: str) -> None:
    rows: list[list[CellValue]] = [
        [
            Cell(f"Run {summary.run}: {summary.name}", f"/runs/{summary.run}/board"),
            summary.groups,
            summary.items,
            format_time(summary.publish_time),
        ]
        async for summary in get_client().list_groupings(collection, published=True)
        if not summary.replaced_by
    ]
    with open_section("Published groupings", "Later runs count these as history."):
        add_table("Published groupings", ["Grouping", "Groups", "People", "Published"], rows)


async def _add_latest_runs(collection: str) -> None:
    runs, has_more = await fetch_page(get_client().list_runs(collection), 1)
    with open_section("Latest runs", "" if runs else "This collection has no runs."):
        if runs:
            add_run_table(runs, show_collection=False)
        if has_more:
            ui.link("All runs", build_url("/runs", collection=collection))
