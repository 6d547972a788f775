"""Expands an expression through its sums and constant factors, down to atoms that are not linear."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from genlore_core.exact.normal_form import split_sum
from genlore_core.formula.expr import Expr, Op, constant, select
from genlore_core.kernels.arrays import Floats
from genlore_core.memory import reserve_memory
from genlore_core.vectors.evaluation.operations import (
    ArrayOperation,
    OperationKind,
    get_length,
    list_operations,
    select_elements,
)

Matrix: TypeAlias = Any
"""A `scipy.sparse.csr_array`."""

MAX_ENTRY_COUNT = 4_000_000
"""Bounds every matrix and table that the analysis builds."""
_BYTES_PER_ENTRY = 100
_MAX_FACTOR_DEPTH = 6


class UnstructuredError(Exception):
    """The expression lacks the requested structure, or the structure exceeds `MAX_ENTRY_COUNT`."""


class Expansion(NamedTuple):
    """The vector `offset + Σ weights @ atom`. Each atom is restricted to the elements that have a weight."""

    offset: Floats
    atoms: list[tuple[Expr, Matrix]]


def check_entry_count(entry_count: float) -> None:
    if entry_count > MAX_ENTRY_COUNT:
        raise UnstructuredError
    reserve_memory(_BYTES_PER_ENTRY * entry_count, "the formulas' matrices")


def multiply_matrices(left: Matrix, right: Matrix) -> Matrix:
    check_entry_count(np.diff(right.indptr)[left.indices].sum(dtype=np.int64))
    return left @ right


def build_selection(columns: Any, column_count: int, values: Any = 1.0) -> Matrix:
    """Return the matrix whose row r has `values[r]` in `columns[r]`."""
    row_count = len(columns)
    entries = np.full(row_count, values, np.float64), np.array(columns), np.arange(row_count + 1)
    return sparse.csr_array(entries, shape=(row_count, column_count))


def expand_expression(expression: Expr, length: int) -> Expansion:
    """Expand each of the `length` elements of the expression. A scalar is broadcast."""
    expansion = Expansion(np.zeros(length), [])
    pending: dict[ArrayOperation, Matrix] = {}
    _expand_elementwise(expression, build_selection(np.arange(length), length), expansion, pending)
    for operation in reversed(list_operations(expression)):
        if operation in pending and operation.argument:
            weights = multiply_matrices(pending.pop(operation), _build_operation_matrix(operation))
            _expand_elementwise(operation.argument, weights, expansion, pending)
    return expansion


def _build_operation_matrix(operation: ArrayOperation) -> Matrix:
    """Return the linear map from the operation's argument to its result."""
    if operation.kind is OperationKind.CUMSUM:
        check_entry_count(operation.length**2)
        return sparse.csr_array(np.tri(operation.length))
    groups = operation.table if len(operation.table) else np.zeros(operation.length)
    return build_selection(groups.astype(np.int64), operation.group_count).T.tocsr()


def _expand_elementwise(
    root: Expr, root_weights: Matrix, expansion: Expansion, pending: dict[ArrayOperation, Matrix]
) -> None:
    """Propagate weights from `root` to its leaves. Those that reach a sum are added to `pending`."""
    offset, factors, _ = split_sum(root)
    length = root_weights.shape[1]
    expansion.offset[:] += root_weights @ np.broadcast_to(offset, length)
    for node, factor in factors.items():
        operation = node.value.operation if node.op is Op.INPUT else None
        if operation and (operation.is_sum or operation.kind is OperationKind.CUMSUM):
            selection = build_selection(
                np.broadcast_to(node.value.index, length), operation.output_size, factor
            )
            weights = root_weights @ selection
            pending[operation] = pending[operation] + weights if operation in pending else weights
        else:
            for atom, atom_factor in _normalize_atom(node):
                _add_atom(atom, _scale_columns(root_weights, factor * atom_factor), expansion)


def _scale_columns(weights: Matrix, factor: Any) -> Matrix:
    scaled = weights.copy()
    scaled.data *= factor[scaled.indices] if np.ndim(factor) else factor
    if not np.isfinite(scaled.data).all():
        raise UnstructuredError
    scaled.eliminate_zeros()
    return scaled


def _normalize_atom(node: Expr) -> Iterator[tuple[Expr, Any]]:
    """Yield atoms and factors that sum to the node, with constants moved from the atoms to the factors."""
    if node.op is Op.SELECT and node.args[1].is_constant and node.args[2].is_constant:
        yield select(node.args[0], 1.0, 0.0), node.args[1].value - node.args[2].value
        yield constant(1), node.args[2].value
    else:
        yield _split_constant_factor(node, _MAX_FACTOR_DEPTH)


def _split_constant_factor(node: Expr, depth: int) -> tuple[Expr, Any]:
    """Rewrite `w * a * b` as `(a * b, w)`."""
    if node.is_constant:
        return constant(1), node.value
    if node.op not in (Op.MUL, Op.DIV) or not depth or node.args[0] is node.args[1]:
        return node, 1.0
    left, left_factor = _split_constant_factor(node.args[0], depth - 1)
    if node.op is Op.DIV:
        return left / node.args[1], left_factor
    right, right_factor = _split_constant_factor(node.args[1], depth - 1)
    return left * right, left_factor * right_factor


def _add_atom(atom: Expr, weights: Matrix, expansion: Expansion) -> None:
    if atom.is_constant:
        expansion.offset[:] += weights.sum(axis=1)
    elif get_length(atom) is None:
        expansion.atoms.append((atom, weights @ build_selection(np.zeros(weights.shape[1], np.int64), 1)))
    elif weights.nnz:
        elements = np.flatnonzero(np.bincount(weights.indices))
        expansion.atoms.append((select_elements(atom, elements), weights[:, elements]))
