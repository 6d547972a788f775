"""Checking specs, and starting, following and reading runs."""

import io
import json
import os
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, BinaryIO, Unpack

from genlore._output_files import (
    check_output_path,
    get_output_format,
    open_output,
    write_file_parts,
    write_output,
)
from genlore._requests import RequestsMixin, RunOptions
from genlore._specs import SpecLike
from genlore.errors import ConstraintsNotMet, GenloreError, InvalidInput
from genlore.listings import RunListing
from genlore.run import Run, RunOrId, collect_input_frames, get_run_id
from genlore_api.v1 import runs_pb2 as pb
from genlore_api.v1.inputs_pb2 import CheckSpecResponse, GetSpecSchemaRequest
from genlore_api.v1.preview_pb2 import PreviewTablesResponse


class RunsMixin(RequestsMixin):
    def optimize(self, spec: SpecLike, *, timeout: float | None = None, **options: Unpack[RunOptions]) -> Run:
        """Run a spec and wait. Shortly before `timeout`, it returns the best solution so far."""
        request = self._build_run_request(spec, **options)
        return self._call_for_run(
            self.solver.Optimize, request, collect_input_frames(options.get("data")), timeout
        )

    def check(self, spec: SpecLike, **options: Unpack[RunOptions]) -> CheckSpecResponse:
        """Validate a spec and its tables. Every error is in `.mistakes`."""
        report: CheckSpecResponse = self._call_unary(
            self.solver.CheckSpec, self._build_run_request(spec, **options)
        )
        return report

    def preview_tables(self, spec: SpecLike, **options: Unpack[RunOptions]) -> PreviewTablesResponse:
        """Show how a spec's tables are read, and list the unmatched names and replies with suggestions."""
        preview: PreviewTablesResponse = self._call_unary(
            self.solver.PreviewTables, self._build_run_request(spec, **options)
        )
        return preview

    def spec_schema(self) -> Any:
        """The JSON Schema of specs."""
        return json.loads(self._call_unary(self.solver.GetSpecSchema, GetSpecSchemaRequest()).data)

    def start(self, spec: SpecLike, **options: Unpack[RunOptions]) -> Run:
        """Queue a run and return at once."""
        request = self._build_run_request(spec, **options)
        return self._call_for_run(self.solver.StartRun, request, collect_input_frames(options.get("data")))

    def watch(self, run: RunOrId, on_progress: Callable[[pb.Progress], object] | None = None) -> Run:
        """Follow a run to its end, and return it however it ended."""
        for event in self._call_streaming(self.solver.WatchRun, pb.WatchRunRequest(run=get_run_id(run))):
            if on_progress and event.HasField("progress"):
                on_progress(event.progress)
        return Run(event.run, self._get_handle(), collect_input_frames(None, run))

    def wait(self, run: RunOrId, on_progress: Callable[[pb.Progress], object] | None = None) -> Run:
        """Follow a run to its end, and raise as `optimize` does."""
        return raise_for_status(self.watch(run, on_progress))

    def cancel(self, run: RunOrId) -> Run:
        """Stop a run. It keeps its best so far."""
        request = pb.CancelRunRequest(run=get_run_id(run))
        return self._call_for_run(self.solver.CancelRun, request, collect_input_frames(None, run))

    def get_solution(self, run: RunOrId, solution: int) -> Run:
        """Return one solution of a Pareto front, numbered from 1. Every method that takes a run takes it."""
        stored = self.get_run(run)
        if not stored.front:
            raise InvalidInput(f"run {stored.id} has no front to choose a solution from")
        if not 1 <= solution <= len(stored.front):
            raise InvalidInput(
                f"solution must be from 1 to {len(stored.front)} in run {stored.id}, got {solution}"
            )
        request = pb.GetRunRequest(run=stored.front[solution - 1].run)
        return self._call_for_run(self.knowledge_base.GetRun, request, collect_input_frames(None, run))

    def list_runs(self, collection: str = "", state: str = "") -> RunListing:
        """List runs, newest first, without terms or solutions."""
        if state and state.upper() not in pb.Run.State.keys():  # noqa: SIM118
            raise InvalidInput(
                f"state must be one of {', '.join(pb.Run.State.keys()[1:]).lower()}, got {state!r}"
            )
        request = pb.ListRunsRequest(collection=collection, state=state.upper() or None, page_size=200)
        handle = self._get_handle()

        def iterate_runs(client: RunsMixin) -> Iterator[Run]:
            messages = client._iterate_pages(client.knowledge_base.ListRuns, copy(request), "runs")
            return (Run(message, handle) for message in messages)

        return RunListing(handle, iterate_runs)

    def export(
        self,
        /,
        run: RunOrId,
        path: str | os.PathLike[str] | None = None,
        format: str = "",
        *,
        force: bool = False,
        allow_infeasible: bool = False,
        on_note: Callable[[str], object] = warnings.warn,
        **options: str,
    ) -> bytes:
        """Return a result as a file, and write it to `path` if one is given. See also `write_run`.

        Args:
            format: By default, the extension of `path`.
            force: Lets `path` replace one of the run's input files.
            allow_infeasible: Write an LMS format or `names` even though the run breaks constraints.
            on_note: Receives each note about the file, such as who is missing from it.
            options: Settings of the format.
        """
        if path:
            check_output_path(path, self.list_run_files(run), force)
        file = io.BytesIO()
        format = format or (get_output_format(path) if path else "")
        notes = self._receive_export(run, file, format, allow_infeasible, options)
        if path:
            write_output(path, file.getvalue())
        for note in notes:
            on_note(note)
        return file.getvalue()

    def write_run(
        self,
        /,
        run: RunOrId,
        path: str | os.PathLike[str],
        format: str = "",
        *,
        force: bool = False,
        allow_infeasible: bool = False,
        **options: str,
    ) -> list[str]:
        """As `export`, without holding the file in memory. Returns the notes about it."""
        check_output_path(path, self.list_run_files(run), force)
        with open_output(path) as file:
            return self._receive_export(
                run, file, format or get_output_format(path), allow_infeasible, options
            )

    def _receive_export(
        self, run: RunOrId, file: BinaryIO, format: str, allow_infeasible: bool, options: dict[str, str]
    ) -> list[str]:
        request = pb.ExportRunRequest(run=get_run_id(run), format=format, options=options)
        request.allow_infeasible = str(allow_infeasible).lower() == "true"  # it may be text, like an option
        return write_file_parts(self._call_streaming(self.knowledge_base.StreamRunExport, request), file)


def raise_for_status(run: Run) -> Run:
    """Return a finished run if it has a feasible result, and raise otherwise."""
    if run.stop_reason == "refused":
        raise InvalidInput(run.error)
    if run.score is None:
        raise GenloreError(f"run {run.id} has no result: {run.error}")
    if not run.feasible:
        raise ConstraintsNotMet(run)
    return run
