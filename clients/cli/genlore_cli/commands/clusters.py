"""Commands that assign rows to clusters and describe groups."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from genlore.clusters import Description
from genlore_cli import options as o
from genlore_cli.output import format_list, print_json, print_line, print_table, print_warning
from genlore_cli.output_file import export_run, prepare_output
from genlore_cli.views.rules import rules_to_dicts

app = Typer()

_MAX_ROWS = 50
_NOTICE_DELAY_SECONDS = 3.0
_SLOW_CALL_NOTICE = "Still working. The first use on a machine is slow: compiling takes up to half a minute."


@app.command("assign")
def assign_rows(
    run: o.RunId,
    file: Annotated[Path, Argument(metavar="FILE", help="The new rows, with the run's features.")],
    table: o.SqliteTable = "",
    out: o.TableOut = None,
    force: o.Force = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Assign new rows to the clusters of a stored run."""
    with o.connect_client(kb, server) as client, _warn_if_slow():
        run = o.select_solution(client, run, solution)
        result = client.assign(run, o.select_table(file, table), out=out, force=force)
    distances = (
        distance if group else None for group, distance in zip(result.groups, result.distances, strict=True)
    )
    rows = zip(result.ids, result.groups, distances, strict=True)
    if as_json:
        records = [{"id": id, "group": group, "distance": distance} for id, group, distance in rows]
        print_json({"run": run, "assigned": records, "notes": result.notes})
    else:
        print_table(["Id", "Cluster", "Distance"], islice(rows, _MAX_ROWS))
        if len(result.ids) > _MAX_ROWS:
            print_line(
                f"and {len(result.ids) - _MAX_ROWS:,} more{'' if out else '; --out FILE writes them all'}"
            )
        for note in result.notes:
            print_line(f"Note: {note}", "yellow")
    if out:
        print_warning(f"Wrote {out}")


@app.command("describe")
def describe_groups(
    run: o.RunId,
    using: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Use only this column; repeat for more.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave this column out.")] = None,
    max_conditions: Annotated[int, Option(metavar="N", help="The most conditions in a rule.")] = 4,
    significance: Annotated[
        float, Option(metavar="P", help="The chance that random groups get any rule.")
    ] = 0.05,
    round: Annotated[
        int, Option(metavar="N", show_default=False, help="Which round, if there are rounds.")
    ] = 0,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Describe by this table of the same ids.")
    ] = None,
    table: o.SqliteTable = "",
    id_column: Annotated[str, Option("--id", metavar="COLUMN", help="Its column of ids.")] = "",
    out: o.TableOut = None,
    force: o.Force = False,
    as_json: o.Json = False,
    solution: o.Solution = None,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Say with short rules who is in each group or cluster."""
    output = prepare_output(out, force, [data])
    with o.connect_client(kb, server) as client:
        run = o.select_solution(client, run, solution)
        with _warn_if_slow():
            result = client.describe(
                run,
                using=using or (),
                ignore=ignore or (),
                max_conditions=max_conditions,
                significance=significance,
                round=round,
                table=o.select_table(data, table),
                id_column=id_column,
            )
        if as_json:
            _print_description_json(result)
        else:
            _show_description(result)
        if output:
            export_run(client, result.run, output)


@contextmanager
def _warn_if_slow() -> Iterator[None]:
    """Print a notice after a delay, for calls that report no progress."""
    timer = threading.Timer(_NOTICE_DELAY_SECONDS, print_warning, [_SLOW_CALL_NOTICE])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _print_description_json(result: Description) -> None:
    groups = [
        {
            "name": name,
            "size": result.sizes[name],
            "rules": [rule | {"precision": rule["confidence"]} for rule in rules_to_dicts(rules)],
        }
        for name, rules in result.rules.items()
    ]
    run = result.run
    fields = {"run": run.id, "parent": run.parent, "rule_count": run.message.rules.rule_count}
    print_json(fields | {"summary": result.summary, "groups": groups, "notes": list(run.notes)})


def _show_description(result: Description) -> None:
    rows: list[list[object]] = []
    for name, rules in result.rules.items():
        for index, rule in enumerate(rules):
            group = ["", ""] if index else [name, result.sizes[name]]
            percentages = f"{rule.precision:9.1%}", f"{rule.recall:6.1%}"
            rows.append([*group, *percentages, f"{'or ' * bool(index)}{rule.if_text}"])
    if rows:
        print_table(["Group", "Size", "Precision", "Recall", "Who is in it"], rows)
        for name, formula in {
            k: v for rs in result.rules.values() for r in rs for k, v in r.definitions.items()
        }.items():
            print_line(f"  {name} means {formula}")
        if undescribed := [name for name, rules in result.rules.items() if not rules]:
            print_line(f"No rule for {format_list(undescribed)}.")
        print_line()
    for note in result.run.notes:
        if "than chance would explain" not in note:  # the summary says that, in terms of groups
            print_line(f"Note: {note}", "yellow")
    print_line(f"{result.summary} Stored as run {result.run.id}.", "bold")
