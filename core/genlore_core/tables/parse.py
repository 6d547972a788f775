"""The first stage of loading for one table: select a reader, then infer the column types."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import PurePath

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation
from genlore_core.memory import release_after
from genlore_core.spec.data import JoinSpec, SourceSpec, TableSpec
from genlore_core.tables.inference.column_types import infer_column_types, reinfer_column_type
from genlore_core.tables.inference.identifier_columns import has_unique_values
from genlore_core.tables.inference.raw_columns import RawTable, RowBlock, validate_table_size
from genlore_core.tables.inference.table_detection import detect_table
from genlore_core.tables.readers import baskets, delimited, dimacs, lms, records, tsplib
from genlore_core.tables.readers.arrow.formats import FORMAT_NAMES, detect_columnar_format
from genlore_core.tables.readers.compression import GZIP_SIGNATURE, decompress_gzip
from genlore_core.tables.sources import ColumnsSource, FileSource, Source
from genlore_core.tables.table import Table, normalize_text
from genlore_core.tables.table_sizes import PARSING_PURPOSES, reserve_decoding, track_table

_FORMAT_BY_SUFFIX = {
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".tsp": "tsplib",
    ".atsp": "tsplib",
    ".cnf": "dimacs",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
}
_BENCHMARK_READERS: dict[str, Callable[[str, str], Table]] = {
    "tsplib": tsplib.read_tsplib,
    "dimacs": dimacs.read_dimacs,
}
"""Readers that take a file's name and text, and return a table that is already typed."""
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MIN_BULK_BYTES = 2_000_000
"""The size of delimited text from which pyarrow saves more time than its import takes."""
_MIN_BULK_LINES = 5_000
"""The number of lines from which it saves more than its overhead for each column."""
_SQLITE_SIGNATURE = b"SQLite format 3\0"
_BYTES_PER_TEXT_BYTE, _BYTES_PER_LIST_BYTE = 2.5, 20
"""The memory of decoding a file of cells, and one whose lines are lists."""
_SNIFF_LENGTH = 200
"""The number of leading characters that are examined to recognise JSON, HTML, XML and PDF."""


def parse_table(
    name: str, source: Source | None, options: SourceSpec | None = None, *, is_items: bool = True
) -> Table:
    """Parse a source into typed columns.

    Args:
        name: The table's name, used in notes and error messages.
        source: The data, or None to use the inline rows in `options`.
        options: The spec's keys for this source.
        is_items: Whether this is the spec's first table. Only that table takes its ids from a data frame's
            numeric index.
    """
    with release_after(*PARSING_PURPOSES):
        table = _parse_source(str(name), source, options or TableSpec(), is_items)
    return table if isinstance(source, Table) else track_table(table)


def _parse_source(name: str, source: Source | None, options: SourceSpec, is_items: bool) -> Table:
    if isinstance(source, Table):
        table = replace(source, name=name, is_validated=False)
        if options.missing or options.decimal:
            table = replace(
                table, columns={key: reinfer_column_type(c, options) for key, c in table.columns.items()}
            )
    elif isinstance(source, FileSource):
        table = _parse_file(name, source, options, is_items)
    elif isinstance(source, ColumnsSource):
        table = _build_table(name, records.read_columns(name, source.columns), options)
    elif options.rows is not None:
        table = _build_table(name, records.read_rows(name, options.rows), options)
    elif source_name := options.file or options.dataset:
        raise InputError(
            f'"{source_name}" was not sent with the spec; the server does not read file paths', source_name
        )
    else:
        raise InputError(f'the table "{name}" needs `file`, `rows` or `dataset`, or data sent with the spec')

    table = _drop_unused_index(table, options, is_items)
    if baskets.has_baskets(table):
        return table
    if isinstance(options, TableSpec) and options.per and options.item:
        return baskets.group_events_into_baskets(table, options.per, options.item)
    return baskets.convert_to_baskets(table, options) if options.format == "baskets" else table


def _drop_unused_index(table: Table, options: SourceSpec, is_items: bool) -> Table:
    """Drop a data frame's unnamed index, unless it is the table's id or a key of its join."""
    index = next((column for column in table.columns.values() if column.is_index), None)
    if index is None:
        return table
    if isinstance(options, JoinSpec):
        is_used = index.name in map(normalize_text, options.by.values())
    elif isinstance(options, TableSpec) and (key := options.per or options.id):
        is_used = normalize_text(key) == index.name and not (key in options.read and options.read[key].source)
    else:
        has_other_id = isinstance(options, TableSpec) and "id" in options.read
        is_used = not has_other_id and (is_items or index.kind != "numbers")
    columns = {name: column for name, column in table.columns.items() if is_used or column is not index}
    return replace(table, columns=columns)


def drop_invalid_index(table: Table, options: TableSpec) -> Table:
    """Drop an unnamed index that has repeated or missing labels, unless `options` may refer to it."""
    index = next((column for column in table.columns.values() if column.is_index), None)
    if index is None or options.id or options.per or options.latest or options.join:
        return table
    if has_unique_values(index):
        return table
    return replace(table, columns={name: c for name, c in table.columns.items() if c is not index})


def _parse_file(name: str, source: FileSource, options: SourceSpec, is_items: bool) -> Table:
    if len(source.data) > limits.MAX_UPLOAD_BYTES:
        raise InputError(
            f"this file exceeds the limit of {limits.MAX_UPLOAD_BYTES:,} bytes", SourceLocation(source.name)
        )
    if source.data.startswith(GZIP_SIGNATURE):
        source = decompress_gzip(source)
    suffix_format = _FORMAT_BY_SUFFIX.get(source.suffix)
    file_format = suffix_format if options.format in (None, "baskets", "sqlite") else options.format
    if columnar_format := detect_columnar_format(source.data):
        from genlore_core.tables.readers.arrow.reader import read_columnar_file

        table = read_columnar_file(name, source, columnar_format, options, is_items)
        if columnar_format == "parquet" and columnar_format not in (suffix_format, options.format):
            return table.with_notes(f"{name}: {source.name} is a Parquet file, and was read as one.")
        return table
    _reject_sqlite(source, options)
    if file_format in FORMAT_NAMES:
        raise InputError(
            f"this file is not {FORMAT_NAMES[file_format]}, or its start is damaged; write it again, or "
            "give the table its real `format`",
            SourceLocation(source.name),
        )
    if file_format == "xlsx" or source.data.startswith(_WORKBOOK_SIGNATURES):
        from genlore_core.tables.readers import workbook

        return _parse_blocks(name, source.name, workbook.read_blocks(name, source, options), options)

    line_count = source.data.count(b"\n") or source.data.count(b"\r")
    validate_table_size(line_count - 1, 1, source.name)
    is_split_by_line = options.format == "baskets" or file_format in _BENCHMARK_READERS
    reserve_decoding((_BYTES_PER_LIST_BYTE if is_split_by_line else _BYTES_PER_TEXT_BYTE) * len(source.data))
    text = delimited.TextReader(source, options.charset)
    table = _parse_text(name, source, text, file_format, line_count, options)
    if text.assumed_charset and not source.data.isascii():
        return table.with_notes(delimited.describe_assumed_charset(text.assumed_charset, table))
    return table


def _reject_sqlite(source: FileSource, options: SourceSpec) -> None:
    """Raise InputError for a database, and for SQLite keys on the spec's own file of another format."""
    if source.data.startswith(_SQLITE_SIGNATURE):
        raise InputError(
            "the server does not read SQLite files; the genlore command and the Python client read an "
            "uncompressed one, and any other client must run the query and send its rows as Arrow or CSV",
            SourceLocation(source.name),
        )
    has_sqlite_keys = options.format == "sqlite" or options.table or options.query
    if has_sqlite_keys and options.file and PurePath(options.file).name == source.name:
        raise InputError(
            "this is not an SQLite database; remove `format: sqlite`, `table` and `query`",
            SourceLocation(source.name),
        )


def _parse_text(
    name: str,
    source: FileSource,
    text: delimited.TextReader,
    file_format: str | None,
    line_count: int,
    options: SourceSpec,
) -> Table:
    if file_format is not None and file_format in _BENCHMARK_READERS:
        table = _BENCHMARK_READERS[file_format](source.name, text.read_all())
        return replace(table, name=name)
    prefix = "".join(text.lookahead[:_SNIFF_LENGTH].split()).lower()
    if file_format == "json" or (file_format is None and prefix.startswith(('[{"', '{"'))):
        json_table = records.read_json(source.name, text.read_all())
        if isinstance(json_table, RawTable):
            return _build_table(name, json_table, options)
        return _parse_blocks(name, source.name, iter([json_table]), options)
    if prefix.startswith(("<!doctype", "<html", "<?xml", "%pdf")):
        raise InputError(
            "this is a web page or a document, not a table; export it as CSV", SourceLocation(source.name)
        )

    delimiter = delimited.read_declared_delimiter(
        text, options.delimiter or ("tab" if file_format == "tsv" else None)
    )
    if _has_one_basket_per_line(options):
        delimiter = delimiter or baskets.detect_basket_delimiter(source.data, options.skip or 0)
    delimiter = delimiter or delimited.detect_delimiter(
        text.lookahead.split("\n", options.skip or 0)[-1], source.name
    )
    is_large = len(source.data) >= _MIN_BULK_BYTES and line_count >= _MIN_BULK_LINES
    is_bulk = is_large and delimiter in ",;|\t" and not _has_one_basket_per_line(options)
    blocks = delimited.read_blocks(text, delimiter, is_bulk)
    return _parse_blocks(name, source.name, blocks, options, delimiter, line_count - 1, is_bulk)


def _has_one_basket_per_line(options: SourceSpec) -> bool:
    return options.format == "baskets" and getattr(options, "per", None) is None


def _parse_blocks(
    name: str,
    file: str,
    blocks: Iterator[RowBlock],
    options: SourceSpec,
    delimiter: str = "",
    expected_row_count: int = 0,
    is_bulk: bool = False,
) -> Table:
    if _has_one_basket_per_line(options):
        first_block = next(blocks, RowBlock([], []))
        blocks = chain([first_block], blocks)
        if not baskets.is_one_hot(first_block.rows[options.skip or 0 :]):
            return baskets.read_basket_lines(name, file, blocks, options, delimiter)
    return _build_table(
        name,
        replace(detect_table(file, blocks, options, expected_row_count, is_bulk), delimiter=delimiter),
        options,
    )


def _build_table(name: str, raw_table: RawTable, options: SourceSpec) -> Table:
    if lms.is_moodle_log(raw_table.names):
        lms.normalize_moodle_log(raw_table)
    return infer_column_types(name, raw_table, options)
