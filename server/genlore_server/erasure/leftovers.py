"""The search that ends each erasure, for anything in the collection that still identifies the person."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from sqlite_utils import Database

from genlore_api.v1.upkeep_pb2 import EraseItemResponse
from genlore_core.tables.erasure.identifiers import Identifiers, is_distinctive
from genlore_core.tables.erasure.pii_matcher import PiiMatcher
from genlore_kb.admin import erasure
from genlore_kb.admin.text_search import Match, describe_dataset_match, search_collection
from genlore_kb.runs import datasets
from genlore_kb.solutions import groupings
from genlore_server.erasure.identification import Identification
from genlore_server.erasure.person import Person

# A shorter byte string occurs in numeric arrays by chance.
_MIN_BLOB_PATTERN_LENGTH = 6
_LABEL_WORD = re.compile(r"[^\W\d_]{2,}")
_GROUP_WORDS = frozenset({"group", "team", "cluster", "lab", "section", "table", "pair", "erased"})


def find_leftovers(
    db: Database, collection: str, identification: Identification
) -> Iterator[EraseItemResponse.Leftover]:
    identity = identification.identity.exclude_ids(identification.reused_ids)
    for match in _search_texts(db, collection, identity):
        is_collection_name = match.table == "collections"
        yield _build_leftover(match, "names them", "delete the collection" if is_collection_name else "")
    for match, problem in _search_datasets(db, collection, identity):
        yield _build_leftover(match, problem)
    problem = f"has the id {', '.join(sorted(identification.reused_ids))}, which several people have had"
    for match in _find_undecided(db, collection, identification):
        yield _build_leftover(match, problem)


def find_unchecked_group_names(
    db: Database, identification: Identification
) -> Iterator[EraseItemResponse.Leftover]:
    """If the person's name is unknown, report their imported groups whose names could contain it.

    A word that starts every group's name, or that is a usual word for a group, is not a person's name.
    """
    if identification.identity.names:
        return
    for input_group in identification.inputs:
        person = Person(identification.identity.exclude_ids(input_group.foreign_ids))
        for run in (run for run in input_group.runs if run.action in ("import", "score")):
            groups = groupings.load_grouping(db, run.id).groups
            first_words = {tuple(_LABEL_WORD.findall(group.name.casefold())[:1]) for group in groups}
            generic_words = _GROUP_WORDS.union(*(first_words if len(first_words) == 1 < len(groups) else ()))
            for group in (group for group in groups if any(map(person.matches_id, group.members))):
                name = person.scrub_label(group.name)
                if not generic_words.issuperset(_LABEL_WORD.findall(name.casefold())):
                    problem = f'calls their group "{name}", and no table gives their name to compare it with'
                    yield _build_leftover(
                        Match("groups", "name", [run.id], ""), problem, "erase that name too"
                    )


def _build_leftover(match: Match, problem: str, remedy: str = "") -> EraseItemResponse.Leftover:
    remedy = remedy or ("delete these runs" if match.runs else "delete the collection")
    return EraseItemResponse.Leftover(
        table=match.table,
        column=match.column,
        runs=map(str, match.runs),
        dataset=match.dataset,
        reason=f"it {problem}; if it is about this person, {remedy}",
    )


def _search_texts(db: Database, collection: str, identity: Identifiers) -> list[Match]:
    """Search for the person, ignoring short ids, short or shared name parts, and namesakes' names."""
    person = Person(
        Identifiers(
            ids=identity.ids,
            names=(identity.names | identity.misspellings) - identity.shared_names,
            name_parts=frozenset(filter(is_distinctive, identity.name_parts)),
            spellings=identity.spellings,
            shared_names=identity.shared_names,
            other_names=identity.other_names,
            other_ids=identity.other_ids,
        )
    )
    encoded = [text.encode() for text in person.names if len(text) >= _MIN_BLOB_PATTERN_LENGTH]
    blob_pattern = re.compile(b"|".join(map(re.escape, encoded)) or b"(?!)", re.IGNORECASE)

    @lru_cache(10_000)
    def is_in_text(text: str) -> bool:
        return person.is_mentioned_in(text) or person.scrub_label(text) != text

    def is_match(value: str | bytes) -> bool:
        return is_in_text(value) if isinstance(value, str) else blob_pattern.search(value) is not None

    return search_collection(db, collection, is_match)


def _search_datasets(db: Database, collection: str, identity: Identifiers) -> Iterator[tuple[Match, str]]:
    """Find what a text search cannot decide: ids stored as numbers, and headers with a namesake's name."""
    numeric_ids = [float(id) for id in identity.ids if id.isdecimal()]
    shared_names = frozenset(filter(is_distinctive, identity.shared_names))
    mentions = PiiMatcher(replace(Identifiers(), names=shared_names, other_names=identity.other_names))
    for dataset in datasets.list_datasets(db, collection) if numeric_ids or shared_names else ():
        for name, column in datasets.load_dataset(db, dataset.id).columns.items():
            if np.isin(column.numbers, numeric_ids).any():
                match = describe_dataset_match(db, "dataset_columns", "arrays", dataset.id)
                yield match, f'has a number equal to their id in the column "{name}"'
            if mentions.redact_text(name) != name:
                match = describe_dataset_match(db, "dataset_columns", "name", dataset.id)
                yield match, "has a header with a name that they share with somebody else"


def _find_undecided(db: Database, collection: str, identification: Identification) -> Iterator[Match]:
    """Find results and rosters that have a reused id, and no name or email that shows whose it is."""
    run_ids = [
        run.id
        for input_group in identification.inputs
        if input_group.foreign_ids & identification.reused_ids and not input_group.is_other_person
        for run in input_group.runs
    ]
    if matching_runs := erasure.find_runs_with_member(db, run_ids, identification.reused_ids):
        yield Match("member_blocks", "items", matching_runs, "")
    stored_ids = {dataset.id for dataset in datasets.list_datasets(db, collection)}
    for input_group in identification.undecided:
        dataset = next(iter(input_group.datasets.values()))
        if dataset.id in stored_ids and not {run.id for run in input_group.runs} & set(matching_runs):
            yield describe_dataset_match(db, "dataset_columns", "arrays", dataset.id)
