"""Filter, sort and paginate the rules in the column store."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Array, Bools, Ints
from genlore_core.results.rules import Rules, Verdict
from genlore_kb.rules import column_store, condition_dictionary, versions
from genlore_kb.rules.column_store import Chunk, Fields, RulePartition, compute_measure

COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}

_SPARSE_SCAN_RATIO = 8
"""Once at most one rule in this many still matches, a predicate is evaluated on those rules only."""


class RangePredicate(NamedTuple):
    measure: str
    comparison: str
    value: float


@dataclass(frozen=True)
class Filter:
    collections: Sequence[str] | None
    """None selects every collection."""
    run: int | None = None
    column: str = ""
    consequents: Sequence[str] = ()
    """Column names or consequent texts. A rule must match at least one."""
    verdicts: Sequence[int] = ()
    predicates: Sequence[RangePredicate] = ()
    is_redundant: bool | None = None
    decision: str = ""
    """`approved` or `rejected`."""


class SortOrder(NamedTuple):
    measure: str = "key"
    sign: int = 1
    """1 for ascending, -1 for descending."""


class Cursor(NamedTuple):
    """A position in a sort order, for keyset pagination. `key` (rule id or run position) breaks ties."""

    rank: float
    key: int


def select_rule_page(
    db: Database, filter: Filter, order: SortOrder, after: Cursor | None, size: int
) -> list[Cursor]:
    """Return the cursors of the next `size` rules that follow `after`."""
    ranks, keys = _select_ranked_keys(db, filter, order, after, size)
    return list(map(Cursor, ranks.tolist(), keys.tolist()))


def select_rule_keys(db: Database, filter: Filter, order: SortOrder, limit: int) -> Array:
    """Return the keys of the first `limit` rules."""
    return _select_ranked_keys(db, filter, order, None, limit)[1]


def _select_ranked_keys(
    db: Database, filter: Filter, order: SortOrder, after: Cursor | None, size: int
) -> tuple[Array, Array]:
    """Return the ranks and the keys of the next `size` rules that follow `after`.

    Chunks are scanned in the order of their zone maps' lower bounds, until no chunk can contribute to the
    page.
    """
    chunk_filter, after = _ChunkFilter(db, filter), after or Cursor(-np.inf, 0)

    def get_lower_bound(chunk: Chunk) -> Cursor:
        minimum, maximum = chunk.zone_map[order.measure]
        return Cursor(minimum if order.sign > 0 else -maximum, int(chunk.zone_map["key"][0]))

    ranks, keys = np.empty(0), np.empty(0, np.int64)
    for chunk in sorted(chunk_filter.list_candidate_chunks(), key=get_lower_bound):
        if len(keys) == size and get_lower_bound(chunk) > (ranks[-1], keys[-1]):
            break
        if order.measure == "key" and chunk.zone_map["key"][1] <= after.key:
            continue
        if not len(rows := chunk_filter.find_matching_rows(chunk)):
            continue
        rank = order.sign * compute_measure(
            chunk, order.measure, rows if len(rows) < chunk.size else slice(None)
        )
        rank[np.isnan(rank)] = np.inf  # undefined values sort last
        candidates = np.flatnonzero(
            (rank >= after.rank) & (rank <= (ranks[-1] if len(keys) == size else np.inf))
        )
        if not len(candidates):
            continue
        rank, key = rank[candidates], chunk["key"][rows[candidates]].astype(np.int64)
        is_after_cursor = (rank > after.rank) | (key > after.key)
        ranks, keys = _select_top(
            np.append(ranks, rank[is_after_cursor]), np.append(keys, key[is_after_cursor]), size
        )
    return ranks, keys


def _select_top(ranks: Array, keys: Array, size: int) -> tuple[Array, Array]:
    """Return the `size` smallest (rank, key) pairs in ascending order."""
    if len(ranks) > size:
        cutoff = np.partition(ranks, size - 1)[size - 1]
        tied = np.flatnonzero(ranks == cutoff)
        tied = tied[np.argpartition(keys[tied], min(size, len(tied)) - 1)[:size]]
        selected = np.append(np.flatnonzero(ranks < cutoff), tied)
        ranks, keys = ranks[selected], keys[selected]
    order = np.lexsort((keys, ranks))[:size]
    return ranks[order], keys[order]


def select_all_rules(db: Database, filter: Filter) -> tuple[Rules, Fields]:
    """Return all matching rules in stored order. `filter` must name one collection."""
    assert filter.collections
    partition, chunk_filter = (
        RulePartition(filter.collections[0], "found" if filter.run else "known", filter.run),
        _ChunkFilter(db, filter),
    )
    fields = column_store.load_partition(db, partition)
    keys = np.concatenate(
        [
            np.empty(0, np.int64),
            *(
                chunk["key"][chunk_filter.find_matching_rows(chunk)]
                for chunk in chunk_filter.list_candidate_chunks()
            ),
        ]
    )
    fields = column_store.take_rows(fields, np.searchsorted(fields.get("key", keys), keys))
    return column_store.decode_rules(
        fields, condition_dictionary.load_conditions(db, partition.collection)
    ), fields


class _ChunkFilter:
    """Evaluates a `Filter`: on zone maps to skip chunks, and then on the rules of a chunk."""

    def __init__(self, db: Database, filter: Filter) -> None:
        self.db, self.filter = db, filter
        self._consequent_masks: dict[str, Array] = {}
        self._listed_keys: dict[str, tuple[Ints, Ints]] = {}

    def list_candidate_chunks(self) -> list[Chunk]:
        filter = self.filter
        chunks = column_store.list_chunks(
            self.db, filter.collections, "found" if filter.run else "known", filter.run
        )
        return [
            chunk
            for chunk in chunks
            if all(_may_satisfy(chunk, predicate) for predicate in filter.predicates)
        ]

    def find_matching_rows(self, chunk: Chunk) -> Ints:
        """Apply the cheapest tests first. Each later test loads its fields only if a rule still matches."""
        filter = self.filter
        is_match = chunk.load_column_bitmap(filter.column) if filter.column else np.ones(chunk.size, np.bool_)
        if filter.verdicts and is_match.any():
            is_match &= np.logical_or.reduce(
                [chunk["verdict"] == verdict for verdict in set(filter.verdicts)]
            )
        if filter.is_redundant is not None and is_match.any():
            is_redundant = (chunk["redundant"] > 0) | (chunk["verdict"] == Verdict.SUBSUMED)
            is_match &= is_redundant == filter.is_redundant
        if is_match.any():
            is_match &= self._match_keys(chunk)
        if filter.consequents and is_match.any():
            is_match &= self._get_consequent_mask(chunk.collection).take(chunk["then"], mode="clip")
        for name, comparison, value in filter.predicates:
            match_count = np.count_nonzero(is_match)
            if match_count > chunk.size // _SPARSE_SCAN_RATIO:
                is_match &= COMPARISONS[comparison](compute_measure(chunk, name), value)
            elif match_count:
                rows = np.flatnonzero(is_match)
                is_match[rows] = COMPARISONS[comparison](compute_measure(chunk, name, rows), value)
        return np.flatnonzero(is_match)

    def _match_keys(self, chunk: Chunk) -> Bools | bool:
        """Exclude a collection's superseded versions, and the rules that lack the filter's decision."""
        db, filter, collection = self.db, self.filter, chunk.collection
        if collection not in self._listed_keys:
            no_keys = np.empty(0, np.int64)
            self._listed_keys[collection] = (
                no_keys if filter.run else versions.list_superseded_rules(db, collection),
                versions.list_decided_keys(db, collection, filter.run, filter.decision)
                if filter.decision
                else no_keys,
            )
        superseded, decided = self._listed_keys[collection]
        is_match = ~np.isin(chunk["key"], superseded) if len(superseded) else True
        return is_match & np.isin(chunk["key"], decided) if filter.decision else is_match

    def _get_consequent_mask(self, collection: str) -> Array:
        if collection not in self._consequent_masks:
            numbers = condition_dictionary.find_conditions(self.db, collection, self.filter.consequents)
            self._consequent_masks[collection] = np.zeros(max(numbers, default=0) + 2, np.bool_)
            self._consequent_masks[collection][numbers] = True
        return self._consequent_masks[collection]


def _may_satisfy(chunk: Chunk, predicate: RangePredicate) -> bool:
    """Return whether some value within the chunk's zone map range satisfies `predicate`."""
    minimum, maximum = chunk.zone_map[predicate.measure]
    nearest = min(max(predicate.value, minimum), maximum)
    return minimum <= maximum and any(
        COMPARISONS[predicate.comparison](x, predicate.value) for x in (minimum, maximum, nearest)
    )
