"""Dividing the fitness into tiers, by each term's priority and each component's precedence."""

from collections.abc import Sequence
from typing import NamedTuple

from genlore_core.groups.problem import GroupingTerm
from genlore_core.objective.tiers import Tier


class GroupingTier(NamedTuple):
    tier: Tier
    terms: Sequence[GroupingTerm]
    """With only this tier's components, and with their weights divided by its scale."""


def split_terms(fitness: Sequence[GroupingTerm]) -> list[GroupingTier]:
    """Return the tiers, highest first. A term's components share its weight equally."""
    terms_by_key: dict[tuple[int, int], list[GroupingTerm]] = {}
    for entry in fitness:
        if not (entry.weight and entry.term):
            continue
        for precedence in {component.precedence for component in entry.components}:
            components = [component for component in entry.components if component.precedence == precedence]
            weight = entry.weight * (len(components) / len(entry.components))
            part = entry._replace(components=components, weight=weight)
            terms_by_key.setdefault((entry.term.priority, precedence), []).append(part)
    tiers = []
    for key, terms in sorted(terms_by_key.items(), key=lambda item: item[0], reverse=True):
        scale = max(term.weight for term in terms)
        tiers.append(GroupingTier(Tier(key[0], scale), [t._replace(weight=t.weight / scale) for t in terms]))
    return tiers
