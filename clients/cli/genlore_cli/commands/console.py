"""`genlore ui`."""

from functools import partial
from typing import Annotated

from typer import Option, Typer

from genlore import AsyncClient, GenloreError, InvalidInput
from genlore_cli import options as o
from genlore_cli.startup import import_server_module

app = Typer()

_RETRY_SECONDS = 3
"""How long a page waits for an unreachable server before it shows an error."""


@app.command("ui")
def start_console(
    port: Annotated[
        int, Option(metavar="N", min=0, max=65_535, help="The port on 127.0.0.1; by default a free one.")
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the console's address.")] = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Open the web console: form and adjust groups, review rules."""
    if kb and server:
        raise InvalidInput("give --kb or --server, not both")
    if server:
        connect = partial(AsyncClient, server, retry_seconds=_RETRY_SECONDS, open_named_files=False)
    else:
        import_server_module("genlore_server.embedded")
        connect = partial(AsyncClient.local, kb or o.DEFAULT_KB, open_named_files=False)
    try:
        from genlore_web.app import run_console
    except ModuleNotFoundError as error:
        raise GenloreError(f"the console needs {error.name}: pip install 'genlore[ui]'") from None
    run_console(connect, port, open_browser=not no_browser)
