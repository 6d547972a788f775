"""The values of the one column that a classifier predicts, or that `per_value` describes."""

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.results.conditions import Condition, format_number_literal, parse_number_literal
from genlore_core.rules.index import discretization
from genlore_core.rules.problem import RulesProblem
from genlore_core.tables.inference.number_parsing import is_long_integer

_MAX_NUMERIC_CLASSES = 20  # a column with more is treated as continuous, and is binned


def get_class_labels(problem: RulesProblem) -> tuple[list[Condition], Ints]:
    """Return the condition for each class, and each row's class index, or -1 if it has none."""
    target = problem.targets[0]
    column, bins = target.column, None
    codes = column.codes
    if column.kind == "numbers":
        levels = discretization.compute_levels(column.numbers, _MAX_NUMERIC_CLASSES)
        bins = [target.build_range(value, value) for value in levels.lows]
        if not levels.is_exact or "bins" in problem.options.model_fields_set:
            levels, bins = discretization.compute_bins(target, problem.options)
        codes = levels.encode_values(column.numbers)
    present = np.flatnonzero(np.bincount(codes + 1)[1:])
    conditions = [bins[code] if bins else target.build_equality(code) for code in present.tolist()]
    return conditions, np.where(codes < 0, -1, np.searchsorted(present, codes))


def get_class_weights(problem: RulesProblem, classes: list[Condition], labels: Ints) -> Floats:
    """Return each class's weight under `class_weight`. Raises InputError for a value that is no class."""
    option, weights = problem.options.class_weight, np.ones(len(classes))
    if option == "balanced":
        return np.asarray(1 / np.bincount(labels[labels >= 0]))
    class_indices = {normalize_label(condition.text): index for index, condition in enumerate(classes)}
    if outcomes := problem.targets[0].outcomes:
        class_indices |= {normalize_label(str(c == outcomes[0])): index for index, c in enumerate(classes)}
    class_indices |= {normalize_label(c.prediction): index for index, c in enumerate(classes)}
    for label, weight in (option or {}).items():
        if (class_index := class_indices.get(normalize_label(str(label)))) is None:
            names = format_list([f"`{condition.prediction}`" for condition in classes])
            raise InputError(
                f'`class_weight` names "{label}", but the classes are {names}',
                problem.options.get_key_location("class_weight"),
            )
        weights[class_index] = weight
    return weights


def normalize_label(label: str) -> str:
    """Return one spelling for the labels that differ only in case, or that are the same number."""
    folded = label.strip().casefold()
    number = parse_number_literal({"true": "1", "false": "0"}.get(folded, folded))
    return folded if np.isnan(number) or is_long_integer(folded) else format_number_literal(number)


def validate_class_labels(
    problem: RulesProblem, option_name: str, min_classes: int, max_classes: int
) -> None:
    target_names = problem.options.then
    if len(target_names) != 1:
        raise InputError(
            f"{option_name} needs `then`, with one column or condition",
            problem.options.get_key_location("then"),
        )
    column = problem.targets[0].column
    if column.has_lists:
        raise InputError(f'"{column.name}" holds lists; name one item, such as has("milk")', target_names[0])
    class_count = len(get_class_labels(problem)[0])
    if not min_classes <= class_count <= max_classes:
        raise InputError(
            f"{option_name} needs from {min_classes} to {max_classes:,} values, "
            f'and "{column.name}" has {class_count:,}',
            target_names[0],
        )
