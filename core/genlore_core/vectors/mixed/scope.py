"""The names and lookups of a formula about named variables."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_suggestion
from genlore_core.formula.expr import Expr, Op, apply_op, constant, equal
from genlore_core.formula.scope import Value
from genlore_core.kernels.arrays import Floats
from genlore_core.problem import Problem
from genlore_core.spec.vectors import MAX_CHOICES, VectorsEncoding
from genlore_core.tables.table import Column, Table
from genlore_core.vectors.evaluation.operations import build_lookup, select_elements
from genlore_core.vectors.evaluation.scope import VectorScope
from genlore_core.vectors.mixed.variables import Variable, get_vector_type, read_variables

_INEQUALITY_TOLERANCE = 1e-11
"""Relative. A linear program's optimum lies on its constraints, up to rounding."""
_MAX_KEY_COMBINATIONS = 1_000_000


class Choice(NamedTuple):
    """A variable that chooses among texts: its name, and the index of the chosen one."""

    name: str
    position: Expr


class MixedScope(VectorScope):
    """A variable's name hides a column of the same name. There is no `x`, `n` or `i` unless it is one.

    Attributes:
        exact_forms: What some nodes mean to an exact solver: a comparison has no tolerance, and a discrete
            variable is no floor.
    """

    real_inequality_tolerance = _INEQUALITY_TOLERANCE

    def __init__(self, problem: Problem[VectorsEncoding]) -> None:
        self.variables = read_variables(problem)
        super().__init__(problem, len(self.variables))
        self.type = get_vector_type(self.variables)
        self.exact_forms: dict[Expr, Expr] = {}
        self._variables_by_name = {variable.name: variable for variable in self.variables}
        self._values = {v.name: self._build_value(index, v) for index, v in enumerate(self.variables)}

    def _build_value(self, index: int, variable: Variable) -> Value:
        position = select_elements(self.x, np.array(index))
        if variable.type == "real":
            return position
        if self.type == "real":
            floor = apply_op(Op.FLOOR, position)
            self.exact_forms[floor], position = position, floor
        if not variable.labels:
            return position
        numbers = variable.numbers
        return Choice(variable.name, position) if numbers is None else build_lookup(numbers, position)

    def list_ids(self) -> Sequence[str]:
        return list(self._values)

    def list_names(self) -> Iterable[str]:
        return [*self._values, "pi", *self._first_table.columns]

    def compile_name(self, node: ast.Name) -> Value:
        if node.id in self._values:
            return self._values[node.id]
        if self._first_table.find_column(node.id):
            return self._read_column(self._first_table, node.id, node)
        return super(VectorScope, self).compile_name(node)

    def as_number(self, value: Value, node: ast.expr) -> Expr:
        if isinstance(value, Choice):
            label = self._variables_by_name[value.name].labels[0]
            raise InputError(
                f'"{value.name}" is text; compare it, as in {value.name} == "{label}", or look it up, as in '
                f"TABLE.COLUMN[{value.name}]",
                node,
            )
        return super().as_number(value, node)

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        if isinstance(op, ast.Eq):
            for (_, choice), (node, other) in ((left, right), (right, left)):
                if isinstance(choice, Choice):
                    return equal(choice.position, self._find_labels(choice, other, node))
        comparison = super()._compile_comparison(op, left, right)
        if self.relative_tolerance and not isinstance(op, ast.NotEq | ast.In | ast.NotIn):
            self.relative_tolerance = 0.0
            self.exact_forms[comparison] = super(VectorScope, self)._compile_comparison(op, left, right)
        return comparison

    def _find_labels(self, choice: Choice, value: Value, node: ast.expr) -> Expr:
        """Return the index of `value` among the labels of `choice`, or -1."""
        variable = self._variables_by_name[choice.name]
        if isinstance(value, Column):
            return constant(variable.find_labels(value.to_texts()))
        if isinstance(value, Choice):
            labels = self._variables_by_name[value.name].labels
            return build_lookup(np.array(variable.find_labels(labels), np.float64), value.position)
        text = value if isinstance(value, str) else ast.unparse(node)
        if (index := variable.find_labels([text])[0]) < 0:
            suggestion = format_suggestion(text, variable.labels)
            raise InputError(f'"{text[:60]}" is not a choice of "{choice.name}"{suggestion}', node)
        return constant(index)

    def compile_accessor(self, node: ast.expr) -> Value:
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            key_nodes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            keys = [*map(self.compile_value, key_nodes)]
            if len(keys) <= 2 and any(isinstance(key, Choice) for key in keys):
                return self._look_up_choices(node, keys, key_nodes)
        return super().compile_accessor(node)

    def _look_up_choices(
        self, node: ast.Subscript, keys: Sequence[Value], key_nodes: Sequence[ast.expr]
    ) -> Expr:
        """Tabulate `TABLE.COLUMN[keys]` over every value of the keys, which are the table's first columns."""
        column, table = self.compile_value(node.value), self._first_table
        if isinstance(node.value, ast.Attribute):
            table = self.problem.get_table(ast.unparse(node.value.value), node)
        if not isinstance(column, Column) or len(table.columns) <= len(keys):
            raise InputError(
                "a choice looks up a table that starts with its keys, as in TABLE.COLUMN[choice]", node
            )
        position, domains = constant(0), []
        for key, key_node in zip(keys, key_nodes, strict=True):
            key_position, domain = self._get_key_domain(key, key_node)
            position = position * len(domain.labels) + key_position
            domains.append(domain)
        return build_lookup(_tabulate_column(table, column, domains, node), position)

    def _get_key_domain(self, key: Value, node: ast.expr) -> tuple[Expr, Variable]:
        """Return the index of a key's value, and a choice among all the values that it can have."""
        if isinstance(key, Choice):
            return key.position, self._variables_by_name[key.name]
        if isinstance(key, str) or (isinstance(key, Expr) and isinstance(key.value, float)):
            return constant(0), Variable(
                "", "choice", 0, 0, [key if isinstance(key, str) else str(key.value)]
            )
        for index, variable in enumerate(self.variables):
            has_few_values = variable.type != "real" and variable.high - variable.low < MAX_CHOICES
            if key is self._values[variable.name] and has_few_values:
                labels = variable.labels or [*map(str, range(int(variable.low), int(variable.high) + 1))]
                position = self._build_value(index, Variable("", "integer", variable.low, variable.high))
                return self.as_number(position, node) - variable.low, Variable(
                    variable.name, "choice", 0, 0, labels
                )
        raise InputError("beside a choice, a key must be a constant or the name of a discrete variable", node)


def _tabulate_column(table: Table, column: Column, domains: Sequence[Variable], at: object) -> Floats:
    """Return the value for each combination of the keys' labels, or NaN. Each label needs some value."""
    shape = [len(domain.labels) for domain in domains]
    if np.prod(shape) > _MAX_KEY_COMBINATIONS:
        raise InputError(
            f"the keys form {np.prod(shape):,} pairs, over the limit of {_MAX_KEY_COMBINATIONS:,}", at
        )
    indices = np.array(
        [
            domain.find_labels(key.to_texts())
            for domain, key in zip(domains, table.columns.values(), strict=False)
        ]
    )
    rows = np.flatnonzero((indices >= 0).all(axis=0))
    cells = np.ravel_multi_index(tuple(indices[:, rows]), shape)
    if len(repeated := np.flatnonzero(np.bincount(cells, minlength=1)[cells] > 1)):
        lines = table.origin.format_rows(rows[cells == cells[repeated[0]]])
        raise InputError(f"{table.name} has the same key on {lines}; keep one", at)
    values = np.full(np.prod(shape), np.nan)
    values[cells] = column.as_numbers(at)[rows]
    for axis, domain in enumerate(domains):
        is_absent = np.isnan(values.reshape(shape)).all(axis=tuple({*range(len(shape))} - {axis}))
        if is_absent.any():
            label = domain.labels[int(is_absent.argmax())]
            raise InputError(f'{table.name} has no "{column.name}" for "{label[:60]}"', at)
    return values
