"""Apply the `read` key, which renames columns and converts their types."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError, format_list, format_suggestion
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.inference.datetime_parsing import read_dates
from genlore_core.tables.readers import lms
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.join import DroppedReplies
from genlore_core.tables.transforms.lists import join_entries, read_list
from genlore_core.tables.transforms.mismatches import Mismatch
from genlore_core.tables.transforms.person_references import find_dropped_requests, read_people
from genlore_core.tables.transforms.person_suggestions import validate_same_targets
from genlore_core.tables.transforms.rankings import read_ranking, read_ratings
from genlore_core.tables.transforms.record_linkage import (
    NAME_KEY_HINT,
    PersonIndex,
    combine_name_parts,
    get_declared_name_columns,
    get_default_key_columns,
    get_key_texts,
)
from genlore_core.tables.transforms.unmatched import UnmatchedEntry


def apply_column_casts(
    table: Table,
    reads: Mapping[str, ReadSpec],
    reply_masks: Mapping[str, Bools],
    dropped: Sequence[DroppedReplies],
    items: Table | None,
    mismatches: list[Mismatch],
) -> Table:
    """Return `table` with the columns that `reads` defines.

    Args:
        reply_masks: For each joined column, a mask of the rows that had a reply.
        dropped: The unmatched replies of each join.
        items: The spec's first table, or None if `table` is that table.
        mismatches: Output. The unmatched names are appended.
    """
    has_people_cast = any(read.kind == "people" for read in reads.values())
    if items is not None and not has_people_cast and (users := lms.find_log_user_headers(table)):
        reads = dict(zip(("visitor", "visited"), map(_create_people_cast, users), strict=True)) | dict(reads)
    unmatched = list(table.unmatched)
    diagnostics, original_table, all_rows = DiagnosticCollector(), table, np.ones(len(table), np.bool_)
    # Columns of people are cast last, because their `by` may refer to a renamed column.
    for name, read in sorted(reads.items(), key=lambda entry: entry[1].kind == "people"):
        with diagnostics.collect(name):
            sources = [
                column
                for pattern in read.source or [name]
                for column in match_columns(original_table, pattern)
            ]
            has_reply = np.logical_or.reduce([reply_masks.get(column.name, all_rows) for column in sources])
            notes: list[str] = []
            if read.kind in ("people", "list", "ranking"):
                sources = [join_entries(column, read.separator) for column in sources]
            if read.kind == "people":
                person_index = (
                    _build_person_index(table, read, reply_masks)
                    if items is None
                    else _build_person_index(items, read, ())
                )
                column, entries = read_people(
                    str(name), sources, read, has_reply, person_index, items is None, notes
                )
                mismatches += _list_mismatches(
                    (table.name, "read", name), read, entries, person_index, items is None
                )
                headers = {source.name for source in sources}
                unmatched = [
                    entry
                    if entry.is_person_reference
                    else entry._replace(columns=set(entry.columns) - headers)
                    for entry in unmatched
                ]
                unmatched += [
                    *entries,
                    *find_dropped_requests(str(name), sources, read, person_index, dropped),
                ]
            else:
                column = _cast_column(str(name), sources, read, has_reply, notes)
                unmatched = [
                    entry._replace(columns=[*entry.columns, name])
                    if any(source.name in entry.columns for source in sources)
                    else entry
                    for entry in unmatched
                ]
            table = _replace_columns(table, sources, replace(column, origin=sources[0].origin))
            table = table.with_notes(*(f"{table.name}: {note}" for note in notes))
    diagnostics.raise_if_any()
    return replace(table, unmatched=unmatched)


def _list_mismatches(
    spec_path: Sequence[str],
    read: ReadSpec,
    entries: Sequence[UnmatchedEntry],
    person_index: PersonIndex,
    is_items: bool,
) -> list[Mismatch]:
    """Merge the occurrences of each text. Unless `is_items`, their rows are not people."""
    entries_by_text: dict[str, list[UnmatchedEntry]] = {}
    for entry in entries:
        if entry.texts[0] not in read.same.values():  # its `same` names a person who has left
            entries_by_text.setdefault(entry.texts[0], []).append(entry)
    return [
        Mismatch(
            spec_path,
            text,
            group[0].location,
            person_index,
            [entry.row for entry in group if is_items and entry.row is not None],
        )
        for text, group in entries_by_text.items()
    ]


def _create_people_cast(source: str) -> ReadSpec:
    return ReadSpec.model_validate({"from": source, "as": "people"})


def _build_person_index(table: Table, read: ReadSpec, joined_names: Collection[str]) -> PersonIndex:
    """Index the roster's own columns. A joined column is used only if a `by` key matches no other."""
    joined_names = set(joined_names) - {column.name for column in get_declared_name_columns(table)}
    roster = replace(
        table,
        columns={name: column for name, column in table.columns.items() if name not in joined_names},
        aliases={name: column for name, column in table.aliases.items() if name not in joined_names},
    )
    key_columns = [] if read.by else get_default_key_columns(roster)
    for key in read.by or ():
        try:
            key_columns += get_key_texts(roster, key)
        except InputError:
            key_columns += get_key_texts(table, key)
    if len(read.by or ()) > 1:
        key_columns += combine_name_parts(key_columns)
    if not key_columns:
        raise InputError(
            f"{table.name} has no id, name or email column; list the columns to match in `by`, "
            f"or {NAME_KEY_HINT}",
            read,
        )
    validate_same_targets(roster, read.same.values())
    return PersonIndex(roster, key_columns, read.same)


def match_columns(table: Table, pattern: str) -> list[Column]:
    """Return the column named `pattern`, else those that match its `*`, else the grid `pattern [row]`."""
    if (column := table.find_column(pattern)) is not None:
        return [column]
    glob = re.sub(r"[?[]", r"[\g<0>]", normalize_text(pattern))  # only `*` is a wildcard
    if "*" not in pattern:
        glob += " [[]*]"
    if columns := [
        column for name, column in table.columns.items() if fnmatchcase(normalize_text(name), glob)
    ]:
        return columns
    if "*" not in pattern:
        return [table.get_raw_column(pattern)]
    stem = normalize_text(pattern.strip("*"))
    if any(stem in normalize_text(name) for name in table.columns):
        raise InputError(
            f'no column of {table.name} matches "{pattern}"; did you mean "*{pattern.strip("*")}*"?', pattern
        )
    max_length = len(stem) + 5
    suggestions = [f"{name[:max_length]}*" if len(name) > max_length else name for name in table.columns]
    raise InputError(
        f'no column of {table.name} matches "{pattern}"{format_suggestion(pattern, suggestions)}', pattern
    )


def _cast_column(
    name: str, sources: list[Column], read: ReadSpec, has_reply: Bools, notes: list[str]
) -> Column:
    if read.kind == "list":
        return read_list(name, sources, read, has_reply, notes)
    if read.kind == "ranking":
        return read_ranking(name, sources, read, notes)
    if read.kind == "ratings":
        return read_ratings(name, sources, read, notes)
    if len(sources) > 1:
        matched_names = format_list([f'"{column.name}"' for column in sources])
        raise InputError(
            f"{len(sources)} columns match: {matched_names}; name one, or read them `as: list`", read
        )
    column = sources[0]
    if read.kind == "category":
        column = replace(column.as_categories(read), declared=True)
    elif read.kind == "date":
        column = read_dates(name, column, read.time_format, read)
    elif read.kind == "number" and column.kind != "numbers":
        column = Column(name, "numbers", column.as_numbers(read))
    return replace(column, name=name)


def _replace_columns(table: Table, sources: list[Column], new_column: Column) -> Table:
    """Replace `sources` with `new_column`, so that no answer is counted twice. They remain as aliases."""
    replaced_names = {column.name for column in sources}
    if (existing := table.find_column(new_column.name)) is not None and existing.name in table.columns:
        if existing.name == table.id_column and (existing.name not in replaced_names or new_column.has_lists):
            raise InputError(f'"{existing.name}" is the id of {table.name}; choose another name')
        replaced_names.add(existing.name)
    columns: dict[str, Column] = {}
    for name, column in table.columns.items():
        if name in replaced_names:
            columns.setdefault(new_column.name, new_column)
        if name not in replaced_names or (name == table.id_column and new_column.has_lists):
            columns[name] = column
    columns[new_column.name] = new_column
    id_column = table.id_column if table.id_column in columns or table.id_column is None else new_column.name
    aliases = {
        name: table.columns[name] for name in table.columns if name in replaced_names and name not in columns
    }
    return replace(table, columns=columns, id_column=id_column, aliases={**table.aliases, **aliases})
