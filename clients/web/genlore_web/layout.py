"""The frame of every page, and the theme."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial

from nicegui import Client, app, ui
from starlette.requests import Request
from starlette.responses import Response

from genlore import GenloreError, NotFound
from genlore_web.connection import get_client
from genlore_web.erased_data import try_clear_erased_data
from genlore_web.feedback import report_unexpected_error, show_error

register_page = partial(ui.page, response_timeout=120)
"""The decorator of a page function, which takes its route."""

_NAVIGATION = {"Collections": "/", "Runs": "/runs", "Rules": "/rules", "New groups": "/drafts/new"}
_LOADING_DELAY_SECONDS = 0.3
"""A page that takes longer to build is sent incomplete, with a progress bar."""


def configure_theme() -> None:
    app.colors(primary="#1f5f8b", positive="#1d7044", negative="#b3261e", warning="#8a5a00")
    ui.add_head_html('<link rel="stylesheet" href="/static/console.css">', shared=True)
    ui.button.default_props("no-caps unelevated")
    ui.card.default_props("flat bordered")
    ui.table.default_props("flat bordered dense wrap-cells")
    for field_type in (ui.input, ui.number, ui.select, ui.textarea):
        field_type.default_props("outlined dense")


class PageFrame:
    """The navigation bar, and the heading with its actions."""

    def __init__(self, section: str, is_wide: bool) -> None:
        with ui.header(fixed=False).classes("console-header"):
            ui.link("genlore", "/").classes("console-brand")
            with ui.element("nav").props("aria-label=Main"):
                for name, url in _NAVIGATION.items():
                    ui.link(name, url).props("aria-current=page" if name == section else "")
            client = get_client()
            ui.label(client.kb_path.name if client.kb_path else client.address).classes("console-source")
        self.content = ui.column().classes("console-page" + " console-page-wide" * is_wide)
        with self.content, ui.row().classes("w-full items-center"):
            self._heading = ui.label().props("role=heading aria-level=1").classes("console-title")
            self.actions = ui.row().classes("items-center gap-2 ml-auto")

    def set_title(self, title: str) -> None:
        """Set the heading. The tab's title stays generic, since the browser's history stores it."""
        self._heading.text = title


@asynccontextmanager
async def open_page(title: str, section: str = "", *, is_wide: bool = False) -> AsyncIterator[PageFrame]:
    """Draw the frame around the block's elements, a progress bar while it runs, and its error if it fails.

    Args:
        section: The entry of the navigation bar to highlight.
    """
    frame, browser = PageFrame(section, is_wide), ui.context.client
    frame.set_title(title)
    ui.on_exception(report_unexpected_error)
    ui.page_title(f"{section} - genlore" if section else "genlore")

    async def send_incomplete_page() -> None:
        await asyncio.sleep(_LOADING_DELAY_SECONDS)
        await browser.connected()

    with frame.content:
        progress_bar = ui.linear_progress(show_value=False).props("indeterminate aria-label=Loading")
        progress_bar.classes("console-loading")
        sender = asyncio.create_task(send_incomplete_page())
        try:
            await try_clear_erased_data(browser)
            yield frame
        except GenloreError as error:
            ui.status_code(404 if isinstance(error, NotFound) else 200)
            show_error(error)
            ui.link("Back to the collections", "/")
        finally:
            sender.cancel()
            progress_bar.delete()


async def show_unknown_address(request: Request, _: Exception) -> Response:
    """The exception handler for a URL that matches no route, or whose parameters are invalid."""
    return await build_error_page(
        request, "Page not found", NotFound("The console has no page at this address.")
    )


async def build_error_page(request: Request, title: str, error: GenloreError) -> Response:
    """Return a page that shows `error`, for a route that is not a page."""
    with Client(ui.page(""), request=request) as browser:
        async with open_page(title):
            raise error
    return browser.build_response(request, 404 if isinstance(error, NotFound) else 200)


@contextmanager
def open_section(title: str, hint: str = "") -> Iterator[ui.card]:
    """Draw a card with a heading around the block's elements."""
    with ui.card().classes("console-section") as card:
        ui.label(title).props("role=heading aria-level=2").classes("console-subtitle")
        if hint:
            ui.label(hint).classes("console-hint")
        yield card
