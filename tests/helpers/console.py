"""A `genlore ui` process, and the steps that its browser tests share."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.helpers.commands import COMMAND

LAPTOP_VIEWPORT = {"width": 1366, "height": 768}
TABLET_VIEWPORT = {"width": 820, "height": 1180}
TIMEOUT_MILLISECONDS = 120_000


class Console(NamedTuple):
    origin: str
    token: str
    directory: Path
    """Its working directory."""
    process: subprocess.Popen


@contextmanager
def start_console(directory, *flags, open_browser=False, **popen):
    command = [COMMAND, "ui", *([] if open_browser else ["--no-browser"]), *flags]
    with subprocess.Popen(command, cwd=directory, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            origin, _, token = process.stdout.readline().strip().partition("/?token=")
            assert token, "the console did not start"
            yield Console(origin, token, directory, process)
        finally:
            process.terminate()


@contextmanager
def open_console_page(browser, console, **context_options):
    """Yield an authenticated page. Fail on a script error, or on a request to another origin."""
    options = {"base_url": console.origin, "viewport": LAPTOP_VIEWPORT, **context_options}
    with browser.new_context(**options) as context:
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        context.request.get(f"/?token={console.token}", max_redirects=0)
        urls, errors = [], []
        context.on("request", lambda request: urls.append(request.url))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on(
            "console", lambda message: "Content Security" in message.text and errors.append(message.text)
        )
        yield context.new_page()
    assert not errors
    assert not [url for url in urls if not url.startswith((f"{console.origin}/", "data:", "blob:"))]


def wait_until_ready(page):
    """Wait until the page is complete and its WebSocket is connected. An earlier click would be lost."""
    page.wait_for_function("() => window.did_handshake && !document.querySelector('.console-loading')")


def visit_page(page, path):
    page.goto(path)
    wait_until_ready(page)


def follow_link(page, locator):
    """Click a link or a button that leads to another page."""
    with page.expect_navigation():
        locator.click()
    wait_until_ready(page)


def upload_file(page, label, name, content):
    """Give `content`, as text or bytes, to the drop zone whose label contains `label`."""
    data = content.encode() if isinstance(content, str) else content
    file_input = page.locator(".console-drop", has_text=label).locator("input[type=file]")
    file_input.set_input_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def download_file(page, locator):
    """Click `locator`, and return the name and bytes of the download."""
    with page.expect_download() as download:
        locator.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def get_table_rows(page, label):
    """Return the texts of the cells of the table named `label`, by row."""
    rows = page.get_by_role("region", name=label, exact=True).locator("tbody tr")
    rows.first.wait_for()
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.innerText))")


def choose_option(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()
    page.get_by_role("listbox").wait_for(state="hidden")
