"""Runs the multi-objective search, and builds a result for each solution of the front."""

from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.memory import reserve_memory
from genlore_core.pareto.algorithm import ParetoAlgorithm
from genlore_core.pareto.archive import Archive, rank_by_dominance, select_final_rows
from genlore_core.pareto.interface import ParetoProblem
from genlore_core.results.fronts import Front
from genlore_core.results.run import Conflict, Result, SearchRecord, StopReason
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.warm_start import insert_start
from genlore_core.spec.models import Spec
from genlore_core.spec.search import Memetic

DEFAULT_FRONT_SIZE = 100
_BYTES_PER_VALUE = 150
"""For each position or membership in the results."""


def solve_front(spec: Spec[Any], problem: ParetoProblem, context: SearchContext) -> Result[Any]:
    """Return a result with a `Front` or, if nothing is feasible, the least infeasible solution."""
    weights = np.array([term.weight for term in spec.fitness if term.weight])
    size, capacity = _choose_front_sizes(spec, problem)
    algorithm = ParetoAlgorithm(problem, weights, capacity, context)
    config = replace(algorithm.build_config(), reported_parameters={"population": size})
    config = insert_start(config, problem.start)
    record = run_genetic_algorithm(config, spec.search, context, spec.lower_is_better).record
    archive = algorithm.archive
    members = _build_members(spec, problem, archive, size) if archive.is_feasible else []
    if not members:
        return _build_infeasible_result(problem.build_result(archive.population.genomes[0]), record)
    best = (min if spec.lower_is_better else max)(members, key=lambda member: member.score)
    notes = []
    if len(members) == size and (archive.is_thinned or archive.front_size > size):
        notes.append(
            f"The front has more than {size:,} solutions, and these are an evenly spread selection. "
            "search.population sets their number."
        )
    return Result(
        Front(members), best.score, best.lower_is_better, (), best.constraints, None, (), notes, record
    )


def _choose_front_sizes(spec: Spec[Any], problem: ParetoProblem) -> tuple[int, int]:
    """Return the largest size of the result's front, and of the search's, which is at least the default."""
    assert isinstance(spec.search, Memetic)
    max_size = max(limits.MAX_FRONT_VALUES // int(np.prod(problem.genome_dtype.shape)), 2)
    if (size := spec.search.population) and size > max_size:
        raise InputError(
            f"search.population must be at most {max_size:,} for solutions of this size, got {size:,}",
            spec.search.get_key_location("population"),
        )
    default_size = min(DEFAULT_FRONT_SIZE, max_size)
    return size or default_size, max(size or 0, default_size)


def _build_members(spec: Spec[Any], problem: ParetoProblem, archive: Archive, size: int) -> list[Result[Any]]:
    """Evaluate the front from scratch. Return its feasible, non-dominated results, best first term first."""
    rows = select_final_rows(archive.front, archive.population.fitness[: archive.front_size], size)
    reserve_memory(_BYTES_PER_VALUE * len(rows) * int(np.prod(problem.genome_dtype.shape)), "the front")
    results = [problem.build_result(archive.population.genomes[row]) for row in rows]
    if not (results := [result for result in results if result.feasible]):
        return []
    sign = -1 if spec.lower_is_better else 1
    objectives = np.array(
        [[sign * term.contribution for term in result.terms if term.weight] for result in results]
    )
    ranks = rank_by_dominance(objectives)
    return [results[row] for row in np.lexsort(-objectives.T[::-1]) if ranks[row] == ranks.min()]


def _build_infeasible_result(result: Result[Any], record: SearchRecord) -> Result[Any]:
    labels = [constraint.label for constraint in result.constraints if not constraint.met]
    is_proved = record.stop_reason == StopReason.IMPOSSIBLE
    finding = "No solution meets" if is_proved else "The search found no solution that meets"
    reason = (
        f"{finding} every constraint, so there is no front. "
        "A run without search.pareto looks for the constraints that conflict."
    )
    return replace(result, conflict=Conflict(labels, is_proved, reason), search=record)
