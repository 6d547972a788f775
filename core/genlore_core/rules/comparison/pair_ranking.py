"""Choose, among a rule's generalisations, the one that decides its verdict."""

from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import kernel
from genlore_core.results.rules import Verdict
from genlore_core.rules.comparison.subsumption_index import OPPOSED, SAME, RulePairs

TOLERANCE = 1e-12
NUMBER_MASK = 0xFFFFFFFF
VERDICT_SHIFT = 48
NO_RANK = Verdict.NEW << VERDICT_SHIFT
_CONTRADICTS, _EXCEPTION, _SUBSUMED = (
    verdict << VERDICT_SHIFT for verdict in (Verdict.CONTRADICTS, Verdict.EXCEPTION, Verdict.SUBSUMED)
)


class RankedRules(NamedTuple):
    """One side of some `RulePairs`. The other fields are as in the comparator."""

    numbers: Ints
    """Each rule's index in the comparator."""
    antecedents: Ints
    ranks: Ints
    priority: Ints
    confidence: Floats
    current_confidence: Floats


def pack_ranks(numbers: Ints, lengths: Ints, stored_count: int) -> Ints:
    """Return sort keys that put stored rules before new ones, then shorter ones, then lower `numbers`."""
    return np.asarray((lengths.astype(np.int64) + (numbers >= stored_count) * 256) << 32 | numbers)


@kernel
def rank_pairs(
    pairs: RulePairs, queries: RankedRules, others: RankedRules, matches: Ints, ranks: Ints
) -> None:
    """Lower each query's two `ranks`: that of its verdict's cause, and that of a rule that subsumes it.

    Each is the verdict, shifted by `VERDICT_SHIFT`, plus the rank of the more general rule. A query ignores
    its entry in `matches`.
    """
    for index in range(len(pairs.query)):
        a, b, relation = pairs.query[index], pairs.match[index], pairs.relation[index]
        rank = others.ranks[b]
        is_earlier = (others.priority[b] < queries.priority[a]) & (rank & NUMBER_MASK != matches[a])
        if relation == SAME:
            is_subsumed = queries.current_confidence[a] <= others.current_confidence[b] + TOLERANCE
            rank = _SUBSUMED | rank if is_earlier & is_subsumed else NO_RANK
            ranks[a, 0], ranks[a, 1] = min(ranks[a, 0], rank), min(ranks[a, 1], rank)
        elif (
            is_earlier
            and relation == OPPOSED
            and queries.confidence[a] + others.confidence[b] > 1 + TOLERANCE
        ):
            is_equal = True
            for position in range(others.antecedents.shape[1]):
                is_equal &= others.antecedents[b, position] == queries.antecedents[a, position]
            ranks[a, 0] = min(ranks[a, 0], (_CONTRADICTS if is_equal else _EXCEPTION) | rank)
