import itertools

import numpy as np
import pytest

from genlore_core.engine import solve_problem
from genlore_core.pareto import schedule
from genlore_core.results.run import StopPoint
from genlore_core.search.context import SearchContext
from tests.core.pareto.fronts import build_rows, compile_spec, find_front, list_points, solve_pareto


def build_spec(count, encoding):
    rng = np.random.default_rng(count)
    ids, grades = [f"p{row}" for row in range(count)], np.sort(rng.integers(0, 100, count)).tolist()
    return {
        "data": {
            "people": build_rows(id=ids, grade=grades),
            "friends": build_rows(a=ids[:-1], b=ids[1:]),
            "rivals": build_rows(a=["p0"], b=["p3"]),
        },
        "encoding": {"type": "groups"} | encoding,
        "fitness": [{"minimize": "total(mean(grade)**2)"}, {"each_gets": "friends"}],
        "constraints": [{"apart": "rivals"}],
    }


@pytest.mark.parametrize("is_enumerated", [True, False])
@pytest.mark.parametrize("sizes", [[3, 3], [2, 4]])
def test_a_tiny_front_equals_enumeration(sizes, is_enumerated, monkeypatch):
    if not is_enumerated:
        monkeypatch.setattr(schedule, "_PARAMS", schedule.ScheduleParams(max_enumerated_count=0))
    spec = build_spec(9, {"count": 3, "size": sizes})
    grades, points = [row["grade"] for row in spec["data"]["people"]["rows"]], []
    for labels in itertools.product(range(3), repeat=9):
        groups = [
            [grade for grade, label in zip(grades, labels, strict=True) if label == group]
            for group in range(3)
        ]
        if labels[0] != labels[3] and all(sizes[0] <= len(group) <= sizes[1] for group in groups):
            cost = sum((sum(group) / len(group)) ** 2 for group in groups)
            points.append((cost, sum(a == b for a, b in itertools.pairwise(labels))))
    result = solve_pareto(spec)
    assert sorted(list_points(result)) == find_front(points, (-1, 1))
    assert (result.search.stop_reason == "optimal") == is_enumerated


def test_the_ends_and_the_best_score_match_the_single_objective_search():
    spec = build_spec(20, {"size": 4})
    spec["fitness"][0] = {"balance": "grade"}
    result = solve_pareto(spec)
    ends = np.max(list_points(result, "contribution"), axis=0)
    for terms, value in zip(
        [spec["fitness"], *([term] for term in spec["fitness"])], [result.score, *ends], strict=True
    ):
        single = solve_problem(compile_spec(spec | {"fitness": terms}), SearchContext(1))
        assert value >= single.score - 1e-4


def test_a_timed_run_replays_on_another_thread_count():
    spec = build_spec(30, {"size": [4, 6], "rounds": 2})
    timed = solve_pareto(spec, stop={"seconds": 0.4})
    replayed = solve_pareto(spec, threads=2, replay=StopPoint(timed.search.generations, "seconds"))
    assert replayed.solution == timed.solution


@pytest.mark.parametrize("is_enumerated", [True, False])
def test_a_front_with_several_groups_for_each_item_equals_enumeration(is_enumerated, monkeypatch):
    if not is_enumerated:
        monkeypatch.setattr(schedule, "_PARAMS", schedule.ScheduleParams(max_enumerated_count=0))
    fit, cost = np.random.default_rng(2).integers(1, 20, (2, 4, 3))
    papers, reviewers = [f"p{paper}" for paper in range(4)], [*"abc"]
    scores = build_rows(
        paper=np.repeat(papers, 3).tolist(),
        reviewer=4 * reviewers,
        fit=fit.ravel().tolist(),
        cost=cost.ravel().tolist(),
    )
    spec = {
        "data": {
            "papers": build_rows(id=papers),
            "rooms": build_rows(name=reviewers, min=[2] * 3, max=[3] * 3),
            "scores": scores,
        },
        "encoding": {"type": "groups", "groups": "rooms", "groups_per_item": 2},
        "fitness": [
            {"maximize": "total(assigned(scores.fit))"},
            {"minimize": "total(assigned(scores.cost))"},
        ],
    }
    memberships = [1 - np.eye(3)[list(omitted)] for omitted in itertools.product(range(3), repeat=4)]
    points = [((m * fit).sum(), (m * cost).sum()) for m in memberships if set(m.sum(axis=0)) <= {2, 3}]
    assert sorted(list_points(solve_pareto(spec, stop={"generations": 40}))) == find_front(points, (1, -1))


def test_the_front_is_never_worse_than_the_start():
    spec = build_spec(30, {"size": 3})
    ids = [row["id"] for row in spec["data"]["people"]["rows"]]
    start = build_rows(id=ids, group=[f"Group {row // 3 + 1}" for row in range(30)])
    assert (
        max(friends for _, friends in list_points(solve_pareto(spec, start=start, stop={"generations": 1})))
        == 20
    )
