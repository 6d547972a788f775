"""Commands that check specs, and start, list, show and export runs."""

import json
from inspect import signature
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from genlore import Client, InvalidInput, Run
from genlore._runs import raise_for_status
from genlore_api.formatting import format_count
from genlore_api.v1.inputs_pb2 import Mistake
from genlore_cli import options as o
from genlore_cli.output import (
    BAD_INPUT,
    CONSTRAINTS_NOT_MET,
    format_local_time,
    message_to_dict,
    open_standard_output,
    print_json,
    print_line,
    print_table,
    print_warning,
)
from genlore_cli.output_file import OutputFile, export_run, list_input_files, prepare_output, print_note
from genlore_cli.progress import follow_run
from genlore_cli.views.run import present_run, run_to_dict

app = Typer()


@app.command("run")
def run_spec(
    spec: o.SpecFile,
    data: o.Data = None,
    overrides: o.Set = None,
    seed: o.Seed = None,
    seconds: o.Seconds = None,
    threads: o.Threads = 0,
    out: o.Out = None,
    force: o.Force = False,
    as_json: o.Json = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Dask cluster.")] = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Run a spec, and store the result. Ctrl-C keeps the best so far."""
    options = o.build_run_options(data, overrides, seed, seconds, threads)
    output = prepare_output(out, force, list_input_files(spec, options))
    if out and out.suffix.lower() not in ("", ".csv", ".json", ".xlsx", ".parquet", ".arrow", ".html"):
        raise InvalidInput(
            f"cannot write {out}: end its name with .csv, .json, .xlsx, .parquet, .arrow or .html"
        )
    with o.connect_client(kb, server, create=True, scheduler=scheduler) as client:
        finish_command(client, follow_run(client, client.start(spec, **options), seconds), output, as_json)


def finish_command(client: Client, run: Run, output: OutputFile | None, as_json: bool) -> None:
    """Print an ended run, and exit with the matching status."""
    if run.score is None:
        raise_for_status(run)
    present_run(client, run, output, as_json)
    if not run.feasible:
        raise Exit(CONSTRAINTS_NOT_MET)


@app.command("check")
def check_spec(
    spec: o.SpecFile,
    data: o.Data = None,
    overrides: o.Set = None,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Report every error in a spec and its tables."""
    with o.connect_read_only(kb, server, allow_empty_file=True) as client:
        report = client.check(spec, **o.build_run_options(data, overrides))
    if as_json:
        print_json(message_to_dict(report) | {"rows": dict(report.rows)})
    elif report.mistakes:
        print_warning("\n".join(map(_format_diagnostic, report.mistakes)))
    else:
        for note in report.notes:
            print_line(f"Note: {note}", "yellow")
        tables = ", ".join(
            f"{name} has {format_count(rows, 'row')}" for name, rows in sorted(report.rows.items())
        )
        print_line(report.impossible or f"{spec} is ready to run{f': {tables}' if tables else ''}.")
    if report.mistakes or report.impossible:
        raise Exit(BAD_INPUT if report.mistakes else CONSTRAINTS_NOT_MET)


def _format_diagnostic(diagnostic: Mistake) -> str:
    location = ":".join(str(part) for part in (diagnostic.file, diagnostic.line, diagnostic.column) if part)
    return f"{location}: {diagnostic.message}" if location else diagnostic.message


@app.command("schema")
def print_schema(kb: o.Kb = None, server: o.Server = None) -> None:
    """Print the JSON Schema of specs, for an editor."""
    with o.connect_read_only(kb, server, allow_empty_file=True) as client:
        print(json.dumps(client.spec_schema(), indent=1))


@app.command("runs")
def list_runs(
    collection: o.Collection = "",
    state: Annotated[str, Option(metavar="STATE", help="Such as running or infeasible.")] = "",
    limit: Annotated[int, Option(min=1, metavar="N", help="How many to list.")] = 50,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """List runs, newest first."""
    with o.connect_read_only(kb, server) as client:
        result = list(islice(client.list_runs(collection, state), limit))
        if as_json:
            return print_json({"runs": [run_to_dict(client, run) for run in result]})
    header = ["Run", "Started", "Name", "Collection", "Kind", "State", "Score"]
    return print_table(header, map(_build_run_row, result)) if result else print_line("No runs.")


def _build_run_row(run: Run) -> list[object]:
    kind = run.kind if run.action == "solve" else f"{run.kind} ({run.action})"
    kind += f" (front of {run.front_size:,})" if run.front_size else ""
    score = "" if run.score is None or run.action in ("import", "experiment") else run.score
    return [run.id, format_local_time(run.create_time), run.name, run.collection, kind, run.state, score]


@app.command("show")
def show_run(
    run: o.RunId,
    out: o.Out = None,
    force: o.Force = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Show a stored run."""
    output = prepare_output(out, force)
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        present_run(client, client.get_run(run), output, as_json)


@app.command("cancel")
def cancel_run(run: o.RunId, as_json: o.Json = False, kb: o.Kb = None, server: o.Server = None) -> None:
    """Stop a run. It keeps its best so far."""
    with o.connect_client(kb, server) as client:
        present_run(client, client.cancel(run), None, as_json)


@app.command("export")
def export_result(
    run: o.RunId,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default, standard output.")] = None,
    format: Annotated[
        str,
        Option(
            metavar="FORMAT",
            help="csv, json, xlsx, parquet, arrow, canvas, moodle, moodle-enrol, moodle-groups or names.",
        ),
    ] = "",
    option: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A setting of the format, such as course=DS101.")
    ] = None,
    allow_infeasible: o.AllowInfeasible = False,
    force: o.Force = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Write a result as a file for a spreadsheet, Canvas, Moodle or the students."""
    output, settings = prepare_output(out, force), o.parse_assignments(option, "KEY=VALUE")
    allow_infeasible |= settings.pop("allow_infeasible", "").lower() == "true"
    if reserved := settings.keys() & signature(Client.export).parameters.keys():
        raise InvalidInput(f'no format has the option "{min(reserved)}"')
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        if output:
            export_run(client, run, output, format, settings, allow_infeasible)
        else:
            with open_standard_output() as file:
                notes = client._receive_export(run, file, format, allow_infeasible, settings)
            for note in notes:
                print_note(note)


@app.command("report")
def write_report(
    run: o.RunId,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")],
    force: o.Force = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Write one self-contained page about a run."""
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        export_run(client, run, OutputFile(out, force), "html")
