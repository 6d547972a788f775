"""Kernels that run an `IncrementalEvaluator` on a whole solution or on a batch of moves."""

import math

import numpy as np

from genlore_core.formula.interpreter import execute_program
from genlore_core.groups.local_search.blocking_pairs import evaluate_blocking_moves, store_blocking_counts
from genlore_core.groups.local_search.delta_evaluation import compute_move_accumulators
from genlore_core.groups.local_search.kernel_data import (
    BATCH_SIZE,
    LANE_COUNT,
    IncrementalEvaluator,
    MoveBatch,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.pool_evaluator import (
    evaluate_pool_moves,
    evaluate_pools,
    load_pool_values,
    store_group_operands,
)
from genlore_core.kernels.jit import inline, kernel


@inline
def update_top_groups(evaluator: IncrementalEvaluator) -> None:
    """Find the three highest groups of each maximum.

    A move changes two groups, so the maximum of the other groups is always among these three.
    """
    for output in range(evaluator.sum_count, evaluator.aggregate_count):
        top_groups = evaluator.top_groups[output - evaluator.sum_count]
        top_groups[:] = len(evaluator.group_values) - 1  # the sentinel row, which is -inf
        for group in range(len(evaluator.group_values) - 1):
            rank = 3
            while (
                rank
                and evaluator.group_values[group, output]
                > evaluator.group_values[top_groups[rank - 1], output]
            ):
                rank -= 1
                top_groups[min(rank + 1, 2)] = top_groups[rank]
            if rank < 3:
                top_groups[rank] = group
        evaluator.aggregate_values[output] = evaluator.group_values[top_groups[0], output]


@kernel
def evaluate_solution(state: SolutionState, evaluator: IncrementalEvaluator) -> None:
    """Compute every group's values, the aggregates and the results from the accumulators."""
    group_count, accumulator_count = state.accumulators.shape
    pools = evaluator.pools
    for table in range(len(state.cooccurrence_totals)):
        evaluator.aggregate_values[evaluator.aggregate_count + table] = state.cooccurrence_totals[table]
    store_blocking_counts(state.blocking, evaluator.aggregate_values)
    for _ in range(evaluator.pass_count):
        for start in range(0, group_count, LANE_COUNT):
            lane_count = min(LANE_COUNT, group_count - start)
            for row in range(accumulator_count):
                for lane in range(lane_count):
                    evaluator.group_registers[row, lane] = state.accumulators[start + lane, row]
            for lane in range(lane_count):
                load_pool_values(pools, evaluator.group_registers, start + lane, lane)
            execute_program(evaluator.group_code, evaluator.group_registers, lane_count)
            store_group_operands(pools, evaluator.group_registers, start, lane_count)
            for output in range(len(evaluator.group_outputs)):
                for lane in range(lane_count):
                    evaluator.group_values[start + lane, output] = evaluator.group_registers[
                        evaluator.group_outputs[output], lane
                    ]
        for output in range(evaluator.sum_count):
            evaluator.aggregate_values[output] = 0
            for group in range(group_count):
                evaluator.aggregate_values[output] += evaluator.group_values[group, output]
        update_top_groups(evaluator)
        evaluate_pools(pools, evaluator.aggregate_values)
        for output in range(evaluator.aggregate_count if evaluator.pass_count > 1 else 0):
            evaluator.group_registers[accumulator_count + output, :] = evaluator.aggregate_values[output]
    update_objective(evaluator)


@inline
def update_objective(evaluator: IncrementalEvaluator) -> None:
    """Recompute `evaluator.results` from the cached aggregates."""
    for row in range(len(evaluator.aggregate_values)):
        evaluator.global_registers[row, 0] = evaluator.aggregate_values[row]
    execute_program(evaluator.global_code, evaluator.global_registers, 1)
    for result in range(len(evaluator.results)):
        evaluator.results[result] = evaluator.global_registers[evaluator.global_outputs[result], 0]


@kernel(forceinline=True)
def evaluate_moves(
    data: ProblemData,
    state: SolutionState,
    evaluator: IncrementalEvaluator,
    batch: MoveBatch,
    move_count: int,
) -> None:
    """Write the results after move m to lane m of `evaluator.global_registers`, without applying it."""
    group_registers, global_registers, values = (
        evaluator.group_registers,
        evaluator.global_registers,
        evaluator.group_values,
    )
    compute_move_accumulators(
        data, state, batch, group_registers, global_registers[evaluator.aggregate_count :], move_count
    )
    totals = global_registers[: len(evaluator.aggregate_values)]
    evaluate_blocking_moves(state.blocking, state, batch, totals, move_count)
    pools = evaluator.pools
    for move in range(move_count):
        load_pool_values(pools, group_registers, np.int64(batch.source[move]), move)
        load_pool_values(pools, group_registers, np.int64(batch.target[move]), BATCH_SIZE + move)
    execute_program(evaluator.group_code, group_registers, LANE_COUNT)
    evaluate_pool_moves(
        pools, batch, group_registers, evaluator.aggregate_values, global_registers, move_count
    )
    for output in range(np.uint32(evaluator.sum_count)):
        row, total = evaluator.group_outputs[output], evaluator.aggregate_values[output]
        for move in range(np.uint32(move_count)):
            old_sum = values[batch.source[move], output] + values[batch.target[move], output]
            global_registers[output, move] = total + (
                group_registers[row, move] + group_registers[row, BATCH_SIZE + move] - old_sum
            )
    for output in range(evaluator.sum_count, evaluator.aggregate_count):
        row = evaluator.group_outputs[output]
        for move in range(move_count):
            maximum = -math.inf
            for group in evaluator.top_groups[output - evaluator.sum_count]:
                if group != batch.source[move] and group != batch.target[move]:
                    maximum = max(maximum, values[group, output])
            global_registers[output, move] = max(
                maximum, group_registers[row, move], group_registers[row, BATCH_SIZE + move]
            )
    execute_program(evaluator.global_code, global_registers, BATCH_SIZE)
