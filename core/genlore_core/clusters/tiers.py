"""A clustering problem as a `TieredProblem` for each cluster count."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.clusters.algorithms import AlgorithmFactory
from genlore_core.clusters.kmeans.partition import allocate_partition, recompute_statistics
from genlore_core.clusters.objective import MEASURES, evaluate_partition
from genlore_core.clusters.problem import ClusteringObjective
from genlore_core.formula.expr import Op, apply_op, constant, substitute_inputs
from genlore_core.kernels.arrays import Array, Floats, Ints
from genlore_core.objective.terms import CompiledTerm, sum_fitness
from genlore_core.objective.tiers import split_formulas
from genlore_core.results.run import SearchRecord
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.tiers.interface import DEFAULT_TOLERANCE, Stage, TierValues
from genlore_core.tiers.search import run_tiered_search


def search_tiers(
    factory: AlgorithmFactory,
    objective: ClusteringObjective,
    cluster_counts: Sequence[int],
    start: Ints | None,
    context: SearchContext,
) -> tuple[list[tuple[Ints, float]], SearchRecord]:
    """Return the point labels and the violation of the best solution for each cluster count."""
    problems = [_TieredClustering(factory, objective, count, start) for count in cluster_counts]
    genomes, violations, record = run_tiered_search(
        problems, factory.search, context, objective.lower_is_better
    )
    return list(zip(map(factory.get_labels, genomes), violations, strict=True)), record


class _TieredClustering:
    def __init__(
        self,
        factory: AlgorithmFactory,
        objective: ClusteringObjective,
        cluster_count: int,
        start: Ints | None,
    ) -> None:
        self._factory, self._objective, self._start = factory, objective, start
        self._cluster_count = cluster_count
        tiers = split_formulas(objective.terms)
        self.tiers, self._terms = list(tiers), list(tiers.values())
        self._fitness = [sum_fitness(terms) for terms in self._terms]

    def evaluate_genome(self, genome: Array) -> TierValues:
        point_set, labels = self._factory.point_set, self._factory.get_labels(genome)
        partition = allocate_partition(point_set, self._cluster_count)
        partition.labels[: len(labels)] = labels
        recompute_statistics(point_set, partition)
        evaluator = self._objective.build_kernel_objective()
        violation, total_fitness = evaluate_partition(point_set, partition, evaluator)
        measures = dict(zip(MEASURES, map(constant, evaluator.registers[:, 0].tolist()), strict=False))
        fitness = np.array([tier.value for tier in substitute_inputs(self._fitness, measures.get)])
        return TierValues(violation if np.isfinite(total_fitness) else np.inf, 0.0, fitness)

    def compute_tolerances(self, fitness: Floats) -> Floats:
        return DEFAULT_TOLERANCE * np.abs(fitness)

    def build_stage(self, stage: Stage) -> GeneticAlgorithmConfig[Any]:
        objective, terms = self._objective, self._terms[len(stage.lower_bounds)]
        conditions = [tier >= bound for tier, bound in zip(self._fitness, stage.lower_bounds, strict=False)]
        if stage.requires_values:
            conditions.append(apply_op(Op.FINITE, sum_fitness(objective.terms)))
        requirements = [*objective.requirements, *(CompiledTerm(terms[0].term, each) for each in conditions)]
        start = self._start if stage.start is None else self._factory.get_labels(stage.start)
        objective = replace(objective, terms=terms, requirements=requirements)
        return self._factory.build_config(objective, [self._cluster_count], start)
