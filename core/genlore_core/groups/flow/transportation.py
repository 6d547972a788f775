"""Minimising a linear cost over a `Polytope`, with a bound that is computed independently of the kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.exact.subsolver import SECOND
from genlore_core.groups.flow import network
from genlore_core.groups.flow.polytope import Polytope, Pricing
from genlore_core.groups.flow.price_estimates import estimate_prices
from genlore_core.kernels.arrays import Floats, Ints


@dataclass(frozen=True)
class FlowParams:
    """The limits on the flows of one problem. A step takes about a nanosecond.

    Attributes:
        max_steps: The limit on all flows together.
        steps_per_slice: The steps between two checks for cancellation.
        steps_per_cell: The steps of inserting and pricing one cell.
        min_sampled_size: With larger groups on average, a sample of the items gives the first potentials.
        sample_stride: That sample has one item in this many.
    """

    max_steps: int = 30_000_000_000
    steps_per_slice: int = 10_000_000
    steps_per_cell: int = 30
    min_sampled_size: int = 200
    sample_stride: int = 5


_PARAMS = FlowParams()


class FlowSolution(NamedTuple):
    """An optimal flow.

    Attributes:
        groups: By round, item and copy.
        potentials: By round and group. They are positive for a full group, and negative at a minimum size.
        pricing: Of the costs plus the potentials.
        bound: The Lagrangian bound, which is valid for any potentials.
    """

    groups: Ints
    potentials: Floats
    pricing: Pricing
    bound: float


class FlowSolver:
    """Solves flows, and counts their work."""

    def __init__(self, raise_if_stopped: Callable[[], None]) -> None:
        self._raise_if_stopped = raise_if_stopped
        self._step_count = 0

    @property
    def work(self) -> float:
        """The work so far, in evaluations."""
        return self._step_count * 1e-9 * SECOND

    def minimize_cost(self, polytope: Polytope, costs: Floats) -> FlowSolution | None:
        """Return an optimal solution, or None if there is no solution or the work limit is reached."""
        rounds = []
        for round_costs, *bounds in zip(
            polytope.mask_costs(costs), polytope.min_sizes, polytope.max_sizes, strict=True
        ):
            if (solution := self._solve_round(polytope, round_costs, (bounds[0], bounds[1]))) is None:
                return None
            rounds.append(solution)
        groups, potentials = map(np.array, zip(*rounds, strict=True))
        pricing = polytope.price_cells(costs + potentials[:, None])
        bound = float(pricing.item_costs.sum()) - polytope.compute_size_charge(potentials)
        return FlowSolution(groups, potentials, pricing, bound)

    def _solve_round(
        self, polytope: Polytope, costs: Floats, size_bounds: tuple[Ints, Ints]
    ) -> tuple[Ints, Floats] | None:
        """Return the groups of each item, and the potentials."""
        (item_count, group_count), copy_count = costs.shape, polytope.copy_count
        potentials = self._estimate_potentials(polytope, costs, size_bounds)
        unassigned_group = group_count - 1 if polytope.has_unassigned_group else -1
        graph = network.build_network(costs, copy_count, unassigned_group, size_bounds, potentials)
        self._step_count += _PARAMS.steps_per_cell * costs.size
        slice_size = 1 + _PARAMS.steps_per_slice // (4 * copy_count * group_count)
        for start in range(0, item_count, slice_size):
            self._raise_if_stopped()
            if not network.insert_items(graph, start, min(start + slice_size, item_count)):
                return None
        network.initialize_excess(graph)
        status = network.UNFINISHED
        while status == network.UNFINISHED and self._step_count < _PARAMS.max_steps:
            self._raise_if_stopped()
            status, step_count = network.augment_paths(graph, _PARAMS.steps_per_slice)
            self._step_count += step_count
        if status != network.OPTIMAL:
            return None
        potentials = graph.potentials[:group_count] - graph.potentials[group_count]
        return graph.copy_groups.reshape(item_count, copy_count), potentials

    def _estimate_potentials(
        self, polytope: Polytope, costs: Floats, size_bounds: tuple[Ints, Ints]
    ) -> Floats:
        """Solve a sample of a problem with large groups, in which each path is slow to update."""
        item_count, group_count = costs.shape
        if item_count * polytope.copy_count <= _PARAMS.min_sampled_size * group_count or item_count < 100:
            if polytope.has_unassigned_group:
                return np.zeros(group_count)
            return estimate_prices(costs, polytope.copy_count, size_bounds, self._raise_if_stopped)
        sample = costs[np.random.default_rng(0).permutation(item_count)[:: _PARAMS.sample_stride]]
        low, high = (sizes * len(sample) for sizes in size_bounds)
        solution = self._solve_round(polytope, sample, (low // item_count, -(-high // item_count)))
        return np.zeros(group_count) if solution is None else solution[1]
