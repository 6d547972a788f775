"""Options that several commands share."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from genlore import Client, DataLossError, InvalidInput, read_sqlite
from genlore._requests import RunOptions
from genlore._tables import TableLike
from genlore_cli.startup import import_server_module

DEFAULT_KB = Path("genlore.db")

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="A YAML spec.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's id.")]
Solution = Annotated[
    int | None, Option("--solution", min=1, metavar="N", help="Use this solution of the run's Pareto front.")
]
Kb = Annotated[
    Path | None,
    Option("--kb", envvar="GENLORE_KB", metavar="FILE", help="The knowledge base; by default genlore.db."),
]
Server = Annotated[
    str | None,
    Option("--server", envvar="GENLORE_SERVER", metavar="ADDRESS", help="Use this server instead of a file."),
]
Data = Annotated[list[str] | None, Option("--data", metavar="NAME=FILE", help="Read a table from this file.")]
SqliteTable = Annotated[
    str, Option("--table", metavar="NAME", help="The table to read, if the file is an SQLite database.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the spec, as in encoding.count=50.")
]
Seed = Annotated[
    int | None, Option("--seed", min=0, metavar="N", help="The same seed gives the same result.")
]
Seconds = Annotated[float | None, Option("--seconds", metavar="S", help="Search for this long.")]
Threads = Annotated[int, Option("--threads", min=0, metavar="N", help="0 uses every core.")]
Out = Annotated[
    Path | None,
    Option("--out", metavar="FILE", help="Write the result: .csv, .json, .xlsx, .parquet, .arrow, .html."),
]
AllowInfeasible = Annotated[bool, Option("--allow-infeasible", help="Even if it breaks constraints.")]
TableOut = Annotated[
    Path | None,
    Option("--out", metavar="FILE", help="Write the table: .csv, .json, .xlsx, .parquet, .arrow."),
]
Force = Annotated[bool, Option("--force", help="Let --out replace an input. Never a knowledge base.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Collection = Annotated[str, Option("--collection", metavar="NAME", help="The collection.")]


def configure_credentials(
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the token for --server. Or set GENLORE_TOKEN.")
    ] = None,
    ca: Annotated[
        Path | None, Option(metavar="FILE", help="Use TLS, and trust these authorities. Or set GENLORE_CA.")
    ] = None,
) -> None:
    # They come before the command's name, and reach the client as its defaults.
    if token_file:
        os.environ["GENLORE_TOKEN"] = token_file.read_text(encoding="utf-8")
    if ca:
        os.environ["GENLORE_CA"] = str(ca)


def connect_client(
    kb: Path | None, server: str | None, create: bool = False, scheduler: str | None = None
) -> Client:
    """Only a command that stores something should `create` a knowledge base."""
    if kb and server:
        raise InvalidInput("give --kb or --server, not both")
    if server:
        return Client(server)
    kb = kb or DEFAULT_KB
    if not (create or kb.exists()):
        raise InvalidInput(
            f"there is no knowledge base at {kb}; `genlore run` makes one, or name yours with --kb"
        )
    if not create and is_empty_file(kb):
        raise DataLossError(
            f"{kb.name} is damaged; restore a backup (it is empty). "
            "If it is meant to be new, `genlore run` initialises it."
        )
    import_server_module("genlore_server.embedded")
    return Client.local(kb, scheduler=scheduler)


def select_solution(client: Client, run: str, solution: int | None) -> str:
    """Return the id of the run that `RUN` and `--solution` name together."""
    return run if solution is None else client.get_solution(run, solution).id


def select_table(file: Path | None, table: str) -> TableLike:
    """Return the table that a file argument and `--table` name together."""
    return read_sqlite(file, table) if file and table else file


def is_empty_file(path: Path) -> bool:
    """Whether opening `path` would turn what may be a truncated knowledge base into a new one."""
    return path.is_file() and not path.stat().st_size


@contextmanager
def connect_read_only(
    kb: Path | None, server: str | None, allow_empty_file: bool = False
) -> Iterator[Client]:
    """Connect for a command that stores nothing. A missing knowledge base is treated as an empty one.

    Args:
        allow_empty_file: Treat a zero-byte file in the same way, instead of reporting it as damaged.
    """
    with tempfile.TemporaryDirectory() as directory:
        path = kb or DEFAULT_KB
        is_missing = not server and (not path.exists() or (allow_empty_file and is_empty_file(path)))
        if is_missing:
            kb = Path(directory) / DEFAULT_KB
        with connect_client(kb, server, create=is_missing) as client:
            yield client


def parse_assignments(texts: list[str] | None, form: str = "NAME=FILE") -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    for name, _, value in pairs:
        if not (name and value):
            raise InvalidInput(f'expected {form}, not "{name}"')
    return {name: value for name, _, value in pairs}


def build_run_options(
    data: list[str] | None,
    overrides: list[str] | None,
    seed: int | None = None,
    seconds: float | None = None,
    threads: int = 0,
) -> RunOptions:
    files = {name: Path(file).expanduser() for name, file in parse_assignments(data).items()}
    return RunOptions(data=files, overrides=overrides or (), seed=seed, seconds=seconds, threads=threads)
