import itertools
import math
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import psutil
import pytest

from genlore_core.exact import highs
from genlore_core.exact.highs import solve_mip
from genlore_core.exact.model import MipModel, SolveLimits, SolveStatus
from tests.helpers.service import is_process_running, list_highs_workers, requires_linux, wait_until

pytestmark = requires_linux

UNLIMITED = SolveLimits(max_nodes=10**9)


class StoppedError(Exception):
    pass


def build_model(costs, matrix, row_lower, row_upper):
    rows, columns = matrix.nonzero()
    count = len(costs)
    row_starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    bounds = np.zeros(count), np.ones(count), np.ones(count, bool)
    return MipModel(costs, 0.0, *bounds, row_starts, columns, matrix[rows, columns], row_lower, row_upper)


def generate_knapsack(seed, item_count=10, row_count=3):
    """Return a multidimensional knapsack model and its dense matrix."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 1000, (row_count, item_count)).astype(float)
    costs = -np.round(weights.mean(axis=0)) - rng.integers(0, 200, item_count)
    return build_model(costs, weights, np.full(row_count, -np.inf), weights.sum(axis=1) // 2), weights


def enumerate_optimum(model, weights):
    solutions = np.array(list(itertools.product([0, 1], repeat=len(model.costs))))
    return (solutions[(solutions @ weights.T <= model.row_upper).all(axis=1)] @ model.costs).min()


def generate_hard_model():
    return generate_knapsack(0, 250, 30)[0]


def solve(model, limits=UNLIMITED, start=None):
    return solve_mip(model, limits, lambda: None, start)


@pytest.fixture
def empty_pool():
    for worker in list(highs._pool._idle_workers):
        if highs._pool.remove_if_idle(worker):
            worker.kill()
    wait_until(lambda: not list_highs_workers(os.getpid()))


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e22])
@pytest.mark.parametrize("seed", range(4))
def test_optimum_matches_enumeration_at_any_cost_scale(seed, scale):
    model, weights = generate_knapsack(seed)
    expected = enumerate_optimum(model, weights)
    outcome = solve(replace(model, costs=model.costs * scale, offset=7 * scale))
    assert outcome.status is SolveStatus.OPTIMAL
    assert outcome.solution @ model.costs == pytest.approx(expected)
    assert outcome.bound / scale == pytest.approx(expected + 7)


@pytest.mark.parametrize("seed", range(4))
def test_bound_is_valid_under_every_limit_and_with_a_poor_partial_start(seed):
    model, weights = generate_knapsack(seed, 14)
    optimum = enumerate_optimum(model, weights)
    partial_start = np.where(np.arange(14) < 7, 0, np.nan)
    limits = [SolveLimits(max_nodes=10**9, max_checkpoints=count) for count in (1, 2, 3, 5, 8, 13, 21)]
    limits += [SolveLimits(), SolveLimits(is_low_effort=True), SolveLimits(True, max_iterations=1)]
    outcomes = [solve(model, limit, start) for limit in limits for start in (None, partial_start)]
    assert all(outcome.bound <= optimum + 1e-6 for outcome in outcomes)
    assert any(outcome.status is SolveStatus.UNFINISHED and outcome.bound > -math.inf for outcome in outcomes)
    for outcome in outcomes:
        if outcome.status is SolveStatus.OPTIMAL:
            assert outcome.solution @ model.costs == pytest.approx(optimum)


def test_relaxation_has_reduced_costs_in_the_units_of_the_model():
    model = build_model(np.array([1e-3, 3e-3]), np.ones((1, 2)), np.array([0.5]), np.array([np.inf]))
    continuous_model = replace(model, is_integer=np.zeros(2, bool))
    for outcome in solve(model, SolveLimits(is_relaxation=True)), solve(continuous_model):
        assert outcome.bound == pytest.approx(5e-4)
        assert outcome.reduced_costs == pytest.approx([0, 2e-3])


def test_infeasible_unbounded_and_empty_models():
    model = build_model(-np.ones(2), np.full((1, 2), 2.0), np.ones(1), np.ones(1))
    assert solve(model).status is SolveStatus.INFEASIBLE
    unbounded = solve(replace(model, upper=np.full(2, np.inf), row_upper=np.full(1, np.inf)))
    assert (unbounded.status, unbounded.bound) == (SolveStatus.UNFINISHED, -math.inf)
    empty_model = build_model(np.zeros(0), np.zeros((1, 0)), np.zeros(1), np.ones(1))
    assert solve(replace(empty_model, offset=3.0)).bound == 3
    assert solve(replace(empty_model, row_lower=np.ones(1))).status is SolveStatus.INFEASIBLE


def test_warm_start_is_the_incumbent():
    model, _ = generate_knapsack(0, 25)
    optimum = solve(model).solution.round()
    assert (solve(model, SolveLimits(max_checkpoints=1), optimum).solution == optimum).all()


def test_concurrent_and_repeated_solves_agree_and_reuse_workers(empty_pool):
    model, _ = generate_knapsack(1, 60, 10)
    with ThreadPoolExecutor(2) as executor:
        outcomes = list(executor.map(lambda _: solve(model, SolveLimits(max_checkpoints=10)), range(6)))
    assert len({pickle.dumps(outcome) for outcome in outcomes}) == 1
    assert outcomes[0].status is SolveStatus.UNFINISHED
    assert len(list_highs_workers(os.getpid())) == 2


@pytest.mark.parametrize("poll_count", [1, 30])
def test_stop_kills_the_worker(empty_pool, poll_count):
    polls = itertools.count()

    def raise_if_stopped():
        if next(polls) == poll_count:
            assert list_highs_workers(os.getpid())
            raise StoppedError

    with pytest.raises(StoppedError):
        solve_mip(generate_hard_model(), UNLIMITED, raise_if_stopped)
    wait_until(lambda: not list_highs_workers(os.getpid()))


def test_worker_sleeps_while_the_caller_blocks_and_returns_the_same_outcome(empty_pool):
    model, limits = generate_hard_model(), SolveLimits(max_nodes=300)
    expected = solve(model, limits)
    [worker] = map(psutil.Process, list_highs_workers(os.getpid()))
    polls, paused_cpu_times = itertools.count(), []

    def is_worker_idle():
        paused_cpu_times.append(worker.cpu_times().user)
        time.sleep(0.2)
        return worker.cpu_times().user == paused_cpu_times[-1]

    def block_second_poll():
        if next(polls) == 1:
            wait_until(is_worker_idle)

    assert pickle.dumps(solve_mip(model, limits, block_second_poll)) == pickle.dumps(expected)
    assert worker.cpu_times().user > paused_cpu_times[-1] + 0.05  # the solve was unfinished


def test_crashed_worker_gives_unfinished_and_is_replaced(empty_pool):
    def kill_workers():
        for process_id in list_highs_workers(os.getpid()):
            os.kill(process_id, 9)

    outcome = solve_mip(generate_hard_model(), UNLIMITED, kill_workers)
    assert (outcome.status, outcome.bound, outcome.solution) == (SolveStatus.UNFINISHED, -math.inf, None)
    assert solve(generate_knapsack(0)[0]).status is SolveStatus.OPTIMAL


def test_idle_worker_exits(empty_pool, monkeypatch):
    monkeypatch.setattr(highs, "IDLE_TIMEOUT_SECONDS", 0.05)
    for _ in range(2):
        assert solve(generate_knapsack(0)[0]).status is SolveStatus.OPTIMAL
        wait_until(lambda: not list_highs_workers(os.getpid()))


SCRIPT_WITHOUT_MAIN_GUARD = """
import pickle, sys
from genlore_core.exact.highs import solve_mip
from genlore_core.exact.model import SolveLimits
easy_model, hard_model = pickle.load(sys.stdin.buffer)
print(solve_mip(easy_model, SolveLimits(max_nodes=1000), lambda: None).status.name, "highspy" in sys.modules)
solve_mip(hard_model, SolveLimits(max_nodes=10**9), lambda: print("solving", flush=True))
"""


def test_worker_exits_when_its_parent_is_killed_during_a_solve(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        try:
            with parent.stdin:
                pickle.dump((generate_knapsack(0)[0], generate_hard_model()), parent.stdin)
            assert list(itertools.islice(parent.stdout, 11)) == [b"OPTIMAL False\n"] + [b"solving\n"] * 10
            (worker_id,) = list_highs_workers(parent.pid)
        finally:
            parent.kill()
    wait_until(lambda: not is_process_running(worker_id))


def test_solve_that_exceeds_its_timeout_is_unfinished():
    weights = np.random.default_rng(0).integers(100, size=(6, 50)).astype(np.float64)
    totals = weights.sum(axis=1) // 2
    market_split = MipModel(
        *(np.zeros(50), 0.0, np.zeros(50), np.ones(50), np.ones(50, np.bool_)),
        *(np.arange(0, 301, 50), np.tile(np.arange(50), 6), weights.ravel(), totals, totals),
    )
    outcome = solve_mip(market_split, SolveLimits(max_nodes=2**31 - 1, timeout_seconds=0.2), lambda: None)
    assert outcome.status is SolveStatus.UNFINISHED and outcome.bound == -np.inf
