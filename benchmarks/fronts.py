"""Pareto fronts beside pymoo's NSGA-II. The peer evaluates both sides' solutions, and their hypervolumes."""

import json
from collections.abc import Iterator
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import SEEDS, BenchmarkRunner, Row
from genlore import Run

TIME_RATIO = 10
TEAM_SIZE = 5


class Task(NamedTuple):
    title: str
    spec: dict[str, Any]
    instance: dict[str, Any]
    """What the peer builds the same problem from."""
    has_target: bool = False


def build_function_task(
    name: str,
    bounds: list[list[float]],
    let: dict[str, str],
    terms: list[str],
    constraints: tuple[str, ...] = (),
) -> Task:
    spec = {
        "let": let,
        "encoding": {"type": "real", "bounds": bounds},
        "fitness": [{"minimize": term} for term in terms],
        "constraints": [{"require": condition} for condition in constraints],
    }
    instance = {"problem": name, "length": len(bounds)}
    return Task(name.upper(), spec, instance, has_target=name in ("zdt1", "zdt2", "zdt3"))


def generate_function_tasks() -> Iterator[Task]:
    unit = [[0.0, 1.0]]
    linear_g = {"g": "1 + 9 * mean(x[1:])"}
    convex = ["x[0]", "g * (1 - sqrt(x[0] / g))"]
    yield build_function_task("zdt1", 30 * unit, linear_g, convex)
    yield build_function_task("zdt2", 30 * unit, linear_g, ["x[0]", "g * (1 - (x[0] / g)**2)"])
    disconnected = "g * (1 - sqrt(x[0] / g) - x[0] / g * sin(10 * pi * x[0]))"
    yield build_function_task("zdt3", 30 * unit, linear_g, ["x[0]", disconnected])
    multimodal_g = {"g": "91 + sum(x[1:]**2 - 10 * cos(4 * pi * x[1:]))"}
    yield build_function_task("zdt4", unit + 9 * [[-5, 5]], multimodal_g, convex)
    let = {"g": "1 + 9 * mean(x[1:])**0.25", "f": "1 - exp(-4 * x[0]) * sin(6 * pi * x[0])**6"}
    yield build_function_task("zdt6", 10 * unit, let, ["f", "g * (1 - (f / g)**2)"])
    let = {"r": "1 + sum((x[2:] - 0.5)**2)", "a": "x[0] * pi / 2", "b": "x[1] * pi / 2"}
    sphere = ["r * cos(a) * cos(b)", "r * cos(a) * sin(b)", "r * sin(a)"]
    yield build_function_task("dtlz2", 12 * unit, let, sphere)
    yield build_function_task(
        "osy",
        [[0, 10], [0, 10], [1, 5], [0, 6], [1, 5], [0, 10]],
        {},
        ["-25 * (x[0] - 2)**2 - (x[1] - 2)**2 - (x[2] - 1)**2 - (x[3] - 4)**2 - (x[4] - 1)**2", "sum(x**2)"],
        (
            "2 <= x[0] + x[1] <= 6 and x[1] - x[0] <= 2 and x[0] - 3 * x[1] <= 2",
            "(x[2] - 3)**2 + x[3] <= 4 and (x[4] - 3)**2 + x[5] >= 4",
        ),
    )


def build_table(**columns: Any) -> dict[str, Any]:
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return {"rows": [dict(zip(columns, row, strict=True)) for row in rows]}


def build_knapsack_task(item_count: int) -> Task:
    """Two profits and one weight, each uniform from 10 to 100. The capacity is half of the total weight."""
    first, second, weight = np.random.default_rng(item_count).integers(10, 101, (3, item_count)).tolist()
    spec = {
        "data": {"goods": build_table(first=first, second=second, weight=weight)},
        "encoding": {"type": "binary"},
        "fitness": [{"maximize": "sum(first * x)"}, {"maximize": "sum(second * x)"}],
        "constraints": [{"require": f"sum(weight * x) <= {sum(weight) // 2}"}],
    }
    instance = {"problem": "knapsack", "profits": [first, second], "weights": weight}
    return Task(f"Knapsack, {item_count} items", spec, instance, has_target=True)


def build_tour_task(city_count: int) -> Task:
    maps = np.random.default_rng(city_count).integers(0, 4000, (2, 2, city_count)).tolist()
    spec = {
        "data": {name: build_table(x=x, y=y) for name, (x, y) in zip("ab", maps, strict=True)},
        "encoding": {"type": "permutation"},
        "fitness": [{"minimize": "tour(a)"}, {"minimize": "tour(b)"}],
    }
    return Task(f"Tour of {city_count} cities on two maps", spec, {"problem": "tour", "maps": maps})


def build_teams_task(student_count: int) -> Task:
    """Each student names two friends of similar grade, so friendships work against balance."""
    rng = np.random.default_rng(student_count)
    grades = np.sort(rng.normal(3, 0.5, student_count)).round(2).tolist()
    students = np.repeat(np.arange(student_count), 2)
    friends = students + rng.choice([*range(-8, 0), *range(1, 9)], len(students))
    pairs = sorted(
        {(a, b) for a, b in zip(students.tolist(), friends.tolist(), strict=True) if 0 <= b < student_count}
    )
    spec = {
        "data": {
            "students": build_table(id=range(student_count), gpa=grades),
            "friends": build_table(student=[a for a, _ in pairs], friend=[b for _, b in pairs]),
        },
        "encoding": {"type": "groups", "size": TEAM_SIZE},
        "fitness": [{"balance": "gpa"}, {"each_gets": "friends"}],
    }
    instance = {"problem": "teams", "grades": grades, "pairs": pairs, "size": TEAM_SIZE}
    return Task(f"{student_count} students, balance against friends", spec, instance)


def list_tasks() -> list[Task]:
    discrete_tasks = [*map(build_knapsack_task, (30, 100, 500)), build_tour_task(100), build_teams_task(100)]
    return [*generate_function_tasks(), *discrete_tasks]


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    for task in list_tasks():
        yield measure_task(runner, task)


def measure_task(runner: BenchmarkRunner, task: Task) -> Row:
    spec = task.spec | {"name": task.title, "search": {"pareto": True}}
    path = runner.scratch / "fronts.json"
    path.write_text(json.dumps(task.instance))
    peer = runner.run_peer("fronts", "solve", path, *SEEDS)
    default_runs = runner.run_seeds(spec)
    timed_runs = runner.run_seeds(spec, seconds=peer["seconds"] / TIME_RATIO)
    fronts = [
        peer["fronts"],
        *([list_solutions(runner, run) for run in runs] for runs in (timed_runs, default_runs)),
    ]
    path.write_text(json.dumps(task.instance | {"fronts": fronts}))
    peer_volume, timed_volume, default_volume = runner.run_peer("fronts", "measure", path)
    return Row(
        f"{task.title}, hypervolume",
        "NSGA-II's, in a tenth of its time" * task.has_target,
        f"{timed_volume:.4f} in {mean(run.search_seconds for run in timed_runs):.2f} s; by default "
        f"{default_volume:.4f} in {mean(run.search_seconds for run in default_runs):.2f} s",
        timed_volume >= peer_volume if task.has_target else None,
        f"pymoo's NSGA-II: {peer_volume:.4f} in {peer['seconds']:.1f} s",
    )


def list_solutions(runner: BenchmarkRunner, run: Run) -> list[list[float]]:
    """Return each solution as the peer encodes it. A permutation counts from 0, and lists teams in turn."""
    solutions = [runner.client.get_run(solution.run) for solution in run.front]
    if run.kind == "groups":
        return [[int(item) for group in solution.groups.values() for item in group] for solution in solutions]
    return [
        [value - (solution.vector.type == "permutation") for value in solution.values]
        for solution in solutions
    ]
