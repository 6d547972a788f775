import itertools
import random

import pytest

from genlore_core.errors import InputError
from tests.core.groups.factories import compile_spec, solve_spec

TEAMS = [
    {"name": name, "Main topic": topic, "min": 0, "max": 1}
    for name, topic in [("R1", "Robots"), ("R2", "robots"), ("W1", "Web")]
]


def build_spec(students, groups, read=None, **sections):
    rows = [{"id": f"s{index}"} | row for index, row in enumerate(students)]
    data = {"students": {"rows": rows, "read": read or {}}, "teams": {"rows": groups}}
    return {"data": data, "encoding": {"type": "groups", "groups": "teams"}} | sections


def build_grid_spec(kind, grid, **sections):
    students = [{f"Rate [{name}]": value for name, value in zip("ABC", row, strict=True)} for row in grid]
    groups = [{"name": name, "min": 0, "max": 1} for name in "ABC"]
    return build_spec(students, groups, {"choices": {"from": "Rate*", "as": kind}}, **sections)


def get_group_names(result):
    return {member: group.name for group in result.solution.groups for member in group.members}


def test_match_gives_a_choice_to_every_group_with_that_value():
    students = [{"first": "Robots"}, {"first": "web"}, {"first": "ROBOTS"}]
    result = solve_spec(
        build_spec(students, TEAMS, fitness=[{"prefer": "first", "match": "group.Main topic"}])
    )
    assert result.terms[0].value == 1
    assert get_group_names(result)["s1"] == "W1"


@pytest.mark.parametrize(
    ("choice", "options", "expected"),
    [
        ("Robots", {}, "add `match: group.Main topic`"),
        ("Robot", {"match": "group.Main topic"}, 'no group has "Robot" as its "Main topic"; did you mean'),
        ("Robots", {"match": "group.theme"}, 'no column "theme" in teams'),
    ],
)
def test_unknown_choice_names_the_remedy(choice, options, expected):
    with pytest.raises(InputError, match=expected):
        compile_spec(build_spec([{"first": choice}], TEAMS, fitness=[{"prefer": "first"} | options]))


def test_tied_ranks_are_all_first_choices():
    spec = build_grid_spec("ranking", [(1, 1, 1), (1, 2, 3), (3, 1, 2)], fitness=[{"prefer": "choices"}])
    assert get_group_names(solve_spec(spec)) == {"s0": "C", "s1": "A", "s2": "B"}


def test_ratings_favour_the_item_that_would_lose_more():
    spec = build_grid_spec("ratings", [(5, 4, 1), (5, 2, 1), (1, 1, 3)], fitness=[{"prefer": "choices"}])
    assert get_group_names(solve_spec(spec)) == {"s0": "B", "s1": "A", "s2": "C"}


@pytest.mark.parametrize(("top", "is_feasible"), [(1, False), (2, True)])
def test_top_counts_an_items_distinct_ratings(top, is_feasible):
    grid = [(5, 1, None), (5, 2, 1), (4, 2, 2)]
    result = solve_spec(build_grid_spec("ratings", grid, constraints=[{"prefer": "choices", "top": top}]))
    assert result.constraints[0].met == is_feasible


@pytest.mark.parametrize(("weights", "expected"), [((1, 3), "s1"), ((None, 0.5), "s0"), ((0, None), "s1")])
def test_item_weight_decides_a_contested_group(weights, expected):
    students = [{"first": "R1", "need": weight} for weight in weights]
    result = solve_spec(build_spec(students, TEAMS, fitness=[{"prefer": "first", "item_weight": "need"}]))
    assert get_group_names(result)[expected] == "R1"


@pytest.mark.parametrize(("weights", "expected"), [((3.5, 1, 1, 1), "s0"), ((1, 1, 1.5, 1), "s2")])
def test_item_weight_decides_a_contested_partner(weights, expected):
    students = [{"friend": "s3" * (index < 3), "need": weight} for index, weight in enumerate(weights)]
    spec = build_spec(students, TEAMS, {"friend": {"as": "people"}})
    spec |= {
        "encoding": {"type": "groups", "size": 2},
        "fitness": [{"each_gets": "friend", "item_weight": "need"}],
    }
    result = solve_spec(spec)
    assert get_group_names(result)[expected] == get_group_names(result)["s3"]
    assert (result.terms[0].value, result.terms[0].metric.value) == (1, 2)


@pytest.mark.parametrize(
    ("section", "options", "expected"),
    [("fitness", {}, "must be 0, or from 0.001 .* s0"), ("constraints", {"top": 1}, "remove `item_weight`")],
)
def test_invalid_item_weight_is_refused(section, options, expected):
    term = {"prefer": "first", "item_weight": "need"} | options
    with pytest.raises(InputError, match=expected):
        compile_spec(build_spec([{"first": "R1", "need": -1}], TEAMS, **{section: [term]}))


def compute_profile(lists, weights, names, criterion):
    """Return a key that is highest for the best assignment of `names`."""
    totals = [0] * (max(map(len, lists)) + 1)
    for choices, weight, name in zip(lists, weights, names, strict=True):
        totals[choices.index(name) if name in choices else -1] += weight
    return totals if criterion == "rank-maximal" else [-total for total in reversed(totals)]


def solve_criterion(lists, weights, capacities, criterion):
    students = [
        {"choices": ";".join(row), "need": weight} for row, weight in zip(lists, weights, strict=True)
    ]
    groups = [{"name": name, "min": 0, "max": capacity} for name, capacity in capacities.items()]
    term = {"prefer": "choices", "criterion": criterion, "item_weight": "need"}
    result = solve_spec(build_spec(students, groups, {"choices": {"as": "ranking"}}, fitness=[term]))
    assert result.search.stop_reason == "optimal"
    names = get_group_names(result)
    return compute_profile(lists, weights, [names[f"s{index}"] for index in range(len(lists))], criterion)


@pytest.mark.parametrize("criterion", ["rank-maximal", "generous"])
@pytest.mark.parametrize("seed", range(8))
def test_criterion_matches_enumeration(seed, criterion):
    rng = random.Random(seed)
    lists = [
        sorted("ABCDEF", key=lambda name: ord(name) + 6 * rng.random())[: rng.randint(2, 6)] for _ in range(6)
    ]
    weights = rng.choices([1, 2.5] if seed % 2 else [1], k=6)
    expected = max(
        compute_profile(lists, weights, names, criterion) for names in itertools.permutations("ABCDEF")
    )
    assert solve_criterion(lists, weights, dict.fromkeys("ABCDEF", 1), criterion) == expected


@pytest.mark.parametrize("criterion", ["rank-maximal", "generous"])
def test_criterion_is_exact_beyond_float_precision(criterion):
    """The profile of 120 items over 14 ranks does not fit a float. The oracle uses Python's integers."""
    rng, names = random.Random(0), [f"G{index}" for index in range(20)]
    lists = [sorted(names, key=lambda name: int(name[1:]) + 12 * rng.random())[:14] for _ in range(120)]
    profile = solve_criterion(lists, [1] * 120, dict.fromkeys(names, 6), criterion)

    def compute_value(choices, name):
        rank = choices.index(name) if name in choices else 14
        return 1000 ** (14 - rank) if criterion == "rank-maximal" else -(1000**rank)

    seats = [name for name in names for _ in range(6)]
    best_value = compute_max_assignment(
        [[compute_value(choices, name) for name in seats] for choices in lists]
    )
    assert sum(count * 1000 ** (14 - index) for index, count in enumerate(profile)) == best_value


def compute_max_assignment(values):
    """The Hungarian method on a square matrix, in exact arithmetic."""
    size = len(values)
    row_duals, column_duals, owners = [0] * size, [0] * (size + 1), [None] * (size + 1)
    for row in range(size):
        owners[size], column, slacks, parents, visited = row, size, {}, {}, set()
        while (owner := owners[column]) is not None:
            visited.add(column)
            for other in set(range(size)) - visited:
                slack = -values[owner][other] - row_duals[owner] - column_duals[other]
                if other not in slacks or slack < slacks[other]:
                    slacks[other], parents[other] = slack, column
            step = slacks.pop(column := min(slacks, key=slacks.get))
            slacks = {other: slack - step for other, slack in slacks.items()}
            for other in visited:
                row_duals[owners[other]] += step
                column_duals[other] -= step
        while column != size:
            owners[column], column = owners[parents[column]], parents[column]
    return sum(values[owners[column]][column] for column in range(size))
