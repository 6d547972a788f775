"""Gradient boosting (Friedman, 2001) of small trees with random splits.

Random thresholds make the sum smooth, which suits small and noisy tables. Each tree is oblivious: all its
nodes at one depth have the same split. Class 0 is the reference, whose score is always 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import inline, kernel

_FEATURE, _LOW, _HIGH = range(3)  # of a split, which tests _LOW <= level <= _HIGH
_GRADIENT, _HESSIAN = range(2)
_MAX_LEVEL = 1 << 16
_ROWS_PER_SPLIT = 32  # random rows, among which to find two that differ in the split's feature


@dataclass(frozen=True)
class BoostingParams:
    tree_count: int = 200
    depth: int = 2
    candidate_count: int = 8
    """The random splits of which the best is used, at each depth."""
    learning_rate: float = 0.1
    l2_penalty: float = 10.0
    """Added to a leaf's Hessian."""


class Ensemble(NamedTuple):
    splits: Ints
    """[tree, depth]: a feature and an interval of its levels."""
    leaf_values: Floats
    """[tree, class - 1, leaf]."""
    intercepts: Floats
    """[class, 1]."""

    def predict_probabilities(self, levels: Ints) -> Floats:
        """Return the probabilities by [class, row], for `levels` by [feature, row]."""
        scores = self.intercepts.repeat(levels.shape[1], axis=1)
        _add_trees(levels, self.splits, self.leaf_values, np.empty(levels.shape[1], np.int32), scores[1:])
        return _compute_softmax(scores)


def fit_ensemble(
    levels: Ints, is_ordered: Ints, weighted_labels: Floats, params: BoostingParams, rng: np.random.Generator
) -> Ensemble:
    """Minimise the weighted log loss.

    Args:
        levels: [feature, row]: the level of a number or the index of a category, or -1 for no value.
        is_ordered: Whether each feature is a number.
        weighted_labels: [class, row]: the row's weight for its own class, and otherwise 0.
        params: The ensemble's size and regularisation.
        rng: Draws the candidate splits.
    """
    (class_count, row_count), weights = weighted_labels.shape, weighted_labels.sum(axis=0)
    candidates = _sample_splits(levels, is_ordered, params, rng)
    splits = np.empty((params.tree_count, params.depth, 3), np.int64)
    leaf_values = np.empty((params.tree_count, class_count - 1, 1 << params.depth))
    log_totals = np.log(weighted_labels.sum(axis=1, keepdims=True) + 1)
    ensemble = Ensemble(splits, leaf_values, log_totals - log_totals[0])
    scores, leaves = ensemble.intercepts.repeat(row_count, axis=1), np.empty(row_count, np.int32)
    sums = np.empty((2, 1 << params.depth))
    for tree in range(params.tree_count):
        probabilities, tree_slice = _compute_softmax(scores)[1:], slice(tree, tree + 1)
        expected = weights * probabilities
        derivatives = np.array([weighted_labels[1:] - expected, expected * (1 - probabilities)])
        _fit_tree(
            levels,
            candidates[tree],
            derivatives,
            params.l2_penalty,
            leaves,
            sums,
            splits[tree],
            leaf_values[tree],
        )
        leaf_values[tree] *= params.learning_rate
        _add_trees(levels, splits[tree_slice], leaf_values[tree_slice], leaves, scores[1:])
    return ensemble


def _compute_softmax(scores: Floats) -> Floats:
    exponentials = np.exp(scores - scores.max(axis=0))
    return np.asarray(exponentials / exponentials.sum(axis=0))


def _sample_splits(levels: Ints, is_ordered: Ints, params: BoostingParams, rng: np.random.Generator) -> Ints:
    """Return splits by [tree, depth, candidate]. Each separates two random rows."""
    shape = params.tree_count, params.depth, params.candidate_count
    features = rng.integers(len(levels), size=shape)
    values = levels[features, rng.integers(levels.shape[1], size=(_ROWS_PER_SPLIT, *shape))].astype(np.int64)
    other = np.take_along_axis(values, (values != values[0]).argmax(axis=0)[None], axis=0)[0]
    lows = np.where(is_ordered[features], (values[0] + other) // 2 + 1, other)
    return np.stack([features, lows, np.where(is_ordered[features], _MAX_LEVEL, lows)], axis=-1)


@inline
def _get_child(leaf: int, level: int, low: int, high: int) -> int:
    return 2 * leaf + ((level >= low) & (level <= high))


@kernel(no_cpython_wrapper=True)
def _split_leaves(levels: Ints, split: Ints, leaves: Ints) -> None:
    values, low, high = levels[split[_FEATURE]], split[_LOW], split[_HIGH]
    for row in range(len(leaves)):
        leaves[row] = _get_child(leaves[row], values[row], low, high)


@kernel(no_cpython_wrapper=True)
def _evaluate_split(
    levels: Ints, split: Ints, derivatives: Floats, l2_penalty: float, leaves: Ints, sums: Floats, out: Floats
) -> float:
    """Write the Newton step of each leaf after `split` to `out`, and return the second-order gain."""
    values, low, high, gain = levels[split[_FEATURE]], split[_LOW], split[_HIGH], 0.0
    gradient_sums, hessian_sums = sums[_GRADIENT], sums[_HESSIAN]
    for class_index in range(len(out)):
        gradients, hessians = derivatives[_GRADIENT, class_index], derivatives[_HESSIAN, class_index]
        for leaf in range(len(gradient_sums)):
            gradient_sums[leaf], hessian_sums[leaf] = 0.0, l2_penalty
        for row in range(len(leaves)):
            child = np.uint32(_get_child(leaves[row], values[row], low, high))
            gradient_sums[child] += gradients[row]
            hessian_sums[child] += hessians[row]
        for leaf in range(len(gradient_sums)):
            out[class_index, leaf] = gradient_sums[leaf] / hessian_sums[leaf]
            gain += gradient_sums[leaf] * out[class_index, leaf]
    return gain


@kernel
def _fit_tree(
    levels: Ints,
    candidates: Ints,
    derivatives: Floats,
    l2_penalty: float,
    leaves: Ints,
    sums: Floats,
    splits: Ints,
    leaf_values: Floats,
) -> None:
    """Write the best of `candidates` at each depth to `splits`, and the Newton steps to `leaf_values`."""
    leaves[:] = 0
    for depth in range(len(splits)):
        best_split, max_gain = candidates[depth, 0], -1.0
        for candidate in range(candidates.shape[1]):
            split = candidates[depth, candidate]
            gain = _evaluate_split(levels, split, derivatives, l2_penalty, leaves, sums, leaf_values)
            if gain > max_gain:
                best_split, max_gain = split, gain
        if depth == len(splits) - 1:
            _evaluate_split(levels, best_split, derivatives, l2_penalty, leaves, sums, leaf_values)
        for field in range(len(best_split)):
            splits[depth, field] = best_split[field]
        _split_leaves(levels, best_split, leaves)


@kernel
def _add_trees(levels: Ints, splits: Ints, leaf_values: Floats, leaves: Ints, scores: Floats) -> None:
    for tree in range(len(splits)):
        leaves[:] = 0
        for depth in range(splits.shape[1]):
            _split_leaves(levels, splits[tree, depth], leaves)
        for class_index in range(len(scores)):
            for row in range(len(leaves)):
                scores[class_index, row] += leaf_values[tree, class_index, leaves[row]]
