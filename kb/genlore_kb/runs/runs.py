"""Store and query runs: their requests, specs and states."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlite_utils import Database

from genlore_kb.admin.hashes import check_spec_hash, hash_spec
from genlore_kb.errors import NotFoundError
from genlore_kb.sql import MAX_ROW_ID, build_collection_filter, get_timestamp, insert_row, to_json, update_run

State = Literal["queued", "running", "succeeded", "infeasible", "cancelled", "failed", "interrupted"]
UNCOMMITTED_RUNS = "(SELECT run FROM staged_writes WHERE creates_run)"
IS_UNFINISHED = "state IN ('queued', 'running')"


@dataclass(frozen=True, kw_only=True)
class NewRun:
    collection: str
    name: str
    kind: str
    action: str
    caller: str
    engine_version: str
    spec_text: str | None = None
    spec_file: str = ""
    overrides: Sequence[str] = ()
    seed: int = 0
    seconds: float | None = None
    threads: int = 0
    max_moves: int | None = None
    parent: int | None = None
    request_id: str | None = None
    request_fingerprint: str | None = None
    source_manifest: str | None = None
    owner: str | None = None


class StoredRun(NamedTuple):
    """A row of `runs`; the schema explains each field."""

    id: int
    collection: str
    name: str
    kind: str
    action: str
    state: State
    spec: int | None
    spec_file: str
    overrides: Sequence[str]
    seed: int
    seconds: float | None
    threads: int
    max_moves: int | None
    parent: int | None
    caller: str
    request_id: str | None
    engine_version: str
    owner: str | None
    attempts: int
    crashes: int
    cancel_requested: int
    created_at: str
    finished_at: str | None
    error: str
    score: float | None
    lower_is_better: int
    feasible: int
    algorithm: str
    generations: int
    evaluations: int
    search_seconds: float
    stop_reason: str
    unreplayable: str
    request_fingerprint: str | None
    bound: float | None
    gap: float | None
    front_size: int

    @property
    def has_ended(self) -> bool:
        return self.state not in ("queued", "running")

    @property
    def has_result(self) -> bool:
        return self.score is not None


_SELECT = """
    SELECT id, collection, name, kind, action, state, spec, spec_file, overrides, seed, seconds, threads,
        max_moves, parent, caller, request_id, engine_version, owner, attempts, crashes, cancel_requested,
        created_at, finished_at, error, score, lower_is_better, feasible, algorithm, generations,
        evaluations, search_seconds, stop_reason, unreplayable, request_fingerprint, bound, gap, front_size
    FROM runs"""
"""Its columns are in the order of the fields of `StoredRun`."""


def ensure_collection(db: Database, name: str) -> None:
    db.execute("INSERT OR IGNORE INTO collections (name, created_at) VALUES (?, ?)", [name, get_timestamp()])


def list_collection_names(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM collections ORDER BY name")]


def save_spec(db: Database, collection: str, text: str) -> int:
    key = [collection, hash_spec(text)]
    db.execute("INSERT OR IGNORE INTO specs (collection, hash, text) VALUES (?, ?, ?)", [*key, text])
    return int(db.execute("SELECT id FROM specs WHERE collection = ? AND hash = ?", key).fetchone()[0])


def load_spec_text(db: Database, spec: int) -> str:
    text, stored_hash = db.execute("SELECT text, hash FROM specs WHERE id = ?", [spec]).fetchone()
    check_spec_hash(spec, text, stored_hash)
    return str(text)


def get_spec_hash(db: Database, spec: int) -> str:
    return str(db.execute("SELECT hash FROM specs WHERE id = ?", [spec]).fetchone()[0])


def insert_run(db: Database, run: NewRun) -> int:
    """Queue the run, and return its id."""
    ensure_collection(db, run.collection)
    values = {
        "collection": run.collection,
        "name": run.name,
        "kind": run.kind,
        "action": run.action,
        "caller": run.caller,
        "engine_version": run.engine_version,
        "spec_file": run.spec_file,
        "seed": run.seed,
        "seconds": run.seconds,
        "threads": run.threads,
        "max_moves": run.max_moves,
        "parent": run.parent,
        "request_id": run.request_id,
        "request_fingerprint": run.request_fingerprint,
        "source_manifest": run.source_manifest,
        "owner": run.owner,
        "spec": None if run.spec_text is None else save_spec(db, run.collection, run.spec_text),
        "overrides": to_json(list(run.overrides)),
        "state": "queued",
        "created_at": get_timestamp(),
    }
    return insert_row(db, "runs", values)


def get_run(db: Database, run: int) -> StoredRun:
    if not (matches := _select_runs(db, "id = ?", [run])):
        raise NotFoundError(f"no run {run}")
    return matches[0]


def find_run_by_request_id(db: Database, collection: str, request_id: str | None) -> StoredRun | None:
    return next(iter(_select_runs(db, "collection = ? AND request_id = ?", [collection, request_id])), None)


def is_run_committed(db: Database, run: int) -> bool:
    """Return whether the run exists for readers: a staged write may insert one before its result."""
    return bool(db.execute(f"SELECT ? NOT IN {UNCOMMITTED_RUNS}", [run]).fetchone()[0])


def list_runs(
    db: Database,
    collections: Sequence[str] | None,
    state: str | None,
    before: int | None,
    size: int,
    omit_front_solutions: bool = False,
) -> list[StoredRun]:
    """Return up to `size` runs with an id below `before`, newest first."""
    where, values = build_collection_filter("collection", collections)
    where += f" AND id NOT IN {UNCOMMITTED_RUNS}"
    if omit_front_solutions:
        where += " AND action != 'solution'"
    if state:
        where, values = f"{where} AND state = ?", [*values, state]
    return _select_runs(
        db, f"{where} AND id < ? ORDER BY id DESC LIMIT ?", [*values, before or MAX_ROW_ID, size]
    )


def list_recent_runs(
    db: Database, collection: str, count: int, is_published: bool = False
) -> list[StoredRun]:
    """Return the collection's last `count` runs, or its last published ones, newest first."""
    if is_published:
        recent = "SELECT run FROM groupings WHERE collection = ? AND published_at IS NOT NULL ORDER BY run"
    else:
        recent = "SELECT id FROM runs WHERE collection = ? AND action != 'solution' ORDER BY id"
    return _select_runs(db, f"id IN ({recent} DESC LIMIT ?) ORDER BY id DESC", [collection, count])


def get_source_manifest(db: Database, run: int) -> str | None:
    manifest: str | None = db.execute("SELECT source_manifest FROM runs WHERE id = ?", [run]).fetchone()[0]
    return manifest


def list_trials(db: Database, experiment: int, unshared: bool = False) -> list[StoredRun]:
    """Return an experiment's trials. With `unshared`, omit those that another experiment also uses."""
    where = "id IN (SELECT run FROM experiment_trials WHERE experiment = ?1)"
    if unshared:
        where += " AND NOT EXISTS (SELECT 1 FROM experiment_trials WHERE run = runs.id AND experiment != ?1)"
    return _select_runs(db, f"{where} ORDER BY id", [experiment])


def list_unfinished_runs(db: Database, collection: str) -> list[int]:
    sql = f"SELECT id FROM runs WHERE collection = ? AND {IS_UNFINISHED} ORDER BY id"
    return [run for (run,) in db.execute(sql, [collection])]


def _select_runs(db: Database, where: str, values: list[Any]) -> list[StoredRun]:
    rows = map(StoredRun._make, db.execute(f"{_SELECT} WHERE {where}", values))
    return [row._replace(overrides=json.loads(str(row.overrides))) for row in rows]


def mark_running(db: Database, run: StoredRun, engine_version: str) -> None:
    """Mark the run as running, unless it has since been finished or released by its owner."""
    changes = "state = 'running', attempts = attempts + 1, engine_version = ?"
    db.execute(f"UPDATE runs SET {changes} WHERE id = ? AND owner = ?", [engine_version, run.id, run.owner])


def finish_run(db: Database, run: int, state: State, error: str = "") -> None:
    update_run(db, run, {"state": state, "error": error, "finished_at": get_timestamp(), "owner": None})


def request_cancel(db: Database, run: int) -> None:
    """Set the cancellation flag, which the process that owns the run polls."""
    db.execute(f"UPDATE runs SET cancel_requested = 1 WHERE id = ? AND {IS_UNFINISHED}", [run])


def list_cancel_requests(db: Database, owner: str) -> list[int]:
    sql = f"SELECT id FROM runs WHERE {IS_UNFINISHED} AND owner = ? AND cancel_requested"
    return [run for (run,) in db.execute(sql, [owner])]
