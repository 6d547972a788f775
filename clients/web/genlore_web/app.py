"""Starts and stops the console's HTTP server."""

import asyncio
import html
import importlib
import secrets
import signal
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from nicegui import app, ui

from genlore import AsyncClient, GenloreError
from genlore_web import connection, layout
from genlore_web.erased_data import clear_connected_pages
from genlore_web.security import AccessGuard

_HOST = "127.0.0.1"
_PAGE_MODULES = (
    "genlore_web.board.page",
    "genlore_web.board.repair",
    "genlore_web.board.share",
    "genlore_web.board.versions",
    "genlore_web.screens.home",
    "genlore_web.screens.run_list",
    "genlore_web.screens.run_detail",
    "genlore_web.screens.provenance",
    "genlore_web.screens.erasure",
    "genlore_web.screens.rule_list",
    "genlore_web.screens.rule_detail",
    "genlore_web.screens.rule_actions",
    "genlore_web.screens.mining",
    "genlore_web.editor.start",  # its /drafts/new must precede /drafts/{draft_id}
    "genlore_web.editor.page",
    "genlore_web.editor.progress",
)
_RECONNECT_SECONDS = 600
"""A page that reconnects within this time sends the edits made meanwhile. Later, it reloads its draft."""
_SHUTDOWN_SECONDS = 2
_ERASURE_POLL_SECONDS = 30


def run_console(connect: Callable[[], AsyncClient], port: int, *, open_browser: bool) -> None:
    """Print the console's URL, and serve until SIGINT or SIGTERM. Port 0 selects a free port."""
    with _open_listener(port) as listener, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up as after Ctrl-C
        asyncio.run(_serve_console(connect, listener, open_browser))


def _open_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise GenloreError(f"cannot listen on port {port}: {error.strerror}; choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on its own sockets
    return listener


async def _serve_console(
    connect: Callable[[], AsyncClient], listener: socket.socket, open_browser: bool
) -> None:
    port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
    config = uvicorn.Config(
        AccessGuard(_build_application(), token, port),
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    async with connect() as client:
        connection.set_client(client)
        url = f"http://{_HOST}:{port}/?token={token}"
        print(
            f"{url}\nOpen this address in a browser, and keep it private. Ctrl-C stops the console.",
            flush=True,
        )
        with _launch_browser(url) if open_browser else nullcontext():
            await uvicorn.Server(config).serve([listener])


def _build_application() -> FastAPI:
    for module in _PAGE_MODULES:
        importlib.import_module(module)
    app.add_static_files("/static", Path(__file__).with_name("static"))
    layout.configure_theme()
    app.timer(_ERASURE_POLL_SECONDS, clear_connected_pages)
    app.add_exception_handler(RequestValidationError, layout.show_unknown_address)
    app.add_exception_handler(404, layout.show_unknown_address)
    application = FastAPI(openapi_url=None)
    ui.run_with(
        application,
        title="genlore",
        language="en-US",
        reconnect_timeout=_RECONNECT_SECONDS,
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return application


@contextmanager
def _launch_browser(url: str) -> Iterator[None]:
    """Open `url` through a private file, since other users can read the browser's command line."""
    with tempfile.TemporaryDirectory(prefix="genlore-") as directory:
        path = Path(directory, "console.html")
        path.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">', "utf-8")
        threading.Thread(target=webbrowser.open, args=[path.as_uri()], daemon=True).start()
        yield
