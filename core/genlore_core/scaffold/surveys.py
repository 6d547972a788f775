"""Generate the part of a starter spec that joins a survey."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, SourceLocation
from genlore_core.kernels.arrays import Bools
from genlore_core.scaffold.name_inference import list_text_columns
from genlore_core.scaffold.spec_builder import (
    append_comment,
    format_name_key,
    quote_scalar,
)
from genlore_core.scaffold.vocabulary import AVOIDANCE, FRIENDSHIP, fold_text
from genlore_core.spec.data import JoinSpec
from genlore_core.tables.inference.datetime_parsing import parse_timestamps
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.join import find_time_column, join_table
from genlore_core.tables.transforms.record_linkage import (
    PersonIndex,
    find_email_columns,
    find_id_columns,
    get_full_name_columns,
    get_key_texts,
    list_full_names,
)

_MIN_MATCH_RATE = 0.5
"""The fraction of sampled replies that must match the roster for a column to be a join key."""
_REPLY_SAMPLE_SIZE = 200
"""The number of replies from which a match rate is computed."""


class JoinedSurvey(NamedTuple):
    table: Table
    lines: list[str]
    """The YAML of the `join`."""
    reply_count: int
    used_headers: set[str]
    """The columns that the `join` names."""


def join_survey(roster: Table, survey: Table, sqlite_table: str = "") -> JoinedSurvey:
    """Find the keys that join `survey` to `roster`, and join them."""
    by = _infer_join_keys(roster, survey)
    if not list_full_names(survey) and (headers := _infer_respondent_headers(roster, survey, by)):
        survey = replace(survey, name_headers=headers)
        by = _infer_join_keys(roster, survey)
    if not by:
        problem = (
            "no column here holds the roster's ids, emails or names, so the replies cannot be joined to it; "
            "draft from the roster alone, then add `name: COLUMN` or `name: [FIRST, LAST]`, and a `join`"
        )
        raise InputError(problem, SourceLocation(survey.name))
    keys = ", ".join(
        f"{quote_scalar(left_key)}: {quote_scalar(right_key)}" for left_key, right_key in by.items()
    )
    lines = [f"file: {quote_scalar(survey.name)}"]
    if sqlite_table:
        lines.append(f"table: {quote_scalar(sqlite_table)}")
    if survey.name_headers:
        lines.append(format_name_key(survey.name_headers))
    lines.append(f"by: {{{keys}}}")
    time_keys = infer_time_keys(survey)
    join = JoinSpec.model_validate({"file": survey.name, "by": by, **time_keys})
    reply_masks: dict[str, Bools] = {}
    table = join_table(roster, survey, join, reply_masks, [])
    return JoinedSurvey(
        table,
        ["join:", *(f"  {line}" for line in [*lines, *format_time_keys(time_keys)])],
        max((int(mask.sum()) for mask in reply_masks.values()), default=0),
        {*by.values(), *survey.name_headers, time_keys.get("latest", "")} - roster.columns.keys(),
    )


def infer_time_keys(survey: Table) -> dict[str, str]:
    """Return the keys that select each person's latest reply, or none if there are no submission times."""
    if (latest := find_time_column(survey)) is None:
        return {}
    column, rows = survey.columns[latest], np.arange(len(survey))
    with suppress(InputError):  # an unreadable time matters only to somebody who replied twice
        if len(parse_timestamps(column, rows, None, None)) > 1:
            # A form's replies are in the order of submission, so the right reading spans the least time.
            spans = {
                order: abs(np.diff(parse_timestamps(column, rows, order, None)[0])).sum()
                for order in ("day-first", "month-first")
            }
            if len(set(spans.values())) > 1:
                return {"latest": latest, "dates": min(spans, key=spans.__getitem__)}
    return {"latest": latest}


def find_reply_numbers(survey: Table) -> Column | None:
    """Return the column "ID" in which Microsoft Forms numbers its replies, before their two times."""
    has_two_times = find_time_column(survey) in ["Completion time", *list(survey.columns)[2:3]]
    return survey.find_column("id") if has_two_times else None


def format_time_keys(keys: Mapping[str, str]) -> list[str]:
    comments = {
        "latest": "keep each person's latest reply",
        "dates": "inferred from the order of the replies",
    }
    return [append_comment(f"{key}: {quote_scalar(value)}", comments[key]) for key, value in keys.items()]


def _infer_respondent_headers(roster: Table, survey: Table, by: dict[str, str]) -> Sequence[str]:
    """Return the survey's headers for the respondent's name. `by` has the id or email key, if any."""
    if roster.name_headers and all(survey.find_column(header) for header in roster.name_headers):
        return roster.name_headers
    person_index = PersonIndex(roster, list_full_names(roster), {})
    for column in list_text_columns(survey):
        named_rows = [person_index.find_rows(text) for text in column.to_texts()[:_REPLY_SAMPLE_SIZE]]
        if by:
            [(left_key, right_key)] = by.items()
            respondent_rows = map(
                PersonIndex(roster, get_key_texts(roster, left_key), {}).find_rows,
                get_key_texts(survey, right_key)[0],
            )
            is_own = [bool(set(a) & set(b)) for a, b in zip(named_rows, respondent_rows, strict=False)]
        elif (
            column.missing.any()
            or FRIENDSHIP.search(fold_text(column.name))
            or AVOIDANCE.search(fold_text(column.name))
        ):
            continue
        else:
            is_own = list(map(bool, named_rows))
        if np.mean(is_own) >= _MIN_MATCH_RATE:
            return [column.name]
    return ()


def _infer_join_keys(roster: Table, survey: Table) -> dict[str, str]:
    """Return the join's `by` mapping: the best-matching id or email columns, and then the name columns."""
    if len(survey) == 0:
        return {}
    ids = [*find_id_columns(roster), *find_email_columns(roster)]
    if roster.id_column:
        ids.append(roster.columns[roster.id_column])
    survey_ids = [*find_id_columns(survey), *find_email_columns(survey)[:1]]
    survey_ids = [column for column in survey_ids if column is not find_reply_numbers(survey)]
    respondent_names = {column.name: column.to_texts() for column in get_full_name_columns(survey)}
    if not respondent_names and (combined := list_full_names(survey)):
        respondent_names = {"name": combined[0]}
    by = {}
    for roster_keys, survey_keys in (
        (
            {column.name: [column.to_texts()] for column in ids if not column.has_lists},
            {column.name: column.to_texts() for column in survey_ids},
        ),
        ({"name": list_full_names(roster)}, respondent_names),
    ):
        match_rates = {
            (left_key, right_key): np.mean(
                [bool(person_index.find_rows(text)) for text in texts[:_REPLY_SAMPLE_SIZE]]
            )
            for left_key, key_columns in roster_keys.items()
            for person_index in [PersonIndex(roster, key_columns, {})]
            for right_key, texts in survey_keys.items()
        }
        if match_rates and max(match_rates.values()) >= _MIN_MATCH_RATE:
            left_key, right_key = max(match_rates, key=match_rates.__getitem__)
            by[left_key] = right_key
    return by
