"""Group a table's columns into questions: a grid, or a column for each choice, is one question."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genlore_core.scaffold import vocabulary
from genlore_core.scaffold.vocabulary import fold_text
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.table import Column, normalize_text
from genlore_core.tables.transforms.lists import NO_ANSWER, split_entries
from genlore_core.tables.transforms.rating_scales import order_rating_words, parse_rating_number

_GRID_HEADER = re.compile(r"(.+) \[[^\[\]]+\]")
_PREFIXED_HEADER = re.compile(r"(.+?)(?: - |: |_).+")
_MAX_OPTION_COUNT = 200
"""A question with more distinct answers than this is not multiple-choice."""
_MIN_DISTINCT_FRACTION = 0.9
"""The fraction of respondents whose choices must all differ for adjacent columns to be ranked choices."""
_ORDINALS = (
    "first|1st|erst|prim|premier|1",
    "second|2nd|zweit|segund|deuxi|2",
    "third|3rd|dritt|tercer|troisi|3",
)


@dataclass(frozen=True, eq=False)
class Question:
    """One or more columns that are read together."""

    text: str
    columns: Sequence[Column]
    is_survey: bool
    has_column_per_choice: bool = False

    @cached_property
    def words(self) -> str:
        return fold_text(self.text)

    @cached_property
    def stem(self) -> str:
        """The words of the first sentence, since instructions that follow may contain a negation."""
        return fold_text(re.split(r"[(.?]", re.sub(r"^\W*\w?\d+[.)]", "", self.text))[0]) or self.words

    @cached_property
    def labels(self) -> list[str]:
        """The distinct answers, except those such as "n/a"."""
        labels = dict.fromkeys(label for column in self.columns for label in column.as_spellings().labels)
        return [label for label in labels if normalize_text(label) not in NO_ANSWER - {"no"}]

    @cached_property
    def entry_lists(self) -> list[list[str]]:
        """The entries of each cell that has any."""
        columns = split_entries(list(self.columns), ReadSpec(), (), [])
        return [entries for cells in columns for entries in cells if entries]

    @cached_property
    def options(self) -> list[str]:
        return list(dict.fromkeys(entry for entries in self.entry_lists for entry in entries))

    @property
    def has_recurring_options(self) -> bool:
        entry_count = sum(map(len, self.entry_lists))
        return 0 < len(self.options) <= min(_MAX_OPTION_COUNT, max(entry_count * 2 // 3, 4))

    @property
    def is_multiple_choice(self) -> bool:
        """Whether cells list several options, which other cells combine differently."""
        lists = {tuple(entries) for entries in self.entry_lists}
        has_shared_options = sum(map(len, lists)) > len(self.options) * 1.25
        return self.has_recurring_options and has_shared_options

    @property
    def is_numeric(self) -> bool:
        return all(column.kind == "numbers" or column.missing.all() for column in self.columns)

    @property
    def is_yes_or_no(self) -> bool:
        return all(vocabulary.YES_OR_NO.fullmatch(fold_text(label)) for label in self.labels)

    @cached_property
    def is_scale(self) -> bool:
        """Whether the answers are numbers, labelled numbers or the words of a known scale."""
        if self.is_numeric:
            return True
        return len(self.labels) <= _MAX_OPTION_COUNT and (
            None not in map(parse_rating_number, self.labels) or order_rating_words(self.labels) is not None
        )

    def has_header(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.search(self.words) for pattern in patterns)


def group_questions(columns: Sequence[Column], is_survey: bool) -> list[Question]:
    """Return the questions that `columns` form, in their order."""
    columns_by_text = defaultdict(list)
    for column in columns:
        columns_by_text[_get_question_text(column.name)].append(column)
    questions: list[Question] = []
    for text, members in columns_by_text.items():
        question = Question(text if len(members) > 1 else members[0].name, members, is_survey)
        if len(members) > 1 and _are_ranked_choices(members):
            question = _build_choice_question(members, is_survey)
        elif (
            len(members) == 1
            and questions
            and (questions[-1].has_column_per_choice or len(questions[-1].columns) == 1)
        ):
            merged = [*questions[-1].columns, *members]
            if _are_ranked_choices(merged):
                questions.pop()
                question = _build_choice_question(merged, is_survey)
        questions.append(question)
    return questions


def _get_question_text(header: str) -> str:
    """Remove the option from a grid's header: `Question [Option]`, or `Rank the projects - Option`."""
    if match := _GRID_HEADER.fullmatch(header):
        return match[1]
    match = _PREFIXED_HEADER.fullmatch(header)
    patterns = (vocabulary.RANKING, vocabulary.RATING, vocabulary.INTEREST)
    return match[1] if match and any(p.search(fold_text(match[1])) for p in patterns) else header


def _are_ranked_choices(columns: Sequence[Column]) -> bool:
    """Whether the columns draw on the same options, and a respondent rarely repeats one."""
    questions = [Question(column.name, [column], True) for column in columns]
    if any(question.is_yes_or_no or question.is_multiple_choice for question in questions):
        return False
    if all(
        question.has_header(vocabulary.CHOICE) and _get_ordinal(question.text) < len(_ORDINALS)
        for question in questions[:2]
    ):
        return questions[-1].has_header(vocabulary.CHOICE) and not set(questions[-1].labels).isdisjoint(
            label for question in questions[:-1] for label in question.labels
        )
    *earlier, last = (set(question.labels) for question in questions)
    labels = set().union(*earlier)
    options = labels | last
    is_ranks = all(
        re.match(r"\d|(first|second|third|fourth|fifth)\b", normalize_text(label)) for label in last
    )
    if is_ranks or questions[-1].is_scale or len(labels & last) * 2 < max(len(last), 4):
        return False
    rows = [
        [text for text in texts if text in options]
        for texts in zip(*(c.to_texts() for c in columns), strict=True)
    ]
    is_distinct = [len(set(row)) == len(row) for row in rows if len(row) > 1]
    return bool(is_distinct) and bool(np.mean(is_distinct) >= _MIN_DISTINCT_FRACTION)


def _get_ordinal(header: str) -> int:
    """Return 0 for the header of a first choice, and so on, or `len(_ORDINALS)` for any other."""
    words = fold_text(re.sub(r"^\W*\w?\d+[.)] (?=\w+ \w+)", "", header))
    matches = (re.search(rf"(\b|(?<=[a-z])(?=\d))({pattern})(?!\d)", words) for pattern in _ORDINALS)
    return next((index for index, match in enumerate(matches) if match), len(_ORDINALS))


def _build_choice_question(columns: Sequence[Column], is_survey: bool) -> Question:
    if len({_get_ordinal(column.name) for column in columns}) == len(columns):
        columns = sorted(columns, key=lambda column: _get_ordinal(column.name))
    return Question(", ".join(column.name for column in columns), columns, is_survey, True)
