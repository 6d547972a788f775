"""Building requests: reading the files that a spec names."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict, Unpack

from genlore import _uploads
from genlore._run_files import RunFiles
from genlore._source_manifest import SourceManifest, decode_manifest, encode_manifest, record_file
from genlore._specs import (
    START_TABLE_KEY,
    Overrides,
    SpecLike,
    build_spec_message,
    find_basket_table,
    list_table_files,
)
from genlore._tables import TableLike, is_in_memory
from genlore.errors import InvalidInput, validate_integer
from genlore.run import RunOrId, get_run_id
from genlore_api.v1.groupings_pb2 import GetRunInputsRequest, ImportGroupingRequest, RunInputs
from genlore_api.v1.inputs_pb2 import RunRequest, Spec


class RunOptions(TypedDict, total=False):
    data: Mapping[str, TableLike] | None
    """Tables that replace the spec's, by name."""
    overrides: Overrides
    """Changes to the spec, such as {"encoding.count": 50} or ["encoding.count=50"]."""
    seed: int | None
    seconds: float | None
    threads: int
    request_id: str


class RequestsMixin(_uploads.UploadsMixin):
    def list_run_files(self, run: RunOrId) -> list[Path]:
        """Return the local paths that may hold the spec, tables and grouping that a run read."""
        return RunFiles(get_run_id(run), self._get_run_inputs(run), self._get_kb_directory()).list_paths()

    def _build_run_request(
        self, spec: SpecLike | None, needs_start: bool = True, /, **options: Unpack[RunOptions]
    ) -> RunRequest:
        request = self._build_empty_request(spec, options)
        tables = {**self._list_named_files(spec, request.spec), **(options.get("data") or {})}
        if not needs_start:
            tables.pop(START_TABLE_KEY, None)
        _declare_baskets(request.spec, tables)
        self._attach_tables(request, request.spec, tables, SourceManifest(record_file(spec), {}))
        return request

    def _build_revision_request(
        self, run: RunOrId, spec: SpecLike | None, stored: bool, options: RunOptions
    ) -> RunRequest:
        """Build the inputs of a repair or a score, with the run's files as they are now unless `stored`."""
        request, inputs = self._build_empty_request(spec, options), self._get_run_inputs(run)
        if inputs.kind not in ("groups", "clusters", "vectors"):
            return request  # the server refuses it, with the reason
        files = RunFiles(get_run_id(run), inputs, self._get_kb_directory())
        whole_spec, provided_tables = request.spec, dict(options.get("data") or {})
        stored = stored or not self.open_named_files
        named_paths = self._list_named_files(spec, request.spec)
        named_paths.pop(START_TABLE_KEY, None)  # a repair or a score has its own solution
        if spec is None:
            whole_spec = Spec(
                text=inputs.spec.text,
                file_name=inputs.spec.file_name,
                overrides=[*inputs.spec.overrides, *request.spec.overrides],
            )
            provided_tables = named_paths | provided_tables
            if not stored:
                files.check_spec_file()
        current_paths = {} if stored else files.find_tables(whole_spec, named_paths, provided_tables)
        manifest = files.build_inherited_manifest(whole_spec)
        if spec is not None:
            manifest = manifest._replace(spec=record_file(spec))
        self._attach_tables(request, whole_spec, current_paths | provided_tables, manifest)
        return request

    def _list_named_files(self, spec: SpecLike | None, message: Spec) -> dict[str, Path]:
        return list_table_files(spec, message) if self.open_named_files else {}

    def _get_run_inputs(self, run: RunOrId) -> RunInputs:
        inputs: RunInputs = self._call_unary(
            self.solver.GetRunInputs, GetRunInputsRequest(run=get_run_id(run))
        )
        return inputs

    def _record_grouping_file(self, request: RunRequest | ImportGroupingRequest, grouping: TableLike) -> None:
        """Add `grouping`, if it is a file, to the request's manifest."""
        if (record := record_file(grouping)) and (manifest := decode_manifest(request.source_manifest)):
            manifest = manifest._replace(grouping=record, kb_directory=self._get_kb_directory())
            if text := encode_manifest(manifest):
                request.source_manifest = text

    def _get_kb_directory(self) -> str:
        return str(self.kb_path.parent) if self.kb_path else ""

    def _build_empty_request(self, spec: SpecLike | None, options: RunOptions) -> RunRequest:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(
                f"unknown option {min(unknown)}; choose from {', '.join(RunOptions.__annotations__)}"
            )
        seed, threads = options.get("seed"), options.get("threads", 0)
        validate_integer("seed", seed, maximum=2**63 - 1)
        validate_integer("threads", threads)
        return RunRequest(
            spec=build_spec_message(spec, options.get("overrides", ())),
            seed=seed,
            seconds=options.get("seconds"),
            threads=threads,
            request_id=options.get("request_id") or str(uuid.uuid4()),
        )

    def _attach_tables(
        self, request: RunRequest, spec: Spec, tables: Mapping[str, TableLike], inherited: SourceManifest
    ) -> None:
        """Add the tables to `request`, with a manifest of their files and of those in `inherited`."""
        remaining_bytes, error_messages = _uploads.MAX_INLINE_BYTES, []
        records = {key: record for key, record in inherited.tables.items() if key not in tables}
        for key, table in tables.items():
            if record := record_file(table):
                records[key] = record
            try:
                message = self._prepare_spec_table(table, spec, key, remaining_bytes)
            except InvalidInput as error:
                error_messages.append(str(error))
                continue
            request.tables[key].CopyFrom(message)
            remaining_bytes -= message.ByteSize()
        if error_messages:
            raise InvalidInput("\n".join(dict.fromkeys(error_messages)))
        manifest = encode_manifest(SourceManifest(inherited.spec, records, self._get_kb_directory()))
        if manifest is not None:
            request.source_manifest = manifest


def _declare_baskets(spec: Spec, tables: dict[str, TableLike]) -> None:
    """Set `format: baskets` if the first table is a frame of baskets, so that new rows are read alike."""
    if not any(map(is_in_memory, tables.values())):
        return
    if (name := find_basket_table(spec)) in tables and is_in_memory(tables[name]):
        from genlore._frames import has_only_baskets, load_frame

        tables[name] = load_frame(tables[name])
        if has_only_baskets(tables[name]):
            spec.overrides.append(f"data.{name}.format=baskets")
