"""Load the roster of a stored grouping. Names are read from it on demand, so erasure finds no copy."""

from typing import Any

from sqlite_utils import Database

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.groups.importer import IMPORTED_TABLE_NAME
from genlore_core.results.groupings import Grouping
from genlore_core.spec.loading import SpecText
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import list_sources, transform_tables
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import get_names_by_id
from genlore_core.tables.transforms.record_linkage import is_name_header
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.runs.task import load_run_spec


def list_lineage(db: Database, run: StoredRun) -> list[StoredRun]:
    """Return the run, then the run that it repairs or edits, and so on back to the original."""
    lineage = [run]
    while run.action in ("repair", "reoptimize", "score") and run.parent is not None:
        lineage.append(run := runs.get_run(db, run.parent))
    return lineage


def load_roster_spec(db: Database, run: StoredRun) -> Spec[Any] | None:
    """Load the run's spec with only its first table. Return None if it has no valid spec."""
    if run.spec is None:
        return None
    try:
        return select_first_table(
            load_run_spec(
                SpecText(runs.load_spec_text(db, run.spec), run.spec_file, run.overrides), run.seconds
            )
        )
    except InputError:  # such as after a term's plugin was uninstalled
        return None


def select_first_table(spec: Spec[Any]) -> Spec[Any]:
    return spec.model_copy(update={"data": dict(list(spec.data.items())[:1])})


def transform_roster(spec: Spec[Any], parsed: dict[str, Table]) -> Table | None:
    """Return the spec's first table after `join`, `read` and `where`, or None if that raises an error."""
    try:
        tables = transform_tables(
            select_first_table(spec), parsed, Definitions(spec.let, DiagnosticCollector())
        )
    except InputError:
        return None
    return next(iter(tables.values()), None)


def load_items(db: Database, run: StoredRun) -> Table | None:
    """Load the run's item table. Return None if it was not stored, or an erasure has invalidated it."""
    if run.spec is None:
        return datasets.load_run_datasets(db, run.id).get(IMPORTED_TABLE_NAME)
    if (spec := load_roster_spec(db, run)) is None:
        return None
    return transform_roster(spec, datasets.load_run_datasets(db, run.id, list_sources(spec)))


def load_group_names(db: Database, run: StoredRun) -> set[str] | None:
    """Return the names in the run's table of groups. Return None if it has none that can be read."""
    if run.spec is None:
        return None
    try:
        spec = load_run_spec(
            SpecText(runs.load_spec_text(db, run.spec), run.spec_file, run.overrides), run.seconds
        )
        if not (key := getattr(spec.encoding, "groups", None)) or key not in spec.data:
            return None
        spec = spec.model_copy(update={"data": {**select_first_table(spec).data, key: spec.data[key]}})
        parsed = datasets.load_run_datasets(db, run.id, list_sources(spec))
        table = transform_tables(spec, parsed, Definitions(spec.let, DiagnosticCollector()))[key]
        return set(table.get_raw_column("name").to_texts())
    except InputError:
        return None


def load_names(db: Database, run: StoredRun, grouping: Grouping) -> dict[str, str]:
    """Return the names of the run's items by id, including those that a repair removed."""
    names = _load_roster_names(db, run)
    if run.parent is not None and (removed := [move.id for move in grouping.moves if not move.target]):
        previous_names = _load_roster_names(db, runs.get_run(db, run.parent))
        names = {item: previous_names[item] for item in removed if item in previous_names} | names
    return names


def _load_roster_names(db: Database, run: StoredRun) -> dict[str, str]:
    """Load the table only if it can have names, since most large tables have none."""
    headers = datasets.list_column_names(db, run.id)
    if (spec := load_roster_spec(db, run)) is not None:
        for options in spec.data.values():
            headers += ["name"] if options.name else options.read
    items = load_items(db, run) if any(map(is_name_header, headers)) else None
    return {} if items is None else dict(get_names_by_id(items))
