"""Assembling a `Result` from the values of a solution's terms and constraints, for every encoding."""

import math
from collections.abc import Sequence
from typing import TypedDict, Unpack

from genlore_core.results.run import ConstraintResult, Measure, Result, Solution, TermMetric, TermResult
from genlore_core.spec.terms import Term


class TermDetails(TypedDict, total=False):
    """The optional fields of `TermResult`."""

    unit: str
    scaled: float | None
    random: float | None
    missing: int
    details: Sequence[Measure]
    items: Sequence[str]
    metric: TermMetric | None


class ConstraintDetails(TypedDict, total=False):
    """The optional fields of `ConstraintResult`."""

    detail: str
    items: Sequence[str]
    groups: Sequence[str]
    missing: int


def build_term_result(
    term: Term, value: float, fitness: float, lower_is_better: bool, **details: Unpack[TermDetails]
) -> TermResult:
    """Report a term.

    Args:
        term: The spec's term.
        value: Its value in its own unit.
        fitness: What it adds to the fitness, which is always maximised.
        lower_is_better: Whether the score is the negated fitness.
    """
    contribution = (-fitness if lower_is_better else fitness) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return TermResult(
        term.label,
        value,
        term.weight,
        contribution,
        term_type=term.term_type,
        argument=term.argument_text,
        priority=term.priority,
        **details,
    )


def build_constraint_result(term: Term, met: bool, **details: Unpack[ConstraintDetails]) -> ConstraintResult:
    return ConstraintResult(term.label, met, term_type=term.term_type, argument=term.argument_text, **details)


class ResultBuilder:
    """Collects term and constraint results. The score is the sum of the terms' contributions."""

    def __init__(self, lower_is_better: bool) -> None:
        self.lower_is_better = lower_is_better
        self.terms: list[TermResult] = []
        self.constraints: list[ConstraintResult] = []

    def add_term(self, term: Term, value: float, fitness: float, **details: Unpack[TermDetails]) -> None:
        """See `build_term_result`."""
        self.terms.append(build_term_result(term, value, fitness, self.lower_is_better, **details))

    def add_formula(
        self, term: Term, value: float, coefficient: float, undefined_detail: str, missing: int = 0
    ) -> None:
        """Add a formula term. One that has no finite value adds nothing, and makes the result infeasible."""
        if math.isfinite(value * coefficient):
            metric = TermMetric(value, "", coefficient)
            self.add_term(term, value, value * coefficient, missing=missing, metric=metric)
        elif coefficient:
            self.add_constraint(term, False, detail=undefined_detail)

    def add_constraint(self, term: Term, met: bool, **details: Unpack[ConstraintDetails]) -> None:
        self.constraints.append(build_constraint_result(term, met, **details))

    def add_implicit_constraint(self, label: str, met: bool, **details: Unpack[ConstraintDetails]) -> None:
        """Add a check that is no term of the spec, such as the encoding's size bounds."""
        self.constraints.append(ConstraintResult(label, met, **details))

    def build_result(
        self, solution: Solution, measures: Sequence[Measure] = (), notes: Sequence[str] = ()
    ) -> Result[Solution]:
        score = sum((term.contribution for term in self.terms), 0.0)
        if not math.isfinite(score):
            score = 0.0
            self.add_implicit_constraint("the score has a value", False, detail="it overflows")
        return Result(
            solution,
            score,
            self.lower_is_better,
            self.terms,
            self.constraints,
            measures=measures,
            notes=notes,
        )
