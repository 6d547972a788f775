"""Headless Chromium, driven by Playwright.

Playwright's synchronous API keeps an event loop running in the calling thread until it is stopped, and
`asyncio.run` fails in that thread meanwhile. Do not keep a browser open across unrelated tests.
"""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_EXECUTABLE_NAMES = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
_TIMEOUT_MILLISECONDS = 120_000
_VIEWPORT = {"width": 1100, "height": 900}


def find_chromium():
    """Return the path of the Chromium executable on PATH, or None."""
    return next(filter(None, map(shutil.which, _EXECUTABLE_NAMES)), None)


@contextmanager
def launch_browser(executable_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable_path, args=_OFFLINE_FLAGS, timeout=_TIMEOUT_MILLISECONDS
        )
        try:
            yield browser
        finally:
            browser.close()


class BrowserPage:
    """A page loaded from a file, with a record of its requests and console messages."""

    def __init__(self, browser, path, *, javascript_enabled=True):
        self.request_urls = []
        """Every requested URL except `data:` URLs."""
        self.console_messages = []
        """Console output, uncaught exceptions and content security policy violations."""
        self._page = browser.new_page(viewport=_VIEWPORT, java_script_enabled=javascript_enabled)
        self._page.set_default_timeout(_TIMEOUT_MILLISECONDS)
        self._page.on("request", self._record_request)
        self._page.on("console", lambda message: self.console_messages.append(message.text))
        self._page.on("pageerror", lambda error: self.console_messages.append(str(error)))
        self._page.goto(path.as_uri())

    def evaluate(self, expression):
        return self._page.evaluate(expression)

    def get_texts(self, selector):
        """Return the text of each visible element that matches the CSS `selector`."""
        script = """selector => [...document.querySelectorAll(selector)]
            .filter(element => element.checkVisibility())
            .map(element => element.innerText.trim())"""
        return self._page.evaluate(script, selector)

    def click(self, selector):
        self._page.click(selector)

    def fill(self, selector, text):
        self._page.fill(selector, text)

    def select_option(self, selector, value):
        self._page.select_option(selector, value)

    def render_pdf(self):
        return self._page.pdf(format="A4")

    def close(self):
        self._page.close()

    def _record_request(self, request):
        if not request.url.startswith("data:"):
            self.request_urls.append(request.url)
