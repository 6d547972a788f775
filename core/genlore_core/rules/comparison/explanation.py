"""Finding the mined rules that the stored rules jointly explain.

Mined rules rarely recur: a second sample of one population yields other cuts of the same associations.
A rule is explained if little of its leverage remains after a regression on the stored rules, and if what
remains is no greater than on the table from which they came.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.results.rule_evidence import EvidenceSource
from genlore_core.results.rules import Rules
from genlore_core.rules.language.matcher import Matcher
from genlore_core.tables.table import Table


@dataclass(frozen=True)
class ExplanationParams:
    """
    Attributes:
        max_residual_share: A rule is explained if at most this share of its leverage remains.
        max_residual_z: It is also explained if the rest has a lower z-score, as a search finds in noise,
            and is at most `max_insignificant_share`.
        max_change_z: It is not explained if the rest exceeds that on the earlier table by a higher z-score.
            The searches fitted noise on both tables, so chance alone often gives 3 or 4.
        max_regressors: The number of stored rules in one regression.
        max_stored_rules: The number of stored rules considered for each concluded column, shortest first.
        max_rows: Larger tables are sampled.
    """

    max_residual_share: float = 0.6
    max_residual_z: float = 5.0
    max_insignificant_share: float = 0.85
    max_change_z: float = 5.0
    max_regressors: int = 10
    max_stored_rules: int = 200
    max_rows: int = 30_000


_PARAMS = ExplanationParams()
_MIN_VARIANCE = 1e-12


class _Fit(NamedTuple):
    """The regression of a rule's conclusion on its antecedent and on stored rules.

    Attributes:
        residual_share: The share of the rule's leverage that the stored rules do not account for.
        effect: The antecedent's coefficient.
    """

    residual_share: float
    effect: float
    standard_error: float

    @property
    def is_significant(self) -> bool:
        return self.effect > _PARAMS.max_residual_z * self.standard_error


class _Explanation(NamedTuple):
    """
    Attributes:
        rule: The index of the mined rule.
        main_rule: The index of the stored rule that contributes most.
        variables: Rules whose antecedents are the mined rule's antecedent, its conclusion and the regressors.
    """

    rule: int
    main_rule: int
    variables: Rules
    fit: _Fit


def find_explaining_rules(
    rules: Rules, mined: Ints, stored: Ints, matcher: Matcher, source: EvidenceSource
) -> Ints:
    """Return, for each of `mined` that `stored` explains, the stored rule that contributes most; else -1.

    Args:
        rules: The stored rules, followed by the run's.
        mined: The indices of the rules to explain.
        stored: The indices of the stored rules that still hold on the matcher's table.
        matcher: For the run's table.
        source: The past of the stored rules.
    """
    explaining, matcher = np.full(len(rules), -1), _build_sample_matcher(matcher.table)
    if explanations := list(_iterate_explanations(rules, mined, stored, matcher)):
        explaining[[item.rule for item in explanations]] = [item.main_rule for item in explanations]
        explaining[list(_iterate_changed_rules(rules, explanations, source))] = -1
    return explaining[mined]


def _build_sample_matcher(table: Table) -> Matcher:
    if len(table) > _PARAMS.max_rows:
        table = table.take(np.random.default_rng(0).choice(len(table), _PARAMS.max_rows, replace=False))
    return Matcher(table)


def _iterate_explanations(
    rules: Rules, mined: Ints, stored: Ints, matcher: Matcher
) -> Iterator[_Explanation]:
    numbers: dict[object, int] = {}
    subjects = np.array([*(numbers.setdefault(c.subject, len(numbers)) for c in rules.vocabulary), -1])
    stored = stored[np.argsort(rules.lengths[stored], kind="stable")]
    stored_sides = np.column_stack([rules.antecedents[stored], rules.consequents[stored]])
    stored_subjects, mined_subjects = subjects[stored_sides], subjects[rules.consequents[mined]]
    for subject in np.unique(mined_subjects).tolist():
        related = np.flatnonzero((stored_subjects == subject).any(axis=1))[: _PARAMS.max_stored_rules]
        if not len(related):
            continue
        # A regressor is a stored rule's conditions, from either side, that do not test the subject.
        indices = mined[mined_subjects == subject]
        sides = np.full((len(related) + 2 * len(indices), stored_sides.shape[1]), -1, np.int32)
        sides[: len(related)] = np.where(stored_subjects[related] == subject, -1, stored_sides[related])
        sides[len(related) :: 2, :-1] = rules.antecedents[indices]
        sides[len(related) + 1 :: 2, 0] = rules.consequents[indices]
        variables = Rules(rules.vocabulary, sides, np.full(len(sides), rules.consequents[indices[0]]))
        covers = matcher.compute_covers(variables)
        for rule, pair in zip(indices, np.arange(len(related), len(sides)).reshape(-1, 2), strict=True):
            selected = _select_regressors(covers[pair], covers[: len(related)], len(matcher.table))
            rows = np.append(pair, selected)
            if _is_explained(fit := _fit_regression(covers[rows], len(matcher.table))):
                yield _Explanation(rule, stored[related[selected[0]]], variables.take(rows), fit)


def _is_explained(fit: _Fit) -> bool:
    return fit.residual_share <= (
        _PARAMS.max_residual_share if fit.is_significant else _PARAMS.max_insignificant_share
    )


def _iterate_changed_rules(
    rules: Rules, explanations: list[_Explanation], source: EvidenceSource
) -> Iterator[int]:
    """Yield the rules that held for no row, or had a lower effect, on their main rule's first table."""
    log = source.load_log(np.array([item.main_rule for item in explanations]))
    first_runs = log.run[np.diff(log.rule, prepend=-1) > 0]
    for table, runs in source.iterate_tables(np.unique(first_runs[first_runs > 0]).tolist()):
        matcher = _build_sample_matcher(table)
        selected = [item for item, run in zip(explanations, first_runs, strict=True) if run in runs]
        counts = matcher.compute_counts(rules.take(np.array([item.rule for item in selected])))
        for item, is_absent in zip(selected, (counts.count == 0) & (counts.rows > 0), strict=True):
            if is_absent or _has_effect_grown(item, matcher):
                yield item.rule


def _has_effect_grown(explanation: _Explanation, earlier_matcher: Matcher) -> bool:
    _, _, variables, fit = explanation
    if not (fit.is_significant and earlier_matcher.find_measurable(variables).all()):
        return False
    earlier = _fit_regression(earlier_matcher.compute_covers(variables), len(earlier_matcher.table))
    standard_error = math.hypot(fit.standard_error, earlier.standard_error)
    return fit.effect - earlier.effect > _PARAMS.max_change_z * standard_error


def _compute_covariances(first: Words, second: Words, row_count: int) -> Floats:
    """Return the covariance of each bitset in `first` with each in `second`."""
    products = bitsets.count_bits((first[:, None] & second).reshape(-1, first.shape[1]))
    expected = np.outer(bitsets.count_bits(first) / row_count, bitsets.count_bits(second) / row_count)
    return np.asarray(products.reshape(expected.shape) / row_count - expected)


def _select_regressors(sides: Words, regressors: Words, row_count: int) -> Ints:
    """Return the regressors that alone account for most of the covariance of a rule's two sides."""
    shares = bitsets.count_bits(regressors) / row_count
    variances = np.maximum(shares * (1 - shares), _MIN_VARIANCE)
    contributions = _compute_covariances(sides, regressors, row_count).prod(axis=0) / variances
    return np.argsort(-contributions, kind="stable")[: _PARAMS.max_regressors]


def _fit_regression(covers: Words, row_count: int) -> _Fit:
    """Fit by least squares. `covers` has the antecedent, the conclusion, and then the regressors."""
    covariances = _compute_covariances(covers, covers, row_count)
    coefficients = np.linalg.lstsq(covariances[2:, 2:], covariances[2:, :2], rcond=1e-9)[0]
    residual = covariances[:2, :2] - covariances[:2, 2:] @ coefficients
    antecedent_variance, conclusion_variance = np.maximum(residual.diagonal(), _MIN_VARIANCE)
    return _Fit(
        residual[0, 1] / covariances[0, 1] if covariances[0, 1] > 0 else math.inf,
        residual[0, 1] / antecedent_variance,
        math.sqrt(conclusion_variance / antecedent_variance / row_count),
    )
