"""The unsaved moves and the locks of one run's board, with their undo history."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from genlore import ConstraintsNotMet, InvalidInput, Move, Run
from genlore_api.v1.edits_pb2 import Evaluation
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, find_draft


def get_group_label(name: str, round_number: int) -> str:
    """Return the label by which constraints and locks refer to a group."""
    return f"Round {round_number}: {name}" if round_number else name


@dataclass(frozen=True)
class Snapshot:
    """One state in the undo history."""

    moves: tuple[Move, ...] = ()
    locked_items: frozenset[str] = frozenset()
    locked_groups: frozenset[str] = frozenset()
    description: str = ""
    """The edit that produced it."""


@dataclass(kw_only=True)
class BoardDraft(Draft):
    """Its id is the run's. Every open page of that run shows it, and has a listener."""

    title: str = ""
    history: list[Snapshot] = field(default_factory=lambda: [Snapshot()])
    index: int = 0
    evaluation: Evaluation = field(default_factory=Evaluation)
    previous_evaluation: Evaluation | None = None
    listeners: list[Callable[[], None]] = field(default_factory=list)
    search_task: asyncio.Task[Run] | None = None
    successor_id: str = ""
    """The run that has replaced this draft, once it is saved."""
    _saved_versions: dict[tuple[Move, ...], str] = field(default_factory=dict)
    _mutex: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def snapshot(self) -> Snapshot:
        return self.history[self.index]

    def get_link(self) -> tuple[str, str] | None:
        return (f"Board: {self.title}", f"/runs/{self.id}/board") if self.snapshot.moves else None

    async def refresh_evaluation(self) -> None:
        async with self._mutex:
            self.evaluation = await get_client().evaluate_moves(self.id, self.snapshot.moves)

    def remove_listener(self, listener: Callable[[], None]) -> None:
        """Also delete the draft if nothing would be lost."""
        self.listeners.remove(listener)
        is_unused = not self.listeners and self.history == [Snapshot()] and not self.search_task
        if is_unused and find_draft(BoardDraft, self.id) is self:
            delete_draft(self)

    async def add_moves(self, moves: list[Move], description: str) -> None:
        async with self._mutex:
            snapshot = self.snapshot
            for move in moves:
                labels = {get_group_label(name, move.round) for name in (move.source, move.target)}
                if move.id in snapshot.locked_items:
                    raise InvalidInput("That person is locked. Unlock them to move them.")
                if locked_groups := labels & snapshot.locked_groups:
                    raise InvalidInput(f"{min(locked_groups)} is locked. Unlock it to change its members.")
            await self._push_snapshot(replace(snapshot, moves=(*snapshot.moves, *moves)), description)

    async def toggle_item_lock(self, item: str, name: str) -> None:
        async with self._mutex:
            items = self.snapshot.locked_items ^ {item}
            description = f"{'Locked' if item in items else 'Unlocked'} {name}."
            await self._push_snapshot(replace(self.snapshot, locked_items=items), description)

    async def toggle_group_lock(self, label: str) -> None:
        async with self._mutex:
            groups = self.snapshot.locked_groups ^ {label}
            description = f"{'Locked' if label in groups else 'Unlocked'} {label}."
            await self._push_snapshot(replace(self.snapshot, locked_groups=groups), description)

    async def reset_edits(self) -> None:
        async with self._mutex:
            await self._push_snapshot(Snapshot(), "Discarded all moves and locks.")

    async def step_history(self, offset: int) -> None:
        """Undo with -1, and redo with 1."""
        async with self._mutex:
            if 0 <= self.index + offset < len(self.history):
                await self._set_history(self.history, self.index + offset)

    async def save_version(self) -> str:
        """Save the moves as a run, send every open board to it, and return its id."""
        async with self._mutex:
            self._require_editable()
            self._continue_with(run_id := await self._save_moves())
        return run_id

    async def optimize_unlocked(self) -> None:
        """Save any moves, search from that version, and send every page to the result."""
        async with self._mutex:
            self._require_editable()
            task = self.search_task = asyncio.create_task(self._search_from_saved())
        self._notify_listeners()
        await asyncio.wait([task])
        self.search_task = None
        self._notify_listeners()
        if not task.cancelled():
            self._continue_with(task.result().id)

    async def _search_from_saved(self) -> Run:
        try:
            return await get_client().reoptimize(
                await self._save_moves(),
                locked_items=sorted(self.snapshot.locked_items),
                locked_groups=sorted(self.snapshot.locked_groups),
            )
        except ConstraintsNotMet as error:  # its board shows what is broken
            return error.run

    async def _save_moves(self) -> str:
        """Return the id of a run with the current groups."""
        if (moves := self.snapshot.moves) and moves not in self._saved_versions:
            self._saved_versions[moves] = (await get_client().save_moves(self.id, moves)).id
        return self._saved_versions.get(moves, self.id)

    def _continue_with(self, run_id: str) -> None:
        """Pass the locks on to the draft of a new version."""
        if run_id != self.id and find_draft(BoardDraft, self.id) is self:  # an erasure may have deleted it
            locks = replace(self.snapshot, moves=(), description="")
            add_draft(BoardDraft(id=run_id, collection=self.collection, history=[locks]))
            delete_draft(self)
            self.successor_id = run_id
            self._notify_listeners()

    async def _push_snapshot(self, snapshot: Snapshot, description: str) -> None:
        history = [*self.history[: self.index + 1], replace(snapshot, description=description)]
        await self._set_history(history, self.index + 1)

    async def _set_history(self, history: list[Snapshot], index: int) -> None:
        """Change nothing unless the server accepts the moves."""
        self._require_editable()
        if history[index].moves != self.snapshot.moves:
            evaluation = await get_client().evaluate_moves(self.id, history[index].moves)
            self.previous_evaluation, self.evaluation = self.evaluation, evaluation
        self.history, self.index = history, index
        self._notify_listeners()

    def _require_editable(self) -> None:
        if self.search_task or self.successor_id:
            raise InvalidInput("A new version is being made. Wait for it, or stop the search.")

    def _notify_listeners(self) -> None:
        for listener in self.listeners:
            listener()
