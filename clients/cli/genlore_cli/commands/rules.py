"""Commands for stored rules."""

import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from genlore import Client, InvalidInput
from genlore._tables import TableLike
from genlore.rules import RuleFilter, RulesRun
from genlore_api.formatting import format_count
from genlore_cli import options as o
from genlore_cli.output import print_json, print_line, print_table, print_warning
from genlore_cli.output_file import OutputFile, export_run, prepare_output, print_note
from genlore_cli.views import rules as view
from genlore_cli.views.run import present_run

app = Typer()
rules = Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(rules, name="rules", help="List, add, apply, recheck and curate stored rules.")

Source = Annotated[str, Argument(metavar="RUN", help="A run's id, or a collection's name for all its rules.")]
Rows = Annotated[Path, Argument(metavar="FILE", help="The new rows.")]
Column = Annotated[str, Option(metavar="NAME", help="Only rules that name this column.")]
Conclusion = Annotated[
    str,
    Option(
        "--conclusion", "--then", metavar="TEXT", help="Only this conclusion, or those about this column."
    ),
]
Verdict = Annotated[
    list[str] | None, Option(metavar="NAME", help="Only this verdict, such as new or weakened.")
]
Where = Annotated[
    list[str] | None, Option(metavar="BOUND", help='A bound on a measure: "confidence >= 0.9".')
]
Redundant = Annotated[
    bool | None,
    Option(
        "--redundant/--no-redundant", help="Only the rules that another makes redundant, or only the rest."
    ),
]
Approved = Annotated[bool, Option("--approved", help="Only approved rules.")]
RuleSelection = tuple[str | None, RuleFilter]
"""A run's id, or None for the filter's collection."""
_DEFAULT_LIMIT = 50


@rules.command("list")
def list_rules(
    collection: o.Collection = "",
    run: Annotated[
        str | None, Option(metavar="RUN", help="The rules of this run, with its evidence.")
    ] = None,
    column: Column = "",
    conclusion: Conclusion = "",
    verdict: Verdict = None,
    where: Where = None,
    redundant: Redundant = None,
    approved: Approved = False,
    rejected: Annotated[bool, Option("--rejected", help="Only rejected rules.")] = False,
    order_by: Annotated[
        str, Option(metavar="MEASURE", help="Best first by this measure, such as lift.")
    ] = "",
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="How many. [default: 50, or all with --json or --out]")
    ] = None,
    out: o.TableOut = None,
    force: o.Force = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """List stored rules, with their latest evidence."""
    if approved and rejected:
        raise InvalidInput("--approved and --rejected exclude each other")
    filter = _build_filter(collection, column, conclusion, verdict, where, redundant, approved)
    if rejected:
        filter["decision"] = "rejected"
    if out:
        with o.connect_read_only(kb, server) as client:
            client.write_rules(run, out, order_by=order_by, limit=limit, force=force, **filter)
        print_warning(f"Wrote {out}")
        if not as_json:
            return None
    limit = limit or (sys.maxsize - 1 if as_json else _DEFAULT_LIMIT)
    with o.connect_read_only(kb, server) as client:
        matching_rules = client.list_rules(run, order_by=order_by, page_size=min(limit + 1, 5000), **filter)
        result = list(islice(matching_rules, limit + 1))
    if as_json:
        return print_json({"rules": view.rules_to_dicts(result[:limit])})
    view.print_rules(result[:limit]) if result else print_line("No rules.")
    return print_line("There are more: raise --limit, or narrow the list.") if len(result) > limit else None


@rules.command("add")
def add_rules(
    texts: Annotated[
        list[str],
        Argument(
            metavar="RULE...", help="Such as 'if absences >= 10 then fails', or a file with one a line."
        ),
    ],
    collection: o.Collection = "",
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Measure them on this, not on the table last mined.")
    ] = None,
    table: o.SqliteTable = "",
    let: Annotated[list[str] | None, Option(metavar="NAME=FORMULA", help="Define a derived column.")] = None,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Add an expert's rules, and compare them with the stored ones."""
    file, lines = "", texts
    if len(texts) == 1 and len(texts[0]) < 256 and Path(texts[0]).is_file():
        file = texts[0]
        try:
            lines = Path(file).read_text("utf-8-sig").splitlines()
        except UnicodeError:
            raise InvalidInput(f"cannot read {file}; save it as UTF-8") from None
    with o.connect_client(kb, server, create=bool(collection)) as client:
        definitions = o.parse_assignments(let, "NAME=FORMULA")
        _print_rules_run(
            client,
            client.add_rules(
                lines, collection, data=o.select_table(data, table), let=definitions, file_name=file
            ),
            None,
            as_json,
        )


def _register_table_command(
    action: Callable[[Client, RuleSelection, TableLike, OutputFile | None, bool], None],
) -> None:
    """Register `action` as a command that selects stored rules and runs them on a table."""

    @rules.command(action.__name__.removesuffix("_rules"), help=action.__doc__)
    def command(
        source: Source,
        file: Rows,
        table: o.SqliteTable = "",
        out: o.TableOut = None,
        force: o.Force = False,
        column: Column = "",
        conclusion: Conclusion = "",
        verdict: Verdict = None,
        where: Where = None,
        redundant: Redundant = None,
        approved: Approved = False,
        as_json: o.Json = False,
        kb: o.Kb = None,
        server: o.Server = None,
    ) -> None:
        run, collection = (source, "") if source.isdecimal() else (None, source)
        output = prepare_output(out, force, [file])
        with o.connect_client(kb, server) as client:
            action(
                client,
                (run, _build_filter(collection, column, conclusion, verdict, where, redundant, approved)),
                o.select_table(file, table),
                output,
                as_json,
            )


@_register_table_command
def apply_rules(
    client: Client, selection: RuleSelection, file: TableLike, output: OutputFile | None, as_json: bool
) -> None:
    """Predict for new rows, naming the rule that fired."""
    run, filter = selection
    if output:
        response = client.write_predictions(run, file, output.path, force=output.force, **filter)
        for note in response.notes:
            print_note(note)
        print_warning(
            f"Wrote {output.path}: a rule fired on {response.matched:,} of "
            f"{format_count(response.rows, 'row')}"
        )
        return print_json({"rows": response.rows, "matched": response.matched}) if as_json else None
    predictions = client.apply_rules(run, file, **filter)
    for note in predictions.notes:
        print_note(note)
    matched = sum(rule is not None for _, _, rule in predictions)
    if as_json:
        rows = [
            {
                "id": i,
                "prediction": p,
                "rule": r and str(r),
                "rule_id": r and r.id,
                "probability": r and r.probability,
            }
            for i, p, r in predictions
        ]
        return print_json({"rows": len(rows), "matched": matched, "predictions": rows})
    print_table(
        ["Id", "Prediction", "Rule"], ([i, p or "", str(r or "")] for i, p, r in predictions[:_DEFAULT_LIMIT])
    )
    more = " Write them all with --out." * (len(predictions) > _DEFAULT_LIMIT)
    return print_line(
        f"A rule fired on {matched:,} of {format_count(len(predictions), 'row')}.{more}", "bold"
    )


@_register_table_command
def recheck_rules(
    client: Client, selection: RuleSelection, file: TableLike, output: OutputFile | None, as_json: bool
) -> None:
    """Measure rules on new data, and flag those that fail."""
    run, filter = selection
    _print_rules_run(client, client.recheck_rules(run, file, **filter), output, as_json)


def _build_filter(
    collection: str,
    column: str,
    conclusion: str,
    verdict: list[str] | None,
    where: list[str] | None,
    redundant: bool | None,
    approved: bool,
) -> RuleFilter:
    verdicts = [name.strip() for names in verdict or () for name in names.split(",")]
    return RuleFilter(
        collection=collection,
        column=column,
        conclusion=conclusion,
        verdict=verdicts,
        where=where or (),
        redundant=redundant,
        decision="approved" if approved else "",
    )


def _print_rules_run(client: Client, run: RulesRun, output: OutputFile | None, as_json: bool) -> None:
    """Print a run that added or rechecked rules, and so has no meaningful score."""
    if as_json:
        return present_run(client, run, output, as_json)
    view.print_solution(client, run)
    for note in run.notes:
        print_line(f"Note: {note}", "yellow")
    print_line(f'Stored as run {run.id} in "{run.collection}".')
    if output:
        export_run(client, run, output)
    return None
