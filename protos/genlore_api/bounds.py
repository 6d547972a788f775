"""The sentences that state a run's bound, which the command line and the reports share."""

from genlore_api.formatting import format_distinct_numbers, inflect_unit
from genlore_api.v1.runs_pb2 import Run, Term

"""The range of significant digits that are tried on two numbers that `format_number` makes equal."""


def describe_bound(run: Run) -> str:
    """State what is proved about the run's score. Return an empty string if it has no bound."""
    subject = "no repair with as few moves" if run.action == "repair" else "no result"
    if _has_tiers(run):
        return _describe_tier_bounds(run, subject)
    if not run.HasField("bound"):
        return ""
    if not run.gap:
        return f"Proved: {subject} has a better score."
    score, bound = format_distinct_numbers([run.score, run.bound])
    if run.terms and not any(term.HasField("bound") for term in run.terms):
        return f"A better result may exist. The only proved bound, {bound}, is too loose to limit any term."
    direction = "below" if run.lower_is_better else "above"
    return (
        f"A better result may exist. Proved: {subject} scores {direction} {bound}. "
        f"This one scores {score}, a gap of {_format_gap(run.gap)}."
    )


def _has_tiers(run: Run) -> bool:
    """A `criterion` makes tiers within one priority, which only the search's parameters show."""
    return "tiers" in run.parameters or len({term.priority for term in run.terms if term.weight}) > 1


def _describe_tier_bounds(run: Run, subject: str) -> str:
    """Name the tiers that are proved, from the highest down to the first that is not."""
    if run.HasField("bound") and not run.gap:
        return f"Proved: {subject} is better in any tier without being worse in a higher one."
    terms = [term for term in run.terms if term.weight]
    unproved = [t.priority for t in terms if not (t.HasField("bound") and t.bound.limit == t.bound.value)]
    if proved := [term.priority for term in terms if term.priority > max(unproved, default=term.priority)]:
        return (
            f"Proved: {subject} is better at priority {min(proved)} or above. A lower tier may still improve."
        )
    return "A better result may exist." if any(term.HasField("bound") for term in terms) else ""


def describe_term_bounds(run: Run) -> list[str]:
    """State how far each term can improve, unless that adds nothing to `describe_bound`."""
    has_other_terms = sum(term.weight > 0 for term in run.terms) > 1
    if has_other_terms and run.HasField("bound") and not run.gap:
        return []
    return [
        _describe_term_bound(term, has_other_terms)
        for term in run.terms
        if term.HasField("bound") and (has_other_terms or term.bound.unit or term.bound.value != run.score)
    ]


def _describe_term_bound(term: Term, has_other_terms: bool) -> str:
    bound = term.bound
    value, limit = format_distinct_numbers([bound.value, bound.limit])
    separator = "" if bound.unit.startswith("%") else " "
    current = f"{term.label}: now {value}{separator}{inflect_unit(bound.unit, bound.value)}".rstrip()
    if bound.limit == bound.value:
        return f"{current}. That is the best possible{' unless another term gets worse' * has_other_terms}."
    direction = "below" if bound.limit < bound.value else "above"
    condition = " unless another term gets worse" if has_other_terms else ""
    return f"{current}. It cannot go {direction} {limit}{'' if separator else '%'}{condition}."


def _format_gap(gap: float) -> str:
    if gap > 1:
        return "over 100%"
    return "under 0.01%" if gap < 1e-4 else f"{gap:.2%}"
