"""Configuring the spec's algorithm for a grouping problem, with its start and its exact side."""

from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.exact.scheduler import ExactScheduler
from genlore_core.groups.annealing.thresholds import ObjectiveScales
from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.flow.cell_model import has_cell_model
from genlore_core.groups.flow.search import FlowSearch
from genlore_core.groups.genetic.agrupos import AgruposAlgorithm
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.genetic.memetic import MemeticAlgorithm
from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.problem import GroupingProblem
from genlore_core.kernels.rng import create_rng_states
from genlore_core.search.interface import GeneticAlgorithmConfig, OperatorSet
from genlore_core.search.selection.dual_population import build_dual_population_algorithm
from genlore_core.search.warm_start import insert_start
from genlore_core.spec import groups, search


def build_config(
    local_search: LocalSearch, settings: search.Search, is_infeasible: bool = False
) -> GeneticAlgorithmConfig[Any]:
    """Configure the search of `local_search`'s problem. One that is proved infeasible has no exact side."""
    problem = local_search.objective.evaluator.problem
    operators = GroupOperators(problem, local_search)
    config = insert_start(_build_algorithm(operators, settings), problem.start)
    if is_infeasible or not isinstance(settings, search.Memetic):
        return config
    return add_exact_search(config, operators)


def add_exact_search(
    config: GeneticAlgorithmConfig[Any], operators: GroupOperators
) -> GeneticAlgorithmConfig[Any]:
    """Return `config` with the exact tasks, and with a flow ahead of them if the problem has one."""
    objective = operators.local_search.objective
    problem = GroupingExactProblem(operators.problem, objective.evaluator, objective.monitor)
    start = operators.stable_start
    optimum = start.assignment if start and start.is_optimal else None
    if optimum is not None or not has_cell_model(operators.problem):
        return replace(config, exact_search=ExactScheduler(problem, optimum))
    flow_search = FlowSearch(problem, ExactScheduler(problem))
    *initializers, evaluate = config.initializers
    return replace(
        config,
        exact_search=flow_search,
        initializers=(*initializers, flow_search.initialize_offspring, evaluate),
        has_interruptible_initializers=True,
    )


def _build_algorithm(operators: GroupOperators, settings: search.Search) -> GeneticAlgorithmConfig[Any]:
    if isinstance(settings, groups.Agrupos):
        return AgruposAlgorithm(operators, settings).build_config()
    if isinstance(settings, search.DualPopulation):
        operator_set = OperatorSet(
            initialize=operators.create_assignment,
            crossover=operators.cross_groups,
            mutate=operators.reassign_randomly,
            evaluate=operators.evaluate_offspring,
        )
        return build_dual_population_algorithm(
            settings, operators.genome_dtype, operator_set, operators.offspring_per_task
        )
    assert isinstance(settings, search.Memetic)
    scales = measure_scales(operators.problem, operators.local_search)
    return MemeticAlgorithm(operators, scales, settings.population).build_config()


def measure_scales(problem: GroupingProblem, local_search: LocalSearch) -> ObjectiveScales:
    """Measure the objective on one random solution, which does not depend on the run's seed."""
    assignment = create_random_assignment(problem.structure, problem.pins, np.random.default_rng(0))
    typical_delta = local_search.estimate_typical_delta(assignment, create_rng_states(0, 0, 1)[0])
    if local_search.objective.max_surrogates:
        local_search.evaluate_assignment(assignment)
    return ObjectiveScales(typical_delta, local_search.get_sorted_group_values())
