"""Groups and clusters."""

from collections.abc import Mapping
from typing import Any

from genlore import Client, Run
from genlore_api.formatting import format_count
from genlore_api.v1.groupings_pb2 import Group, Grouping
from genlore_cli.output import (
    format_item,
    format_items,
    format_list,
    message_to_dict,
    print_line,
    print_table,
)

_MAX_GROUPS = 200
_MAX_STATISTICS = 6


def print_solution(client: Client, run: Run) -> None:
    grouping: Grouping = run.grouping
    groups = grouping.groups[:_MAX_GROUPS]
    names = list(dict.fromkeys(statistic.name for group in groups for statistic in group.figures))
    statistic_names = names[:_MAX_STATISTICS]
    max_members = 5 if run.kind == "clusters" else 40
    header = ["Cluster" if run.kind == "clusters" else "Group", "Size", *statistic_names, "Members"]
    print_table(
        header,
        (
            [
                _format_title(g),
                len(g.members),
                *_list_statistics(g, statistic_names),
                format_list(_list_members(g, run.names, max_members), max_members),
            ]
            for g in groups
        ),
    )
    if len(groups) < len(grouping.groups):
        print_line(f"and {len(grouping.groups) - len(groups):,} more; --out FILE writes them all")
    if len(statistic_names) < len(names):
        print_line(f"and {format_count(len(names) - len(statistic_names), 'more column')}, which --json has")
    if grouping.unplaced:
        labels = [_format_item(item.id, item.round, run.names) for item in grouping.unplaced]
        print_line(f"Unplaced: {format_list(labels, 40)}")
    if run.action == "repair":
        _show_moves(grouping)
    if grouping.published:
        print_line("This grouping is published.")


def solution_to_dict(client: Client, run: Run) -> dict[str, Any]:
    grouping = run.grouping
    fields = {"groups": run.groups, "unplaced": run.unplaced, "published": grouping.published}
    if run.names:
        fields["names"] = run.names
    if run.kind == "clusters" or len(run.rounds) == 1:
        fields["centres" if run.kind == "clusters" else "means"] = {
            group.name: {f.name: f.value for f in group.figures} for group in grouping.groups
        }
    if any(group.roles for group in grouping.groups):
        fields["roles"] = run.roles
    if len(run.rounds) > 1:
        fields["rounds"] = run.rounds
    if run.action == "repair":
        fields |= {"moves": [*map(message_to_dict, grouping.moves)], "lost_out": list(grouping.lost_out)}
    return fields


def _format_title(group: Group) -> str:
    return f"Round {group.round}: {group.name}" if group.round else group.name


def _list_members(group: Group, names: Mapping[str, str], max_count: int) -> list[str]:
    """Return a label for each member. Those after `max_count` are only counted, and stay empty."""
    roles = {item: f" [{role}]" for item, role in group.roles.items()}
    labels = [format_item(item, names) + roles.get(item, "") for item in group.members[:max_count]]
    return labels + [""] * (len(group.members) - len(labels))


def _format_item(item: str, round: int, names: Mapping[str, str]) -> str:
    return format_item(item, names) + (f" (round {round})" if round else "")


def _list_statistics(group: Group, names: list[str]) -> list[object]:
    values = {statistic.name: statistic.value for statistic in group.figures}
    return [values.get(name, "") for name in names]


def _show_moves(grouping: Grouping) -> None:
    print_line()
    rows = [
        (_format_item(m.id, m.round, grouping.names), m.source or "(new)", m.target or "(gone)")
        for m in grouping.moves
    ]
    if rows:
        print_table(["Changed", "From", "To"], rows)
    moved_count = sum(bool(move.source and move.target) for move in grouping.moves)
    print_line(f"Moved {moved_count} of those who stayed.")
    if grouping.lost_out:
        print_line(f"Lost what they had asked for: {format_items(grouping.lost_out, grouping.names, 40)}")
