"""Blocks of members behave like a plain list of rows."""

import random

import pytest

from genlore_core.results.groupings import Group, Grouping, Unplaced
from genlore_kb.admin import erasure
from genlore_kb.database import KnowledgeBase
from genlore_kb.solutions import groupings
from tests.helpers.service import query_database


@pytest.mark.parametrize("seed", range(3))
def test_erasing_rows_renumbers_members_across_blocks(kb, client, seed):
    run = int(client.import_grouping({"id": ["a", "b"], "group": ["1", "1"]}, "blocks").id)
    for table in ("groupings", "groups", "member_blocks"):
        query_database(kb, f"DELETE FROM {table}")
    rng = random.Random(seed)
    numbers = rng.sample(range(1, 9011), 9010)
    parts = numbers[:9000], numbers[9000:9001], numbers[9001:9005]
    roles = {number: f'role "{number}"' for number in rng.sample(parts[0], 300)}
    removed = {*rng.sample(parts[0], 40), *parts[1], numbers[-1]}

    def build_grouping(removed):
        ids = {number: str(index) for index, number in enumerate(sorted(set(numbers) - removed), 1)}
        groups = [
            Group(
                f"Group {index}",
                [ids[number] for number in part if number in ids],
                roles={ids[number]: roles[number] for number in part if number in ids and number in roles},
            )
            for index, part in enumerate(parts)
        ]
        return Grouping(groups, [Unplaced(ids[n]) for n in numbers[9005:] if n in ids], has_ids=False)

    base, expected = KnowledgeBase(kb), build_grouping(removed)
    with base.write_transaction() as db:
        groupings.save_grouping(db, run, "blocks", build_grouping(set()))
        assert erasure.erase_rows_by_number(db, run, [number - 1 for number in removed]) == [1, 2]
        actual = groupings.load_grouping(db, run)
    base.close()
    assert (actual.groups, actual.unplaced) == (expected.groups, expected.unplaced)
    assert query_database(kb, "SELECT item, role FROM members ORDER BY group_number, position") == [
        (item, group.roles.get(item)) for group in expected.groups for item in group.members
    ]
