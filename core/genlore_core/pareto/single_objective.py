"""Running an encoding's own algorithm on a subproblem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from genlore_core.kernels.arrays import Array
from genlore_core.pareto.interface import Effort, Subproblem
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import GeneticAlgorithmConfig
from genlore_core.search.stopping import StoppingCriterion
from genlore_core.search.warm_start import insert_start
from genlore_core.spec.search import Memetic


def limit_effort(
    config: GeneticAlgorithmConfig[Any], effort: Effort, work_limits: Sequence[StoppingCriterion]
) -> GeneticAlgorithmConfig[Any]:
    """Below `Effort.FULL`, add the work limit at the index `effort`, and leave out the exact search."""
    if effort is Effort.FULL:
        return config
    return replace(
        config, default_stopping=[work_limits[effort], *config.default_stopping], exact_search=None
    )


def run_subproblem(
    config: GeneticAlgorithmConfig[Any],
    subproblem: Subproblem,
    work_limits: Sequence[StoppingCriterion],
    context: SearchContext,
) -> tuple[Array, int]:
    """Search from `subproblem.start`. Return the best genome and the evaluations."""
    config = insert_start(config, subproblem.start)
    outcome = run_genetic_algorithm(limit_effort(config, subproblem.effort, work_limits), Memetic(), context)
    return outcome.best, outcome.record.evaluations
