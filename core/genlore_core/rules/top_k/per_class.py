"""`per_value: true`: a few short rules for each value of a column, such as each cluster (one-vs-rest)."""

from dataclasses import dataclass, replace

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels import bitsets
from genlore_core.results.rules import Rule, Rules
from genlore_core.results.run import SearchRecord, StopReason
from genlore_core.rules.class_labels import get_class_labels
from genlore_core.rules.index.bitmap_index import FIRST_BITSET, Feature, build_index
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.result_builder import MiningResult, rank_rules
from genlore_core.rules.top_k.miner import TopKMiner, TopKParams
from genlore_core.search.context import SearchContext
from genlore_core.spec.search import Memetic
from genlore_core.tables.table import Column


@dataclass(frozen=True)
class PerClassParams:
    min_sample_rows: int = 16_384
    sample_rows_per_class: int = 200
    population_size: int = 20
    offspring_count: int = 12
    base_stall_generations: int = 4
    features_per_stall_generation: int = 4
    min_f1_gain: float = 0.02
    """A further rule must raise the F1 of the class's rules, taken together, by more than this."""


_PARAMS = PerClassParams()


def mine_per_class(
    problem: RulesProblem, objective: Objective, search: Memetic, context: SearchContext
) -> MiningResult:
    """Run one short top-k search per class, until it stalls. The searches use the same index."""
    options = problem.options
    classes, labels = get_class_labels(problem)
    assert isinstance(options.keep, int)
    if options.significance < 1:  # Bonferroni correction for the number of classes
        corrected = options.model_copy(update={"significance": options.significance / len(classes)})
        problem = replace(problem, options=corrected)

    # The consequent is a placeholder with one bitset, which is overwritten for each class.
    column = Column("", "categories", codes=np.arange(problem.row_count, dtype=np.int32) % 2 - 1, labels=[""])
    placeholder = replace(problem.targets[0], column=column, outcomes=classes[:1])
    attributes = [placeholder if attribute.in_consequent else attribute for attribute in problem.attributes]
    indexed_table = build_index(
        replace(problem, attributes=attributes),
        objective.count_classes,
        context.raise_if_stopped,
        max_rows=max(_PARAMS.min_sample_rows, _PARAMS.sample_rows_per_class * len(classes)),
    )
    index, features = indexed_table.index, list(indexed_table.features)
    extra_generations = len(index.antecedent_features) // _PARAMS.features_per_stall_generation
    params = TopKParams(
        offspring_count=_PARAMS.offspring_count,
        max_stall_generations=_PARAMS.base_stall_generations + extra_generations,
    )
    class_search = Memetic(population=search.population or _PARAMS.population_size)
    subcontext = context.create_subcontext()

    rules, undescribed_count, evaluations = [], 0, 0
    for class_index, consequent in enumerate(classes):
        for feature in index.consequent_features:
            class_rows = bitsets.pack_bits(labels[indexed_table.sample] == class_index)
            index.bits[index.features[feature, FIRST_BITSET]] = class_rows
            features[feature] = Feature(replace(placeholder, outcomes=[consequent]), [0])
        miner = TopKMiner(problem, objective, replace(indexed_table, features=features), options.keep, params)
        result = miner.mine(class_search, subcontext)
        context.raise_if_stopped()  # an interrupted search would not replay
        class_rules = _select_complementary_rules(problem, result.rules.rules)
        rules += class_rules
        if not class_rules:
            undescribed_count += 1
        evaluations += result.record.evaluations

    record = SearchRecord(search.algorithm, evaluations=evaluations, stop_reason=StopReason.STALLED)
    measured = problem.matcher.measure_rules(Rules.from_rules(rules))
    fitness = objective.compute_scores(objective.evaluate_rules(measured))
    notes = [*indexed_table.notes]
    if undescribed_count:
        notes.append(
            f"For {undescribed_count:,} of the {len(classes):,} values, no rule is statistically significant."
        )
    return replace(rank_rules(measured, objective, record, notes), rules=replace(measured, fitness=fitness))


def _select_complementary_rules(problem: RulesProblem, rules: Rules) -> list[Rule]:
    """Select the best rule, and each later one that raises the F1 of the union of their covers."""
    if len(rules) < 2:
        return [rules[index] for index in range(len(rules))]
    class_rows = problem.matcher.build_bitsets([rules[0].conclusion])[0]
    selected, selected_cover, best_f1 = [], np.zeros_like(class_rows), -1.0
    for index, cover in enumerate(problem.matcher.compute_covers(rules)):
        union = selected_cover | cover
        hit_count = bitsets.count_bits(union & class_rows)
        f1 = 2 * hit_count / (bitsets.count_bits(union) + bitsets.count_bits(class_rows))
        if f1 > best_f1 + _PARAMS.min_f1_gain:
            selected.append(rules[index])
            selected_cover, best_f1 = union, f1
    return selected


def validate_per_class(problem: RulesProblem, search: object) -> None:
    if not isinstance(search, Memetic) or search.stop.model_fields_set:
        message = (
            "`per_value` searches each value until it stalls; leave out `algorithm`, `stop` and --seconds"
        )
        raise InputError(message, problem.options.get_key_location("per_value"))
