"""A first solution by deferred acceptance, and the test of whether it is optimal."""

from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.matching.deferred_acceptance import Matching, run_deferred_acceptance
from genlore_core.groups.matching.improvement_cycles import apply_improvement_cycles
from genlore_core.groups.matching.market import Market
from genlore_core.groups.problem import GroupingProblem
from genlore_core.groups.terms.preferences import Prefer
from genlore_core.groups.terms.stable import Stable
from genlore_core.kernels.arrays import Ints

_MAX_CLOSING_PASSES = 12
"""The limit on the repetitions of deferred acceptance that close optional groups."""


class StableStart(NamedTuple):
    assignment: Ints
    is_optimal: bool


def find_stable_start(evaluator: SolutionEvaluator) -> StableStart:
    """Match by the first `stable` constraint, or else by the first market that an expression reads."""
    problem = evaluator.problem
    entry = next((entry for entry in problem.constraints if isinstance(entry.term, Stable)), None)
    market = entry.components[0].cost.value if entry else evaluator.model.markets[0]
    # The stages of a search with tiers share the builder.
    matching = problem.builder.get_or_create(
        (Matching, market), lambda: _match_with_minimum_sizes(problem, market)
    )
    assignments = _list_completions(problem, market, matching)
    violations = [_measure_violation(evaluator, assignment) for assignment in assignments]
    assignment = assignments[int(np.argmin(violations))]
    is_optimal = (
        not min(violations)
        and entry is not None
        and isinstance(entry.term, Stable)
        and _is_fitness_monotone(problem, entry.term)
        and matching.is_tie_free
        and (assignment == matching.group_indices)[matching.group_indices >= 0].all()
        and _has_min_priority_cost(problem, market, assignment)
    )
    return StableStart(assignment, bool(is_optimal))


def _list_completions(problem: GroupingProblem, market: Market, matching: Matching) -> list[Ints]:
    """Return solutions of valid sizes that are close to `matching`, in order of preference."""
    structure, rng = problem.structure, np.random.default_rng(0)
    candidates = [_keep_rejected_items(problem, matching.group_indices)]
    if structure.has_unassigned_group:  # constraints may keep the rejected items out of the free seats
        candidates.append(np.where(matching.group_indices < 0, structure.group_count, matching.group_indices))

    def complete_rounds(rounds: Ints) -> Ints:
        return np.array([complete_assignment(structure, groups, problem.pins, rng) for groups in rounds])

    assignments = list(map(complete_rounds, candidates))
    if matching.is_tie_free or market.copy_count > 1 or problem.initial_assignment is not None:
        return assignments
    min_sizes = np.append(structure.min_sizes, 0)[: market.group_count]
    improved = [apply_improvement_cycles(market, assignment, min_sizes) for assignment in assignments]
    return [*map(complete_rounds, improved), *assignments]


def _keep_rejected_items(problem: GroupingProblem, group_indices: Ints) -> Ints:
    """In a repair, leave each item that is without a group where it was, while there are seats."""
    if problem.initial_assignment is None:
        return group_indices
    structure, group_indices = problem.structure, group_indices.copy()
    for groups, initial_groups in zip(group_indices, problem.initial_assignment, strict=True):
        sizes = np.bincount(groups[groups >= 0], minlength=structure.group_count)
        seat_counts = [*(structure.max_sizes - sizes).tolist(), structure.item_count]
        for item in np.flatnonzero((groups < 0) & (initial_groups >= 0)).tolist():
            if seat_counts[group := initial_groups[item]] > 0:
                groups[item] = group
                seat_counts[group] -= 1
    return group_indices


def _match_with_minimum_sizes(problem: GroupingProblem, market: Market) -> Matching:
    """Repeat deferred acceptance, each time closing the emptier half of the underfilled optional groups."""
    structure = problem.structure
    capacities = np.tile(market.capacities, (structure.round_count, 1))
    min_sizes = np.resize(structure.min_sizes, market.group_count) * ~market.can_open
    matching = run_deferred_acceptance(market, capacities, problem.initial_assignment)
    for _ in range(_MAX_CLOSING_PASSES):
        sizes = np.array(
            [np.bincount(row[row >= 0], minlength=market.group_count) for row in matching.group_indices]
        )
        lanes = np.flatnonzero((sizes > 0) & (sizes < min_sizes) & (capacities > 0))
        if not len(lanes):
            break
        order = np.argsort(sizes.ravel()[lanes] / min_sizes[lanes % market.group_count], kind="stable")
        capacities.ravel()[lanes[order[: (len(lanes) + 1) // 2]]] = 0
        matching = run_deferred_acceptance(market, capacities, problem.initial_assignment)
        matching = matching._replace(is_tie_free=False)
    return matching


def _measure_violation(evaluator: SolutionEvaluator, assignment: Ints) -> float:
    values = evaluator.evaluate_components(assignment)
    return sum(
        abs(values[part].cost) + values[part].undefined
        for term in evaluator.problem.constraints
        for part in term.components
    )


def _is_fitness_monotone(problem: GroupingProblem, term: Stable) -> bool:
    """Return whether the fitness cannot fall when an item gets a group that it ranks higher for `term`."""
    return all(
        isinstance(entry.term, Prefer) and (entry.term.prefer, entry.term.match) == (term.stable, term.match)
        for entry in problem.fitness
    )


def _has_min_priority_cost(problem: GroupingProblem, market: Market, assignment: Ints) -> bool:
    """Return whether no stable solution has fewer unplaced items. A repair's moves are not bounded here."""
    structure = problem.structure
    if problem.initial_assignment is not None:
        return False
    is_unplaced = assignment == structure.group_count
    may_fit = is_unplaced & market.may_join_unlisted[market.applicants]
    return all(
        (~is_unplaced[round_index, section.items]).sum() >= section.structure.max_sizes.sum()
        or not may_fit[round_index, section.items].any()
        for section in structure.sections
        for round_index in range(structure.round_count)
    )
