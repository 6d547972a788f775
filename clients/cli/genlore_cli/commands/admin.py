"""Commands for provenance, replay, erasure, deletion and backups."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, confirm

from genlore import InvalidInput, Run
from genlore._output_files import check_output_path, write_output
from genlore_api.formatting import format_count
from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_cli import options as o
from genlore_cli.output import (
    ERASURE_INCOMPLETE,
    format_list,
    message_to_dict,
    print_json,
    print_line,
    print_warning,
)
from genlore_cli.output_file import prepare_output
from genlore_cli.views.admin import show_backups, show_erasure, show_erasure_outcome, show_tree
from genlore_cli.views.run import present_run

app = Typer()

Yes = Annotated[bool, Option("--yes", help="Go ahead without asking.")]


@app.command("provenance")
def show_provenance(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="A run's id.")] = None,
    rule: Annotated[str | None, Option(metavar="ID", help="Trace this rule instead.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write W3C PROV-JSON here.")] = None,
    force: o.Force = False,
    as_json: Annotated[bool, Option("--json", help="Print W3C PROV-JSON instead of the tree.")] = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Trace a result or a rule to all that it came from."""
    with o.connect_client(kb, server) as client:
        run = run and o.select_solution(client, run, solution)
        if as_json:
            print_json(client.prov_json(run, rule=rule))
        else:
            show_tree(client.provenance(run, rule=rule))
        if out:
            check_output_path(out, client.list_run_files(run) if run else (), force)
            write_output(out, f"{json.dumps(client.prov_json(run, rule=rule), indent=1)}\n".encode())
            print_warning(f"Wrote {out}")


@app.command("replay")
def replay_run(
    run: o.RunId,
    threads: o.Threads = 0,
    out: o.Out = None,
    force: o.Force = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Run a stored run again, and check that it agrees."""
    output = prepare_output(out, force)
    with o.connect_client(kb, server) as client:
        result = client.replay(run, threads=threads)
        differs = result.outcome == ReplayResponse.DIFFERS
        attributes = message_to_dict(result) | {
            "outcome": ReplayResponse.Outcome.Name(result.outcome).lower()
        }
        del attributes["run"]
        present_run(client, Run(result.run), None if differs else output, as_json, replay=attributes)
    if as_json:
        print_warning(result.explanation)
    else:
        print_line(result.explanation, "bold red" if differs else "bold green")
    raise Exit(1 if differs else 0)


@app.command("erase")
def erase_person(
    item: Annotated[str, Argument(metavar="ID", help="The person's id, email or name.")],
    collection: o.Collection,
    yes: Yes = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Remove one person from a collection, for good."""
    with o.connect_client(kb, server) as client:
        report = client.erase(item, collection, confirm=yes)
        if as_json:
            print_json(message_to_dict(report))
        else:
            show_erasure(item, collection, report)
        if report.found and not yes:
            require_confirmation("Erase them?", as_json)
            report = client.erase(item, collection, confirm=True)
            show_erasure_outcome(report)
    if report.erased and report.leftovers:
        raise Exit(ERASURE_INCOMPLETE)
    if not report.found:
        raise Exit(1)  # a mistyped id must not pass for an erasure


@app.command("delete")
def delete_stored(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="A run's id.")] = None,
    collection: Annotated[str, Option(metavar="NAME", help="Delete this whole collection instead.")] = "",
    yes: Yes = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Delete a run, or a whole collection."""
    if bool(run) == bool(collection):
        raise InvalidInput("name either a run, or a collection with --collection")
    with o.connect_client(kb, server) as client:
        description = (
            f"run {run} ({client.get_run(run).name})" if run else f'"{collection}" and everything in it'
        )
        if not yes:
            print_line(f"This deletes {description}, for good.")
            require_confirmation("Delete it?")
        if run:
            dependent_runs = client.delete_run(run).unreplayable_runs
            print_line(
                f"Deleted {description}."
                + f" These runs can no longer be replayed: {format_list(dependent_runs)}."
                * bool(dependent_runs)
            )
        else:
            report = client.delete_collection(collection)
            print_line(f"Deleted {description}: {format_count(report.deleted_runs, 'run')}.")
            show_backups(report.backups, "it")


def require_confirmation(question: str, cannot_ask: bool = False) -> None:
    if cannot_ask or not (sys.stdin.isatty() and confirm(question)):
        print_warning("Nothing was changed. To go ahead, add --yes.")
        raise Exit(1)


@app.command("backup")
def create_backup(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A new file. By default, one named for the time.")
    ] = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Copy the knowledge base, even while it is in use."""
    with o.connect_client(kb, server) as client:
        path = client.backup(file or f"genlore-{datetime.now():%Y%m%d-%H%M%S}.db")
    print_line(f"Wrote {path}")
