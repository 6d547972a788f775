"""The file that `--out` names."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from genlore import Client, Run
from genlore._output_files import check_output_path
from genlore._requests import RunOptions
from genlore._specs import build_spec_message, list_table_files
from genlore_cli.output import print_warning


class OutputFile(NamedTuple):
    path: Path
    force: bool


def prepare_output(path: Path | None, force: bool, inputs: Iterable[object] = ()) -> OutputFile | None:
    """Check `--out` before the command does its work, so that no search is spent on a refused file."""
    if path is None:
        return None
    check_output_path(path, inputs, force)
    return OutputFile(path, force)


def list_input_files(spec: Path | None, options: RunOptions) -> Iterable[object]:
    """Yield the spec, the files that it names with and without `--set`, and those of `--data`."""
    yield spec
    yield from list_table_files(spec, build_spec_message(spec)).values()
    yield from list_table_files(spec, build_spec_message(spec, options.get("overrides", ()))).values()
    yield from (options.get("data") or {}).values()


def export_run(
    client: Client,
    run: Run | str,
    output: OutputFile,
    format: str = "",
    options: Mapping[str, str] | None = None,
    allow_infeasible: bool = False,
) -> None:
    notes = client.write_run(
        run, output.path, format, force=output.force, allow_infeasible=allow_infeasible, **options or {}
    )
    for note in notes:
        print_note(note)
    breaks_constraints = isinstance(run, Run) and not run.feasible
    print_warning(f"Wrote {output.path}" + ", which breaks constraints" * breaks_constraints)


def print_note(note: str) -> None:
    print_warning(f"Note: {note}")
