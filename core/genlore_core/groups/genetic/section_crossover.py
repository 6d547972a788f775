"""Keeping, in each section, the better of an offspring and its parent.

Sections are nearly independent problems. Ranked only as a whole, an offspring's gain in one section would be
lost with its losses in the others. This is partition crossover, with each choice
checked by the full objective, since a formula over all groups can couple the sections.
"""

from collections.abc import Callable

import numpy as np

from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.kernels.arrays import Ints

_MAX_TRIALS = 64
"""More sections than this are tried in random subsets."""
_TRIAL_WORK = 2000
"""The work of a trial, beyond one unit for each accumulator, item and round."""


def inherit_better_sections(
    local_search: LocalSearch,
    child: Ints,
    parent: Ints,
    rng: np.random.Generator,
    raise_if_stopped: Callable[[], None],
) -> int:
    """Copy into `child` each section of `parent` that improves it, and return the work done."""
    structure = local_search.model.structure
    item_subsets = (rng.permutation(len(structure.sections)) % _MAX_TRIALS)[structure.item_sections]
    subsets = np.unique(item_subsets[(child != parent).any(axis=0)])
    best_key = local_search.evaluate_assignment(child)
    for subset in subsets.tolist():
        raise_if_stopped()
        candidate = np.where(item_subsets == subset, parent, child)
        if (key := local_search.evaluate_assignment(candidate)) > best_key:
            child[:], best_key = candidate, key
    return (len(subsets) + 1) * (_TRIAL_WORK + child.size * len(local_search.model.accumulators))
