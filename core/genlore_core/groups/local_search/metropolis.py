"""The Metropolis loop (Metropolis et al., 1953) over batches of moves. At temperature 0 it is a descent."""

import math
from typing import NamedTuple

import numpy as np

from genlore_core.groups.local_search.blocking_pairs import apply_blocking_move, store_blocking_counts
from genlore_core.groups.local_search.evaluator import evaluate_moves, update_objective, update_top_groups
from genlore_core.groups.local_search.kernel_data import (
    BATCH_SIZE,
    UNREACHABLE_COUNT,
    IncrementalEvaluator,
    MoveBatch,
    ProblemData,
    SolutionState,
)
from genlore_core.groups.local_search.neighborhood import enumerate_moves, sample_moves
from genlore_core.groups.local_search.pool_evaluator import update_pools
from genlore_core.groups.local_search.solution_state import update_membership
from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.rng import random_uniform

FITNESS_OUTPUT, VIOLATION_OUTPUT = 0, 1
"""The results of an evaluator that drives `run_metropolis`. Its last group output marks violated groups."""
VIOLATION_TOLERANCE = 1e-7
_MAX_DELTA_PER_TEMPERATURE = 12
"""A move that worsens by more than this many temperatures is rejected without a random draw."""
_GROUPS_PER_REFRESH_BATCH = 64
"""The list of violated groups is reused for one batch per this many groups, to amortise its scan."""
_ITEMS_PER_BONUS_BATCH = 5
"""The request bonuses are updated once in a batch per this many item-rounds."""


class MetropolisParams(NamedTuple):
    batch_count: int
    temperature: float = 0.0
    is_lexicographic: bool = False
    """Compare violation before fitness. Otherwise the fitness must include the penalties."""
    is_exhaustive: bool = False
    """Try every move once, starting at the batch's cursor, and accept only improvements."""
    guided_move_count: int = 0
    """The attempts per batch that use the candidate lists."""
    tolerance: float = 0.0
    """A fitness delta of at most this magnitude is a rounding error."""
    target_fitness: float = math.inf
    """Stop at a solution that has no violation and at least this fitness."""
    bonus_step: float = 0.0
    """What each update adds to the bonus of an unsatisfied request. At 0, bonuses do not count."""
    bonus_decay: float = 0.0
    """The fraction of each bonus that an update removes."""


@inline
def record_delta(delta_histogram: Ints, magnitude: float) -> None:
    """Count a worsening delta in the bin given by its float32 exponent and top two mantissa bits."""
    delta_histogram[np.float32(magnitude).view(np.uint32) >> np.uint32(21) & np.uint32(1023)] += 1


@inline
def apply_move(
    data: ProblemData, state: SolutionState, evaluator: IncrementalEvaluator, batch: MoveBatch, move: int
) -> None:
    """Apply a move that `evaluate_moves` has evaluated. Call `update_objective` to refresh the results."""
    round_offset, item, other = (
        np.int64(batch.round_offset[move]),
        np.int64(batch.item[move]),
        np.int64(batch.other[move]),
    )
    source, target = np.int64(batch.source[move]), np.int64(batch.target[move])
    apply_blocking_move(state.blocking, state, batch, move)
    store_blocking_counts(state.blocking, evaluator.aggregate_values)
    # Both leave before either enters, since a full group has no spare capacity.
    for moving_item, group, sign in (
        (item, source, -1),
        (other, target, -1),
        (item, target, 1),
        (other, source, 1),
    ):
        if moving_item != data.item_count:
            update_membership(data, state, round_offset, moving_item, group, sign)
    for group, lane in ((source, np.int64(move)), (target, BATCH_SIZE + move)):
        for row in range(data.offsets.group_columns):
            state.accumulators[group, row] = evaluator.group_registers[row, lane]
        for output in range(len(evaluator.group_outputs)):
            value = evaluator.group_registers[evaluator.group_outputs[output], lane]
            if output < evaluator.sum_count:
                evaluator.aggregate_values[output] += value - evaluator.group_values[group, output]
            evaluator.group_values[group, output] = value
        update_pools(evaluator.pools, evaluator.group_registers, evaluator.aggregate_values, group, lane)
    for table in range(len(state.cooccurrence_totals)):
        evaluator.aggregate_values[evaluator.aggregate_count + table] = state.cooccurrence_totals[table]
    update_top_groups(evaluator)


@inline
def _list_violated_groups(state: SolutionState, evaluator: IncrementalEvaluator, batch: MoveBatch) -> int:
    count, marker_output = 0, len(evaluator.group_outputs) - 1
    for group in range(len(state.sizes)):
        batch.violated_groups[count] = group
        count += (evaluator.group_values[group, marker_output] > VIOLATION_TOLERANCE) | (
            state.repeat_counts[group] > 0
        )
    return count


@inline
def _update_request_bonuses(
    data: ProblemData, state: SolutionState, batch: MoveBatch, params: MetropolisParams
) -> None:
    """Raise the bonuses of the unsatisfied requests, as in the breakout method (Morris, 1993)."""
    for table in range(len(data.required_counts)):
        bonuses, surplus = batch.request_bonuses[table], state.request_surplus[table]
        for item in range(data.item_count):
            bonuses[item] *= 1 - params.bonus_decay
            if data.required_counts[table, item] != UNREACHABLE_COUNT:
                for item_round_index in range(item, len(surplus), data.item_count):
                    bonuses[item] += params.bonus_step * (surplus[item_round_index] < 0)


@kernel
def run_metropolis(
    data: ProblemData,
    state: SolutionState,
    evaluator: IncrementalEvaluator,
    batch: MoveBatch,
    rng_state: Words,
    params: MetropolisParams,
) -> tuple[int, int]:
    """Accept moves by the Metropolis criterion at one temperature.

    A whole batch is evaluated against one solution. After a move is accepted, the later moves of the
    batch remain valid only if the objective is separable and they change other groups.

    Returns:
        The number of moves evaluated, and the number accepted.
    """
    move_fitness, move_violation = (
        evaluator.global_registers[evaluator.global_outputs[FITNESS_OUTPUT]],
        evaluator.global_registers[evaluator.global_outputs[VIOLATION_OUTPUT]],
    )
    evaluated_count = accepted_count = violated_count = 0
    refresh_batch_index, accepted_at_refresh = -1 << 40, -1
    refresh_interval = len(state.sizes) // _GROUPS_PER_REFRESH_BATCH
    bonus_interval = len(state.group_indices) // _ITEMS_PER_BONUS_BATCH + 1
    batch.last_modified[:] = -1
    for batch_index in range(params.batch_count):
        fitness, violation = evaluator.results[FITNESS_OUTPUT], evaluator.results[VIOLATION_OUTPUT]
        if violation < VIOLATION_TOLERANCE and fitness >= params.target_fitness:
            break
        if params.is_exhaustive:
            if batch.cursor[0] == len(state.group_indices):
                break
            move_count = enumerate_moves(data, state, batch)
        else:
            if accepted_count != accepted_at_refresh and batch_index - refresh_batch_index > refresh_interval:
                violated_count = _list_violated_groups(state, evaluator, batch)
                refresh_batch_index, accepted_at_refresh = batch_index, accepted_count
            move_count = sample_moves(data, state, batch, rng_state, violated_count, params.guided_move_count)
        if params.bonus_step and batch_index % bonus_interval == 0:
            _update_request_bonuses(data, state, batch, params)
        evaluate_moves(data, state, evaluator, batch, move_count)
        accepted_before_batch = accepted_count
        for move in range(np.uint32(move_count)):
            evaluated_count += 1
            delta = move_fitness[move] - fitness + (batch.bonus_deltas[move] if params.bonus_step else 0.0)
            if params.is_lexicographic and abs(move_violation[move] - violation) > VIOLATION_TOLERANCE:
                delta = math.inf if move_violation[move] < violation else -math.inf
            if not delta >= -params.tolerance:
                record_delta(batch.delta_histogram, -delta)
                is_acceptable = delta > -_MAX_DELTA_PER_TEMPERATURE * params.temperature
                if not (is_acceptable and random_uniform(rng_state) < math.exp(delta / params.temperature)):
                    continue
            elif delta <= params.tolerance and params.is_exhaustive:
                continue
            source, target = batch.source[move], batch.target[move]
            if batch.last_modified[source] == batch_index or batch.last_modified[target] == batch_index:
                continue
            apply_move(data, state, evaluator, batch, move)
            batch.last_modified[source] = batch.last_modified[target] = batch_index
            accepted_count += 1
            if not evaluator.is_separable:
                break
        if accepted_count > accepted_before_batch:
            update_objective(evaluator)
    return evaluated_count, accepted_count
