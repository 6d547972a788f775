"""Sending tables: inline in a request if they fit, and otherwise as uploads."""

from collections.abc import Callable, Iterator
from functools import cache

from genlore._connection import Connection
from genlore._specs import list_table_options
from genlore._tables import Content, TableLike, TableOptions, build_file_message, load_content
from genlore_api.v1.inputs_pb2 import Dataset, Spec, Table, UploadDatasetRequest

Header = UploadDatasetRequest.Header

MAX_INLINE_BYTES = 48 << 20  # under the server's limit for a message


class UploadsMixin(Connection):
    def upload(self, table: TableLike, collection: str) -> Dataset:
        """Store a table once, to pass in `data=` or name in a spec as {dataset: ID}."""
        return self._upload_content(load_content(table), Header(collection=collection))

    def _prepare_spec_table(self, table: TableLike, spec: Spec, key: str, remaining_bytes: int) -> Table:
        """Return the message for the spec's table that has `key` in a request."""
        return self._inline_or_upload(
            table,
            lambda: Header(spec=spec, table=key),
            lambda: list_table_options(spec).get(key, TableOptions()),
            remaining_bytes,
        )

    def _prepare_new_rows(self, table: TableLike, find_source: Callable[[], tuple[str, Spec]]) -> Table:
        """Return the message for rows that are read like the first table of a stored run.

        Args:
            find_source: Returns the run's collection and spec. It is called only if they are needed.
        """
        get_source = cache(find_source)

        def get_header() -> Header:
            collection, spec = get_source()
            key = next(iter(list_table_options(spec)))
            return Header(collection=collection, spec=spec, table=key)

        def get_options() -> TableOptions:
            options = list_table_options(get_source()[1])[get_header().table]
            # Another SQLite file may have one table, under another name.
            name = options.get_text("table") or options.name
            return TableOptions(name, {**options.keys, "table": None}, is_id_optional=True)

        return self._inline_or_upload(table, get_header, get_options)

    def _inline_or_upload(
        self,
        table: TableLike,
        get_header: Callable[[], Header],
        get_options: Callable[[], TableOptions] = TableOptions,
        remaining_bytes: int | None = None,
    ) -> Table:
        """Return the table inline if it fits in `remaining_bytes`. Otherwise upload it, and return its id."""
        if isinstance(table, Dataset):
            return Table(dataset=table.id)
        content = load_content(table, get_options)
        if content.byte_count > (MAX_INLINE_BYTES if remaining_bytes is None else remaining_bytes):
            return Table(dataset=self._upload_content(content, get_header()).id)
        return Table(file=build_file_message(content))

    def _upload_content(self, content: Content, header: Header) -> Dataset:
        header.file_name = content.name

        def generate_parts() -> Iterator[UploadDatasetRequest]:
            yield UploadDatasetRequest(header=header)
            for chunk in content.iterate_chunks():
                yield UploadDatasetRequest(chunk=chunk)

        dataset: Dataset = self._call_unary(self.knowledge_base.UploadDataset, generate_parts)
        return dataset
