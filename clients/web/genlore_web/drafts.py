"""Unsaved work. It is kept in the console's memory, so that it survives a reload and never reaches a disk."""

import secrets
from dataclasses import dataclass, field
from typing import TypeVar

from genlore import NotFound


@dataclass(kw_only=True)
class Draft:
    """The base class of a screen's state."""

    id: str = field(default_factory=lambda: secrets.token_hex(6))
    """Unique among the drafts of its class, and part of the screen's URL."""
    collection: str = ""
    """The collection whose data it holds; empty until that is known."""

    def get_link(self) -> tuple[str, str] | None:
        """Return the title and URL under which the home page lists it, or None if nothing is unsaved."""
        return None


DraftType = TypeVar("DraftType", bound=Draft)

_drafts: dict[tuple[type[Draft], str], Draft] = {}


def add_draft(draft: DraftType) -> DraftType:
    _drafts[type(draft), draft.id] = draft
    return draft


def find_draft(draft_type: type[DraftType], draft_id: str) -> DraftType | None:
    draft = _drafts.get((draft_type, draft_id))
    return draft if isinstance(draft, draft_type) else None


def get_draft(draft_type: type[DraftType], draft_id: str) -> DraftType:
    if (draft := find_draft(draft_type, draft_id)) is None:
        raise NotFound(
            "This draft no longer exists. Drafts last until the console stops, or until an erasure."
        )
    return draft


def list_drafts() -> list[Draft]:
    return list(_drafts.values())


def delete_draft(draft: Draft) -> None:
    _drafts.pop((type(draft), draft.id), None)


def delete_collection_drafts(collection: str) -> None:
    """Delete the drafts that may hold data of `collection`, which includes those with no collection yet."""
    for draft in list_drafts():
        if draft.collection in (collection, ""):
            delete_draft(draft)
