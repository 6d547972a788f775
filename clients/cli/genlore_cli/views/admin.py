"""Provenance trees and erasure reports."""

from collections.abc import Sequence

from genlore_api.v1.provenance_pb2 import Provenance
from genlore_api.v1.upkeep_pb2 import BackupRecord, EraseItemResponse
from genlore_cli.output import format_list, format_local_time, print_line, print_table

_SHOWN_ATTRIBUTES = (
    "verdict",
    "because",
    "score",
    "seed",
    "algorithm",
    "generations",
    "front_size",
    "solution",
    "engine_version",
    "overrides",
)


def show_tree(graph: Provenance) -> None:
    """Print the graph as a tree. A node with several parents is expanded only once."""
    nodes = {node.id: node for node in graph.nodes}
    lines, visited = [], set()
    stack = [(graph.nodes[0], "", "")]
    while stack:
        node, prefix, indent = stack.pop()
        name = f"{node.kind} {node.id.partition('/')[2][:12]}"
        if node.sources and node.id in visited:
            lines.append(f"{prefix}{name}, as above")
            continue
        visited.add(node.id)
        lines.append(f"{prefix}{name}  {node.label}")
        child_indent = indent + ("│   " if node.sources else "    ")
        if attributes := [
            f"{key.replace('_', ' ')} {node.facts[key]}" for key in _SHOWN_ATTRIBUTES if key in node.facts
        ]:
            lines.append(child_indent + ", ".join(attributes))
        if "unreplayable" in node.facts:
            lines.append(f"{child_indent}cannot be replayed: {node.facts['unreplayable']}")
        for from_last, source in enumerate(reversed(node.sources)):
            branch, below = ("├── ", "│   ") if from_last else ("└── ", "    ")
            role = (
                "" if source.role in ("spec", "decision") else f"{source.role} {source.detail}".strip() + ": "
            )
            stack.append((nodes[source.node], f"{indent}{branch}{role}", indent + below))
    print_line("\n".join(lines))


def show_erasure(item: str, collection: str, report: EraseItemResponse) -> None:
    if not report.found:
        print_line(
            f'Nothing in "{collection}" names {item}. Check the id, unless they were erased before.', "bold"
        )
    else:
        others = [name for name in report.known_as if name.casefold() != item.casefold()]
        person = f"{item} (also {format_list(others)})" if others else item
        if not report.erased:
            print_line(f'Erasing {person} from "{collection}" takes:')
        else:
            print_line(f'{"Partly erased" if report.leftovers else "Erased"} {person} from "{collection}":')
    if report.datasets:
        rows = [
            [d.name, d.id[:12], d.rows_removed, d.columns_removed or "", d.cells_changed]
            for d in report.datasets
        ]
        print_table(["Table", "Dataset", "Their rows", "Columns about them", "Mentions by others"], rows)
    for heading, value in (
        ("Stored specs that name them", f"{report.specs_changed or ''}"),
        ("Rules that name them", f"{report.rules_removed or ''}"),
        ("Runs whose results name them", format_list(report.changed_runs)),
        ("Runs that then cannot be replayed", format_list(report.unreplayable_runs)),
    ):
        if value:
            print_line(f"{heading}: {value}")
    if report.found and not report.name_known:
        print_line(
            "No table gives their name, so only ids were searched for. To remove a name, erase it too.",
            "yellow",
        )
    show_backups(report.backups, "them")
    _show_leftovers(report)


def show_erasure_outcome(report: EraseItemResponse) -> None:
    """The result of a confirmed erasure whose preview has been shown."""
    if report.leftovers:
        _show_leftovers(report)
    else:
        print_line("Erased.", "bold")


def _show_leftovers(report: EraseItemResponse) -> None:
    if report.leftovers:
        tense = "is" if report.erased else "would be"
        print_line(
            f"The erasure {tense} incomplete. A search of the whole collection still finds:", "bold red"
        )
        rows = [
            [
                leftover.table,
                leftover.column,
                format_list(leftover.runs),
                leftover.dataset[:12],
                leftover.reason,
            ]
            for leftover in report.leftovers
        ]
        print_table(["SQL table", "Column", "Runs", "Dataset", "Reason"], rows)


def show_backups(backups: Sequence[BackupRecord], subject: str) -> None:
    for backup in backups:
        made = f"made {format_local_time(backup.create_time)} by {backup.caller}"
        holds = "still holds" if backup.checked else "is out of the server's sight, and may still hold"
        print_line(f"The backup {backup.location} ({made}) {holds} {subject}.", "yellow")
