"""Testing whether the mean of a rule's numeric target differs between two tables.

A t-test raises false alarms on skewed values. This is a permutation test on the values of both tables,
which is valid for any distribution. They are winsorised, so that a few outliers cannot hide a change.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.results.rule_evidence import EvidenceSource, PooledEvidence
from genlore_core.results.rules import Rules
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.numeric.rank_test import SCORE_COUNT, estimate_p_value

_WINSORISED_FRACTION = 0.025  # at each end


class MeanPValues(NamedTuple):
    """One-sided p-values for each rule; NaN if not tested. A mean rises if it moves in the rule's direction.

    Attributes:
        decline: For a decline from the reference table, after correcting for its optimism.
        rise: For a rise from the reference table.
        recovery: For a rise from the table that weakened the rule.
    """

    decline: Floats
    rise: Floats
    recovery: Floats


def compare_means(
    rules: Rules,
    pooled: PooledEvidence,
    optimism: Floats,
    source: EvidenceSource,
    matcher: Matcher,
    min_covered: int,
) -> MeanPValues:
    """Compare the means on the matcher's table with the earlier ones, where both have `min_covered` rows."""
    result = MeanPValues(*np.full((3, len(rules)), np.nan))
    for index, earlier, current in _iterate_samples(rules, pooled.reference_run, source, matcher):
        if min(len(earlier), len(current)) >= min_covered:
            result.decline[index] = compute_mean_p_value(earlier, current, optimism[index])
            result.rise[index] = compute_mean_p_value(current, earlier)
    for index, earlier, current in _iterate_samples(rules, pooled.weakening_run, source, matcher):
        if len(earlier) and len(current) >= min_covered:
            result.recovery[index] = compute_mean_p_value(current, earlier)
    return result


def compute_mean_p_value(higher: Floats, lower: Floats, optimism: float = 0.0) -> float:
    """Test that the mean of `higher`, minus `optimism` standard errors, exceeds the mean of `lower`."""
    values = np.append(higher, lower)
    low, high = np.quantile(values, [_WINSORISED_FRACTION, 1 - _WINSORISED_FRACTION])
    if low == high:
        low, high = values.min(), values.max()
    if low == high:
        return 0.5
    scores = np.rint((values.clip(low, high) - low) / (high - low) * (SCORE_COUNT - 1)).astype(np.int64)
    # Lowering `higher` also lowers the pooled mean, so only this share of the correction changes the excess.
    correction = optimism * scores.std() * len(higher) ** 0.5 * len(lower) / len(values)
    histogram = np.bincount(scores, minlength=SCORE_COUNT).astype(np.float64)
    return estimate_p_value(histogram, float(len(higher)), scores[: len(higher)].sum() - correction, 1.0)


def _iterate_samples(
    rules: Rules, runs: Ints, source: EvidenceSource, matcher: Matcher
) -> Iterator[tuple[int, Floats, Floats]]:
    """Yield the index of each rule about a mean, with its values in its entry of `runs` and in `matcher`."""
    is_tested = rules.concludes_mean & (runs > 0)
    if not is_tested.any():
        return
    is_tested &= matcher.find_measurable(rules)
    for table, table_runs in source.iterate_tables(np.unique(runs[is_tested]).tolist()):
        earlier = Matcher(table)
        is_selected = is_tested & np.isin(runs, table_runs) & earlier.find_measurable(rules)
        for index in np.flatnonzero(is_selected).tolist():
            rule = rules.take(slice(index, index + 1))
            yield index, _read_signed_values(rule, earlier), _read_signed_values(rule, matcher)


def _read_signed_values(rule: Rules, matcher: Matcher) -> Floats:
    """Return the target's values in the rows that one rule covers, negated if it concludes `is low`."""
    conclusion = rule[0].conclusion
    target = matcher.get_column_index(conclusion).target
    is_covered = bitsets.unpack_bits(matcher.compute_covers(rule)[0], len(matcher.table))
    return np.asarray(target.numbers[is_covered & target.has_value] * (-1 if conclusion.negated else 1))
