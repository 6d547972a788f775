"""List the collections, with what each one holds."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlite_utils import Database

from genlore_kb.runs.datasets import IS_STAGED_DATASET
from genlore_kb.runs.runs import IS_UNFINISHED, UNCOMMITTED_RUNS
from genlore_kb.sql import build_collection_filter


class CollectionSummary(NamedTuple):
    name: str
    created_at: str
    changed_at: str
    run_count: int
    active_run_count: int
    published_grouping_count: int
    rule_count: int
    dataset_count: int
    dataset_row_count: int


def list_collections(db: Database, collections: Sequence[str] | None) -> list[CollectionSummary]:
    """Summarize `collections`, or all for None, in the order of their names."""
    where, values = build_collection_filter("name", collections)
    sql = f"""
        SELECT name, created_at,
            max(
                created_at,
                coalesce((SELECT coalesce(finished_at, created_at) FROM runs WHERE collection = c.name
                    ORDER BY id DESC LIMIT 1), ''),
                coalesce((SELECT created_at FROM audit_log WHERE collection = c.name AND outcome = 'OK'
                    AND action NOT IN ('read', 'export') ORDER BY created_at DESC LIMIT 1), '')),
            (SELECT count(*) FROM runs WHERE collection = c.name AND action != 'solution'
                AND id NOT IN {UNCOMMITTED_RUNS}),
            (SELECT count(*) FROM runs WHERE collection = c.name AND {IS_UNFINISHED}),
            (SELECT count(*) FROM groupings WHERE collection = c.name
                AND published_at IS NOT NULL AND replaced_by IS NULL),
            (SELECT coalesce(sum(size), 0) FROM rule_chunks
                WHERE collection = c.name AND run IS NULL AND shelf = 'known')
                + coalesce((SELECT rule_count FROM packed_rule_sets WHERE collection = c.name), 0)
                - (SELECT count(*) FROM rules WHERE collection = c.name AND is_superseded),
            (SELECT count(*) FROM datasets WHERE collection = c.name AND NOT {IS_STAGED_DATASET}),
            (SELECT coalesce(sum(row_count), 0) FROM datasets
                WHERE collection = c.name AND NOT {IS_STAGED_DATASET})
        FROM collections c WHERE {where} ORDER BY name"""
    return [*map(CollectionSummary._make, db.execute(sql, values))]
