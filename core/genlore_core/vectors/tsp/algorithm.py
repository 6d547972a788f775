"""A memetic algorithm for the travelling salesman problem, based on GA-EAX (Nagata and Kobayashi, 2013).

Unlike the published algorithm, it applies iterated 3-opt to every child, uses only single AB-cycles, and
restarts with a larger population when it stalls.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.memory import reserve_memory
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    MatingPlan,
    OffspringBatch,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import Population
from genlore_core.search.selection.crowding import pair_in_random_ring, replace_first_parents
from genlore_core.search.stopping import NoImprovement
from genlore_core.vectors.evaluation.evaluator import make_evaluation_operator
from genlore_core.vectors.evaluation.plan import EvaluationPlan
from genlore_core.vectors.search_space import SearchSpace
from genlore_core.vectors.thread_local import ThreadLocal
from genlore_core.vectors.tsp.distance import Cities, Metric
from genlore_core.vectors.tsp.eax import (
    EaxWorkspace,
    allocate_eax_workspace,
    apply_eax,
    index_population_tours,
)
from genlore_core.vectors.tsp.neighbor_lists import (
    NeighborLists,
    build_nearest_neighbor_tour,
    build_neighbor_lists,
    build_strip_tour,
)
from genlore_core.vectors.tsp.three_opt import (
    ACTIVE_COUNT,
    EVALUATION_COUNT,
    REVERSAL_COUNT,
    Tour,
    activate_all_cities,
    allocate_tour,
    load_tour,
    run_iterated_local_search,
    run_three_opt,
)

MIN_CITY_COUNT = 8
"""A double bridge needs this many cities."""
MAX_ASYMMETRIC_CITY_COUNT = 3000
"""The symmetric form of such an instance takes 300 MB."""


@dataclass(frozen=True)
class EaxParams:
    base_population_size: int = 10
    cities_per_member: int = 2
    min_population_size: int = 4
    max_initial_population_size: int = 100
    max_population_cities: int = 100_000
    """Bounds the initial population size times the number of cities."""
    max_population_growth: int = 4
    """Each restart doubles the population, up to this multiple of its initial size."""
    restart_stall_generations: int = 10

    min_perturbations: int = 5
    cities_per_perturbation: int = 100
    """Sets the number of iterated local search iterations for each offspring."""

    max_perturbations_per_call: int = 1000
    city_visits_per_call: int = 2_000_000
    reversals_per_perturbation: int = 10
    """These three bound a kernel call, and so the time between stop checks."""
    cities_per_task: int = 10_000

    base_stall_generations: int = 5
    cities_per_stall_generation: int = 10
    max_stall_generations: int = 40


class TourPhase(NamedTuple):
    """How a generation's offspring are made."""

    population_positions: Ints | None = None
    """The parents' tours as `index_population_tours` writes them, or None to construct new tours."""


class EaxAlgorithm:
    """The selection strategy, and its operators.

    Generation 0 is one strip tour, generation 1 is one locally optimal tour, and generation 2 is the whole
    population, so even a short search on many cities has a result. When no member has improved for
    `restart_stall_generations`, a larger population is constructed.
    """

    neighbor_lists: NeighborLists

    def __init__(
        self, cities: Cities, population_size: int, max_population_size: int, params: EaxParams
    ) -> None:
        self.cities, self.params = cities, params
        self.is_asymmetric = _is_asymmetric(cities)
        self.population_size, self.max_population_size = population_size, max_population_size
        self.perturbation_count = max(params.min_perturbations, cities.size // params.cities_per_perturbation)
        self.perturbations_per_call = max(
            1, min(params.max_perturbations_per_call, params.city_visits_per_call // cities.size)
        )
        self.generation = self.stall_count = 0
        self._workspaces = ThreadLocal[tuple[Tour, EaxWorkspace]]()

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[TourPhase]:
        self.generation += 1
        if self.generation <= 2:
            return plan_without_parents(1 if self.generation == 1 else self.population_size, TourPhase())
        if self.stall_count >= self.params.restart_stall_generations:
            self.population_size = min(2 * self.population_size, self.max_population_size)
            self.stall_count = 0
            return plan_without_parents(self.population_size, TourPhase())
        positions = np.empty((self.neighbor_lists.cities.size, len(population)), np.int32)
        index_population_tours(positions, self._expand_genomes(population.genomes))
        return MatingPlan(pair_in_random_ring(len(population), rng), TourPhase(positions))

    def select_survivors(self, batch: OffspringBatch[TourPhase], rng: np.random.Generator) -> Survivors:
        if batch.params.population_positions is None:
            return Survivors(batch.offspring)
        has_improved = np.any(batch.offspring.fitness > batch.population.fitness)
        self.stall_count = 0 if has_improved else self.stall_count + 1
        return Survivors(replace_first_parents(batch))

    def initialize_offspring(self, batch: OffspringBatch[TourPhase], start: int, stop: int) -> None:
        order = build_strip_tour(self.cities)
        batch.offspring.genomes[start:stop] = np.roll(order, -order.argmin()) + 1

    def generate_offspring(self, batch: OffspringBatch[TourPhase], start: int, stop: int) -> None:
        if batch.generation == 1:  # it has one offspring, so only one thread gets here
            cities = _convert_to_symmetric(self.cities) if self.is_asymmetric else self.cities
            self.neighbor_lists = build_neighbor_lists(cities, batch.raise_if_stopped)
        n, positions = self.neighbor_lists.cities.size, batch.params.population_positions
        tour, workspace = self._workspaces.get_or_create(
            lambda: (allocate_tour(n), allocate_eax_workspace(n))
        )
        for index in range(start, stop):
            rng_state = batch.rng_states[index]
            tour.counts[:] = 0
            if positions is None:
                self._construct_tour(tour, rng_state, batch.raise_if_stopped)
            else:
                parent, mate = (
                    self._expand_genomes(batch.population.genomes[row]) for row in batch.parents[index]
                )
                load_tour(tour, parent)
                apply_eax(self.neighbor_lists, tour, mate, positions, workspace, rng_state)
                self._improve_tour(tour, rng_state, batch.raise_if_stopped)
            batch.offspring.genomes[index] = self._encode_tour(tour)
            batch.evaluations[index] += tour.counts[EVALUATION_COUNT]

    def _construct_tour(self, tour: Tour, rng_state: Words, raise_if_stopped: Callable[[], None]) -> None:
        build_nearest_neighbor_tour(
            self.neighbor_lists, tour.order, tour.positions, rng_state, raise_if_stopped
        )
        activate_all_cities(tour)
        reversals_per_call = self.params.reversals_per_perturbation * self.perturbations_per_call
        while tour.counts[ACTIVE_COUNT]:
            raise_if_stopped()
            run_three_opt(self.neighbor_lists, tour, tour.counts[REVERSAL_COUNT] + reversals_per_call)

    def _improve_tour(self, tour: Tour, rng_state: Words, raise_if_stopped: Callable[[], None]) -> None:
        for remaining in range(self.perturbation_count, 0, -self.perturbations_per_call):
            raise_if_stopped()
            run_iterated_local_search(
                self.neighbor_lists, tour, min(self.perturbations_per_call, remaining), rng_state
            )

    def _expand_genomes(self, genomes: Floats) -> Floats:
        """Replace each city of an asymmetric instance by its entry node and its exit node."""
        if not self.is_asymmetric:
            return genomes
        return np.stack([2 * genomes - 1, 2 * genomes], -1).reshape(*genomes.shape[:-1], -1)

    def _encode_tour(self, tour: Tour) -> Ints:
        """Return the tour as row numbers from 1, starting at the first row."""
        order = np.concatenate([tour.order[tour.positions[0] :], tour.order[: tour.positions[0]]])
        if self.is_asymmetric:
            if order[1] != 1:  # each entry node must precede its exit node
                order = np.roll(order[::-1], 1)
            order = order[::2] // 2
        return order + 1


def can_use_eax(cities: Cities) -> bool:
    return cities.size >= MIN_CITY_COUNT and (
        cities.size <= MAX_ASYMMETRIC_CITY_COUNT or not _is_asymmetric(cities)
    )


def _is_asymmetric(cities: Cities) -> bool:
    if cities.metric != Metric.EXPLICIT:
        return False
    matrix = cities.data.reshape(cities.size, -1)
    return not np.array_equal(matrix, matrix.T)


def _convert_to_symmetric(cities: Cities) -> Cities:
    """Split each city into an entry and an exit node (Jonker and Volgenant, 1983).

    The edge between the two is so negative that no good tour separates them.
    """
    n, matrix = cities.size, cities.data.reshape(cities.size, -1)
    reserve_memory(8 * matrix.nbytes, "the distance matrix")  # four times the cells, and temporaries
    big_m = 2 * np.abs(matrix).max(axis=1).sum() + 1
    symmetric = np.full((2 * n, 2 * n), big_m)
    symmetric[1::2, ::2] = np.where(np.eye(n, dtype=np.bool_), -big_m, matrix)
    symmetric[::2, 1::2] = symmetric[1::2, ::2].T
    return Cities(cities.metric, 2 * n, symmetric.ravel())


def build_eax_algorithm(
    population_size: int | None, space: SearchSpace, plan: EvaluationPlan, cities: Cities
) -> GeneticAlgorithmConfig[TourPhase]:
    params, n = EaxParams(), cities.size
    default_size = min(
        params.max_initial_population_size,
        params.base_population_size + n // params.cities_per_member,
        params.max_population_cities // n,
    )
    size = population_size or max(params.min_population_size, default_size)
    algorithm = EaxAlgorithm(cities, size, population_size or params.max_population_growth * size, params)
    evaluate = make_evaluation_operator(plan)
    stall_limit = params.base_stall_generations + n // params.cities_per_stall_generation
    return GeneticAlgorithmConfig(
        genome_dtype=space.genome_dtype,
        initial_plan=plan_without_parents(1, TourPhase()),
        initializers=(algorithm.initialize_offspring, evaluate),
        operators=(algorithm.generate_offspring, evaluate),
        strategy=algorithm,
        offspring_per_task=max(1, min(size // 2, params.cities_per_task // n)),
        reported_parameters={"method": "edge assembly", "population": size},
        default_stopping=[NoImprovement(min(params.max_stall_generations, stall_limit))],
    )
