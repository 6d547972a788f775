"""Dictionary encoding of a collection's rule conditions: the column store holds only their indices."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Ints
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import Rules
from genlore_kb.sql import insert_rows, to_json

_COLUMNS = (
    "collection",
    "number",
    "text",
    "subject",
    "kind",
    "values",
    "negated",
    "low",
    "high",
    "definitions",
)


def load_conditions(db: Database, collection: str) -> list[Condition]:
    vocabulary: list[Condition] = []
    for number, condition in _select_conditions(db, "collection = ?", collection):
        # A placeholder, which no rule uses, fills the index of each deleted condition.
        vocabulary += [
            Condition("", "range", low=deleted_number) for deleted_number in range(len(vocabulary), number)
        ]
        vocabulary.append(condition)
    return vocabulary


def load_rules(db: Database, collection: str, numbers: Ints) -> Rules:
    """Decode rows of a consequent and its conditions, loading only the conditions that they use."""
    is_used = np.zeros(numbers.max() + 2, np.bool_)  # the last entry is for the padding, -1
    is_used[numbers] = True
    used = to_json(np.flatnonzero(is_used[:-1]).tolist())
    where = "collection = ? AND number IN (SELECT value FROM json_each(?))"
    vocabulary = [condition for _, condition in _select_conditions(db, where, collection, used)]
    indices = np.append(np.cumsum(is_used[:-1]) - 1, -1)[numbers]
    return Rules(vocabulary, indices[:, 1:], indices[:, 0])


def _select_conditions(db: Database, where: str, *parameters: object) -> Iterator[tuple[int, Condition]]:
    sql = f"""SELECT number, subject, kind, "values", negated, low, high, definitions
        FROM rule_conditions WHERE {where} ORDER BY number"""
    for number, column, kind, values, negated, low, high, definitions_json in db.execute(sql, parameters):
        definitions = (
            ()
            if definitions_json == "[]"
            else tuple((name, formula) for name, formula in json.loads(definitions_json))
        )
        value_tuple = () if values == "[]" else tuple(json.loads(values))
        yield number, Condition(column, kind, value_tuple, bool(negated), low, high, definitions)


def append_conditions(
    db: Database, collection: str, vocabulary: Sequence[Condition], stored_count: int
) -> None:
    """Store the conditions of `vocabulary` after the first `stored_count`."""
    rows = (
        (
            collection,
            number,
            condition.text,
            condition.column,
            condition.kind,
            to_json(condition.values),
            condition.negated,
            condition.low,
            condition.high,
            to_json(condition.definitions),
        )
        for number, condition in enumerate(vocabulary[stored_count:], stored_count)
    )
    insert_rows(db, "rule_conditions", _COLUMNS, rows)


def find_conditions(db: Database, collection: str, texts: Sequence[str]) -> list[int]:
    """Return the indices of the conditions whose text or column name is in `texts`, ignoring case."""
    sql = " UNION ".join(
        f"SELECT number FROM rule_conditions WHERE collection = ?1 AND {column} = ?2 COLLATE NOCASE"
        for column in ("text", "subject")
    )
    return [number for text in texts for (number,) in db.execute(sql, [collection, text])]


def delete_conditions(db: Database, collection: str, numbers: Sequence[int]) -> None:
    sql = "DELETE FROM rule_conditions WHERE collection = ? AND number = ?"
    db.conn.executemany(sql, ((collection, number) for number in numbers))
