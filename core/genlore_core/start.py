"""What `search.start` means for every encoding: its table, its errors and its notes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.results.run import Result
from genlore_core.spec.models import Spec
from genlore_core.spec.search import START_TABLE_KEY
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_items


def read_start_table(spec: Spec[Any], parsed: Mapping[str, Table]) -> Table | None:
    """Return the table of `search.start`, if the spec has one. Of a front, return the first solution."""
    if not (start := spec.search.start):
        return None
    location = spec.search.get_key_location("start")
    if spec.kind == "rules":
        raise InputError(
            "search.start does not apply to rules, whose result is a set and not one solution; remove it",
            location,
        )
    if (table := parsed.get(START_TABLE_KEY)) is None:
        raise InputError(
            f'"{start.file}" was not sent with the spec; the server does not read file paths. '
            f'Send it as the table "{START_TABLE_KEY}"',
            location,
        )
    if (column := table.find_column("solution")) and column.kind == "numbers" and not column.missing.any():
        table = table.take(np.flatnonzero(column.numbers == column.numbers[:1]))
    return table


@contextmanager
def locate_start_errors(spec: Spec[Any]) -> Iterator[None]:
    """Report an `InputError` at the spec's `search.start`."""
    try:
        yield
    except InputError as error:
        message = "; ".join(diagnostic.message for diagnostic in error.diagnostics)
        raise InputError(f"{START_TABLE_KEY}: {message}", spec.search.get_key_location("start")) from None


def describe_start_changes(changes: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a note for each kind of change that completed the start, given the ids that it affected."""
    return [
        f"{START_TABLE_KEY} {change}: {format_items(dict.fromkeys(ids), {})}."
        for change, ids in changes.items()
        if ids
    ]


def note_infeasible_start(result: Result[Any], start_result: Result[Any]) -> Result[Any]:
    """Return `result`, with a note if the start violates a constraint."""
    if not (labels := [constraint.label for constraint in start_result.constraints if not constraint.met]):
        return result
    note = f"{START_TABLE_KEY} does not meet {format_list(labels)}, so the result may have a worse score."
    return replace(result, notes=[*result.notes, note])
