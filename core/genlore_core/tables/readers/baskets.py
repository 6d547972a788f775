"""Read transaction data into a table with one list column, `items`."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation, format_list
from genlore_core.kernels.arrays import Ints
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.column_types import (
    build_category_column,
    clear_text_tokens,
    describe_tokens,
)
from genlore_core.tables.inference.header import find_header_index, get_nonempty_cells
from genlore_core.tables.inference.number_parsing import is_number, parse_number
from genlore_core.tables.inference.raw_columns import RawColumnBuilder, RowBlock, validate_table_size
from genlore_core.tables.readers.basket_titles import drop_titles
from genlore_core.tables.table import Column, Origin, Table, format_count, normalize_text

_SAMPLE_BYTES = 1 << 16
_ONE_HOT_SAMPLE_ROWS = 50
_PREAMBLE = re.compile(
    rb"\s*(?:#.*\n)+"  # comments
    rb"|\s*(?:[ \t]*\S.*\n){1,5}?\s*\n(?=(?:[ \t]*\S.*\n){3})"  # a paragraph above at least three lines
    rb"|(?:[^A-Za-z\n]*[A-Za-z].*\n){1,5}(?=(?:[\d \r]+\n){2})"  # words above lines of numbers
)


def detect_basket_delimiter(data: bytes, skip: int = 0) -> str:
    """Return semicolon or tab if it outnumbers the commas, else comma if there is one, else space.

    A comma in a title, or in the first `skip` lines, does not make the comma the delimiter.
    """
    candidate = max((b";", b"\t"), key=lambda delimiter: delimiter in data and data.count(delimiter))
    if candidate in data and data.count(candidate) > max(data.count(b","), data.count(b"\n") // 2):
        return candidate.decode()
    lines = data[:_SAMPLE_BYTES].split(b"\n")[: skip + 10]
    start = sum(len(line) + 1 for line in lines[:skip])
    if not skip and max(map(len, lines)) < 200 and (preamble := _PREAMBLE.match(b"\n".join(lines) + b"\n")):
        start = preamble.end()
    return "," if data.find(b",", start) >= 0 else " "


def is_one_hot(rows: Sequence[list[str]]) -> bool:
    """Whether a header is above rows of its own width, in which most cells are booleans, 0 or 1."""
    sample = [row for row in rows[:_ONE_HOT_SAMPLE_ROWS] if get_nonempty_cells(row)]
    if len(sample) < 2:
        return False
    header, *body = sample[find_header_index(sample) :]
    cells = [cell for row in body if len(row) == len(header) for cell in get_nonempty_cells(row)]
    has_equal_widths = 2 * sum(len(row) == len(header) for row in body) > len(body)
    has_names = len(header) > 1 and (not any(map(is_number, header)) or _excludes_basket_lines(header, cells))
    return has_names and has_equal_widths and 2 * sum(map(_is_indicator, cells)) > len(cells)


def _excludes_basket_lines(header: list[str], cells: list[str]) -> bool:
    """Whether a header with numbers names items, because `cells` cannot be baskets of the items 0 and 1."""
    is_zero_one_pair = len(header) == 2 and any(map(is_number, cells))
    return not is_zero_one_pair and all(map(_is_indicator, cells)) and len(set(header)) == len(header)


def _is_indicator(cell: str) -> bool:
    return cell.casefold() in ("true", "false") or parse_number(cell) in (0, 1)


def read_basket_lines(
    name: str, file: str, blocks: Iterable[RowBlock], options: SourceSpec, delimiter: str = ""
) -> Table:
    """Read one basket from each non-empty row of `blocks`."""
    builder = RawColumnBuilder(always_encode=True)
    sizes: list[int] = []
    lines: list[int] = []
    entry_count = 0
    for block in blocks:
        skipped_count = int(np.searchsorted(block.lines, options.skip, "right")) if options.skip else 0
        items = list(chain.from_iterable(block.rows[skipped_count:]))
        builder.add_cells(items)
        sizes += map(len, block.rows[skipped_count:])
        lines += block.lines[skipped_count:]
        validate_table_size(len(sizes), 1, file)
        entry_count += len(items)
        if entry_count > limits.MAX_CELLS:
            raise InputError(
                f"the baskets exceed the limit of {limits.MAX_CELLS:,} items", SourceLocation(file)
            )
    notes: list[str] = []
    cells = builder.build_column(unescape=True)
    if options.missing is None:
        cells, tokens = clear_text_tokens(cells)
        notes += [describe_tokens(tokens, ["the baskets"])] if tokens else []
    item_column = build_category_column("items", cells, options, notes)
    basket_indexes = np.repeat(np.arange(len(sizes)), sizes)
    is_nonempty = np.bincount(basket_indexes[item_column.codes >= 0], minlength=len(sizes)) > 0
    origin = Origin(file, np.array(lines, np.int32)[is_nonempty])
    column = _build_items_column(
        (np.cumsum(is_nonempty) - 1)[basket_indexes], int(is_nonempty.sum()), item_column, origin
    )
    if file and options.skip is None:
        column = drop_titles(column, delimiter == " ", notes)
    return Table(name, {"items": column}, notes=tuple(f"{name}: {note}" for note in notes))


def has_baskets(table: Table) -> bool:
    return "items" in table.columns and table.columns["items"].has_lists


def convert_to_baskets(table: Table, options: SourceSpec) -> Table:
    """Convert a typed table that has a list column, a column for each item, or items in its cells."""
    if list_names := [name for name, column in table.columns.items() if column.has_lists]:
        if len(list_names) > 1:
            raise InputError(
                f"`format: baskets` needs one list column, but {table.name} has {format_list(list_names)}; "
                "remove `format`, or name one of them `items`",
                options.get_key_location("format"),
            )
        return _replace_with_items(table, list_names, replace(table.columns[list_names[0]], name="items"))
    id_name = normalize_text(getattr(options, "id", None) or table.id_column or "id")
    candidates = [column for name, column in table.columns.items() if normalize_text(name) != id_name]
    rows_by_item = {
        column.name: rows for column in candidates if (rows := _find_true_rows(column)) is not None
    }
    empty_count = sum(bool(column.missing.all()) for column in candidates)
    if 2 * (len(rows_by_item) - empty_count) <= len(candidates) - empty_count:
        return _convert_cells_to_baskets(table, options)
    codes = np.repeat(np.arange(len(rows_by_item), dtype=np.int32), list(map(len, rows_by_item.values())))
    items = Column("items", "categories", codes=codes, labels=list(rows_by_item))
    column = _build_items_column(np.concatenate(list(rows_by_item.values())), len(table), items, table.origin)
    return _replace_with_items(table, rows_by_item, column)


def _find_true_rows(column: Column) -> Ints | None:
    """Return the rows that are true or 1, or None unless every value is a boolean, 0 or 1."""
    if column.kind != "numbers" and not all(label.casefold() in ("true", "false") for label in column.labels):
        return None
    numbers = np.nan_to_num(column.as_numbers())
    rows = np.flatnonzero(numbers)
    return rows if (numbers[rows] == 1).all() else None


def _replace_with_items(table: Table, names: Collection[str], items: Column) -> Table:
    columns = {name: column for name, column in table.columns.items() if name not in names}
    return replace(table, columns=columns | {"items": items})


def _convert_cells_to_baskets(table: Table, options: SourceSpec) -> Table:
    """Read each cell as an item, or the only column as delimited lists of items."""
    columns = [column.to_texts() for column in table.columns.values() if not column.is_index]
    rows = [list(row) for row in zip(*columns, strict=True)]
    if len(columns) == 1:
        delimiter = detect_basket_delimiter("\n".join(row[0] for row in rows).encode())
        delimiter = ";" if any(";" in row[0] for row in rows) else delimiter
        rows = [re.split(delimiter, row[0]) for row in rows]
    return read_basket_lines(table.name, "", [RowBlock(rows, range(1, len(rows) + 1))], options)


def group_events_into_baskets(table: Table, per: str, item: str) -> Table:
    """Group the `item` column into one basket for each value of the `per` column, which becomes the id."""
    basket_ids, items = (
        table.get_raw_column(per).as_spellings(per),
        table.get_raw_column(item).as_spellings(item),
    )
    if basket_ids.name == items.name:
        raise InputError("`per` and `item` must be two different columns", item)
    notes = table.notes
    if len(rows_without_id := np.flatnonzero(basket_ids.missing)):
        location = basket_ids.origin.format_rows(rows_without_id)
        notes += (
            f"{table.name}: left out {format_count(len(rows_without_id), 'event')} with no "
            f'"{basket_ids.name}" ({location}).',
        )
    basket_count, name = len(basket_ids.labels), "id" if basket_ids.name == "items" else basket_ids.name
    ids = Column(name, "categories", codes=np.arange(basket_count, dtype=np.int32), labels=basket_ids.labels)
    return Table(
        table.name,
        {name: ids, "items": _build_items_column(basket_ids.codes, basket_count, items, Origin())},
        name,
        notes,
    )


def _build_items_column(basket_indexes: Ints, basket_count: int, items: Column, origin: Origin) -> Column:
    """Build the list column of each basket's distinct items, sorted by code."""
    is_present, label_count = (basket_indexes >= 0) & (items.codes >= 0), max(len(items.labels), 1)
    keys = np.sort(basket_indexes[is_present].astype(np.int64) * label_count + items.codes[is_present])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    starts = np.searchsorted(keys, np.arange(basket_count + 1) * label_count)
    codes = (keys % label_count).astype(np.int32)
    return Column("items", "list", codes=codes, labels=items.labels, starts=starts, origin=origin)
