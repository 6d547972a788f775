"""The dialogs about one person: why they are in their group, and where to move them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from nicegui import ui

from genlore.analyses import Explanation
from genlore_api.v1.groupings_pb2 import Group
from genlore_web.board.grid import UNPLACED_TITLE
from genlore_web.board.score_panel import build_change_badge
from genlore_web.feedback import show_message


class Edit(NamedTuple):
    """A move of `item` within one round or, with `partner`, a swap."""

    item: str
    source: str
    target: str
    partner: str = ""


@contextmanager
def _open_dialog(title: str) -> Iterator[ui.dialog]:
    with ui.context.client.content, ui.dialog() as dialog, ui.card().classes("board-dialog"):
        ui.label(title).props("role=heading aria-level=2").classes("console-subtitle")
        yield dialog
        ui.button("Close", on_click=dialog.close).props("flat").classes("self-end")


async def _wait_for_edit(dialog: ui.dialog) -> Edit | None:
    edit: Edit | None = await dialog
    if not dialog.is_deleted:  # an erasure clears every other page
        dialog.delete()
    return edit


async def choose_destination(
    item: str, source: str, groups: Sequence[Group], names: Mapping[str, str]
) -> Edit | None:
    """Ask for a group to move to, or for a person to swap with."""
    others = [
        group for group in groups if group.name != source and not (group.name and item in group.members)
    ]
    moves = {Edit(item, source, g.name): f"{g.name or UNPLACED_TITLE} ({len(g.members):,})" for g in others}
    swaps = {
        Edit(item, source, group.name, partner): f"{names[partner]} ({group.name or UNPLACED_TITLE})"
        for group in others
        for partner in group.members
    }
    edits = [*moves, *swaps]
    with _open_dialog(f"Move {names[item]}") as dialog:
        for label, options in (
            ("Move to a group", dict(enumerate(moves.values()))),
            ("Or swap with a person", dict(enumerate(swaps.values(), len(moves)))),
        ):
            select = ui.select(options, label=label, with_input=True).classes("w-full")
            select.on_value_change(lambda event: dialog.submit(edits[event.value]))
    return await _wait_for_edit(dialog)


async def show_explanation(
    explanation: Explanation, round_number: int, names: Mapping[str, str]
) -> Edit | None:
    """Show a person's best alternatives in one round, and return the one that the user applies."""
    item, lower_is_better = explanation.item, explanation.lower_is_better
    with _open_dialog(f"Why is {names[item]} here?") as dialog:
        if explanation.note:
            show_message(explanation.note)
        alternatives = [move for move in explanation.alternatives if move.round == round_number]
        if alternatives:
            ui.label("These are the best alternatives, and what each would change.").classes("console-hint")
        for move in alternatives:
            edit = Edit(item, move.source, move.target, move.swap_with)
            with ui.element().classes("board-alternative"):
                ui.label(_describe_alternative(edit, names)).classes("font-medium")
                ui.button("Apply", on_click=partial(dialog.submit, edit)).props(
                    "outline dense padding='0 12px'"
                )
                changes = [(change.term, change.value, change.contribution) for change in move.changes]
                with ui.row().classes("w-full gap-1"):
                    for label in move.breaks:
                        ui.label(f"Breaks {label}").classes("board-change console-error")
                    for label, value, contribution in [
                        ("Score", move.score_change, move.score_change),
                        *changes,
                    ]:
                        badge = build_change_badge(value, contribution, lower_is_better)
                        if badge.text or label == "Score":
                            text = f"{label} {badge.text or 'unchanged'}"
                            ui.label(text).classes(f"board-change console-{badge.level}")
    return await _wait_for_edit(dialog)


def _describe_alternative(edit: Edit, names: Mapping[str, str]) -> str:
    source, target = (name or UNPLACED_TITLE for name in (edit.source, edit.target))
    return f"{source} → {target}" + (f", swapping with {names[edit.partner]}" if edit.partner else "")
