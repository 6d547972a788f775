"""Store and load groupings."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sqlite_utils import Database

from genlore_core.memory import require_memory, track_memory
from genlore_core.results.groupings import Group, Grouping, Move, Unplaced
from genlore_kb.errors import InvalidStateError
from genlore_kb.solutions import members
from genlore_kb.sql import MAX_ROW_ID, build_collection_filter, insert_row, insert_rows, to_json
from genlore_kb.staging.stages import stage_rows

_BYTES_PER_MEMBER, _BYTES_PER_GROUP = 80, 800
_OUTPUT_FACTOR = 2
"""The peak memory of a message, an export or a report, as a multiple of its grouping's."""


class GroupingSummary(NamedTuple):
    run: int
    collection: str
    name: str
    group_count: int
    item_count: int
    published_at: str | None
    replaced_by: int | None


def save_grouping(
    db: Database, run: int, collection: str, grouping: Grouping, is_disjoint: bool = False
) -> None:
    """Store `grouping`. Set `is_disjoint` if no item can be in two groups, which makes counting faster."""
    groups = list(enumerate(grouping.groups, 1))
    first_round = [group.members for group in grouping.groups if group.round <= 1]
    summary = {
        "run": run,
        "collection": collection,
        "has_ids": grouping.has_ids,
        "group_count": len(first_round),
        "item_count": sum(map(len, first_round)) if is_disjoint else len(set[str]().union(*first_round)),
        "lost_out": to_json(grouping.lost_out),
    }
    group_rows = ((run, number, group.round, group.name, to_json(group.values)) for number, group in groups)
    stage_rows(db, "groups", ("run", "number", "round", "name", "figures"), group_rows)
    for number, group in groups:
        members.stage_members(db, run, number, group)
    # What follows is visible, so it stays in one transaction.
    insert_row(db, "groupings", summary)
    unassigned_rows = ((run, item.id, item.round) for item in grouping.unplaced)
    insert_rows(db, "unplaced", ("run", "item", "round"), unassigned_rows)
    move_rows = ((run, move.id, move.source, move.target, move.round) for move in grouping.moves)
    insert_rows(db, "moves", ("run", "item", "source", "target", "round"), move_rows)


def load_grouping(db: Database, run: int) -> Grouping:
    summary = db.execute("SELECT has_ids, lost_out FROM groupings WHERE run = ?", [run]).fetchone()
    if summary is None:
        raise InvalidStateError(f"run {run} has no grouping")
    [group_count] = db.execute("SELECT count(*) FROM groups WHERE run = ?", [run]).fetchone()
    member_count = members.count_members(db, run)
    byte_count = _BYTES_PER_MEMBER * member_count + _BYTES_PER_GROUP * group_count
    require_memory(_OUTPUT_FACTOR * byte_count, "stored groupings")
    groups = []
    sql = "SELECT number, name, round, figures FROM groups WHERE run = ? ORDER BY number"
    for number, name, round, figures in db.execute(sql, [run]):
        items, roles = members.load_members(db, run, number)
        groups.append(Group(name, items, round, json.loads(figures), roles))
    unplaced = db.execute("SELECT item, round FROM unplaced WHERE run = ? ORDER BY rowid", [run])
    moves = db.execute("SELECT item, source, target, round FROM moves WHERE run = ? ORDER BY rowid", [run])
    has_ids, lost_out = summary
    grouping = Grouping(
        groups,
        [Unplaced(id=item, round=round) for item, round in unplaced],
        bool(has_ids),
        [Move(id=item, source=source, target=target, round=round) for item, source, target, round in moves],
        json.loads(lost_out),
    )
    return track_memory(grouping, byte_count, "stored groupings")


def load_centroids(db: Database, run: int) -> Grouping:
    """Load a clustering without its members."""
    rows = db.execute("SELECT name, figures FROM groups WHERE run = ? ORDER BY number", [run])
    if not (groups := [Group(name, (), values=json.loads(figures)) for name, figures in rows]):
        raise InvalidStateError(f"run {run} has no grouping")
    return Grouping(groups)


def list_groupings(
    db: Database, collections: Sequence[str] | None, published_only: bool, before: int | None, size: int
) -> list[GroupingSummary]:
    """Return up to `size` groupings with a run id below `before`, newest first."""
    where, values = build_collection_filter("groupings.collection", collections)
    # The drafts of a front are listed by its run.
    where += " AND (published_at IS NOT NULL" + (")" if published_only else " OR action != 'solution')")
    sql = f"""
        SELECT run, groupings.collection, name, group_count, item_count, published_at, replaced_by
        FROM groupings CROSS JOIN runs ON runs.id = run
        WHERE {where} AND run < ?
        ORDER BY run DESC LIMIT ?"""
    return [*map(GroupingSummary._make, db.execute(sql, [*values, before or MAX_ROW_ID, size]))]
