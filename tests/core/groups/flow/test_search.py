"""Bounds, proofs and solutions of the flow and its linear programs, against enumeration."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.flow import column_generation, search
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.problem import RunInputs
from genlore_core.search.interface import Proof
from genlore_core.search.population import Population
from tests.core.groups.factories import compile_spec, solve_spec
from tests.core.groups.membership_specs import MembershipProblem, draw_terms

pytestmark = pytest.mark.filterwarnings("error")


def run_flow_search(spec):
    """Return the best rank key and the proof, with no genetic algorithm and no general exact search."""
    problem = compile_spec(spec).solver.problem
    objective = Objective(SolutionEvaluator(problem))
    exact = GroupingExactProblem(problem, objective.evaluator, objective.monitor)
    flow = search.FlowSearch(exact, SimpleNamespace(proof=Proof(), schedule_task=lambda *_: False))
    offspring = Population.allocate(2, np.dtype((np.int32, (1, problem.structure.item_count))))
    flow.initialize_offspring(SimpleNamespace(offspring=offspring, raise_if_stopped=lambda: None), 1, 2)
    key = exact.evaluate_genome(offspring.genomes[1])
    while flow.schedule_task(SimpleNamespace(best=key), False):
        if solution := flow.run_task(offspring, offspring, None, lambda: None):
            key = max(key, solution[0])
    return key, flow.proof


def test_linear_programs_prove_only_what_enumeration_confirms(monkeypatch):
    monkeypatch.setattr(search, "_PARAMS", replace(search._PARAMS, min_exact_cells=0, min_listed_cells=0))
    params = replace(
        column_generation._PARAMS, initial_extra_cells=0, added_extra_cells=0, core_sizes=(1, 4, 100)
    )
    monkeypatch.setattr(column_generation, "_PARAMS", params)
    proved_count = 0
    for seed in range(60):
        problem = MembershipProblem(seed)
        fitness, constraints = draw_terms(
            problem, ["lowest", "spread"], ["allow", "pages", "mean", "floor", "pin"]
        )
        scores = [problem.compute_score(s, fitness) for s in problem.generate_solutions(constraints)]
        key, proof = run_flow_search(problem.build_spec(fitness, constraints))
        if scores:
            assert not proof.is_infeasible
            assert proof.max_fitness >= max(scores) - 1e-7
        if proof.is_optimal(key):
            assert key.fitness == pytest.approx(max(scores))
        proved_count += proof.is_optimal(key) or proof.is_infeasible
    assert proved_count >= 35


def build_reviews(item_count=150, group_count=140):
    problem = MembershipProblem(3, item_count, group_count)
    problem.copy_count, problem.allows_unplaced, problem.is_optional = 2, False, False
    problem.min_sizes, problem.max_sizes = (dict.fromkeys(problem.groups, size) for size in (1, 4))
    return problem


def test_pure_assignment_is_proved_before_the_first_generation():
    problem = build_reviews(60, 50)
    result = solve_spec(problem.build_spec(["total"], ["allow", "pin"]))
    assert (result.search.stop_reason, result.search.generations) == ("optimal", 0)
    assert result.score == problem.compute_score(problem.read_solution(result.solution), ["total"])


def test_side_rows_are_proved_beyond_the_dense_model():
    problem = build_reviews()
    spec = problem.build_spec(["total", "spread"], ["allow"])
    spec["constraints"].append({"require": "count(pages > 2) <= 2"})
    key, proof = run_flow_search(spec)
    assert proof.is_optimal(key)


def test_repair_moves_nothing_but_the_memberships_of_a_withdrawn_group():
    problem = build_reviews(30, 20)
    first = solve_spec(problem.build_spec(["total"], ["allow"])).solution
    withdrawn = max(first.groups, key=lambda group: len(group.members))
    problem.groups.remove(withdrawn.name)
    result = solve_spec(
        problem.build_spec(["total"], ["allow"]), RunInputs(initial_solution=first, is_repair=True)
    )
    assert result.search.stop_reason == "optimal"
    assert [(move.id, move.source) for move in result.solution.moves] == [
        (item, withdrawn.name) for item in withdrawn.members
    ]


def test_rounds_with_one_group_for_each_item():
    rng, names = random.Random(1), [f"w{i}" for i in range(12)]
    people = [{"id": f"p{i}", "first": (c := rng.sample(names[:6], 2))[0], "second": c[1]} for i in range(90)]
    spec = {
        "data": {"people": {"rows": people}, "workshops": {"rows": [{"name": name} for name in names]}},
        "encoding": {"type": "groups", "groups": "workshops", "rounds": 2},
        "fitness": [{"prefer": ["first", "second"]}],
        "constraints": [{"allow": "round == 1 or first != group.name"}],
    }
    result = solve_spec(spec)
    assert (result.search.stop_reason, result.search.generations) == ("optimal", 0)


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        (
            'id not in ["p0", "p1", "p2", "p3", "p4"] or group.name in ["r0", "r1"]',
            "too few groups have room for p0, p1, p2, p3, p4: they need more than the 8 places in r0, r1",
        ),
        ('group.name not in ["r3", "r4", "r5"] or id == "p0"', "too few items may join r3, r4, r5"),
    ],
)
def test_conflict_with_the_sizes_names_its_cause(condition, reason):
    spec = build_reviews(12, 10).build_spec(["total"], [])
    spec["constraints"] = [{"allow": 'id != "p9" or group.name != "r9"'}, {"allow": condition}]
    result = solve_spec(spec)
    assert result.conflict.proved
    assert reason in result.conflict.reason
    assert len(result.conflict.constraints) == 1


def test_each_tier_is_solved_among_the_optima_of_the_higher_ones():
    spec = build_reviews(60, 50).build_spec(["total"], ["allow"])
    spec["fitness"].append({"maximize": "total(count(pages > 2 and affinity.score < 0))", "priority": 1})
    tiered = solve_spec(spec)
    spec["fitness"][1] |= {"priority": 0, "weight": 10_000}
    assert (tiered.search.stop_reason, tiered.search.evaluations < 100) == ("optimal", True)
    assert [term.value for term in tiered.terms] == [term.value for term in solve_spec(spec).terms]
