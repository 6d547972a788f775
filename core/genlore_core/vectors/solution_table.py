"""Reading a vector from a table in the shape that `--out` writes, for `search.start` and for a score."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.kernels.arrays import Floats
from genlore_core.results.conditions import parse_number_literal
from genlore_core.start import describe_start_changes, locate_start_errors
from genlore_core.tables.inference.missing_values import is_text_token
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.vectors.evaluation.scope import VectorScope
from genlore_core.vectors.mixed.scope import MixedScope
from genlore_core.vectors.search_space import SearchSpace

_BOOLEANS = {"false": 0.0, "true": 1.0}


@dataclass
class _Reading:
    """The nearest valid genome, and the names of the entries in which the table differs from it."""

    genome: Floats
    unknown: list[str]
    missing: list[str]
    invalid: list[str] = field(default_factory=list)


def read_start(scope: VectorScope, space: SearchSpace) -> Floats | None:
    """Return the genome of `search.start`, if there is one, and note how it was completed."""
    problem = scope.problem
    if problem.start_table is None:
        return None
    with locate_start_errors(problem.spec):
        reading = _read_table(problem.start_table, scope, space)
    problem.definitions.notes += describe_start_changes(
        {
            "has entries that the spec does not have, which were ignored": reading.unknown,
            "lacks these, which were filled in": reading.missing,
            "has values that the encoding does not allow for these, which were adjusted": reading.invalid,
        }
    )
    return reading.genome


def read_whole_vector(table: Table, scope: VectorScope, space: SearchSpace) -> Floats:
    """Return the genome of a table that has a valid value for every position, and nothing else."""
    reading = _read_table(table, scope, space)
    if reading.unknown:
        raise InputError(f"the solution has entries that the spec does not: {format_list(reading.unknown)}")
    if reading.missing:
        raise InputError(f"the solution has no value for {format_list(reading.missing)}")
    if reading.invalid:
        raise InputError(
            f"the encoding does not allow the solution's value of {format_list(reading.invalid)}"
        )
    return reading.genome


def _read_table(table: Table, scope: VectorScope, space: SearchSpace) -> _Reading:
    key_column = _find_key_column(table, scope, space)
    has_ids = key_column is not None and normalize_text(key_column.name) in ("name", "id")
    names = list(scope.list_ids()) if has_ids else [str(index + 1) for index in range(scope.n)]
    keys = key_column.to_texts() if key_column else [str(row + 1) for row in range(len(table))]
    if key_column and not has_ids:
        keys = key_column.as_categories().to_texts()
    index_by_key = {normalize_text(name): index for index, name in enumerate(names)}
    index_by_key |= {name: index for index, name in enumerate(names)}
    indices = np.array(
        [index_by_key.get(key, index_by_key.get(normalize_text(key), -1)) for key in keys], int
    )
    if not (indices >= 0).any():
        detail = (
            f'"{keys[0][:60]}" is unknown{format_suggestion(keys[0], names)}' if keys else "it has no rows"
        )
        raise InputError(f"the solution has no entry of this spec: {detail}")
    if duplicates := [names[i] for i, count in Counter(indices.tolist()).items() if count > 1 and i >= 0]:
        raise InputError(
            f"the solution lists {format_list(duplicates)} more than once; keep one row for each"
        )
    unknown = [key for key, index in zip(keys, indices.tolist(), strict=True) if index < 0]
    if space.is_permutation:
        if positions := table.find_column("position"):
            indices = indices[np.argsort(positions.as_numbers(), kind="stable")]
        missing = np.setdiff1d(np.arange(scope.n), indices)
        genome = np.append(indices[indices >= 0], missing) + 1.0
        return _Reading(genome, unknown, [names[index] for index in missing.tolist()])
    values = np.full(scope.n, np.nan)
    values[indices[indices >= 0]] = _read_values(table.get_raw_column("value"), indices.tolist(), scope)
    return _complete_values(values, names, unknown, scope, space)


def _find_key_column(table: Table, scope: VectorScope, space: SearchSpace) -> Column | None:
    """Return the column that identifies each row's entry. Without one, the rows are in order."""
    if isinstance(scope, MixedScope):
        required = ["name", "value"]
    elif scope.list_ids() and table.find_column("id"):
        required = ["id"] if space.is_permutation else ["id", "value"]
    else:
        required = ["position", "value"] if table.find_column("position") else ["value"]
    if absent := [name for name in required if not table.find_column(name)]:
        raise InputError(
            f'the solution needs a column "{absent[0]}", as --out writes, '
            f"and has {format_list([*table.columns])}"
        )
    if space.is_permutation and required[0] != "id":
        return table.find_column("value")
    return table.find_column(required[0]) if required != ["value"] else None


def _read_values(column: Column, indices: list[int], scope: VectorScope) -> list[float]:
    """Return the value of each row with an index. It is NaN for an empty cell, and -inf for no option."""
    if column.kind == "numbers" and not isinstance(scope, MixedScope):
        return list(column.numbers[np.array(indices) >= 0].tolist())
    values = []
    for row, (text, index) in enumerate(zip(column.to_texts(), indices, strict=True)):
        if index < 0:
            continue
        variable = scope.variables[index] if isinstance(scope, MixedScope) else None
        if variable and variable.labels and text:
            option = variable.find_labels([text])[0]
            values.append(option if option >= 0 else -math.inf)
            continue
        number = float(column.numbers[row]) if column.kind == "numbers" else parse_number_literal(text)
        number = _BOOLEANS.get(text.casefold(), number)
        if math.isnan(number) and text and not is_text_token(text):
            raise InputError(f'"{text[:60]}" on {column.origin.format_rows([row])} is not a number')
        values.append(number)
    return values


def _complete_values(
    values: Floats, names: list[str], unknown: list[str], scope: VectorScope, space: SearchSpace
) -> _Reading:
    """Round and clip the values. A missing one gets the middle of its bounds, rounded down if discrete."""
    low, high, is_discrete = space.low, space.high, np.full(scope.n, space.is_integer)
    if isinstance(scope, MixedScope):
        is_discrete = np.array([variable.type != "real" for variable in scope.variables])
        high = np.array([variable.high for variable in scope.variables], np.float64)
    is_missing, middle = np.isnan(values), (low + high) / 2
    completed = np.where(is_missing, np.where(is_discrete, np.floor(middle), middle), values)
    completed = np.clip(np.where(is_discrete, np.rint(completed), completed), low, high) + 0.0
    missing, invalid = (
        [names[index] for index in np.flatnonzero(mask).tolist()]
        for mask in (is_missing, ~is_missing & (completed != values))
    )
    return _Reading(completed, unknown, missing, invalid)
