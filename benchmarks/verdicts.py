"""Verdicts over time: false alarms, power and the share of `new` rules, on samples of one population.

The tests run the same simulation on the synthetic populations, with fewer samples.
"""

import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import BenchmarkRunner, Row
from genlore import Client
from genlore.rules import Rule, RulesRun
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.parser import parse_rules
from genlore_core.tables.loading import parse_table
from genlore_core.tables.sources import ColumnsSource

Columns = dict[str, np.ndarray]

POPULATION_SIZE = 12_000
CONFIDENCE_DROP = 0.2
COVERED_ROW_COUNT = 200
MAX_FALSE_ALARM_RATE, MIN_POWER, MAX_NEW_SHARE = 0.05, 0.9, 0.2
_SAMPLE_COUNT, _RECHECK_COUNT = 40, 5
_THEN_YES = {"then": 'y == "yes"'}


@dataclass(frozen=True)
class Population:
    """
    Attributes:
        build_columns: Returns all the rows, of which the simulation takes disjoint samples.
        row_count: The size of a sample.
        encoding: The options with which a sample is mined.
    """

    name: str
    build_columns: Callable[[np.random.Generator], Columns]
    row_count: int
    encoding: Mapping[str, Any]
    require: Sequence[str] = ()


@dataclass
class Outcomes:
    """
    Attributes:
        false_alarms: For each recheck on an unchanged sample, whether any rule was weakened.
        confirmations: For each rule of those rechecks, whether it was confirmed.
        detections: For each recheck after one rule's confidence dropped, whether that rule was weakened.
        new_rules: For each rule that was mined from a second sample, whether it was new.
    """

    false_alarms: list[bool] = field(default_factory=list)
    confirmations: list[bool] = field(default_factory=list)
    detections: list[bool] = field(default_factory=list)
    new_rules: list[bool] = field(default_factory=list)


def generate_factor_columns(rng: np.random.Generator) -> Columns:
    """Generate six columns that share one factor. No threshold is true, so every mined one fits noise."""
    values = rng.normal(size=POPULATION_SIZE) + rng.normal(0, 0.7, (6, POPULATION_SIZE))
    return dict(zip("abcdef", values.round(2), strict=True))


def generate_predictors(rng: np.random.Generator) -> Columns:
    numbers = dict(zip("abcde", rng.normal(size=(5, POPULATION_SIZE)).round(2), strict=True))
    return numbers | {"plan": rng.choice(["basic", "plus", "pro", "team"], POPULATION_SIZE)}


def draw_labels(rng: np.random.Generator, probabilities: np.ndarray) -> np.ndarray:
    return np.where(rng.random(len(probabilities)) < probabilities, "yes", "no")


def _compute_linear_effect(columns: Columns) -> np.ndarray:
    return 1.2 * columns["a"] - 0.9 * columns["b"] + 0.6 * columns["c"] + 1.5 * (columns["plan"] == "basic")


def generate_logistic_columns(rng: np.random.Generator) -> Columns:
    columns = generate_predictors(rng)
    return columns | {"y": draw_labels(rng, 1 / (1 + np.exp(1 - _compute_linear_effect(columns))))}


def generate_planted_columns(rng: np.random.Generator) -> Columns:
    columns = generate_predictors(rng)
    is_planted = (
        (columns["a"] >= 0.8) | (columns["plan"] == "basic") | (columns["b"] < 0) & (columns["c"] < 0)
    )
    return columns | {"y": draw_labels(rng, np.where(is_planted, 0.75, 0.05))}


def generate_pareto_columns(rng: np.random.Generator) -> Columns:
    """Generate a numeric target whose variance is infinite."""
    columns = generate_predictors(rng)
    noise = 1 + rng.pareto(1.5, POPULATION_SIZE)
    return columns | {"y": (np.exp(_compute_linear_effect(columns) / 3) * noise).round(3)}


SYNTHETIC_POPULATIONS = [
    Population("factor", generate_factor_columns, 200, {}),
    Population("logistic", generate_logistic_columns, 1000, _THEN_YES),
    Population("planted", generate_planted_columns, 1000, _THEN_YES),
    Population("Pareto target", generate_pareto_columns, 1000, {"target": "y"}),
    Population(
        "every rule",
        generate_logistic_columns,
        1000,
        {"keep": "all"},
        ["support >= 0.015 and confidence >= 0.6"],
    ),
]
_TABLES = [  # file, conclusion's column, sample size
    ("credit_g.csv", "good", 500),
    ("fico.csv", "RiskPerformance", 1500),
    ("mushrooms.csv", "type", 1000),
]


def _load_population(path: Path, conclusion: str, row_count: int) -> Population:
    header, *rows = csv.reader(path.read_text().splitlines())
    columns = dict(zip(header, np.array(rows).T, strict=True))
    return Population(path.name, lambda _: columns, row_count, {"then": conclusion})


class Simulation:
    """Mines and rechecks samples of one population through a client. Each first sample has a collection."""

    def __init__(self, client: Client, population: Population, seed: int) -> None:
        self.client, self.population, self.rng = client, population, np.random.default_rng(seed)
        self.columns = population.build_columns(self.rng)
        self.matcher = Matcher(parse_table("rows", ColumnsSource(format_cells(self.columns))))

    def run_samples(self, sample_count: int, recheck_count: int) -> Outcomes:
        outcomes, row_count = Outcomes(), self.population.row_count
        for sample_index in range(sample_count):
            collection = f"{self.population.name} {sample_index}"
            first_rows, other_rows = np.split(self.rng.permutation(len(self.matcher.table)), [row_count])
            if not (run := self.mine_sample(collection, self.take_rows(first_rows))).rules:
                continue
            # The other half of a table is only one second sample.
            for _ in range(min(recheck_count, len(other_rows) // row_count)):
                other_rows = self.rng.permutation(other_rows)
                verdicts = self._recheck_sample(run, self.take_rows(other_rows[:row_count])).values()
                outcomes.false_alarms.append("weakened" in verdicts)
                outcomes.confirmations += [verdict == "confirmed" for verdict in verdicts]
                outcomes.detections += self._recheck_confidence_drop(run, other_rows)
            second_run = self.mine_sample(collection, self.take_rows(other_rows[:row_count]))
            outcomes.new_rules += [rule.verdict == "new" for rule in second_run.rules]
        return outcomes

    def take_rows(self, rows: np.ndarray) -> Columns:
        return {name: values[rows] for name, values in self.columns.items()}

    def mine_sample(self, collection: str, sample: Columns) -> RulesRun:
        spec = {
            "name": collection,
            "data": {"rows": {}},
            "encoding": {"type": "rules", **self.population.encoding},
            "constraints": [{"require": formula} for formula in self.population.require],
        }
        return self.client.mine_rules(spec, data={"rows": format_cells(sample)}, seed=1, threads=1)

    def _recheck_sample(self, run: RulesRun, sample: Columns) -> dict[str, str]:
        """Return the verdicts by rule id. The recheck is deleted, so that no later one pools with it."""
        recheck = self.client.recheck_rules(run, format_cells(sample))
        verdicts = {rule.id: rule.verdict for rule in recheck.rules}
        self.client.delete_run(recheck)
        return verdicts

    def _recheck_confidence_drop(self, run: RulesRun, rows: np.ndarray) -> list[bool]:
        """Return whether a drop in a random rule is detected, or nothing if none covers enough rows."""
        rules = [rule for rule in run.rules if rule.covered >= COVERED_ROW_COUNT and rule.mean is None]
        if not rules or self.population.encoding.get("keep") == "all":
            return []
        rule = rules[self.rng.integers(len(rules))]
        sample = self._build_dropped_sample(rule, rows)
        return [self._recheck_sample(run, sample)[rule.id] == "weakened"] if sample else []

    def _build_dropped_sample(self, rule: Rule, rows: np.ndarray) -> Columns | None:
        """Take `rows` up to the last covered row needed, and give some hits the conclusion cell of a miss."""
        parsed = parse_rules([str(rule)], {}, "rule").rules
        conclusion = parsed[0].conclusion
        is_covered = self.matcher.find_first_matches(parsed) == 0
        is_concluded = self.matcher.match_condition(conclusion)
        confidence, covered_indices = is_concluded[is_covered].mean(), np.flatnonzero(is_covered[rows])
        if len(covered_indices) < COVERED_ROW_COUNT or confidence < CONFIDENCE_DROP:
            return None
        rows = rows[: covered_indices[COVERED_ROW_COUNT - 1] + 1]
        is_changed = (is_covered & is_concluded)[rows] & (
            self.rng.random(len(rows)) * confidence < CONFIDENCE_DROP
        )
        sample = self.take_rows(rows)
        misses = self.columns[conclusion.column][~is_concluded]
        sample[conclusion.column][is_changed] = self.rng.choice(misses, is_changed.sum())
        return sample


def format_cells(columns: Columns) -> dict[str, list[str]]:
    return {name: list(map(str, values.tolist())) for name, values in columns.items()}


def measure_verdicts(runner: BenchmarkRunner) -> Iterator[Row]:
    tables = [_load_population(runner.data / "rules" / file, *options) for file, *options in _TABLES]
    results = {
        population.name: Simulation(runner.client, population, 1).run_samples(_SAMPLE_COUNT, _RECHECK_COUNT)
        for population in SYNTHETIC_POPULATIONS + tables
    }
    for task, attribute, limit, is_maximum in (
        (
            "rechecks of an unchanged population with any `weakened`",
            "false_alarms",
            MAX_FALSE_ALARM_RATE,
            True,
        ),
        ("a confidence drop of 20 points on 200 covered rows is caught", "detections", MIN_POWER, False),
        ("rules of a second sample that are `new`", "new_rules", MAX_NEW_SHARE, True),
    ):
        rates = {
            name: np.mean(flags) for name, result in results.items() if (flags := getattr(result, attribute))
        }
        measured = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
        is_met = max(rates.values()) <= limit if is_maximum else min(rates.values()) >= limit
        yield Row(task, f"{'≤' if is_maximum else '≥'} {limit:.0%}", measured, bool(is_met))
