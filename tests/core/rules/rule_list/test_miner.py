from itertools import product

import numpy as np
import pytest

from genlore_core.errors import InputError
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.rule_list.folds import assign_folds
from genlore_core.search.context import SearchContext
from tests.core.rules.helpers import (
    build_table,
    find_matching_rows,
    format_rules,
    generate_noise_rows,
    generate_planted_rows,
    mine_rules,
)


def get_measures(result):
    return {measure.name: measure.value for measure in result.measures}


def get_planted_class(row):
    if row["x"] < 30:
        return "a"
    return "b" if row["colour"] in ("red", "grey") and row["n"] > 2 else "c"


def generate_three_class_rows(row_count):
    return [row | {"y": get_planted_class(row)} for row in generate_noise_rows(row_count, 1)]


def test_classifier_planted_list_is_recovered_and_counts_match_rule_text():
    rows = generate_three_class_rows(900)
    result = mine_rules(rows, then="y", keep="classifier")
    assert get_measures(result)["held-out accuracy"] > 0.98 and get_measures(result)["conditions"] <= 4
    assert format_rules(result)[-1][0] == "true"
    unmatched_rows, expected_counts = set(range(900)), []
    for conditions, then in format_rules(result):
        fired = unmatched_rows & find_matching_rows(rows, conditions)
        expected_counts.append((len(fired), len(fired & find_matching_rows(rows, then))))
        unmatched_rows -= fired
    assert expected_counts == list(zip(result.solution.fired, result.solution.correct, strict=True))
    assert result.score == sum(correct_count for _, correct_count in expected_counts) / 900


def test_classifier_noise_yields_default_rule_and_baseline_accuracy():
    result = mine_rules(generate_noise_rows(500, 2), then="y", keep="classifier")
    assert format_rules(result) == [("true", 'y == "no"')]
    assert get_measures(result)["held-out balanced accuracy"] == pytest.approx(0.5, abs=0.02)


def test_classifier_held_out_rows_are_excluded_from_training():
    """The rows of one fold follow a rule that no other fold contains."""
    labels = np.arange(200) % 2
    is_marked = (assign_folds(labels, 5) == 0) & (labels == 1)
    rows = [
        {"mark": "uv"[int(marked)], "y": "ab"[label]} for marked, label in zip(is_marked, labels, strict=True)
    ]
    result = mine_rules(rows, then="y", keep="classifier", class_weight={"b": 0.9})
    assert (result.score, get_measures(result)["held-out accuracy"]) == (0.6, 0.5)
    assert get_measures(result)["held-out balanced accuracy"] == 0.5


def test_classifier_rows_that_cycle_through_classes_have_full_held_out_accuracy():
    rows = [{"load": n % 5 * 10, "day": "abcde"[n % 5]} for n in range(200)]
    assert get_measures(mine_rules(rows, then="day", keep="classifier"))["held-out accuracy"] == 1


def generate_imbalanced_rows(row_count):
    """The class "sick" is a minority everywhere: 20% where x >= 70, and 1% elsewhere."""
    rng = np.random.default_rng(1)
    return [
        row | {"y": "sick" if rng.random() < (0.2 if row["x"] >= 70 else 0.01) else "well"}
        for row in generate_noise_rows(row_count, 1)
    ]


@pytest.mark.parametrize(
    ("then", "class_weight"), [("y", "balanced"), ("y", {"Sick": 15}), ('y == "sick"', {"true": 15})]
)
def test_classifier_class_weight_finds_minority_class(then, class_weight):
    rows = generate_imbalanced_rows(2000)
    assert len(mine_rules(rows, then=then, keep="classifier").solution) == 1
    result = mine_rules(rows, then=then, keep="classifier", class_weight=class_weight)
    assert get_measures(result)["held-out balanced accuracy"] > 0.78
    assert get_measures(result)["conditions"] == 1
    # The probabilities are those of the unweighted classes.
    assert sorted(result.solution.statistics["probability"]) == pytest.approx([0.2, 0.99], abs=0.04)


def test_classifier_class_weights_choose_least_cost_class_in_each_region():
    counts = {"p": (300, 100, 0), "q": (300, 20, 50), "r": (400, 20, 10)}
    rows = [
        {"region": region, "y": label}
        for region, sizes in counts.items()
        for label, size in zip("abc", sizes, strict=True)
        for _ in range(size)
    ]
    result = mine_rules(rows, then="y", keep="classifier", class_weight={"b": 6, "c": 12})
    predictions = {}
    for conditions, then in format_rules(result):
        for row_index in find_matching_rows(rows, conditions):
            predictions.setdefault(rows[row_index]["region"], then)
    assert predictions == {"p": 'y == "b"', "q": 'y == "c"', "r": 'y == "a"'}


def test_classifier_probabilities_predict_new_rows_better_than_training_precision():
    def generate_rows(row_count, seed):
        rows, rng = generate_noise_rows(row_count, seed), np.random.default_rng(seed + 100)
        logits = [(row["x"] - 50) / 40 + 0.6 * row["z"] + (row["n"] - 3.5) / 4 for row in rows]
        return [row | {"y": "ab"[int(rng.logistic() < x)]} for row, x in zip(rows, logits, strict=True)]

    new_table, excess = build_table(generate_rows(20_000, 0)), []
    for seed in range(1, 9):
        solution = mine_rules(generate_rows(400, seed), then="y", keep="classifier").solution
        matcher = Matcher(new_table)
        first_matches = matcher.find_first_matches(solution.rules)
        accuracy = sum(
            np.mean(matcher.match_condition(solution.rules[index].conclusion) & (first_matches == index))
            for index in range(len(solution))
        )
        estimates = solution.statistics["probability"], solution.correct / solution.fired
        excess.append([estimate[first_matches].mean() - accuracy for estimate in estimates])
    calibrated_excess, training_excess = np.mean(excess, axis=0)
    assert abs(calibrated_excess) < 0.025 < training_excess


def test_classifier_overlapping_conjunctions_are_recovered():
    rows = [dict(zip("abcdef", cells, strict=True)) for cells in product("uvw", repeat=6)]
    for row in rows:
        row["y"] = str(
            any(all(row[c] == "u" for c in conjunction) for conjunction in ("abc", "cde", "efa", "bdf"))
        )
    result = mine_rules(rows, then="y", keep="classifier")
    assert result.score == 1 and get_measures(result)["conditions"] <= 12


def test_classifier_condition_target_has_two_classes_and_skips_unlabelled_rows():
    rows = [
        row | {"z": None if n < 20 else 9 * (row["side"] == "left")}
        for n, row in enumerate(generate_noise_rows(200, 1))
    ]
    result = mine_rules(rows, then="z < 5", keep="classifier")
    assert {then for _, then in format_rules(result)} == {"z < 5", "z >= 5"}
    assert (
        result.score == 1 and sum(result.solution.fired) == 180 and "20 rows have no value" in result.notes[0]
    )


def test_classifier_constraints_apply_to_all_but_default_rule():
    rows = generate_planted_rows(
        600, 1, "x >= 60", 'colour == "red" and n == 0 and side == "left"', confidence=1
    )
    result = mine_rules(rows, then="y", keep="classifier", require=["count >= 50"])
    assert len(result.solution) > 1 and min(result.solution.counts.count[:-1]) >= 50


def test_classifier_result_is_independent_of_threads():
    rows, options = generate_planted_rows(400, 1, "x >= 60", "n == 0"), {"then": "y", "keep": "classifier"}
    serial, parallel = (
        mine_rules(rows, **options),
        mine_rules(rows, SearchContext(seed=1, threads=3), **options),
    )
    assert (format_rules(serial), serial.measures) == (format_rules(parallel), parallel.measures)


def test_classifier_constant_column_yields_default_rule():
    rows = [{"same": "u", "y": "ab"[n % 3 == 0]} for n in range(4)]
    assert len(mine_rules(rows, then="y", keep="classifier").solution) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs `then`"),
        ({"then": "y", "fitness": [{"maximize": "lift"}]}, "leave out `fitness`"),
        ({"then": "x < 1000"}, "from 2 to 500 values"),
        ({"then": "y", "search": {"algorithm": "support-ga"}}, "not a classifier"),
        ({"then": "y", "class_weight": {"maybe": 2}}, 'names "maybe", but the classes are'),
        ({"then": "y", "class_weight": {"yes": 0}}, 'the weight of "yes" must be from'),
        ({"then": "y", "class_weight": "equal"}, "expected `balanced`"),
    ],
)
def test_classifier_invalid_options_raise_with_remedy(options, message):
    with pytest.raises(InputError, match=message):
        mine_rules(generate_noise_rows(40, 1), keep="classifier", **options)


@pytest.mark.parametrize("then", ['has("bread")', "loaf"])
@pytest.mark.parametrize(
    "options", [{"keep": "classifier"}, {"keep": 1, "per_value": True}, {"keep": "all"}, {}]
)
def test_item_consequent_is_absent_from_antecedents(options, then):
    baskets = [{"bag", *("tea",) * (n % 2), *("jam",) * (n % 3 == 0)} for n in range(300)]
    baskets = [basket | {"bread"} if {"tea", "jam"} <= basket else basket for basket in baskets]
    conditions = [
        text
        for text, _ in format_rules(mine_rules(baskets, then=then, let={"loaf": 'has("bread")'}, **options))
    ]
    assert 'has("jam") and has("tea")' in conditions
    assert not any("bread" in text or "loaf" in text for text in conditions)
