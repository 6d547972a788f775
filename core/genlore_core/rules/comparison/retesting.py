"""Retesting stored rules on a table, of which only the rows that they have not seen are new evidence."""

from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.results.rule_evidence import EvidenceLog, EvidenceSource, pool_evidence, stack_counts
from genlore_core.results.rules import ContingencyCounts, RuleOutcomes, RuleSet, Verdict
from genlore_core.rules.comparison.hypothesis_tests import PARAMS, NewEvidence, decide_verdicts
from genlore_core.rules.comparison.mean_comparison import MeanPValues, compare_means
from genlore_core.rules.comparison.optimism import count_optimistic_hits, estimate_optimism
from genlore_core.rules.comparison.row_overlap import RowOverlap, find_row_overlap
from genlore_core.rules.language.matcher import Matcher
from genlore_core.tables.table import Table


class _RuleGroup(NamedTuple):
    """Rules that have been measured on the same rows of the table."""

    indices: Ints
    overlap: RowOverlap


def retest_rules(
    measured: RuleSet, stored_indices: Ints, source: EvidenceSource, matcher: Matcher
) -> tuple[RuleOutcomes, int]:
    """Give a verdict on each of the stored rules, which `measured` holds with their counts on the table.

    Returns:
        The outcomes, and the largest number of the table's rows that any of the rules had seen.
    """
    log = source.load_log(stored_indices)
    pooled = pool_evidence(log, PARAMS.min_covered)
    optimism = estimate_optimism(measured.rules, pooled)
    counts, mean_p_values = count_labelled_rows(measured, matcher), np.empty((3, len(measured)))
    is_repeat, is_new = np.zeros(len(measured), np.bool_), np.ones(len(measured), np.bool_)
    groups = _group_by_seen_rows(log, len(measured), source, matcher.table)
    for indices, (is_seen, is_revision) in groups:
        is_repeat[indices], is_new[indices] = is_seen.all(), not (is_revision or is_seen.all())
        rules, tested = measured.rules.take(indices), matcher
        if is_seen.any() and not (is_revision or is_seen.all()):
            tested = Matcher(matcher.table.take(np.flatnonzero(~is_seen)))
            counts[:, indices] = count_labelled_rows(tested.measure_rules(rules), tested)
        mean_p_values[:, indices] = compare_means(
            rules, pooled.take(indices), optimism[indices], source, tested, PARAMS.min_covered
        )
    evidence = NewEvidence(counts, MeanPValues(*mean_p_values), is_new, is_repeat)
    verdicts = decide_verdicts(
        measured.rules, pooled, count_optimistic_hits(optimism, pooled.tuned), evidence
    )

    reference = pooled.tuned + pooled.held_out
    # Rows that did not weaken a rule before cannot do so now, unless they were never compared with its claim.
    verdicts[is_repeat & (verdicts == Verdict.WEAKENED) & ~pooled.is_weakened & (reference[1] > 0)] = (
        Verdict.INCONCLUSIVE
    )
    reference_confidence = ContingencyCounts(*reference).compute_measure("confidence")
    earlier = np.select(
        [reference[1] > 0, pooled.asserted > 0], [reference_confidence, pooled.asserted], np.nan
    )
    seen_row_count = max(int(group.overlap.is_seen.sum()) for group in groups)
    return RuleOutcomes(verdicts, earlier, counts * is_new, is_repeat), seen_row_count


def count_labelled_rows(measured: RuleSet, matcher: Matcher) -> Ints:
    """Return the rules' counts without the rows that have no value for the consequent."""
    rules, counts = measured.rules, stack_counts(measured.counts)
    if (missing_counts := matcher.count_unlabelled_rows(rules)).any():
        counts[1] -= matcher.count_missing_consequents(rules)
        counts[3] -= missing_counts
    return counts


def _group_by_seen_rows(
    log: EvidenceLog, rule_count: int, source: EvidenceSource, table: Table
) -> list[_RuleGroup]:
    groups = [_RuleGroup(np.arange(rule_count), RowOverlap(np.zeros(len(table), np.bool_)))]
    is_measured = log.counts[3] > 0
    for earlier, runs in source.iterate_tables(np.unique(log.run[is_measured]).tolist()):
        overlap = find_row_overlap(table, earlier)
        if overlap.is_revision or overlap.is_seen.any():
            has_seen = np.zeros(rule_count, np.bool_)
            has_seen[log.rule[is_measured & np.isin(log.run, runs)]] = True
            groups = [part for group in groups for part in _split_group(group, has_seen, overlap)]
    return groups


def _split_group(group: _RuleGroup, has_seen: Bools, overlap: RowOverlap) -> list[_RuleGroup]:
    """Split off the rules that were measured on one more table, and add its rows to theirs."""
    indices, (is_seen, is_revision) = group
    union = RowOverlap(is_seen | overlap.is_seen, is_revision or overlap.is_revision)
    parts = _RuleGroup(indices[has_seen[indices]], union), group._replace(indices=indices[~has_seen[indices]])
    return [part for part in parts if len(part.indices)]
