"""Checking written rules against a table, so that a misspelt column or value is an error."""

import math
from collections.abc import Sequence
from dataclasses import replace

from genlore_core.errors import DiagnosticCollector, InputError, SourceLocation, format_suggestion
from genlore_core.results.conditions import EMPTY, Condition, parse_number_literal
from genlore_core.results.rules import Rules
from genlore_core.rules.language.matcher import Matcher
from genlore_core.tables.table import Table

_MAX_ERRORS = 100


def validate_rules(rules: Rules, locations: Sequence[SourceLocation], table: Table) -> None:
    """Raise InputError for the conditions that `table` cannot meet, each at the first rule that has it."""
    matcher, diagnostics, checked = Matcher(table), DiagnosticCollector(), {-1}
    for antecedent, consequent, location in zip(
        rules.antecedents.tolist(), rules.consequents.tolist(), locations, strict=True
    ):
        for index in (*antecedent, consequent):
            if index not in checked and len(diagnostics.diagnostics) < _MAX_ERRORS:
                checked.add(index)
                with diagnostics.collect(location):
                    _validate_condition(rules.vocabulary[index], matcher)
    diagnostics.raise_if_any()


def _validate_condition(condition: Condition, matcher: Matcher) -> None:
    column_index = matcher.get_column_index(condition)
    column = column_index.column
    if column.missing.all():
        return
    if condition.kind == "range" and all(map(math.isnan, column_index.numbers)):
        raise InputError(f'{condition.text} compares with a number, but "{column.name}" holds text')
    if condition.kind not in ("values", "has") or column.has_dates:
        return
    for value in condition.values:
        if (
            value == EMPTY
            or matcher.match_condition(replace(condition, values=(value,), negated=False)).any()
        ):
            continue
        if column.kind != "numbers":
            raise InputError(
                f'no row has "{value}" in "{column.name}"{format_suggestion(value, column.labels)}'
            )
        if math.isnan(parse_number_literal(value)) and value.casefold() not in ("true", "false"):
            raise InputError(f'"{column.name}" holds numbers, so it cannot be compared with "{value}"')
