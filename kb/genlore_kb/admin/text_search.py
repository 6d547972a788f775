"""Search every text and blob of a collection. The tables and columns come from the schema."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlite_utils import Database

_SCOPE_OF_TABLE = {
    "collections": "name = :collection",
    "audit_log": "id IN (SELECT min(id) FROM audit_log WHERE collection = :collection GROUP BY caller)",
    "backups": ":collection IN (SELECT value FROM json_each(collections))",
}
# Copies of collections.name, which is searched once.
_COLLECTION_COLUMNS = ("collection", "collections")
_RULE_TEXT_COLUMNS = {("rules", "if_text"), ("rules", "then_text"), ("rules", "prediction")}
_JSON_NUMBERS = re.compile(r"\[\[[-+.,0-9enul\[\]]*\]\]")


class Match(NamedTuple):
    table: str
    column: str
    runs: list[int]
    """The runs that the matching rows belong to, or that use them."""
    dataset: str
    """The hash of the dataset that they belong to, or empty."""


def search_collection(db: Database, collection: str, is_match: Callable[[str | bytes], bool]) -> list[Match]:
    """Find the values that satisfy `is_match`. A JSON value is searched by its keys and strings."""
    db.conn.create_function("is_match", 1, lambda value: any(map(is_match, _iterate_texts(value))))
    # Millions of rules have few distinct conditions, which `is_match` can cache. The table rule_conditions
    # has each of them whole, should one contain the separator.
    db.conn.create_function("is_rule_match", 1, lambda text: any(map(is_match, text.split(" and "))))
    matches = []
    for table in db.table_names():
        if table.startswith(("sqlite_", "_sqlite_")):
            continue
        scope = build_scope_condition(db, table)
        owner_table, owner_column = _find_owner(db, table)
        for column in db[table].columns_dict:
            # The audit log can be long, and its other columns hold only ids and fixed terms.
            if column in _COLLECTION_COLUMNS or (table == "audit_log" and column != "caller"):
                continue
            function = "is_rule_match" if (table, column) in _RULE_TEXT_COLUMNS else "is_match"
            sql = f"""
                SELECT DISTINCT {owner_column} FROM "{table}"
                WHERE {scope} AND CASE WHEN typeof("{column}") IN ('text', 'blob')
                    THEN {function}("{column}") END ORDER BY 1"""
            if owners := [owner for (owner,) in db.execute(sql, {"collection": collection})]:
                matches += _describe_matches(db, table, column, owner_table, owners)
    return matches


def build_scope_condition(db: Database, table: str, schema: str = "main") -> str:
    """Build an SQL condition for the rows that belong to `:collection`, by following foreign keys."""
    if table in _SCOPE_OF_TABLE:
        return _SCOPE_OF_TABLE[table]
    if "collection" in db[table].columns_dict:
        return "collection = :collection"
    for column, parent in _list_references(db, table):
        if parent != table:
            [key] = db.table(parent).pks
            scope = build_scope_condition(db, parent, schema)
            return f'"{column}" IN (SELECT "{key}" FROM {schema}."{parent}" WHERE {scope})'
    return "1"


def _list_references(db: Database, table: str) -> list[tuple[str, str]]:
    """Return each foreign key's column and parent table, in column order."""
    sql = """
        SELECT c.name, k."table" FROM pragma_table_info(?1) c
        JOIN pragma_foreign_key_list(?1) k ON k."from" = c.name ORDER BY c.cid"""
    return list(db.execute(sql, [table]).fetchall())


def _find_owner(db: Database, table: str) -> tuple[str, str]:
    """Return the table that owns this table's rows (runs, datasets or specs), and the referring column."""
    owners = ("runs", "datasets", "specs")
    if table in owners:
        return table, "id"
    references = (
        (parent, f'"{column}"') for column, parent in _list_references(db, table) if parent in owners
    )
    return next(references, ("", "NULL"))


def _describe_matches(
    db: Database, table: str, column: str, owner_table: str, owners: list[Any]
) -> list[Match]:
    if owner_table == "datasets":
        return [describe_dataset_match(db, table, column, dataset) for dataset in owners]
    if owner_table == "specs":
        sql = "SELECT id FROM runs WHERE spec = ?"
        owners = sorted(run for spec in owners for (run,) in db.execute(sql, [spec]))
    return [Match(table, column, list(filter(None, owners)), "")]


def describe_dataset_match(db: Database, table: str, column: str, dataset: int) -> Match:
    [dataset_hash] = db.execute("SELECT hash FROM datasets WHERE id = ?", [dataset]).fetchone()
    readers = db.execute("SELECT DISTINCT run FROM run_datasets WHERE dataset = ? ORDER BY run", [dataset])
    return Match(table, column, [run for (run,) in readers], dataset_hash)


def _iterate_texts(value: str | bytes) -> Iterator[str | bytes]:
    if isinstance(value, str) and value.startswith(("[", "{")):
        if _JSON_NUMBERS.fullmatch(value):  # much faster than parsing it
            return iter(())
        try:
            return _iterate_json_strings(json.loads(value))
        except ValueError:
            pass
    return iter([value])


def _iterate_json_strings(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for child in [*node, *node.values()] if isinstance(node, dict) else node:
            yield from _iterate_json_strings(child)
