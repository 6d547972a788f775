"""The default algorithm: a memetic algorithm over centroids, with iterated k-means as its local search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core import limits
from genlore_core.clusters.genetic.local_search import ProblemData
from genlore_core.clusters.genetic.offspring import OffspringOptimizer, build_genome_dtype
from genlore_core.clusters.genetic.selection import CrowdingParams, CrowdingWithRestarts, OffspringParams
from genlore_core.clusters.genetic.separation import WellSeparated, is_well_separated
from genlore_core.clusters.kmeans.points import PointSet, build_point_blocks
from genlore_core.clusters.problem import ClusteringObjective
from genlore_core.kernels.arrays import Ints
from genlore_core.results.run import StopReason
from genlore_core.search.interface import (
    GeneticAlgorithmConfig,
    ImprovementThreshold,
    OffspringBatch,
    plan_without_parents,
)
from genlore_core.search.stopping import NoImprovement


@dataclass(frozen=True)
class WorkParams:
    """The work budget of one offspring: a capped search allowance, plus several passes over the table."""

    min_search_work: int = 1_875_000
    search_work_per_term: int = 200
    """Added to the allowance for each (point, dimension, cluster)."""
    max_search_work: int = 15_000_000
    base_passes: int = 15
    clusters_per_pass: int = 8
    """One pass is added for this many clusters."""
    bounded_clusters_per_pass: int = 2
    """The same with size bounds."""
    max_initial_work: int = 5_000_000
    """The cap in generation 0, so that a first result comes early."""
    final_work_factor: int = 10
    """Multiplies the budget for the final local search."""


@dataclass(frozen=True)
class MemeticParams:
    """Population size, iterations and default stopping. Tolerances are relative to the fitness."""

    large_problem_work: int = 30_000_000
    """A problem is large if one offspring's budget is at least this. The `large_` values then apply."""
    population_size: int = 4
    reduced_population_size: int = 2
    """For a large problem, or for each of a range of cluster counts."""
    base_iterations: int = 50
    iterations_per_cluster: int = 10
    large_iterations_per_cluster: int = 1
    tolerance: float = 1e-5
    """A smaller improvement counts as a stall."""
    large_tolerance: float = 3e-5
    rugged_tolerance: float = 3e-4
    """For small clusters in high dimensions, which have very many local optima of similar fitness."""
    rugged_cluster_size: int = 1_000
    """The mean number of points below which clusters count as small."""
    growth_tolerance: float = 1e-3
    """See `CrowdingParams`. A large problem uses its stall tolerance instead."""
    stall_work: int = 300_000_000
    """The work per member without improvement that ends the search, within the bounds below."""
    min_stall_generations: int = 3
    max_stall_generations: int = 15
    range_max_stall_generations: int = 6
    """The maximum for a range of cluster counts."""


WORK = WorkParams()
PARAMS = MemeticParams()


def build_memetic_algorithm(
    point_set: PointSet,
    objective: ClusteringObjective,
    cluster_counts: Sequence[int],
    population_size: int | None,
    raise_if_stopped: Callable[[], None],
    start: Ints | None = None,
) -> GeneticAlgorithmConfig[OffspringParams]:
    """Configure the memetic algorithm for a problem.

    Args:
        point_set: The points, sorted into blocks.
        objective: The formulas and constraints.
        cluster_counts: The numbers of clusters to search, each in its own subpopulation.
        population_size: The size of each subpopulation, or None for the default.
        raise_if_stopped: Interrupts generation 0, which the loop itself would let finish.
        start: A label for each point. It is the first solution of its cluster count.
    """
    max_count = max(cluster_counts)
    is_range = len(cluster_counts) > 1
    genome_dtype = build_genome_dtype(point_set, max_count)
    data = ProblemData(point_set, build_point_blocks(point_set.points), objective)
    raise_if_stopped()
    work = _compute_work_budget(data, max_count)
    is_large = work >= PARAMS.large_problem_work

    default_size = PARAMS.reduced_population_size if is_large or is_range else PARAMS.population_size
    # Parents, offspring and survivors are in memory at the same time.
    max_size = max(limits.MAX_POPULATION_BYTES // (3 * len(cluster_counts) * genome_dtype.itemsize), 1)
    population_size = min(population_size or default_size, max_size)

    tolerance = _select_tolerance(data, max_count, is_large)
    growth_tolerance = tolerance if is_large else PARAMS.growth_tolerance
    max_stall = PARAMS.range_max_stall_generations if is_range else PARAMS.max_stall_generations
    stall_generations = max(PARAMS.min_stall_generations, min(PARAMS.stall_work // work, max_stall))

    iterations = PARAMS.large_iterations_per_cluster if is_large else PARAMS.iterations_per_cluster
    is_plain = objective.is_sse_only and not objective.has_size_bounds and not is_range
    separation = (
        WellSeparated() if is_large and is_plain and not objective.pairwise_constraints.constraints else None
    )
    operators = MemeticOperators(data, cluster_counts, iterations, raise_if_stopped, start, separation)
    initial_params = OffspringParams(np.zeros(len(cluster_counts)), np.ones(len(cluster_counts), np.bool_))
    return GeneticAlgorithmConfig(
        genome_dtype=genome_dtype,
        initial_plan=plan_without_parents(len(cluster_counts), initial_params),
        initializers=[operators.initialize_offspring],
        operators=[operators.generate_offspring],
        strategy=CrowdingWithRestarts(
            cluster_counts, CrowdingParams(population_size, tolerance, growth_tolerance)
        ),
        fitness_upper_bound=_get_fitness_upper_bound(data, cluster_counts),
        final_local_search=None if is_range else operators.run_final_local_search,
        stall_reason=StopReason.SETTLED if is_range else StopReason.STALLED,
        reported_parameters={"population": population_size},
        default_stopping=[NoImprovement(stall_generations), *([separation] if separation else [])],
        improvement_threshold=ImprovementThreshold(relative=tolerance),
    )


def _compute_work_budget(data: ProblemData, cluster_count: int) -> int:
    """Return the work units for one offspring."""
    coordinate_count = data.point_set.points.size
    is_bounded = data.objective.has_size_bounds
    clusters_per_pass = WORK.bounded_clusters_per_pass if is_bounded else WORK.clusters_per_pass
    pass_count = WORK.base_passes + cluster_count // clusters_per_pass
    search_work = WORK.min_search_work + WORK.search_work_per_term * coordinate_count * cluster_count
    return min(WORK.max_search_work, search_work) + coordinate_count * pass_count


def _select_tolerance(data: ProblemData, cluster_count: int, is_large: bool) -> float:
    has_small_clusters = len(data.point_set.points) < PARAMS.rugged_cluster_size * cluster_count
    if data.blocks.has_loose_boxes and has_small_clusters:
        return PARAMS.rugged_tolerance
    return PARAMS.large_tolerance if is_large else PARAMS.tolerance


def _get_fitness_upper_bound(data: ProblemData, cluster_counts: Sequence[int]) -> float:
    if len(cluster_counts) == 1 and cluster_counts[0] in (1, len(data.point_set.points)):
        return -np.inf  # only one partition exists, so any feasible solution is optimal
    return 0.0 if data.objective.is_sse_only else np.inf


@dataclass(frozen=True)
class MemeticOperators:
    """The algorithm's operators. A task is one offspring, so `stop` is always `index + 1`."""

    data: ProblemData
    cluster_counts: Sequence[int]
    iterations_per_cluster: int
    raise_if_initialization_stopped: Callable[[], None]
    start: Ints | None
    separation: WellSeparated | None

    def initialize_offspring(self, batch: OffspringBatch[OffspringParams], index: int, stop: int) -> None:
        cluster_count = self.cluster_counts[index]
        optimizer = OffspringOptimizer(
            self.data, cluster_count, batch.rng_states[index], self.raise_if_initialization_stopped
        )
        if self.start is not None and self.start.max() + 1 == cluster_count:
            optimizer.load_labels(self.start)
        else:
            optimizer.initialize_partition()
            max_work = min(_compute_work_budget(self.data, cluster_count), WORK.max_initial_work)
            optimizer.improve_partition(cluster_count, max_work)
        self._save_offspring(optimizer, batch, index)

    def generate_offspring(self, batch: OffspringBatch[OffspringParams], index: int, stop: int) -> None:
        parent, donor = (batch.population.genomes[row] for row in batch.parents[index])
        cluster_count = int(parent["cluster_count"])
        optimizer = OffspringOptimizer(
            self.data, cluster_count, batch.rng_states[index], batch.raise_if_stopped
        )
        if batch.params.is_restart[index]:
            optimizer.initialize_partition()
        else:
            optimizer.load_genome(parent)
        optimizer.set_donor(donor, float(batch.params.crossover_probability[index]))
        max_iterations = PARAMS.base_iterations + self.iterations_per_cluster * cluster_count
        optimizer.improve_partition(max_iterations, _compute_work_budget(self.data, cluster_count))
        self._save_offspring(optimizer, batch, index)

    def run_final_local_search(self, batch: OffspringBatch[OffspringParams], index: int, stop: int) -> None:
        cluster_count = self.cluster_counts[0]
        optimizer = OffspringOptimizer(
            self.data, cluster_count, batch.rng_states[index], batch.raise_if_stopped
        )
        optimizer.load_genome(batch.population.genomes[0])
        max_work = WORK.final_work_factor * _compute_work_budget(self.data, cluster_count)
        optimizer.run_final_local_search(max_work)
        self._save_offspring(optimizer, batch, index)

    def _save_offspring(
        self, optimizer: OffspringOptimizer, batch: OffspringBatch[OffspringParams], index: int
    ) -> None:
        optimizer.save_genome(batch.offspring.genomes[index])
        rank_key = optimizer.compute_rank_key()
        batch.offspring.fitness[index] = rank_key.fitness
        batch.offspring.violation[index] = -rank_key.negated_violation
        batch.evaluations[index] += optimizer.kmeans.evaluation_count
        if self.separation and is_well_separated(self.data.point_set.points, optimizer.partition):
            self.separation.fitness_values.add(rank_key.fitness)
