"""Crossover and mutation. A genome is a consequent, followed by positions for conditions."""

from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.rng import random_signed_index, random_uniform
from genlore_core.rules.index.bitmap_index import REQUIRED, BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    SELECTOR,
    can_use_feature,
    count_conditions,
    sample_selector,
)

MAX_CANDIDATE_FEATURES = 256  # for one added condition
_RANDOM_RULE_PROBABILITY = 0.3  # that an offspring ignores its parents
_NEW_CONSEQUENT_PROBABILITY = 0.1
_SWAP_SIDES_PROBABILITY = 0.1  # that a condition and the consequent are exchanged
_RESAMPLE_REQUIRED_PROBABILITY = 0.5  # for each `must_use` feature
_FIRST_PARENT_GENE_PROBABILITY = 0.65
_SECOND_PARENT_GENE_PROBABILITY = 0.5
_EXTRA_CONDITION_PROBABILITY = 0.6  # that a random rule gets one more random condition


@inline
def find_free_position(genes: Ints) -> int:
    for position in range(1, len(genes)):
        if genes[position, FEATURE] < 0:
            return position
    return 0


@kernel(no_cpython_wrapper=True)
def _add_condition(index: BitmapIndex, genes: Ints, feature: int, selector: int) -> None:
    position = find_free_position(genes)
    if position and feature >= 0 and can_use_feature(index, genes, position, feature):
        genes[position, FEATURE], genes[position, SELECTOR] = feature, selector


@inline
def sample_feature(features: Ints, rng_state: Words) -> int:
    """Sample a feature. Among many, half of the draws favour low indices, which are the frequent items."""
    offset = random_signed_index(rng_state, len(features))
    if len(features) > MAX_CANDIDATE_FEATURES and random_uniform(rng_state) < 0.5:
        offset = int(len(features) ** random_uniform(rng_state)) - 1
    return features[offset]  # type: ignore[no-any-return]


@inline
def apply_variation(
    index: BitmapIndex,
    genes: Ints,
    first_parent: Ints,
    second_parent: Ints,
    crossover: float,
    rng_state: Words,
) -> None:
    """Write to `genes` a mutated and possibly crossed copy of `first_parent`, or a random rule."""
    is_random = first_parent[0, FEATURE] < 0 or random_uniform(rng_state) < _RANDOM_RULE_PROBABILITY
    is_crossed = random_uniform(rng_state) < crossover
    genes[:, FEATURE] = -1
    genes[0, FEATURE], genes[0, SELECTOR] = first_parent[0, FEATURE], first_parent[0, SELECTOR]
    if is_random or random_uniform(rng_state) < _NEW_CONSEQUENT_PROBABILITY:
        genes[0, FEATURE] = sample_feature(index.consequent_features, rng_state)
        genes[0, SELECTOR] = sample_selector(index.features[genes[0, FEATURE]], rng_state)
    elif (
        len(index.antecedent_features) == len(index.consequent_features) == len(index.features)
        and random_uniform(rng_state) < _SWAP_SIDES_PROBABILITY
    ):
        swapped_position = 1 + random_signed_index(rng_state, max(count_conditions(first_parent), 1))
        if first_parent[swapped_position, FEATURE] >= 0:
            genes[0, FEATURE] = first_parent[swapped_position, FEATURE]
            genes[0, SELECTOR] = first_parent[swapped_position, SELECTOR]
            _add_condition(index, genes, first_parent[0, FEATURE], first_parent[0, SELECTOR])
    for feature in index.antecedent_features:
        if (
            index.features[feature, REQUIRED]
            and (is_random or random_uniform(rng_state) < _RESAMPLE_REQUIRED_PROBABILITY)
            and count_conditions(genes) < len(genes) - 1
        ):
            _add_condition(index, genes, feature, sample_selector(index.features[feature], rng_state))
    for position in range(1, 0 if is_random else len(genes)):
        if random_uniform(rng_state) < _FIRST_PARENT_GENE_PROBABILITY:
            _add_condition(index, genes, first_parent[position, FEATURE], first_parent[position, SELECTOR])
        if is_crossed and random_uniform(rng_state) < _SECOND_PARENT_GENE_PROBABILITY:
            _add_condition(index, genes, second_parent[position, FEATURE], second_parent[position, SELECTOR])
    added_count = random_signed_index(rng_state, 2)
    if random_uniform(rng_state) < _EXTRA_CONDITION_PROBABILITY and is_random:
        added_count += 1
    for _ in range(added_count):
        feature = sample_feature(index.antecedent_features, rng_state)
        _add_condition(index, genes, feature, sample_selector(index.features[feature], rng_state))


@inline
def sort_genes(genes: Ints) -> None:
    """Sort the conditions, so that equal rules have equal genomes."""
    for position in range(1, len(genes)):
        genes[position, SELECTOR] *= genes[position, FEATURE] >= 0
        while position > 1 and genes[position, FEATURE] > genes[position - 1, FEATURE]:
            for part in range(2):
                genes[position, part], genes[position - 1, part] = (
                    genes[position - 1, part],
                    genes[position, part],
                )
            position -= 1
