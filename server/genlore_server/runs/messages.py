"""Converts stored runs to API messages."""

from datetime import datetime

from sqlite_utils import Database

from genlore_api.v1 import runs_pb2
from genlore_core.results.run import Conflict, ConstraintResult, Measure, Progress, TermResult
from genlore_kb.runs import results, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts
from genlore_server.encodings.base import get_solution_handler


def build_run_summary(run: StoredRun) -> runs_pb2.Run:
    """Convert the columns of `runs`, without the result's terms and solution."""
    return runs_pb2.Run(
        id=str(run.id),
        name=run.name,
        collection=run.collection,
        kind=run.kind,
        action=run.action,
        state=run.state.upper(),
        error=run.error,
        score=run.score,
        bound=run.bound,
        gap=run.gap,
        front_size=run.front_size,
        lower_is_better=bool(run.lower_is_better),
        feasible=bool(run.feasible),
        seed=run.seed,
        algorithm=run.algorithm,
        generations=run.generations,
        evaluations=run.evaluations,
        search_seconds=run.search_seconds,
        stop_reason=run.stop_reason,
        engine_version=run.engine_version,
        caller=run.caller,
        parent=str(run.parent or ""),
        create_time=datetime.fromisoformat(run.created_at),
        finish_time=datetime.fromisoformat(run.finished_at) if run.finished_at else None,
    )


def build_run_message(db: Database, run: StoredRun, full: bool = False) -> runs_pb2.Run:
    """Convert a run and its result. With `full`, include its convergence curve and its spec."""
    message = build_run_summary(run)
    if run.has_result:
        _add_result(db, run, message)
    if full:
        message.convergence.extend(map(build_progress_message, results.load_convergence(db, run.id)))
    if full and run.spec is not None:
        message.spec.text = runs.load_spec_text(db, run.spec)
        message.spec.file_name = run.spec_file
        message.spec.overrides.extend(run.overrides)
    return message


def build_progress_message(progress: Progress) -> runs_pb2.Progress:
    return runs_pb2.Progress(
        generation=progress.generation,
        evaluations=progress.evaluations,
        seconds=progress.seconds,
        score=progress.score,
        feasible=progress.feasible,
        compiling=progress.compiling,
        bound=progress.bound,
    )


def _add_result(db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
    summary = results.load_result_summary(db, run.id)
    message.terms.extend(map(build_term_message, summary.terms))
    message.constraints.extend(map(build_constraint_message, summary.constraints))
    message.measures.extend(map(_build_measure_message, summary.measures))
    if summary.conflict:
        message.conflict.CopyFrom(_build_conflict_message(summary.conflict))
    message.notes.extend(summary.notes)
    if run.unreplayable:
        message.notes.append(f"This run can no longer be replayed: {run.unreplayable}.")
    message.parameters.update(summary.parameters)
    message.solution_number = fronts.get_solution_number(db, run)
    get_solution_handler(run).populate_message(db, run, message)


def build_term_message(term: TermResult) -> runs_pb2.Term:
    return runs_pb2.Term(
        label=term.label,
        weight=term.weight,
        priority=term.priority,
        value=term.value,
        unit=term.unit,
        contribution=term.contribution,
        scaled=term.scaled,
        random=term.random,
        missing=term.missing,
        details=map(_build_measure_message, term.details),
        items=term.items,
        term_type=term.term_type,
        argument=term.argument,
        bound=runs_pb2.TermBound(**term.bound._asdict()) if term.bound else None,
    )


def build_constraint_message(constraint: ConstraintResult) -> runs_pb2.Constraint:
    return runs_pb2.Constraint(
        label=constraint.label,
        met=constraint.met,
        detail=constraint.detail,
        items=constraint.items,
        groups=constraint.groups,
        missing=constraint.missing,
        term_type=constraint.term_type,
        argument=constraint.argument,
    )


def _build_measure_message(measure: Measure) -> runs_pb2.Measure:
    return runs_pb2.Measure(name=measure.name, value=measure.value, unit=measure.unit)


def _build_conflict_message(conflict: Conflict) -> runs_pb2.Conflict:
    return runs_pb2.Conflict(constraints=conflict.constraints, proved=conflict.proved, reason=conflict.reason)
