"""The board of one round: its toolbar, grid and side panel."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from nicegui import ui
from nicegui.events import GenericEventArguments

from genlore import Move
from genlore_api.v1.edits_pb2 import Roster
from genlore_web.board.dialogs import Edit, choose_destination, show_explanation
from genlore_web.board.draft import BoardDraft, get_group_label
from genlore_web.board.grid import UNPLACED_TITLE, Grid
from genlore_web.board.score_panel import add_score_panel
from genlore_web.connection import get_client
from genlore_web.feedback import add_action_button, report_errors
from genlore_web.tables import add_facts

_HELP = (
    "Drag a card onto another to swap, or onto a group's title to move. Select a card for more. "
    "A frown marks somebody who got nothing they asked for. "
    "Keyboard: arrows, Space to pick up and drop, Enter to select, L to lock, W for why, Ctrl+Z to undo."
)


class BoardView:
    """Shows `draft` until the page closes, and applies the user's edits to it."""

    def __init__(self, draft: BoardDraft, roster: Roster, round_number: int, round_count: int) -> None:
        self._draft, self._roster, self._round = draft, roster, round_number
        self._items = {item.id: item for item in roster.items}
        self._names = {item.id: item.name or item.id for item in roster.items}
        self._has_spec = draft.evaluation.HasField("score")
        self._selection: tuple[str, str] | None = None
        """The selected item's id and group."""
        self._browser = ui.context.client
        self._add_toolbar(round_count)
        with ui.element().classes("board-layout"):
            with ui.element():
                self._grid = Grid(roster, draft, round_number)
                self._person_panel = ui.element().classes("contents")
            with ui.element("aside").classes("board-side").props("aria-label=Evaluation"):
                self._errors = ui.element().classes("contents")
                self._status = ui.label().props("role=status").classes("font-medium")
                self._score_panel = ui.element().classes("contents")
                ui.label(_HELP).classes("console-hint text-xs").props("id=board-help")
        handlers: dict[str, Callable[..., Awaitable[None]]] = {
            "move": lambda *fields: self._apply_edit(Edit(*fields)),
            "choose": self._select_item,
            "explain": lambda item, _: self._explain_item(item),
            "lock_item": self._toggle_item_lock,
            "lock_group": lambda name: draft.toggle_group_lock(get_group_label(name, round_number)),
            "step": draft.step_history,
        }
        for event_type, handler in handlers.items():
            self._grid.on(event_type, partial(self._handle_event, handler))
        self._update_panels()
        draft.listeners.append(self._show_draft)
        self._browser.on_delete(lambda: draft.remove_listener(self._show_draft))

    def _add_toolbar(self, round_count: int) -> None:
        draft = self._draft

        def apply_filter() -> None:
            self._grid.run_method("setFilter", search.value or "", only_problems.value)

        with ui.row().classes("board-toolbar"):
            if self._round:
                rounds = {number: f"Round {number}" for number in range(1, round_count + 1)}
                select = ui.select(rounds, value=self._round).props("aria-label=Round")
                select.on_value_change(lambda event: ui.navigate.to(f"?round={event.value}"))
            search = ui.input("Search", placeholder="Ada, Ben, Group 7", on_change=apply_filter)
            search.props("clearable debounce=150").classes("board-search")
            only_problems = ui.checkbox("Only broken", on_change=apply_filter).props("dense")
            only_problems.visible = self._has_spec
            self._undo = self._add_icon_button("Undo", "undo", partial(draft.step_history, -1))
            self._undo.classes("ml-auto")
            self._redo = self._add_icon_button("Redo", "redo", partial(draft.step_history, 1))
            self._reset = self._add_icon_button("Discard moves and locks", "restart_alt", draft.reset_edits)
            self._stop = ui.button("Stop", on_click=self._stop_search).props("outline")
            self._optimize = self._add_button("Optimise the rest", draft.optimize_unlocked).props("outline")
            self._optimize.visible = self._has_spec
            self._save = self._add_button("Save version", draft.save_version)

    def _add_button(self, text: str, action: Callable[[], Awaitable[object]]) -> ui.button:
        return add_action_button(text, partial(self._run_action, action))

    def _add_icon_button(self, label: str, icon: str, action: Callable[[], Awaitable[object]]) -> ui.button:
        button = ui.button(icon=icon, on_click=partial(self._run_action, action)).props("flat round dense")
        button.props.update({"aria-label": label, "title": label})
        return button

    async def _run_action(self, action: Callable[..., Awaitable[object]], *arguments: Any) -> None:
        with self._browser, report_errors(self._errors):
            await action(*arguments)

    async def _handle_event(
        self, handler: Callable[..., Awaitable[None]], event: GenericEventArguments
    ) -> None:
        await self._run_action(handler, *(event.args if isinstance(event.args, list) else [event.args]))

    def _stop_search(self) -> None:
        if self._draft.search_task:
            self._draft.search_task.cancel()

    def _show_draft(self) -> None:
        with self._browser:
            if run_id := self._draft.successor_id:
                ui.navigate.to(f"/runs/{run_id}/board" + f"?round={self._round}" * bool(self._round))
            else:
                self._grid.send_changes()
                self._update_panels()

    def _update_panels(self) -> None:
        draft, snapshot = self._draft, self._draft.snapshot
        self._undo.enabled, self._redo.enabled = draft.index > 0, draft.index < len(draft.history) - 1
        self._reset.enabled = bool(snapshot.moves or snapshot.locked_items or snapshot.locked_groups)
        self._save.enabled = bool(snapshot.moves)
        self._stop.visible = draft.search_task is not None
        status = f"{snapshot.description} {'Not saved yet.' * bool(snapshot.moves)}".strip()
        self._status.text = "Optimising everyone who is not locked…" if draft.search_task else status
        with self._score_panel.clear():
            add_score_panel(draft.evaluation, draft.previous_evaluation, self._names)
        if self._selection:
            self._show_selection(*self._selection)

    def _show_selection(self, item: str, group_name: str) -> None:
        """Select `item` in `group_name` or, if it has left, in the group that it is now in."""
        names = [group.name for group in self._grid.list_groups() if item in group.members] or [""]
        group_name = group_name if group_name in names else names[-1]
        self._selection = item, group_name
        self._grid.run_method("setSelected", item, group_name)
        with self._person_panel.clear(), ui.card().classes("board-person"):
            with ui.row().classes("w-full items-center gap-2"):
                ui.label(self._names[item]).classes("console-subtitle mr-auto")
                self._add_button("Move…", partial(self._choose_destination, item, group_name))
                if self._has_spec:
                    verb = "Unlock" if item in self._draft.snapshot.locked_items else "Lock"
                    self._add_button(verb, partial(self._toggle_item_lock, item)).props("outline")
                    self._add_button("Why here?", partial(self._explain_item, item)).props("outline")
                ui.button(icon="close", on_click=self._clear_selection).props("flat round aria-label=Close")
            values = dict(zip(self._roster.attributes, self._items[item].values, strict=True))
            add_facts({"Id": item, "Group": group_name or UNPLACED_TITLE, **values})

    def _clear_selection(self) -> None:
        self._selection = None
        self._person_panel.clear()
        self._grid.run_method("setSelected", None, None)

    async def _select_item(self, item: str, group_name: str) -> None:
        self._show_selection(item, group_name)

    async def _toggle_item_lock(self, item: str) -> None:
        await self._draft.toggle_item_lock(item, self._names[item])

    async def _choose_destination(self, item: str, source: str) -> None:
        if edit := await choose_destination(item, source, self._grid.list_groups(), self._names):
            await self._apply_edit(edit)

    async def _explain_item(self, item: str) -> None:
        explanation = await get_client().explain(self._draft.id, item, moves=self._draft.snapshot.moves)
        if edit := await show_explanation(explanation, self._round, self._names):
            await self._apply_edit(edit)

    async def _apply_edit(self, edit: Edit) -> None:
        moves, name = [Move(edit.item, edit.source, edit.target, self._round)], self._names[edit.item]
        description = f"Moved {name} to {edit.target or UNPLACED_TITLE}."
        if edit.partner:
            moves.append(Move(edit.partner, edit.target, edit.source, self._round))
            description = f"Swapped {name} and {self._names[edit.partner]}."
        await self._draft.add_moves(moves, description)
