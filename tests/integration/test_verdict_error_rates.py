"""Seeded simulations of the false-alarm rate, the power and the share of `new` rules that the docs state."""

from itertools import product

import numpy as np
import pytest

from benchmarks import verdicts
from benchmarks.verdicts import POPULATION_SIZE, SYNTHETIC_POPULATIONS, Population, Simulation

NEW_PATTERNS = {
    "another column": lambda c: c["d"] >= 1,
    "another value": lambda c: c["plan"] == "team",
    "another interval": lambda c: c["a"] <= -1,
    "an interaction of stored rules": lambda c: (c["a"] >= 0) & (c["plan"] == "basic"),
    "a correlated column": lambda c: c["e"] >= 0.6,
}


def assert_documented_rates(client, populations, sample_count):
    results = [
        Simulation(client, population, seed=2).run_samples(sample_count, 5) for population in populations
    ]
    assert np.mean([flag for r in results for flag in r.false_alarms]) <= verdicts.MAX_FALSE_ALARM_RATE
    assert np.mean([np.mean(r.new_rules) for r in results]) <= verdicts.MAX_NEW_SHARE
    for population, result in zip(populations, results, strict=True):
        assert population.encoding.get("keep") == "all" or np.mean(result.confirmations) > 0.9
        assert "then" not in population.encoding or np.mean(result.detections) >= verdicts.MIN_POWER


def test_verdicts_have_the_documented_rates_over_all_populations(client):
    assert_documented_rates(client, SYNTHETIC_POPULATIONS, sample_count=4)


@pytest.mark.soak
@pytest.mark.parametrize("population", SYNTHETIC_POPULATIONS, ids=lambda population: population.name)
def test_verdicts_have_the_documented_rates_in_each_population(client, population):
    assert_documented_rates(client, [population], sample_count=40)


def generate_additive_columns(rng):
    columns = verdicts.generate_predictors(rng)
    columns["e"] = (0.7 * (columns["a"] + columns["e"])).round(2)
    probabilities = 0.05 + 0.25 * (columns["a"] >= 0) + 0.25 * (columns["plan"] == "basic")
    return columns | {"y": verdicts.draw_labels(rng, probabilities)}


@pytest.mark.parametrize(
    ("pattern", "keep"), [*product(NEW_PATTERNS, [20]), ("another value", "all"), ("another interval", "all")]
)
def test_pattern_that_appears_in_the_second_sample_is_new(client, pattern, keep):
    encoding = {"then": 'y == "yes"', "keep": keep, "max_conditions": 2}
    require = ["support >= 0.02 and confidence >= 0.3"]
    simulation = Simulation(client, Population("", generate_additive_columns, 0, encoding, require), seed=3)
    first, second = map(simulation.take_rows, np.split(np.arange(POPULATION_SIZE // 2), 2))
    is_in_pattern = NEW_PATTERNS[pattern](second)
    second["y"][is_in_pattern] = "yes"
    simulation.mine_sample("test", first)
    run = simulation.mine_sample("test", second)
    predictions = client.apply_rules(run, verdicts.format_cells(second), verdict="new")
    is_predicted = np.array([row.prediction is not None for row in predictions])
    assert is_predicted[is_in_pattern].mean() > 0.7
