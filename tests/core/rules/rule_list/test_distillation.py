import numpy as np
import pytest

from genlore_core.results.run import StopPoint
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.rule_list import miner
from genlore_core.rules.rule_list.distillation import DistillationParams
from genlore_core.search.context import SearchContext
from tests.core.rules.helpers import (
    build_table,
    format_rules,
    generate_noise_rows,
    generate_planted_rows,
    mine_rules,
)


def generate_additive_rows(row_count, seed):
    """Each of six columns shifts the log odds of the class, so that no short list is exact."""
    rows, rng = generate_noise_rows(row_count, seed, missing_rate=0.05), np.random.default_rng(seed + 100)
    for row in rows:
        numbers = ((row["x"] or 50) - 50) / 30 + (row["z"] or 0) + (row["n"] or 0) / 2.5
        categories = (row["colour"] in ("red", "grey")) + (row["shape"] == "flat") + (row["side"] == "left")
        row["y"] = "ab"[int(rng.logistic() < numbers + 1.5 * categories - 3)]
    return rows


def mine_list(rows, context=None, **options):
    return mine_rules(rows, context, **{"then": "y", "keep": "classifier"} | options)


def is_distilled(result):
    return any("boosted ensemble" in note for note in result.notes)


def compute_accuracy(result, matcher):
    rules = result.solution.rules
    first_matches = matcher.find_first_matches(rules)
    return sum(
        np.mean(matcher.match_condition(rules[index].conclusion) & (first_matches == index))
        for index in range(len(rules))
    )


def test_distillation_raises_accuracy_on_new_rows(monkeypatch):
    tables = [generate_additive_rows(400, seed) for seed in (1, 2, 3)]
    matcher = Matcher(build_table(generate_additive_rows(10_000, 0)))
    distilled = [mine_list(rows) for rows in tables]
    monkeypatch.setattr(miner, "DistillationParams", lambda: DistillationParams(max_features=0))
    gains = [
        compute_accuracy(result, matcher) - compute_accuracy(mine_list(rows), matcher)
        for result, rows in zip(distilled, tables, strict=True)
    ]
    assert all(map(is_distilled, distilled)) and np.mean(gains) > 0.015


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_distillation_is_skipped_for_noise_and_for_planted_rules(seed):
    assert not is_distilled(mine_list(generate_noise_rows(400, seed), class_weight="balanced"))
    rows = generate_planted_rows(600, seed, "x >= 60 and n < 4", 'colour == "red"', confidence=0.8)
    assert not is_distilled(mine_list(rows))


def test_second_stage_with_higher_held_out_error_is_discarded(monkeypatch):
    params = DistillationParams(evidence_schedule=(1e-3,))  # no rule is worth its cost
    monkeypatch.setattr(miner, "DistillationParams", lambda: params)
    result = mine_list(generate_additive_rows(400, 1))
    assert not is_distilled(result) and len(result.solution) > 1


def test_distillation_ignores_column_that_class_is_derived_from():
    assert len(mine_list(generate_noise_rows(400, 1), then="x >= 50").solution) == 1


def test_distillation_is_skipped_with_constraints():
    assert not is_distilled(mine_list(generate_additive_rows(400, 1), require=["count >= 20"]))


def test_distilled_list_is_independent_of_threads_and_replays():
    rows = generate_additive_rows(400, 1)
    result = mine_list(rows)
    stop_point = StopPoint(result.search.generations, result.search.stop_reason)
    replayed = mine_list(rows, SearchContext(seed=1, threads=3, replay=stop_point))
    assert is_distilled(result)
    assert (format_rules(replayed), replayed.measures) == (format_rules(result), result.measures)
