"""Resolve the ids in a pair table to row indexes of the items table."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from genlore_core.errors import (
    DiagnosticCollector,
    InputError,
    SourceLocation,
    find_closest_match,
    format_list,
)
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.tables.inference.type_warnings import split_numeric_rows
from genlore_core.tables.readers.lms import has_log_descriptions
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.record_linkage import PersonIndex, list_full_names

_EXCLUDED_ROW, _UNKNOWN_ROW = -2, -1
_MAX_REPORTED_IDS = 5
"""The number of unknown ids per column that get their own error message."""


class Pairs(NamedTuple):
    """Weighted pairs of item row indexes."""

    first: Ints
    second: Ints
    weight: Floats
    dropped_count: int = 0
    """The number of pairs dropped because they name a person who departed or whom `where` excluded."""


def read_pairs(table: Table, items: Table, at: object = None, departed: Collection[str] = ()) -> Pairs:
    """Read a pair table. The endpoints are the two columns read as people, or else the first two.

    The weight is the column `weight`, or else a numeric third column, or else 1.
    """
    if not len(table):
        return Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    endpoints, weights = _select_pair_columns(table, items, at)
    excluded_ids = set(map(normalize_text, [*departed, *items.filtered_out]))
    diagnostics = DiagnosticCollector()
    rows = [
        resolve_item_rows(endpoint, table, items, excluded_ids, diagnostics, at) for endpoint in endpoints
    ]
    weight = np.ones(len(table))
    if weights is not None:
        with diagnostics.collect(at):
            weight = _read_weights(weights, at)
    diagnostics.raise_if_any()

    first, second = rows
    if any(endpoint.has_lists for endpoint in endpoints):
        first, second, weight = _expand_cross_product(endpoints, rows, weight)
    is_resolved = (first >= 0) & (second >= 0)
    return Pairs(first[is_resolved], second[is_resolved], weight[is_resolved], int((~is_resolved).sum()))


def _select_pair_columns(table: Table, items: Table, at: object) -> tuple[list[Column], Column | None]:
    """Return the two endpoint columns, and the weight column if there is one."""
    columns = list(table.columns.values())
    if len(columns) < 2:
        raise InputError(
            f"{table.name} is not a pair table: it needs two columns of ids, and may have a weight", at
        )
    people_columns = [column for column in columns if column.kind == "people"]
    if len(people_columns) >= 2:
        return people_columns[:2], table.find_column("weight")
    if not people_columns and len(columns) > 3 and not table.name_headers and has_log_descriptions(table):
        raise InputError(
            f"{table.name} is a Moodle log with translated headers; give the table `name: COLUMN`, "
            f"the column of the user's full name, from {format_list(list(table.columns))}",
            at,
        )
    weights = table.find_column("weight")
    endpoints = [column for column in columns if column is not weights][:2]
    if people_columns and people_columns[0] not in endpoints:
        endpoints = [table.columns[table.id_column] if table.id_column else endpoints[0], people_columns[0]]
    if len(endpoints) < 2:
        raise InputError(
            f"{table.name} is not a pair table: it needs two columns of ids beside its weight", at
        )
    headers = [endpoint.name for endpoint in endpoints]
    is_possible_row = table.origin.lines is not None and len("".join(headers)) > 2  # `a,b` is a common header
    if is_possible_row and items.id_column and (items.find_rows(headers) >= 0).all():
        message = (
            f"the header ({format_list(headers)}) is a pair of ids; give the table `header: [first, second]`"
        )
        raise InputError(message, SourceLocation(table.origin.file))
    others = [column for column in columns if column not in endpoints]
    if weights is None and others and not people_columns:
        weights = others[0] if _is_weight_column(others[0]) else None
    return endpoints, weights


def select_membership_keys(table: Table, items: Table) -> tuple[Column, Column]:
    """Return the column of item ids and the column of group names: the first two, in either order."""

    def has_item_ids(column: Column) -> bool:
        labels = column.labels if column.has_lists else column.as_spellings().labels
        return bool((items.find_rows(labels) >= 0).any()) or not set(items.filtered_out).isdisjoint(labels)

    first, second = list(table.columns.values())[:2]
    return (second, first) if not has_item_ids(first) and has_item_ids(second) else (first, second)


def _is_weight_column(column: Column) -> bool:
    """Whether `column` is mostly numeric. Otherwise it is a comment, such as the reason for the pair."""
    if column.kind != "categories":
        return column.kind == "numbers" and not column.missing.all()
    numbers, texts = split_numeric_rows(column)
    return len(numbers) >= max(len(texts), 1)


def resolve_item_rows(
    endpoint: Column,
    table: Table,
    items: Table,
    excluded_ids: set[str],
    diagnostics: DiagnosticCollector,
    at: object,
) -> Ints:
    """Return the item row index for each cell or list entry of `endpoint`, and report unknown ids."""
    ids = endpoint if endpoint.has_lists else endpoint.as_spellings(at)
    rows = items.find_rows(ids.labels)
    unknown_codes = []
    for code in np.flatnonzero(rows == _UNKNOWN_ROW).tolist():
        if normalize_text(ids.labels[code]) in excluded_ids:
            rows[code] = _EXCLUDED_ROW
        else:
            unknown_codes.append(code)
    for index, code in enumerate(unknown_codes[:_MAX_REPORTED_IDS]):
        cells = np.flatnonzero(ids.codes == code)
        cells = np.searchsorted(ids.starts, cells, "right") - 1 if ids.has_lists else cells
        omitted_count = len(unknown_codes) - _MAX_REPORTED_IDS
        is_last = index == _MAX_REPORTED_IDS - 1
        suffix = f" (nor are {omitted_count:,} more)" if is_last and omitted_count > 0 else ""
        diagnostics.add(
            f'the id "{ids.labels[code][:60]}" on {ids.origin.format_rows(cells)} of {table.name} '
            f"is not in {items.name}{suffix}{_format_unknown_id_hint(ids.labels[code], items)}",
            ids.origin.get_row_location(cells[0]) if ids.origin.file else at,
        )
    if not ids.has_lists and len(empty_rows := np.flatnonzero(ids.missing)):
        diagnostics.add(
            f'"{ids.name}" is empty on {ids.origin.format_rows(empty_rows)} of {table.name}; '
            "give an id, or remove the row",
            ids.origin.get_row_location(empty_rows[0]) if ids.origin.file else at,
        )
    return np.append(rows, _UNKNOWN_ROW)[ids.codes]


def _format_unknown_id_hint(unknown_id: str, items: Table) -> str:
    if PersonIndex(items, list_full_names(items), {}).find_rows(unknown_id):
        return "; it is a name, so read this column `as: people`"
    if items.id_column is None:
        return ", whose ids are its row numbers; choose its id column with `id`"
    for column in items.columns.values():
        if column.kind == "categories" and column.find_code(unknown_id) is not None:
            return f'; it is a value of "{column.name}", so read this column `as: people`, or change the `id`'
    padded = (item_id for item_id in items.ids if item_id.lstrip("0") == unknown_id.lstrip("0"))
    suggestion = next(padded, None) or find_closest_match(unknown_id, items.ids)
    return (
        "; correct it, or remove the row"
        if suggestion is None
        else f'; did you mean "{suggestion}"? If not, remove the row'
    )


def _read_weights(column: Column, at: object) -> Floats:
    weights = column.as_numbers(at)
    if len(invalid_rows := np.flatnonzero(~np.isfinite(weights))):
        message = (
            f'the weight "{column.name}" is empty or infinite on {column.origin.format_rows(invalid_rows)}; '
            "give a number"
        )
        raise InputError(
            message, column.origin.get_row_location(invalid_rows[0]) if column.origin.file else at
        )
    return weights


def _expand_cross_product(
    endpoints: list[Column], rows: list[Ints], weight: Floats
) -> tuple[Ints, Ints, Floats]:
    """Pair each person in a row's first list with each other person in its second list."""
    starts = [
        endpoint.starts if endpoint.has_lists else np.arange(len(endpoint) + 1) for endpoint in endpoints
    ]
    right_sizes = np.diff(starts[1])
    sizes = np.diff(starts[0]) * right_sizes
    row = np.repeat(np.arange(len(sizes)), sizes)
    left, right = np.divmod(np.arange(len(row)) - (np.cumsum(sizes) - sizes)[row], right_sizes[row])
    first, second = rows[0][starts[0][row] + left], rows[1][starts[1][row] + right]
    is_distinct = (first != second) | (first < 0)
    return first[is_distinct], second[is_distinct], weight[row][is_distinct]
