"""Resolve the person to erase, and decide which ids are theirs in each of a collection's inputs."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlite_utils import Database

from genlore_core.errors import InputError, format_list
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.spec.models import Spec
from genlore_core.tables.erasure.header_mentions import plan_header_changes
from genlore_core.tables.erasure.identifier_collection import (
    collect_identifiers,
    collect_other_people,
    get_roster,
)
from genlore_core.tables.erasure.identifiers import (
    Identifiers,
    is_distinctive,
    make_name_key,
    remove_overlaps,
)
from genlore_core.tables.erasure.person_resolution import Cluster, Record, Resolution, Roster, resolve_person
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.sql import MAX_ROW_ID


@dataclass(eq=False)
class InputGroup:
    """The runs that share a spec and datasets, or an uploaded dataset that no run has read.

    Grouping them means that a thousand runs of one spec on one table are examined once.
    """

    text: SpecText | None
    spec: Spec[Any] | None
    datasets: dict[str, datasets.DatasetSummary]
    runs: list[StoredRun]
    roster: Roster | None = None
    foreign_ids: frozenset[str] = field(default_factory=frozenset)
    """The person's ids that belong, or may belong, to another person in this input."""
    is_other_person: bool = False
    """Whether the roster shows that a reused id belongs to another person in this input."""

    def load_tables(self, db: Database) -> dict[str, Table]:
        return {name: datasets.load_dataset(db, dataset.id) for name, dataset in self.datasets.items()}


class Identification(NamedTuple):
    identity: Identifiers
    inputs: list[InputGroup]
    reused_ids: frozenset[str]
    """The person's ids that another person has also had."""
    undecided: list[InputGroup]
    """Inputs whose roster has a reused id, and nothing that tells whose it is."""


def identify_person(db: Database, collection: str, query: str) -> Identification:
    """Collect the person's identifiers. Raise `InvalidStateError` if `query` matches several people."""
    inputs = _list_inputs(db, collection)
    resolution = resolve_person(query, list(dict.fromkeys(i.roster for i in inputs if i.roster)))
    if len(resolution.matches) > 1:
        raise InvalidStateError(_describe_ambiguity(query, collection, resolution, inputs))
    records = next(iter(resolution.matches), [])
    reused_ids = frozenset(record.id for record in resolution.others)
    own_ids = sorted({record.id for record in records} - reused_ids - {""}) if records else [query]

    identity = Identifiers() if records else _interpret_query(query)
    visited_rosters, header_rows = set(), set[tuple[str, ...]]()
    for input_group in inputs:
        own_records = _select_records(records, input_group)
        rows = [row for record in own_records for row in record.rows]
        if input_group.roster and input_group.roster not in visited_rosters:
            visited_rosters.add(input_group.roster)
            if input_group.spec or input_group.roster.table.id_column:
                identity |= collect_other_people(input_group.roster.table, rows)
        tables = input_group.load_tables(db)
        header_rows |= {tuple(table.columns) for table in tables.values()}
        for item in [own_records[0].id] if own_records else own_ids or [""]:
            identity |= collect_identifiers(item, input_group.spec, tables, rows)

    # A short secondary id, such as a Canvas id, can equal a classmate's primary id.
    clashing_ids = reused_ids | {
        id
        for id in identity.short_ids
        for record in records
        if record.id and any(other != record for other in record.roster.find_by_id(id))
    }
    for input_group in inputs:
        input_group.foreign_ids = clashing_ids - {
            record.id for record in _select_records(records, input_group)
        }
        input_group.is_other_person = bool(_select_records(resolution.others, input_group))
    _inherit_from_trials(inputs)
    undecided = [input_group for input_group in inputs if _select_records(resolution.undecided, input_group)]
    return Identification(
        _demote_column_names(remove_overlaps(identity), header_rows), inputs, reused_ids, undecided
    )


def _demote_column_names(identity: Identifiers, header_rows: set[tuple[str, ...]]) -> Identifiers:
    """Treat an id that is also an unrelated column's name, such as `mark`, as a short id."""
    words = {id for id in identity.ids if not is_distinctive(id)}
    demoted = set()
    for headers in (headers for headers in header_rows if not words.isdisjoint(map(normalize_text, headers))):
        table = Table("", {header: Column(header, "numbers") for header in headers})
        demoted |= words.intersection(
            map(normalize_text, set(headers) - plan_header_changes(table, identity).keys())
        )
    return replace(identity, ids=identity.ids - demoted, short_ids=identity.short_ids | demoted)


def _interpret_query(query: str) -> Identifiers:
    """Interpret a query that matches no roster: as an id, and also as a name if it has several words."""
    identity = collect_identifiers(query, None, {})
    if " " not in make_name_key(query) or any(
        character.isdecimal() or character == "@" for character in query
    ):
        return identity
    return replace(identity, names=frozenset([make_name_key(query)]), spellings=frozenset([query]))


def _select_records(records: list[Record], input_group: InputGroup) -> list[Record]:
    return [record for record in records if record.roster is input_group.roster]


def _inherit_from_trials(inputs: list[InputGroup]) -> None:
    """Give each experiment, which has no tables of its own, the foreign ids of all its trials."""
    trials = defaultdict(list)
    for input_group in inputs:
        for parent in {run.parent for run in input_group.runs}:
            trials[parent].append(input_group)
    for input_group in (input_group for input_group in inputs if not input_group.datasets):
        if children := [c for run in input_group.runs if run.kind == "experiments" for c in trials[run.id]]:
            input_group.foreign_ids = frozenset().union(*(child.foreign_ids for child in children))


def _list_inputs(db: Database, collection: str) -> list[InputGroup]:
    runs_by_input = defaultdict(list)
    for run in runs.list_runs(db, [collection], None, None, MAX_ROW_ID):
        run_datasets = tuple(datasets.list_run_datasets(db, run.id).items())
        runs_by_input[run.spec, run.spec_file, tuple(run.overrides), run_datasets].append(run)
    inputs = []
    for (spec_id, file, overrides, run_datasets), group_runs in runs_by_input.items():
        text = spec = None
        if spec_id is not None:
            text = SpecText(runs.load_spec_text(db, spec_id), file, overrides)
            with suppress(InputError):  # an experiment file, or a spec that an earlier erasure invalidated
                spec = load_spec(text)
        inputs.append(InputGroup(text, spec, dict(run_datasets), group_runs))
    # With no spec to say which table is the roster, each table is an input of its own.
    read_ids = {
        dataset.id for i in inputs if i.spec or len(i.datasets) == 1 for dataset in i.datasets.values()
    }
    inputs += [
        InputGroup(None, None, {"upload": dataset}, [])
        for dataset in datasets.list_datasets(db, collection)
        if dataset.id not in read_ids
    ]
    rosters: dict[object, Roster | None] = {}
    for input_group in inputs:
        name, options = next(iter(input_group.spec.data.items() if input_group.spec else ()), (None, None))
        if name is None and len(input_group.datasets) == 1:
            [name] = input_group.datasets
        if name and (dataset := input_group.datasets.get(name)):
            key = dataset.id, options and (options.id, options.name, repr(options.read))
            if key not in rosters:
                table = get_roster(input_group.spec, {name: datasets.load_dataset(db, dataset.id)})
                rosters[key] = None if table is None else Roster(table)
            input_group.roster = rosters[key]
    return inputs


def _describe_ambiguity(query: str, collection: str, resolution: Resolution, inputs: list[InputGroup]) -> str:
    people = [cluster for cluster in resolution.matches if any(r.names or r.emails for r in cluster)]
    name_keys = [make_name_key(_get_name(cluster)) for cluster in people]
    descriptions = []
    for cluster in people:
        name, id = _get_name(cluster), next((record.id for record in cluster if record.id), "")
        email = next((email for record in cluster for email in record.emails), "")
        is_unique = name and name_keys.count(make_name_key(name)) == 1
        selector = name if is_unique else email or (f"{name} ({id})" if id else name)
        run_ids = sorted(
            run.id
            for input_group in inputs
            if _select_records(cluster, input_group)
            for run in input_group.runs
        )
        noun = "runs" if len(run_ids) > 1 else "run"
        location = f"{noun} {format_list(run_ids)}" if run_ids else "an uploaded table"
        descriptions.append(f'"{selector}" ({location})')
    return (
        f'"{query}" stands for more than one person in "{collection}", so nothing was erased: '
        f"{', '.join(sorted(descriptions))}. Erase one of them by the quoted text, which changes only that "
        "person's tables and runs; if they are the same person, erase each in turn"
    )


def _get_name(cluster: Cluster) -> str:
    return next((name for record in cluster for name in record.names), "")
