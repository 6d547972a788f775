"""`keep: classifier`: mine an ordered rule list, and estimate its accuracy by cross-validation."""

from dataclasses import replace
from functools import partial

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.results.rules import RuleSet
from genlore_core.results.run import Measure, SearchRecord
from genlore_core.rules.class_labels import get_class_labels, get_class_weights, validate_class_labels
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult
from genlore_core.rules.rule_list.calibration import ListOutcomes, calibrate_rules
from genlore_core.rules.rule_list.classification import ClassificationIslands
from genlore_core.rules.rule_list.distillation import DistillationParams, TwoStageSearch
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.spec.models import Spec
from genlore_core.spec.rules import RulesEncoding
from genlore_core.spec.search import Search

MAX_CLASSES = 500


def validate_classifier(problem: RulesProblem, spec: Spec[RulesEncoding]) -> None:
    validate_class_labels(problem, "a classifier", 2, MAX_CLASSES)
    get_class_weights(problem, *get_class_labels(problem))
    validate_list_options(spec)


def validate_list_options(spec: Spec[RulesEncoding]) -> None:
    options = spec.encoding
    if spec.fitness:
        raise InputError(
            "`keep: classifier` minimises description length; leave out `fitness`", spec.fitness[0]
        )
    if options.must_use:
        raise InputError(
            "`must_use` is not allowed with `keep: classifier`; restrict the columns with `using`",
            options.get_key_location("must_use"),
        )


def mine_rule_list(
    problem: RulesProblem, objective: Objective, search: Search, context: SearchContext
) -> MiningResult:
    stages = TwoStageSearch(
        partial(ClassificationIslands, problem, objective, search, context), DistillationParams()
    )
    _, population, record = run_genetic_algorithm(
        stages.build_config(), search, context, lower_is_better=True
    )
    model, population, notes = stages.select_stage(population)
    rules, rule_classes = model.decode_list(population.genomes[0])
    predictions, fold_outcomes = np.full(problem.row_count, -1), []
    for is_held_out, first_matches, classes in model.match_fold_lists(population):
        predictions[is_held_out] = classes[first_matches[is_held_out]]
        fold_outcomes.append(ListOutcomes.from_matches(first_matches, classes, model.labels, is_held_out))

    measured = problem.matcher.measure_rules(rules)
    is_retained = find_feasible_rules(measured, objective)
    measured = measured.take(is_retained)
    outcomes = ListOutcomes.from_matches(
        problem.matcher.find_first_matches(measured.rules),
        rule_classes[is_retained],
        model.labels,
        np.zeros(problem.row_count, np.bool_),
    )
    probabilities, calibration_error = calibrate_rules(outcomes, fold_outcomes)
    measures = [
        *_measure_accuracy(predictions, model.labels),
        Measure("held-out calibration error", calibration_error),
        Measure("conditions", float(measured.rules.lengths.sum())),
    ]
    result = evaluate_rule_list(problem, replace(measured, statistics={"probability": probabilities}), record)
    return replace(result, measures=measures, notes=[*model.indexed_table.notes, *notes])


def find_feasible_rules(measured: RuleSet, objective: Objective) -> Bools:
    """Return which rules meet the constraints on the whole table. The default rule always does."""
    if not objective.requirements:
        return np.ones(len(measured), np.bool_)
    return np.asarray((objective.evaluate_rules(measured)[1] == 0) | (measured.rules.lengths == 0))


def _measure_accuracy(predictions: Ints, labels: Ints) -> list[Measure]:
    is_labelled = labels >= 0
    is_correct, labels = (predictions == labels)[is_labelled], labels[is_labelled]
    class_sizes = np.bincount(labels)
    return [
        Measure("held-out accuracy", float(is_correct.mean())),
        Measure("held-out balanced accuracy", float(np.mean(np.bincount(labels, is_correct) / class_sizes))),
        Measure("share of the commonest class", float(class_sizes.max() / len(labels))),
    ]


def evaluate_rule_list(problem: RulesProblem, measured: RuleSet, record: SearchRecord) -> MiningResult:
    """Count the rows that each rule classifies. The score is the list's accuracy on the labelled rows."""
    classes, labels = get_class_labels(problem)
    rules, is_labelled = measured.rules, labels >= 0
    class_indices = {condition.key: index for index, condition in enumerate(classes)}
    predicted = np.array([class_indices.get(rules.vocabulary[index].key, -1) for index in rules.consequents])
    first_matches, labels = problem.matcher.find_first_matches(rules)[is_labelled], labels[is_labelled]
    fired = np.bincount(first_matches, minlength=len(rules))
    correct = np.bincount(first_matches[predicted[first_matches] == labels], minlength=len(rules))
    return MiningResult(
        replace(measured, fired=fired, correct=correct), float(correct.sum() / len(labels)), record
    )
