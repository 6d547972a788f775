import math
from statistics import fmean, median_high

import pytest

from genlore_core.errors import InputError
from genlore_core.search.context import SearchContext
from tests.core.rules.helpers import compute_jaccard, find_matching_rows, format_rules, mine_rules
from tests.core.rules.numeric.helpers import generate_target_rows

HIGH, LOW = 'colour in ["red", "grey"] and x >= 60', 'n <= 1 and side == "left"'


def test_planted_subgroup_is_recovered_under_heavy_tails():
    rows = generate_target_rows(2000, 1, {HIGH: 40}, "cauchy")
    conditions = next(
        text for text, then in format_rules(mine_rules(rows, target="y")) if then == "y is high"
    )
    assert compute_jaccard(find_matching_rows(rows, conditions), find_matching_rows(rows, HIGH)) > 0.9


def test_planted_subgroups_are_recovered_in_both_directions():
    rows = generate_target_rows(2000, 1, {HIGH: 2, LOW: -2})
    rules = format_rules(mine_rules(rows, target="y"))
    for planted, expected_then in ((HIGH, "y is high"), (LOW, "y is low")):
        covers = [find_matching_rows(rows, conditions) for conditions, then in rules if then == expected_then]
        assert max(compute_jaccard(cover, find_matching_rows(rows, planted)) for cover in covers) > 0.9


def test_one_planted_subgroup_yields_one_rule():
    assert len(mine_rules(generate_target_rows(2000, 2, {HIGH: 1}), target="y").solution) == 1


def test_measures_match_rule_text_and_omit_rows_without_target():
    rows = generate_target_rows(1500, 1, {"x >= 60": 2, "n <= 1": -2})
    rows = [row | {"y": None} if index % 7 == 0 else row for index, row in enumerate(rows)]
    result = mine_rules(rows, target="y")
    solution, rows = result.solution, [row for row in rows if row["y"] is not None]
    overall_mean = fmean(row["y"] for row in rows)
    median = median_high(row["y"] for row in rows)
    assert len(solution) >= 2 and '215 rows have no value for "y"' in result.notes[0]
    for index, (conditions, then) in enumerate(format_rules(result)):
        values = [rows[row_index]["y"] for row_index in find_matching_rows(rows, conditions)]
        shift = fmean(values) - overall_mean
        expected = {"mean": fmean(values), "mean_shift": shift, "impact": shift * math.sqrt(len(values))}
        assert {name: solution.statistics[name][index] for name in expected} == pytest.approx(expected)
        assert solution.fitness[index] == pytest.approx(abs(expected["impact"]))
        assert then == ("y is high" if shift > 0 else "y is low")
        count = sum((value >= median) == (shift > 0) for value in values)
        counts = solution.counts.take(index)
        assert (counts.count, counts.covered, counts.rows) == (count, len(values), len(rows))


def test_best_single_condition_equals_enumeration():
    rows = generate_target_rows(600, 3, {"2 <= n <= 4": 1, 'shape == "flat"': 0.7})
    overall_mean = fmean(row["y"] for row in rows)
    groups = [[row["y"] for row in rows if a <= row["n"] <= b] for a in range(8) for b in range(a, 8)]
    expected = max((fmean(group) - overall_mean) * math.sqrt(len(group)) for group in groups)
    result = mine_rules(rows, target="y", using="n", max_conditions=1, fitness=[{"maximize": "impact"}])
    assert result.score == pytest.approx(expected)


@pytest.mark.parametrize("noise", ["normal", "cauchy", "lognormal", "mostly zero"])
def test_noise_yields_rules_at_most_at_significance_rate(noise):
    tables = [generate_target_rows(400, seed, noise=noise) for seed in range(20)]
    assert sum(len(mine_rules(rows, target="y", significance=0.1).solution) > 0 for rows in tables) <= 2
    assert len(mine_rules(tables[0], target="y", significance=1).solution) > 1


@pytest.mark.parametrize(("term", "then"), [("maximize", "y is high"), ("minimize", "y is low")])
def test_signed_fitness_yields_one_direction_within_constraints(term, then):
    rows = generate_target_rows(2000, 1, {HIGH: 2, LOW: -2})
    require = ["coverage >= 0.1 and p_value < 1e-9"]
    result = mine_rules(rows, target="y", fitness=[{term: "mean"}], require=require)
    assert {text for _, text in format_rules(result)} == {then}
    assert min(result.solution.counts.covered) >= 200
    assert (
        result.score
        == result.solution.statistics["mean"][0]
        == pytest.approx(2 if "high" in then else -2, abs=0.6)
    )


def test_derived_target_excludes_its_sources_and_must_use_applies():
    rows = generate_target_rows(2000, 1, {HIGH: 2, LOW: -2})
    result = mine_rules(rows, target="double", let={"double": "2 * y"}, must_use="side")
    assert format_rules(result)[0] == (LOW, "double is low")
    assert all("side" in conditions for conditions, _ in format_rules(result))


def test_result_is_independent_of_threads():
    rows = generate_target_rows(800, 1, {HIGH: 2, LOW: -2}, missing_rate=0.05)
    parallel = mine_rules(rows, SearchContext(seed=1, threads=3), target="y")
    assert format_rules(mine_rules(rows, target="y")) == format_rules(parallel) != []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "colour"}, "conclude it with `then`"),
        ({"target": "x > 3"}, "conclude it with `then`"),
        ({"target": "yy"}, 'no column "yy"'),
        ({"target": "zero", "let": {"zero": "0 * x"}}, "two different values"),
        ({"target": "huge", "let": {"huge": "1e200 * x"}}, "beyond"),
        ({"target": "y", "then": "side"}, "`then` is not allowed with `target`"),
        ({"target": "y", "keep": "all"}, "requires `keep: N`"),
        ({"target": "y", "keep": "classifier", "class_weight": "balanced"}, "`class_weight` is not allowed"),
        ({"target": "y", "search": {"algorithm": "support-ga"}}, "does not take `target`"),
        ({"then": "side", "fitness": [{"maximize": "impact"}]}, "impact"),
    ],
)
def test_invalid_options_raise_with_remedy(options, message):
    with pytest.raises(InputError, match=message):
        mine_rules(generate_target_rows(40, 1), **options)
