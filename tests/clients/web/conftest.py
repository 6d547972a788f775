"""One console for all tests, on the shared `server`. Give each test a collection of its own."""

import os

import pytest
from playwright.sync_api import expect

from tests.helpers.browser import find_chromium, launch_browser
from tests.helpers.console import TABLET_VIEWPORT, TIMEOUT_MILLISECONDS, open_console_page, start_console

expect.set_options(timeout=TIMEOUT_MILLISECONDS)


@pytest.fixture(scope="session")
def console(server, tmp_path_factory):
    """Prepare and inspect its knowledge base with the `remote` client."""
    with start_console(tmp_path_factory.mktemp("console"), "--server", server.address) as console:
        yield console


@pytest.fixture(scope="module")
def browser():
    if not (executable_path := find_chromium()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with launch_browser(executable_path) as browser:
        yield browser


@pytest.fixture
def page(browser, console):
    with open_console_page(browser, console) as page:
        yield page


@pytest.fixture
def tablet_page(browser, console):
    with open_console_page(browser, console, viewport=TABLET_VIEWPORT, has_touch=True) as page:
        yield page
