"""`genlore init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from genlore import InvalidInput
from genlore._output_files import check_output_path, write_output
from genlore_cli import options as o
from genlore_cli.output import print_line, print_warning

app = Typer()


@app.command("init")
def generate_spec(
    roster: Annotated[
        Path, Argument(metavar="ROSTER", help="The people or things to group: a roster, or a survey alone.")
    ],
    survey: Annotated[Path | None, Argument(metavar="[SURVEY]", help="Their replies to a form.")] = None,
    size: Annotated[int, Option(min=1, metavar="N", help="Members in a group.")] = 4,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="By default, the roster's name with .yaml.")
    ] = None,
    table: o.SqliteTable = "",
    survey_table: Annotated[str, Option(metavar="NAME", help="The same, for the survey.")] = "",
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Write a starter spec from the columns of a roster and a survey."""
    out = out or Path(f"{roster.stem}.yaml")
    if out.exists():
        raise InvalidInput(f"{out} already exists; name a new file with --out")
    check_output_path(out)
    with o.connect_read_only(kb, server, allow_empty_file=True) as client:
        text = client.draft_spec(
            roster,
            survey,
            name=out.stem,
            size=size,
            folder=out.parent,
            table=table,
            survey_table=survey_table,
        )
    write_output(out, text.encode())
    print_line(text)
    print_warning(f"Wrote {out}. Edit it, or run it as it is: genlore run {shlex.quote(str(out))}")
