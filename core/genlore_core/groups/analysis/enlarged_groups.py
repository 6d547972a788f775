"""Returning a repair to the spec's own sizes, where the constraints rule out enlarged groups.

The choice is made before the search, so that a result has the same groups and scale when it is scored again.
"""

from dataclasses import replace

import numpy as np

from genlore_core.errors import DiagnosticCollector
from genlore_core.groups.analysis.infeasible_subset import search_feasible_assignment
from genlore_core.groups.analysis.presolve import prove_infeasibility
from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import GroupingProblem, compile_grouping_problem
from genlore_core.results.run import Conflict

_MAX_PROBE_MOVES = 300_000
_PROBE_MOVES_PER_ITEM = 2000
"""These limit each run of the feasibility test, which is too short to need a check for cancellation."""


def select_feasible_sizes(
    problem: GroupingProblem, conflict: Conflict | None
) -> tuple[GroupingProblem, Conflict | None]:
    """Return the problem to search, and its presolve conflict. `conflict` is that of `problem`.

    If a short search finds no feasible solution, the enlarged sections with a violation get the spec's sizes.
    If that does not suffice, all sections do, unless that is proved infeasible and `problem` is not.
    """
    standard_sections: set[int] = set()
    source = problem.builder.problem
    while problem.enlarged_sections and (violated := _find_violated_sections(problem)) is not None:
        if standard_sections or not violated & problem.enlarged_sections:
            violated = problem.enlarged_sections
        standard_sections |= violated
        diagnostics = DiagnosticCollector()
        fallback = compile_grouping_problem(replace(source, diagnostics=diagnostics), standard_sections)
        if diagnostics.diagnostics or ((fallback_conflict := prove_infeasibility(fallback)) and not conflict):
            break
        problem, conflict = fallback, fallback_conflict
    if problem.enlarged_sections:
        size = int(
            max(
                problem.structure.sections[index].structure.max_sizes.max()
                for index in problem.enlarged_sections
            )
        )
        source.definitions.notes.append(
            f"Some groups have {size} members, so that fewer items move. "
            f"To add a group instead, give the constraint `require: size < {size}`."
        )
    return problem, conflict


def _find_violated_sections(problem: GroupingProblem) -> set[int] | None:
    """Return None if a short search satisfies the constraints, or else the sections with a violation."""
    assert problem.initial_assignment is not None
    structure, evaluator, rng = problem.structure, SolutionEvaluator(problem), np.random.default_rng(0)
    local_search = LocalSearch(Objective(evaluator, constraint_subset=problem.constraints))
    start = np.array(
        [complete_assignment(structure, row, problem.pins, rng) for row in problem.initial_assignment]
    )
    move_count = min(_PROBE_MOVES_PER_ITEM * start.size, _MAX_PROBE_MOVES)
    assignment = search_feasible_assignment(local_search, start, move_count, lambda: None)
    if local_search.evaluate_assignment(assignment).is_feasible:
        return None
    values, is_violated = evaluator.evaluate_components(assignment), np.zeros(structure.group_count, np.bool_)
    for component in (component for term in problem.constraints for component in term.components):
        if values[component].cost > 0:
            is_violated |= (evaluator.get_group_violations(component) > 0).any(axis=0)
    return set(structure.group_sections[is_violated].tolist())
