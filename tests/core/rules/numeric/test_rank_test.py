import math

import numpy as np
import pytest

from genlore_core.rules.numeric.rank_test import (
    SCORE_COUNT,
    compute_scores,
    compute_surprisal_deficit,
    estimate_p_value,
)


def compute_exact_tails(scores, sample_size):
    """Return P(sum >= s) for each s, by counting the subsets of each size and sum."""
    counts = np.zeros((sample_size + 1, sample_size * SCORE_COUNT))
    counts[0, 0] = 1
    for score in scores:
        counts[1:, score:] += counts[:-1, : counts.shape[1] - score].copy()
    return np.cumsum(counts[-1, ::-1])[::-1] / math.comb(len(scores), sample_size)


@pytest.mark.parametrize("sample_size", [1, 5, 40, 110])
@pytest.mark.parametrize("zero_count", [0, 108])
def test_surprisal_is_close_lower_bound_on_exact_permutation_test(sample_size, zero_count):
    scores = compute_scores(np.maximum(np.arange(120.0) - zero_count, 0))
    histogram = np.bincount(scores, minlength=SCORE_COUNT).astype(float)
    tails = compute_exact_tails(scores, sample_size)
    for score_sum in np.flatnonzero((tails > 0) & (tails < 0.1)):
        surprisal = 1000 - compute_surprisal_deficit(
            histogram, float(sample_size), float(score_sum), 1.0, 1000.0
        )
        assert -math.log(tails[score_sum]) - 7 < surprisal <= -math.log(tails[score_sum]) + 1e-9


@pytest.mark.parametrize("level", [0.9, 0.5, 0.05, 1e-6])
def test_p_value_approximates_exact_permutation_test_in_both_directions(level):
    scores = compute_scores(np.arange(120.0))
    histogram, tails = (
        np.bincount(scores, minlength=SCORE_COUNT).astype(float),
        compute_exact_tails(scores, 40),
    )
    score_sum = float(np.argmax(tails < level))
    p_value = estimate_p_value(histogram, 40.0, score_sum, 1.0)
    assert p_value == pytest.approx(tails[int(score_sum)], rel=0.35)
    assert estimate_p_value(histogram, 40.0, score_sum, -1.0) == pytest.approx(1 - p_value)
