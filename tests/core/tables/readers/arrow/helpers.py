import io

import pyarrow as pa
import pyarrow.parquet as pq

from tests.core.tables.helpers import read_table


def write_stream(columns, compression=None, batch_rows=None):
    table, file = pa.table(columns), io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(file, table.schema, options=options) as writer:
        writer.write_table(table, batch_rows)
    return file.getvalue()


def write_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def read_stream(columns, **options):
    return read_table(write_stream(columns, batch_rows=2), "t.arrow", **options)
