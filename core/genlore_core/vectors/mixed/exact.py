"""A mixed problem with real variables, as a mixed-integer program. It has one only if all of it is linear."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from genlore_core.exact.affine import Affine
from genlore_core.exact.builder import ModelBuilder, VariableType
from genlore_core.exact.lowering import Lowering, MipObjective
from genlore_core.formula.expr import Expr, apply_op, sort_topologically
from genlore_core.kernels.arrays import Floats
from genlore_core.vectors.exact.enumeration import EnumerableProblem
from genlore_core.vectors.exact.linearizer import VectorModel
from genlore_core.vectors.exact.variables import MAX_MAGNITUDE
from genlore_core.vectors.mixed.scope import MixedScope


class _MixedModel(VectorModel):
    """Has no tolerances: an optimum would lie on their edge, where the evaluator's rounding may refuse it."""

    def __init__(self, builder: ModelBuilder, x: Affine, exact_forms: Mapping[Expr, Expr]) -> None:
        super().__init__(builder, x)
        self._exact_forms = exact_forms
        self._rewritten: dict[Expr, Expr] = {}

    def _rewrite_expression(self, expression: Expr) -> Expr:
        for node in sort_topologically([expression]):
            if node not in self._rewritten:
                form = self._exact_forms.get(node, node)
                arguments = (self._rewritten.get(argument, argument) for argument in form.args)
                self._rewritten[node] = apply_op(form.op, *arguments) if form.args else form
        return self._rewritten[expression]


class MixedExactProblem(EnumerableProblem):
    def count_solutions(self) -> float:
        return math.inf

    def lower_problem(self, builder: ModelBuilder, formulation: int) -> Lowering | None:
        objective = self.problem.objective
        return self.lower_expressions(builder, -objective.fitness, objective.conditions)

    def lower_expressions(
        self, builder: ModelBuilder, cost: Expr, conditions: Sequence[Expr]
    ) -> Lowering | None:
        scope = self.problem.scope
        assert isinstance(scope, MixedScope)
        low, high = np.array([(variable.low, variable.high) for variable in scope.variables], np.float64).T
        if np.abs([low, high]).max() > MAX_MAGNITUDE:
            return None
        is_real = np.array([variable.type == "real" for variable in scope.variables])
        # The positions of the other type have one value, so they get no variable.
        integers = builder.add_variables(low * ~is_real, high * ~is_real, VariableType.INTEGER)
        x = integers + builder.add_variables(low * is_real, high * is_real, VariableType.CONTINUOUS)
        with np.errstate(all="ignore"):
            model = _MixedModel(builder, x, scope.exact_forms)
            cost_form = model.lower_cost(cost)
            for condition in conditions:
                model.require_condition(condition)
        if not (builder.is_exact and math.isfinite(cost_form.lower[0])):
            return None
        variable_count = builder.variable_count

        def encode_genome(genome: Floats) -> Floats:
            solution = np.full(variable_count, np.nan)
            solution[integers.variables] = np.floor(genome)[integers.lanes]
            return solution

        def decode_solution(solution: Floats) -> Floats:
            values = x.evaluate_lanes(solution)
            return np.asarray(np.clip(np.where(is_real, values, np.rint(values)), low, high) + 0.0)

        return Lowering(
            model=builder.build_model(),
            cost=MipObjective.from_form(builder, cost_form),
            is_exact=True,
            decisions=integers.variables,
            encode=encode_genome,
            decode=decode_solution,
        )
