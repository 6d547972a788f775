"""The record of which local files a run read. The server stores it with the run, as opaque text.

It is signed with a key that only this user can read. A path in it is opened only if the signature
is valid, so a run that somebody else stored cannot make this client upload a file.
"""

import hmac
import json
import os
import secrets
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

_KEY_BYTES = 32


class FileRecord(NamedTuple):
    """A file as it was when it was read."""

    path: str = ""
    """Absolute; empty if it is not known where the file is."""
    size: int = -1
    modified_ns: int = -1
    predates_erasure: bool = False
    """It may hold somebody who has since been erased from the stored copy."""

    def matches_file(self, path: Path) -> bool:
        return get_file_version(path) == (self.size, self.modified_ns)


class SourceManifest(NamedTuple):
    spec: FileRecord | None
    tables: Mapping[str, FileRecord]
    """By their keys in the request. A table that was given in memory has no entry."""
    kb_directory: str = ""
    """Of an embedded server's knowledge base, to tell when a project directory has been moved or copied."""
    grouping: FileRecord | None = None
    """The file that was imported or scored. It is protected from outputs, and never read again."""


def record_file(source: object) -> FileRecord | None:
    """Return None for anything that cannot be read again, such as a data frame or a pipe."""
    if not (isinstance(source, str | os.PathLike) and Path(source).is_file()):
        return None
    # The name is not resolved, so that a link to the current roster can be pointed at a new one.
    path = Path(source).parent.resolve() / Path(source).name
    if path.parent == Path("/dev") or path.parent.name == "fd":
        return None
    return FileRecord(str(path), *get_file_version(path))


def get_file_version(path: Path) -> tuple[int, int]:
    """Return the size and the modification time. An SQLite file's latest changes may be in its log."""
    statuses = [path.stat()]
    with suppress(OSError):
        if (log_status := Path(f"{path.resolve()}-wal").stat()).st_size:
            statuses.append(log_status)
    return sum(status.st_size for status in statuses), max(status.st_mtime_ns for status in statuses)


def encode_manifest(manifest: SourceManifest) -> str | None:
    """Return the signed text; "" if no file was read, and None if this user has nowhere to keep a key."""
    if not (manifest.spec or manifest.tables or manifest.grouping):
        return ""
    # Names are not escaped, so that an erasure can find them.
    body = json.dumps(manifest, ensure_ascii=False).encode(errors="backslashreplace").decode()
    try:
        return f"{_sign_manifest(body)} {body}"
    except OSError:
        return None


def decode_manifest(text: str) -> SourceManifest | None:
    """Return None unless this user signed it."""
    if not text:
        return SourceManifest(None, {})
    signature, _, body = text.partition(" ")
    with suppress(OSError):
        if hmac.compare_digest(signature.encode(), _sign_manifest(body).encode()):
            spec, tables, kb_directory, *optional = json.loads(body)
            grouping = next((FileRecord(*record) for record in optional if record), None)
            records = {key: FileRecord(*record) for key, record in tables.items()}
            return SourceManifest(FileRecord(*spec) if spec else None, records, kb_directory, grouping)
    return None


def _sign_manifest(body: str) -> str:
    path = platformdirs.user_state_path("genlore") / "manifest.key"
    if not path.exists():
        _create_key(path)
    return hmac.digest(path.read_bytes(), body.encode(), "sha256").hex()


def _create_key(path: Path) -> None:
    """The key appears whole and private, and of two processes that create one, both use the first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as file, suppress(FileExistsError):
        file.write(secrets.token_bytes(_KEY_BYTES))
        os.fsync(file.fileno())
        os.link(file.name, path)
