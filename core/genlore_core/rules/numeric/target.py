"""The `target` column, and the form in which the kernels read it."""

from typing import NamedTuple

import numpy as np

from genlore_core.errors import InputError
from genlore_core.kernels.arrays import Floats, Ints, Words
from genlore_core.results.conditions import Condition
from genlore_core.rules.index.bitmap_index import IndexedTable
from genlore_core.rules.numeric.measures import TargetValues
from genlore_core.rules.numeric.rank_test import SCORE_COUNT
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem

ROWS, VALUE, SCORE, UPPER = range(4)  # columns of `TargetIndex.row_values`, and of any sum of its rows
MAX_MAGNITUDE = 1e100  # so that sums of squares are finite


class TargetIndex(NamedTuple):
    """The target and the objective, for the rows of a `BitmapIndex`."""

    row_values: Floats
    """For each row: 1, the value minus the table's mean, the score, and 1 if it is in the upper half."""
    level_codes: Ints
    """For each numeric feature and row: the level plus 1, or 0 for a missing value."""
    code_rows: Ints
    """Each numeric feature's row in `level_codes`."""
    rows: Words
    """The rows that the search may use."""
    histogram: Floats
    """Of their scores."""
    upper_count: float
    """How many of them are in the upper half."""
    scale: float
    """Table rows with a value, per row of `rows`."""
    code: Ints
    outputs: Ints
    needs_p_value: bool


def build_mean_condition(problem: RulesProblem, is_low: bool = False) -> Condition:
    attribute = problem.targets[0]
    return Condition(attribute.column.name, "mean", negated=is_low, definitions=attribute.definitions)


def get_target_values(problem: RulesProblem) -> TargetValues:
    return problem.matcher.get_column_index(build_mean_condition(problem)).target


def validate_target(problem: RulesProblem) -> None:
    attribute, location = problem.targets[0], problem.options.target
    name = attribute.column.name
    if attribute.has_dates:
        raise InputError(
            f'`target` needs numbers, and "{name}" has dates; derive a number in `let`', location
        )
    if attribute.column.kind != "numbers":
        raise InputError(f'`target` needs numbers, and "{name}" has none; conclude it with `then`', location)
    numbers = attribute.column.numbers
    if (np.abs(numbers) > MAX_MAGNITUDE).any():
        raise InputError(
            f'"{name}" has a value beyond ±{MAX_MAGNITUDE:g}; exclude its rows with `where`', location
        )
    if not np.fmin.reduce(numbers) < np.fmax.reduce(numbers):
        raise InputError(f'`target` needs at least two different values, and "{name}" has fewer', location)


def build_target_index(
    target: TargetValues, indexed_table: IndexedTable, objective: Objective
) -> TargetIndex:
    """Index the target for all of the table's sample, whose rows must have a value."""
    sample, features = indexed_table.sample, indexed_table.features
    shifts = target.numbers[sample] - target.mean
    scores = target.scores[np.cumsum(target.has_value)[sample] - 1]
    is_numeric = np.array([feature.levels is not None for feature in features], np.bool_)
    code_rows = np.cumsum(is_numeric) - 1
    level_codes = np.zeros((np.count_nonzero(is_numeric), len(sample)), np.uint16)
    for code_row, feature in zip(code_rows, features, strict=True):
        if feature.levels:
            level_codes[code_row] = feature.levels.encode_values(feature.attribute.column.numbers[sample]) + 1
    return TargetIndex(
        row_values=np.column_stack([np.ones(len(sample)), shifts, scores, target.is_upper[sample]]),
        level_codes=level_codes,
        code_rows=code_rows,
        rows=indexed_table.index.all_rows,
        histogram=np.bincount(scores, minlength=SCORE_COUNT).astype(np.float64),
        upper_count=float(np.count_nonzero(target.is_upper[sample])),
        scale=len(target.values) / len(sample),
        code=objective.program.code,
        outputs=objective.program.outputs,
        needs_p_value=objective.needs_p_value,
    )
