"""Lists of rules, runs and groupings."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from genlore._client_handle import ClientHandle
from genlore._html import MAX_ROWS, render_table
from genlore._result_tables import Records, TabularResult
from genlore._run_html import get_field
from genlore.run import Run
from genlore_api.v1.groupings_pb2 import GroupingSummary

if TYPE_CHECKING:
    import pyarrow as pa

Entry = TypeVar("Entry")

TIME_TYPE = "timestamp[us, UTC]"


class Listing(Iterator[Entry], TabularResult):
    """An iterator that fetches pages on demand. A conversion fetches all entries, and consumes none."""

    _subject: str
    _types: dict[str, str]

    def __init__(self, handle: ClientHandle, iterate_entries: Callable[[Any], Iterator[Entry]]) -> None:
        """`iterate_entries` takes a client, and starts from the first entry."""
        self._handle = handle
        self._iterate_entries = iterate_entries
        self._entries = self._generate_entries()

    def __next__(self) -> Entry:
        return next(self._entries)

    def __repr__(self) -> str:
        return f"<Listing of {self._subject}>"

    def to_arrow(self) -> "pa.Table":
        return Records(self._types, [*map(self._build_row, self._generate_entries())]).to_arrow()

    def _repr_html_(self) -> str:
        with self._handle.connect() as client:
            entries = list(islice(self._iterate_entries(client), MAX_ROWS + 1))
        return self._render_entries(entries) or f"<p>No {self._subject}.</p>"

    def _generate_entries(self) -> Iterator[Entry]:
        with self._handle.connect() as client:
            yield from self._iterate_entries(client)

    def _render_entries(self, entries: list[Entry]) -> str:
        return render_table(self._types, map(self._build_row, entries), None)

    def _build_row(self, entry: Entry) -> tuple[Any, ...]:
        raise NotImplementedError


class RunListing(Listing[Run]):
    _subject = "runs"
    _types = {  # noqa: RUF012
        "id": "int64",
        **dict.fromkeys(["name", "collection", "kind", "action", "state"], "string"),
        "score": "double",
        "feasible": "bool",
        "parent": "int64",
        "create_time": TIME_TYPE,
    }

    def _build_row(self, run: Run) -> tuple[Any, ...]:
        return *(getattr(run, name) for name in list(self._types)[:-1]), get_time(run.message, "create_time")


class GroupingListing(Listing[GroupingSummary]):
    _subject = "groupings"
    _types = {  # noqa: RUF012
        "run": "int64",
        **dict.fromkeys(["collection", "name"], "string"),
        **dict.fromkeys(["groups", "items", "replaced_by"], "int64"),
        "publish_time": TIME_TYPE,
    }

    def _build_row(self, summary: GroupingSummary) -> tuple[Any, ...]:
        return *(getattr(summary, name) for name in list(self._types)[:-1]), get_time(summary, "publish_time")


def get_time(message: Any, name: str) -> datetime | None:
    timestamp = get_field(message, name)
    return None if timestamp is None else timestamp.ToDatetime(UTC)
