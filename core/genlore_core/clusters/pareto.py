"""A clustering problem as a `ParetoProblem`. A genome is each point's label, for any allowed count."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from genlore_core import limits
from genlore_core.clusters.algorithms import convert_to_point_labels
from genlore_core.clusters.genetic.memetic import build_memetic_algorithm
from genlore_core.clusters.kmeans.partition import allocate_partition, recompute_statistics
from genlore_core.clusters.kmeans.points import build_point_set
from genlore_core.clusters.labels import relabel_by_size
from genlore_core.clusters.objective import MEASURES, evaluate_partition
from genlore_core.clusters.silhouette import compute_silhouette
from genlore_core.clusters.solver import ClusteringSolver
from genlore_core.formula.compiler import compile_program
from genlore_core.formula.interpreter import execute_program
from genlore_core.kernels.arrays import Ints
from genlore_core.objective.terms import CompiledTerm
from genlore_core.pareto.interface import EncodingParams, Evaluation, Mating, Subproblem
from genlore_core.pareto.single_objective import limit_effort
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Result
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.stopping import MaxGenerations
from genlore_core.spec.search import Memetic


@dataclass(frozen=True)
class ClusteringParetoParams:
    """Sizes count the coordinates of the table.

    Attributes:
        max_offspring_count: The size of a generation of variation.
        max_generation_size: Limits that size times the size of the problem.
        generations: The length of a subproblem for each effort below `Effort.FULL`.
        enumeration_block_size: The labellings that one generation of an enumeration considers.
        silhouette_work_divisor: Shrinks the sample for the silhouette of each solution.
    """

    max_offspring_count: int = 200
    max_generation_size: int = 1_000_000
    generations: tuple[int, ...] = (1, 2, 4)
    enumeration_block_size: int = 2048
    silhouette_work_divisor: int = 100


_PARAMS = ClusteringParetoParams()


class ClusteringParetoProblem:
    def __init__(self, solver: ClusteringSolver) -> None:
        self._solver, self._counts = solver, solver.cluster_counts
        constraints = solver.objective.pairwise_constraints
        self._point_set = build_point_set(solver.rows, constraints.components, constraints.cannot_links)
        self.start = convert_to_point_labels(self._point_set, solver.start)
        self._point_count = len(self._point_set.points)
        self._terms = [term for term in solver.objective.terms if term.coefficient]
        self._objectives = [term.value * np.sign(term.coefficient) for term in self._terms]
        self._program = compile_program(self._objectives, MEASURES)
        self._kernel_objective = solver.objective.build_kernel_objective()
        self.genome_dtype = np.dtype((np.int32, (self._point_count,)))
        count = min(max(_PARAMS.max_generation_size // solver.rows.size, 1), _PARAMS.max_offspring_count)
        # There is one evaluator, so a generation is one task.
        self.params = EncodingParams(count, limits.MAX_POPULATION, min_pass_count=2, keeps_dominated=False)

    def create_genomes(self, count: int, rng: np.random.Generator) -> Ints:
        cluster_counts = rng.choice(self._counts, (count, 1))
        return np.asarray(rng.permuted(np.arange(self._point_count) % cluster_counts, axis=1))

    def vary_genomes(self, mating: Mating, rng: np.random.Generator) -> Ints:
        """Move a point to the cluster of a random other, or swap the two."""
        parents = mating.parents
        rows = np.arange(len(parents))
        first, second = rng.integers(self._point_count, size=(2, len(rows)))
        source = parents[rows, first]
        parents[rows, first] = parents[rows, second]
        parents[rows[1::4], second[1::4]] = source[1::4]
        return parents

    def evaluate_genomes(self, genomes: Ints) -> Evaluation:
        counts = np.maximum(genomes.max(axis=1) + 1, self._counts[0]).tolist()
        partitions = {count: allocate_partition(self._point_set, count) for count in set(counts)}
        registers, violation = self._program.allocate_registers(len(genomes)), np.empty(len(genomes))
        for row, count in enumerate(counts):
            partition = partitions[count]
            partition.labels[: self._point_count] = genomes[row]
            recompute_statistics(self._point_set, partition)
            violation[row], _ = evaluate_partition(self._point_set, partition, self._kernel_objective)
            registers[: len(MEASURES), row] = self._kernel_objective.registers[: len(MEASURES), 0]
        execute_program(self._program.code, registers, len(genomes))
        return Evaluation(
            registers[self._program.outputs, : len(genomes)].T, violation, np.zeros(len(genomes))
        )

    def solve_subproblem(self, subproblem: Subproblem, context: SearchContext) -> tuple[Ints, int]:
        objective = self._solver.objective
        bounds = [
            CompiledTerm(self._terms[index].term, self._objectives[index] >= bound)
            for index, bound in subproblem.list_bounds()
        ]
        objective = replace(
            objective,
            terms=subproblem.reweight_terms(self._terms),
            requirements=[*objective.requirements, *bounds],
        )
        start = subproblem.start if bounds else None  # otherwise k-means++ is the better start
        config = build_memetic_algorithm(
            self._point_set, objective, self._counts, None, context.raise_if_stopped, start=start
        )
        config = limit_effort(config, subproblem.effort, [*map(MaxGenerations, _PARAMS.generations)])
        best, population, record = run_genetic_algorithm(config, Memetic(), context)
        if len(self._counts) > 1:
            best = population.genomes[population.find_best_row()]
        return best["labels"], record.evaluations

    def count_solutions(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.float64(self._counts[-1]) ** (self._point_count - 1))

    def generate_solutions(self) -> Iterator[Ints]:
        """Yield the labellings in which each cluster's first point comes after the previous cluster's."""
        radix, total = self._counts[-1], int(self.count_solutions())
        strides = radix ** np.arange(self._point_count - 1, -1, -1)
        for start in range(0, total, _PARAMS.enumeration_block_size):
            labels = (
                np.arange(start, min(start + _PARAMS.enumeration_block_size, total))[:, None]
                // strides
                % radix
            )
            yield labels[(np.diff(np.maximum.accumulate(labels, axis=1)) <= 1).all(axis=1)]

    def build_result(self, genome: Ints) -> Result[Grouping]:
        labels = relabel_by_size(genome[self._point_set.row_points])
        silhouette = compute_silhouette(self._solver.rows, labels, _PARAMS.silhouette_work_divisor)
        names = [f"Cluster {index + 1}" for index in range(int(labels.max()) + 1)]
        return self._solver.build_checked_result(labels, names, silhouette)
