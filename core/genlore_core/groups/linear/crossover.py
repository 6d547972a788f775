"""Crossover of two assignments of units."""

import numpy as np

from genlore_core.groups.linear.gain_table import Adjacency
from genlore_core.groups.linear.model import LinearModel
from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.jit import kernel
from genlore_core.kernels.rng import random_index, shuffle_array


def cross_sections(model: LinearModel, parents: Ints, rng_state: Words) -> Ints:
    """Apply `cross_partitions` to each section of two rows of unit groups."""
    structure, parts = model.structure, []
    for section, groups in zip(
        structure.sections, np.split(parents, model.unit_starts[1:-1], axis=1), strict=True
    ):
        local_groups = np.ascontiguousarray(structure.to_section_groups(section, groups), np.int32)
        child = cross_partitions(local_groups, section.structure.extended_group_count, rng_state)
        parts.append(structure.from_section_groups(section, child))
    return np.concatenate(parts).astype(np.int32)


@kernel(allocates=True)
def cross_partitions(parents: Ints, group_count: int, rng_state: Words) -> Ints:
    """Apply the greedy partition crossover of Galinier and Hao (1999) to two rows of unit groups.

    The parents alternately pass on the group that has the most units left. Other units go to random groups.
    It ignores the groups' indices, so it suits interchangeable groups.
    """
    unit_count = parents.shape[1]
    child = np.full(unit_count, -1, np.int32)
    counts = np.zeros((2, group_count), np.int64)
    for unit in range(unit_count):
        counts[0, parents[0, unit]] += 1
        counts[1, parents[1, unit]] += 1
    for group in range(group_count):
        side = group % 2
        start = largest = np.int64(random_index(rng_state, group_count))
        for step in range(group_count):
            if counts[side, (start + step) % group_count] > counts[side, largest]:
                largest = (start + step) % group_count
        for unit in range(unit_count):
            if child[unit] < 0 and parents[side, unit] == largest:
                child[unit] = group
                counts[0, parents[0, unit]] -= 1
                counts[1, parents[1, unit]] -= 1
    for unit in range(unit_count):
        if child[unit] < 0:
            child[unit] = random_index(rng_state, group_count)
    return child


@kernel(allocates=True)
def cross_regions(parents: Ints, graph: Adjacency, fraction: float, rng_state: Words) -> Ints:
    """Copy the first row of unit groups, and take `fraction` of the differing units from the second.

    They are taken by breadth-first search in `graph`. Neighbours depend on each other, so this breaks far
    fewer pairs than a uniform choice.
    """
    child: Ints = parents[0].copy()
    differing_units = np.flatnonzero(parents[0] != parents[1])
    shuffle_array(rng_state, differing_units)
    queue, head, tail = np.empty(len(differing_units), np.int64), 0, 0
    for seed in differing_units:
        if child[seed] != parents[1, seed] and tail < fraction * len(queue):
            child[seed], queue[tail], tail = parents[1, seed], seed, tail + 1
        while head < tail < fraction * len(queue):
            unit, head = queue[head], head + 1
            for neighbor in graph.neighbors[graph.starts[unit] : graph.starts[unit + 1]]:
                if child[neighbor] != parents[1, neighbor]:
                    child[neighbor], queue[tail], tail = parents[1, neighbor], neighbor, tail + 1
    return child


def align_groups(groups: Ints, reference: Ints, group_count: int) -> Ints:
    """Renumber interchangeable `groups` so that many units have the same group as in `reference`.

    Each group stays in its section, unless sections share a group of unassigned items.
    """
    cells, overlaps = np.unique(groups.astype(np.int64) * group_count + reference, return_counts=True)
    new_indices, is_taken = np.full(group_count, -1, np.int32), np.zeros(group_count, np.bool_)
    for cell in cells[np.argsort(-overlaps, kind="stable")].tolist():
        old_index, new_index = divmod(cell, group_count)
        if new_indices[old_index] < 0 and not is_taken[new_index]:
            new_indices[old_index], is_taken[new_index] = new_index, True
    new_indices[new_indices < 0] = np.flatnonzero(~is_taken)
    return np.asarray(new_indices[groups])
