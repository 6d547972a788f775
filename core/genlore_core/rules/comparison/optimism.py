"""Estimating by how much a mined rule's measures on its own table exceed those in the population.

As in an information criterion, each choice that the search fits to the rows costs a fixed amount. The unit
is the measure's standard error, so the estimate applies to a confidence and to a mean alike.
"""

from dataclasses import dataclass

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.results.rule_evidence import PooledEvidence
from genlore_core.results.rules import Rules


@dataclass(frozen=True)
class OptimismParams:
    """The values were fitted to rules that were mined on samples of synthetic and real tables.

    Attributes:
        selection_bias: The optimism of a rule that was selected among many, in standard errors.
        bound_bias: What each numeric bound that the search tuned adds to it.
    """

    selection_bias: float = 0.5
    bound_bias: float = 0.4


_PARAMS = OptimismParams()


def estimate_optimism(rules: Rules, pooled: PooledEvidence) -> Floats:
    """Return each rule's optimism in standard errors. It is 0 for a rule that was not mined."""
    bound_counts = np.zeros(len(rules.vocabulary) + 1)  # the last entry is for the padding, -1
    for index in rules.list_used_conditions().tolist():
        if (condition := rules.vocabulary[index]).kind == "range" and condition.low < condition.high:
            bound_counts[index] = np.isfinite([condition.low, condition.high]).sum()
    totals = bound_counts[rules.antecedents].sum(axis=1) + bound_counts[rules.consequents]
    optimism = _PARAMS.selection_bias + _PARAMS.bound_bias * totals * pooled.has_tuned_bounds
    return np.where((pooled.tuned[1] > 0) & (rules.lengths > 0), optimism, 0.0)


def count_optimistic_hits(optimism: Floats, tuned: Ints) -> Ints:
    """Convert `optimism` to a number of hits in `tuned`, by Agresti and Coull's standard error."""
    hits, covered = tuned[:2]
    rate = (hits + 2) / (covered + 4)
    return np.asarray(np.minimum(np.rint(optimism * np.sqrt(covered * rate * (1 - rate))), hits), np.int64)
