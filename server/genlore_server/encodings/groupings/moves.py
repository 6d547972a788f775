"""A stored grouping with a request's moves applied."""

from collections.abc import Iterable

from sqlite_utils import Database

from genlore_api.v1 import groupings_pb2
from genlore_core.groups.edits import apply_moves
from genlore_core.results.groupings import Grouping, Move
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings


def load_edited_grouping(
    db: Database, run: StoredRun, moves: Iterable[groupings_pb2.Grouping.Move]
) -> Grouping:
    stored = groupings.load_grouping(db, run.id)
    return apply_moves(stored, (Move(move.id, move.source, move.target, move.round) for move in moves))
