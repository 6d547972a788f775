"""Moving a rule's numeric thresholds from the index's levels to the best round numbers nearby."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from genlore_core.iso_dates import iterate_calendar_floors
from genlore_core.kernels.arrays import Floats
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import ContingencyCounts, Rule
from genlore_core.rules.index.discretization import Levels
from genlore_core.rules.language.matcher import Matcher

_CALENDAR_SAMPLES = 200  # times in the window, each of which is rounded down to every unit
_SEARCH_RADIUS = 2  # levels on each side
_FITNESS_TOLERANCE = 1e-3  # relative to the best fitness


def refine_thresholds(
    rule: Rule,
    levels: Sequence[Levels | None],
    matcher: Matcher,
    evaluate_counts: Callable[[ContingencyCounts], Floats],
) -> Rule:
    """Refine each bound in turn, preferring fewer digits among bounds of nearly equal fitness.

    `levels` has an entry for the consequent and each condition. `evaluate_counts` returns
    fitness and violation.
    """
    sides = [rule.conclusion, *rule.conditions]
    rows = [matcher.match_condition(side) for side in sides]
    for position, column_levels in reversed(list(enumerate(levels))):
        if column_levels is None or column_levels.is_exact or sides[position].low == sides[position].high:
            continue
        numbers = matcher.get_column_index(sides[position]).numbers
        other_cover = np.logical_and.reduce([rows[0] | True, *rows[1:position], *rows[position + 1 :]])
        context_rows, hits = (
            (other_cover, other_cover & rows[0]) if position else (other_cover | True, other_cover)
        )
        other_side_count = np.count_nonzero(rows[0] if position else other_cover)
        for end, sign in (("low", -1), ("high", 1)):
            bound = getattr(sides[position], end)
            if math.isinf(bound):
                continue
            level_index = int(np.searchsorted(column_levels.highs, bound))
            window_low = max(
                column_levels.lows[max(level_index - _SEARCH_RADIUS, 0)],
                sides[position].low if sign > 0 else -math.inf,
            )
            window_high = min(
                column_levels.highs[min(level_index + _SEARCH_RADIUS, len(column_levels.highs) - 1)],
                sides[position].high if sign < 0 else math.inf,
            )
            if sides[position].is_date_range:
                bounds, digits = _list_calendar_bounds(window_low, window_high, bound, is_upper=sign > 0)
            else:
                bounds, digits = _list_candidate_bounds(window_low, window_high, bound)
            window_rows = np.flatnonzero((numbers >= window_low) & (numbers <= window_high))
            sizes = []
            for subset in (context_rows, hits):
                values = np.sort(sign * numbers[window_rows[subset[window_rows]]])
                inside = np.searchsorted(values, sign * bounds, "right")
                sizes.append(np.count_nonzero(subset & rows[position]) + inside - inside[-1])
            selected_count, hit_count = sizes
            counts = (
                ContingencyCounts(hit_count, selected_count, other_side_count, len(numbers))
                if position
                else ContingencyCounts(hit_count, other_side_count, selected_count, len(numbers))
            )
            fitness, violation = evaluate_counts(counts)[:2]
            fitness = np.where(violation == violation.min(), fitness, -np.inf)
            is_near_best = fitness >= fitness.max() - _FITNESS_TOLERANCE * abs(fitness.max())
            best = bounds[np.lexsort((np.abs(bounds - bound), -fitness, digits, ~is_near_best))[0]]
            sides[position] = _replace_bound(sides[position], end, float(best))
            rows[position] = matcher.match_condition(sides[position])
    return Rule(sides[1:], sides[0])


def _replace_bound(condition: Condition, end: str, bound: float) -> Condition:
    return replace(condition, low=bound) if end == "low" else replace(condition, high=bound)


def _list_calendar_bounds(
    window_low: float, window_high: float, current_bound: float, is_upper: bool
) -> tuple[Floats, Floats]:
    """Return the starts of years, months, days and so on, then `current_bound`; and each bound's unit."""
    samples = np.linspace(window_low, window_high, _CALENDAR_SAMPLES).tolist()
    floors = np.array([[*iterate_calendar_floors(sample)] for sample in samples])
    rows, units = np.nonzero((floors > window_low) & (floors <= window_high))
    bounds = np.nextafter(floors[rows, units], -np.inf) if is_upper else floors[rows, units]
    return np.append(bounds, current_bound), np.append(units, floors.shape[1]).astype(np.float64)


def _list_candidate_bounds(
    window_low: float, window_high: float, current_bound: float
) -> tuple[Floats, Floats]:
    """Return successively finer decimal grids, then `current_bound`; and each bound's grid index."""
    grids = []
    if 1e-15 < window_high - window_low < 1e15 and max(abs(window_low), abs(window_high)) < 1e10 * (
        window_high - window_low
    ):
        coarsest = -math.ceil(math.log10(window_high - window_low))
        for digits in range(coarsest, coarsest + 4):
            steps = np.arange(
                math.ceil(window_low * 10.0**digits), math.floor(window_high * 10.0**digits) + 1
            )
            grid = steps / 10.0**digits if digits > 0 else steps * 10.0**-digits
            grids.append(grid[(grid >= window_low) & (grid <= window_high)])
    grids.append(np.array([current_bound]))
    return np.concatenate(grids), np.concatenate([np.full(len(g), float(i)) for i, g in enumerate(grids)])
