"""`stable` on random markets, against its definition and against enumeration."""

import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.exact.builder import ModelBuilder
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.matching.stable_start import find_stable_start
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from tests.core.groups.exact.random_specs import SolvedSpec, list_round_assignments
from tests.core.groups.exact.test_problem import check_model, check_models, check_neighborhood, check_run
from tests.core.groups.factories import compile_spec, solve_spec

NAMES = "ABC"


class RandomMarket:
    """Five students and three schools, with or without ties, short lists, minimums, a pin and `allow`."""

    def __init__(self, seed):
        rng = random.Random(seed)
        has_ties, self.students = rng.random() < 0.5, range(5)

        def draw_numbers(count):
            numbers = rng.choices([1, 2, 3], k=count) if has_ties else rng.sample(range(1, count + 1), count)
            return [number if rng.random() > 0.15 else None for number in numbers]

        self.ratings = [draw_numbers(3) for _ in self.students]
        self.priorities = [draw_numbers(5) for _ in NAMES]
        self.sizes = [(rng.choice([0, 0, 1, 2]), rng.randint(2, 3)) for _ in NAMES]
        self.encoding = {"optional": rng.random() < 0.3, "unplaced": rng.choice(["allow", "forbid"])}
        if self.encoding["unplaced"] == "allow":
            self.sizes = [(min(low, high - 1), high - 1) for low, high in self.sizes]
        self.pins = {0: rng.randrange(3)} if rng.random() < 0.2 else {}
        cells = list(itertools.product(self.students, range(3)))
        listed_cells = [(i, g) for i, g in cells if self.ratings[i][g]]
        self.allowed = rng.choice([cells, cells, listed_cells, rng.sample(cells, 12)])

    def build_spec(self, section):
        students = [
            {"id": f"s{i}"} | {f"Rate [{name}]": rating for name, rating in zip(NAMES, row, strict=True)}
            for i, row in enumerate(self.ratings)
        ]
        points = [
            {"student": f"s{i}", "school": name, "points": value}
            for name, row in zip(NAMES, self.priorities, strict=True)
            for i, value in enumerate(row)
            if value
        ]
        schools = [
            {"name": n, "min": low, "max": high} for n, (low, high) in zip(NAMES, self.sizes, strict=True)
        ]
        spec = {
            "data": {
                "students": {"rows": students, "read": {"choices": {"from": "Rate*", "as": "ratings"}}},
                "schools": {"rows": schools},
                "merit": {"rows": points},
                "allowed": {"rows": [{"student": f"s{i}", "school": NAMES[g]} for i, g in self.allowed]},
            },
            "encoding": {"type": "groups", "groups": "schools"} | self.encoding,
            "fitness": [{"prefer": "choices"}],
            "constraints": [
                {"allow": "allowed"},
                *({"pin": {f"s{i}": NAMES[g]}} for i, g in self.pins.items()),
            ],
        }
        spec[section].insert(0, {"stable": "choices", "by": "merit.points"})
        return spec

    def get_rating(self, student, school):
        return (self.ratings[student][school] or 0) if (student, school) in self.allowed else 0

    def get_priority(self, student, school):
        return math.inf if student in self.pins else self.priorities[school][student] or 0

    def count_blocking_pairs(self, schools):
        count = 0
        for student, school in itertools.product(set(self.students) - set(self.pins), range(3)):
            members, (low, high) = [i for i in self.students if schools[i] == school], self.sizes[school]
            is_closed = not members and low > 1 and self.encoding["optional"]
            can_displace = any(
                self.get_priority(i, school) < self.get_priority(student, school) for i in members
            )
            is_preferred = self.get_rating(student, school) > self.get_rating(student, schools[student])
            count += is_preferred and ((len(members) < high and not is_closed) or can_displace)
        return count


def check_market(seed, section):
    """Return how the market ended."""
    market = RandomMarket(seed)
    try:
        compiled = compile_spec(market.build_spec(section))
    except InputError as error:
        assert "the sizes cannot add up" in str(error) or "than fit" in str(error)
        return "invalid"
    problem = compiled.solver.problem
    solved = SolvedSpec(compiled, [[groups] for groups in list_round_assignments(problem)])
    [component] = getattr(problem, section)[0].components
    for assignment in solved.assignments[:: len(solved.assignments) // 25 + 1]:
        expected = market.count_blocking_pairs(assignment[0])
        assert solved.exact.evaluator.evaluate_components(assignment)[component].cost == expected
        assert len(component.cost.value.find_blocking_entries(assignment)) == expected
    assert "loose" not in check_models(seed, solved)
    check_neighborhood(seed, solved)
    check_run(seed, solved)
    return "feasible" if solved.best_key.is_feasible else "infeasible"


@pytest.mark.parametrize(
    ("section", "seeds"),
    [
        ("constraints", range(40)),
        ("fitness", range(40, 55)),
        pytest.param("constraints", range(100, 300), marks=pytest.mark.soak),
        pytest.param("fitness", range(900, 950), marks=pytest.mark.soak),
    ],
)
def test_counts_models_and_proofs_match_enumeration(section, seeds):
    outcomes = Counter()
    for seed in seeds:
        try:
            outcomes[check_market(seed, section)] += 1
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    assert outcomes["feasible"] > len(seeds) / 3


@pytest.mark.parametrize("seed", range(30))
def test_several_groups_per_item_match_enumeration(seed):
    market = RandomMarket(seed)
    market.pins, market.allowed = {}, list(itertools.product(market.students, range(3)))
    market.sizes = [(0, 3), (0, 4), (0, 3 + seed % 2)]
    market.encoding = {"groups_per_item": 2}
    compiled = compile_spec(market.build_spec("constraints"))

    def is_stable(lists):
        members = [[i for i in market.students if school in lists[i]] for school in range(3)]
        return all(
            len(group) <= high for group, (_, high) in zip(members, market.sizes, strict=True)
        ) and not any(
            market.get_rating(i, school) > min(market.get_rating(i, own) for own in lists[i])
            and (
                len(members[school]) < market.sizes[school][1]
                or any(
                    market.get_priority(j, school) < market.get_priority(i, school) for j in members[school]
                )
            )
            for i in market.students
            for school in set(range(3)) - set(lists[i])
        )

    all_lists = list(itertools.product(itertools.combinations(range(3), 2), repeat=5))
    sized_lists = [
        lists
        for lists in all_lists
        if all(sum(g in own for own in lists) <= high for g, (_, high) in enumerate(market.sizes))
    ]
    solved = SolvedSpec(compiled, [[np.transpose(lists).ravel()] for lists in sized_lists])
    assert [key.is_feasible for key in solved.keys] == list(map(is_stable, sized_lists))
    assert check_model(solved, solved.exact.lower_problem(ModelBuilder(10**6), 1), True) == "tight" or (
        not solved.best_key.is_feasible
    )
    check_neighborhood(seed, solved)
    check_run(seed, solved)


def build_school_spec(lists, scores, schools, by="score"):
    rows = [{"id": f"s{i}", "choices": ";".join(row), "score": scores[i]} for i, row in enumerate(lists)]
    return {
        "data": {
            "students": {"rows": rows, "read": {"choices": {"as": "ranking"}}},
            "schools": {"rows": schools},
        },
        "encoding": {"type": "groups", "groups": "schools"},
        "fitness": [{"prefer": "choices"}],
        "constraints": [{"stable": "choices"} | ({"by": by} if by else {})],
    }


@pytest.mark.parametrize("by", ["score", "-score", "0 - score"])
def test_common_priority_gives_the_serial_dictatorship(by):
    rng, names = np.random.default_rng(0), [f"S{index}" for index in range(12)]
    lists, scores = [rng.permutation(names)[:4].tolist() for _ in range(300)], rng.permutation(300).tolist()
    spec = build_school_spec(lists, scores, [{"name": name, "max": 24} for name in names], by)
    spec["encoding"]["unplaced"] = "allow"
    spec["constraints"].append({"allow": "group.name in choices"})
    expected = {name: set() for name in names}
    for student in sorted(range(300), key=scores.__getitem__, reverse=by == "score"):
        if name := next((name for name in lists[student] if len(expected[name]) < 24), None):
            expected[name].add(f"s{student}")
    result = solve_spec(spec)
    assert {group.name: set(group.members) for group in result.solution.groups} == expected
    assert (result.search.stop_reason, result.search.generations) == ("optimal", 0)


def test_group_of_another_section_does_not_block():
    schools = [{"name": name, "lab": lab, "min": 0, "max": 2} for name, lab in zip(NAMES, "xyy", strict=True)]
    spec = build_school_spec(["BA", "ABC", "BC", "BC"], [4, 1, 2, 3], schools)
    for row, lab in zip(spec["data"]["students"]["rows"], "xyyy", strict=True):
        row["lab"] = lab
    spec["encoding"]["split_by"] = "lab"
    result = solve_spec(spec)
    assert result.feasible
    assert [group.members for group in result.solution.groups] == [["s0"], ["s2", "s3"], ["s1"]]


@pytest.mark.parametrize("seed", range(60))
def test_no_stable_matching_dominates_the_start(seed):
    market = RandomMarket(seed)
    market.sizes, market.pins = [(0, 2), (0, 2), (0, 1 + seed % 2)], {}
    market.allowed = list(itertools.product(market.students, range(3)))
    problem = compile_spec(market.build_spec("constraints")).solver.problem
    [start] = find_stable_start(SolutionEvaluator(problem)).assignment
    ratings = np.array(list(map(market.get_rating, market.students, start)))
    assert not market.count_blocking_pairs(start)
    for schools in list_round_assignments(problem):
        gains = list(map(market.get_rating, market.students, schools)) - ratings
        assert gains.min() < 0 or not gains.any() or market.count_blocking_pairs(schools)


def test_result_names_the_blocking_pairs():
    spec = build_school_spec(
        ["AB", "AB", "BA"], [1, 2, 3], [{"name": n, "min": 0, "max": 1 + (n > "A")} for n in NAMES]
    )
    grouping = Grouping([Group("A", ["s0"]), Group("B", ["s1"]), Group("C", ["s2"])])
    compiled = compile_spec(spec, RunInputs(initial_solution=grouping))
    [constraint] = engine.solve_problem(compiled, SearchContext(0), search=False).constraints
    assert constraint.items == ["s1", "s2"]
    assert constraint.detail == (
        "blocking pairs: 3; s1 prefers A, which holds s0 of lower priority; "
        "s2 prefers A, which holds s0 of lower priority; s2 prefers B, which has room"
    )


def test_unreachable_minimum_size_is_proved():
    spec = build_school_spec(["AB"] * 3, [1, 2, 3], [{"name": name, "max": 3} for name in "AB"])
    assert "below their minimum size: B at 0 of 1" in compile_spec(spec).solver.impossible.reason


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        (None, "stable needs `by"),
        ("schools", "name its column"),
        ("scor", 'did you mean "score"'),
        ("id", "text"),
    ],
)
def test_invalid_priority_is_refused(by, expected):
    with pytest.raises(InputError, match=expected):
        compile_spec(build_school_spec(["AB", "BA"], [1, 2], [{"name": name} for name in "AB"], by))
