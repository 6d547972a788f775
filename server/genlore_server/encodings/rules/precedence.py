"""Choose the rules that `ApplyRules` tries, and their order."""

from typing import NamedTuple

import numpy as np
from sqlite_utils import Database

from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.results.rules import Verdict
from genlore_kb.rules import column_store, read, versions
from genlore_kb.rules.column_store import Fields
from genlore_kb.rules.read import StoredRule
from genlore_server.encodings.rules.evaluation import SelectedRules


class Precedence(NamedTuple):
    """
    Attributes:
        order: Indices into the selected rules.
        list_run: The run whose rule list is applied, if any.
        list_positions: For a collection, the position in that list of each rule, by id.
    """

    order: Ints
    list_run: int | None
    list_positions: dict[int, int]
    notes: list[str]


def order_rules(db: Database, selection: SelectedRules) -> Precedence:
    """Order a rule list as it was learnt, and other rules by descending confidence.

    Rejected rules are omitted. So are weakened ones, unless the filter selects a run or verdicts. If a
    collection was last mined for a classifier, that list applies, after any added or approved rules.
    """
    fields, filter = selection.fields, selection.filter
    is_rejected = np.isin(
        fields["key"], versions.list_decided_keys(db, selection.collection, filter.run, "rejected")
    )
    notes = [f"Left out {is_rejected.sum():,} of the rules as rejected."] * bool(is_rejected.any())
    is_default = fields["conditions"] == 0
    is_trusted = (fields["verdict"] != Verdict.WEAKENED) | is_default | bool(filter.run or filter.verdicts)
    is_eligible = is_trusted & ~is_rejected
    run = filter.run or read.find_last_mining_run(db, selection.collection)
    if run and read.load_rule_set_summary(db, run).is_classifier:
        if filter.run:
            return Precedence(np.flatnonzero(is_eligible), run, {}, notes)
        positions = read.load_rule_positions(db, run)
        if (is_listed := np.isin(fields["key"], list(positions))).any():
            # The list was fitted to the rows of its run, so only a later run can weaken its rules.
            weakened = read.load_rules_by_keys(db, None, fields["key"][is_listed & ~is_trusted].tolist())
            is_refitted = np.isin(fields["key"], [rule.id for rule in weakened if rule.run <= run])
            listed = np.flatnonzero(is_listed & (is_eligible | is_refitted & ~is_rejected))
            listed = listed[np.argsort([positions[key] for key in fields["key"][listed].tolist()])]
            is_pinned = np.isin(fields["key"], versions.list_pinned_rules(db, selection.collection))
            order = np.append(_sort_by_confidence(fields, is_pinned & is_eligible & ~is_listed), listed)
            if omitted_count := np.count_nonzero(~is_rejected) - len(order):
                notes.append(
                    f"Applied the classifier of run {run}. Left out {omitted_count:,} of the collection's "
                    "rules, which are weakened or come from other runs."
                )
            return Precedence(order, run, positions, notes)
    if is_default.any():
        notes.append("Left out a classifier's order and default; to use them, apply its run.")
    return Precedence(_sort_by_confidence(fields, is_eligible & ~is_default), None, {}, notes)


def load_applied_rules(
    db: Database, run: int | None, precedence: Precedence, keys: list[int]
) -> list[StoredRule]:
    """Load the rules at `keys`. A member of a collection's rule list gets the evidence of that list."""
    rules, positions = read.load_rules_by_keys(db, run, keys), precedence.list_positions
    listed = read.load_rules_by_keys(db, precedence.list_run, [positions[k] for k in keys if k in positions])
    listed_by_id = {rule.id: rule for rule in listed}
    return [listed_by_id.get(rule.id, rule) for rule in rules]


def _sort_by_confidence(fields: Fields, is_selected: Bools) -> Ints:
    """Return the indices of the selected rules, by descending confidence and then count."""
    confidence = np.where(
        fields["rows"] == 0,
        np.nan_to_num(fields["stated"], nan=1),
        column_store.compute_measure(fields, "confidence"),
    )
    order = np.lexsort((-fields["count"], -confidence))
    return np.asarray(order[is_selected[order]])
