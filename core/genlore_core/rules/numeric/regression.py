"""`target` with `keep: classifier`: mine a regression rule list, and cross-validate it."""

import math
from dataclasses import replace

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.results.rules import Rule, Rules, RuleSet
from genlore_core.results.run import Measure, SearchRecord
from genlore_core.rules.numeric.candidates import EVALUATIONS, allocate_workspace
from genlore_core.rules.numeric.list_search import ListWorkspace, improve_regression_list
from genlore_core.rules.numeric.measures import TargetValues
from genlore_core.rules.numeric.rank_test import SCORE_COUNT
from genlore_core.rules.numeric.target import (
    SCORE,
    UPPER,
    VALUE,
    TargetIndex,
    build_mean_condition,
    build_target_index,
    get_target_values,
)
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult
from genlore_core.rules.rule_list.islands import IslandModel, OffspringParams, RuleListParams
from genlore_core.rules.rule_list.miner import find_feasible_rules
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import OffspringBatch
from genlore_core.spec.search import Search

# A unit of work is a row here, and the cost has a large constant term.
_PARAMS = RuleListParams(
    base_work=5e5, max_work=1e7, max_initial_work=100_000_000, min_relative_improvement=3e-4, max_levels=256
)
_WINSORIZED_FRACTION = 0.005  # of the rows at each end, so that a few outliers do not dominate the fit
_SIGNIFICANT_DIGITS = 4  # of the target's spread, to which a prediction is rounded


class RegressionIslands(IslandModel):
    def __init__(
        self, problem: RulesProblem, objective: Objective, search: Search, context: SearchContext
    ) -> None:
        target, strata = get_target_values(problem), np.full(problem.row_count, -1)
        strata[target.has_value] = target.scores
        super().__init__(problem, objective, search, context, _PARAMS, strata, SCORE_COUNT)
        whole = build_target_index(target, self.indexed_table, objective)
        sample_folds = self.row_folds[self.indexed_table.sample]
        self.training_sets = [
            _build_training_set(whole, sample_folds != fold) for fold in range(-1, self.fold_count)
        ]

    def _improve_offspring(
        self, batch: OffspringBatch[OffspringParams], offspring: int, donor: Ints, work_budget: int
    ) -> None:
        index, (target, values) = (
            self.indexed_table.index,
            self.training_sets[batch.params.islands[offspring]],
        )
        workspace, row_values = (
            allocate_workspace(index, len(values), self.objective),
            target.row_values.copy(),
        )
        row_values[:, VALUE] = values
        lists = np.empty((2, *self.genome_shape), np.int64)
        state = ListWorkspace(
            values, row_values, np.empty(SCORE_COUNT), lists, bool(self.objective.requirements)
        )
        genome, rng_state = batch.offspring.genomes[offspring], batch.rng_states[offspring]
        batch.offspring.fitness[offspring] = -improve_regression_list(
            index, target, workspace, state, genome, donor, work_budget, rng_state
        )
        batch.evaluations[offspring] += workspace.counters[EVALUATIONS]


def _build_training_set(whole: TargetIndex, is_training: Bools) -> tuple[TargetIndex, Floats]:
    """Return the index of the training rows, and the winsorised and standardised values."""
    row_values, values = whole.row_values[is_training], whole.row_values[:, VALUE]
    target = whole._replace(
        rows=bitsets.pack_bits(is_training),
        histogram=np.bincount(row_values[:, SCORE].astype(np.int64), minlength=SCORE_COUNT).astype(
            np.float64
        ),
        upper_count=float(row_values[:, UPPER].sum()),
        scale=whole.scale * len(values) / len(row_values),
    )
    ordered = np.sort(values[is_training])
    clipped_count = int(_WINSORIZED_FRACTION * len(ordered))
    if ordered[clipped_count] < ordered[-1 - clipped_count]:
        values = values.clip(ordered[clipped_count], ordered[-1 - clipped_count])
    return target, (values - values[is_training].mean()) / (values[is_training].std() or 1)


def mine_regression_list(
    problem: RulesProblem, objective: Objective, search: Search, context: SearchContext
) -> MiningResult:
    model, target = RegressionIslands(problem, objective, search, context), get_target_values(problem)
    _, population, record = run_genetic_algorithm(model.build_config(), search, context, lower_is_better=True)
    placeholder = build_mean_condition(problem)
    rules, *fold_lists = (
        Rules.from_rules(Rule(conditions, placeholder) for conditions in model.decode_antecedents(genome))
        for genome in population.genomes[:: model.island_size]
    )
    predictions = np.full(problem.row_count, np.nan)
    for fold, fold_rules in enumerate(fold_lists):
        is_held_out, first_matches = model.row_folds == fold, problem.matcher.find_first_matches(fold_rules)
        means = _compute_means(target, first_matches, len(fold_rules), target.has_value & ~is_held_out)
        predictions[is_held_out] = means[first_matches[is_held_out]]

    measured = problem.matcher.measure_rules(_add_predictions(problem, rules))
    rules = _add_predictions(problem, rules.take(find_feasible_rules(measured, objective)))
    errors = predictions[target.has_value] - target.values
    measures = [
        Measure("held-out R²", _compute_r_squared(errors, target)),
        Measure("held-out RMSE", math.sqrt(np.mean(errors**2))),
        Measure("held-out MAE", float(np.mean(np.abs(errors)))),
        Measure("overall mean", target.mean),
        Measure("conditions", float(rules.lengths.sum())),
    ]
    result = evaluate_regression_list(problem, problem.matcher.measure_rules(rules), record)
    return replace(result, measures=measures, notes=model.indexed_table.notes)


def _compute_means(target: TargetValues, first_matches: Ints, rule_count: int, is_training: Bools) -> Floats:
    """Return the mean of the training rows that each rule decides, or of all of them if it decides none."""
    rule_indices, values = first_matches[is_training], target.numbers[is_training]
    counts = np.bincount(rule_indices, minlength=rule_count)
    sums = np.bincount(rule_indices, values, rule_count)
    return np.where(counts > 0, sums / np.maximum(counts, 1), values.mean())


def _add_predictions(problem: RulesProblem, rules: Rules) -> Rules:
    """Make each rule conclude its mean in the list, with the direction of its mean as a rule alone."""
    target, matcher = get_target_values(problem), problem.matcher
    means = _compute_means(target, matcher.find_first_matches(rules), len(rules), target.has_value)
    shifts = matcher.measure_rules(rules).statistics["mean_shift"]
    predicting_rules = []
    for rule_index, (mean, shift) in enumerate(zip(means.tolist(), shifts.tolist(), strict=True)):
        value = _round_prediction(mean, float(target.values.std()))
        conclusion = replace(build_mean_condition(problem, is_low=shift < 0), low=value, high=value)
        predicting_rules.append(Rule(rules[rule_index].conditions, conclusion))
    return Rules.from_rules(predicting_rules)


def _round_prediction(mean: float, spread: float) -> float:
    """Keep `_SIGNIFICANT_DIGITS` of the spread, or of the mean if it is smaller, as under a heavy tail."""
    scale = min(abs(mean), spread)
    return round(mean, _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(scale))) if scale else mean


def _compute_r_squared(errors: Floats, target: TargetValues) -> float:
    return float(1 - np.mean(errors**2) / target.values.var())


def evaluate_regression_list(problem: RulesProblem, measured: RuleSet, record: SearchRecord) -> MiningResult:
    """Count the rows that each rule decides. The score is the list's R² on the rows with a value."""
    rules, target = measured.rules, get_target_values(problem)
    first_matches = problem.matcher.find_first_matches(rules)[target.has_value]
    predictions = np.array([rules.vocabulary[index].low for index in rules.consequents.tolist()])
    score = _compute_r_squared(predictions[first_matches] - target.values, target)
    return MiningResult(
        replace(measured, fired=np.bincount(first_matches, minlength=len(rules))), score, record
    )
