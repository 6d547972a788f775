"""Generating rows that resemble a table's, and converting rows between levels and an index's bitsets.

A row's level is that of its number or the index of its category, or -1 for no value. Arrays of levels are
indexed by [feature, row], with the index's `antecedent_features` only.
"""

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Ints, Words
from genlore_core.rules.index.bitmap_index import FIRST_BITSET, ORDERED, SIZE, SUBJECT, BitmapIndex

_NEIGHBOR_CANDIDATES = 16  # random rows, of which the nearest is a row's neighbour
_SWAP_PROBABILITY = 0.15  # that a cell is the neighbour's
_MIN_PAIRS = 4096  # of a row and a neighbour; a larger table has one for each row
_MAX_DISTANCE = 255  # between two rows in one feature


def decode_levels(index: BitmapIndex, row_count: int) -> Ints:
    levels = np.full((len(index.antecedent_features), row_count), -1, np.int16)
    for feature_levels, feature in zip(levels, index.features[index.antecedent_features], strict=True):
        # A number's bitsets are cumulative, so the lowest level that holds a row is written last.
        for level in reversed(range(feature[SIZE])):
            rows = index.bits[feature[FIRST_BITSET] + feature[ORDERED] + level]
            feature_levels[bitsets.unpack_bits(rows, row_count)] = level
    return levels


def encode_levels(index: BitmapIndex, levels: Ints) -> Words:
    """Return the `bits` of an index with the same features, and the rows of `levels`."""
    bits = bitsets.allocate_bitsets(len(index.bits), levels.shape[1])
    rows = np.arange(levels.shape[1], dtype=np.int32)
    for feature_levels, feature in zip(levels, index.features[index.antecedent_features], strict=True):
        feature_bits = bits[feature[FIRST_BITSET] + feature[ORDERED] :][: feature[SIZE]]
        targets = np.arange(feature[SIZE], dtype=np.int32)
        bitsets.scatter_rows(feature_levels.astype(np.int32), rows, targets, feature_bits)
        if feature[ORDERED]:
            np.bitwise_or.accumulate(feature_bits, out=feature_bits)
    return bits


def generate_rows(index: BitmapIndex, levels: Ints, row_count: int, rng: np.random.Generator) -> Ints:
    """Cross each row of `levels` in turn with a similar row, as MUNGE does (Buciluă et al., 2006)."""
    features = index.features[index.antecedent_features]
    parents, neighbors = (np.resize(rows, row_count) for rows in _sample_pairs(features, levels, rng))
    # The features that share a column's categories are swapped together.
    subjects = np.unique(features[:, SUBJECT], return_inverse=True)[1]
    is_swapped = (rng.random((subjects.max() + 1, row_count), np.float32) < _SWAP_PROBABILITY)[subjects]
    return np.where(is_swapped, levels.take(neighbors, axis=1), levels.take(parents, axis=1))


def _sample_pairs(features: Ints, levels: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return every row equally often, and a neighbour for each."""
    row_count = levels.shape[1]
    parents = np.tile(np.arange(row_count), -(-_MIN_PAIRS // row_count))
    candidates = rng.integers(row_count, size=(_NEIGHBOR_CANDIDATES, len(parents)))
    distances = np.zeros(candidates.shape, np.int32)
    for feature_levels, feature in zip(levels, features, strict=True):
        differences = np.abs(feature_levels.take(candidates) - feature_levels.take(parents))
        if feature[ORDERED]:
            distances += differences * np.int16(_MAX_DISTANCE // (feature[SIZE] - 1))
        else:
            distances += (differences > 0) * np.int16(_MAX_DISTANCE)
    return parents, candidates[distances.argmin(axis=0), np.arange(len(parents))]
