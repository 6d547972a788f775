"""A discrete vector problem, as the exact search sees it."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from genlore_core.exact.builder import ModelBuilder
from genlore_core.exact.lowering import Lowering, MipObjective
from genlore_core.formula.expr import Expr
from genlore_core.kernels.arrays import Array, Bools, Floats
from genlore_core.vectors.exact.assignment import solve_linear_assignment
from genlore_core.vectors.exact.enumeration import EnumerableProblem
from genlore_core.vectors.exact.linearizer import TabulatingVectorModel
from genlore_core.vectors.exact.neighborhood import RowNeighborhoods
from genlore_core.vectors.exact.unary_tables import UnaryTables
from genlore_core.vectors.exact.variables import VectorVariables
from genlore_core.vectors.problem import VectorProblem
from genlore_core.vectors.structure.analysis import Structure

MAX_ROW_LENGTH = 15_000
"""One simplex iteration of HiGHS takes time quadratic in a row's length: seconds for 100,000 entries."""
MAX_AUXILIARY_RATIO = 2.0
"""A nonlinear model with more auxiliary variables than this for each decision has a weak relaxation."""


class VectorExactProblem(EnumerableProblem):
    def __init__(self, problem: VectorProblem, structure: Structure) -> None:
        super().__init__(problem)
        self.structure = structure
        self._tables = UnaryTables(problem.scope.source, structure.features)
        self._assignment = solve_linear_assignment(problem, structure)
        self._is_weak = False
        costs = structure.costs
        self._has_many_products = bool(costs.layers) or costs.quadratic.nnz > 2 * structure.features.count

    def count_solutions(self) -> float:
        return super().count_solutions() if self._assignment is None else 1

    def find_best_solution(self, raise_if_stopped: Callable[[], None]) -> Array:
        return super().find_best_solution(raise_if_stopped) if self._assignment is None else self._assignment

    def lower_problem(self, builder: ModelBuilder, formulation: int) -> Lowering | None:
        if self.structure.costs.layers and not self.problem.objective.constraints:
            return None  # the relaxation of a quadratic assignment gives no useful bound
        objective = self.problem.objective
        lowering = self.lower_expressions(builder, -objective.fitness, objective.conditions)
        self._is_weak = bool(lowering and lowering.is_symmetric)
        if lowering and np.diff(lowering.model.row_starts).max(initial=0) > MAX_ROW_LENGTH:
            return None
        return lowering

    def lower_neighborhood(
        self, builder: ModelBuilder, genome: Array, size: int, rng: np.random.Generator
    ) -> Lowering | None:
        objective = self.problem.objective
        if self._is_weak or not len(self.structure.constraints.rows.lower) or self._has_many_products:
            return None
        is_free = self._neighborhoods.choose_positions(
            genome, max(2, size // self.structure.features.width), rng
        )
        return self.lower_expressions(builder, -objective.fitness, objective.conditions, (genome, is_free))

    def lower_expressions(
        self,
        builder: ModelBuilder,
        cost: Expr,
        conditions: Sequence[Expr],
        neighborhood: tuple[Floats, Bools] | None = None,
    ) -> Lowering | None:
        """Lower the minimisation of `cost` subject to `conditions`. Return None if the cost has no bound.

        `neighborhood` is a genome, and the positions at which solutions may differ from it.
        """
        features = self.structure.features
        genome, is_free = neighborhood or (features.space.low, np.ones(self.problem.scope.n, np.bool_))
        with np.errstate(all="ignore"):
            variables = VectorVariables(builder, features, genome, is_free)
            model = TabulatingVectorModel(builder, variables, self._tables)
            cost_form = model.lower_cost(cost)
            if not math.isfinite(cost_form.lower[0]):
                return None
            is_cost_exact = builder.is_exact
            for condition in conditions:
                model.require_condition(condition)
        decisions = variables.form.variables
        auxiliary_count = builder.variable_count - len(decisions)
        is_nonlinear = self.structure.has_remainder or self._has_many_products
        return Lowering(
            model=builder.build_model(),
            cost=MipObjective.from_form(builder, cost_form),
            is_exact=builder.is_exact,
            is_symmetric=not is_cost_exact
            or (is_nonlinear and auxiliary_count > MAX_AUXILIARY_RATIO * len(decisions)),
            decisions=decisions,
            is_one_hot=features.is_one_hot,
            encode=partial(variables.encode_genome, builder.variable_count),
            decode=variables.decode_solution,
        )

    @cached_property
    def _neighborhoods(self) -> RowNeighborhoods:
        return RowNeighborhoods(self.structure)
