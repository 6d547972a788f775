"""Compiles a spec's terms to one fitness expression and one violation expression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.formula.expr import Expr, Op, add_all, build_violation, equal, split_operands
from genlore_core.objective.terms import CompiledTerm, compile_terms, is_minimization, sum_fitness
from genlore_core.spec.terms import Term
from genlore_core.vectors.evaluation.operations import OperationKind, get_length, list_operations
from genlore_core.vectors.evaluation.scope import VectorScope


class Constraint(NamedTuple):
    """A compiled `require` under `constraints`."""

    condition: Expr
    violation: Expr
    """The distance from satisfying the condition, summed over its elements."""
    violated_count: Expr
    """The number of elements for which the condition is false."""
    element_count: int | None
    """None for a scalar condition."""


@dataclass(frozen=True)
class Objective:
    fitness_terms: Sequence[CompiledTerm[Expr]]
    constraints: Sequence[CompiledTerm[Constraint]]
    lower_is_better: bool

    @property
    def fitness(self) -> Expr:
        return sum_fitness(self.fitness_terms)

    @property
    def violation(self) -> Expr:
        return add_all(constraint.value.violation for constraint in self.constraints)

    @property
    def relative_violation(self) -> Expr:
        """Like `violation`, but a scalar comparison with a number above 1 counts in multiples of it."""
        violations = [c.value.violation for c in self.constraints if c.value.element_count]
        for constraint in (c.value for c in self.constraints if not c.value.element_count):
            for part in split_operands(constraint.condition, Op.AND):
                thresholds = [
                    abs(side.value) for side in part.args if side.is_constant and part.op in (Op.LT, Op.LE)
                ]
                violations.append(build_violation(part) / max([1.0, *thresholds]))
        return add_all(violations)

    @property
    def conditions(self) -> list[Expr]:
        return [constraint.value.condition for constraint in self.constraints]

    @property
    def is_noisy(self) -> bool:
        return _has_noise(self.fitness)


def compile_objective(scope: VectorScope) -> Objective:
    spec, diagnostics = scope.problem.spec, scope.problem.diagnostics
    if not (spec.fitness or spec.constraints or diagnostics.diagnostics):
        raise InputError(
            "the spec needs `fitness` or `constraints`, such as `fitness: [minimize: sum(x**2)]`", spec
        )
    fitness_terms, constraints = compile_terms(
        scope.problem,
        fitness_compilers={
            "maximize": partial(_compile_scalar_formula, scope),
            "minimize": partial(_compile_scalar_formula, scope),
            "require": partial(_compile_soft_constraint, scope),
        },
        constraint_compilers={"require": partial(_compile_hard_constraint, scope)},
    )
    return Objective(fitness_terms, constraints, is_minimization(spec.fitness))


def _compile_scalar_formula(scope: VectorScope, term: Term) -> Expr:
    formula = scope.compile_formula(term.argument)
    length = get_length(formula)
    if length and length > 1:
        raise InputError(
            f"`{term.term_type}` needs a scalar, but the formula has {length:,} values; put it in sum(...)",
            term.argument,
        )
    # A stored run may have skipped such rows, and must still compile for its report and its replay.
    if not scope.problem.run_inputs.is_stored_run:
        _reject_missing_values(scope, formula, term)
    return scope.reduce_elements(OperationKind.SUM, formula, term.argument) if length else formula


def _compile_soft_constraint(scope: VectorScope, term: Term) -> Expr:
    """Compile a `require` under `fitness` to the fraction of its elements that are true."""
    condition = scope.compile_formula(term.argument)
    _reject_missing_values(scope, condition, term)
    is_satisfied = equal(build_violation(condition), 0)
    if get_length(condition) is None:
        return is_satisfied
    return scope.reduce_elements(OperationKind.SUM, is_satisfied, term.argument, mean=True)


def _compile_hard_constraint(scope: VectorScope, term: Term) -> Constraint:
    condition = scope.compile_formula(term.argument)
    _reject_missing_values(scope, condition, term)
    if _has_noise(condition):
        raise InputError("a constraint cannot depend on noise()", term.argument)
    if (length := get_length(condition)) is None:
        return build_scalar_constraint(condition)
    violation = build_violation(condition)
    total_violation = scope.reduce_elements(OperationKind.SUM, violation, term.argument)
    violated_count = scope.reduce_elements(OperationKind.SUM, violation > 0, term.argument)
    return Constraint(condition, total_violation, violated_count, length)


def build_scalar_constraint(condition: Expr) -> Constraint:
    violation = build_violation(condition)
    return Constraint(condition, violation, violation > 0, None)


def _has_noise(expression: Expr) -> bool:
    return any(operation.kind is OperationKind.NOISE for operation in list_operations(expression))


def _reject_missing_values(scope: VectorScope, formula: Expr, term: Term) -> None:
    """Raise if the formula reads an empty cell. Skipping the row would count an unknown cost as 0."""
    skipped_rows = scope.list_skipped_rows(formula)
    if get_length(formula):
        skipped_rows.append(np.flatnonzero(scope.find_missing(formula)))
    row_numbers = sorted({row + 1 for rows in skipped_rows for row in rows.tolist()})
    if row_numbers:
        raise InputError(
            f"`{term.term_type}` reads an empty cell on row {format_list(list(map(str, row_numbers)))}; "
            'fill it in, drop the row with `where: COLUMN != ""`, '
            'or give a default, as in `(COLUMN if COLUMN != "" else 0)`',
            term.argument,
        )
