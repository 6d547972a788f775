"""Initialisation, crossover, mutation and evaluation operators, shared by the algorithms for groups."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from genlore_core.groups.genetic.construction import complete_assignment, create_random_assignment
from genlore_core.groups.genetic.crossover import insert_donor_groups
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.matching.stable_start import find_stable_start
from genlore_core.groups.problem import GroupingProblem
from genlore_core.kernels.arrays import Ints
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import (
    OffspringBatch,
    Params,
)

_ITEMS_PER_TASK = 100_000
_MAX_OFFSPRING_PER_TASK = 10
"""These two limits keep a task short in the algorithms that have no local search."""
_STABLE_START_INDEX = 1
"""The offspring of generation 0 that deferred acceptance makes. Another is left for a repair's grouping."""


def for_each_offspring(
    method: Callable[[Any, OffspringBatch[Params], int], None],
) -> Callable[[Any, OffspringBatch[Params], int, int], None]:
    """Turn a method that processes one offspring into an `Operator`."""

    @wraps(method)
    def apply_to_range(self: Any, batch: OffspringBatch[Params], start: int, stop: int) -> None:
        for index in range(start, stop):
            method(self, batch, index)

    return apply_to_range


def select_by_tournament(population_size: int, offspring_count: int, rng: np.random.Generator) -> Ints:
    """Return two parents for each offspring. The population is sorted, so the lower of two rows wins."""
    return np.asarray(rng.integers(population_size, size=(offspring_count, 2, 2)).min(axis=2))


class GroupOperators:
    """The operators. They accept any `Params` that has the fields of `VariationRates`."""

    def __init__(self, grouping_problem: GroupingProblem, local_search: LocalSearch) -> None:
        self.problem = grouping_problem
        self.structure = structure = grouping_problem.structure
        self.local_search = local_search
        self.genome_dtype = np.dtype((np.int32, (structure.round_count, structure.item_count)))
        item_round_count = structure.round_count * structure.item_count
        self.offspring_per_task = int(
            np.clip(_ITEMS_PER_TASK // item_round_count, 1, _MAX_OFFSPRING_PER_TASK)
        )
        self.is_pinned = grouping_problem.pins >= 0
        self.has_interchangeable_groups = structure.is_uniform and not (
            local_search.model.has_group_specific_terms or self.is_pinned.any()
        )
        """Whether permuting the group indices within a section leaves the objective unchanged."""
        self.stable_start = (
            find_stable_start(local_search.objective.evaluator) if local_search.model.markets else None
        )

    @for_each_offspring
    def create_assignment(self, batch: OffspringBatch[Any], index: int) -> None:
        """Complete the problem's initial assignment, or create a random one if it has none."""
        rng, grouping_problem = create_generator(batch.rng_states[index]), self.problem
        if self.stable_start and not batch.generation and index == _STABLE_START_INDEX:
            batch.offspring.genomes[index] = self.stable_start.assignment
        elif grouping_problem.initial_assignment is None:
            batch.offspring.genomes[index] = create_random_assignment(
                self.structure, grouping_problem.pins, rng
            )
        else:
            batch.offspring.genomes[index] = [
                complete_assignment(self.structure, round_assignment, grouping_problem.pins, rng)
                for round_assignment in grouping_problem.initial_assignment
            ]

    @for_each_offspring
    def cross_groups(self, batch: OffspringBatch[Any], index: int) -> None:
        """Copy the first parent and, at the crossover rate, insert up to half of the second's groups."""
        rng = create_generator(batch.rng_states[index])
        child, donor = self.copy_first_parent(batch, index)
        if rng.random() < batch.params.crossover[index]:
            for round_index in range(self.structure.round_count):
                count = rng.integers(1, self.structure.group_count // 2 + 2)
                groups = rng.permutation(self.structure.group_count)[:count]
                targets = np.full(len(groups), -1) if self.has_interchangeable_groups else groups
                insert_donor_groups(
                    child[round_index],
                    donor[round_index],
                    groups,
                    targets,
                    self.is_pinned,
                    self.structure.extended_group_count,
                )

    def copy_first_parent(self, batch: OffspringBatch[Any], index: int) -> tuple[Ints, Ints]:
        """Copy the first parent into the offspring. Return the offspring and the second parent."""
        first, second = batch.population.genomes[batch.parents[index]]
        batch.offspring.genomes[index] = first
        return batch.offspring.genomes[index], second

    @for_each_offspring
    def toggle_optional_group(self, batch: OffspringBatch[Any], index: int) -> None:
        """Open an optional group, close one, or replace one by another. No single move does any of these."""
        structure, rng = self.structure, create_generator(batch.rng_states[index])
        if not structure.is_optional.any() or rng.random() >= batch.params.mutation[index]:
            return
        rounds = batch.offspring.genomes[index]
        assignment = rounds[rng.integers(structure.round_count)]
        is_open, candidates = structure.find_open_groups(assignment), structure.draw_optional_groups(rng)
        closing, opening = (
            rng.permutation(np.flatnonzero(candidates & mask))[:1] for mask in (is_open, ~is_open)
        )
        if len(closing) and len(opening):
            action = ("open", "close", "replace")[rng.integers(3)]
            if action == "open":
                closing = closing[:0]
            elif action == "close":
                opening = opening[:0]
        is_open[closing], is_open[opening] = False, True
        assignment[np.isin(assignment, closing)] = opening[0] if len(opening) else -1
        assignment[:] = complete_assignment(structure, assignment, self.problem.pins, rng, is_open)

    @for_each_offspring
    def reassign_randomly(self, batch: OffspringBatch[Any], index: int) -> None:
        """Reassign each item at random, with the mutation rate as its probability."""
        rng = create_generator(batch.rng_states[index])
        for assignment in batch.offspring.genomes[index]:
            is_selected = rng.random(len(assignment)) < batch.params.mutation[index]
            if is_selected.any():
                is_open = self.structure.find_open_groups(assignment)
                assignment[:] = complete_assignment(
                    self.structure, np.where(is_selected, -1, assignment), self.problem.pins, rng, is_open
                )

    @for_each_offspring
    def evaluate_offspring(self, batch: OffspringBatch[Any], index: int) -> None:
        rank_key = self.local_search.evaluate_assignment(batch.offspring.genomes[index])
        batch.offspring.violation[index] = -rank_key.negated_violation
        batch.offspring.priority_cost[index] = -rank_key.negated_priority_cost
        batch.offspring.fitness[index] = rank_key.fitness
        batch.evaluations[index] += 1
