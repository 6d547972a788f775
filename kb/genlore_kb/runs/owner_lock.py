"""Track which process owns each unfinished run.

A process that owns runs locks a file beside the knowledge base. The operating system releases the lock when
the process exits for any reason, so no timeout is needed, and a suspended process keeps its runs.
"""

import glob
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from genlore_kb.runs.runs import IS_UNFINISHED, StoredRun
from genlore_kb.sql import update_run

_NEW_FILE_GRACE_SECONDS = 60
_INTERRUPTED_MESSAGE = (
    "its process exited before it finished; run it again, resume it with `genlore serve`, "
    "or end it with `genlore cancel`"
)


class OwnerLock:
    def __init__(self, kb: Path) -> None:
        self.owner = secrets.token_hex(8)
        self.path = _get_lock_path(kb, self.owner)
        self._lock = _create_file_lock(self.path)
        self._lock.acquire()

    def create_scratch_path(self) -> Path:
        """Return a path for a temporary file or directory. `remove_stale_files` deletes it after a crash."""
        return self.path.with_name(f"{self.path.name}.{secrets.token_hex(4)}")

    def close(self) -> None:
        self._lock.release()
        self.path.unlink(missing_ok=True)


def is_owner_alive(kb: Path, owner: str | None) -> bool:
    if owner is None or not (path := _get_lock_path(kb, owner)).exists():
        return False
    try:
        with _create_file_lock(path).acquire(blocking=False):
            pass
    except TimeoutError:
        return True
    path.unlink(missing_ok=True)
    return False


def remove_stale_files(kb: Path) -> None:
    """Remove the files of processes that died."""
    prefix = _get_lock_path(kb, "").name
    for path in kb.parent.glob(f"{glob.escape(prefix)}*"):
        owner, is_scratch, _ = path.name.removeprefix(prefix).partition(".")
        with suppress(FileNotFoundError):
            is_past_grace_period = is_scratch or time.time() - path.stat().st_mtime > _NEW_FILE_GRACE_SECONDS
            if is_past_grace_period and not is_owner_alive(kb, owner):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _get_lock_path(kb: Path, owner: str) -> Path:
    return kb.with_name(f"{kb.name}.lease-{owner}")


def _create_file_lock(path: Path) -> Any:
    from filelock import FileLock  # slow to import, and a read-only command takes no lock

    return FileLock(path, mode=0o600, thread_local=False)


def list_owners(db: Database) -> list[str | None]:
    """Return the owners of unfinished runs. None stands for runs that a server released at shutdown."""
    return [owner for (owner,) in db.execute(f"SELECT DISTINCT owner FROM runs WHERE {IS_UNFINISHED}")]


def interrupt_runs(db: Database, dead_owner: str | None) -> None:
    """Mark a dead owner's runs as interrupted, and increment `crashes` of those that were running."""
    sql = f"""
        UPDATE runs SET owner = NULL, crashes = crashes + (state = 'running'), state = 'interrupted',
        error = ?
        WHERE {IS_UNFINISHED} AND owner IS ?"""
    db.execute(sql, [_INTERRUPTED_MESSAGE, dead_owner])


def list_interrupted_runs(db: Database, only_unreplayable: bool = False) -> list[int]:
    sql = "SELECT id FROM runs WHERE state = 'interrupted' AND (unreplayable != '' OR NOT ?) ORDER BY id"
    return [run for (run,) in db.execute(sql, [only_unreplayable])]


def release_runs(db: Database, owner: str) -> None:
    """Return the owner's unfinished runs to the queue for the next server, without counting a crash."""
    db.execute(f"UPDATE runs SET owner = NULL, state = 'queued' WHERE {IS_UNFINISHED} AND owner = ?", [owner])


def requeue_run(db: Database, run: StoredRun, owner: str) -> None:
    """Requeue a run that ended without a result."""
    reset_values = {
        "state": "queued",
        "error": "",
        "stop_reason": "",
        "finished_at": None,
        "cancel_requested": 0,
    }
    update_run(db, run.id, reset_values | {"owner": owner})
