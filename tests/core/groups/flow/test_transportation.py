"""The flow against a dense linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import eye, kron, vstack

from genlore_core.groups.flow.polytope import Polytope
from genlore_core.groups.flow.transportation import FlowSolver


def generate_instance(seed, item_count, group_count):
    rng = np.random.default_rng(seed)
    copy_count, has_unassigned = int(rng.integers(1, 4)), bool(rng.integers(2))
    shape = 1, item_count, group_count + has_unassigned
    mean_size = item_count * copy_count / group_count
    min_sizes = (mean_size * rng.uniform(0.4, 1.05, shape[::2])).astype(int)
    max_sizes = min_sizes + (mean_size * rng.uniform(0, 1, shape[::2])).astype(int) + 1
    is_required = np.zeros(shape, bool)
    is_required[0, :2, 0] = True
    is_forbidden = (rng.random(shape) < 0.15) & ~is_required
    if has_unassigned:
        min_sizes[0, -1], max_sizes[0, -1], is_forbidden[..., -1] = 0, item_count * copy_count, False
    costs = (
        rng.integers(4, size=shape) * 1.0 if seed % 2 else rng.normal(size=shape) + rng.normal(size=shape[2])
    )
    return Polytope(copy_count, has_unassigned, is_required, is_forbidden, min_sizes, max_sizes), costs


def solve_linear_program(polytope, costs):
    _, item_count, group_count = polytope.shape
    upper = 1.0 * ~polytope.is_forbidden
    upper[..., -1] *= polytope.copy_count if polytope.has_unassigned_group else 1
    sizes = kron(np.ones((1, item_count)), eye(group_count))
    return linprog(
        costs.ravel(),
        vstack([sizes, -sizes]),
        np.append(polytope.max_sizes, -polytope.min_sizes),
        kron(eye(item_count), np.ones((1, group_count))),
        np.full(item_count, polytope.copy_count),
        np.column_stack([polytope.is_required.ravel(), upper.ravel()]),
    ).fun


@pytest.mark.parametrize(
    ("item_count", "group_count", "seed_count"), [(6, 4, 80), (40, 19, 30), (1500, 6, 6)]
)
def test_flow_and_its_bound_equal_the_linear_program(item_count, group_count, seed_count):
    solved_count = 0
    for seed in range(seed_count):
        polytope, costs = generate_instance(seed, item_count, group_count)
        solution, expected = (
            FlowSolver(lambda: None).minimize_cost(polytope, costs),
            solve_linear_program(polytope, costs),
        )
        assert (solution is None) == (expected is None)
        if solution is None:
            continue
        solved_count += 1
        counts = polytope.count_memberships(solution.groups)
        assert (counts * costs).sum() == pytest.approx(expected) == solution.bound
        assert counts[..., :group_count].max() == counts[polytope.is_required].min() == 1
        assert not counts[polytope.is_forbidden].any()
        assert (polytope.min_sizes <= counts.sum(axis=1)).all()
        assert (counts.sum(axis=1) <= polytope.max_sizes).all()
    assert solved_count >= seed_count / 3


@pytest.mark.parametrize("seed", range(1, 24, 2))
def test_optimal_face_gives_the_lexicographic_optimum(seed):
    polytope, costs = generate_instance(seed, 20, 7)
    solver, later_costs = FlowSolver(lambda: None), np.random.default_rng(seed).integers(10, size=costs.shape)
    expected = solve_linear_program(polytope, 1000 * costs + later_costs)
    first = solver.minimize_cost(polytope, costs)
    assert (first is None) == (expected is None)
    if first:
        second = solver.minimize_cost(
            polytope.restrict_to_optima(first.pricing, first.potentials), later_costs * 1.0
        )
        assert 1000 * first.bound + second.bound == pytest.approx(expected)
