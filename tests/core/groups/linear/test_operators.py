"""Whole searches on problems with planted solutions."""

import itertools

import numpy as np
import pytest

from genlore_core.groups.genetic.algorithms import measure_scales
from genlore_core.groups.genetic.memetic import MemeticAlgorithm
from genlore_core.groups.genetic.operators import GroupOperators
from genlore_core.groups.linear.gain_table import BEST_VALUE, load_groups
from genlore_core.groups.linear.operators import create_linear_operators
from genlore_core.groups.linear.tables import build_adjacency, create_gain_table
from genlore_core.groups.linear.tabu import create_tabu_state, run_tabu_search
from genlore_core.groups.linear.tabu_operator import TabuSearch
from genlore_core.kernels.rng import create_rng_states
from genlore_core.objective.pairs import PairSet
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from tests.core.groups.factories import make_pair_table, make_people, solve_spec
from tests.core.groups.linear.instances import LINEAR_CASES, REMAINDER_CASES, Instance, build_spec


def build_planted_conflicts(item_count, group_count, size, density):
    rng = np.random.default_rng(3)
    pairs = itertools.combinations(range(item_count), 2)
    conflicts = [(a, b) for a, b in pairs if (a - b) % group_count and rng.random() < density]
    return {
        "data": {"people": make_people(item_count), "conflicts": make_pair_table(*conflicts)},
        "encoding": {"type": "groups", "count": group_count, "size": size},
        "constraints": [{"apart": "conflicts"}],
    }


@pytest.mark.parametrize("size", [[1, 90], [5, 5]])
def test_solve_finds_planted_conflict_free_groups(size):
    assert solve_spec(build_planted_conflicts(90, 18, size, 0.62)).feasible


@pytest.mark.parametrize("size", [[1, 60], [10, 10]])
def test_tabu_search_records_the_violation_of_its_best_solution(size):
    spec = build_planted_conflicts(60, 20, [1, 60], 0.5)
    instance = Instance(spec | {"encoding": {"type": "groups", "count": 6, "size": size}})
    model = instance.model
    tabu = TabuSearch(model, GroupOperators(instance.problem, instance.local_search), True)
    no_conflicts = build_adjacency(PairSet.from_union(60, []))
    table, state = create_tabu_state(create_gain_table(model, tabu.arrays, no_conflicts, tabu.has_soft_sizes))
    load_groups(tabu.arrays, table, instance.draw_groups(1).astype(np.uint32))
    initial_value = table.totals[0]
    run_tabu_search(tabu.arrays, table, state, create_rng_states(1, 0, 1)[0], 1_000_000)
    groups, sizes = table.best_groups, np.bincount(table.best_groups)
    conflict_count = np.count_nonzero(groups[model.conflicts.first] == groups[model.conflicts.second])
    expected_value = -conflict_count - abs(sizes - sizes.clip(*size)).sum()
    assert table.totals[BEST_VALUE] == expected_value > initial_value / 2


def test_solve_finds_planted_cut_beside_a_nonlinear_term():
    rng = np.random.default_rng(0)
    edges = [(a, b) for a, b in itertools.combinations(range(200), 2) if (a - b) % 2 and rng.random() < 0.05]
    spec = {
        "data": {"people": make_people(200, mark=[1, 1, 2, 2]), "edges": make_pair_table(*edges)},
        "encoding": {"type": "groups", "count": 2, "size": [1, 200]},
        "fitness": [{"minimize": "total(pairs(edges))"}, {"balance": "mark"}],
        "search": {"stop": {"generations": 12}},
    }
    assert [term.value for term in solve_spec(spec).terms] == pytest.approx([0, 0])


@pytest.mark.parametrize("case", ["rows", "links", "maximum"])
def test_solve_does_not_depend_on_thread_count(case):
    spec = build_spec(*(LINEAR_CASES | REMAINDER_CASES)[case]) | {"search": {"stop": {"generations": 14}}}
    one, two = (solve_spec(spec, threads=count) for count in (1, 2))
    assert one.feasible and one.solution == two.solution and one.search.evaluations == two.search.evaluations


def test_few_conflicts_beside_a_nonlinear_fitness_get_no_operator():
    instance = Instance(build_spec({"size": 5}, [{"balance": "load"}], [{"apart": "clashes"}]))
    assert not create_linear_operators(
        instance.model, GroupOperators(instance.problem, instance.local_search), 1.0
    )


def test_solve_cuts_a_grid_into_quarters():
    cells = np.arange(400).reshape(20, 20)
    edges = [
        *zip(cells[:-1].flat, cells[1:].flat, strict=True),
        *zip(cells[:, :-1].flat, cells[:, 1:].flat, strict=True),
    ]
    spec = {
        "data": {"people": make_people(400), "edges": make_pair_table(*edges)},
        "encoding": {"type": "groups", "count": 4},
        "fitness": [{"minimize": f"{len(edges)} - total(pairs(edges))"}],
        "search": {"stop": {"generations": 60, "target": 40}},
    }
    assert solve_spec(spec).score == 40


def test_solve_opens_the_cheapest_set_of_groups():
    rng = np.random.default_rng(0)
    positions, sites, rents = (
        rng.integers(100, size=60),
        rng.integers(100, size=10),
        rng.integers(50, 200, 10),
    )
    costs = (positions[:, None] - sites) ** 2 / 10
    subsets = (list(s) for count in range(1, 11) for s in itertools.combinations(range(10), count))
    optimum = min(costs[:, subset].min(axis=1).sum() + rents[subset].sum() for subset in subsets)
    rows = [
        {"name": f"s{g}", "min": 0, "max": 60, "x": int(sites[g]), "rent": int(rents[g])} for g in range(10)
    ]
    distances = "(sum(x * x) - 2 * group.x * sum(x) + size * group.x ** 2) / 10"
    instance = Instance(
        {
            "data": {"people": make_people(60, x=positions.tolist()), "sites": {"rows": rows}},
            "encoding": {"type": "groups", "groups": "sites"},
            "fitness": [{"minimize": f"total(group.rent + {distances})"}],
        }
    )
    # Without the exact side, which would solve so small a problem by itself.
    scales = measure_scales(instance.problem, instance.local_search)
    config = MemeticAlgorithm(
        GroupOperators(instance.problem, instance.local_search), scales, None
    ).build_config()
    search = instance.problem.builder.problem.spec.search
    result = run_genetic_algorithm(config, search, SearchContext(1))
    assert result.population.fitness.max() == pytest.approx(-optimum)
