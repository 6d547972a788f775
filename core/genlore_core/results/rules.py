"""The solution of `type: rules`, as parallel arrays with an entry for each rule."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from genlore_core.errors import SourceLocation
from genlore_core.kernels.arrays import Array, Bools, Floats, Ints
from genlore_core.results.conditions import Condition
from genlore_core.tables.table import Table

ALWAYS = "true"
"""The antecedent text of a rule with no conditions, such as a rule list's default."""


class Rule(NamedTuple):
    conditions: Sequence[Condition]
    conclusion: Condition

    @property
    def if_text(self) -> str:
        return " and ".join(condition.text for condition in self.conditions) or ALWAYS

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for rules that mean the same."""
        return tuple(condition.key for condition in (self.conclusion, *self.conditions))

    def __str__(self) -> str:
        return f"if {self.if_text} then {self.conclusion.text}"


@dataclass(frozen=True, eq=False)
class Rules:
    vocabulary: Sequence[Condition]
    antecedents: Ints
    """One row for each rule: indices into `vocabulary`, in canonical order, padded with -1."""
    consequents: Ints

    @classmethod
    def from_rules(cls, rules: Iterable[Rule]) -> Self:
        rules = list(rules)
        distinct = {c.key: c for rule in rules for c in (*rule.conditions, rule.conclusion)}
        indices = {key: number for number, key in enumerate(sorted(distinct))}
        antecedents = np.full((len(rules), max([1, *(len(rule.conditions) for rule in rules)])), -1, np.int32)
        for row, rule in zip(antecedents, rules, strict=True):
            row[: len(rule.conditions)] = sorted(indices[condition.key] for condition in rule.conditions)
        consequents = np.array([indices[rule.conclusion.key] for rule in rules], np.int32)
        return cls([distinct[key] for key in indices], antecedents, consequents)

    def __len__(self) -> int:
        return len(self.consequents)

    def __getitem__(self, row: int) -> Rule:
        conditions = [self.vocabulary[index] for index in self.antecedents[row].tolist() if index >= 0]
        return Rule(conditions, self.vocabulary[self.consequents[row]])

    def __add__(self, other: "Rules") -> "Rules":
        """Concatenate over a merged vocabulary. Each rule's conditions stay in canonical order."""
        vocabulary = list(self.vocabulary)
        indices_by_key = {condition.key: index for index, condition in enumerate(vocabulary)}
        new_indices = np.full(len(other.vocabulary) + 1, -1, np.int32)
        for index in other.list_used_conditions().tolist():
            new_indices[index] = indices_by_key.setdefault(other.vocabulary[index].key, len(vocabulary))
            if new_indices[index] == len(vocabulary):
                vocabulary.append(other.vocabulary[index])
        antecedents = np.full(
            (len(self) + len(other), max(self.antecedents.shape[1], other.antecedents.shape[1])), -1, np.int32
        )
        antecedents[: len(self), : self.antecedents.shape[1]] = self.antecedents
        antecedents[len(self) :, : other.antecedents.shape[1]] = new_indices.take(other.antecedents)
        return Rules(vocabulary, antecedents, np.append(self.consequents, new_indices[other.consequents]))

    def take(self, rows: Array | slice) -> "Rules":
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":  # faster than indexing
            return Rules(self.vocabulary, self.antecedents.take(rows, axis=0), self.consequents.take(rows))
        return Rules(self.vocabulary, self.antecedents[rows], self.consequents[rows])

    @property
    def lengths(self) -> Ints:
        return np.asarray(sum((column >= 0).astype(np.int32) for column in self.antecedents.T))

    @property
    def concludes_mean(self) -> Bools:
        is_mean = np.array([*(condition.kind == "mean" for condition in self.vocabulary), False])
        return np.asarray(is_mean[self.consequents])

    def list_used_conditions(self) -> Ints:
        """Return the indices of the conditions in `vocabulary` that some rule uses."""
        is_used = np.zeros(len(self.vocabulary) + 1, np.bool_)
        is_used[self.antecedents] = is_used[self.consequents] = True
        return np.flatnonzero(is_used[:-1])

    def format_texts(self) -> tuple[list[str], list[str]]:
        """Return the text of each antecedent, and of each consequent."""
        leading_texts = np.full(len(self.vocabulary) + 1, ALWAYS, object)
        trailing_texts = np.full(len(self.vocabulary) + 1, "", object)
        for index in self.list_used_conditions().tolist():
            leading_texts[index] = self.vocabulary[index].text
            trailing_texts[index] = f" and {leading_texts[index]}"
        parts = [
            leading_texts[self.antecedents[:, 0]].tolist(),
            *(trailing_texts[column].tolist() for column in self.antecedents.T[1:]),
        ]
        return list(map("".join, zip(*parts, strict=True))), leading_texts[self.consequents].tolist()


class ContingencyCounts(NamedTuple):
    """The rules' counts on one table. Each field is an array, or an expression in a formula."""

    count: Any
    """Rows that match both the antecedent and the consequent."""
    covered: Any
    """Rows that match the antecedent."""
    concluded: Any
    """Rows that match the consequent."""
    rows: Any

    def take(self, rows: Array | slice) -> "ContingencyCounts":
        return ContingencyCounts(*(field[rows] if np.ndim(field) else field for field in self))

    def compute_measure(self, name: str) -> Floats:
        """Compute a measure. It is NaN where undefined, as is the confidence of a rule that covers no row."""
        with np.errstate(all="ignore"):
            return np.asarray(
                MEASURES[name](ContingencyCounts(*(np.asarray(field, np.float64) for field in self)))
            )


# Each is one division of integers, so a threshold that is met exactly compares as met.
MEASURES: dict[str, Callable[[ContingencyCounts], Any]] = {
    "count": lambda c: c.count,
    "support": lambda c: c.count / c.rows,
    "confidence": lambda c: c.count / c.covered,
    "coverage": lambda c: c.covered / c.rows,
    "recall": lambda c: c.count / c.concluded,
    "f1": lambda c: 2 * c.count / (c.covered + c.concluded),
    "lift": lambda c: c.count * c.rows / (c.covered * c.concluded),
    "leverage": lambda c: (c.count * c.rows - c.covered * c.concluded) / (c.rows * c.rows),
    "conviction": lambda c: c.covered * (c.rows - c.concluded) / (c.rows * (c.covered - c.count)),
}


MEAN_MEASURES = ("mean", "mean_shift", "impact")
"""The measures of a rule about the mean of a numeric target."""
RULE_STATISTICS = ("probability", *MEAN_MEASURES)
"""`probability` is a classifier's calibrated probability that the rule is right where it decides."""


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules and their statistics on one table, best first."""

    rules: Rules
    counts: ContingencyCounts
    p_value: Floats
    """Of Fisher's one-sided test, before any correction for the search."""
    fitness: Floats
    fired: Ints | None = None
    """For a rule list: the number of rows that each rule is the first to match."""
    correct: Ints | None = None
    """For a rule list: how many of those it predicts correctly."""
    asserted_confidence: Floats | None = None
    """For an expert's rules: the confidence that they claim, or NaN. One that was not measured has 0 rows."""
    table: Table | None = None
    """The table that was measured, so that stored rules can be evaluated on the same rows."""
    statistics: Mapping[str, Floats] = field(default_factory=dict)
    """Those of `RULE_STATISTICS` that any of the rules has; NaN for a rule that lacks one."""

    def __len__(self) -> int:
        return len(self.rules)

    def take(self, rows: Array | slice) -> "RuleSet":
        fields = self.rules.take(rows), self.counts.take(rows), self.p_value[rows], self.fitness[rows]
        fired, correct = (None if field is None else field[rows] for field in (self.fired, self.correct))
        return RuleSet(
            *fields,
            fired,
            correct,
            None if self.asserted_confidence is None else self.asserted_confidence[rows],
            self.table,
            {name: values[rows] for name, values in self.statistics.items()},
        )


@dataclass(frozen=True, eq=False)
class InputRules:
    """Rules that a run evaluates instead of searching."""

    rules: Rules
    asserted_confidence: Floats | None = None
    were_mined: bool = False
    """Whether the run's own spec mined them, so that its fitness applies."""
    notes: Sequence[str] = ()
    locations: Sequence[SourceLocation] = ()
    """The file and line of each written rule."""


class Verdict(IntEnum):
    """The numbers are stored. Of the first six, a rule gets the first that applies."""

    WEAKENED = 1
    CONFIRMED = 2
    CONTRADICTS = 3
    EXCEPTION = 4
    SUBSUMED = 5
    NEW = 6
    INCONCLUSIVE = 7
    STRENGTHENED = 8


SUPPORTING_VERDICTS = (Verdict.CONFIRMED, Verdict.STRENGTHENED)


@dataclass(frozen=True, eq=False)
class StoredRules:
    """Rules with their first evidence."""

    rules: Rules
    confidence: Floats
    """As first measured, or as an expert asserted it. NaN if there is neither."""
    covered: Ints
    """The sample size of that confidence; 0 if it was only asserted."""

    @classmethod
    def from_rule_set(cls, rule_set: RuleSet) -> Self:
        return cls(rule_set.rules, rule_set.counts.compute_measure("confidence"), rule_set.counts.covered)

    def take(self, rows: Array | slice) -> "StoredRules":
        return StoredRules(self.rules.take(rows), self.confidence[rows], self.covered[rows])


class RuleOutcomes(NamedTuple):
    """What one table says about each of some rules.

    Attributes:
        earlier: The reference confidence that the rule was compared with, or NaN.
        new_counts: The four `ContingencyCounts` on the rows that are new evidence: those that have a value
            for the consequent, and on which the rule had not been measured.
        is_repeat: Whether the rule had been measured on every row before.
    """

    verdicts: Ints
    earlier: Floats
    new_counts: Ints
    is_repeat: Bools

    def take(self, rows: Array) -> "RuleOutcomes":
        return RuleOutcomes(
            self.verdicts[rows], self.earlier[rows], self.new_counts[:, rows], self.is_repeat[rows]
        )


@dataclass(frozen=True, eq=False)
class RuleComparison:
    """The verdicts on new rules. Indices count the stored rules first, and then the new ones; -1 is none."""

    outcomes: RuleOutcomes
    equal_rule: Ints
    """For each new rule, the identical stored rule."""
    previous_version: Ints
    """For each new rule, the stored rule of which it is a near-copy."""
    related_rule: Ints
    """The rule that each new rule contradicts, is an exception to, or is subsumed by."""
    general_rule: Ints
    """For each new rule, a more general one that makes it redundant, whatever its verdict."""
    subsumed: Ints
    """Stored rules that a more general new rule subsumes."""
    subsumed_by: Ints
    retested_rules: Ints
    """Stored rules that are not among the new ones, and that are weakened or have a new version."""
    retested_outcomes: RuleOutcomes
    retested_evidence: RuleSet
    seen_row_count: int = 0
    """The rows of the table on which stored rules had been measured before."""

    @property
    def verdicts(self) -> Ints:
        return self.outcomes.verdicts
