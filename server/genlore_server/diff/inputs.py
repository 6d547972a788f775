"""The differences between two runs' specs, settings and tables."""

import difflib
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sqlite_utils import Database

from genlore_api.v1.diff_pb2 import RunDiff
from genlore_core.errors import InputError
from genlore_core.rules.comparison.row_overlap import hash_cells
from genlore_core.spec.data import TableSpec
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.transform import assign_id_column
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.runs.requests.inputs import load_stored_spec
from genlore_server.runs.task import load_run_spec

_MAX_SPEC_LINES = 5_000
"""Further lines are not compared, because difflib takes quadratic time."""
_MAX_SPEC_DIFF_LENGTH = 100_000


def diff_specs(db: Database, before: StoredRun, after: StoredRun) -> str:
    old, new = (
        [] if r.spec is None else runs.load_spec_text(db, r.spec).splitlines() for r in (before, after)
    )
    names = f"run {before.id}", f"run {after.id}"
    lines = difflib.unified_diff(old[:_MAX_SPEC_LINES], new[:_MAX_SPEC_LINES], *names, n=1, lineterm="")
    text = "\n".join(lines)
    if len(text) > _MAX_SPEC_DIFF_LENGTH or old[_MAX_SPEC_LINES:] != new[_MAX_SPEC_LINES:]:
        return f"{text[:_MAX_SPEC_DIFF_LENGTH]}\n(further differences are omitted)"
    return text


def diff_settings(before: StoredRun, after: StoredRun) -> list[RunDiff.Setting]:
    old, new = (
        {
            "collection": run.collection,
            "action": run.action,
            "seed": str(run.seed),
            "seconds": "" if run.seconds is None else f"{run.seconds:g}",
            "overrides": " ".join(run.overrides),
            "engine_version": run.engine_version,
        }
        for run in (before, after)
    )
    return [RunDiff.Setting(name=key, before=old[key], after=new[key]) for key in old if old[key] != new[key]]


def diff_tables(db: Database, before: StoredRun, after: StoredRun) -> Iterator[RunDiff.Table]:
    old, new = (datasets.list_run_datasets(db, run.id) for run in (before, after))
    for name in {**old, **new}:
        if name not in old or name not in new:
            rows_before, rows_after = (side[name].row_count if name in side else None for side in (old, new))
            yield RunDiff.Table(name=name, rows_before=rows_before, rows_after=rows_after)
        elif old[name].hash != new[name].hash:
            tables = _load_table(db, before, name, old[name].id), _load_table(db, after, name, new[name].id)
            yield _diff_table(name, *tables)


def _load_table(db: Database, run: StoredRun, name: str, dataset: int) -> Table:
    """Return the parsed table, with its id column if it has one before `read` is applied."""
    table = datasets.load_dataset(db, dataset)
    with suppress(InputError):
        options = {} if run.spec is None else load_run_spec(load_stored_spec(db, run), run.seconds).data
        return assign_id_column(table, options.get(name, TableSpec()))
    return table


def _diff_table(name: str, old: Table, new: Table) -> RunDiff.Table:
    old_rows = old.find_rows(new.ids)
    new_rows = np.flatnonzero(old_rows >= 0)
    old_rows, is_changed = old_rows[new_rows], np.zeros(len(new_rows), np.bool_)
    diff = RunDiff.Table(
        name=name,
        rows_before=len(old),
        rows_after=len(new),
        added_columns=[column for column in new.columns if column not in old.columns],
        removed_columns=[column for column in old.columns if column not in new.columns],
        added_rows=len(new) - len(new_rows),
        removed_rows=len(old) - len(np.unique(old_rows)),
    )
    for column in (column for column in new.columns if column in old.columns):
        pair = old.columns[column], new.columns[column]
        if {side.kind for side in pair} == {"numbers", "categories"}:
            pair = pair[0].as_spellings(), pair[1].as_spellings()
        if (is_different := hash_cells(pair[0])[old_rows] != hash_cells(pair[1])[new_rows]).any():
            diff.changed_columns.append(column)
            is_changed |= is_different
    diff.changed_rows = int(is_changed.sum())
    return diff
