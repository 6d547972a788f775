"""Improving a regression rule list by local search. Each rule predicts the mean of the rows that it decides.

Lists are compared by description length: the nats needed to encode the rules, and then normally distributed
residuals. That cost alone would reward isolating outliers, so each rule must also pass the rank test among
the rows that reach it.
"""

import math
from typing import NamedTuple

from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.kernels.bitsets import count_intersection, get_bit_mask
from genlore_core.kernels.jit import inline, kernel
from genlore_core.kernels.primitives import copy_array
from genlore_core.kernels.rng import random_signed_index, random_uniform
from genlore_core.rules.index.bitmap_index import BitmapIndex
from genlore_core.rules.index.genes import FEATURE, NO_POSITION, SELECTOR, can_use_feature, count_conditions
from genlore_core.rules.numeric.candidates import (
    CONTEXT,
    COVER,
    REMAINING,
    UNDECIDED,
    WORK,
    Workspace,
    compute_cover,
    evaluate_candidates,
    list_candidates,
    list_rows,
    sum_rows,
)
from genlore_core.rules.numeric.rank_test import compute_score_moments, compute_surprisal_deficit
from genlore_core.rules.numeric.target import ROWS, SCORE, VALUE, TargetIndex
from genlore_core.rules.rule_list.list_genome import (
    copy_list,
    copy_rule,
    count_rules,
    insert_rule,
    remove_rule,
)
from genlore_core.rules.rule_list.rule_fitting import compute_gene_cost
from genlore_core.rules.top_k.variation import sample_feature

_SAVING = SCORE  # the column of `ListWorkspace.row_values` that replaces the score
_MIN_UNEXPLAINED_FRACTION = 1e-6  # of the variance; it bounds the cost of an exact list
_FIRST_RULE_SURPRISAL = -math.log(0.01)  # so noise yields a rule with a probability of at most 1%
_LATER_RULE_COST_FRACTION = 0.5  # of a later rule's cost, which its surprisal must reach
_MAX_CANDIDATE_FEATURES = 32  # for one condition
_TEMPERATURE = 2.0  # of the acceptance test, in nats
_RULE_WORK = 1000  # the fixed work charged for a move, and for evaluating one rule

# A move is chosen by comparing one uniform draw with these cumulative probabilities.
# Above the last, a new rule is inserted.
_COPY_DONOR_RULE_THRESHOLD = 0.05
_MOVE_RULE_THRESHOLD = 0.15
_REFIT_RULE_THRESHOLD = 0.5
_REMOVE_RULE_THRESHOLD = 0.55
_REPLACE_RULE_THRESHOLD = 0.7


class ListWorkspace(NamedTuple):
    """The scratch space of one list, beside a `Workspace`."""

    values: Floats
    """The target that the list is fitted to, with a mean of 0 and a variance of 1 on the training rows."""
    row_values: Floats
    """For each row: 1, the value, its squared error under the later rules minus its square, and 0."""
    histogram: Floats
    """Of the scores of the rows that reach the current rule."""
    lists: Ints
    """Two genomes."""
    has_requirements: bool


@inline
def _remove_rows(rows: Words, removed_rows: Words) -> None:
    for word_index in range(len(rows)):
        rows[word_index] &= ~removed_rows[word_index]


@inline
def _sum_values_and_scores(values: Floats, row_values: Floats, rows: Ints) -> tuple[float, float]:
    value_sum = score_sum = 0.0
    for row in rows:
        value_sum += values[row]
        score_sum += row_values[row, SCORE]
    return value_sum, score_sum


@inline
def _compute_rule_cost(index: BitmapIndex, genes: Ints) -> float:
    cost = math.log(2)
    for position in range(1, len(genes)):
        if genes[position, FEATURE] >= 0:
            cost += compute_gene_cost(index, genes[position, FEATURE], genes[position, SELECTOR])
    return cost


@inline
def _meets_requirements(index: BitmapIndex, target: TargetIndex, workspace: Workspace, genes: Ints) -> bool:
    compute_cover(index, genes, NO_POSITION, target.rows, workspace.bitsets, CONTEXT)
    rows = list_rows(workspace.bitsets[CONTEXT], target.rows, workspace.other_row_indices)
    sum_rows(target.row_values, rows, workspace.sums, 0)
    evaluate_candidates(target, workspace, 1, count_conditions(genes))
    return bool(workspace.registers[target.outputs[1], 0] == 0)


@kernel(no_cpython_wrapper=True)
def _prune_list(
    index: BitmapIndex, target: TargetIndex, workspace: Workspace, state: ListWorkspace, rules: Ints
) -> tuple[float, float]:
    """Remove the insignificant and infeasible rules. Returns the cost, and the mean squared error."""
    sets, rule = workspace.bitsets, 0
    cost = explained = decided_sum = 0.0
    row_count = count_intersection(target.rows, target.rows)
    copy_array(target.rows, sets[REMAINING])
    copy_array(target.histogram, state.histogram)
    while count_conditions(rules[rule]):
        genes = rules[rule]
        compute_cover(index, genes, NO_POSITION, sets[REMAINING], sets, COVER)
        rows = list_rows(sets[COVER], sets[COVER], workspace.row_indices)
        value_sum, score_sum = _sum_values_and_scores(state.values, target.row_values, rows)
        workspace.counters[WORK] += len(rows) + _RULE_WORK + sets.shape[1]
        rule_cost = _compute_rule_cost(index, genes)
        sign = 1.0 if score_sum > len(rows) * compute_score_moments(state.histogram)[1] else -1.0
        min_surprisal = _LATER_RULE_COST_FRACTION * rule_cost if rule else _FIRST_RULE_SURPRISAL + rule_cost
        if compute_surprisal_deficit(state.histogram, float(len(rows)), score_sum, sign, min_surprisal) or (
            state.has_requirements and not _meets_requirements(index, target, workspace, genes)
        ):
            remove_rule(rules, rule)
            continue
        for row in rows:
            state.histogram[int(target.row_values[row, SCORE])] -= 1
        _remove_rows(sets[REMAINING], sets[COVER])
        rule, cost = rule + 1, cost + rule_cost
        explained += value_sum * value_sum / len(rows)
        decided_sum += value_sum
    # The values sum to 0, so the default rule's sum is the negation of the others'.
    explained += decided_sum * decided_sum / count_intersection(sets[REMAINING], sets[REMAINING])
    squared_error = max(1 - explained / row_count, 0.0)
    residual_cost = row_count / 2 * math.log1p(squared_error / _MIN_UNEXPLAINED_FRACTION)
    return cost + residual_cost, squared_error + _MIN_UNEXPLAINED_FRACTION


@kernel(no_cpython_wrapper=True)
def _load_position(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    state: ListWorkspace,
    rules: Ints,
    rule_index: int,
    later_index: int,
) -> None:
    """Set REMAINING to the rows that reach `rule_index`, and their `row_values` for the rules that follow.

    Those start at `later_index`. Each keeps its mean, so a rule's own rows do not alter their fallback.
    """
    sets = workspace.bitsets
    copy_array(target.rows, sets[REMAINING])
    for rule in range(rule_index):
        compute_cover(index, rules[rule], NO_POSITION, sets[REMAINING], sets, COVER)
        _remove_rows(sets[REMAINING], sets[COVER])
    copy_array(sets[REMAINING], sets[UNDECIDED])
    compute_cover(index, rules[rule_index], NO_POSITION, sets[REMAINING], sets, CONTEXT)
    if later_index == rule_index:
        sets[CONTEXT][:] = 0
    for rule in range(later_index, count_rules(rules) + 1):
        compute_cover(index, rules[rule], NO_POSITION, sets[UNDECIDED], sets, COVER)
        _remove_rows(sets[UNDECIDED], sets[COVER])
        rows = list_rows(sets[COVER], sets[COVER], workspace.row_indices)
        value_sum, decided_count = 0.0, 0
        for row in rows:
            is_decided = not sets[CONTEXT, row >> 6] & get_bit_mask(row)
            value_sum, decided_count = value_sum + is_decided * state.values[row], decided_count + is_decided
        mean = value_sum / max(decided_count, 1)
        for row in rows:
            state.row_values[row, _SAVING] = mean * (mean - 2 * state.values[row])
        workspace.counters[WORK] += len(rows) + sets.shape[1]


@kernel(no_cpython_wrapper=True)
def _fit_gene(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    state: ListWorkspace,
    genes: Ints,
    position: int,
    new_feature_count: int,
    squared_error: float,
    rng_state: Words,
) -> None:
    """Set `position` to the gene that most lowers the cost, on its feature or on sampled ones, or to none."""
    previous_feature, previous_selector = genes[position, FEATURE], genes[position, SELECTOR]
    compute_cover(index, genes, position, workspace.bitsets[REMAINING], workspace.bitsets, CONTEXT)
    rows, sums = list_rows(workspace.bitsets[CONTEXT], target.rows, workspace.row_indices), workspace.sums
    sum_rows(state.row_values, rows, sums, 0)
    genes[position, FEATURE], features = -1, index.antecedent_features
    best_saving = _compute_saving(sums, 0, squared_error) if count_conditions(genes) else -math.inf
    for step in range(-1, min(new_feature_count, len(features)) if len(rows) else -1):
        feature = previous_feature
        if step >= 0:
            feature = (
                features[step] if new_feature_count >= len(features) else sample_feature(features, rng_state)
            )
        if feature < 0 or not can_use_feature(index, genes, position, feature):
            continue
        selector = previous_selector if feature == previous_feature else -1
        for candidate in range(
            list_candidates(index, target, workspace, state.row_values, rows, feature, selector)
        ):
            saving = _compute_saving(sums, candidate, squared_error)
            if saving > best_saving and 0 < sums[ROWS, candidate] < len(rows):
                saving -= compute_gene_cost(index, feature, workspace.selectors[candidate])
                if saving > best_saving:
                    genes[position, FEATURE], genes[position, SELECTOR] = (
                        feature,
                        workspace.selectors[candidate],
                    )
                    best_saving = saving


@inline
def _compute_saving(sums: Floats, candidate: int, squared_error: float) -> float:
    """Return the nats that the candidate's rows save with their own mean, to first order."""
    reduction = sums[_SAVING, candidate] + sums[VALUE, candidate] ** 2 / max(sums[ROWS, candidate], 1)
    return float(reduction / (2 * squared_error))


@inline
def _fit_rule(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    state: ListWorkspace,
    genes: Ints,
    squared_error: float,
    rng_state: Words,
) -> None:
    """Fit each position of a new rule, or one of an existing rule, and then refit the conditions."""
    position_count, is_new = len(genes) - 1, count_conditions(genes) == 0
    max_feature_count = min(2 * len(index.antecedent_features), _MAX_CANDIDATE_FEATURES)
    first_step, free_count = random_signed_index(rng_state, position_count), position_count if is_new else 1
    for step in range(free_count + position_count - 1):
        position, new_feature_count = 1 + (first_step + step) % position_count, 0
        if step < free_count and count_conditions(genes) >= step:
            new_feature_count = int(max_feature_count ** math.sqrt(random_uniform(rng_state)))
        if new_feature_count or genes[position, FEATURE] >= 0:
            _fit_gene(
                index, target, workspace, state, genes, position, new_feature_count, squared_error, rng_state
            )


@inline
def _apply_move(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    state: ListWorkspace,
    rules: Ints,
    donor: Ints,
    squared_error: float,
    rng_state: Words,
) -> None:
    size, genes = count_rules(rules), rules[-1]
    move, rule_index = random_uniform(rng_state) if size else 1.0, random_signed_index(rng_state, size)
    if move < _COPY_DONOR_RULE_THRESHOLD:
        copy_rule(genes, donor[random_signed_index(rng_state, count_rules(donor))])
    elif move < _MOVE_RULE_THRESHOLD:
        copy_rule(genes, rules[rule_index])
        remove_rule(rules, rule_index)
        rule_index = random_signed_index(rng_state, size)
    elif _REFIT_RULE_THRESHOLD <= move < _REMOVE_RULE_THRESHOLD:
        remove_rule(rules, rule_index)
        return
    else:
        is_refit = move < _REFIT_RULE_THRESHOLD
        copy_rule(genes, rules[rule_index if is_refit else size])
        if not is_refit:
            if move < _REPLACE_RULE_THRESHOLD:
                remove_rule(rules, rule_index)
            rule_index = random_signed_index(rng_state, count_rules(rules) + 1)
        _load_position(index, target, workspace, state, rules, rule_index, rule_index + is_refit)
        _fit_rule(index, target, workspace, state, genes, squared_error, rng_state)
        if is_refit:
            remove_rule(rules, rule_index)
    if count_conditions(genes):
        insert_rule(rules, rule_index, genes)


@kernel
def improve_regression_list(
    index: BitmapIndex,
    target: TargetIndex,
    workspace: Workspace,
    state: ListWorkspace,
    best: Ints,
    donor: Ints,
    work_budget: int,
    rng_state: Words,
) -> float:
    """Improve `best` in place until `work_budget` is spent, and return its description length."""
    current, trial = state.lists[0], state.lists[1]
    cost, squared_error = _prune_list(index, target, workspace, state, best)
    best_cost = cost
    copy_list(current, best)
    while workspace.counters[WORK] < work_budget:
        workspace.counters[WORK] += _RULE_WORK
        copy_list(trial, current)
        _apply_move(index, target, workspace, state, trial, donor, squared_error, rng_state)
        trial_cost, trial_squared_error = _prune_list(index, target, workspace, state, trial)
        if trial_cost < cost - _TEMPERATURE * math.log(1 - random_uniform(rng_state)):
            current, trial, cost, squared_error = trial, current, trial_cost, trial_squared_error
            if cost <= best_cost:
                copy_list(best, current)
                best_cost = cost
    return best_cost
