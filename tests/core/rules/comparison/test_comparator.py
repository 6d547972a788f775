from dataclasses import replace

import numpy as np
import pytest

from genlore_core.results.rules import StoredRules, Verdict
from genlore_core.rules.comparison.comparator import compare_rules
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.parser import parse_rules
from tests.core.rules.helpers import (
    build_table,
    compute_jaccard,
    find_matching_rows,
    generate_noise_rows,
    generate_planted_rows,
)

CONDITIONS = {
    "n": ["n >= 2", "n >= 4", "n <= 3", "n == 5", "4 <= n <= 6"],
    "colour": [
        'colour == "red"',
        'colour in ["blue", "red"]',
        'colour != "grey"',
        'colour not in ["grey", "pink"]',
    ],
    "side": ['side == "left"', 'side == "right"'],
}
CONCLUSIONS = ['y == "yes"', 'y == "no"', "x <= 50", "x > 50"]


def measure_rules(rows, texts):
    return Matcher(build_table(rows)).measure_rules(parse_rules(texts, {}, "rules").rules)


def generate_random_rules(count, rng):
    rules = {}
    while len(rules) < count:
        antecedent = " and ".join(
            rng.choice(options) for options in CONDITIONS.values() if rng.random() < 0.6
        )
        rules |= {(antecedent, str(rng.choice(CONCLUSIONS))): None} if antecedent else {}
    return list(rules)


@pytest.mark.parametrize("seed", range(5))
def test_compare_rules_verdicts_match_all_pairs_comparison(seed):
    rng = np.random.default_rng(seed)
    previous_rows, current_rows = (
        generate_planted_rows(300, seed, "n >= 4"),
        generate_planted_rows(300, seed + 9, 'side == "left"'),
    )
    # Without a table, rules are not matched by their rows; a separate test covers that.
    stored_rules, new_rules = generate_random_rules(40, rng), generate_random_rules(40, rng)
    all_combinations = [
        {"n": n, "colour": c, "side": s}
        for n in range(-1, 10)
        for c in ("red", "blue", "grey", "pink", "-")
        for s in ("left", "right")
    ]
    extent = {
        antecedent: find_matching_rows(all_combinations, antecedent)
        for antecedent, _ in stored_rules + new_rules
    }
    previous, current = (
        measure_rules(rows, [" => ".join(rule) for rule in rules])
        for rows, rules in ((previous_rows, stored_rules), (current_rows, new_rules))
    )
    comparison = compare_rules(replace(current, table=None), StoredRules.from_rule_set(previous))

    confidence = np.append(
        previous.counts.compute_measure("confidence"), current.counts.compute_measure("confidence")
    )
    priority_order = sorted(range(40), key=lambda a: (current.rules.lengths[a], -current.counts.covered[a]))
    for a, (antecedent, then) in enumerate(new_rules):
        if (antecedent, then) in stored_rules:
            assert comparison.verdicts[a] == Verdict.INCONCLUSIVE and comparison.equal_rule[
                a
            ] == stored_rules.index((antecedent, then))
            continue
        verdict_by_rule = {-1: Verdict.NEW}
        for b in [
            *range(40),
            *(
                40 + other
                for other in priority_order[: priority_order.index(a)]
                if new_rules[other] not in stored_rules
            ),
        ]:
            other_antecedent, other_then = (stored_rules + new_rules)[b]
            if (
                extent[antecedent] <= extent[other_antecedent]
                and other_then == then
                and confidence[40 + a] <= confidence[b]
            ):
                verdict_by_rule[b] = Verdict.SUBSUMED
            is_opposed = other_then != then and other_then[0] == then[0]
            if (
                extent[antecedent] <= extent[other_antecedent]
                and is_opposed
                and confidence[40 + a] + confidence[b] > 1 + 1e-9
            ):
                verdict_by_rule[b] = (
                    Verdict.CONTRADICTS if antecedent == other_antecedent else Verdict.EXCEPTION
                )
        assert (
            comparison.verdicts[a]
            == min(verdict_by_rule.values())
            == verdict_by_rule[comparison.related_rule[a]]
        )
        is_redundant = Verdict.SUBSUMED in verdict_by_rule.values()
        assert (comparison.general_rule[a] >= 0) == is_redundant
    assert len(set(comparison.verdicts)) >= 4


def test_compare_rules_same_columns_and_similar_rows_match_stored_rule():
    rows = generate_noise_rows(1000, 1)
    stored_rules = measure_rules(rows, ['x >= 50 => y == "yes"', "n >= 4 => z >= 0"])
    new_rules = [
        'x >= 48 => y == "yes"',
        'x >= 49.5 => y == "yes"',
        "n >= 4 => z >= 0.02",
        'x >= 50 => y == "no"',
    ]
    assert compute_jaccard(find_matching_rows(rows, "x >= 48"), find_matching_rows(rows, "x >= 50")) > 0.9
    assert compare_rules(
        measure_rules(rows, new_rules), StoredRules.from_rule_set(stored_rules)
    ).previous_version.tolist() == [
        -1,
        0,
        1,
        -1,
    ]
    assert compare_rules(
        measure_rules(rows, ['x >= 40 => y == "yes"']), StoredRules.from_rule_set(stored_rules)
    ).previous_version.tolist() == [-1]


def test_compare_rules_subsumption_uses_new_table():
    stored_rules = StoredRules.from_rule_set(
        measure_rules(generate_planted_rows(500, 1, "n >= 4", confidence=1), ['n >= 4 => y == "yes"'])
    )
    narrower = ['n >= 4 and side == "left" => y == "yes"']
    changed_rows = generate_planted_rows(500, 2, 'n >= 4 and side == "left"', confidence=0.8)
    assert compare_rules(measure_rules(changed_rows, narrower), stored_rules).verdicts.tolist() == [
        Verdict.NEW
    ]


def test_compare_rules_general_rule_marks_subsumed_stored_rules():
    rows = generate_planted_rows(400, 1, "n >= 4", confidence=1)
    stored_rules = measure_rules(
        rows, ['n >= 6 and side == "left" => y == "yes"', 'side == "left" => y == "yes"']
    )
    comparison = compare_rules(
        measure_rules(rows, ['n >= 4 => y == "yes"']), StoredRules.from_rule_set(stored_rules)
    )
    assert (comparison.subsumed.tolist(), comparison.subsumed_by.tolist()) == ([0], [2])
