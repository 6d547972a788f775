"""`no_repeats: groups` and even sit-outs, against counting the visits of each result."""

import itertools
from collections import Counter

import pytest

from genlore_core.errors import InputError
from tests.core.groups.factories import compile_spec, make_people, solve_spec

pytestmark = pytest.mark.filterwarnings("error")

NO_RETURNS = {"no_repeats": "groups"}


def build_workshop_spec(item_count, limits, rounds, fitness=(), constraints=(), **encoding):
    names = "WXYZ"[: len(limits)]
    rows = [{"name": name, "min": low, "max": high} for name, (low, high) in zip(names, limits, strict=True)]
    return {
        "data": {
            "people": make_people(item_count, first=names, second=names[1:] + names[0]),
            "rooms": {"rows": rows},
        },
        "encoding": {"type": "groups", "groups": "rooms", "rounds": rounds} | encoding,
        "fitness": [*fitness],
        "constraints": [*constraints],
    }


def count_returns(visits):
    return sum(count * (count - 1) // 2 for count in Counter(visits).values())


def test_each_item_gets_its_first_and_second_choice():
    result = solve_spec(
        build_workshop_spec(6, [(0, 3)] * 3, 2, [{"prefer": ["first", "second"]}], [NO_RETURNS])
    )
    visits = {(item, group.name) for group in result.solution.groups for item in group.members}
    assert visits == {(f"p{i}", "WXY"[(i + step) % 3]) for i in range(6) for step in (0, 1)}


@pytest.mark.parametrize(
    "limits", [[(0, 3), (0, 3)], [(2, 3), (0, 1), (0, 1)], [(0, 3), (0, 1), (0, 1)], [(1, 1)] * 3]
)
@pytest.mark.parametrize("rounds", [2, 3])
def test_optimum_and_proofs_match_enumeration(limits, rounds):
    assignments = [
        groups
        for groups in itertools.product(range(len(limits)), repeat=3)
        if all(low <= groups.count(index) <= high for index, (low, high) in enumerate(limits))
    ]
    expected = min(
        count_returns(visit for groups in schedule for visit in enumerate(groups))
        for schedule in itertools.product(assignments, repeat=rounds)
    )
    result = solve_spec(build_workshop_spec(3, limits, rounds, [NO_RETURNS]))
    visits = [(item, group.name) for group in result.solution.groups for item in group.members]
    assert result.terms[0].value == count_returns(visits) == expected
    assert result.search.stop_reason == "optimal"
    constrained = solve_spec(build_workshop_spec(3, limits, rounds, constraints=[NO_RETURNS]))
    assert constrained.feasible == (expected == 0)
    assert constrained.feasible or (constrained.conflict.proved and constrained.constraints[0].items)


def test_one_round_is_an_error():
    with pytest.raises(InputError, match="give the encoding `rounds`"):
        compile_spec(build_workshop_spec(3, [(0, 3)] * 2, 1, [NO_RETURNS]))


def count_sit_outs(item_count, fitness, **encoding):
    spec = {
        "data": {"people": make_people(item_count, skill=range(item_count), club="AAB")},
        "encoding": {"type": "groups", "size": 4, "unplaced": "allow"} | encoding,
        "fitness": fitness,
    }
    counts = Counter(item.id for item in solve_spec(spec).solution.unplaced)
    return [counts[f"p{i}"] for i in range(item_count)]


@pytest.mark.parametrize(
    "fitness",
    [[], [{"similar": "skill"}], [{"maximize": "total(sum(skill))"}], [{"no_repeats": "rounds"}]],
    ids=str,
)
def test_each_of_13_players_sits_out_once(fitness):
    assert count_sit_outs(13, fitness, rounds=13) == [1] * 13


def test_sit_outs_are_even_within_each_section():
    counts = count_sit_outs(15, [{"similar": "skill"}], rounds=10, split_by="club")
    assert counts == [2] * 15


def test_sit_outs_any_leaves_the_choice_to_the_fitness():
    assert count_sit_outs(5, [{"maximize": "total(sum(skill))"}], rounds=3, sit_outs="any") == [3, 0, 0, 0, 0]
