"""Generate a starter spec that uses each column of a roster and a survey, or says why it does not."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePath

from genlore_core.errors import InputError, SourceLocation, format_list
from genlore_core.scaffold.column_terms import add_questions
from genlore_core.scaffold.name_inference import infer_name_headers, list_text_columns
from genlore_core.scaffold.questions import Question, group_questions
from genlore_core.scaffold.spec_builder import (
    SpecBuilder,
    append_comment,
    format_comment,
    format_name_key,
    quote_scalar,
)
from genlore_core.scaffold.surveys import find_reply_numbers, format_time_keys, infer_time_keys, join_survey
from genlore_core.scaffold.vocabulary import FRIENDSHIP, fold_text
from genlore_core.spec.data import TableSpec
from genlore_core.tables.inference.person_headers import OWN_ID, normalize_header
from genlore_core.tables.parse import parse_table
from genlore_core.tables.readers import lms
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table import Column, Table, format_count, normalize_text
from genlore_core.tables.transforms.join import find_time_column, keep_latest_rows
from genlore_core.tables.transforms.record_linkage import (
    PersonIndex,
    find_email_columns,
    find_id_columns,
    get_default_key_columns,
    get_full_name_columns,
    get_name_columns,
    get_own_emails,
    has_mostly_unique_values,
    list_full_names,
    split_name_words,
)
from genlore_core.tables.transforms.transform import assign_id_column

_TABLE_NAME = "students"
"""The name that the docs' commands give to `--data`."""
_DEFAULT_GROUP_SIZE = 4
"""The group size, unless the roster is too small for two such groups."""


def generate_spec(
    roster: FileSource,
    survey: FileSource | None = None,
    name: str = "",
    size: int = 0,
    roster_table: str = "",
    survey_table: str = "",
) -> str:
    """Return the YAML text of a grouping spec.

    Args:
        name: The spec's name. By default, the roster's file name without its suffix.
        size: The group size, or 0 to choose one from the number of rows.
        roster_table: The roster's table, if it came from an SQLite file that has several.
        survey_table: The same, for the survey.
    """
    table = parse_table(_TABLE_NAME, roster)
    if len(table) < 2:
        raise InputError(
            f"this file has {format_count(len(table), 'row')}, but grouping needs at least 2",
            SourceLocation(roster.name),
        )
    replies = parse_table(survey.name, survey) if survey else None
    is_survey = replies is None and _is_form_export(table)
    table = replace(table, name_headers=infer_name_headers(table, table if replies is None else replies))
    table, time_keys = _select_respondents(table) if is_survey else (_infer_id_column(table), {})
    builder = SpecBuilder(
        table, size or min(_DEFAULT_GROUP_SIZE, max(len(table) // 2, 2)), len(table), [len(table)]
    )
    builder.data += [*_format_roster_keys(table, roster.name, roster_table), *format_time_keys(time_keys)]
    if is_survey and not time_keys:
        builder.data += _describe_repeated_names(table)
    used_headers = {table.id_column or "", *table.name_headers, time_keys.get("latest", "")}
    if replies is not None:
        joined = join_survey(table, replies, survey_table)
        builder.table, builder.reply_count = joined.table, joined.reply_count
        builder.data += joined.lines
        used_headers |= joined.used_headers
    columns = _select_columns(builder, table, used_headers)
    questions = [
        *group_questions([column for column in columns if column.name in table.columns], is_survey),
        *group_questions([column for column in columns if column.name not in table.columns], True),
    ]
    add_questions(builder, questions, PersonIndex(table, get_default_key_columns(table), {}))
    if table.id_column:
        builder.add_term("no_repeats", "published", "new teammates, once you `genlore publish` a run")
    return _render_spec(builder, (name or PurePath(roster.name).stem or "groups")[:200])


def _format_roster_keys(table: Table, file: str, sqlite_table: str) -> list[str]:
    lines = [append_comment(f"file: {quote_scalar(file)}", format_count(len(table), "row"))]
    if sqlite_table:
        lines.append(f"table: {quote_scalar(sqlite_table)}")
    if table.id_column:
        lines.append(
            append_comment(
                f"id: {quote_scalar(table.id_column)}", "the column that identifies a person across runs"
            )
        )
    else:
        lines.append(
            format_comment("No column has unique values. To publish a run, add one and name it with `id`.")
        )
    if table.name_headers:
        lines.append(
            append_comment(format_name_key(table.name_headers), "the columns that hold a person's name")
        )
    elif not list_full_names(table) and list_text_columns(table):
        lines.append(append_comment("# name: COLUMN", "or [FIRST, LAST], if the rows have names"))
    if table.find_column("Email address") and table.find_column("First name"):
        lines.append(format_comment("Moodle lists teachers among the participants. To leave one out:"))
        lines.append(format_comment('where: col("Email address") != "teacher@example.org"'))
    return lines


def _describe_repeated_names(survey: Table) -> list[str]:
    """Return a comment about the names that recur in a survey with no emails or ids."""
    names = next(iter(list_full_names(survey)), [])
    counts = Counter(" ".join(split_name_words(name)) for name in names if name)
    repeated = [name for name in dict.fromkeys(names) if counts[" ".join(split_name_words(name))] > 1]
    comment = f"Several replies have the name {format_list(repeated)}. Delete any that is outdated."
    return [format_comment(comment)] if repeated else []


def _is_form_export(table: Table) -> bool:
    """Whether one of the first columns holds submission times, as in Google Forms and Microsoft Forms."""
    name = find_time_column(table)
    return (
        name is not None
        and name in list(table.columns)[:3]
        and bool(re.search(r"\d[:.]\d\d(?![./\d])", table.columns[name].labels[0]))
    )


def _select_respondents(survey: Table) -> tuple[Table, dict[str, str]]:
    """Identify a survey's rows by email or id, and keep each person's latest. Return the keys that do so."""
    time_keys = infer_time_keys(survey)
    reply_numbers = find_reply_numbers(survey)
    for column in [*get_own_emails(survey), *find_id_columns(survey)]:
        if column is not reply_numbers and not column.missing.any() and has_mostly_unique_values(column):
            options = TableSpec.model_validate({"id": column.name, **time_keys})
            return keep_latest_rows(replace(survey, id_column=column.name), options), time_keys
    return _infer_id_column(survey, excluded=time_keys.values()), {}


def _infer_id_column(table: Table, excluded: Collection[str] = ()) -> Table:
    """Select `id`, or else the first id, email, name or leading column whose values are unique."""
    if table.find_column("id") is None:
        candidates = [
            *find_id_columns(table),
            *find_email_columns(table),
            *get_full_name_columns(table),
            *list(table.columns.values())[:1],
        ]
        for column in candidates:
            is_number = column.kind == "numbers" and column not in find_id_columns(table)
            is_usable = not (is_number or column.has_lists or column.name in excluded)
            if is_usable and len(column.as_spellings().labels) == len(table):
                return replace(table, id_column=column.name)
    return assign_id_column(table, TableSpec())


def _select_columns(builder: SpecBuilder, roster: Table, used_headers: Collection[str]) -> list[Column]:
    """Return the columns to classify, and list those that only identify people or itemise grades."""
    table = builder.table
    identifying = [*get_name_columns(table), *get_own_emails(table), *find_id_columns(roster)]
    identifying_names = {
        column.name
        for column in identifying
        if column.name in roster.columns or not FRIENDSHIP.search(fold_text(column.name))
    }
    identifying_names -= {c.name for c in find_id_columns(roster) if _is_attribute_id(c)}
    columns = [column for name, column in table.columns.items() if name not in used_headers]
    if names := [f'"{column.name}"' for column in columns if column.name in identifying_names]:
        builder.data.append(format_comment(f"Also used to name and match people: {', '.join(names)}"))
    columns = [column for column in columns if column.name not in identifying_names]
    reasons = {column: "holds lists" for column in columns if column.has_lists}
    if lms.is_gradebook(list(roster.columns)):
        grades = [c for c in columns if c.name in roster.columns and normalize_text(c.name) != "section"]
        total = _find_course_total(grades)
        reasons |= {column: "one grade is enough to balance" for column in grades if column is not total}
    for column, reason in reasons.items():
        builder.add_unused(
            Question(column.name, [column], False), reason, f"balance: {quote_scalar(column.name)}"
        )
    return [column for column in columns if column not in reasons]


def _is_attribute_id(column: Column) -> bool:
    """Whether a column such as "Section ID" or "Partner id" identifies something other than its row."""
    return not OWN_ID.fullmatch(normalize_header(column.name)) and bool(
        not has_mostly_unique_values(column) or FRIENDSHIP.search(fold_text(column.name))
    )


def _find_course_total(grades: list[Column]) -> Column | None:
    """Return the first course total of a Canvas gradebook that varies, or else the first such assignment."""
    varying = [
        column for column in grades if column.kind == "numbers" and len(column.as_categories().labels) > 1
    ]
    totals = (
        column
        for title in ("current score", "unposted current score", "final score")
        for column in reversed(varying)  # totals come after any assignment of the same title
        # Canvas appends the grading period, as in "Current Score (Fall 2026)".
        if re.fullmatch(rf"{title}( \(.*\))?", normalize_text(column.name))
    )
    return next(totals, next(iter(varying), None))


def _render_spec(builder: SpecBuilder, name: str) -> str:
    reads = [
        line for key, lines in builder.reads.items() for line in [f"{key}:", *(f"  {text}" for text in lines)]
    ]
    size_line = append_comment(f"size: {builder.group_size}", "or a range such as [4, 6], or `count: 12`")
    lines = [
        format_comment("A starter spec. Remove a # to enable a line, and try changes with `genlore check`."),
        append_comment(f"name: {quote_scalar(name)}", "runs of one name share their history"),
        "",
        "data:",
        f"  {_TABLE_NAME}:",
        *(f"    {line}" for line in builder.data),
        *(["    read:"] if reads else []),
        *(f"      {line}" for line in reads),
        *(f"  {line}" for line in builder.tables),
        "",
        "encoding:",
        "  type: groups",
        *(f"  {line}" for line in [*builder.encoding, *(builder.size_lines or [size_line])]),
        "",
        append_comment("fitness:", "objectives; add `weight: 3` under a term to increase its weight"),
        *(f"  {line}" for line in [*builder.fitness, *builder.unused]),
        "",
        append_comment("constraints:", "conditions that every result must satisfy"),
        "  # - apart: conflicts    # after adding `conflicts: FILE` to data, with two ids per line",
    ]
    return "\n".join(lines) + "\n"
