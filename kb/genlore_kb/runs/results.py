"""Store and load the parts of a result that every encoding has: score, terms, constraints, convergence."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlite_utils import Database

from genlore_core.results.run import (
    Conflict,
    ConstraintResult,
    Measure,
    Progress,
    Result,
    TermBound,
    TermResult,
)
from genlore_kb.sql import decode_float, insert_row, insert_rows, select_rows, to_json, update_run


class ResultSummary(NamedTuple):
    terms: Sequence[TermResult]
    constraints: Sequence[ConstraintResult]
    conflict: Conflict | None
    measures: Sequence[Measure]
    notes: Sequence[str]
    parameters: Mapping[str, str]


def save_result(db: Database, run: int, result: Result[Any]) -> None:
    """Store everything but `result.solution`, which the encoding's own module stores."""
    search = result.search
    summary = {
        "score": result.score,
        "bound": search.bound,
        "gap": result.gap,
        "lower_is_better": result.lower_is_better,
        "feasible": result.feasible,
        "conflict": _encode_conflict(result.conflict) if result.conflict else None,
        "measures": _encode_measures(result.measures),
        "notes": to_json(result.notes),
        "algorithm": search.algorithm,
        "parameters": to_json(search.parameters),
        "generations": search.generations,
        "evaluations": search.evaluations,
        "search_seconds": search.seconds,
        "stop_reason": search.stop_reason,
    }
    update_run(db, run, summary)
    for position, term in enumerate(result.terms):
        insert_row(db, "terms", {"run": run, "position": position} | _encode_term(term))
    for position, constraint in enumerate(result.constraints):
        insert_row(db, "constraints", {"run": run, "position": position} | _encode_constraint(constraint))
    points = (
        (run, position, point.generation, point.evaluations, point.seconds, point.score, point.feasible)
        for position, point in enumerate(search.convergence)
    )
    columns = ("run", "position", "generation", "evaluations", "seconds", "score", "feasible")
    insert_rows(db, "convergence", columns, points)


def load_result_summary(db: Database, run: int) -> ResultSummary:
    sql = "SELECT conflict, measures, notes, parameters FROM runs WHERE id = ?"
    conflict, measures, notes, parameters = db.execute(sql, [run]).fetchone()
    return ResultSummary(
        terms=load_terms(db, run),
        constraints=_load_constraints(db, run),
        conflict=_decode_conflict(conflict) if conflict else None,
        measures=_decode_measures(measures),
        notes=json.loads(notes),
        parameters=json.loads(parameters),
    )


def load_convergence(db: Database, run: int) -> list[Progress]:
    sql = """
        SELECT generation, evaluations, seconds, score, feasible
        FROM convergence WHERE run = ? ORDER BY position"""
    return [
        Progress(generation, evaluations, seconds, decode_float(score), bool(feasible))
        for generation, evaluations, seconds, score, feasible in db.execute(sql, [run])
    ]


def _encode_term(term: TermResult) -> dict[str, Any]:
    bound_value, bound_limit, bound_unit = term.bound or (None, None, "")
    return {
        "label": term.label,
        "term_type": term.term_type,
        "argument": term.argument,
        "value": term.value,
        "weight": term.weight,
        "priority": term.priority,
        "contribution": term.contribution,
        "unit": term.unit,
        "scaled": term.scaled,
        "random": term.random,
        "missing": term.missing,
        "details": _encode_measures(term.details),
        "items": to_json(term.items),
        "bound_value": bound_value,
        "bound_limit": bound_limit,
        "bound_unit": bound_unit,
    }


def load_terms(db: Database, run: int) -> list[TermResult]:
    sql = """
        SELECT label, term_type, argument, value, weight, contribution, unit, scaled, random, missing,
            details, items, bound_value, bound_limit, bound_unit, priority
        FROM terms WHERE run = ? ORDER BY position"""
    return [
        TermResult(
            label=row["label"],
            term_type=row["term_type"],
            argument=row["argument"],
            value=decode_float(row["value"]),
            weight=row["weight"],
            priority=row["priority"],
            contribution=decode_float(row["contribution"]),
            unit=row["unit"],
            scaled=row["scaled"],
            random=row["random"],
            missing=row["missing"],
            details=_decode_measures(row["details"]),
            items=json.loads(row["items"]),
            bound=None
            if row["bound_limit"] is None
            else TermBound(row["bound_value"], row["bound_limit"], row["bound_unit"]),
        )
        for row in select_rows(db, sql, [run])
    ]


def _encode_constraint(constraint: ConstraintResult) -> dict[str, Any]:
    return {
        "label": constraint.label,
        "term_type": constraint.term_type,
        "argument": constraint.argument,
        "met": bool(constraint.met),
        "detail": constraint.detail,
        "items": to_json(constraint.items),
        "groups": to_json(constraint.groups),
        "missing": constraint.missing,
    }


def _load_constraints(db: Database, run: int) -> list[ConstraintResult]:
    sql = """
        SELECT label, term_type, argument, met, detail, items, groups, missing
        FROM constraints WHERE run = ? ORDER BY position"""
    return [
        ConstraintResult(
            label=row["label"],
            term_type=row["term_type"],
            argument=row["argument"],
            met=bool(row["met"]),
            detail=row["detail"],
            items=json.loads(row["items"]),
            groups=json.loads(row["groups"]),
            missing=row["missing"],
        )
        for row in select_rows(db, sql, [run])
    ]


def _encode_conflict(conflict: Conflict) -> str:
    return to_json(
        {"constraints": conflict.constraints, "proved": conflict.proved, "reason": conflict.reason}
    )


def _decode_conflict(text: str) -> Conflict:
    stored = json.loads(text)
    return Conflict(constraints=stored["constraints"], proved=stored["proved"], reason=stored["reason"])


def _encode_measures(measures: Sequence[Measure]) -> str:
    return to_json([[measure.name, measure.value, measure.unit] for measure in measures])


def _decode_measures(text: str) -> list[Measure]:
    return [Measure(name=name, value=value, unit=unit) for name, value, unit in json.loads(text)]
