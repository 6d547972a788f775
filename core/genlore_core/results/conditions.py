"""One condition of a rule, in canonical form, and its text."""

import ast
import json
import keyword
import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from genlore_core.iso_dates import format_timestamp, parse_iso_timestamp

DefinitionTexts = tuple[tuple[str, str], ...]
BASKET_COLUMN = "items"
EMPTY = ""
"""The value of an empty cell."""
DATES = ("dates",)
"""The `values` of a range whose bounds are timestamps."""


@dataclass(frozen=True)
class Condition:
    """A test of one column. An empty cell fails it, unless it lists `EMPTY` and is not negated.

    values: the cell is one of `values`. range: `low <= cell <= high`; a strict bound is the next float.
    has: the cell's list holds `values[0]`. holds: `column` is a formula, or a `let`, and it is true.
    mean: only a consequent, that the covered rows' mean is high, or low if negated; in a regression list,
    that it is `low`, which equals `high`. As a test of a row: the cell is in the column's upper half.
    """

    column: str
    kind: Literal["values", "range", "has", "holds", "mean"]
    values: tuple[str, ...] = ()
    negated: bool = False
    low: float = -math.inf
    high: float = math.inf
    definitions: DefinitionTexts = ()
    """The definitions that a derived column needs, by name."""

    @classmethod
    def from_values(
        cls, column: str, values: Iterable[str], negated: bool = False, definitions: DefinitionTexts = ()
    ) -> Self:
        distinct = {value.casefold(): value for value in values}
        return cls(
            column,
            "values",
            tuple(distinct[key] for key in sorted(distinct)),
            negated,
            definitions=definitions,
        )

    @cached_property
    def text(self) -> str:
        name = format_column_name(self.column)
        if self.kind == "range":
            return _format_range(name, self)
        if self.kind == "mean":
            return f"{name} is {'about ' * (self.low == self.high)}{self.prediction}"
        if self.kind == "holds":
            formula = self.column if self.column.isidentifier() else f"({self.column})"
            return f"not {formula}" if self.negated else formula
        quoted = [json.dumps(value, ensure_ascii=False) for value in self.values]
        if self.kind == "has" and self.column == BASKET_COLUMN:
            return f"{'not ' * self.negated}has({quoted[0]})"
        if self.kind == "has":
            return f"{quoted[0]} {'not ' * self.negated}in {name}"
        if len(quoted) == 1:
            number = parse_number_literal(self.values[0])
            is_number = (
                self.negated and math.isfinite(number) and format_number_literal(number) == self.values[0]
            )
            literal = self.values[0] if is_number or self.values[0] in ("True", "False") else quoted[0]
            return f"{name} {'!=' if self.negated else '=='} {literal}"
        return f"{name} {'not ' * self.negated}in [{', '.join(quoted)}]"

    @property
    def is_date_range(self) -> bool:
        return self.kind == "range" and self.values == DATES

    @property
    def tests_emptiness(self) -> bool:
        """Whether an empty cell is an answer to this test, as for `c != ""`, and not an unknown value."""
        return self.kind == "values" and EMPTY in self.values and (len(self.values) == 1 or not self.negated)

    def format_bound(self, end: Literal["low", "high"]) -> tuple[str, str]:
        """Return an operator and a literal for a range, preferring `< 10` to `<= 9.999999999999998`."""
        bound, outward = (self.low, -math.inf) if end == "low" else (self.high, math.inf)
        if self.is_date_range and math.isfinite(bound):
            closed = format_timestamp(bound)
            return "<=" if parse_iso_timestamp(closed) == bound else "<", f'"{closed}"'
        closed, strict = format_number_literal(bound), format_number_literal(math.nextafter(bound, outward))
        return ("<", strict) if len(strict) + 3 < len(closed) else ("<=", closed)

    @cached_property
    def subject(self) -> tuple[str, str, DefinitionTexts]:
        """What is tested: a column, or one entry of a list column. A rule has one condition on each."""
        column = self.column if self.kind == "holds" else self.column.casefold()
        if self.kind == "mean":
            return f"mean({column})", "", self.definitions
        return column, self.values[0].casefold() if self.kind == "has" else "", self.definitions

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Equal for conditions that mean the same. Sorting by it gives a rule's canonical order."""
        is_empty_implied = self.negated and len(self.values) > 1
        folded = tuple(value.casefold() for value in self.values if value or not is_empty_implied)
        return *self.subject, self.kind, self.negated, folded, self.low, self.high

    @cached_property
    def columns(self) -> frozenset[str]:
        """The names of its own column and of those that its formulas read."""
        formulas = [formula for _, formula in self.definitions] + [self.column] * (self.kind == "holds")
        names = {self.column}
        for node in (node for formula in formulas for node in ast.walk(ast.parse(formula))):
            match node:
                case ast.Name(name) | ast.Call(ast.Name("col"), [ast.Constant(str(name))]):
                    names.add(BASKET_COLUMN if name == "has" else name)
        return frozenset(names)

    @property
    def prediction(self) -> str:
        """The value that a rule with this consequent predicts."""
        if self.kind == "mean":
            direction = "low" if self.negated else "high"
            return format_number_literal(self.low) if self.low == self.high else direction
        if self.kind == "holds":
            return "false" if self.negated else "true"
        if self.kind == "range":
            format_value = format_timestamp if self.is_date_range else format_number_literal
            return format_value(self.low) if self.low == self.high else self.text
        return self.values[0] if len(self.values) == 1 and self.values[0] and not self.negated else self.text

    def negate(self) -> "Condition":
        if self.kind != "range":
            return replace(self, negated=not self.negated)
        if self.low == self.high:
            return Condition.from_values(self.column, [self.prediction], True, self.definitions)
        if self.low == -math.inf:
            return replace(self, low=math.nextafter(self.high, math.inf), high=math.inf)
        if self.high == math.inf:
            return replace(self, low=-math.inf, high=math.nextafter(self.low, -math.inf))
        return Condition(self.text, "holds", negated=True, definitions=self.definitions)


def format_column_name(name: str) -> str:
    is_plain = name.isidentifier() and not keyword.iskeyword(name) and name not in ("pi", "true", "false")
    is_plain = is_plain and name.lower() not in ("if", "then")
    # Python's parser normalises names, and would then look for another column.
    if is_plain and unicodedata.is_normalized("NFKC", name):
        return name
    return f"col({json.dumps(name, ensure_ascii=False)})"


def format_number_literal(number: float) -> str:
    """Return the shortest text that reads back as the same float."""
    return repr(float(number) + 0.0).removesuffix(".0")


def parse_number_literal(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _format_range(name: str, condition: Condition) -> str:
    low, high = condition.low, condition.high
    if low == high and math.isinf(low):  # formulas have no word for infinity
        return f"{name} {'>' if low > 0 else '<'} {math.nextafter(low, 0)!r}"
    (lower_operator, lower), (upper_operator, upper) = (
        condition.format_bound("low"),
        condition.format_bound("high"),
    )
    if low == high:
        return f"{name} == {lower if condition.is_date_range else format_number_literal(low)}"
    if high == math.inf:
        return f"{name} {lower_operator.replace('<', '>')} {lower}"
    return (
        f"{name} {upper_operator} {upper}"
        if low == -math.inf
        else f"{lower} {lower_operator} {name} {upper_operator} {upper}"
    )
