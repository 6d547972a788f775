"""The second stage of loading for one table: apply `id`, `join`, `read` and `where`, in that order."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError, SourceLocation
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import TableSpec
from genlore_core.tables.inference.column_types import reinfer_column_type
from genlore_core.tables.table import Column, Table, build_list_column, format_count
from genlore_core.tables.transforms.column_casts import apply_column_casts
from genlore_core.tables.transforms.join import DroppedReplies, get_source_key, join_table, keep_latest_rows
from genlore_core.tables.transforms.mismatches import Mismatch
from genlore_core.tables.transforms.person_labels import format_items, format_people, get_names_by_id
from genlore_core.tables.transforms.record_linkage import declare_name_columns

_MAX_REPORTED_IDS = 5
"""The number of duplicate ids that get their own error message."""


def transform_table(
    table: Table,
    options: TableSpec,
    parsed: Mapping[str, Table],
    definitions: Definitions,
    items: Table | None,
    mismatches: list[Mismatch] | None = None,
) -> Table:
    """Apply `options` to `table`. `items` is the spec's first table, or None if `table` is that table."""
    if options.latest and len(table):
        table = keep_latest_rows(assign_id_column(table, options, must_be_unique=False), options)
    table = assign_id_column(table, options, must_be_unique=items is None)
    reply_masks: dict[str, Bools] = {}
    dropped: list[DroppedReplies] = []
    joined_tables = [
        parsed[get_source_key(table.name, index, join)] for index, join in enumerate(options.join)
    ]
    for header in options.name or ():
        if header not in options.read and all(
            joined_table.find_column(header) is None for joined_table in joined_tables
        ):
            table.get_raw_column(header)
    for joined_table, join in zip(joined_tables, options.join, strict=True):
        inherited = {"time_format": join.time_format or options.time_format}
        table = join_table(table, joined_table, join.model_copy(update=inherited), reply_masks, dropped)
    reads = {
        name: read.model_copy(update={"time_format": read.time_format or options.time_format})
        for name, read in options.read.items()
    }
    mismatches = [] if mismatches is None else mismatches
    mismatches += [mismatch for replies in dropped for mismatch in replies.mismatches]
    table = apply_column_casts(table, reads, reply_masks, dropped, items, mismatches)
    return (
        table if options.where is None else _filter_rows(table, options, definitions, is_items=items is None)
    )


def validate_row_count(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.name} has no rows", SourceLocation(table.origin.file))


def assign_id_column(table: Table, options: TableSpec, must_be_unique: bool = True) -> Table:
    """Return `table` with its id column selected and validated, and its name columns declared."""
    table = declare_name_columns(table, options)
    name = options.id or table.id_column or "id"
    if table.find_column(name) is None and name in options.read and (source := options.read[name].source):
        name = source[0]
    elif options.id is None and table.find_column(name) is None and table.find_column(f"{name} #2") is None:
        return table
    column = table.get_raw_column(name)
    if must_be_unique and not _has_unique_integers(column):
        _validate_ids(column.as_spellings(name))
    return replace(table, id_column=column.name)


def _has_unique_integers(column: Column) -> bool:
    """Whether the ids are valid without formatting each as text."""
    numbers = np.sort(column.numbers)
    is_plain = column.kind == "numbers" and not column.labels
    return is_plain and bool(
        (numbers == np.floor(numbers)).all()
        and (numbers[1:] > numbers[:-1]).all()
        and (np.abs(numbers) < 1e15).all()
    )


def _validate_ids(ids: Column) -> None:
    diagnostics = DiagnosticCollector()
    if len(empty_rows := np.flatnonzero(ids.missing)):
        message = (
            f'the id "{ids.name}" is empty on {ids.origin.format_rows(empty_rows)}; fill it in, '
            "or remove the row"
        )
        diagnostics.add(message, ids.origin.get_row_location(empty_rows[0]))
    duplicate_codes = np.flatnonzero(np.bincount(ids.codes + 1)[1:] > 1)
    for index, code in enumerate(duplicate_codes[:_MAX_REPORTED_IDS].tolist()):
        rows = np.flatnonzero(ids.codes == code)
        omitted_count = len(duplicate_codes) - _MAX_REPORTED_IDS
        is_last = index == _MAX_REPORTED_IDS - 1
        suffix = f" (so are {omitted_count:,} more ids)" if is_last and omitted_count > 0 else ""
        diagnostics.add(
            f'duplicate id: "{ids.labels[code][:60]}" is on {ids.origin.format_rows(rows)}{suffix}; '
            "make the ids unique, or choose another column with `id`",
            ids.origin.get_row_location(rows[1]),
        )
    diagnostics.raise_if_any()


def _filter_rows(table: Table, options: TableSpec, definitions: Definitions, is_items: bool) -> Table:
    """Apply `where`, and remove references to the excluded rows from the columns of people."""
    assert options.where is not None
    condition_values = ItemScope(definitions, table).evaluate_numbers(parse_formula(options.where))
    is_selected = np.nan_to_num(condition_values) != 0
    if is_selected.all():
        return table
    if is_items and not is_selected.any():
        raise InputError(f"no row of {table.name} meets this condition", options.where)
    excluded_ids = [table.ids[row] for row in np.flatnonzero(~is_selected).tolist()] if is_items else []
    note = (
        f"{table.name}: `where` left out {int((~is_selected).sum()):,} of {format_count(len(table), 'row')}"
    )
    labels = format_people(table, np.flatnonzero(~is_selected), 10) if is_items and table.id_column else ""
    notes = [note + (f": {labels}." if labels else ".")]
    if len(undefined_rows := np.flatnonzero(np.isnan(condition_values))):
        location = table.origin.format_rows(undefined_rows)
        notes.append(
            f"{table.name}: {len(undefined_rows):,} of those lack a value that `where` needs ({location})."
        )
    rows = np.flatnonzero(is_selected)
    filtered = replace(table.take(rows), filtered_out=excluded_ids, row_numbers=rows)
    if is_items:
        filtered = replace(filtered, excluded=table.take(np.flatnonzero(~is_selected)))
    columns = dict(filtered.columns)
    for name, column in columns.items():
        if column.kind == "categories" and name != table.id_column:
            columns[name] = reinfer_column_type(
                column, options
            )  # it may be numeric without the excluded rows
        elif column.kind == "people" and (
            excluded_references := set(excluded_ids).intersection(column.labels)
        ):
            answers = zip(column.to_lists(), column.missing, strict=True)
            lists = [
                None
                if is_missing
                else [item_id for item_id in referenced_ids if item_id not in excluded_references]
                for referenced_ids, is_missing in answers
            ]
            columns[name] = replace(build_list_column(name, "people", lists), origin=column.origin)
            labels = format_items(sorted(excluded_references), get_names_by_id(table) if is_items else {})
            notes.append(f'{table.name}: "{name}" no longer names {labels}, whom `where` left out.')
    return replace(filtered, columns=columns).with_notes(*notes)
