"""Finding a small set of constraints that the search cannot satisfy together.

This is the deletion filter of Chinneck and Dravnieks (1991), with short annealing runs as the feasibility
test. That test is a heuristic, so the subset is not proved infeasible.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from genlore_core.groups.annealing.annealer import AnnealingParams, anneal_assignment
from genlore_core.groups.annealing.thresholds import ObjectiveScales
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import GroupingTerm
from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.rng import create_rng_states
from genlore_core.results.run import Conflict
from genlore_core.search.context import SearchInterrupted


@dataclass(frozen=True)
class DeletionFilterParams:
    """The budget of the feasibility tests. n is the number of item-rounds.

    Attributes:
        acceptance_rates: A test makes one annealing run at each of these initial rates, until one succeeds.
        max_total_moves: The limit for all runs together.
        max_moves_per_run: The limit for one run.
        moves_per_pair: One run is also limited to this times n².
        min_moves_per_item: If `max_moves` leaves a run less than this times n, the filter is skipped.
    """

    acceptance_rates: tuple[float, ...] = (0.001, 0.01, 0.003)
    max_total_moves: int = 30_000_000
    max_moves_per_run: int = 1_000_000
    moves_per_pair: int = 200
    min_moves_per_item: int = 20


_PARAMS = DeletionFilterParams()


def find_infeasible_subset(
    evaluator: SolutionEvaluator,
    assignment: Ints,
    violated_labels: Sequence[str],
    max_moves: int | None,
    raise_if_stopped: Callable[[], None],
) -> Conflict:
    """Remove each constraint in turn, and restore it only if the others can then be satisfied.

    Args:
        evaluator: The problem's evaluator.
        assignment: The search's best solution, from which each test starts.
        violated_labels: The constraints that `assignment` violates. They are tested last.
        max_moves: A limit on the total moves, or None for the default.
        raise_if_stopped: An interruption returns the subset that remains at that time.
    """
    constraints = evaluator.problem.constraints
    candidates = [constraint for constraint in constraints if not _has_pins(constraint)]
    pin_labels = [constraint.label for constraint in constraints if _has_pins(constraint)]
    total_moves = _PARAMS.max_total_moves if max_moves is None else min(max_moves, _PARAMS.max_total_moves)
    run_count = len(_PARAMS.acceptance_rates) * len(candidates)
    move_count = min(
        _PARAMS.moves_per_pair * assignment.size**2, _PARAMS.max_moves_per_run, total_moves // (run_count + 1)
    )
    if max_moves is None or move_count >= _PARAMS.min_moves_per_item * assignment.size:
        with suppress(SearchInterrupted):
            for constraint in sorted(candidates, key=lambda candidate: candidate.label in violated_labels):
                others = [other for other in candidates if other is not constraint]
                if others and not _can_satisfy(evaluator, others, assignment, move_count, raise_if_stopped):
                    candidates = others
    labels = [constraint.label for constraint in candidates]
    return Conflict([*labels, *pin_labels], False, _format_reason(labels, bool(pin_labels)))


def _has_pins(constraint: GroupingTerm) -> bool:
    return any(component.pins is not None for component in constraint.components)


def _format_reason(labels: Sequence[str], has_pins: bool) -> str:
    subject = f'"{labels[0]}"' if len(labels) == 1 else f"these together: {'; '.join(labels)}"
    condition = ", given the pins" if has_pins else ""
    advice = "That is not proved impossible, so a longer search may find one."
    return f"Not found: no way to meet {subject}{condition}. {advice}"


def _can_satisfy(
    evaluator: SolutionEvaluator,
    constraints: Sequence[GroupingTerm],
    assignment: Ints,
    move_count: int,
    raise_if_stopped: Callable[[], None],
) -> bool:
    local_search = LocalSearch(Objective(evaluator, constraint_subset=constraints))
    assignment = search_feasible_assignment(local_search, assignment, move_count, raise_if_stopped)
    return local_search.evaluate_assignment(assignment).is_feasible


def search_feasible_assignment(
    local_search: LocalSearch, assignment: Ints, move_count: int, raise_if_stopped: Callable[[], None]
) -> Ints:
    """Anneal from `assignment` in a few seeded runs. Return the first feasible result, or else the last."""
    if local_search.evaluate_assignment(assignment).is_feasible:
        return assignment
    rng_state = create_rng_states(0, 0, 1)[0]
    scales = ObjectiveScales(1.0, local_search.get_sorted_group_values())
    penalty_weights = np.ones(len(local_search.objective.constraint_violations))
    for acceptance_rate in _PARAMS.acceptance_rates:
        params = AnnealingParams(move_count, acceptance_rate, penalty_weights)
        result = anneal_assignment(local_search, assignment, params, scales, rng_state, raise_if_stopped)
        if local_search.evaluate_assignment(result.assignment).is_feasible:
            break
    return result.assignment
