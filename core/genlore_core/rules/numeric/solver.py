"""`type: rules` with a `target`: validate the spec, and select the miner."""

from genlore_core.errors import InputError
from genlore_core.problem import Problem
from genlore_core.results.rules import RuleSet
from genlore_core.results.run import SearchRecord
from genlore_core.rules.numeric.objective import compile_mean_objective
from genlore_core.rules.numeric.regression import evaluate_regression_list, mine_regression_list
from genlore_core.rules.numeric.subgroups import mine_subgroups
from genlore_core.rules.numeric.target import get_target_values, validate_target
from genlore_core.rules.problem import build_rules_problem
from genlore_core.rules.result_builder import MiningResult
from genlore_core.rules.rule_list.miner import validate_list_options
from genlore_core.rules.solver import RulesSolver
from genlore_core.search.context import SearchContext
from genlore_core.spec.rules import RulesEncoding
from genlore_core.spec.search import Memetic

_CATEGORICAL_OPTIONS = ("then", "per_value", "class_weight", "bins")


class NumericTargetSolver(RulesSolver):
    def _mine(self, context: SearchContext) -> MiningResult:
        mine = mine_regression_list if self.rules_problem.options.keep == "classifier" else mine_subgroups
        return mine(self.rules_problem, self._bind_objective(), self.problem.spec.search, context)

    def _evaluate_list(self, measured: RuleSet) -> MiningResult:
        return evaluate_regression_list(self.rules_problem, measured, SearchRecord())


def create_numeric_target_solver(problem: Problem[RulesEncoding]) -> NumericTargetSolver:
    options, search, diagnostics = problem.spec.encoding, problem.spec.search, problem.diagnostics
    for option in _CATEGORICAL_OPTIONS:
        if option in options.model_fields_set and getattr(options, option):
            diagnostics.add(
                f"`{option}` is not allowed with `target`; remove one of them",
                options.get_key_location(option),
            )
    if options.keep == "all":
        diagnostics.add("`target` requires `keep: N` or `keep: classifier`", options.get_key_location("keep"))
    if not isinstance(search, Memetic):
        raise InputError(f"{search.algorithm} does not take `target`", search.get_key_location("algorithm"))
    rules_problem = build_rules_problem(
        problem.items, options, problem.definitions, diagnostics, tests_emptiness=True
    )
    diagnostics.raise_if_any()
    validate_target(rules_problem)
    if options.keep == "classifier":
        validate_list_options(problem.spec)
    objective = compile_mean_objective(problem, get_target_values(rules_problem))
    diagnostics.raise_if_any()
    return NumericTargetSolver(problem, rules_problem, objective)
