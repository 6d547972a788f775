"""Content-addressed storage of parsed tables. Each distinct table is stored once per collection."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array
from genlore_core.memory import require_memory
from genlore_core.tables.table import Column, Table
from genlore_core.tables.table_sizes import track_table
from genlore_kb.admin.hashes import hash_dataset
from genlore_kb.errors import DECODING_ERRORS, CorruptValueError, NotFoundError
from genlore_kb.runs.array_encoding import decode_arrays, encode_arrays
from genlore_kb.runs.runs import ensure_collection
from genlore_kb.sql import get_timestamp, insert_row, insert_rows, to_json
from genlore_kb.staging.stages import keep_write_lock, yield_write_lock

_STAGED_PREFIX = "staged "
IS_STAGED_DATASET = f"(hash GLOB '{_STAGED_PREFIX}*')"

_BYTES_PER_ARRAY_BYTE, _BYTES_PER_LABEL_BYTE = 2, 10
"""The peak memory of loading a dataset, for each stored byte."""
_BYTES_PER_CELL = 8
"""The same for a cell that is stored as a narrow integer."""


class SerializedColumn(NamedTuple):
    metadata: str
    arrays: dict[str, Array]


class SerializedTable(NamedTuple):
    """A table ready to store. Serializing a large one is slow, so it is done before the transaction."""

    hash: str
    row_count: int
    metadata: str
    columns: dict[str, SerializedColumn]


def serialize_table(table: Table) -> SerializedTable:
    """Serialize and hash `table`. The hash is the public dataset id, so no key or key order may change."""
    metadata = to_json({"name": table.name, "id_column": table.id_column, "notes": table.notes})
    columns = {name: _serialize_column(column) for name, column in table.columns.items()}
    return SerializedTable(hash_dataset(metadata, columns.values()), len(table), metadata, columns)


def _serialize_column(column: Column) -> SerializedColumn:
    metadata: dict[str, Any] = {"name": column.name, "kind": column.kind, "labels": column.labels}
    # The flags are stored only when set, so that they do not change the hash of a table that has neither.
    if column.declared:
        metadata["declared"] = True
    if column.is_index:
        metadata["is_index"] = True
    arrays: dict[str, Array] = {
        "numbers": column.numbers,
        "codes": column.codes,
        "starts": column.starts,
        "unanswered": column.unanswered,
    }
    return SerializedColumn(to_json(metadata), {name: array for name, array in arrays.items() if array.size})


def _deserialize_column(metadata_json: str, arrays: dict[str, Any]) -> Column:
    metadata = json.loads(metadata_json)
    return Column(
        name=metadata["name"],
        kind=metadata["kind"],
        labels=metadata["labels"],
        declared=metadata.get("declared", False),
        is_index=metadata.get("is_index", False),
        numbers=arrays.get("numbers", np.empty(0)),
        codes=arrays.get("codes", np.empty(0, np.int32)),
        starts=arrays.get("starts", np.empty(0, np.int32)),
        unanswered=arrays.get("unanswered", np.empty(0, np.bool_)),
    )


def save_dataset(db: Database, collection: str, serialized: SerializedTable) -> int:
    if (existing_id := _find_dataset_id(db, collection, serialized.hash)) is not None:
        return existing_id
    sql = """UPDATE datasets SET hash = ?1, created_at = ?4
        WHERE collection = ?2 AND hash = ?3 || ?1 RETURNING id"""
    parameters = [serialized.hash, collection, _STAGED_PREFIX, get_timestamp()]
    for (staged_id,) in db.execute(sql, parameters).fetchall():
        return int(staged_id)
    with keep_write_lock(db):
        return _insert_dataset(db, collection, serialized)


def stage_datasets(db: Database, collection: str, tables: Iterable[SerializedTable]) -> None:
    """Write the new ones among `tables`, to be made visible by `save_dataset`, in the same staged write."""
    for hash, serialized in {table.hash: table for table in tables}.items():
        if _find_dataset_id(db, collection, hash) is None:
            _insert_dataset(db, collection, serialized._replace(hash=_STAGED_PREFIX + hash))


def _insert_dataset(db: Database, collection: str, serialized: SerializedTable) -> int:
    ensure_collection(db, collection)
    row = {
        "collection": collection,
        "hash": serialized.hash,
        "row_count": serialized.row_count,
        "facts": serialized.metadata,
    }
    dataset = insert_row(db, "datasets", row | {"created_at": get_timestamp()})
    for position, (name, column) in enumerate(serialized.columns.items()):
        values = (dataset, position, name, column.metadata, *encode_arrays(column.arrays))
        insert_rows(
            db, "dataset_columns", ("dataset", "position", "name", "facts", "layout", "arrays"), [values]
        )
        yield_write_lock(db)
    return dataset


def read_dataset(db: Database, dataset: int) -> SerializedTable:
    """Read the dataset with the row id `dataset`. Raise `CorruptValueError` unless it has its hash."""
    row = db.execute("SELECT hash, row_count, facts FROM datasets WHERE id = ?", [dataset]).fetchone()
    sql = "SELECT name, facts, layout, arrays FROM dataset_columns WHERE dataset = ? ORDER BY position"
    with suppress(*DECODING_ERRORS):
        columns = {
            name: SerializedColumn(metadata, decode_arrays(layout, arrays))
            for name, metadata, layout, arrays in db.execute(sql, [dataset])
        }
        expected_hash, row_count, table_metadata = row
        if hash_dataset(table_metadata, columns.values()) == expected_hash:
            return SerializedTable(expected_hash, row_count, table_metadata, columns)
    raise CorruptValueError(f"dataset {dataset} does not match its hash")


def load_dataset(db: Database, dataset: int) -> Table:
    """Load the dataset with the row id `dataset`, after verifying its hash."""
    sql = f"""
        SELECT total(max({_BYTES_PER_ARRAY_BYTE} * length(arrays), {_BYTES_PER_CELL} * row_count)
            + {_BYTES_PER_LABEL_BYTE} * length(dataset_columns.facts))
        FROM dataset_columns JOIN datasets ON id = dataset WHERE dataset = ?"""
    require_memory(db.execute(sql, [dataset]).fetchone()[0], "the tables")
    serialized = read_dataset(db, dataset)
    metadata = json.loads(serialized.metadata)
    table = Table(
        name=metadata["name"],
        columns={name: _deserialize_column(*column) for name, column in serialized.columns.items()},
        id_column=metadata["id_column"],
        notes=tuple(metadata["notes"]),
    )
    return track_table(table)


def load_dataset_by_hash(db: Database, collection: str, hash: str) -> Table:
    if (dataset := _find_dataset_id(db, collection, hash)) is None:
        raise NotFoundError(f'no dataset "{hash[:64]}" in the collection "{collection}"')
    return load_dataset(db, dataset)


def _find_dataset_id(db: Database, collection: str, hash: str) -> int | None:
    row = db.execute(
        "SELECT id FROM datasets WHERE collection = ? AND hash = ?", [collection, hash]
    ).fetchone()
    return row[0] if row else None


def attach_datasets(db: Database, run: int, collection: str, tables: dict[str, SerializedTable]) -> None:
    links = [(run, name, save_dataset(db, collection, serialized)) for name, serialized in tables.items()]
    insert_rows(db, "run_datasets", ("run", "name", "dataset"), links)


def list_column_names(db: Database, run: int) -> list[str]:
    sql = "SELECT dataset_columns.name FROM run_datasets JOIN dataset_columns USING (dataset) WHERE run = ?"
    return [name for (name,) in db.execute(sql, [run])]


def find_index_column(db: Database, run: int, name: str) -> str | None:
    """Return the column of the run's table `name` that was a data frame's named index, if any."""
    sql = """SELECT json_extract(facts, '$.id_column') FROM run_datasets JOIN datasets ON id = dataset
        WHERE run = ? AND name = ?"""
    return next((column for (column,) in db.execute(sql, [run, name])), None)


def load_run_datasets(db: Database, run: int, names: Collection[str] | None = None) -> dict[str, Table]:
    """Load the run's tables, or only those in `names`."""
    links = db.execute("SELECT name, dataset FROM run_datasets WHERE run = ?", [run]).fetchall()
    return {
        name: replace(load_dataset(db, dataset), is_validated=True)
        for name, dataset in links
        if names is None or name in names
    }


class DatasetSummary(NamedTuple):
    id: int
    hash: str
    row_count: int
    created_at: str


_SUMMARY_COLUMNS = "datasets.id, hash, row_count, created_at"


def list_datasets(db: Database, collection: str) -> list[DatasetSummary]:
    sql = f"""SELECT {_SUMMARY_COLUMNS} FROM datasets
        WHERE collection = ? AND NOT {IS_STAGED_DATASET} ORDER BY id"""
    return [*map(DatasetSummary._make, db.execute(sql, [collection]))]


def list_run_datasets(db: Database, run: int) -> dict[str, DatasetSummary]:
    sql = f"""
        SELECT name, {_SUMMARY_COLUMNS}
        FROM run_datasets JOIN datasets ON datasets.id = dataset WHERE run = ?"""
    return {
        name: DatasetSummary(id, hash, row_count, created_at)
        for name, id, hash, row_count, created_at in db.execute(sql, [run])
    }
