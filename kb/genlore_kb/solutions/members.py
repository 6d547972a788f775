"""The members of groups. They are stored in blocks, because a row for each is several times slower."""

import json
from collections.abc import Callable, Collection
from typing import NamedTuple

from sqlite_utils import Database

from genlore_core.results.groupings import Group
from genlore_kb.sql import insert_rows, to_json
from genlore_kb.staging.stages import iterate_batches

_BLOCK_COLUMNS = ("run", "group_number", "position", "items", "roles")


class Members(NamedTuple):
    items: list[str]
    roles: dict[str, str]


def stage_members(db: Database, run: int, group_number: int, group: Group) -> None:
    for rows in iterate_batches(db, len(group.members)):
        items = group.members[rows]
        roles = to_json([*map(group.roles.get, items)]) if group.roles else None
        insert_rows(
            db, "member_blocks", _BLOCK_COLUMNS, [(run, group_number, rows.start, to_json(items), roles)]
        )


def count_members(db: Database, run: int) -> int:
    sql = "SELECT total(json_array_length(items)) FROM member_blocks WHERE run = ?"
    return int(db.execute(sql, [run]).fetchone()[0])


def load_members(db: Database, run: int, group_number: int) -> Members:
    members = Members([], {})
    sql = "SELECT items, roles FROM member_blocks WHERE run = ? AND group_number = ? ORDER BY position"
    for items_json, roles_json in db.execute(sql, [run, group_number]):
        members.items.extend(items := json.loads(items_json))
        if roles_json:
            pairs = zip(items, json.loads(roles_json), strict=True)
            members.roles.update((item, role) for item, role in pairs if role is not None)
    return members


def replace_members(db: Database, run: int, replace_item: Callable[[str], str | None]) -> Collection[int]:
    """Replace each id, or delete it where `replace_item` returns None. Return the groups that lost one."""
    reduced_groups = set()
    for (block,) in db.execute("SELECT rowid FROM member_blocks WHERE run = ?", [run]).fetchall():
        sql = "SELECT group_number, items, roles FROM member_blocks WHERE rowid = ?"
        group_number, items_json, roles_json = db.execute(sql, [block]).fetchone()
        items = json.loads(items_json)
        if (replacements := [*map(replace_item, items)]) == items:
            continue
        retained = [index for index, item in enumerate(replacements) if item is not None]
        if len(retained) < len(items):
            reduced_groups.add(group_number)
        if roles_json:
            roles_json = to_json([*map(json.loads(roles_json).__getitem__, retained)])
        sql = "UPDATE member_blocks SET items = ?, roles = ? WHERE rowid = ?"
        db.execute(sql, [to_json([replacements[index] for index in retained]), roles_json, block])
    return reduced_groups
