"""Restating a proven bound on the score in each term's own units.

Every feasible solution scores at most `slack` better than the result. So if no other term's contribution
decreases, one term's contribution can increase by at most `slack`.
"""

import math
from dataclasses import replace

from genlore_core.results.run import Result, Solution, StopReason, TermBound, TermMetric

_SCORE_TOLERANCE = 1e-13
"""The rounding error of a score, as a fraction of the magnitude of its terms."""
_IDEAL_TOLERANCE = 1e-6
"""A limit within this fraction of the distance to the term's ideal value is that value."""
_INTEGRALITY_TOLERANCE = 1e-6
"""A limit this close to an integer is reported as that integer."""


def attach_bounds(result: Result[Solution]) -> Result[Solution]:
    """Return `result` with a bound that is consistent with its score, or none, and with its terms' bounds."""
    if result.search.tier_slacks:
        return _attach_tier_bounds(result)
    bound = _reconcile_bound(result)
    result = replace(result, search=replace(result.search, bound=bound))
    if bound is None:
        return result
    slack = abs(bound - result.score)
    terms = [replace(term, bound=_compute_term_bound(term.metric, slack)) for term in result.terms]
    return replace(result, terms=terms)


def _attach_tier_bounds(result: Result[Solution]) -> Result[Solution]:
    """Bound each term by its tier's slack. The score has a bound only if just the last tier can improve."""
    if not result.feasible:
        return result
    slacks = result.search.tier_slacks
    terms = [
        term
        if (slack := slacks.get(term.priority)) is None
        else replace(term, bound=_compute_term_bound(term.metric, slack))
        for term in result.terms
    ]
    *higher_slacks, last_slack = slacks.values()
    bound = None
    if last_slack is not None and all(slack == 0 for slack in higher_slacks):
        bound = result.score + (-last_slack if result.lower_is_better else last_slack)
    return replace(result, terms=terms, search=replace(result.search, bound=bound))


def _reconcile_bound(result: Result[Solution]) -> float | None:
    """Compare the search's bound with the score, which was evaluated again from scratch."""
    bound = result.search.bound
    if not result.feasible or not result.terms:
        return None
    if result.search.stop_reason == StopReason.OPTIMAL:
        return result.score
    if bound is None or not math.isfinite(bound):
        return None
    slack = result.score - bound if result.lower_is_better else bound - result.score
    if abs(slack) <= _SCORE_TOLERANCE * sum(abs(term.contribution) for term in result.terms):
        return result.score
    return bound if slack > 0 else None  # a feasible solution that exceeds a bound refutes it


def _compute_term_bound(metric: TermMetric | None, slack: float) -> TermBound | None:
    """Return None if the term has no weight, or if `slack` would let it reach its ideal value."""
    if metric is None or not metric.fitness_per_unit:
        return None
    if not slack:
        return TermBound(metric.value, metric.value, metric.unit)
    change = slack / metric.fitness_per_unit
    max_change = math.inf if metric.ideal is None else abs(metric.ideal - metric.value)
    if abs(change) >= max_change * (1 - _IDEAL_TOLERANCE):
        return None
    if not math.isfinite(limit := metric.value + change):
        return None
    if abs(limit - round(limit)) < _INTEGRALITY_TOLERANCE * min(abs(change), 1):
        limit = float(round(limit))
    return TermBound(metric.value, limit, metric.unit)
