"""Reading an estimator's `X` in this process, exactly as the server reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from genlore._tables import build_file_message, load_content
from genlore.errors import InvalidInput
from genlore_core.errors import InputError
from genlore_core.results.rules import Rules
from genlore_core.rules.language.new_rows import parse_new_rows
from genlore_core.spec.data import TableSpec
from genlore_core.tables.parse import parse_table
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table import Column, Table, normalize_text

TABLE_NAME = "X"


def choose_column_name(rows: Any, name: str) -> str:
    """Return `name`, with underscores appended until no column of the Arrow table `rows` has it."""
    used_names = set(map(normalize_text, rows.column_names))
    while normalize_text(name) in used_names:
        name += "_"
    return name


def append_row_ids(rows: Any) -> Any:
    """Append each row's index as the id, so that a feature named `id` may have repeats and gaps."""
    return rows.append_column(choose_column_name(rows, "row id"), [np.arange(rows.num_rows)])


def build_source(rows: Any) -> FileSource:
    file = build_file_message(load_content(rows))
    return FileSource(file.name, file.data)


def parse_rows(rows: Any, rules: Rules | None = None, reference: Table | None = None) -> Table:
    """Return the Arrow table `rows` with the column types that a run, or applying `rules`, would infer.

    `reference` has the types and labels of the table on which `rules` were mined.
    """
    arguments = TABLE_NAME, build_source(rows), TableSpec()
    return parse_table(*arguments) if rules is None else parse_new_rows(*arguments, rules, lambda: reference)


def parse_reference(rows: Any, rules: Rules) -> Table:
    """Return the type and labels of each column of `rows` that `rules` test, without any rows."""
    names = {rules.vocabulary[index].column for index in rules.list_used_conditions().tolist()}
    columns = {
        name: Column(name, column.kind, labels=() if column.kind == "numbers" else column.labels)
        for name, column in parse_rows(rows).columns.items()
        if name in names
    }
    return Table(TABLE_NAME, columns)


@contextmanager
def translate_input_errors() -> Iterator[None]:
    """Raise the core's `InputError` as the `InvalidInput` that the same input causes on a server."""
    try:
        yield
    except InputError as error:
        raise InvalidInput(str(error)) from None
