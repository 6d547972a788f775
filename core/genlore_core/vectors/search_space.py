"""The search space of a vector spec: its length, bounds and value type."""

from typing import NamedTuple

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Floats
from genlore_core.problem import Problem
from genlore_core.spec.vectors import MAX_BOUND_MAGNITUDE, MAX_LENGTH, VectorsEncoding
from genlore_core.tables.table import format_count
from genlore_core.vectors.evaluation.operations import get_length
from genlore_core.vectors.evaluation.scope import VectorScope
from genlore_core.vectors.sat.clauses import count_variables, has_clauses


class SearchSpace(NamedTuple):
    """Inclusive bounds for each position. A permutation holds each of 1 to n once."""

    low: Floats
    high: Floats
    is_integer: bool
    is_permutation: bool

    @property
    def genome_dtype(self) -> np.dtype[np.generic]:
        return np.dtype((np.float64, (len(self.low),)))

    @property
    def max_default_population_size(self) -> int:
        """A sixteenth of the memory limit, which leaves room for offspring and workspaces."""
        return limits.MAX_POPULATION_BYTES // 16 // self.genome_dtype.itemsize

    @property
    def bit_count(self) -> float:
        """The binary logarithm of the number of vectors, if they are discrete."""
        n = len(self.low)
        return float(np.log2(np.arange(1, n + 1) if self.is_permutation else self.high - self.low + 1).sum())

    def sample_vectors(self, count: int, rng: np.random.Generator) -> Floats:
        """Return `count` uniformly random vectors."""
        fractions = rng.random((count, len(self.low)))
        if self.is_permutation:
            return fractions.argsort(axis=1).astype(np.float64) + 1
        offsets = fractions * (self.high - self.low + self.is_integer)
        return np.asarray(np.minimum(self.low + (offsets // 1 if self.is_integer else offsets), self.high))

    def is_valid_vector(self, x: Floats) -> bool:
        if len(x) != len(self.low) or not np.all((self.low <= x) & (x <= self.high)):
            return False
        if self.is_integer and np.any(x % 1):
            return False
        return not self.is_permutation or len(np.unique(x)) == len(x)


def infer_length(problem: Problem[VectorsEncoding]) -> int:
    """Return `length`, or else the number of bound pairs, CNF variables or rows of the first table."""
    encoding = problem.spec.encoding
    if encoding.length:
        return encoding.length
    if encoding.bounds and len(encoding.bounds) > 1:
        return len(encoding.bounds)
    if not problem.tables:
        raise InputError(
            "encoding needs `length`, or a table in `data` with a row for each position", encoding
        )
    table = problem.items
    length = count_variables(table, encoding) if len(table) and has_clauses(table) else len(table)
    if not 1 <= length <= MAX_LENGTH:
        raise InputError(f"{table.name} has {length:,} rows, and x may have 1 to {MAX_LENGTH:,}", encoding)
    return length


def build_search_space(encoding: VectorsEncoding, scope: VectorScope) -> SearchSpace:
    n = scope.n
    if encoding.type == "permutation":
        return SearchSpace(np.ones(n), np.full(n, float(n)), is_integer=True, is_permutation=True)
    if not encoding.bounds:
        return SearchSpace(np.zeros(n), np.ones(n), is_integer=True, is_permutation=False)

    location = encoding.get_key_location("bounds")
    if len(encoding.bounds) not in (1, n):
        raise InputError(
            f"bounds has {len(encoding.bounds)} pairs, and x has {format_count(n, 'position')}", location
        )
    positions_per_pair = n // len(encoding.bounds)
    low = np.concatenate([_evaluate_bound(scope, pair[0], positions_per_pair) for pair in encoding.bounds])
    high = np.concatenate([_evaluate_bound(scope, pair[1], positions_per_pair) for pair in encoding.bounds])
    max_magnitude = MAX_BOUND_MAGNITUDE[encoding.type]
    is_valid = np.maximum(np.abs(low), np.abs(high)) <= max_magnitude
    if not is_valid.all():
        raise InputError(
            f"the bounds of position {is_valid.argmin() + 1} must be numbers within ±{max_magnitude:g}",
            location,
        )

    if encoding.type == "integer":
        # Adding 0.0 turns -0.0 into 0.0.
        space = SearchSpace(np.ceil(low) + 0.0, np.floor(high), is_integer=True, is_permutation=False)
    else:
        space = SearchSpace(low, high, is_integer=False, is_permutation=False)
    is_empty = space.low > space.high
    if is_empty.any():
        index = is_empty.argmax()
        raise InputError(
            f"no {encoding.type} lies from {low[index]:g} to {high[index]:g} (position {index + 1}); "
            "write [lowest, highest]",
            location,
        )
    return space


def _evaluate_bound(scope: VectorScope, formula: str, position_count: int) -> Floats:
    bound = scope.compile_formula(formula)
    if not bound.is_constant:
        raise InputError("a bound cannot depend on x; use `require` under `constraints`", formula)
    if get_length(bound) not in (None, position_count):
        raise InputError(
            f"this bound has {get_length(bound)} values, for {format_count(position_count, 'position')}",
            formula,
        )
    return np.broadcast_to(bound.value, position_count)
