"""`type: rules`: validate the spec, select the miner, and report its result."""

from dataclasses import dataclass, replace

from genlore_core.errors import InputError
from genlore_core.problem import Problem
from genlore_core.results.rules import InputRules, RuleSet
from genlore_core.results.run import Result, SearchRecord
from genlore_core.rules.baselines.dual_population import PAPER_FITNESS, mine_dual_population
from genlore_core.rules.baselines.support_ga import mine_support_ga
from genlore_core.rules.class_labels import validate_class_labels
from genlore_core.rules.evaluation_solver import RuleEvaluationSolver
from genlore_core.rules.exhaustive.miner import mine_exhaustive
from genlore_core.rules.index.discretization import build_class_counter
from genlore_core.rules.notes import describe_longest_rules, describe_problem
from genlore_core.rules.objective import Objective, compile_objective
from genlore_core.rules.problem import RulesProblem, build_rules_problem
from genlore_core.rules.result_builder import MiningResult, build_result, rank_rules
from genlore_core.rules.rule_list.miner import evaluate_rule_list, mine_rule_list, validate_classifier
from genlore_core.rules.top_k.miner import mine_top_k
from genlore_core.rules.top_k.per_class import mine_per_class, validate_per_class
from genlore_core.search.context import SearchContext
from genlore_core.spec.models import Spec
from genlore_core.spec.rules import RulesEncoding, SupportGa
from genlore_core.spec.search import DualPopulation, Memetic
from genlore_core.tables.table import Table

_REQUIRED_KEEP_MODE = {
    "significance": "N",
    "max_overlap": "N",
    "per_value": "N",
    "folds": "classifier",
    "class_weight": "classifier",
    "prune": "all",
}
_MAX_PER_CLASS_VALUES = 10_000


@dataclass(frozen=True)
class RulesSolver:
    problem: Problem[RulesEncoding]
    rules_problem: RulesProblem
    objective: Objective

    def solve(self, context: SearchContext) -> Result[RuleSet]:
        return self._build_result(self._mine(context), context)

    def score(self, context: SearchContext) -> Result[RuleSet]:
        """Measure the rules in `run_inputs.initial_solution`, and evaluate them as the miner did."""
        measured = self.rules_problem.matcher.measure_rules(_get_input_rules(self.problem).rules)
        if self.rules_problem.options.keep == "classifier":
            return self._build_result(self._evaluate_list(measured), context)
        return self._build_result(rank_rules(measured, self._bind_objective(), SearchRecord()), context)

    def _evaluate_list(self, measured: RuleSet) -> MiningResult:
        return evaluate_rule_list(self.rules_problem, measured, SearchRecord())

    def _build_result(self, mining_result: MiningResult, context: SearchContext) -> Result[RuleSet]:
        result = build_result(mining_result, self.objective, context.timer.get_elapsed_seconds())
        notes = [
            *describe_problem(self.rules_problem),
            *describe_longest_rules(self.rules_problem, mining_result.rules.rules),
            *result.notes,
        ]
        return replace(result, notes=notes)

    def _bind_objective(self) -> Objective:
        """Return the objective with the constants that depend on the data and on the stored rules."""
        problem, objective = self.rules_problem, self.objective
        if objective.uses_measure("credibility"):
            binned = problem.options.keep == "all" or not isinstance(self.problem.spec.search, Memetic)
            objective = replace(objective, count_classes=build_class_counter(problem, binned))
        stored = self.problem.run_inputs.rules
        if stored and objective.uses_measure("relative_coverage"):
            conditional_rules = stored.rules.take(stored.rules.lengths > 0)
            covered = problem.matcher.measure_rules(conditional_rules).counts.covered
            objective = replace(objective, max_stored_coverage=int(covered.max(initial=0)))
        return objective

    def _mine(self, context: SearchContext) -> MiningResult:
        problem, objective, search = self.rules_problem, self._bind_objective(), self.problem.spec.search
        if isinstance(search, SupportGa):
            return mine_support_ga(problem, objective, search, context)
        if isinstance(search, DualPopulation):
            return mine_dual_population(problem, objective, search, context, self.problem.run_inputs.rules)
        if problem.options.keep == "all":
            return mine_exhaustive(problem, objective, context, search.stop.seconds)
        if problem.options.keep == "classifier":
            return mine_rule_list(problem, objective, search, context)
        if problem.options.per_value:
            assert isinstance(search, Memetic)
            return mine_per_class(problem, objective, search, context)
        return mine_top_k(problem, objective, search, context)


def _get_default_fitness(spec: Spec[RulesEncoding]) -> str:
    if isinstance(spec.search, DualPopulation):
        return PAPER_FITNESS
    return "f1" if spec.encoding.per_value else "leverage"


def _get_input_rules(problem: Problem[RulesEncoding]) -> InputRules:
    input_rules: InputRules = problem.run_inputs.initial_solution
    return input_rules


def create_solver(problem: Problem[RulesEncoding]) -> RulesSolver | RuleEvaluationSolver:
    if problem.run_inputs.initial_solution and not _get_input_rules(problem).were_mined:
        return RuleEvaluationSolver(
            _get_input_rules(problem), next(iter(problem.tables.values()), Table("", {}))
        )
    options, search = problem.spec.encoding, problem.spec.search
    keep_mode = options.keep if isinstance(options.keep, str) else "N"
    for option in sorted(options.model_fields_set & _REQUIRED_KEEP_MODE.keys()):
        if _REQUIRED_KEEP_MODE[option] != keep_mode:
            problem.diagnostics.add(
                f"`{option}` requires `keep: {_REQUIRED_KEEP_MODE[option]}`",
                options.get_key_location(option),
            )
    if options.target:
        from genlore_core.rules.numeric.solver import create_numeric_target_solver  # loads its kernels

        return create_numeric_target_solver(problem)
    objective = compile_objective(problem, _get_default_fitness(problem.spec))
    tests_emptiness = isinstance(search, Memetic) and keep_mode != "all"
    rules_problem = build_rules_problem(
        problem.items, options, problem.definitions, problem.diagnostics, tests_emptiness
    )
    problem.diagnostics.raise_if_any()
    if keep_mode == "classifier":
        if not isinstance(search, Memetic):
            raise InputError(
                f"{search.algorithm} finds single rules, not a classifier",
                search.get_key_location("algorithm"),
            )
        validate_classifier(rules_problem, problem.spec)
    if options.prune and not isinstance(search, Memetic):
        raise InputError(f"{search.algorithm} does not take `prune`", options.get_key_location("prune"))
    if options.per_value:
        validate_class_labels(rules_problem, "`per_value`", 1, _MAX_PER_CLASS_VALUES)
        validate_per_class(rules_problem, search)
    return RulesSolver(problem, rules_problem, objective)
