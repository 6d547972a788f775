"""Late joiners, leavers and changes of section in a repair, and scoring its result."""

import pytest

from genlore_core import engine
from genlore_core.groups.analysis.explanation import explain_assignment
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import compile_spec, make_pair_table, solve_spec

pytestmark = pytest.mark.filterwarnings("error")


def build_spec(sections, constraints=(), **encoding):
    """`sections` has one character for each person. A space stands for a person who has left."""
    rows = [
        {"id": f"p{i}", "section": value, "mark": i * 7 % 11}
        for i, value in enumerate(sections)
        if value != " "
    ]
    return {
        "data": {"people": {"rows": rows}},
        "encoding": {"type": "groups", "size": 4} | encoding,
        "fitness": [{"balance": "mark"}],
        "constraints": [*constraints],
    }


def build_grouping(names, size=4):
    return Grouping([Group(name, [f"p{size * g + i}" for i in range(size)]) for g, name in enumerate(names)])


FOUR_TEAMS = build_grouping([f"Group {number}" for number in range(1, 5)])
SECTION_TEAMS = build_grouping(["A - Group 1", "A - Group 2", "B - Group 1", "B - Group 2"])
SECTIONS = "A" * 8 + "B" * 8


def repair_grouping(spec, grouping, **options):
    return solve_spec(spec, RunInputs(initial_solution=grouping, is_repair=True, **options))


def score_grouping(spec, grouping):
    compiled = compile_spec(spec, RunInputs(initial_solution=grouping))
    return engine.solve_problem(compiled, SearchContext(1), search=False)


def list_sizes(result, prefix=""):
    return sorted(len(group.members) for group in result.solution.groups if group.name.startswith(prefix))


def list_moved_ids(result):
    return [move.id for move in result.solution.moves if move.source and move.target]


@pytest.mark.parametrize(
    ("people", "expected_sizes", "expected_moves"),
    [
        ("A" * 17, [4, 4, 4, 5], 0),
        ("A" * 18, [4, 4, 5, 5], 0),
        ("A" * 19, [3, 4, 4, 4, 4], 0),
        ("A" * 20, [4] * 5, 0),
        ("A" * 21, [4, 4, 4, 4, 5], 0),
        (" " + "A" * 17, [4, 4, 4, 5], 0),
        (" " + "A" * 15, [3, 4, 4, 4], 0),
        ("   " + "A" * 13, [4, 4, 5], 1),
    ],
)
def test_repair_enlarges_groups_only_if_fewer_items_move(people, expected_sizes, expected_moves):
    spec = build_spec(people)
    result = repair_grouping(spec, FOUR_TEAMS)
    assert result.feasible and list_sizes(result) == expected_sizes
    assert len(list_moved_ids(result)) == expected_moves
    scored = score_grouping(spec, result.solution)
    assert scored.feasible and scored.score == pytest.approx(result.score)
    assert not repair_grouping(spec, result.solution).solution.moves


def test_repair_notes_enlarged_groups():
    assert any(
        "Some groups have 5 members" in note
        for note in repair_grouping(build_spec("A" * 17), FOUR_TEAMS).notes
    )


def test_explanation_of_enlarged_grouping_offers_relocations():
    spec = build_spec("A" * 17)
    grouping = repair_grouping(spec, FOUR_TEAMS).solution
    explanation = explain_assignment(compile_spec(spec).problem, grouping, "p16", 5)
    assert len(explanation.alternatives) == 3 and not any(one.breaks for one in explanation.alternatives)


@pytest.mark.parametrize(
    "constraint",
    [{"require": "size <= 4"}, {"apart": "clashes"}, {"pin": {"p16": "Group 5"}}],
    ids=["size", "clique", "pin"],
)
def test_repair_adds_a_group_if_a_constraint_forbids_enlarging(constraint):
    spec = build_spec("A" * 17, [constraint])
    clique = [0, 4, 8, 12, 16]
    spec["data"]["clashes"] = make_pair_table(*((a, b) for a in clique for b in clique if a < b))
    result = repair_grouping(spec, FOUR_TEAMS)
    assert result.feasible and list_sizes(result) == [3, 3, 3, 4, 4] and len(list_moved_ids(result)) == 2
    assert not any("members" in note for note in result.notes)


@pytest.mark.parametrize("encoding", [{"size": [3, 4]}, {"count": 5}, {"unplaced": "allow"}])
def test_repair_does_not_exceed_a_stated_range_or_count(encoding):
    spec = build_spec("A" * 17, **({"size": None} if "count" in encoding else {}) | encoding)
    assert max(list_sizes(repair_grouping(spec, FOUR_TEAMS))) == 4


def test_scoring_rejects_a_whole_group_spread_over_the_others():
    result = score_grouping(build_spec("A" * 20), build_grouping("WXYZ", size=5))
    assert [constraint.label for constraint in result.constraints if not constraint.met] == ["sizes"]


def test_each_section_is_enlarged_on_its_own():
    constraint = {"require": 'size <= 4 or count(section == "A") > 0'}
    result = repair_grouping(build_spec(SECTIONS + "AB", [constraint], split_by="section"), SECTION_TEAMS)
    assert result.feasible and list_sizes(result, "A") == [4, 5] and list_sizes(result, "B") == [3, 3, 3]


def test_repair_moves_only_the_item_that_changed_section():
    result = repair_grouping(build_spec("B" + SECTIONS[1:], split_by="section"), SECTION_TEAMS)
    [move] = result.solution.moves
    assert (move.id, move.source, move.target[:4]) == ("p0", "A - Group 1", "B - ") and result.feasible


def test_repair_adds_and_removes_sections():
    result = repair_grouping(build_spec("A" * 8 + " " * 8 + "CCC", split_by="section"), SECTION_TEAMS)
    assert [group.name for group in result.solution.groups] == ["A - Group 1", "A - Group 2", "C - Group 1"]
    assert not list_moved_ids(result)


@pytest.mark.parametrize(
    ("grouping", "expected_names"),
    [
        (SECTION_TEAMS, ["A - Group 1", "A - Group 2", "C - Group 1", "C - Group 2"]),
        (FOUR_TEAMS, ["A - Group 1", "A - Group 2", "C - Group 3", "C - Group 4"]),
        (build_grouping("WXYZ"), list("WXYZ")),
    ],
)
def test_repair_keeps_teams_whose_names_lack_their_section(grouping, expected_names):
    groups = repair_grouping(
        build_spec(SECTIONS.replace("B", "C"), split_by="section"), grouping
    ).solution.groups
    assert [group.name for group in groups] == expected_names
    assert [group.members for group in groups] == [group.members for group in grouping.groups]


def test_scoring_names_the_items_in_another_section():
    spec = build_spec("B" + SECTIONS[1:-1] + "A", split_by="section")
    [violated] = [
        constraint for constraint in score_grouping(spec, SECTION_TEAMS).constraints if not constraint.met
    ]
    assert (violated.label, list(violated.items)) == ("split_by: section", ["p0", "p15"])
    assert sorted(list_moved_ids(repair_grouping(spec, SECTION_TEAMS))) == ["p0", "p15"]
