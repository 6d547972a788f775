"""`keep: all`: every rule of equalities that meets the constraints, exactly."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Array, Bools, Floats, Ints
from genlore_core.memory import require_memory, reserve_memory, track_arrays
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import ContingencyCounts, Rules, RuleSet
from genlore_core.results.run import SearchRecord, StopReason
from genlore_core.rules.exhaustive import itemsets
from genlore_core.rules.exhaustive.itemsets import ANTECEDENT, CONSEQUENT, SUPPORT, RaggedArray
from genlore_core.rules.exhaustive.notes import (
    describe_huge_baskets,
    describe_length_limit,
    find_huge_baskets,
)
from genlore_core.rules.exhaustive.pruning import find_redundant_rules
from genlore_core.rules.index import discretization
from genlore_core.rules.language.columns import get_entry_rows
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult, rank_rules
from genlore_core.rules.significance import compute_p_values
from genlore_core.search.context import SearchContext

MAX_RULES = 5_000_000
MAX_ITEMSETS = 20_000_000
_BATCH_SIZE = 1 << 15
_INITIAL_LENGTH, _GROWTH_FACTOR = 1 << 19, 4
_BYTES_PER_RULE = 450
"""The peak memory of ranking a rule, comparing it with the stored ones, and storing it."""


class FrequentItems(NamedTuple):
    """The frequent values, by descending frequency."""

    conditions: list[Condition]
    attributes: Ints
    rows: RaggedArray


def mine_exhaustive(
    problem: RulesProblem, objective: Objective, context: SearchContext, max_seconds: float | None
) -> MiningResult:
    """Enumerate the rules. A partial list would be wrong, so exceeding `max_seconds` raises InputError."""

    def check_limits() -> None:
        context.raise_if_stopped()
        if max_seconds and not context.replay and context.timer.get_elapsed_seconds() > max_seconds:
            raise InputError(
                f"`keep: all` did not finish within `seconds` ({max_seconds:g}); raise or remove `seconds`, "
                "raise the threshold on support, or use `keep: N` for the best rules found in that time",
                problem.options.get_key_location("keep"),
            )

    items = _find_frequent_items(problem, objective.get_min_count(), check_limits)
    roles = np.array(
        [a.in_antecedent * ANTECEDENT + a.in_consequent * CONSEQUENT for a in problem.attributes]
    )[items.attributes]
    supports = np.diff(items.rows.starts).astype(np.int32)
    min_count = objective.get_min_count(int(supports[roles & CONSEQUENT > 0].min(initial=problem.row_count)))
    trie = _find_frequent_itemsets(problem, items, roles, min_count, check_limits)

    # Page faults dominate the cost, so a rule is stored compactly until the order is known.
    candidates, fitness = np.empty((0, 3), np.int32), np.empty(0)
    rule_count, evaluations, classes = 0, 0, objective.get_class_counts(items.conditions)

    def evaluate_batch(batch: Ints) -> tuple[Floats, Bools]:
        """Return each rule's fitness, and whether it meets the constraints."""
        check_limits()
        nodes, consequents, covered = batch
        counts = ContingencyCounts(trie[nodes, SUPPORT], covered, supports[consequents], problem.row_count)
        sizes = itemsets.count_conditions(trie, nodes) if objective.uses_measure("conditions") else 0
        p_value = compute_p_values(counts) if objective.needs_p_value else 0
        batch_fitness, violation = objective.evaluate(counts, sizes, classes[consequents], p_value)[:2]
        rows = np.flatnonzero(is_valid := violation == 0)
        is_valid[rows] = _select_allowed_rules(
            problem, trie, items.attributes, nodes[rows], consequents[rows]
        )
        return batch_fitness, is_valid

    for batch in _iter_rule_batches(trie, roles, problem.options.max_conditions):
        batch_fitness, is_valid = evaluate_batch(batch)
        rows = np.flatnonzero(is_valid)
        if problem.options.prune:
            rows = rows[
                ~find_redundant_rules(trie, batch.take(rows, 1), lambda rules: evaluate_batch(rules)[1])
            ]
        if rule_count + len(rows) > MAX_RULES:
            raise _build_limit_error(
                f"{MAX_RULES:,} rules meet the constraints", problem, min_count, " or on confidence"
            )
        reserve_memory(_BYTES_PER_RULE * (rule_count + len(rows)), "the rules of `keep: all`")
        candidates, fitness = (
            _extend_rows(array, rule_count + len(rows), MAX_RULES) for array in (candidates, fitness)
        )
        candidates[rule_count : rule_count + len(rows)] = batch.take(rows, 1).T
        fitness[rule_count : rule_count + len(rows)] = batch_fitness[rows]
        rule_count, evaluations = rule_count + len(rows), evaluations + batch.shape[1]

    ranking = _argsort_descending(fitness[:rule_count])
    ranked = _build_rule_set(problem, items, trie, candidates, ranking, check_limits)
    ranked = replace(ranked, fitness=fitness.take(ranking))
    if objective.lower_is_better:
        np.negative(ranked.fitness, ranked.fitness)
    parameters = {"least_count": str(min_count), "frequent_sets": str(len(trie))}
    record = SearchRecord("enumeration", parameters, evaluations=evaluations, stop_reason=StopReason.OPTIMAL)
    notes = [
        *describe_length_limit(problem, trie, items.rows, roles, min_count),
        *describe_huge_baskets(problem, ranked, min_count),
    ]
    if objective.has_tiers:
        return rank_rules(ranked, objective, record, notes)
    return replace(rank_rules(ranked.take(slice(1)), objective, record, notes), rules=ranked)


def _build_rule_set(
    problem: RulesProblem,
    items: FrequentItems,
    trie: Ints,
    candidates: Ints,
    ranking: Ints,
    check_limits: Callable[[], None],
) -> RuleSet:
    order = sorted(range(len(items.conditions)), key=lambda item: items.conditions[item].key)
    sort_ranks, supports = np.argsort(order).astype(np.int32), np.diff(items.rows.starts)
    antecedents = np.full((len(ranking), problem.options.max_conditions), -1, np.int32)
    columns, p_value = np.empty((4, len(ranking)), np.int32), np.empty(len(ranking))
    for start in range(0, len(ranking), _BATCH_SIZE):
        check_limits()
        rows = slice(start, start + _BATCH_SIZE)
        nodes, consequents, covered = candidates.take(ranking[rows], axis=0).T.copy()
        itemsets.write_antecedents(trie, nodes, consequents, sort_ranks, antecedents[rows])
        counts = ContingencyCounts(trie[nodes, SUPPORT], covered, supports[consequents], problem.row_count)
        columns[:, rows], p_value[rows] = (sort_ranks[consequents], *counts[:3]), compute_p_values(counts)
    rules = Rules([items.conditions[item] for item in order], antecedents, columns[0])
    counts = ContingencyCounts(columns[1], columns[2], columns[3], problem.row_count)
    return RuleSet(rules, counts, p_value, np.empty(0), table=problem.matcher.table)


def _argsort_descending(fitness: Floats) -> Ints:
    """Argsort stably, several times faster than NumPy, by storing each index in its float's low bits."""
    keys, index_mask = (0.0 - fitness).view(np.int64), (1 << len(fitness).bit_length()) - 1
    for start in range(0, len(keys), _BATCH_SIZE):
        part = keys[start : start + _BATCH_SIZE]
        part ^= (part >> 63) & (2**63 - 1)  # so that negative floats sort as their integers do
        part[:] = part & ~index_mask | np.arange(start, start + len(part))
    keys.sort()
    keys &= index_mask
    ranked = fitness.take(keys)
    return keys if (ranked[:-1] >= ranked[1:]).all() else keys[np.argsort(-ranked, kind="stable")]


def _find_frequent_items(
    problem: RulesProblem, min_count: int, check_limits: Callable[[], None]
) -> FrequentItems:
    conditions: list[Condition] = []
    attributes, rows = [], []
    for attribute_index, attribute in enumerate(problem.attributes):
        check_limits()
        column, bins = attribute.column, None
        codes, usable = column.codes, attribute.get_usable_codes()
        if column.kind == "numbers":
            levels, bins = discretization.compute_bins(attribute, problem.options)
            codes, usable = levels.encode_values(column.numbers), np.ones(len(bins), np.bool_)
        starts, entries = itemsets.group_by_key(codes.astype(np.int32), get_entry_rows(column), len(usable))
        for code in np.flatnonzero(usable & (np.diff(starts) >= min_count)).tolist():
            conditions.append(bins[code] if bins else attribute.build_equality(code))
            attributes.append(attribute_index)
            rows.append(entries[starts[code] : starts[code + 1]])
    order = sorted(range(len(rows)), key=lambda item: -len(rows[item]))
    starts = np.cumsum([0, *(len(rows[item]) for item in order)])
    entries = np.concatenate([np.empty(0, np.int32), *(rows[item] for item in order)])
    return FrequentItems(
        [conditions[item] for item in order],
        np.array(attributes, np.int64)[order],
        RaggedArray(starts, entries),
    )


def _find_frequent_itemsets(
    problem: RulesProblem, items: FrequentItems, roles: Ints, min_count: int, check_limits: Callable[[], None]
) -> Ints:
    count, supports = len(roles), np.diff(items.rows.starts)
    entry_items = np.repeat(np.arange(count, dtype=np.int32), supports)
    baskets = itemsets.group_by_key(items.rows.entries, entry_items, problem.row_count)
    max_node_count = MAX_ITEMSETS + 2 * count
    trie = _extend_rows(np.empty((0, 5), np.int32), 2 * count, max_node_count)
    trie[:count] = np.column_stack(np.broadcast_arrays(np.arange(count), supports, -1, 0, 0))
    traversal = itemsets.create_traversal(count, len(entry_items), problem.options.max_conditions)
    while not itemsets.extend_trie(items.rows, baskets, roles, min_count, trie, traversal):
        check_limits()
        if traversal.state[itemsets.NODES] > MAX_ITEMSETS:
            raise _build_limit_error(
                f"{MAX_ITEMSETS:,} combinations of values meet the minimum support", problem, min_count
            )
        trie = _extend_rows(trie, traversal.state[itemsets.NODES] + count, max_node_count)
    return trie[: traversal.state[itemsets.NODES]]


def _extend_rows(array: Array, min_length: int, max_length: int) -> Array:
    """Return `array`, or a longer copy if it has fewer than `min_length` rows."""
    if len(array) >= min_length:
        return array
    length = min(max(_GROWTH_FACTOR * len(array), min_length, _INITIAL_LENGTH), max_length)
    require_memory(length * array.itemsize * math.prod(array.shape[1:]), "the rules of `keep: all`")
    extended = track_arrays(np.empty((length, *array.shape[1:]), array.dtype), "the rules of `keep: all`")
    extended[: len(array)] = array
    return extended


def _iter_rule_batches(trie: Ints, roles: Ints, max_conditions: int) -> Iterator[Ints]:
    path, node = np.zeros(max_conditions + 1, np.int64), 0
    out = np.empty((3, _BATCH_SIZE + len(roles) * len(path)), np.int32)
    while True:
        node, rule_count = itemsets.generate_rules(trie, node, roles, path, out)
        yield out[:, :rule_count]
        if node == len(trie):
            return


def _select_allowed_rules(
    problem: RulesProblem, trie: Ints, attributes: Ints, nodes: Ints, consequents: Ints
) -> Bools | bool:
    """Select the rules that are not tautologies and that use every `must_use` column."""
    required = [
        attribute_index
        for attribute_index, attribute in enumerate(problem.attributes)
        if attribute.is_required
    ]
    # Two values of one column never share a row, so only derived columns can make a tautology here.
    if not required and np.count_nonzero(problem.tautologies) == np.count_nonzero(
        problem.tautologies.diagonal()
    ):
        return True
    used = np.full((len(nodes), problem.options.max_conditions), -1, np.int32)
    itemsets.write_antecedents(trie, nodes, consequents, attributes.astype(np.int32), used)
    allowed = ~(problem.tautologies[attributes[consequents, None], used] & (used >= 0)).any(axis=1)
    for attribute_index in required:
        allowed &= (used == attribute_index).any(axis=1)
    return np.asarray(allowed)


def _build_limit_error(
    exceeded_limit: str, problem: RulesProblem, min_count: int, other_remedy: str = ""
) -> InputError:
    current_threshold = f"now {min_count:,} of {problem.row_count:,} rows"
    suggested_support = min(
        max(4 * min_count / problem.row_count, 0.01), 0.5 + min_count / problem.row_count / 2
    )
    huge_baskets = find_huge_baskets(problem)[1]
    return InputError(
        f"over {exceeded_limit}, which is the limit for `keep: all`; "
        f"raise the threshold on support ({current_threshold}){other_remedy}, "
        f"as in `require: support >= {suggested_support:.2g}`, or lower `max_conditions`"
        + (f"; or remove {huge_baskets}" if huge_baskets else ""),
        problem.options.get_key_location("keep"),
    )
