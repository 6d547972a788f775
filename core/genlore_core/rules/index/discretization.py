"""Equal-frequency discretisation of numeric columns."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from genlore_core.iso_dates import iterate_calendar_floors
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.results.conditions import Condition
from genlore_core.rules.problem import Attribute, RulesProblem
from genlore_core.spec.rules import RulesEncoding


class Levels(NamedTuple):
    """Disjoint ranges that contain all of a column's values, in ascending order."""

    lows: Floats
    highs: Floats

    def encode_values(self, numbers: Floats) -> Ints:
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.highs, numbers)).astype(np.int32)

    @property
    def is_exact(self) -> bool:
        return bool((self.lows == self.highs).all())


def compute_levels(numbers: Floats, max_levels: int) -> Levels:
    """Compute levels of about equal frequency. A value that would fill a level gets its own."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) <= max_levels:
        return Levels(values, values)
    target_count = counts.sum() / max_levels
    for _ in range(max_levels):
        is_frequent = counts > target_count
        target_count, previous_count = (
            counts[~is_frequent].sum() / (max_levels - is_frequent.sum()),
            target_count,
        )
        if target_count == previous_count:
            break
    weights = np.minimum(counts, target_count)
    level = ((np.cumsum(weights) - weights / 2) / weights.sum() * max_levels).astype(np.int64)
    last = np.flatnonzero(np.diff(level, append=max_levels + 1))
    return Levels(values[np.append(0, last[:-1] + 1)], values[last])


def compute_bins(attribute: Attribute, options: RulesEncoding) -> tuple[Levels, list[Condition]]:
    """Discretise the column by the `bins` option, and return the levels and each one's condition."""
    bin_option: Any = options.bins
    if isinstance(bin_option, dict):
        by_column = {name.casefold(): value for name, value in bin_option.items()}
        bin_option = by_column.get(
            attribute.column.name.casefold(), RulesEncoding.model_fields["bins"].default
        )
    if isinstance(bin_option, tuple):
        levels = Levels(
            np.array([-np.inf, *bin_option]), np.append(np.nextafter(bin_option, -np.inf), np.inf)
        )
    else:
        levels = compute_levels(attribute.column.numbers, bin_option)
    if levels.is_exact or len(levels.lows) == 1:
        return levels, [*map(attribute.build_range, *levels)]
    cuts = levels.highs[:-1]  # each bin starts where the last ends, so that any new value has one
    lows, highs = np.append(-np.inf, np.nextafter(cuts, np.inf)), np.append(cuts, np.inf)
    return levels, [*map(attribute.build_range, lows, highs)]


def build_class_counter(problem: RulesProblem, binned: bool) -> Callable[[Condition], int]:
    """Return a function that counts the possible consequents on a condition's column (2 if Boolean)."""
    columns = {attribute.column.name: attribute for attribute in problem.targets if not attribute.outcomes}

    @cache
    def count_classes(name: str) -> int:
        if name not in columns or columns[name].column.has_lists:
            return 2
        if (column := columns[name].column).kind == "numbers":
            return len(compute_bins(columns[name], problem.options)[1]) if binned else 2
        return int(np.count_nonzero(np.bincount(column.codes + 1)[1:]))

    return lambda conclusion: count_classes(conclusion.column)


def find_calendar_bound(inside: float, outside: float) -> float:
    """Return the roundest bound that includes `inside` and excludes `outside`. Upper ones are strict."""
    earlier, later = sorted([float(inside), float(outside)])
    start = next((floor for floor in iterate_calendar_floors(later) if floor > earlier), later)
    return start if inside > outside else math.nextafter(start, -math.inf)


def find_shortest_bound(inside: float, outside: float) -> float:
    """Return the bound with the fewest digits that includes `inside` and excludes `outside`."""
    inside, outside = float(inside), float(outside)
    middle = inside / 2 + outside / 2
    if not math.isfinite(middle):
        return inside
    for digits in range(-math.floor(math.log10(max(abs(inside), abs(outside)))), 17):
        for bound in (round(middle, digits), round(inside, digits)):
            if inside <= bound < outside or outside < bound <= inside:
                return bound
    return inside
