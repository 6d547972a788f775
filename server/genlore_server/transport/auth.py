"""Bearer-token authentication, and each token's permissions, quota and expiry."""

import asyncio
import hashlib
import json
import logging
import math
import os
import secrets
import time
import tomllib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from genlore_core.errors import format_suggestion
from genlore_server.errors import StartupError, TokenExpiredError, UnauthenticatedError
from genlore_server.transport.quota import NO_QUOTA, Quota, parse_expiry, parse_quota

logger = logging.getLogger(__name__)

EVERY_COLLECTION = "*"
_ENTRY_KEYS = ("sha256", "read", "write", "expires", *Quota._fields)
_RECHECK_INTERVAL_SECONDS = 1.0
"""How often the token of an open call is checked for revocation."""


class Permissions(NamedTuple):
    caller: str
    read: frozenset[str]
    """The readable collections, which include the writable ones."""
    write: frozenset[str]
    quota: Quota = NO_QUOTA
    expiry_time: float = math.inf
    """The `time.time()` from which the token is rejected."""

    def can_access(self, collection: str, write: bool = False) -> bool:
        granted = self.write if write else self.read
        return collection in granted or EVERY_COLLECTION in granted


ALL_PERMISSIONS = Permissions("local", frozenset(EVERY_COLLECTION), frozenset(EVERY_COLLECTION))


class TokenStore:
    """A file of token hashes. It is reloaded when it changes, so revoking a token needs no restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._loaded_signature = self._get_file_signature()
        self._permissions_by_hash = _load_tokens(path)
        """From the last valid version of the file."""
        self._is_file_valid = True

    def authenticate(self, authorization: str) -> Permissions:
        """Return the permissions for an `authorization` header, or raise UnauthenticatedError."""
        self._reload_if_changed()
        # An invalid file fails closed, because the edit may have been a revocation.
        return _find_permissions(self._permissions_by_hash if self._is_file_valid else {}, authorization)

    def get_quota(self, caller: str) -> Quota:
        entries = self._permissions_by_hash.values()
        return next((entry.quota for entry in entries if entry.caller == caller), NO_QUOTA)

    @asynccontextmanager
    async def enforce_validity(self, authorization: str) -> AsyncIterator[None]:
        """Cancel the block, and raise UnauthenticatedError, when the token expires or is revoked.

        An invalid file cancels nothing, so that a typing error in it stops no run.
        """
        loop = asyncio.get_running_loop()
        failure: UnauthenticatedError | None = None
        timer: asyncio.Handle

        def check_token() -> None:
            nonlocal timer, failure
            try:
                self._reload_if_changed()
                expiry_time = _find_permissions(self._permissions_by_hash, authorization).expiry_time
            except UnauthenticatedError as error:
                failure = error
                timeout.reschedule(loop.time())
            else:
                timer = loop.call_later(
                    min(_RECHECK_INTERVAL_SECONDS, expiry_time - time.time()), check_token
                )

        timer = loop.call_soon(check_token)
        try:
            async with asyncio.timeout(None) as timeout:
                yield
        except TimeoutError:
            if failure:
                raise failure from None
            raise
        finally:
            timer.cancel()

    def _reload_if_changed(self) -> None:
        if (signature := self._get_file_signature()) != self._loaded_signature:
            try:
                self._permissions_by_hash, self._is_file_valid = _load_tokens(self._path), True
            except StartupError as error:
                self._is_file_valid = False
                logger.error(f"every token is rejected until the tokens file is fixed: {error}")
            self._loaded_signature = signature

    def _get_file_signature(self) -> object:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_size


def _find_permissions(permissions_by_hash: dict[str, Permissions], authorization: str) -> Permissions:
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthenticatedError('this server needs a token, sent as "authorization: Bearer TOKEN"')
    if (permissions := permissions_by_hash.get(_hash_token(token.strip()))) is None:
        raise UnauthenticatedError("this server does not know that token")
    if time.time() >= permissions.expiry_time:
        expiry = datetime.fromtimestamp(permissions.expiry_time, UTC)
        raise TokenExpiredError(
            f'the token of "{permissions.caller}" expired at {expiry:%Y-%m-%d %H:%M:%S} UTC; '
            "ask the server's operator for a new one"
        )
    return permissions


def issue_token(
    path: Path,
    caller: str,
    read: Sequence[str],
    write: Sequence[str],
    quota: Quota = NO_QUOTA,
    expires: datetime | None = None,
) -> str:
    """Add `caller` to the tokens file, and return the new token. Only its hash is stored."""
    if path.exists() and any(permissions.caller == caller for permissions in _load_tokens(path).values()):
        raise StartupError(f'{path} already has "{caller}"; delete that entry to revoke its token first')
    token = f"genlore_{secrets.token_urlsafe(32)}"
    values = {"sha256": _hash_token(token), "read": list(read), "write": list(write), "expires": expires}
    values = {key: value for key, value in (values | quota._asdict()).items() if value is not None}
    _parse_entry(path, caller, values)
    lines = [
        f"[{_format_toml_value(caller)}]",
        *(f"{key} = {_format_toml_value(value)}" for key, value in values.items()),
    ]
    with open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write("\n" + "\n".join(lines) + "\n")
    return token


def _format_toml_value(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else json.dumps(value, ensure_ascii=False)


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _load_tokens(path: Path) -> dict[str, Permissions]:
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise StartupError(f"cannot read the tokens in {path}: {error}") from None
    permissions_by_hash = {}
    for caller, entry in entries.items():
        permissions = _parse_entry(path, caller, entry)
        permissions_by_hash[entry["sha256"].lower()] = permissions
    return permissions_by_hash


def _parse_entry(path: Path, caller: str, entry: Any) -> Permissions:
    if not _has_hash_and_collections(entry):
        raise StartupError(f"{path}: [{caller}] needs `sha256`, and `read` or `write` lists of collections")
    for key in entry:
        if key not in _ENTRY_KEYS:
            raise StartupError(
                f'{path}: [{caller}] has the unknown key "{key}"{format_suggestion(key, _ENTRY_KEYS)}'
            )
    try:
        quota, expiry_time = parse_quota(entry), parse_expiry(entry.get("expires"))
    except ValueError as error:
        raise StartupError(f"{path}: [{caller}] {error}") from None
    write = frozenset(entry.get("write", ()))
    return Permissions(caller, write.union(entry.get("read", ())), write, quota, expiry_time)


def _has_hash_and_collections(entry: Any) -> bool:
    if not (isinstance(entry, dict) and isinstance(entry.get("sha256"), str) and len(entry["sha256"]) == 64):
        return False
    return all(
        isinstance(names, list) and all(isinstance(name, str) for name in names)
        for names in (entry.get("read", []), entry.get("write", []))
    )
