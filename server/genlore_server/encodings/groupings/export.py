"""Export a grouping as a table, as a list of names, or as an import file for Canvas or Moodle."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from genlore_api.arrow import ColumnType
from genlore_core.errors import InputError
from genlore_core.results.groupings import Group, Grouping
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import get_names_by_id
from genlore_core.tables.transforms.record_linkage import NAME_KEY_HINT, list_full_names
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings, history
from genlore_kb.sql import MAX_ROW_ID
from genlore_server.encodings.groupings import lms
from genlore_server.encodings.groupings.lms import ExportTable, Members
from genlore_server.encodings.groupings.memberships import (
    describe_removals,
    describe_unassigned,
    format_moodle_name,
)
from genlore_server.encodings.groupings.rosters import list_lineage, load_items, load_roster_spec
from genlore_server.encodings.groupings.spec_columns import build_spec_columns
from genlore_server.encodings.result_table import ResultTable, infer_id_type
from genlore_server.encodings.tabular import FORMATS, check_format, check_options

_Columns = dict[str, tuple[ColumnType, Sequence[Any]]]


def build_roster_table(db: Database, run: StoredRun, format: str, options: Mapping[str, str]) -> ResultTable:
    check_format(format, [*FORMATS, *_ROSTER_FORMATS])
    grouping = groupings.load_grouping(db, run.id)
    write, supported_options = _ROSTER_FORMATS[format]
    check_options(format, options, [*supported_options, "round"])
    selected_round = _select_round(grouping, options.get("round"))
    groups = [group for group in grouping.groups if group.round == selected_round]
    is_moodle = format.startswith("moodle")
    prefix = options.get("prefix", _build_prefix(db, run, selected_round)).strip() if is_moodle else ""
    members = Members(
        [item for group in groups for item in group.members],
        [
            format_moodle_name(prefix, group.name) if is_moodle else group.name
            for group in groups
            for _ in group.members
        ],
        load_items(db, run),
    )
    table = write(members, options)
    notes = list(table.notes)
    if is_moodle and "prefix" not in options:
        notes.append(
            f'Group names start with "{prefix}", because Moodle merges a course\'s groups by name. '
            "The option prefix=TEXT replaces that, and prefix= removes it."
        )
    if format != "moodle-groups":
        notes += describe_unassigned(grouping, selected_round, members.items, format)
    if format != "names":
        earlier_versions = [
            (groupings.load_grouping(db, old.id), load_items(db, old))
            for old in _list_earlier_versions(db, run)
        ]
        notes += describe_removals(grouping, earlier_versions, selected_round, prefix if is_moodle else None)
    return replace(ResultTable.from_rows(table.header, table.rows), notes=notes)


def build_assignment_tables(db: Database, solutions: Sequence[StoredRun]) -> Iterator[ResultTable]:
    """Yield the table of each of `solutions`, which have the same spec and datasets."""
    items, spec = load_items(db, solutions[0]), load_roster_spec(db, solutions[0])
    for run in solutions:
        columns = _build_assignment_columns(groupings.load_grouping(db, run.id), infer_id_type(items))
        if items is not None:
            columns |= _build_roster_columns(columns, items, spec)
        yield replace(ResultTable.from_columns(columns), items=items)


def _list_earlier_versions(db: Database, run: StoredRun) -> list[StoredRun]:
    """Return the versions that may have been uploaded: the run's ancestors and other published ones."""
    ancestors = list_lineage(db, run)[1:]
    others = set(history.list_versions(db, run.id)) - {run.id, *(ancestor.id for ancestor in ancestors)}
    published = groupings.list_groupings(db, [run.collection], True, None, MAX_ROW_ID) if others else []
    return [*ancestors, *(runs.get_run(db, summary.run) for summary in published if summary.run in others)]


def _build_prefix(db: Database, run: StoredRun, round: int) -> str:
    """Build a group name prefix that identifies one round of a grouping across all its versions."""
    original = list_lineage(db, run)[-1]
    if original.action == "solution" and original.parent is not None:
        original = runs.get_run(db, original.parent)
    # Run ids restart in every knowledge base, and two of those may serve one course.
    digest = hashlib.sha256(original.created_at.encode()).hexdigest()[:4]
    prefix = f"{original.name[:40]} {original.id}-{digest}"
    return f"{prefix} round {round}" if round else prefix


def _build_assignment_columns(grouping: Grouping, id_type: ColumnType) -> _Columns:
    """Return one row per item and round. An unassigned item has an empty group."""
    groups = [*grouping.groups, *(Group("", [item.id], item.round) for item in grouping.unplaced)]
    columns: _Columns = {
        "id": (id_type, [item for group in groups for item in group.members]),
        "group": ("string", [group.name for group in groups for _ in group.members]),
    }
    if any(group.round for group in grouping.groups):
        columns["round"] = "int64", [group.round for group in groups for _ in group.members]
    if any(group.roles for group in groups):
        columns["role"] = "string", [group.roles.get(item, "") for group in groups for item in group.members]
    return columns


def _build_roster_columns(assignment: _Columns, items: Table, spec: Spec[Any] | None) -> _Columns:
    """Return each item's name, and the columns that the spec uses, in the row order of `assignment`."""
    columns: _Columns = {}
    if get_names_by_id(items):
        columns["name"] = "string", list_full_names(items)[0]
    if spec is not None:
        columns |= build_spec_columns(spec, items, [*assignment, *columns])
    rows = items.find_rows(assignment["id"][1]).tolist() if columns else []
    return {
        name: (column_type, [cells[row] if row >= 0 else None for row in rows])
        for name, (column_type, cells) in columns.items()
    }


def _select_round(grouping: Grouping, requested: str | None) -> int:
    rounds = {str(group.round or 1): group.round for group in grouping.groups} or {"1": 0}
    if requested is None and len(rounds) == 1:
        return next(iter(rounds.values()))
    if requested not in rounds:
        raise InputError(f"this format holds one round; give the option round=N, from 1 to {len(rounds)}")
    return rounds[requested]


def _build_name_list(members: Members, options: Mapping[str, str]) -> ExportTable:
    """List names alphabetically within each group, so that their order reveals no other attribute."""
    if "name" in options:
        columns = [members.get_column(options["name"], distinct=False)]
    elif members.items is not None and list_full_names(members.items):
        columns = [members.select_texts("name", list_full_names(members.items)[0], distinct=False)]
    else:
        raise InputError(
            "no column of the roster is recognised as a name; say which column to show with the option "
            f"name=COLUMN, or {NAME_KEY_HINT} in the spec and run it again"
        )
    if "also" in options:
        columns.append(members.get_column(options["also"], distinct=False, required=False))
    order = {group: position for position, group in enumerate(members.groups)}
    rows = sorted(
        zip(members.groups, *columns, strict=True), key=lambda row: (order[row[0]], row[1].casefold())
    )
    return ExportTable(["group", "name", *([options["also"]] if "also" in options else [])], rows)


_ROSTER_FORMATS = {
    "canvas": (lms.build_canvas_table, tuple(lms.CANVAS_KEYS)),
    "moodle": (lms.build_moodle_users_table, (*lms.MOODLE_KEYS, "course", "prefix")),
    "moodle-enrol": (lms.build_moodle_enrolments_table, (*lms.MOODLE_KEYS, "header", "prefix")),
    "moodle-groups": (lms.build_moodle_groups_table, ("grouping", "prefix")),
    "names": (_build_name_list, ("name", "also")),
}
"""Each format's writer and options."""
