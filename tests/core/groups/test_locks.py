import itertools
import random

import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.groups.edits import LockedGrouping
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping, Unplaced
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import compile_spec, make_pair_table, make_people, solve_spec

ENCODINGS = {
    "equal sizes": {"size": 2},
    "size range": {"size": [1, 4], "count": 3},
    "optional groups": {"size": [2, 4], "count": [2, 3]},
    "unplaced": {"size": [1, 2], "count": 2, "unplaced": "allow"},
    "named groups": {"groups": "rooms"},
    "rounds": {"size": [2, 4], "count": 2, "rounds": 2},
    "sections": {"size": [1, 2], "count": 2, "split_by": "section"},
    "copies": {"size": [2, 6], "count": 3, "groups_per_item": 2},
    "unplaced copies": {"size": [1, 3], "count": 3, "groups_per_item": 2, "unplaced": "allow"},
}


def build_spec(encoding, fitness, count=6, **keys):
    data = {
        "people": make_people(count, mark=[1, 9, 4, 7, 2, 12, 5], section="ab"),
        "likes": make_pair_table((0, 3), (1, 2), (4, 5), (0, 1), (2, 5)),
        "rooms": {"rows": [{"name": name, "min": 0, "max": 3} for name in ("North", "South", "West")]},
    }
    search = {"stop": {"generations": 3}}
    return {
        "data": data,
        "encoding": {"type": "groups", **encoding},
        "fitness": fitness,
        "search": search,
        **keys,
    }


def lock_grouping(grouping, items=(), groups=()):
    locked = LockedGrouping(grouping.groups, grouping.unplaced, locked_items=items, locked_groups=groups)
    return RunInputs(initial_solution=locked)


def score_grouping(spec, grouping):
    compiled = compile_spec(spec, RunInputs(initial_solution=grouping))
    return engine.solve_problem(compiled, SearchContext(1, 1), search=False)


def list_locked_memberships(grouping, items, groups):
    return {
        (group.round, group.name, item)
        for group in grouping.groups
        for item in group.members
        if item in items or {group.name, f"Round {group.round}: {group.name}"} & set(groups)
    }


def build_grouping(assignment, names):
    members = {name: [f"p{i}" for i, own in enumerate(assignment) if own == name] for name in [*names, ""]}
    groups = [Group(name, members[name]) for name in names if members[name]]
    return Grouping(groups, list(map(Unplaced, members[""])))


@pytest.mark.parametrize("name", ENCODINGS)
def test_locks_hold_and_the_score_has_the_scale_of_its_parent(name):
    spec = build_spec(ENCODINGS[name], [{"together": "likes"}, {"similar": "mark"}])
    start = solve_spec(build_spec(ENCODINGS[name], [{"apart": "likes"}, {"balance": "mark"}])).solution
    start_score, rng = score_grouping(spec, start).score, random.Random(name)
    for item_count, group_count in ((1, 0), (0, 1), (2, 1), (6, 0)):
        items = [f"p{i}" for i in rng.sample(range(6), item_count)]
        groups = [
            f"Round {group.round}: {group.name}" if group.round else group.name
            for group in rng.sample(start.groups, group_count)
        ]
        result = solve_spec(spec, lock_grouping(start, items, groups))
        assert result.feasible
        assert list_locked_memberships(result.solution, items, groups) == list_locked_memberships(
            start, items, groups
        )
        assert result.score == pytest.approx(score_grouping(spec, result.solution).score)
        assert result.score >= start_score - 1e-9


@pytest.mark.parametrize("name", ["equal sizes", "size range"])
def test_the_unlocked_items_reach_the_optimum_of_an_enumeration(name):
    spec = build_spec(ENCODINGS[name], [{"together": "likes"}, {"balance": "mark"}])
    first, second, third = names = ["Group 1", "Group 2", "Group 3"]
    start = build_grouping([first, second, third, second, first, third], names)
    results = [
        score_grouping(spec, build_grouping([first, second, p2, p3, first, p5], names))
        for p2, p3, p5 in itertools.product([second, third], repeat=3)
    ]
    result = solve_spec(spec, lock_grouping(start, ["p1"], [first]))
    assert result.score == pytest.approx(max(other.score for other in results if other.feasible))


def test_a_locked_group_gains_nobody_in_a_large_linear_problem():
    encoding = {"size": [3, 8], "count": 12}
    start = solve_spec(build_spec(encoding, [{"apart": "likes"}], 60)).solution
    groups = [group.name for group in start.groups[:5]]
    spec = build_spec(encoding, [{"together": "same(section)"}], 60)
    result = solve_spec(spec, lock_grouping(start, ["p7"], groups))
    assert list_locked_memberships(result.solution, ["p7"], groups) == list_locked_memberships(
        start, ["p7"], groups
    )
    assert result.score > score_grouping(spec, start).score


@pytest.mark.parametrize("name", ["equal sizes", "rounds"])
def test_a_lock_outranks_a_conflicting_constraint(name):
    start = solve_spec(build_spec(ENCODINGS[name], [{"together": "likes"}])).solution
    spec = build_spec(ENCODINGS[name], [{"balance": "mark"}], constraints=[{"apart": "likes"}])
    result = solve_spec(spec, lock_grouping(start, [f"p{i}" for i in range(6)]))
    assert [constraint.met for constraint in result.constraints] == [False, True]


@pytest.mark.parametrize(
    ("items", "groups", "message"),
    [
        (["p9"], [], "locked_items must be ids of people, got p9"),
        ([], ["Group 7"], 'there is no group "Group 7" to lock'),
        ([], ["Group 1"], "more members are locked in Group 1 than the sizes allow"),
        (["p5"], [], "a lock keeps p5 in a group that `pin` or `split_by` forbids"),
    ],
)
def test_invalid_locks_are_refused(items, groups, message):
    names = ["Group 1", "Group 2", "Group 3"]
    start = build_grouping([names[index] for index in (0, 0, 0, 1, 2, 2)], names)
    spec = build_spec({"size": 2}, [{"balance": "mark"}], constraints=[{"pin": {"p5": "Group 2"}}])
    with pytest.raises(InputError, match=message):
        compile_spec(spec, lock_grouping(start, items, groups))
