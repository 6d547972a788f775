"""Resolve answers that refer to other people by name, id or email."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from genlore_core.errors import UNKNOWN_LOCATION
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.table import Column, build_list_column, normalize_text
from genlore_core.tables.transforms.join import (
    MAX_NOTES,
    DroppedReplies,
    end_sentence,
    format_remedy,
    truncate_notes,
)
from genlore_core.tables.transforms.lists import NO_ANSWER, join_entries
from genlore_core.tables.transforms.person_suggestions import Suggester
from genlore_core.tables.transforms.record_linkage import PersonIndex, is_listed
from genlore_core.tables.transforms.unmatched import UnmatchedEntry

_PERSON_SEPARATOR = re.compile(r"[;\n/&|、，]|\s(?:and|or|\+)\s", re.IGNORECASE)
_ID_OR_EMAIL = re.compile(r"[\d@]")
_BULLET = re.compile(r"^(\d[.)]|[-*•])\s+")
_NO_ANSWER_WORD = re.compile(
    r"n|a|na|no|nope|nah|none|nil|nothing|nobody|noone|one|not|applicable|(any|every)(one|body)|any|all"
    r"|preferences?|conflicts?|issues|problems?|particular|specific|in|at|really|idk|sure|thanks?|you"
    r"|i|i'?m|am|is|are|do|don'?t|have|mind|care|know|that|of|can|think|comes|to|work|with|fine|ok|okay|good"
    r"|nadie|ningun[oa]|niemand(en)?|keiner?|personne|aucune?|nessuno|ninguém"
    r"|nein|egal|non|rien|nada|não|nee"
)

_MAX_LISTED_RESPONDENTS = 3
"""The number of respondents that the note about an unmatched entry names."""


def read_people(
    name: str,
    sources: list[Column],
    read: ReadSpec,
    is_answered: Bools,
    person_index: PersonIndex,
    is_items: bool,
    notes: list[str],
) -> tuple[Column, list[UnmatchedEntry]]:
    """Build a column of item ids, and also return the unmatched entries.

    An entry that matches no person, or several, is dropped and reported in `notes`.
    """
    rows: list[list[str] | None] = [[] if has_reply else None for has_reply in is_answered.tolist()]
    messages, suggester = [], Suggester(person_index)
    entries: list[UnmatchedEntry] = []
    for column in (source.as_spellings(read) for source in sources):
        referenced_rows, unmatched = _resolve_labels(column, person_index, read.separator)
        rows_by_code: dict[int, list[int]] = {code: [] for codes in unmatched.values() for code in codes}
        for row in np.flatnonzero(np.isin(column.codes, list(rows_by_code))).tolist():
            rows_by_code[int(column.codes[row])].append(row)
        for index, (text, codes) in enumerate(unmatched.items()):
            respondent_rows = sorted({row for code in codes for row in rows_by_code[code]})
            match_description = suggester.describe_match(text, (), respondent_rows if is_items else ())
            if index < MAX_NOTES:
                respondents = (
                    ", ".join(map(person_index.format_label, respondent_rows[:_MAX_LISTED_RESPONDENTS]))
                    if is_items
                    else column.origin.format_rows(respondent_rows)
                )
                messages.append(
                    end_sentence(f'left out "{text[:60]}", from {respondents}, which {match_description}')
                )
            if not is_listed(text, read.ignore):
                entry = UnmatchedEntry(
                    columns=[name],
                    texts=[person_index.apply_same(text)],
                    key_columns=read.by or (),
                    candidate_ids=[person_index.table.ids[row] for row in person_index.find_rows(text)],
                    row=None,
                    description=f'"{text[:60]}" in "{name}", which {match_description}',
                    remedy=format_remedy(text, f'the `read` of "{name}"'),
                    location=UNKNOWN_LOCATION,
                )
                entries += [
                    entry._replace(row=row, location=column.origin.get_row_location(row))
                    for row in respondent_rows
                ]
        messages += [""] * (len(unmatched) - MAX_NOTES)  # placeholders, which `truncate_notes` counts
        for row in np.flatnonzero(~column.missing).tolist():
            others = referenced_rows[column.codes[row]]
            if is_items and row in others:
                messages.append(f"{person_index.format_label(row)} named themselves, which was left out.")
                others = [other for other in others if other != row]
            rows[row] = [*(rows[row] or ()), *(person_index.table.ids[other] for other in others)]
    notes += truncate_notes([f'in "{name}", {message}' for message in messages], f'"{name}"')
    return build_list_column(name, "people", rows), entries


def find_dropped_requests(
    name: str,
    sources: list[Column],
    read: ReadSpec,
    person_index: PersonIndex,
    dropped: Sequence[DroppedReplies],
) -> Iterator[UnmatchedEntry]:
    """Yield the replies that matched no row and refer to a person in the `sources` of the column `name`."""
    for join in dropped:
        cells = [
            join_entries(join.columns[source.name], read.separator).to_texts()
            for source in sources
            if source.name in join.columns
        ]
        for group, entry in join.entries:
            texts = (column[reply] for column in cells for reply in group)
            if any(
                any(split_person_references(text, person_index, read.separator)) for text in texts if text
            ):
                yield entry._replace(columns=[name])


def _is_no_answer(text: str) -> bool:
    """Whether `text` is an empty answer, such as "none", "--" or "No one in particular!".

    "nobody except Ben" is not.
    """
    normalized = normalize_text(text)
    return normalized in NO_ANSWER or all(
        map(_NO_ANSWER_WORD.fullmatch, re.findall(r"\w+(?:'\w+)?", normalized))
    )


def _resolve_labels(
    column: Column, person_index: PersonIndex, separator: str | None
) -> tuple[list[list[int]], dict[str, list[int]]]:
    """Return the rows to which each label refers, and the label codes that contain each unmatched entry."""
    referenced_rows: list[list[int]] = []
    unmatched: dict[str, list[int]] = {}
    for code, text in enumerate(column.labels):
        referenced_rows.append([])
        for entry in split_person_references(text, person_index, separator):
            if len(rows := person_index.find_rows(entry)) == 1:
                referenced_rows[code] += rows
            else:
                unmatched.setdefault(entry, []).append(code)
    return referenced_rows, unmatched


def split_person_references(text: str, person_index: PersonIndex, separator: str | None) -> Iterator[str]:
    """Split `text` into one entry per person. A comma may separate people or be part of `Last, First`."""
    if person_index.find_rows(text):
        yield text
        return
    if _is_no_answer(text):
        return
    for part in text.split(separator) if separator else _PERSON_SEPARATOR.split(text):
        entries = [_BULLET.sub("", entry.strip()) for entry in ([part] if separator else part.split(","))]
        entries = [entry for entry in entries if entry][::-1]
        while entries:
            entry = entries.pop()
            if person_index.find_rows(entry):
                yield entry
            elif entries and person_index.find_rows(f"{entry}, {entries[-1]}"):
                yield f"{entry}, {entries.pop()}"
            elif all(map(_ID_OR_EMAIL.search, entry.split())):
                yield from (
                    word if person_index.find_rows(word) else word.strip(".<>()") for word in entry.split()
                )
            elif not _is_no_answer(entry):
                yield entry
