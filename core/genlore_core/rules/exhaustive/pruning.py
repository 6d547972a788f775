"""`prune: redundant`: dropping each rule that a more general one equals or beats in confidence."""

from collections.abc import Callable

import numpy as np

from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.rules.exhaustive import itemsets
from genlore_core.rules.exhaustive.itemsets import SUPPORT


def find_redundant_rules(trie: Ints, batch: Ints, check_rules: Callable[[Ints], Bools]) -> Bools:
    """Return which rules have a generalisation that meets the constraints with at least their confidence.

    Args:
        trie: The frequent itemsets.
        batch: The rules, in the layout that `generate_rules` writes.
        check_rules: Returns which rules of such a batch meet the constraints.
    """
    sizes, is_redundant = itemsets.count_conditions(trie, batch[0]), np.zeros(batch.shape[1], np.bool_)
    pending = np.flatnonzero(sizes > 1)
    # Each mask selects conditions to drop. Single ones come first, and settle nearly every rule.
    for mask in sorted(range(1, 1 << int(sizes.max(initial=0))), key=int.bit_count):
        rows = pending[(1 << sizes[pending]) - 1 > mask]
        if not len(rows):
            continue
        specific = batch.take(rows, 1)
        general = specific.copy()
        itemsets.drop_conditions(trie, mask, np.empty(int(sizes.max()) + 1, np.int64), general)
        general_counts, counts = (trie[rules[0], SUPPORT].astype(np.int64) for rules in (general, specific))
        is_as_confident = general_counts * specific[2] >= counts * general[2]
        is_redundant[rows[is_as_confident]] = check_rules(general[:, is_as_confident])
        pending = pending[~is_redundant[pending]]
    return is_redundant
