"""Evaluating every canonical solution of a tiny problem, with the ordinary evaluator."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from genlore_core.groups.exact.symmetry import GroupSymmetry
from genlore_core.groups.model.group_structure import GroupStructure, Section
from genlore_core.kernels.arrays import Array, Floats, Ints

MAX_ITEMS = 40
"""A problem with more items is never enumerated."""
_BLOCK_SIZE = 2048
"""The solutions between two checks for cancellation."""


def count_solutions(structure: GroupStructure, pins: Ints, symmetry: GroupSymmetry) -> float:
    """Count the canonical solutions, by exponential generating functions.

    It is an upper bound if the sizes must be balanced over a variable number of groups.
    """
    count = math.prod(
        _count_section_solutions(structure, section, pins[section.items], symmetry)
        for section in structure.sections
    )
    return float(count**structure.round_count) if count**structure.round_count < 1e300 else math.inf


def _count_section_solutions(
    structure: GroupStructure, section: Section, pins: Ints, symmetry: GroupSymmetry
) -> int:
    length = int(np.count_nonzero(pins < 0)) + 1
    pinned_counts = np.bincount(pins[pins >= 0], minlength=structure.extended_group_count)
    min_sizes, max_sizes, is_optional = _get_size_limits(structure)
    factorials = np.cumprod(np.maximum(np.arange(length, dtype=np.float64), 1))
    product = unit = np.eye(1, length)[0]
    is_option = structure.can_join(section.items[:1], np.arange(structure.extended_group_count))
    for group in np.flatnonzero((symmetry.ranks == 0) & is_option):
        members = symmetry.classes == symmetry.classes[group]
        sizes = np.arange(length) + pinned_counts[group]
        series = ((sizes >= max(min_sizes[group], 1)) & (sizes <= max_sizes[group])) / factorials
        required_count = max(int((members & ~is_optional).sum()), int(pinned_counts[group] > 0))
        power, total = unit, unit * (required_count == 0)
        for used_count in range(1, min(int(members.sum()), structure.item_count) + 1):
            power = np.convolve(power, series)[:length] / used_count
            total = total + power * (used_count >= required_count)
        product = np.convolve(product, total)[:length]
    return round(float(product[-1] * factorials[-1]))


def _get_size_limits(structure: GroupStructure) -> tuple[Ints, Ints, Array]:
    """Return the minimum sizes, maximum sizes and optionality, with the group of unassigned items."""
    extra = int(structure.has_unassigned_group)
    return (
        np.append(structure.min_sizes, np.zeros(extra, np.int64)),
        np.append(structure.max_sizes, np.full(extra, structure.item_count)),
        np.append(structure.is_optional, np.ones(extra, np.bool_)),
    )


def generate_solutions(structure: GroupStructure, pins: Ints, symmetry: GroupSymmetry) -> Iterator[Ints]:
    """Yield every canonical solution that satisfies the size bounds and the pins, in blocks."""
    blocks = _merge_blocks(_generate_rounds(structure, pins, symmetry))
    if structure.round_count == 1:
        yield from (block[:, None] for block in blocks)
        return
    rounds = np.concatenate(list(blocks))
    shape = (len(rounds),) * structure.round_count
    for start in range(0, count := math.prod(shape), _BLOCK_SIZE):
        indices = np.unravel_index(np.arange(start, min(start + _BLOCK_SIZE, count)), shape)
        yield rounds[np.array(indices).T]


def _merge_blocks(blocks: Iterator[Ints]) -> Iterator[Ints]:
    """Concatenate consecutive blocks until each has at least `_BLOCK_SIZE` rows, except the last."""
    pending: list[Ints] = []
    for block in blocks:
        pending.append(block)
        if sum(map(len, pending)) >= _BLOCK_SIZE:
            yield np.concatenate(pending)
            pending = []
    if pending:
        yield np.concatenate(pending)


def _generate_rounds(structure: GroupStructure, pins: Ints, symmetry: GroupSymmetry) -> Iterator[Ints]:
    """Extend blocks of partial assignments by one item at a time, depth first."""
    min_sizes, max_sizes, is_optional = _get_size_limits(structure)
    predecessors, item_count = symmetry.predecessors, structure.item_count
    is_option = structure.can_join(np.arange(item_count)[:, None], np.arange(len(min_sizes)))
    stack = [(np.zeros((1, 0), np.int32), np.zeros((1, len(min_sizes)), np.int8))]
    while stack:
        prefixes, sizes = stack.pop()
        if (item := prefixes.shape[1]) == item_count:
            if structure.has_balanced_sizes:
                starts = structure.section_starts[:-1]
                smallest = np.minimum.reduceat(np.where(sizes, sizes, item_count), starts, axis=1)
                prefixes = prefixes[(np.maximum.reduceat(sizes, starts, axis=1) - smallest <= 1).all(axis=1)]
            yield prefixes
            continue
        is_allowed = (
            is_option[item] & (sizes < max_sizes) & ((predecessors < 0) | (sizes[:, predecessors] > 0))
        )
        if pins[item] >= 0:
            is_allowed &= np.arange(len(min_sizes)) == pins[item]
        rows, groups = np.nonzero(is_allowed)
        prefixes, sizes = np.column_stack([prefixes[rows], groups.astype(np.int32)]), sizes[rows]
        sizes[np.arange(len(rows)), groups] += 1
        deficits = np.where(is_optional & (sizes == 0), 0, np.maximum(min_sizes - sizes, 0))
        remaining_count = np.count_nonzero(structure.item_sections[item:] == structure.item_sections[item])
        kept = np.flatnonzero(deficits[:, is_option[item]].sum(axis=1) < remaining_count)
        for start in range(0, len(kept), _BLOCK_SIZE):
            stack.append((prefixes[kept[start:][:_BLOCK_SIZE]], sizes[kept[start:][:_BLOCK_SIZE]]))


def find_best_solution(
    blocks: Iterator[Ints], evaluate_block: Callable[[Ints], Floats], raise_if_stopped: Callable[[], None]
) -> Ints:
    """Return the solution with the greatest rank key. `evaluate_block` returns one key for each solution."""
    best: tuple[list[float], Ints] | None = None
    for block in filter(len, blocks):
        raise_if_stopped()
        keys = evaluate_block(block)
        row = np.lexsort(keys.T[::-1])[-1]
        if best is None or keys[row].tolist() > best[0]:
            best = keys[row].tolist(), block[row].copy()
    assert best, "the size bounds and the pins were validated"
    return best[1]
