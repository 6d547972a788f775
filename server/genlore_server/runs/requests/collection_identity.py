"""Validates the default collection of a spec that has no `collection` key, which is the spec's name.

That collection may hold another population, or the population's history may be in another collection.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile

import numpy as np
from sqlite_utils import Database

from genlore_core.errors import InputError
from genlore_core.groups.importer import IMPORTED_TABLE_NAME
from genlore_core.spec.data import TableSpec
from genlore_core.spec.loading import DEFAULT_NAME
from genlore_core.tables.populations import find_id_conflict, has_identical_names, is_same_population
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.record_linkage import get_name_columns, get_own_emails
from genlore_core.tables.transforms.transform import assign_id_column
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings, history
from genlore_server.runs.requests.inputs import load_stored_spec
from genlore_server.runs.task import Task, load_run_spec
from genlore_server.transport.request_context import RequestContext

_RECENT_RUN_COUNT = 3
"""The number of the collection's latest runs whose rosters are compared with the new one."""
_PUBLISHED_RUN_COUNT = 20
"""The same for its latest published runs."""
_MAX_CANDIDATE_ROSTERS = 200
"""The number of rosters in other collections that are searched for the population's history."""


def validate_collection(
    call: RequestContext,
    task: Task,
    serialized_tables: Mapping[str, datasets.SerializedTable] | None = None,
    is_revision: bool = False,
) -> None:
    """Raise InputError if the spec's default collection would mix two populations or miss their history.

    Args:
        serialized_tables: The task's tables, if the caller has already serialized them.
        is_revision: The task repairs or scores a stored run, and so reads that run's history.
    """
    spec = task.compiled.problem.spec
    is_user_spec = task.action in ("solve", "repair", "reoptimize", "score")
    if spec.has_explicit_collection or not (is_user_spec and spec.data) or spec.kind == "vectors":
        return
    name, options = next(iter(spec.data.items()))
    roster = assign_id_column(task.tables[name], options, must_be_unique=False)
    if roster.id_column is None:
        return
    with call.kb.read_transaction() as db:
        if _has_names_or_emails(roster):
            roster_hash = (
                serialized_tables[name] if serialized_tables else datasets.serialize_table(task.tables[name])
            ).hash
            _check_same_population(db, task, roster, roster_hash)
        if spec.reads_history and not is_revision and not _has_history(task, roster):
            _check_history_collection(db, task, roster, call.list_readable_collections(""))


def _has_names_or_emails(roster: Table) -> bool:
    return bool(get_name_columns(roster) or get_own_emails(roster))


def _has_history(task: Task, roster: Table) -> bool:
    groups = (group for grouping in task.run_inputs.history.values() for group in grouping.groups)
    return any((roster.find_rows(group.members) >= 0).sum() > 1 for group in groups)


def _check_same_population(db: Database, task: Task, roster: Table, roster_hash: str) -> None:
    """Raise InputError if the collection uses the roster's ids for different people."""
    spec = task.compiled.problem.spec

    def is_changed(entry: tuple[StoredRun, Table]) -> bool:
        return not has_identical_names(entry[1], roster)

    published = runs.list_recent_runs(db, spec.collection, _PUBLISHED_RUN_COUNT, is_published=True)
    # Drafts of unnamed specs are independent of each other.
    recent = (
        []
        if spec.collection == DEFAULT_NAME
        else runs.list_recent_runs(db, spec.collection, _RECENT_RUN_COUNT)
    )
    for run, stored in chain(
        filter(is_changed, _load_rosters(db, published, roster_hash)),
        takewhile(is_changed, _load_rosters(db, recent, roster_hash)),
    ):
        if conflict := find_id_conflict(stored, roster):
            suggested_line = _format_collection_line(f"{spec.collection[:190]}-{roster_hash[:6]}")
            raise InputError(
                f'this spec names no collection, and its default, "{spec.collection}", has other people '
                f'under the same ids: id {conflict.id[:40]} is "{conflict.stored_name[:40]}" in run {run.id} '
                f'and "{conflict.new_name[:40]}" here. For a different population, add a line with a new '
                f"name to the spec, such as `{suggested_line}`. If they are the same people, add "
                f"`{_format_collection_line(spec.collection)}`",
                spec,
            )


def _check_history_collection(
    db: Database, task: Task, roster: Table, readable_collections: Sequence[str] | None
) -> None:
    """Raise InputError if another collection has published groupings of this population."""
    spec = task.compiled.problem.spec
    candidates = (
        runs.get_run(db, run)
        for run in history.find_published_with_items(db, readable_collections, roster.ids)
    )
    others = (run for run in candidates if run.collection != spec.collection)
    for run, stored in islice(_load_rosters(db, others), _MAX_CANDIDATE_ROSTERS):
        is_same_spec = run.spec is not None and runs.load_spec_text(db, run.spec) == task.text.text
        if is_same_population(stored, roster, is_same_spec):
            raise InputError(
                f'this spec names no collection, and its default, "{spec.collection}", has no history of '
                f'these people for `no_repeats: published`, while "{run.collection}" has (run {run.id}). '
                f"To use that history, add the line `{_format_collection_line(run.collection)}` to the spec. "
                f"To start without it, add `{_format_collection_line(spec.collection)}`",
                spec,
            )


def _load_rosters(
    db: Database, stored_runs: Iterable[StoredRun], skipped_hash: str = ""
) -> Iterator[tuple[StoredRun, Table]]:
    """Yield each distinct table of items that has ids, with the first of the runs that read it."""
    seen = set()
    for run in stored_runs:
        summaries = datasets.list_run_datasets(db, run.id)
        if run.spec is None and not summaries:
            yield run, _build_member_table(db, run)
        elif not any(summary.hash == skipped_hash for summary in summaries.values()):
            with suppress(InputError):  # an erasure may have invalidated the stored spec
                name, options = _get_item_table(db, run)
                if name in summaries and (key := (summaries[name].id, options.id)) not in seen:
                    seen.add(key)
                    roster = assign_id_column(
                        datasets.load_dataset(db, summaries[name].id), options, must_be_unique=False
                    )
                    if roster.id_column:
                        yield run, roster


def _get_item_table(db: Database, run: StoredRun) -> tuple[str, TableSpec]:
    if run.spec is None:
        return IMPORTED_TABLE_NAME, TableSpec()
    return next(iter(load_run_spec(load_stored_spec(db, run)).data.items()), ("", TableSpec()))


def _build_member_table(db: Database, run: StoredRun) -> Table:
    """Return the ids of an import that was stored without a dataset."""
    ids = list(
        dict.fromkeys(item for group in groupings.load_grouping(db, run.id).groups for item in group.members)
    )
    column = Column("id", "categories", codes=np.arange(len(ids), dtype=np.int32), labels=ids)
    return Table(IMPORTED_TABLE_NAME, {"id": column}, "id")


def _format_collection_line(collection: str) -> str:
    is_plain = re.fullmatch(r"\w[\w.-]*( [\w.-]+)*", collection) and collection.lower() != "null"
    return f"collection: {collection if is_plain else json.dumps(collection, ensure_ascii=False)}"
