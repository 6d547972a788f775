from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from genlore_core.errors import InputError
from genlore_core.rules.exhaustive import miner
from genlore_core.search.context import SearchContext, SearchInterrupted
from tests.core.rules.helpers import find_matching_rows, format_rules, generate_noise_rows, mine_rules


def enumerate_rules(baskets, max_conditions, is_expected):
    """Return the counts of each rule that `is_expected` accepts. A basket is a set of condition texts."""
    counts = {}
    for basket in baskets:
        for size in range(1, max_conditions + 2):
            for subset in combinations(sorted(basket), size):
                counts[frozenset(subset)] = counts.get(frozenset(subset), 0) + 1
    rules = {}
    for itemset, count in counts.items():
        for then in itemset if len(itemset) > 1 else ():
            rule_counts = count, counts[itemset - {then}], counts[frozenset([then])]
            if is_expected(itemset - {then}, then, *rule_counts):
                rules[itemset - {then}, then] = rule_counts
    return rules


def get_rule_counts(result):
    rule_counts = zip(*(field.tolist() for field in result.solution.counts[:3]), strict=True)
    rules = {
        (frozenset(antecedent.split(" and ")), then): counts
        for (antecedent, then), counts in zip(format_rules(result), rule_counts, strict=True)
    }
    assert len(rules) == len(result.solution)
    return rules


def generate_random_table(seed):
    rng = np.random.default_rng(seed)
    sizes, row_count = rng.integers(1, 4, size=6), rng.integers(20, 200)

    def sample_cell(size):
        return None if rng.random() < 0.1 else "uvw"[rng.integers(size)]

    return [
        {name: sample_cell(size) for name, size in zip("abcdef", sizes, strict=True)}
        for _ in range(row_count)
    ]


def convert_to_baskets(rows):
    return [{f'{name} == "{value}"' for name, value in row.items() if value} for row in rows]


@pytest.mark.parametrize("seed", range(12))
def test_exhaustive_tables_match_brute_force(seed):
    rows, max_conditions = generate_random_table(seed), 1 + seed % 5
    result = mine_rules(
        rows, keep="all", max_conditions=max_conditions, require=["support >= 0.05", "confidence >= 0.5"]
    )

    def is_expected(antecedent, then, count, covered, concluded):
        return 20 * count >= len(rows) and 2 * count >= covered

    assert get_rule_counts(result) == enumerate_rules(convert_to_baskets(rows), max_conditions, is_expected)
    assert list(result.solution.fitness) == sorted(
        result.solution.counts.compute_measure("leverage"), reverse=True
    )


@pytest.mark.parametrize("seed", range(6))
def test_exhaustive_sparse_baskets_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    baskets = [{f"i{item % 60}" for item in rng.zipf(1.3, rng.integers(2, 8))} for _ in range(400)]
    result = mine_rules(baskets, keep="all", max_conditions=4, require=["count >= 3"])
    condition_baskets = [{f'has("{item}")' for item in basket} for basket in baskets]
    assert get_rule_counts(result) == enumerate_rules(
        condition_baskets, 4, lambda _, then, count, *rest: count >= 3
    )


CASES = [
    ({"then": "a"}, lambda antecedent, then, *counts: then[0] == "a"),
    (
        {"then": ["a", "b"]},
        lambda antecedent, then, *counts: then[0] in "ab",
    ),
    (
        {"then": 'a == "u"', "must_use": "c"},
        lambda antecedent, then, *counts: then == 'a == "u"' and "c" in {x[0] for x in antecedent},
    ),
    (
        {"ignore": ["e", "f"]},
        lambda antecedent, then, *counts: all(text[0] < "e" for text in (*antecedent, then)),
    ),
    (
        {"require": ["conditions == 2 or count > 30"]},
        lambda antecedent, _, count, *counts: len(antecedent) == 2 or count > 30,
    ),
    (
        {"require": ["recall >= 0.25"]},
        lambda antecedent, then, count, covered, concluded: 4 * count >= concluded,
    ),
    (
        {"require": ["100 * confidence >= 60"]},
        lambda antecedent, then, count, covered, concluded: 5 * count >= 3 * covered,
    ),
    (
        {"require": ["leverage >= 0.01"]},
        lambda antecedent, then, count, covered, concluded: (
            Fraction(count * 100 - covered * concluded, 100**2) >= Fraction(1, 100)
        ),
    ),
]


@pytest.mark.parametrize(("options", "is_expected"), CASES)
def test_exhaustive_options_and_thresholds_match_brute_force(options, is_expected):
    rows = (generate_random_table(7) * 5)[:100]
    expected = enumerate_rules(convert_to_baskets(rows), 3, is_expected)
    assert expected and get_rule_counts(mine_rules(rows, keep="all", **options)) == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"then": "a", "must_use": "c"}, {"require": ["conditions != 2"]}])
def test_pruning_drops_exactly_the_rules_that_a_returnable_generalization_matches(seed, options):
    rows, options = generate_random_table(seed), options | {"keep": "all", "max_conditions": 4}
    rules = get_rule_counts(mine_rules(rows, **options))

    def is_redundant(antecedent, then):
        subsets = (frozenset(s) for size in range(1, len(antecedent)) for s in combinations(antecedent, size))
        confidence = Fraction(*rules[antecedent, then][:2])
        return any(Fraction(*rules[s, then][:2]) >= confidence for s in subsets if (s, then) in rules)

    expected = {rule: counts for rule, counts in rules.items() if not is_redundant(*rule)}
    assert 0 < len(expected) < len(rules)
    assert get_rule_counts(mine_rules(rows, prune="redundant", **options)) == expected


@pytest.mark.parametrize("options", [{}, {"using": "items"}])
def test_second_conclusion_keeps_the_rules_about_the_first(options):
    baskets = [{"butter", "yogurt"}] * 6 + [{"butter", "bread"}] * 2 + [{"bread"}] * 4
    items = ['has("yogurt")', 'has("butter")']
    separate = [get_rule_counts(mine_rules(baskets, keep="all", then=item, **options)) for item in items]
    assert separate[0][frozenset([items[1]]), items[0]] == (6, 8, 6)
    assert (
        get_rule_counts(mine_rules(baskets, keep="all", then=items, **options)) == separate[0] | separate[1]
    )


@pytest.mark.parametrize(("max_conditions", "is_cut_off"), [(1, True), (2, True), (3, False)])
def test_limit_on_conditions_is_noted_only_if_it_cuts_rules_off(max_conditions, is_cut_off):
    baskets = [set("abcd")] * 3 + [set("abcde")]
    result = mine_rules(baskets, keep="all", max_conditions=max_conditions, require=["count >= 2"])
    assert any("cut off longer rules" in note for note in result.notes) == is_cut_off


@pytest.mark.parametrize(("min_count", "is_noted"), [(2, True), (12, False)])
def test_huge_baskets_are_noted_if_they_cause_most_rules(min_count, is_noted):
    rng = np.random.default_rng(0)
    baskets = [{f"i{item}" for item in rng.zipf(1.6, 3) % 30} for _ in range(300)]
    baskets += [{f"i{item}" for item in range(30)}] * 2
    result = mine_rules(baskets, keep="all", max_conditions=2, require=[f"count >= {min_count}"])
    assert any("2 baskets of 30 or more items" in note for note in result.notes) == is_noted


def test_exhaustive_binned_counts_match_rule_text():
    rows = generate_noise_rows(200, 1, missing_rate=0.1)
    result = mine_rules(rows, keep="all", max_conditions=1, bins={"x": [25, 50.5], "z": 3})
    assert {"x < 25", "25 <= x < 50.5", "x >= 50.5"} <= {then for _, then in format_rules(result)}
    assert len({then for _, then in format_rules(result) if "z" in then}) == 3
    sides = {side: find_matching_rows(rows, side) for rule in format_rules(result) for side in rule}
    assert [
        len(sides[i] & sides[then]) for i, then in format_rules(result)
    ] == result.solution.counts.count.tolist()


def test_exhaustive_derived_column_is_not_concluded_from_its_source():
    rules = format_rules(
        mine_rules(generate_noise_rows(100, 1), keep="all", max_conditions=1, let={"big": "x > 50"})
    )
    assert ("big", 'y == "no"') in rules
    assert not [rule for rule in rules if "big" in " ".join(rule) and "x " in " ".join(rule)]


@pytest.mark.parametrize("limit_name", ["MAX_RULES", "MAX_ITEMSETS"])
def test_exhaustive_exceeded_limit_names_threshold_to_raise(monkeypatch, limit_name):
    monkeypatch.setattr(miner, limit_name, 500)
    with pytest.raises(InputError, match=r"over 500 .*raise the threshold on support \(now 2 of 300 rows\)"):
        mine_rules(generate_noise_rows(300, 1), keep="all", require=["count >= 2"])


def test_exhaustive_interrupted_search_raises():
    with pytest.raises(SearchInterrupted):
        mine_rules(
            generate_noise_rows(100, 1), SearchContext(seed=1, interrupt_reason="cancelled"), keep="all"
        )


def test_exhaustive_unsatisfiable_constraint_yields_no_rules():
    assert len(mine_rules(generate_noise_rows(50, 1), keep="all", require=["support > 1"]).solution) == 0


def test_exhaustive_basket_column_as_target_concludes_any_item():
    baskets = [{"tea", "jam"}, {"tea"}, {"tea", "jam", "egg"}]
    assert (
        format_rules(mine_rules(baskets, keep="all", then="items"))
        == format_rules(mine_rules(baskets, keep="all"))
        != []
    )


def test_enumeration_that_exceeds_seconds_raises():
    rows = generate_noise_rows(100, 1)
    with pytest.raises(InputError, match="did not finish within `seconds`"):
        mine_rules(rows, keep="all", search={"stop": {"seconds": 1e-9}})
    assert len(mine_rules(rows, keep="all", search={"stop": {"seconds": 60}}).solution)
