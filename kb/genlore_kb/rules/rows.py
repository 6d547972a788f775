"""Insert the rows of `rules` and `rule_evidence`, from a run's rules and its evidence columns.

*Evidence columns* are arrays named after the columns of `rule_evidence`, with an entry for each rule. NaN is
stored as NULL, and an absent column keeps its default.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array
from genlore_core.results.rules import Rules
from genlore_kb.rules.column_store import Fields, take_rows
from genlore_kb.sql import to_json
from genlore_kb.staging.stages import iterate_batches

_ROWS_PER_STATEMENT = 64


class RuleTexts(NamedTuple):
    """The text columns of `rules`, each with one entry per rule."""

    if_text: list[str]
    then_text: list[str]
    prediction: list[str]
    definitions: list[str | None]


def format_rules(rules: Rules) -> RuleTexts:
    predictions = np.empty(len(rules.vocabulary), object)
    is_derived = np.zeros(len(rules.vocabulary) + 1, np.bool_)  # the last entry is for the padding, -1
    for index in rules.list_used_conditions().tolist():
        predictions[index] = rules.vocabulary[index].prediction
        is_derived[index] = bool(rules.vocabulary[index].definitions)

    definitions: list[str | None] = [None] * len(rules)
    has_definitions = is_derived[rules.consequents] | is_derived[rules.antecedents].any(axis=1)
    for row in np.flatnonzero(has_definitions).tolist():
        antecedent, consequent = rules[row]
        pairs = (pair for condition in (*antecedent, consequent) for pair in condition.definitions)
        definitions[row] = to_json(dict(sorted(pairs)))
    if_texts, then_texts = rules.format_texts()
    return RuleTexts(if_texts, then_texts, predictions[rules.consequents].tolist(), definitions)


def insert_rules(db: Database, collection: str, run: int, rules: Rules, evidence: Fields) -> None:
    """Insert `rules`, each with the id, verdict and position of its first evidence."""
    for rows in iterate_batches(db, len(rules)):
        columns = {"id": evidence["rule"][rows], "collection": collection, "run": run}
        states = {name: evidence[name][rows] for name in ("verdict", "because", "position")}
        _insert_columns(db, "rules", columns | states | format_rules(rules.take(rows))._asdict())


def insert_evidence(db: Database, run: int, evidence: Fields) -> None:
    for rows in iterate_batches(db, len(evidence["rule"])):
        _insert_columns(db, "rule_evidence", {"run": run} | take_rows(evidence, rows))


def update_rules(db: Database, collection: str, run: int, assignments: str, columns: Sequence[Array]) -> None:
    """Change stored rules for the uncommitted `run`, and keep their committed state in the undo log.

    Args:
        assignments: The SET clause.
        columns: The values of its parameters, and then the rules' ids.
    """
    log_sql = """
        INSERT OR IGNORE INTO rule_undo_log (rule, staged_run, collection, verdict, because, run, position)
        SELECT rules.id, ?, ?, verdict, because, run, position
        FROM json_each(?) CROSS JOIN rules ON rules.id = value"""
    for rows in iterate_batches(db, len(columns[0])):
        values = [column[rows].tolist() for column in columns]
        db.execute(log_sql, [run, collection, to_json(values[-1])])
        db.conn.executemany(f"UPDATE rules SET {assignments} WHERE id = ?", zip(*values, strict=True))


def _insert_columns(db: Database, table: str, columns: Mapping[str, Any]) -> None:
    """Insert rows from arrays, lists and constants. A statement holds many rows, to save calls."""
    matrix = np.empty((len(columns["position"]), len(columns)), object)
    for index, values in enumerate(columns.values()):
        matrix[:, index] = values
    insert, row = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ", f"({', '.join('?' * len(columns))})"
    split = len(matrix) - len(matrix) % _ROWS_PER_STATEMENT
    for part, row_count in ((matrix[:split], _ROWS_PER_STATEMENT), (matrix[split:], 1)):
        if len(part):
            parameters = part.reshape(-1, row_count * len(columns)).tolist()
            db.conn.executemany(insert + ", ".join([row] * row_count), parameters)
