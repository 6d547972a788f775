"""Running experiments."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from genlore._runs import RunsMixin
from genlore._specs import (
    Overrides,
    SpecLike,
    build_spec_message,
    get_dict_or_empty,
    get_spec_directory,
    list_table_files,
    list_table_options,
    parse_yaml_untyped,
)
from genlore._tables import TableLike
from genlore.errors import InvalidInput, validate_integer
from genlore.run import Run
from genlore_api.v1.experiments_pb2 import ExperimentProgress, RunExperimentRequest
from genlore_api.v1.inputs_pb2 import Spec

_MAX_INLINE_BYTES = 32 << 20


class ExperimentsMixin(RunsMixin):
    def run_experiment(
        self,
        experiment: SpecLike,
        *,
        data: Mapping[str, TableLike] | None = None,
        overrides: Overrides = (),
        seeds: int | None = None,
        parallel: int = 0,
        on_progress: Callable[[ExperimentProgress], object] | None = None,
    ) -> Run:
        """Run an experiment, or resume it, and wait. The comparison is in the run's `.experiment`.

        `data` and `overrides` apply to every spec in it.
        """
        if not self.open_named_files:
            raise InvalidInput(
                "an experiment opens the files that it names, so it needs open_named_files=True"
            )
        validate_integer("seeds", seeds)
        validate_integer("parallel", parallel)
        request = RunExperimentRequest(
            experiment=build_spec_message(experiment, overrides), seeds=seeds, parallel=parallel
        )
        if isinstance(experiment, Mapping):
            request.experiment.file_name = "experiment"
        self._attach_files(request, get_spec_directory(experiment), data or {})
        for event in self._call_streaming(self.solver.RunExperiment, request):
            if on_progress and event.HasField("progress"):
                on_progress(event.progress)
        return Run(event.run, self._get_handle())

    def _attach_files(
        self, request: RunExperimentRequest, directory: Path, data: Mapping[str, TableLike]
    ) -> None:
        """Add the specs and tables to `request`. Malformed entries are left for the server to report."""
        remaining_bytes, unused = _MAX_INLINE_BYTES, set(data)
        for spec_index, (file, path, spec, grid) in enumerate(_load_entries(request.experiment, directory)):
            if file:
                request.specs[file].CopyFrom(Spec(text=spec.text, file_name=spec.file_name))
            declared = get_dict_or_empty(get_dict_or_empty(parse_yaml_untyped(spec.text)).get("data"))
            provided_tables = {name: table for name, table in data.items() if name in declared}
            unused -= provided_tables.keys()
            for key, position, swept, tables in _iterate_grid_tables(path, spec, grid, provided_tables):
                for name, table in tables.items():
                    message = self._prepare_spec_table(table, swept, name, remaining_bytes)
                    request.tables.add(
                        spec=spec_index, name=name, table=message, grid_key=key, grid_position=position
                    )
                    remaining_bytes -= message.ByteSize()
        if unused:
            raise InvalidInput(f'no spec in the experiment has a table "{min(unused)}"')


def list_experiment_files(experiment: Path, overrides: Overrides = ()) -> list[Path]:
    """Return the experiment file, and the spec files and tables that it names."""
    paths = [experiment]
    for entry in _load_entries(build_spec_message(experiment, overrides), experiment.parent):
        paths.append(entry.path)
        paths += [
            path
            for *_, tables in _iterate_grid_tables(entry.path, entry.spec, entry.grid, {})
            for path in tables.values()
        ]
    return paths


class _Entry(NamedTuple):
    """One of an experiment's specs."""

    file: str
    """As the experiment writes it; empty for an inline spec."""
    path: Path
    spec: Spec
    """With the experiment's overrides."""
    grid: Mapping[str, Any]


def _load_entries(source: Spec, directory: Path) -> Iterator[_Entry]:
    document = get_dict_or_empty(parse_yaml_untyped(source.text))
    collection = document.get("collection") or document.get("name") or Path(source.file_name).stem
    for entry in _list_entries(document):
        if isinstance(file := entry.get("file"), str) and file:
            spec = build_spec_message(path := directory / Path(file).expanduser())
        else:
            file, spec, path = (
                "",
                build_spec_message(get_dict_or_empty(entry.get("spec"))),
                directory / "inline",
            )
        settings, grid = (
            get_dict_or_empty(document.get(key)) | get_dict_or_empty(entry.get(key))
            for key in ("set", "grid")
        )
        spec.overrides.extend([*build_spec_message(None, settings).overrides, *source.overrides])
        spec.overrides.extend(build_spec_message(None, {"collection": collection}).overrides)
        yield _Entry(file, path, spec, grid)


def _list_entries(document: dict[str, Any]) -> list[dict[str, Any]]:
    value = document.get("specs")
    entries = value if isinstance(value, list) else [value]
    return [{"file": entry} if isinstance(entry, str) else get_dict_or_empty(entry) for entry in entries]


def _iterate_grid_tables(
    path: Path, spec: Spec, grid: Mapping[str, Any], provided_tables: Mapping[str, TableLike]
) -> Iterator[tuple[str, int, Spec, Mapping[str, TableLike]]]:
    """Yield the tables for each value of a grid key that selects data, and then the remaining ones."""
    defaults = _list_selections(path, spec)
    replaced: set[str] = set()
    for key, values in grid.items():
        grid_specs = [
            Spec(
                text=spec.text, overrides=[*spec.overrides, *build_spec_message(None, {key: value}).overrides]
            )
            for value in (values if key.split(".")[0] == "data" and isinstance(values, list) else ())
        ]
        selections = [_list_selections(path, variant) for variant in grid_specs]
        changed = {
            name
            for variant in selections
            for name in variant.keys() | defaults
            if variant.get(name) != defaults.get(name)
        }
        if repeated := changed & replaced:
            raise InvalidInput(f'only one grid key may set the file, table or query of "{min(repeated)}"')
        replaced |= changed
        for position, variant in enumerate(grid_specs):
            files = list_table_files(path, variant)
            yield key, position, variant, {name: file for name, file in files.items() if name in changed}
    default_files = {
        name: file for name, file in list_table_files(path, spec).items() if name not in replaced
    }
    yield "", 0, spec, {**default_files, **provided_tables}


def _list_selections(path: Path, spec: Spec) -> dict[str, tuple[object, ...]]:
    """Return each table's file, with the keys by which the client selects rows from an SQLite file."""
    options = list_table_options(spec)
    return {
        name: (file, options[name].get_text("table"), options[name].get_text("query"))
        for name, file in list_table_files(path, spec).items()
    }
