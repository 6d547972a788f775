"""The rules that a run gained, lost and changed, relative to another."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlite_utils import Database

from genlore_api.v1.diff_pb2 import RunDiff
from genlore_api.v1.rule_types_pb2 import Rule
from genlore_core.kernels.arrays import Ints
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import Rules
from genlore_core.rules.comparison.subsumption_index import compute_fingerprints
from genlore_kb.rules import query, read
from genlore_kb.rules.column_store import Fields
from genlore_kb.rules.evidence_log import COUNT_COLUMNS
from genlore_kb.rules.query import Filter
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.rules.messages import build_rule_messages

_MAX_LISTED_RULES = 500


def diff_rules(db: Database, before: StoredRun, after: StoredRun) -> RunDiff.Rules:
    """Pair identical rules, and then the remaining ones that differ only in their bounds or sets."""
    (old, old_fields), (new, new_fields) = (
        query.select_all_rules(db, Filter([run.collection], run.id)) for run in (before, after)
    )
    combined, partners = old + new, np.full(len(new), -1)
    _pair_rules(combined, partners)
    is_unchanged = partners >= 0
    if is_unchanged.any():
        for name in COUNT_COLUMNS:
            is_unchanged &= old_fields[name][partners] == new_fields[name]
    _pair_rules(_remove_bounds(combined), partners)
    gained, lost = np.flatnonzero(partners < 0), _list_unpaired(len(old), partners)
    changed = np.flatnonzero((partners >= 0) & ~is_unchanged)
    changes = zip(
        _load_messages(db, before, old_fields, partners[changed]),
        _load_messages(db, after, new_fields, changed),
        strict=True,
    )
    return RunDiff.Rules(
        gained=_load_messages(db, after, new_fields, gained),
        lost=_load_messages(db, before, old_fields, lost),
        changed=[RunDiff.Rules.Change(before=first, after=second) for first, second in changes],
        gained_count=len(gained),
        lost_count=len(lost),
        changed_count=len(changed),
        unchanged_count=int(is_unchanged.sum()),
    )


def _pair_rules(combined: Rules, partners: Ints) -> None:
    """Pair the unpaired rules that occur once in each run. `partners` has each new rule's old index."""
    old_count, fingerprints = len(combined) - len(partners), compute_fingerprints(combined)
    sides = []
    for indices in (_list_unpaired(old_count, partners), old_count + np.flatnonzero(partners < 0)):
        _, first, counts = np.unique(fingerprints[indices], return_index=True, return_counts=True)
        sides.append(indices[first[counts == 1]])
    old, new = sides
    _, old_rows, new_rows = np.intersect1d(fingerprints[old], fingerprints[new], True, return_indices=True)
    partners[new[new_rows] - old_count] = old[old_rows]


def _list_unpaired(old_count: int, partners: Ints) -> Ints:
    return np.flatnonzero(np.bincount(partners + 1, minlength=old_count + 1)[1:] == 0)


def _remove_bounds(rules: Rules) -> Rules:
    """Replace each condition with the first in the vocabulary that has its shape."""
    first_indices: dict[object, int] = {}
    indices = [first_indices.setdefault(_get_shape(c), index) for index, c in enumerate(rules.vocabulary)]
    mapping = np.array([*indices, -1])
    return replace(rules, antecedents=mapping[rules.antecedents], consequents=mapping[rules.consequents])


def _get_shape(condition: Condition) -> object:
    if condition.kind == "range" and condition.low < condition.high:
        return condition.subject, math.isfinite(condition.low), math.isfinite(condition.high)
    if condition.kind == "values" and len(condition.values) > 1:
        return condition.subject, condition.negated
    return condition.key


def _load_messages(db: Database, run: StoredRun, fields: Fields, rows: Ints) -> Sequence[Rule]:
    positions = fields["key"][rows[:_MAX_LISTED_RULES]].tolist() if len(rows) else []
    return build_rule_messages(read.load_rules_by_keys(db, run.id, positions))
