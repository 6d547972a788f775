"""Improving an ordered rule list by ruin and recreate."""

import math

import numpy as np

from genlore_core.kernels.arrays import Ints, Words
from genlore_core.kernels.bitsets import count_intersection, popcount
from genlore_core.kernels.jit import always_inline, inline, kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.kernels.rng import random_signed_index, random_uniform
from genlore_core.rules.index.bitmap_index import BitmapIndex
from genlore_core.rules.index.genes import (
    FEATURE,
    NO_POSITION,
    SELECTOR,
    count_conditions,
    sample_selector,
)
from genlore_core.rules.rule_list.list_genome import (
    copy_list,
    copy_rule,
    count_rules,
    insert_rule,
    remove_rule,
)
from genlore_core.rules.rule_list.rule_fitting import (
    AFFECTED,
    CANDIDATE_FEATURES,
    ERRORS,
    GAIN_WEIGHT,
    GAINS,
    LOSS_PENALTY,
    LOSS_WEIGHT,
    REMAINING,
    ROWS,
    TOTALS,
    WORK,
    FoldWorkspace,
    compute_error_cost,
    compute_rule_cost,
    compute_rule_cover,
    fit_gene,
    load_rule,
    meets_requirements,
    sum_weights,
)

_MAX_FAILED_INSERTIONS = 3  # rejected rules that end the recreate step
_MAX_CANDIDATE_FEATURES = 64  # for one condition
_MAX_REFIT_PASSES = 3  # over the conditions of one rule
_TEMPERATURE = 2.0  # of the acceptance test, in nats
_ITERATION_WORK = 1000  # the fixed work charged for one iteration
_MAX_WORK_OVERRUN = 3  # a recreate step stops at this multiple of the work budget

# The ruin move is chosen by comparing one uniform draw with these cumulative probabilities.
# Above the last, up to `_MAX_REMOVED_RULES` random rules are removed.
_CLEAR_LIST_THRESHOLD = 0.025
_CHANGE_DEFAULT_THRESHOLD = 0.05
_COPY_DONOR_RULE_THRESHOLD = 0.15
_MOVE_RULE_THRESHOLD = 0.35
_CHANGE_CONDITION_THRESHOLD = 0.55
_MAX_REMOVED_RULES = 3
_KEEP_EMPTY_LIST_PROBABILITY = 0.9

_LATE_INSERTION_PROBABILITY = 0.8  # otherwise a rule is inserted at the front
_LOSS_PENALTY_PROBABILITY = 0.3  # that a recreate step penalises the rows that a new rule misclassifies
_MAX_LOSS_PENALTY = 15


@inline
def _sum_error_weights(workspace: FoldWorkspace) -> float:
    correct_rows = workspace.correct_rows[0]
    return float(workspace.counters[TOTALS, ROWS] - sum_weights(workspace, correct_rows, correct_rows))


@kernel(no_cpython_wrapper=True)
def _evaluate_list(index: BitmapIndex, workspace: FoldWorkspace, rules: Ints) -> float:
    """Compute the workspace's `covers` and `correct_rows`, and return the list's description length."""
    size, cost = count_rules(rules), 0.0
    copy_array(workspace.class_rows[rules[size, 0, SELECTOR]], workspace.correct_rows[size])
    for rule in range(size - 1, -1, -1):
        cover = workspace.covers[rule]
        class_rows = workspace.class_rows[rules[rule, 0, SELECTOR]]
        later_correct = workspace.correct_rows[rule + 1]
        load_rule(index, workspace, rules[rule])
        compute_rule_cover(workspace.bitsets, rules[rule], NO_POSITION, workspace.class_rows[-1], cover)
        correct_rows = workspace.correct_rows[rule]
        for word_index in range(len(cover)):
            correct_rows[word_index] = (cover[word_index] & class_rows[word_index]) | (
                later_correct[word_index] & ~cover[word_index]
            )
        cost += compute_rule_cost(index, workspace, rules[rule])
    workspace.counters[TOTALS, WORK] += size * 8 * (workspace.bitsets.shape[1] + 100)
    return cost + compute_error_cost(index, workspace, _sum_error_weights(workspace))


@kernel(no_cpython_wrapper=True)
def _mark_affected_rows(
    workspace: FoldWorkspace, class_index: int, later_correct: Words, include_correct: bool
) -> None:
    """Set GAINS, AFFECTED and their weights.

    With `include_correct`, GAINS includes rows that later rules get right.
    """
    sets, class_rows = workspace.bitsets, workspace.class_rows[class_index]
    remaining_rows = sets[REMAINING]
    gains = sets[GAINS]
    affected_rows = sets[AFFECTED]
    exclusion_mask = np.uint64(include_correct) - np.uint64(1)
    for word_index in range(len(remaining_rows)):
        gains[word_index] = (
            remaining_rows[word_index]
            & class_rows[word_index]
            & ~(later_correct[word_index] & exclusion_mask)
        )
        affected_rows[word_index] = gains[word_index] | (
            remaining_rows[word_index] & later_correct[word_index] & ~class_rows[word_index]
        )
    if workspace.is_weighted:
        gain_weight, gain_count = workspace.class_weights[class_index], count_intersection(gains, gains)
        loss_count = count_intersection(affected_rows, affected_rows) - gain_count
        total_loss = sum_weights(workspace, affected_rows, affected_rows) - gain_count * gain_weight
        workspace.weights[GAIN_WEIGHT] = gain_weight
        workspace.weights[LOSS_WEIGHT] = total_loss / loss_count if loss_count else 1.0


@inline
def _remove_covered_rows(remaining_rows: Words, cover: Words, class_rows: Words) -> int:
    """Remove `cover` from `remaining_rows`, and return how many removed rows are in the class."""
    correct_count = 0
    for word_index in range(len(remaining_rows)):
        correct_count += popcount(remaining_rows[word_index] & cover[word_index] & class_rows[word_index])
        remaining_rows[word_index] &= ~cover[word_index]
    return correct_count


@kernel(no_cpython_wrapper=True)
def _sample_features(features: Ints, scratch: Ints, rng_state: Words) -> int:
    """Fill `scratch` with all features, or a sample if there are too many. Returns the count."""
    count = min(len(features), _MAX_CANDIDATE_FEATURES)
    for offset in range(count):
        sampled_index = (
            int((len(features) + 1) ** random_uniform(rng_state)) - 1
            if offset % 2
            else random_signed_index(rng_state, len(features))
        )
        scratch[offset] = features[offset if count == len(features) else sampled_index]
    return count


@kernel(no_cpython_wrapper=True)
def _refit_rule(
    index: BitmapIndex,
    workspace: FoldWorkspace,
    genes: Ints,
    cover: Words,
    free_position: int,
    rng_state: Words,
) -> bool:
    """Refit the current rule, trying other features at `free_position`. Returns whether to retain it."""
    candidate_features = workspace.counters[CANDIDATE_FEATURES]
    unchanged_count = 0
    step = free_position or random_signed_index(rng_state, len(genes))
    for _ in range(_MAX_REFIT_PASSES * len(genes)):
        position, count = step % len(genes), 0
        if position == free_position > 0:
            count = _sample_features(index.antecedent_features, candidate_features, rng_state)
            free_position = 0
        if position and genes[position, FEATURE] >= 0:
            candidate_features[count], count = genes[position, FEATURE], count + 1
        unchanged_count = (
            1
            if count
            and fit_gene(index, workspace, genes, position, candidate_features[:count], 0.0, rng_state)
            else unchanged_count + 1
        )
        step += 1
        if unchanged_count == len(genes):
            break
    compute_rule_cover(workspace.bitsets, genes, NO_POSITION, workspace.class_rows[-1], cover)
    errors = workspace.weights[ERRORS]
    new_errors = (
        errors
        + sum_weights(workspace, cover, workspace.bitsets[AFFECTED])
        - 2 * workspace.weights[GAIN_WEIGHT] * count_intersection(cover, workspace.bitsets[GAINS])
    )
    new_cost = compute_error_cost(index, workspace, new_errors) + compute_rule_cost(index, workspace, genes)
    reduces_cost = new_cost < compute_error_cost(index, workspace, errors)
    conditions = count_conditions(genes)
    return (
        reduces_cost
        and conditions > 0
        and meets_requirements(index.log_factorials, workspace, cover, genes[0, SELECTOR], conditions)
    )


@inline
def _choose_default_class(workspace: FoldWorkspace, default_rule: Ints) -> None:
    """Conclude the class with the most weight in the REMAINING rows. A tie keeps the current class."""
    current_class, max_weight = default_rule[0, SELECTOR], -1.0
    for class_index in range(len(workspace.class_weights)):
        row_count = count_intersection(workspace.bitsets[REMAINING], workspace.class_rows[class_index])
        weight = row_count * workspace.class_weights[class_index]
        if weight > max_weight or (weight == max_weight and class_index == current_class):
            default_rule[0, SELECTOR], max_weight = class_index, weight


@always_inline
def _refit_list(index: BitmapIndex, workspace: FoldWorkspace, rules: Ints, rng_state: Words) -> None:
    """Refit each rule, drop those that add cost, and choose the default. Call `_evaluate_list` first."""
    remaining_rows = workspace.bitsets[REMAINING]
    size = count_rules(rules)
    retained_count = 0
    remaining_weight = float(workspace.counters[TOTALS, ROWS])
    copy_array(workspace.class_rows[-1], remaining_rows)
    for rule in range(size):
        genes = rules[retained_count]
        class_index = rules[rule, 0, SELECTOR]
        later_correct = workspace.correct_rows[rule + 1]
        copy_rule(genes, rules[rule])
        load_rule(index, workspace, genes)
        _mark_affected_rows(workspace, class_index, later_correct, False)
        workspace.weights[ERRORS] = remaining_weight - sum_weights(workspace, remaining_rows, later_correct)
        free_position = (
            random_signed_index(rng_state, len(genes)) if random_uniform(rng_state) * size < 2 else 0
        )
        if _refit_rule(index, workspace, genes, workspace.covers[retained_count], free_position, rng_state):
            remaining_weight -= workspace.class_weights[class_index] * _remove_covered_rows(
                remaining_rows, workspace.covers[retained_count], workspace.class_rows[class_index]
            )
            retained_count = retained_count + 1
    copy_rule(rules[retained_count], rules[size])
    _choose_default_class(workspace, rules[retained_count])


@inline
def _sample_misclassified_class(workspace: FoldWorkspace, rng_state: Words) -> int:
    """Return the class of a misclassified row, sampled by weight, or -1 if there is none."""
    selected_class, total_weight = -1, 0.0
    for class_index in range(len(workspace.class_rows) - 1):
        class_rows = workspace.class_rows[class_index]
        misclassified_count = count_intersection(class_rows, class_rows) - count_intersection(
            class_rows, workspace.correct_rows[0]
        )
        weight = misclassified_count * workspace.class_weights[class_index]
        total_weight += weight
        selected_class = class_index if random_uniform(rng_state) * total_weight < weight else selected_class
    return selected_class


@always_inline
def _try_insert_rule(
    index: BitmapIndex, workspace: FoldWorkspace, rules: Ints, class_index: int, rng_state: Words
) -> bool:
    """Grow a rule at a random index, and insert it if it lowers the cost. Call `_evaluate_list` first."""
    size = count_rules(rules)
    genes = rules[-1]
    remaining_rows = workspace.bitsets[REMAINING]
    class_rows = workspace.class_rows[class_index]
    copy_array(workspace.class_rows[-1], remaining_rows)
    rule_index = 0
    misclassified_count = count_intersection(class_rows, class_rows) - count_intersection(
        class_rows, workspace.correct_rows[0]
    )
    # Choose the last position that some of the class's misclassified rows still reach.
    min_misclassified_count = (
        misclassified_count * random_uniform(rng_state)
        if random_uniform(rng_state) < _LATE_INSERTION_PROBABILITY
        else float(misclassified_count)
    )
    while rule_index < size:
        cover, correct_rows = workspace.covers[rule_index], workspace.correct_rows[0]
        for word_index in range(len(remaining_rows)):
            misclassified_count -= popcount(
                remaining_rows[word_index]
                & cover[word_index]
                & class_rows[word_index]
                & ~correct_rows[word_index]
            )
        if misclassified_count <= min_misclassified_count:
            break
        _remove_covered_rows(remaining_rows, cover, class_rows)
        rule_index += 1
    copy_rule(genes, rules[size])
    genes[0, SELECTOR] = class_index
    _mark_affected_rows(
        workspace, class_index, workspace.correct_rows[rule_index], random_uniform(rng_state) < 0.5
    )
    candidate_features = workspace.counters[CANDIDATE_FEATURES]
    noise = 0.01 + 0.99 * random_uniform(rng_state)
    for position in range(1, len(genes)):
        count = _sample_features(index.antecedent_features, candidate_features, rng_state)
        if not fit_gene(index, workspace, genes, position, candidate_features[:count], noise, rng_state):
            break
    _mark_affected_rows(workspace, class_index, workspace.correct_rows[rule_index], False)
    workspace.weights[ERRORS] = _sum_error_weights(workspace)
    if size < len(rules) - 2 and _refit_rule(
        index, workspace, genes, workspace.covers[-1], random_signed_index(rng_state, len(genes)), rng_state
    ):
        insert_rule(rules, rule_index, genes)
        return True
    return False


@inline
def _ruin_list(index: BitmapIndex, rules: Ints, donor: Ints, class_count: int, rng_state: Words) -> None:
    size, move = count_rules(rules), random_uniform(rng_state)
    rule_index, moved_rule = random_signed_index(rng_state, size), rules[-1]
    if size == 0 and move < _KEEP_EMPTY_LIST_PROBABILITY:
        return
    if move < _CHANGE_DEFAULT_THRESHOLD or size == 0:
        class_index = rules[size, 0, SELECTOR] = random_signed_index(rng_state, class_count)
        for rule in range(size - 1, -1, -1):
            if rules[rule, 0, SELECTOR] == class_index or move < _CLEAR_LIST_THRESHOLD:
                remove_rule(rules, rule)
    elif move < _COPY_DONOR_RULE_THRESHOLD and count_rules(donor):
        insert_rule(
            rules,
            random_signed_index(rng_state, size + 1),
            donor[random_signed_index(rng_state, count_rules(donor))],
        )
    elif move < _MOVE_RULE_THRESHOLD:
        copy_rule(moved_rule, rules[rule_index])
        remove_rule(rules, rule_index)
        insert_rule(rules, random_signed_index(rng_state, size), moved_rule)
    elif move < _CHANGE_CONDITION_THRESHOLD and count_conditions(rules[rule_index]) > 1:
        genes = rules[rule_index, 1 + random_signed_index(rng_state, len(moved_rule) - 1)]
        if genes[FEATURE] >= 0 and random_uniform(rng_state) < 0.5:
            genes[SELECTOR] = sample_selector(index.features[genes[FEATURE]], rng_state)
        else:
            genes[FEATURE] = -1
    else:
        for _ in range(min(1 + random_signed_index(rng_state, _MAX_REMOVED_RULES), size)):
            remove_rule(rules, random_signed_index(rng_state, count_rules(rules)))


@kernel
def improve_list(
    index: BitmapIndex,
    workspace: FoldWorkspace,
    best: Ints,
    donor: Ints,
    scratch: Ints,
    work_budget: int,
    rng_state: Words,
) -> float:
    """Improve `best` in place until `work_budget` is spent, and return its description length.

    Some ruin moves copy a rule from `donor`. The Metropolis criterion accepts slightly worse lists, to
    escape local optima.
    """
    current, trial = scratch[0], scratch[1]
    best_cost = cost = _evaluate_list(index, workspace, best)
    copy_list(current, best)
    while workspace.counters[TOTALS, WORK] < work_budget:
        copy_list(trial, current)
        _ruin_list(index, trial, donor, len(workspace.class_rows) - 1, rng_state)
        workspace.counters[TOTALS, WORK] += _ITERATION_WORK
        _evaluate_list(index, workspace, trial)
        # A loss penalty yields nearly pure rules, which reach lists that greedy covering misses.
        failure_count = 0
        workspace.counters[TOTALS, LOSS_PENALTY] = (
            _MAX_LOSS_PENALTY * random_uniform(rng_state)
            if count_rules(trial) == 0 or random_uniform(rng_state) < _LOSS_PENALTY_PROBABILITY
            else 0
        )
        while (
            failure_count < _MAX_FAILED_INSERTIONS
            and workspace.counters[TOTALS, WORK] < _MAX_WORK_OVERRUN * work_budget
        ):
            class_index = _sample_misclassified_class(workspace, rng_state)
            if class_index < 0:
                break
            if _try_insert_rule(index, workspace, trial, class_index, rng_state):
                _evaluate_list(index, workspace, trial)
            else:
                failure_count += 1
        workspace.counters[TOTALS, LOSS_PENALTY] = 0
        _refit_list(index, workspace, trial, rng_state)
        trial_cost = _evaluate_list(index, workspace, trial)
        if trial_cost < cost - _TEMPERATURE * math.log(1 - random_uniform(rng_state)):
            current, trial, cost = trial, current, trial_cost
            if cost <= best_cost:
                copy_list(best, current)
                best_cost = cost
    return best_cost
