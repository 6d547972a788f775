"""Models, enumeration and whole runs on random specs, against plain enumeration."""

import inspect
import itertools
import traceback
from collections import Counter

import numpy as np
import pytest

from genlore_core.exact.builder import ModelBuilder
from genlore_core.exact.highs_solver import run_highs
from genlore_core.exact.model import SolveLimits, SolveStatus
from genlore_core.exact.subsolver import set_objective
from genlore_core.groups.exact import domain
from genlore_core.search.context import SearchContext
from tests.core.groups.exact.random_specs import generate_solved_specs

pytestmark = pytest.mark.filterwarnings("error")

LIMITS = SolveLimits(max_nodes=300, is_low_effort=True)


def lower_sparsely(solved):
    """Lower with wildcards whatever the spec, although the solver chooses them only where they help."""
    exact, structure = solved.exact, solved.problem.structure
    units = domain.label_units(structure, exact._must_links)
    pins = domain.find_unit_pins(structure, solved.problem.pins, units)
    candidates = domain.build_sparse_domain(
        structure, pins, units, domain.list_preferences(structure, exact._inputs)
    )
    return exact.lower_domain(ModelBuilder(10**6), candidates)


def check_model(solved, lowering, must_be_tight):
    """Assert that the model's bound is valid. Return whether a solution attains it, as a category."""
    outcome = run_highs(set_objective(lowering.model, lowering.cost), LIMITS, None)
    fitness = [key.fitness for key in solved.keys if key.is_feasible]
    if outcome.status is SolveStatus.INFEASIBLE:
        assert not fitness
        return "infeasible"
    bound = -lowering.cost.convert_bound(outcome.bound)
    if fitness and np.isfinite(bound):
        assert bound >= max(fitness) - lowering.cost.compute_tolerance(bound)
    if outcome.status is not SolveStatus.OPTIMAL or not (must_be_tight and lowering.is_exact):
        return "relaxed"
    key = solved.local_search.evaluate_assignment(lowering.decode(outcome.solution))
    return "tight" if key.is_feasible and key.fitness == pytest.approx(bound, rel=1e-6, abs=1e-5) else "loose"


def check_models(seed, solved):
    kinds = []
    for formulation in range(solved.exact.formulation_count):
        if lowering := solved.exact.lower_problem(ModelBuilder(10**6), formulation):
            kinds.append(check_model(solved, lowering, formulation == 1 or solved.exact._is_wildcard_exact))
    if solved.problem.structure.round_count == 1:
        check_model(solved, lower_sparsely(solved), False)
    return kinds


def check_neighborhood(seed, solved):
    """A neighbourhood contains the solution that it was built around, at no higher cost."""
    rng = np.random.default_rng(seed)
    row = rng.choice([row for row, key in enumerate(solved.keys) if key.is_feasible] or [0])
    builder = ModelBuilder(10**6, is_subproblem=True)
    lowering = solved.exact.lower_neighborhood(builder, solved.assignments[row], 8, rng)
    if lowering and solved.keys[row].is_feasible:
        outcome = run_highs(set_objective(lowering.model, lowering.cost), LIMITS, None)
        cost = -solved.keys[row].fitness
        assert lowering.cost.convert_bound(outcome.bound) <= cost + lowering.cost.compute_tolerance(cost)


def check_run(seed, solved):
    result, best = solved.compiled.solver.solve(SearchContext(seed)), solved.best_key
    assert result.feasible == best.is_feasible
    assert result.search.stop_reason == ("optimal" if best.is_feasible else "impossible")
    if best.is_feasible:
        score = -best.fitness if result.lower_is_better else best.fitness
        assert result.score == pytest.approx(score, rel=1e-9, abs=1e-11)
        assert result.search.bound == pytest.approx(score, rel=1e-9, abs=1e-11)
    else:
        assert result.conflict.proved and result.conflict.constraints


def check_specs(solved_specs):
    kinds = Counter()
    for seed, solved in solved_specs:
        try:
            kinds.update(check_models(seed, solved))
            check_neighborhood(seed, solved)
            check_run(seed, solved)
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    # Only a strict comparison of non-integers at its boundary can make an exact model loose.
    assert (
        kinds["tight"] > kinds.total() / 3 and kinds["infeasible"] and kinds["loose"] <= kinds["tight"] / 20
    )


def test_random_specs_end_optimal_and_have_valid_models():
    check_specs(generate_solved_specs(range(70), max_items=7, max_assignments=1500))


def test_random_specs_with_sections_end_optimal_and_have_valid_models():
    check_specs(generate_solved_specs(range(100), max_items=8, max_assignments=1500, has_sections=True))


def test_proof_survives_an_equivalent_solution_that_is_fitter_by_rounding():
    [(seed, solved)] = generate_solved_specs([1480])
    check_run(seed, solved)


@pytest.mark.soak
def test_many_random_specs_end_optimal_and_have_valid_models():
    check_specs(itertools.islice(generate_solved_specs(itertools.count(1000)), 150))


def test_no_checkpoint_is_inside_a_cached_property():
    """In Python 3.11, all instances share a property's lock, so a pause there would block other runs."""
    function_names = set()

    def record_stack():
        function_names.update(
            frame.f_code.co_qualname for frame, _ in traceback.walk_stack(inspect.currentframe())
        )

    for _, solved in generate_solved_specs(range(40), max_items=7, max_assignments=1500):
        solved.exact.lower_problem(ModelBuilder(10**6, record_stack), 0)
    assert "AssignmentModel.is_open" in function_names
    assert "cached_property.__get__" not in function_names
