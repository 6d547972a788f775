"""The handler for uploads of tables that exceed one message. They are spooled to disk, and then parsed."""

import os
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from typing import IO, Any

from genlore_api.v1.inputs_pb2 import Columns, Dataset, UploadDatasetRequest
from genlore_core import limits
from genlore_core.errors import InputError, format_suggestion
from genlore_core.memory import add_memory
from genlore_core.spec.data import SourceSpec
from genlore_core.spec.loading import load_spec
from genlore_core.tables.loading import list_sources, parse_table
from genlore_core.tables.sources import FileSource, Source
from genlore_core.tables.table import Table
from genlore_kb.runs import datasets
from genlore_server.runs.requests.inputs import parse_spec_message, validate_collection_name
from genlore_server.runs.requests.sources import build_columns_source
from genlore_server.runs.task import import_solver
from genlore_server.transport.request_context import RequestContext, rpc


@rpc("UploadDataset")
async def upload_dataset(call: RequestContext, parts: Any) -> Dataset:
    async with aclosing(parts):
        first = await anext(parts, UploadDatasetRequest())
        if not first.HasField("header"):
            raise InputError("the first message of an upload must be its header")
        header = first.header
        collection, options, kind = await call.run_in_thread(_resolve_header, header)
        call.authorize(collection, write=True)
        # An unnamed file cannot be left behind. It is beside the database, because /tmp may be in memory.
        with tempfile.TemporaryFile(dir=call.kb.path.parent) as spool:
            batch_sizes = await _spool_parts(call, parts, spool)

            def parse_and_save() -> Dataset:
                add_memory(spool.seek(0, os.SEEK_END), "the upload")
                spool.seek(0)
                name = header.file_name[: limits.MAX_FILE_NAME_LENGTH]
                table = parse_table(
                    header.table or name, _read_spooled_source(name, spool, batch_sizes), options
                )
                with ThreadPoolExecutor(1) as importer:
                    if kind:  # a run is likely to follow; its imports need the GIL, and saving does not
                        importer.submit(import_solver, kind)
                    return _save_table(call, collection, table)

            return await call.run_in_thread(parse_and_save)


def _save_table(call: RequestContext, collection: str, table: Table) -> Dataset:
    serialized = datasets.serialize_table(table)
    with call.open_collection_write(collection) as db:
        datasets.stage_datasets(db, collection, [serialized])
        datasets.save_dataset(db, collection, serialized)
        call.audit.add_resources(collection, datasets=[serialized.hash])
        call.audit.save_change(db)
    return Dataset(id=serialized.hash, collection=collection, rows=len(table), columns=table.columns)


def _resolve_header(header: UploadDatasetRequest.Header) -> tuple[str, SourceSpec | None, str | None]:
    """Return the collection and, if the header has a spec, the table's read options and the spec's kind."""
    if not header.spec.text:
        if not header.collection:
            raise InputError("an upload's header must set spec or collection")
        validate_collection_name(header.collection)
        return header.collection, None, None
    spec = load_spec(parse_spec_message(header.spec))
    if not header.table:
        return spec.collection, None, spec.kind
    options = list_sources(spec)
    if header.table not in options:
        raise InputError(f'no table "{header.table}" in data{format_suggestion(header.table, options)}')
    return spec.collection, options[header.table], spec.kind


async def _spool_parts(
    call: RequestContext, parts: AsyncIterator[UploadDatasetRequest], spool: IO[bytes]
) -> list[int]:
    """Write the parts to `spool`. Return the byte size of each batch of rows; a file has no batches."""
    batch_sizes: list[int] = []
    size, part_types = 0, set()
    async for part in parts:
        part_types.add(part.WhichOneof("part"))
        if part_types not in ({"chunk"}, {"rows"}):
            raise InputError("after its header, an upload is either chunks of a file or batches of rows")
        data = part.chunk or part.rows.SerializeToString()
        size += len(data)
        if size > limits.MAX_UPLOAD_BYTES:
            raise InputError(f"the upload is over the limit of {limits.MAX_UPLOAD_BYTES >> 20:,} MB")
        call.memory.reserve_upload(size)
        await call.run_in_thread(spool.write, data)
        if part.rows.columns:
            batch_sizes.append(len(data))
    return batch_sizes


def _read_spooled_source(name: str, spool: IO[bytes], batch_sizes: list[int]) -> Source:
    if not batch_sizes:
        return FileSource(name, spool.read())
    return build_columns_source(Columns.FromString(spool.read(size)) for size in batch_sizes)
