"""Writing output files: atomically, never over a knowledge base, and over an input only with `force`."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from genlore.errors import GenloreError, InvalidInput
from genlore_api.v1.inputs_pb2 import File

_SIDE_FILE_NAME = re.compile(r"(.+)(?:-wal|-shm|-journal|\.lease-.*)", re.IGNORECASE | re.DOTALL)
_DESCRIPTOR_PATH = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


def check_output_path(
    path: str | os.PathLike[str], inputs: Iterable[object] = (), force: bool = False
) -> None:
    """Raise `InvalidInput` unless `path` may be written.

    Args:
        path: The output file. Symbolic links are followed.
        inputs: What the call reads. Entries that are not paths, such as data frames, are ignored.
        force: Whether `path` may be one of `inputs`.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InvalidInput(f"cannot write {path}: it is a directory")
    if not target.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no such directory")
    if is_database(target):
        raise InvalidInput(
            f"cannot write {path}: it is a knowledge base or other database; choose another name"
        )
    side_file = _SIDE_FILE_NAME.fullmatch(target.name)
    if side_file and is_database(target.with_name(side_file[1])):
        raise InvalidInput(f"cannot write {path}: it is a side file of the database {side_file[1]}")
    if not target.is_file():
        return
    if not os.access(target, os.W_OK):
        raise InvalidInput(f"cannot write {path}: it is read-only")
    input_paths = (Path(source) for source in inputs if isinstance(source, str | os.PathLike))
    if not force and any(source.exists() and source.samefile(target) for source in input_paths):
        raise InvalidInput(
            f"cannot write {path}: it is an input; name another file, "
            "or replace it with --force (force=True in Python)"
        )


def write_output(path: str | os.PathLike[str], data: bytes) -> None:
    with open_output(path) as file:
        file.write(data)


def open_output(path: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
    """Open a file that is written in full or not at all. Check its inputs first, with `check_output_path`."""
    check_output_path(path)
    if _DESCRIPTOR_PATH.fullmatch(os.fspath(path)) or (Path(path).exists() and not Path(path).is_file()):
        return Path(path).open("ab")  # a pipe or a device, which must not be renamed over
    return open_atomically(path)


def get_output_format(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix[1:].lower() or "csv"


def write_file_parts(parts: Iterable[File], file: BinaryIO) -> list[str]:
    """Write a streamed file, and return its notes."""
    size = 0
    notes: list[str] = []
    for part in parts:
        if part.offset != size:  # the stream has restarted after a lost connection
            if not file.seekable():
                raise GenloreError("the connection was lost after part of the output was written; try again")
            file.truncate(file.seek(-size, os.SEEK_CUR))
        file.write(part.data)
        size, notes = part.offset + len(part.data), notes if part.offset else list(part.notes)
    return notes


def join_file_parts(parts: Iterable[File]) -> bytes:
    write_file_parts(parts, file := io.BytesIO())
    return file.getvalue()


@contextmanager
def open_atomically(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds.

    An existing file keeps its permissions. A new one gets `mode`, less the umask.
    """
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(f".genlore-{secrets.token_hex(8)}.tmp")
    try:
        temporary_path.touch(0o600 if target.exists() else mode, exist_ok=False)
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary_path)
        temporary_path.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)


def is_database(path: Path) -> bool:
    """Whether the file is an SQLite database, damaged or not.

    SQLite must be the one to open it: closing any other descriptor of a database drops the POSIX locks
    that this process holds on it.
    """
    if not path.is_file():
        return False
    if path.with_name(f"{path.name}-wal").exists():
        return True
    import sqlite3  # only now, to keep `import genlore` fast

    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CANTOPEN")
