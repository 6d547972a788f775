"""Inheriting sections from a parent, and each improvement operator on planted instances with sections."""

import itertools

import numpy as np
import pytest

from genlore_core.groups.genetic.algorithms import measure_scales
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.genetic.memetic import MemeticAlgorithm
from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.genetic.portfolio import OperatorPortfolio
from genlore_core.groups.genetic.section_crossover import inherit_better_sections
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from tests.core.groups.factories import compile_spec, make_pair_table, make_people

ITEM_COUNT = 72


def compile_problem(encoding, fitness=(), constraints=()):
    """Three interleaved sections of 24. Each divides into 6 sets of friends, or into 8 loads of 30."""
    pairs = list(itertools.combinations(range(ITEM_COUNT), 2))
    rng = np.random.default_rng(0)
    loads = np.array([[[a, b, 30 - a - b] for a, b in rng.integers(6, 13, (8, 2))] for _ in range(3)])
    spec = {
        "data": {
            "people": make_people(ITEM_COUNT, section="ABC", load=loads.reshape(3, -1).T.ravel().tolist()),
            "friends": make_pair_table(*(pair for pair in pairs if (pair[0] - pair[1]) % 18 in (0, 1))),
            "clashes": make_pair_table(
                *(pair for pair in pairs if (pair[0] - pair[1]) % 18 and rng.random() < 0.4)
            ),
        },
        "encoding": {"type": "groups", "split_by": "section"} | encoding,
        "fitness": [*fitness],
        "constraints": [*constraints],
        "search": {"stop": {"generations": 25}},
    }
    return compile_spec(spec).solver.problem


def test_child_gets_the_best_combination_of_sections():
    problem = compile_problem({"size": 4}, [{"balance": "load"}])
    local_search, rng = LocalSearch(Objective(SolutionEvaluator(problem))), np.random.default_rng(1)
    for _ in range(5):
        child, parent = (create_random_assignment(problem.structure, problem.pins, rng) for _ in range(2))
        expected = max(
            local_search.evaluate_assignment(np.where(np.resize(mask, ITEM_COUNT), parent, child))
            for mask in itertools.product([False, True], repeat=3)
        )
        inherit_better_sections(local_search, child, parent, rng, lambda: None)
        assert local_search.evaluate_assignment(child) == expected


FRIENDS, CLASHES, CAPACITY = (
    {"maximize": "total(pairs(friends))"},
    {"apart": "clashes"},
    {"require": "sum(load) <= 30"},
)
RANGE = {"size": [1, 6], "count": [1, 12]}


@pytest.mark.parametrize(
    ("operator_name", "encoding", "fitness", "constraints", "expected_fitness"),
    [
        ("LinearAnnealing", {"size": 4}, [FRIENDS], [], 108),
        ("LinearAnnealing", {"size": [2, 4], "count": 5, "unplaced": "allow"}, [FRIENDS], [], 90),
        ("OpenSetSearch", {"size": [3, 4], "count": [1, 8]}, [FRIENDS], [], 108),
        ("TabuSearch", {"size": [1, 8], "count": 6}, [], [CLASHES], 0),
        ("PackingSearch", RANGE, [{"minimize": "total(size > 0)"}], [CAPACITY], -24),
        ("PackingSearch", {"size": [1, 6], "count": 8}, [{"minimize": "highest(sum(load))"}], [], -30),
    ],
)
def test_operator_finds_planted_optimum_within_sections(
    operator_name, encoding, fitness, constraints, expected_fitness
):
    problem = compile_problem(encoding, fitness, constraints)
    local_search = LocalSearch(Objective(SolutionEvaluator(problem)))
    algorithm = MemeticAlgorithm(
        GroupOperators(problem, local_search), measure_scales(problem, local_search), None
    )
    operator = next(one for one in algorithm.portfolio.operators if type(one).__name__ == operator_name)
    algorithm.portfolio = OperatorPortfolio([operator])
    settings = problem.builder.problem.spec.search
    assignment, _, _ = run_genetic_algorithm(algorithm.build_config(), settings, SearchContext(1), False)
    key = local_search.evaluate_assignment(assignment)
    assert problem.structure.can_join(np.arange(ITEM_COUNT), assignment).all()
    assert key.is_feasible and key.fitness == pytest.approx(expected_fitness)
