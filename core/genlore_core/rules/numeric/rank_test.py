"""A permutation test of whether a sample of rows has higher ranks than the rest of its context.

The statistic is the sum of the sample's normal scores (van der Waerden's), rounded to `SCORE_COUNT` levels.
It depends on the target only through its ranks, so no outlier or heavy tail can inflate it. A context is
given as a histogram of its scores.
"""

import math

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline, kernel

SCORE_COUNT = 64
_SCORE_RANGE = 8.0  # in standard deviations
_MAX_NEWTON_STEPS = 40
_TOLERANCE = 1e-3  # in nats


def compute_scores(values: Floats) -> Ints:
    """Return each value's score, from 0 to `SCORE_COUNT` - 1. Equal values share their mean rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    quantiles = (np.cumsum(counts) - counts / 2) / len(values)
    bounds = (np.arange(1, SCORE_COUNT) / SCORE_COUNT - 0.5) * _SCORE_RANGE
    bound_quantiles = [math.erfc(-bound / math.sqrt(2)) / 2 for bound in bounds.tolist()]
    return np.searchsorted(bound_quantiles, quantiles)[inverse]


@inline
def compute_score_moments(histogram: Floats) -> tuple[float, float, float]:
    """Return the number of rows, and the mean and variance of their scores."""
    row_count = total = square_total = 0.0
    for score in range(SCORE_COUNT):
        row_count += histogram[score]
        total += histogram[score] * score
        square_total += histogram[score] * score * score
    mean = total / max(row_count, 1)
    return row_count, mean, max(square_total / max(row_count, 1) - mean * mean, 0.0)


@inline
def approximate_surprisal(
    moments: tuple[float, float, float], sample_size: float, score_sum: float, sign: float
) -> float:
    """Return z² / 2 by the normal approximation. It guides a search, and is no bound."""
    row_count, mean, variance = moments
    excess = sign * (score_sum - sample_size * mean)
    sum_variance = variance * sample_size * (1 - sample_size / row_count)
    return excess * excess / (2 * sum_variance) if excess > 0 and sum_variance > 0 else 0.0


@inline
def _compute_newton_step(
    histogram: Floats, mean: float, sign: float, size: float, excess: float, intercept: float, slope: float
) -> tuple[float, float, float]:
    """Return the logistic model's log-likelihood, and Newton's step for its intercept and its slope."""
    likelihood, intercept_gradient, slope_gradient = intercept * size + slope * excess, size, excess
    weight_sum = first_moment = second_moment = 0.0
    for score in range(SCORE_COUNT):
        row_count = histogram[score]
        if row_count > 0:
            x = sign * (score - mean)
            logit = intercept + slope * x
            odds = math.exp(-abs(logit))
            probability = (1.0 if logit > 0 else odds) / (1 + odds)
            weight = row_count * odds / (1 + odds) ** 2
            likelihood -= row_count * (max(logit, 0.0) + math.log1p(odds))
            intercept_gradient -= row_count * probability
            slope_gradient -= row_count * probability * x
            weight_sum += weight
            first_moment += weight * x
            second_moment += weight * x * x
    determinant = weight_sum * second_moment - first_moment * first_moment
    return (
        likelihood,
        (second_moment * intercept_gradient - first_moment * slope_gradient) / determinant,
        (weight_sum * slope_gradient - first_moment * intercept_gradient) / determinant,
    )


@kernel
def _maximize_likelihood(
    histogram: Floats, sample_size: float, score_sum: float, sign: float, sufficient_gain: float
) -> float:
    """Fit a logistic regression of membership on the score, with a slope of the given sign.

    Returns the gain in log-likelihood over a zero slope, or any gain above `sufficient_gain`.
    """
    row_count, mean, variance = compute_score_moments(histogram)
    excess = sign * (score_sum - sample_size * mean)
    if not (0 < sample_size < row_count and excess > 0 and variance > 0):
        return 0.0
    fraction = sample_size / row_count
    intercept, slope = math.log(fraction / (1 - fraction)), 0.0
    best = null_likelihood = sample_size * intercept + row_count * math.log1p(-fraction)
    intercept_step, slope_step = 0.0, excess / (variance * sample_size * (1 - fraction))
    for _ in range(_MAX_NEWTON_STEPS):
        likelihood, next_intercept_step, next_slope_step = _compute_newton_step(
            histogram, mean, sign, sample_size, excess, intercept + intercept_step, slope + slope_step
        )
        if likelihood >= best and slope + slope_step >= 0:
            gain, best = likelihood - best, likelihood
            if gain < _TOLERANCE or best - null_likelihood > sufficient_gain:
                break
            intercept, slope = intercept + intercept_step, slope + slope_step
            intercept_step, slope_step = next_intercept_step, next_slope_step
        else:
            intercept_step, slope_step = intercept_step / 2, slope_step / 2
    return best - null_likelihood


@kernel
def compute_surprisal_deficit(
    histogram: Floats, sample_size: float, score_sum: float, sign: float, min_surprisal: float
) -> float:
    """Return how far a lower bound on −log p is below `min_surprisal`, or 0 if the test is significant.

    The bound is Chernoff's for rows that are sampled independently, divided by the probability that such a
    sample has exactly `sample_size` rows. It holds for any scores and any sample size.

    Args:
        histogram: The number of the context's rows, including the sample's, with each score.
        sample_size: The number of rows in the sample.
        score_sum: The sum of their scores.
        sign: 1 to test for high scores, and -1 for low ones.
        min_surprisal: −log of the significance level.
    """
    row_count = compute_score_moments(histogram)[0]
    # By Stirling's bounds, the probability of that size is at least 1 / sqrt(8 n p (1 - p)).
    size_cost = 0.5 * math.log(max(8 * sample_size * (1 - sample_size / max(row_count, 1)), 1))
    required_gain = min_surprisal + size_cost
    gain = _maximize_likelihood(histogram, sample_size, score_sum, sign, required_gain)
    return max(required_gain - gain, 0.0)


@kernel
def estimate_p_value(histogram: Floats, sample_size: float, score_sum: float, sign: float) -> float:
    """Return the one-sided p-value by the likelihood-ratio approximation. See `compute_surprisal_deficit`."""
    is_expected_side = sign * (score_sum - sample_size * compute_score_moments(histogram)[1]) > 0
    observed_sign = sign if is_expected_side else -sign
    gain = _maximize_likelihood(histogram, sample_size, score_sum, observed_sign, math.inf)
    tail = math.erfc(math.sqrt(gain)) / 2
    return tail if is_expected_side else 1 - tail
