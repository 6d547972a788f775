import numpy as np
import pytest

from genlore_core.rules.numeric.measures import TargetValues


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((20, 60, 20), (0, 30, 20)),
        ((90, 6, 4), (0, 6, 4)),
        ((10, 10, 80), (0, 0, 80)),
        ((0, 0, 0), (0, 0, 0)),
    ],
)
def test_upper_half_divides_ties_only_between_lower_and_higher_values(counts, expected):
    numbers = np.append(np.repeat([1.0, 2.0, 3.0], counts), np.nan)
    is_upper = TargetValues(numbers).is_upper
    assert tuple(is_upper[numbers == value].sum() for value in (1, 2, 3)) == expected
    assert not is_upper[-1]
