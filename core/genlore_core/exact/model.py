"""A mixed-integer program, the limits on solving it, and the outcome."""

from dataclasses import dataclass
from enum import Enum, auto

from genlore_core.kernels.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class MipModel:
    """Minimise `offset + costs @ x`, subject to `row_lower <= A @ x <= row_upper` and `lower <= x <= upper`.

    A is in compressed sparse row format. An absent bound is infinite.
    """

    costs: Floats
    offset: float
    lower: Floats
    upper: Floats
    is_integer: Bools
    row_starts: Ints
    column_indices: Ints
    coefficients: Floats
    row_lower: Floats
    row_upper: Floats


@dataclass(frozen=True)
class SolveLimits:
    """Limits on one solve. Apart from the timeout they count work, so a solve is reproducible.

    Attributes:
        is_relaxation: Solve only the linear relaxation.
        max_nodes: The limit on branch-and-bound nodes.
        max_iterations: The limit on the simplex iterations of a relaxation.
        max_checkpoints: The limit on a MIP's checkpoints, at which HiGHS polls for an interrupt. They occur
            between rounds of cuts, heuristics and nodes, so this also limits the root node.
        is_low_effort: Skip restarts, symmetry detection, strong branching, node cuts and costly heuristics.
        is_interior_point: Solve a relaxation, or a MIP's first, by an interior point method.
        timeout_seconds: CPU time after which the solve is abandoned, or 0 for none. One round of cuts can
            take minutes and pass no checkpoint. Set it far above what the other limits allow.
    """

    is_relaxation: bool = False
    max_nodes: int = 1
    max_iterations: int = 2**31 - 1
    max_checkpoints: int = 2**31 - 1
    is_low_effort: bool = False
    is_interior_point: bool = False
    timeout_seconds: float = 0.0


class SolveStatus(Enum):
    OPTIMAL = auto()
    INFEASIBLE = auto()
    UNFINISHED = auto()
    """A limit was reached, or the solver failed."""


@dataclass(frozen=True)
class MipOutcome:
    """The result of one solve.

    Attributes:
        status: Whether the solve ended with a proof.
        bound: A proven lower bound on the objective, or -inf. It is +inf for an infeasible model.
        solution: The best solution found, or the relaxation's. None if there is none.
        reduced_costs: Of each variable, for a relaxation that was solved to optimality.
        iterations: Simplex iterations performed.
        nodes: Branch-and-bound nodes processed.
        checkpoints: Checkpoints passed; see `SolveLimits.max_checkpoints`.
        row_duals: Of each row, under the same condition as `reduced_costs`.
    """

    status: SolveStatus
    bound: float
    solution: Floats | None = None
    reduced_costs: Floats | None = None
    iterations: int = 0
    nodes: int = 0
    checkpoints: int = 0
    row_duals: Floats | None = None
