"""Reject a problem whose constraints depend on an entry that matched no person, or several."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.parser import parse_formula
from genlore_core.problem import Problem
from genlore_core.spec.terms import Term
from genlore_core.tables.table import Table, normalize_text
from genlore_core.tables.transforms.join import end_sentence
from genlore_core.tables.transforms.lists import ERASED
from genlore_core.tables.transforms.record_linkage import (
    NAME_KEY_HINT,
    PersonIndex,
    combine_name_parts,
    get_default_key_columns,
    get_key_texts,
    list_full_names,
)
from genlore_core.tables.transforms.unmatched import UnmatchedEntry

_MAX_REPORTED_ENTRIES = 20


def validate_entries(problem: Problem[Any], load_departed: Callable[[], Iterable[Table]]) -> None:
    """Raise an InputError that lists the unmatched entries on which a constraint depends.

    Args:
        problem: A problem whose terms are otherwise valid.
        load_departed: Returns the roster rows of the people who left in repairs. Entries may name them.
    """
    if not any(table.unmatched for table in problem.tables.values()):
        return
    items = problem.items
    # With no names to match, a fitness term on a column of names would be empty and score perfectly.
    terms = [*problem.spec.constraints, *(() if list_full_names(items) else problem.spec.fitness)]
    dependencies = [
        (term, table, entries)
        for index, term in enumerate(terms)
        for table, entries in _find_dependencies(term, problem)
        if index < len(problem.spec.constraints) or _is_missing_name_column(table, entries)
    ]
    if not dependencies:
        return
    absent = _AbsentPeople(items, [*filter(None, [items.excluded]), *load_departed()])
    diagnostics = DiagnosticCollector()
    unresolved = {
        (entry.location, entry.description): (term, entry)
        for term, table, entries in dependencies
        for entry in _filter_effective_entries(
            table, [e for e in entries if not absent.is_named_in(e)], items
        )
    }
    for term, entry in list(unresolved.values())[:_MAX_REPORTED_ENTRIES]:
        message = f"{end_sentence(f'`{term.label}` depends on {entry.description}')} {entry.remedy}"
        diagnostics.add(message, entry.location if entry.location.file else term)
    if (remaining_count := len(unresolved) - _MAX_REPORTED_ENTRIES) > 0:
        diagnostics.add(
            f"{remaining_count:,} more entries are unmatched", problem.spec.get_key_location("constraints")
        )
    diagnostics.raise_if_any()


def _is_missing_name_column(table: Table, entries: Sequence[UnmatchedEntry]) -> bool:
    """Whether the entries' columns have no match at all because the roster has no name column."""
    columns = [table.find_column(name) for name in {name for entry in entries for name in entry.columns}]
    is_empty = not any(column and column.labels for column in columns)
    return is_empty and any(NAME_KEY_HINT in entry.description for entry in entries)


def _find_dependencies(term: Term, problem: Problem[Any]) -> Iterator[tuple[Table, list[UnmatchedEntry]]]:
    """Yield each table, with its unmatched entries in the columns that `term` reads."""
    texts = [term.argument] if isinstance(term.argument, str) else term.argument
    references = list_references(texts if isinstance(texts, list | tuple) else (), problem.definitions.trees)
    for name, table in problem.tables.items():
        is_table_referenced = table is not problem.items and normalize_text(name) in references
        entries = [
            entry
            for entry in table.unmatched
            if (is_table_referenced and entry.is_person_reference)
            or not references.isdisjoint(map(normalize_text, entry.columns))
        ]
        if entries:
            yield table, entries


def list_references(texts: Sequence[str], definitions: Mapping[str, ast.expr]) -> set[str]:
    """Return the normalised column and table names in `texts` and in the `let` definitions that they use."""
    references = set(texts)
    pending: list[ast.AST] = []
    for text in texts:
        with suppress(InputError):  # a bare column name need not be a valid formula
            pending.append(parse_formula(text))
        if text.startswith("same("):
            references.add(text.removeprefix("same(").removesuffix(")"))
    unexpanded = dict(definitions)
    while pending:
        for node in ast.walk(pending.pop()):
            match node:
                case ast.Name(id=name) | ast.Call(args=[ast.Constant(value=str(name))]):
                    references.add(name)
                    if name in unexpanded:
                        pending.append(unexpanded.pop(name))
    return set(map(normalize_text, references))


def _filter_effective_entries(
    table: Table, entries: list[UnmatchedEntry], items: Table
) -> Iterator[UnmatchedEntry]:
    """Yield `entries`, except those in rows that `where` excluded or in pairs with an empty endpoint."""
    original_rows = range(len(table)) if table.row_numbers is None else table.row_numbers.tolist()
    index_by_row = {row: index for index, row in enumerate(original_rows)}
    endpoints = [
        column for column in table.columns.values() if column.kind == "people" and table is not items
    ]
    unmatched_cells = {(entry.row, name) for entry in entries for name in entry.columns}
    for entry in entries:
        if entry.row is None or (
            (index := index_by_row.get(entry.row)) is not None
            and all(
                endpoint.starts[index + 1] > endpoint.starts[index]
                or (entry.row, endpoint.name) in unmatched_cells
                for endpoint in endpoints[:2]
            )
        ):
            yield entry


class _AbsentPeople:
    """The people who are known not to participate: excluded by `where`, departed or erased."""

    def __init__(self, items: Table, rosters: Sequence[Table]) -> None:
        self._excluded_ids = set(items.filtered_out)
        self._rosters = rosters
        self._indexes_by_keys: dict[tuple[str, ...], list[PersonIndex]] = {}

    def is_named_in(self, entry: UnmatchedEntry) -> bool:
        if any(ERASED in text for text in entry.texts):
            return True
        if entry.candidate_ids and self._excluded_ids.issuperset(entry.candidate_ids):
            return True
        if entry.candidate_ids and entry.is_person_reference:
            return False
        keys = tuple(entry.key_columns)
        if keys not in self._indexes_by_keys:
            self._indexes_by_keys[keys] = [_build_person_index(roster, keys) for roster in self._rosters]
        return any(
            person_index.find_rows(text)
            for person_index in self._indexes_by_keys[keys]
            for text in [*entry.texts, " ".join(entry.texts)]
        )


def _build_person_index(roster: Table, key_columns: Sequence[str]) -> PersonIndex:
    """Index `roster` by its default keys, and by `key_columns`, combined if they are parts of a name."""
    key_texts = []
    for key in key_columns:
        with suppress(InputError):  # an earlier roster may lack the column
            key_texts += get_key_texts(roster, key)
    return PersonIndex(
        roster, [*get_default_key_columns(roster), *(combine_name_parts(key_texts) or key_texts)], {}
    )
