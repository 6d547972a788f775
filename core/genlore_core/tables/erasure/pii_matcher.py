"""Find and redact a person's personally identifiable information (PII) in free text."""

import calendar
import re
from functools import cached_property

from genlore_core.tables.erasure.identifiers import Identifiers, is_distinctive, make_name_key
from genlore_core.tables.transforms.lists import ERASED
from genlore_core.tables.transforms.record_linkage import split_name_words

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+(?:['’‘`´ʼ](?!s\b)[^\W_]+)*")
_WORD_PART_BOUNDARY = re.compile(r"(?<=\d)(?=\D)|(?<=\D)(?=\d)|(?<=[a-z])(?=[A-Z])")
"""Separates the parts of a label such as `TeamBirch2026`."""
_NAME_SEPARATOR = re.compile(r"[\s,._+\-‐–]{1,3}")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_LIST_ENTRY = re.compile(r"[^\s,;/&|][^,;/&|\n]*")
_MONTHS = frozenset(name.casefold() for name in calendar.month_name)
_ADDRESS_DOMAIN = r"(?:@[\w-]+(?:\.[\w-]+)+)?"
_MIN_EMBEDDED_ID_LENGTH = 6
"""The length from which an id matches without word boundaries."""
_MIN_JOINED_NAME_LENGTH = 9
"""The length from which a full name matches without separators between its words."""
_MIN_LABEL_PART_LENGTH = 5
"""The length from which a first or last name matches in a title or file name."""


class PiiMatcher:
    """Replaces one person's ids and names with `[erased]`. Patterns are compiled on first use."""

    def __init__(self, identity: Identifiers) -> None:
        self._identity = identity
        self._names = identity.names | identity.misspellings
        self._words = {word for name in self._names | identity.name_parts for word in name.split()}
        self.replacements = dict(identity.replacements)

    def redact_text(self, text: str, *, lists_people: bool = False) -> str:
        """Redact ids and names. A first name or short id needs context, unless `lists_people` is true."""
        text = self.redact_names(self.redact_ids(text))
        if not lists_people:
            return self._marked_short_id_pattern.sub(ERASED, text)
        return _LIST_ENTRY.sub(self._replace_list_entry, self._short_id_pattern.sub(ERASED, text))

    def _replace_list_entry(self, entry: re.Match[str]) -> str:
        return ERASED if make_name_key(entry[0]) in self._identity.name_parts else entry[0]

    def redact_ids(self, text: str) -> str:
        return self._id_pattern.sub(_replace_match, text)

    def redact_embedded(self, text: str) -> str:
        """Also replace long ids, emails and full names that no word boundary delimits."""
        return self._embedded_pattern.sub(_replace_match, text)

    def redact_name_parts(self, text: str) -> str:
        """Replace a given name or surname in any position. Only for titles and file names."""

        def replace_part(text: str) -> str:
            key = "".join(split_name_words(text))
            is_part = key in self._identity.name_parts and len(key) >= _MIN_LABEL_PART_LENGTH
            return ERASED if is_part and key not in _MONTHS else text

        def replace_word(word: re.Match[str]) -> str:
            if replace_part(word[0]) == ERASED:
                return ERASED
            parts = _WORD_PART_BOUNDARY.split(word[0])
            if len(parts) == 1 or (redacted := "".join(map(replace_part, parts))) == word[0]:
                return word[0]
            key = make_name_key(word[0])
            return word[0] if key in self._identity.other_ids or key in self._other_name_words else redacted

        return _WORD.sub(replace_word, text) if self._identity.name_parts else text

    @cached_property
    def _other_name_words(self) -> set[str]:
        return {word for name in self._identity.other_names for word in name.split()}

    def redact_names(self, text: str) -> str:
        if not self._names:
            return text
        text = self._unspaced_name_pattern.sub(ERASED, text)
        normalized = " ".join(split_name_words(text))
        if not any(word in normalized for word in self._words):
            return text
        words = list(_WORD.finditer(text))
        keys = ["".join(split_name_words(word[0])) for word in words]
        pieces, offset, start = [], 0, 0
        while start < len(words):
            word_count, is_person = self._match_name(text, words, keys, start)
            if is_person:
                begin, end = words[start].start(), words[start + word_count - 1].end()
                pieces += [text[offset:begin], _get_placeholder(text, begin, end)]
                offset = end
            start += word_count
        return "".join([*pieces, text[offset:]])

    def _match_name(
        self, text: str, words: list[re.Match[str]], keys: list[str], start: int
    ) -> tuple[int, bool]:
        """Return the word count of the longest name at `words[start]`, and whether it is the person's."""
        end = start + 1
        while end < min(len(words), start + self._max_name_word_count):
            if not _NAME_SEPARATOR.fullmatch(text, words[end - 1].end(), words[end].start()):
                break
            end += 1
        for word_count in range(end - start, 0, -1):
            key = " ".join(sorted(keys[start : start + word_count]))
            if key in self._identity.other_names:
                return word_count, False
            # Part of a name counts only in a sentence and with its capital: May is a month too.
            is_part = (
                key in self._identity.name_parts
                and len(words) > word_count + 1
                and not words[start + word_count - 1][0].islower()
            )
            if key in self._names or key in self._joined_names or is_part:
                return word_count, True
        return 1, False

    @cached_property
    def _max_name_word_count(self) -> int:
        return max(name.count(" ") + 1 for name in self._names | self._identity.other_names)

    @cached_property
    def _name_word_orders(self) -> list[list[str]]:
        """The words of each full name, in each order that it is written in."""
        spellings = [split_name_words(text) for text in self._identity.spellings]
        orders = [*(name.split() for name in self._names), *spellings]
        return [
            words[::step]
            for words in orders
            for step in (1, -1)
            if len(words) > 1 and len("".join(words)) >= _MIN_JOINED_NAME_LENGTH
            if " ".join(sorted(words)) not in self._identity.shared_names
        ]

    @cached_property
    def _joined_names(self) -> set[str]:
        return {"".join(words) for words in self._name_word_orders}

    @cached_property
    def _longer_id_pattern(self) -> str:
        """A pattern for other people's ids that contain one of the person's."""
        ids = self._identity.ids
        longer = frozenset(other for other in self._identity.other_ids if any(id in other for id in ids))
        return rf"(?P<other>{_build_alternation(longer)}(?![^\W_]))"

    @cached_property
    def _id_pattern(self) -> re.Pattern[str]:
        patterns = map(self._build_id_pattern, sorted(self._identity.ids, key=len, reverse=True))
        return re.compile("|".join([self._longer_id_pattern, *patterns]), re.IGNORECASE)

    def _build_id_pattern(self, id: str) -> str:
        """Build a regex for `id`. Punctuation delimits it, except in a decimal, date, email or compound
        word.
        """
        if id.isdecimal():
            separators = "[.]" if len(id) >= _MIN_EMBEDDED_ID_LENGTH else "[.:/-]"
            return rf"(?<![^\W_])(?<!@)(?<!\d{separators}){id}{_ADDRESS_DOMAIN}(?![^\W_]|@|{separators}\d)"
        if id.isalpha() and any(id in name.split() for name in self._identity.other_names):
            # Match only lower case: capitalised, it is part of another person's name.
            return f"(?-i:{_compile_token_pattern(frozenset([id])).pattern})"
        if "@" in id or not is_distinctive(id):
            return _compile_token_pattern(frozenset([id])).pattern
        variant = r"|-[a-z]\b" if len(id) < _MIN_EMBEDDED_ID_LENGTH else ""
        return rf"(?<![^\W_])(?<!@){re.escape(id)}{_ADDRESS_DOMAIN}(?![^\W_]|@{variant})"

    @cached_property
    def _embedded_pattern(self) -> re.Pattern[str]:
        ids = [
            rf"(?<!\d){re.escape(id)}(?!\d)" if id[0].isdecimal() else rf"{re.escape(id)}(?!\d)"
            for id in sorted(self._identity.ids, key=len, reverse=True)
            if len(id) >= _MIN_EMBEDDED_ID_LENGTH and not (id.isalpha() or id.isdecimal())
        ]
        full_names = [
            r"(?:[\W_]|%20){0,3}".join(map(re.escape, words))
            for words in self._name_word_orders
            if not any(all(word in other for word in words) for other in self._identity.other_names)
        ]
        return re.compile("|".join([self._longer_id_pattern, *ids, *full_names]), re.IGNORECASE)

    @cached_property
    def _short_id_pattern(self) -> re.Pattern[str]:
        return _compile_token_pattern(self._identity.short_ids)

    @cached_property
    def _marked_short_id_pattern(self) -> re.Pattern[str]:
        """Matches a short id after the name, as in `Ann (7)`, quoted after `id`, or in a pin's dotted
        key.
        """
        short_ids, ids = (
            _build_alternation(self._identity.short_ids),
            _build_alternation(self._identity.ids | self._identity.short_ids),
        )
        return re.compile(
            rf"""(?<={re.escape(ERASED)} \(){short_ids}(?=\))|(?<=\bid ["']){short_ids}(?=["'])"""
            rf"|(?<=\.pin\.){ids}(?![\w@]|[.-]\w)",
            re.IGNORECASE,
        )

    @cached_property
    def _unspaced_name_pattern(self) -> re.Pattern[str]:
        unspaced = [name.split() for name in self._names if _UNSPACED_SCRIPT.search(name)]
        joined = {"".join(words[::step]) for words in unspaced for step in (1, -1)}
        others = {name.replace(" ", "") for name in self._identity.other_names}
        return re.compile(
            _build_alternation(frozenset(n for n in joined if len(n) > 1 and not any(n in o for o in others)))
        )


def _replace_match(match: re.Match[str]) -> str:
    return match["other"] or _get_placeholder(match.string, *match.span())


def _get_placeholder(text: str, start: int, end: int) -> str:
    """Return `[erased]`, without brackets next to an underscore, so that an identifier remains valid."""
    return ERASED.strip("[]") if "_" in text[max(start - 1, 0) : start] + text[end : end + 1] else ERASED


def _build_alternation(texts: frozenset[str]) -> str:
    """Build a regex that matches any of `texts`, longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})" if texts else "(?!)"


def _compile_token_pattern(texts: frozenset[str]) -> re.Pattern[str]:
    """Compile a regex for `texts` as whole tokens. An id that begins an email matches the whole email."""
    return re.compile(
        rf"(?<![\w@])(?<!\w[.-]){_build_alternation(texts)}{_ADDRESS_DOMAIN}(?![\w@]|[.-]\w)", re.IGNORECASE
    )
