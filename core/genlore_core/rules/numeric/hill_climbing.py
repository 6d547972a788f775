"""The local search of a subgroup, which replaces one condition at a time with the best one.

The selector of a genome's first gene is 1 if the subgroup's mean is low, and 0 if it is high.
"""

import math
from typing import NamedTuple

from genlore_core.formula.interpreter import execute_program
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.rng import random_signed_index, random_uniform
from genlore_core.rules.index.bitmap_index import REQUIRED, BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    NO_POSITION,
    SELECTOR,
    can_use_feature,
    compute_selector_cost,
    count_conditions,
)
from genlore_core.rules.numeric.candidates import (
    CONTEXT,
    COVER,
    EVALUATIONS,
    Workspace,
    compute_cover,
    count_scores,
    evaluate_candidates,
    list_candidates,
    list_rows,
    sum_rows,
)
from genlore_core.rules.numeric.objective import MEAN_SHIFT
from genlore_core.rules.numeric.rank_test import (
    approximate_surprisal,
    compute_score_moments,
    compute_surprisal_deficit,
)
from genlore_core.rules.numeric.target import ROWS, SCORE, VALUE, TargetIndex
from genlore_core.rules.top_k.hill_climbing import compute_prior_cost
from genlore_core.rules.top_k.variation import apply_variation, sample_feature, sort_genes

_MAX_CANDIDATE_FEATURES = 64  # for one condition
_MAX_PASSES = 3  # over the conditions of one rule
_TYPICAL_SIZE_COST = 3.0  # the nats by which `approximate_surprisal` exceeds the bound, for normal scores
_LOG_MARGIN_RANGE = (-0.15, 1.4)
_RELATIVE_TOLERANCE = 1e-9


class SubgroupCriteria(NamedTuple):
    min_surprisal: float
    """−log of the family-wise error rate; -inf disables the tests."""
    max_overlap: float
    required_count: int
    """The number of `must_use` columns."""


class _Choice(NamedTuple):
    violation: float
    fitness: float
    feature: int
    selector: int


@inline
def compute_min_surprisal(index: BitmapIndex, criteria: SubgroupCriteria, genes: Ints) -> float:
    """Return the rule's share of the error rate, for one of the two directions, as a surprisal."""
    return criteria.min_surprisal + math.log(2) + compute_prior_cost(index, genes, 0)


@inline
def get_direction(genes: Ints) -> float:
    return -1.0 if genes[0, SELECTOR] else 1.0


@inline
def _get_sign(shift: float) -> float:
    return 1.0 if shift >= 0 else -1.0


@kernel(no_cpython_wrapper=True)
def _choose_candidate(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    candidate_count: int,
    feature: int,
    min_surprisal: float,
    margin: float,
    sign: float,
    best: _Choice,
) -> _Choice:
    """Return the best evaluated candidate, or `best`. Feature -1 has one candidate: no condition.

    `min_surprisal` omits the selector's cost. The workspace's `histogram` is the context's.
    """
    sums, registers = workspace.sums, workspace.registers
    table_moments = compute_score_moments(target.histogram)
    context_moments = compute_score_moments(workspace.histogram)
    min_fitness = best.fitness + _RELATIVE_TOLERANCE * abs(best.fitness)
    for candidate in range(candidate_count):
        fitness, violation = registers[target.outputs[0], candidate], registers[target.outputs[1], candidate]
        rows, score_sum = sums[ROWS, candidate], sums[SCORE, candidate]
        if violation > best.violation or (violation == best.violation and fitness <= min_fitness):
            continue
        if feature >= 0 and not 0 < rows < context_moments[0]:
            continue
        violation += sign != _get_sign(sums[VALUE, candidate])
        required_surprisal, selector = min_surprisal, 0
        surprisal = approximate_surprisal(table_moments, rows, score_sum, sign)
        if feature >= 0:
            selector = workspace.selectors[candidate]
            surprisal = min(surprisal, approximate_surprisal(context_moments, rows, score_sum, sign))
            required_surprisal += compute_selector_cost(index, feature, selector)
        if min_surprisal > -math.inf:
            violation += max(1 - surprisal / (margin * (required_surprisal + _TYPICAL_SIZE_COST)), 0.0)
        if violation < best.violation or (violation == best.violation and fitness > min_fitness):
            best = _Choice(violation, fitness, feature, selector)
            min_fitness = fitness + _RELATIVE_TOLERANCE * abs(fitness)
    return best


@kernel(no_cpython_wrapper=True)
def _refit_gene(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    criteria: SubgroupCriteria,
    genes: Ints,
    position: int,
    new_feature_count: int,
    margin: float,
    rng_state: Words,
) -> bool:
    """Set `position` to the best gene on its feature or on sampled ones, or none. Returns if it changed."""
    previous_feature, previous_selector = genes[position, FEATURE], genes[position, SELECTOR]
    is_required = previous_feature >= 0 and index.features[previous_feature, REQUIRED] > 0
    compute_cover(index, genes, position, target.rows, workspace.bitsets, CONTEXT)
    rows = list_rows(workspace.bitsets[CONTEXT], target.rows, workspace.row_indices)
    count_scores(target.row_values, rows, workspace.histogram)
    genes[position, FEATURE] = -1
    other_count, best = count_conditions(genes), _Choice(math.inf, -1e308, -1, 0)
    features, sign = index.antecedent_features, get_direction(genes)
    for step in range(-2, 0 if is_required else min(new_feature_count, len(features))):
        if step < 0:
            feature = previous_feature if step == -1 else -1
        else:
            feature = (
                features[step] if new_feature_count >= len(features) else sample_feature(features, rng_state)
            )
        genes[position, FEATURE], genes[position, SELECTOR] = feature, 0
        if step == -2 and other_count and not is_required:
            count, selector_cost = 1, 0.0
            sum_rows(target.row_values, rows, workspace.sums, 0)
        elif (
            feature >= 0
            and (step < 0 or feature != previous_feature)
            and can_use_feature(index, genes, position, feature)
        ):
            selector = previous_selector if step < 0 else -1
            count = list_candidates(index, target, workspace, target.row_values, rows, feature, selector)
            selector_cost = compute_selector_cost(index, feature, 0)
        else:
            continue
        evaluate_candidates(target, workspace, count, other_count + (feature >= 0))
        min_surprisal = compute_min_surprisal(index, criteria, genes) - selector_cost
        best = _choose_candidate(index, target, workspace, count, feature, min_surprisal, margin, sign, best)
    genes[position, FEATURE], genes[position, SELECTOR] = best.feature, best.selector
    return best.feature != previous_feature or (best.feature >= 0 and best.selector != previous_selector)


@inline
def _is_mirror_fitter(target: TargetIndex, workspace: Workspace, fitness: float) -> bool:
    """Return whether the objective prefers the opposite shift, as `maximize: mean` does to a low mean."""
    registers = workspace.registers
    registers[MEAN_SHIFT, 0] = -registers[MEAN_SHIFT, 0]
    execute_program(target.code, registers, 1)
    min_fitness = fitness + _RELATIVE_TOLERANCE * abs(fitness)
    return bool(registers[target.outputs[1], 0] == 0 and registers[target.outputs[0], 0] > min_fitness)


@inline
def _evaluate_subgroup(
    index: BitmapIndex, target: TargetIndex, workspace: Workspace, criteria: SubgroupCriteria, genes: Ints
) -> tuple[float, float]:
    """Set the direction, and return the violation and the fitness, by the exact tests."""
    sets, sums = workspace.bitsets, workspace.sums
    compute_cover(index, genes, NO_POSITION, target.rows, sets, COVER)
    sum_rows(target.row_values, list_rows(sets[COVER], target.rows, workspace.row_indices), sums, 0)
    genes[0, SELECTOR] = sums[VALUE, 0] < 0
    if not (count_conditions(genes) and sums[ROWS, 0]):
        return math.inf, -math.inf
    evaluate_candidates(target, workspace, 1, count_conditions(genes))
    fitness, violation = workspace.registers[target.outputs[0], 0], workspace.registers[target.outputs[1], 0]
    violation += _is_mirror_fitter(target, workspace, fitness)
    min_surprisal, missing_count = compute_min_surprisal(index, criteria, genes), criteria.required_count
    # Position 0 tests the rule against the table, and any other tests a condition given the others.
    for position in range(len(genes)):
        if genes[position, FEATURE] >= 0:
            missing_count -= position > 0 and index.features[genes[position, FEATURE], REQUIRED] > 0
            histogram = workspace.histogram if position else target.histogram
            if position:
                compute_cover(index, genes, position, target.rows, sets, CONTEXT)
                count_scores(
                    target.row_values, list_rows(sets[CONTEXT], target.rows, workspace.row_indices), histogram
                )
            violation += compute_surprisal_deficit(
                histogram, sums[ROWS, 0], sums[SCORE, 0], _get_sign(sums[VALUE, 0]), min_surprisal
            )
    return violation + missing_count, fitness


@inline
def _run_local_search(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    criteria: SubgroupCriteria,
    genes: Ints,
    rng_state: Words,
) -> None:
    """Add conditions on sampled features, then refit each condition. Small samples keep diversity."""
    # The approximate test errs by a factor that depends on the ties, so each offspring guesses one.
    low, high = _LOG_MARGIN_RANGE
    margin = math.exp(low + (high - low) * random_uniform(rng_state) ** 3)
    max_feature_count = min(2 * len(index.antecedent_features), _MAX_CANDIDATE_FEATURES)
    position_count, unchanged_count = len(genes) - 1, 0
    addition_count = random_signed_index(rng_state, len(genes) - count_conditions(genes))
    addition_count = max(addition_count, count_conditions(genes) == 0)
    first_step = count_conditions(genes)  # the first free position
    for step in range(first_step, first_step + (_MAX_PASSES + 1) * position_count):
        position, new_feature_count = 1 + step % position_count, 0
        if genes[position, FEATURE] < 0 and addition_count:
            new_feature_count = int(max_feature_count ** random_uniform(rng_state))
            addition_count -= 1
        has_changed = (new_feature_count > 0 or genes[position, FEATURE] >= 0) and _refit_gene(
            index, target, workspace, criteria, genes, position, new_feature_count, margin, rng_state
        )
        unchanged_count = 1 if has_changed else unchanged_count + 1
        if unchanged_count >= position_count:
            break


@kernel
def generate_subgroups(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    criteria: SubgroupCriteria,
    parents: Ints,
    crossover: Floats,
    rng_states: Words,
    genomes: Ints,
    fitness: Floats,
    violation: Floats,
    evaluations: Ints,
) -> None:
    """Generate and evaluate one offspring for each pair of parent genomes."""
    for child in range(len(genomes)):
        genes, rng_state = genomes[child], rng_states[child]
        workspace.counters[EVALUATIONS] = 0
        apply_variation(index, genes, parents[child, 0], parents[child, 1], crossover[child], rng_state)
        # The search keeps one direction; otherwise the stronger one would take over every offspring.
        if genes[0, SELECTOR] != parents[child, 0, 0, SELECTOR]:
            genes[0, SELECTOR] = random_signed_index(rng_state, 2)
        _run_local_search(index, target, workspace, criteria, genes, rng_state)
        violation[child], fitness[child] = _evaluate_subgroup(index, target, workspace, criteria, genes)
        evaluations[child] += workspace.counters[EVALUATIONS]
        sort_genes(genes)
