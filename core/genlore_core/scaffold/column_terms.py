"""Draft a term for each question, or list it as unused with the reason."""

import json
from collections import Counter
from collections.abc import Sequence

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.scaffold import vocabulary
from genlore_core.scaffold.choices import add_choices
from genlore_core.scaffold.classification import Topic, classify_question
from genlore_core.scaffold.questions import Question
from genlore_core.scaffold.spec_builder import (
    SpecBuilder,
    append_comment,
    format_column_reference,
    format_comment,
    format_flow_list,
    quote_scalar,
)
from genlore_core.scaffold.vocabulary import fold_text
from genlore_core.tables.table import normalize_text
from genlore_core.tables.transforms.record_linkage import PersonIndex

_MAX_BALANCED_COLUMNS = 3
"""The number of a roster's columns that are balanced. More would dilute each other."""
_MAX_BALANCED_QUESTIONS = 5
"""The same for a survey's questions."""
_MAX_MINORITIES = 3
"""The number of `never_alone` terms for one column."""
_MIN_MAJORITY_FRACTION = 0.6
"""If one value of an unrecognised column is this frequent, the others may be minorities."""
_WEIGHTS = {"apart": 5, "each_gets": 3, "overlap": 3, "never_alone": 2}
_UNUSED_REASONS = {
    Topic.TIMESTAMP: "dates or times, which say nothing about who should work together",
    Topic.IDENTIFIER: "identifies a person",
    Topic.FREE_TEXT: "free text, or too many different values",
}


def add_questions(builder: SpecBuilder, questions: Sequence[Question], person_index: PersonIndex) -> None:
    """Account for each question: with a term, with `split_by`, or in the list of unused columns."""
    topics = {question: classify_question(question, person_index) for question in questions}
    _add_sections(builder, [question for question in questions if topics[question] is Topic.SECTION])
    _add_people(builder, [question for question in questions if topics[question] is Topic.PEOPLE])
    # Of several questions about projects, the one with the most columns defines the groups.
    for question in sorted(questions, key=lambda q: -len(q.columns) if topics[q] is Topic.CHOICES else 0):
        try:
            _add_question(builder, question, topics[question])
        except InputError as error:
            builder.add_unused(question, error.diagnostics[0].message)


def _add_question(builder: SpecBuilder, question: Question, topic: Topic) -> None:
    column = question.columns[0]
    if topic is Topic.AVAILABILITY:
        _add_availability(builder, question)
    elif topic is Topic.CHOICES:
        add_choices(builder, question)
    elif topic is Topic.DEMOGRAPHIC:
        _add_minorities(builder, question)
    elif topic is Topic.GRID:
        _add_grid(builder, question)
    elif topic is Topic.LIST:
        _add_list(builder, question)
    elif topic in (Topic.QUANTITY, Topic.CATEGORY):
        _add_balance(builder, question, topic)
    elif topic is Topic.CONSTANT:
        builder.add_unused(question, "empty, or the same for everybody")
    elif topic is Topic.EXISTING_GROUP:
        builder.add_unused(
            question,
            "existing groups; this line separates their members",
            f"diverse: {quote_scalar(column.name)}",
        )
    elif topic in _UNUSED_REASONS:
        term = "" if column.type_warning else f"similar: {quote_scalar(column.name)}"
        builder.add_unused(question, column.type_warning or _UNUSED_REASONS[topic], term)


def _add_sections(builder: SpecBuilder, questions: Sequence[Question]) -> None:
    """Split by the section column with the fewest empty cells, preferring one that is called a section."""
    if not questions:
        return
    best = min(
        questions, key=lambda q: (int(q.columns[0].missing.sum()), not q.has_header(vocabulary.SECTION))
    )
    name = best.text
    if best.columns[0].type_warning:
        name = builder.add_read("section", best, {"as": "category"}).name
    texts = best.columns[0].as_categories().to_texts()
    builder.section_sizes = list(Counter(map(normalize_text, texts)).values())
    comment = f"groups form within each of {format_list(sorted(best.labels), 4)}; remove this to mix them"
    builder.encoding.append(append_comment(f"split_by: {quote_scalar(name)}", comment))
    if empty_count := texts.count(""):
        builder.encoding.append(
            format_comment(f"It is empty for {empty_count:,}, who are grouped separately.")
        )
    for question in questions:
        if question is not best:
            line = f"split_by: {quote_scalar(question.text)}"
            builder.add_unused(question, f"groups are already split; `{line}` would use this instead")


def _add_people(builder: SpecBuilder, questions: Sequence[Question]) -> None:
    """Read all requests for a teammate as one list, and likewise all requests to avoid one."""
    avoids = [question for question in questions if vocabulary.AVOIDANCE.search(question.stem)]
    others = [q for q in questions if q not in avoids and not vocabulary.OTHER_RELATION.search(q.stem)]
    friends = [question for question in others if vocabulary.FRIENDSHIP.search(question.stem)]
    # In any language, most respondents name a friend, and few name somebody to avoid.
    friends = friends or [
        q for q in others[:1] if q.is_survey and len(q.entry_lists) * 2 >= builder.reply_count
    ]
    for name, members, term_type, comment in (
        ("friends", friends, "each_gets", "each person gets a teammate whom they named"),
        ("avoids", avoids, "apart", "move this to `constraints`, without its weight, to enforce it"),
    ):
        if members:
            merged = Question(members[0].text, [c for question in members for c in question.columns], True)
            column = builder.add_read(name, merged, {"as": "people"})
            builder.add_term(term_type, column.name, comment, _WEIGHTS[term_type])
    for question in questions:
        if question not in (*friends, *avoids):
            name = builder.add_read("named", question, {"as": "people"}).name
            builder.add_unused(
                question, "names people; use `each_gets` to join them, or this line", f"apart: {name}"
            )


def _add_availability(builder: SpecBuilder, question: Question) -> None:
    options: dict[str, str | list[str]] = {"as": "list"}
    is_inverted, comment = bool(vocabulary.UNAVAILABILITY.search(question.stem)), ""
    if question.is_yes_or_no:
        selected = [
            label for label in question.labels if fold_text(label) in ("yes", "y", "true", "ja", "si", "oui")
        ]
        options["complement" if is_inverted else "options"] = selected or ["Yes"]
    elif question.is_scale or any(vocabulary.UNAVAILABILITY.search(fold_text(t)) for t in question.options):
        raise InputError("rates each time, and `overlap` needs a list of the times that are free")
    elif is_inverted:
        options["complement"], comment = (
            question.options,
            "add to `complement` any time that no reply selected",
        )
    name = builder.add_read("free", question, options, comment).name
    builder.add_term("overlap", name, "every group has a time to meet", _WEIGHTS["overlap"])


def _list_minority_conditions(question: Question) -> list[str]:
    """Return a condition for each value but the most frequent that at least two people have."""
    column = question.columns[0].as_categories()
    texts = [text for text in column.to_texts() if text in question.labels or question.is_numeric]
    spellings = {normalize_text(text): text for text in reversed(texts)}
    counts = Counter(
        normalize_text(t) for t in texts if t and not vocabulary.UNDISCLOSED.fullmatch(fold_text(t))
    )
    keys = sorted(counts, key=lambda key: (-counts[key], not vocabulary.MALE.fullmatch(fold_text(key))))
    literals = [
        key if question.is_numeric else json.dumps(spellings[key], ensure_ascii=False)
        for key in keys[1 : _MAX_MINORITIES + 1]
        if counts[key] > 1
    ]
    return [f"{format_column_reference(column.name)} == {literal}" for literal in literals]


def _add_minorities(builder: SpecBuilder, question: Question) -> None:
    if warning := question.columns[0].type_warning:
        raise InputError(warning)
    conditions = _list_minority_conditions(question)
    for condition in conditions:
        builder.add_term("never_alone", condition, "no group has exactly one", _WEIGHTS["never_alone"])
    if not conditions:
        builder.add_unused(
            question, "no two people share a minority value", f"balance: {quote_scalar(question.text)}"
        )


def _add_grid(builder: SpecBuilder, question: Question) -> None:
    names = [column.name for column in question.columns]
    if not question.is_scale or any(
        column.type_warning or column.missing.all() for column in question.columns
    ):
        _add_list(builder, question)
    elif question.has_header(vocabulary.SKILL) or not question.is_survey:
        builder.add_term("balance", names, "every group has a similar level in each")
    else:
        reason = "ratings; if they rate projects, read them `as: ratings` for `prefer` instead"
        builder.add_unused(question, reason, f"balance: {format_flow_list(names)}")


def _add_list(builder: SpecBuilder, question: Question) -> None:
    is_skills = question.has_header(vocabulary.SKILL, vocabulary.ROLE) and question.has_recurring_options
    name = builder.add_read("skills" if is_skills else "options", question, {"as": "list"}).name
    if is_skills and not question.is_scale:
        builder.add_term("diverse", name, f"every group covers many of {format_list(question.options, 4)}")
    else:
        builder.add_unused(
            question, "a list; `overlap` would make a group share an entry", f"diverse: {name}"
        )


def _add_balance(builder: SpecBuilder, question: Question, topic: Topic) -> None:
    column, name = question.columns[0], question.text
    if column.type_warning and topic is Topic.QUANTITY:  # such as "1 (low)", 2, 3
        name = builder.add_read("level", question, {"as": "category"}).name
    elif column.type_warning:
        raise InputError(column.type_warning)
    if column.kind == "numbers":
        values = column.numbers[~column.missing]
        if not np.isfinite(values).all():
            raise InputError("has an infinite value")
        comment = f"similar group means (values range from {values.min():g} to {values.max():g})"
    else:
        comment = f"similar group proportions of {format_list(question.labels, 4)}"
    reason = _explain_no_balance(question) if topic is Topic.CATEGORY else ""
    limit = _MAX_BALANCED_QUESTIONS if question.is_survey else _MAX_BALANCED_COLUMNS
    if not reason and builder.balance_counts[question.is_survey] >= limit:
        reason = f"{limit} columns are already balanced"
    if reason:
        builder.add_unused(question, reason, f"balance: {quote_scalar(name)}")
    else:
        builder.balance_counts[question.is_survey] += 1
        builder.add_term("balance", name, comment)


def _explain_no_balance(question: Question) -> str:
    """Return why the categories of `question` may not be meant to be mixed, or an empty string."""
    if question.has_header(vocabulary.SECTION):
        return "too few people share a value for `split_by`; `similar` would keep them together"
    if question.has_header(vocabulary.ATTRIBUTE, vocabulary.SKILL, vocabulary.ROLE):
        return ""
    counts = Counter(filter(None, question.columns[0].to_texts()))
    if max(counts.values()) >= _MIN_MAJORITY_FRACTION * counts.total():
        alternatives = [
            f"; `never_alone: {condition}` does the opposite"
            for condition in _list_minority_conditions(question)
        ]
        return f"balancing would spread its rarer values one to a group{''.join(alternatives[:1])}"
    return (
        "a choice; this line mixes the answers, and `similar` groups equal ones" if question.is_survey else ""
    )
