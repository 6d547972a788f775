from statistics import fmean

import pytest

from genlore_core.search.context import SearchContext
from tests.core.rules.helpers import find_matching_rows, format_rules, mine_rules
from tests.core.rules.numeric.helpers import generate_target_rows

SHIFTS = {"x >= 60": 5, 'n <= 2 and side == "left"': -3}


def mine_list(rows, context=None, **options):
    result = mine_rules(rows, context, target="y", keep="classifier", **options)
    return result, {measure.name: measure.value for measure in result.measures}


def test_each_rule_predicts_mean_of_rows_that_it_decides():
    rows = generate_target_rows(1000, 1, SHIFTS)
    result, measures = mine_list(rows)
    assert measures["held-out RMSE"] == pytest.approx(1, abs=0.1) and measures["conditions"] <= 6
    unmatched_rows, squared_error = set(range(1000)), 0.0
    for (conditions, then), fired_count in zip(format_rules(result), result.solution.fired, strict=True):
        fired = unmatched_rows & find_matching_rows(rows, conditions)
        prediction, values = float(then.removeprefix("y is about ")), [rows[index]["y"] for index in fired]
        assert (fired_count, prediction) == (len(fired), pytest.approx(fmean(values), abs=1e-3))
        squared_error += sum((value - prediction) ** 2 for value in values)
        unmatched_rows -= fired
    mean = fmean(row["y"] for row in rows)
    assert not unmatched_rows
    assert result.score == pytest.approx(1 - squared_error / sum((row["y"] - mean) ** 2 for row in rows))


def test_noiseless_target_is_fitted_exactly():
    result, _ = mine_list(generate_target_rows(600, 1, {"n >= 5": 4, 'shape == "flat"': 1}, "none"))
    assert result.score == 1


@pytest.mark.parametrize("noise", ["normal", "cauchy", "lognormal", "mostly zero"])
def test_noise_yields_only_default_rule_and_no_held_out_gain(noise):
    result, measures = mine_list(generate_target_rows(500, 1, noise=noise))
    assert len(result.solution) == 1 and measures["held-out R²"] <= 0


def test_constraints_apply_to_all_but_default_rule():
    result, _ = mine_list(generate_target_rows(600, 1, SHIFTS), require=["coverage >= 0.25"])
    assert len(result.solution) > 2 and min(result.solution.counts.covered) >= 150


def test_result_is_independent_of_threads_with_missing_values():
    rows = generate_target_rows(400, 1, SHIFTS, missing_rate=0.05)
    rows = [row | {"y": None} if index < 30 else row for index, row in enumerate(rows)]
    (serial, measures), parallel = mine_list(rows), mine_list(rows, SearchContext(seed=1, threads=3))
    assert (format_rules(serial), measures) == (format_rules(parallel[0]), parallel[1])
    assert sum(serial.solution.fired) == 370


@pytest.mark.parametrize("values", [[1, 2], [1, 1, 1, 5]])
def test_tiny_table_with_constant_column_yields_default_rule(values):
    result, _ = mine_list([{"same": "u", "y": value} for value in values])
    assert format_rules(result) == [("true", f"y is about {fmean(values):g}")]
