"""Fitting one rule of an ordered list to the rows whose classification it can change.

Lists are compared by description length: the nats needed to encode the rules, and then their errors. A
condition therefore needs more evidence on noisy data than on clean data, with no parameter to tune.
An error counts as the weight of its row's class.
"""

import math
from typing import NamedTuple

from genlore_core.formula.interpreter import execute_program
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.bitsets import count_intersection, intersect, intersect_in_place, popcount
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.kernels.rng import random_uniform
from genlore_core.rules import objective
from genlore_core.rules.index.bitmap_index import FIRST_BITSET, ORDERED, SIZE, BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    SELECTOR,
    can_use_feature,
    compute_gene_cover,
    compute_selector_cost,
    count_by_value,
    find_best_interval,
    pack_interval,
    rank_values,
    unpack_interval,
)
from genlore_core.rules.significance import compute_log_binomial, compute_p_value

AFFECTED, GAINS, CONTEXT, HITS, REMAINING, GENE_COVERS = range(6)  # rows of FoldWorkspace.bitsets
CONTEXT_COUNTS, HIT_COUNTS, ORDER, CANDIDATE_FEATURES, TOTALS = range(5)  # rows of FoldWorkspace.counters
# Columns of TOTALS. Each error that the current rule adds counts 1 + LOSS_PENALTY times.
ROWS, LOSS_PENALTY, EVALUATIONS, WORK = range(4)
# Entries of FoldWorkspace.weights: the list's errors without the current rule, and the mean weight of a row
# that the current rule would correct, and of one that it would misclassify.
ERRORS, GAIN_WEIGHT, LOSS_WEIGHT = range(3)
_COUNT, _COVERED, _CONCLUDED, _CONDITIONS, _CLASSES, _P_VALUE = range(len(objective.INPUTS))
_ROWS_PER_RARE_ERROR = 50  # errors below this rate are seldom noise


class FoldWorkspace(NamedTuple):
    """One fold's training rows, the compiled requirements, and one thread's scratch space."""

    class_rows: Words
    """The rows of each class, and last all the rows."""
    class_fractions: Floats
    """[class, bitset of the index]: the fraction of the bitset's rows in the class."""
    class_weights: Floats
    """Their mean over the rows is 1."""
    is_weighted: bool
    evidence_per_row: float
    """The factor on the cost of errors. Unequal weights lower it, as they lower the effective sample size."""
    weights: Floats
    bitsets: Words
    """AFFECTED: the rows that the current rule would classify correctly where the later rules do not (GAINS),
    or incorrectly where they are correct."""
    covers: Words
    correct_rows: Words
    """[r]: the rows that the list would classify correctly if it started at rule r."""
    counters: Ints
    code: Ints
    registers: Floats
    violation_register: int
    """-1 if the spec has no constraints."""
    scale: float
    """Labelled table rows per training row."""


@kernel(no_cpython_wrapper=True)
def _sum_class_weights(class_rows: Words, class_weights: Floats, first: Words, second: Words) -> float:
    total = 0.0
    for class_index in range(len(class_weights)):
        rows, row_count = class_rows[class_index], 0
        for word_index in range(len(rows)):
            row_count += popcount(rows[word_index] & first[word_index] & second[word_index])
        total += row_count * class_weights[class_index]
    return total


@inline
def sum_weights(workspace: FoldWorkspace, first: Words, second: Words) -> float:
    """Return the total weight of the rows that are in both sets."""
    if workspace.is_weighted:
        return _sum_class_weights(workspace.class_rows, workspace.class_weights, first, second)
    return float(count_intersection(first, second))


@inline
def compute_error_cost(index: BitmapIndex, workspace: FoldWorkspace, error_weight: float) -> float:
    rows, other_classes = workspace.counters[TOTALS, ROWS], len(workspace.class_rows) - 2
    errors = max(int(error_weight + 0.5), 0)
    # Beyond the error rate of guessing, the cost would decrease.
    capped_errors = min(errors, rows * other_classes // (other_classes + 1))
    # Near the error rate of guessing the cost is flat, so a list with a loss penalty needs a linear term.
    linear_cost = 1.0 if workspace.counters[TOTALS, LOSS_PENALTY] else 0.01
    rare_errors = min(errors, rows // _ROWS_PER_RARE_ERROR)  # these count twice
    subset_cost = compute_log_binomial(index.log_factorials, rows, capped_errors) + compute_log_binomial(
        index.log_factorials, rows, rare_errors
    )
    label_cost = (capped_errors + rare_errors) * math.log(other_classes)
    return workspace.evidence_per_row * (subset_cost + label_cost + linear_cost * error_weight)


@inline
def compute_gene_cost(index: BitmapIndex, feature: int, selector: int) -> float:
    return math.log(2 * len(index.antecedent_features)) + compute_selector_cost(index, feature, selector)


@kernel(no_cpython_wrapper=True)
def compute_rule_cost(index: BitmapIndex, workspace: FoldWorkspace, genes: Ints) -> float:
    cost = math.log(len(workspace.class_rows))
    for position in range(1, len(genes)):
        if genes[position, FEATURE] >= 0:
            cost += compute_gene_cost(index, genes[position, FEATURE], genes[position, SELECTOR])
    return cost


@kernel(no_cpython_wrapper=True)
def load_rule(index: BitmapIndex, workspace: FoldWorkspace, genes: Ints) -> None:
    """Make `genes` the current rule, by computing the cover of each of its conditions."""
    for position in range(1, len(genes)):
        if genes[position, FEATURE] >= 0:
            compute_gene_cover(
                index.bits,
                index.features[genes[position, FEATURE]],
                genes[position, SELECTOR],
                workspace.bitsets[GENE_COVERS + position],
            )


@kernel(no_cpython_wrapper=True)
def compute_rule_cover(sets: Words, genes: Ints, skipped_position: int, within: Words, out: Words) -> None:
    copy_array(within, out)
    for position in range(1, len(genes)):
        if position != skipped_position and genes[position, FEATURE] >= 0:
            intersect_in_place(out, sets[GENE_COVERS + position])


@inline
def _add_unseen_values(mask: int, rows: Ints, class_fractions: Floats, value_count: int) -> int:
    """Add the values with no affected rows whose class fraction is at least that of a value in `mask`."""
    min_fraction = math.inf
    for value in range(value_count):
        min_fraction = min(min_fraction, class_fractions[value]) if mask >> value & 1 else min_fraction
    for value in range(value_count):
        mask |= (rows[value] == 0 and class_fractions[value] >= min_fraction) << value
    return mask


@inline
def _compute_log_precision(workspace: FoldWorkspace, rows: int, hits: int) -> float:
    gain = hits * workspace.weights[GAIN_WEIGHT]
    return math.log(gain / (gain + (rows - hits) * workspace.weights[LOSS_WEIGHT])) if hits else -math.inf


@inline
def _score_candidate(
    index: BitmapIndex, workspace: FoldWorkspace, rows: int, hits: int, log_precision: float, is_growing: bool
) -> float:
    """Return FOIL's information gain while growing, and otherwise the negated cost of the list's errors."""
    if is_growing:
        return hits * (_compute_log_precision(workspace, rows, hits) - log_precision) if hits else -math.inf
    weights = workspace.weights
    loss = (rows - hits) * weights[LOSS_WEIGHT] * (1 + workspace.counters[TOTALS, LOSS_PENALTY])
    return -compute_error_cost(index, workspace, weights[ERRORS] - hits * weights[GAIN_WEIGHT] + loss)


@kernel(no_cpython_wrapper=True)
def fit_gene(
    index: BitmapIndex,
    workspace: FoldWorkspace,
    genes: Ints,
    position: int,
    features: Ints,
    noise: float,
    rng_state: Words,
) -> bool:
    """Set `position` to the best gene on any of `features`, or to none. Returns whether it changed.

    A positive `noise` means that the rule is growing: it maximises information gain, and each feature's
    score is reduced by a random fraction of up to `noise`.
    """
    sets, counters, is_growing = workspace.bitsets, workspace.counters, noise > 0
    rows, hits, order = counters[CONTEXT_COUNTS], counters[HIT_COUNTS], counters[ORDER]
    compute_rule_cover(sets, genes, position, sets[AFFECTED], sets[CONTEXT])
    intersect(sets[HITS], sets[CONTEXT], sets[GAINS])
    context_count = count_intersection(sets[CONTEXT], sets[CONTEXT])
    gains = count_intersection(sets[HITS], sets[HITS])
    log_precision = _compute_log_precision(workspace, context_count, gains)
    loss_weight = workspace.weights[LOSS_WEIGHT]
    break_even_precision = loss_weight / (loss_weight + workspace.weights[GAIN_WEIGHT])
    previous_gene = (genes[position, FEATURE], genes[position, SELECTOR])
    best = (-1, 0)
    best_score = _score_candidate(index, workspace, context_count, gains, log_precision, is_growing)
    for feature in features[: len(features) * (0 < gains < context_count)]:
        if feature != previous_gene[FEATURE] and not can_use_feature(index, genes, position, feature):
            continue
        size, ordered = index.features[feature, SIZE], index.features[feature, ORDERED]
        count_by_value(index.bits, index.features[feature], sets[CONTEXT], sets[HITS], rows, hits)
        counters[TOTALS, EVALUATIONS] += size << ordered
        counters[TOTALS, WORK] += (size + 2) * (sets.shape[1] + 100)
        best_interval = (
            find_best_interval(
                hits, rows, size, gains / context_count if is_growing else break_even_precision
            )
            if ordered
            else 0
        )
        rank_values(hits, rows, 0 if ordered else size, order)
        noise_factor, selector, selected_count, hit_count = 1 - noise * random_uniform(rng_state), 0, 0, 0
        for candidate in range(2 * size - 1 if ordered else size):
            if ordered:
                cut = candidate >> 1
                if cut == size - 1:
                    selector = best_interval
                elif candidate & 1:
                    selector = pack_interval(cut + 1, size - 1)
                else:
                    selector = pack_interval(0, cut)
                low, high = unpack_interval(selector)
                selected_count, hit_count = rows[high + 1] - rows[low], hits[high + 1] - hits[low]
            else:
                selector = selector | 1 << order[candidate]
                selected_count = selected_count + rows[order[candidate]]
                hit_count = hit_count + hits[order[candidate]]
            score = (
                _score_candidate(index, workspace, selected_count, hit_count, log_precision, is_growing)
                * noise_factor
            )
            if score > best_score and not is_growing:
                score -= compute_gene_cost(index, feature, selector)
            if (
                score > best_score
                and selected_count < context_count + (size == 1)
                and (ordered or rows[order[candidate]])
            ):
                class_fractions = workspace.class_fractions[
                    genes[0, SELECTOR], index.features[feature, FIRST_BITSET] :
                ]
                best = (
                    feature,
                    selector if ordered else _add_unseen_values(selector, rows, class_fractions, size),
                )
                best_score = score
    genes[position, FEATURE], genes[position, SELECTOR] = best
    if best != previous_gene and best[FEATURE] >= 0:
        compute_gene_cover(
            index.bits, index.features[best[FEATURE]], best[SELECTOR], sets[GENE_COVERS + position]
        )
    return best != previous_gene


@kernel(no_cpython_wrapper=True)
def meets_requirements(
    log_factorials: Floats, workspace: FoldWorkspace, cover: Words, class_index: int, conditions: int
) -> bool:
    if workspace.violation_register < 0:
        return True
    class_rows, registers = workspace.class_rows[class_index], workspace.registers
    count = count_intersection(cover, class_rows)
    covered = count_intersection(cover, cover)
    concluded = count_intersection(class_rows, class_rows)
    registers[_COUNT, 0] = count * workspace.scale
    registers[_COVERED, 0] = covered * workspace.scale
    registers[_CONCLUDED, 0] = concluded * workspace.scale
    registers[_CONDITIONS, 0], registers[_CLASSES, 0] = conditions, len(workspace.class_rows) - 1
    registers[_P_VALUE, 0] = (
        compute_p_value(log_factorials, count, covered, concluded, workspace.counters[TOTALS, ROWS])
        ** workspace.scale
    )
    execute_program(workspace.code, registers, 1)
    return bool(registers[workspace.violation_register, 0] == 0)
