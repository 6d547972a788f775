"""Proving constraints infeasible before the search.

The proofs are counting arguments on the must-link components and the cannot-link graph, including a greedy
search for a clique with more items than there are groups. Finding no proof does not imply feasibility.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from genlore_core.groups.problem import GroupingProblem, GroupingTerm
from genlore_core.kernels.arrays import Ints
from genlore_core.objective.pairs import PairSet
from genlore_core.results.run import Conflict
from genlore_core.tables.table import format_count
from genlore_core.tables.transforms.person_labels import format_people, format_person

_MAX_CLIQUE_SEARCH_PAIRS = 200_000
"""The number of cannot-link pairs that the clique search reads."""
_MAX_CLIQUE_STARTS = 20
"""The number of highest-degree items from which a clique is grown."""
_MAX_CLIQUE_CANDIDATES = 50
"""The number of items compared for each extension of a clique."""


def prove_infeasibility(grouping_problem: GroupingProblem) -> Conflict | None:
    """Return a set of constraints that is proved infeasible, reduced by a deletion filter; or None."""
    for compiled_term in grouping_problem.constraints:
        for component in compiled_term.components:
            if component.infeasibility_reason:
                return build_proved_conflict([compiled_term], component.infeasibility_reason)
    relevant = [
        term
        for term in grouping_problem.constraints
        if any(
            component.must_link_pairs or component.cannot_links is not None or component.pins is not None
            for component in term.components
        )
    ]
    if not (reason := next(_find_contradictions(grouping_problem, relevant), None)):
        return None
    for compiled_term in list(relevant):
        other_terms = [other for other in relevant if other is not compiled_term]
        if smaller_reason := next(_find_contradictions(grouping_problem, other_terms), None):
            relevant, reason = other_terms, smaller_reason
    return build_proved_conflict(relevant, reason)


def build_proved_conflict(compiled_terms: Sequence[GroupingTerm], reason: str) -> Conflict:
    labels = [compiled_term.label for compiled_term in compiled_terms]
    subject = (
        f'"{labels[0]}" cannot be met'
        if len(labels) == 1
        else f"these cannot all be met: {'; '.join(labels)}"
    )
    return Conflict(labels, True, f"Proved impossible: {subject}, since {reason}.")


def _find_contradictions(
    grouping_problem: GroupingProblem, compiled_terms: Sequence[GroupingTerm]
) -> Iterator[str]:
    """Yield the reasons why the pins, must-links and cannot-links cannot all hold."""
    structure, items = grouping_problem.structure, grouping_problem.builder.problem.items
    components = [component for compiled_term in compiled_terms for component in compiled_term.components]
    if structure.has_unassigned_group or not components:
        return  # the conflicting items could be left unassigned
    pins = np.max(
        [
            np.full(structure.item_count, -1),
            *(component.pins for component in components if component.pins is not None),
        ],
        axis=0,
    )
    representatives = PairSet.from_union(
        structure.item_count,
        [
            PairSet.from_code_chains(pins),
            *(component.must_link_pairs for component in components if component.must_link_pairs),
        ],
    ).find_representatives()
    sizes, max_size = np.bincount(representatives), structure.max_sizes.max()

    group_counts = np.diff(structure.section_starts)

    def format_ids(rows: Sequence[int] | Ints) -> str:
        return format_people(grouping_problem.builder.problem.items, rows, 8)

    def format_pair(first: int, second: int) -> str:
        return f"{format_person(items, first)} and {format_person(items, second)}"

    def describe_clique(rows: Sequence[int] | Ints) -> str:
        group_count = group_counts[structure.item_sections[rows[0]]]
        verb, groups = "is" if group_count == 1 else "are", format_count(group_count, "group")
        return f"{format_ids(rows)} must all be apart, and there {verb} only {groups}"

    for row in np.flatnonzero(structure.item_sections[representatives] != structure.item_sections)[:1]:
        column = grouping_problem.builder.problem.spec.encoding.split_by
        yield f'{format_pair(row, representatives[row])} must be together, and their "{column}" differs'
    if sizes.max() > max_size:
        largest = np.flatnonzero(representatives == sizes.argmax())
        yield f"{format_ids(largest)} must all be together, and no group holds more than {max_size}"
    if (large_count := np.count_nonzero(2 * sizes > max_size)) > structure.group_count:
        yield (
            f"{large_count} sets that must stay together each need "
            f"over half of one of {format_count(structure.group_count, 'group')}"
        )
    divisor = int(np.gcd.reduce(sizes))
    if ((structure.max_sizes // divisor * divisor < structure.min_sizes) & ~structure.is_optional).any():
        yield f"items must stay together in multiples of {divisor}, which the group sizes do not allow"
    first_pinned: dict[int, int] = {}
    for row in np.flatnonzero(pins >= 0).tolist():
        if pins[other := first_pinned.setdefault(int(representatives[row]), row)] != pins[row]:
            yield f"{format_pair(other, row)} must be together, and are pinned to different groups"
    pairs = [
        component.cannot_links for component in components if isinstance(component.cannot_links, PairSet)
    ]
    for codes in (
        component.cannot_links for component in components if isinstance(component.cannot_links, np.ndarray)
    ):
        codes = structure.split_codes(codes)
        counts = np.bincount(codes[codes >= 0], minlength=1)
        excess = np.where(codes >= 0, counts[codes] - group_counts[structure.item_sections], 0)
        if excess.max() > 0:
            yield describe_clique(np.flatnonzero(codes == codes[excess.argmax()]))
        elif (counts**2).sum() <= _MAX_CLIQUE_SEARCH_PAIRS:
            pairs.append(PairSet.from_equal_codes(codes))
    cannot_links = PairSet.from_union(structure.item_count, pairs).unordered
    for pair in np.flatnonzero(representatives[cannot_links.first] == representatives[cannot_links.second])[
        :1
    ]:
        first, second = cannot_links.first[pair], cannot_links.second[pair]
        yield f"{format_pair(first, second)} must be both together and apart"
    cannot_links = structure.select_possible_pairs(cannot_links)
    pair_limits = group_counts[structure.item_sections[cannot_links.first]]
    for limit in np.unique(pair_limits).tolist():
        if clique := _find_large_clique(cannot_links.select_pairs(pair_limits == limit), limit):
            yield describe_clique(clique)


def _find_large_clique(cannot_links: PairSet, max_size: int) -> list[int]:
    """Search greedily for a clique of more than `max_size` items. Return an empty list if none is found."""
    degrees = cannot_links.unweighted.symmetric.compute_out_degrees()
    dense_pairs = cannot_links.select_pairs(
        (degrees[cannot_links.first] >= max_size) & (degrees[cannot_links.second] >= max_size)
    )
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    for first, second in zip(
        dense_pairs.first[:_MAX_CLIQUE_SEARCH_PAIRS].tolist(), dense_pairs.second.tolist(), strict=False
    ):
        neighbours[first].add(second)
        neighbours[second].add(first)
    for start in sorted(neighbours, key=lambda item: -degrees[item])[:_MAX_CLIQUE_STARTS]:
        clique, candidates = [start], neighbours[start]
        while len(clique) <= max_size < len(clique) + len(candidates):
            clique.append(
                max(
                    sorted(candidates)[:_MAX_CLIQUE_CANDIDATES],
                    key=lambda item: len(neighbours[item] & candidates),
                )
            )
            candidates = candidates & neighbours[clique[-1]]
        if len(clique) > max_size:
            return sorted(clique)
    return []
