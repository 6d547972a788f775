"""The PAIRS argument of a term, resolved in the same way for every encoding."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from genlore_core.errors import InputError, format_suggestion
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import get_only_argument
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.memory import require_memory, track_memory
from genlore_core.problem import Problem
from genlore_core.tables.transforms.pairs import read_pairs

MAX_PAIRS = 20_000_000
BYTES_PER_SORTED_PAIR = 100
"""The peak memory of sorting pairs and merging the repeated ones."""


@dataclass(frozen=True, eq=False)
class PairSet:
    """Each ordered pair at most once, and no item paired with itself."""

    item_count: int
    first: Ints
    second: Ints
    weight: Floats

    def __post_init__(self) -> None:
        track_memory(self, self.first.nbytes + self.second.nbytes + self.weight.nbytes, "pairs of items")

    @classmethod
    def from_arrays(cls, items: int, first: Ints, second: Ints, weight: Floats | None = None) -> "PairSet":
        """Build a pair set, summing the weights of repeated pairs."""
        require_memory(BYTES_PER_SORTED_PAIR * len(first), "pairs of items")
        keys, key_indices = np.unique(first.astype(np.int64) * items + second, return_inverse=True)
        total = np.bincount(key_indices, weight, len(keys)).astype(np.float64)
        pairs = cls(items, keys // items, keys % items, total)
        return pairs.select_pairs((pairs.first != pairs.second) & (total != 0))

    @classmethod
    def from_union(cls, items: int, sets: list["PairSet"]) -> "PairSet":
        empty = np.empty(0, np.int64)
        parts = zip(*((s.first, s.second, s.weight) for s in sets), (empty, empty, empty), strict=True)
        first, second, weight = map(np.concatenate, parts)
        return cls.from_arrays(items, first, second, weight)

    @classmethod
    def from_equal_codes(cls, codes: Ints, source: object = "this") -> "PairSet":
        """Pair every two items that have the same code, other than -1."""
        if (pair_count := count_equal_code_pairs(codes)) > MAX_PAIRS:
            raise InputError(
                f"{source} makes over {MAX_PAIRS:,} pairs; use a column whose values fewer rows share",
                source,
            )
        require_memory(BYTES_PER_SORTED_PAIR * pair_count, "pairs of items")
        order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
        later_count = np.searchsorted(codes[order], codes[order], side="right") - np.arange(len(order)) - 1
        position = np.repeat(np.arange(len(order)), later_count)
        step = np.arange(len(position)) - np.repeat(np.cumsum(later_count) - later_count, later_count) + 1
        return cls(len(codes), order[position], order[position + step], np.ones(len(position)))

    @classmethod
    def from_code_chains(cls, codes: Ints) -> "PairSet":
        """Pair each item with the next of its code. As must-links, these equal all pairs of the code."""
        order = np.argsort(codes, kind="stable")
        links = (codes[order[1:]] == codes[order[:-1]]) & (codes[order[1:]] >= 0)
        return cls.from_arrays(len(codes), order[:-1][links], order[1:][links])

    def __len__(self) -> int:
        return len(self.first)

    def select_pairs(self, keep: Bools) -> "PairSet":
        return PairSet(self.item_count, self.first[keep], self.second[keep], self.weight[keep])

    @cached_property
    def unordered(self) -> "PairSet":
        """The pairs with the weights of (a, b) and (b, a) summed."""
        low, high = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        return PairSet.from_arrays(self.item_count, low, high, self.weight)

    @property
    def unweighted(self) -> "PairSet":
        return PairSet(self.item_count, self.first, self.second, np.ones(len(self)))

    @property
    def symmetric(self) -> "PairSet":
        pairs = self.unordered
        ends = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
        return PairSet(self.item_count, *ends, np.tile(pairs.weight, 2))

    def label_components(self) -> Ints:
        """For each item, the index of its connected component in the graph of the pairs."""
        if not len(self):
            return np.arange(self.item_count)
        from scipy.sparse import coo_array, csgraph  # deferred: the import is slow

        graph = coo_array((np.ones(len(self)), (self.first, self.second)), (self.item_count, self.item_count))
        return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)

    def find_representatives(self) -> Ints:
        """For each item, the highest item index in its connected component."""
        components, highest_index = self.label_components(), np.zeros(self.item_count, np.int64)
        np.maximum.at(highest_index, components, np.arange(self.item_count))
        return highest_index[components]

    def compute_out_degrees(self) -> Floats:
        """Return, for each item, the total weight of the pairs in which it is first."""
        return np.bincount(self.first, self.weight, self.item_count).astype(np.float64)


def count_equal_code_pairs(codes: Ints) -> int:
    counts = np.bincount(codes[codes >= 0])
    return int((counts * (counts - 1) // 2).sum())


def resolve_pairs(
    argument: str | ast.expr, problem: Problem[Any], departed: Collection[str] = ()
) -> PairSet | Ints:
    """Resolve a pair table or a column of people to a PairSet, and `same(COLUMN)` to a code per item.

    Args:
        argument: A term's argument, or the argument of `pairs(...)` in a formula.
        problem: Supplies the tables, and receives the notes.
        departed: Ids that are no longer items. Pairs that name one are dropped.
    """
    scope = ItemScope(problem.definitions, problem.items)
    if isinstance(argument, str) and (same := re.fullmatch(r"\s*same\s*\((.*)\)\s*", argument, re.DOTALL)):
        if problem.items.find_column(name := same[1].strip()) is not None:
            return scope.get_column(name).as_categories(argument).codes
        argument = parse_formula(argument)
    match argument:
        case ast.Call(func=ast.Name(id="same")):
            return scope.evaluate_column(get_only_argument(argument)).as_categories(argument).codes
        case str(name) | ast.Name(id=name) | ast.Constant(value=str(name)):
            return _read_named_pairs(name, argument, problem, departed)
    raise InputError("expected a pair table, a column of people, or same(COLUMN)", argument)


def _read_named_pairs(name: str, at: object, problem: Problem[Any], departed: Collection[str]) -> PairSet:
    items, tables = problem.items, problem.tables
    if name in tables and tables[name] is not items:
        table_pairs = read_pairs(tables[name], items, at, departed)
        if table_pairs.dropped_count:
            problem.definitions.notes.append(
                f"Pairs of {name} dropped for naming somebody not in this run: {table_pairs.dropped_count:,}."
            )
        return PairSet.from_arrays(len(items), table_pairs.first, table_pairs.second, table_pairs.weight)
    if (column := items.find_column(name)) is None:
        choices = [*list(tables)[1:], *(c.name for c in items.columns.values() if c.kind == "people")]
        raise InputError(f'no pair table or column of people "{name}"{format_suggestion(name, choices)}', at)
    if column.kind != "people":
        raise InputError(f'"{name}" does not hold people; read it {{as: people}}, or write same({name})', at)
    first = np.repeat(np.arange(len(items)), np.diff(column.starts))
    second = items.find_rows(column.labels)[column.codes]
    return PairSet.from_arrays(len(items), first[second >= 0], second[second >= 0])


def select_must_links(pairs: PairSet | Ints, argument: str, notes: list[str]) -> PairSet:
    """The pairs that the constraint `together: argument` binds: those of positive weight.

    For codes, a chain through the items of each code is equivalent to all of their pairs.
    """
    if not isinstance(pairs, PairSet):
        return PairSet.from_code_chains(pairs)
    if negative_count := np.count_nonzero(pairs.weight < 0):
        notes.append(f"Pairs of {argument} left out of `together` for a negative weight: {negative_count:,}.")
    return pairs.select_pairs(pairs.weight > 0).unordered.unweighted


def select_cannot_links(pairs: PairSet) -> PairSet:
    """The pairs that an `apart` constraint separates: all, whatever the sign of their weight."""
    return pairs.unweighted.unordered.unweighted
