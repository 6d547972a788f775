"""Incremental evaluation, compared with evaluation from scratch."""

import math

import numpy as np
import pytest

from genlore_core.groups.genetic import construction
from genlore_core.groups.local_search import problem_data
from genlore_core.groups.local_search.evaluator import evaluate_moves, evaluate_solution
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.metropolis import MetropolisParams
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.kernels.rng import create_rng_states
from tests.core.groups.factories import CONSTRAINTS, FITNESS_TERMS, FORMULAS, ReferenceProblem, compile_spec

ENCODINGS = [
    {"count": 4},
    {"size": [2, 6], "count": 4, "rounds": 3},
    {"size": [1, 3], "count": 4, "unplaced": "allow", "rounds": 2},
    {"size": [1, 2], "count": 4, "unplaced": "allow", "rounds": 3, "split_by": "half"},
]


@pytest.mark.parametrize("is_dense", [True, False])
@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", range(2))
def test_incremental_evaluation_matches_full_evaluation(seed, encoding, is_dense, monkeypatch):
    monkeypatch.setattr(problem_data, "_is_dense", lambda pairs, structure: is_dense)
    instance = ReferenceProblem(seed, 14, 4)
    fitness = [term for term, _ in FITNESS_TERMS] + [{"maximize": formula} for formula in list(FORMULAS)[:-1]]
    fitness += [
        {"no_repeats": "rounds"},
        {"meet": "rounds"},
        {"balance": ["colour", "score"], "variance": True},
    ]
    fitness += [{"no_repeats": "groups"}] * ("rounds" in encoding)
    spec = instance.build_spec(encoding, fitness, [term for term, _ in CONSTRAINTS])
    for index, row in enumerate(spec["data"]["people"]["rows"]):
        row["half"] = index % 2
    problem = compile_spec(spec, instance.run_inputs).solver.problem
    objective = Objective(SolutionEvaluator(problem))
    incremental, reference, rng_state = (
        LocalSearch(objective),
        LocalSearch(objective),
        create_rng_states(seed, 0, 1)[0],
    )
    model, batch, evaluator = incremental.model, incremental.batch, incremental.exact
    incremental.load_assignment(
        construction.create_random_assignment(problem.structure, problem.pins, np.random.default_rng(seed))
    )

    def evaluate_from_scratch(assignment):
        reference.load_assignment(assignment)
        evaluate_solution(reference.state, reference.exact)
        return reference.exact.results

    for _ in range(12):
        assert incremental.run_metropolis(
            evaluator,
            rng_state,
            MetropolisParams(5, temperature=math.inf, guided_move_count=16),
            lambda: None,
        )
        assignment = model.get_assignment(incremental.state)
        assert evaluator.results == pytest.approx(evaluate_from_scratch(assignment), abs=1e-5)
        assert incremental.state.accumulators == pytest.approx(reference.state.accumulators)
        assert (incremental.state.repeat_counts == reference.state.repeat_counts).all()
        assert (
            (incremental.state.min_sizes <= incremental.state.sizes)
            & (incremental.state.sizes <= incremental.state.max_sizes)
        ).all()
        assert problem.structure.can_join(np.arange(14), assignment).all()
        assert (incremental.state.cooccurrence_totals == reference.state.cooccurrence_totals).all()
        assert (assignment[:, problem.pins >= 0] == problem.pins[problem.pins >= 0]).all()

        rng = np.random.default_rng(int(rng_state[0]))
        round_index, (item, other) = (
            rng.integers(len(assignment)),
            rng.permutation(np.flatnonzero(problem.pins < 0))[:2],
        )
        if assignment[round_index, item] != assignment[round_index, other]:
            batch.round_offset[0], batch.item[0], batch.other[0] = round_index * 14, item, other
            batch.source[0], batch.target[0] = (
                round_index * problem.structure.extended_group_count + assignment[round_index, [item, other]]
            )
            evaluate_moves(model.data, incremental.state, evaluator, batch, 1)
            assignment[round_index, [item, other]] = assignment[round_index, [other, item]]
            assert evaluator.global_registers[evaluator.global_outputs, 0] == pytest.approx(
                evaluate_from_scratch(assignment), abs=1e-5
            )
