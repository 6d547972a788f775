"""The Groups targets, beside CP-SAT and the published GA."""

import csv
import itertools
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.harness import SEEDS, BenchmarkRunner, Row
from genlore import Run

# The reference values of Yang et al. (2022) for these MDGPLIB instances.
MDGPLIB = {
    "RanReal_n120_ss_01": 47363.2,
    "RanReal_n240_ss_01": 155246.5,
    "RanReal_n480_ss_01": 377946.0,
    "Geo_n240_ss_01": 188824.8,
    "RanInt_n480_ds_01": 390718,
}
FIVES = {"type": "groups", "size": 5}
RULES = [{"never_alone": 'gender == "F"'}, {"apart": "conflicts"}]


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    for part in (
        measure_agrupos,
        measure_teams,
        measure_diversity,
        measure_rounds,
        measure_course,
        measure_reviewers,
        measure_large_instance,
        measure_time_limit,
        measure_thread_scaling,
    ):
        yield from part(runner)


def measure_agrupos(runner: BenchmarkRunner) -> Iterator[Row]:
    spec = {
        "data": {name: runner.data / f"groups/agrupos/{name}.csv" for name in ("students", "visits")},
        "encoding": FIVES,
        "let": {"f": "(pairs(visits) + sum(motivation)) / 2", "keen": "count(motivation > 0) > size / 2"},
        "fitness": [{"maximize": "total(f) / (spread(f) / 2 + 1) * total(keen) / 5"}],
    }
    published = runner.run_seeds(spec | {"search": {"algorithm": "agrupos"}})
    peer = f"the published GA: {mean(r.score for r in published):,.0f}"
    peer += f" in {mean(r.search_seconds for r in published):.1f} s"
    score = runner.compute_mean_score(spec, seconds=5)
    yield Row("AGrupos class, 5 s", "≥ 95,000", f"{score:,.0f}", score >= 95_000, peer)


def list_class_files(runner: BenchmarkRunner) -> dict[str, object]:
    files = {"students": "students", "friends": "friends", "conflicts": "apart"}
    data = {name: runner.data / f"groups/teams300/{file}.csv" for name, file in files.items()}
    return {"data": data, "encoding": FIVES, "constraints": RULES}


def build_teams_spec(runner: BenchmarkRunner) -> dict[str, object]:
    level = {"minimize": "total(abs(mean(gpa) - 3.082))", "weight": 5}
    return list_class_files(runner) | {"fitness": [{"maximize": "total(pairs(friends))"}, level]}


def measure_teams(runner: BenchmarkRunner) -> Iterator[Row]:
    result = [
        runner.run_peer("groups", runner.data / "groups/teams300", 30, *mode)
        for mode in ([], ["local-search"])
    ]
    default, local = ("nothing feasible" if score is None else f"{score:.1f}" for score in result)
    peer = f"CP-SAT in 30 s: {default} by default, {local} with its local search"
    for seconds, target in ((0.2, 400), (2, 420)):
        score = runner.compute_mean_score(build_teams_spec(runner), seconds=seconds)
        yield Row(f"300 students, {seconds} s", f"≥ {target}", f"{score:.1f}", score >= target, peer)
        peer = ""


def measure_diversity(runner: BenchmarkRunner) -> Iterator[Row]:
    def gap(instance: str, seconds: float) -> float:
        data = {
            name: runner.data / f"groups/mdgplib/{instance}/{name}.csv"
            for name in ("items", "distances", "groups")
        }
        spec = {"data": data, "encoding": {"type": "groups", "groups": "groups"}}
        score = runner.compute_mean_score(
            spec | {"fitness": [{"maximize": "total(pairs(distances))"}]}, seconds=seconds
        )
        return 100 * (1 - score / MDGPLIB[instance])

    for seconds, target in ((1, 0.25), (5, 0.15)):
        gaps = [gap(instance, seconds) for instance in MDGPLIB]
        measured = f"{mean(gaps):.3f}% ({', '.join(f'{gap:.2f}' for gap in gaps)})"
        yield Row(f"MDGPLIB, mean gap on five, {seconds} s", f"≤ {target}%", measured, mean(gaps) <= target)


def measure_rounds(runner: BenchmarkRunner) -> Iterator[Row]:
    cases = [(4, 4, 5, 2), (5, 3, 7, 2), (5, 5, 6, 2), (8, 4, 7, 2), (20, 5, 6, 2), (8, 4, 8, 10)]
    for case in [*cases, (8, 4, 9, None), (10, 4, 8, None)]:
        yield measure_schedule(runner, *case, SEEDS)


def measure_schedule(
    runner: BenchmarkRunner, groups: int, size: int, count: int, seconds: int | None, seeds: Iterable[int]
) -> Row:
    """Measure one social golfer instance. With `seconds=None` it has no target."""
    spec = {
        "data": {"people": {"rows": [{"id": f"p{i}"} for i in range(groups * size)]}},
        "encoding": {"type": "groups", "size": size, "rounds": count},
        "constraints": [{"no_repeats": "rounds"}],
    }
    started = (runner.client.start(spec, seed=seed, threads=1, seconds=seconds or 5) for seed in seeds)
    runs = [runner.client.watch(run) for run in started]
    repeats, slowest = max(map(count_repeated_pairs, runs)), max(run.search_seconds for run in runs)
    target, met = (f"no repeats in {seconds} s", not repeats) if seconds else ("", None)
    return Row(f"rounds {groups}-{size}-{count}, worst seed", target, f"{repeats} in {slowest:.2f} s", met)


def list_pairs(run: Run) -> list[tuple[str, str]]:
    return [pair for members in run.groups.values() for pair in itertools.combinations(sorted(members), 2)]


def count_repeated_pairs(run: Run) -> int:
    return len(list_pairs(run)) - len(set(list_pairs(run)))


def build_course_spec(runner: BenchmarkRunner) -> dict[str, object]:
    fitness = [{"balance": "gpa"}, {"each_gets": "friends", "weight": 10}]
    spec = list_class_files(runner) | {"name": "course", "fitness": fitness}
    return spec | {"constraints": [*RULES, {"no_repeats": "published"}]}


def measure_course(runner: BenchmarkRunner) -> Iterator[Row]:
    spec = build_course_spec(runner)
    runs = runner.run_seeds(spec, seconds=5)
    served = [round(run.terms[1].value) for run in runs]
    yield Row("course: students with a friend, 5 s", "≥ 295", ", ".join(map(str, served)), min(served) >= 295)
    first = runner.client.publish(runs[0])
    again = len(
        set(list_pairs(first)) & set(list_pairs(runner.client.optimize(spec, seconds=5, threads=1, seed=1)))
    )
    yield Row("course: pairs repeated after publishing", "0", str(again), not again)
    week_3 = {"students": runner.data / "groups/teams300/students-week3.csv"}
    repairs = [runner.client.repair(run, data=week_3, threads=1, seed=1) for run in runs]
    moved = [sum(bool(move.source and move.target) for move in run.grouping.moves) for run in repairs]
    measured = f"{', '.join(map(str, moved))} in {mean(run.search_seconds for run in repairs):.1f} s"
    yield Row("course: others moved by the repair", "≤ 2", measured, max(moved) <= 2)


def write_review_tables(directory: Path, min_load: int, max_load: int, density: float, digits: int) -> None:
    """Write 2,000 papers and 600 reviewers. An affinity combines shared topics with popularity."""
    rng, paper_count, reviewer_count = np.random.default_rng(0), 2000, 600
    topics = rng.dirichlet([0.3] * 8, paper_count) @ rng.dirichlet([0.3] * 8, reviewer_count).T
    scores = (50 * (topics + np.outer(rng.random(paper_count), rng.random(reviewer_count)))).round(digits)
    cells = np.argwhere(rng.random(scores.shape) < density).tolist()
    tables = {
        "papers": [("id", "lab"), *((f"p{i}", f"lab{rng.integers(40)}") for i in range(paper_count))],
        "reviewers": [
            ("name", "min", "max", "lab"),
            *((f"r{j}", min_load, max_load, f"lab{rng.integers(40)}") for j in range(reviewer_count)),
        ],
        "affinity": [
            ("paper", "reviewer", "score"),
            *((f"p{i}", f"r{j}", f"{scores[i, j]:g}") for i, j in cells),
        ],
    }
    for name, rows in tables.items():
        with (directory / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def measure_reviewers(runner: BenchmarkRunner) -> Iterator[Row]:
    spec = {
        "data": {name: f"{name}.csv" for name in ("papers", "reviewers", "affinity")},
        "encoding": {"type": "groups", "groups": "reviewers", "groups_per_item": 3},
        "fitness": [{"maximize": "total(assigned(affinity.score))"}],
        "constraints": [{"allow": "lab != group.lab"}],
    }
    (runner.scratch / "reviews.yaml").write_text(json.dumps(spec))
    cases = {
        "sparse, real scores, loads 0-12": (0, 12, 0.03, 3),
        "dense, integer scores, loads 5-14": (5, 14, 1, 0),
        "dense, real scores, loads of 10": (10, 10, 1, 3),
    }
    for index, (name, case) in enumerate(cases.items()):
        write_review_tables(runner.scratch, *case)
        if not index:
            runner.run_command("run", "reviews.yaml")  # compiles the kernels
        usage = runner.run_command("run", "reviews.yaml", "--threads", 1, "--seed", 1, "--json")
        run, peer = json.loads(usage.out), runner.run_peer("reviews", runner.scratch)
        is_optimal = run["stop_reason"] == "optimal" and math.isclose(run["score"], peer["score"])
        yield Row(
            f"2,000 papers, 600 reviewers, {name}: whole command",
            "optimal in 10 s",
            f"{run['score']:,.3f}, {run['stop_reason']}, in {usage.seconds:.1f} s, {usage.megabytes:.0f} MB",
            is_optimal and usage.seconds <= 10,
            f"OR-Tools' minimum-cost flow: {peer['score']:,.3f} in {peer['seconds']:.1f} s, reading included",
        )


def measure_large_instance(runner: BenchmarkRunner) -> Iterator[Row]:
    columns = [f"c{number}" for number in range(10)]
    with (runner.scratch / "large.csv").open("w", newline="") as file:
        values = np.random.default_rng(0).normal(size=(100_000, 10)).round(3).tolist()
        csv.writer(file).writerows([["id", *columns], *([number, *row] for number, row in enumerate(values))])
    spec = {"data": {"items": "large.csv"}, "encoding": {"type": "groups", "count": 1000}}
    (runner.scratch / "large.yaml").write_text(json.dumps(spec | {"fitness": [{"balance": columns}]}))
    usage = runner.run_command("run", "large.yaml", "--threads", 1, "--seed", 1, "--json")
    measured = (
        f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB, score {json.loads(usage.out)['score']:.4f} of 1"
    )
    met = usage.seconds <= 15 and usage.megabytes <= 1000
    yield Row("100,000 items, 10 columns, 1,000 groups: whole command", "≤ 15 s, 1 GB", measured, met)


def measure_time_limit(runner: BenchmarkRunner) -> Iterator[Row]:
    columns = [f"c{number}" for number in range(2000)]
    with (runner.scratch / "wide.csv").open("w", newline="") as file:
        values = np.random.default_rng(0).normal(size=(300, len(columns))).round(3).tolist()
        csv.writer(file).writerows([["id", *columns], *([number, *row] for number, row in enumerate(values))])
    specs = {
        "100 rounds of 1,000 people": {
            "data": {"people": {"rows": [{"id": f"p{i}"} for i in range(1000)]}},
            "encoding": FIVES | {"rounds": 100},
            "constraints": [{"no_repeats": "rounds"}],
        },
        "2,000 balanced columns": {
            "data": {"items": runner.scratch / "wide.csv"},
            "encoding": FIVES,
            "fitness": [{"balance": columns}],
        },
    }
    for task, spec in specs.items():
        runner.client.watch(runner.client.start(spec, seconds=0.05))  # loads the kernels
        started = (runner.client.start(spec, seed=seed, threads=1, seconds=1) for seed in SEEDS)
        slowest = max(runner.client.watch(run).search_seconds for run in started)
        yield Row(f"--seconds 1, {task}, worst seed", "≤ 1.3 s", f"{slowest:.2f} s", slowest <= 1.3)


def measure_thread_scaling(runner: BenchmarkRunner) -> Iterator[Row]:
    spec = build_teams_spec(runner) | {"search": {"stop": {"generations": 16}}}
    one, two = (runner.run_seeds(spec, threads=count) for count in (1, 2))
    ratio = sum(run.search_seconds for run in one) / sum(run.search_seconds for run in two)
    same = [run.groups for run in one] == [run.groups for run in two]
    measured = f"{ratio:.2f}×, {'same' if same else 'different'} result"
    yield Row("2 threads against 1", "≥ 1.7×, same result", measured, ratio >= 1.7 and same)
