"""Editing a stored grouping by moves, and optimising it again with locks."""

from collections.abc import Iterable
from typing import NamedTuple, Unpack

from genlore._requests import RequestsMixin, RunOptions
from genlore.errors import InvalidInput
from genlore.run import Run, RunOrId, collect_input_frames, get_run_id
from genlore_api.v1 import edits_pb2 as pb
from genlore_api.v1.groupings_pb2 import Grouping, ScoreRequest


class Move(NamedTuple):
    """One item's change of group. An empty `source` or `target` stands for no group."""

    id: str
    source: str
    target: str
    round: int = 0
    """From 1 when there are rounds."""


MoveLike = Move | tuple[str, str, str]


class EditsMixin(RequestsMixin):
    def get_roster(self, run: RunOrId) -> pb.Roster:
        """Return a grouping's items, with their names and the attributes that its spec uses."""
        roster: pb.Roster = self._call_unary(self.solver.GetRoster, pb.GetRosterRequest(run=get_run_id(run)))
        return roster

    def evaluate_moves(self, run: RunOrId, moves: Iterable[MoveLike]) -> pb.Evaluation:
        """Return the groups, terms and constraints after `moves`, and store nothing. A swap is two moves."""
        request = pb.EvaluateMovesRequest(run=get_run_id(run), moves=build_move_messages(moves))
        evaluation: pb.Evaluation = self._call_unary(self.solver.EvaluateMoves, request)
        return evaluation

    def save_moves(self, run: RunOrId, moves: Iterable[MoveLike]) -> Run:
        """Store the grouping after `moves` as a version of `run`. See `.feasible` on what it returns."""
        if not (messages := build_move_messages(moves)):
            raise InvalidInput("moves must have at least one move, got none")
        inputs = self._build_revision_request(run, None, True, {})
        request = ScoreRequest(run=get_run_id(run), inputs=inputs, moves=messages)
        return self._call_for_run(self.solver.Score, request, collect_input_frames(None, run))

    def reoptimize(
        self,
        run: RunOrId,
        *,
        locked_items: Iterable[str] = (),
        locked_groups: Iterable[str] = (),
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Search from `run`'s grouping, with its stored spec and tables, and store the result as a version.

        Args:
            locked_items: The ids of the items that keep their groups.
            locked_groups: The groups that keep exactly their members, named as in `run.groups`.
        """
        request = pb.ReoptimizeRequest(
            run=get_run_id(run),
            inputs=self._build_revision_request(run, None, True, options),
            locked_items=_list_texts(locked_items),
            locked_groups=_list_texts(locked_groups),
        )
        input_frames = collect_input_frames(options.get("data"), None if options.get("overrides") else run)
        return self._call_for_run(self.solver.Reoptimize, request, input_frames, timeout)

    def list_versions(self, run: RunOrId) -> list[Run]:
        """Return the newest 1,000 versions of `run`'s grouping, newest first, without terms or solutions."""
        request = pb.ListVersionsRequest(run=get_run_id(run))
        response = self._call_unary(self.knowledge_base.ListVersions, request)
        return [Run(message, self._get_handle()) for message in response.runs]


def build_move_messages(moves: Iterable[MoveLike]) -> list[Grouping.Move]:
    return [
        Grouping.Move(id=str(move.id), source=move.source, target=move.target, round=move.round)
        for move in (Move(*fields) for fields in moves)
    ]


def _list_texts(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(map(str, values))
