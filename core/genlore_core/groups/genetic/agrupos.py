"""AGrupos, the genetic algorithm of Amorim (2011), as published. It has no local search."""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.crossover import insert_donor_groups, list_group_members
from genlore_core.groups.genetic.operators import GroupOperators, for_each_offspring
from genlore_core.kernels.arrays import Bools, Ints, Words
from genlore_core.kernels.jit import kernel
from genlore_core.kernels.rng import random_uniform
from genlore_core.results.run import StopReason
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import Population
from genlore_core.search.stopping import MaxGenerations, NoImprovement
from genlore_core.spec.groups import Agrupos


@dataclass(frozen=True)
class AgruposParams:
    """The default stopping rule. The spec sets the population size and the mutation rate."""

    max_generations: int = 5000
    max_stall_generations: int = 100


_PARAMS = AgruposParams()


class GroupExchange(NamedTuple):
    """The `Params` of AGrupos. One entry for each offspring."""

    is_crossed: Bools
    target_groups: Ints
    """The group of the first parent that receives the donor group's members."""
    donor_groups: Ints
    """The group to take from the second parent."""


class AgruposAlgorithm:
    """The algorithm's own operators, and its `SelectionStrategy`."""

    def __init__(self, operators: GroupOperators, settings: Agrupos) -> None:
        self.operators = operators
        self.settings = settings

    def build_config(self) -> GeneticAlgorithmConfig[GroupExchange]:
        operators, size = self.operators, self.settings.population
        no_exchange = GroupExchange(
            np.zeros(size, np.bool_), np.zeros(size, np.int64), np.zeros(size, np.int64)
        )
        return GeneticAlgorithmConfig(
            genome_dtype=operators.genome_dtype,
            initial_plan=plan_without_parents(size, no_exchange),
            initializers=(operators.create_assignment, operators.evaluate_offspring),
            operators=(self.exchange_groups, self.mutate_offspring, operators.evaluate_offspring),
            strategy=self,
            stall_reason=StopReason.SETTLED,
            offspring_per_task=operators.offspring_per_task,
            default_stopping=[
                MaxGenerations(_PARAMS.max_generations),
                NoImprovement(_PARAMS.max_stall_generations),
            ],
        )

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[GroupExchange]:
        """Copy the better half, and pair it at random. Each pair has two offspring, with swapped roles."""
        size = len(population)
        elite_rows = population.rank_rows()[: (size + 1) // 2]
        parent_pairs = np.resize(rng.permutation(elite_rows), 2 * (size // 4 + 1)).reshape(-1, 2)
        structure = self.operators.structure
        group_pairs = rng.integers(structure.group_count, size=(len(parent_pairs), 2))
        if structure.is_split:
            starts, sections = structure.section_starts, structure.group_sections[group_pairs[:, 0]]
            group_pairs[:, 1] = rng.integers(starts[sections], starts[sections + 1])
        copied_parents = np.column_stack([elite_rows, elite_rows])
        parents = np.vstack([copied_parents, _interleave_reversed(parent_pairs)])[:size]
        groups = np.vstack([np.zeros_like(copied_parents), _interleave_reversed(group_pairs)])[:size]
        is_crossed = np.arange(size) >= len(elite_rows)
        return MatingPlan(parents, GroupExchange(is_crossed, groups[:, 0].copy(), groups[:, 1].copy()))

    def select_survivors(self, batch: OffspringBatch[GroupExchange], rng: np.random.Generator) -> Survivors:
        """Replace the whole population, but only if the best offspring improves on its best solution."""
        parents, offspring = batch.population, batch.offspring
        if not len(parents):
            return Survivors(offspring)
        best_offspring_key = offspring.get_rank_key(offspring.rank_rows()[0])
        best_parent_key = parents.get_rank_key(parents.rank_rows()[0])
        return Survivors(offspring if best_offspring_key > best_parent_key else parents)

    @for_each_offspring
    def exchange_groups(self, batch: OffspringBatch[GroupExchange], index: int) -> None:
        operators = self.operators
        child, donor = operators.copy_first_parent(batch, index)
        if not batch.params.is_crossed[index]:
            return
        donor_groups = batch.params.donor_groups[index : index + 1]
        target_groups = batch.params.target_groups[index : index + 1]
        group_count = operators.structure.extended_group_count
        for child_round, donor_round in zip(child, donor, strict=True):
            insert_donor_groups(
                child_round, donor_round, donor_groups, target_groups, operators.is_pinned, group_count
            )

    @for_each_offspring
    def mutate_offspring(self, batch: OffspringBatch[GroupExchange], index: int) -> None:
        if not self.settings.mutation:
            return
        structure, is_pinned = self.operators.structure, self.operators.is_pinned
        for assignment, section in product(batch.offspring.genomes[index], structure.sections):
            groups = structure.to_section_groups(section, assignment[section.items]).astype(np.int32)
            swap_members(
                groups,
                section.structure.extended_group_count,
                is_pinned[section.items],
                self.settings.mutation,
                batch.rng_states[index],
            )
            assignment[section.items] = structure.from_section_groups(section, groups)


def _interleave_reversed(pairs: Ints) -> Ints:
    """Follow each row (a, b) by the row (b, a)."""
    return np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2)


@kernel(allocates=True)
def swap_members(
    assignment: Ints, group_count: int, is_pinned: Bools, probability: float, rng_state: Words
) -> None:
    """For each ordered pair of groups and each position, swap the two members there with `probability`."""
    members, offsets = list_group_members(assignment, group_count)
    max_size = 0
    for group in range(group_count):
        max_size = max(max_size, offsets[group + 1] - offsets[group])
    log_failure_probability = math.log1p(-min(probability, 1 - 1e-12))
    trial = -1.0
    while True:
        # Geometric skipping: one draw finds the next successful trial.
        trial += 1 + np.floor(math.log(1 - random_uniform(rng_state)) / log_failure_probability)
        if trial >= group_count * group_count * max_size:
            return
        pair, position = divmod(int(trial), max_size)
        group_a, group_b = divmod(pair, group_count)
        index_a, index_b = offsets[group_a] + position, offsets[group_b] + position
        if (
            index_a < offsets[group_a + 1]
            and index_b < offsets[group_b + 1]
            and not (is_pinned[members[index_a]] or is_pinned[members[index_b]])
        ):
            members[index_a], members[index_b] = members[index_b], members[index_a]
            assignment[members[index_a]], assignment[members[index_b]] = group_a, group_b
