"""Notes on what a mining run could not use or could not find."""

import numpy as np

from genlore_core.errors import format_list
from genlore_core.results.rules import Rules
from genlore_core.rules.problem import RulesProblem
from genlore_core.spec.rules import MAX_CONDITIONS
from genlore_core.tables.inference.datetime_parsing import resembles_dates


def describe_problem(problem: RulesProblem) -> list[str]:
    return [
        *problem.notes,
        *_describe_consequents(problem),
        *_describe_equivalent_attributes(problem),
        *(
            f'"{attribute.column.name}" was unordered text; to order its dates, read it `as: date`.'
            for attribute in problem.attributes
            if resembles_dates(attribute.column) and not attribute.column.declared
        ),
    ]


def describe_longest_rules(problem: RulesProblem, rules: Rules) -> list[str]:
    """Return a note if a searched rule has as many conditions as the default limit allows."""
    options = problem.options
    if options.keep == "all" or "max_conditions" in options.model_fields_set:
        return []
    if not (count := np.count_nonzero(rules.lengths == options.max_conditions)):
        return []
    return [
        f"Rules at the limit of {options.max_conditions} conditions: {count:,}. Longer ones may be better; "
        f"`max_conditions` allows up to {MAX_CONDITIONS}."
    ]


def _describe_equivalent_attributes(problem: RulesProblem) -> list[str]:
    notes = []
    for indices in problem.equivalent_attributes:
        attributes = [
            problem.attributes[index] for index in indices if problem.attributes[index].in_consequent
        ]
        if len(names := [f'"{attribute.column.name}"' for attribute in attributes]) > 1:
            notes.append(f"{format_list(names)} map one to one, so no rule concludes one from another.")
    return notes


def _describe_consequents(problem: RulesProblem) -> list[str]:
    notes = []
    is_classifier = problem.options.keep == "classifier"
    effect = "were excluded from training" if is_classifier else "count as not meeting the conclusion"
    effect = "were excluded" if problem.options.target else effect
    for target in problem.targets if problem.options.concluded_names else ():
        name, missing = target.column.name, target.column.missing
        if target.outcomes:
            column_index = problem.matcher.get_column_index(target.outcomes[0])
            name, missing = column_index.column.name, column_index.missing
            if not (target.column.codes == 0).any():
                notes.append(f"No row meets the conclusion {target.outcomes[0].text}.")
        if missing_count := np.count_nonzero(missing):
            notes.append(f'{missing_count:,} rows have no value for "{name}", and {effect}.')
    return notes
