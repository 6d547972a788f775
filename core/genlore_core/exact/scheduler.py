"""Choosing the next exact task, and adapting each task's size and limit to its results."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from genlore_core.exact.budget import SliceResult, WorkBudget
from genlore_core.exact.lowering import ExactProblem, Lowering
from genlore_core.exact.subsolver import SECOND, WorkEstimator
from genlore_core.exact.tasks import MAX_VARIABLE_RATIO, ExactTasks, TaskContext
from genlore_core.kernels.arrays import Array
from genlore_core.search.interface import Proof
from genlore_core.search.population import Population, RankKey
from genlore_core.search.stopping import SearchState


@dataclass(frozen=True)
class TaskParams:
    """When tasks start, and their limits. Work is in evaluations.

    Attributes:
        warm_up_work: No model is built before the search has stalled or done this much.
        bound_delay: A tiny model, or one that only gives a bound, is solved without credit after this much.
        inexact_delay: The same for a model that leaves out some terms, which may be the main ones.
        free_exact_work: A first attempt on an exact model without symmetry needs no credit up to this work.
        free_inexact_work: The same limit for a model that is not exact, only gives a bound, or exceeds
            `MAX_VARIABLE_RATIO`.
        iterations_per_row: The expected simplex iterations of a relaxation.
        work_per_solution: The work of one solution of an enumeration.
        quick_enumerated: An enumeration of at most this many solutions replaces all other tasks.
        max_enumerated: One of at most this many is made when the search has stalled and no model is left.
        initial_size: The decisions of the first subproblem.
        initial_fraction: It also has at most this fraction of the whole problem's decisions.
        min_size: The lower bound on that size.
        max_size: Its upper bound.
        size_growth: Multiplies the size after a subproblem was solved without an improvement.
        fast_size_growth: Replaces it if the subproblem took under `fast_fraction` of its limit.
        size_decay: Multiplies the size after a subproblem was not solved within its limit.
        subproblem_work: The initial limit on a subproblem.
        subproblem_growth: Multiplies that limit after each subproblem that brought no improvement.
        rounding_fraction: The limit on a rounding, as a fraction of the whole problem's root node.
        whole_work: The least initial limit on the whole problem.
        attempt_growth: Multiplies the limit on the whole problem or its relaxation after each attempt.
        success_decay: The weight of the past in a task's success rate.
        min_weight: A task's share of the work is proportional to its success rate plus this.
        whole_weight: The same term for the whole problem, which can also end the search.
        near_weight: Replaces `whole_weight` while a proof is near.
    """

    warm_up_work: float = 0.03 * SECOND
    bound_delay: float = 0.5 * SECOND
    inexact_delay: float = 1 * SECOND
    free_exact_work: float = 4.5 * SECOND
    free_inexact_work: float = 0.5 * SECOND
    iterations_per_row: float = 0.5
    work_per_solution: float = 1e-6 * SECOND
    quick_enumerated: int = 300_000
    max_enumerated: int = 5_000_000
    initial_size: int = 100
    initial_fraction: float = 0.2
    min_size: int = 20
    max_size: int = 20_000
    size_growth: float = 1.15
    fast_size_growth: float = 1.5
    fast_fraction: float = 0.3
    size_decay: float = 0.8
    subproblem_work: float = 0.2 * SECOND
    subproblem_growth: float = 1.03
    rounding_fraction: float = 0.6
    whole_work: float = 0.6 * SECOND
    attempt_growth: float = 3.0
    success_decay: float = 0.7
    min_weight: float = 0.1
    whole_weight: float = 0.25
    near_weight: float = 3.0


_PARAMS = TaskParams()


class TaskType(Enum):
    ENUMERATION = auto()
    LOWERING = auto()
    RELAXATION = auto()
    ROUNDING = auto()
    WHOLE = auto()
    CORE = auto()
    NEIGHBORHOOD = auto()
    RECOMBINATION = auto()


_SUBPROBLEM_TASKS = (TaskType.CORE, TaskType.NEIGHBORHOOD, TaskType.RECOMBINATION)


@dataclass
class _TaskState:
    """One task type's adaptive parameters.

    Attributes:
        max_work: The limit on its next run.
        virtual_time: Its work so far, each part divided by its weight at the time (stride scheduling).
    """

    max_work: float = _PARAMS.subproblem_work
    min_weight: float = _PARAMS.min_weight
    size: float = _PARAMS.initial_size
    success_rate: float = 0.0
    virtual_time: float = 0.0
    run_count: int = 0

    @property
    def virtual_finish_time(self) -> float:
        return self.virtual_time + self.max_work / (self.min_weight + self.success_rate)

    def record_run(self, has_improved: bool, work: float) -> None:
        self.run_count += 1
        self.success_rate += (1 - _PARAMS.success_decay) * (has_improved - self.success_rate)
        self.virtual_time += work / (self.min_weight + self.success_rate)

    def adapt_size(self, is_finished: bool, has_improved: bool, work: float) -> None:
        """Keep a subproblem as large as can be solved within its limit, which grows while nothing helps."""
        if not is_finished:
            self.size *= _PARAMS.size_decay
        elif work < _PARAMS.fast_fraction * self.max_work:
            self.size *= _PARAMS.fast_size_growth
        elif not has_improved and work < self.max_work:
            self.size *= _PARAMS.size_growth
        self.size = min(max(self.size, _PARAMS.min_size), _PARAMS.max_size)
        self.max_work *= 1 if has_improved else _PARAMS.subproblem_growth


class ExactScheduler:
    """The `ExactSearch` of any encoding that has an `ExactProblem`.

    Args:
        problem: The problem to lower.
        optimum: A solution of generation 0 that ranks first if it is feasible.
    """

    def __init__(self, problem: ExactProblem, optimum: Array | None = None) -> None:
        self._tasks = ExactTasks(problem)
        if optimum is not None and (key := problem.evaluate_genome(optimum)).is_feasible:
            self._tasks.record_optimum(key)
        self._budget = WorkBudget(self._tasks)
        self._states = {task: _TaskState() for task in TaskType}
        self._solution_count = problem.count_solutions()
        self._next_task: TaskType | None = None
        self._result: SliceResult | None = None
        self._has_partner = False
        self._has_neighborhoods = True

    @property
    def proof(self) -> Proof:
        return self._tasks.proof

    @property
    def defers_stall(self) -> bool:
        if self._next_task is TaskType.ENUMERATION:
            return True
        return self._next_task is not None and self._budget.can_defer_stall

    def schedule_task(self, state: SearchState, is_stalled: bool) -> bool:
        self._tasks.check_proof(state.best)
        self._budget.record_generation(state, is_stalled, self._result)
        self._result, self._has_partner = None, False
        self._next_task = self._select_task(state.best)
        return self._next_task is not None

    def run_task(
        self,
        incumbent: Population,
        population: Population,
        rng: np.random.Generator,
        raise_if_stopped: Callable[[], None],
    ) -> tuple[RankKey, Array] | None:
        genome, initial_key = incumbent.genomes[0], incumbent.get_rank_key(0)
        others = [other for other in population.genomes if not np.array_equal(other, genome)]
        partner = others[rng.integers(len(others))] if others else None
        context = TaskContext(genome, initial_key, partner, rng, raise_if_stopped)
        self._has_partner = partner is not None
        while task := self._select_task(context.key):
            self._run_and_record(task, context)
            success_rate = max(self._states[task].success_rate for task in _SUBPROBLEM_TASKS)
            if context.work >= self._budget.compute_slice(success_rate):
                break
        self._result = SliceResult(initial_key, context.key, context.work)
        return context.solution

    def _select_task(self, key: RankKey) -> TaskType | None:
        budget = self._budget
        if self.proof.is_infeasible or self.proof.is_optimal(key):
            return None
        enumeration_work = self._solution_count * _PARAMS.work_per_solution
        if self._solution_count <= _PARAMS.quick_enumerated:
            is_due = budget.has_stalled or enumeration_work <= budget.search_work
            return TaskType.ENUMERATION if is_due else None
        if not budget.has_stalled and budget.search_work < _PARAMS.warm_up_work:
            return None
        if task := self._select_bound_task(key) or self._select_search_task(key):
            return task
        is_due = budget.has_stalled and self._solution_count <= _PARAMS.max_enumerated
        return TaskType.ENUMERATION if is_due else None

    def _select_bound_task(self, key: RankKey) -> TaskType | None:
        """Return the next step of a first attempt on the whole problem, if it is cheap enough to be free.

        The steps are the model, its relaxation, a rounding if that is nearly integral, and branch and bound
        if few steps of the fitness remain or the model is tiny.
        """
        tasks, budget, whole = self._tasks, self._budget, self._tasks.whole
        if whole is None or tasks.is_whole_solved:
            return TaskType.LOWERING if tasks.has_next_formulation else None
        delay = _PARAMS.bound_delay if whole.decode is None else _PARAMS.inexact_delay * (not whole.is_exact)
        if not budget.has_stalled and budget.search_work < delay:
            return None
        is_tiny = tasks.is_whole_tiny and budget.search_work >= _PARAMS.bound_delay
        task, max_work = TaskType.RELAXATION, _PARAMS.free_exact_work if is_tiny else _get_free_work(whole)
        if tasks.relaxation and (whole.decode is None or is_tiny or budget.is_proof_near(key)):
            task = TaskType.WHOLE
        elif tasks.relaxation:  # a rounding fixes much of the model, so it takes less than its limit
            task, max_work = TaskType.ROUNDING, 2 * max_work * tasks.is_nearly_integral
        state = self._states[task]
        return task if not state.run_count and state.max_work <= max_work else None

    def _select_search_task(self, key: RankKey) -> TaskType | None:
        """Return the task whose turn it is, if there is credit for it."""
        tasks, whole, credit = self._tasks, self._tasks.whole, self._budget.compute_credit(key)
        candidates = [TaskType.NEIGHBORHOOD] if self._has_neighborhoods else []
        if whole and not tasks.is_whole_solved:
            candidates.append(TaskType.WHOLE if tasks.relaxation else TaskType.RELAXATION)
        if whole and whole.decode and not whole.is_symmetric:
            candidates += [TaskType.CORE] * bool(tasks.relaxation) + [
                TaskType.RECOMBINATION
            ] * self._has_partner
        if not candidates:
            return None
        is_near = self._budget.is_proof_near(key) or (tasks.is_whole_tiny and self._budget.has_stalled)
        self._states[TaskType.WHOLE].min_weight = _PARAMS.near_weight if is_near else _PARAMS.whole_weight
        task = min(candidates, key=lambda task: self._states[task].virtual_finish_time)
        max_work = self._states[task].max_work
        is_short = task in _SUBPROBLEM_TASKS and max_work <= _PARAMS.whole_work
        return task if credit > (0 if is_short else max_work / 2) else None

    def _run_and_record(self, task: TaskType, context: TaskContext) -> None:
        state, previous_key, previous_work = self._states[task], context.key, context.work
        is_free = task is self._select_bound_task(context.key)
        is_finished = self._run_once(task, context)
        has_improved, work = context.key > previous_key, context.work - previous_work
        self._budget.record_task(work, is_free)
        state.record_run(has_improved, work)
        if task in _SUBPROBLEM_TASKS:
            state.adapt_size(is_finished, has_improved, work)
        elif task is TaskType.RELAXATION and is_finished:
            self._reset_whole_states()
        elif not is_finished:
            state.max_work *= _PARAMS.attempt_growth
        self._tasks.check_proof(context.key)

    def _run_once(self, task: TaskType, context: TaskContext) -> bool:
        """Run one task, and return whether it finished within its limit."""
        tasks, state = self._tasks, self._states[task]
        match task:
            case TaskType.ENUMERATION:
                tasks.enumerate_solutions(context)
                self._solution_count = math.inf
            case TaskType.LOWERING:
                tasks.lower_next_formulation(context)
                self._reset_whole_states()
            case TaskType.RELAXATION:
                return tasks.solve_relaxation(context, _PARAMS.attempt_growth * state.max_work)
            case TaskType.ROUNDING:
                tasks.round_relaxation(context, state.max_work)
            case TaskType.WHOLE:
                return tasks.solve_whole(context, state.max_work)
            case TaskType.CORE:
                return tasks.solve_core(context, int(state.size), state.max_work)
            case TaskType.RECOMBINATION:
                self._has_partner = False
                return tasks.recombine_parents(context, state.max_work)
            case TaskType.NEIGHBORHOOD:
                is_finished = tasks.solve_neighborhood(context, int(state.size), state.max_work)
                self._has_neighborhoods = is_finished is not None or state.size > _PARAMS.min_size
                return bool(is_finished)
        return True

    def _reset_whole_states(self) -> None:
        """Derive the limits of the tasks on the whole problem from its size, or from its relaxation."""
        if not (whole := self._tasks.whole):
            return
        relaxation, estimator = self._tasks.relaxation, WorkEstimator(whole.model)
        row_count = len(whole.model.row_lower)
        iterations = relaxation.iterations if relaxation else int(_PARAMS.iterations_per_row * row_count)
        root_work = estimator.estimate_root_work(iterations)
        work = max(root_work, _PARAMS.whole_work if whole.decode else _PARAMS.subproblem_work)
        self._states[TaskType.RELAXATION] = _TaskState(
            estimator.estimate_work(iterations), _PARAMS.whole_weight
        )
        self._states[TaskType.ROUNDING] = _TaskState(_PARAMS.rounding_fraction * root_work)
        self._states[TaskType.WHOLE] = _TaskState(work, _PARAMS.whole_weight)
        for task in _SUBPROBLEM_TASKS if whole.decode else ():
            state = self._states[task]
            if not state.run_count:
                state.size = min(
                    state.size, max(_PARAMS.initial_fraction * len(whole.decisions), _PARAMS.min_size)
                )
            if task is not TaskType.NEIGHBORHOOD:  # these keep all rows of the whole model
                state.max_work = max(state.max_work, estimator.estimate_work(iterations))


def _get_free_work(whole: Lowering) -> float:
    """Return the most work that a step of the first attempt may take without credit."""
    if whole.decode and whole.is_symmetric:
        return 0.0
    is_compact = whole.model.costs.size <= MAX_VARIABLE_RATIO * len(whole.decisions)
    return (
        _PARAMS.free_exact_work
        if whole.is_exact and whole.decode and is_compact
        else _PARAMS.free_inexact_work
    )
