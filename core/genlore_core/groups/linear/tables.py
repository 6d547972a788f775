"""Building the kernels' arrays from a `LinearModel`."""

from dataclasses import dataclass

import numpy as np

from genlore_core.groups.genetic.construction import complete_assignment, create_random_assignment
from genlore_core.groups.linear.gain_table import MIN_SMOOTHING, Adjacency, GainTable, LinearArrays
from genlore_core.groups.linear.model import LinearModel
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.memory import track_arrays
from genlore_core.objective.pairs import PairSet


@dataclass(frozen=True)
class TableParams:
    """How a model is stored and searched.

    Attributes:
        dense_sparsity: Pair weights are a matrix if that has fewer cells per pair than this.
        loose_size_ratio: Size bounds this far from the mean size, on both sides, do not hinder relocations.
    """

    dense_sparsity: int = 24
    loose_size_ratio: float = 1.5


_PARAMS = TableParams()
WORK_PER_EVALUATION = 30
"""The kernels' units of work that take as long as one move of the formula annealer."""


def build_adjacency(pairs: PairSet) -> Adjacency:
    """Return the graph of unordered `pairs`, with each edge in both directions."""
    first, second = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
    order = np.argsort(first, kind="stable")
    starts = np.searchsorted(first[order], np.arange(pairs.item_count + 1))
    weights = np.tile(pairs.weight, 2)[order]
    return Adjacency(starts.astype(np.uint32), second[order].astype(np.uint32), weights.astype(np.float32))


def build_linear_arrays(model: LinearModel, scale: float, has_interchangeable_groups: bool) -> LinearArrays:
    """Lay out `model`, with its fitness divided by `scale` and each row by its mean load."""
    unit_count, group_count = model.unit_count, model.structure.extended_group_count
    pairs = model.pair_weights
    pairs = PairSet(unit_count, pairs.first, pairs.second, pairs.weight / scale)
    is_dense = _PARAMS.dense_sparsity * len(pairs) > unit_count**2
    dense_weights = np.zeros((unit_count * is_dense, unit_count), np.float32)
    if is_dense:
        dense_weights[pairs.first, pairs.second] = dense_weights[pairs.second, pairs.first] = pairs.weight

    loads, load_indices, bounds = [np.zeros((0, unit_count))], [], []
    for row in model.rows:
        mean_load = abs(row.loads).sum() / max(np.count_nonzero(row.loads), 1) or 1.0
        load_indices.append(sum(map(len, loads)) + np.arange(group_count) % len(row.loads))
        loads.append(row.loads / mean_load)
        bounds.append((row.lower / mean_load, row.upper / mean_load))
    lower, upper = np.array(bounds, np.float64).reshape(-1, 2, group_count).transpose(1, 0, 2)
    return LinearArrays(
        unit_sizes=np.append(model.unit_sizes, 0).astype(np.int32),
        has_components=unit_count < model.structure.item_count,
        has_interchangeable_groups=has_interchangeable_groups,
        is_movable=model.unit_pins < 0,
        unit_values=((model.unit_values - model.unit_values.max(axis=0)) / scale).astype(np.float32),
        dense_weights=dense_weights,
        sparse_weights=build_adjacency(pairs.select_pairs(np.full(len(pairs), not is_dense))),
        real_group_count=model.structure.group_count,
        unit_sections=model.unit_sections,
        group_sections=model.structure.group_sections,
        unit_starts=model.unit_starts,
        group_starts=model.structure.section_starts,
        size_values=model.size_values / scale,
        size_violations=_measure_size_distances(model.is_size_allowed),
        loads=np.pad(np.concatenate(loads), ((0, 0), (0, 1))),
        load_indices=np.reshape(load_indices, (-1, group_count)).astype(np.uint32),
        lower=lower.copy(),
        upper=upper.copy(),
    )


def _measure_size_distances(is_allowed: Bools) -> Floats:
    """Return, by group and size, the distance to the nearest allowed size."""
    sizes, limit = np.arange(is_allowed.shape[1]), 2 * is_allowed.shape[1]
    previous = np.maximum.accumulate(np.where(is_allowed, sizes, -limit), axis=1)
    following = np.minimum.accumulate(np.where(is_allowed, sizes, limit)[:, ::-1], axis=1)[:, ::-1]
    return np.ascontiguousarray(np.minimum(sizes - previous, following - sizes), np.float64)


def needs_soft_sizes(model: LinearModel) -> bool:
    """Whether moves within the size bounds cannot reach every solution."""
    structure = model.structure
    return model.unit_count < structure.item_count or bool(
        (structure.is_optional & (structure.min_sizes > 1)).any()
    )


def has_loose_sizes(model: LinearModel) -> bool:
    structure, ratio = model.structure, _PARAMS.loose_size_ratio
    min_totals, max_totals = (
        np.add.reduceat(sizes, structure.section_starts[:-1])
        for sizes in (structure.min_sizes * ~structure.is_optional, structure.max_sizes)
    )
    sizes = structure.section_sizes
    return bool(((min_totals * ratio <= sizes) & (sizes <= max_totals / ratio)).all())


def create_gain_table(
    model: LinearModel, arrays: LinearArrays, conflicts: Adjacency, has_soft_sizes: bool
) -> GainTable:
    """Allocate a table for `load_groups`, with every penalty weight at 1.

    Args:
        model: The problem.
        arrays: Its arrays.
        conflicts: The pairs to penalise.
        has_soft_sizes: Whether sizes may leave their bounds by `model.size_slack`, at a penalty.
    """
    structure, unit_count = model.structure, model.unit_count
    group_count, row_count = structure.extended_group_count, len(arrays.lower)
    min_sizes, max_sizes = structure.get_size_bounds(np.ones(structure.group_count, np.bool_))
    if has_soft_sizes:
        may_be_empty = np.append(structure.is_optional, [True] * structure.has_unassigned_group)
        min_sizes = np.where(may_be_empty, 0, np.maximum(min_sizes - model.size_slack, 1))
        max_sizes = max_sizes + model.size_slack
    sizes = np.arange(arrays.size_values.shape[1])
    is_reachable = (min_sizes[:, None] <= sizes) & (sizes <= max_sizes[:, None])
    has_size_terms = arrays.size_values[is_reachable].any() or arrays.size_violations[is_reachable].any()
    return GainTable(
        groups=np.zeros(unit_count, np.uint32),
        positions=np.zeros(unit_count, np.uint32),
        members=np.zeros((group_count, len(sizes)), np.uint32),
        member_counts=np.zeros(group_count, np.uint32),
        sizes=np.zeros(group_count, np.int32),
        min_sizes=min_sizes.astype(np.int32),
        max_sizes=max_sizes.astype(np.int32),
        gains=track_arrays(np.zeros((group_count, unit_count), np.float32), "the search's workspace"),
        conflicts=conflicts._replace(weights=np.full(len(conflicts.weights), -1, np.float32)),
        has_side_values=bool(row_count or has_size_terms),
        group_loads=np.zeros((row_count, group_count)),
        penalty_weights=np.ones((row_count + 1, group_count)),
        side_values=np.zeros(group_count),
        is_violated=np.zeros(group_count, np.bool_),
        totals=np.array([0, 0, 0, -np.inf, MIN_SMOOTHING]),
        best_groups=np.zeros(unit_count, np.uint32),
    )


def draw_unit_groups(model: LinearModel, pins: Ints, rng: np.random.Generator) -> Ints:
    return model.contract_assignment(create_random_assignment(model.structure, pins, rng)[0])


def expand_groups(model: LinearModel, unit_groups: Ints, pins: Ints, rng: np.random.Generator) -> Ints:
    """Return each item's group, with as few changes as restore the size bounds."""
    return complete_assignment(model.structure, unit_groups.astype(np.int64)[model.item_units], pins, rng)
