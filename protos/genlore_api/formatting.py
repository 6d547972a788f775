"""Formatting that the command line and the reports share."""

import math
import re
from collections.abc import Sequence

_MIN_DIGITS, _MAX_DIGITS = 5, 17
_OBJECTIVE_DIGITS = 10
"""Values of a term that agree in this many digits differ only by rounding."""
_SINGULAR_SUBSTITUTIONS = {
    r"^(?!for )(\w+ )?(formula|group|item|meeting|member|move|pair|point|return|role|value)s\b": r"\1\2",
    r"^(\w+ )?entries\b": r"\1entry",
    r"\bthat (never )?(break|differ|meet|share)\b": r"\g<0>s",
    r"^(of [\d,]+(?: \w+)?) are\b": r"\1 is",
}
"""Patterns for the plural nouns and verbs in the built-in terms' units, with their singular replacements."""

STOP_REASONS = {
    "optimal": "the result is proved optimal",
    "target": "it reached the target score",
    "impossible": "the constraints are proved impossible to meet",
    "stalled": "it was finding no more improvements",
    "settled": "its improvements had become very small",
    "seconds": "it reached the time limit",
    "deadline": "the caller's deadline was near",
    "cancelled": "it was cancelled",
    "generations": "it reached the generation limit",
    "evaluations": "it reached the evaluation limit",
}


def format_number(number: float) -> str:
    if not math.isfinite(number):
        return "undefined"
    if number == round(number) and abs(number) < 1e15:
        return f"{round(number):,}"
    return f"{number:,.1f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def format_count(count: int, noun: str) -> str:
    """Format a count with a regular noun, for the clients, which may not import the core's helper."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def inflect_unit(unit: str, value: float) -> str:
    """Return a term's `unit` in the singular if `value` is displayed as 1."""
    if format_number(value) == "1":
        for pattern, replacement in _SINGULAR_SUBSTITUTIONS.items():
            unit = re.sub(pattern, replacement, unit, count=1)
    return unit


def format_quantity(value: float, unit: str) -> str:
    return f"{format_number(value)} {inflect_unit(unit, value)}".rstrip()


def format_distinct_numbers(numbers: Sequence[float]) -> list[str]:
    """Format numbers with enough digits to distinguish those that differ."""
    texts = [format_number(number) for number in numbers]
    for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        if "undefined" in texts or len({float(text.replace(",", "")) for text in texts}) == len(set(numbers)):
            break
        texts = [f"{number:,.{digits}g}" for number in numbers]
    return texts


def format_objective_values(values: Sequence[float]) -> list[str]:
    """Format one term's values in a Pareto front."""
    return format_distinct_numbers([float(f"{value:.{_OBJECTIVE_DIGITS}g}") for value in values])
