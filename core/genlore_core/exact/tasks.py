"""The exact tasks: bounds and proofs on the whole model, and subproblems around the incumbent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from genlore_core.exact.builder import ModelBuilder, ModelTooLarge
from genlore_core.exact.lowering import ExactProblem, Lowering, MipObjective, fix_variables
from genlore_core.exact.model import MipModel, MipOutcome, SolveStatus
from genlore_core.exact.subsolver import (
    WorkEstimator,
    count_entries,
    estimate_build_work,
    limit_objective,
    set_objective,
    solve_within_budget,
)
from genlore_core.kernels.arrays import Array, Bools, Floats
from genlore_core.search.interface import Proof
from genlore_core.search.population import RankKey

MAX_MODEL_ENTRIES = 600_000
"""The limit on the variables plus matrix entries of any model."""
_INTEGRALITY_TOLERANCE = 1e-6
_FIXING_MARGIN = 1e-3
"""A reduced cost must exceed the gap by this much, in scaled units, to fix its variable."""
_MIN_INTEGRAL_FRACTION = 0.6
_MAX_OVERRUN_FACTOR = 3
"""A neighbourhood is not solved if its least expected work exceeds its limit by this factor."""
MAX_VARIABLE_RATIO = 2.5
"""With more variables for each decision, a model consists mostly of linearised products, whose relaxation is
weak, and whose cuts are slow to separate."""
_MAX_PRODUCT_VARIABLES = 1000
"""A neighbourhood is not solved if it has this many variables beyond that ratio."""
_MAX_TINY_ENTRIES = 2000
_ENUMERATION_TOLERANCE = 1e-12
"""Equivalent solutions sum their groups in different orders, so their fitness can differ by rounding."""
_MAX_PRIORITY_WEIGHT = 1e6
_CONTRADICTION_FACTOR = 100
"""A solution that beats a bound by this many tolerances shows that the solver's results are unreliable."""


@dataclass
class TaskContext:
    """The state of one generation's exact work.

    Attributes:
        genome: The best solution known, or the latest of those that rank equally.
        key: Its rank key.
        partner: Another member of the population, if there is one.
        solution: The best genome that the tasks have found, with its rank key.
        work: The work done so far.
    """

    genome: Array
    key: RankKey
    partner: Array | None
    rng: np.random.Generator
    raise_if_stopped: Callable[[], None]
    solution: tuple[RankKey, Array] | None = None
    work: float = 0.0


class ExactTasks:
    """Builds and solves the models of one problem, and keeps what they have proved.

    With a priority cost, the goal is first that cost, and then the fitness at its proven minimum.

    Attributes:
        whole: The current formulation of the whole problem, if any.
        relaxation: The optimum of its linear relaxation for the current goal, once solved.
    """

    def __init__(self, problem: ExactProblem) -> None:
        self.problem = problem
        self.proof = Proof()
        self.whole: Lowering | None = None
        self.relaxation: MipOutcome | None = None
        self.is_whole_solved = False
        self._formulation = -1
        self._relaxation_goal: MipObjective | None = None
        self._is_reliable = True

    @property
    def has_next_formulation(self) -> bool:
        return self._is_reliable and self._formulation + 1 < self.problem.formulation_count

    @property
    def is_exhausted(self) -> bool:
        """Whether the last formulation has been solved, so that no better bound can follow."""
        return self.is_whole_solved and not self.has_next_formulation

    @property
    def is_whole_tiny(self) -> bool:
        """Whether `whole` is exact, and small enough for the solver's full effort."""
        whole = self.whole
        return bool(
            whole and whole.decode and whole.is_exact and count_entries(whole.model) <= _MAX_TINY_ENTRIES
        )

    @property
    def is_nearly_integral(self) -> bool:
        """Whether most decisions that the relaxation uses have integer values."""
        if not (self.whole and self.relaxation and self.relaxation.solution is not None):
            return False
        values = self.relaxation.solution[self.whole.decisions]
        is_integral = _is_integral(values[abs(values) > _INTEGRALITY_TOLERANCE])
        return bool(is_integral.sum() >= _MIN_INTEGRAL_FRACTION * len(is_integral))

    def lower_next_formulation(self, context: TaskContext) -> None:
        """Replace `whole` by the next formulation. If that cannot be built, keep the present one."""
        self._formulation += 1
        if lowering := self._build_lowering(context, False, self.problem.lower_problem, self._formulation):
            self.whole, self.relaxation, self.is_whole_solved = lowering, None, False

    def _build_lowering(
        self, context: TaskContext, is_subproblem: bool, lower: Callable[..., Lowering | None], *args: object
    ) -> Lowering | None:
        builder = ModelBuilder(MAX_MODEL_ENTRIES, context.raise_if_stopped, is_subproblem)
        try:
            return lower(builder, *args)
        except (ModelTooLarge, RecursionError):
            return None
        finally:
            context.work += estimate_build_work(builder.entry_count + builder.scanned_count)

    def check_proof(self, key: RankKey) -> None:
        """Discard all proofs if a solution of rank `key` contradicts one, and outdated relaxations."""
        proof = self.proof
        margin = _CONTRADICTION_FACTOR * proof.tolerance
        if key.is_feasible and (proof.is_infeasible or key.fitness > proof.max_fitness + margin):
            self.proof, self.whole, self.relaxation, self._is_reliable = Proof(), None, None, False
        if self.whole and self._relaxation_goal is not self._select_goal(self.whole, key):
            self.relaxation, self._relaxation_goal = None, self._select_goal(self.whole, key)
            self.is_whole_solved = False

    def is_priority_proved(self, key: RankKey) -> bool:
        return key.is_feasible and -key.negated_priority_cost <= self.proof.min_priority_cost

    def count_gap_steps(self, key: RankKey) -> float:
        """Return how many values of an integral fitness lie between `key` and the bound; otherwise inf."""
        if not (self.whole and self.whole.cost.is_integral and self.whole.cost.unit and key.is_feasible):
            return math.inf
        return (self.proof.max_fitness - key.fitness) / self.whole.cost.unit

    def _select_goal(self, lowering: Lowering, key: RankKey) -> MipObjective:
        return lowering.cost if self.is_priority_proved(key) else lowering.priority or lowering.cost

    def _build_goal_model(self, lowering: Lowering, key: RankKey) -> tuple[MipModel, MipObjective]:
        goal, model = self._select_goal(lowering, key), lowering.model
        if lowering.priority and goal is lowering.cost:
            model = limit_objective(model, lowering.priority, -key.negated_priority_cost)
        return set_objective(model, goal), goal

    def _get_goal_cost(self, goal: MipObjective, key: RankKey) -> float:
        assert self.whole
        return -key.fitness if goal is self.whole.cost else -key.negated_priority_cost

    def _record_bound(self, outcome: MipOutcome, goal: MipObjective, key: RankKey) -> None:
        assert self.whole
        if outcome.status is SolveStatus.INFEASIBLE:
            self.proof = replace(self.proof, is_infeasible=True)
        elif math.isfinite(bound := goal.convert_bound(outcome.bound)):
            tolerance = goal.compute_tolerance(bound)
            if goal is not self.whole.cost:
                min_cost = max(self.proof.min_priority_cost, bound + tolerance)
                self.proof = replace(self.proof, min_priority_cost=min_cost)
            elif -bound < self.proof.max_fitness:
                self.proof = replace(self.proof, max_fitness=-bound, tolerance=tolerance)

    def _add_solution(self, context: TaskContext, genome: Array) -> None:
        if np.array_equal(genome, context.genome):
            return
        key = self.problem.evaluate_genome(genome)
        if context.solution is None or key >= context.solution[0]:
            context.solution = key, genome
        if key >= context.key:
            context.genome, context.key = genome, key

    def _solve_model(
        self,
        context: TaskContext,
        lowering: Lowering,
        model: MipModel,
        max_work: float,
        has_start: bool = True,
    ) -> MipOutcome:
        has_start = has_start and context.key.is_feasible and lowering.decode is not None
        start = lowering.encode(context.genome) if has_start else None
        is_low_effort = not (lowering is self.whole and self.is_whole_tiny)
        outcome, work = solve_within_budget(
            model, max_work, context.raise_if_stopped, start, is_low_effort=is_low_effort
        )
        context.work += work
        if outcome.solution is not None and lowering.decode:
            self._add_solution(context, lowering.decode(outcome.solution))
        return outcome

    def enumerate_solutions(self, context: TaskContext) -> None:
        genome = self.problem.find_best_solution(context.raise_if_stopped)
        self._add_solution(context, genome)
        self.record_optimum(context.key)

    def record_optimum(self, key: RankKey) -> None:
        """Record that no solution ranks above `key`."""
        tolerance = _ENUMERATION_TOLERANCE * (1 + abs(key.fitness))
        proof = Proof(key.fitness, -key.negated_priority_cost, tolerance)
        self.proof = proof if key.is_feasible else Proof(is_infeasible=True)

    def solve_relaxation(self, context: TaskContext, max_work: float) -> bool:
        """Solve the linear relaxation of `whole`. Return whether it finished."""
        assert self.whole
        model, goal = self._build_goal_model(self.whole, context.key)
        outcome, work = solve_within_budget(model, max_work, context.raise_if_stopped, is_relaxation=True)
        context.work += work
        if outcome.status is SolveStatus.UNFINISHED:
            return False
        self._record_bound(outcome, goal, context.key)
        if outcome.solution is not None:
            self.relaxation, self._relaxation_goal = outcome, goal
            if self.whole.decode and _is_integral(outcome.solution[self.whole.decisions]).all():
                self._add_solution(context, self.whole.decode(outcome.solution))
        return True

    def solve_whole(self, context: TaskContext, max_work: float) -> bool:
        """Branch and bound on `whole`. Return whether it finished."""
        assert self.whole
        model, goal = self._build_goal_model(self.whole, key := context.key)
        if self.relaxation and key.is_feasible:
            max_cost = goal.scale_cost(self._get_goal_cost(goal, key))
            model = _fix_by_reduced_cost(model, self.relaxation, max_cost)
        outcome = self._solve_model(context, self.whole, model, max_work)
        self._record_bound(outcome, goal, key)
        self.is_whole_solved = outcome.status is not SolveStatus.UNFINISHED or self.whole.decode is None
        return self.is_whole_solved

    def round_relaxation(self, context: TaskContext, max_work: float) -> None:
        """Search the roundings of the relaxation (RENS; Berthold, 2014).

        If the model has auxiliary binary variables, only those are fixed, which leaves the decisions free to
        restore feasibility.
        """
        whole, relaxation = self.whole, self.relaxation
        assert whole and whole.decode and relaxation and relaxation.solution is not None
        model, _ = self._build_goal_model(whole, context.key)
        is_fixable = whole.model.is_integer & (model.upper - model.lower == 1)
        is_fixable[whole.decisions] = False
        if _is_integral(relaxation.solution[is_fixable]).all():
            is_fixable[whole.decisions] = True
        variables = np.flatnonzero(is_fixable & _is_integral(relaxation.solution))
        model = fix_variables(model, variables, np.rint(relaxation.solution[variables]))
        self._solve_model(context, whole, model, max_work, has_start=False)

    def solve_core(self, context: TaskContext, size: int, max_work: float) -> bool:
        """Solve a core problem, which extends RINS (Danna, Rothberg and Le Pape, 2005).

        Free are the decisions on which the incumbent and the relaxation differ, and about `size` more with
        small reduced costs. Return whether it finished.
        """
        whole, relaxation = self.whole, self.relaxation
        assert (
            whole and relaxation and relaxation.solution is not None and relaxation.reduced_costs is not None
        )
        values = whole.encode(context.genome)[whole.decisions]
        is_free = abs(values - relaxation.solution[whole.decisions]) > _INTEGRALITY_TOLERANCE
        costs = abs(relaxation.reduced_costs[whole.decisions])
        costs = (costs + 1e-3 * costs.mean() + 1e-9) * context.rng.lognormal(0, 0.5, len(costs))
        is_skipped = is_free | (whole.is_one_hot & (values > 0))
        is_free[np.argsort(np.where(is_skipped, math.inf, costs), kind="stable")[:size]] = True
        return self._solve_subproblem(context, whole.fix_decisions(~is_free, context.genome), max_work)

    def recombine_parents(self, context: TaskContext, max_work: float) -> bool:
        """Fix the decisions that the incumbent and its partner share. Return whether the solve finished."""
        whole = self.whole
        assert whole and context.partner is not None
        first, second = (
            whole.encode(genome)[whole.decisions] for genome in (context.genome, context.partner)
        )
        return self._solve_subproblem(context, whole.fix_decisions(first == second, context.genome), max_work)

    def solve_neighborhood(self, context: TaskContext, size: int, max_work: float) -> bool | None:
        """Solve one of the encoding's neighbourhoods. Return whether it finished; None if there is none."""
        lowering = self._build_lowering(
            context, True, self.problem.lower_neighborhood, context.genome, size, context.rng
        )
        if lowering is None:
            return None
        is_affordable = WorkEstimator(lowering.model).estimate_min_work() <= _MAX_OVERRUN_FACTOR * max_work
        product_count = lowering.model.costs.size - MAX_VARIABLE_RATIO * len(lowering.decisions)
        return (
            is_affordable
            and product_count <= _MAX_PRODUCT_VARIABLES
            and self._solve_subproblem(context, lowering, max_work)
        )

    def _solve_subproblem(self, context: TaskContext, lowering: Lowering, max_work: float) -> bool:
        model = set_objective(lowering.model, lowering.cost)
        if lowering.priority:  # a weight above the range of the cost makes the order lexicographic
            spans = np.where(model.costs != 0, model.upper - model.lower, 0)
            weight = min(float(abs(model.costs) @ spans) + 1, _MAX_PRIORITY_WEIGHT)
            model = replace(model, costs=model.costs + weight * lowering.priority.costs)
        return self._solve_model(context, lowering, model, max_work).status is not SolveStatus.UNFINISHED


def _is_integral(values: Floats) -> Bools:
    return np.asarray(abs(values - np.rint(values)) <= _INTEGRALITY_TOLERANCE)


def _fix_by_reduced_cost(model: MipModel, relaxation: MipOutcome, max_cost: float) -> MipModel:
    """Fix each integer variable that cannot leave its bound at a cost of at most `max_cost`."""
    assert relaxation.solution is not None and relaxation.reduced_costs is not None
    threshold = max(max_cost - relaxation.bound, 0) * (1 + _FIXING_MARGIN) + _FIXING_MARGIN
    variables = np.flatnonzero(model.is_integer & (abs(relaxation.reduced_costs) > threshold))
    variables = variables[_is_integral(relaxation.solution[variables])]
    return fix_variables(model, variables, np.rint(relaxation.solution[variables]))
