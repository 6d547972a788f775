"""A spec's fitness and `require` formulas, over the measures of a rule."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from genlore_core.formula import expr, interpreter
from genlore_core.formula.compiler import Program, compile_program
from genlore_core.formula.expr import Expr, Op, constant, variable
from genlore_core.formula.scope import Definitions, Scope, Value
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.objective.terms import CompiledTerm, compile_terms, is_minimization, sum_fitness
from genlore_core.objective.tiers import count_tiers, list_tiers, split_formulas
from genlore_core.problem import Problem
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import MEASURES, ContingencyCounts, RuleSet
from genlore_core.spec.terms import Maximize, Term

INPUTS = ("count", "covered", "concluded", "conditions", "classes", "p_value")
COUNT, COVERED, CONCLUDED, CONDITIONS, CLASSES, P_VALUE = range(len(INPUTS))
MEASURE_NAMES = (*MEASURES, "p_value", "conditions", "relative_coverage", "credibility")
_DISCRETE_MEASURES = ("count", "support", "coverage")  # always a whole number of rows, or that over all rows
_LANE_COUNT = 2048
_UNDEFINED_FITNESS = -1e300
_TIER_BITS = 40
"""Two rules tie in a tier if this many significant bits agree, which leaves out rounding errors."""
_TIE_BREAK_FRACTION = 1e-10
_MIN_TIER_MAGNITUDE = 1e-280
"""While mining, a lower tier changes a higher one by about that fraction of its magnitude, or of this."""


class RuleScope(Scope):
    """The formula scope whose names are a rule's measures."""

    relative_tolerance = 1e-14

    def __init__(self, definitions: Definitions, measure_names: Sequence[str]) -> None:
        super().__init__(definitions)
        self.measure_names = measure_names

    def compile_name(self, node: ast.Name) -> Value:
        return variable(node.id) if node.id in self.measure_names else super().compile_name(node)

    def list_names(self) -> Iterable[str]:
        return self.measure_names


@dataclass(frozen=True)
class Objective:
    """The compiled fitness terms and constraints, as formulas over a rule's measures."""

    input_names: ClassVar[tuple[str, ...]] = INPUTS
    terms: Sequence[CompiledTerm[Expr]]
    requirements: Sequence[CompiledTerm[Expr]]
    row_count: int
    max_stored_coverage: int = 0
    """The largest row count that a stored rule covers, or 0 if no rule is stored."""
    count_classes: Callable[[Condition], int] = lambda conclusion: 2
    """Returns the number of possible consequents on a consequent's column."""

    @property
    def lower_is_better(self) -> bool:
        return is_minimization([compiled.term for compiled in self.terms])

    def uses_measure(self, measure: str) -> bool:
        return measure in expr.list_inputs(*(term.value for term in (*self.terms, *self.requirements)))

    @cached_property
    def needs_p_value(self) -> bool:
        return self.uses_measure("p_value")

    @cached_property
    def program(self) -> Program:
        """The program from `input_names` to the fitness, the violation, and each term's value."""
        values = [term.value for term in self.terms]
        fitness = self._build_search_fitness()
        violation = expr.add_all(expr.build_violation(term.value) for term in self.requirements)
        # A rule with undefined fitness is infeasible, and ranks last.
        defined = expr.apply_op(Op.FINITE, fitness)
        outputs = [expr.select(defined, fitness, _UNDEFINED_FITNESS), violation + (1 - defined), *values]
        return compile_program(expr.substitute_inputs(outputs, self._expand_measure), self.input_names)

    @cached_property
    def has_tiers(self) -> bool:
        return count_tiers(compiled.term for compiled in self.terms) > 1

    def _build_search_fitness(self) -> Expr:
        """Return the fitness. With tiers, the lower ones only shift the last digits of the highest."""
        if not self.has_tiers:
            return sum_fitness(self.terms)
        *higher_tiers, fitness = map(sum_fitness, split_formulas(self.terms).values())
        for tier in reversed(higher_tiers):
            tie_break = expr.apply_op(Op.LOG, abs(fitness) + 1) * expr.select(fitness < 0, -1, 1)
            fitness = tier + (abs(tier) + _MIN_TIER_MAGNITUDE) * _TIE_BREAK_FRACTION * tie_break
        return fitness

    def rank_outputs(self, outputs: Floats) -> Ints:
        """Return the columns of `evaluate`'s result from best to worst. Ties keep their order."""
        if not self.has_tiers:
            return np.argsort(-outputs[0], kind="stable")
        keys = []
        for tier in list_tiers(compiled.term for compiled in self.terms):
            mantissas, exponents = np.frexp(self._sum_terms(outputs, tier.priority))
            keys.append(-np.ldexp(np.rint(np.ldexp(mantissas, _TIER_BITS)), exponents - _TIER_BITS))
        return np.lexsort(keys[::-1])

    def compute_scores(self, outputs: Floats) -> Floats:
        """Return the score of each rule in `evaluate`'s result."""
        fitness = self._sum_terms(outputs) if self.has_tiers else outputs[0]
        return -fitness if self.lower_is_better else fitness

    def _sum_terms(self, outputs: Floats, priority: int | None = None) -> Floats:
        """Return the weighted sum of the terms with `priority`, or of all terms."""
        total = np.zeros(outputs.shape[1])
        for compiled, values in zip(self.terms, outputs[2:], strict=True):
            if compiled.coefficient and priority in (None, compiled.term.priority):
                total += compiled.coefficient * values
        return total

    def _expand_measure(self, measure: str) -> Expr:
        count, covered, concluded, _, classes, _ = map(variable, INPUTS)
        match measure:
            case "relative_coverage":
                return expr.minimum(covered / (self.max_stored_coverage or self.row_count), 1)
            case "credibility":
                return (count + 1) / (covered + classes)
            case "conviction":  # infinite with no counterexample, so count at least half of one
                count = expr.minimum(count, covered - 0.5)
        if measure not in MEASURES:
            return variable(measure)
        return MEASURES[measure](ContingencyCounts(count, covered, concluded, constant(self.row_count)))  # type: ignore[no-any-return]

    def evaluate(self, counts: ContingencyCounts, *other_inputs: Any) -> Floats:
        """Return one row for each output of `program`, with one column for each rule.

        `other_inputs` are the values of `input_names` after the counts.
        """
        inputs = np.broadcast_arrays(*counts[:3], *other_inputs)
        program, rules = self.program, len(inputs[0])
        registers, outputs = program.allocate_registers(_LANE_COUNT), np.empty((len(program.outputs), rules))
        for start in range(0, rules, _LANE_COUNT):
            lanes = min(_LANE_COUNT, rules - start)
            for register, values in enumerate(inputs):
                registers[register, :lanes] = values[start : start + lanes]
            interpreter.execute_program(program.code, registers, lanes)
            outputs[:, start : start + lanes] = registers[program.outputs, :lanes]
        return outputs

    def evaluate_rules(self, measured: RuleSet) -> Floats:
        rules = measured.rules
        classes = self.get_class_counts(rules.vocabulary)[rules.consequents]
        return self.evaluate(measured.counts, rules.lengths, classes, measured.p_value)

    def get_class_counts(self, conclusions: Sequence[Condition]) -> Floats:
        return np.array([self.count_classes(conclusion) for conclusion in conclusions], np.float64)

    def get_min_count(self, min_concluded: int = 1) -> int:
        """Return a lower bound on the `count` of any rule that satisfies the constraints."""
        count = max(self._get_min_numerator("count", 1), self._get_min_numerator("support", self.row_count))
        implied = [
            self._get_lower_bound("leverage") * self.row_count,
            self._get_lower_bound("recall") * min_concluded,
            self._get_lower_bound("confidence") * self._get_min_numerator("coverage", self.row_count),
        ]
        return max(1, count, *(math.floor(bound) for bound in implied))

    def _get_lower_bound(self, measure: str) -> float:
        return max(self._get_min_numerator(measure, self.row_count) - 1, 0) / self.row_count

    def _get_min_numerator(self, measure: str, denominator: int) -> int:
        """Return the lowest k for which k / denominator satisfies the constraints on `measure` alone."""
        allowed = np.ones(self.row_count + 2, np.bool_)
        for part in _iter_conjuncts(term.value for term in self.requirements):
            if expr.list_inputs(part) == [measure] and (
                part.op in (Op.LT, Op.LE) or measure in _DISCRETE_MEASURES
            ):
                grid = constant(np.arange(self.row_count + 1) / denominator)
                allowed[:-1] &= np.abs(expr.substitute_inputs([part], {measure: grid}.get)[0].value) > 0
        return int(allowed.argmax())


def _iter_conjuncts(formulas: Iterable[Expr]) -> Iterator[Expr]:
    for formula in formulas:
        yield from _iter_conjuncts(formula.args) if formula.op is Op.AND else [formula]


def compile_objective(
    problem: Problem[Any], default_fitness: str, measure_names: Sequence[str] = MEASURE_NAMES
) -> Objective:
    """Compile the spec's terms. The formula `default_fitness` is maximised if the spec has no `fitness`."""
    compile_formula = partial(_compile_formula, definitions=problem.definitions, measure_names=measure_names)
    terms, requirements = compile_terms(
        problem,
        fitness_compilers=dict.fromkeys(("maximize", "minimize", "require"), compile_formula),
        constraint_compilers={"require": compile_formula},
        default_fitness=[Maximize(maximize=default_fitness)],
    )
    return Objective(terms, requirements, len(problem.items))


def _compile_formula(term: Term, definitions: Definitions, measure_names: Sequence[str]) -> Expr:
    formula = RuleScope(definitions, measure_names).compile_formula(term.argument)
    if "p_value" not in expr.list_inputs(formula):
        return formula
    exact_scope = RuleScope(definitions, measure_names)
    exact_scope.relative_tolerance = 0  # p-values far below any tolerance must still compare as different
    return exact_scope.compile_formula(term.argument)
