"""`groups_per_item`: the meaning of each term, and the exact models, against enumeration."""

from collections import Counter

import numpy as np
import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.exact.builder import ModelBuilder
from genlore_core.exact.highs_solver import run_highs
from genlore_core.exact.model import SolveLimits, SolveStatus
from genlore_core.exact.subsolver import set_objective
from genlore_core.groups.analysis.explanation import explain_assignment
from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.genetic.construction import create_random_assignment
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.model.copies import separate_copies
from genlore_core.groups.objective import Objective
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import compile_spec, make_people, solve_spec
from tests.core.groups.membership_specs import MembershipProblem, draw_terms


def draw_problem(seed):
    problem = MembershipProblem(seed)
    fitness, constraints = draw_terms(problem)
    scores = [
        problem.compute_score(solution, fitness) for solution in problem.generate_solutions(constraints)
    ]
    return problem, fitness, constraints, max(scores, default=None)


@pytest.mark.parametrize("seed", range(30))
def test_search_agrees_with_enumeration(seed):
    problem, fitness, constraints, best = draw_problem(seed)
    result = solve_spec(problem.build_spec(fitness, constraints))
    solution = problem.read_solution(result.solution)
    assert problem.has_valid_sizes(solution)
    assert result.feasible == problem.is_feasible(solution, constraints) == (best is not None)
    assert result.score == pytest.approx(problem.compute_score(solution, fitness))
    assert [item.id for item in result.solution.unplaced] == [item for item in solution if not solution[item]]
    assert result.search.stop_reason == ("impossible" if best is None else "optimal")
    assert best is None or result.score == pytest.approx(best)


@pytest.mark.parametrize("seed", range(30, 90))
def test_dense_model_has_one_variable_for_each_item_and_group(seed):
    problem, fitness, constraints, best = draw_problem(seed)
    compiled = compile_spec(problem.build_spec(fitness, constraints)).solver.problem
    objective = Objective(SolutionEvaluator(compiled))
    exact = GroupingExactProblem(compiled, objective.evaluator, objective.monitor)
    lowering = exact.lower_problem(ModelBuilder(10**6), 1) or exact.lower_problem(ModelBuilder(10**6), 0)
    assert len(lowering.decisions) <= len(problem.items) * compiled.structure.extended_group_count
    outcome = run_highs(set_objective(lowering.model, lowering.cost), SolveLimits(max_nodes=10**4), None)
    if best is None:
        assert (
            outcome.status is SolveStatus.INFEASIBLE
            or not exact.evaluate_genome(lowering.decode(outcome.solution)).is_feasible
        )
        return
    assert -lowering.cost.convert_bound(outcome.bound) >= best - 1e-6
    genome = lowering.decode(outcome.solution)
    if problem.copy_count > 1 and "mean" not in constraints:  # a strict comparison of means is relaxed
        assert exact.evaluate_genome(genome) == pytest.approx((0, 0, best))
        neighborhood = exact.lower_neighborhood(ModelBuilder(10**6), genome, 6, np.random.default_rng(seed))
        for model in (lowering, neighborhood):
            fixed = model.fix_decisions(np.ones(len(model.decisions), bool), genome)
            outcome = run_highs(set_objective(fixed.model, fixed.cost), SolveLimits(max_nodes=100), None)
            assert -fixed.cost.convert_bound(outcome.bound) == pytest.approx(best, abs=1e-5)


def build_workshops(fitness=(), constraints=(), people=None, **encoding):
    people = people or make_people(6, choices=["A;B;C", "B;A;D", "D"], site=["x", "y"], age=[20, None, 30])
    return {
        "data": {
            "people": people | {"read": {"choices": {"as": "ranking"}}},
            "workshops": {"rows": [{"name": name, "min": 0, "max": 6} for name in "ABCD"]},
        },
        "encoding": {"type": "groups", "groups": "workshops", "groups_per_item": 2} | encoding,
        "fitness": list(fitness),
        "constraints": list(constraints),
    }


def list_groups(result, item):
    return [group.name for group in result.solution.groups if item in group.members]


def build_grouping(**members):
    return Grouping([Group(name, [f"p{digit}" for digit in digits]) for name, digits in members.items()])


def test_prefer_has_an_attainable_ideal_and_a_short_list_needs_all_of_it():
    result = solve_spec(build_workshops([{"prefer": "choices"}], [{"prefer": "choices", "top": 2}]))
    assert result.feasible
    assert (result.score, result.terms[0].items) == (pytest.approx(1), [])
    assert list_groups(result, "p1") == ["A", "B"]
    assert "D" in list_groups(result, "p2")


def test_an_item_can_be_pinned_once_for_each_of_its_groups():
    pins = [{"pin": {"p0": name}} for name in "DCD"]
    assert list_groups(solve_spec(build_workshops([{"prefer": "choices"}], pins)), "p0") == ["C", "D"]
    with pytest.raises(InputError, match="p0 cannot be pinned to over 2 groups"):
        compile_spec(build_workshops(constraints=[*pins, {"pin": {"p0": "A"}}]))


def test_results_count_items():
    spec = build_workshops(
        [{"balance": "age"}], [{"allow": 'id != "p0" or group.name in ["C", "D"]'}, {"pin": {"p1": "B"}}]
    )
    grouping = build_grouping(A="012", B="013", C="245", D="345")
    compiled = compile_spec(spec, RunInputs(initial_solution=grouping))
    result = engine.solve_problem(compiled, SearchContext(1, 1), search=False)
    allow, pin, _ = result.constraints
    assert (allow.detail, allow.items) == ("items in a group that they may not join: 1", ["p0"])
    assert (pin.met, result.terms[0].missing) == (True, 2)


def test_sections_have_their_own_groups():
    result = solve_spec(build_workshops([{"prefer": "choices"}], split_by="site", rounds=2))
    assert list_groups(result, "p0") == ["x - A", "x - B"] * 2
    assert list_groups(result, "p1") == ["y - A", "y - B"] * 2


def test_history_of_overlapping_groups_counts_every_meeting():
    history = {1: build_grouping(A="012", B="013", C="245", D="345")}
    spec = build_workshops([{"no_repeats": "published"}])
    compiled = compile_spec(spec, RunInputs(history=history, initial_solution=history[1]))
    # The pairs (p0, p1) and (p4, p5) met twice and meet twice again, and eight others once.
    assert engine.solve_problem(compiled, SearchContext(1, 1), search=False).terms[0].value == 16


def test_explanation_offers_only_moves_that_keep_an_items_groups_different():
    grouping = build_grouping(A="012", B="013", C="245", D="345")
    explanation = explain_assignment(
        compile_spec(build_workshops([{"prefer": "choices"}])).problem, grouping, "p0", 5
    )
    assert {(move.source, move.target) for move in explanation.alternatives} == {
        (a, b) for a in "AB" for b in "CD"
    }
    assert not any(move.breaks for move in explanation.alternatives)


@pytest.mark.parametrize(
    "encoding", [{}, {"unplaced": "allow"}, {"split_by": "site"}, {"groups_per_item": 4}]
)
def test_separating_copies_keeps_the_sizes(encoding):
    problem = compile_spec(build_workshops(**encoding)).solver.problem
    structure = problem.structure
    for seed in range(50):
        assignment = create_random_assignment(structure, problem.pins, np.random.default_rng(seed))
        [groups] = separate_copies(structure, assignment, problem.pins)
        assert Counter(groups) == Counter(assignment[0])
        assert structure.can_join(np.arange(len(groups)), groups).all()
        memberships = [
            (copy % 6, group) for copy, group in enumerate(groups) if group < structure.group_count
        ]
        assert len(set(memberships)) == len(memberships)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (build_workshops(groups_per_item=5), "needs 5 different groups, and the number of groups is 4"),
        (build_workshops(constraints=[{"prefer": "choices", "top": 1}]), "`top` must be at least 2"),
        (build_workshops([{"no_repeats": "rounds"}], rounds=2), "`no_repeats: rounds` needs each item"),
        (build_workshops([{"no_repeats": "groups"}], rounds=2), "`no_repeats: groups` needs each item"),
        (build_workshops(groups=None, count=2, size=[1, 3]), "6 items in 2 groups each, which makes 12"),
        (build_workshops(groups=None, count=2, size=[7, 9]), "needs 7 different members, and there are 6"),
    ],
)
def test_impossible_use_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        compile_spec(spec)
