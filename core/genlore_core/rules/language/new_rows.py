"""Parsing new rows for stored rules, so that whether a row matches does not depend on the other rows."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from genlore_core.errors import InputError
from genlore_core.results.conditions import (
    BASKET_COLUMN,
    Condition,
    format_number_literal,
    parse_number_literal,
)
from genlore_core.results.rules import Rules
from genlore_core.rules.language.parser import get_column_name
from genlore_core.spec.data import ReadSpec, TableSpec
from genlore_core.tables.inference.missing_values import NUMERIC_TOKENS
from genlore_core.tables.loading import parse_table
from genlore_core.tables.reference_types import ReferenceType, compute_value_key, create_literal_parser
from genlore_core.tables.sources import FileSource, Source
from genlore_core.tables.table import Column, Table, build_list_column
from genlore_core.tables.transforms.column_casts import match_columns
from genlore_core.tables.transforms.lists import separate_entries

ReferenceLoader = Callable[[], Table | None]
"""Returns the parsed table on which the rules were mined, if any. It is called only if a cell needs it."""

_BASKET_DELIMITER = re.compile(rb"[,;\t]")


@dataclass
class _ColumnUse:
    """How the rules test one column."""

    values: list[str] = field(default_factory=list)
    """The texts that conditions compare it with."""
    literals: list[str] = field(default_factory=list)
    """The texts that formulas compare it with."""
    has_number_test: bool = False
    has_date_test: bool = False
    has_list_test: bool = False
    read: ReadSpec | None = None


def parse_new_rows(
    name: str, source: Source, options: TableSpec, rules: Rules, load_reference: ReferenceLoader
) -> Table:
    """Parse `source`, and type each column that `rules` test like that of the reference table."""
    conditions = [rules.vocabulary[index] for index in rules.list_used_conditions().tolist()]
    if _has_single_item_lines(source, options, load_reference):
        options = options.model_copy(update={"delimiter": ","})
    table = parse_table(name, source, options)
    parse_literally = create_literal_parser(name, source, options)
    columns, notes = dict(table.columns), list(table.notes)
    for column_name, use in _collect_column_uses(table, conditions, options).items():
        column = columns[column_name]
        if column is table.find_column(options.id or table.id_column or "id"):
            continue
        reference_table = load_reference() if _needs_reference(column, use) else None
        reference = reference_table.find_column(column_name) if reference_table is not None else None
        if use.has_list_test and not (use.read or column.has_lists) and column.missing.all():
            column = build_list_column(column_name, "list", [None] * len(column))
        elif _has_undeclared_separator(column, use):
            column = separate_entries(column, reference)
        elif not (column.has_lists or (use.has_date_test and column.has_dates)):
            column = _infer_reference_type(use, reference).convert_column(column, options, parse_literally)
        columns[column_name] = _add_literals(column, use, reference)
        notes += _describe_non_numeric_cells(column, use)
    return replace(table, columns=columns, notes=tuple(notes))


def _describe_non_numeric_cells(column: Column, use: _ColumnUse) -> list[str]:
    """Return a note if a range tests cells that are neither numbers nor values that a rule names."""
    if not use.has_number_test or use.read or column.kind != "categories":
        return []
    named_keys = set(map(compute_value_key, use.values + use.literals))
    keys = map(compute_value_key, column.labels)
    is_invalid = [not (isinstance(key, int | float) or key in named_keys) for key in keys]
    if not len(rows := np.flatnonzero(np.array([*is_invalid, False])[column.codes])):
        return []
    return [f'"{column.name}" is not a number on {column.origin.format_rows(rows)}, which no range matches.']


def _has_single_item_lines(source: Source, options: TableSpec, load_reference: ReferenceLoader) -> bool:
    """Whether a baskets file would be split at spaces, although the reference's items contain them."""
    if options.format != "baskets" or options.delimiter or options.per or not isinstance(source, FileSource):
        return False
    reference = None if _BASKET_DELIMITER.search(source.data) else load_reference()
    items = reference.find_column(BASKET_COLUMN) if reference is not None else None
    return items is not None and any(" " in label for label in items.labels)


def _collect_column_uses(
    table: Table, conditions: list[Condition], options: TableSpec
) -> dict[str, _ColumnUse]:
    """Return the use of each of the table's columns that `conditions` read, directly or through `read`."""
    uses: dict[str, _ColumnUse] = defaultdict(_ColumnUse)
    reads = {key.casefold(): read for key, read in options.read.items()}

    @cache
    def list_uses(name: str) -> list[_ColumnUse]:
        read = reads.get(name.casefold())
        columns = [] if (column := table.find_column(name)) is None else [column]
        if read and read.source and not columns:
            with suppress(InputError):  # `transform_table` reports an absent column
                columns = [c for pattern in read.source for c in match_columns(table, pattern)]
        for column in columns:
            uses[column.name].read = read or uses[column.name].read
        return [uses[column.name] for column in columns]

    for condition in conditions:
        for use in list_uses(condition.column):
            use.values += filter(None, condition.values if condition.kind == "values" else ())
            use.has_number_test |= condition.kind in ("range", "mean") and not condition.is_date_range
            use.has_date_test |= condition.is_date_range
            use.has_list_test |= condition.kind == "has"
        if condition.definitions or condition.kind == "holds":
            for name in condition.columns:
                list_uses(name)
            for name, literal in _iter_formula_literals(condition):
                for use in list_uses(name):
                    use.literals.append(literal)
    return uses


def _iter_formula_literals(condition: Condition) -> Iterator[tuple[str, str]]:
    """Yield each column that the condition's formulas compare with a text, and that text."""
    formulas = [formula for _, formula in condition.definitions]
    for formula in formulas + [condition.column] * (condition.kind == "holds"):
        for node in ast.walk(ast.parse(formula)):
            match node:
                case ast.Call(ast.Name("has"), [ast.Constant(str(item))]):
                    yield BASKET_COLUMN, item
                case ast.Compare(left, _, [right]) if name := get_column_name(left) or get_column_name(right):
                    for operand in (left, right, *getattr(right, "elts", ())):
                        if isinstance(operand, ast.Constant) and isinstance(operand.value, str):
                            yield name, operand.value


def _has_undeclared_separator(column: Column, use: _ColumnUse) -> bool:
    read = use.read
    is_list = read is not None and read.kind in ("list", "ranking") and column.kind == "categories"
    return is_list and read is not None and not (read.separator or read.options or read.complement)


def _needs_reference(column: Column, use: _ColumnUse) -> bool:
    """Whether the reference can change how a cell is read. Loading a large one is slow."""
    if use.literals or _has_undeclared_separator(column, use):
        return True
    if column.kind == "numbers":
        return not use.has_number_test
    if column.has_lists or (use.has_date_test and column.has_dates):
        return False
    had_tokens = len(column.unanswered) > 0 or (column.declared and bool(column.missing.any()))
    return had_tokens or any(
        label.casefold() in NUMERIC_TOKENS
        or not (label.isalpha() or isinstance(compute_value_key(label), str))
        for label in column.labels
    )


def _infer_reference_type(use: _ColumnUse, reference: Column | None) -> ReferenceType:
    """Without a `reference`, a column is numeric unless the rules compare it with other text."""
    named_values = list(filter(None, use.values + use.literals))
    if reference is None:
        is_numeric = all(format_number_literal(parse_number_literal(text)) == text for text in named_values)
        return ReferenceType(use.has_number_test or is_numeric, named_values)
    is_numeric = use.has_number_test or reference.kind == "numbers"
    return ReferenceType(
        is_numeric, [*use.values, *(() if reference.kind == "numbers" else reference.labels)]
    )


def _add_literals(column: Column, use: _ColumnUse, reference: Column | None) -> Column:
    """Add the reference's labels that formulas name. A formula reports an absent one as a misspelling."""
    if reference is None or column.kind == "numbers":
        return column
    absent_labels = [
        literal
        for literal in dict.fromkeys(use.literals)
        if reference.find_code(literal) is not None and column.find_code(literal) is None
    ]
    return replace(column, labels=[*column.labels, *absent_labels])
