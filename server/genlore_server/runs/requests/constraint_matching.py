"""Validates a new run's unmatched names, allowing those of items that an earlier repair removed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from genlore_core.problem import Problem
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.constraint_matching import validate_entries
from genlore_core.tables.transforms.person_suggestions import get_person_row
from genlore_core.tables.transforms.record_linkage import find_person_rows
from genlore_kb.database import KnowledgeBase
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.groupings.rosters import list_lineage, load_items


def validate_matches(kb: KnowledgeBase, problem: Problem[Any], base: StoredRun | None) -> None:
    """Raise InputError if a constraint depends on an entry that matches no current or departed item.

    Stored runs are not checked again, so they can always be replayed, reported and explained.
    """
    validate_entries(problem, lambda: _load_departed_rows(kb, problem, base))
    _validate_pins(kb, problem, base)


def _validate_pins(kb: KnowledgeBase, problem: Problem[Any], base: StoredRun | None) -> None:
    """Raise InputError if `pin` names an unknown person. The core lacks the names of departed items."""
    terms = (*problem.spec.fitness, *problem.spec.constraints)
    pins = [term.argument for term in terms if term.term_type == "pin" and isinstance(term.argument, dict)]
    if not (unknown := [text for pin in pins for text in pin if not find_person_rows(problem.items, text)]):
        return
    from genlore_core.groups.repair import find_departed_ids  # loads numba

    departed_ids, rosters = find_departed_ids(problem), list(_load_departed_rows(kb, problem, base))
    for text in unknown:
        if text not in departed_ids and not any(find_person_rows(roster, text) for roster in rosters):
            get_person_row(problem.items, text, text)


def _load_departed_rows(kb: KnowledgeBase, problem: Problem[Any], base: StoredRun | None) -> Iterator[Table]:
    """Yield the rows of departed items, from the rosters of `base`, the history runs and their ancestors."""
    run_inputs = problem.run_inputs
    with kb.read_transaction() as db:
        history_runs = [runs.get_run(db, run) for run in run_inputs.history if run_inputs.departed_ids]
        for run in [*history_runs, *filter(None, [base])]:
            for version in list_lineage(db, run):
                if (roster := load_items(db, version)) is None or roster.id_column is None:
                    continue
                is_departed = problem.items.find_rows(roster.ids) < 0
                if not (run_inputs.is_repair and version is base):
                    is_departed &= np.array([item in run_inputs.departed_ids for item in roster.ids])
                yield roster.take(np.flatnonzero(is_departed))
