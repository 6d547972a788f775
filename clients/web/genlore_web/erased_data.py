"""Removes erased data from the console's drafts and pages, whichever program requested the erasure."""

import asyncio
from contextlib import suppress

from nicegui import Client

from genlore import GenloreError
from genlore_web.connection import get_client
from genlore_web.drafts import delete_collection_drafts

_TIMEOUT_SECONDS = 3
"""The limit for `try_clear_erased_data`, so that an unreachable server does not delay a page twice."""
_NAVIGATION_DELAY_MILLISECONDS = 3000
"""An immediate reload of the page that requested a new page would abort that navigation."""
_KEEP_PAGE_KEY, _CLEARED_KEY = "survives_erasure", "is_cleared"

_erase_times: dict[str, int] = {}
"""The last erasure that has been applied, in Unix nanoseconds, by collection."""


def exclude_from_reload(browser: Client) -> None:
    """Keep a page that shows an erasure's report, which cannot be fetched again."""
    browser.storage[_KEEP_PAGE_KEY] = True


def is_page_cleared(browser: Client) -> bool:
    return _CLEARED_KEY in browser.storage


async def clear_erased_data(new_page: Client | None = None) -> None:
    """After a new erasure, delete its collection's drafts, and reload the pages other than `new_page`."""
    erase_times = {
        collection.name: time
        for collection in await get_client().list_collections()
        if (time := collection.erase_time.ToNanoseconds()) > _erase_times.get(collection.name, 0)
    }
    if not erase_times:
        return
    _erase_times.update(erase_times)
    for name in erase_times:
        delete_collection_drafts(name)
    delay = _NAVIGATION_DELAY_MILLISECONDS if new_page else 0
    for browser in list(Client.instances.values()):
        if browser is not new_page and not browser.storage.get(_KEEP_PAGE_KEY):
            browser.storage[_CLEARED_KEY] = True
            browser.content.clear()
            browser.run_javascript(f"setTimeout(() => location.reload(), {delay})")


async def try_clear_erased_data(new_page: Client | None = None) -> None:
    """As `clear_erased_data`, but leave the work to the next call if the server does not answer."""
    with suppress(GenloreError, TimeoutError):
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await clear_erased_data(new_page)


async def clear_connected_pages() -> None:
    """Do nothing while no page is connected, since each call adds a record to the audit log."""
    if any(browser.has_socket_connection for browser in Client.instances.values()):
        await try_clear_erased_data()
