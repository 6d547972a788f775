"""The entry point of the groups encoding.

Creating a solver validates the problem and loads no kernels. `genetic/driver.py` runs the search.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from genlore_core.groups.analysis.presolve import prove_infeasibility
from genlore_core.groups.edits import LockedGrouping
from genlore_core.groups.locks import apply_locks
from genlore_core.groups.problem import GroupingProblem, compile_grouping_problem
from genlore_core.groups.tier_terms import split_terms
from genlore_core.objective.tiers import validate_tiers
from genlore_core.problem import Problem
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Conflict, Result
from genlore_core.spec.groups import GroupsEncoding

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext


@dataclass(frozen=True)
class GroupingSolver:
    problem: GroupingProblem
    impossible: Conflict | None
    """The conflict, if presolve proved the problem infeasible."""

    def solve(self, context: "SearchContext") -> Result[Grouping]:
        from genlore_core.search.context import pause_search_timer

        with pause_search_timer():
            from genlore_core.groups.analysis.enlarged_groups import select_feasible_sizes
            from genlore_core.groups.genetic.driver import solve_grouping

            problem, conflict = self.problem, self.impossible
            if problem.builder.problem.run_inputs.is_repair:
                problem, conflict = select_feasible_sizes(problem, conflict)
        return solve_grouping(problem, conflict, context)

    def score(self, context: "SearchContext") -> Result[Grouping]:
        from genlore_core.groups.genetic.driver import score_grouping

        return score_grouping(self.problem)


def compile_valid_problem(problem: Problem[GroupsEncoding]) -> GroupingProblem:
    """Compile `problem`, and raise its diagnostics if it has any."""
    grouping_problem = compile_grouping_problem(problem)
    problem.diagnostics.raise_if_any()
    return grouping_problem


def create_solver(problem: Problem[GroupsEncoding]) -> GroupingSolver:
    """Compile and presolve `problem`, and raise its diagnostics if it has any."""
    grouping_problem = compile_valid_problem(problem)
    if isinstance(grouping := problem.run_inputs.initial_solution, LockedGrouping):
        grouping_problem = apply_locks(grouping_problem, grouping)
    validate_tiers(problem.spec, len(split_terms(grouping_problem.fitness)))
    return GroupingSolver(grouping_problem, prove_infeasibility(grouping_problem))
