"""The unmatched names and replies that a spec can still resolve with `same` or `ignore`."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from genlore_core.errors import SourceLocation
from genlore_core.tables.transforms.record_linkage import PersonIndex


class Mismatch(NamedTuple):
    """A distinct text that matches no person, or several. Unlike `UnmatchedEntry`, no term need use it."""

    spec_path: Sequence[str]
    """The keys, under `data`, of its `join` or `read`. A join is identified by its index."""
    text: str
    location: SourceLocation
    person_index: PersonIndex
    unlikely_rows: Collection[int]
    """The rows that have a reply; or for a name, the rows of the respondents who wrote it."""
    reply_names: Sequence[str] = ()
