"""The solver that only measures its input rules: an expert's, or stored rules to recheck."""

from dataclasses import dataclass, replace

import numpy as np

from genlore_core.results.rules import InputRules, RuleSet
from genlore_core.results.run import Result
from genlore_core.rules.comparison.hypothesis_tests import find_refuted_rules
from genlore_core.rules.comparison.retesting import count_labelled_rows
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.validation import validate_rules
from genlore_core.search.context import SearchContext
from genlore_core.tables.table import Table

_MAX_EXAMPLES = 3


@dataclass(frozen=True)
class RuleEvaluationSolver:
    input_rules: InputRules
    table: Table
    """It has no columns if the rules are stored unmeasured."""

    def solve(self, context: SearchContext) -> Result[RuleSet]:
        rules = self.input_rules.rules
        asserted_confidence = self.input_rules.asserted_confidence
        if self.input_rules.locations and len(self.table):
            validate_rules(rules, self.input_rules.locations, self.table)
        matcher = Matcher(self.table)
        measured = replace(matcher.measure_rules(rules), asserted_confidence=asserted_confidence)
        errors = matcher.find_unmeasurable(rules)[1].diagnostics if len(self.table) else []
        notes = [
            *self.input_rules.notes,
            *(f"Not every rule was measured: {error.message}" for error in errors[:_MAX_EXAMPLES]),
        ]
        if uncovered_count := np.count_nonzero((measured.counts.covered == 0) & (measured.counts.rows > 0)):
            notes.append(
                f"No row meets the conditions of {uncovered_count:,} of the rules, so they were not tested."
            )
        if incomplete_count := np.count_nonzero(matcher.count_missing_consequents(rules)):
            notes.append(
                f"{incomplete_count:,} of the rules cover rows with no value for the conclusion. "
                "Those lower the confidence shown, but do not make a rule count as weakened."
            )
        if asserted_confidence is not None:
            is_weakened = find_refuted_rules(asserted_confidence, count_labelled_rows(measured, matcher))
            weakened_indices = np.flatnonzero(is_weakened)
            if len(weakened_indices):
                examples = "; ".join(str(rules[index]) for index in weakened_indices[:_MAX_EXAMPLES])
                notes.append(
                    f"On this table, {len(weakened_indices):,} of the rules are significantly less confident "
                    f"than asserted or than the base rate, such as: {examples}"
                )
        return Result(measured, float(len(measured)), notes=notes)

    score = solve
