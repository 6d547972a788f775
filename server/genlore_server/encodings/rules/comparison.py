"""Compare a run's rules with the stored ones, giving the core access to the collection's past."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sqlite_utils import Database

from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.kernels.arrays import Ints
from genlore_core.results.rule_evidence import EvidenceSource
from genlore_core.results.rules import RuleComparison, RuleSet, StoredRules
from genlore_core.rules.comparison.comparator import ComparisonOptions, compare_rules
from genlore_core.tables.loading import transform_tables
from genlore_core.tables.table import Table
from genlore_kb.rules import evidence_log, versions
from genlore_kb.runs import datasets, runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.runs.requests.inputs import load_stored_spec
from genlore_server.runs.task import load_run_spec

_MAX_EARLIER_CELLS = 100_000_000
"""Earlier tables are searched for repeated rows, latest first, until they have had this many cells."""


def compare_with_stored_rules(
    db: Database, run: StoredRun, new_rules: RuleSet, stored_rules: StoredRules, stored_ids: Ints
) -> RuleComparison:
    if not len(stored_ids):
        return compare_rules(new_rules, stored_rules)
    options = ComparisonOptions(
        EvidenceSource(
            lambda indices: evidence_log.load_evidence_log(db, stored_ids[indices]),
            partial(_iterate_tables, db),
        ),
        superseded=np.searchsorted(stored_ids, versions.list_superseded_rules(db, run.collection)),
        rejected=np.searchsorted(
            stored_ids, versions.list_decided_keys(db, run.collection, None, "rejected")
        ),
        pinned=np.searchsorted(stored_ids, versions.list_pinned_rules(db, run.collection)),
        is_mined=run.action == "solve",
    )
    return compare_rules(new_rules, stored_rules, options)


def _iterate_tables(db: Database, run_ids: list[int]) -> Iterator[tuple[Table, list[int]]]:
    cell_count = 0
    for group in evidence_log.group_runs_by_input(db, run_ids):
        if cell_count > _MAX_EARLIER_CELLS:
            return
        if table := _load_measured_table(db, runs.get_run(db, group[0])):
            cell_count += len(table) * len(table.columns)
            yield table, group


def _load_measured_table(db: Database, run: StoredRun) -> Table | None:
    """Return the run's first table as its spec read it, or None if an erasure has made that impossible."""
    parsed = datasets.load_run_datasets(db, run.id)
    if run.spec is None or not parsed:
        return None
    try:
        spec = load_run_spec(load_stored_spec(db, run), run.seconds)
        if not spec.data.keys() <= parsed.keys():
            return None
        return next(
            iter(transform_tables(spec, parsed, Definitions(spec.let, DiagnosticCollector())).values())
        )
    except InputError:
        return None
