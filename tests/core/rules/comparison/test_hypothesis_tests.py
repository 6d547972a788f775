import numpy as np
import pytest
from scipy.stats import false_discovery_control

from genlore_core.results.rule_evidence import PooledEvidence
from genlore_core.results.rules import Verdict
from genlore_core.rules.comparison.hypothesis_tests import (
    NewEvidence,
    decide_verdicts,
    select_benjamini_hochberg,
)
from genlore_core.rules.comparison.mean_comparison import MeanPValues
from genlore_core.rules.language.parser import parse_rules

NO_ROWS = (0, 0, 0, 0)


def compute_verdicts(reference, current, pending=NO_ROWS, weakening=NO_ROWS):
    """Return the verdicts. Each argument is a count, covered, concluded and rows, as numbers or arrays."""
    current = np.array(np.broadcast_arrays(*current)).reshape(4, -1)
    zeros = np.zeros_like(current)
    reference, pending, weakening = (
        zeros + np.array(np.broadcast_arrays(*counts)).reshape(4, -1)
        for counts in (reference, pending, weakening)
    )
    is_false = zeros[0] > 0
    missing, weakening_run = zeros[0] * np.nan, np.sign(weakening[1])
    pooled = PooledEvidence(zeros, reference, pending, weakening, missing, is_false, zeros[0], weakening_run)
    evidence = NewEvidence(current, MeanPValues(missing, missing, missing), ~is_false, is_false)
    rules = parse_rules(["if x == 1 then y == 1"], {}, "rules").rules.take(zeros[0])
    return decide_verdicts(rules, pooled, zeros[0], evidence)


@pytest.mark.parametrize(
    ("current", "history", "expected"),
    [
        ((29, 50, 33, 100), {}, Verdict.CONFIRMED),
        ((45, 50, 48, 100), {}, Verdict.STRENGTHENED),
        ((10, 50, 11, 100), {}, Verdict.WEAKENED),
        ((30, 50, 78, 100), {}, Verdict.WEAKENED),  # the lift has reversed
        ((300, 500, 600, 1000), {}, Verdict.WEAKENED),  # the lift has vanished
        ((0, 3, 0, 6), {}, Verdict.INCONCLUSIVE),
        ((3, 3, 3, 100), {}, Verdict.INCONCLUSIVE),
        ((0, 3, 0, 6), {"pending": (0, 9, 0, 18)}, Verdict.WEAKENED),
        ((3, 3, 3, 6), {"pending": (6, 9, 6, 18)}, Verdict.CONFIRMED),
        ((0, 0, 0, 6), {"pending": (6, 9, 6, 18)}, Verdict.INCONCLUSIVE),
        ((10, 50, 11, 100), {"pending": (600, 1000, 600, 1000)}, Verdict.WEAKENED),
        ((5, 12, 5, 100), {"weakening": (15, 50, 16, 100)}, Verdict.INCONCLUSIVE),
        ((29, 50, 33, 100), {"weakening": (15, 50, 16, 100)}, Verdict.CONFIRMED),
    ],
)
def test_decide_verdicts_against_30_of_50(current, history, expected):
    assert compute_verdicts((30, 50, 33, 100), current, **history).tolist() == [expected]


def test_decide_verdicts_sampling_noise_gives_no_false_positives():
    rng = np.random.default_rng(1)
    previous, current = rng.binomial(200, 0.8, (2, 2000))
    current[7] = 80
    verdicts = compute_verdicts((previous, 200, previous + 80, 1000), (current, 200, current + 80, 1000))
    assert np.flatnonzero(verdicts != Verdict.CONFIRMED).tolist() == [7]


@pytest.mark.parametrize("false_discovery_rate", [0.01, 0.05, 0.3])
@pytest.mark.parametrize("seed", range(5))
def test_select_benjamini_hochberg_matches_scipy(seed, false_discovery_rate):
    rng = np.random.default_rng(seed)
    p_values = np.concatenate([rng.random(150), rng.random(50) ** 8])
    p_values = rng.permutation(np.append(p_values, p_values[::7]))  # with ties
    expected = false_discovery_control(p_values, method="bh") <= false_discovery_rate
    assert 0 < expected.sum() < len(expected)
    assert select_benjamini_hochberg(p_values, false_discovery_rate).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [
        ([], []),
        ([0.2, 1.0], [False, False]),
        ([0.05], [True]),
        ([0.04, 0.03], [True, True]),  # 0.03 exceeds its own threshold, but the procedure is step-up
    ],
)
def test_select_benjamini_hochberg_edge_cases(p_values, expected):
    assert select_benjamini_hochberg(np.array(p_values), 0.05).tolist() == expected
