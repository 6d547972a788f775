"""The improvement operator for hard conflicts: partition crossover, then a short tabu search.

This is HEAD (Moalic and Gondran, 2018), with rows and sizes as penalties. It evolves two solutions of its
own. Their offspring always replace them, and the best solution of an earlier cycle returns to keep them
apart.
Where crossover destroys more than it finds, two uninterrupted tabu searches do better. They are the same
operator without crossover.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.linear.crossover import align_groups, cross_sections
from genlore_core.groups.linear.gain_table import BEST_VALUE, LinearArrays, load_groups
from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.linear.tables import (
    WORK_PER_EVALUATION,
    build_adjacency,
    build_linear_arrays,
    create_gain_table,
    draw_unit_groups,
    expand_groups,
    has_loose_sizes,
    needs_soft_sizes,
)
from genlore_core.groups.linear.tabu import create_tabu_state, run_tabu_search
from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.rng import create_generator
from genlore_core.objective.pairs import PairSet
from genlore_core.search.interface import MatingPlan, OffspringBatch, plan_without_parents
from genlore_core.search.population import Population


@dataclass(frozen=True)
class TabuParams:
    """Work is in the units of `moves.py`. A cell is one unit in one group.

    Attributes:
        crossover_share: The prior share with crossover, while no solution is feasible.
        walk_share: The same without crossover, or while no solution is near to feasible.
        near_fraction: A solution is near if it has at most this many violations per unit.
        work_per_cell: The work of the first tabu searches.
        generation_growth: The factor on that work after each generation.
        restart_growth: The factor on it when the two solutions have converged, and are replaced.
        max_work: The limit on it.
        max_work_per_call: Bounds a kernel call, so that cancellation is checked in time.
        cycle_length: The generations between two returns of an elite solution.
        min_distance: The solutions have converged when they differ in a smaller fraction of the units.
    """

    crossover_share: float = 2.0
    walk_share: float = 0.3
    near_fraction: float = 0.05
    work_per_cell: int = 350
    generation_growth: float = 1.003
    restart_growth: float = 1.5
    max_work: int = 300_000_000
    max_work_per_call: int = 15_000_000
    cycle_length: int = 10
    min_distance: float = 0.01


_PARAMS = TabuParams()


class _Solution(NamedTuple):
    value: float
    """The negated violation."""
    groups: Ints


class TabuSearch:
    """An `ImprovementOperator`. It applies while no solution is feasible."""

    def __init__(self, model: LinearModel, operators: GroupOperators, has_crossover: bool) -> None:
        self.model = model
        self.operators = operators
        self.has_crossover = has_crossover
        self.best_value = -math.inf
        """The negated violation of its best solution. At 0, only non-linear constraints can be violated."""
        self.has_soft_sizes = needs_soft_sizes(model) or not has_loose_sizes(model)
        self.work = float(_PARAMS.work_per_cell * model.cell_count)
        self.generation = 0
        self.parents: list[Ints] = []
        self.cycle_best: _Solution | None = None
        self.elite: _Solution | None = None

    @cached_property
    def arrays(self) -> LinearArrays:
        """The model with no fitness, and a pair weight of -1 for each conflict."""
        model = self.model
        constraints = replace(
            model,
            unit_values=np.zeros_like(model.unit_values),
            size_values=np.zeros_like(model.size_values),
            pair_weights=PairSet.from_union(model.unit_count, []),
        )
        arrays = build_linear_arrays(constraints, 1.0, self.operators.has_interchangeable_groups)
        graph = build_adjacency(model.conflicts)
        return arrays._replace(sparse_weights=graph._replace(weights=-graph.weights.astype(np.int32)))

    def get_prior_share(self, population: Population) -> float:
        if self.best_value >= 0 or population.violation.min() == 0:
            return 0.0
        is_near = -self.best_value <= _PARAMS.near_fraction * self.model.unit_count
        return _PARAMS.crossover_share if self.has_crossover and is_near else _PARAMS.walk_share

    def plan_generation(
        self, population: Population, rng: np.random.Generator
    ) -> MatingPlan[dict[int, _Solution]]:
        """The plan's `params` receive each offspring's solution, before its sizes are restored."""
        if not self.parents:
            self.parents = [draw_unit_groups(self.model, self.operators.problem.pins, rng) for _ in range(2)]
        return plan_without_parents(2, {})

    def create_offspring(self, batch: OffspringBatch[dict[int, _Solution]], index: int) -> None:
        model, rng_state, pins = self.model, batch.rng_states[index], self.operators.problem.pins
        groups = self._cross_parents(index, rng_state) if self.has_crossover else self.parents[index]
        no_conflicts = build_adjacency(PairSet.from_union(model.unit_count, []))
        table, state = create_tabu_state(
            create_gain_table(model, self.arrays, no_conflicts, self.has_soft_sizes)
        )
        load_groups(self.arrays, table, model.apply_pins(groups).astype(np.uint32))
        work, total_limit = 0, min(self.work, _PARAMS.max_work)
        while work < total_limit:
            batch.raise_if_stopped()
            work_limit = math.ceil(min(total_limit - work, _PARAMS.max_work_per_call))
            work += run_tabu_search(self.arrays, table, state, rng_state, work_limit)
            if not state.counters[1]:
                break
        next_parent = table.best_groups if self.has_crossover else table.groups
        batch.params[index] = _Solution(table.totals[BEST_VALUE], next_parent.astype(np.int32))
        batch.offspring.genomes[index, 0] = expand_groups(
            model, table.best_groups, pins, create_generator(rng_state)
        )
        batch.evaluations[index] = max(work, total_limit) // WORK_PER_EVALUATION

    def _cross_parents(self, index: int, rng_state: Words) -> Ints:
        first, second = self.parents[index], self.parents[1 - index]
        structure = self.model.structure
        child = cross_sections(self.model, np.array([first, second]), rng_state)
        if self.operators.has_interchangeable_groups:
            return child
        aligned = align_groups(child, first, structure.extended_group_count)
        is_in_section = structure.group_sections[aligned] == self.model.unit_sections
        return np.where(is_in_section | (aligned == structure.group_count), aligned, first)

    def update_from_batch(self, batch: OffspringBatch[dict[int, _Solution]], has_improved: bool) -> None:
        children = [batch.params[0], batch.params[1]]
        self.best_value = max(self.best_value, *(child.value for child in children))
        self.generation += 1
        self.work *= _PARAMS.generation_growth
        self.parents = [child.groups for child in children]
        if not self.has_crossover:
            return
        self.cycle_best = max(filter(None, [*children, self.cycle_best]), key=lambda solution: solution.value)
        if self.generation % _PARAMS.cycle_length == 0:
            if self.elite:
                self.parents[0] = self.elite.groups
            self.elite, self.cycle_best = self.cycle_best, None
        aligned = align_groups(self.parents[0], self.parents[1], self.model.structure.extended_group_count)
        if np.mean(aligned != self.parents[1]) < _PARAMS.min_distance:
            self.parents, self.elite, self.cycle_best = [], None, None
            self.work *= _PARAMS.restart_growth
