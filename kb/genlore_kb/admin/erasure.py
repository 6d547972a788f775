"""Remove one person from a collection's stored results."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

from sqlite_utils import Database

from genlore_kb.admin import audit_log
from genlore_kb.solutions import members
from genlore_kb.sql import get_timestamp, insert_row, insert_rows, to_json


class Person(Protocol):
    """Recognises and redacts the identifiers of the person to erase."""

    def matches_id(self, item: str) -> bool:
        """Return whether the item id is one of the person's identifiers."""

    def scrub_text(self, text: str) -> str:
        """Redact each mention of the person in free text."""

    def scrub_label(self, text: str) -> str:
        """Redact a title, file name or key, in which a partial name or an undelimited id also counts."""


# The columns that may mention a person, by table and by text format.
_TEXT_COLUMNS = {
    "runs": {
        "prose": "error",
        "label": "name spec_file caller",
        "json": "conflict measures parameters",
        "notes": "notes",
        "key": "request_id source_manifest",
    },
    "terms": {"prose": "label argument", "json": "details", "ids": "items"},
    "constraints": {"prose": "label argument detail", "json": "groups", "ids": "items"},
    "groupings": {"ids": "lost_out"},
    "locks": {"json": "groups", "ids": "items"},
    "groups": {"prose": "name", "json": "figures"},
    "member_blocks": {"json": "roles"},
    "vector_values": {"prose": "name choice"},
    "moves": {"prose": "source target"},
    "experiments": {"prose": "conclusion"},
    "experiment_problems": {"prose": "name spec winner verdict", "json": "settings"},
    "experiment_cells": {"prose": "problem variant"},
    "experiment_comparisons": {"prose": "problem first second"},
    "experiment_effects": {"prose": "scope factor"},
    "experiment_trade_offs": {"prose": "sweep problem variant term"},
    "experiment_trials": {"prose": "problem variant"},
    "experiment_bands": {"prose": "problem variant"},
}
_RUNS_WITHOUT_IDS = "SELECT run FROM groupings WHERE NOT has_ids"
_SELECTED_RUNS = "(SELECT value FROM json_each(?))"


def get_last_erasure_time(db: Database, collection: str) -> float:
    """Return the Unix time of the collection's last erasure, or 0 if there was none."""
    [time] = db.execute("SELECT max(created_at) FROM erasures WHERE collection = ?", [collection]).fetchone()
    return datetime.fromisoformat(time).timestamp() if time else 0


def record_erasure(db: Database, collection: str, caller: str) -> None:
    insert_row(db, "erasures", {"collection": collection, "created_at": get_timestamp(), "caller": caller})


def update_erasure_time(db: Database, collection: str) -> None:
    """Set the time of the collection's last erasure to now."""
    sql = "UPDATE erasures SET created_at = ? WHERE id = (SELECT max(id) FROM erasures WHERE collection = ?)"
    db.execute(sql, [get_timestamp(), collection])


def erase_from_groupings(db: Database, run_ids: Sequence[int], person: Person) -> dict[int, list[int]]:
    """Delete the person's memberships and moves. Return the affected group numbers by run."""
    db.conn.create_function("is_them", 1, person.matches_id)
    affected_groups: dict[int, list[int]] = {}
    sql = f"SELECT run FROM groupings WHERE run IN {_SELECTED_RUNS} AND has_ids"
    for (run,) in db.execute(sql, [to_json(run_ids)]).fetchall():
        groups = members.replace_members(db, run, lambda item: None if person.matches_id(item) else item)
        deleted_counts = [
            db.execute(f"DELETE FROM {table} WHERE run = ? AND is_them(item)", [run]).rowcount
            for table in ("unplaced", "moves")
        ]
        if groups or any(deleted_counts):
            affected_groups[run] = sorted(groups)
    return affected_groups


def erase_rows_by_number(db: Database, run: int, removed_rows: Sequence[int]) -> list[int]:
    """Delete `removed_rows` from a grouping without ids, and renumber. Return the affected groups."""
    if not (removed_rows and db.execute(f"{_RUNS_WITHOUT_IDS} AND run = ?", [run]).fetchone()):
        return []
    removed_numbers = sorted(row + 1 for row in removed_rows)

    def renumber_item(item: str) -> str | None:
        number = int(item)
        earlier_count = bisect_left(removed_numbers, number)
        return None if bisect_right(removed_numbers, number) > earlier_count else str(number - earlier_count)

    db.conn.create_function("renumber_item", 1, renumber_item)
    db.execute("DELETE FROM unplaced WHERE run = ? AND renumber_item(item) IS NULL", [run])
    db.execute("UPDATE unplaced SET item = renumber_item(item) WHERE run = ?", [run])
    return sorted(members.replace_members(db, run, renumber_item))


def erase_from_vectors(db: Database, run_ids: Sequence[int], person: Person) -> set[int]:
    """Delete the person's vector entries, and renumber each permutation. Return the affected runs."""
    db.conn.create_function("is_them", 1, person.matches_id)
    sql = f"""
        DELETE FROM vector_values WHERE run IN {_SELECTED_RUNS}
        AND item IS NOT NULL AND is_them(item) RETURNING run, value"""
    deleted = db.execute(sql, [to_json(run_ids)]).fetchall()
    sql = """
        UPDATE vector_values SET value = value - 1 WHERE run = ?1 AND value > ?2
        AND (SELECT type FROM vectors WHERE run = ?1) = 'permutation'"""
    db.conn.executemany(sql, sorted(deleted, reverse=True))
    return {run for run, _ in deleted}


def load_group(db: Database, run: int, group: int) -> tuple[list[str], dict[str, float]]:
    """Return a group's member ids and its statistics."""
    [statistics] = db.execute(
        "SELECT figures FROM groups WHERE run = ? AND number = ?", [run, group]
    ).fetchone()
    return members.load_members(db, run, group).items, json.loads(statistics)


def set_group_statistics(db: Database, run: int, group: int, statistics: dict[str, float] | None) -> None:
    """Replace a group's statistics, or delete the group if they are None. Update the grouping's counts."""
    if statistics is None:
        db.execute("DELETE FROM groups WHERE run = ? AND number = ?", [run, group])
    db.execute(
        "UPDATE groups SET figures = ? WHERE run = ? AND number = ?", [to_json(statistics), run, group]
    )
    sql = """
        UPDATE groupings SET
            group_count = (SELECT count(*) FROM groups WHERE run = :run AND round <= 1),
            item_count = (SELECT count(DISTINCT item) FROM memberships WHERE run = :run AND round <= 1)
        WHERE run = :run"""
    db.execute(sql, {"run": run})


def list_group_names(db: Database, run: int) -> dict[int, str]:
    """Return each group's name by its number."""
    return dict(db.execute("SELECT number, name FROM groups WHERE run = ?", [run]).fetchall())


def find_runs_with_member(db: Database, run_ids: Sequence[int], items: Collection[str]) -> list[int]:
    """Return those of `run_ids` that have a member whose lower-case id is in `items`."""
    sql = f"""
        SELECT DISTINCT run FROM members WHERE run IN {_SELECTED_RUNS} AND run NOT IN ({_RUNS_WITHOUT_IDS})
        AND lower(item) IN (SELECT value FROM json_each(?)) ORDER BY run"""
    return [run for (run,) in db.execute(sql, [to_json(run_ids), to_json(list(items))])]


def remove_group_statistics(db: Database, run: int, names: Collection[str]) -> None:
    """Remove the statistics whose case-folded name is in `names` from every group of the run."""
    for number, stored in db.execute("SELECT number, figures FROM groups WHERE run = ?", [run]).fetchall():
        remaining = {
            name: value for name, value in json.loads(stored).items() if name.casefold() not in names
        }
        db.execute(
            "UPDATE groups SET figures = ? WHERE run = ? AND number = ?", [to_json(remaining), run, number]
        )


def relink_datasets(db: Database, run: int, links: Mapping[str, int]) -> None:
    """Replace the run's datasets with `links`, which maps table names to dataset row ids."""
    db.execute("DELETE FROM run_datasets WHERE run = ?", [run])
    insert_rows(
        db,
        "run_datasets",
        ("run", "name", "dataset"),
        [(run, name, dataset) for name, dataset in links.items()],
    )


def clear_request_fingerprints(db: Database, run_ids: Collection[int]) -> None:
    """Clear the request hashes, which could confirm a guess at the erased data."""
    sql = f"UPDATE runs SET request_fingerprint = NULL WHERE id IN {_SELECTED_RUNS}"
    db.execute(sql, [to_json(list(run_ids))])


def scrub_audit_records(db: Database, collection: str, person: Person) -> None:
    """Scrub the records of calls, erasures, decisions and backups. A renamed backup cannot be checked."""
    audit_log.redact_names(db, collection, person.scrub_label)
    db.conn.create_function("scrub_label", 1, person.scrub_label)
    db.execute("UPDATE erasures SET caller = scrub_label(caller) WHERE collection = ?", [collection])
    db.conn.create_function("scrub_text", 1, person.scrub_text)
    sql = """UPDATE rule_decisions SET caller = scrub_label(caller),
        reason = iif(scrub_text(reason) = reason, reason, '') WHERE collection = ?"""
    db.execute(sql, [collection])  # a reason that mentions the person may describe them, so all of it goes
    sql = """
        UPDATE backups SET caller = scrub_label(caller), location = scrub_label(location),
            is_here = is_here AND location = scrub_label(location)
        WHERE ? IN (SELECT value FROM json_each(collections))"""
    db.execute(sql, [collection])


def erase_from_texts(db: Database, run_ids: Sequence[int], person: Person) -> set[int]:
    """Redact labels and messages, and remove the person from id lists. Return the runs that changed."""

    def scrub_strings(value: Any) -> Any:
        if isinstance(value, dict):
            return {scrub_strings(key): scrub_strings(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [*map(scrub_strings, value)]
        return person.scrub_text(value) if isinstance(value, str) else value

    scrubbers: dict[str, Callable[[Any], Any]] = {
        "prose": scrub_strings,
        "label": person.scrub_label,
        "json": _wrap_json_scrubber(scrub_strings),
        "ids": _wrap_json_scrubber(lambda ids: [id for id in ids if not person.matches_id(id)]),
        # A note that mentions the person may quote their answers, so the whole note is deleted.
        "notes": _wrap_json_scrubber(
            lambda notes: [note for note in notes if person.scrub_text(note) == note]
        ),
        "key": lambda key: None if key and person.scrub_label(key) != key else key,
    }
    for text_format, scrubber in scrubbers.items():
        db.conn.create_function(f"erase_{text_format}", 1, scrubber)
    changed_runs = set()
    for table, columns_by_format in _TEXT_COLUMNS.items():
        for text_format, columns in columns_by_format.items():
            for column in columns.split():
                changed_runs |= _scrub_column(db, table, column, text_format, run_ids)
    return changed_runs


def _scrub_column(
    db: Database, table: str, column: str, text_format: str, run_ids: Sequence[int]
) -> set[int]:
    """Apply the SQL function `erase_FORMAT` to one column, and return the runs that changed."""
    run_column = "experiment" if table.startswith("experiment_") else "run"
    if table == "runs":
        run_column = "id"
    new_value = f'erase_{text_format}("{column}")'
    where = f'{run_column} IN {_SELECTED_RUNS} AND "{column}" IS NOT {new_value}'
    if text_format == "ids":
        where += f" AND run NOT IN ({_RUNS_WITHOUT_IDS})"
    sql = f'UPDATE {table} SET "{column}" = {new_value} WHERE {where} RETURNING {run_column}'
    return {run for (run,) in db.execute(sql, [to_json(run_ids)]).fetchall()}


def _wrap_json_scrubber(scrub: Callable[[Any], Any]) -> Callable[[str | None], str | None]:
    return lambda stored: stored and to_json(scrub(json.loads(stored)))
