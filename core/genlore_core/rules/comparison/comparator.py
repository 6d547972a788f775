"""Assigning verdicts to new rules, by comparing them with stored rules and with each other."""

from dataclasses import dataclass, field, replace

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.rule_evidence import EvidenceSource, stack_counts
from genlore_core.results.rules import RuleComparison, RuleOutcomes, Rules, RuleSet, StoredRules, Verdict
from genlore_core.rules.comparison.explanation import find_explaining_rules
from genlore_core.rules.comparison.hypothesis_tests import find_refuted_rules
from genlore_core.rules.comparison.pair_ranking import (
    NO_RANK,
    NUMBER_MASK,
    TOLERANCE,
    VERDICT_SHIFT,
    RankedRules,
    pack_ranks,
    rank_pairs,
)
from genlore_core.rules.comparison.retesting import count_labelled_rows, retest_rules
from genlore_core.rules.comparison.subsumption_index import (
    OPPOSED,
    SAME,
    ConditionArrays,
    build_condition_arrays,
    compute_fingerprints,
    find_generalizations,
)
from genlore_core.rules.language.matcher import Matcher

MIN_SAME_RULE_OVERLAP = 0.9
"""The Jaccard index, on each side, from which two rules on the same columns are versions of one rule."""
_MAX_EXPLAINED_RULE_COUNT = 2_000  # in a run; each rule costs a regression
_MAX_COVER_BYTES = 1 << 26
_MAX_RECHECK_WORK = 20_000_000_000  # rules × rows; further rules are left to a recheck


@dataclass(frozen=True, eq=False)
class ComparisonOptions:
    """
    Attributes:
        evidence: The stored rules' past. Without it, a rule that matches a stored one is INCONCLUSIVE.
        superseded: The stored rules that are not their rule's current version.
        rejected: The stored rules that explain no other rule.
        pinned: The stored rules that no mined version supersedes.
        is_mined: Whether a search found the new rules. If so, the stored rules that match none are also
            retested, and a rule that the stored rules jointly explain is SUBSUMED.
    """

    evidence: EvidenceSource | None = None
    superseded: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    rejected: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    pinned: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    is_mined: bool = False


def compare_rules(
    new_rules: RuleSet, stored_rules: StoredRules, options: ComparisonOptions | None = None
) -> RuleComparison:
    """Assign a verdict to each new rule."""
    options = options or ComparisonOptions()
    matcher = Matcher(new_rules.table) if new_rules.table else None
    comparator = _RuleComparator(new_rules, stored_rules, matcher, options.superseded)
    counts = count_labelled_rows(new_rules, matcher) if matcher else stack_counts(new_rules.counts)
    is_refuted = np.zeros(len(new_rules), np.bool_)
    if new_rules.asserted_confidence is not None:
        is_refuted = find_refuted_rules(new_rules.asserted_confidence, counts)

    equal_rules = comparator.find_identical_rules()
    matches = equal_rules.copy()
    if matcher and comparator.stored_count:
        # A rule list depends on its exact bounds, so its rules must become the current versions.
        comparator.match_by_rows(matches, matcher, matches[:0] if new_rules.fired is None else options.pinned)
        matches = np.where(is_refuted, equal_rules, matches)
    verdicts, related_rules, general_rules = comparator.classify_rules(matches)
    related_rules[is_refuted & (verdicts != Verdict.CONTRADICTS)] = -1
    verdicts[is_refuted] = Verdict.WEAKENED
    verdicts[matches >= 0], related_rules[matches >= 0] = Verdict.INCONCLUSIVE, -1
    outcomes = RuleOutcomes(verdicts, np.full(len(verdicts), np.nan), counts, np.zeros_like(is_refuted))
    is_absent = comparator.is_current.copy()
    is_absent[matches[matches >= 0]] = False
    no_rules = matches[:0]
    comparison = RuleComparison(
        outcomes,
        equal_rules,
        np.where(equal_rules < 0, matches, -1),
        related_rules,
        general_rules,
        *comparator.find_subsumed_rules(comparator.stored_count + np.flatnonzero(matches < 0), is_absent),
        no_rules,
        outcomes.take(no_rules),
        new_rules.take(no_rules),
    )
    if matcher and options.evidence and comparator.stored_count:
        absent = np.flatnonzero(is_absent & (stored_rules.rules.lengths > 0) & options.is_mined)
        absent = absent[: _MAX_RECHECK_WORK // len(matcher.table)]
        comparison = _add_retests(comparison, stored_rules.rules, absent, options.evidence, matcher)
        _retest_weakened_versions(comparison, new_rules, options.evidence, matcher)
        if options.is_mined and len(new_rules) <= _MAX_EXPLAINED_RULE_COUNT:
            comparator.mark_explained_rules(comparison, options.rejected, options.evidence, matcher)
    return comparison


def _add_retests(
    comparison: RuleComparison, stored: Rules, absent: Ints, evidence: EvidenceSource, matcher: Matcher
) -> RuleComparison:
    """Retest the matched and the `absent` stored rules. A new version gets its previous version's verdict."""
    matches = np.maximum(comparison.equal_rule, comparison.previous_version)
    matched = np.flatnonzero(matches >= 0)
    tested = np.append(matches[matched], absent)
    if not len(tested):
        return comparison
    measured = matcher.measure_rules(stored.take(tested))
    retested, seen_row_count = retest_rules(measured, tested, evidence, matcher)
    outcomes, inherited = comparison.outcomes, retested.take(np.arange(len(matched)))
    is_equal = comparison.equal_rule[matched] >= 0
    outcomes.verdicts[matched], outcomes.earlier[matched] = inherited.verdicts, inherited.earlier
    outcomes.is_repeat[matched] = inherited.is_repeat
    outcomes.new_counts[:, matched[is_equal]] = inherited.new_counts[:, is_equal]
    recorded = np.flatnonzero(np.append(~is_equal, retested.verdicts[len(matched) :] == Verdict.WEAKENED))
    return replace(
        comparison,
        retested_rules=tested[recorded],
        retested_outcomes=retested.take(recorded),
        retested_evidence=measured.take(recorded),
        seen_row_count=seen_row_count,
    )


def _retest_weakened_versions(
    comparison: RuleComparison, new_rules: RuleSet, evidence: EvidenceSource, matcher: Matcher
) -> None:
    """Test a weakened rule's new version against the same reference, as its new bounds may restore it."""
    indices = np.flatnonzero((comparison.previous_version >= 0) & (comparison.verdicts == Verdict.WEAKENED))
    if len(indices):
        outcomes, _ = retest_rules(
            new_rules.take(indices), comparison.previous_version[indices], evidence, matcher
        )
        comparison.verdicts[indices] = outcomes.verdicts


class _RuleComparator:
    """The stored rules followed by the new rules, over one vocabulary."""

    def __init__(
        self, new_rules: RuleSet, stored_rules: StoredRules, matcher: Matcher | None, superseded: Ints
    ) -> None:
        new_entries, asserted_confidence = StoredRules.from_rule_set(new_rules), new_rules.asserted_confidence
        self.rules = stored_rules.rules + new_entries.rules
        self.stored_count = len(stored_rules.rules)
        self.is_current = np.ones(self.stored_count, np.bool_)
        self.is_current[superseded] = False
        self.matcher = matcher
        self.lengths = self.rules.lengths
        asserted = new_entries.confidence if asserted_confidence is None else asserted_confidence
        self.confidence = np.nan_to_num(np.append(stored_rules.confidence, asserted), nan=1.0)
        """The asserted or stored confidence. A rule that was added without one asserts 1."""
        self.current_confidence = self.confidence.copy()
        """On the new rules' table. `get_current_confidence` fills in the stored rules lazily."""
        is_measured = new_entries.covered > 0
        self.current_confidence[self.stored_count :][is_measured] = new_entries.confidence[is_measured]
        self.unmeasured = (np.arange(len(self.rules)) < self.stored_count) & bool(matcher)
        self.condition_arrays: ConditionArrays = build_condition_arrays(self.rules.vocabulary)
        # Shortest first; among equals, a wider rule before those that narrow it.
        self.priority = np.zeros(len(self.rules), np.int64)
        order = np.lexsort((-new_entries.covered, self.lengths[self.stored_count :]))
        self.priority[self.stored_count + order] = np.arange(1, len(order) + 1)

    def find_identical_rules(self) -> Ints:
        """Return the index of the identical stored rule for each new rule, or -1."""
        if not self.stored_count:
            return np.full(len(self.rules), -1)
        fingerprints = compute_fingerprints(self.rules)
        order = np.argsort(fingerprints[: self.stored_count])
        positions = np.searchsorted(fingerprints[order], fingerprints[self.stored_count :])
        matches = order[positions.clip(max=self.stored_count - 1)]
        return np.where(fingerprints[matches] == fingerprints[self.stored_count :], matches, -1)

    def match_by_rows(self, stored_indices: Ints, matcher: Matcher, excluded: Ints) -> None:
        """Match each unmatched new rule to a stored rule with the same columns and nearly the same rows."""
        _, key_indices, key_counts = np.unique(
            self.condition_arrays.own_keys, return_inverse=True, return_counts=True
        )
        # A number that is text in one table, as in x == "01" and x == 1, is also matched by its rows.
        rules = self.rules
        is_wide = np.append((~self.condition_arrays.is_single | (key_counts[key_indices] > 1))[:-1], False)
        wide = is_wide[rules.antecedents].any(axis=1) | is_wide[rules.consequents]
        unmatched = self.stored_count + np.flatnonzero(stored_indices < 0)
        is_available = self.is_current.copy()
        is_available[stored_indices[stored_indices >= 0]] = is_available[excluded] = False
        candidates: list[tuple[float, int, int]] = []
        for queries, stored in (
            (unmatched[wide[unmatched]], is_available),
            (unmatched[~wide[unmatched]], is_available & wide[: self.stored_count]),
        ):
            indices = np.flatnonzero(stored)
            for pairs in find_generalizations(
                rules.take(queries), rules.take(indices), self.condition_arrays, match_overlapping=True
            ):
                is_compatible = pairs.relation != OPPOSED
                a, b = queries[pairs.query[is_compatible]], indices[pairs.match[is_compatible]]
                overlap = _compute_overlaps(rules.take(a), rules.take(b), matcher)
                is_match = overlap >= MIN_SAME_RULE_OVERLAP
                candidates += zip(
                    (-overlap[is_match]).tolist(), a[is_match].tolist(), b[is_match].tolist(), strict=True
                )
        for _, new_rule, stored_rule in sorted(candidates):
            if stored_indices[new_rule - self.stored_count] < 0 and is_available[stored_rule]:
                stored_indices[new_rule - self.stored_count], is_available[stored_rule] = stored_rule, False

    def get_current_confidence(self, rule_indices: Ints) -> Floats:
        """Return the confidences on the new rules' table; NaN for a rule that covers no row."""
        if self.matcher and len(pending := np.unique(rule_indices[self.unmeasured[rule_indices]])):
            pending = pending[self.matcher.find_measurable(self.rules.take(pending))]
            self.current_confidence[pending] = self.matcher.compute_counts(
                self.rules.take(pending)
            ).compute_measure("confidence")
            self.unmeasured[rule_indices] = False
        return self.current_confidence[rule_indices]

    def classify_rules(self, matches: Ints) -> tuple[Ints, Ints, Ints]:
        """Compare each new rule with its generalisations, other than its stored match in `matches`.

        Returns:
            Each rule's verdict, the rule that caused it, and a rule that makes it redundant.
        """
        new = self.stored_count + np.arange(len(matches))
        candidates = np.append(np.flatnonzero(self.is_current), new[matches < 0])
        # A classifier's default asserts nothing by itself.
        candidates = candidates[self.lengths[candidates] > 0]
        queries, query_rules = self._sort_by_subject(new)
        is_same = np.array_equal(new, candidates)
        others, other_rules = (queries, query_rules) if is_same else self._sort_by_subject(candidates)
        query_rows = queries.numbers - self.stored_count
        query_matches, ranks = matches[query_rows].astype(np.int64), np.full((len(new), 2), NO_RANK)
        for pairs in find_generalizations(query_rules, other_rules, self.condition_arrays):
            if self.stored_count:
                rows = pairs.match[pairs.relation == SAME]
                others.current_confidence[rows] = self.get_current_confidence(others.numbers[rows])
            rank_pairs(pairs, queries, others, query_matches, ranks)
        inverse = np.empty_like(query_rows)
        inverse[query_rows] = np.arange(len(inverse))
        ranks = ranks.take(inverse, axis=0).T
        related_rules, general_rules = np.where(ranks < NO_RANK, ranks & NUMBER_MASK, -1)
        return ranks[0] >> VERDICT_SHIFT, related_rules, general_rules

    def _sort_by_subject(self, numbers: Ints) -> tuple[RankedRules, Rules]:
        """Gather the rules with each consequent's subject together, which is where their pairs are."""
        subjects = self.condition_arrays.subjects.astype(np.uint16)  # NumPy sorts this type in linear time
        numbers = numbers[np.argsort(subjects[self.rules.consequents[numbers]], kind="stable")]
        rules = self.rules.take(numbers)
        ranks = pack_ranks(numbers, self.lengths[numbers], self.stored_count)
        fields = (self.priority[numbers], self.confidence[numbers], self.current_confidence[numbers])
        return RankedRules(numbers, rules.antecedents, ranks, *fields), rules

    def mark_explained_rules(
        self, comparison: RuleComparison, rejected: Ints, evidence: EvidenceSource, matcher: Matcher
    ) -> None:
        """Change NEW to SUBSUMED where the stored rules that still hold explain a rule."""
        new = np.flatnonzero((comparison.verdicts == Verdict.NEW) & (self.lengths[self.stored_count :] > 0))
        is_trusted = self.is_current & (self.lengths[: self.stored_count] > 0)
        is_trusted[rejected] = False
        if not (len(new) and is_trusted.any()):
            return
        stored = np.flatnonzero(is_trusted)[: _MAX_RECHECK_WORK // len(matcher.table)]
        counts = matcher.compute_counts(self.rules.take(stored))
        stored = stored[counts.compute_measure("leverage") > 0]
        explaining = find_explaining_rules(self.rules, self.stored_count + new, stored, matcher, evidence)
        explained = new[explaining >= 0]
        comparison.verdicts[explained] = Verdict.SUBSUMED
        comparison.related_rule[explained] = explaining[explaining >= 0]

    def find_subsumed_rules(self, unmatched: Ints, is_absent: Bools) -> tuple[Ints, Ints]:
        """Return the stored rules that an unmatched new rule subsumes, and that rule for each."""
        unmatched = unmatched[self.lengths[unmatched] > 0]
        concluded = np.zeros(len(self.rules.vocabulary), np.bool_)
        concluded[self.rules.consequents[unmatched]] = True
        is_candidate = is_absent & concluded[self.rules.consequents[: self.stored_count]]
        stored_indices, subsuming_rules = np.flatnonzero(is_candidate), np.full(self.stored_count, -1)
        for pairs in find_generalizations(
            self.rules.take(stored_indices), self.rules.take(unmatched), self.condition_arrays
        ):
            a = stored_indices[pairs.query[pairs.relation == SAME]]
            b = unmatched[pairs.match[pairs.relation == SAME]]
            is_subsumed = self.get_current_confidence(a) <= self.current_confidence[b] + TOLERANCE
            subsuming_rules[a[is_subsumed]] = b[is_subsumed]
        return np.flatnonzero(subsuming_rules >= 0), subsuming_rules[subsuming_rules >= 0]


def _compute_overlaps(a: Rules, b: Rules, matcher: Matcher) -> Floats:
    """Return each pair's Jaccard index: the lower of the antecedents' and the consequents'."""
    overlap = np.zeros(len(a))
    step = max(_MAX_COVER_BYTES // matcher.all_rows.nbytes // (a.antecedents.shape[1] + 4), 1)
    measurable = np.flatnonzero(matcher.find_measurable(a) & matcher.find_measurable(b))
    for start in range(0, len(measurable), step):
        pairs = measurable[start : start + step]
        first_rules, second_rules = a.take(pairs), b.take(pairs)
        side_overlaps = []
        for sides in (
            (first_rules, second_rules),
            [Rules(r.vocabulary, r.consequents[:, None], r.consequents) for r in (first_rules, second_rules)],
        ):
            x, y = map(matcher.compute_covers, sides)
            side_overlaps.append(bitsets.count_bits(x & y) / np.maximum(bitsets.count_bits(x | y), 1))
        overlap[pairs] = np.minimum(*side_overlaps)
    return overlap
