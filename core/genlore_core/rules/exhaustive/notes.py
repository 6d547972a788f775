"""What a reader of every rule should know: rules that were cut off, and baskets that cause most of them."""

import numpy as np

from genlore_core.errors import format_list
from genlore_core.kernels.arrays import Ints
from genlore_core.results.rules import RuleSet
from genlore_core.rules.exhaustive import itemsets
from genlore_core.rules.exhaustive.itemsets import ANTECEDENT, ITEM, PARENT, SUPPORT, RaggedArray
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.problem import RulesProblem
from genlore_core.spec.rules import MAX_CONDITIONS
from genlore_core.tables.table import format_count

_SAMPLED_NODES = 50_000
_PROBE_WORK = 20_000_000
"""The item occurrences to scan in the search for a longer frequent itemset."""
_MAX_PROBES = 200
_SAMPLED_RULES = 500
_MAX_HUGE_BASKET_FRACTION = 0.01
_MIN_HUGE_BASKET_LIMIT = 3
"""That fraction of the baskets counts as a few, or this many if that is more."""
_HUGE_BASKET_FACTOR = 3
"""A huge basket has more than this many times the median number of items."""


def describe_length_limit(
    problem: RulesProblem, trie: Ints, item_rows: RaggedArray, roles: Ints, min_count: int
) -> list[str]:
    """Return a note if one of the most frequent itemsets of the maximum length has a frequent extension."""
    max_conditions = problem.options.max_conditions
    nodes = np.arange(0, len(trie), 1 + len(trie) // _SAMPLED_NODES)
    nodes = nodes[itemsets.count_conditions(trie, nodes) == max_conditions]
    probe_count = min(1 + _PROBE_WORK // max(len(item_rows.entries), 1), _MAX_PROBES)
    for node in nodes[np.argsort(-trie[nodes, SUPPORT], kind="stable")[:probe_count]].tolist():
        item_counts, is_addable = np.zeros(problem.row_count, np.int8), roles & ANTECEDENT > 0
        while node >= 0:
            item, node = trie[node, ITEM], trie[node, PARENT]
            item_counts[item_rows.entries[item_rows.starts[item] : item_rows.starts[item + 1]]] += 1
            is_addable[item] = False
        is_covered = (item_counts > max_conditions)[item_rows.entries]
        supports = np.add.reduceat(is_covered, item_rows.starts[:-1], dtype=np.int64)
        if (supports[is_addable] >= min_count).any():
            remedy = "; raise it to test them" if max_conditions < MAX_CONDITIONS else ""
            return [
                f"`max_conditions: {max_conditions}` cut off longer rules that have enough support{remedy}."
            ]
    return []


def find_huge_baskets(problem: RulesProblem) -> tuple[Ints, str]:
    """Return the few rows whose lists are far longer than the others, and a description of them."""
    lists = [attribute.column for attribute in problem.attributes if attribute.column.has_lists]
    sizes = sum((np.diff(column.starts) for column in lists), np.zeros(problem.row_count, np.int64))
    median = float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0
    rows = np.flatnonzero(sizes > _HUGE_BASKET_FACTOR * median)
    limit = max(int(_MAX_HUGE_BASKET_FRACTION * problem.row_count), _MIN_HUGE_BASKET_LIMIT)
    rows = rows[np.argsort(-sizes[rows], kind="stable")[:limit]]
    if not len(rows):
        return rows, ""
    ids = format_list([problem.matcher.table.ids[row] for row in rows.tolist()])
    return rows, (
        f"{format_count(len(rows), 'basket')} of {sizes[rows[-1]]:,} or more items, "
        f"where the median is {median:g} ({ids})"
    )


def describe_huge_baskets(problem: RulesProblem, rules: RuleSet, min_count: int) -> list[str]:
    """Return a note if most of a sample of `rules` would lack support without the huge baskets."""
    rows, description = find_huge_baskets(problem)
    if not len(rows) or not len(rules):
        return []
    sample = rules.take(np.arange(0, len(rules), 1 + len(rules) // _SAMPLED_RULES))
    huge_counts = Matcher(problem.matcher.table.take(rows)).compute_counts(sample.rules).count
    fraction = float(np.mean(sample.counts.count - huge_counts < min_count))
    if fraction <= 0.5:
        return []
    return [
        f"About {fraction:.0%} of the rules have enough support only because of {description}. "
        "Remove such baskets, or raise the threshold on support."
    ]
