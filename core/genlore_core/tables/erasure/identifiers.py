"""The texts that identify a person, and the tests of a table's cells against them."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields, replace

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Bools
from genlore_core.spec.data import SourceSpec
from genlore_core.tables.inference.person_headers import OWN_ID, normalize_header
from genlore_core.tables.table import Column, Table, normalize_text
from genlore_core.tables.transforms.record_linkage import (
    declare_name_columns,
    get_full_name_columns,
    split_name_words,
)

Schema = frozenset[str]
"""A table's normalised column names. Two versions of one roster or survey have the same schema."""
_MIN_DISTINCTIVE_WORD_LENGTH = 7
"""An ASCII word shorter than this may be an ordinary word, and not an id or a name."""
_MIN_LONG_NUMERIC_ID_LENGTH = 6
"""A numeric id with fewer characters is short: it may also occur as an ordinary value."""
_MIN_LONG_TEXT_ID_LENGTH = 3
"""The same threshold for other ids."""


@dataclass(frozen=True)
class Identifiers:
    """The identifiers of one person, and the context needed to match them. Merge instances with `|`.

    A short id such as 7 may also be a grade or a weight, so it matches only in the columns listed for it.
    """

    is_in_roster: bool = False
    """Whether a roster lists the person."""
    ids: frozenset[str] = frozenset()
    """Ids and emails that are distinctive enough to match in any column."""
    short_ids: frozenset[str] = frozenset()
    roster_ids: frozenset[tuple[str, str]] = frozenset()
    """The name of each id column of a roster, with the person's value in it."""
    roster_id_columns: frozenset[str] = frozenset()
    """The names of those columns."""
    names: frozenset[str] = frozenset()
    """The person's names, as name keys."""
    spellings: frozenset[str] = frozenset()
    """The person's names, as the roster spells them."""
    shared_names: frozenset[str] = frozenset()
    """The person's names that another person also has."""
    misspellings: frozenset[str] = frozenset()
    """Aliases, and unmatched names in answers whose nearest match is the person."""
    name_parts: frozenset[str] = frozenset()
    """First or last names that no other person has."""
    other_names: frozenset[str] = frozenset()
    """Other people's names, as name keys."""
    other_ids: frozenset[str] = frozenset()
    """Other people's ids and emails."""
    roster_id_sets: frozenset[frozenset[str]] = frozenset()
    """All the ids of each roster that lists the person."""
    declared_names: frozenset[tuple[Schema, tuple[str, ...]]] = frozenset()
    """Pairs of a table's schema and the columns that its `name` key lists."""
    replacements: frozenset[tuple[str, str]] = frozenset()
    """Whole texts with a fixed replacement, for names that must stay unique."""
    schemas: frozenset[Schema] = frozenset()
    """The schemas of the tables that a spec describes. The role of their columns is not inferred."""
    row_keys: frozenset[tuple[Schema, str, str]] = frozenset()
    """Triples of schema, column name and value. A row that matches one belongs to the person."""
    people_columns: frozenset[tuple[Schema, str]] = frozenset()
    """The schema and name of each column whose cells refer to people."""

    def __or__(self, other: "Identifiers") -> "Identifiers":
        return Identifiers(
            *(getattr(self, field.name) | getattr(other, field.name) for field in fields(self))
        )

    @property
    def texts(self) -> frozenset[str]:
        """The ids and names that refer only to this person."""
        return (
            self.ids
            | self.short_ids
            | {n for n in self.spellings if make_name_key(n) not in self.shared_names}
        )

    def exclude_ids(self, ids: Collection[str]) -> "Identifiers":
        """Return the identifiers for tables in which `ids` belong to another person."""
        return replace(
            self,
            ids=self.ids.difference(ids),
            short_ids=self.short_ids.difference(ids),
            roster_ids=frozenset(entry for entry in self.roster_ids if entry[1] not in ids),
            row_keys=frozenset(entry for entry in self.row_keys if entry[2] not in ids),
        )

    def select_distinctive(self) -> "Identifiers":
        """Return only the ids and names that cannot be an ordinary word, a small number or a namesake's."""
        full_names = (self.names | self.misspellings) - self.shared_names
        return Identifiers(
            ids=frozenset(filter(is_distinctive, self.ids)),
            names=frozenset(filter(is_distinctive, full_names)),
            other_names=self.other_names,
            other_ids=self.other_ids,
        )


def is_distinctive(text: str) -> bool:
    return len(text) >= _MIN_DISTINCTIVE_WORD_LENGTH or not (text.isascii() and text.isalpha())


def make_name_key(text: str) -> str:
    """Return a name's key: its normalised words in sorted order."""
    return " ".join(sorted(split_name_words(text)))


def get_schema(table: Table) -> Schema:
    return frozenset(map(normalize_text, table.columns))


def get_identifying_columns(table: Table) -> list[Column]:
    """Return the columns that identify the row's own person, such as `email` but not `partner email`."""
    full_name_columns = get_full_name_columns(table)
    counter_header = (
        "id" if table.find_column("Completion time") is not None else ""
    )  # Microsoft Forms numbers its replies

    def is_identifying(column: Column) -> bool:
        name = normalize_header(column.name)
        if name in ("student", "person"):
            return column not in full_name_columns
        return name not in ("number", counter_header) and OWN_ID.fullmatch(name) is not None

    columns = table.columns.values()
    return [c for c in columns if not c.has_lists and (c.name == table.id_column or is_identifying(c))]


def match_rows(column: Column, texts: set[str] | frozenset[str]) -> Bools:
    """Return a mask of the rows whose normalised text is in `texts`."""
    categories = column.as_spellings()
    return np.array([*(normalize_text(label) in texts for label in categories.labels), False])[
        categories.codes
    ]


def apply_declared_names(table: Table, identity: Identifiers) -> Table:
    """Return the table with the `name` key that a spec declared for its schema."""
    for schema, columns in sorted(identity.declared_names, key=lambda entry: entry[1]):
        if schema == get_schema(table):
            with suppress(InputError):
                return declare_name_columns(table, SourceSpec(name=columns))
    return table


def is_short_id(text: str) -> bool:
    is_numeric = text.replace(".", "").isdecimal()
    return len(text) < (_MIN_LONG_NUMERIC_ID_LENGTH if is_numeric else _MIN_LONG_TEXT_ID_LENGTH)


def remove_overlaps(identity: Identifiers) -> Identifiers:
    """Resolve conflicts: the person's full names and ids override other people's, but name parts do not."""
    other_names = identity.other_names - identity.names - identity.misspellings
    other_words = {word for name in other_names | identity.shared_names for word in name.split()}
    return replace(
        identity,
        other_names=other_names,
        other_ids=identity.other_ids - identity.ids - identity.short_ids,
        name_parts=frozenset(part for part in identity.name_parts if other_words.isdisjoint(part.split())),
    )
