"""The names and functions of a formula about the vector `x`."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, add_all, constant, equal, sort_topologically, substitute_inputs
from genlore_core.formula.scope import Scope, Value, get_only_argument
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.problem import Problem
from genlore_core.spec.vectors import VectorsEncoding
from genlore_core.tables.table import Column, Table, format_count
from genlore_core.vectors.evaluation.keys import assign_groups, build_two_key_lookup, read_keys
from genlore_core.vectors.evaluation.nk_landscape import build_nk_landscape
from genlore_core.vectors.evaluation.operations import (
    ArrayOperation,
    LengthChecker,
    OperationKind,
    build_lookup,
    get_length,
    list_operations,
    make_length_mismatch_error,
    make_scalar_input,
    make_vector_input,
    select_elements,
)
from genlore_core.vectors.sat.clauses import Clauses, count_variables, read_clauses
from genlore_core.vectors.tsp.instance import read_cities

REAL_EQUALITY_TOLERANCE = 1e-9
"""The relative tolerance of `==` on real vectors, since a search cannot reach one exact number."""
ROUNDING_TOLERANCE = 1e-14
"""The relative tolerance of comparisons on the other vector types."""
MAX_UNROLLED_CLAUSE_WIDTH = 8
"""Wider clauses are counted with a prefix sum, which rules out delta evaluation."""

_REDUCTIONS = {
    "sum": OperationKind.SUM,
    "count": OperationKind.SUM,
    "mean": OperationKind.SUM,
    "prod": OperationKind.PROD,
}
_EXTREMES = {"min": OperationKind.MIN, "max": OperationKind.MAX}
_CONSTANT_REDUCERS: dict[OperationKind, Callable[..., Any]] = {
    OperationKind.SUM: np.sum,
    OperationKind.PROD: np.prod,
    OperationKind.MIN: np.min,
    OperationKind.MAX: np.max,
}
_REQUIRED_VECTOR_TYPES = {"tour": "permutation", "unsatisfied": "binary", "landscape": "binary"}


class VectorScope(Scope):
    """Compiles formulas, and records the tours, clauses and equalities that the solver can exploit."""

    has_grouped_reductions = True
    real_inequality_tolerance = 0.0

    def __init__(self, problem: Problem[VectorsEncoding], n: int) -> None:
        super().__init__(problem.definitions)
        self.problem = problem
        self.type: str = problem.spec.encoding.type
        self.n = n
        self.source = ArrayOperation(OperationKind.X, n)
        self.x = make_vector_input(self.source)
        self.tours: dict[ArrayOperation, Table] = {}
        self.clauses: dict[ArrayOperation, Clauses] = {}
        self.equality_residuals: dict[Expr, Expr] = {}
        """For each equality, the difference between its two sides."""
        self.skipped_rows: dict[ArrayOperation, Ints] = {}
        """For each reduction, the indices of the elements that it skips because of an empty cell."""
        self._length_checker = LengthChecker()
        self._empty_rows_by_length: dict[int, Bools] = {}
        self._first_table = next(iter(problem.tables.values()), Table("data", {}))

    def get_position_table(self) -> Table | None:
        """Return the table whose rows the positions may stand for."""
        return next(iter([*self.tours.values(), *self.problem.tables.values()]), None)

    def list_ids(self) -> Sequence[str]:
        """Return the id of each position or, for a permutation, of each value. There may be none."""
        table = self.get_position_table()
        return table.ids if table and table.id_column and len(table) == self.n else ()

    def list_names(self) -> Iterable[str]:
        return ["x", "i", "n", "pi", *self._first_table.columns]

    def list_functions(self) -> Iterable[str]:
        return [*_REDUCTIONS, *_REQUIRED_VECTOR_TYPES, "cumsum", "noise", "col"]

    def compile_name(self, node: ast.Name) -> Value:
        if node.id == "x":
            return self.x
        if node.id in ("i", "n"):
            return constant(np.arange(1, self.n + 1) if node.id == "i" else self.n)
        return (
            self._read_column(self._first_table, node.id, node)
            if self._first_table.find_column(node.id)
            else super().compile_name(node)
        )

    def compile_call(self, function: str, node: ast.Call) -> Value:
        if function in _REDUCTIONS or (function in _EXTREMES and len(node.args) == 1):
            elements = self._compile_vector(get_only_argument(node))
            elements = equal(equal(elements, 0), 0) if function == "count" else elements
            if node.keywords:
                return self._reduce_groups(elements, node.keywords[0].value, function == "mean")
            return self.reduce_elements(
                (_REDUCTIONS | _EXTREMES)[function], elements, node, function == "mean"
            )
        if function == "cumsum":
            return _build_cumulative_sum(self._compile_vector(get_only_argument(node)))
        if function == "noise":
            if node.args:
                raise InputError("noise takes no arguments; multiply it to set its standard deviation", node)
            return make_scalar_input(ArrayOperation(OperationKind.NOISE))
        if function == "col":
            if not isinstance(name := self.compile_value(get_only_argument(node)), str):
                raise InputError('col takes a name in quotes, such as col("Unit price")', node)
            return self._read_column(self.problem.items, name, node)
        return (
            self._compile_table_function(function, node)
            if function in _REQUIRED_VECTOR_TYPES
            else super().compile_call(function, node)
        )

    def compile_accessor(self, node: ast.expr) -> Value:
        match node:
            case ast.Attribute(value=ast.Name(id=table), attr=name):
                return self._read_column(self.problem.get_table(table, node), name, node)
            case ast.Subscript(value=operand, slice=ast.Slice() as slice_node):
                vector = self._compile_vector(operand)
                return select_elements(vector, self._compile_slice(get_length(vector) or 0, slice_node))
            case ast.Subscript(value=operand, slice=ast.Tuple(elts=keys)):
                return self._compile_two_key_lookup(operand, keys, node)
            case ast.Subscript(value=operand, slice=index):
                return self._compile_index(self._compile_vector(operand), self.compile_number(index), node)
        return super().compile_accessor(node)

    def reduce_elements(
        self, kind: OperationKind, elements: Expr, location: object, mean: bool = False
    ) -> Expr:
        """Reduce the elements to a scalar, skipping those that read an empty cell."""
        length = get_length(elements) or 1
        is_missing = self.find_missing(elements)
        if is_missing.all():
            raise InputError("the formula reads an empty cell on every row", location)
        if is_missing.any():
            elements, length = (
                select_elements(elements, np.flatnonzero(~is_missing)),
                int(np.sum(~is_missing)),
            )
        if elements.is_constant:
            with np.errstate(all="ignore"):
                return constant(_CONSTANT_REDUCERS[kind](elements.value) / (length if mean else 1))
        operation = ArrayOperation(kind, length, elements)
        self.skipped_rows[operation] = np.flatnonzero(is_missing)
        return make_scalar_input(operation) / (length if mean else 1)

    def list_skipped_rows(self, expression: Expr) -> list[Ints]:
        """Return, for each reduction in the expression, the rows that it skips because of an empty cell."""
        operations = list_operations(expression)
        return [self.skipped_rows[operation] for operation in operations if operation in self.skipped_rows]

    def find_missing(self, elements: Expr) -> Bools:
        """Return a mask of the elements that read an empty cell which the formula does not guard."""
        length = get_length(elements) or 1
        missing = np.zeros(length, np.bool_)
        if length in self._empty_rows_by_length:
            for leaf in sort_topologically([elements]):
                missing |= self._empty_rows_by_length[length] & (leaf.is_constant and np.isnan(leaf.value))
        if missing.any():
            # A guarded element, as in `stock == "" or x <= stock`, has a value whatever the inputs are.
            [at_zero] = substitute_inputs([elements], lambda _: constant(0))
            [at_one] = substitute_inputs([elements], lambda _: constant(1))
            missing &= np.isnan(at_zero.value) | np.isnan(at_one.value)
        return missing

    def _compile_node(self, node: ast.expr) -> Value:
        try:
            value = super()._compile_node(node)
        except ValueError:  # NumPy raises it when constants of different lengths are folded
            raise make_length_mismatch_error(node) from None
        if isinstance(value, Expr):
            self._length_checker.check_expression(value, node)
        return value

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        depends_on_x = any(isinstance(side, Expr) and not side.is_constant for _, side in (left, right))
        real_tolerance = REAL_EQUALITY_TOLERANCE if isinstance(op, ast.Eq) else self.real_inequality_tolerance
        tolerance = real_tolerance if self.type == "real" else ROUNDING_TOLERANCE
        self.relative_tolerance = tolerance if depends_on_x else 0.0
        comparison = super()._compile_comparison(op, left, right)
        if self.relative_tolerance and isinstance(op, ast.Eq):
            self.equality_residuals[comparison] = comparison.args[0].args[
                0
            ]  # it is abs(difference) <= margin
        return comparison

    def _read_column(self, table: Table, name: str, location: object) -> Column:
        column = table.get_column(name, location)
        if column.missing.any():
            self._empty_rows_by_length[len(column)] = (
                self._empty_rows_by_length.get(len(column), False) | column.missing
            )
        return column

    def _compile_vector(self, node: ast.expr) -> Expr:
        if get_length(vector := self.compile_number(node)) is None:
            raise InputError(f"{ast.unparse(node)[:60]} is a scalar, and this operation needs a vector", node)
        return vector

    def _compile_slice(self, length: int, slice_node: ast.Slice) -> Ints:
        start, stop, stride = (
            bound and self._compile_slice_bound(bound)
            for bound in (slice_node.lower, slice_node.upper, slice_node.step)
        )
        index = np.arange(0) if stride == 0 else np.arange(length)[start:stop:stride]
        if not len(index):
            raise InputError(
                f"[{ast.unparse(slice_node)[:60]}] selects none of the {length} values", slice_node
            )
        return index

    def _compile_slice_bound(self, node: ast.expr) -> int:
        value = self.compile_number(node).value
        if not (isinstance(value, float) and value.is_integer()):
            raise InputError("slice bounds must be integers that do not depend on x", node)
        return int(value)

    def _compile_index(self, vector: Expr, index: Expr, node: ast.Subscript) -> Expr:
        length = get_length(vector) or 0
        requirement = f"an index counts from 0, so here it must be an integer up to {length - 1}"
        if index.is_constant:
            indices = np.asarray(index.value)
            # A negative scalar counts from the end, as in Python. In a column it is a data error.
            min_index = 0 if indices.ndim else -length
            is_valid = (indices == np.round(indices)) & (indices < length) & (indices >= min_index)
            if not is_valid.all():
                raise InputError(f"{requirement}, not {indices[~is_valid][0]:g}", node.slice)
            return select_elements(vector, indices.astype(np.int64))
        if not vector.is_constant:
            raise InputError("an index that depends on x can only select from a column", node)
        if index is self.x and self.type == "permutation" and length <= self.n:
            raise InputError(f"{requirement}, and x holds row numbers from 1; write [x - 1]", node.slice)
        if np.isnan(vector.value).any():
            row = np.isnan(vector.value).argmax() + 1
            raise InputError(f"{ast.unparse(node.value)[:60]} has no value on row {row}; fill it in", node)
        return build_lookup(vector.value, index)

    def _compile_two_key_lookup(self, operand: ast.expr, key_nodes: list[ast.expr], node: ast.expr) -> Expr:
        match operand, key_nodes:
            case ast.Attribute(value=ast.Name(id=table_name), attr=column_name), [_, _]:
                table = self.problem.get_table(table_name, operand)
            case _:
                raise InputError("a lookup by keys takes two of them, as in TABLE.COLUMN[a, b]", node)
        if not len(table):
            raise InputError(f"{table.name} has no rows to look up", node)
        keys = [(self.compile_value(key_node), key_node) for key_node in key_nodes]
        lengths = {
            len(key) if isinstance(key, Column) else get_length(key)
            for key, _ in keys
            if isinstance(key, Column | Expr)
        }
        if len(lengths - {None}) > 1:
            raise make_length_mismatch_error(node, filter(None, lengths))
        column = table.get_column(column_name, operand)
        return build_two_key_lookup(table, column, keys, node, self.definitions.notes)

    def _reduce_groups(self, elements: Expr, key_node: ast.expr, mean: bool) -> Expr:
        """Sum the elements for each distinct value of the key."""
        key = self.compile_value(key_node)
        keys, length = read_keys(key, key_node), get_length(elements) or 1
        if keys.shape != (length,):
            raise InputError(
                f"`by` needs a key for each of the {length:,} values, "
                f"and {ast.unparse(key_node)[:60]} has {keys.size:,}",
                key_node,
            )
        groups = assign_groups(
            keys, key.name if isinstance(key, Column) else "", self.problem.tables.values()
        )
        divisor = constant(np.bincount(groups) if mean else 1)
        is_missing = self.find_missing(elements)
        if elements.is_constant and not is_missing.any():
            return constant(np.bincount(groups, elements.value)) / divisor
        operation = ArrayOperation(
            OperationKind.GROUP_SUM,
            length,
            elements,
            groups.astype(np.float64),
            group_count=int(groups.max()) + 1,
        )
        self.skipped_rows[operation] = np.flatnonzero(is_missing)
        return make_vector_input(operation) / divisor

    def _compile_table_function(self, function: str, node: ast.Call) -> Expr:
        if not isinstance(name := get_only_argument(node), ast.Name):
            raise InputError(f"{function} takes the name of a table in `data`", node)
        table = self.problem.get_table(name.id, name)
        if (type := self.problem.spec.encoding.type) != _REQUIRED_VECTOR_TYPES[function]:
            raise InputError(f"{function} needs type: {_REQUIRED_VECTOR_TYPES[function]}, not {type}", node)
        if function == "unsatisfied":
            return self._compile_unsatisfied(table, node)
        if len(table) != self.n:
            rows, positions = format_count(len(table), "row"), format_count(self.n, "position")
            raise InputError(f"{table.name} has {rows}, and x has {positions}", node)
        if function == "landscape":
            return build_nk_landscape(table, self.x, node)
        cities = read_cities(table, node)
        operation = ArrayOperation(OperationKind.TOUR, self.n, self.x, cities.data, cities.metric)
        self.tours[operation] = table
        return make_scalar_input(operation)

    def _compile_unsatisfied(self, table: Table, location: object) -> Expr:
        clauses = literals, starts = read_clauses(table, location)
        if (variable_count := count_variables(table, location)) > self.n:
            raise InputError(
                f"{table.name} has {variable_count:,} variables, "
                f"and x has {format_count(self.n, 'position')}",
                location,
            )
        if not len(literals):
            return constant(0)
        literal_values = abs(select_elements(self.x, literals >> 1) - constant(1 - (literals & 1)))
        first_indices, last_indices = starts[:-1], starts[1:] - 1
        if (max_width := int(np.diff(starts).max())) <= MAX_UNROLLED_CLAUSE_WIDTH:
            # Each clause reads its own variables, so a flip re-evaluates only the clauses that contain it.
            true_count = add_all(
                select_elements(literal_values, np.minimum(first_indices + k, last_indices))
                for k in range(max_width)
            )
        else:
            prefix_sums = _build_cumulative_sum(literal_values)
            true_count = (
                select_elements(prefix_sums, last_indices)
                - select_elements(prefix_sums, first_indices)
                + select_elements(literal_values, first_indices)
            )
        operation = ArrayOperation(OperationKind.SUM, len(first_indices), equal(true_count, 0))
        self.clauses[operation] = clauses
        return make_scalar_input(operation)


def _build_cumulative_sum(elements: Expr) -> Expr:
    if elements.is_constant:
        return constant(np.cumsum(elements.value))
    return make_vector_input(ArrayOperation(OperationKind.CUMSUM, get_length(elements) or 1, elements))
