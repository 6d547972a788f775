"""A table as bitsets, from which a search computes any condition's cover in a few passes over words.

A gene is a feature and a selector. For a numeric feature the selector is an interval of levels, packed as
`low << 16 | high`. For any other it is a bit mask of the feature's values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints, Words
from genlore_core.results.conditions import EMPTY, Condition
from genlore_core.results.rules import Rule
from genlore_core.rules.index import discretization
from genlore_core.rules.language.columns import get_entry_rows
from genlore_core.rules.problem import Attribute, RulesProblem
from genlore_core.rules.significance import get_log_factorials

DEFAULT_LEVEL_COUNT = 128
MAX_MASK_VALUES = 62
MAX_COLUMN_VALUES = 2000  # of one column; the rarest are left out
DEFAULT_SAMPLE_ROWS = 65_536
_MIN_SAMPLE_ROWS = 2048
_MAX_BITSET_BYTES = 1 << 28
FIRST_BITSET, SIZE, ORDERED, SUBJECT, ATTRIBUTE, CLASSES, REQUIRED = range(7)  # columns of `features`


class BitmapIndex(NamedTuple):
    bits: Words
    """A set of rows for each value. For numbers: an empty set, then the rows at or below each level."""
    features: Ints
    """One row per feature, with the columns FIRST_BITSET to REQUIRED."""
    tautologies: Bools
    antecedent_features: Ints
    consequent_features: Ints
    all_rows: Words
    log_factorials: Floats


@dataclass(frozen=True)
class Feature:
    """A numeric column, an item of a list, or up to `MAX_MASK_VALUES` categories of one column."""

    attribute: Attribute
    codes: Sequence[int] = ()
    levels: discretization.Levels | None = None
    bins: Sequence[Condition] = ()

    @property
    def size(self) -> int:
        return len(self.levels.lows) if self.levels else len(self.codes)

    def decode_condition(self, selector: int) -> Condition:
        attribute = self.attribute
        if self.levels:
            return (
                self.bins[selector >> 16]
                if self.bins
                else self._decode_range(self.levels, selector >> 16, selector & 0xFFFF)
            )
        selected_codes = [code for offset, code in enumerate(self.codes) if selector >> offset & 1]
        if len(selected_codes) == 1:
            return attribute.build_equality(selected_codes[0])
        labels = attribute.column.labels
        negated = 2 * len(selected_codes) > len(labels) > len(selected_codes)
        listed = set(range(len(labels))) - set(selected_codes) if negated else selected_codes
        # `!= "A"` alone would hide that the empty cells are excluded too.
        values = [
            *(labels[code] for code in listed),
            *[EMPTY] * bool(negated and attribute.has_missing_values),
        ]
        return Condition.from_values(attribute.column.name, values, negated, attribute.definitions)

    def _decode_range(self, levels: discretization.Levels, low: int, high: int) -> Condition:
        lows, highs = levels
        if lows[low] == highs[high] and (self.size <= 2 or 0 < low < self.size - 1):
            return self.attribute.build_range(lows[low], highs[high])
        find_bound = (
            discretization.find_calendar_bound
            if self.attribute.has_dates
            else discretization.find_shortest_bound
        )
        return self.attribute.build_range(
            find_bound(lows[low], highs[low - 1]) if low else -np.inf,
            find_bound(highs[high], lows[high + 1]) if high < self.size - 1 else np.inf,
        )


@dataclass(frozen=True)
class IndexedTable:
    features: Sequence[Feature]
    index: BitmapIndex
    sample: Ints
    """The rows of the table that the bitsets represent."""
    notes: Sequence[str]

    def decode_rule(self, genes: Ints) -> Rule:
        """Decode a genome. Gene 0 is the consequent, and feature -1 marks an unused position."""
        conclusion, *conditions = (
            self.features[feature].decode_condition(selector)
            for feature, selector in genes.tolist()
            if feature >= 0
        )
        return Rule(conditions, conclusion)


def build_index(
    problem: RulesProblem,
    count_classes: Callable[[Condition], int],
    raise_if_stopped: Callable[[], None],
    binned: bool = False,
    eligible_rows: Ints | None = None,
    max_rows: int = DEFAULT_SAMPLE_ROWS,
    level_count: int = DEFAULT_LEVEL_COUNT,
) -> IndexedTable:
    """Index the table's attributes.

    Args:
        problem: The table and its attributes.
        count_classes: Returns the number of possible consequents on a condition's column.
        raise_if_stopped: Called between attributes.
        binned: Whether to discretise numbers by the spec's `bins` rather than `level_count`.
        eligible_rows: The rows to index; by default, all.
        max_rows: Above this count, a fixed sample is indexed.
        level_count: The maximum number of levels of a numeric column.
    """
    notes: list[str] = []
    features_by_attribute = []
    for attribute in problem.attributes:
        raise_if_stopped()
        features_by_attribute.append(_build_features(attribute, problem, binned, level_count, notes))
    features = [feature for attribute_features in features_by_attribute for feature in attribute_features]
    first_bitsets = np.cumsum([0, *(feature.size + bool(feature.levels) for feature in features)])
    sample = np.arange(problem.row_count) if eligible_rows is None else eligible_rows
    max_rows = min(max_rows, max(8 * _MAX_BITSET_BYTES // max(first_bitsets[-1], 1), _MIN_SAMPLE_ROWS))
    if len(sample) > max_rows:
        sample = np.sort(np.random.default_rng(0).choice(sample, max_rows, replace=False))
        notes.append(f"The search ran on a sample of {max_rows:,} rows; every measure is from all the rows.")

    bits = bitsets.allocate_bitsets(first_bitsets[-1], len(sample))
    feature_rows: list[list[int]] = []
    for attribute_index, (attribute, attribute_features) in enumerate(
        zip(problem.attributes, features_by_attribute, strict=True)
    ):
        raise_if_stopped()
        start = len(feature_rows)
        _fill_bitsets(bits, attribute_features, first_bitsets[start:], sample)
        for feature_index, feature in enumerate(attribute_features, start):
            shape = first_bitsets[feature_index], feature.size, bool(feature.levels)
            subject = feature_index if attribute.column.has_lists else start
            class_count = count_classes(feature.decode_condition(0 if feature.levels else 1))
            feature_rows.append([*shape, subject, attribute_index, class_count, attribute.is_required])
    index = BitmapIndex(
        bits,
        np.array(feature_rows, np.int64).reshape(-1, 7),
        problem.tautologies,
        np.flatnonzero([feature.attribute.in_antecedent for feature in features]),
        np.flatnonzero([feature.attribute.in_consequent for feature in features]),
        bitsets.pack_bits(np.ones(len(sample), np.bool_)),
        get_log_factorials(max(len(sample), len(features), MAX_MASK_VALUES) + 1),
    )
    return IndexedTable(features, index, sample, notes)


def _build_features(
    attribute: Attribute, problem: RulesProblem, binned: bool, level_count: int, notes: list[str]
) -> list[Feature]:
    column = attribute.column
    if column.kind == "numbers":
        levels, bins = (
            discretization.compute_bins(attribute, problem.options)
            if binned
            else (discretization.compute_levels(column.numbers, level_count), [])
        )
        min_level_count = 1 if binned else 2
        return [Feature(attribute, (), levels, bins)] if len(levels.lows) >= min_level_count else []
    counts = (
        np.bincount(column.codes + 1, minlength=len(column.labels) + 1)[1:] * attribute.get_usable_codes()
    )
    # Among many values, such as names, one that occurs in a single row cannot generalise.
    is_predicted = attribute.in_consequent and problem.options.keep == "classifier"
    min_count = 2 if len(counts) > MAX_MASK_VALUES and not is_predicted else 1
    is_candidate = (counts >= min_count) & ((counts < problem.row_count) | binned)
    codes = np.argsort(-counts * is_candidate, kind="stable")[: is_candidate.sum()].tolist()
    if len(codes) > MAX_COLUMN_VALUES:
        notes.append(
            f'Of {len(codes):,} values in "{column.name}", '
            f"the {MAX_COLUMN_VALUES:,} most frequent were tried."
        )
        del codes[MAX_COLUMN_VALUES:]
    width = 1 if column.has_lists else MAX_COLUMN_VALUES if binned else MAX_MASK_VALUES
    return [Feature(attribute, codes[start : start + width]) for start in range(0, len(codes), width)]


def _fill_bitsets(
    bits: Words, attribute_features: Sequence[Feature], first_bitsets: Ints, sample: Ints
) -> None:
    if not attribute_features:
        return
    column = attribute_features[0].attribute.column
    rows = np.arange(len(sample), dtype=np.int32)
    if levels := attribute_features[0].levels:
        targets = np.arange(first_bitsets[0] + 1, first_bitsets[1], dtype=np.int32)
        bitsets.scatter_rows(levels.encode_values(column.numbers[sample]), rows, targets, bits)
        bits[first_bitsets[0] : first_bitsets[1]] = np.bitwise_or.accumulate(
            bits[first_bitsets[0] : first_bitsets[1]]
        )
        return
    targets = np.full(len(column.labels), -1, np.int32)
    targets[[code for feature in attribute_features for code in feature.codes]] = np.arange(
        first_bitsets[0], first_bitsets[len(attribute_features)]
    )
    sample_index_by_row = np.full(len(column), -1, np.int32)
    sample_index_by_row[sample] = rows
    sample_indices = sample_index_by_row[get_entry_rows(column)]
    bitsets.scatter_rows(
        np.where(sample_indices < 0, -1, column.codes).astype(np.int32), sample_indices, targets, bits
    )
