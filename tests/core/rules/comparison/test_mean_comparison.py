import numpy as np
import pytest
from scipy.stats import permutation_test

from genlore_core.rules.comparison.mean_comparison import compute_mean_p_value

DISTRIBUTIONS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "lognormal": lambda rng, size: rng.lognormal(0, 2, size),
    "pareto": lambda rng, size: rng.pareto(1.1, size),
    "cauchy": lambda rng, size: rng.standard_cauchy(size),
    "mostly zero": lambda rng, size: rng.exponential(size=size) * (rng.random(size) < 0.02),
}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("sizes", [(12, 400), (400, 12), (100, 100)])
def test_compute_mean_p_value_keeps_its_level_under_heavy_tails(distribution, sizes):
    rng, draw_values = np.random.default_rng(1), DISTRIBUTIONS[distribution]
    p_values = [compute_mean_p_value(*(draw_values(rng, size) for size in sizes)) for _ in range(600)]
    # The verdicts use each p-value at a level of at most 1.25%, for a false-alarm rate of 2.5%.
    assert np.mean(np.array(p_values) <= 0.0125) <= 0.025


@pytest.mark.parametrize("shift", [-0.2, 0.1, 0.4])
def test_compute_mean_p_value_matches_a_permutation_test(shift):
    rng = np.random.default_rng(2)
    samples = rng.integers(5, size=80) + shift, rng.integers(5, size=120)
    expected = permutation_test(
        samples, lambda a, b, axis: a.mean(axis) - b.mean(axis), alternative="greater", random_state=rng
    )
    assert compute_mean_p_value(*samples) == pytest.approx(expected.pvalue, rel=0.15, abs=0.002)


def test_compute_mean_p_value_detects_a_shift_beside_an_outlier():
    higher, lower = np.random.default_rng(3).normal([[0.5], [0]], 1, (2, 200))
    lower[0] = 1e9
    assert compute_mean_p_value(higher, lower) < 0.001


def test_compute_mean_p_value_of_constant_values_is_one_half():
    assert compute_mean_p_value(np.ones(20), np.ones(30)) == 0.5
