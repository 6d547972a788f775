"""Formulas over one row, evaluated for a whole table at once."""

import ast
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.formula.expr import Expr
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions, Scope, Value, get_only_argument
from genlore_core.kernels.arrays import Floats
from genlore_core.memory import track_arrays
from genlore_core.tables.table import Column, Table


class ItemScope(Scope):
    """A scope in which names denote the table's columns."""

    def __init__(self, definitions: Definitions, table: Table) -> None:
        super().__init__(definitions)
        self.table = table
        self.has_empty_cell = np.zeros(len(table), np.bool_)
        """The rows with an empty cell in any column read so far."""

    def compile_name(self, node: ast.Name) -> Value:
        if self.table.find_column(node.id) is None and node.id in ("pi", "true", "false"):
            return super().compile_name(node)
        return self._read_column(node.id, node)

    def compile_call(self, function: str, node: ast.Call) -> Value:
        if function != "col":
            return super().compile_call(function, node)
        name = self.compile_value(get_only_argument(node))
        if not isinstance(name, str):
            raise InputError(
                f'col takes a name in quotes, such as col("Final score"), got {ast.unparse(node)[:60]}', node
            )
        return self._read_column(name, node)

    def _read_column(self, name: str, at: object) -> Column:
        # A column that mixes numbers with text may be compared with text. Arithmetic on it is refused.
        column = self.table.get_raw_column(name, at)
        self.has_empty_cell |= column.missing
        return column

    def list_functions(self) -> Iterable[str]:
        return ["col"]

    def evaluate_numbers(self, node: ast.expr) -> Floats:
        """Evaluate the formula for each row. The result is NaN where it has no value."""
        return self._broadcast_to_rows(self.compile_number(node))

    def find_undefined_rows(self, node: ast.expr) -> str:
        """List, for a message, the ids whose formula is undefined although none of their cells is empty."""
        scope = ItemScope(self.definitions, self.table)
        rows = np.flatnonzero(np.isnan(scope.evaluate_numbers(node)) & ~scope.has_empty_cell)
        return format_list([self.table.ids[row] for row in rows.tolist()])

    def evaluate_column(self, node: ast.expr) -> Column:
        """Evaluate the formula to a column of text or numbers."""
        return self._convert_to_column(self.compile_value(node), ast.unparse(node), node)

    def get_label_column(self, name: str) -> Column:
        """Return a column or `let` whose values are names, and so may mix numbers with text."""
        is_plain = name not in self.definitions.trees and self.table.find_column(name) is not None
        return self.table.get_raw_column(name) if is_plain else self.get_column(name)

    def get_column(self, name: str) -> Column:
        """Return the column, or the `let` over columns, that has this name."""
        if name in self.definitions.trees:
            return self._convert_to_column(self.expand_definition(name, name), name, name)
        if name.startswith("col(") and self.table.find_column(name) is None:
            return self.evaluate_column(parse_formula(name))
        return self.table.get_column(name)

    def _convert_to_column(self, value: Value, name: str, at: object) -> Column:
        if isinstance(value, Column):
            return self.table.validate_column(value, at) if value.name else replace(value, name=name)
        if not isinstance(value, Expr):
            raise InputError(f"{name[:60]} is not a column", at)
        return Column(name, "numbers", self._broadcast_to_rows(value))

    def _broadcast_to_rows(self, value: Expr) -> Floats:
        numbers = np.broadcast_to(value.value, len(self.table))
        return track_arrays(np.where(np.isfinite(numbers), numbers, np.nan), "derived columns")
