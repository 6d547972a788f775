"""Decide what a question asks, from its answers and its header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto

import numpy as np

from genlore_core.scaffold import vocabulary
from genlore_core.scaffold.questions import Question
from genlore_core.scaffold.vocabulary import fold_text
from genlore_core.tables.inference.person_headers import OWN_ID, normalize_header
from genlore_core.tables.transforms.lists import GRID_ROW
from genlore_core.tables.transforms.person_references import split_person_references
from genlore_core.tables.transforms.record_linkage import PersonIndex

_SAMPLE_SIZE = 100
_MAX_CATEGORY_COUNT = 12
"""A text column with more categories than this is not balanced."""
_MAX_SECTION_COUNT = 200
_MIN_SECTION_SIZE = 3
"""Most rows must be in sections of at least this size."""
_MIN_SENTENCE_WORDS = 5
"""Answers that have this many words on average are free text."""
_MIN_IDENTIFIER = 100_000
"""Distinct whole numbers from this size are identifiers or times, not quantities."""
_DATE = re.compile(r"\d{1,4}([./-]) ?\d\d?\1 ?\d{2,4}|\b20\d\d\b.*\d:\d\d")


class Topic(Enum):
    CONSTANT = auto()
    TIMESTAMP = auto()
    IDENTIFIER = auto()
    PEOPLE = auto()
    SECTION = auto()
    EXISTING_GROUP = auto()
    AVAILABILITY = auto()
    CHOICES = auto()
    DEMOGRAPHIC = auto()
    GRID = auto()
    QUANTITY = auto()
    LIST = auto()
    CATEGORY = auto()
    FREE_TEXT = auto()


def classify_question(question: Question, person_index: PersonIndex) -> Topic:
    """Return the first topic whose test the question passes."""
    column, is_single = question.columns[0], len(question.columns) == 1
    if not question.labels:
        return Topic.CONSTANT
    if is_single and _is_timestamp(question):
        return Topic.TIMESTAMP
    if question.is_survey and OWN_ID.fullmatch(normalize_header(question.text)):
        return Topic.IDENTIFIER
    if topic := _classify_references(question, person_index):
        return topic
    if is_single and len(question.labels) == 1 and not (question.is_survey and column.missing.any()):
        return Topic.CONSTANT
    if is_single and _is_section(question):
        return Topic.SECTION
    if (
        not question.is_survey
        and vocabulary.EXISTING_GROUP.fullmatch(question.words)
        and not _is_demographic(question)
    ):
        return Topic.EXISTING_GROUP
    if (
        is_single
        and not question.is_scale
        and question.has_header(vocabulary.FREE_TEXT)
        and not question.is_multiple_choice
    ):
        return Topic.FREE_TEXT
    if _is_availability(question):
        return Topic.AVAILABILITY
    if _is_choices(question):
        return Topic.CHOICES
    return _classify_attribute(question) if is_single else Topic.GRID


def _classify_attribute(question: Question) -> Topic:
    column, labels = question.columns[0], question.labels
    if _is_demographic(question):
        return Topic.DEMOGRAPHIC
    if question.has_header(vocabulary.CONTACT) and len(labels) > _MAX_CATEGORY_COUNT:
        return Topic.IDENTIFIER
    if question.is_numeric:
        numbers = column.numbers[~column.missing]
        is_distinct = len(labels) == len(numbers) > _MAX_CATEGORY_COUNT / 2 and (numbers % 1 == 0).all()
        is_row_number = numbers[0] == 1 and (np.diff(numbers) == 1).all()
        is_identifier = is_distinct and (is_row_number or numbers.min() >= _MIN_IDENTIFIER)
        return Topic.IDENTIFIER if is_identifier else Topic.QUANTITY
    if question.is_scale and not question.is_yes_or_no and len(labels) <= _MAX_CATEGORY_COUNT:
        return Topic.QUANTITY
    if question.is_multiple_choice:
        return Topic.LIST
    is_prose = np.mean([len(label.split()) for label in labels[:_SAMPLE_SIZE]]) >= _MIN_SENTENCE_WORDS
    max_count = min(_MAX_CATEGORY_COUNT, max(int((~column.missing).sum()) // 2, 2))
    return Topic.CATEGORY if len(labels) <= max_count and not is_prose else Topic.FREE_TEXT


def _is_mostly(test: Callable[[str], object], texts: Iterable[str]) -> bool:
    results = [bool(test(text)) for text in list(texts)[:_SAMPLE_SIZE]]
    return sum(results) * 2 > len(results)


def _is_timestamp(question: Question) -> bool:
    is_date_list = question.is_multiple_choice and any(
        len(_DATE.findall(t[:500])) > 1 for t in question.labels
    )
    return not is_date_list and (
        question.words == "timestamp" or _is_mostly(lambda text: _DATE.search(text[:100]), question.labels)
    )


def _classify_references(question: Question, person_index: PersonIndex) -> Topic | None:
    """Return PEOPLE if the answers name other rows, and IDENTIFIER if they name their own."""
    is_request = question.has_header(vocabulary.FRIENDSHIP, vocabulary.AVOIDANCE)
    if question.is_numeric and not (
        is_request and re.search(r"\b(who|whom|ids?|friends?|partners?)\b", question.words)
    ):
        return None
    cells = [(row, text) for column in question.columns for row, text in enumerate(column.to_texts()) if text]
    cells = list({text: (row, text) for row, text in cells}.values())  # a recurring "no" counts once
    references = [
        (row, person_index.find_rows(entry))
        for row, text in cells[:_SAMPLE_SIZE]
        for entry in split_person_references(text, person_index, None)
    ]
    match_count = sum(bool(rows) for _, rows in references)
    if not match_count or match_count * (4 if is_request else 2) < len(references):
        return None
    return (
        Topic.IDENTIFIER if sum(row in rows for row, rows in references) * 2 > match_count else Topic.PEOPLE
    )


def _is_section(question: Question) -> bool:
    sizes = list(Counter(filter(None, question.columns[0].to_texts())).values())
    if (
        not 1 < len(sizes) <= _MAX_SECTION_COUNT
        or sum(size for size in sizes if size >= _MIN_SECTION_SIZE) * 2 < sum(sizes)
        or question.is_yes_or_no
        or question.has_header(vocabulary.INTEREST, vocabulary.CHOICE, vocabulary.SKILL, vocabulary.PROJECT)
        or re.search(r"\b(scores?|grades?|marks?|points|total|rate|how|available|free)\b", question.words)
        or (question.is_multiple_choice and sum(map(len, question.entry_lists)) > 1.2 * sum(sizes))
    ):
        return False
    if question.has_header(vocabulary.SECTION) or vocabulary.SESSION_HEADER.fullmatch(question.words):
        return not _has_year_labels(question)
    labels = [fold_text(label) for label in question.labels]
    if all(vocabulary.SECTION.search(label) or vocabulary.SESSION.match(label) for label in labels):
        return True
    return not question.has_header(vocabulary.ATTRIBUTE, vocabulary.DEMOGRAPHIC) and _are_lettered(
        question, labels, sizes
    )


def _has_year_labels(question: Question) -> bool:
    """Whether a column such as "Class" holds years of study."""
    pattern = re.compile(r"freshman|sophomore|junior|senior|^20\d\d$")
    return question.words == "class" and _is_mostly(pattern.search, map(fold_text, question.labels))


def _are_lettered(question: Question, labels: Sequence[str], sizes: Sequence[int]) -> bool:
    """Whether the values are A, B, C and so on, of similar sizes, as sections are in any language."""
    stems, letters = zip(*(label.rpartition(" ")[::2] for label in labels), strict=True)
    return (
        len(set(stems)) == 1
        and not (vocabulary.PROJECT.search(stems[0]) or vocabulary.EXISTING_GROUP.fullmatch(question.words))
        and "abcdefgh".startswith("".join(sorted(letters)))
        and min(sizes) * 2 >= max(sizes)
    )


def _is_availability(question: Question) -> bool:
    grid_rows = [match[1] for column in question.columns if (match := GRID_ROW.search(column.name))]
    if len(grid_rows) > 1 and _is_mostly(vocabulary.TIME_SLOT.search, map(fold_text, grid_rows)):
        return True
    if question.is_numeric or question.is_yes_or_no or not question.has_recurring_options:
        return False
    if _is_mostly(vocabulary.TIME_SLOT.search, map(fold_text, question.options)) and not question.is_scale:
        return True
    if question.has_header(vocabulary.PROJECT) and not re.search("availab|dispon", question.words):
        return False
    return question.has_header(vocabulary.AVAILABILITY) and (
        question.is_multiple_choice
        or bool(re.search("availab|dispon", question.words) and not question.is_scale)
    )


def _is_choices(question: Question) -> bool:
    """Whether the answers rank, rate or select the projects that teams could take."""
    if question.has_header(vocabulary.ROLE) or (
        question.has_header(vocabulary.SKILL)
        and not question.has_header(vocabulary.INTEREST, vocabulary.CHOICE, vocabulary.RANKING)
    ):
        return False
    if question.has_column_per_choice:
        return True
    is_about_projects = question.has_header(vocabulary.PROJECT, vocabulary.CHOICE)
    if len(question.columns) > 1:
        has_project_rows = all(vocabulary.PROJECT.search(fold_text(c.name)) for c in question.columns)
        return (
            is_about_projects
            or has_project_rows
            or (
                not question.has_header(vocabulary.SKILL)
                and (question.has_header(vocabulary.RANKING, vocabulary.INTEREST) or has_rank_rows(question))
            )
        )
    if question.is_scale or not question.has_recurring_options:
        return False
    has_project_labels = all(vocabulary.PROJECT.match(fold_text(option)) for option in question.options)
    return is_about_projects or has_project_labels or is_ordered_list(question)


def has_rank_rows(question: Question, min_fraction: float = 0.8) -> bool:
    """Whether `min_fraction` of the respondents number the options of a grid 1, 2, 3 and so on."""
    rows = [
        sorted(int(match[0]) if (match := re.search(r"\d{1,4}", text)) else 0 for text in texts if text)
        for texts in zip(*(column.to_texts() for column in question.columns), strict=True)
    ]
    is_ranked = [row == list(range(1, len(row) + 1)) for row in rows if len(row) > 1]
    return bool(is_ranked) and sum(is_ranked) >= min_fraction * len(is_ranked)


def is_ordered_list(question: Question) -> bool:
    """Whether the cells are rankings. A form writes the selected checkboxes in one fixed order instead."""
    lists = question.entry_lists
    is_complete = all(len(entries) == len(question.options) > 1 for entries in lists)
    return question.is_multiple_choice and (is_complete or question.has_header(vocabulary.RANKING))


def _is_demographic(question: Question) -> bool:
    if len(question.columns) > 1 or len(question.labels) > 2 * _MAX_CATEGORY_COUNT:
        return False
    labels = list(map(fold_text, question.labels))
    has_genders = any(map(vocabulary.FEMALE.fullmatch, labels)) and (
        any(map(vocabulary.MALE.fullmatch, labels))
        or any(len(t) > 1 and vocabulary.FEMALE.fullmatch(t) for t in labels)
    )
    return has_genders or question.has_header(vocabulary.DEMOGRAPHIC)
