import pytest

from genlore_core.errors import InputError
from tests.core.groups.factories import compile_spec, make_people, solve_spec

TEAMS = [
    {"name": "Open", "open_to": "all", "min_age": 0, "min": 0, "max": 2},
    {"name": "Law", "open_to": "LAW", "min_age": 12, "min": 0, "max": 4},
]


def build_spec(condition, encoding=None, **columns):
    people = make_people(4, **({"programme": ["law", "art"], "age": [12, 10]} | columns))
    return {
        "data": {"people": people, "teams": {"rows": TEAMS}},
        "encoding": {"type": "groups", "groups": "teams"} | (encoding or {}),
        "constraints": [{"allow": condition}],
    }


def get_members(result):
    return {(group.round, group.name): list(group.members) for group in result.solution.groups}


@pytest.mark.parametrize("programmes", [["law", "art"], ["law", None]])
def test_condition_restricts_groups_and_an_empty_cell_equals_nothing(programmes):
    result = solve_spec(
        build_spec('group.open_to == "all" or programme == group.open_to', programme=programmes)
    )
    assert result.feasible
    assert get_members(result) == {(0, "Open"): ["p1", "p3"], (0, "Law"): ["p0", "p2"]}


def test_empty_cell_differs_from_everything():
    result = solve_spec(build_spec("programme != group.open_to", programme=["law", None]))
    assert get_members(result) == {(0, "Open"): ["p0", "p2"], (0, "Law"): ["p1", "p3"]}


def test_ordering_an_empty_cell_is_refused_with_both_remedies():
    with pytest.raises(InputError, match=r'no value for p1, p3.*`age == "" or`.*`age != "" and`'):
        compile_spec(build_spec("age >= group.min_age", age=[12, None]))
    assert solve_spec(build_spec('age == "" or age >= group.min_age', age=[12, None])).feasible


def test_table_lists_the_permitted_groups():
    spec = build_spec("may join", {"unplaced": "allow"})
    spec["data"]["may join"] = {"rows": [{"id": "p0", "group": "Open"}, {"id": "p1", "group": "Law"}]}
    assert get_members(solve_spec(spec)) == {(0, "Open"): ["p0"], (0, "Law"): ["p1"]}
    del spec["encoding"]["unplaced"]
    assert "it allows no group for p2, p3" in compile_spec(spec).infeasibility_reason


def test_condition_on_the_round_makes_an_item_absent():
    result = solve_spec(build_spec('id != "p2" or round != 2', {"rounds": 2, "unplaced": "allow"}))
    assert result.feasible
    assert result.solution.unplaced == [("p2", 2)]


def test_violation_names_the_items():
    result = solve_spec(build_spec("age >= group.min_age", age=[10, 10, 10, 12]))
    [constraint] = result.constraints
    assert not constraint.met
    assert (len(constraint.items), constraint.groups) == (1, ["Law"])


@pytest.mark.parametrize("seed", range(2))
def test_absence_closes_a_table_only_in_its_rounds(seed):
    spec = {
        "data": {"people": make_people(12)},
        "encoding": {"type": "groups", "size": 4, "rounds": 5, "unplaced": "allow"},
        "fitness": [{"no_repeats": "rounds"}],
        "constraints": [{"allow": 'id != "p3" or round > 2'}],
    }
    result = solve_spec(spec, seed=seed)
    assert result.feasible
    assert sorted(item.round for item in result.solution.unplaced) == [1] * 4 + [2] * 4
    assert len({item.id for item in result.solution.unplaced}) == 7
    assert result.terms[0].value < result.terms[0].random
