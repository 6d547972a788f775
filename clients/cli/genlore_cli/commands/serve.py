"""`genlore serve`, and the tokens that it accepts."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from genlore import GenloreError, InvalidInput
from genlore_cli import options as o
from genlore_cli.output import print_warning
from genlore_cli.startup import import_server_module

app = Typer()


def _declare_setting(name: str, metavar: str | None, help: str, **options: Any) -> Any:
    variable = f"GENLORE_{name.upper().replace('-', '_')}"
    return Option(f"--{name}", envvar=variable, metavar=metavar, help=help, **options)


@app.command("serve")
def run_server(
    listen: Annotated[
        str, _declare_setting("listen", "ADDRESS", "HOST:PORT, or unix:PATH.")
    ] = "127.0.0.1:50051",
    tls_cert: Annotated[Path | None, _declare_setting("tls-cert", "FILE", "A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, _declare_setting("tls-key", "FILE", "Its private key.")] = None,
    tokens: Annotated[
        Path | None, _declare_setting("tokens", "FILE", "Admit only the tokens in this file.")
    ] = None,
    workers: Annotated[
        int | None,
        _declare_setting("workers", "N", "Runs searched at once. By default the cores, or 8.", min=1),
    ] = None,
    queue: Annotated[int, _declare_setting("queue", "N", "Runs that may wait for a worker.", min=0)] = 64,
    memory: Annotated[
        str | None,
        _declare_setting("memory", "SIZE", "Such as 8GiB. By default the machine's or the container's."),
    ] = None,
    max_seconds: Annotated[
        float, _declare_setting("max-seconds", "S", "Then a run settles for its best so far.", min=0.01)
    ] = 86_400,
    drain_seconds: Annotated[
        float, _declare_setting("drain-seconds", "S", "How long SIGTERM waits for runs.", min=0)
    ] = 8,
    metrics: Annotated[
        str | None, _declare_setting("metrics", "ADDRESS", "Serve Prometheus metrics here.")
    ] = None,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        _declare_setting("log-level", None, "debug logs every call."),
    ] = "info",
    warm: Annotated[
        bool, _declare_setting("warm", None, "Compile the usual kernels before listening.")
    ] = False,
    scheduler: Annotated[
        str | None, _declare_setting("scheduler", "ADDRESS", "Send runs to this Dask cluster.")
    ] = None,
    retain_drafts: Annotated[
        float | None, _declare_setting("retain-drafts", "DAYS", "Delete drafts unused for this long.")
    ] = None,
    retain_uploads: Annotated[
        float | None, _declare_setting("retain-uploads", "DAYS", "Delete uploads unused for this long.")
    ] = None,
    retain_audit: Annotated[
        float | None, _declare_setting("retain-audit", "DAYS", "Delete older audit records.")
    ] = None,
    kb: o.Kb = None,
) -> None:
    """Serve the gRPC API."""
    import_server_module("genlore_server.standalone")
    from genlore_server.errors import StartupError
    from genlore_server.settings import RetentionPolicy, Settings, parse_memory_size
    from genlore_server.standalone import run_server

    try:
        settings = Settings(
            kb=kb or o.DEFAULT_KB,
            listen=listen,
            workers=workers or 0,
            queue=queue,
            memory=parse_memory_size(memory) if memory else 0,
            scheduler=scheduler,
            max_seconds=max_seconds,
            drain_seconds=drain_seconds,
            tls_cert=tls_cert,
            tls_key=tls_key,
            tokens=tokens,
            metrics=metrics,
            warm=warm,
            retention=RetentionPolicy(retain_drafts, retain_uploads, retain_audit),
        )
        run_server(settings, lambda address: print(f"Listening on {address}", flush=True), log_level)
    except StartupError as error:
        raise GenloreError(str(error)) from None


@app.command("token")
def create_token(
    caller: Annotated[str, Argument(metavar="CALLER", help="The name that its runs will record.")],
    tokens: Annotated[Path, _declare_setting("tokens", "FILE", "The file that `genlore serve` reads.")],
    read: Annotated[
        list[str] | None, Option(metavar="COLLECTION", help="It may read this; * for all.")
    ] = None,
    write: Annotated[
        list[str] | None, Option(metavar="COLLECTION", help="It may read and write this; * for all.")
    ] = None,
    expires: Annotated[
        str | None,
        Option(metavar="WHEN", help="A duration such as 90d or 12h, or an ISO date or time (UTC)."),
    ] = None,
    max_running: Annotated[
        int | None, Option(metavar="N", min=1, help="Its runs that execute at once. More wait.")
    ] = None,
    max_runs: Annotated[
        int | None, Option(metavar="N", min=1, help="Its executing and waiting runs. More are refused.")
    ] = None,
    max_seconds: Annotated[
        float | None, Option(metavar="S", min=0.01, help="Then each of its runs returns its best so far.")
    ] = None,
    max_threads: Annotated[
        int | None, Option(metavar="N", min=1, help="Threads for each of its runs.")
    ] = None,
) -> None:
    """Make a bearer token for a calling service."""
    from genlore_server.errors import StartupError
    from genlore_server.transport.auth import issue_token
    from genlore_server.transport.quota import Quota, parse_expiry_option

    quota = Quota(max_running, max_runs, max_seconds, max_threads)
    try:
        expiry = None if expires is None else parse_expiry_option(expires)
        print(issue_token(tokens, caller, read or (), write or (), quota, expiry))
    except (StartupError, ValueError) as error:
        raise InvalidInput(str(error)) from None
    print_warning(f"Only its hash is kept, in {tokens}. To revoke it, delete its entry there.")
