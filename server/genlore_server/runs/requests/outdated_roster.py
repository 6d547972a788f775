"""Detects a new run whose roster, or table of groups, predates a published repair."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlite_utils import Database

from genlore_core.errors import InputError, format_list
from genlore_core.problem import Problem
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_items, get_names_by_id
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings, history
from genlore_server.encodings.groupings.rosters import list_lineage, load_group_names, load_items
from genlore_server.runs.task import Task

_PUBLISHED_RUN_COUNT = 20
"""The number of the collection's latest published groupings that are compared with the new roster."""
_MIN_SHARED_FRACTION = 0.75
"""The fraction of an earlier roster that the new one must have to be a version of it, and not a subset."""


class _RosterChange(NamedTuple):
    """The difference between a published grouping and one of its earlier versions."""

    published: StoredRun
    earlier_ids: set[str]
    removed_ids: set[str]
    added_ids: set[str]


def validate_roster(db: Database, task: Task) -> None:
    """Raise InputError if the roster reverts every change of a published repair. Note a partial reversal."""
    problem = task.compiled.problem
    if task.action != "solve" or problem.spec.kind != "groups" or (items := problem.items).id_column is None:
        return
    _validate_groups(db, problem)
    ids, listed_ids = set(items.ids), {*items.ids, *items.filtered_out}
    notes = []
    for change in _list_changes(db, problem.spec.collection, listed_ids):
        placed_ids = change.removed_ids & ids
        omitted_ids = change.added_ids - (ids if ids == change.earlier_ids else listed_ids)
        if not (placed_ids or omitted_ids):
            continue
        description = _describe_reversal(db, items, change.published, placed_ids, omitted_ids)
        if change.removed_ids <= listed_ids and omitted_ids == change.added_ids:
            run = change.published.id
            raise InputError(
                f"{description}, so it is out of date. Give the current roster with "
                f"`--data {items.name}=FILE`, or in the spec's `file`. If this one is current, record that "
                f"first: run `genlore repair {run} --data {items.name}=FILE` with it, and publish the result",
                next(iter(problem.spec.data.values())),
            )
        notes.append(f"{description}.")
    problem.definitions.notes.extend(notes[:1])


def _validate_groups(db: Database, problem: Problem[Any]) -> None:
    """Raise InputError if the groups are those from which the latest published repair removed some."""
    if not (key := problem.spec.encoding.groups):
        return
    for run in history.list_published_groupings(db, problem.spec.collection)[-1:]:
        published, *earlier_versions = list_lineage(db, runs.get_run(db, run))
        current_names = load_group_names(db, published) if earlier_versions else None
        names = set(problem.get_table(key).get_raw_column("name").to_texts())
        if current_names is None or names <= current_names:
            return
        if any(names == load_group_names(db, version) for version in earlier_versions):
            raise InputError(
                f"{key} has {format_list(sorted(names - current_names))}, which the published run {run} "
                f"removed, so it is out of date. Give the current groups with `--data {key}=FILE`, or in the "
                f"spec's `file`. If these are current, record that first: run `genlore repair {run} --data "
                f"{key}=FILE` with them, and publish the result",
                problem.spec.data[key],
            )


def _list_changes(db: Database, collection: str, ids: set[str]) -> Iterator[_RosterChange]:
    """Yield the changes to the population `ids` that its latest published grouping still reflects."""
    published_ids = history.list_published_groupings(db, collection)[-_PUBLISHED_RUN_COUNT:]
    lineages = [list_lineage(db, runs.get_run(db, run)) for run in reversed(published_ids)]
    if all(len(lineage) == 1 for lineage in lineages):
        return
    current_ids = None
    for published, *earlier_versions in lineages:
        member_ids = _load_ids(db, published)
        if current_ids is None and len(member_ids & ids) * 2 >= max(len(member_ids), len(ids)):
            current_ids = member_ids
        for version in earlier_versions if current_ids else ():
            earlier_ids = _load_ids(db, version)
            if current_ids and len(earlier_ids & ids) >= _MIN_SHARED_FRACTION * len(earlier_ids):
                removed_ids = earlier_ids - member_ids - current_ids
                yield _RosterChange(
                    published, earlier_ids, removed_ids, (member_ids - earlier_ids) & current_ids
                )


def _load_ids(db: Database, run: StoredRun) -> set[str]:
    grouping = groupings.load_grouping(db, run.id)
    ids = {item for group in grouping.groups for item in group.members}
    return ids | {item.id for item in grouping.unplaced}


def _describe_reversal(
    db: Database, items: Table, published: StoredRun, placed_ids: set[str], omitted_ids: set[str]
) -> str:
    parts = []
    if placed_ids:
        parts.append(f"has {format_items(sorted(placed_ids), get_names_by_id(items))}, who left")
    if omitted_ids:
        roster = load_items(db, published)
        names = {} if roster is None else get_names_by_id(roster)
        parts.append(f"lacks {format_items(sorted(omitted_ids), names)}, who joined")
    return f"compared with the published run {published.id}, {items.name} {', and '.join(parts)}"
