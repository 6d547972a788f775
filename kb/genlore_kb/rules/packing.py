"""Store a very large result as blocks of JSON records, which is several times as fast as storing rows.

Only the first rules of a collection are packed, so a collection's rules are either all packed or all rows.
A packed result's `found` chunks also serve as the collection's `known` chunks. The first write that changes
the collection's rules unpacks them.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array, Floats, Ints
from genlore_core.memory import require_memory
from genlore_core.results.rules import Rules
from genlore_kb.rules import column_store, condition_dictionary, rows
from genlore_kb.rules.column_store import Fields, RulePartition
from genlore_kb.sql import insert_row, insert_rows, to_json
from genlore_kb.staging.stages import commit_stage, release_write_lock, stage_result

MIN_PACKED_RULE_COUNT = 500_000
_BLOCK_SIZE = 64
"""The rules in a block. It is part of the file format."""
_BATCH_SIZE = 512 * _BLOCK_SIZE
_LEADING_COLUMNS = ("verdict", "because", "count", "covered", "concluded", "p_value")
"""The view `rule_measures` reads these by index. The consequent and the conditions follow them."""
_IMPLIED_COLUMNS = ("position", "rule", "rows")


class PackedRuleSet(NamedTuple):
    """A row of `packed_rule_sets`."""

    run: int
    collection: str
    id_offset: int
    rule_count: int
    rows: int
    width: int
    extra_columns: str

    def list_positions(self) -> Ints:
        return np.arange(1, self.rule_count + 1)


def list_packed_sets(db: Database, condition: str = "1", *parameters: object) -> list[PackedRuleSet]:
    sql = f"SELECT {', '.join(PackedRuleSet._fields)} FROM packed_rule_sets WHERE {condition}"
    return list(map(PackedRuleSet._make, db.execute(sql, parameters)))


def find_packed_set(db: Database, run: int) -> PackedRuleSet | None:
    return next(iter(list_packed_sets(db, "run = ?", run)), None)


def save_packed_rules(db: Database, collection: str, run: int, rules: Rules, evidence: Fields) -> None:
    """Stage the blocks of `rules`, and then make them visible."""
    extra_columns = [name for name in evidence if name not in (*_LEADING_COLUMNS, *_IMPLIED_COLUMNS)]
    columns = [
        *(evidence[name] for name in _LEADING_COLUMNS),
        rules.consequents,
        *rules.antecedents.T,
        *(evidence[name] for name in extra_columns),
    ]

    def encode_batch(start: int) -> list[str]:
        return _encode_blocks([values[start : start + _BATCH_SIZE] for values in columns])

    starts = range(0, len(rules), _BATCH_SIZE)
    with ThreadPoolExecutor(2) as encoder:  # pyarrow releases the GIL, as SQLite does
        batches = encoder.map(encode_batch, starts)
        for start in starts:
            with release_write_lock(db):
                blocks = next(batches)
            values = (
                (collection, start + index * _BLOCK_SIZE + 1, text) for index, text in enumerate(blocks)
            )
            insert_rows(db, "packed_rules", ("collection", "position", "records"), values)
    id_offset, row_count = int(evidence["rule"][0]) - 1, int(evidence["rows"][0])
    width = rules.antecedents.shape[1]
    packed = PackedRuleSet(run, collection, id_offset, len(rules), row_count, width, to_json(extra_columns))
    insert_row(db, "packed_rule_sets", packed._asdict())


def _encode_blocks(columns: Sequence[Array]) -> list[str]:
    import pyarrow as pa
    import pyarrow.compute as pc

    records = pc.binary_join_element_wise(
        *map(_format_numbers, columns), ",", null_handling="replace", null_replacement="null"
    )
    offsets = np.append(np.arange(0, len(records), _BLOCK_SIZE), len(records)).astype(np.int32)
    blocks = pc.binary_join(pa.ListArray.from_arrays(offsets, records), "],[")
    return [f"[[{text}]]" for text in blocks.to_pylist()]


def _format_numbers(values: Array) -> Any:
    """Return an Arrow array of JSON numbers that parse back to exactly `values`, with null for NaN."""
    import pyarrow as pa
    import pyarrow.compute as pc

    numbers = pa.array(values, from_pandas=True)
    if values.dtype.kind != "f":
        return numbers.cast(pa.string())
    if np.isinf(values).any():
        return pc.replace_substring(numbers.cast(pa.string()), "inf", "9e999")
    is_integral = not np.nan_to_num(values % 1).any() and np.nan_to_num(abs(values)).max() < 2**53
    return (numbers.cast(pa.int64()) if is_integral else numbers).cast(pa.string())


def load_records(db: Database, packed: PackedRuleSet, positions: Ints) -> tuple[Rules, Fields]:
    """Return the rules at `positions`, and their evidence columns."""
    sql = f"""
        SELECT records, value - position FROM json_each(?) CROSS JOIN packed_rules
        ON collection = ? AND position = value - (value - 1) % {_BLOCK_SIZE}"""
    blocks = db.execute(sql, [to_json(positions.tolist()), packed.collection])
    # `json_extract` would parse the whole block.
    records = "],[".join(block[2:-2].split("],[", index + 1)[index] for block, index in blocks)
    return _decode_records(db, packed, np.array(json.loads(f"[[{records}]]"), np.float64), positions)


def iterate_records(db: Database, packed: PackedRuleSet, positions: Ints) -> Iterator[tuple[Rules, Fields]]:
    """Like `load_records`, in batches. Many `positions` that are not consecutive need the whole result."""
    matrix = None
    if not (is_consecutive := (np.diff(positions) == 1).all()) and len(positions) > packed.rule_count / 10:
        matrix = _load_matrix(db, packed, 1, packed.rule_count)
    for batch in np.split(positions, range(_BATCH_SIZE, len(positions), _BATCH_SIZE)):
        if matrix is not None:
            yield _decode_records(db, packed, matrix[batch - 1], batch)
        elif is_consecutive:
            yield _decode_records(db, packed, _load_matrix(db, packed, int(batch[0]), int(batch[-1])), batch)
        else:
            yield load_records(db, packed, batch)


def _load_matrix(db: Database, packed: PackedRuleSet, first: int, last: int) -> Floats:
    """Return the records from position `first` to `last`."""
    column_count = len(_LEADING_COLUMNS) + 1 + packed.width + len(json.loads(packed.extra_columns))
    skipped_count = (first - 1) % _BLOCK_SIZE
    row_count = skipped_count + last - first + 1
    require_memory(8 * column_count * row_count, "the listed rules")
    matrix = np.empty((row_count + _BLOCK_SIZE, column_count))
    sql = """SELECT records FROM packed_rules WHERE collection = ? AND position BETWEEN ? AND ?
        ORDER BY position"""
    cursor = db.execute(sql, [packed.collection, first - skipped_count, last])
    for start in range(0, row_count, _BATCH_SIZE):
        part = _parse_blocks(text for (text,) in cursor.fetchmany(_BATCH_SIZE // _BLOCK_SIZE))
        matrix[start : start + len(part)] = part
    return matrix[skipped_count:row_count]


def _parse_blocks(blocks: Iterable[str]) -> Floats:
    """Parse the records as lines of CSV, which creates no Python object for each number."""
    import pyarrow as pa
    from pyarrow import csv

    lines = "\n".join(block[2:-2] for block in blocks).replace("],[", "\n")
    names = list(map(str, range(lines.partition("\n")[0].count(",") + 1)))
    table = csv.read_csv(
        pa.py_buffer(f"{lines}\n".encode()),
        csv.ReadOptions(column_names=names, use_threads=False),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64())),
    )
    return np.array([column.to_numpy() for column in table.columns]).T


def _decode_records(
    db: Database, packed: PackedRuleSet, matrix: Floats, positions: Ints
) -> tuple[Rules, Fields]:
    leading, numbers, extra = np.split(matrix, np.cumsum([len(_LEADING_COLUMNS), 1 + packed.width]), axis=1)
    names = (*_LEADING_COLUMNS, *json.loads(packed.extra_columns))
    evidence = dict(zip(names, (*leading.T, *extra.T), strict=True))
    implied = (positions, positions + packed.id_offset, np.full(len(positions), packed.rows))
    rules = condition_dictionary.load_rules(db, packed.collection, numbers.astype(np.int32))
    return rules, evidence | dict(zip(_IMPLIED_COLUMNS, implied, strict=True))


def unpack_rules(db: Database, collection: str) -> None:
    """Give the collection's packed rules their rows, which changes no query's result.

    In a staged write, this must precede every other change.
    """
    for packed in list_packed_sets(db, "collection = ?", collection):
        stage_result(db, packed.run)
        for rules, evidence in iterate_records(db, packed, packed.list_positions()):
            rows.insert_rules(db, collection, packed.run, rules, evidence)
            rows.insert_evidence(db, packed.run, evidence)
        partition = RulePartition(collection)
        with release_write_lock(db):
            fields = column_store.load_partition(db, partition)
            conditions = condition_dictionary.load_conditions(db, collection)
        column_store.stage_chunks(db, partition, fields, conditions)
        column_store.commit_chunks(db, collection)
        db.execute("DELETE FROM packed_rule_sets WHERE run = ?", [packed.run])
        stage_result(db, 0)
        commit_stage(db)
