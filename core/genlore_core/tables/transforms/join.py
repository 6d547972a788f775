"""Apply the `join` key: a left join of another file, whose rows are called replies, with a mismatch
report.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.spec.data import JoinSpec, TableSpec
from genlore_core.tables.inference.datetime_parsing import parse_timestamps, summarize_activity_times
from genlore_core.tables.table import Column, Table, format_count, normalize_text
from genlore_core.tables.transforms.mismatches import Mismatch
from genlore_core.tables.transforms.person_suggestions import Suggester, validate_same_targets
from genlore_core.tables.transforms.record_linkage import (
    PersonIndex,
    declare_name_columns,
    get_declared_name_columns,
    get_key_texts,
    has_mostly_unique_values,
    is_listed,
    is_part_of_name,
    list_full_names,
)
from genlore_core.tables.transforms.unmatched import UnmatchedEntry

MAX_NOTES = 30
"""The maximum number of notes of one kind. The remainder is only counted."""


class _JoinKey(NamedTuple):
    """One entry of a join's `by` mapping."""

    person_index: PersonIndex
    reply_texts: list[str]
    """The key's value in each reply."""
    is_identifying: bool
    """Whether this key alone identifies the respondent."""


class DroppedReplies(NamedTuple):
    """The replies of one join that matched no row, except those that `ignore` lists."""

    columns: Mapping[str, Column]
    """The joined file's columns, by their names in the table."""
    entries: Sequence[tuple[list[int], UnmatchedEntry]]
    """For each distinct key, the indexes of its replies."""
    mismatches: Sequence[Mismatch]


def get_source_key(table_name: str, join_index: int, join: JoinSpec) -> str:
    """Return the key under which the data of `join` is sent and stored."""
    file = None if join.table or join.query else join.file  # several joins may read one SQLite file
    return file or join.dataset or f"{table_name}.join.{join_index}"


def join_table(
    table: Table, replies: Table, join: JoinSpec, reply_masks: dict[str, Bools], dropped: list[DroppedReplies]
) -> Table:
    """Left-join `replies` to `table`.

    Args:
        reply_masks: Output. Receives, for each new column, a mask of the rows that had a reply.
        dropped: Output. The replies that matched no row are appended.
    """
    for header in join.name or ():
        replies.get_raw_column(header)
    replies = declare_name_columns(replies, join)
    validate_same_targets(table, join.same.values())
    keys = [
        _build_join_key(table, replies, left_key, right_key, join) for left_key, right_key in join.by.items()
    ]
    notes = list(replies.notes)
    is_lookup = not any(key.is_identifying for key in keys) and not any(
        "name" in normalize_text(left_key) or _is_name_part(table, left_key) for left_key in join.by
    )
    spec_path = (table.name, "join", str(len(dropped)))
    rows, reply_rows, unmatched, mismatches = _match_replies(keys, replies, join, is_lookup, notes, spec_path)
    if len(replies) and not len(rows):
        left_example = "".join(get_key_texts(table, next(iter(join.by)))[0][:1])
        examples = (
            f'"{keys[0].reply_texts[0][:60]}" in the joined file, and "{left_example[:60]}" in the table'
        )
        raise InputError(f"no row of {replies.name} matches {table.name} ({examples}); check `by`", join)

    person_index = keys[0].person_index
    if join.time_of_day:
        times = replies.get_raw_column(join.time_of_day).take(reply_rows)
        new_columns = summarize_activity_times(times, rows, len(table), join.time_format)
        has_reply = np.isin(np.arange(len(table)), rows)
    else:
        selected_replies = _select_replies(rows, reply_rows, person_index, replies, join, notes)
        shared_keys = {
            normalize_text(right_key)
            for left_key, right_key in join.by.items()
            if normalize_text(left_key) == normalize_text(right_key)
        }
        new_columns = [
            c.take(selected_replies)
            for c in replies.columns.values()
            if not (normalize_text(c.name) in shared_keys and table.find_column(c.name))
        ]
        has_reply = selected_replies >= 0
    rows_without_reply = np.flatnonzero(~has_reply)
    if len(rows_without_reply):
        notes.append(_describe_missing_replies(rows_without_reply, person_index, replies.name))

    columns = dict(table.columns)
    existing_names = set(map(normalize_text, table.columns))
    sources: dict[str, Column] = {}
    for column in new_columns:
        name = _resolve_name_conflict(column.name, existing_names, replies.name, notes)
        columns[name] = replace(column, name=name)
        reply_masks[name] = has_reply
        if not join.time_of_day:
            sources[name] = replies.columns[column.name]
    dropped.append(DroppedReplies(sources, unmatched, [] if is_lookup else mismatches))
    # A file with more unmatched keys than matched rows covers a larger population, so those are expected.
    if unmatched and len(rows_without_reply) and not is_lookup and len(unmatched) <= has_reply.sum():
        entries = _list_dropped_answers(dropped[-1], [table.ids[row] for row in rows_without_reply.tolist()])
        table = replace(table, unmatched=[*table.unmatched, *entries])
    return replace(table, columns=columns).with_notes(*notes)


def _describe_missing_replies(rows: Ints, person_index: PersonIndex, file: str) -> str:
    labels = [person_index.format_label(row) for row in rows[:MAX_NOTES].tolist()]
    if len(rows) > MAX_NOTES:
        labels.append("...")
    return (
        f"{file}: no reply for {format_count(len(rows), 'row')} of {person_index.table.name}, "
        f"kept with empty answers: {', '.join(labels)}."
    )


def _resolve_name_conflict(name: str, existing_names: set[str], file: str, notes: list[str]) -> str:
    """Return a joined column's name, with the stem of `file` appended if it is in `existing_names`."""
    new_name = name
    while normalize_text(new_name) in existing_names:
        new_name = f"{new_name} ({PurePath(file).stem})"
    if new_name != name:
        notes.append(f'{file}: the table already has a column "{name}", so the joined one is "{new_name}".')
    return new_name


def _list_dropped_answers(dropped: DroppedReplies, ids_without_reply: Sequence[str]) -> list[UnmatchedEntry]:
    """Return an entry per dropped reply, with its non-empty columns and the rows that it may belong to."""
    is_filled = {name: ~column.missing for name, column in dropped.columns.items()}
    return [
        entry._replace(
            columns=[name for name, filled in is_filled.items() if filled[reply_group].any()],
            candidate_ids=entry.candidate_ids or ids_without_reply,
            is_person_reference=False,
        )
        for reply_group, entry in dropped.entries
    ]


def _is_name_part(table: Table, header: str) -> bool:
    declared = get_declared_name_columns(table)
    return (table.find_column(header) in declared and len(declared) > 1) or is_part_of_name(header)


def _build_join_key(table: Table, replies: Table, left_key: str, right_key: str, join: JoinSpec) -> _JoinKey:
    person_index = PersonIndex(table, get_key_texts(table, left_key), join.same)
    column = None if left_key == "name" and get_declared_name_columns(table) else table.find_column(left_key)
    is_identifying = column is None or (
        has_mostly_unique_values(column) and not _is_name_part(table, column.name)
    )
    return _JoinKey(person_index, get_key_texts(replies, right_key)[0], is_identifying)


def _match_replies(
    keys: list[_JoinKey],
    replies: Table,
    join: JoinSpec,
    is_lookup: bool,
    notes: list[str],
    spec_path: Sequence[str],
) -> tuple[Ints, Ints, list[tuple[list[int], UnmatchedEntry]], list[Mismatch]]:
    """Match replies to rows. If `is_lookup`, as in a join by section, a reply may match many rows.

    Returns:
        The row index of each match, its reply index, and the `entries` and `mismatches` of `DroppedReplies`.
    """
    replies_by_key: dict[tuple[str, ...], list[int]] = {}
    for reply, texts in enumerate(zip(*(key.reply_texts for key in keys), strict=True)):
        replies_by_key.setdefault(texts, []).append(reply)
    person_index = keys[0].person_index
    hints = list_full_names(replies)
    suggesters = [Suggester(key.person_index) for key in keys]
    candidates_by_texts = {
        texts: [
            key.person_index.find_rows(text) if text else [] for key, text in zip(keys, texts, strict=True)
        ]
        for texts in replies_by_key
    }
    rows_with_reply = {
        rows[0] for rows in map(_intersect_candidates, candidates_by_texts.values()) if len(rows) == 1
    }
    rows: list[int] = []
    matched: list[int] = []
    messages: list[str] = []
    unmatched: list[tuple[list[int], UnmatchedEntry]] = []
    mismatches: list[Mismatch] = []
    for texts, reply_group in replies_by_key.items():
        candidates_by_key = candidates_by_texts[texts]
        common_rows = _intersect_candidates(candidates_by_key)
        unmatched_texts = [
            text for text, candidates in zip(texts, candidates_by_key, strict=True) if text and not candidates
        ]
        is_unambiguous = len(common_rows) == 1 or (is_lookup and bool(common_rows))
        is_match = is_unambiguous and _has_sufficient_keys(keys, candidates_by_key)
        if is_match:
            rows += common_rows * len(reply_group)
            matched += [reply for reply in reply_group for _ in common_rows]
            if not unmatched_texts:
                continue
        location = replies.origin.format_rows(reply_group)
        reply_names = [hint[reply_group[0]] for hint in hints]
        if is_match:
            label = person_index.format_label(common_rows[0])
            message = f'matched {location} to {label}, although "{unmatched_texts[0][:60]}" matches no row'
        elif any(texts):
            reasons = [
                f'"{text[:60]}" {suggester.describe_match(text, reply_names, rows_with_reply)}'
                for suggester, text in zip(suggesters, texts, strict=True)
                if text
            ]
            reason = ", and ".join(reasons)
            message = f"left out {location}: {reason}"
        else:
            reason = "its key is empty"
            message = f"left out {location}, whose key is empty"
        if not is_match and not (join.ignore and any(is_listed(text, join.ignore) for text in texts)):
            entry = UnmatchedEntry(
                columns=(),
                texts=[person_index.apply_same(text) for text in texts if text],
                key_columns=list(join.by),
                candidate_ids=[
                    person_index.table.ids[row] for candidates in candidates_by_key for row in candidates
                ],
                row=None,
                description=f"a reply that matches no row of {person_index.table.name}: {reason}",
                remedy=format_remedy(next(filter(None, texts), ""), f"the `join` of {replies.name}"),
                location=replies.origin.get_row_location(reply_group[0]),
            )
            unmatched.append((reply_group, entry))
            key, text = next((pair for pair in zip(keys, texts, strict=True) if pair[1]), (keys[0], ""))
            mismatches.append(
                Mismatch(spec_path, text, entry.location, key.person_index, rows_with_reply, reply_names)
            )
        messages.append(end_sentence(f"{replies.name}: {message}"))
    notes += truncate_notes(messages, replies.name)
    return np.array(rows, np.int64), np.array(matched, np.int64), unmatched, mismatches


def _intersect_candidates(candidates_by_key: list[list[int]]) -> list[int]:
    """Return the rows on which all keys agree, ignoring the keys that match no row."""
    row_sets = [set(candidates) for candidates in candidates_by_key if candidates]
    return sorted(set.intersection(*row_sets)) if row_sets else []


def _has_sufficient_keys(keys: list[_JoinKey], candidates_by_key: list[list[int]]) -> bool:
    """Whether every key has a match, or a key that identifies the respondent by itself has one."""
    return all(candidates_by_key) or any(
        key.is_identifying and candidates for key, candidates in zip(keys, candidates_by_key, strict=True)
    )


def format_remedy(text: str, section: str) -> str:
    """Return advice on resolving the unmatched `text` with keys in the spec's `section`."""
    if not text:
        return f'Fill it in, or add `ignore: "*"` to {section}'
    quoted = json.dumps(text[:200], ensure_ascii=False)
    return f"Correct it, or add `same: {{{quoted}: ID}}` or `ignore: [{quoted}]` to {section}"


def end_sentence(text: str) -> str:
    return text if text.endswith("?") else f"{text}."


def truncate_notes(messages: list[str], subject: str) -> list[str]:
    """Return the first `MAX_NOTES` messages, and a count of the others."""
    omitted_count = len(messages) - MAX_NOTES
    return (
        messages
        if omitted_count <= 0
        else [*messages[:MAX_NOTES], f"{subject}: and {omitted_count:,} more like those."]
    )


def keep_latest_rows(table: Table, options: TableSpec) -> Table:
    """Apply a table's own `latest` key: of the rows that share an id, keep the latest."""
    if table.id_column is None:
        raise InputError("`latest` needs `id`, the column that identifies a respondent", options.latest)
    first_rows: dict[str | int, int] = {}
    rows = np.array(
        [first_rows.setdefault(normalize_text(item) or row, row) for row, item in enumerate(table.ids)]
    )
    notes: list[str] = []
    selected = _select_replies(rows, np.arange(len(table)), PersonIndex(table, [], {}), table, options, notes)
    return table.take(selected[selected >= 0]).with_notes(*notes)


def _select_replies(
    rows: Ints,
    reply_rows: Ints,
    person_index: PersonIndex,
    replies: Table,
    join: JoinSpec | TableSpec,
    notes: list[str],
) -> Ints:
    """Return each row's reply index, or -1. `join.latest` selects among several replies."""
    selected_replies = np.full(len(person_index.table), -1)
    selected_replies[rows] = reply_rows
    is_repeated = np.bincount(rows, minlength=len(selected_replies))[rows] > 1
    rows, reply_rows = rows[is_repeated], reply_rows[is_repeated]
    if join.latest is None:
        for column in replies.columns.values() if len(rows) else ():
            codes = column.as_spellings().codes
            if len(differing := rows[codes[reply_rows] != codes[selected_replies[rows]]]):
                label = person_index.format_label(differing[0])
                location = replies.origin.format_rows(reply_rows[rows == differing[0]])
                raise InputError(
                    f"{replies.name} has several rows for {label}, on {location}; "
                    f"{_format_duplicate_hint(replies)}",
                    join,
                )
        return selected_replies

    times = replies.get_raw_column(join.latest)
    interpretations = parse_timestamps(times, reply_rows, join.dates, join.time_format) if len(rows) else []
    indexes_by_row: dict[int, list[int]] = {}
    for index, row in enumerate(rows.tolist()):
        indexes_by_row.setdefault(row, []).append(index)
    messages = []
    for row, indexes in indexes_by_row.items():
        label, reply_group = person_index.format_label(row), reply_rows[indexes]
        # Equal timestamps are ordered by their position in the file.
        latest = {
            max(zip(timestamps[indexes], reply_group, strict=True))[1] for timestamps in interpretations
        }
        if len(latest) > 1:
            dates = format_list(times.take(reply_group).to_texts())
            raise InputError(
                f"which reply of {label} is the latest depends on how to read {dates} "
                f"({replies.origin.format_rows(reply_group)} of {replies.name}); "
                "add `dates: day-first` or `dates: month-first` beside `latest`",
                join.latest,
            )
        selected_replies[row] = latest.pop()
        selected_location = replies.origin.format_rows([selected_replies[row]])
        messages.append(
            f"{replies.name}: {label} sent {len(reply_group)} replies; kept the latest, "
            f"on {selected_location}."
        )
    notes += truncate_notes(messages, replies.name)
    return selected_replies


def find_time_column(replies: Table) -> str | None:
    """Return the name of the column that has a form's submission time, or None."""
    for pattern in ("timestamp|completion time|submitted.*|time", r".*\b(time|date)\b.{0,10}"):
        for name, column in replies.columns.items():
            if (
                re.fullmatch(pattern, normalize_text(name))
                and column.labels
                and re.search(r"\d[:/-]\d|\d\.\d+\.\d", column.labels[0])
            ):
                return name
    # In any language, it is a form's first column, or follows Microsoft's reply number and start time.
    for name, column in list(replies.columns.items())[2::-1]:
        if column.labels and re.match(r"\d+[./-]\d+[./-]\d+(,? |T)\d+[:.]\d\d", column.labels[0]):
            return name
    return None


def _format_duplicate_hint(replies: Table) -> str:
    return f"keep one, or add `latest: {find_time_column(replies) or 'COLUMN OF TIMES'}` to the join"
