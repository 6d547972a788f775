"""The grid of groups and cards. `grid.js` draws it without a Vue component for each card."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from nicegui import ui

from genlore_api.formatting import format_number
from genlore_api.v1.edits_pb2 import Evaluation, Roster
from genlore_api.v1.groupings_pb2 import Group
from genlore_web.board.draft import BoardDraft, get_group_label

UNPLACED_TITLE = "Not placed"
_MAX_CARD_ATTRIBUTES = 4
_MAX_MEAN_VALUE_LENGTH = 20
"""An attribute with longer values is on the cards only if there is no other."""
_MAX_FIGURES = 2


class Grid(ui.element, component="grid.js"):
    """Emits `ready`, `move`, `choose`, `explain`, `lock_item`, `lock_group` and `step`."""

    def __init__(self, roster: Roster, draft: BoardDraft, round_number: int) -> None:
        super().__init__()
        self._roster, self._draft, self._round = roster, draft, round_number
        self._sent_columns: dict[str, dict[str, Any]] = {}
        self.on("ready", self._send_all)

    def list_groups(self) -> list[Group]:
        """Return the round's groups, including empty ones, and last the unplaced items if any can be."""
        evaluation, roster = self._draft.evaluation, self._roster
        groups = {group.name: group for group in evaluation.grouping.groups if group.round == self._round}
        moves = (move for move in self._draft.snapshot.moves if move.round == self._round)
        names = dict.fromkeys(evaluation.group_names or [*groups, *(m.source for m in moves if m.source)])
        # A group keeps its position on the screen when it becomes empty.
        ordered_names = dict.fromkeys(name for name in [*self._sent_columns, *names] if name in names)
        result = [groups.get(name) or Group(name=name) for name in ordered_names]
        if roster.allows_unplaced:
            counts = Counter(item for group in groups.values() for item in group.members)
            result.append(
                Group(members=[i.id for i in roster.items if counts[i.id] < roster.groups_per_item])
            )
        return result

    def send_changes(self) -> None:
        """Send the columns that differ from those on the screen."""
        columns = self._build_columns()
        changed = [column for name, column in columns.items() if column != self._sent_columns.get(name)]
        names = None if list(columns) == list(self._sent_columns) else list(columns)
        self._sent_columns = columns
        self.run_method("updateColumns", changed, names)

    def _send_all(self) -> None:
        roster, indices = self._roster, _select_card_attributes(self._roster)
        people = [[item.id, item.name or item.id, list(item.values)] for item in roster.items]
        attributes = [[index, roster.attributes[index]] for index in indices]
        self.run_method("setPeople", people, attributes, self._draft.evaluation.HasField("score"))
        self._sent_columns = {}
        self.send_changes()

    def _build_columns(self) -> dict[str, dict[str, Any]]:
        evaluation, snapshot = self._draft.evaluation, self._draft.snapshot
        group_problems: defaultdict[str, list[str]] = defaultdict(list)
        for constraint in evaluation.constraints:
            for label in constraint.groups:
                group_problems[label].append(constraint.label)
        flags = _collect_item_flags(evaluation)
        for item in {move.id for move in snapshot.moves if move.round == self._round}:
            flags[item].append("moved")
        for item in snapshot.locked_items:
            flags[item].append("locked")
        return {
            group.name: {
                "name": group.name,
                "title": group.name or UNPLACED_TITLE,
                "cards": [[item, group.roles.get(item, ""), flags.get(item, [])] for item in group.members],
                "figures": [f"{f.name} {format_number(f.value)}" for f in group.figures[:_MAX_FIGURES]],
                "problems": group_problems[label := get_group_label(group.name, self._round)],
                "isLocked": label in snapshot.locked_groups,
            }
            for group in self.list_groups()
        }


def _collect_item_flags(evaluation: Evaluation) -> defaultdict[str, list[str]]:
    flags: defaultdict[str, list[str]] = defaultdict(list)
    for item in {item for constraint in evaluation.constraints for item in constraint.items}:
        flags[item].append("violating")
    for item in {item for term in evaluation.terms for item in term.items}:
        flags[item].append("unsatisfied")
    return flags


def _select_card_attributes(roster: Roster) -> list[int]:
    indices = list(range(len(roster.attributes))) if roster.items else []
    short_indices = [
        index
        for index in indices
        if fmean(len(item.values[index]) for item in roster.items) <= _MAX_MEAN_VALUE_LENGTH
    ]
    return short_indices[:_MAX_CARD_ATTRIBUTES] or indices[:1]
