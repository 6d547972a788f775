"""A spec's formulas over the measures of a rule about a mean."""

from dataclasses import dataclass
from typing import Any, ClassVar

from genlore_core.formula import expr
from genlore_core.formula.expr import Expr, Op, variable
from genlore_core.kernels.arrays import Floats
from genlore_core.problem import Problem
from genlore_core.results.rules import MEAN_MEASURES, RuleSet
from genlore_core.rules.numeric.measures import TargetValues
from genlore_core.rules.objective import INPUTS, MEASURE_NAMES, Objective, compile_objective

MEAN_SHIFT = len(INPUTS)
"""The register of the input that `MeanObjective` adds."""
_DEFAULT_FITNESS = "abs(impact)"


@dataclass(frozen=True)
class MeanObjective(Objective):
    input_names: ClassVar[tuple[str, ...]] = (*INPUTS, "mean_shift")
    overall_mean: float = 0.0

    def _expand_measure(self, measure: str) -> Expr:
        match measure:
            case "mean":
                return variable("mean_shift") + self.overall_mean
            case "impact":
                return variable("mean_shift") * expr.apply_op(Op.SQRT, variable("covered"))
        return super()._expand_measure(measure)

    def evaluate_rules(self, measured: RuleSet) -> Floats:
        mean_shift = measured.statistics.get("mean_shift", 0.0)
        return self.evaluate(measured.counts, measured.rules.lengths, 2, measured.p_value, mean_shift)


def compile_mean_objective(problem: Problem[Any], target: TargetValues) -> MeanObjective:
    compiled = compile_objective(problem, _DEFAULT_FITNESS, (*MEAN_MEASURES, *MEASURE_NAMES))
    return MeanObjective(compiled.terms, compiled.requirements, len(target.values), overall_mean=target.mean)
