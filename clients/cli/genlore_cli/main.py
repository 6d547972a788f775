"""The entry point, and exit statuses."""

import io
import sys

import typer

from genlore import ConstraintsNotMet, GenloreError, InvalidInput
from genlore_cli import options
from genlore_cli.commands import (
    admin,
    clusters,
    console,
    curation,
    examples,
    experiments,
    groupings,
    init,
    operations,
    rules,
    runs,
    serve,
    verification,
)
from genlore_cli.output import BAD_INPUT, CONSTRAINTS_NOT_MET, print_warning

app = typer.Typer(
    help="Form groups and mine rules from a YAML spec, and remember what was found.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(options.configure_credentials)
for _module in (
    init,
    examples,
    runs,
    groupings,
    rules,
    curation,
    clusters,
    experiments,
    admin,
    operations,
    verification,
    serve,
    console,
):
    app.add_typer(_module.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show is no reason to fail.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="genlore")
    except (GenloreError, OSError) as error:
        print_warning(str(error))
        sys.exit(_get_exit_status(error))


def _get_exit_status(error: Exception) -> int:
    if isinstance(error, ConstraintsNotMet):
        return CONSTRAINTS_NOT_MET
    return BAD_INPUT if isinstance(error, InvalidInput) else 1
