"""A column store for rules, with zone maps.

A *partition* is one list of rules (see `RulePartition`). It is split into *chunks* of `CHUNK_SIZE` rules.
Each chunk is a row of `rule_chunks`, and each of its *fields* is one NumPy array in `rule_chunk_fields`, so
a query reads only the fields that it tests. The field names are stored, and cannot change:

    key                     The rule's id, or its position in a run. Ascending.
    then, if0, if1, ...     Indices into the collection's condition dictionary; -1 pads a short antecedent.
    conditions              The antecedent's length.
    verdict                 A `Verdict`.
    count, covered,         The numbers of table rows that match both sides, the antecedent and the
    concluded, rows         consequent, and the number of all rows.
    p_value, stated         Fisher's p-value, and the confidence that an expert asserted.
    redundant               1 if a more general rule is as confident. Chunks from format 001 lack it.
    base, base_covered      The confidence as first measured or as asserted, and its row count.
                            A run's result does not have them.
    uses COLUMN             A bitmap of the rules that read that table column.

A chunk's *zone map* (`rule_chunks.extremes`) holds the minimum and maximum of each filterable measure.
`query` uses it to skip the chunks that cannot satisfy a predicate, and to stop a sorted scan early.

An integer field is stored in the narrowest type that holds it, and a constant field as a single value.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array, Bools, Floats
from genlore_core.memory import reserve_memory
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import MEAN_MEASURES, MEASURES, ContingencyCounts, Rules, StoredRules
from genlore_kb.sql import build_collection_filter, insert_row, insert_rows
from genlore_kb.staging.stages import yield_write_lock

CHUNK_SIZE = 32_768
FILTERABLE_MEASURES = (*MEASURES, "p_value", "conditions")
EVIDENCE_FIELDS = ("count", "covered", "concluded", "rows", "p_value", "stated", "redundant")
Fields: TypeAlias = dict[str, Array]
PartitionKind: TypeAlias = Literal["known", "found", "read"]
IS_HIDDEN_CHUNK = "shelf NOT IN ('known', 'found', 'read')"
"""Selects the chunks that are staged or replaced."""
_BYTES_PER_RULE = 300
"""The peak memory of loading a rule, comparing others with it, and writing it back."""
_BITMAP_PREFIX = "uses "
_STAGED_PREFIX = "staged "


class RulePartition(NamedTuple):
    """Identifies one stored list of rules."""

    collection: str
    kind: PartitionKind = "known"
    """`known`: the collection's rules. `found`: a run's result. `read`: the rules that a run read."""
    run: int | None = None


class Chunk:
    """Up to `CHUNK_SIZE` rules of a partition. Each field is loaded on first access."""

    def __init__(
        self, db: Database, id: int, collection: str, size: int, zone_map: str, key_offset: int
    ) -> None:
        self.db, self.id, self.collection, self.size, self._zone_map_json = db, id, collection, size, zone_map
        self._key_offset = key_offset
        """Turns the positions of a packed result into rule ids."""
        self._field_cache: Fields = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._field_cache:
            values = self._load_field(name)
            if name == "key" and self._key_offset:
                values = values + np.int64(self._key_offset)
            self._field_cache[name] = np.broadcast_to(values, self.size)
        return self._field_cache[name]

    @cached_property
    def zone_map(self) -> Mapping[str, tuple[float, float]]:
        """The minimum and maximum of each filterable measure, ignoring NaN."""
        ranges = dict.fromkeys(MEAN_MEASURES, (-math.inf, math.inf)) | json.loads(self._zone_map_json)
        first_key, last_key = ranges["key"]
        return {**ranges, "key": (first_key + self._key_offset, last_key + self._key_offset)}

    def load_column_bitmap(self, column: str) -> Bools:
        """Return whether each rule reads the table column `column`."""
        return np.unpackbits(self._load_field(_BITMAP_PREFIX + column.casefold()), count=self.size).view(
            np.bool_
        )

    def _load_mean_measure(self, name: str) -> Floats:
        """Few rules have one of `MEAN_MEASURES`, so those are stored only in `rule_evidence`."""
        (run,) = self.db.execute("SELECT run FROM rule_chunks WHERE id = ?", [self.id]).fetchone()
        evidence = (
            f"rule_evidence WHERE run = {run:d} AND position = k.value"
            if run
            else "committed_rules JOIN rule_evidence USING (run, position) WHERE id = k.value"
        )
        sql = f"SELECT (SELECT {name} FROM {evidence}) FROM json_each(?) k ORDER BY k.key"
        return np.array(
            self.db.execute(sql, [json.dumps(self["key"].tolist())]).fetchall(), np.float64
        ).ravel()

    def _load_field(self, name: str) -> Array:
        if name in MEAN_MEASURES:
            return self._load_mean_measure(name)
        sql = "SELECT type, data FROM rule_chunk_fields WHERE chunk = ? AND name = ?"
        row = self.db.conn.execute(sql, (self.id, name)).fetchone()
        return np.frombuffer(row[1], row[0]) if row else np.zeros(1, np.uint8)


def compute_measure(fields: Fields | Chunk, name: str, rows: Array | slice = slice(None)) -> Floats:
    """Return the measure `name`, or NaN where undefined. An unmeasured rule has its asserted confidence."""
    if name in (*MEAN_MEASURES, "p_value", "conditions", "key", "verdict"):
        return fields[name][rows].astype(np.float64)
    with np.errstate(all="ignore"):
        values: Floats = MEASURES[name](_LazyCounts(fields, rows))  # type: ignore[arg-type]
    if name == "confidence" and (is_undefined := np.isnan(values)).any():
        return np.where(is_undefined & (fields["rows"][rows] == 0), fields["stated"][rows], values)
    return values


class _LazyCounts:
    """`ContingencyCounts` that loads only the fields that a measure reads."""

    def __init__(self, fields: Fields | Chunk, rows: Array | slice) -> None:
        self._fields, self._rows = fields, rows

    @cached_property
    def count(self) -> Floats:
        return self._load_field("count")

    @cached_property
    def covered(self) -> Floats:
        return self._load_field("covered")

    @cached_property
    def concluded(self) -> Floats:
        return self._load_field("concluded")

    @cached_property
    def rows(self) -> Floats:
        return self._load_field("rows")

    def _load_field(self, name: str) -> Floats:
        return self._fields[name][self._rows].astype(np.float64)


def list_chunks(
    db: Database, collections: Sequence[str] | None, kind: PartitionKind, run: int | None
) -> list[Chunk]:
    where, values = build_collection_filter("collection", collections)
    sql = f"""
        SELECT id, collection, size, extremes, 0, number FROM rule_chunks
        WHERE {where} AND run IS ? AND shelf = ?
        UNION ALL SELECT id, collection, size, extremes, id_offset, number
        FROM packed_rule_sets CROSS JOIN rule_chunks USING (collection, run)
        WHERE {where} AND ? = 'known' AND shelf = 'found'
        ORDER BY collection, number"""
    return [Chunk(db, *row) for *row, _ in db.execute(sql, [*values, run, kind, *values, kind])]


def load_partition(db: Database, partition: RulePartition) -> Fields:
    """Load a whole partition into writable arrays. An empty partition has no fields."""
    chunks = list_chunks(db, [partition.collection], partition.kind, partition.run)
    reserve_memory(_BYTES_PER_RULE * sum(chunk.size for chunk in chunks), "stored rules")
    sql = "SELECT name FROM rule_chunk_fields WHERE chunk = ? AND name NOT LIKE ?"
    names = [{name for (name,) in db.execute(sql, [chunk.id, _BITMAP_PREFIX + "%"])} for chunk in chunks]
    fields = {}
    for name in set().union(*names):
        # A chunk written before a longer rule was stored lacks the last antecedent fields.
        pieces = [
            chunk[name] if name in chunk_names else np.full(chunk.size, -1)
            for chunk, chunk_names in zip(chunks, names, strict=True)
        ]
        integer_type = np.int64 if name == "key" else np.int32
        dtype = np.float64 if pieces[0].dtype.kind == "f" else integer_type
        fields[name] = np.concatenate(pieces, dtype=dtype)
    if fields and partition.kind != "read":
        fields["redundant"] = np.maximum(fields.get("redundant", 0), np.zeros_like(fields["verdict"]))
    if fields and partition.kind == "known" and "base" not in fields:  # the chunks of a packed result
        fields |= {"base": compute_measure(fields, "confidence"), "base_covered": fields["covered"].copy()}
    return fields


def save_partition(
    db: Database, partition: RulePartition, fields: Fields, vocabulary: Sequence[Condition]
) -> None:
    """Replace the whole partition."""
    sql = "DELETE FROM rule_chunks WHERE collection = ? AND shelf = ? AND run IS ?"
    db.execute(sql, (partition.collection, partition.kind, partition.run))
    for number in range(_count_chunks(fields)):
        _insert_chunk(db, partition, partition.kind, number, fields, vocabulary)


def stage_chunks(
    db: Database,
    partition: RulePartition,
    fields: Fields,
    vocabulary: Sequence[Condition],
    changed_rows: Array | None = None,
) -> None:
    """Write the chunks that contain `changed_rows`, or all of them. `commit_chunks` makes them visible."""
    numbers: Iterable[int] = range(_count_chunks(fields))
    if changed_rows is not None:
        numbers = np.flatnonzero(np.bincount(changed_rows // CHUNK_SIZE)).tolist()
    for number in numbers:
        _insert_chunk(db, partition, _STAGED_PREFIX + partition.kind, number, fields, vocabulary)
        yield_write_lock(db)


def commit_chunks(db: Database, collection: str) -> None:
    """Put the staged chunks in their partitions. The staged write deletes those that they replace."""
    is_staged = f"collection = ?1 AND {IS_HIDDEN_CHUNK} AND shelf LIKE '{_STAGED_PREFIX}%'"
    sql = f"""UPDATE rule_chunks SET shelf = 'replaced'
        WHERE collection = ?1 AND run IS NULL AND shelf = 'known'
        AND number IN (SELECT number FROM rule_chunks WHERE {is_staged} AND run IS NULL)"""
    db.execute(sql, [collection])
    db.execute(
        f"UPDATE rule_chunks SET shelf = replace(shelf, ?2, '') WHERE {is_staged}",
        [collection, _STAGED_PREFIX],
    )


def _count_chunks(fields: Fields) -> int:
    return math.ceil(len(fields["then"]) / CHUNK_SIZE) if fields else 0


def _insert_chunk(
    db: Database,
    partition: RulePartition,
    shelf: str,
    number: int,
    partition_fields: Fields,
    vocabulary: Sequence[Condition],
) -> None:
    fields = take_rows(partition_fields, slice(number * CHUNK_SIZE, (number + 1) * CHUNK_SIZE))
    arrays = {name: _compress_field(values) for name, values in fields.items()}
    zone_map = {}
    if partition.kind != "read":  # an input snapshot is never queried
        measures = (*FILTERABLE_MEASURES, "key", "verdict")
        zone_map = {name: _compute_range(compute_measure(fields, name)) for name in measures}
        arrays |= _build_column_bitmaps(decode_rules(fields, vocabulary))
    row = {
        "collection": partition.collection,
        "shelf": shelf,
        "run": partition.run,
        "number": number,
        "size": len(fields["then"]),
        "extremes": json.dumps(zone_map),
    }
    chunk = insert_row(db, "rule_chunks", row)
    rows = ((chunk, name, values.dtype.str, values.tobytes()) for name, values in arrays.items())
    insert_rows(db, "rule_chunk_fields", ("chunk", "name", "type", "data"), rows)


def _compress_field(values: Array) -> Array:
    """Reduce a constant field to one value, and an integer field to the narrowest type that holds it."""
    minimum, maximum = values.min(), values.max()
    if minimum == maximum or (np.isnan(minimum) and np.isnan(values).all()):
        values = values[:1]
    if values.dtype.kind == "f":
        return values
    return values.astype(np.min_scalar_type(maximum if minimum >= 0 else -max(maximum + 1, -minimum)))


def _compute_range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values, initial=np.inf)), float(np.fmax.reduce(values, initial=-np.inf))


def _build_column_bitmaps(rules: Rules) -> Fields:
    """Build one bitmap per table column, with a bit set for each rule that reads the column."""
    conditions_by_column: dict[str, list[int]] = defaultdict(list)
    slots = np.vstack([rules.consequents, *rules.antecedents.T], dtype=np.intp)
    for index in np.flatnonzero(np.bincount(slots.ravel() + 1)[1:]).tolist():
        for name in rules.vocabulary[index].columns:
            conditions_by_column[name.casefold()].append(index)
    bitmaps: Fields = {}
    names = list(conditions_by_column)
    for start in range(0, len(names), 8):  # one lookup of a byte serves eight columns
        bits = {name: np.uint8(1 << index) for index, name in enumerate(names[start : start + 8])}
        condition_masks = np.zeros(len(rules.vocabulary) + 1, np.uint8)
        for name, bit in bits.items():
            condition_masks[conditions_by_column[name]] |= bit
        rule_masks = np.bitwise_or.reduce(condition_masks.take(slots))
        bitmaps |= {_BITMAP_PREFIX + name: np.packbits(rule_masks & bit) for name, bit in bits.items()}
    return bitmaps


def encode_counts(counts: ContingencyCounts) -> Fields:
    return {
        "count": counts.count,
        "covered": counts.covered,
        "concluded": counts.concluded,
        "rows": counts.rows,
    }


def encode_rules(rules: Rules) -> Fields:
    antecedents = {f"if{index}": column for index, column in enumerate(rules.antecedents.T)}
    return {"then": rules.consequents, "conditions": rules.lengths, **antecedents}


def decode_rules(fields: Fields, vocabulary: Sequence[Condition]) -> Rules:
    if not fields:
        return Rules(vocabulary, np.empty((0, 1), np.int32), np.empty(0, np.int32))
    antecedents = [fields[f"if{index}"] for index in range(sum(name.startswith("if") for name in fields))]
    return Rules(vocabulary, np.column_stack(antecedents), fields["then"])


def decode_stored_rules(fields: Fields, vocabulary: Sequence[Condition]) -> StoredRules:
    base, covered = fields.get("base", np.empty(0)), fields.get("base_covered", np.empty(0, np.int32))
    return StoredRules(decode_rules(fields, vocabulary), base, covered)


def take_rows(fields: Fields, rows: Array | slice) -> Fields:
    return {name: values[rows] for name, values in fields.items()}


def concatenate_fields(parts: Iterable[Fields]) -> Fields:
    """Concatenate lists of rules. An antecedent field that a list lacks is padded with -1."""
    parts = [part for part in parts if part]
    names = {name: None for part in parts for name in part}
    return {
        name: np.concatenate([part.get(name, np.full(len(part["then"]), -1, np.int32)) for part in parts])
        for name in names
    }
