"""Running the search, and building the result.

This module loads the kernels, so `solver.py` imports it only when a search starts.
"""

from dataclasses import replace

from genlore_core.groups.analysis.infeasible_subset import find_infeasible_subset
from genlore_core.groups.analysis.minimal_conflict import find_minimal_conflict
from genlore_core.groups.flow.search import FlowSearch
from genlore_core.groups.genetic.algorithms import build_config
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import GroupingProblem
from genlore_core.groups.result_builder import GroupingResultBuilder
from genlore_core.groups.tier_terms import split_terms
from genlore_core.groups.tiers import TieredGrouping
from genlore_core.kernels.arrays import Ints
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Conflict, Result, SearchRecord, StopReason
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import ExactSearch
from genlore_core.spec import search
from genlore_core.start import note_infeasible_start
from genlore_core.tiers.search import run_tiered_search

_INFEASIBLE_PROBLEM_GENERATIONS = 4
"""A problem that is proved infeasible is searched this long, to report a solution with a low violation."""
_DIAGNOSIS_WORK_DIVISOR = 8
"""After a timeout, the search for an infeasible subset receives the search's evaluations divided by this."""


def solve_grouping(
    problem: GroupingProblem, proved_conflict: Conflict | None, context: SearchContext
) -> Result[Grouping]:
    """Search for the best grouping. If it is infeasible, report the constraints that conflict."""
    settings = problem.builder.problem.spec.search
    if proved_conflict:
        stop = settings.stop.model_copy(update={"generations": _INFEASIBLE_PROBLEM_GENERATIONS})
        settings = settings.model_copy(update={"stop": stop})
    evaluator = SolutionEvaluator(problem)
    local_search = LocalSearch(Objective(evaluator))
    best_assignment, record, exact_search = _search_assignment(
        local_search, settings, bool(proved_conflict), context
    )
    result = replace(GroupingResultBuilder(evaluator, best_assignment).build_result(), search=record)
    if problem.start is not None and problem.builder.problem.start_table is not None:
        result = note_infeasible_start(result, GroupingResultBuilder(evaluator, problem.start).build_result())
    if proved_conflict:
        return replace(result, conflict=proved_conflict, search=replace(record, stop_reason="impossible"))
    if record.stop_reason == StopReason.IMPOSSIBLE:
        conflict = exact_search.conflict if isinstance(exact_search, FlowSearch) else None
        return replace(
            result, conflict=conflict or find_minimal_conflict(evaluator, context.raise_if_stopped)
        )
    violated_labels = [
        constraint.label
        for constraint, constraint_result in zip(problem.constraints, result.constraints, strict=False)
        if not constraint_result.met
    ]
    if not violated_labels:
        return result
    move_count = int(record.evaluations / local_search.move_work.evaluation)
    max_moves = move_count // _DIAGNOSIS_WORK_DIVISOR if record.stop_reason == "seconds" else None
    conflict = find_infeasible_subset(
        evaluator, best_assignment, violated_labels, max_moves, context.raise_if_stopped
    )
    return replace(result, conflict=conflict)


def score_grouping(problem: GroupingProblem) -> Result[Grouping]:
    """Evaluate the problem's initial assignment without searching."""
    assert problem.initial_assignment is not None
    return GroupingResultBuilder(SolutionEvaluator(problem), problem.initial_assignment).build_result()


def _search_assignment(
    local_search: LocalSearch, settings: search.Search, is_infeasible: bool, context: SearchContext
) -> tuple[Ints, SearchRecord, ExactSearch | None]:
    """Also return the exact side that saw only the spec's constraints."""
    evaluator = local_search.objective.evaluator
    lower_is_better = evaluator.problem.builder.problem.spec.lower_is_better
    if is_infeasible or len(split_terms(evaluator.problem.fitness)) < 2:
        config = build_config(local_search, settings, is_infeasible)
        assignment, _, record = run_genetic_algorithm(config, settings, context, lower_is_better)
        return assignment, record, config.exact_search
    tiered = TieredGrouping(evaluator, settings)
    [assignment], _, record = run_tiered_search([tiered], settings, context, lower_is_better)
    return assignment, record, tiered.first_exact_search
