"""Parsing a rule's text into its canonical form: the inverse of printing it."""

import ast
import math
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from genlore_core import limits
from genlore_core.errors import DiagnosticCollector, InputError, LocatedStr, SourceLocation, get_location
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions
from genlore_core.iso_dates import parse_iso_date, parse_iso_timestamp
from genlore_core.results.conditions import (
    BASKET_COLUMN,
    DATES,
    EMPTY,
    Condition,
    format_number_literal,
    parse_number_literal,
)
from genlore_core.results.rules import ALWAYS, InputRules, Rule, Rules
from genlore_core.rules.language.columns import find_dependencies, is_condition, parse_definitions
from genlore_core.spec.rules import MAX_CONDITIONS
from genlore_core.tables.inference.number_parsing import is_long_integer

MAX_INPUT_RULES = 200_000
_MAX_ERRORS = 100
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_AND = re.compile(r"\band\b")
_NOT_CONJUNCTION = re.compile(r"\b(?:or|if)\b|#")
_START = re.compile(r"\s*(?:if\b\s*)?", re.IGNORECASE)
_THEN = re.compile(r"\bthen\b|=>|->|→", re.IGNORECASE)
_CONFIDENCE = re.compile(r"\bwith confidence\s+(\d*\.?\d+)(%?)\s*$", re.IGNORECASE)
_MEAN_CONSEQUENT = re.compile(r"\sis\s+(?:(high)|(low)|about\s+(-?[\d.]+(?:e[-+]?\d+)?))$", re.IGNORECASE)
_MIRRORED: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
}
_SYNTAX_HINT = 'write a rule as: if absences >= 10 and school == "MS" then result == "fail"'


def parse_rules(lines: Sequence[str], definitions: Mapping[str, str], file: str) -> InputRules:
    """Parse one rule per line, skipping blank lines and comments. All errors are raised together."""
    if len(lines) > MAX_INPUT_RULES:
        raise InputError(f"add at most {MAX_INPUT_RULES:,} rules at a time")
    parsed_definitions, diagnostics = parse_definitions(definitions), DiagnosticCollector()
    named, cache = _index_named_conditions(parsed_definitions), dict[str, list[Condition]]()
    rules, asserted_confidence, line_by_rule = [], [], dict[object, int]()
    for line_number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#") or len(diagnostics.diagnostics) > _MAX_ERRORS:
            continue
        with diagnostics.collect(SourceLocation(file, line_number)):
            rule, confidence = parse_rule(
                LocatedStr(line, SourceLocation(file, line_number, 1)), parsed_definitions, cache
            )
            *conditions, conclusion = (named.get(c.key, c) for c in (*rule.conditions, rule.conclusion))
            rule = Rule(sorted(conditions, key=lambda condition: condition.key), conclusion)
            if not rule.conditions:
                raise InputError(f"a rule needs a condition; {_SYNTAX_HINT}")
            key = rule.key
            if conclusion.kind == "mean" and conclusion.low == conclusion.high:
                raise InputError("only a mined list concludes `is about`; write `is high` or `is low`")
            if line_by_rule.setdefault(key, line_number) != line_number:
                raise InputError(
                    f"this is the same rule as on line {line_by_rule[key]}; remove the duplicate"
                )
            rules.append(rule)
            asserted_confidence.append(confidence)
    diagnostics.raise_if_any()
    if not rules:
        raise InputError(f"there are no rules to add; {_SYNTAX_HINT}")
    locations = [SourceLocation(file, line_number) for line_number in line_by_rule.values()]
    return InputRules(Rules.from_rules(rules), np.array(asserted_confidence), locations=locations)


def _index_named_conditions(definitions: Definitions) -> dict[object, Condition]:
    """Map conditions to their `let` names: with `fails: G3 < 10`, `G3 < 10` becomes `fails`."""
    named: dict[object, Condition] = {}
    for name, tree in definitions.trees.items():
        with suppress(InputError):
            if is_condition(tree, definitions):
                expanded = parse_condition(ast.unparse(tree), definitions)
                alias = _build_formula_condition(ast.Name(name), definitions)
                named |= {expanded.key: alias, expanded.negate().key: alias.negate()}
    return named


def parse_rule(
    text: str, definitions: Definitions, cache: dict[str, list[Condition]] | None = None
) -> tuple[Rule, float]:
    """Parse `if A and B then C`. Also returns the value of a trailing `with confidence 0.9`, or NaN."""
    if len(text) > limits.MAX_FORMULA_LENGTH:
        raise InputError(f"the rule is over the limit of {limits.MAX_FORMULA_LENGTH:,} characters", text)
    masked, cache = _mask_strings(text), {} if cache is None else cache
    start = _START.match(masked)
    then_match = _THEN.search(masked)
    confidence_match = _CONFIDENCE.search(masked)
    if not (start and then_match):
        raise InputError(f'this has no "then"; {_SYNTAX_HINT}', text)
    confidence = (
        float(confidence_match[1]) / (100 if confidence_match[2] else 1) if confidence_match else math.nan
    )
    if confidence > 1:
        raise InputError(
            f"confidence must be from 0 to 1, or a percentage such as 90%, not {confidence:g}", text
        )
    left = _slice_side(text, start.end(), then_match.start())
    right = _slice_side(text, then_match.end(), confidence_match.start() if confidence_match else len(text))
    conditions = [] if left == ALWAYS else _parse_side(left, definitions, cache)
    conclusion = _parse_mean_consequent(right, definitions)
    if conclusion is None:
        concluded = _parse_side(right, definitions, cache)
        conclusion = (
            concluded[0]
            if len(concluded) == 1
            else _build_formula_condition(parse_formula(right), definitions)
        )
    if len(conditions) > MAX_CONDITIONS:
        raise InputError(f"a rule has at most {MAX_CONDITIONS} conditions, not {len(conditions)}", text)
    tested = replace(conclusion, kind="range") if conclusion.kind == "mean" else conclusion
    if any(condition.subject == tested.subject for condition in conditions):
        raise InputError(f'"{conclusion.column}" is on both sides; conclude about another column', text)
    return Rule(conditions, conclusion), confidence


def _parse_mean_consequent(text: str, definitions: Definitions) -> Condition | None:
    """Parse `COLUMN is high`, `COLUMN is low` or `COLUMN is about NUMBER`. Returns None for other text."""
    if not (match := _MEAN_CONSEQUENT.search(_mask_strings(text))):
        return None
    column = parse_condition(f"{text[: match.start()]} >= 0", definitions)
    if column.kind != "range":
        raise InputError("`is high` and `is low` must follow one column; name a formula with `let`", text)
    condition = Condition(column.column, "mean", negated=bool(match[2]), definitions=column.definitions)
    value = parse_number_literal(match[3] or "")
    return replace(condition, low=value, high=value) if match[3] else condition


def _parse_side(text: str, definitions: Definitions, cache: dict[str, list[Condition]]) -> list[Condition]:
    """Parse one side of a rule. Conditions recur across rules, so each conjunct is cached."""
    masked, conditions = _mask_strings(text), []
    if not _NOT_CONJUNCTION.search(masked):
        ends = [0, *(end for word in _AND.finditer(masked) for end in word.span()), len(text)]
        with suppress(InputError):  # parsing the whole side below reports the error's location
            for start, end in zip(ends[::2], ends[1::2], strict=True):
                if (piece := text[start:end]) not in cache:
                    cache[piece] = _extract_conditions(parse_formula(piece), definitions)
                conditions += cache[piece]
            return _merge_conditions(conditions, text)
    return _parse_conjunction(parse_formula(text), definitions)


def _mask_strings(text: str) -> str:
    return _QUOTED.sub(lambda quoted: '"' * len(quoted[0]), text)


def parse_condition(text: str, definitions: Definitions) -> Condition:
    """Parse one condition. Any other Boolean formula is kept whole, as a derived column."""
    tree = parse_formula(text)
    conditions = _parse_conjunction(tree, definitions)
    return conditions[0] if len(conditions) == 1 else _build_formula_condition(tree, definitions)


def _slice_side(text: str, start: int, end: int) -> str:
    part, location = text[start:end], get_location(text)
    if not part.strip():
        raise InputError(f"one side of the rule is empty; {_SYNTAX_HINT}", text)
    skipped = start + len(part) - len(part.lstrip())
    return LocatedStr(
        part.strip(),
        SourceLocation(location.file, location.line, location.column and location.column + skipped),
    )


def _parse_conjunction(tree: ast.expr, definitions: Definitions) -> list[Condition]:
    return _merge_conditions(_extract_conditions(tree, definitions), tree)


def _merge_conditions(conditions: list[Condition], source: object) -> list[Condition]:
    """Merge the conditions into one per subject, in canonical order."""
    merged: dict[object, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.subject)
        merged[condition.subject] = (
            _intersect_conditions(earlier, condition, source) if earlier else condition
        )
    return sorted(merged.values(), key=lambda condition: condition.key)


def _extract_conditions(tree: ast.expr, definitions: Definitions) -> list[Condition]:
    match tree:
        case ast.BoolOp(ast.And(), parts):
            return [condition for part in parts for condition in _extract_conditions(part, definitions)]
        case ast.UnaryOp(ast.Not(), operand) if len(inner := _parse_conjunction(operand, definitions)) == 1:
            return [inner[0].negate()]
        case ast.Call(ast.Name("has"), [ast.Constant(str(item))]):
            return [Condition(BASKET_COLUMN, "has", (item,))]
        case ast.Compare(left, ops, others):
            sides = zip(ops, pairwise([left, *others]), strict=True)
            comparisons = [_parse_comparison(a, type(op), b, definitions) for op, (a, b) in sides]
            if all(comparisons):
                return [condition for condition in comparisons if condition]
    return [_build_formula_condition(tree, definitions)]


def _build_formula_condition(tree: ast.expr, definitions: Definitions) -> Condition:
    required_definitions, columns = find_dependencies(tree, definitions)
    if not columns or not (is_condition(tree, definitions) or isinstance(tree, ast.Name)):
        raise InputError(f"{ast.unparse(tree)[:60]} is not a condition on a column, such as age >= 18", tree)
    return Condition(ast.unparse(tree), "holds", definitions=required_definitions)


def _parse_comparison(
    left: ast.expr, op: type[ast.cmpop], right: ast.expr, definitions: Definitions
) -> Condition | None:
    negated = op in (ast.NotEq, ast.NotIn)
    if _get_literal(left) is not None and get_column_name(right) is not None:
        if op in (ast.In, ast.NotIn):
            item = _get_label(left)
            return Condition(
                get_column_name(right) or "",
                "has",
                (item or "",),
                negated,
                definitions=find_dependencies(right, definitions)[0],
            )
        left, op, right = right, _MIRRORED.get(op, op), left
    if (column := get_column_name(left)) is None:
        return None
    required_definitions = find_dependencies(left, definitions)[0]
    if op in (ast.In, ast.NotIn):
        entries = right.elts if isinstance(right, ast.List | ast.Tuple) else []
        labels = [label for entry in entries if (label := _get_label(entry)) is not None]
        return (
            Condition.from_values(column, labels, negated, required_definitions)
            if 0 < len(labels) == len(entries)
            else None
        )
    value = _get_literal(right)
    if op in (ast.Eq, ast.NotEq) and (negated or not isinstance(value, float) or _get_long_integer(right)):
        return (
            Condition.from_values(column, [label], negated, required_definitions)
            if (label := _get_label(right)) is not None
            else None
        )
    unit = DATES if isinstance(value, str) and parse_iso_date(value) else ()
    value = parse_iso_timestamp(str(value)) if unit else value
    if not isinstance(value, float):
        return None
    low = {ast.Eq: value, ast.GtE: value, ast.Gt: math.nextafter(value, math.inf)}.get(op, -math.inf)
    high = {ast.Eq: value, ast.LtE: value, ast.Lt: math.nextafter(value, -math.inf)}.get(op, math.inf)
    return Condition(column, "range", unit, low=low, high=high, definitions=required_definitions)


def get_column_name(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name) if name not in ("pi", "true", "false"):
            return name
        case ast.Call(ast.Name("col"), [ast.Constant(str(name))]):
            return name
    return None


def _get_literal(node: ast.expr) -> str | float | None:
    match node:
        case ast.Constant(str(label)):
            return label
        case ast.Constant(bool(truth)):
            return str(truth)
        case ast.Name("true" | "false" as name):
            return name.title()
        case ast.Constant(int(literal) | float(literal)) if abs(literal) <= sys.float_info.max:
            return float(literal)
        case ast.UnaryOp(ast.USub(), operand) if isinstance(value := _get_literal(operand), float):
            return -value
    return None


def _get_long_integer(node: ast.expr) -> str | None:
    """Return the digits of an integer literal that a float may round."""
    return (
        text if isinstance(_get_literal(node), float) and is_long_integer(text := ast.unparse(node)) else None
    )


def _get_label(node: ast.expr) -> str | None:
    value = _get_long_integer(node) or _get_literal(node)
    return format_number_literal(value) if isinstance(value, float) else value


def _intersect_conditions(a: Condition, b: Condition, source: object) -> Condition:
    """Return the conjunction of two conditions on one subject."""
    if a.key == b.key:
        return a
    for presence, other in ((a, b), (b, a)):
        if presence.negated and presence.values == (EMPTY,) and not other.tests_emptiness:
            return other
    if a.kind == b.kind == "range" and a.values == b.values and max(a.low, b.low) <= min(a.high, b.high):
        return replace(a, low=max(a.low, b.low), high=min(a.high, b.high))
    if a.kind == b.kind == "values":
        if a.negated and b.negated:
            return Condition.from_values(a.column, a.values + b.values, True, a.definitions)
        listed, other = (b, a) if a.negated else (a, b)
        folded = {value.casefold() for value in other.values} | ({EMPTY} if other.negated else set())
        if common_values := [
            value for value in listed.values if (value.casefold() in folded) != other.negated
        ]:
            return Condition.from_values(a.column, common_values, definitions=a.definitions)
    if a.kind != b.kind:
        raise InputError(f"{a.text} and {b.text} test one column in two ways; write them as one", source)
    raise InputError(f"no row can meet both {a.text} and {b.text}", source)
