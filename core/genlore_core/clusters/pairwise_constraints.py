"""Must-link (`together`) and cannot-link (`apart`) constraints, as pairs of row indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Ints
from genlore_core.objective.pairs import PairSet, resolve_pairs, select_cannot_links, select_must_links
from genlore_core.problem import Problem
from genlore_core.results.run import Conflict
from genlore_core.spec.clusters import ClustersEncoding
from genlore_core.spec.terms import Term
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_items, format_people, format_person


class PairwiseConstraint(NamedTuple):
    """One `together` or `apart` term."""

    term: Term
    pairs: Ints
    """Row indices, with shape (n, 2)."""
    clique_size: int
    """For cannot-links, a lower bound on the size of the largest clique in the graph of the pairs."""

    @property
    def is_must_link(self) -> bool:
        return self.term.term_type == "together"


@dataclass(frozen=True)
class PairwiseConstraints:
    """All the pairwise constraints of a spec."""

    constraints: Sequence[PairwiseConstraint]
    row_count: int

    @cached_property
    def components(self) -> Ints | None:
        """Each row's must-link component, or None if there are no must-links."""
        pairs = self._collect_pairs(is_must_link=True)
        if not len(pairs):
            return None
        return PairSet.from_arrays(self.row_count, pairs[:, 0], pairs[:, 1]).label_components()

    @cached_property
    def cannot_links(self) -> Ints:
        return self._collect_pairs(is_must_link=False)

    def prove_infeasibility(self, items: Table, max_cluster_count: int, max_size: int) -> Conflict | None:
        """Return a conflict if a counting argument shows that no clustering is feasible."""
        components = self.components
        must_link_labels = [
            constraint.term.label for constraint in self.constraints if constraint.is_must_link
        ]
        for constraint in self.constraints:
            if constraint.is_must_link or not len(constraint.pairs):
                continue
            if constraint.clique_size > max_cluster_count:
                reason = (
                    f"{constraint.clique_size:,} rows must all be apart, "
                    f"and `count` allows {max_cluster_count}."
                )
                return Conflict([constraint.term.label], True, reason)
            if components is not None:
                first, second = components[constraint.pairs].T
                contradictions = [
                    f"{format_person(items, a)} and {format_person(items, b)}"
                    for a, b in constraint.pairs[first == second]
                ]
                if contradictions:
                    reason = f"These must be both together and apart: {format_items(contradictions, {})}."
                    return Conflict([*must_link_labels, constraint.term.label], True, reason)
        if components is not None and (sizes := np.bincount(components)).max() > max_size:
            members = np.flatnonzero(components == sizes.argmax())
            reason = (
                f"{len(members):,} rows must be together ({format_people(items, members)}), "
                f"and `size` allows {max_size}."
            )
            return Conflict([*must_link_labels, "size"], True, reason)
        return None

    def _collect_pairs(self, is_must_link: bool) -> Ints:
        pair_arrays = [
            constraint.pairs for constraint in self.constraints if constraint.is_must_link == is_must_link
        ]
        return np.concatenate([np.empty((0, 2), np.int64), *pair_arrays])


def compile_pairwise_constraint(term: Term, problem: Problem[ClustersEncoding]) -> PairwiseConstraint:
    """Resolve the term's argument: a pair table, a column of people, or `same(COLUMN)`."""
    pairs = resolve_pairs(term.argument, problem, problem.run_inputs.departed_ids)
    clique_size = 2
    if term.term_type == "together":
        links = select_must_links(pairs, term.argument, problem.definitions.notes)
    elif isinstance(pairs, PairSet):
        links = select_cannot_links(pairs)
    else:
        links = PairSet.from_equal_codes(pairs, term.argument)
        clique_size = int(np.bincount(pairs[pairs >= 0], minlength=1).max())
    return PairwiseConstraint(
        term, np.column_stack([links.first, links.second]).astype(np.int64), clique_size
    )
