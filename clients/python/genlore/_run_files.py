"""Finding a stored run's files as they are now, for a repair or a score."""

import filecmp
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from genlore._source_manifest import FileRecord, SourceManifest, decode_manifest
from genlore._specs import (
    START_TABLE_KEY,
    build_spec_message,
    list_table_files,
    list_table_origins,
    parse_yaml_untyped,
)
from genlore.errors import InvalidInput
from genlore_api.v1.groupings_pb2 import RunInputs
from genlore_api.v1.inputs_pb2 import Spec

_STORED_OPTION = "--stored (stored=True in Python)"


class RunFiles:
    """The local files of one stored run. It opens only those that this user named for that run."""

    def __init__(self, run_id: str, inputs: RunInputs, kb_directory: str) -> None:
        self._run_id = run_id
        self._inputs = inputs
        self._kb_directory = kb_directory
        manifest = decode_manifest(inputs.source_manifest) if inputs.HasField("source_manifest") else None
        unlocated = dict.fromkeys(list_table_files(None, inputs.spec), FileRecord())
        self._manifest = manifest or SourceManifest(None, unlocated)

    def list_paths(self) -> list[Path]:
        """Return everywhere that the run's files may be, for an output to avoid. Nothing is opened."""
        records = [self._manifest.spec, self._manifest.grouping, *self._manifest.tables.values()]
        paths = [
            path for record in records if record and record.path for path in self._list_candidates(record)
        ]
        if paths:
            return paths
        spec = self._inputs.spec
        return [Path(spec.file_name), *list_table_files(None, spec).values()] if spec.text else []

    def check_spec_file(self) -> None:
        """Raise InvalidInput if the spec file was edited, since the edit may be meant for a later run."""
        if (record := self._manifest.spec) is None:
            return
        for path in filter(Path.is_file, self._list_candidates(record)):
            if not record.matches_file(path) and (
                parse_yaml_untyped(build_spec_message(path).text)
                != parse_yaml_untyped(self._inputs.spec.text)
            ):
                raise InvalidInput(
                    f"{path} has been edited since run {self._run_id}. To use it as it is now, name it as "
                    f"the spec (`repair {self._run_id} --spec FILE`, or `score FILE GROUPING`), with any "
                    f"--data and --set that it needs. To use the run's own spec and tables, add "
                    f"{_STORED_OPTION}, and name each changed table with --data"
                )

    def find_tables(
        self, spec: Spec, named: Mapping[str, Path], provided_tables: Collection[str]
    ) -> dict[str, Path]:
        """Return the files to send, by key. The server uses the run's stored table for every other key.

        Args:
            spec: The spec and all overrides of the new run.
            named: The files that the caller's own spec or overrides name.
            given: The keys of the tables that the caller passed as data.
        """
        records = self._select_records(spec)
        paths, problems = {}, []
        for key in (key for key in {**records, **named} if key not in provided_tables):
            try:
                path = named.get(key) or self._locate_file(key, records[key])
                if not self._is_superseded_by_erasure(key, path):
                    paths[key] = path
            except InvalidInput as error:
                problems.append(str(error))
        if problems:
            advice = f"To use the tables that run {self._run_id} stored instead, add {_STORED_OPTION}."
            raise InvalidInput("\n".join([*problems, advice]))
        return paths

    def build_inherited_manifest(self, spec: Spec) -> SourceManifest:
        """Return the records that a new run takes over for whatever it does not read again."""

        def inherit_record(record: FileRecord) -> FileRecord:
            existing = filter(Path.is_file, self._list_candidates(record))
            return record._replace(
                path=str(next(existing, record.path)),
                predates_erasure=record.predates_erasure or self._inputs.predates_erasure,
            )

        tables = {key: inherit_record(record) for key, record in self._select_records(spec).items()}
        return SourceManifest(self._manifest.spec and inherit_record(self._manifest.spec), tables)

    def _select_records(self, spec: Spec) -> dict[str, FileRecord]:
        """Leave out each table that `spec` no longer has, or takes from somewhere else."""
        before, after = list_table_origins(self._inputs.spec), list_table_origins(spec)
        return {
            key: record
            for key, record in self._manifest.tables.items()
            if key != START_TABLE_KEY and after.get(key) in (before.get(key), {})
        }

    def _list_candidates(self, record: FileRecord) -> list[Path]:
        """If the knowledge base has moved, the file may have moved with it."""
        if not record.path:
            return []
        previous, current = self._manifest.kb_directory, self._kb_directory
        if not (previous and current):
            return [Path(record.path)]
        moved = os.path.normpath(Path(current, os.path.relpath(record.path, previous)))
        return [Path(path) for path in dict.fromkeys([moved, record.path])]

    def _locate_file(self, key: str, record: FileRecord) -> Path:
        existing = [path for path in self._list_candidates(record) if path.is_file()]
        if not record.path:
            raise InvalidInput(
                f'cannot tell whether the file of "{key}" has changed: run {self._run_id} has no record of '
                f"its location from this user. Name it with --data {key}=FILE, or name the run's spec file"
            )
        if not existing:
            raise InvalidInput(
                f'run {self._run_id} read "{key}" from {record.path}, which has been moved or deleted. '
                f"Name the file with --data {key}=FILE"
            )
        if len(existing) > 1 and not filecmp.cmp(existing[0], existing[1], shallow=False):
            raise InvalidInput(
                f'the knowledge base has moved since run {self._run_id}, so "{key}" could be '
                f"{existing[0]} or {existing[1]}, which differ. Name the file with --data {key}=FILE"
            )
        return existing[0]

    def _is_superseded_by_erasure(self, key: str, path: Path) -> bool:
        """After an erasure, the stored table stands for an unchanged file, and a changed one is refused."""
        record = self._manifest.tables.get(key, FileRecord())
        if not (self._inputs.predates_erasure or record.predates_erasure) or not path.is_file():
            return False
        if record.matches_file(path):
            return True
        raise InvalidInput(
            f"somebody has been erased from the collection of run {self._run_id}, and {path} is not "
            "known to be the version that the run read, so it could bring them back. Remove them from it, "
            f"and name it with --data {key}=FILE"
        )
