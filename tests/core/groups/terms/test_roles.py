import itertools
import random
from collections import Counter

import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import compile_spec, make_people, solve_spec


def build_spec(skills, required, count, section="constraints", kind="list"):
    people = make_people(len(skills), skills=skills) | {"read": {"skills": {"as": kind}}}
    term = {"roles": "skills", "required": required}
    return {"data": {"people": people}, "encoding": {"type": "groups", "count": count}, section: [term]}


def score_groups(spec, *groups):
    compiled = compile_spec(spec, RunInputs(initial_solution=Grouping(groups)))
    return engine.solve_problem(compiled, SearchContext(0), search=False)


@pytest.mark.parametrize("seed", range(25))
def test_unfilled_count_and_roles_are_those_of_a_maximum_matching(seed):
    rng = random.Random(seed)
    skills = [rng.sample("abcde", rng.choice([0, 1, 1, 2, 3])) for _ in range(5)]
    required = rng.choices("abcde", k=5)
    spec = build_spec([";".join(entries) for entries in skills], required, 1, "fitness")
    result = score_groups(spec, Group("Group 1", [f"p{index}" for index in range(5)]))
    filled_count = max(
        sum(role in entries for role, entries in zip(order, skills, strict=True))
        for order in itertools.permutations(required)
    )
    [term], roles = result.terms, result.solution.groups[0].roles
    assert term.value == 5 - filled_count == sum(measure.value for measure in term.details)
    assert len(roles) == filled_count and Counter(roles.values()) <= Counter(required)
    assert all(role in skills[int(item[1:])] for item, role in roles.items())


def test_one_member_cannot_take_two_roles():
    spec = build_spec(["Lead;Design", "test", "lead", "design"], ["lead", "design"], 2)
    result = score_groups(spec, Group("Group 1", ["p0", "p1"]), Group("Group 2", ["p2", "p3"]))
    [constraint] = result.constraints
    assert (constraint.met, constraint.groups) == (False, ["Group 1"])
    assert "only 3 can take any of those roles" in compile_spec(spec).solver.impossible.reason


def test_too_few_leads_are_proved_by_counting():
    spec = build_spec(["lead;design", "design", "design", "design"], ["lead", "design"], 2)
    assert "2 members for lead, and only 1 can" in compile_spec(spec).solver.impossible.reason


def test_shortage_is_counted_in_each_section():
    spec = build_spec(["lead", "design", "lead", "design"], ["lead"], 1)
    spec["data"]["people"] |= make_people(4, skills=["lead", "design"], lab=["A", "B"])
    spec["encoding"]["split_by"] = "lab"
    assert '1 group of "B" must have 1 member for lead' in compile_spec(spec).solver.impossible.reason


def test_matching_follows_rankings_unless_the_roles_are_given():
    spec = build_spec(["design;lead", "lead;design"], ["lead", "design"], 1, kind="ranking")
    assert solve_spec(spec).solution.groups[0].roles == {"p0": "design", "p1": "lead"}
    edited = score_groups(spec, Group("Group 1", ["p0", "p1"], roles={"p0": "Lead", "p1": "chef"}))
    assert edited.solution.groups[0].roles == {"p0": "lead", "p1": "design"}


@pytest.mark.parametrize(
    ("skills", "required", "expected"),
    [
        (["lead", "design"], ["laed"], 'nobody lists "laed" in "skills"; did you mean "lead"'),
        (["lead", "design"], [], "roles needs `required`"),
        ([";".join("abcdefghijk")], [*"abcdefghijk"], "11 different roles are connected"),
    ],
)
def test_invalid_roles_are_refused(skills, required, expected):
    with pytest.raises(InputError, match=expected):
        compile_spec(build_spec(skills, required, 1))
