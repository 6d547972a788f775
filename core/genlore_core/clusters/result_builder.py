"""Builds a clustering's result from its labels alone, independently of the search's incremental state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core.clusters.features import FeatureTransformer
from genlore_core.clusters.kmeans.partition import allocate_partition, recompute_statistics
from genlore_core.clusters.kmeans.points import build_point_set
from genlore_core.clusters.labels import list_members
from genlore_core.clusters.objective import MEASURES, evaluate_partition
from genlore_core.clusters.pairwise_constraints import PairwiseConstraint
from genlore_core.clusters.problem import ClusteringObjective
from genlore_core.clusters.silhouette import Silhouette
from genlore_core.errors import format_list
from genlore_core.formula.expr import Expr, constant, substitute_inputs
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.objective.result_builder import ResultBuilder
from genlore_core.results.groupings import Group, Grouping
from genlore_core.results.run import Measure, Result
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_person

_MAX_EXAMPLE_PAIRS = 3


@dataclass(frozen=True)
class ClusteringResultBuilder:
    items: Table
    transformer: FeatureTransformer
    rows: Floats
    objective: ClusteringObjective

    def build_result(self, labels: Ints, names: Sequence[str], silhouette: Silhouette) -> Result[Grouping]:
        """Evaluate a clustering. `labels` index `names`, and no cluster may be empty."""
        measures, centroids = self._evaluate_labels(labels, len(names))
        dimensions = self.transformer.dimensions
        member_lists = list_members(self.items, labels, len(names))
        groups = [
            Group(name, members, values=dict(zip(dimensions, centroid, strict=True)))
            for name, members, centroid in zip(names, member_lists, centroids.tolist(), strict=True)
        ]

        builder = ResultBuilder(self.objective.lower_is_better)
        if self.objective.has_size_bounds:
            self._add_size_constraint(builder, groups)
        for constraint in self.objective.pairwise_constraints.constraints:
            self._add_pairwise_constraint(builder, constraint, labels, names)
        self._add_formulas(builder, measures)

        notes = []
        if silhouette.row_count < len(labels):
            notes.append(f"The silhouette is estimated from a sample of {silhouette.row_count:,} rows.")
        all_measures = {"silhouette": silhouette.value, **measures}
        return builder.build_result(
            Grouping(groups, has_ids=self.items.id_column is not None),
            [Measure(name, value) for name, value in all_measures.items() if math.isfinite(value)],
            notes,
        )

    def _evaluate_labels(self, labels: Ints, cluster_count: int) -> tuple[dict[str, float], Floats]:
        """Return all the measures, and the centroids in the columns' units."""
        point_set = build_point_set(self.rows, sort=False)
        kernel_objective = self.objective.build_kernel_objective(all_measures=True)
        partition = allocate_partition(point_set, cluster_count)
        partition.labels[: len(labels)] = labels
        recompute_statistics(point_set, partition)
        evaluate_partition(point_set, partition, kernel_objective)
        measures = dict(zip(MEASURES, kernel_objective.registers[:, 0].tolist(), strict=False))
        return measures, self.transformer.unscale_centroids(partition.centroids[:, :cluster_count].T)

    def _add_formulas(self, builder: ResultBuilder, measures: Mapping[str, float]) -> None:
        measures_text = ", ".join(
            f"{name} = {value:.6g}" for name, value in measures.items() if math.isfinite(value)
        )
        for requirement in self.objective.requirements:
            is_met = abs(_evaluate_formula(requirement.value, measures)) > 0  # false for NaN
            detail = "" if is_met else f"The formula is false for {measures_text}."
            builder.add_constraint(requirement.term, is_met, detail=detail)
        undefined_detail = f"The formula is undefined (check for division by zero) for {measures_text}."
        for compiled in self.objective.terms:
            value = _evaluate_formula(compiled.value, measures)
            builder.add_formula(compiled.term, value, compiled.coefficient, undefined_detail)

    def _add_size_constraint(self, builder: ResultBuilder, groups: Sequence[Group]) -> None:
        min_size, max_size = self.objective.size_bounds
        violating_groups = [group for group in groups if not min_size <= len(group.members) <= max_size]
        sizes_text = format_list([f"{group.name} has {len(group.members):,}" for group in violating_groups])
        builder.add_implicit_constraint(
            format_bounds_label("size", min_size, max_size),
            not violating_groups,
            detail=f"{sizes_text}." if violating_groups else "",
            groups=[group.name for group in violating_groups],
        )

    def _add_pairwise_constraint(
        self, builder: ResultBuilder, constraint: PairwiseConstraint, labels: Ints, names: Sequence[str]
    ) -> None:
        first_labels, second_labels = labels[constraint.pairs].T
        violated_pairs = constraint.pairs[(first_labels == second_labels) != constraint.is_must_link]
        violated_count = len(violated_pairs)
        if not violated_count:
            builder.add_constraint(constraint.term, True)
            return
        ids = self.items.ids
        subject = "pairs are" if violated_count > 1 else "pair is"
        relation = "apart" if constraint.is_must_link else "together"
        examples = ", ".join(
            f"{format_person(self.items, a)} and {format_person(self.items, b)}"
            for a, b in violated_pairs[:_MAX_EXAMPLE_PAIRS]
        )
        suffix = ", …" if violated_count > _MAX_EXAMPLE_PAIRS else "."
        builder.add_constraint(
            constraint.term,
            False,
            detail=f"{violated_count:,} {subject} {relation}: {examples}{suffix}",
            items=[ids[row] for row in np.unique(violated_pairs)],
            groups=[names[label] for label in np.unique(labels[violated_pairs])],
        )


def format_bounds_label(key: str, low: int, high: int) -> str:
    """Return the constraint label for the encoding's `size` or `count`."""
    return f"{key}: {low}" if low == high else f"{key}: {low} to {high}"


def _evaluate_formula(formula: Expr, measures: Mapping[str, float]) -> float:
    [folded] = substitute_inputs([formula], lambda name: constant(measures[name]))
    return float(folded.value)
