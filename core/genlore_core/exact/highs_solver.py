"""The calls to highspy. Only the worker process imports this module."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from highspy import Highs, HighsCallbackEvent, HighsModelStatus, HighsStatus, MatrixFormat, ObjSense
from highspy import SolutionStatus as HighsSolutionStatus

from genlore_core.exact.model import MipModel, MipOutcome, SolveLimits, SolveStatus
from genlore_core.kernels.arrays import Floats

_OPTIONS: dict[str, bool | int | float] = {
    "output_flag": False,
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "small_matrix_value": 1e-12,  # HiGHS drops smaller coefficients, and this is the lowest that it accepts
}
_LOW_EFFORT_OPTIONS: dict[str, bool | int | float] = {
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_find_analytic_centre": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}
_MAX_INTERIOR_POINT_ITERATIONS = 200
_MAX_SCALED_COST = 2.0**24
_WORK_LIMIT_STATUSES = (HighsModelStatus.kSolutionLimit, HighsModelStatus.kInterrupt)
"""The statuses of a MIP that reached `max_nodes` or `max_checkpoints`, whose dual bound is valid."""


def run_highs(
    model: MipModel,
    limits: SolveLimits,
    start: Floats | None,
    wait_if_paused: Callable[[], None] = lambda: None,
) -> MipOutcome:
    """Solve `model` in the calling process, calling `wait_if_paused` regularly. See `solve_mip`."""
    if not len(model.costs):
        return _solve_empty_model(model)
    if limits.is_relaxation:
        model = replace(model, is_integer=np.zeros_like(model.is_integer))
    cost_scale = _compute_cost_scale(model.costs)
    highs = _create_highs(limits)
    if _pass_model(highs, model, cost_scale) == HighsStatus.kError:
        return MipOutcome(SolveStatus.UNFINISHED, -math.inf)
    if start is not None and model.is_integer.any():
        indices = np.flatnonzero(~np.isnan(start)).astype(np.int32)
        highs.setSolution(len(indices), indices, start[indices])
    checkpoint_count = 0

    def count_checkpoint(event: HighsCallbackEvent) -> None:
        nonlocal checkpoint_count
        checkpoint_count += 1
        wait_if_paused()
        event.interrupt(checkpoint_count >= limits.max_checkpoints)

    highs.cbMipInterrupt.subscribe(count_checkpoint)
    if not model.is_integer.any():
        for callback in (highs.cbSimplexInterrupt, highs.cbIpmInterrupt):
            callback.subscribe(lambda event: wait_if_paused())
    highs.run()
    outcome = replace(_read_outcome(highs, model, cost_scale), checkpoints=checkpoint_count)
    highs.clear()  # the instance is in a reference cycle, so its memory would outlive the call
    return outcome


def _solve_empty_model(model: MipModel) -> MipOutcome:
    if (model.row_lower > 0).any() or (model.row_upper < 0).any():
        return MipOutcome(SolveStatus.INFEASIBLE, math.inf)
    return MipOutcome(SolveStatus.OPTIMAL, model.offset, np.zeros(0), np.zeros(0))


def _compute_cost_scale(costs: Floats) -> float:
    """Return a power of two that raises the smallest cost to 1, or as near as `_MAX_SCALED_COST` allows.

    HiGHS's tolerances are absolute, so with small costs it would report any solution as optimal.
    """
    magnitudes = np.abs(costs[np.isfinite(costs) & (costs != 0)])
    if not len(magnitudes):
        return 1.0
    scale = min(max(1 / magnitudes.min(), 1.0), _MAX_SCALED_COST / magnitudes.max())
    return math.ldexp(1.0, math.ceil(math.log2(scale)))


def _create_highs(limits: SolveLimits) -> Highs:
    highs = Highs()  # type: ignore[no-untyped-call]
    options = _OPTIONS | (_LOW_EFFORT_OPTIONS if limits.is_low_effort else {})
    options |= {"mip_max_nodes": limits.max_nodes, "simplex_iteration_limit": limits.max_iterations}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    if limits.is_interior_point:
        highs.setOptionValue("solver" if limits.is_relaxation else "mip_lp_solver", "ipm")
        highs.setOptionValue("ipm_iteration_limit", _MAX_INTERIOR_POINT_ITERATIONS)
    return highs


def _pass_model(highs: Highs, model: MipModel, cost_scale: float) -> HighsStatus:
    return highs.passModel(
        len(model.costs),
        len(model.row_lower),
        len(model.coefficients),
        int(MatrixFormat.kRowwise),
        int(ObjSense.kMinimize),
        0.0,
        model.costs * cost_scale,
        model.lower,
        model.upper,
        model.row_lower,
        model.row_upper,
        model.row_starts.astype(np.int32),
        model.column_indices.astype(np.int32),
        model.coefficients,
        model.is_integer.astype(np.int32),
    )


def _read_outcome(highs: Highs, model: MipModel, cost_scale: float) -> MipOutcome:
    status, info = highs.getModelStatus(), highs.getInfo()
    outcome = MipOutcome(
        SolveStatus.UNFINISHED,
        -math.inf,
        iterations=max(info.simplex_iteration_count, 0),
        nodes=max(info.mip_node_count, 0),
    )
    if status == HighsModelStatus.kInfeasible:
        return replace(outcome, status=SolveStatus.INFEASIBLE, bound=math.inf)
    solution = highs.getSolution()
    if info.primal_solution_status == int(HighsSolutionStatus.kSolutionStatusFeasible):
        outcome = replace(outcome, solution=np.array(solution.col_value))
    is_optimal = status == HighsModelStatus.kOptimal and outcome.solution is not None
    if is_optimal:
        outcome = replace(outcome, status=SolveStatus.OPTIMAL)
    if model.is_integer.any():
        if is_optimal or status in _WORK_LIMIT_STATUSES:
            return replace(outcome, bound=model.offset + info.mip_dual_bound / cost_scale)
    elif is_optimal:
        bound = model.offset + info.objective_function_value / cost_scale
        reduced_costs, row_duals = (
            np.array(duals) / cost_scale for duals in (solution.col_dual, solution.row_dual)
        )
        return replace(outcome, bound=bound, reduced_costs=reduced_costs, row_duals=row_duals)
    return outcome
