"""Read-only tables and lists of facts, and the formatting of their cells."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from datetime import UTC
from typing import NamedTuple, TypeVar

from google.protobuf.timestamp_pb2 import Timestamp
from nicegui import ui

from genlore_api.formatting import format_number
from genlore_web.urls import build_url

Entry = TypeVar("Entry")

PAGE_SIZE = 50
_MAX_LISTED_ITEMS = 20
_MAX_UNWRAPPED_LENGTH = 20
_CELL_TEMPLATE = """
    <q-td :props="props" :class="props.value.classes">
        <a v-if="props.value.url" :href="props.value.url" class="nicegui-link">{{ props.value.text }}</a>
        <span v-else>{{ props.value.text }}</span>
    </q-td>
"""


class Cell(NamedTuple):
    text: str
    url: str = ""
    level: str = ""
    """info, success, warning or error, to show the text as a badge."""


CellValue = Cell | str | int | float | None


def add_table(label: str, header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> ui.table:
    """Add a table, which is paginated if it is long. `label` names it for screen readers."""
    records = [
        {"key": key, **{f"c{index}": _serialize_cell(value) for index, value in enumerate(row)}}
        for key, row in enumerate(rows)
    ]
    columns = [
        {"name": f"c{index}", "field": f"c{index}", "label": name, "align": "left"}
        for index, name in enumerate(header)
    ]
    pagination = PAGE_SIZE if len(records) > PAGE_SIZE else None
    table = ui.table(rows=records, columns=columns, row_key="key", pagination=pagination)
    table.props.update({"role": "region", "aria-label": label})
    table.add_slot("body-cell", _CELL_TEMPLATE)
    return table.classes("console-table")


def _serialize_cell(value: CellValue) -> dict[str, str]:
    cell = value if isinstance(value, Cell) else Cell(format_value(value))
    classes = "console-short" if len(cell.text) <= _MAX_UNWRAPPED_LENGTH else "console-long"
    if cell.level and cell.text:
        classes += f" console-badge console-badge-{cell.level}"
    return {"text": cell.text, "url": cell.url, "classes": classes}


def add_facts(facts: Mapping[str, CellValue]) -> None:
    """Add names with their values. An empty value is left out."""
    with ui.row().classes("gap-x-8 gap-y-2"):
        for name, value in facts.items():
            cell = value if isinstance(value, Cell) else Cell(format_value(value))
            if cell.text:
                with ui.column().classes("gap-0"):
                    ui.label(name).classes("console-hint text-xs")
                    (ui.link(cell.text, cell.url) if cell.url else ui.label(cell.text)).classes("font-medium")


async def fetch_page(entries: AsyncIterator[Entry], page_number: int) -> tuple[list[Entry], bool]:
    """Return the entries of a page, numbered from 1, and whether there is a next page."""
    page: list[Entry] = []
    skip_count = (page_number - 1) * PAGE_SIZE
    async for entry in entries:
        if len(page) == PAGE_SIZE:
            return page, True
        if (skip_count := skip_count - 1) < 0:
            page.append(entry)
    return page, False


def add_page_links(page_number: int, has_next_page: bool) -> None:
    """Link to the neighbouring pages, with the other parameters of the current URL."""
    request = ui.context.client.request

    def add_link(text: str, target_page: int) -> None:
        ui.link(text, build_url(request.url.path, **{**request.query_params, "page": str(target_page)}))

    with ui.row().classes("self-center gap-6"):
        if page_number > 1:
            add_link("Previous page", page_number - 1)
        if page_number > 1 or has_next_page:
            ui.label(f"Page {page_number:,}").classes("console-hint")
        if has_next_page:
            add_link("Next page", page_number + 1)


def format_value(value: str | float | None) -> str:
    return value if isinstance(value, str) else "" if value is None else format_number(value)


def format_time(timestamp: Timestamp) -> str:
    return f"{timestamp.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M}" if timestamp.seconds else ""


def format_items(items: Sequence[str]) -> str:
    omitted_count = len(items) - _MAX_LISTED_ITEMS
    return ", ".join(items[:_MAX_LISTED_ITEMS]) + f" and {omitted_count:,} more" * (omitted_count > 0)
