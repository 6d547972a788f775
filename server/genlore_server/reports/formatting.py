"""Format terms, rule conditions and percentages as English text."""

import math
from collections.abc import Sequence

from genlore_core.results.conditions import BASKET_COLUMN, EMPTY, Condition
from genlore_core.results.run import ConstraintResult, TermResult

_TERM_TEMPLATES = {
    "maximize": "Raise {}",
    "minimize": "Lower {}",
    "balance": "Groups alike in {}",
    "diverse": "A mix of {} in each group",
    "similar": "Members alike in {}",
    "together": "Keep together: {}",
    "apart": "Keep apart: {}",
    "each_gets": "Everybody with some of their {}",
    "never_alone": "No group has just one member with {}",
    "prefer": "Everybody near their first choice ({})",
    "overlap": "Members share their {}",
    "pin": "Pinned to a group: {}",
    "require": "{}",
}
_CONSTRAINT_TEMPLATES = _TERM_TEMPLATES | {"diverse": "No two in a group with the same {}"}
_FIXED_DESCRIPTIONS = {
    ("no_repeats", "published"): "Nobody with a partner from an earlier grouping",
    ("no_repeats", "rounds"): "No two meet twice",
    ("meet", "rounds"): "Everybody meets everybody",
}
"""By term type and argument, for terms whose argument is a keyword."""

_NUMBER_WORDS = ("over", "at least", "under", "at most")
_DATE_WORDS = ("after", "on or after", "before", "on or before")


def describe_term(term: TermResult | ConstraintResult) -> str:
    """Describe a fitness term or a constraint in English, or return its label if its type has no template."""
    if description := _FIXED_DESCRIPTIONS.get((term.term_type, term.argument)):
        return description
    templates = _CONSTRAINT_TEMPLATES if isinstance(term, ConstraintResult) else _TERM_TEMPLATES
    template = templates.get(term.term_type)
    return term.label if template is None else template.format(term.argument)


def format_percent(fraction: float | None) -> str:
    """Format `fraction` as a whole percentage, without rounding up to 100% or down to 0%."""
    if fraction is None or not math.isfinite(fraction):
        return ""
    if 0.995 <= fraction < 1:
        return ">99%"
    if 0 < fraction <= 0.005:
        return "<1%"
    return f"{fraction:.0%}"


def describe_condition(condition: Condition) -> str:
    column, negated = condition.column, condition.negated
    match condition.kind:
        case "range":
            return f"{column} is {_describe_range(condition)}"
        case "mean":
            return f"{column} is {'about ' * (condition.low == condition.high)}{condition.prediction}"
        case "holds":
            return f"{column} is {'false' if negated else 'true'}"
        case "has" if column == BASKET_COLUMN:
            item = _quote_values(condition.values)[0]
            return f"no {item}" if negated else item
        case "has":
            return f"{column} {'lacks' if negated else 'includes'} {_quote_values(condition.values)[0]}"
    if condition.values == (EMPTY,):
        return f"{column} is {'given' if negated else 'empty'}"
    *others, last = _quote_values(condition.values)
    if not others:
        return f"{column} is not {last}" if negated else f"{column} is {last}"
    if negated:
        return f"{column} is neither {', '.join(others)} nor {last}"
    return f"{column} is {', '.join(others)} or {last}"


def _quote_values(values: Sequence[str]) -> list[str]:
    """Quote each value, since it may contain a comma, `and` or `or`."""
    return [f"“{value}”" if value else "empty" for value in values]


def _describe_range(condition: Condition) -> str:
    low, high = condition.low, condition.high
    if low == high:
        return condition.prediction
    (low_operator, low_text), (high_operator, high_text) = (
        condition.format_bound("low"),
        condition.format_bound("high"),
    )
    low_text, high_text = low_text.strip('"'), high_text.strip('"')
    above, from_low, below, to_high = _DATE_WORDS if condition.is_date_range else _NUMBER_WORDS
    if math.isfinite(high - low) and low_operator == high_operator == "<=":
        return f"from {low_text} to {high_text}"
    bounds = []
    if math.isfinite(low):
        bounds.append(f"{above if low_operator == '<' else from_low} {low_text}")
    if math.isfinite(high):
        bounds.append(f"{below if high_operator == '<' else to_high} {high_text}")
    return " but ".join(bounds) or "given"
