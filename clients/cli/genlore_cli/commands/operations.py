"""Commands that list the collections and the audit log, and that apply a retention policy."""

from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Annotated, Any

from typer import Option, Typer

from genlore import InvalidInput
from genlore_api.v1.operations_pb2 import AuditRecord, PruneResponse
from genlore_cli import options as o
from genlore_cli.commands.admin import Yes, require_confirmation
from genlore_cli.output import format_list, format_local_time, print_json, print_line, print_table

app = Typer()


@app.command("collections")
def list_collections(as_json: o.Json = False, kb: o.Kb = None, server: o.Server = None) -> None:
    """List the collections, with what they hold."""
    with o.connect_read_only(kb, server) as client:
        collections = client.list_collections()
    if as_json:
        return print_json({"collections": collections})
    header = ["Collection", "Runs", "Active", "Published", "Rules", "Datasets", "Rows", "Last change"]
    rows = [
        [
            c.name,
            c.runs,
            c.active_runs,
            c.published_groupings,
            c.rules,
            c.datasets,
            c.dataset_rows,
            format_local_time(c.update_time),
        ]
        for c in collections
    ]
    return print_table(header, rows) if rows else print_line("No collections.")


def _declare_time(help: str) -> Any:
    return Option(metavar="TIME", parser=datetime.fromisoformat, help=help)


@app.command("audit")
def list_audit_records(
    collection: o.Collection = "",
    caller: Annotated[str, Option(metavar="NAME", help="A token's name, or local:USER.")] = "",
    action: Annotated[
        str, Option("--action", metavar="ACTION", help="read, export, change, delete or erase.")
    ] = "",
    method: Annotated[str, Option(metavar="RPC", help="Such as GetRun.")] = "",
    outcome: Annotated[str, Option(metavar="STATUS", help="Such as OK or PERMISSION_DENIED.")] = "",
    run: Annotated[str, Option(metavar="ID", help="Records that name this run.")] = "",
    dataset: Annotated[str, Option(metavar="ID", help="Records that name this dataset.")] = "",
    rule: Annotated[str, Option(metavar="ID", help="Records that name this rule.")] = "",
    since: Annotated[datetime | None, _declare_time("From this ISO 8601 date or time.")] = None,
    until: Annotated[datetime | None, _declare_time("Before this ISO 8601 date or time.")] = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many to list.")] = 50,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """List who read, exported, changed or erased what."""
    with o.connect_client(kb, server) as client:
        matches = client.list_audit_records(
            collection,
            caller=caller,
            method=method,
            action=action,
            outcome=outcome,
            run=run,
            dataset=dataset,
            rule=rule,
            since=since,
            until=until,
        )
        records = list(islice(matches, limit))
    if as_json:
        return print_json({"records": records})
    header = [
        "Time",
        "Caller",
        "Action",
        "RPC",
        "Outcome",
        "Calls",
        "Collection",
        "Runs",
        "Rules",
        "Datasets",
    ]
    return print_table(header, map(_build_audit_row, records)) if records else print_line("No records.")


def _build_audit_row(record: AuditRecord) -> list[object]:
    return [
        record.create_time.ToDatetime(UTC).astimezone().strftime("%Y-%m-%d %H:%M:%S"),
        record.caller,
        record.action,
        record.method,
        record.outcome,
        record.call_count if record.call_count > 1 else "",
        record.collection,
        *map(format_list, (record.runs, record.rules, record.datasets)),
    ]


@app.command("prune")
def prune_expired(
    drafts: Annotated[
        float | None, Option(metavar="DAYS", help="Delete drafts unused for this long.")
    ] = None,
    uploads: Annotated[
        float | None, Option(metavar="DAYS", help="Delete uploads unused for this long.")
    ] = None,
    audit: Annotated[float | None, Option(metavar="DAYS", help="Delete older audit records.")] = None,
    collection: o.Collection = "",
    yes: Yes = False,
    as_json: o.Json = False,
    kb: o.Kb = None,
    server: o.Server = None,
) -> None:
    """Delete old drafts and unused uploads, after a preview."""
    if drafts is uploads is audit is None:
        raise InvalidInput("give at least one of --drafts DAYS, --uploads DAYS and --audit DAYS")
    with o.connect_client(kb, server) as client:
        prune = partial(client.prune, collection, draft_days=drafts, upload_days=uploads, audit_days=audit)
        report = prune(confirm=yes)
        if as_json:
            print_json(report)
        else:
            _show_prune_report(report)
        if not yes and (report.collections or report.audit_records):
            require_confirmation("Delete them?", as_json)
            _show_prune_report(prune(confirm=True))


def _show_prune_report(report: PruneResponse) -> None:
    if not (report.collections or report.audit_records):
        return print_line("Nothing has expired.")
    print_line("Deleted:" if report.deleted else "This deletes, for good:")
    if report.collections:
        rows = [[c.name, len(c.runs), len(c.datasets), format_list(c.runs)] for c in report.collections]
        print_table(["Collection", "Runs", "Datasets", "Run ids"], rows)
    return print_line(f"Audit records: {report.audit_records:,}") if report.audit_records else None
