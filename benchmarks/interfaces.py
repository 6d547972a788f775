"""Every feature through the command line, the client and raw gRPC, with default stopping.

The inputs are made here, at a usual size and at ten times that. Nothing was tuned on them.
"""

import csv
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import BenchmarkRunner, Row, start_server
from benchmarks.rules import build_exhaustive_spec
from genlore import Client
from genlore_api.v1.runs_pb2 import GetRunRequest

Tables = dict[str, dict[str, Any]]
rng = np.random.default_rng(2027)


def generate_teams(size: int) -> tuple[Tables, dict[str, Any]]:
    askers = np.repeat(np.arange(size), 2)
    people = {
        "id": np.arange(size),
        "mark": rng.normal(60, 12, size).round(),
        "major": _draw_letters("abcde", size),
    }
    friends = {"id": askers, "friend": (askers + rng.integers(1, 12, 2 * size)) % size}
    fitness = [{"balance": "mark"}, {"diverse": "major"}, {"together": "friends", "weight": 2}]
    return {"people": people, "friends": friends}, {
        "encoding": {"type": "groups", "size": 4},
        "fitness": fitness,
    }


def generate_measurements(size: int) -> dict[str, Any]:
    values = rng.normal(size=(size, 6)) + 3 * rng.normal(size=(12, 6))[rng.integers(12, size=size)]
    return {"id": np.arange(size)} | {f"x{i}": column for i, column in enumerate(values.round(2).T)}


def generate_clusters(size: int) -> tuple[Tables, dict[str, Any]]:
    return {"people": generate_measurements(size)}, {"encoding": {"type": "clusters", "count": 12}}


def generate_rules(size: int, keep: Any = 20) -> tuple[Tables, dict[str, Any]]:
    rows = generate_measurements(size) | {"site": _draw_letters("abcdef", size)}
    risk = 0.1 + 0.5 * ((rows["x0"] > 1) & (rows["site"] != "a")) + 0.3 * (rows["x3"] < -2)
    rows["outcome"] = np.where(rng.random(size) < risk, "yes", "no")
    return {"people": rows}, {"encoding": {"type": "rules", "then": "outcome", "keep": keep}}


def generate_classifier(size: int) -> tuple[Tables, dict[str, Any]]:
    return generate_rules(size, "classifier")


def generate_exhaustive(size: int) -> tuple[Tables, dict[str, Any]]:
    rows = {f"q{i}": _draw_letters("aab", size) for i in range(14)}
    bounds = [{"require": "support >= 0.05 and confidence >= 0.65"}]
    return {"people": rows}, {"encoding": {"type": "rules", "keep": "all"}, "constraints": bounds}


def generate_tour(size: int) -> tuple[Tables, dict[str, Any]]:
    cities = dict(zip("xy", rng.uniform(0, 1000, (2, size)).round(1), strict=True))
    return {"cities": cities}, {
        "encoding": {"type": "permutation"},
        "fitness": [{"minimize": "tour(cities)"}],
    }


def generate_knapsack(size: int) -> tuple[Tables, dict[str, Any]]:
    goods = {"value": rng.integers(1, 100, size), "kilos": rng.integers(1, 30, size)}
    terms = {
        "fitness": [{"maximize": "sum(value * x)"}],
        "constraints": [{"require": f"sum(kilos * x) <= {4 * size}"}],
    }
    return {"goods": goods}, {"encoding": {"type": "binary"}} | terms


USUAL_SIZES = {
    generate_teams: 120,
    generate_clusters: 10_000,
    generate_rules: 10_000,
    generate_classifier: 5000,
    generate_exhaustive: 20_000,
    generate_tour: 200,
    generate_knapsack: 100,
}


def _draw_letters(letters: str, size: int) -> Any:
    return rng.choice(list(letters), size)


def _time_call(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - started, result


def _write_inputs(directory: Path, name: str, tables: Tables, spec: dict[str, Any]) -> Path:
    for table, columns in tables.items():
        with (directory / f"{name}-{table}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [list(columns), *zip(*(c.tolist() for c in columns.values()), strict=True)]
            )
    path = directory / f"{name}.yaml"
    path.write_text(json.dumps({"data": {table: f"{name}-{table}.csv" for table in tables}} | spec))
    return path


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    with start_server(runner.scratch / "served.db") as remote:
        for make, usual in USUAL_SIZES.items():
            for size in (usual, 10 * usual):
                spec = _write_inputs(runner.scratch, f"{make.__name__}-{size}", *make(size))
                title = f"{make.__name__.removeprefix('generate_')}, {size:,} rows"
                yield _measure_interfaces(runner, remote, title, spec, warm=size == usual)
                if follow_ups := _measure_follow_ups(runner, make, spec):
                    yield Row(f"… then {', '.join(follow_ups)}", "", ", ".join(follow_ups.values()), None)
    yield from measure_large_tables(runner)
    yield from measure_large_rule_set(runner)


def measure_large_tables(runner: BenchmarkRunner, size: int = 1_000_000) -> Iterator[Row]:
    """Commands and conversions whose result has a row for each of `size` input rows."""
    tables, spec = generate_classifier(size)
    frame, kb = pd.DataFrame(tables["people"]), runner.scratch / "large.db"
    frame.to_parquet(runner.scratch / "large.parquet")
    clusters_spec = {"encoding": {"type": "clusters", "count": 12, "features": [f"x{i}" for i in range(6)]}}
    with Client.local(kb) as client:
        rules, clusters = (
            client.optimize({"name": name, "data": {"people": {}}} | keys, data={"people": rows}, seconds=1)
            for name, keys, rows in [("rules", spec, frame[:5000]), ("clusters", clusters_spec, frame)]
        )
        calls = {
            "clustering": clusters.to_pandas,
            "apply_rules": lambda: client.apply_rules(rules, frame).to_pandas(),
            "assign": lambda: client.assign(clusters, frame).to_pandas(),
        }
        for name, call in calls.items():
            yield Row(f"{size:,} rows: {name} to pandas", "", f"{_time_call(call)[0]:.2f} s", None)
    commands = [
        f"rules apply {rules.id} large.parquet --out out.csv",
        f"assign {clusters.id} large.parquet --out out.parquet",
        f"export {clusters.id} --out out.csv",
        f"show {clusters.id}",
        f"diff {clusters.id} {clusters.id}",
    ]
    yield from _measure_commands(runner, f"{size:,} rows", commands, kb)


def measure_large_rule_set(runner: BenchmarkRunner, min_support: float = 0.05) -> Iterator[Row]:
    with Client.local(kb := runner.scratch / "many-rules.db") as client:
        run = client.optimize(build_exhaustive_spec(runner, "many", "mushrooms.csv", min_support, 0.9, 5))
    commands = [
        f"export {run.id} --out out.parquet",
        f"export {run.id} --out out.csv",
        "rules list --order-by lift",
        f"report {run.id} --out out.html",
    ]
    yield from _measure_commands(runner, f"{run.rules.rule_count:,} rules", commands, kb)


def _measure_commands(runner: BenchmarkRunner, title: str, commands: list[str], kb: Path) -> Iterator[Row]:
    for command in commands:
        usage = runner.run_command(*command.split(), "--kb", kb)
        yield Row(f"{title}: `{command}`", "", f"{usage.seconds:.2f} s and {usage.megabytes:.0f} MB", None)


def _measure_interfaces(runner: BenchmarkRunner, remote: Client, title: str, spec: Path, warm: bool) -> Row:
    for client in (runner.client, remote) if warm else ():
        client.optimize(spec, overrides={"collection": "warming"})
    command = runner.run_command("run", spec, "--seed", 1, "--json", "--kb", "commands.db")
    through_client, run = _time_call(runner.client.optimize, spec, seed=1)
    request = remote._build_run_request(spec, seed=1)
    raw, stored = _time_call(remote.solver.Optimize, request)
    reading, _ = _time_call(remote.solver.CheckSpec, request)
    returning, _ = _time_call(remote.knowledge_base.GetRun, GetRunRequest(run=stored.id, full=True))
    storing = max(raw - reading - stored.search_seconds - returning, 0)
    starting = (
        command.seconds - json.loads(command.out)["search_seconds"] - (through_client - run.search_seconds)
    )
    whole = f"command {command.seconds:.2f} s and {command.megabytes:.0f} MB, "
    whole += f"client {through_client:.2f}, gRPC {raw:.2f}"
    split = f"start-up {starting:.2f}, reading {reading:.3f}, searching {stored.search_seconds:.2f}, "
    return Row(title, "", f"{whole}; {split}storing {storing:.3f}, returning {returning:.3f}", None)


def _measure_follow_ups(runner: BenchmarkRunner, make: Callable[..., Any], spec: Path) -> dict[str, str]:
    """Whole commands on the run just made, each timed after it has been run once."""
    run = next(iter(json.loads(runner.run_command("runs", "--json", "--kb", "commands.db").out)["runs"]))[
        "run"
    ]
    rows = spec.with_name(f"{spec.stem}-people.csv")
    commands: dict[Any, list[tuple[Any, ...]]] = {
        generate_teams: [
            ("export", run, "--out", "g.csv"),
            ("score", run, "g.csv"),
            ("explain", run, 1),
            ("repair", run),
        ],
        generate_clusters: [("assign", run, rows, "--out", "a.csv"), ("describe", run)],
        generate_rules: [("rules", "apply", run, rows, "--out", "a.csv"), ("rules", "recheck", run, rows)],
    }
    seconds = {}
    for words in [*commands[make], ("report", run, "--out", "r.html")] if make in commands else []:
        times = [runner.run_command(*words, "--kb", "commands.db").seconds for _ in range(2)]
        seconds[words[words[0] == "rules"]] = f"{times[1]:.2f} s"
    return seconds
