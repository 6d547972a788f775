"""Ranking a miner's rules, and converting them to a `Result`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from genlore_core.objective.result_builder import build_constraint_result, build_term_result
from genlore_core.results.rules import RuleSet
from genlore_core.results.run import Measure, Result, SearchRecord
from genlore_core.rules.objective import Objective


@dataclass(frozen=True)
class MiningResult:
    rules: RuleSet
    score: float
    record: SearchRecord
    term_values: Sequence[float] = ()
    """Each fitness term's value for the best rule."""
    measures: Sequence[Measure] = ()
    notes: Sequence[str] = ()


def rank_rules(
    measured: RuleSet, objective: Objective, record: SearchRecord, notes: Sequence[str] = ()
) -> MiningResult:
    """Select the rules that satisfy the constraints, and sort them stably by descending fitness."""
    outputs = objective.evaluate_rules(measured)
    order = objective.rank_outputs(outputs)
    order = order[outputs[1, order] == 0]
    rules = replace(measured, fitness=objective.compute_scores(outputs)).take(order)
    if not len(rules):
        return MiningResult(rules, 0.0, record, notes=notes)
    return MiningResult(rules, float(rules.fitness[0]), record, outputs[2:, order[0]].tolist(), notes=notes)


def build_result(mining_result: MiningResult, objective: Objective, seconds: float) -> Result[RuleSet]:
    """Report the rules, with the term values of the best one."""
    terms = [
        build_term_result(compiled.term, value, compiled.coefficient * value, objective.lower_is_better)
        for compiled, value in zip(objective.terms, mining_result.term_values, strict=False)
    ]
    # Constraints filter the rules, so they hold for every result, including an empty one.
    constraints = [build_constraint_result(compiled.term, met=True) for compiled in objective.requirements]
    return Result(
        mining_result.rules,
        mining_result.score,
        objective.lower_is_better,
        terms,
        constraints,
        measures=mining_result.measures,
        notes=mining_result.notes,
        search=replace(mining_result.record, seconds=seconds),
    )
