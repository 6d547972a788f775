"""Key columns in a formula: the groups of `sum(v, by=COLUMN)` and the two keys of `TABLE.COLUMN[a, b]`."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError
from genlore_core.formula.expr import Expr, constant
from genlore_core.formula.scope import Value
from genlore_core.kernels.arrays import Array, Ints
from genlore_core.memory import add_memory
from genlore_core.tables.table import Column, Table
from genlore_core.vectors.evaluation.operations import build_lookup

_BYTES_PER_LOOKUP_CELL = 32
"""The table, and its copies in the plans for the search and for the report."""
MAX_LOOKUP_CELLS = 25_000_000
"""Bounds the dense arrays of a lookup whose keys depend on x."""


class _KeyIndex(NamedTuple):
    """A key column, as its sorted distinct values and each row's index into them."""

    name: str
    values: Array
    codes: Ints

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind == "U"


def read_keys(value: Value, node: ast.expr) -> Array:
    """Return keys that do not depend on x, as numbers or as case-folded text."""
    if isinstance(value, str):
        return np.array(value.casefold())
    if isinstance(value, Column):
        if value.missing.any():
            rows = value.origin.format_rows(np.flatnonzero(value.missing))
            raise InputError(f'the key "{value.name}" is empty on {rows}; fill it in', node)
        return _read_cells(value, node)
    if not (isinstance(value, Expr) and value.is_constant):
        raise InputError(f"expected a key that does not depend on x, not {ast.unparse(node)[:60]}", node)
    if np.isnan(value.value).any():
        row_number = np.isnan(value.value).argmax() + 1
        raise InputError(f"the key {ast.unparse(node)[:60]} has no value on row {row_number}", node)
    return np.asarray(value.value)


def assign_groups(keys: Array, key_name: str, tables: Iterable[Table]) -> Ints:
    """Return each key's group index.

    Groups are in ascending order of key. If a table has each key exactly once, in a column `key_name` or
    else as its id, they are in the order of its rows instead, so that they align with its columns.
    """
    values, codes = np.unique(keys, return_inverse=True)
    for table in tables:
        if len(table) != len(values):
            continue
        column = table.find_column(key_name) or table.columns.get(table.id_column or "")
        if column and not column.has_lists:
            cells = _read_cells(column, None)
            rows = np.argsort(cells)
            if np.array_equal(cells[rows], values):
                return rows[codes]
    return codes


def build_two_key_lookup(
    table: Table, column: Column, keys: Sequence[tuple[Value, ast.expr]], node: ast.expr, notes: list[str]
) -> Expr:
    """Build the column's value on the row whose first two cells equal `keys`.

    An absent pair of constant keys is an error. If a key depends on x, an absent pair has no value.
    """
    if len(table.columns) < 3:
        raise InputError(f"{table.name} needs two key columns and then a column of values", node)
    values = column.as_numbers(node)
    if column.missing.any():
        rows = column.origin.format_rows(np.flatnonzero(column.missing))
        raise InputError(f'"{column.name}" in {table.name} is empty on {rows}; fill it in', node)
    first, second = (
        _KeyIndex(key_column.name, *np.unique(read_keys(key_column, node), return_inverse=True))
        for key_column in list(table.columns.values())[:2]
    )
    width = len(second.values)
    cells = first.codes * width + second.codes
    _reject_duplicate_keys(table, first, second, cells, node)
    index = _encode_key(table, first, *keys[0]) * width + _encode_key(table, second, *keys[1])
    if index.is_constant:
        rows_by_cell = np.argsort(cells)
        matches = _find_sorted(cells[rows_by_cell], np.asarray(index.value))
        if (matches < 0).any():
            pair = _format_pair(first, second, int(np.ravel(index.value)[matches.argmin()]))
            raise InputError(f"{table.name} has no row with {pair}; add it", node)
        return constant(values[rows_by_cell[matches]])
    if (cell_count := len(first.values) * width) > MAX_LOOKUP_CELLS:
        raise InputError(
            f"the keys of {table.name} form {cell_count:,} pairs, over the limit of {MAX_LOOKUP_CELLS:,}",
            node,
        )
    add_memory(_BYTES_PER_LOOKUP_CELL * cell_count, "lookup tables")
    dense_values = np.full(cell_count, np.nan)
    dense_values[cells] = values
    is_absent = (
        np.isnan(dense_values) & np.not_equal.outer(first.values.astype(object), second.values).ravel()
    )
    if is_absent.any():
        pair = _format_pair(first, second, int(is_absent.argmax()))
        note = f"{table.name} has no row with {pair}. A vector that looks up an absent row has no score."
        notes += [] if note in notes else [note]
    return build_lookup(dense_values, index)


def _read_cells(column: Column, location: object) -> Array:
    if column.kind == "numbers":
        return column.numbers
    categories = column.as_spellings(location)
    return np.array([*(label.casefold() for label in categories.labels), ""])[categories.codes]


def _find_sorted(values: Array, queries: Array) -> Ints:
    """Return each query's index in the sorted `values`, or -1."""
    indices = np.minimum(np.searchsorted(values, queries), len(values) - 1)
    return np.where(values[indices] == queries, indices, -1)


def _format_key(key: object) -> str:
    return f'"{key}"' if isinstance(key, str) else f"{key:.15g}"


def _format_pair(first: _KeyIndex, second: _KeyIndex, cell: int) -> str:
    a, b = divmod(cell, len(second.values))
    return (
        f"{first.name} = {_format_key(first.values[a])} and {second.name} = {_format_key(second.values[b])}"
    )


def _reject_duplicate_keys(
    table: Table, first: _KeyIndex, second: _KeyIndex, cells: Ints, node: ast.expr
) -> None:
    distinct_cells, counts = np.unique(cells, return_counts=True)
    if counts.max() > 1:
        cell = int(distinct_cells[counts.argmax()])
        rows = table.origin.format_rows(np.flatnonzero(cells == cell))
        raise InputError(f"{table.name} has {_format_pair(first, second, cell)} on {rows}; keep one", node)


def _encode_key(table: Table, index: _KeyIndex, key: Value, node: ast.expr) -> Expr:
    """Return the key's index among the column's distinct values."""
    column = f'"{index.name}" in {table.name}'
    if isinstance(key, Expr) and not key.is_constant:
        if index.is_text or np.any(index.values % 1):
            raise InputError(f"a key that depends on x needs integers in {column}; number the keys", node)
        offsets = index.values - index.values[0]
        if offsets[-1] >= MAX_LOOKUP_CELLS:
            raise InputError(f"the keys of {column} span more than {MAX_LOOKUP_CELLS:,}; renumber them", node)
        codes = np.full(int(offsets[-1]) + 1, np.nan)
        codes[offsets.astype(np.int64)] = np.arange(len(offsets))
        return build_lookup(codes, key - index.values[0])
    keys = read_keys(key, node)
    if (keys.dtype.kind == "U") != index.is_text:
        kind = "text" if index.is_text else "numbers"
        raise InputError(f"{column} holds {kind}, and {ast.unparse(node)[:60]} does not", node)
    matches = _find_sorted(index.values, keys)
    if (matches < 0).any():
        raise InputError(f"no row has {_format_key(keys.ravel()[matches.argmin()])} in {column}", node)
    return constant(matches)
