"""Store a run's rules: compare each with the collection's stored rules, and record the evidence."""

from collections.abc import Callable

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array, Ints
from genlore_core.results.rule_evidence import find_conclusive, stack_counts
from genlore_core.results.rules import RuleComparison, RuleOutcomes, RuleSet, StoredRules, Verdict
from genlore_kb.rules import column_store, condition_dictionary, packing, rows, versions
from genlore_kb.rules.column_store import EVIDENCE_FIELDS, Fields, RulePartition
from genlore_kb.rules.evidence_log import COUNT_COLUMNS
from genlore_kb.rules.verdicts import encode_verdict_counts
from genlore_kb.sql import insert_row
from genlore_kb.staging.stages import release_write_lock

CompareRules = Callable[[RuleSet, StoredRules, Ints], RuleComparison]
"""Its last argument is the ids of the stored rules, in ascending order."""


def load_stored_rules(db: Database, collection: str) -> StoredRules:
    return _load_rules(db, RulePartition(collection))


def save_input_snapshot(db: Database, collection: str, run: int, stored: StoredRules) -> None:
    """Record the stored rules that `run` reads, so that a replay reads the same ones."""
    baseline = {"base": stored.confidence, "base_covered": stored.covered}
    fields = column_store.encode_rules(stored.rules) | baseline
    column_store.save_partition(db, RulePartition(collection, "read", run), fields, stored.rules.vocabulary)


def load_input_snapshot(db: Database, collection: str, run: int) -> StoredRules:
    return _load_rules(db, RulePartition(collection, "read", run))


def _load_rules(db: Database, partition: RulePartition) -> StoredRules:
    fields = column_store.load_partition(db, partition)
    conditions = condition_dictionary.load_conditions(db, partition.collection)
    return column_store.decode_stored_rules(fields, conditions)


def save_rule_set(
    db: Database, collection: str, run: int, rule_set: RuleSet, compare_rules: CompareRules
) -> None:
    """Store the result of `run`, and update the collection's stored rules with its evidence.

    Args:
        db: A connection in a staged write, in which the collection's rules have been unpacked.
        collection: The run's collection.
        run: The run's id.
        rule_set: The run's rules, best first.
        compare_rules: Gives each rule its verdict against the stored rules. It is a parameter so that this
            package imports no kernels.
    """
    with release_write_lock(db):
        writer = _RuleSetWriter(db, collection, run, rule_set, compare_rules)
    writer.assign_rule_ids()
    evidence = writer.build_evidence()
    writer.stage_run_partition()
    subsumed_count = 0
    if writer.is_packable():
        packing.save_packed_rules(db, collection, run, writer.run_rules, evidence)
    else:
        writer.stage_rows(evidence)
        writer.update_repeated_rules()
        writer.update_retested_rules()
        subsumed_count = writer.mark_subsumed_rules()
        writer.stage_collection_partition()
    # What follows is visible, so it stays in one transaction.
    column_store.commit_chunks(db, collection)
    writer.insert_new_conditions()
    writer.insert_summary(subsumed_count)
    writer.link_new_versions()


class _RuleSetWriter:
    """The steps of `save_rule_set`, and the state that they share.

    A rule of the run is *repeated* if it equals a stored rule, and *new* otherwise, as a new version is.
    """

    def __init__(
        self, db: Database, collection: str, run: int, rule_set: RuleSet, compare_rules: CompareRules
    ) -> None:
        self.db, self.collection, self.run, self.rule_set = db, collection, run, rule_set
        self.stored_fields = column_store.load_partition(db, RulePartition(collection))
        conditions = condition_dictionary.load_conditions(db, collection)
        self.stored = column_store.decode_stored_rules(self.stored_fields, conditions)
        stored_ids = self.stored_fields.get("key", np.empty(0, np.int64))
        self.comparison = comparison = compare_rules(rule_set, self.stored, stored_ids)
        # The run's rules, encoded with the collection's conditions followed by their own new ones.
        self.run_rules = self.stored.rules.take(slice(0)) + rule_set.rules

        is_new = comparison.equal_rule < 0
        self.new_rows, self.repeated_rows = np.flatnonzero(is_new), np.flatnonzero(~is_new)
        self.id_by_number = np.concatenate([stored_ids, np.zeros(len(rule_set), np.int64)])
        """Indexed by the rule numbers of `RuleComparison`."""
        self.rule_ids = self.id_by_number[len(stored_ids) :]
        self.rule_ids[self.repeated_rows] = stored_ids[comparison.equal_rule[self.repeated_rows]]

        self.positions = np.arange(1, len(rule_set) + 1)
        self.run_fields = (
            column_store.encode_rules(self.run_rules)
            | _encode_evidence(rule_set)
            | {"key": self.positions, "verdict": comparison.verdicts}
            | {"redundant": (comparison.general_rule >= 0).astype(np.int32)}
        )
        # The rows of the collection's partition whose chunks must be rewritten.
        self.changed_rows: list[Array] = [len(self.stored.rules) + np.arange(len(self.new_rows))]

    def assign_rule_ids(self) -> None:
        count = len(self.new_rows)
        self.rule_ids[self.new_rows] = _reserve_rule_ids(self.db, count) + np.arange(count)

    def build_evidence(self) -> Fields:
        """Return the run's evidence columns."""
        comparison, ids = self.comparison, self.id_by_number
        related, general = comparison.related_rule, comparison.general_rule
        keys = {"position": self.positions, "rule": self.rule_ids, "p_value": self.rule_set.p_value}
        keys["because"] = np.where((comparison.equal_rule < 0) & (related >= 0), ids[related], np.nan)
        has_general_rule = (general >= 0) & (comparison.verdicts != Verdict.SUBSUMED)
        if has_general_rule.any():
            keys["subsumed_by"] = np.where(has_general_rule, ids[general], np.nan)
        return _build_evidence_columns(self.rule_set, comparison.outcomes, keys)

    def insert_new_conditions(self) -> None:
        stored_count = len(self.stored.rules.vocabulary)
        condition_dictionary.append_conditions(
            self.db, self.collection, self.run_rules.vocabulary, stored_count
        )

    def is_packable(self) -> bool:
        rule_set = self.rule_set
        is_mined = rule_set.asserted_confidence is None and rule_set.fired is None and not rule_set.statistics
        return is_mined and not len(self.stored.rules) and len(rule_set) >= packing.MIN_PACKED_RULE_COUNT

    def stage_rows(self, evidence: Fields) -> None:
        new_evidence = column_store.take_rows(evidence, self.new_rows)
        rows.insert_rules(
            self.db, self.collection, self.run, self.run_rules.take(self.new_rows), new_evidence
        )
        rows.insert_evidence(self.db, self.run, evidence)

    def stage_run_partition(self) -> None:
        partition = RulePartition(self.collection, "found", self.run)
        column_store.stage_chunks(self.db, partition, self.run_fields, self.run_rules.vocabulary)

    def update_repeated_rules(self) -> None:
        if len(repeated := self.repeated_rows):
            evidence = column_store.take_rows(self.run_fields, repeated)
            outcomes = self.comparison.outcomes.take(repeated)
            self._set_latest_evidence(self.comparison.equal_rule[repeated], evidence, outcomes)

    def update_retested_rules(self) -> None:
        """Record evidence, at negative positions, for the stored rules that the run did not return."""
        measured, stored_rows = self.comparison.retested_evidence, self.comparison.retested_rules
        if not len(measured):
            return
        positions, outcomes = -np.arange(1, len(measured) + 1), self.comparison.retested_outcomes
        keys = {"position": positions, "rule": self.id_by_number[stored_rows]}
        rows.insert_evidence(self.db, self.run, _build_evidence_columns(measured, outcomes, keys))
        evidence = _encode_evidence(measured) | {"key": positions, "verdict": outcomes.verdicts}
        self._set_latest_evidence(stored_rows, evidence | {"redundant": np.zeros_like(positions)}, outcomes)

    def _set_latest_evidence(self, stored_rows: Ints, evidence: Fields, outcomes: RuleOutcomes) -> None:
        """Make `evidence` the latest of the rules at `stored_rows`, where it is conclusive."""
        fields = self.stored_fields
        is_conclusive = find_conclusive(outcomes.verdicts, outcomes.is_repeat)
        stored_rows, evidence = stored_rows[is_conclusive], column_store.take_rows(evidence, is_conclusive)
        for name in ("verdict", *EVIDENCE_FIELDS):
            fields[name][stored_rows] = evidence[name]

        # A repeated rule still contradicts the same rule. In this expression, `verdict` is the old value.
        related_rule = f"iif(verdict IN ({Verdict.EXCEPTION:d}, {Verdict.SUBSUMED:d}), NULL, because)"
        assignments = f"verdict = ?, because = {related_rule}, run = {self.run:d}, position = ?"
        order = np.argsort(stored_rows)
        columns = [evidence["verdict"][order], evidence["key"][order], fields["key"][stored_rows[order]]]
        rows.update_rules(self.db, self.collection, self.run, assignments, columns)
        self.changed_rows.append(stored_rows)

    def mark_subsumed_rules(self) -> int:
        """Mark the stored rules that the run's rules subsume, and return their number."""
        if not len(self.stored.rules):
            return 0
        # WEAKENED takes precedence over SUBSUMED.
        is_marked = self.stored_fields["verdict"][self.comparison.subsumed] != Verdict.WEAKENED
        stored_rows = self.comparison.subsumed[is_marked]
        if len(stored_rows):
            self.stored_fields["verdict"][stored_rows] = Verdict.SUBSUMED
            subsuming_ids = self.id_by_number[self.comparison.subsumed_by[is_marked]]
            assignments = f"verdict = {Verdict.SUBSUMED:d}, because = ?"
            columns = [subsuming_ids, self.id_by_number[stored_rows]]
            rows.update_rules(self.db, self.collection, self.run, assignments, columns)
            self.changed_rows.append(stored_rows)
        return len(stored_rows)

    def stage_collection_partition(self) -> None:
        """Append the new rules to the collection's partition, and rewrite the chunks that changed."""
        rule_set = self.rule_set
        if rule_set.asserted_confidence is None:
            baseline = StoredRules.from_rule_set(rule_set)
        else:
            baseline = StoredRules(
                rule_set.rules, rule_set.asserted_confidence, np.zeros_like(self.positions)
            )
        overrides = {"key": self.rule_ids, "base": baseline.confidence, "base_covered": baseline.covered}
        new_fields = column_store.take_rows(self.run_fields | overrides, self.new_rows)
        column_store.stage_chunks(
            self.db,
            RulePartition(self.collection),
            column_store.concatenate_fields([self.stored_fields, new_fields]),
            self.run_rules.vocabulary,
            changed_rows=np.concatenate(self.changed_rows),
        )

    def insert_summary(self, subsumed_count: int) -> None:
        summary = {
            "run": self.run,
            "is_classifier": self.rule_set.fired is not None,
            "verdicts": encode_verdict_counts(self.comparison.verdicts),
            "faded": int(np.count_nonzero(self.comparison.retested_outcomes.verdicts == Verdict.WEAKENED)),
            "seen_rows": self.comparison.seen_row_count,
            "subsumed": subsumed_count,
        }
        insert_row(self.db, "rule_sets", summary)

    def link_new_versions(self) -> None:
        is_version = self.comparison.previous_version >= 0
        previous_ids = self.id_by_number[self.comparison.previous_version[is_version]]
        pairs = zip(self.rule_ids[is_version].tolist(), previous_ids.tolist(), strict=True)
        versions.link_versions(self.db, pairs)
        versions.update_collection_versions(self.db, self.collection)


def _reserve_rule_ids(db: Database, count: int) -> int:
    """Reserve `count` consecutive ids, which no other write can then take, and return the first."""
    sql = "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'rules' RETURNING seq"
    if last_ids := db.execute(sql, [count]).fetchall():
        return int(last_ids[0][0]) - count + 1
    insert_row(db, "sqlite_sequence", {"name": "rules", "seq": count})
    return 1


def _encode_evidence(rule_set: RuleSet) -> Fields:
    """Return the measures of `rule_set`, each with one entry per rule."""
    asserted_confidence = rule_set.asserted_confidence
    fields = column_store.encode_counts(rule_set.counts) | {
        "p_value": rule_set.p_value,
        "stated": np.full(len(rule_set), np.nan) if asserted_confidence is None else asserted_confidence,
    }
    return dict(zip(fields, np.broadcast_arrays(*fields.values()), strict=True))


def _encode_outcomes(outcomes: RuleOutcomes, rule_set: RuleSet) -> Fields:
    """Return the columns of `rule_evidence` that hold `outcomes`, without those that keep their default."""
    columns: Fields = {"verdict": outcomes.verdicts, "earlier": outcomes.earlier}
    if (is_different := (outcomes.new_counts != stack_counts(rule_set.counts)).any(axis=0)).any():
        for name, counts in zip(COUNT_COLUMNS, outcomes.new_counts, strict=True):
            columns[f"new_{name}"] = np.where(is_different, counts, np.nan)
    return columns | ({"is_repeat": outcomes.is_repeat} if outcomes.is_repeat.any() else {})


def _build_evidence_columns(rule_set: RuleSet, outcomes: RuleOutcomes, keys: Fields) -> Fields:
    """Return `keys` and the other columns of `rule_evidence`, without those that are all NULL."""
    columns = (
        _encode_outcomes(outcomes, rule_set) | _encode_evidence(rule_set) | {"fitness": rule_set.fitness}
    )
    list_counts = {"fired": rule_set.fired, "correct": rule_set.correct}
    columns |= {name: values for name, values in list_counts.items() if values is not None}
    columns |= rule_set.statistics
    return {name: values for name, values in columns.items() if not np.isnan(values).all()} | keys
