"""Tables with a numeric target `y`."""

import numpy as np

from tests.core.rules.helpers import find_matching_rows, generate_noise_rows

NOISE = {
    "normal": lambda rng, count: rng.normal(size=count),
    "cauchy": lambda rng, count: rng.standard_cauchy(count),
    "lognormal": lambda rng, count: rng.lognormal(sigma=3, size=count),
    "mostly zero": lambda rng, count: rng.pareto(1, count) * (rng.random(count) < 0.04),
    "none": lambda rng, count: np.zeros(count),
}


def generate_target_rows(row_count, seed, shifts=None, noise="normal", missing_rate=0.0):
    """`shifts` maps a rule's conditions to what they add to `y`."""
    rows = generate_noise_rows(row_count, seed, missing_rate)
    values = NOISE[noise](np.random.default_rng(seed + 1000), row_count)
    for conditions, shift in (shifts or {}).items():
        values[list(find_matching_rows(rows, conditions))] += shift
    return [row | {"y": value} for row, value in zip(rows, values.tolist(), strict=True)]
