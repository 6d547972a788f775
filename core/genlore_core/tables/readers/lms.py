"""Special handling for learning management system (LMS) exports: Canvas gradebooks and Moodle logs."""

import re
from collections.abc import Iterable

from genlore_core.tables.inference.raw_columns import (
    RawColumn,
    RawColumnBuilder,
    RawTable,
    RowBlock,
    dictionary_encode,
)
from genlore_core.tables.table import Table, normalize_text

LOG_USER_HEADER, LOG_AFFECTED_USER_HEADER = "User full name", "Affected user"

LOG_ID_HEADERS = ("moodle_id", "affected_moodle_id")
_USER_ID = re.compile(r"user with (?:the )?id '(\d+)'", re.IGNORECASE)


def _has_headers(names: Iterable[str], *required: str) -> bool:
    return set(map(normalize_text, required)) <= set(map(normalize_text, names))


def is_gradebook(names: list[str]) -> bool:
    has_student = _has_headers(names, "Student") or _has_headers(names, "LastName", "FirstName")
    return has_student and _has_headers(names, "ID", "SIS Login ID", "Section")


def is_moodle_log(names: Iterable[str]) -> bool:
    return _has_headers(names, LOG_USER_HEADER, LOG_AFFECTED_USER_HEADER, "Event name")


def has_log_descriptions(table: Table) -> bool:
    """Whether the table is a Moodle log in any language: Moodle does not translate event descriptions."""
    return any(_USER_ID.search(label) for column in table.columns.values() for label in column.labels[:5])


def find_log_user_headers(table: Table) -> list[str]:
    """Return the headers of a Moodle log's user and affected user, or an empty list for another table.

    In a translated log, the spec's `name` key gives the first, and the next column is the second.
    """
    if is_moodle_log(table.columns):
        return [LOG_USER_HEADER, LOG_AFFECTED_USER_HEADER]
    if len(table.name_headers) != 1 or not has_log_descriptions(table):
        return []
    headers = list(table.columns)
    index = headers.index(table.get_raw_column(table.name_headers[0]).name)
    return headers[index : index + 2] if index + 1 < len(headers) else []


def filter_student_rows(header: list[str], block: RowBlock, notes: list[str]) -> RowBlock:
    """Drop a gradebook's metadata rows and test student, and clear excused (EX) grades."""
    names = list(map(normalize_text, header))
    id_index, first_grade_index = names.index("id"), names.index("section") + 1
    name_indexes = [index for index, name in enumerate(names) if name in ("student", "lastname", "firstname")]
    rows, lines, has_excused_grade = [], [], 0
    for row, line in zip(*block, strict=True):
        name = normalize_text(" ".join(row[index] for index in name_indexes).replace(",", " "))
        if name in ("student test", "test student"):
            notes.append(f"left out Canvas's test student on line {line}.")
        elif row[id_index].strip() or name not in ("", "points possible"):
            grades = ["" if grade.strip().upper() == "EX" else grade for grade in row[first_grade_index:]]
            has_excused_grade += grades != row[first_grade_index:]
            rows.append(row[:first_grade_index] + grades)
            lines.append(line)
    if has_excused_grade:
        notes.append("an excused mark (EX) was read as no mark.")
    return RowBlock(rows, lines)


def normalize_moodle_log(raw_table: RawTable) -> None:
    """Clear `-` in the user columns, and extract the ids in Description into `LOG_ID_HEADERS`, in place."""
    for index, (name, builder) in enumerate(zip(list(raw_table.names), list(raw_table.columns), strict=True)):
        if not isinstance(builder, RawColumnBuilder | RawColumn):
            continue
        labels, codes = builder.build_column() if isinstance(builder, RawColumnBuilder) else builder
        if normalize_text(name) in (
            normalize_text(LOG_USER_HEADER),
            normalize_text(LOG_AFFECTED_USER_HEADER),
        ):
            labels = ["" if label == "-" else label for label in labels]
            raw_table.columns[index] = RawColumnBuilder([labels[code] for code in codes.tolist()])
        elif normalize_text(name) == "description" and set(LOG_ID_HEADERS).isdisjoint(raw_table.names):
            labels, distinct_codes = dictionary_encode(labels)
            codes = distinct_codes[codes]
            ids = [(*_USER_ID.findall(label), "", "") for label in labels]
            for id_index, header in enumerate(LOG_ID_HEADERS):
                raw_table.names.append(header)
                raw_table.columns.append(RawColumnBuilder([ids[code][id_index] for code in codes.tolist()]))
