"""The evidence that a collection holds about its rules, and its pooling."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.rules import SUPPORTING_VERDICTS, ContingencyCounts, Verdict
from genlore_core.tables.table import Table

_Z_95 = 1.959963984540054


class EvidenceLog(NamedTuple):
    """Measurements, sorted by rule and then by run. A rule that has none gets one with run 0 and no rows.

    Attributes:
        rule: The index of each measurement's rule, from 0.
        counts: Four rows, in the order of `ContingencyCounts`.
        new_counts: The same, on the table rows that count as new evidence.
        is_repeat: Whether the rule had been measured on every row before.
        is_mined: Whether the run searched for rules.
        is_enumerated: Whether it did so over fixed bins, and so tuned no bounds.
        stated: The confidence that an expert asserted, or NaN.
        earlier: The reference confidence that the measurement was compared with, or NaN.
    """

    rule: Ints
    run: Ints
    verdict: Ints
    counts: Ints
    new_counts: Ints
    is_repeat: Bools
    is_mined: Bools
    is_enumerated: Bools
    stated: Floats
    earlier: Floats


class EvidenceSource(NamedTuple):
    """Lazy access to a collection's past.

    Attributes:
        load_log: Returns the measurements of the stored rules at the given indices.
        iterate_tables: Yields each distinct table that the given runs measured, with those runs.
    """

    load_log: Callable[[Ints], EvidenceLog]
    iterate_tables: Callable[[list[int]], Iterable[tuple[Table, list[int]]]]


@dataclass(frozen=True, eq=False)
class PooledEvidence:
    """Each rule's evidence, summed by role. Counts have four rows, in the order of `ContingencyCounts`.

    Attributes:
        tuned: The counts on the table from which the rule was mined. Its confidence there is optimistic.
        held_out: The counts on other rows, where they confirmed the rule.
        pending: The counts since the last conclusive verdict.
        weakening: The counts that weakened the rule, if it is still weakened.
        asserted: The confidence that serves as the reference while no counts do; NaN if none was claimed.
        reference_run: The first run in `tuned` or `held_out` with enough covered rows, or 0.
        weakening_run: The run that last weakened the rule if it is still weakened, or 0.
    """

    tuned: Ints
    held_out: Ints
    pending: Ints
    weakening: Ints
    asserted: Floats
    has_tuned_bounds: Bools
    reference_run: Ints
    weakening_run: Ints

    @property
    def is_weakened(self) -> Bools:
        return self.weakening_run > 0

    def take(self, indices: Ints) -> "PooledEvidence":
        return PooledEvidence(**{name: values[..., indices] for name, values in vars(self).items()})


def pool_evidence(log: EvidenceLog, min_covered: int) -> PooledEvidence:
    """Sum each rule's measurements. Inconclusive ones take the role of the next conclusive one.

    Args:
        log: The measurements.
        min_covered: The number of covered rows from which an expert's rule has its first measurement as
            its reference, in place of the asserted confidence.
    """
    is_first = np.diff(log.rule, prepend=-1) > 0
    rule_count, is_weakening = int(is_first.sum()), log.verdict == Verdict.WEAKENED
    is_conclusive = ~is_first & find_conclusive(log.verdict, log.is_repeat) | is_weakening
    is_tuned = is_first & log.is_mined & ~is_weakening
    is_baseline = is_first & ~log.is_mined & ~is_weakening & (log.counts[1] >= min_covered)
    # A first or weakening measurement is needed even if its rows are not new.
    counts = np.where((is_first | is_weakening) & (log.new_counts[3] == 0), log.counts, log.new_counts)

    size = len(log.rule)
    closing = np.minimum.accumulate(np.where(is_conclusive, np.arange(size), size)[::-1])[::-1]
    is_closed = np.append(log.rule, -1)[closing] == log.rule
    closing_verdict = np.where(is_closed, np.append(log.verdict, 0)[closing], Verdict.INCONCLUSIVE)
    last_conclusive = np.full(rule_count, -1)
    last_conclusive[log.rule[is_conclusive]] = np.flatnonzero(is_conclusive)
    is_weakened = np.append(is_weakening, False)[last_conclusive]

    def sum_counts(is_selected: Bools) -> Ints:
        sums = [np.bincount(log.rule[is_selected], row[is_selected], rule_count) for row in counts]
        return np.array(sums, np.int64)

    is_later = ~is_tuned & ~is_baseline
    is_held_out = is_baseline | is_later & (closing_verdict == Verdict.CONFIRMED)
    references = np.flatnonzero((is_tuned | is_held_out) & (log.counts[1] >= min_covered))
    referenced_rules, first_references = np.unique(log.rule[references], return_index=True)
    reference_run = np.zeros(rule_count, np.int64)
    reference_run[referenced_rules] = log.run[references[first_references]]
    claim = np.where(np.isnan(log.stated), log.earlier, log.stated)
    return PooledEvidence(
        sum_counts(is_tuned),
        sum_counts(is_held_out),
        sum_counts(is_later & ~is_closed),
        sum_counts(is_later & is_weakened[log.rule] & (closing == last_conclusive[log.rule])),
        np.where(log.run > 0, claim, 0.0)[is_first],  # a rule whose runs are all deleted claims nothing
        (is_tuned & ~log.is_enumerated)[is_first],
        reference_run,
        log.run[last_conclusive] * is_weakened,
    )


def find_conclusive(verdicts: Ints, is_repeat: Bools) -> Bools:
    """Return which measurements of an already stored rule replace its verdict."""
    return np.asarray((verdicts == Verdict.WEAKENED) | np.isin(verdicts, SUPPORTING_VERDICTS) & ~is_repeat)


def stack_counts(counts: ContingencyCounts) -> Ints:
    return np.array(np.broadcast_arrays(*counts), np.int64)


def compute_wilson_interval(count: int, covered: int) -> tuple[float, float]:
    """Return the 95% Wilson score interval of the confidence `count / covered`."""
    centre = count + _Z_95**2 / 2
    margin = _Z_95 * (count * (covered - count) / covered + _Z_95**2 / 4) ** 0.5
    total = covered + _Z_95**2
    return (centre - margin) / total if count else 0.0, (centre + margin) / total if count < covered else 1.0
