"""Explaining an item's assignment by the effect of its best alternative moves.

The fields of the three records are also field names of the gRPC API.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from genlore_core.groups.local_search.evaluator import evaluate_moves, evaluate_solution
from genlore_core.groups.local_search.evaluator_factory import EvaluatorFactory
from genlore_core.groups.local_search.kernel_data import BATCH_SIZE
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.copies import list_copies
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.groups.objective import Objective
from genlore_core.groups.problem import compile_grouping_problem
from genlore_core.groups.result_builder import GroupingResultBuilder
from genlore_core.groups.tiers import build_tier_fitness
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.problem import Problem
from genlore_core.results.groupings import Grouping
from genlore_core.spec.groups import GroupsEncoding
from genlore_core.tables.transforms.person_labels import format_person
from genlore_core.tables.transforms.person_suggestions import get_person_row

_TIER_DECIMALS = 10


@dataclass(frozen=True)
class Change:
    """The change in one term's value and in its contribution to the score."""

    term: str
    value: float
    contribution: float


@dataclass(frozen=True)
class Alternative:
    """One relocation or swap. `breaks` lists the constraints whose violation it would increase."""

    round: int
    source: str
    target: str
    swap_with: str
    score_change: float
    changes: list[Change]
    breaks: list[str]


@dataclass(frozen=True)
class Explanation:
    item: str
    alternatives: list[Alternative]
    lower_is_better: bool
    note: str = ""


def explain_assignment(
    problem: Problem[GroupsEncoding], grouping: Grouping, item: str, limit: int
) -> Explanation:
    """Evaluate, for each round, the best move of `item` into each of the `limit` best other groups."""
    items = problem.items
    row = get_person_row(items, item)
    run_inputs = replace(problem.run_inputs, initial_solution=grouping, is_repair=False)
    evaluator = SolutionEvaluator(compile_grouping_problem(replace(problem, run_inputs=run_inputs)))
    assignment, structure = evaluator.problem.initial_assignment, evaluator.problem.structure
    assert assignment is not None
    local_search, current = LocalSearch(Objective(evaluator)), GroupingResultBuilder(evaluator, assignment)
    alternatives = [
        _build_alternative(current, round_index, copy, target, other)
        for round_index in range(structure.round_count)
        for copy in _list_distinct_copies(structure, assignment[round_index], row)
        for target, other in islice(_rank_moves(local_search, assignment, round_index, copy), limit)
    ]
    note = "" if alternatives else "There is no other group that it could join."
    pinned_to = "its group" if structure.copy_count == 1 else structure.names[evaluator.problem.pins[row]]
    note = (
        f"{format_person(items, row)} is pinned to {pinned_to}." if evaluator.problem.pins[row] >= 0 else note
    )
    return Explanation(items.ids[row], alternatives, problem.spec.lower_is_better, note)


def _list_distinct_copies(structure: GroupStructure, groups: Ints, row: int) -> list[int]:
    """Return one copy of an item for each group that it is in."""
    copies = list_copies(structure, np.array([row])).ravel()
    return list(copies[np.unique(groups[copies], return_index=True)[1]].tolist())


def _keeps_copies_apart(structure: GroupStructure, groups: Ints, items: Ints, targets: Ints) -> Bools:
    """Return whether each of `items` can move to its target without being in that group twice."""
    is_member = (groups[list_copies(structure, items)] == targets).any(axis=0)
    return np.asarray(~is_member | (targets == structure.group_count))


def _rank_moves(
    local_search: LocalSearch, assignment: Ints, round_index: int, item: int
) -> Iterator[tuple[int, int]]:
    """Yield the best move into each other group, best first, as (target group, item to swap with).

    The item of a relocation is the sentinel, `item_count`.
    """
    structure, state, batch = local_search.model.structure, local_search.state, local_search.batch
    objective = local_search.objective
    results = [objective.scalarized_violation, *build_tier_fitness(objective.evaluator)]
    evaluator = EvaluatorFactory(local_search.model, results).create_evaluator()
    local_search.load_assignment(assignment)
    evaluate_solution(state, evaluator)
    group_offset, source = round_index * structure.extended_group_count, assignment[round_index, item]
    can_leave = state.sizes[group_offset + source] > state.min_sizes[group_offset + source]
    relocation_targets = np.flatnonzero(
        (state.sizes < state.max_sizes)[group_offset : group_offset + structure.extended_group_count]
        & can_leave
    )
    swap_partners = np.flatnonzero(~local_search.model.data.is_pinned[:-1])
    others = np.append([structure.item_count] * len(relocation_targets), swap_partners)
    targets = np.append(relocation_targets, assignment[round_index, swap_partners])
    partner_sections = np.append(structure.item_sections, structure.item_sections[item])[others.astype(int)]
    is_allowed = (partner_sections == structure.item_sections[item]) & structure.can_join(
        np.array(item), targets
    )
    groups, is_swap = assignment[round_index], others < structure.item_count
    is_allowed &= _keeps_copies_apart(structure, groups, np.array([item]), targets)
    is_allowed[is_swap] &= _keeps_copies_apart(structure, groups, swap_partners, source)
    others, targets = (
        others[is_allowed & (targets != source)].astype(int),
        targets[is_allowed & (targets != source)],
    )
    move_results = np.empty((len(results), len(others)))
    batch.round_offset[:], batch.item[:], batch.source[:] = (
        round_index * structure.item_count,
        item,
        group_offset + source,
    )
    for start in range(0, len(others), BATCH_SIZE):
        move_count = len(others[start : start + BATCH_SIZE])
        batch.other[:move_count], batch.target[:move_count] = (
            others[start:][:move_count],
            group_offset + targets[start:][:move_count],
        )
        evaluate_moves(local_search.model.data, state, evaluator, batch, move_count)
        move_results[:, start : start + move_count] = evaluator.global_registers[
            evaluator.global_outputs, :move_count
        ]
    # Rounding errors in a higher tier must not outrank a lower one.
    tier_keys = [*-move_results[1:-1].round(_TIER_DECIMALS), *-move_results[1:][-1:]]
    order = np.lexsort((*tier_keys[::-1], move_results[0].round(7)))
    for move in order[np.sort(np.unique(targets[order], return_index=True)[1])]:
        yield int(targets[move]), int(others[move])


def _build_alternative(
    current: GroupingResultBuilder, round_index: int, item: int, target: int, other: int
) -> Alternative:
    grouping_problem, structure = current.grouping_problem, current.structure
    assignment = current.assignment.group_indices.copy()
    source = assignment[round_index, item]
    assignment[round_index, item] = target
    if other < structure.item_count:
        assignment[round_index, other] = source
    modified = GroupingResultBuilder(current.evaluator, assignment)
    terms = [
        (current.build_term_result(compiled_term), modified.build_term_result(compiled_term))
        for compiled_term in grouping_problem.fitness
    ]
    changes = [
        Change(before.label, after.value - before.value, after.contribution - before.contribution)
        for before, after in terms
    ]
    breaks = [
        compiled_term.label
        for compiled_term in grouping_problem.constraints
        for component in compiled_term.components
        if modified.component_values[component].cost > current.component_values[component].cost + 1e-9
        or (component.pins is not None and component.pins[item] >= 0)
    ]
    names = [*structure.names, ""]
    return Alternative(
        round=round_index + 1 if structure.round_count > 1 else round_index,
        source=names[source],
        target=names[target],
        swap_with=current.problem.items.ids[other] if other < structure.item_count else "",
        score_change=sum(change.contribution for change in changes),
        changes=changes,
        breaks=list(dict.fromkeys(breaks)),
    )
