"""A rule's versions, and the decisions about them. A rule's text never changes.

The *first version* identifies the rule. Approval applies to one version, and rejection to all of them.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Ints
from genlore_core.results.rules import Verdict
from genlore_kb.rules.read import StoredRule
from genlore_kb.sql import get_timestamp, insert_row, to_json

Action = Literal["approved", "rejected", "deleted"]

_SELECT_VERSIONS = """
    WITH first_versions AS (
        SELECT DISTINCT coalesce(first_version, id) FROM rules WHERE id IN (SELECT value FROM json_each(?))
    )
    SELECT id FROM rules WHERE id IN first_versions
    UNION SELECT id FROM rules WHERE first_version IN first_versions ORDER BY id"""

# The current version is the approved one, or else an expert's latest, or else the latest that a search
# returned with a conclusive verdict or in a rule list, or else the first that has evidence.
_UPDATE_VERSIONS = f"""
    WITH versions AS (
        SELECT id, coalesce(first_version, id) AS first FROM rules
        WHERE id IN (SELECT value FROM json_each(?))
    ), decisions AS (
        SELECT first, rule, action, max(d.id) FROM versions JOIN rule_decisions d ON d.first_version = first
        GROUP BY first
    ), ranks AS (
        SELECT v.id, iif(d.action = 'rejected' OR d.rule = v.id, d.action, NULL) AS decision,
            row_number() OVER (PARTITION BY first ORDER BY
                d.action = 'approved' AND d.rule = v.id DESC,
                max(iif(runs.action = 'add' AND position > 0, run, 0)) DESC,
                max(iif(runs.action = 'solve' AND position > 0 AND (
                    fired IS NOT NULL OR verdict != {Verdict.INCONCLUSIVE:d} AND NOT is_repeat
                ), run, 0)) DESC,
                count(run) = 0,
                v.id
            ) AS rank
        FROM versions v LEFT JOIN decisions d USING (first)
        LEFT JOIN rule_evidence e ON e.rule = v.id LEFT JOIN runs ON runs.id = e.run GROUP BY v.id
    )
    UPDATE rules SET is_superseded = ranks.rank > 1, decision = ranks.decision
    FROM ranks WHERE rules.id = ranks.id"""


class Decision(NamedTuple):
    id: int
    rule: int
    action: Action
    reason: str
    caller: str
    created_at: str


def list_versions(db: Database, rule_ids: Iterable[int]) -> list[int]:
    """Return the ids of all the versions of the given rules, in ascending order."""
    return [version for (version,) in db.execute(_SELECT_VERSIONS, [to_json(list(rule_ids))])]


def update_versions(db: Database, rule_ids: Iterable[int]) -> None:
    """Recompute `is_superseded` and `decision` for all the versions of the given rules."""
    db.execute(_UPDATE_VERSIONS, [to_json(list_versions(db, rule_ids))])


def update_collection_versions(db: Database, collection: str) -> None:
    """Update every rule of the collection that has had several versions."""
    sql = """
        SELECT id FROM rules INDEXED BY rules_by_first_version
        WHERE first_version IS NOT NULL AND collection = ?1
        UNION SELECT id FROM rules INDEXED BY superseded_rules WHERE is_superseded AND collection = ?1"""
    if rule_ids := [rule for (rule,) in db.execute(sql, [collection])]:
        update_versions(db, rule_ids)


def link_versions(db: Database, pairs: Iterable[tuple[int, int]]) -> None:
    """Record, for each pair of ids, that the first rule is a version of the second."""
    sql = """UPDATE rules SET first_version = (SELECT coalesce(first_version, id) FROM rules WHERE id = ?2)
        WHERE id = ?1"""
    db.conn.executemany(sql, pairs)


def list_superseded_rules(db: Database, collection: str) -> Ints:
    sql = "SELECT id FROM rules INDEXED BY superseded_rules WHERE is_superseded AND collection = ?"
    return np.array([rule for (rule,) in db.execute(sql, [collection])], np.int64)


def list_pinned_rules(db: Database, collection: str) -> Ints:
    """Return the ids of the approved rules, and of those that an expert added and nobody rejected."""
    sql = """
        SELECT rules.id FROM runs CROSS JOIN rule_evidence e ON e.run = runs.id AND e.position > 0
        CROSS JOIN rules ON rules.id = e.rule
        WHERE runs.collection = ? AND action = 'add' AND decision IS NULL"""
    added = np.array([rule for (rule,) in db.execute(sql, [collection])], np.int64)
    return np.union1d(added, list_decided_keys(db, collection, None, "approved"))


def list_decided_keys(db: Database, collection: str, run: int | None, decision: str) -> Ints:
    """Return the ids of the rules with `decision` or, if `run` is given, their positions in it."""
    source = "FROM rules INDEXED BY rules_by_decision"
    sql = f"SELECT id {source} WHERE decision = :decision AND collection = :collection"
    if run:
        sql = f"SELECT position FROM rule_evidence WHERE rule IN ({sql}) AND run = :run"
    rows = db.execute(sql, {"decision": decision, "collection": collection, "run": run})
    return np.array([key for (key,) in rows], np.int64)


def record_decision(
    db: Database, rule: StoredRule, action: Action, reason: str, caller: str, run: int | None = None
) -> None:
    row = {"collection": rule.collection, "rule": rule.id, "first_version": rule.first_version or rule.id}
    details = {"run": run, "action": action, "reason": reason, "caller": caller}
    insert_row(db, "rule_decisions", row | details | {"created_at": get_timestamp()})


def list_decisions(db: Database, rule: StoredRule) -> list[Decision]:
    """Return the decisions about any version of the rule, oldest first."""
    return _select_decisions(db, "first_version = ?", rule.first_version or rule.id)


def list_deletions(db: Database, run: int) -> list[Decision]:
    """Return the deletions of rules from the run's result, oldest first."""
    return _select_decisions(db, "run = ?", run)


def _select_decisions(db: Database, condition: str, value: object) -> list[Decision]:
    sql = f"SELECT {', '.join(Decision._fields)} FROM rule_decisions WHERE {condition} ORDER BY id"
    return list(map(Decision._make, db.execute(sql, [value])))


def delete_orphaned_decisions(db: Database, collection: str) -> None:
    """Delete the approvals and rejections of rules that no longer exist."""
    sql = """DELETE FROM rule_decisions WHERE collection = ? AND run IS NULL
        AND NOT EXISTS (
            SELECT 1 FROM rules WHERE id = rule_decisions.first_version
            UNION ALL SELECT 1 FROM rules WHERE first_version = rule_decisions.first_version
        )"""
    db.execute(sql, [collection])
