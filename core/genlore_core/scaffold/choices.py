"""Draft `prefer`: how to read the choices, and a table of groups for the projects that they name."""

from collections.abc import Sequence
from math import ceil

from genlore_core.errors import InputError
from genlore_core.scaffold import vocabulary
from genlore_core.scaffold.classification import has_rank_rows, is_ordered_list
from genlore_core.scaffold.questions import Question
from genlore_core.scaffold.spec_builder import SpecBuilder, append_comment, quote_scalar
from genlore_core.tables.table import Column

_WEIGHT = 3


def add_choices(builder: SpecBuilder, question: Question) -> None:
    """Add the term for a question about projects. Raise InputError if its answers cannot be read."""
    if _is_rejection(question):
        advice = "; `allow: group.name != COLUMN` in `constraints` keeps people out of a project"
        builder.add_unused(question, f"asks which projects people do not want{advice}")
        return
    if (
        len(question.columns) == 1
        and question.is_multiple_choice
        and not is_ordered_list(question)
        and not question.has_header(vocabulary.CHOICE)
    ):
        name = builder.add_read("interests", question, {"as": "list"}).name
        builder.add_term("overlap", name, "every group shares an interest")
        return
    if question.has_column_per_choice and question.is_numeric:
        argument: str | list[str] = [column.name for column in question.columns]
        projects = question.labels
    else:
        column = _read_choices(builder, question)
        argument, projects = column.name, list(column.labels)
    if builder.tables or len(projects) < 2:
        reason = "the groups stand for another question's options" if builder.tables else "has one option"
        builder.add_unused(question, reason, f"prefer: {argument}")
        return
    has_shared_projects = _add_group_table(builder, sorted(projects))
    options = ["match: group.project"] if has_shared_projects else []
    builder.add_term("prefer", argument, "people get the projects that they like best", _WEIGHT, options)


def _is_rejection(question: Question) -> bool:
    """Whether the question is about the projects to avoid, so that `prefer` would do the opposite."""
    is_dislike = vocabulary.DISLIKE.search(question.stem) and not vocabulary.BEST.search(question.stem)
    return bool(is_dislike or vocabulary.AVOIDANCE.search(question.stem))


def _read_choices(builder: SpecBuilder, question: Question) -> Column:
    if len(question.columns) == 1:
        separator = {} if question.is_multiple_choice or is_ordered_list(question) else {"separator": ";"}
        return builder.add_read("choices", question, {"as": "ranking", **separator})
    is_ranking = (
        question.has_column_per_choice
        or question.has_header(vocabulary.RANKING)
        or has_rank_rows(question, min_fraction=0.5)  # ratings are seldom a permutation
    )
    if is_ranking and not question.has_column_per_choice and question.has_header(vocabulary.RATING):
        is_ranking = question.has_header(vocabulary.RANKING)
    reads = [({"as": "ranking"}, "1, or the first, is the best"), ({"as": "ratings"}, "higher is better")]
    first, second = reads if is_ranking else reads[::-1]
    try:
        return builder.add_read("choices", question, *first)
    except InputError:  # the reader found evidence of the other direction
        if (
            not question.is_scale
            and not is_ranking
            and not any("1" in label or "irst" in label for label in question.labels)
        ):
            raise
        return builder.add_read("choices", question, *second)


def _add_group_table(builder: SpecBuilder, projects: Sequence[str]) -> bool:
    """Add enough optional groups for the largest section. Return whether a project has several."""
    size, section_sizes = builder.group_size, builder.section_sizes
    max_size = size + 1
    min_size = next(
        low
        for low in range(min(size, max(size - 1, 2)), 0, -1)
        if all(ceil(count / max_size) * low <= count for count in section_sizes)
    )
    team_count = ceil(max(section_sizes) / size / len(projects))
    if team_count == 1:
        rows = [f"{{name: {quote_scalar(project)}}}" for project in projects]
    else:
        rows = [
            f"{{name: {quote_scalar(f'{project} #{number}')}, project: {quote_scalar(project)}}}"
            for project in projects
            for number in range(1, team_count + 1)
        ]
    builder.tables = [
        append_comment("projects:", "a row for each possible group; add rows for a popular project"),
        "  rows:",
        *(f"    - {row}" for row in rows),
    ]
    size_line = f"size: [{min_size}, {max_size}]"
    builder.size_lines = [
        "groups: projects",
        append_comment(size_line, "the smallest section needs groups this small")
        if min_size < size - 1
        else size_line,
        append_comment("optional: true", "a group may stay empty"),
    ]
    return team_count > 1
