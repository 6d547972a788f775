import itertools
import math

import numpy as np
import pytest

from genlore_core.results.run import StopPoint
from tests.core.pareto.fronts import build_rows, find_front, list_points, solve_pareto

CONCAVE = {
    "let": {"g": "1 + 9 * mean(x[1:])"},
    "encoding": {"type": "real", "length": 8, "bounds": [0, 1]},
    "fitness": [{"minimize": "x[0]"}, {"minimize": "g * (1 - (x[0] / g)**2)"}],
}


def build_knapsack(item_count):
    first, second, weights = np.random.default_rng(item_count).integers(1, 30, (3, item_count)).tolist()
    spec = {
        "data": {"goods": build_rows(a=first, b=second, w=weights)},
        "encoding": {"type": "binary"},
        "fitness": [{"maximize": "sum(a * x)"}, {"maximize": "sum(b * x)"}],
        "constraints": [{"require": f"sum(w * x) <= {sum(weights) // 2}"}],
    }
    return spec, list(zip(first, second, weights, strict=True)), sum(weights) // 2


@pytest.mark.parametrize(
    ("encoding", "vectors"),
    [
        ({"type": "binary", "length": 6}, itertools.product([0, 1], repeat=6)),
        ({"type": "integer", "length": 6, "bounds": [-1, 2]}, itertools.product(range(-1, 3), repeat=6)),
        ({"type": "permutation", "length": 6}, itertools.permutations(range(1, 7))),
    ],
)
def test_a_tiny_problem_with_three_terms_equals_enumeration(encoding, vectors):
    a, b = [3, -1, 4, 1, -5, 9], [2, 7, -1, 8, 2, -8]
    spec = {
        "data": {"t": build_rows(a=a, b=b)},
        "encoding": encoding,
        "fitness": [{"maximize": "sum(a * x)"}, {"minimize": "abs(sum(b * x))"}, {"minimize": "x[0] * x[5]"}],
        "constraints": [{"require": "x[1] != x[2] + 1"}],
    }
    points = [(np.dot(a, x), abs(np.dot(b, x)), x[0] * x[5]) for x in vectors if x[1] != x[2] + 1]
    result = solve_pareto(spec, population=1000)
    assert sorted(list_points(result)) == find_front(points, (1, -1, -1))
    assert result.search.stop_reason == "optimal"


def test_a_knapsack_too_large_to_enumerate_equals_dynamic_programming():
    spec, goods, capacity = build_knapsack(26)
    fronts = {0: [(0, 0)]}
    for first, second, weight in goods:
        for load in sorted((load for load in fronts if load + weight <= capacity), reverse=True):
            extended = [(a + first, b + second) for a, b in fronts[load]]
            fronts[load + weight] = find_front([*fronts.get(load + weight, ()), *extended], (1, 1))
    expected = find_front(itertools.chain(*fronts.values()), (1, 1))
    assert sorted(list_points(solve_pareto(spec))) == expected


def test_a_concave_front_is_covered_evenly_from_end_to_end():
    result = solve_pareto(CONCAVE, population=30)
    first, second = np.array(list_points(result)).T
    assert len(first) == 30
    assert np.abs(second - (1 - first**2)).max() < 1e-3
    assert (first[0], first[-1]) == pytest.approx((0, 1), abs=1e-4)
    assert 0 < np.hypot(np.diff(first), np.diff(second)).max() < 0.13
    assert "more than 30 solutions" in result.notes[0]


def test_a_front_on_a_nonlinear_equality_is_found():
    spec = {
        "encoding": {"type": "real", "length": 2, "bounds": [0, 1]},
        "fitness": [{"minimize": "x[0]"}, {"minimize": "x[1]"}],
        "constraints": [{"require": "sum(x**2) == 1"}],
    }
    points = np.array(list_points(solve_pareto(spec, population=10)))
    assert np.hypot(*points.T) == pytest.approx(np.ones(10), abs=1e-3)
    assert np.diff([0, *np.sort(np.arctan2(*points.T)), math.pi / 2]).max() < 0.45


def test_each_end_of_two_tours_is_the_optimum_of_its_map():
    angles = np.linspace(0, 2 * math.pi, 20, endpoint=False)
    maps = {"a": angles, "b": np.random.default_rng(0).permutation(angles)}
    spec = {
        "data": {name: build_rows(x=np.cos(t).tolist(), y=np.sin(t).tolist()) for name, t in maps.items()},
        "encoding": {"type": "permutation"},
        "fitness": [{"minimize": "tour(a)"}, {"minimize": "3 * tour(b) + 1"}],
    }
    points, perimeter = list_points(solve_pareto(spec)), 40 * math.sin(math.pi / 20)
    assert (points[0][0], points[-1][1]) == pytest.approx((perimeter, 3 * perimeter + 1))
    assert sorted(points) == find_front(points, (-1, -1))


def test_a_vector_with_an_undefined_term_is_never_in_the_front():
    spec = {
        "encoding": {"type": "integer", "length": 1, "bounds": [-2, 2]},
        "fitness": [{"minimize": "x[0]"}, {"minimize": "1 / sqrt(x[0])"}],
    }
    assert [member.solution.values for member in solve_pareto(spec).solution.members] == [[1], [2]]


@pytest.mark.parametrize(("length", "is_proved"), [(5, True), (40, False)])
def test_an_infeasible_problem_has_a_conflict_and_no_front(length, is_proved):
    spec = {
        "encoding": {"type": "binary", "length": length},
        "fitness": [{"maximize": "sum(x)"}, {"minimize": "x[0]"}],
        "constraints": [{"require": "sum(x) == 2.5"}],
    }
    result = solve_pareto(spec, stop={"generations": 30})
    assert not result.feasible
    assert (len(result.solution.values), result.conflict.proved) == (length, is_proved)


@pytest.mark.parametrize("spec", [CONCAVE, build_knapsack(60)[0]])
def test_a_timed_run_replays_on_another_thread_count(spec):
    timed = solve_pareto(spec, stop={"seconds": 0.25})
    replayed = solve_pareto(spec, threads=2, replay=StopPoint(timed.search.generations, "seconds"))
    assert replayed.solution == timed.solution


def test_a_mixed_front_uses_the_better_choice_on_each_side():
    spec = {
        "encoding": {
            "type": "mixed",
            "variables": {"t": {"real": [0, 1]}, "gear": {"choice": ["low", "high"]}},
        },
        "fitness": [{"maximize": "t"}, {"minimize": 't if gear == "low" else 0.25 + t / 2'}],
    }
    result = solve_pareto(spec, population=12)
    first, second = np.array(list_points(result)).T
    assert (len(first), first[0], first[-1]) == pytest.approx((12, 1, 0), abs=1e-6)
    assert second == pytest.approx(np.minimum(first, 0.25 + first / 2), abs=1e-2)
