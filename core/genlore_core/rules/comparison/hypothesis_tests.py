"""The tests that decide whether new rows weaken, confirm or strengthen a rule.

Counts are arrays with four rows, in the order of `ContingencyCounts`, and a column for each rule.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.rule_evidence import PooledEvidence
from genlore_core.results.rules import ContingencyCounts, Rules, Verdict
from genlore_core.rules.comparison.mean_comparison import MeanPValues
from genlore_core.rules.significance import compute_p_values


@dataclass(frozen=True)
class VerdictParams:
    """
    Attributes:
        significance: The level of the tests that confirm a rule.
        false_discovery_rate: Among a run's rules, for `weakened` and for `strengthened`.
        association_weight: The share of the level that the test for a lost association gets.
        min_covered: With fewer covered rows, a comparison of two samples is inconclusive.
        default_asserted_confidence: The reference of a rule that was added without a confidence.
    """

    significance: float = 0.05
    false_discovery_rate: float = 0.015
    association_weight: float = 0.2
    min_covered: int = 10
    default_asserted_confidence: float = 0.5


PARAMS = VerdictParams()


class NewEvidence(NamedTuple):
    """What the rows to test show about each rule.

    Attributes:
        is_new: Whether the rows are independent of the earlier evidence, and so can be pooled with it.
        is_repeat: Whether they are all part of the earlier evidence, and so cannot restore a weakened rule.
    """

    counts: Ints
    means: MeanPValues
    is_new: Bools
    is_repeat: Bools


def decide_verdicts(rules: Rules, pooled: PooledEvidence, optimism: Ints, evidence: NewEvidence) -> Ints:
    """Return WEAKENED, CONFIRMED, STRENGTHENED or INCONCLUSIVE for each rule.

    Args:
        rules: The stored rules.
        pooled: Their earlier evidence.
        optimism: The number of each rule's tuned hits that are attributed to chance.
        evidence: Their measurements on the rows to test.
    """
    current, means, is_new, is_repeat = evidence
    reference = pooled.tuned + pooled.held_out
    corrected = reference.copy()
    corrected[0] -= optimism
    combined = current + pooled.pending * is_new
    beats_base_rate = (combined[1] >= PARAMS.min_covered) & (
        (compute_p_values(ContingencyCounts(*combined)) <= PARAMS.significance) | (rules.lengths == 0)
    )
    decline = compute_decline_p_values(corrected, pooled.asserted, current)
    # Pooling finds a small lasting decline, but would dilute a sudden one, so both are tested.
    if (has_pool := combined[1] > current[1]).any():
        pooled_decline = compute_decline_p_values(corrected, pooled.asserted, combined)
        decline = _combine_p_values(decline, np.where(has_pool, pooled_decline, np.nan))
    # The confidence of a rule about a mean also moves with the uncovered rows, so the mean replaces it.
    if (has_mean := ~np.isnan(means.decline)).any():
        decline[has_mean] = _combine_p_values(_test_association(corrected, current), means.decline)[has_mean]
    decline[current[1] == 0] = 1

    reaches_reference = (combined[0] * corrected[1] >= corrected[0] * combined[1]) & (corrected[1] > 0)
    reaches_reference = np.where(rules.concludes_mean, means.decline >= 0.5, reaches_reference)
    recovery = _combine_p_values(_compare_confidences(combined, pooled.weakening), means.recovery)
    has_recovered = (decline > PARAMS.significance) & ((recovery <= PARAMS.significance) | reaches_reference)
    is_confirmed = beats_base_rate & (current[1] > 0) & (~pooled.is_weakened | has_recovered & ~is_repeat)
    rise = np.where(has_mean, means.rise, _compare_confidences(combined, reference))
    has_risen = select_benjamini_hochberg(rise, PARAMS.false_discovery_rate)
    return np.select(
        [
            select_benjamini_hochberg(decline, PARAMS.false_discovery_rate),
            is_confirmed & has_risen,
            is_confirmed,
        ],
        [Verdict.WEAKENED, Verdict.STRENGTHENED, Verdict.CONFIRMED],
        Verdict.INCONCLUSIVE,
    )


def _combine_p_values(first: Floats, second: Floats) -> Floats:
    """Return Bonferroni's p-value for either of two tests, or `first` where `second` is NaN."""
    return np.where(np.isnan(second), first, 2 * np.fmin(first, second))


def find_refuted_rules(asserted: Floats, counts: Ints) -> Bools:
    """Return which of an expert's rules the counts refute."""
    p_values = compute_decline_p_values(np.zeros_like(counts), asserted, counts)
    return select_benjamini_hochberg(p_values, PARAMS.false_discovery_rate)


def compute_decline_p_values(reference: Ints, asserted: Floats, current: Ints) -> Floats:
    """Test for a lower confidence than the reference, and for a lost or reversed association.

    A rule whose `reference` covers no row is tested against its `asserted` confidence.
    """
    p_values = _compare_confidences(reference, current, PARAMS.min_covered)
    p_values = np.minimum(p_values, _test_association(reference, current) / PARAMS.association_weight)
    if (is_asserted := (reference[1] == 0) & (current[1] > 0)).any():
        from scipy.special import bdtr

        hits, covered, concluded, rows = current[:, is_asserted]
        claimed = np.nan_to_num(asserted[is_asserted], nan=PARAMS.default_asserted_confidence)
        reversal = compute_p_values(ContingencyCounts(covered - hits, covered, rows - concluded, rows))
        p_values[is_asserted] = np.minimum(bdtr(hits, covered, claimed), reversal)
    return p_values


def _compare_confidences(higher: Ints, lower: Ints, min_covered: int = 1) -> Floats:
    """Return the one-sided mid-p-value of Fisher's test that the confidence in `higher` is the greater.

    It is 1 where `lower` covers fewer than `min_covered` rows.
    """
    p_values = np.ones(higher.shape[1])
    is_tested = (higher[0] * lower[1] > lower[0] * higher[1]) & (lower[1] >= min_covered)
    (hits, covered), (other_hits, other_covered) = higher[:2, is_tested], lower[:2, is_tested]
    counts = ContingencyCounts(hits, covered, hits + other_hits, covered + other_covered)
    has_tail = (hits < covered) & (other_hits > 0)
    tail = np.zeros(len(hits))
    tail[has_tail] = compute_p_values(counts._replace(count=hits + 1).take(has_tail))
    p_values[is_tested] = (compute_p_values(counts) + tail) / 2
    return p_values


def _test_association(reference: Ints, current: Ints) -> Floats:
    """Test for a smaller risk difference, where a positive one is no longer significant."""
    (earlier, earlier_variance), (later, later_variance) = map(
        _estimate_risk_difference, (reference, current)
    )
    is_tested = (earlier > 0) & (later < np.minimum(earlier / 2, 2 * np.sqrt(later_variance)))
    for _, covered, _, rows in (reference, current):
        is_tested &= np.minimum(covered, rows - covered) >= PARAMS.min_covered
    p_values = np.ones(len(earlier))
    if is_tested.any():
        from scipy.special import ndtr

        p_values[is_tested] = ndtr(
            ((later - earlier) / np.sqrt(earlier_variance + later_variance))[is_tested]
        )
    return p_values


def _estimate_risk_difference(counts: Ints) -> tuple[Floats, Floats]:
    """Return the confidence minus the rate in uncovered rows, and its variance, by Agresti and Caffo."""
    hits, covered, concluded, rows = counts
    sizes = np.array([covered, rows - covered]) + 2
    rates = np.clip((np.array([hits, concluded - hits]) + 1) / sizes, 0, 1)
    return rates[0] - rates[1], (rates * (1 - rates) / sizes).sum(axis=0)


def select_benjamini_hochberg(p_values: Floats, false_discovery_rate: float) -> Bools:
    """Return which null hypotheses the Benjamini-Hochberg (1995) procedure rejects.

    `scipy.stats.false_discovery_control` is equivalent, but every rules run would pay for its import.
    """
    sorted_p_values = np.sort(p_values)
    thresholds = false_discovery_rate * np.arange(1, len(p_values) + 1) / max(len(p_values), 1)
    cutoff = sorted_p_values[sorted_p_values <= thresholds].max(initial=-1)
    return np.asarray(p_values <= cutoff)
