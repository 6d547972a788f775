"""Parse rankings and ratings, and detect answers that are read in the wrong direction."""

import os
import re
from collections.abc import Mapping, Sequence

import numpy as np

from genlore_core.errors import InputError, format_list, format_suggestion
from genlore_core.kernels.arrays import Floats
from genlore_core.spec.data import ReadSpec
from genlore_core.tables.table import Column, Kind, build_list_column, normalize_text
from genlore_core.tables.transforms.lists import ERASED, GRID_ROW, NO_ANSWER, split_entries
from genlore_core.tables.transforms.rating_scales import order_rating_words, parse_rating_number

_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_RANK = re.compile(
    rf"(?:choice |rank |#)?(\d{{1,4}}|{'|'.join(_ORDINALS)})(st|nd|rd|th|\.)?( choice| \(.*\))?"
)
_ORDINAL_RANK = re.compile(r"choice|rank|\d(st|nd|rd|th)\b|^(first|second|third)$")
_RANKING_HEADER = re.compile(r"\b(rank|order)")
_RATING_HEADER = re.compile(r"\b(rate|rating|score|stars|points|how (interested|much|keen|likely))")
_BEST_NUMBER = re.compile(
    r"\b(\d{1,3}) ?(?:=|:|-|is|being|for|means|\() ?(?:the |your )?"
    r"(?:best|most|top|first|favou?rite|love|(?:very|extremely) (?:interested|keen))"
)
_NO_RATING = frozenset([ERASED, "n/a", "na", "not applicable", "don't know", "no answer", "-", "?"])
_MAX_SCALE_STEPS = 1000
"""Ratings finer than this fraction of their range keep their order, but not their exact distances."""
_RATINGS_REMEDY = "If a higher number is better, use `as: ratings`"


def read_ranking(name: str, sources: list[Column], read: ReadSpec, notes: list[str]) -> Column:
    """Build a ranking from one ordered cell, from one column per rank, or from one column per option."""
    labels = _get_grid_labels(sources)
    texts = list(dict.fromkeys(text for column in sources for text in column.as_spellings(read).labels))
    ranks = {text: _parse_rank(text) for text in texts if normalize_text(text) not in NO_ANSWER}
    header_ranks = [_parse_rank(label) or 0 for label in labels]
    has_only_ranks = len(sources) > 1 and None not in ranks.values()
    if has_only_ranks and not (all(header_ranks) and all(map(str.isdecimal, ranks))):
        numbers = _tabulate_answers(sources, ranks)
        if not any(_ORDINAL_RANK.search(normalize_text(text)) for text in ranks):
            _validate_rank_direction(name, sources, numbers, read, notes)
        return _build_ordered_column(name, "ranking", labels, numbers)
    if all(header_ranks):
        sources = [sources[index] for index in sorted(range(len(sources)), key=header_ranks.__getitem__)]
    elif len(sources) > 1 and not read.options and _are_ratings(list(ranks)):
        raise InputError(f'"{name}" holds ratings, such as {format_list(texts, 3)}; use `as: ratings`', read)
    entries = split_entries(sources, read, read.options or (), notes, split=len(sources) == 1)
    rows = [[entry for cell in cells for entry in cell] or None for cells in zip(*entries, strict=True)]
    return build_list_column(name, "ranking", rows, list(map(str, read.options or ())))


def read_ratings(name: str, sources: list[Column], read: ReadSpec, notes: list[str]) -> Column:
    """Build ratings from one column per option. An empty cell leaves the option out of that row."""
    if len(sources) == 1 and not GRID_ROW.search(sources[0].name):
        raise InputError(
            f'`as: ratings` needs a column for each option, and only "{sources[0].name[:80]}" matches; '
            'give `from` a list of columns, or a pattern such as "Rate*"',
            read,
        )
    if read.scale:
        levels = _tabulate_answers(sources, _look_up_scale(sources, read))
    else:
        ratings = _parse_ratings(name, sources, read, notes)
        levels = _convert_to_levels(ratings)
    return _build_ordered_column(name, "ratings", _get_grid_labels(sources), -levels)


def _get_grid_labels(sources: list[Column]) -> list[str]:
    """Return the part of each header that distinguishes it from the other headers of the grid."""
    names = [column.name for column in sources]
    if all(rows := [GRID_ROW.search(name) for name in names]):
        return [row[1].strip() for row in rows if row]
    prefix = os.path.commonprefix(names)  # noqa: RUF071
    if not all(name[len(prefix) :].isdecimal() for name in names):
        prefix = re.sub(r"[^\W_]+$", "", prefix)
    return [name[len(prefix) :] or name for name in names]


def _get_question(sources: list[Column]) -> str:
    """Return the text that the headers of a grid share."""
    return normalize_text(os.path.commonprefix([column.name for column in sources]))  # noqa: RUF071


def _parse_rank(text: str) -> int | None:
    if (match := _RANK.fullmatch(normalize_text(text))) is None:
        return None
    return int(match[1]) if match[1].isdecimal() else _ORDINALS.index(match[1]) + 1


def _are_ratings(texts: Sequence[str]) -> bool:
    return None not in map(parse_rating_number, texts) or order_rating_words(texts) is not None


def _tabulate_answers(sources: list[Column], numbers: Mapping[str, float | None]) -> Floats:
    """Return the number of each row's answer for each option, or NaN if `numbers` has none."""
    columns = [column.as_spellings() for column in sources]
    return np.column_stack(
        [np.array([*map(numbers.get, column.labels), None], np.float64)[column.codes] for column in columns]
    )


def _build_ordered_column(name: str, kind: Kind, labels: Sequence[str], keys: Floats) -> Column:
    """Sort each row's options by ascending key, leaving out those whose key is NaN.

    In a ranking, a gap is closed as far as needed for a rank not to exceed the number of better options.
    """
    if len(set(labels)) < len(labels):
        repeated = next(label for label in labels if labels.count(label) > 1)
        raise InputError(f'"{name}" has several columns for the option "{repeated}"; narrow its `from`', name)
    order = np.argsort(keys, axis=1, kind="stable")
    steps = np.take_along_axis(keys, order, axis=1)
    gaps = np.diff(steps, axis=1)
    steps[:, 0] *= 0
    for index, gap in enumerate(gaps.T, 1):
        steps[:, index] = np.minimum(steps[:, index - 1] + gap, index if kind == "ranking" else np.inf)
    is_listed = ~np.isnan(steps)
    starts = np.append(0, np.cumsum(is_listed.sum(axis=1)))
    codes = order[is_listed].astype(np.int32)
    return Column(name, kind, steps[is_listed], codes, list(labels), starts, np.diff(starts) == 0)


def _validate_rank_direction(
    name: str, sources: list[Column], ranks: Floats, read: ReadSpec, notes: list[str]
) -> None:
    """Raise InputError if the numbers cannot be ranks, and add a note if they may not be."""
    question, option_count = _get_question(sources), ranks.shape[1]
    rows = np.sort(ranks[~np.isnan(ranks).all(axis=1)], axis=1)
    best_number = _BEST_NUMBER.search(question)
    if not len(rows) or (best_number and int(best_number[1]) == 1 == rows[:, 0].min()):
        return
    is_tied = rows[:, 1:] == rows[:, :-1]
    is_called_ranking, highest = bool(_RANKING_HEADER.search(question)), np.nanmax(rows)
    is_called_rating = bool(_RATING_HEADER.search(question))
    may_be_ratings = not is_called_ranking and (is_called_rating or is_tied.any())
    rows_without_first = np.count_nonzero(rows[:, 0] > 1)
    evidence = ""
    if best_number and int(best_number[1]) > 1:
        evidence = f"its question says that {best_number[1]} is the best"
    elif rows[:, 0].min() == 0 and (may_be_ratings or (is_tied[:, 0] & (rows[:, 0] == 0)).any()):
        evidence = "it has zeros (empty the cells in which 0 means unranked)"
    elif may_be_ratings and highest > option_count:
        evidence = f"it has numbers up to {highest:g} for {option_count} options"
    elif may_be_ratings and rows_without_first > max(len(rows) / 2, 1):
        evidence = f"{rows_without_first:,} of its {len(rows):,} answers give no option a 1"
    if evidence:
        raise InputError(
            f'"{name}" is read as a ranking, in which 1 is the best, but {evidence}. {_RATINGS_REMEDY}; '
            "if a lower one is, also list the numbers in `scale`, from the worst to the best",
            read,
        )
    is_irregular = highest > option_count or rows[:, 0].min() == 0 or rows_without_first
    if is_called_rating or is_irregular or (is_tied.any() and not is_called_ranking):
        ties = ", and equal numbers as ties" if is_tied.any() else ""
        notes.append(f'in "{name}", the LOWEST number was read as the best{ties}. {_RATINGS_REMEDY}.')


def _list_answers(sources: list[Column], read: ReadSpec) -> dict[str, Column]:
    """Map each distinct answer to the first column that has it."""
    columns = [column.as_spellings(read) for column in reversed(sources)]
    return {text: column for column in columns for text in column.labels}


def _build_answer_error(sources: list[Column], read: ReadSpec, text: str, problem: str) -> InputError:
    """Return an error at the first cell that has the answer `text`."""
    column = _list_answers(sources, read)[text]
    location = column.origin.get_row_location(column.to_texts().index(text)) if column.origin.file else read
    return InputError(f'"{text[:60]}" in "{column.name[:80]}" {problem}', location)


def _look_up_scale(sources: list[Column], read: ReadSpec) -> dict[str, float | None]:
    """Return the index in `read.scale` of each answer."""
    scale = list(map(str, read.scale or ()))
    level_by_key = {normalize_text(text): level for level, text in enumerate(scale)}
    if len(level_by_key) < len(scale):
        raise InputError("`scale` lists an answer twice", read.get_key_location("scale"))
    levels: dict[str, float | None] = {}
    for text in _list_answers(sources, read):
        key, number = normalize_text(text), parse_rating_number(text)
        levels[text] = level_by_key.get(key, None if number is None else level_by_key.get(f"{number:g}"))
        if levels[text] is None and key not in _NO_RATING:
            raise _build_answer_error(
                sources, read, text, f"is not in `scale`{format_suggestion(text, scale)}"
            )
    return levels


def _parse_ratings(name: str, sources: list[Column], read: ReadSpec, notes: list[str]) -> Floats:
    """Return each row's rating of each option, where the answers themselves show their order."""
    if all(column.kind == "numbers" or column.missing.all() for column in sources):
        empty = np.full(len(sources[0]), np.nan)
        ratings = np.column_stack([column.numbers if len(column.numbers) else empty for column in sources])
    else:
        texts = [text for text in _list_answers(sources, read) if normalize_text(text) not in _NO_RATING]
        if any(_ORDINAL_RANK.search(normalize_text(text)) and _parse_rank(text) for text in texts):
            raise InputError(
                f'"{name}" holds ranks, such as {format_list(texts, 3)}; use `as: ranking`', read
            )
        numbers = {text: parse_rating_number(text) for text in texts}
        words = [text for text, number in numbers.items() if number is None]
        if 0 < len(words) < len(texts):
            raise _build_answer_error(
                sources, read, words[0], "is not a number; correct it, or list every answer in `scale`"
            )
        if words:
            return _tabulate_answers(sources, _order_words(name, texts, read, notes))
        ratings = _tabulate_answers(sources, numbers)
    if np.isinf(ratings).any():
        raise InputError(f'"{name}" has an infinite rating; give a number, or leave the cell empty', read)
    question = _get_question(sources)
    if (best_number := _BEST_NUMBER.search(question)) and (ratings > int(best_number[1])).any():
        raise InputError(
            f'"{name}" is read as ratings, in which a higher number is better, but its question says that '
            f"{best_number[1]} is the best; use `as: ranking`, or list the numbers in `scale`, from the "
            "worst to the best",
            read,
        )
    if _RANKING_HEADER.search(question) and not best_number:
        notes.append(f'in "{name}", the HIGHEST number was read as the best. If 1 is, use `as: ranking`.')
    return ratings


def _order_words(name: str, texts: Sequence[str], read: ReadSpec, notes: list[str]) -> dict[str, int]:
    if (levels := order_rating_words(texts)) is None:
        raise InputError(
            f'the order of the answers in "{name}" is not known: {format_list(sorted(texts), 12)}; '
            "list them in `scale`, from the worst to the best",
            read,
        )
    order = format_list(sorted(texts, key=levels.__getitem__), 12)
    notes.append(f'in "{name}", the answers from the worst to the best were read as: {order}.')
    return levels


def _convert_to_levels(ratings: Floats) -> Floats:
    """Return whole numbers in the order of `ratings`, in which one step is their smallest difference."""
    values = np.unique(ratings[~np.isnan(ratings)])
    if len(values) < 2:
        return ratings * 0
    gaps = np.diff(values / abs(values).max())
    step_counts = np.maximum(np.rint(gaps / max(gaps.min(), gaps.sum() / _MAX_SCALE_STEPS)), 1)
    levels = np.concatenate([[0], np.cumsum(step_counts), [np.nan]])
    return np.asarray(levels[np.searchsorted(values, ratings)])
