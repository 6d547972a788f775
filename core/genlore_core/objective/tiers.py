"""Dividing the fitness terms into tiers by `priority`, for every encoding."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr
from genlore_core.objective.terms import CompiledTerm
from genlore_core.spec.models import Spec
from genlore_core.spec.terms import Term


class Tier(NamedTuple):
    priority: int
    scale: float
    """The largest weight of its terms. The search divides their weights by it."""


def list_tiers(terms: Iterable[Term]) -> list[Tier]:
    """Return the tiers, highest first. A term with weight 0 is in none."""
    scales: dict[int, float] = {}
    for term in terms:
        scales[term.priority] = max(term.weight, scales.get(term.priority, 0))
    return sorted((Tier(*entry) for entry in scales.items() if entry[1]), reverse=True)


def count_tiers(terms: Iterable[Term]) -> int:
    return len(list_tiers(terms))


def split_formulas(terms: Sequence[CompiledTerm[Expr]]) -> dict[Tier, list[CompiledTerm[Expr]]]:
    """Return the terms of each tier, with their weights divided by its scale."""
    return {
        tier: [
            CompiledTerm(
                entry.term.model_copy(update={"weight": entry.term.weight / tier.scale}), entry.value
            )
            for entry in terms
            if entry.term.weight and entry.term.priority == tier.priority
        ]
        for tier in list_tiers(entry.term for entry in terms)
    }


def validate_tiers(spec: Spec[Any], tier_count: int) -> None:
    """Raise `InputError` if there are several tiers, and a setting needs a single score."""
    if tier_count < 2:
        return
    if spec.search.pareto:
        raise InputError(
            "search.pareto trades the terms against each other, and tiers forbid that; "
            "remove `pareto`, or each `priority` and `criterion`",
            spec.search.get_key_location("pareto"),
        )
    if spec.search.stop.target is not None:
        raise InputError(
            "search.stop.target is a score, and with tiers a better score need not be a better solution; "
            "remove `target`, or state the value under `constraints`",
            spec.search.stop.get_key_location("target"),
        )
