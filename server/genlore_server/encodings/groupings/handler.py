"""The result handler for groups and clusters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from genlore_api.v1 import groupings_pb2, runs_pb2
from genlore_core.groups.edits import LockedGrouping
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import ConstraintResult, Result, TermResult
from genlore_core.spec.models import Spec
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import results
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import groupings, history, locks
from genlore_server.encodings.base import ResultHandler
from genlore_server.encodings.groupings.rosters import load_names
from genlore_server.encodings.result_table import ResultTable


class GroupingHandler(ResultHandler):
    def load_current_inputs(self, db: Database, spec: Spec[Any]) -> RunInputs:
        return _load_history_inputs(
            db, history.list_published_groupings(db, spec.collection) if spec.reads_history else []
        )

    def load_revision_inputs(self, db: Database, spec: Spec[Any], run: StoredRun) -> RunInputs:
        """Load the history that `run` read. If it had no history term, load all but its own versions."""
        history_ids = history.list_run_history(db, run.id)
        if not history_ids and spec.reads_history and not _has_history_term(db, run):
            versions = history.list_versions(db, run.id)
            history_ids = [
                other
                for other in history.list_published_groupings(db, run.collection)
                if other not in versions
            ]
        return _load_history_inputs(db, history_ids, run.id)

    def record_run_inputs(self, db: Database, run: int, run_inputs: RunInputs) -> None:
        history.save_run_history(db, run, run_inputs.history)
        if isinstance(grouping := run_inputs.initial_solution, LockedGrouping):
            locks.save_locks(db, run, grouping.locked_items, grouping.locked_groups)

    def load_run_inputs(self, db: Database, run: StoredRun) -> RunInputs:
        run_inputs = _load_history_inputs(db, history.list_run_history(db, run.id), run.id)
        if run.action == "score":
            return replace(run_inputs, initial_solution=groupings.load_grouping(db, run.id))
        if run.action not in ("repair", "reoptimize"):
            return run_inputs
        if run.parent is None:
            raise InvalidStateError(f"the grouping that run {run.id} started from has been deleted")
        if run.action == "reoptimize":
            return add_locks(db, run_inputs, run.parent, *locks.load_locks(db, run.id))
        return add_repair_inputs(db, run_inputs, run.parent, run.max_moves)

    def save_solution(self, db: Database, run: StoredRun, result: Result[Grouping]) -> None:
        groupings.save_grouping(
            db, run.id, run.collection, result.solution, is_disjoint=run.kind == "clusters"
        )

    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        stored, grouping = groupings.load_grouping(db, run.id), message.grouping
        populate_grouping(grouping, stored)
        for move in stored.moves:
            grouping.moves.add(id=move.id, source=move.source, target=move.target, round=move.round)
        grouping.names.update(load_names(db, run, stored))
        grouping.lost_out.extend(stored.lost_out)
        grouping.published = history.is_published(db, run.id)

    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[Grouping]) -> bool:
        stored, replayed = (
            [(group.round, group.name, list(group.members)) for group in grouping.groups]
            for grouping in (groupings.load_grouping(db, run.id), result.solution)
        )
        return stored == replayed

    def load_solution(self, db: Database, run: StoredRun) -> Grouping:
        return groupings.load_grouping(db, run.id)

    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        return next(self.build_solution_tables(db, [run]))

    def build_roster_table(
        self, db: Database, run: StoredRun, format: str, options: Mapping[str, str]
    ) -> ResultTable:
        from genlore_server.encodings.groupings.export import build_roster_table  # slow to import

        return build_roster_table(db, run, format, options)

    def build_solution_tables(self, db: Database, solutions: Sequence[StoredRun]) -> Iterator[ResultTable]:
        from genlore_server.encodings.groupings.export import build_assignment_tables

        return build_assignment_tables(db, solutions)


def populate_grouping(message: groupings_pb2.Grouping, grouping: Grouping) -> None:
    """Add the groups and the unplaced items."""
    for group in grouping.groups:
        statistics = message.groups.add(
            name=group.name, members=group.members, round=group.round, roles=group.roles
        ).figures
        for name, value in group.values.items():
            statistics.add(name=name, value=value)
    for item in grouping.unplaced:
        message.unplaced.add(id=item.id, round=item.round)


def add_locks(
    db: Database, run_inputs: RunInputs, run: int, items: Sequence[str], groups: Sequence[str]
) -> RunInputs:
    """Return `run_inputs` with the grouping of `run` as the start, and with `items` and `groups` locked."""
    stored = groupings.load_grouping(db, run)
    grouping = LockedGrouping(
        stored.groups, stored.unplaced, stored.has_ids, locked_items=list(items), locked_groups=list(groups)
    )
    return replace(run_inputs, initial_solution=grouping)


def add_repair_inputs(db: Database, run_inputs: RunInputs, run: int, max_moves: int | None) -> RunInputs:
    terms = results.load_result_summary(db, run).terms
    unsatisfied_ids = frozenset(item for term in terms for item in term.items) if terms else None
    return replace(
        run_inputs,
        initial_solution=groupings.load_grouping(db, run),
        is_repair=True,
        max_moves=max_moves,
        unsatisfied_ids=unsatisfied_ids,
    )


def _has_history_term(db: Database, run: StoredRun) -> bool:
    """Return whether the run's spec had `no_repeats: published`, even if the history was empty."""
    summary = results.load_result_summary(db, run.id)
    terms: list[TermResult | ConstraintResult] = [*summary.terms, *summary.constraints]
    return any(term.term_type == "no_repeats" and term.argument == "published" for term in terms)


def _load_history_inputs(db: Database, published: Sequence[int], *revised: int) -> RunInputs:
    """Load the `published` groupings, and the items that repairs removed from them or from `revised`."""
    departed = frozenset(
        item for run in (*published, *revised) for item in history.find_departed_items(db, run)
    )
    return RunInputs(
        history={run: groupings.load_grouping(db, run) for run in published},
        history_versions={run: history.list_versions(db, run) for run in published},
        departed_ids=departed,
    )


HANDLER = GroupingHandler()
