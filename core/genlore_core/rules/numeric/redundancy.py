"""Selecting the subgroups that add something to the better ones."""

from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.bitsets import count_intersection
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.rules.index.bitmap_index import BitmapIndex
from genlore_core.rules.index.genes import NO_POSITION, SELECTOR
from genlore_core.rules.numeric.candidates import (
    COVER,
    Workspace,
    compute_cover,
    count_scores,
    list_rows,
    sum_rows,
)
from genlore_core.rules.numeric.hill_climbing import SubgroupCriteria, compute_min_surprisal, get_direction
from genlore_core.rules.numeric.rank_test import SCORE_COUNT, compute_surprisal_deficit
from genlore_core.rules.numeric.target import ROWS, SCORE, TargetIndex

_WHOLE, _SHARED = range(2)  # the columns of the workspace's `sums`


@inline
def _overlaps_any(cover: Words, covers: Words, max_overlap: float) -> bool:
    row_count = count_intersection(cover, cover)
    for other in covers:
        shared_count = count_intersection(cover, other)
        if shared_count >= max_overlap * (row_count + count_intersection(other, other) - shared_count):
            return True
    return False


@inline
def _is_explained(
    target: TargetIndex,
    workspace: Workspace,
    earlier_cover: Words,
    earlier_histogram: Floats,
    sign: float,
    min_surprisal: float,
) -> bool:
    """Return whether COVER is significant neither outside the earlier subgroup nor within it."""
    sums, outside = workspace.sums, workspace.histogram
    shared_rows = list_rows(workspace.bitsets[COVER], earlier_cover, workspace.other_row_indices)
    sum_rows(target.row_values, shared_rows, sums, _SHARED)
    for score in range(SCORE_COUNT):
        outside[score] = target.histogram[score] - earlier_histogram[score]
    row_count, score_sum = sums[ROWS, _SHARED], sums[SCORE, _SHARED]
    return (
        compute_surprisal_deficit(
            outside, sums[ROWS, _WHOLE] - row_count, sums[SCORE, _WHOLE] - score_sum, sign, min_surprisal
        )
        > 0
        and compute_surprisal_deficit(earlier_histogram, row_count, score_sum, sign, min_surprisal) > 0
    )


@kernel
def select_distinct_subgroups(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    criteria: SubgroupCriteria,
    genomes: Ints,
    covers: Words,
    histograms: Floats,
    selected: Ints,
) -> int:
    """Write to `selected` the genomes that no earlier one makes redundant, and return their number.

    `covers` and `histograms` are scratch space, with a row for each entry of `selected`.
    """
    count, cover = 0, workspace.bitsets[COVER]
    for genome_index in range(len(genomes)):
        genes = genomes[genome_index]
        compute_cover(index, genes, NO_POSITION, target.rows, workspace.bitsets, COVER)
        if count == len(selected) or _overlaps_any(cover, covers[:count], criteria.max_overlap):
            continue
        rows = list_rows(cover, cover, workspace.row_indices)
        sum_rows(target.row_values, rows, workspace.sums, _WHOLE)
        sign, min_surprisal = get_direction(genes), compute_min_surprisal(index, criteria, genes)
        for earlier in range(count):
            # A large subgroup is the background of a small opposite one, and does not explain it.
            is_opposite = genomes[selected[earlier], 0, SELECTOR] != genes[0, SELECTOR]
            if is_opposite and count_intersection(covers[earlier], covers[earlier]) > len(rows):
                continue
            if _is_explained(target, workspace, covers[earlier], histograms[earlier], sign, min_surprisal):
                break
        else:
            copy_array(cover, covers[count])
            count_scores(target.row_values, rows, histograms[count])
            selected[count], count = genome_index, count + 1
    return count
