"""Matching conditions and rules against a table's rows. This defines the semantics of a rule."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.parser import parse_formula
from genlore_core.iso_dates import parse_iso_timestamp
from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints, Words
from genlore_core.kernels.bitsets import count_intersection, intersect_in_place
from genlore_core.kernels.jit import kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.results.conditions import EMPTY, Condition, parse_number_literal
from genlore_core.results.rules import ContingencyCounts, Rules, RuleSet
from genlore_core.rules.language.columns import RowScope, get_entry_rows, parse_definitions
from genlore_core.rules.numeric.measures import TargetValues, add_mean_measures
from genlore_core.rules.significance import compute_p_values
from genlore_core.tables.inference.number_parsing import is_long_integer
from genlore_core.tables.table import Column, Table

_MAX_BITSET_BYTES = 1 << 28


class Matcher:
    """Evaluates conditions on one table. A missing or unseen value does not match."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.all_rows = bitsets.pack_bits(np.ones(len(table), np.bool_))
        self._column_indexes: dict[object, _ColumnIndex] = {}

    def get_column_index(self, condition: Condition) -> "_ColumnIndex":
        """Return the cached index of the condition's column. Raises InputError if the table lacks it."""
        key = condition.column, condition.definitions, _get_reading(condition)
        if key not in self._column_indexes:
            scope = RowScope(parse_definitions(dict(condition.definitions)), self.table)
            if condition.kind == "holds":
                column = Column(
                    condition.column, "numbers", scope.evaluate_numbers(parse_formula(condition.column))
                )
            elif (
                condition.column not in scope.definitions.trees
                and scope.table.find_column(condition.column) is not None
            ):
                column = scope.table.get_raw_column(condition.column)  # text in a numeric test is NaN
            else:
                column = scope.get_column(condition.column)
            if condition.is_date_range:
                column = Column(column.name, "numbers", column.as_timestamps())
            if condition.kind == "mean" and not column.has_lists:
                column = Column(column.name, "numbers", _read_finite_numbers(column))
            self._column_indexes[key] = _ColumnIndex(column, condition.tests_emptiness)
        column_index = self._column_indexes[key]
        if column_index.column.has_lists != (condition.kind == "has") and condition.values != (EMPTY,):
            reason = (
                "holds lists" if column_index.column.has_lists else "holds no lists; read it with `as: list`"
            )
            raise InputError(f'{condition.text} cannot be tested, since "{condition.column}" {reason}')
        return column_index

    def find_unmeasurable(self, rules: Rules) -> tuple[Bools, DiagnosticCollector]:
        """Return which rules cannot be measured on this table, and the reasons."""
        is_unmeasurable, diagnostics = np.zeros(len(rules.vocabulary) + 1, np.bool_), DiagnosticCollector()
        failed: dict[object, bool] = {}
        for condition_index in rules.list_used_conditions().tolist():
            condition = rules.vocabulary[condition_index]
            if (
                key := (condition.column, condition.definitions, condition.kind, _get_reading(condition))
            ) not in failed:
                failed[key] = True
                with diagnostics.collect():
                    failed[key] = not self.get_column_index(condition)
            is_unmeasurable[condition_index] = failed[key]
        is_untestable = is_unmeasurable[rules.consequents]
        if is_unmeasurable.any():
            is_untestable |= is_unmeasurable[rules.antecedents].any(axis=1)
        for column_index, is_concluded in self._iter_incomplete_consequents(rules, ~is_untestable):
            if not column_index.non_missing_rows.any():
                diagnostics.add(
                    f'no row has a value for "{column_index.column.name}", so it cannot be tested'
                )
                is_untestable |= is_concluded
        return is_untestable, diagnostics

    def find_measurable(self, rules: Rules) -> Bools:
        return ~self.find_unmeasurable(rules)[0]

    def _iter_incomplete_consequents(
        self, rules: Rules, is_selected: Bools
    ) -> Iterator[tuple["_ColumnIndex", Bools]]:
        """Yield each consequent column with missing values, and the selected rules that conclude about it."""
        condition_indices: dict[_ColumnIndex, list[int]] = defaultdict(list)
        for condition_index in np.flatnonzero(np.bincount(rules.consequents[is_selected] + 1)[1:]).tolist():
            if (column_index := self.get_column_index(rules.vocabulary[condition_index])).has_missing_values:
                condition_indices[column_index].append(condition_index)
        return (
            (column_index, is_selected & np.isin(rules.consequents, consequents))
            for column_index, consequents in condition_indices.items()
        )

    def count_missing_consequents(self, rules: Rules) -> Ints:
        """Count, for each rule, the covered rows that have no value for its consequent."""
        rows = np.zeros(len(rules), np.int64)
        for column_index, is_concluded in self._iter_incomplete_consequents(
            rules, self.find_measurable(rules) & ~rules.concludes_mean
        ):
            rows[is_concluded] = self._count_within(
                rules.take(is_concluded), self.all_rows & ~column_index.non_missing_rows
            )[1]
        return rows

    def count_unlabelled_rows(self, rules: Rules) -> Ints:
        """Count, for each rule, all the rows that have no value for its consequent."""
        rows = np.zeros(len(rules), np.int64)
        for column_index, is_concluded in self._iter_incomplete_consequents(
            rules, self.find_measurable(rules) & ~rules.concludes_mean
        ):
            rows[is_concluded] = np.count_nonzero(column_index.missing)
        return rows

    def match_condition(self, condition: Condition) -> Bools:
        return bitsets.unpack_bits(self.build_bitsets([condition])[0], len(self.table))

    def build_bitsets(self, conditions: Sequence[Condition]) -> Words:
        bits = bitsets.allocate_bitsets(len(conditions), len(self.table))
        items: dict[_ColumnIndex, list[int]] = defaultdict(list)
        for condition_index, condition in enumerate(conditions):
            column_index = self.get_column_index(condition)
            if condition.kind == "has" and not condition.negated and column_index.has_unique_labels:
                items[column_index].append(condition_index)
            else:
                bits[condition_index] = bitsets.pack_bits(column_index.match_condition(condition))
        for column_index, condition_indices in items.items():  # one pass for all of a column's items
            targets = np.full(len(column_index.column.labels), -1, np.int32)
            codes = [
                column_index.codes_by_label.get(conditions[condition_index].values[0].casefold(), [])
                for condition_index in condition_indices
            ]
            for condition_index, code in zip(condition_indices, codes, strict=True):
                targets[code] = condition_index
            bitsets.scatter_rows(
                column_index.column.codes.astype(np.int32), column_index.entry_rows, targets, bits
            )
            for condition_index, code in zip(condition_indices, codes, strict=True):
                bits[condition_index] = bits[targets[code[0]]] if code else 0
        return bits

    def iter_batches(self, rules: Rules) -> Iterator[tuple[Words, Ints, Ints]]:
        """Yield the rules in order, with their conditions renumbered into bitsets that fit in memory."""
        used = rules.list_used_conditions()
        if len(used) * self.all_rows.nbytes > _MAX_BITSET_BYTES and len(rules) > 1:
            yield from self.iter_batches(rules.take(slice(len(rules) // 2)))
            yield from self.iter_batches(rules.take(slice(len(rules) // 2, None)))
            return
        bitset_indices = np.full(len(rules.vocabulary) + 1, -1, np.int32)
        bitset_indices[used] = np.arange(len(used))
        yield (
            self.build_bitsets([rules.vocabulary[u] for u in used.tolist()]),
            bitset_indices[rules.antecedents],
            bitset_indices[rules.consequents],
        )

    def compute_counts(self, rules: Rules) -> ContingencyCounts:
        """Count each rule's matches. A rule that needs a column that the table lacks has 0 rows."""
        is_measurable, counts = self.find_measurable(rules), np.zeros((4, len(rules)), np.int64)
        counts[:, is_measurable] = self._count_within(rules.take(is_measurable), self.all_rows)
        # A row with no value is no part of a mean, so such a rule does not count it at all.
        is_mean = is_measurable & rules.concludes_mean
        for column_index, is_concluded in self._iter_incomplete_consequents(rules, is_mean):
            within = column_index.non_missing_rows
            counts[:, is_concluded] = self._count_within(rules.take(is_concluded), within)
            counts[3, is_concluded] = bitsets.count_bits(within)
        return ContingencyCounts(*counts)

    def _count_within(self, rules: Rules, within: Words) -> Ints:
        batches = []
        for bits, antecedents, consequents in self.iter_batches(rules):
            batch = np.empty((4, len(consequents)), np.int64)
            _count_matches(bits, within, antecedents, consequents, within.copy(), batch)
            batch[2], batch[3] = bitsets.count_bits(bits)[consequents], len(self.table)
            batches.append(batch)
        return np.hstack(batches)

    def measure_rules(self, rules: Rules) -> RuleSet:
        counts = self.compute_counts(rules)
        p_value = np.where(counts.rows > 0, compute_p_values(counts), np.nan)
        measured = RuleSet(rules, counts, p_value, np.full(len(rules), np.nan), table=self.table)
        return add_mean_measures(measured, self) if rules.concludes_mean.any() else measured

    def compute_covers(self, rules: Rules) -> Words:
        """Return the rows that satisfy each rule's antecedent."""
        batches = [
            np.bitwise_and.reduce(np.vstack([bits, self.all_rows])[antecedents], axis=1)
            for bits, antecedents, _ in self.iter_batches(remove_consequents(rules))
        ]
        return np.vstack(batches)

    def find_first_matches(self, rules: Rules, skip_known_items: bool = False) -> Ints:
        """Return, for each row, the first rule whose antecedent it satisfies, or -1.

        With `skip_known_items`, a rule does not match a basket that already holds its consequent item.
        """
        first, unmatched_rows, rule_offset = np.full(len(self.table), -1, np.int64), self.all_rows.copy(), 0
        for bits, antecedents, consequents in self.iter_batches(remove_consequents(rules, skip_known_items)):
            _assign_first_matches(
                bits, antecedents, consequents, unmatched_rows, self.all_rows.copy(), first, rule_offset
            )
            rule_offset += len(antecedents)
        return first


def remove_consequents(rules: Rules, retain_items: bool = False) -> Rules:
    is_retained = np.array(
        [retain_items and condition.kind == "has" for condition in rules.vocabulary], np.bool_
    )
    return Rules(
        rules.vocabulary, rules.antecedents, np.where(is_retained[rules.consequents], rules.consequents, -1)
    )


def _get_reading(condition: Condition) -> tuple[bool, ...]:
    """Return what distinguishes the ways in which conditions read one column."""
    return (
        condition.kind == "holds",
        condition.kind == "mean",
        condition.is_date_range,
        condition.tests_emptiness,
    )


def _read_finite_numbers(column: Column) -> Floats:
    numbers = _ColumnIndex(column, tests_emptiness=False).numbers
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _parse_number(text: str) -> float:
    """Return the number, with `true` as 1 and `false` as 0 as in formulas, or NaN."""
    return {"true": 1.0, "false": 0.0}.get(text.casefold(), parse_number_literal(text))


class _ColumnIndex:
    """A column, with cached lookup structures for matching many conditions.

    Attributes:
        missing: The rows for which the conditions have no answer. There are none if they test for emptiness.
    """

    def __init__(self, column: Column, tests_emptiness: bool) -> None:
        self.column = column
        self.missing = column.missing & (not tests_emptiness)

    @cached_property
    def codes_by_label(self) -> dict[str, list[int]]:
        codes: dict[str, list[int]] = defaultdict(list)
        for code, label in enumerate(self.column.labels):
            codes[label.casefold()].append(code)
        return codes

    @property
    def has_unique_labels(self) -> bool:
        return len(self.codes_by_label) == len(self.column.labels)

    @cached_property
    def non_missing_rows(self) -> Words:
        return bitsets.pack_bits(~self.missing)

    @cached_property
    def has_missing_values(self) -> bool:
        return bool(self.missing.any())

    @cached_property
    def entry_rows(self) -> Ints:
        return get_entry_rows(self.column)

    @cached_property
    def numbers(self) -> Floats:
        """The cells as numbers. A column that was numeric when a rule was mined may be text now."""
        if self.column.kind == "numbers":
            return self.column.numbers
        return np.array([*map(_parse_number, self.column.labels), math.nan])[self.column.codes]

    @cached_property
    def target(self) -> TargetValues:
        return TargetValues(self.numbers)

    @cached_property
    def timestamps(self) -> Floats:
        return self.column.as_timestamps()

    def match_condition(self, condition: Condition) -> Bools:
        column = self.column
        if condition.kind == "range":
            return (self.numbers >= condition.low) & (self.numbers <= condition.high)
        if condition.kind == "mean":
            return np.asarray(self.target.has_value & (self.target.is_upper != condition.negated))
        if condition.kind == "holds":
            matches = column.numbers != 0
        elif column.kind == "numbers" and not (column.labels and any(map(is_long_integer, condition.values))):
            matches = np.isin(column.numbers, [*map(_parse_number, condition.values)])
        elif column.has_dates:
            matches = np.isin(self.timestamps, [*map(parse_iso_timestamp, condition.values)])
        else:
            is_listed = np.zeros(len(column.labels) + 1, np.bool_)
            is_listed[
                [c for value in condition.values for c in self.codes_by_label.get(value.casefold(), [])]
            ] = True
            matches = is_listed[column.codes]
            if column.has_lists:
                matches = np.bincount(self.entry_rows[matches], minlength=len(column)) > 0
        return np.where(
            column.missing, EMPTY in condition.values and not condition.negated, matches != condition.negated
        )


@kernel(no_cpython_wrapper=True)
def _compute_cover(bits: Words, within: Words, conditions: Ints, out: Words) -> None:
    copy_array(within, out)
    for condition in conditions:
        if condition >= 0:
            intersect_in_place(out, bits[condition])


@kernel
def _count_matches(
    bits: Words, all_rows: Words, antecedents: Ints, consequents: Ints, cover: Words, counts: Ints
) -> None:
    for rule in range(len(consequents)):
        _compute_cover(bits, all_rows, antecedents[rule], cover)
        counts[0, rule] = count_intersection(cover, bits[consequents[rule]])
        counts[1, rule] = count_intersection(cover, all_rows)


@kernel
def _assign_first_matches(
    bits: Words,
    antecedents: Ints,
    excluded_items: Ints,
    unmatched_rows: Words,
    cover: Words,
    first: Ints,
    rule_offset: int,
) -> None:
    for rule in range(len(antecedents)):
        _compute_cover(bits, unmatched_rows, antecedents[rule], cover)
        for word_index in range(len(cover)):
            word = (
                cover[word_index] & ~bits[excluded_items[rule], word_index]
                if excluded_items[rule] >= 0
                else cover[word_index]
            )
            unmatched_rows[word_index] &= ~word
            while word:
                rest = word & (word - np.uint64(1))
                first[64 * word_index + bitsets.popcount((word ^ rest) - np.uint64(1))] = rule_offset + rule
                word = rest
