"""Converts a request's `Table` messages to table sources."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from genlore_api.v1 import inputs_pb2
from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Floats
from genlore_core.memory import add_memory
from genlore_core.tables.sources import ColumnsSource, FileSource, Source
from genlore_core.tables.table import Table
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import NotFoundError
from genlore_kb.runs import datasets

_BYTES_PER_TEXT = 64


def build_source(kb: KnowledgeBase, collection: str, table: inputs_pb2.Table) -> Source:
    match table.WhichOneof("source"):
        case "file":
            return FileSource(table.file.name[-limits.MAX_FILE_NAME_LENGTH :], table.file.data)
        case "columns":
            return build_columns_source([table.columns])
        case "dataset":
            return load_dataset(kb, collection, table.dataset)
    raise InputError("a table must set one of file, columns or dataset")


def build_columns_source(batches: Iterable[inputs_pb2.Columns]) -> ColumnsSource:
    """Concatenate batches of rows, each of which is given by column."""
    numbers: dict[str, list[Floats]] = {}
    texts: dict[str, list[str]] = {}
    for batch in batches:
        text_count = sum(len(column.texts) for column in batch.columns)
        add_memory(2 * batch.ByteSize() + _BYTES_PER_TEXT * text_count, "the cells in the request")
        names = [column.name for column in batch.columns]
        if len(names) > limits.MAX_COLUMNS:
            raise InputError(f"a table must have at most {limits.MAX_COLUMNS:,} columns, got {len(names):,}")
        if len(set(names)) < len(names):
            [(duplicate, count)] = Counter(names).most_common(1)
            raise InputError(f'column names must be unique, got {count} columns named "{duplicate[:60]}"')
        if texts and names != list(texts):
            raise InputError(
                f"every batch of rows must have the same columns: expected {list(texts)}, got {names}"
            )
        for column in batch.columns:
            cells = texts.setdefault(column.name, [])
            cells.extend(column.texts)
            if column.numbers:
                numbers.setdefault(column.name, []).append(np.array(column.numbers, np.float64))
            if cells and column.name in numbers:
                raise InputError(f'the column "{column.name[:60]}" has both numbers and texts; set only one')
    return ColumnsSource(
        {name: np.concatenate(numbers[name]) if name in numbers else texts[name] for name in texts}
    )


def load_dataset(kb: KnowledgeBase, collection: str, dataset_id: str) -> Table:
    try:
        with kb.read_transaction() as db:
            return datasets.load_dataset_by_hash(db, collection, dataset_id)
    except NotFoundError as error:
        raise InputError(str(error), dataset_id) from None
