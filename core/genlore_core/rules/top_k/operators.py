"""Generating an offspring rule by variation and local search."""

import numpy as np

from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.jit import always_inline, kernel
from genlore_core.kernels.rng import random_signed_index, random_uniform
from genlore_core.rules.index.bitmap_index import BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    SELECTOR,
    compute_gene_cover,
    count_conditions,
)
from genlore_core.rules.top_k.hill_climbing import (
    EVALUATIONS,
    STATE,
    USE_ADJUSTED_FITNESS,
    RuleWorkspace,
    refit_gene,
    run_local_search,
)
from genlore_core.rules.top_k.variation import (
    MAX_CANDIDATE_FEATURES,
    apply_variation,
    find_free_position,
    sample_feature,
    sort_genes,
)


@always_inline
def _improve_rule(
    index: BitmapIndex, workspace: RuleWorkspace, genes: Ints, candidate_features: Ints, rng_state: Words
) -> tuple[float, float]:
    """Add the best conditions on sampled features, then run local search. Small samples keep diversity."""
    for position in range(len(genes)):
        if genes[position, FEATURE] >= 0:
            compute_gene_cover(
                index.bits,
                index.features[genes[position, FEATURE]],
                genes[position, SELECTOR],
                workspace.bitsets[position],
            )
    for _ in range(
        random_signed_index(rng_state, len(genes) - count_conditions(genes)) + (count_conditions(genes) == 0)
    ):
        position = find_free_position(genes)
        if position:
            sample_size = int(
                (min(len(index.antecedent_features), len(candidate_features)) * 2)
                ** random_uniform(rng_state)
            )
            features = index.antecedent_features
            if sample_size < len(features):
                features = candidate_features[: min(sample_size, len(candidate_features))]
                for offset in range(len(features)):
                    features[offset] = sample_feature(index.antecedent_features, rng_state)
            refit_gene(index, workspace, genes, position, features)
    return run_local_search(index, workspace, genes) if count_conditions(genes) else (np.inf, -np.inf)


@kernel
def generate_offspring(
    index: BitmapIndex,
    workspace: RuleWorkspace,
    parents: Ints,
    crossover: Floats,
    rng_states: Words,
    genomes: Ints,
    fitness: Floats,
    violation: Floats,
    evaluations: Ints,
) -> None:
    """Generate and evaluate one offspring for each pair of parent genomes."""
    candidate_features = workspace.counters[-1, :MAX_CANDIDATE_FEATURES]
    for child in range(len(genomes)):
        genes, rng_state = genomes[child], rng_states[child]
        workspace.counters[STATE, EVALUATIONS] = 0
        workspace.counters[STATE, USE_ADJUSTED_FITNESS] = (
            random_uniform(rng_state) < workspace.adjusted_fitness_probability
        )
        apply_variation(index, genes, parents[child, 0], parents[child, 1], crossover[child], rng_state)
        violation[child], fitness[child] = _improve_rule(
            index, workspace, genes, candidate_features, rng_state
        )
        evaluations[child] += workspace.counters[STATE, EVALUATIONS]
        sort_genes(genes)
