"""The measures of rules about a mean, on a whole table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.rules import MEAN_MEASURES, RuleSet
from genlore_core.rules.numeric.rank_test import SCORE_COUNT, compute_scores, estimate_p_value

if TYPE_CHECKING:
    from genlore_core.rules.language.matcher import Matcher

_BATCH_SIZE = 64  # rules whose covers are in memory at once


@dataclass(frozen=True, eq=False)
class TargetValues:
    """A numeric column. Only the rows with a finite value count."""

    numbers: Floats

    @cached_property
    def has_value(self) -> Bools:
        return np.asarray(np.isfinite(self.numbers))

    @cached_property
    def values(self) -> Floats:
        return np.asarray(self.numbers[self.has_value])

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else np.nan

    @cached_property
    def scores(self) -> Ints:
        return compute_scores(self.values)

    @cached_property
    def is_upper(self) -> Bools:
        """Whether each row is in the upper half, a share that is stable between samples of any target.

        A fixed shuffle divides the rows that equal the median, unless no value is lower, or none is higher.
        """
        values, is_upper = self.values, np.zeros(len(self.numbers), np.bool_)
        if not len(values):
            return is_upper
        order = np.random.default_rng(0).permutation(len(values))
        upper_half = order[np.argsort(values[order], kind="stable")][len(values) // 2 :]
        median = values[upper_half[0]]
        if median == values.min():
            return np.asarray(self.numbers > median)
        if median == values.max():
            return np.asarray(self.numbers == median)
        is_upper[np.flatnonzero(self.has_value)[upper_half]] = True
        return is_upper

    @cached_property
    def histogram(self) -> Floats:
        return np.bincount(self.scores, minlength=SCORE_COUNT).astype(np.float64)

    def measure_subgroup(self, is_covered: Bools, sign: float) -> tuple[float, float, float, float]:
        """Return the `MEAN_MEASURES` of the covered rows, and then the p-value for a shift of that sign."""
        is_covered = is_covered[self.has_value]
        if not (row_count := np.count_nonzero(is_covered)):
            return np.nan, np.nan, np.nan, 1.0
        mean, score_sum = float(self.values[is_covered].mean()), float(self.scores[is_covered].sum())
        p_value = estimate_p_value(self.histogram, float(row_count), score_sum, sign)
        return mean, mean - self.mean, (mean - self.mean) * row_count**0.5, p_value


def add_mean_measures(measured: RuleSet, matcher: "Matcher") -> RuleSet:
    """Add the `MEAN_MEASURES` of the rules that conclude about a mean, and replace their p-values."""
    rules = measured.rules
    results = np.vstack([np.full((len(MEAN_MEASURES), len(rules)), np.nan), measured.p_value])
    indices = np.flatnonzero(rules.concludes_mean & (measured.counts.rows > 0))
    for start in range(0, len(indices), _BATCH_SIZE):
        batch = indices[start : start + _BATCH_SIZE]
        for rule_index, cover in zip(batch, matcher.compute_covers(rules.take(batch)), strict=True):
            conclusion = rules[rule_index].conclusion
            results[:, rule_index] = matcher.get_column_index(conclusion).target.measure_subgroup(
                bitsets.unpack_bits(cover, len(matcher.table)), -1.0 if conclusion.negated else 1.0
            )
    return replace(measured, p_value=results[-1], statistics=dict(zip(MEAN_MEASURES, results, strict=False)))
