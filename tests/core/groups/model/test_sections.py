"""`split_by`: the groups of each section, its messages, and terms against running each section alone."""

import itertools

import numpy as np
import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.groups.analysis.explanation import explain_assignment
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import (
    CONSTRAINTS,
    ReferenceProblem,
    compile_spec,
    make_pair_table,
    make_people,
    solve_spec,
)

pytestmark = pytest.mark.filterwarnings("error")


def build_spec(sections, fitness=(), constraints=(), rooms=None, columns=None, **encoding):
    data = {"people": make_people(len(sections), section=sections, **(columns or {}))}
    if rooms:
        data["rooms"], encoding["groups"] = {"rows": rooms}, "rooms"
    encoding = {"type": "groups", "split_by": "section"} | encoding
    return {"data": data, "encoding": encoding, "fitness": [*fitness], "constraints": [*constraints]}


def get_members(result):
    return {group.name: list(group.members) for group in result.solution.groups}


def get_sizes(result):
    return {name: len(members) for name, members in get_members(result).items()}


def test_size_applies_within_each_section():
    sections = "A" * 22 + "B" * 25 + "C" * 18
    members = get_members(solve_spec(build_spec(sections, size=4)))
    assert list(members) == [
        f"{s} - Group {g + 1}" for s, count in zip("ABC", (6, 7, 5), strict=True) for g in range(count)
    ]
    assert all(
        len(ids) in (3, 4) and {sections[int(i[1:])] for i in ids} == {name[0]}
        for name, ids in members.items()
    )


def test_spellings_merge_and_empty_cells_form_a_section():
    result = solve_spec(build_spec(["10", "Lab", None, "2", " lab", "2", None], size=4))
    assert get_sizes(result) == {
        "2 - Group 1": 2,
        "10 - Group 1": 1,
        "Lab - Group 1": 2,
        "No section - Group 1": 2,
    }
    assert any("empty for p2, p6" in note for note in result.notes)
    assert any("Only p0" in note for note in result.notes)


def test_split_by_reads_a_definition():
    spec = build_spec([1, 2, 3, 4], size=2, split_by="half") | {"let": {"half": "floor(section / 3)"}}
    assert list(get_members(solve_spec(spec)).values()) == [["p0", "p1"], ["p2", "p3"]]


def test_section_too_small_for_a_group_is_unplaced_if_allowed():
    result = solve_spec(build_spec("AAAAABB", size=4, unplaced="allow"))
    assert get_sizes(result) == {"A - Group 1": 4} and len(result.solution.unplaced) == 3


def test_named_groups_are_repeated_and_chosen_by_plain_name():
    spec = build_spec(
        "AABB",
        [{"prefer": "first"}],
        rooms=[{"name": "Clay"}, {"name": "Film"}],
        columns={"first": ["Film", "clay", "Clay", "Film"]},
    )
    assert get_members(solve_spec(spec)) == {
        "A - Clay": ["p1"],
        "A - Film": ["p0"],
        "B - Clay": ["p2"],
        "B - Film": ["p3"],
    }


def test_named_groups_belong_to_the_value_in_their_column():
    cells = [("Lab", "b"), ("Hall", "A"), ("Team", "A"), ("Team", "B"), ("Online", None), ("Annex", "C")]
    rooms = [{"name": name, "section": section} for name, section in cells]
    spec = build_spec(
        "AAABBB", [{"prefer": "first"}], rooms=rooms, columns={"first": ["Lab", "Team", "Online"]}
    )
    result = solve_spec(spec)
    assert get_members(result) == {
        "Hall": ["p0"],
        "A - Team": ["p1"],
        "A - Online": ["p2"],
        "Lab": ["p3"],
        "B - Team": ["p4"],
        "B - Online": ["p5"],
    }
    assert any("left out" in note for note in result.notes) and any(
        "dropped" in note for note in result.notes
    )


def test_pins_name_a_group_of_their_own_section():
    pins = {"p0": "2", "p1": "Red", "p4": "B - Group 2", "p5": "group 1"}
    members = get_members(solve_spec(build_spec("AAAABBBB", constraints=[{"pin": pins}], size=2)))
    assert {name: ids[0] for name, ids in members.items()} == {
        "A - Red": "p1",
        "A - Group 2": "p0",
        "B - Group 1": "p5",
        "B - Group 2": "p4",
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"size": 2, "split_by": "sectoin"}, 'did you mean "section"'),
        ({"size": [3, 4]}, 'where "section" is "B", the sizes cannot add up'),
        ({"count": 3}, 'where "section" is "B", 2 items cannot fill 3 groups'),
        (
            {"size": 2, "constraints": [{"pin": {"p0": "B - Group 1"}}]},
            'p0 cannot be pinned to "B - Group 1"',
        ),
        ({"size": 2, "constraints": [{"pin": {"p5": "Group 2"}}]}, 'its "section" is "B"'),
        ({"rooms": [{"name": "Lab", "section": "A"}]}, 'no group in rooms has the "section" of p4, p5'),
    ],
)
def test_contradictory_use_is_an_error(options, expected):
    with pytest.raises(InputError, match=expected):
        compile_spec(build_spec("AAAABB", **options))


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ({"together": "pair"}, 'p0 and p5 must be together, and their "section" differs'),
        ({"each_gets": "pair"}, 'too few of the partners that p0 requested have the same "section"'),
        ({"never_alone": 'kind == "y"'}, 'only p3 meets the condition, where "section" is "A"'),
        ({"diverse": "kind"}, '3 items have "x", and there are 2 groups, where "section" is "A"'),
        ({"apart": "same(kind)"}, "p0, p1, p2 must all be apart, and there are only 2 groups"),
        ({"require": 'count(kind == "y") >= 1'}, 'however they are formed, where "section" is "A"'),
    ],
)
def test_counting_proofs_apply_within_a_section(constraint, expected):
    spec = build_spec("AAAABBBB", constraints=[constraint], columns={"kind": "xxxyyyyz"}, size=2)
    spec["data"]["pair"] = make_pair_table((0, 5))
    assert expected in compile_spec(spec).solver.impossible.reason


def test_similar_constraint_suggests_split_by():
    spec = build_spec("AAAAABBB", constraints=[{"similar": "section"}], size=4, split_by=None)
    assert "`split_by: section`" in compile_spec(spec).solver.impossible.reason


def test_explanation_offers_only_the_own_section():
    spec = build_spec("AB" * 7, [{"balance": "mark"}], columns={"mark": [1, 5, 3]}, size=3, unplaced="allow")
    grouping = solve_spec(spec).solution
    for item in range(14):
        alternatives = explain_assignment(compile_spec(spec).problem, grouping, f"p{item}", 9).alternatives
        assert len(alternatives) == 2
        assert all(
            one.target[:1] in ("", "AB"[item % 2]) and int(one.swap_with[1:]) % 2 == item % 2
            for one in alternatives
        )


def evaluate_costs(spec, assignment=None):
    """Return a random assignment, or the given one, and each component's cost and ideal cost."""
    problem = compile_spec(spec).solver.problem
    if assignment is None:
        assignment = create_random_assignment(problem.structure, problem.pins, np.random.default_rng(0))
    values = SolutionEvaluator(problem).evaluate_components(assignment)
    parts = [part for term in (*problem.fitness, *problem.constraints) for part in term.components]
    return assignment, np.sum(
        [(values[part].cost - values[part].penalty, part.ideal_cost) for part in parts], axis=0
    )


ADDITIVE_FITNESS = [
    {"balance": "colour"},
    {"diverse": "colour"},
    {"similar": "score"},
    {"no_repeats": "rounds"},
    {"meet": "rounds"},
    {"no_repeats": "groups"},
    {"together": "same(colour)"},
]
ADDITIVE_CONSTRAINTS = [term for term, _ in CONSTRAINTS if term.keys() & {"balance", "diverse", "similar"}]


@pytest.mark.parametrize("missing_count", [0, 3])
@pytest.mark.parametrize(
    ("key", "term"),
    [
        *(("fitness", term) for term in ADDITIVE_FITNESS),
        *(("constraints", term) for term in ADDITIVE_CONSTRAINTS),
    ],
    ids=str,
)
def test_costs_and_ideals_are_the_sums_over_separate_runs(key, term, missing_count):
    spec = ReferenceProblem(4, 21, 3, missing_count).build_spec(
        {"size": 3, "rounds": 5, "split_by": "section"}
    ) | {key: [term]}
    rows, sections = spec["data"]["people"]["rows"], np.array([*"AB" * 9, *"BBB"])
    for row, section in zip(rows, sections.tolist(), strict=True):
        row["section"] = section
    assignment, actual = evaluate_costs(spec)
    expected = np.zeros(2)
    for section, first_group in (("A", 0), ("B", 3)):
        people = spec["data"]["people"] | {"rows": [row for row in rows if row["section"] == section]}
        alone = spec | {"data": {"people": people}, "encoding": spec["encoding"] | {"split_by": None}}
        expected += evaluate_costs(alone, assignment[:, sections == section] - first_group)[1]
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("term", [{"balance": "mark", "variance": True}, {"diverse": "mark"}])
def test_numeric_terms_reach_their_ideal_although_sections_differ(term):
    spec = build_spec("AAAABBBB", [term], columns={"mark": [1, 1, 2, 2, 70, 70, 90, 90]}, size=2)
    assert solve_spec(spec).score == pytest.approx(1)


def test_formula_over_all_groups_spans_sections():
    spec = build_spec("AABB", [{"minimize": "spread(sum(mark))"}], columns={"mark": [1, 2, 10, 20]}, size=2)
    assert solve_spec(spec).score == 27


def test_each_section_gets_a_tight_schedule():
    result = solve_spec(build_spec("AB" * 15, constraints=[{"no_repeats": "rounds"}], size=3, rounds=7))
    pairs = [pair for group in result.solution.groups for pair in itertools.combinations(group.members, 2)]
    assert result.feasible and len(set(pairs)) == 2 * 105


@pytest.mark.parametrize("algorithm", ["agrupos", "dual-population"])
@pytest.mark.parametrize("encoding", [{"size": 3, "unplaced": "allow"}, {"count": [2, 4]}])
def test_published_algorithms_stay_within_sections(algorithm, encoding):
    spec = build_spec("ABC" * 10, [{"similar": "mark"}], columns={"mark": [1, 5, 3, 9]}, **encoding)
    spec["search"] = {"algorithm": algorithm, "stop": {"generations": 30}} | (
        {"mutation": 0.05} if algorithm == "agrupos" else {}
    )
    assert engine.solve_problem(compile_spec(spec), SearchContext(1)).feasible
