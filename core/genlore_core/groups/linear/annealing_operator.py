"""The improvement operator that anneals over a gain table.

A generation has exploring runs, which start hot, and runs that start cooler from a crossover. Each comes in
a pair with the same parents, and with one parameter raised in one run and lowered in the other. The
parameter then moves toward the value of the better run.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.linear.annealer import LinearAnnealer, LinearProblem
from genlore_core.groups.linear.crossover import align_groups, cross_regions, cross_sections
from genlore_core.groups.linear.run_length import RunLength
from genlore_core.groups.linear.schedule import cool_linearly, find_start_temperature, precool_solution
from genlore_core.groups.linear.tables import (
    WORK_PER_EVALUATION,
    draw_unit_groups,
    expand_groups,
    has_loose_sizes,
)
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.rng import create_generator
from genlore_core.search.interface import MatingPlan, OffspringBatch
from genlore_core.search.population import Population


@dataclass(frozen=True)
class LinearAnnealingParams:
    """The runs of a generation, and their adapted parameters.

    Attributes:
        offspring_period: A generation has one pair of runs, and one more after each this many generations.
        max_pairs: The limit on that number.
        exploring_period: After that, one pair in this many explores.
        full_pass_rate: The prior share decreases if the remainder accepts a smaller fraction of the moves.
        min_parents: Crossover begins when the population has this size, and the warm-up is over.
        partition_probability: How often dense weights and interchangeable groups get the partition crossover.
        temperature_step: The factor by which a run of a pair raises or lowers a temperature.
        smoothing_step: The same for the smoothing.
        learning_rate: The fraction of that step by which a parameter moves toward the better run.
        max_steps: The limit on a parameter's distance from its first value, in steps.
    """

    offspring_period: int = 200
    max_pairs: int = 8
    exploring_period: int = 4
    partition_probability: float = 0.5
    full_pass_rate: float = 0.5
    min_parents: int = 2
    temperature_step: float = 1.15
    smoothing_step: float = 1.8
    learning_rate: float = 0.4
    max_steps: float = 5


class CoolingProfile(NamedTuple):
    """The first values of the adapted parameters.

    Attributes:
        start_rate: An exploring run starts where a unit makes this many worsening moves per sweep.
        crossover_ratio: The initial temperature after a crossover, relative to an exploring run's.
        final_ratio: The final temperature, likewise.
        smoothing: Of the rows' penalties. See `gain_table.SMOOTHING`.
    """

    start_rate: float
    crossover_ratio: float
    final_ratio: float
    smoothing: float


_DENSE_PROFILE = CoolingProfile(0.31, 0.7, 0.35, 0.2)
"""Pair weights favour large groups, so rows need a sharp penalty."""
_SPARSE_PROFILE = CoolingProfile(0.25, 0.55, 0.25, 0.2)
"""Crossover of regions leaves little to repair, and units with few neighbours freeze late."""
_ASSIGNMENT_PROFILE = CoolingProfile(0.23, 0.7, 0.35, 6.0)
_CONFLICT_PROFILE = CoolingProfile(0.043, 1.0, 0.75, 1.0)
"""With only conflicts, a solution stays fluid at low rates, and tabu search covers the cold end."""


def choose_profile(problem: LinearProblem) -> CoolingProfile:
    if len(problem.model.pair_weights):
        return _DENSE_PROFILE if len(problem.arrays.dense_weights) else _SPARSE_PROFILE
    return _CONFLICT_PROFILE if problem.has_only_conflicts else _ASSIGNMENT_PROFILE


_PARAMS = LinearAnnealingParams()
_TEMPERATURE, _CROSSOVER_TEMPERATURE, _SMOOTHING = range(3)
"""The adapted parameters."""


class RunParams(NamedTuple):
    offsets: Floats
    """Each adapted parameter's distance from its first value, in steps."""
    has_crossover: bool


class LinearAnnealing:
    """An `ImprovementOperator`."""

    def __init__(self, problem: LinearProblem, operators: GroupOperators, has_soft_sizes: bool) -> None:
        model = problem.model
        self.problem = problem
        self.operators = operators
        self.has_soft_sizes = has_soft_sizes
        self.needs_valid_start = not (has_soft_sizes or has_loose_sizes(model))
        """Whether moves within the size bounds may be unable to reach them."""
        self.start_temperature = 0.0
        """0 until the first generation has calibrated it."""
        self.profile = choose_profile(problem)
        self.offsets = np.zeros(3)
        self.pass_rate = 1.0
        self.generation = 0
        self.pair_count = 0
        self.sweep_work = 20 * model.unit_count + model.cell_count
        self.run_length = RunLength(self.sweep_work)

    def get_prior_share(self, population: Population) -> float:
        return min(self.pass_rate / _PARAMS.full_pass_rate, 1.0) ** 2

    def plan_generation(
        self, population: Population, rng: np.random.Generator
    ) -> MatingPlan[list[RunParams]]:
        if not self.start_temperature:
            return MatingPlan(np.zeros((1, 2), np.int64), [RunParams(self.offsets, False)])
        parents, runs = [], []
        for _ in range(min(1 + self.generation // _PARAMS.offspring_period, _PARAMS.max_pairs)):
            self.pair_count += 1
            has_parents = len(population) >= _PARAMS.min_parents and not self.run_length.is_warming_up
            has_crossover = has_parents and self.pair_count % _PARAMS.exploring_period > 0
            step = np.zeros(3)
            if self.problem.model.rows and rng.random() < 0.5:
                step[_SMOOTHING] = 1
            else:
                step[_CROSSOVER_TEMPERATURE if has_crossover else _TEMPERATURE] = 1
            runs += [RunParams(self.offsets + sign * step, has_crossover) for sign in (1, -1)]
            first = rng.integers(len(population), size=2).min()
            second = (first + 1 + rng.integers(max(len(population) - 1, 1))) % len(population)
            parents += [(first, second)] * 2
        return MatingPlan(np.array(parents), runs)

    def create_offspring(self, batch: OffspringBatch[list[RunParams]], index: int) -> None:
        model, run, rng_state = self.problem.model, batch.params[index], batch.rng_states[index]
        rng, pins = create_generator(rng_state), self.operators.problem.pins
        groups, is_random = self.create_start(batch, index)
        if self.needs_valid_start:
            groups = model.contract_assignment(expand_groups(model, groups, pins, rng))
        annealer = LinearAnnealer(
            self.problem, groups, self.has_soft_sizes, rng_state, batch.raise_if_stopped
        )
        smoothing = self.profile.smoothing * _PARAMS.smoothing_step ** float(run.offsets[_SMOOTHING])
        if self.start_temperature:
            temperatures = self.get_temperatures(run, is_hot=is_random)
            if is_random:
                precool_solution(annealer, self.run_length.work, temperatures[0], smoothing)
            cool_linearly(annealer, self.sweep_work, self.run_length.work, temperatures, smoothing)
        else:  # the only offspring of its generation
            rate = self.profile.start_rate
            self.start_temperature = find_start_temperature(annealer, self.sweep_work, rate, smoothing)
        batch.offspring.genomes[index, 0] = expand_groups(model, annealer.get_best_groups(), pins, rng)
        if index == 0:  # one offspring's measurement, so that threads do not race
            self.pass_rate = annealer.measure_pass_rate()
        batch.evaluations[index] += int(annealer.work) // WORK_PER_EVALUATION

    def create_start(self, batch: OffspringBatch[list[RunParams]], index: int) -> tuple[Ints, bool]:
        """Return the units' groups from which a run starts, and whether they are random."""
        model, rng_state = self.problem.model, batch.rng_states[index]
        rng = create_generator(rng_state)
        if not batch.params[index].has_crossover:
            return draw_unit_groups(model, self.operators.problem.pins, rng), True
        groups, other_groups = map(
            model.contract_assignment, batch.population.genomes[batch.parents[index], 0]
        )
        return self._cross_parents(groups, other_groups, rng_state), False

    def get_temperatures(self, run: RunParams, is_hot: bool) -> tuple[float, float]:
        factors = (_PARAMS.temperature_step**run.offsets).tolist()
        hot = self.start_temperature * factors[_TEMPERATURE]
        warm = hot * self.profile.crossover_ratio * factors[_CROSSOVER_TEMPERATURE]
        return hot if is_hot else warm, hot * self.profile.final_ratio

    def _cross_parents(self, groups: Ints, other_groups: Ints, rng_state: Words) -> Ints:
        structure, graph = self.operators.structure, self.problem.arrays.sparse_weights
        rng = create_generator(rng_state)
        if self.operators.has_interchangeable_groups and not structure.has_unassigned_group:
            if not len(graph.neighbors) and rng.random() < _PARAMS.partition_probability:
                return cross_sections(self.problem.model, np.array([groups, other_groups]), rng_state)
            other_groups = align_groups(other_groups, groups, structure.group_count)
        # The child opens no group that its first parent leaves empty.
        other_groups = np.where(np.isin(other_groups, groups), other_groups, groups)
        if len(graph.neighbors):
            return cross_regions(np.array([groups, other_groups]), graph, rng.uniform(0.1, 0.5), rng_state)
        return np.where(rng.random(len(groups)) < 0.5, groups, other_groups)

    def update_from_batch(self, batch: OffspringBatch[list[RunParams]], has_improved: bool) -> None:
        if len(batch.params) == 1:
            return
        for index in range(0, len(batch.params), 2):
            raised_key, lowered_key = map(batch.offspring.get_rank_key, (index, index + 1))
            if not (raised_key.is_feasible or lowered_key.is_feasible):
                continue  # a colder run has fewer violations, but is not more likely to remove them all
            direction = (raised_key > lowered_key) - (raised_key < lowered_key)
            step = (batch.params[index].offsets - batch.params[index + 1].offsets) / 2
            offsets = self.offsets + _PARAMS.learning_rate * direction * step
            self.offsets = np.clip(offsets, -_PARAMS.max_steps, _PARAMS.max_steps)
        self.generation += 1
        samples = [
            key.fitness
            for index, run in enumerate(batch.params)
            if not run.has_crossover
            and index != batch.exact_row
            and (key := batch.offspring.get_rank_key(index)).is_feasible
        ]
        self.run_length.update_work(samples)
