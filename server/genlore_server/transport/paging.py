"""Keyset pagination with opaque page tokens (AIP-158).

A token is an encrypted cursor, in the SIV construction with HMAC-SHA256: a tag authenticates the cursor and
the request's parameters, and also selects the key stream.
"""

import hmac
import re
import struct
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, TypeVar

from sqlite_utils import Database

from genlore_core.errors import InputError
from genlore_kb.admin.page_token_key import load_page_token_key

T = TypeVar("T")

DEFAULT_PAGE_SIZE = 50
_MAX_PAGE_SIZE = 1000
_CURSOR = struct.Struct(">qd")
_TAG_BYTES = 16
_TOKEN_PATTERN = re.compile(f"[0-9a-f]{{{2 * (_TAG_BYTES + _CURSOR.size)}}}")


class PageTokens:
    """Encodes and decodes the tokens of one request. A cursor is an integer key and its sort value."""

    def __init__(self, db: Database, request: Any) -> None:
        self._token: str = request.page_token
        parameters = copy(request)
        parameters.page_token, parameters.page_size = "", 0  # the size may change between pages
        scope = request.DESCRIPTOR.name.encode() + b"\0" + parameters.SerializeToString(deterministic=True)
        self._key = hmac.digest(load_page_token_key(db), scope, "sha256")

    def encode_cursor(self, key: int, sort_value: float = 0) -> str:
        cursor = _CURSOR.pack(key, sort_value)
        tag = self._compute_tag(cursor)
        return (tag + self._apply_key_stream(tag, cursor)).hex()

    def decode_cursor(self) -> tuple[int, float] | None:
        """Return the cursor of the request's token, or None for the first page."""
        if not self._token:
            return None
        if _TOKEN_PATTERN.fullmatch(self._token):
            data = bytes.fromhex(self._token)
            tag = data[:_TAG_BYTES]
            cursor = self._apply_key_stream(tag, data[_TAG_BYTES:])
            if hmac.compare_digest(tag, self._compute_tag(cursor)):
                return _CURSOR.unpack(cursor)
        raise InputError(
            "page_token must come from the previous page, and every other field but page_size must be "
            "unchanged; to start again, leave page_token empty"
        )

    def _compute_tag(self, cursor: bytes) -> bytes:
        return hmac.digest(self._key, b"tag" + cursor, "sha256")[:_TAG_BYTES]

    def _apply_key_stream(self, tag: bytes, data: bytes) -> bytes:
        key_stream = hmac.digest(self._key, b"stream" + tag, "sha256")
        return bytes(a ^ b for a, b in zip(data, key_stream, strict=False))


def get_page_size(request: Any) -> int:
    return int(min(request.page_size or DEFAULT_PAGE_SIZE, _MAX_PAGE_SIZE))


def fetch_page(
    db: Database,
    request: Any,
    fetch: Callable[[int | None, int], Sequence[T]],
    get_id: Callable[[T], int],
) -> tuple[Sequence[T], str]:
    """Return the requested page, and the next page's token, which is empty after the last page.

    Args:
        request: A message with `page_size` and `page_token`.
        fetch: Takes the previous page's last id, or None, and the maximum number of rows.
        get_id: Returns a row's id.
    """
    tokens, page_size = PageTokens(db, request), get_page_size(request)
    cursor = tokens.decode_cursor()
    rows = fetch(cursor[0] if cursor else None, page_size + 1)
    next_page_token = tokens.encode_cursor(get_id(rows[page_size - 1])) if len(rows) > page_size else ""
    return rows[:page_size], next_page_token
