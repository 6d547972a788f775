"""Creates one offspring of the memetic algorithm, and chooses the local searches that improve it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from genlore_core.clusters.genetic.local_search import KMeansLocalSearch, ProblemData
from genlore_core.clusters.genetic.operators import perturb_centroid
from genlore_core.clusters.kmeans.kmeans_plus_plus import initialize_kmeans_plus_plus
from genlore_core.clusters.kmeans.points import PointSet, build_point_blocks, build_point_set
from genlore_core.kernels.arrays import Array, Ints, Words
from genlore_core.kernels.rng import create_generator


@dataclass(frozen=True)
class SamplingParams:
    """The search on a sample of rows that initialises a large table."""

    min_size: int = 5_000
    rows_per_cluster: int = 60
    min_table_ratio: int = 5
    """A sample is used if the table has at least this many times its size."""
    iterations_per_cluster: int = 10
    base_work: int = 10_000_000
    work_per_coordinate: int = 8
    """Added to `base_work` for each coordinate of the full table."""


@dataclass(frozen=True)
class LocalSearchParams:
    """Which local search an offspring receives. Each divisor is of the work that is available."""

    min_lloyd_cluster_size: int = 300
    """The mean number of points in a cluster from which Lloyd's steps are faster than Hartigan's moves."""
    hill_climbing_work: int = 1_000_000
    """The work for hill climbing after one iteration of the general search."""
    hill_climbing_divisor: int = 4
    initial_kmeans_divisor: int = 3
    """For the iterated k-means that starts a search with size bounds."""
    nested_kmeans_divisor: int = 4
    """For an iterated k-means that is one iteration of the general search."""
    relaxation_probability: float = 0.1
    """The probability that an iteration with size bounds first searches without them."""
    perturbation_threshold: float = 0.4
    """For a formula, a uniform draw below this perturbs one centroid."""
    nested_kmeans_threshold: float = 0.5
    """Otherwise a draw below this runs iterated k-means, and a higher one varies the centroids."""
    kmeans_threshold: float = 0.75
    """After varying the centroids, a draw below this also runs k-means."""


SAMPLING = SamplingParams()
PARAMS = LocalSearchParams()


def build_genome_dtype(point_set: PointSet, max_cluster_count: int) -> np.dtype[np.void]:
    """Return the genome's type. The genes are `centroids`; the other arrays cache expensive state."""
    point_count, dimension_count = point_set.points.shape
    return np.dtype(
        [
            ("cluster_count", np.int64),
            ("centroids", np.float64, (dimension_count, max_cluster_count)),
            ("momentum", np.float64, (dimension_count, max_cluster_count)),
            ("potentials", np.float64, (max_cluster_count,)),
            ("labels", np.int32, (point_count,)),
        ]
    )


class OffspringOptimizer(KMeansLocalSearch):
    """Initialises or loads one offspring, improves it, and saves it as a genome."""

    def __init__(
        self, data: ProblemData, cluster_count: int, rng_state: Words, raise_if_stopped: Callable[[], None]
    ) -> None:
        super().__init__(data, cluster_count, rng_state, raise_if_stopped)
        self.donor_centroids = np.zeros_like(self.initial_centroids)
        self.crossover_probability = 0.0

    def initialize_partition(self) -> None:
        """Start from k-means++ or, for a large table, from a short search on a sample."""
        kmeans = self.kmeans
        sample_size = max(SAMPLING.min_size, SAMPLING.rows_per_cluster * self.cluster_count)
        if len(self.point_set.points) < SAMPLING.min_table_ratio * sample_size:
            initialize_kmeans_plus_plus(
                self.point_set,
                kmeans.blocks,
                self.initial_centroids,
                self.cluster_count,
                kmeans.rng_state,
                kmeans.raise_if_stopped,
            )
        else:
            self._search_sample(sample_size)
        kmeans.recompute_statistics()
        self.assign_points()
        kmeans.recompute_statistics()  # clears the rounding error of that many incremental moves

    def load_labels(self, labels: Ints) -> None:
        """Start from a label for each point."""
        self.partition.labels[: len(labels)] = labels
        self.kmeans.recompute_statistics()
        self.initial_centroids[:] = self.partition.centroids

    def load_genome(self, genome: Any) -> None:
        count = self.cluster_count
        self.partition.labels[: len(self.point_set.points)] = genome["labels"]
        self.initial_centroids[:, :count] = genome["centroids"][:, :count]
        self.momentum[:, :count] = genome["momentum"][:, :count]
        self.potentials[:] = genome["potentials"][:count]
        self.kmeans.recompute_statistics()

    def save_genome(self, genome: Any) -> None:
        count = self.cluster_count
        genome["cluster_count"] = count
        genome["labels"] = self.partition.labels[: len(self.point_set.points)]
        genome["centroids"][:, :count] = self.initial_centroids[:, :count]
        genome["momentum"][:, :count] = self.momentum[:, :count]
        genome["potentials"][:count] = self.potentials

    def set_donor(self, genome: Any, crossover_probability: float) -> None:
        """Make each iteration take centroids from `genome` with `crossover_probability`."""
        self.donor_centroids[:, : self.cluster_count] = genome["centroids"][:, : self.cluster_count]
        self.crossover_probability = crossover_probability

    def improve_partition(self, max_iterations: int, max_work: int) -> None:
        """Run up to `max_iterations` of iterated local search, in approximately `max_work`."""
        work_limit = self.kmeans.work + max_work
        if self.objective.has_size_bounds or not self.objective.is_sse_only:
            self._run_general_search(max_iterations, work_limit)
            return
        if len(self.point_set.points) >= PARAMS.min_lloyd_cluster_size * self.cluster_count:
            self.run_lloyd(work_limit)
        if not self.momentum.any():
            self._run_iterated_kmeans(max_iterations, work_limit - self.kmeans.work)
        self.run_hill_climbing(max_work // PARAMS.hill_climbing_divisor)
        self.kmeans.recompute_statistics()
        self.initial_centroids[:] = self.partition.centroids

    def run_final_local_search(self, max_work: int) -> None:
        """Descend until no move improves, allowing each local search `max_work`."""
        if self.objective.is_sse_only:
            if self.momentum.any():
                self.run_lloyd(self.kmeans.work + max_work)
            self.kmeans.improve_partition(
                0, max_work, self.donor_centroids, 0.0, self.objective.size_bounds, tolerance=0.0
            )
        self.run_hill_climbing(max_work)
        self.kmeans.recompute_statistics()

    def _search_sample(self, sample_size: int) -> None:
        """Set the initial centroids and the potentials from a search on `sample_size` random rows."""
        kmeans, rows = self.kmeans, self.point_set.rows
        row_indices = create_generator(kmeans.rng_state).choice(len(rows), sample_size, replace=False)
        point_set = build_point_set(rows[row_indices], raise_if_stopped=kmeans.raise_if_stopped)
        objective = self.objective.scale_to_sample(sample_size / len(rows))
        data = ProblemData(point_set, build_point_blocks(point_set.points), objective)
        sample = OffspringOptimizer(data, self.cluster_count, kmeans.rng_state, kmeans.raise_if_stopped)
        sample.initialize_partition()
        max_work = SAMPLING.base_work + SAMPLING.work_per_coordinate * self.point_set.points.size
        sample.improve_partition(SAMPLING.iterations_per_cluster * self.cluster_count, max_work)
        self.initial_centroids[:] = sample.partition.centroids
        self.potentials[:] = sample.potentials
        kmeans.evaluation_count += sample.kmeans.evaluation_count

    def _run_iterated_kmeans(self, max_iterations: int, max_work: int, enforce_bounds: bool = True) -> None:
        size_bounds = self.objective.size_bounds if enforce_bounds else (1, len(self.point_set.rows))
        self.kmeans.improve_partition(
            max_iterations, max_work, self.donor_centroids, self.crossover_probability, size_bounds
        )
        self.initial_centroids[:] = self.partition.centroids

    def _run_general_search(self, max_iterations: int, work_limit: int) -> None:
        """Run iterated local search with acceptance by rank key, for size bounds and for formulas.

        Iteration 0 applies no variation: it continues the parent's local search.
        """
        kmeans = self.kmeans
        rng = create_generator(kmeans.rng_state)
        state_arrays: tuple[Array, ...] = (
            self.partition.labels,
            self.partition.buffer,
            self.initial_centroids,
            self.momentum,
            self.potentials,
        )
        best_key = self.compute_rank_key()
        best_arrays = [array.copy() for array in state_arrays]
        best_sse = np.inf
        for iteration in range(max_iterations + 1):
            hill_climbing_work = PARAMS.hill_climbing_work
            if iteration == 0:
                self._resume_kmeans(max_iterations, work_limit)
                remaining_work = work_limit - kmeans.work
                hill_climbing_work = max(remaining_work // PARAMS.hill_climbing_divisor, hill_climbing_work)
            elif self.objective.is_sse_only:
                self._run_bounded_iteration(rng.random(), work_limit, best_sse)
            else:
                self._run_formula_iteration(rng.random(), work_limit)
            self.run_hill_climbing(hill_climbing_work)
            kmeans.recompute_statistics()
            kmeans.evaluation_count += 1

            rank_key = self.compute_rank_key()
            if rank_key >= best_key:
                best_key = rank_key
                best_arrays = [array.copy() for array in state_arrays]
            for array, best_array in zip(state_arrays, best_arrays, strict=True):
                array[:] = best_array
            best_sse = self.get_sse() if best_key.is_feasible else np.inf
            if kmeans.work >= work_limit:
                break

    def _resume_kmeans(self, max_iterations: int, work_limit: int) -> None:
        if not self.objective.is_sse_only:
            return
        self.run_lloyd(work_limit)
        if self.objective.min_size < self.objective.max_size and not self.momentum.any():
            # Hartigan's moves are far faster than the flow, and effective wherever the bounds have slack.
            max_work = (work_limit - self.kmeans.work) // PARAMS.initial_kmeans_divisor
            self._run_iterated_kmeans(max_iterations, max_work)

    def _run_bounded_iteration(self, draw: float, work_limit: int, best_sse: float) -> None:
        """Run one iteration for SSE under size bounds. `draw` is uniform in [0, 1)."""
        self.momentum[:] = 0
        if draw < PARAMS.relaxation_probability:
            max_work = (work_limit - self.kmeans.work) // PARAMS.nested_kmeans_divisor
            self._run_iterated_kmeans(self.cluster_count, max_work, enforce_bounds=False)
            if not self.has_size_violation():
                return
        else:
            self.kmeans.vary_centroids(self.donor_centroids, self.crossover_probability)
            self.assign_points()
        self.run_lloyd(work_limit, best_sse)
        if self.objective.min_size < self.objective.max_size:
            self._run_iterated_kmeans(0, work_limit - self.kmeans.work)

    def _run_formula_iteration(self, draw: float, work_limit: int) -> None:
        """Run one iteration for a formula. Only some run k-means, since it may worsen the formula."""
        if draw < PARAMS.perturbation_threshold:
            perturb_centroid(self.partition, self.initial_centroids, self.kmeans.rng_state)
            self.assign_points()
        elif draw < PARAMS.nested_kmeans_threshold:
            max_work = (work_limit - self.kmeans.work) // PARAMS.nested_kmeans_divisor
            self._run_iterated_kmeans(self.cluster_count, max_work)
        else:
            self.kmeans.vary_centroids(self.donor_centroids, self.crossover_probability)
            self.assign_points()
            if draw >= PARAMS.kmeans_threshold:
                return
            if self.objective.has_size_bounds:
                self.run_lloyd(work_limit)
                self.momentum[:] = 0
            else:
                self._run_iterated_kmeans(0, work_limit - self.kmeans.work)
