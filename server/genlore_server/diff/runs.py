"""Compare two runs of one kind."""

import math
from collections import Counter

from sqlite_utils import Database

from genlore_api.v1.diff_pb2 import RunDiff
from genlore_core.results.run import TermResult
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import results
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings
from genlore_server.diff.groupings import diff_groupings
from genlore_server.diff.inputs import diff_settings, diff_specs, diff_tables
from genlore_server.diff.rules import diff_rules
from genlore_server.runs.requests.inputs import load_stored_spec
from genlore_server.runs.task import load_run_spec

_GROUPING_KINDS = {"groups", "clusters"}


def diff_stored_runs(db: Database, before: StoredRun, after: StoredRun) -> RunDiff:
    _validate_runs(before, after)
    diff = RunDiff(
        before=str(before.id),
        after=str(after.id),
        score_before=before.score,
        score_after=after.score,
        terms=_diff_terms(*(_index_terms(results.load_terms(db, run.id)) for run in (before, after))),
        spec=diff_specs(db, before, after),
        tables=diff_tables(db, before, after),
        settings=diff_settings(before, after),
    )
    if before.kind == "rules":
        diff.rules.CopyFrom(diff_rules(db, before, after))
    elif before.kind in _GROUPING_KINDS:
        old, new = (groupings.load_grouping(db, run.id) for run in (before, after))
        has_named_groups = _has_named_groups(db, before) or _has_named_groups(db, after)
        shares_names = bool({group.name for group in old.groups} & {group.name for group in new.groups})
        diff.grouping.CopyFrom(diff_groupings(old, new, has_named_groups and shares_names))
    return diff


def _validate_runs(before: StoredRun, after: StoredRun) -> None:
    for run in (before, after):
        if not run.has_result:
            raise InvalidStateError(f"run {run.id} is {run.state}, and has no result to compare")
        if run.front_size:
            raise InvalidStateError(f"run {run.id} is a Pareto front; compare one of its solutions")
    if before.kind != after.kind and not {before.kind, after.kind} <= _GROUPING_KINDS:
        raise InvalidStateError(
            f"run {before.id} has {before.kind} and run {after.id} has {after.kind}; compare runs of one kind"
        )


def _has_named_groups(db: Database, run: StoredRun) -> bool:
    """Return whether the names identify the groups, as in a table of groups or in a repair."""
    if run.kind != "groups" or run.spec is None:
        return False
    return run.action == "repair" or bool(
        load_run_spec(load_stored_spec(db, run), run.seconds).encoding.groups
    )


def _index_terms(terms: list[TermResult]) -> dict[tuple[str, int], TermResult]:
    """Key each term by its label and by the number of earlier terms with that label."""
    indexed, label_counts = {}, Counter[str]()
    for term in terms:
        indexed[term.label, label_counts[term.label]] = term
        label_counts[term.label] += 1
    return indexed


def _diff_terms(
    old: dict[tuple[str, int], TermResult], new: dict[tuple[str, int], TermResult]
) -> list[RunDiff.Term]:
    terms = []
    for key, term in {**old, **new}.items():
        values = [side[key].value if key in side else math.nan for side in (old, new)]
        values.append(
            new[key].contribution - old[key].contribution if key in old and key in new else math.nan
        )
        before, after, gain = (None if math.isnan(value) else value for value in values)
        terms.append(RunDiff.Term(label=term.label, unit=term.unit, before=before, after=after, gain=gain))
    return terms
