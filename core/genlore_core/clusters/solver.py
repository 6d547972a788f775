"""Validates a clustering problem, and searches it or scores an existing clustering."""

import math
from dataclasses import dataclass, replace

import numpy as np

from genlore_core.clusters.algorithms import AlgorithmFactory, convert_to_point_labels
from genlore_core.clusters.cluster_count import find_cluster_counts
from genlore_core.clusters.features import (
    FeatureTransformer,
    find_empty_rows,
    fit_feature_transformer,
    get_feature_columns,
    select_feature_names,
)
from genlore_core.clusters.kmeans.points import build_point_set
from genlore_core.clusters.labels import convert_groups_to_labels, relabel_by_size
from genlore_core.clusters.null_model import describe_missing_structure
from genlore_core.clusters.problem import ClusteringObjective, compile_objective
from genlore_core.clusters.result_builder import ClusteringResultBuilder, format_bounds_label
from genlore_core.clusters.silhouette import Silhouette, compute_silhouette
from genlore_core.clusters.start import read_start
from genlore_core.clusters.tiers import search_tiers
from genlore_core.errors import InputError, format_list
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.objective.tiers import count_tiers
from genlore_core.problem import Problem
from genlore_core.results.conditions import format_column_name
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Conflict, ConstraintResult, Measure, Result, SearchRecord, StopReason
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.spec.clusters import ClustersEncoding
from genlore_core.spec.search import Memetic
from genlore_core.start import note_infeasible_start


@dataclass(frozen=True)
class SolverParams:
    grace_seconds: float = 0.1
    """The first clustering ignores a cancellation for this long, so that a small run has a result."""
    silhouette_dimension_scale: int = 50
    """A full silhouette is assumed to take 1 + dimensions / this value seconds."""


PARAMS = SolverParams()


def create_solver(problem: Problem[ClustersEncoding]) -> "ClusteringSolver":
    """Compile the objective, scale the features, and validate `count` and any initial solution."""
    encoding, notes = problem.spec.encoding, problem.definitions.notes
    objective = compile_objective(problem)
    feature_names = select_feature_names(encoding, problem.items, notes)
    columns = get_feature_columns(feature_names, problem.items, problem.definitions)
    if len(empty_rows := find_empty_rows(columns)):
        first_name, lines = format_column_name(feature_names[0]), problem.items.origin.format_rows(empty_rows)
        raise InputError(
            f"every feature is empty on {lines} of {problem.items.name}; "
            f'fill one in, or give the table a filter such as `where: {first_name} != ""`',
            feature_names[0] if encoding.features else encoding,
        )
    transformer = fit_feature_transformer(feature_names, columns, encoding.scale == "standard")
    rows = transformer.transform_columns(columns, notes)
    cluster_counts = find_cluster_counts(problem, objective, rows, list(feature_names))
    start = None if problem.start_table is None else read_start(problem, rows, cluster_counts)
    solver = ClusteringSolver(problem, transformer, rows, objective, cluster_counts, start)
    if problem.run_inputs.initial_solution is not None:
        solver.read_initial_solution()  # raises if it is invalid
    return solver


@dataclass(frozen=True)
class _Candidate:
    """The best clustering for one cluster count."""

    labels: Ints
    silhouette: Silhouette
    violation: float

    @property
    def cluster_count(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class ClusteringSolver:
    problem: Problem[ClustersEncoding]
    transformer: FeatureTransformer
    rows: Floats
    """The scaled features, by row and dimension."""
    objective: ClusteringObjective
    cluster_counts: range
    start: Ints | None = None
    """Each row's label in `search.start`."""

    def solve(self, context: SearchContext) -> Result[Grouping]:
        """Search each cluster count, and select by lowest violation and then highest silhouette."""
        counts = self.cluster_counts
        conflict = self.objective.pairwise_constraints.prove_infeasibility(
            self.problem.items, counts[-1], self.objective.max_size
        )
        candidates, record = self._search_candidates(context, is_infeasible=conflict is not None)
        best = min(candidates, key=lambda candidate: (candidate.violation, -candidate.silhouette.value))
        names = [f"Cluster {index + 1}" for index in range(best.cluster_count)]
        result = self._build_result(best.labels, names, best.silhouette)
        result = self._add_count_comparison(result, candidates, best)
        if best.cluster_count < counts[0]:
            note = f"{record.algorithm} left {counts[0] - best.cluster_count} of the clusters empty."
            result = replace(result, notes=[*result.notes, note])
            if self.objective.has_size_bounds:
                result = self._add_count_violation(result, best.cluster_count)
        if not (result.feasible or conflict):
            unmet_labels = [constraint.label for constraint in result.constraints if not constraint.met]
            conflict = Conflict(unmet_labels, False, "The search found no clustering that meets them.")
        if self.start is not None:
            names = list(map(str, range(self.start.max() + 1)))
            result = note_infeasible_start(result, self._build_result(self.start, names, best.silhouette))
        return replace(result, conflict=conflict, search=record)

    def score(self, context: SearchContext) -> Result[Grouping]:
        """Evaluate `problem.run_inputs.initial_solution` without searching."""
        labels, names = self.read_initial_solution()
        return self.build_checked_result(labels, names, compute_silhouette(self.rows, labels))

    def build_checked_result(
        self, labels: Ints, names: list[str], silhouette: Silhouette
    ) -> Result[Grouping]:
        """Evaluate a clustering, and check its number of clusters."""
        result = self._build_result(labels, names, silhouette)
        min_count, max_count = self.problem.spec.encoding.count
        if min_count <= len(names) <= max_count:
            return result
        return self._add_count_violation(result, len(names))

    def read_initial_solution(self) -> tuple[Ints, list[str]]:
        """Validate the clustering to score, and return its labels and cluster names."""
        items, solution = self.problem.items, self.problem.run_inputs.initial_solution
        assert solution is not None
        round_count = len({group.round for group in solution.groups})
        if round_count > 1:
            raise InputError(f"a clustering has no rounds, got {round_count}; assign each id to one group")
        groups = [group for group in solution.groups if group.members]
        labels = convert_groups_to_labels(groups, items)
        if missing_ids := [items.ids[row] for row in np.flatnonzero(labels < 0).tolist()]:
            raise InputError(
                f"every row of {items.name} needs a cluster, and these have none: {format_list(missing_ids)}"
            )
        return labels, [group.name for group in groups]

    def _search_candidates(
        self, context: SearchContext, is_infeasible: bool
    ) -> tuple[list[_Candidate], SearchRecord]:
        """Run the genetic algorithm, and return the best clustering for each cluster count."""
        search, constraints = self.problem.spec.search, self.objective.pairwise_constraints

        def raise_if_stopped() -> None:
            if context.timer.get_elapsed_seconds() > PARAMS.grace_seconds:
                context.raise_if_stopped()

        point_set = build_point_set(
            self.rows,
            constraints.components,
            constraints.cannot_links,
            isinstance(search, Memetic),
            raise_if_stopped,
        )
        factory = AlgorithmFactory(point_set, search, is_infeasible, raise_if_stopped)
        solutions, record = self._search_labels(factory, context)
        work_divisor = self._get_silhouette_work_divisor(record, len(solutions))
        candidates = []
        for point_labels, violation in solutions:
            labels = relabel_by_size(point_labels[point_set.row_points])
            silhouette = compute_silhouette(self.rows, labels, work_divisor)
            candidates.append(_Candidate(labels, silhouette, violation))
        return candidates, record

    def _search_labels(
        self, factory: AlgorithmFactory, context: SearchContext
    ) -> tuple[list[tuple[Ints, float]], SearchRecord]:
        """Return the point labels and the violation of the best solution for each cluster count."""
        objective, counts = self.objective, self.cluster_counts
        start = convert_to_point_labels(factory.point_set, self.start)
        if count_tiers(self.problem.spec.fitness) > 1:
            return search_tiers(factory, objective, counts, start, context)
        best_genome, population, record = run_genetic_algorithm(
            factory.build_config(objective, counts, start), factory.search, context, objective.lower_is_better
        )
        if len(counts) == 1:
            return [(factory.get_labels(best_genome), 0.0)], record
        # Each subpopulation's first row is its best. An undefined fitness counts as a violation.
        _, best_rows = np.unique(population.genomes["cluster_count"], return_index=True)
        violations = population.violation + np.isinf(population.fitness)
        return [(population.genomes[row]["labels"], violations[row]) for row in best_rows], record

    def _get_silhouette_work_divisor(self, record: SearchRecord, candidate_count: int) -> int:
        """Shrink the silhouette samples when time is limited, since a range may have 100 candidates."""
        if record.stop_reason in (StopReason.CANCELLED, StopReason.DEADLINE):
            return candidate_count
        max_seconds = self.problem.spec.search.stop.seconds
        if record.stop_reason == StopReason.SECONDS and max_seconds:
            seconds_per_silhouette = 1 + self.rows.shape[1] / PARAMS.silhouette_dimension_scale
            return max(int(candidate_count * seconds_per_silhouette / max_seconds), 1)
        return 1

    def _build_result(self, labels: Ints, names: list[str], silhouette: Silhouette) -> Result[Grouping]:
        builder = ClusteringResultBuilder(self.problem.items, self.transformer, self.rows, self.objective)
        return builder.build_result(labels, names, silhouette)

    def _add_count_comparison(
        self, result: Result[Grouping], candidates: list[_Candidate], best: _Candidate
    ) -> Result[Grouping]:
        """For a range of cluster counts, report each one's silhouette and why `best` was selected."""
        measures, notes = list(result.measures), list(result.notes)
        last_count = self.cluster_counts[len(candidates) - 1]
        if len(candidates) > 1:
            silhouettes = [
                Measure(f"silhouette with {candidate.cluster_count} clusters", candidate.silhouette.value)
                for candidate in candidates
                if not candidate.violation and math.isfinite(candidate.silhouette.value)
            ]
            measures += silhouettes
            reason = "gave the highest silhouette" if silhouettes else "had the lowest constraint violation"
            notes.append(
                f"Of {self.cluster_counts[0]} to {last_count} clusters, {best.cluster_count} {reason}."
            )
            notes += self._describe_range_end(best.cluster_count)
        if not (self.problem.spec.constraints or self.problem.spec.fitness or self.objective.has_size_bounds):
            notes += describe_missing_structure(self.rows, best.cluster_count, best.silhouette.value)
        if last_count < self.cluster_counts[-1]:
            notes.append(f"The search stopped before it had tried more than {last_count} clusters.")
        return replace(result, measures=measures, notes=notes)

    def _describe_range_end(self, cluster_count: int) -> list[str]:
        min_count, max_count = self.problem.spec.encoding.count
        if cluster_count == max_count:
            return [f"{max_count} is the end of the range in `count`, so more clusters may fit better."]
        if cluster_count == min_count > 2:
            return [f"{min_count} is the start of the range in `count`, so fewer clusters may fit better."]
        return []

    def _add_count_violation(self, result: Result[Grouping], cluster_count: int) -> Result[Grouping]:
        label = format_bounds_label("count", *self.problem.spec.encoding.count)
        violation = ConstraintResult(label, False, f"The number of clusters is {cluster_count:,}.")
        return replace(result, constraints=[*result.constraints, violation])
