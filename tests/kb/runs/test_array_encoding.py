"""Stored arrays come back bit for bit, and short decimals take less space."""

import numpy as np
import pytest

from genlore_kb.runs.array_encoding import decode_arrays, encode_arrays

ROW_COUNT = 40_000
SPECIAL_VALUES = [
    np.nan,
    -np.nan,
    -0.0,
    np.inf,
    -np.inf,
    1e308,
    5e-324,
    0.1 + 0.2,
    -128,
    -32768,
    -(2**31),
    2**53,
]


def round_trip_arrays(arrays):
    """Assert that `arrays` are restored exactly, and return the number of stored bytes."""
    layout, data = encode_arrays(arrays)
    decoded = decode_arrays(layout, data)
    assert list(decoded) == list(arrays)
    for expected, actual in zip(arrays.values(), decoded.values(), strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert actual.tobytes() == expected.tobytes() and actual.flags.writeable
    return len(data)


@pytest.mark.parametrize("seed", range(30))
def test_arrays_with_special_values_are_restored_exactly(seed):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=ROW_COUNT) * 10.0 ** rng.integers(-2, 10)).round(rng.integers(12))
    numbers[rng.integers(ROW_COUNT, size=200)] = rng.choice(SPECIAL_VALUES, 200)
    codes = rng.integers(-1, 10 ** rng.integers(1, 7), ROW_COUNT).astype(np.int32)
    codes[rng.integers(ROW_COUNT, size=4)] = -128, -32768, -(2**31), 2**31 - 1
    starts = np.cumsum(rng.integers(9, size=ROW_COUNT))
    round_trip_arrays({"numbers": numbers, "codes": codes, "starts": starts, "unanswered": codes > 3})


@pytest.mark.parametrize(
    ("scale", "decimals", "value_bytes"), [(10, 0, 1), (10, 2, 2), (10, 4, 4), (10, 15, 8)]
)
def test_stored_size_follows_the_number_of_digits(scale, decimals, value_bytes):
    numbers = np.random.default_rng(1).uniform(1, scale, (ROW_COUNT // 2, 2)).round(decimals)
    assert round_trip_arrays({"numbers": numbers}) == value_bytes * ROW_COUNT
