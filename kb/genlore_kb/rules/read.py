"""Load stored rules and their evidence from the relational tables."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Ints
from genlore_core.memory import require_memory
from genlore_core.results.rules import Rules, Verdict
from genlore_kb.errors import NotFoundError
from genlore_kb.rules import packed_columns, packing
from genlore_kb.rules.column_store import Fields
from genlore_kb.rules.packing import PackedRuleSet
from genlore_kb.sql import build_collection_filter, to_json
from genlore_kb.staging.stages import STAGED_RUNS

Columns = dict[str, Sequence[Any]]
"""The fields of `StoredRule` for consecutive rules. `because_text` may be absent."""

_BATCH_SIZE = 16_384
_BYTES_PER_RULE = 3000
"""A `StoredRule` and its message."""


class StoredRule(NamedTuple):
    """A rule and one piece of its evidence; the schema explains each field."""

    id: int
    collection: str
    if_text: str
    then_text: str
    prediction: str
    definitions: str | None
    verdict: int
    because: int | None
    because_text: str | None
    run: int
    """0 for an approved or rejected rule whose runs are all deleted."""
    count: int  # type: ignore[assignment]
    covered: int
    concluded: int
    rows: int
    p_value: float | None
    fitness: float | None
    stated: float | None
    earlier: float | None
    fired: int | None
    correct: int | None
    probability: float | None
    mean: float | None
    mean_shift: float | None
    impact: float | None
    subsumed_by: int | None
    first_version: int | None
    is_superseded: bool
    decision: str | None
    new_count: int
    new_covered: int
    is_repeat: bool


class RuleSetSummary(NamedTuple):
    is_classifier: bool
    verdicts: Mapping[str, int]
    faded: int
    subsumed: int
    seen_rows: int


def _build_select(verdict_table: str, tables: str) -> str:
    """Build a query whose columns are the fields of `StoredRule`, in order.

    Args:
        verdict_table: `e` for the verdict of that evidence, or `r` for the rule's latest verdict.
        tables: A join of `rules r` and `rule_evidence e`.
    """
    return f"""
        SELECT r.id, r.collection, r.if_text, r.then_text, r.prediction,
            r.definitions, {verdict_table}.verdict, b.id, 'if ' || b.if_text || ' then ' || b.then_text,
            coalesce(e.run, 0), coalesce(e.count, 0), coalesce(e.covered, 0), coalesce(e.concluded, 0),
            coalesce(e.rows, 0), e.p_value, e.fitness, e.stated, e.earlier,
            e.fired, e.correct, e.probability, e.mean, e.mean_shift, e.impact,
            iif({verdict_table}.verdict = {Verdict.SUBSUMED:d}, b.id,
                (SELECT id FROM rules WHERE id = e.subsumed_by)),
            r.first_version, r.is_superseded, r.decision,
            coalesce(e.new_count, e.count, 0), coalesce(e.new_covered, e.covered, 0), e.is_repeat
        FROM {tables} LEFT JOIN rules b ON b.id = {verdict_table}.because"""


_SELECT_EVIDENCE = _build_select("e", "rule_evidence e JOIN rules r ON r.id = e.rule")
_SELECT_BY_POSITION = _build_select(
    "e",
    """json_each(?1) k CROSS JOIN rule_evidence e ON e.run = ?2 AND e.position = k.value
    JOIN rules r ON r.id = e.rule""",
)
_SELECT_BY_ID = _build_select(
    "r",
    """json_each(?1) k CROSS JOIN committed_rules r ON r.id = k.value
    LEFT JOIN rule_evidence e USING (run, position)""",
)


def load_rules_by_keys(db: Database, run: int | None, keys: Sequence[int]) -> list[StoredRule]:
    """Load rules in the order of `keys`, which are positions in `run`, or rule ids if `run` is None."""
    require_memory(_BYTES_PER_RULE * len(keys), "the listed rules")
    if run:
        if packed := packing.find_packed_set(db, run):
            return _load_packed_rules(db, packed, np.array(keys, np.int64))
        return list(map(StoredRule._make, db.execute(_SELECT_BY_POSITION, [to_json(keys), run])))
    rules = list(map(StoredRule._make, db.execute(_SELECT_BY_ID, [to_json(keys)])))
    if len(rules) == len(keys):
        return rules
    rules_by_id = {rule.id: rule for rule in (*rules, *_find_packed_rules(db, keys))}
    return [rules_by_id[key] for key in keys if key in rules_by_id]


def load_run_rules(db: Database, run: int, limit: int = -1) -> Iterator[StoredRule]:
    if packed := packing.find_packed_set(db, run):
        count = packed.rule_count if limit < 0 else min(limit, packed.rule_count)
        batches = packing.iterate_records(db, packed, np.arange(1, count + 1))
        return chain.from_iterable(_build_packed_rules(db, packed, *batch) for batch in batches)
    sql = f"{_SELECT_EVIDENCE} WHERE e.run = ? AND e.position > 0 ORDER BY e.position LIMIT ?"
    return map(StoredRule._make, db.execute(sql, [run, limit]))


def iterate_run_columns(db: Database, run: int) -> Iterator[Columns]:
    """Yield the run's rules in batches."""
    if packed := packing.find_packed_set(db, run):
        return _iterate_packed_columns(db, packed, packed.list_positions())
    rules = load_run_rules(db, run)
    return map(_transpose_rules, iter(lambda: list(islice(rules, _BATCH_SIZE)), []))


def iterate_columns_by_keys(db: Database, run: int | None, keys: Ints) -> Iterator[Columns]:
    """Yield the rules of `load_rules_by_keys` in batches."""
    for packed in packing.list_packed_sets(db, "? IN (0, run)", run or 0):
        positions = keys if run else keys - packed.id_offset
        if len(keys) and positions.min() > 0 and positions.max() <= packed.rule_count:
            return _iterate_packed_columns(db, packed, positions)
    batches = (keys[start : start + _BATCH_SIZE].tolist() for start in range(0, len(keys), _BATCH_SIZE))
    return (_transpose_rules(load_rules_by_keys(db, run, batch)) for batch in batches)


def _transpose_rules(rules: Sequence[StoredRule]) -> Columns:
    return dict(zip(StoredRule._fields, zip(*rules, strict=True), strict=True))


def _iterate_packed_columns(db: Database, packed: PackedRuleSet, positions: Ints) -> Iterator[Columns]:
    for rules, evidence in packing.iterate_records(db, packed, positions):
        null_columns = dict.fromkeys(set(StoredRule._fields) - {"because_text"}, [None] * len(rules))
        yield null_columns | packed_columns.build_columns(packed, rules, evidence)


def _find_packed_rules(db: Database, rule_ids: Sequence[int]) -> Iterator[StoredRule]:
    for packed in packing.list_packed_sets(db):
        yield from _load_packed_rules(db, packed, np.array(rule_ids, np.int64) - packed.id_offset)


def _load_packed_rules(db: Database, packed: PackedRuleSet, positions: Ints) -> list[StoredRule]:
    """Load the rules at those of `positions` that `packed` has."""
    if not len(positions := positions[(positions > 0) & (positions <= packed.rule_count)]):
        return []
    return list(_build_packed_rules(db, packed, *packing.load_records(db, packed, positions)))


def _build_packed_rules(
    db: Database, packed: PackedRuleSet, rules: Rules, evidence: Fields
) -> Iterator[StoredRule]:
    columns = packed_columns.build_columns(packed, rules, evidence)
    columns["because_text"] = packed_columns.load_rule_texts(db, packed, evidence["because"])
    fields = (columns.get(name, repeat(None)) for name in StoredRule._fields)
    return map(StoredRule._make, zip(*fields, strict=False))


def load_weakened_rules(db: Database, run: int, limit: int) -> Iterator[StoredRule]:
    sql = f"""{_SELECT_EVIDENCE} WHERE e.run = ? AND e.position < 0 AND e.verdict = {Verdict.WEAKENED:d}
        ORDER BY e.position DESC LIMIT ?"""
    return map(StoredRule._make, db.execute(sql, [run, limit]))


def get_rule(db: Database, rule: int) -> StoredRule:
    if not (matches := load_rules_by_keys(db, None, [rule])):
        raise NotFoundError(f"no rule {rule}")
    return matches[0]


def load_rule_evidence(db: Database, rule: int) -> list[StoredRule]:
    """Return each run's evidence for the rule, oldest first."""
    sql = f"{_SELECT_EVIDENCE} WHERE e.rule = ? AND e.run NOT IN {STAGED_RUNS} ORDER BY e.run"
    return [*map(StoredRule._make, db.execute(sql, [rule])), *_find_packed_rules(db, [rule])]


def has_mean_rules(db: Database, run: int) -> bool:
    sql = "SELECT 1 FROM rule_evidence WHERE run = ? AND position > 0 AND mean IS NOT NULL"
    return db.execute(sql, [run]).fetchone() is not None


def load_rule_set_summary(db: Database, run: int) -> RuleSetSummary:
    sql = "SELECT is_classifier, verdicts, faded, subsumed, seen_rows FROM rule_sets WHERE run = ?"
    is_classifier, verdicts, *counts = db.execute(sql, [run]).fetchone()
    return RuleSetSummary(bool(is_classifier), json.loads(verdicts), *counts)


def load_rule_positions(db: Database, run: int) -> dict[int, int]:
    """Return the position of each of the run's rules by its id, in order."""
    sql = "SELECT rule, position FROM rule_evidence WHERE run = ? AND position > 0 ORDER BY position"
    return dict(db.execute(sql, [run]).fetchall())


def list_collections_with_rules(db: Database, collections: Sequence[str] | None) -> list[str]:
    where, values = build_collection_filter("collection", collections)
    sql = f"""SELECT collection FROM rule_chunks WHERE {where} AND run IS NULL AND shelf = 'known'
        UNION SELECT collection FROM packed_rule_sets WHERE {where} ORDER BY collection"""
    return [name for (name,) in db.execute(sql, values * 2)]


def find_last_mining_run(db: Database, collection: str) -> int | None:
    sql = """SELECT id FROM runs WHERE collection = ? AND kind = 'rules' AND action = 'solve'
        AND score IS NOT NULL ORDER BY id DESC LIMIT 1"""
    return next((int(run) for (run,) in db.execute(sql, [collection])), None)
