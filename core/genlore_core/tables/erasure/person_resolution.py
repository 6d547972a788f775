"""Entity resolution: decide which rows of a collection's rosters are one person, since ids may be reused."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from genlore_core.memory import track_memory
from genlore_core.tables.erasure.identifier_collection import find_rows_by_id
from genlore_core.tables.erasure.identifiers import (
    get_identifying_columns,
    is_short_id,
    make_name_key,
    match_rows,
)
from genlore_core.tables.populations import is_same_name
from genlore_core.tables.table import Table, normalize_text
from genlore_core.tables.transforms.record_linkage import get_name_columns, list_full_names

_NAME_AND_ID = re.compile(r"(.+) \((.+)\)")

_BYTES_PER_CELL = 300
"""For an identifying cell: its normalized forms and their indexes."""


class Record(NamedTuple):
    """One person's identifiers in one roster."""

    roster: "Roster"
    rows: tuple[int, ...]
    id: str
    """The normalised id, or an empty string if the roster has none for the person."""
    other_ids: frozenset[str]
    """Emails and long ids that are unique in the roster."""
    names: tuple[str, ...]

    @property
    def emails(self) -> list[str]:
        return sorted(text for text in self.other_ids if "@" in text)


class Roster:
    """The identifying columns of a table with a row for each person."""

    def __init__(self, table: Table) -> None:
        identifying_names = {
            column.name for column in [*get_identifying_columns(table), *get_name_columns(table)]
        }
        track_memory(self, _BYTES_PER_CELL * len(table) * (1 + len(identifying_names)), "the rosters")
        self.table = replace(
            table, columns={name: c for name, c in table.columns.items() if name in identifying_names}
        )
        self._id_columns = get_identifying_columns(table)
        self._names = list_full_names(table)
        self.id_column_names = {normalize_text(column.name) for column in self._id_columns}

    @cached_property
    def _ids(self) -> list[str]:
        if self.table.id_column:
            return list(map(normalize_text, self.table.ids))
        # A short value in a column such as `user_id` cannot be one of `other_ids`, so it serves as the id.
        texts = self._id_columns[0].to_texts() if self._id_columns else [""] * len(self.table)
        return [normalize_text(text) if is_short_id(text) else "" for text in texts]

    @cached_property
    def _name_keys(self) -> list[list[str]]:
        return [list(map(make_name_key, names)) for names in self._names]

    @cached_property
    def _descriptions(self) -> dict[str, str]:
        """The name, or else the email, that goes with each id."""
        emails = (column.to_texts() for column in self._id_columns if "mail" in normalize_text(column.name))
        return dict(zip(self._ids, next(chain(self._name_keys, emails), ()), strict=False))

    def has_same_population(self, other: "Roster", ignored_id: str) -> bool:
        """Whether at least half of the other ids that both have go with the same name in both."""
        shared_ids = (self._descriptions.keys() & other._descriptions.keys()) - {ignored_id}
        match_count = sum(self._descriptions[id] == other._descriptions[id] for id in shared_ids)
        return match_count * 2 >= len(shared_ids)

    def find_by_id(self, item: str) -> list[Record]:
        """Return the records with this id or email, or none if several people share it, as a tutor's
        email.
        """
        records = self._build_records(find_rows_by_id(item, self.table))
        return [record for record in records if len(records) == 1 or normalize_text(item) in record.other_ids]

    def find_by_name(self, name: str) -> list[Record]:
        key = make_name_key(name)
        rows = {row for names in self._name_keys for row, other in enumerate(names) if key and other == key}
        return self._build_records(sorted(rows))

    def _build_records(self, rows: list[int]) -> list[Record]:
        if self.table.id_column:
            ids = {self._ids[row] for row in rows} - {""}
            rows = [row for row, id in enumerate(self._ids) if id in ids] if ids else []
        rows_by_key = defaultdict(list)
        for row in rows:
            key = self._ids[row] or tuple(
                normalize_text(column.take(np.array([row])).to_texts()[0]) for column in self._id_columns
            )
            rows_by_key[key if any(key) else row].append(row)
        return [self._build_record(own_rows) for own_rows in rows_by_key.values()]

    def _build_record(self, rows: list[int]) -> Record:
        other_ids = {
            text
            for column in self._id_columns
            for text in set(map(normalize_text, column.take(np.array(rows)).to_texts())) - {"anonymous"}
            if not is_short_id(text) and match_rows(column, {text}).sum() <= len(rows)
        }
        id = self._ids[rows[0]]
        # A column that varies over one person's rows names events, not the person.
        own_names = [
            names[rows[0]] for names in self._names if len({make_name_key(names[row]) for row in rows}) == 1
        ]
        other_ids -= set() if "@" in id else {id}
        return Record(self, tuple(rows), id, frozenset(other_ids), tuple(filter(make_name_key, own_names)))


Cluster = list[Record]
"""The records of one person."""


class Resolution(NamedTuple):
    matches: list[Cluster]
    """One cluster for each person to whom the query could refer."""
    others: list[Record]
    """Records that have a match's id, and are known to be another person's."""
    undecided: list[Record]
    """Records that have such a reused id, and no name or email that determines the person."""


def resolve_person(query: str, rosters: Sequence[Roster]) -> Resolution:
    """Find the people who match `query`, which is an id, an email, a name, or `NAME (ID)`."""
    seeds = [record for roster in rosters for record in roster.find_by_id(query)]
    seeds = seeds or [record for roster in rosters for record in roster.find_by_name(query)]
    if not seeds and (parts := _NAME_AND_ID.fullmatch(query)):
        seeds = [
            r for roster in rosters for r in roster.find_by_name(parts[1]) if r.id == normalize_text(parts[2])
        ]
    clusters = _cluster_records(_collect_related(seeds, rosters))
    matches = [cluster for cluster in clusters if not set(cluster).isdisjoint(seeds)]
    if len(matches) > 1 and not any(_are_different_people(*pair) for pair in combinations(matches, 2)):
        _merge_clusters(clusters, matches)
        matches = clusters[-1:]
    ids = {record.id for cluster in matches for record in cluster} - {""}
    others: list[Record] = []
    undecided: list[Record] = []
    for cluster in clusters:
        if cluster not in matches:
            is_other = any(_are_different_people(cluster, match) for match in matches)
            (others if is_other else undecided).extend(record for record in cluster if record.id in ids)
    return Resolution(matches, others, undecided)


def _collect_related(seeds: list[Record], rosters: Sequence[Roster]) -> list[Record]:
    """Return `seeds`, and every record connected to them by a chain of equal ids, emails or names."""
    records = dict.fromkeys(seeds)
    searched_ids, searched_names = {""}, set[str]()
    while True:
        ids = {id for record in records for id in (record.id, *record.other_ids)} - searched_ids
        new_names = {name for record in records for name in record.names} - searched_names
        if not ids and not new_names:
            return list(records)
        searched_ids, searched_names = searched_ids | ids, searched_names | new_names
        for roster in rosters:
            search_results = [
                *map(roster.find_by_id, sorted(ids)),
                *map(roster.find_by_name, sorted(new_names)),
            ]
            records |= dict.fromkeys(record for matches in search_results for record in matches)


def _cluster_records(records: list[Record]) -> list[Cluster]:
    """Merge on the strongest evidence first, so that a record with no name cannot connect two people."""
    clusters: list[Cluster] = []
    for record in records:
        clusters.append([record])
        _merge_clusters(
            clusters, [c for c in clusters if any(r is record or _is_same_person(r, record) for r in c)]
        )
    for id in sorted({record.id for record in records} - {""}):
        sharing = _select_clusters(clusters, lambda record: record.id == id)  # noqa: B023
        if not any(_are_different_people(*pair) for pair in combinations(sharing, 2)):
            _merge_clusters(clusters, sharing)
    for key in sorted({make_name_key(name) for record in records for name in record.names}):
        sharing = _select_clusters(clusters, lambda record: key in map(make_name_key, record.names))  # noqa: B023
        # The same name is one person only if no roster or id column could have told them apart.
        evidence = [{x for r in c for x in (r.roster, *r.roster.id_column_names)} for c in sharing]
        if all(first.isdisjoint(second) for first, second in combinations(evidence, 2)):
            _merge_clusters(clusters, sharing)
    return clusters


def _select_clusters(clusters: list[Cluster], condition: Callable[[Record], bool]) -> list[Cluster]:
    return [cluster for cluster in clusters if any(map(condition, cluster))]


def _merge_clusters(clusters: list[Cluster], merged: list[Cluster]) -> None:
    clusters[:] = [cluster for cluster in clusters if cluster not in merged]
    clusters.append([record for cluster in merged for record in cluster])


def _is_same_person(first: Record, second: Record) -> bool:
    if first.other_ids & {second.id, *second.other_ids} or first.id in second.other_ids:
        return True
    if not first.id or first.id != second.id:
        return False
    name_pairs = [(a, b) for a in first.names for b in second.names]
    if any(make_name_key(a) == make_name_key(b) for a, b in name_pairs):
        return True
    is_similar = any(is_same_name(a, b) for a, b in name_pairs)
    is_new_email = not name_pairs and bool(first.emails and second.emails)
    return (is_similar or is_new_email) and first.roster.has_same_population(second.roster, first.id)


def _are_different_people(first: Iterable[Record], second: Cluster) -> bool:
    """Whether two unmerged clusters are known to differ: both have a name, or both have an email."""
    return any((a.names and b.names) or (a.emails and b.emails) for a in first for b in second)
