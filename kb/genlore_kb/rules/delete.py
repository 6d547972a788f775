"""Delete a run's evidence, one rule, or every rule that mentions a person."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Bools
from genlore_core.results.conditions import Condition
from genlore_core.results.rule_evidence import find_conclusive
from genlore_core.results.rules import Verdict
from genlore_kb.rules import column_store, condition_dictionary, packing, versions
from genlore_kb.rules.column_store import EVIDENCE_FIELDS, Fields, RulePartition
from genlore_kb.rules.evidence_log import COUNT_COLUMNS
from genlore_kb.rules.verdicts import encode_verdict_counts
from genlore_kb.sql import to_json

_IN_JSON_LIST = "IN (SELECT value FROM json_each(?))"


def delete_run_evidence(db: Database, collection: str, run: int) -> None:
    """Delete the run's evidence. A rule that has no other is deleted, unless it is approved or rejected."""
    affected = [rule for (rule,) in db.execute("SELECT rule FROM rule_evidence WHERE run = ?", [run])]
    db.execute("DELETE FROM rule_evidence WHERE run = ?", [run])
    db.execute("DELETE FROM rule_chunks WHERE run = ?", [run])
    conditions = condition_dictionary.load_conditions(db, collection)
    if affected:
        recompute_rule_states(db, collection, affected, conditions)
    _delete_unused_conditions(db, collection, conditions)


def delete_rules(db: Database, collection: str, rule_ids: list[int]) -> list[int]:
    """Delete the rules and their evidence, and return the runs whose results had them."""
    conditions = condition_dictionary.load_conditions(db, collection)
    runs = _delete_rule_rows(db, rule_ids)
    for run in runs:
        _update_run_result(db, RulePartition(collection, "found", run), conditions)
    recompute_rule_states(db, collection, rule_ids, conditions)
    _delete_unused_conditions(db, collection, conditions)
    return sorted(runs)


def _delete_rule_rows(db: Database, rule_ids: list[int]) -> set[int]:
    """Delete from the relational tables, and return the runs that had evidence about the rules."""
    sql = f"SELECT run FROM rule_evidence WHERE rule {_IN_JSON_LIST}"
    runs = {run for (run,) in db.execute(sql, [to_json(rule_ids)])}
    db.execute(f"DELETE FROM rules WHERE id {_IN_JSON_LIST}", [to_json(rule_ids)])
    return runs


def _update_run_result(db: Database, partition: RulePartition, conditions: Sequence[Condition]) -> None:
    """Reduce a run's partition and summary to its remaining evidence."""
    sql = f"""
        UPDATE rule_sets SET faded = (
            SELECT count(*) FROM rule_evidence
            WHERE run = ?1 AND position < 0 AND verdict = {Verdict.WEAKENED:d}
        ) WHERE run = ?1"""
    db.execute(sql, [partition.run])
    if not (fields := column_store.load_partition(db, partition)):
        return
    remaining = db.execute("SELECT position FROM rule_evidence WHERE run = ?", [partition.run])
    fields = column_store.take_rows(fields, np.isin(fields["key"], [position for (position,) in remaining]))
    sql = "UPDATE rule_sets SET verdicts = ? WHERE run = ?"
    db.execute(sql, [encode_verdict_counts(fields["verdict"]), partition.run])
    column_store.save_partition(db, partition, fields, conditions)


def _delete_unused_conditions(db: Database, collection: str, conditions: Sequence[Condition]) -> None:
    is_unused = np.ones(len(conditions), np.bool_)
    for partition in _list_partitions(db, collection):
        rules = column_store.decode_rules(column_store.load_partition(db, partition), conditions)
        is_unused[rules.list_used_conditions()] = False
    condition_dictionary.delete_conditions(db, collection, np.flatnonzero(is_unused).tolist())


def erase_rules(
    db: Database,
    collection: str,
    is_mention: Callable[[str], bool],
    removed_columns: Collection[str] = (),
    removed_values: Collection[tuple[str, str]] = (),
) -> tuple[int, list[int]]:
    """Delete the rules that satisfy `is_mention`, or test a removed column or value.

    Args:
        removed_columns: Case-folded column names.
        removed_values: Case-folded pairs of a column name and a value.

    Returns:
        The number of rules deleted, and the runs that changed.
    """

    def is_about_person(condition: Condition) -> bool:
        column = condition.column.casefold()
        return (
            column in removed_columns
            or any((column, value.casefold()) in removed_values for value in condition.values)
            or any(map(is_mention, _list_condition_texts(condition)))
        )

    conditions = condition_dictionary.load_conditions(db, collection)
    is_erased = np.array([*map(is_about_person, conditions), False])
    if not is_erased.any():
        return 0, []
    packing.unpack_rules(db, collection)
    stored_fields = column_store.load_partition(db, RulePartition(collection))
    deleted_ids = []
    if stored_fields:
        deleted_ids = stored_fields["key"][_find_rules_using(stored_fields, is_erased)].tolist()
    runs = _delete_rule_rows(db, deleted_ids)
    for run in runs:
        _update_run_result(db, RulePartition(collection, "found", run), conditions)
    for partition in _list_partitions(db, collection):
        if partition.run and partition.kind == "read":
            fields = column_store.load_partition(db, partition)
            if (is_deleted := _find_rules_using(fields, is_erased)).any():
                retained_fields = column_store.take_rows(fields, ~is_deleted)
                column_store.save_partition(db, partition, retained_fields, conditions)
                runs.add(partition.run)
    deleted_count = recompute_rule_states(db, collection, deleted_ids, conditions) if deleted_ids else 0
    condition_dictionary.delete_conditions(db, collection, np.flatnonzero(is_erased).tolist())
    return deleted_count, sorted(runs)


def _list_condition_texts(condition: Condition) -> list[str]:
    """Return the texts that could mention a person. Numeric bounds are quantities, not ids."""
    return [condition.column, *condition.values, *(text for pair in condition.definitions for text in pair)]


def _find_rules_using(fields: Fields, is_erased: Bools) -> Bools:
    rules = column_store.decode_rules(fields, ())
    return np.asarray(is_erased[rules.consequents] | is_erased[rules.antecedents].any(axis=1))


def _list_partitions(db: Database, collection: str) -> list[RulePartition]:
    sql = "SELECT DISTINCT shelf, run FROM rule_chunks WHERE collection = ?"
    return [RulePartition(collection, kind, run) for kind, run in db.execute(sql, [collection])]


def recompute_rule_states(
    db: Database, collection: str, affected: list[int], conditions: Sequence[Condition]
) -> int:
    """Recompute the `affected` rules from their remaining evidence, and return how many are deleted."""
    sql = f"""DELETE FROM rules WHERE id {_IN_JSON_LIST} AND decision IS NULL
        AND NOT EXISTS (SELECT 1 FROM rule_evidence WHERE rule = rules.id)"""
    db.execute(sql, [to_json(sorted(affected))])
    versions.delete_orphaned_decisions(db, collection)
    versions.update_collection_versions(db, collection)
    evidence = _load_evidence(db, affected + _find_dangling_rules(db, collection))
    first, latest = _select_first_and_latest(evidence)

    columns = (latest[name].tolist() for name in ("verdict", "because", "run", "position", "rule"))
    sql = "UPDATE rules SET verdict = ?, because = ?, run = ?, position = ? WHERE id = ?"
    db.conn.executemany(sql, zip(*columns, strict=True))

    partition = RulePartition(collection)
    fields = column_store.load_partition(db, partition)
    rows = np.searchsorted(fields["key"], latest["rule"])
    for name in ("verdict", *EVIDENCE_FIELDS):
        fields[name][rows] = latest[name]
    is_asserted = ~np.isnan(first["stated"]) | (first["covered"] == 0)
    fields["base"][rows] = np.where(
        is_asserted, first["stated"], column_store.compute_measure(first, "confidence")
    )
    fields["base_covered"][rows] = np.where(is_asserted, 0, first["covered"])
    is_retained = ~np.isin(fields["key"], affected) | np.isin(fields["key"], latest["rule"])
    column_store.save_partition(db, partition, column_store.take_rows(fields, is_retained), conditions)
    return int(np.count_nonzero(~is_retained))


def _find_dangling_rules(db: Database, collection: str) -> list[int]:
    """Return the rules whose verdict refers to a deleted rule, such as one that subsumed them."""
    sql = """
        SELECT id FROM rules JOIN rule_evidence e USING (run, position) WHERE collection = ? AND (
            rules.because NOT IN (SELECT id FROM rules) OR e.subsumed_by NOT IN (SELECT id FROM rules)
        )"""
    return [rule for (rule,) in db.execute(sql, [collection])]


def _load_evidence(db: Database, rule_ids: list[int]) -> Fields:
    """Return the rules' evidence, sorted by rule and run. `because` is NaN if that rule is deleted.

    A rule without evidence gets one record with run 0 and no rows.
    """
    names = ("rule", "run", "position", "verdict", "because", "is_repeat", *EVIDENCE_FIELDS)
    derived = {name: f"coalesce(e.{name}, 0)" for name in ("run", "position", *COUNT_COLUMNS)} | {
        "rule": "rules.id",
        "verdict": f"coalesce(e.verdict, {Verdict.NEW:d})",
        "because": "related.id",
        "redundant": "general.id IS NOT NULL",
    }
    expressions = ", ".join(derived.get(name, f"e.{name}") for name in names)
    sql = f"""
        SELECT {expressions} FROM rules LEFT JOIN rule_evidence e ON e.rule = rules.id
        LEFT JOIN rules related ON related.id = e.because
        LEFT JOIN rules general ON general.id = e.subsumed_by
        WHERE rules.id {_IN_JSON_LIST} ORDER BY rules.id, e.run"""
    matrix = np.array(db.execute(sql, [to_json(rule_ids)]).fetchall(), np.float64).reshape(-1, len(names))
    return dict(zip(names, matrix.T, strict=True))


def _select_first_and_latest(evidence: Fields) -> tuple[Fields, Fields]:
    """Return each rule's first evidence, and its latest conclusive one (or else its first)."""
    first_rows = np.flatnonzero(np.diff(evidence["rule"], prepend=-1))
    is_conclusive = find_conclusive(evidence["verdict"], evidence["is_repeat"] > 0) & (
        evidence["covered"] > 0
    )
    measured_rows = np.where(is_conclusive, np.arange(len(evidence["rule"])), -1)
    latest_rows = np.maximum(np.maximum.reduceat(measured_rows, first_rows), first_rows)
    first = column_store.take_rows(evidence, first_rows)
    latest = column_store.take_rows(evidence, latest_rows)
    is_contradiction = np.isin(first["verdict"], (Verdict.CONTRADICTS, Verdict.WEAKENED))
    latest["because"] = np.where(is_contradiction, first["because"], latest["because"])
    is_relative = np.isin(latest["verdict"], (Verdict.CONTRADICTS, Verdict.EXCEPTION, Verdict.SUBSUMED))
    lacks_related_rule = is_relative & np.isnan(latest["because"])
    latest["verdict"][lacks_related_rule] = Verdict.NEW
    return first, latest
