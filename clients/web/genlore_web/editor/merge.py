"""A three-way merge of lines, for an edit made in a view that had not yet received another edit."""

from difflib import SequenceMatcher
from typing import NamedTuple


class _Hunk(NamedTuple):
    """`lines` replace the base's lines from `start` up to, and excluding, `end`."""

    start: int
    end: int
    lines: list[str]

    def conflicts_with(self, other: "_Hunk") -> bool:
        return self == other or (self.start < other.end and other.start < self.end)


def merge_texts(base: str, earlier: str, later: str) -> str:
    """Return `base` with the changes of both `earlier` and `later`. In a conflict, `later` wins."""
    if earlier in (base, later):
        return later
    lines = base.split("\n")
    later_hunks = _list_hunks(lines, later)
    earlier_hunks = [
        hunk for hunk in _list_hunks(lines, earlier) if not any(map(hunk.conflicts_with, later_hunks))
    ]
    for hunk in sorted(earlier_hunks + later_hunks, reverse=True):
        lines[hunk.start : hunk.end] = hunk.lines
    return "\n".join(lines)


def _list_hunks(base_lines: list[str], text: str) -> list[_Hunk]:
    lines = text.split("\n")
    return [
        _Hunk(base_start, base_end, lines[start:end])
        for tag, base_start, base_end, start, end in SequenceMatcher(None, base_lines, lines).get_opcodes()
        if tag != "equal"
    ]
