"""Commands that publish, import, repair, score and explain groupings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from genlore import ConstraintsNotMet
from genlore_api.formatting import format_number
from genlore_api.v1.groupings_pb2 import Explanation, GroupingSummary
from genlore_cli import options as o
from genlore_cli.commands.runs import finish_command
from genlore_cli.output import format_item, format_local_time, print_json, print_line, print_table
from genlore_cli.output_file import list_input_files, prepare_output
from genlore_cli.views.run import run_to_dict

app = Typer()

GroupingFile = Annotated[
    Path, Argument(metavar="FILE", help="A table with a person and a group in each row.")
]
Stored = Annotated[
    bool, Option("--stored", help="Use the run's stored spec and tables, not its files as they are now.")
]


@app.command("publish")
def publish_grouping(
    run: o.RunId,
    allow_infeasible: o.AllowInfeasible = False,
    withdraw: Annotated[bool, Option("--withdraw", help="Take it out of the history instead.")] = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Make a grouping count as history for later runs in its collection."""
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        result = client.withdraw(run) if withdraw else client.publish(run, allow_infeasible=allow_infeasible)
        if as_json:
            return print_json(run_to_dict(client, result))
    return print_line(
        f'Run {result.id} {"no longer" if withdraw else "now"} counts as history in "{result.collection}".'
    )


@app.command("import")
def import_grouping(
    file: GroupingFile,
    collection: o.Collection,
    table: o.SqliteTable = "",
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="The ids that your specs use.")] = "",
    group_column: Annotated[str, Option("--group", metavar="COLUMN", help="The groups' names.")] = "",
    only: Annotated[
        list[str] | None, Option("--only", metavar="PATTERN", help="Only these groups, as in 'Team *'.")
    ] = None,
    groups_per_item: Annotated[
        int | None, Option(metavar="N", min=1, max=100, help="Allow an item in up to N groups.")
    ] = None,
    draft: Annotated[bool, Option("--draft", help="Store it without publishing.")] = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Store and publish a grouping made elsewhere."""
    with o.connect_client(kb, server, create=True) as client:
        run = client.import_grouping(
            o.select_table(file, table),
            collection,
            name=file.stem,
            id_column=id_column,
            group_column=group_column,
            only=only or (),
            groups_per_item=groups_per_item or 0,
            draft=draft,
        )
        finish_command(client, run, None, as_json)


@app.command("groupings")
def list_groupings(
    collection: o.Collection = "",
    published: Annotated[bool, Option("--published", help="Leave out drafts.")] = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """List groupings, newest first."""
    with o.connect_read_only(kb, server) as client:
        result = list(client.list_groupings(collection, published=published))
    if as_json:
        return print_json({"groupings": result})
    rows = [
        (
            grouping.run,
            grouping.name,
            grouping.collection,
            grouping.groups,
            grouping.items,
            _format_status(grouping),
        )
        for grouping in result
    ]
    header = ["Run", "Name", "Collection", "Groups", "Items", "Status"]
    return print_table(header, rows) if rows else print_line("No groupings.")


def _format_status(grouping: GroupingSummary) -> str:
    if grouping.replaced_by:
        return f"replaced by run {grouping.replaced_by}"
    return (
        f"published {format_local_time(grouping.publish_time)}"
        if grouping.HasField("publish_time")
        else "draft"
    )


@app.command("repair")
def repair_grouping(
    run: o.RunId,
    data: o.Data = None,
    max_moves: Annotated[
        int | None, Option(min=0, max=2**31, metavar="N", help="Move up to this many, if it helps the score.")
    ] = None,
    spec: Annotated[Path | None, Option(metavar="FILE", help="Use this spec instead of the run's.")] = None,
    stored: Stored = False,
    overrides: o.Set = None,
    seed: o.Seed = None,
    seconds: o.Seconds = None,
    threads: o.Threads = 0,
    out: o.Out = None,
    force: o.Force = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Fit a grouping to its files as they are now: constraints first, then the fewest moves, then fitness."""
    options = o.build_run_options(data, overrides, seed, seconds, threads)
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        output = prepare_output(out, force, [*list_input_files(spec, options), *client.list_run_files(run)])
        try:
            repaired = client.repair(run, max_moves=max_moves, spec=spec, stored=stored, **options)
        except ConstraintsNotMet as missed:
            repaired = missed.run
        finish_command(client, repaired, output, as_json)


@app.command("score")
def score_grouping(
    run_or_spec: Annotated[str, Argument(metavar="RUN|SPEC", help="The run or the spec to evaluate it by.")],
    file: GroupingFile,
    table: o.SqliteTable = "",
    data: o.Data = None,
    stored: Stored = False,
    overrides: o.Set = None,
    out: o.Out = None,
    force: o.Force = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Evaluate an edited grouping or vector, and store it. A grouping can then be published."""
    run, spec = (run_or_spec, None) if run_or_spec.isdecimal() else (None, Path(run_or_spec))
    options = o.build_run_options(data, overrides)
    with o.connect_client(kb, server, create=run is None) as client:
        run = run and o.select_solution(client, run, solution)
        inputs = [file, *list_input_files(spec, options), *(client.list_run_files(run) if run else ())]
        output = prepare_output(out, force, inputs)
        finish_command(
            client,
            client.score(run, o.select_table(file, table), spec=spec, stored=stored, **options),
            output,
            as_json,
        )


@app.command("explain")
def explain_assignment(
    run: o.RunId,
    item: Annotated[str, Argument(metavar="ID", help="The id, email or name of the item to move.")],
    limit: Annotated[int, Option(min=1, max=2**31, metavar="N", help="How many alternatives.")] = 5,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Show what an item's best alternative moves would cost, term by term."""
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        explanation = client.explain(run, item, limit=limit).message
    if as_json:
        return print_json(explanation)
    for alternative in explanation.alternatives:
        _show_alternative(explanation, alternative)
    return print_line(explanation.note) if explanation.note else None


def _show_alternative(explanation: Explanation, move: Explanation.Alternative) -> None:
    round_prefix = f"Round {move.round}: " if move.round else ""
    swap = f", swapping with {format_item(move.swap_with, explanation.names)}" if move.swap_with else ""
    route = f"from {move.source or 'no group'} to {move.target or 'no group'}"
    item = format_item(explanation.item, explanation.names)
    print_line(f"{round_prefix}{item} {route}{swap}: score {_format_signed(move.score_change)}", "bold")
    for change in move.changes:
        if change.contribution:
            contribution, value = _format_signed(change.contribution), _format_signed(change.value)
            print_line(f"  {change.term}: {contribution} (its value {value})")
    for label in move.breaks:
        print_line(f"  breaks {label}", "red")


def _format_signed(change: float) -> str:
    return f"{'+' * (change >= 0)}{format_number(change)}"
