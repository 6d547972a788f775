"""Filters that are kept in the URL, and text fields that are kept in a draft."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nicegui import ui

from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, find_draft
from genlore_web.urls import build_url


@dataclass(kw_only=True)
class TextDraft(Draft):
    text: str = ""


def get_text_draft(draft_id: str, collection: str) -> TextDraft:
    return find_draft(TextDraft, draft_id) or add_draft(TextDraft(id=draft_id, collection=collection))


@contextmanager
def open_filter_form(**fixed_parameters: str) -> Iterator[dict[str, Any]]:
    """Yield a dict for the block's fields, by parameter name. Submitting loads the page with their values."""
    fields: dict[str, Any] = {}
    path = ui.context.client.request.url.path

    def apply_filters() -> None:
        values = {name: field.value for name, field in fields.items()}
        ui.navigate.to(build_url(path, **fixed_parameters, **values))

    with ui.element("form").classes("console-form console-filters") as form:
        yield fields
        with ui.row().classes("items-center"):
            ui.button("Apply").props("type=submit outline").classes("h-10")
            ui.link("Reset", build_url(path, **fixed_parameters))
    form.on("submit.prevent", apply_filters, args=[])


def add_filter_select(
    label: str, options: Mapping[str, str], value: str, empty_label: str = "All"
) -> ui.select:
    """`options` has a label for each value. A `value` from an edited URL is added to them."""
    all_options = {"": empty_label, **options}
    all_options.setdefault(value, value)
    return ui.select(all_options, label=label, value=value)


async def add_collection_filter(value: str) -> ui.select:
    names = {collection.name: collection.name for collection in await get_client().list_collections()}
    return add_filter_select("Collection", names, value)
