"""Cyclic schedules with sit-outs."""

import itertools
from collections import Counter

import pytest

from tests.core.groups.factories import make_people, solve_spec


@pytest.mark.parametrize(("item_count", "size"), [(13, 4), (13, 3), (17, 4)])
def test_every_pair_meets_equally_often_and_each_item_sits_out_once(item_count, size):
    result = solve_spec(
        {
            "data": {"people": make_people(item_count)},
            "encoding": {"type": "groups", "size": size, "rounds": item_count, "unplaced": "allow"},
            "fitness": [{"no_repeats": "rounds"}],
        }
    )
    meetings = Counter(
        pair for group in result.solution.groups for pair in itertools.combinations(group.members, 2)
    )
    assert list(meetings.values()) == [size - 1] * (item_count * (item_count - 1) // 2)
    assert len({item.id for item in result.solution.unplaced}) == item_count
    assert result.search.stop_reason == "optimal"
