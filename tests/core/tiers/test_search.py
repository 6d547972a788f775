"""The search with tiers, against enumeration and under limits."""

import itertools
import random

import numpy as np
import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.run import StopPoint
from genlore_core.search.context import SearchContext
from tests.core.clusters.helpers import solve_clustering
from tests.core.groups.factories import compile_spec, enumerate_groupings, make_pair_table, solve_spec
from tests.core.rules.helpers import mine_rules
from tests.core.vectors.helpers import BINARY, compile_vectors, make_real_encoding, solve_vectors


def get_values(result):
    return [term.value for term in result.terms]


def make_knapsack(seed, length):
    """Three tiers, of which the highest has the smallest numbers and many ties."""
    rng = random.Random(seed)
    columns = {
        "a": [rng.choice([0, 1e-9, 2e-9]) for _ in range(length)],
        "b": [rng.randint(0, 3) for _ in range(length)],
        "c": [rng.randint(-(10**9), 10**9) for _ in range(length)],
        "w": [rng.randint(1, 9) for _ in range(length)],
    }
    fitness = [
        {"maximize": "sum(a * x)", "priority": 3, "weight": 1e-6},
        {"minimize": "sum(b * x)"},
        {"maximize": "sum(c * x)", "priority": -1, "weight": 1e12},
    ]
    return columns, (BINARY, fitness, [f"sum(w * x) <= {length}"], {"items": columns})


def solve_knapsack_exactly(columns):
    """Dynamic programming over the weight, with tuples that compare lexicographically."""
    best = [(0, 0, 0)] * (len(columns["w"]) + 1)
    for a, b, c, weight in zip(*columns.values(), strict=True):
        for load in range(len(best) - 1, weight - 1, -1):
            first, second, third = best[load - weight]
            best[load] = max(best[load], (first + round(a * 1e9), second - b, third + c))
    return best[-1]


@pytest.mark.parametrize(("seed", "length"), [(0, 10), (1, 12), (2, 13), (3, 40), (4, 60)])
def test_vector_tiers_are_proved_whatever_their_magnitudes(seed, length):
    columns, arguments = make_knapsack(seed, length)
    result = solve_vectors(*arguments)
    first, second, third = get_values(result)
    assert (round(first * 1e9), -second, third) == solve_knapsack_exactly(columns)
    assert (result.search.stop_reason, result.gap) == ("optimal", 0)
    assert [term.priority for term in result.terms] == [3, 0, -1]


def test_weights_apply_within_a_tier():
    fitness = [
        {"maximize": "x[0]", "priority": 1, "weight": 2},
        {"maximize": "x[1]", "priority": 1, "weight": 3},
        {"maximize": "1000 * x[0] + x[2]"},
    ]
    result = solve_vectors(BINARY | {"length": 3}, fitness, ["x[0] + x[1] <= 1"])
    assert (result.solution.values, result.score) == ([0, 1, 1], 4)


def test_rounding_errors_do_not_break_ties():
    table = {"w": [0.1, 0.2, 0.3]}
    for formula, expected in (("sum(x)", [0, 0, 1]), ("-sum(x)", [1, 1, 0])):
        fitness = [{"minimize": "abs(sum(w * x) - 0.3)", "priority": 1}, {"minimize": formula}]
        assert solve_vectors(BINARY, fitness, tables={"items": table}).solution.values == expected


def test_a_lower_tier_must_have_a_value():
    fitness = [{"minimize": "x[0]", "priority": 1}, {"minimize": "x[1] / x[0]"}]
    result = solve_vectors({"type": "integer", "length": 2, "bounds": [0, 5]}, fitness)
    assert (result.solution.values, result.feasible, result.search.stop_reason) == ([1, 0], True, "optimal")


def test_impossible_constraints_are_proved():
    fitness = [{"minimize": "x[0]", "priority": 1}, {"minimize": "x[1]"}]
    result = solve_vectors(BINARY | {"length": 3}, fitness, ["sum(x) > 3"])
    assert (result.search.stop_reason, result.conflict.proved, result.gap) == ("impossible", True, None)


def test_a_real_vector_moves_along_the_higher_optimum():
    fitness = [{"minimize": "abs(x[0] + x[1] - 1)", "priority": 1}, {"minimize": "sum((x - 2 * i) ** 2)"}]
    result = solve_vectors(make_real_encoding(2), fitness)
    assert result.solution.values == pytest.approx([-0.5, 1.5], abs=1e-4)
    assert result.gap is None


def compute_grouping_costs(rows, groups):
    """Return the terms of `make_grouping_spec`, highest tier first."""
    a, b, c = ([sum(rows[item][key] for item in group) for group in groups] for key in "abc")
    return max(a), max(b) - min(b), sum(total**2 for total in c)


def make_grouping_spec(seed, count, **search):
    rng = random.Random(seed)
    rows = [
        {"id": f"p{i}", "a": rng.randint(0, 2), "b": rng.randint(0, 4), "c": rng.randint(0, 999)}
        for i in range(count)
    ]
    return {
        "data": {"people": {"rows": rows}},
        "encoding": {"type": "groups", "size": 3},
        "fitness": [
            {"minimize": "total(sum(c) ** 2)", "priority": -2, "weight": 1e9},
            {"minimize": "highest(sum(a))", "priority": 1, "weight": 1e-9},
            {"minimize": "spread(sum(b))"},
        ],
        "search": search,
    }


@pytest.mark.parametrize("seed", range(4))
def test_grouping_tiers_match_enumeration(seed):
    spec = make_grouping_spec(seed, 9)
    rows = spec["data"]["people"]["rows"]
    result = solve_spec(spec)
    third, first, second = get_values(result)
    assert (first, second, third) == min(
        compute_grouping_costs(rows, groups) for groups in enumerate_groupings(9, 3, 3, 3)
    )
    assert (result.search.stop_reason, result.gap) == ("optimal", 0)


def test_a_limited_run_searches_every_tier_on_any_thread_count():
    spec = make_grouping_spec(0, 45, stop={"generations": 25})
    result, threaded = solve_spec(spec), solve_spec(spec, threads=3)
    assert (result.solution, result.search.evaluations) == (threaded.solution, threaded.search.evaluations)
    assert (result.search.stop_reason, result.search.generations) == ("generations", 25)
    ideal = sum(row["c"] for row in spec["data"]["people"]["rows"]) ** 2 / 15
    lowest = result.terms[0]
    assert lowest.value - ideal < 0.1 * (lowest.random - ideal)
    assert result.search.convergence[-1].score == pytest.approx(result.score)


@pytest.mark.parametrize("seconds", [1e-6, 0.05, 0.3])
def test_a_timed_run_replays_exactly(seconds):
    compiled = compile_spec(make_grouping_spec(1, 45, stop={"seconds": seconds}))
    result = engine.solve_problem(compiled, SearchContext(5))
    record = result.search
    stop_point = StopPoint.from_record(record.generations, record.stop_reason, record.parameters)
    replayed = engine.solve_problem(compiled, SearchContext(5, 2, replay=stop_point))
    assert (replayed.solution, replayed.search.evaluations) == (result.solution, record.evaluations)


@pytest.mark.parametrize("count", [2, [2, 3]])
def test_clusters_keep_the_higher_tier(count):
    points = np.random.default_rng(3).normal(size=(9, 2))

    def compute_measures(labels):
        parts = [points[np.array(labels) == label] for label in range(max(labels) + 1)]
        centroids = np.array([part.mean(axis=0) for part in parts])
        distances = np.linalg.norm(centroids[:, None] - centroids, axis=2) + np.diag([np.inf] * len(parts))
        return sum(((part - part.mean(axis=0)) ** 2).sum() for part in parts), distances.min(axis=1).mean()

    limit = 0.75 * compute_measures([0] * 9)[0]
    fitness = [
        {"minimize": f"max(sse - {limit}, 0)", "priority": 1},
        {"maximize": "separation", "weight": 1e6},
    ]
    result = solve_clustering(points, count, fitness=fitness)
    cluster_count = len(result.solution.groups)
    labellings = ((0, *rest) for rest in itertools.product(range(cluster_count), repeat=8))
    measures = [compute_measures(labels) for labels in labellings if len(set(labels)) == cluster_count]
    assert get_values(result) == pytest.approx([0, max(gap for sse, gap in measures if sse <= limit)])


@pytest.mark.parametrize("keep", ["all", 3])
def test_rules_rank_by_tier(keep):
    rng = random.Random(0)
    rows = [{"a": rng.choice("pqrs"), "b": rng.choice("uuuv"), "c": rng.choice("kl")} for _ in range(300)]
    for row in rows:
        row["y"] = "yes" if row["a"] == "p" or (row["b"] == "u" and rng.random() < 0.8) else "no"
    fitness = [{"maximize": "confidence", "priority": 1}, {"maximize": "count", "weight": 1000}]
    result = mine_rules(rows, fitness=fitness, require=["count >= 5"], keep=keep, then='y == "yes"')
    counts = result.solution.counts
    keys = list(zip((counts.count / counts.covered).tolist(), counts.count.tolist(), strict=True))
    assert keys == sorted(keys, reverse=True)
    assert keys[0] == (1, sum(row["a"] == "p" for row in rows))
    assert result.score == 1 + 1000 * keys[0][1]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"search": {"pareto": True}}, "tiers forbid that"),
        ({"search": {"stop": {"target": 1}}}, "remove `target`"),
        ({"constraints": [{"require": "x[0] > 0", "priority": 1}]}, "a constraint has no priority"),
        ({"fitness": [{"minimize": "noise()", "priority": 1}, {"minimize": "x[0]"}]}, "reads noise"),
    ],
)
def test_contradictory_settings_have_a_location(sections, message):
    fitness = [{"minimize": "x[0]", "priority": 1}, {"minimize": "x[1]"}]
    with pytest.raises(InputError, match=message) as caught:
        compile_vectors(BINARY | {"length": 2}, **{"fitness": fitness} | sections)
    assert caught.value.diagnostics[0].location.column


def make_choice_spec(seed, groups_per_item):
    rng, names = random.Random(seed), ["A", "B", "C"]
    rows = [{"id": f"p{i}", "first": rng.choice(names), "second": rng.choice(names)} for i in range(6)]
    size = 2 * groups_per_item
    return {
        "data": {
            "people": {"rows": rows},
            "teams": {"rows": [{"name": name, "min": size, "max": size} for name in names]},
        },
        "encoding": {"type": "groups", "groups": "teams", "groups_per_item": groups_per_item},
        "fitness": [
            {"maximize": "total(count(first == group.name))", "priority": 1},
            {"maximize": "total(count(second == group.name))", "weight": 100},
        ],
    }


@pytest.mark.parametrize("groups_per_item", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_assignment_tiers_match_enumeration_from_a_start(seed, groups_per_item):
    spec = make_choice_spec(seed, groups_per_item)
    rows, options = spec["data"]["people"]["rows"], itertools.combinations("ABC", groups_per_item)
    candidates = {
        choice: [
            sum(row[key] in own for row, own in zip(rows, choice, strict=True)) for key in ("first", "second")
        ]
        for choice in itertools.product(options, repeat=6)
        if all(sum(name in own for own in choice) == 2 * groups_per_item for name in "ABC")
    }
    worst = min(candidates, key=candidates.get)
    start = [{"id": row["id"], "group": name} for row, own in zip(rows, worst, strict=True) for name in own]
    result = solve_spec(spec | {"search": {"start": {"rows": start}}})
    assert (get_values(result), result.notes) == (max(candidates.values()), [])
    assert result.search.stop_reason == "optimal"


def test_a_repair_moves_few_items_and_then_follows_the_tiers():
    spec = make_grouping_spec(2, 9)
    grouping = solve_spec(spec).solution
    rows = spec["data"]["people"]["rows"]
    groups = [[int(item[1:]) for item in group.members] for group in grouping.groups]
    first, second = groups[0][:2]
    spec["data"]["pairs"] = make_pair_table((first, second))
    spec["constraints"] = [{"apart": "pairs"}]

    def compute_costs(pair):
        swapped = [[dict([pair, pair[::-1]]).get(item, item) for item in group] for group in groups]
        return compute_grouping_costs(rows, swapped)

    result = solve_spec(spec, RunInputs(initial_solution=grouping, is_repair=True))
    expected = min(map(compute_costs, itertools.product([first, second], groups[1] + groups[2])))
    third, *others = get_values(result)
    assert (len(result.solution.moves), (*others, third)) == (2, expected)
