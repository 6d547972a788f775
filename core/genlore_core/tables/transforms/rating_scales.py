"""The answers of rating questions: numbers, labelled numbers, and the words of common English scales."""

import re
from collections.abc import Collection

from genlore_core.tables.table import normalize_text

_LABELLED_NUMBER = re.compile(
    r"([+-]?\d{1,9}(?:[.,]\d{1,9})?)(?: ?(?:[-–=:(]|\. |\) ) ?[^\d\s].*| stars?| points?| ?/ ?\d+| ?%)?"
    r"|[^\d]+ \(([+-]?\d{1,9})\)"
)
_NEUTRAL = "neutral|undecided|indifferent|no preference|no opinion|not sure|unsure|neither.*"
_ADJECTIVES = (
    *("interested", "interesting", "likely", "keen", "happy", "satisfied", "willing", "comfortable"),
    *("confident", "familiar", "important", "preferred", "appealing", "suitable", "excited", "motivated"),
)
_ADJECTIVE_LEVELS = (
    "extremely (un|dis){0}",
    "very (un|dis){0}|not at all( {0})?|not {0} at all",
    "(not |un|dis){0}",
    "(somewhat|slightly) (un|dis){0}|not (very|so) {0}",
    "slightly {0}|a little {0}",
    _NEUTRAL,
    "somewhat {0}",
    "(moderately|fairly) {0}",
    "{0}",
    "quite {0}",
    "(very|highly) {0}",
    "extremely {0}",
)
_VERB_LEVELS = (
    "(strongly|completely|totally) dis{0}|hate( it)?",
    "dis{0}",
    "(somewhat|slightly) dis{0}",
    _NEUTRAL,
    "(somewhat|slightly) {0}",
    "{0}( it)?",
    "(strongly|completely|totally) {0}|love( it)?",
)
_SCALES = (
    *([level.format(adjective) for level in _ADJECTIVE_LEVELS] for adjective in _ADJECTIVES),
    *([level.format(verb) for level in _VERB_LEVELS] for verb in ("agree", "like")),
    [
        "very (poor|bad)|terrible",
        "poor|bad",
        f"fair|average|ok|okay|{_NEUTRAL}",
        "good",
        "very good",
        "excellent",
    ],
    ["none|no interest", "very low", "low", "medium|moderate", "high", "very high"],
    [
        "definitely not",
        "no|false",
        "probably not",
        f"maybe|if need be|{_NEUTRAL}",
        "probably",
        "yes|true",
        "definitely",
    ],
    ["deny", "accept"],
)
"""Each scale has a pattern for each level, from the worst to the best."""


def parse_rating_number(text: str) -> float | None:
    """Return the number in an answer such as `4`, `4 stars`, `5 - Very keen` or `Very keen (5)`."""
    match = _LABELLED_NUMBER.fullmatch(normalize_text(text))
    return float((match[1] or match[2]).replace(",", ".")) if match else None


def order_rating_words(texts: Collection[str]) -> dict[str, int] | None:
    """Number the `texts` from 0 for the worst, or return None unless one known scale has them all."""
    for scale in _SCALES:
        levels = {}
        for text in texts:
            key = normalize_text(text)
            level = next((index for index, pattern in enumerate(scale) if re.fullmatch(pattern, key)), None)
            if level is None:
                break
            levels[text] = level
        else:
            used_levels = sorted(set(levels.values()))
            return {text: used_levels.index(level) for text, level in levels.items()}
    return None
