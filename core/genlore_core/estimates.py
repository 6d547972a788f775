"""Estimates memory from the sizes of a spec and its tables, before the work starts.

The modules that allocate in proportion to anything else, such as pairs, populations or rules, declare that
themselves through `memory.py`. The constants are upper bounds on measured peaks.
"""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.formula.scope import Definitions
from genlore_core.memory import require_memory, reserve_memory
from genlore_core.problem import Problem
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Column, Table
from genlore_core.tables.table_sizes import estimate_column_bytes, estimate_table_bytes
from genlore_core.tables.transforms.join import get_source_key

_BYTES_PER_JOINED_ROW = 600
"""The index that matches replies to people, for each row of either table."""
_BYTES_PER_CAST_BYTE = 12
"""The lists into which `read` splits the text of a column."""
_BYTES_PER_GROUP = 600
"""A group's name, figures and list of members in a result."""


class EncodingParams(NamedTuple):
    """An encoding's memory in bytes.

    Attributes:
        per_row: To compile, for each row of any table.
        per_derived_cell: To compile, for each row and `let` column.
        per_value: To search and store, for each membership, position or row of a solution.
        per_cell: To search, for each cell of the tables.
    """

    per_row: int
    per_derived_cell: int
    per_value: int
    per_cell: int


_PARAMS = {
    "groups": EncodingParams(per_row=120, per_derived_cell=48, per_value=180, per_cell=0),
    "clusters": EncodingParams(per_row=50, per_derived_cell=56, per_value=300, per_cell=0),
    "rules": EncodingParams(per_row=50, per_derived_cell=16, per_value=100, per_cell=24),
    "vectors": EncodingParams(per_row=200, per_derived_cell=16, per_value=600, per_cell=16),
}


def reserve_compilation(spec: Spec[Any], parsed: Mapping[str, Table], definitions: Definitions) -> None:
    """Reserve the memory for transforming the tables and compiling the terms.

    Raises:
        InputError: The first table and its derived columns exceed the limit on cells.
    """
    params = _PARAMS[spec.kind]
    item_count, derived_count = _count_items(spec, parsed), _count_derived_columns(definitions)
    if spec.data:
        _validate_cell_count(spec, parsed[next(iter(spec.data))], item_count, derived_count)
    reserve_memory(params.per_row * max(item_count, sum(map(len, parsed.values()))), "the tables' indexes")
    reserve_memory(_estimate_transform_bytes(spec, parsed), "`join`, `read` and `where`")
    require_memory(params.per_derived_cell * item_count * derived_count, "derived columns")


def estimate_search_bytes(problem: Problem[Any], solver: object) -> int:
    """Return the memory for searching, and for building and storing the result."""
    spec, params = problem.spec, _PARAMS[problem.spec.kind]
    value_count, group_count = _count_items(spec, problem.tables), 0
    if spec.kind == "groups":
        structure = solver.problem.structure  # type: ignore[attr-defined]
        value_count, group_count = (
            structure.round_count * count for count in (structure.item_count, structure.group_count)
        )
    solution_bytes = params.per_value * value_count + _BYTES_PER_GROUP * group_count
    cell_count = sum(len(table) * len(table.columns) for table in problem.tables.values())
    return solution_bytes + params.per_cell * cell_count


def _count_items(spec: Spec[Any], tables: Mapping[str, Table]) -> int:
    """Return the length of a derived column."""
    row_count = len(tables[next(iter(spec.data))]) if spec.data else 0
    if spec.kind == "vectors":
        return int(spec.encoding.length or row_count)
    return row_count * getattr(spec.encoding, "groups_per_item", 1)


def _count_derived_columns(definitions: Definitions) -> int:
    """Count the `let` formulas that contain a name. The others are constants."""
    return sum(
        any(isinstance(node, ast.Name) for node in ast.walk(tree)) for tree in definitions.trees.values()
    )


def _validate_cell_count(spec: Spec[Any], table: Table, item_count: int, derived_count: int) -> None:
    cell_count = len(table) * len(table.columns) + item_count * derived_count
    if derived_count and cell_count > limits.MAX_CELLS:
        raise InputError(
            f"`let` defines {derived_count:,} columns of {item_count:,} values, so {table.name} would have "
            f"{cell_count:,} cells, and the limit is {limits.MAX_CELLS:,}; define fewer columns, or use "
            "fewer rows",
            spec.get_key_location("let"),
        )


def _estimate_transform_bytes(spec: Spec[Any], parsed: Mapping[str, Table]) -> int:
    byte_count = 0
    for name, options in spec.data.items():
        table = parsed[name]
        joined = [parsed[get_source_key(name, index, join)] for index, join in enumerate(options.join)]
        for replies in joined:
            byte_count += _BYTES_PER_JOINED_ROW * (len(table) + len(replies))
            byte_count += estimate_table_bytes(replies) + 8 * len(table) * len(replies.columns)
        copy_count = (
            bool(options.where) + bool(options.latest) + getattr(spec.encoding, "groups_per_item", 1) - 1
        )
        byte_count += copy_count * estimate_table_bytes(table) if copy_count else 0
        for key, read in options.read.items():
            columns = (
                source.find_column(header) for source in (table, *joined) for header in read.source or [key]
            )
            byte_count += _BYTES_PER_CAST_BYTE * sum(map(_estimate_text_bytes, filter(None, columns)))
    return byte_count


def _estimate_text_bytes(column: Column) -> int:
    """Return the size of the column's cells if none shared a string."""
    return estimate_column_bytes(column) * len(column) // (len(column.labels) or len(column))
