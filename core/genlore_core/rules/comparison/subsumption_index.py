"""A hash index that finds each rule's generalisations without comparing all pairs.

A rule's hash is a sum of random keys, one for each condition. A single-value condition
has its own key; a wide one (an interval or a set) has its subject's. A query with k conditions
probes 2^k buckets, or up to 3^k where wide conditions are stored.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.results.conditions import EMPTY, Condition, format_number_literal, parse_number_literal
from genlore_core.results.rules import Rules

SAME, OPPOSED, OVERLAPPING = range(3)  # the relation of two consequents on one subject
_BATCH_SIZE = 1 << 17
_BUCKETS_PER_RULE = 2


class ConditionArrays(NamedTuple):
    """A vocabulary as arrays. The last entry of each stands for the padding."""

    subjects: Ints
    bounds: Floats
    """The minimum and maximum allowed; NaN for a condition that is not about numbers alone."""
    is_range: Bools
    negated: Bools
    starts: Ints
    values: Ints
    """Condition c lists `values[starts[c]:starts[c + 1]]`, in ascending order. One number is a value too."""
    own_keys: Words
    subject_keys: Words
    is_single: Bools


class RuleHashTable(NamedTuple):
    """A hash table of rules, with separate chaining.

    Each consequent's subject has its own range of buckets, so that queries sorted by subject stay in cache.
    """

    antecedents: Ints
    consequents: Ints
    keys: Words
    heads: Ints
    links: Ints
    first_buckets: Ints
    """For each subject, and one more: the start of its range of `heads`, whose length is a power of 2."""
    is_exact: Bools
    """For each rule: whether an equal key proves a match, because it has no wide condition."""
    has_wide: Bools
    """For each subject: whether any of these rules has a wide condition on it."""


class RulePairs(NamedTuple):
    query: Ints
    match: Ints
    relation: Ints


def build_condition_arrays(vocabulary: Sequence[Condition]) -> ConditionArrays:
    subjects: dict[object, int] = {}
    labels: dict[str, int] = {}
    subject, bounds, value_lists, negated = [], [], [], []
    points = {(c.subject, c.low) for c in vocabulary if c.kind == "range" and c.low == c.high}
    for condition in vocabulary:
        subject.append(subjects.setdefault(condition.subject, len(subjects)))
        names = _normalize_values(condition, points) if condition.kind == "values" else ["true"]
        bounds.append(
            (condition.low, condition.high) if condition.kind == "range" else _get_numeric_extent(condition)
        )
        if condition.kind == "values" and condition.negated:
            names = sorted({*names, EMPTY})
        if condition.kind == "range":
            names = [format_number_literal(condition.low)] * (condition.low == condition.high)
        is_false = condition.negated and condition.kind != "values"
        value_lists.append(
            sorted(labels.setdefault(name, len(labels)) for name in (["false"] if is_false else names))
        )
        negated.append(condition.negated and not is_false)
    sizes = np.array([*map(len, value_lists), 0])
    is_single = (sizes == 1) & ~np.array([*negated, False])
    values = np.array([value for entries in value_lists for value in entries] + [0], np.int64)
    starts, subject_indices = np.append(0, np.cumsum(sizes)), np.array([*subject, len(subjects)])
    rng = np.random.default_rng(0)
    subject_keys = np.append(_generate_keys(rng, len(subjects)), np.uint64(0))[subject_indices]
    singles = np.unique(subject_indices * (len(labels) + 1) + values[starts[:-1]], return_inverse=True)[1]
    return ConditionArrays(
        subject_indices,
        np.array([*bounds, (np.nan, np.nan)], np.float64),
        sizes == 0,
        np.array([*negated, False]),
        starts,
        values,
        np.where(is_single, _generate_keys(rng, len(singles))[singles], subject_keys),
        subject_keys,
        is_single,
    )


def _normalize_values(condition: Condition, points: Set[tuple[object, float]]) -> list[str]:
    """Return canonical labels. A label such as "01" becomes "1" if `points` has that number."""
    numbers = {value: parse_number_literal(value) for value in condition.values}
    return sorted(
        {
            format_number_literal(x) if (condition.subject, x) in points else v.casefold()
            for v, x in numbers.items()
        }
    )


def _generate_keys(rng: np.random.Generator, count: int) -> Words:
    return rng.integers(2**64, size=count, dtype=np.uint64)


def _get_numeric_extent(condition: Condition) -> tuple[float, float]:
    try:
        numbers = [float(value) for value in condition.values if condition.kind == "values"]
        return (np.nan, np.nan) if condition.negated else (min(numbers), max(numbers))
    except ValueError:
        return np.nan, np.nan


def compute_fingerprints(rules: Rules) -> Words:
    """Hash rules over one vocabulary. Two different rules collide with probability 2^-64."""
    keys = _generate_keys(np.random.default_rng(1), 2 * len(rules.vocabulary) + 1)
    total = keys[rules.consequents + len(rules.vocabulary)]
    for column in rules.antecedents.T:
        total += np.where(column < 0, np.uint64(0), keys[column])
    return total


def find_generalizations(
    queries: Rules, stored: Rules, condition_arrays: ConditionArrays, match_overlapping: bool = False
) -> Iterator[RulePairs]:
    """Yield pairs with consequents on one subject, where the query's antecedent implies the stored rule's.

    With `match_overlapping`, yield instead the pairs that test the same subjects and could match one row.
    """
    if not len(queries) or not len(stored):
        return
    hash_table = _build_hash_table(stored, condition_arrays, match_overlapping)
    keys = np.empty(3 ** queries.antecedents.shape[1], np.uint64)
    chain_rules = np.empty(len(keys), np.int32)
    start, out = 0, np.empty((3, _BATCH_SIZE + len(stored) + 1), np.int32)
    while start < len(queries):
        start, count = _probe_table(
            queries.antecedents,
            queries.consequents,
            start,
            hash_table,
            condition_arrays,
            match_overlapping,
            keys,
            chain_rules,
            out,
        )
        yield RulePairs(*out[:, :count].copy())


def _build_hash_table(stored: Rules, arrays: ConditionArrays, match_overlapping: bool) -> RuleHashTable:
    has_wide = np.zeros(len(arrays.subjects), np.bool_)
    used = stored.list_used_conditions()
    has_wide[arrays.subjects[used[~arrays.is_single[used]]]] = True
    rule_counts = np.bincount(arrays.subjects[stored.consequents], minlength=len(arrays.subjects))
    bucket_counts = 1 << np.ceil(np.log2(_BUCKETS_PER_RULE * rule_counts + 1)).astype(np.int64)
    hash_table = RuleHashTable(
        stored.antecedents,
        stored.consequents,
        np.empty(len(stored), np.uint64),
        np.full(bucket_counts.sum(), -1, np.int32),
        np.empty(len(stored), np.int32),
        np.append(0, np.cumsum(bucket_counts)),
        np.empty(len(stored), np.bool_),
        has_wide,
    )
    _insert_rules(hash_table, arrays, match_overlapping)
    return hash_table


@inline
def _find_bucket(hash_table: RuleHashTable, subject: int, key: np.uint64) -> int:
    first = hash_table.first_buckets[subject]
    return int(first + (np.int64(key) & (hash_table.first_buckets[subject + 1] - first - 1)))


@kernel
def _insert_rules(hash_table: RuleHashTable, arrays: ConditionArrays, match_overlapping: bool) -> None:
    for rule in range(len(hash_table.keys)):
        key, is_exact = np.uint64(0), not match_overlapping
        for condition in hash_table.antecedents[rule]:
            if condition >= 0:
                key += arrays.subject_keys[condition] if match_overlapping else arrays.own_keys[condition]
                is_exact &= arrays.is_single[condition]
        bucket = _find_bucket(hash_table, arrays.subjects[hash_table.consequents[rule]], key)
        hash_table.keys[rule], hash_table.is_exact[rule] = key, is_exact
        hash_table.links[rule], hash_table.heads[bucket] = hash_table.heads[bucket], rule


@inline
def _count_shared_values(arrays: ConditionArrays, a: int, b: int) -> int:
    i, j, shared = arrays.starts[a], arrays.starts[b], 0
    while i < arrays.starts[a + 1] and j < arrays.starts[b + 1]:
        x, y = arrays.values[i], arrays.values[j]
        i, j, shared = i + (x <= y), j + (y <= x), shared + (x == y)
    return shared


@kernel(no_cpython_wrapper=True)
def _compare_conditions(arrays: ConditionArrays, a: int, b: int) -> tuple[bool, bool]:
    """Return whether `a` implies `b`, and whether they are disjoint. Both have the same subject."""
    if arrays.is_range[a] or arrays.is_range[b]:
        within = (
            arrays.is_range[b]
            and arrays.bounds[b, 0] <= arrays.bounds[a, 0]
            and arrays.bounds[a, 1] <= arrays.bounds[b, 1]
        )
        return within, arrays.bounds[a, 1] < arrays.bounds[b, 0] or arrays.bounds[b, 1] < arrays.bounds[a, 0]
    shared = _count_shared_values(arrays, a, b)
    size_a = arrays.starts[a + 1] - arrays.starts[a]
    size_b = arrays.starts[b + 1] - arrays.starts[b]
    if arrays.negated[a]:
        return arrays.negated[b] and shared == size_b, not arrays.negated[b] and shared == size_b
    return (shared == 0, shared == size_a) if arrays.negated[b] else (shared == size_a, shared == 0)


@inline
def _is_generalization(
    arrays: ConditionArrays, query_conditions: Ints, stored_conditions: Ints, match_overlapping: bool
) -> bool:
    for condition in stored_conditions:
        is_satisfied = condition < 0
        for query_condition in query_conditions:
            if query_condition == condition:
                is_satisfied = True
            elif query_condition >= 0 and arrays.subjects[query_condition] == arrays.subjects[condition]:
                implies, excludes = _compare_conditions(arrays, query_condition, condition)
                is_satisfied = not excludes if match_overlapping else implies
        if not is_satisfied:
            return False
    return True


@inline
def _list_keys(
    hash_table: RuleHashTable, arrays: ConditionArrays, conditions: Ints, match_overlapping: bool, keys: Words
) -> int:
    """Write a key for each way to take `conditions`, and return their number.

    A condition is omitted, taken as itself, or taken as any wide condition on its subject.
    """
    keys[0], key_count = 0, 1
    for condition in conditions:
        if match_overlapping:
            keys[0] += arrays.subject_keys[condition]
        elif condition >= 0:
            is_widened = arrays.is_single[condition] and hash_table.has_wide[arrays.subjects[condition]]
            own_key, subject_key = arrays.own_keys[condition], arrays.subject_keys[condition]
            for index in range(key_count):
                keys[key_count + index] = keys[index] + own_key
            for index in range(key_count * is_widened):
                keys[2 * key_count + index] = keys[index] + subject_key
            key_count *= 2 + is_widened
    return key_count


@inline
def _find_keys(
    hash_table: RuleHashTable, subject: int, keys: Words, rules: Ints, out: Ints, count: int
) -> int:
    """Append the rules with one of `keys` to `out`, which has `count` entries, and return the new count.

    All the chains advance together and without branches, so that their loads overlap.
    """
    chain_count = 0
    for key in keys:
        rule = hash_table.heads[_find_bucket(hash_table, subject, key)]
        keys[chain_count], rules[chain_count] = key, rule
        chain_count += rule >= 0
    while chain_count:
        remaining_count = 0
        for index in range(chain_count):
            key, rule = keys[index], rules[index]
            out[count] = rule
            count += hash_table.keys[rule] == key
            keys[remaining_count], rules[remaining_count] = key, hash_table.links[rule]
            remaining_count += hash_table.links[rule] >= 0
        chain_count = remaining_count
    return count


@kernel
def _probe_table(
    antecedents: Ints,
    consequents: Ints,
    start: int,
    hash_table: RuleHashTable,
    arrays: ConditionArrays,
    match_overlapping: bool,
    keys: Words,
    chain_rules: Ints,
    out: Ints,
) -> tuple[int, int]:
    """Return the next query, and the number of pairs written to `out`."""
    count = 0
    for query in range(start, len(consequents)):
        if count > _BATCH_SIZE:
            return query, count
        conditions, consequent = antecedents[query], consequents[query]
        key_count = _list_keys(hash_table, arrays, conditions, match_overlapping, keys)
        end = _find_keys(
            hash_table, arrays.subjects[consequent], keys[:key_count], chain_rules, out[1], count
        )
        for index in range(count, end):
            other = out[1, index]
            if hash_table.is_exact[other] or _is_generalization(
                arrays, conditions, hash_table.antecedents[other], match_overlapping
            ):
                relation = SAME
                if hash_table.consequents[other] != consequent:
                    is_opposed = _compare_conditions(arrays, consequent, hash_table.consequents[other])[1]
                    relation = OPPOSED if is_opposed else OVERLAPPING
                out[0, count], out[1, count], out[2, count] = query, other, relation
                count += 1
    return len(consequents), count
