"""Formulas about an item in a group, which read its columns, `group.COLUMN`, `TABLE.COLUMN` and `round`."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_suggestion
from genlore_core.formula.expr import Expr, constant
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.scope import Value
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.groups.model.membership_tables import MembershipTable, read_membership_table
from genlore_core.groups.model.membership_values import MembershipValues, get_cell_shape
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.memory import require_memory, track_arrays
from genlore_core.tables.table import Column
from genlore_core.tables.transforms.person_labels import format_person

_BYTES_PER_CELL = 100
"""The peak memory for each cell that is evaluated or listed."""
_MAX_CELLS = 100_000_000
"""The limit on rounds × items × groups, unless a formula only names a table or its column."""
_MAX_EVALUATED_CELLS = 20_000_000
"""The limit on the combinations that a formula tells apart, and on the entries of its result."""


class MembershipFormula(NamedTuple):
    """An evaluated formula.

    Attributes:
        values: NaN where an input is empty.
        missing: The items that have a value in no group.
        empty_columns: The columns with empty cells that it reads, as the formula spells them.
        reads_missing_number: Whether one of those is a column of numbers about the items.
    """

    values: MembershipValues
    missing: Bools
    empty_columns: Sequence[str] = ()
    reads_missing_number: bool = False


def get_group_column(builder: ExpressionBuilder, node: ast.expr) -> Column:
    """Return the column that `group.COLUMN` names."""
    if not (isinstance(node, ast.Attribute) and ast.unparse(node.value) == "group"):
        raise InputError("a group's own column is written group.COLUMN", node)
    if builder.structure.table is None:
        raise InputError("group.COLUMN needs named groups: give the encoding `groups: TABLE`", node)
    return builder.structure.table.get_column(node.attr, node)


def reads_membership(builder: ExpressionBuilder, root: ast.expr) -> bool:
    """Return whether a formula's value can depend on the item's group or round."""
    trees, pending, expanded = builder.problem.definitions.trees, [root], set()
    while pending:
        for node in ast.walk(pending.pop()):
            name = node.id if isinstance(node, ast.Name) else ""
            if name in trees and name not in expanded:
                expanded.add(name)
                pending.append(trees[name])
            elif isinstance(node, ast.Attribute) or _is_membership_name(builder, name):
                return True
    return False


def _is_membership_name(builder: ExpressionBuilder, name: str) -> bool:
    """Return whether `name` is `round` or a table, and neither a `let` nor a column of the items."""
    problem = builder.problem
    is_shadowed = name in problem.definitions.trees or problem.items.find_column(name) is not None
    return (name == "round" or name in problem.tables) and not is_shadowed


def evaluate_membership_formula(
    builder: ExpressionBuilder, node: ast.expr, empty_is_unequal: bool = False
) -> MembershipFormula:
    """Evaluate a formula for each round, item and group.

    Args:
        builder: Supplies the tables and the groups.
        node: The formula.
        empty_is_unequal: Whether `==` and `in` are false for an empty cell, instead of having no value.
    """
    shape = get_cell_shape(builder.structure)
    if (table_values := _read_table_values(builder, node)) is not None:
        return MembershipFormula(table_values, np.zeros(shape[1], np.bool_))
    if (cell_count := int(np.prod(shape))) > _MAX_CELLS:
        raise _build_size_error(cell_count, _MAX_CELLS, node)
    # A first pass over each round, item and group once finds the errors, and the columns that matter.
    sample = _MembershipScope(builder, [np.arange(max(shape)) % length for length in shape], empty_is_unequal)
    sample.evaluate_numbers(node)
    representatives, classes = zip(*map(_classify_rows, shape, sample.read_columns), strict=True)
    class_shape = tuple(map(len, representatives))
    if (class_count := int(np.prod(class_shape))) > _MAX_EVALUATED_CELLS:
        raise _build_size_error(class_count, _MAX_EVALUATED_CELLS, node)
    require_memory(_BYTES_PER_CELL * class_count, "values for items and groups")
    indices = [axis.ravel() for axis in np.meshgrid(*representatives, indexing="ij", copy=False)]
    scope = _MembershipScope(builder, indices, empty_is_unequal)
    values = scope.evaluate_numbers(node)
    if len(undefined := np.flatnonzero(np.isnan(values) & ~scope.has_empty_cell)):
        item, group = (axis[undefined[0]] for axis in indices[1:])
        raise InputError(
            f"{ast.unparse(node)[:60]} divides by zero, or is undefined, for "
            f"{format_person(builder.problem.items, item)} in {builder.structure.names[group]}",
            node,
        )
    values = values.reshape(class_shape)
    missing = np.take(np.isnan(values).all(axis=(0, 2)), classes[1])
    reads_missing_number = any(column and np.isnan(column.numbers).any() for column in sample.read_columns[1])
    return MembershipFormula(
        _expand_classes(values, classes, node), missing, list(scope.empty_columns), reads_missing_number
    )


def _read_table_values(builder: ExpressionBuilder, node: ast.expr) -> MembershipValues | None:
    """Return the values of a formula that is only `TABLE` or `TABLE.COLUMN`, without visiting every cell."""
    match node:
        case ast.Name(id=name) if name != "round" and _is_membership_name(builder, name):
            return list_table_cells(builder, name, node)
        case ast.Attribute(value=ast.Name(id=name), attr=column_name) if name != "group":
            table = _get_membership_table(builder, name, node)
            numbers = _read_finite_numbers(table.get_values(column_name, node), node)
            table = table.drop_repeats()
            return MembershipValues(get_cell_shape(builder.structure), table.cells, numbers[table.rows])
    return None


def list_table_cells(builder: ExpressionBuilder, name: str, at: object) -> MembershipValues:
    """Return 1 where the table has a row, and 0 elsewhere."""
    cells = _get_membership_table(builder, name, at).drop_repeats().cells
    return MembershipValues(get_cell_shape(builder.structure), cells, np.ones(len(cells)))


def _get_membership_table(builder: ExpressionBuilder, name: str, at: object) -> MembershipTable:
    tables = builder.problem.tables
    if name not in tables:
        raise InputError(f'no table "{name}" in data{format_suggestion(name, ["group", *tables])}', at)
    if tables[name] is builder.problem.items:
        raise InputError(f"{name} holds the items; write a column of it by its name alone", at)
    if name == builder.problem.spec.encoding.groups:
        raise InputError(f"{name} holds the groups; write a column of it as group.COLUMN", at)
    return read_membership_table(builder, name, at)


def _read_finite_numbers(column: Column, at: object) -> Floats:
    """Return the column's numbers, with 0 for an empty cell, as for an absent row."""
    numbers = column.as_numbers(at)
    if len(rows := np.flatnonzero(np.isinf(numbers))):
        raise InputError(
            f'"{column.name}" is infinite on {column.origin.format_rows(rows)}; give a number', at
        )
    return np.nan_to_num(numbers)


def _classify_rows(row_count: int, columns: Sequence[Column | None]) -> tuple[Ints, Ints]:
    """Return one row of each class that `columns` distinguish, and each row's class.

    None stands for a column in which all rows differ.
    """
    classes = np.zeros(row_count, np.int64)
    for column in columns:
        if column is None or column.has_lists:
            return np.arange(row_count), np.arange(row_count)
        codes = column.as_spellings().codes
        classes = np.unique(classes * (int(codes.max()) + 2) + codes + 1, return_inverse=True)[1]
    return np.unique(classes, return_index=True)[1], classes


def _expand_classes(values: Floats, classes: Sequence[Ints], at: object) -> MembershipValues:
    """Convert a value for each class of rounds, items and groups, listing as few cells as possible."""
    round_sizes, item_sizes, group_sizes = map(np.bincount, classes)
    masks = [values == 0, values == 1, np.isnan(values)]
    counts = [int(round_sizes @ (mask @ group_sizes) @ item_sizes) for mask in masks]
    choice, shape = int(np.argmax(counts)), (len(classes[0]), len(classes[1]), len(classes[2]))
    if (entry_count := int(np.prod(shape)) - counts[choice]) > _MAX_EVALUATED_CELLS:
        raise _build_size_error(entry_count, _MAX_EVALUATED_CELLS, at)
    require_memory(int(np.prod(shape)) * 2 + _BYTES_PER_CELL * entry_count, "values for items and groups")
    cells = np.flatnonzero(~masks[choice][np.ix_(*classes)])
    indices = tuple(map(np.take, classes, np.unravel_index(cells, shape)))
    return MembershipValues(
        shape,
        *track_arrays((cells, values[indices]), "values for items and groups"),
        (0.0, 1.0, np.nan)[choice],
    )


def _build_size_error(count: int, limit: int, at: object) -> InputError:
    return InputError(
        f"this formula covers {count:,} combinations of an item and a group, and the limit is {limit:,}; "
        "list the ones that matter in a table",
        at,
    )


class _MembershipScope(ItemScope):
    """Evaluates a formula for a list of cells.

    Attributes:
        read_columns: For the rounds, the items and the groups: the columns read, as `_classify_rows` takes.
    """

    def __init__(self, builder: ExpressionBuilder, indices: Sequence[Ints], empty_is_unequal: bool) -> None:
        super().__init__(builder.problem.definitions, builder.problem.items)
        self.builder, self.empty_is_unequal = builder, empty_is_unequal
        self.rounds, self.items, self.groups = indices
        self.has_empty_cell = np.zeros(len(self.items), np.bool_)
        self.read_columns: tuple[list[Column | None], ...] = ([], [], [])
        self.empty_columns: dict[str, None] = {}

    def compile_name(self, node: ast.Name) -> Value:
        if not _is_membership_name(self.builder, node.id):
            return super().compile_name(node)
        if node.id == "round":
            self.read_columns[0].append(None)
            return constant(self.rounds + 1)
        return constant(self._find_table_rows(_get_membership_table(self.builder, node.id, node)) >= 0)

    def compile_accessor(self, node: ast.expr) -> Value:
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr=column_name) if name != "group":
                table = _get_membership_table(self.builder, name, node)
                column, rows = table.get_values(column_name, node), self._find_table_rows(table)
                if column.kind == "numbers":
                    return constant(np.append(_read_finite_numbers(column, node), 0)[rows])
                return self._select_cells(column, rows, ast.unparse(node), keep_labels=True)
            case ast.Attribute():
                self.read_columns[2].append(column := get_group_column(self.builder, node))
                return self._select_cells(column, self.groups, ast.unparse(node))
        return super().compile_accessor(node)

    def _read_column(self, name: str, at: object) -> Column:
        self.read_columns[1].append(column := self.table.get_raw_column(name, at))
        return self._select_cells(column, self.items, name)

    def _select_cells(self, column: Column, rows: Ints, name: str, keep_labels: bool = False) -> Column:
        selected = column.take(rows, keep_labels)
        if selected.missing.any():
            self.has_empty_cell |= selected.missing
            self.empty_columns[name] = None
        return selected

    def _find_table_rows(self, table: MembershipTable) -> Ints:
        for columns in self.read_columns:
            columns.append(None)
        indices = self.rounds, self.items, self.groups
        return table.find_rows(np.ravel_multi_index(indices, get_cell_shape(self.builder.structure)))

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        result = super()._compile_comparison(op, left, right)
        is_equality = isinstance(op, ast.Eq | ast.In)
        return constant(np.nan_to_num(result.value)) if self.empty_is_unequal and is_equality else result

    def _broadcast_to_rows(self, value: Expr) -> Floats:
        numbers = np.broadcast_to(value.value, len(self.items))
        return np.where(np.isfinite(numbers), numbers, np.nan)
