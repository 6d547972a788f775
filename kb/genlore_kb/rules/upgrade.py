"""The step of the migration to format 002 that rewrites the column store, which SQL cannot do."""

from collections import defaultdict

import numpy as np
from sqlite_utils import Database

from genlore_kb.rules import column_store, condition_dictionary, delete, rows, versions
from genlore_kb.rules.column_store import RulePartition
from genlore_kb.sql import insert_row

_MARK_REPEATS = """
    WITH inputs AS (
        SELECT id, (SELECT group_concat(dataset) FROM run_datasets WHERE run = runs.id) AS datasets
        FROM runs WHERE kind = 'rules'
    )
    UPDATE rule_evidence AS e
    SET is_repeat = 1, new_count = 0, new_covered = 0, new_concluded = 0, new_rows = 0
    WHERE verdict <= 2 AND EXISTS (
        SELECT 1 FROM rule_evidence past, inputs a, inputs b
        WHERE past.rule = e.rule AND past.run < e.run AND a.id = past.run AND b.id = e.run
        AND a.datasets = b.datasets AND (past.count, past.covered, past.rows) = (e.count, e.covered, e.rows)
    )"""


def upgrade_rules(db: Database) -> None:
    """Give each near-copy a version of its own, and mark the repeated measurements of one table."""
    sql = """SELECT collection, run, position, rule FROM near_copy_evidence JOIN runs ON runs.id = run
        ORDER BY run, position"""
    evidence_by_collection = defaultdict(list)
    for collection, *evidence in db.execute(sql).fetchall():
        evidence_by_collection[collection].append(evidence)
    for collection, evidence in evidence_by_collection.items():
        _create_versions(db, collection, evidence)
    db.execute("DROP TABLE near_copy_evidence")
    db.execute(_MARK_REPEATS)


def _create_versions(db: Database, collection: str, evidence: list[list[int]]) -> None:
    """Move each of `evidence`, a run, a position and a rule id, to a rule with the text that it measured."""
    conditions = condition_dictionary.load_conditions(db, collection)
    parts = [column_store.load_partition(db, RulePartition(collection))]
    stored = column_store.decode_rules(parts[0], conditions)
    ids_by_key = {stored[row].key: rule for row, rule in enumerate(parts[0]["key"].tolist())}
    affected, loaded_run, fields = set(), 0, {}
    for run, position, rule in evidence:
        if run != loaded_run:
            loaded_run, fields = run, column_store.load_partition(db, RulePartition(collection, "found", run))
        row = column_store.take_rows(fields, np.searchsorted(fields["key"], [position]))
        rules = column_store.decode_rules(row, conditions)
        if (key := rules[0].key) not in ids_by_key:
            [if_text], [then_text], [prediction], [definitions] = rows.format_rules(rules)
            texts = {
                "if_text": if_text,
                "then_text": then_text,
                "prediction": prediction,
                "definitions": definitions,
            }
            state = {"verdict": int(row["verdict"][0]), "run": run, "position": position}
            ids_by_key[key] = insert_row(db, "rules", {"collection": collection} | texts | state)
            versions.link_versions(db, [(ids_by_key[key], rule)])
            baseline = {
                "base": column_store.compute_measure(row, "confidence"),
                "base_covered": row["covered"],
            }
            parts.append(row | baseline | {"key": np.array([ids_by_key[key]])})
        sql = "UPDATE rule_evidence SET rule = ? WHERE run = ? AND position = ?"
        db.execute(sql, [ids_by_key[key], run, position])
        affected |= {rule, ids_by_key[key]}
    all_fields = column_store.concatenate_fields(parts)
    column_store.save_partition(db, RulePartition(collection), all_fields, conditions)
    delete.recompute_rule_states(db, collection, sorted(affected), conditions)
