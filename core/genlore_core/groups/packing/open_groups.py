"""Choosing which optional groups are open, by their opening values and their total capacity."""

from dataclasses import dataclass

import numpy as np

from genlore_core.groups.linear.model import LinearModel
from genlore_core.groups.packing.capacities import Capacities
from genlore_core.kernels.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class OpenGroupParams:
    """How changes to the set of open groups are sampled.

    Attributes:
        sample_count: The number of changes to compare.
        max_toggles: A change closes up to this many groups, and opens up to as many.
        greedy_probability: How often the change with the highest gain per unit of slack is chosen. Otherwise
            it is the one that leaves the most slack.
        rank_exponent: The higher it is, the more a change favours the groups of best value for their bounds.
        reserved_slack: Further improving changes are combined while they leave this fraction of the slack.
        max_steps: The number of changes after which the search for a better set fails.
        max_repair_slack: An infeasible solution gets a random slack of up to this fraction of its units.
    """

    sample_count: int = 256
    max_toggles: int = 3
    greedy_probability: float = 0.7
    rank_exponent: int = 3
    reserved_slack: float = 0.7
    max_steps: int = 24
    max_repair_slack: float = 0.5


_PARAMS = OpenGroupParams()
_TOLERANCE = 1e-9
_MAX_BOUND = 1e9
"""Replaces an infinite bound, in typical units, so that the bounds of several groups can be subtracted."""


def get_opening_values(model: LinearModel) -> Floats:
    """Return the fitness that each group adds by being open, apart from a value for each member."""
    values = model.size_values[: model.structure.group_count]
    return np.asarray((2 * values[:, 1] - values[:, 2]) * model.structure.is_optional)


class OpenGroupSelector:
    """Proposes sets of open groups whose bounds, summed over the groups, admit each shared row's total.

    The slack of a set is the least distance of a total from such a sum, in typical units. A set has only
    groups of the section with index `section`.
    """

    def __init__(self, model: LinearModel, capacities: Capacities, section: int) -> None:
        self.has_unit = model.unit_sections == section
        self.has_group = model.structure.group_sections[: model.structure.group_count] == section
        self.unit_count = int(self.has_unit.sum())
        self.opening_values = get_opening_values(model)
        self.can_open = (capacities.lower <= capacities.upper).all(axis=0) & self.has_group
        has_pins = np.isin(np.arange(model.structure.group_count), model.unit_pins)
        self.can_close = model.structure.is_optional & ~has_pins & self.has_group
        rows = slice(capacities.shared_row_count)
        self._weights = np.tile(capacities.row_weights[rows], 2)
        bounds = np.concatenate([capacities.upper[rows], -capacities.lower[rows]]).T
        self._bounds = np.clip(bounds * self._weights, -_MAX_BOUND, _MAX_BOUND)

    def _compute_slacks(self, is_open: Bools, totals: Floats) -> Floats:
        """Return the slack of each shared row's upper bounds, and then that of its lower bounds."""
        return np.asarray(self._bounds[is_open].sum(axis=0) - np.append(totals, -totals) * self._weights)

    def add_slack(self, is_open: Bools, totals: Floats, rng: np.random.Generator) -> Bools:
        """Return `is_open` with the changes that make a feasible solution easier to find."""
        is_open = is_open & (self.can_open | ~self.can_close)
        slacks = self._compute_slacks(is_open, totals)
        target_slack = _PARAMS.max_repair_slack * self.unit_count * rng.random()
        for group in rng.permutation(np.flatnonzero(self.can_open & self.can_close)):
            if slacks.min() >= target_slack:
                break
            new_slacks = slacks + (-1 if is_open[group] else 1) * self._bounds[group]
            if new_slacks.min() > slacks.min():
                is_open[group], slacks = not is_open[group], new_slacks
        return np.asarray(is_open)

    def find_better_groups(
        self, is_open: Bools, totals: Floats, rng: np.random.Generator
    ) -> tuple[Bools | None, int]:
        """Walk through the sets that have slack, until one has a higher opening value than `is_open`.

        Returns:
            That set or None, and the number of steps.
        """
        min_gain = _TOLERANCE * abs(self.opening_values).max()
        for step in range(1, _PARAMS.max_steps + 1):
            toggles, gain = self._choose_change(is_open, totals, min_gain, rng)
            is_open, min_gain = is_open ^ np.isin(np.arange(len(is_open)), toggles), min_gain - gain
            if min_gain < 0:
                return is_open, step
        return None, _PARAMS.max_steps

    def _choose_change(
        self, is_open: Bools, totals: Floats, min_gain: float, rng: np.random.Generator
    ) -> tuple[Ints, float]:
        """Return the groups to toggle and the gain, which exceeds `min_gain` if that of any sample does."""
        slacks = self._compute_slacks(is_open, totals)
        order = self._rank_groups(self._bounds[:, slacks.argmin()], rng)
        closing = _sample_subsets(order[(is_open & self.can_close)[order]], rng)
        opening = _sample_subsets(order[(~is_open & self.can_open)[order]][::-1], rng)
        # The index -1 pads a subset, and selects the appended zeros.
        values, bounds = np.append(self.opening_values, 0), np.pad(self._bounds, ((0, 1), (0, 0)))
        gains = values[opening].sum(axis=1) - values[closing].sum(axis=1)
        slack_changes = bounds[opening].sum(axis=1) - bounds[closing].sum(axis=1)
        new_slacks = (slacks + slack_changes).min(axis=1)
        is_candidate = (new_slacks >= -_TOLERANCE) & (slack_changes.any(axis=1) | (gains != 0))
        scores = gains
        if (gains[is_candidate] > min_gain).any():
            is_candidate &= gains > min_gain
            is_greedy = rng.random() < _PARAMS.greedy_probability
            scores = gains / np.maximum(slacks.min() - new_slacks, _TOLERANCE) if is_greedy else new_slacks
        if not len(candidates := np.flatnonzero(is_candidate)):
            return candidates, 0.0
        toggles = np.hstack([closing, opening])
        # Scores that differ only by rounding tie, and then the smallest change wins.
        candidates = candidates[
            np.lexsort(((toggles[candidates] >= 0).sum(axis=1), -scores[candidates].astype(np.float32)))
        ]
        chosen, remaining_slacks = [candidates[0]], slacks + slack_changes[candidates[0]]
        toggled = set(toggles[candidates[0]].tolist()) - {-1}
        for change in candidates[1:] if gains[candidates[0]] > min_gain else ():
            if (remaining_slacks + slack_changes[change] < _PARAMS.reserved_slack * slacks).any():
                break
            if toggled.isdisjoint(groups := toggles[change][toggles[change] >= 0].tolist()):
                toggled.update(groups)
                chosen.append(change)
                remaining_slacks += slack_changes[change]
        return np.array(sorted(toggled)), float(gains[chosen].sum())

    def _rank_groups(self, bounds: Floats, rng: np.random.Generator) -> Ints:
        """Sort the groups by their opening value, less the usual value of a group with such `bounds`."""
        price = self.opening_values @ bounds / (bounds @ bounds or 1)
        return np.lexsort((rng.random(len(bounds)), self.opening_values - price * bounds))


def _sample_subsets(groups: Ints, rng: np.random.Generator) -> Ints:
    """Return a random subset of `groups` in each row, padded with -1. It favours the first groups."""
    shape = _PARAMS.sample_count, _PARAMS.max_toggles
    ranks = (rng.random(shape) ** _PARAMS.rank_exponent * len(groups)).astype(np.int64)
    subsets = np.sort(np.append(groups, -1)[ranks], axis=1)
    subsets[:, 1:][subsets[:, 1:] == subsets[:, :-1]] = -1
    return np.where(rng.random(shape) < rng.random((len(subsets), 1)), subsets, -1)
